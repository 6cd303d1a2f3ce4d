//! Nights of overlapping jobs in the vial cell, on a clock of the test's own. The cell keeps its own truth of where each vial
//! is, and checks every goal against that.
//!
//! CELLPILOT_NIGHTS sets how many nights there are, and CELLPILOT_FIRST_SEED the first.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use cellpilot::internals::*;
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{example::example_config, lockstep::Lockstep, rig::*, stations::*, vial_cell::*, *};

const LONGEST_STAY: f64 = 400.0;

struct OpenGoal {
    id: GoalId,
    run: RunId,
    step: usize,
    ends: Instant,
    is_cancelled: bool,
}

struct Night {
    random: Rng,
    app: Lockstep,
    store: Store,
    setup: (Target, Settings),
    plans: HashMap<RunId, Arc<Plan>>,
    recorded: Option<(RunId, usize)>,
    goals: Vec<OpenGoal>,
    /// Where each vial is, and since when.
    vials: BTreeMap<Name, (Place, Instant)>,
    joints: Vec<f64>,
    /// The vial for whose pick or place the tool stands in a station.
    in_station_for: Option<Name>,
    may_send: bool,
    /// Whether anything has happened after which a deadline may be missed.
    is_disturbed: bool,
    seen: BTreeSet<&'static str>,
}

fn protocol(random: &mut Rng) -> Queue {
    let seconds = f64::from(random.u32(30..160));
    let settle = with(wait(seconds / 2.0), json!({"at_most": seconds / 2.0 + 60.0}));
    let (back, first) = (transfer("", "$vial"), transfer("$vial", "balance"));
    let mix = [transfer("", "shaker"), with(shake(seconds), json!({"mark": "shaken"}))];
    let soon = json!({"within": {"since": "shaken", "seconds": 150}});
    let tasks = match random.u8(..4) {
        0 => vec![first, step("weigh"), if_heavy(&[&mix[..], &[back]].concat(), &[transfer("", "waste")])],
        1 => [&[first, settle][..], &mix, &[with(transfer("", "balance"), soon), step("weigh"), back]].concat(),
        2 => vec![first, step("weigh"), if_heavy(&mix, &[settle]), back],
        _ => vec![transfer("$vial", "shaker"), settle, shake(seconds), transfer("", "waste")],
    };
    Queue::parse(&protocol_file(json!({"vial": {"type": "place", "station": "rack"}}), &tasks))
        .map(|mut queue| {
            queue.start_tool.clear();
            queue
        })
        .unwrap()
}

impl Night {
    fn new(seed: u64, setup: &(Target, Settings)) -> Self {
        let mut store = Store::in_memory().unwrap();
        let mut night = Self {
            random: Rng::with_seed(seed),
            app: Self::start_app(setup, &mut store),
            store,
            setup: setup.clone(),
            plans: HashMap::new(),
            recorded: None,
            goals: Vec::new(),
            vials: BTreeMap::new(),
            joints: setup.0.cell.poses["home"].clone(),
            in_station_for: None,
            may_send: false,
            is_disturbed: false,
            seen: BTreeSet::new(),
        };
        night.connect();
        for places in [["A1", "B2", "C3"], ["A8", "C1", "B5"]] {
            night.vials.extend(
                places.map(|at| (format!("V-{at}").into(), (Place::from(&*format!("rack {at}")), night.app.now))),
            );
            let jobs = jobs_for(&protocol(&mut night.random), &places);
            night.command(jobs);
        }
        night
    }

    fn start_app((target, settings): &(Target, Settings), store: &mut Store) -> Lockstep {
        store.close_open_runs().unwrap();
        let of = CellAndLink::of(target);
        let past = Past { cell: store.recall(&of).unwrap(), jobs: store.jobs(&of).unwrap(), ..Past::default() };
        let (target, settings, tools) = (target.clone(), settings.clone(), Registry::new([], &target.cell));
        Lockstep::new(CoreSetup { target, settings, mode: Mode::Plan, chats_of: None, clock_speed: 1.0, past }, tools)
    }

    fn connect(&mut self) {
        self.tell(RobotEvent::Link(LinkState::Ready));
        self.tell(RobotEvent::Tool(Some("none".into())));
        self.report_joints();
    }

    fn report_joints(&mut self) {
        self.tell(RobotEvent::Joints(Joints { degrees: self.joints.clone(), stale_since: None, disputed: None }));
    }

    fn tell(&mut self, event: RobotEvent) {
        self.app.input(Input::Robot(event));
        self.carry_out_effects();
    }

    fn command(&mut self, command: Command) {
        self.app.command(command);
        self.carry_out_effects();
        self.app.settle();
        self.carry_out_effects();
    }

    fn carry_out_effects(&mut self) {
        self.app.to_agent.clear();
        let (mut writes, mut inputs) = (Vec::new(), Vec::new());
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Write(write) => {
                    match &write {
                        Write::Begin(run) => _ = self.plans.insert(run.id, run.plan.clone()),
                        Write::Entry(Some(run), Entry::Sending { step, .. }) => self.recorded = Some((*run, step - 1)),
                        Write::Entry(_, Entry::Ended { outcome, error, .. }) if *outcome != Outcome::Succeeded => {
                            assert!(self.is_disturbed, "a run ended by itself: {error:?}");
                            self.may_send = false;
                        }
                        _ => {}
                    }
                    writes.push((Timestamp::now(), write));
                }
                Effect::Flush(goal) => inputs.push(Input::Stored(goal)),
                Effect::Robot(RobotRequest::Send(id, goal)) => {
                    self.receive(id, &goal);
                    inputs.push(Input::Robot(RobotEvent::Goal(id, GoalEvent::Accepted)));
                }
                Effect::Robot(RobotRequest::Cancel(id)) => self
                    .goals
                    .iter_mut()
                    .filter(|it| it.id == id)
                    .for_each(|it| (it.is_cancelled, it.ends) = (true, self.app.now)),
                Effect::Answer(_, Err(refusal)) => panic!("{refusal}"),
                _ => {}
            }
        }
        self.store.write(&writes).unwrap();
        for input in inputs {
            self.app.input(input);
            self.carry_out_effects();
        }
    }

    fn receive(&mut self, id: GoalId, goal: &Goal) {
        let (run, step) = self.recorded.take().expect("a goal is recorded before it is sent");
        let (plan, call) = (self.plans[&run].clone(), goal.call().unwrap());
        let vial = plan.sample().unwrap();
        let is_at_station = |goal: &OpenGoal| self.plans[&goal.run].steps[goal.step].task.kind_name() == "shake";
        assert!(self.may_send, "a goal follows a Stop or a failure");
        assert!(self.goals.iter().all(|other| is_at_station(other) && other.run != run), "two goals need the arm");
        assert!(
            self.vials.iter().all(|(other, (place, _))| *place != Place::Gripper || *other == vial),
            "{vial} moves another's vial"
        );
        assert!(self.in_station_for.as_ref().is_none_or(|other| *other == vial), "{vial} has the arm in a station");
        let expected = match &*call.server {
            "/shaker/run" => Some(format!("shaker {}", call.message["slot"].as_u64().unwrap() + 1)),
            "/balance/read" => Some("balance".into()),
            _ => None,
        };
        assert!(
            expected.is_none_or(|place| self.vials[&vial].0.to_string() == place),
            "{vial} is not at {}",
            call.server
        );
        self.seen.extend(self.goals.iter().map(|_| "arm beside a station"));
        self.seen.extend((self.goals.len() == 1 && goal.is_at_station()).then_some("two at stations"));
        let estimate = call.path.last().map_or(plan.steps[step].seconds, |point| point.seconds);
        let ends = self.app.now + Duration::from_secs_f64(estimate * (0.8 + 0.4 * self.random.f64()));
        self.goals.push(OpenGoal { id, run, step, ends, is_cancelled: false });
    }

    /// Does to the vials what the step does, and returns its reply and its outputs.
    fn act_out(&mut self, goal: &OpenGoal) -> (Value, Vec<Output>) {
        let (plan, now) = (self.plans[&goal.run].clone(), self.app.now);
        let (step, vial) = (&plan.steps[goal.step], plan.sample().unwrap());
        if let Some(arm_move) = step.task.step.as_arm_move() {
            self.joints = arm_move.end().to_vec();
            self.in_station_for = station_around(&plan.target.cell, &self.joints).map(|_| vial.clone());
        }
        for handling in &step.handlings {
            let (place, since) = self.vials[&vial].clone();
            match handling {
                Handling::Takes { from, .. } => {
                    assert_eq!(place, *from, "{vial} is not where it is picked");
                    let is_in_time =
                        !from.to_string().starts_with("shaker") || (now - since).as_secs_f64() <= LONGEST_STAY;
                    assert!(is_in_time || self.is_disturbed, "{vial} has stayed too long");
                    self.vials.insert(vial.clone(), (Place::Gripper, now));
                }
                Handling::Puts(to) => {
                    let has_room = to.to_string() == "waste" || self.vials.values().all(|(other, _)| other != to);
                    assert!(place == Place::Gripper && has_room, "{vial} cannot be put at {to}");
                    self.vials.insert(vial.clone(), (to.clone(), now));
                }
                _ => {}
            }
        }
        let mass = Output::new("mass", &json!(if self.random.u8(..4) == 0 { 7 } else { 10 }), "g");
        (
            json!({"stalled": self.vials[&vial].0 == Place::Gripper}),
            Vec::from_iter((step.task.kind_name() == "weigh").then_some(mass)),
        )
    }

    /// Lets time pass until the next thing happens, but not beyond `limit`. Returns false if nothing is left to happen.
    fn go_on(&mut self, limit: Option<Instant>, fails: bool) -> bool {
        if let Some(work) = self.app.work.pop_front() {
            self.app.input(work.run());
            self.carry_out_effects();
            return true;
        }
        let Some(next) = self.goals.iter().map(|goal| goal.ends).chain(self.app.core.deadline()).chain(limit).min()
        else {
            return false;
        };
        self.app.now = self.app.now.max(next);
        let Some(index) = self.goals.iter().position(|goal| goal.ends <= self.app.now) else {
            self.check_waits();
            self.app.input(Input::Tick);
            self.carry_out_effects();
            return true;
        };
        let goal = self.goals.remove(index);
        let result = match (goal.is_cancelled, fails) {
            (true, _) => GoalResult { status: GoalStatus::Canceled, ..GoalResult::default() },
            (_, true) => {
                GoalResult { status: GoalStatus::Aborted, error_message: "It jammed.".into(), ..GoalResult::default() }
            }
            _ => {
                let (reply, outputs) = self.act_out(&goal);
                GoalResult {
                    status: GoalStatus::Succeeded,
                    success: true,
                    reply: Some(reply),
                    outputs,
                    ..GoalResult::default()
                }
            }
        };
        self.check_waits();
        self.tell(RobotEvent::Goal(goal.id, GoalEvent::Finished(result)));
        self.report_joints();
        true
    }

    fn check_waits(&self) {
        for run in self.app.core.snapshot().live_runs().into_iter().filter(|_| !self.is_disturbed) {
            let Runs::AsWait { at_most: Some(limit), .. } = run.plan.steps[run.completed].task.step.runs() else {
                continue;
            };
            assert!(
                run.steps[run.completed].started.is_none_or(|at| (self.app.now - at).as_secs_f64() <= limit + 0.01),
                "a wait overran"
            );
        }
    }

    fn disturb(&mut self) {
        let state = self.app.core.snapshot();
        let waiting = Vec::from_iter(state.jobs.in_line().filter(|job| job.rest.is_none()).map(|job| job.id));
        let choice = self.random.u8(..6);
        self.is_disturbed |= choice < 4;
        self.seen.extend(
            (state.live_runs().len() > 1)
                .then(|| ["stop", "failure", "crash", "pause", "edit", "edit"][usize::from(choice)]),
        );
        match (choice, self.random.choice(&waiting)) {
            (0, _) => {
                self.may_send = false;
                self.command(Command::Stop);
                assert!(self.goals.iter().all(|goal| goal.is_cancelled), "Stop has left a goal out");
            }
            (1, _) => _ = self.go_on(None, true),
            (2, _) => {
                let (now, out) = (self.app.now, Vec::from_iter(self.goals.drain(..).map(|goal| goal.run)));
                (self.app, self.may_send) = (Self::start_app(&self.setup, &mut self.store), false);
                self.app.now = now;
                self.connect();
                let doubts = self.app.core.snapshot().cell.ledger.doubts.join(" ");
                assert!(out.iter().all(|run| doubts.contains(&format!("Run {run} has"))), "{doubts}");
            }
            (3, _) if state.live_run().is_some() => {
                self.command(Command::Pause);
                let (until, could_send) =
                    (self.app.now + Duration::from_secs(self.random.u64(..300)), std::mem::take(&mut self.may_send));
                while self.app.now < until && self.go_on(Some(until), false) {}
                self.may_send =
                    could_send && self.app.core.snapshot().live_run().is_some_and(|run| run.trouble.is_none());
                self.app.core.snapshot().live_run().into_iter().for_each(|run| self.command(run.resume()));
            }
            (_, Some(job)) => {
                self.command(Command::EditJobs(JobEdit::Move { job: *job, before: waiting.first().copied() }))
            }
            _ => {}
        }
    }

    /// Does what an operator would to get the jobs going again. Returns false once all have succeeded.
    fn start_jobs(&mut self) -> bool {
        self.app.settle();
        self.command(Command::Settle { tool: "none".into() });
        for (sample, known) in self.app.core.snapshot().cell.ledger.samples.iter() {
            let place = self.vials[sample].0.clone();
            assert!(known.whereabouts.places().contains(&place), "{sample} is at {place}, not {:?}", known.whereabouts);
            if known.whereabouts != Whereabouts::At(place.clone()) {
                self.command(Command::Correct(Correction::Put { sample: sample.clone(), place }));
            }
        }
        for run in self.app.core.snapshot().plan.target.unfinished.iter() {
            self.command(Command::Continue { run: run.id, skips: false });
        }
        let state = self.app.core.snapshot();
        self.may_send = true;
        if state.plan.continued().is_some() {
            assert!(state.plan.digest.is_some(), "{:?}", state.plan.findings);
            self.command(Command::Approve(consent(&state.plan)));
            self.command(Command::Run);
            return true;
        }
        for job in state.jobs.in_line() {
            assert!(
                job.as_seen().is_some() && job.work().is_some(),
                "{:?}",
                job.check.as_ref().map(|it| (&it.findings, &it.why_alone))
            );
            self.seen.extend(job.rest.map(|_| "recovery together"));
        }
        let has_more = state.jobs.in_line().next().is_some();
        if has_more {
            self.command(approve_jobs(&state));
            self.command(Command::RunJobs);
        }
        has_more
    }
}

#[test]
fn overlapping_jobs_keep_their_deadlines_and_places_and_recover_from_any_break() {
    let number = |name, usual: u64| std::env::var(name).map_or(usual, |count| count.parse().unwrap());
    let (first, sandbox, mut seen) = (number("CELLPILOT_FIRST_SEED", 0), vials_as_shipped(), BTreeSet::new());
    let Setup { target, project, .. } = example_config(&sandbox, 1.0).supervisor;
    let setup = (target, project.settings);
    for seed in first..first + number("CELLPILOT_NIGHTS", 40) {
        println!("seed {seed}");
        let (mut night, mut disturbances, mut starts) = (Night::new(seed, &setup), seed % 4, 0);
        while night.start_jobs() {
            starts += 1;
            assert!(starts <= 2 + 3 * (seed % 4), "the list keeps halting: {:?}", night.app.core.snapshot().jobs.halt);
            let began = night.app.now;
            while night.app.core.snapshot().is_at_work() {
                assert!(
                    night.go_on(None, false) && night.app.now < began + Duration::from_secs(20_000),
                    "the jobs are stuck"
                );
                if disturbances > 0 && night.random.u8(..80) == 0 {
                    disturbances -= 1;
                    night.disturb();
                }
            }
        }
        assert_eq!(job_states(&night.app.core.snapshot()), ["succeeded"; 6]);
        assert!(night.vials.values().all(|(place, _)| ["rack", "wast"].contains(&&place.to_string()[..4])));
        seen.append(&mut night.seen);
    }
    let all =
        ["arm beside a station", "crash", "edit", "failure", "pause", "recovery together", "stop", "two at stations"];
    assert_eq!(Vec::from_iter(seen), all);
}
