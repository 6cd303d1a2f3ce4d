//! One night of 24 samples, through crashes, failures and stops at random moments. After each, the ledger must be true
//! or in doubt. An operator then answers its questions and takes the way on that it offers, which must work.

use std::{collections::VecDeque, sync::Arc};

use cellpilot::internals::*;
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::Value;

use crate::support::{lockstep::Lockstep, rig::*, truth::*, *};

struct Night {
    random: Rng,
    dispatch: Dispatch,
    app: Lockstep,
    store: Store,
    /// What a crash loses: the writes on their way to the disk, and the goals that wait for them.
    unwritten: (Vec<(Timestamp, Write)>, Vec<GoalId>),
    /// The cell's goal, with the steps that it has yet to do and the number that it has done.
    goal: Option<(GoalId, VecDeque<Value>, usize)>,
    truth: Truth,
}

fn start_app(store: &mut Store, dispatch: Dispatch) -> Lockstep {
    let link = Link::Ros { domain: "0".into(), action: "a".into(), arguments: Vec::new() };
    let target = Target { dispatch, link, cell: crate::invariants::setup::CELL.clone(), ..demo_target() };
    store.close_open_runs().unwrap();
    let of = CellAndLink::of(&target);
    let past = Past { cell: store.recall(&of).unwrap(), jobs: store.jobs(&of).unwrap(), ..Past::default() };
    let tools = crate::invariants::setup::TOOLS.clone();
    let setup =
        CoreSetup { past, target, settings: Settings::default(), mode: Mode::Plan, chats_of: None, clock_speed: 1.0 };
    let mut app = Lockstep::new(setup, tools);
    app.input(Input::Robot(RobotEvent::Link(LinkState::Ready)));
    app.input(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
    app.input(Input::Robot(crate::invariants::setup::door_reads(1.0, None)));
    app
}

impl Night {
    fn new(seed: u64) -> Self {
        let (mut store, dispatch) = (Store::in_memory().unwrap(), [Dispatch::Step, Dispatch::Batch][seed as usize % 2]);
        let (app, random, truth) = (start_app(&mut store, dispatch), Rng::with_seed(seed), Truth::at_dusk());
        let mut night = Self { random, dispatch, app, store, unwritten: Default::default(), goal: None, truth };
        let tasks = [pick_tag(), place(30), pick(30), put_back("$tag")];
        night.command(add_jobs(&tag_protocol(&tasks), &Vec::from_iter(1..=SAMPLES)));
        night
    }

    fn state(&self) -> Snapshot {
        self.app.core.snapshot()
    }

    fn input(&mut self, input: Input) {
        self.app.input(input);
        self.app.settle();
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Write(write) => self.unwritten.0.push((Timestamp::UNIX_EPOCH, write)),
                Effect::Flush(goal) => self.unwritten.1.push(goal),
                Effect::Robot(RobotRequest::Send(id, goal)) => {
                    let mut goal: Value = serde_json::from_str(goal.json()).unwrap();
                    self.goal = Some((id, serde_json::from_value(goal["tasks"].take()).unwrap(), 0));
                }
                _ => {}
            }
        }
    }

    /// The operator takes longer than the disk does.
    fn command(&mut self, command: Command) {
        self.input(Input::Request(lockstep::peer(Role::Operator), Request { id: 0, command }));
        self.disk_works();
    }

    fn disk_works(&mut self) {
        let (writes, goals) = std::mem::take(&mut self.unwritten);
        self.store.write(&writes).unwrap();
        goals.into_iter().for_each(|goal| self.input(Input::Stored(goal)));
    }

    fn cell_works(&mut self) {
        let Some((id, mut steps, done)) = self.goal.take() else { return };
        let tell = |night: &mut Self, event| night.input(Input::Robot(RobotEvent::Goal(id, event)));
        let result = GoalResult { completed_steps: done as i32, ..GoalResult::default() };
        if done == 0 {
            tell(self, GoalEvent::Accepted);
        }
        let Some(step) = steps.pop_front() else {
            return tell(
                self,
                GoalEvent::Finished(GoalResult { status: GoalStatus::Succeeded, success: true, ..result }),
            );
        };
        tell(self, GoalEvent::Feedback { step: done + 1 });
        // A step can fail before it has moved the sample, or after.
        let fails = self.random.u8(..12) == 0;
        if !fails || self.random.bool() {
            self.truth.does(&step);
        }
        if fails {
            let error_message = "EXECUTION_FAILED".into();
            return tell(
                self,
                GoalEvent::Finished(GoalResult { status: GoalStatus::Aborted, error_message, ..result }),
            );
        }
        self.goal = Some((id, steps, done + 1));
    }

    /// The cell may go on with the steps that it has been sent, with nobody listening.
    fn crash(&mut self) {
        let steps = self.goal.take().map(|(_, steps, _)| steps).unwrap_or_default();
        steps.iter().take(self.random.usize(..=steps.len())).for_each(|step| self.truth.does(step));
        self.unwritten = Default::default();
        self.app = start_app(&mut self.store, self.dispatch);
    }

    fn answer_questions(&mut self) {
        while let Some((sample, place)) = self.state().cell.ledger.samples.iter().find_map(|(name, it)| {
            let Whereabouts::InDoubt(places) = &it.whereabouts else { return None };
            Some((name.clone(), places[0].clone()))
        }) {
            let is_there = self.truth.0.get(&place).is_some_and(|it| **it == *sample);
            let answer = if is_there { Correction::Put { sample, place } } else { Correction::NotAt { sample, place } };
            self.command(Command::Correct(answer));
            assert_eq!(self.state().notice, None);
        }
    }

    fn go_on(&mut self) {
        self.answer_questions();
        if self.state().readiness.doubt.is_some() {
            self.command(Command::Settle { tool: "epick".into() });
        }
        let state = self.state();
        let Some(run) = state.plan.target.unfinished.first() else {
            self.command(approve_jobs(&state));
            return self.command(Command::RunJobs);
        };
        let (plan, deck) = (run.replan(&state.plan.target).unwrap(), &state.cell.ledger.deck);
        let fitting: Vec<_> = [false, true].into_iter().filter(|skips| run.rest_fits(&plan, *skips, deck)).collect();
        match fitting[..] {
            [true] if run.completed + 1 == run.total() => return self.command(Command::GiveUp { run: run.id }),
            [skips, ..] => self.command(Command::Continue { run: run.id, skips }),
            // Several steps of a batch were done unseen. The operator carries the sample back, and gives the run up.
            [] => {
                assert_eq!(self.dispatch, Dispatch::Batch, "no way on fits {run:?}");
                let (now, home) = (std::mem::replace(&mut self.truth, Truth::at_dusk()), Truth::at_dusk());
                for (_, sample) in now.0.iter().filter(|(place, _)| !home.0.contains_key(place)) {
                    self.command(put(sample, &format!("tag {}", &sample[1..])));
                }
                return self.command(Command::GiveUp { run: run.id });
            }
        }
        let plan: Arc<Plan> = self.state().plan;
        assert!(codes(&plan).iter().all(|code| ["repeats-steps", "unknown-tag"].contains(code)), "{:?}", plan.findings);
        self.command(Command::Approve(consent(&plan)));
        self.command(Command::Run);
    }
}

#[test]
fn after_any_crash_or_failure_the_ledger_is_true_or_in_doubt_and_the_way_on_that_it_offers_works() {
    let (mut crashes, mut in_doubt) = (0, 0);
    for seed in 0..8 {
        let (mut night, case) = (Night::new(seed), format!("seed {seed}"));
        for turn in 0.. {
            assert!(turn < 20_000, "{case}: the night never ends: {:?}", night.state().jobs.halt);
            let state = night.state();
            if !state.is_at_work() {
                night.truth.judge(&state.cell.ledger, &case);
                if state.jobs.in_line().next().is_none() && state.plan.target.unfinished.is_empty() {
                    break;
                }
                night.go_on();
            }
            match night.random.u8(..12) {
                0 => {
                    night.crash();
                    crashes += 1;
                    in_doubt += u32::from(night.truth.judge(&night.state().cell.ledger, &case));
                }
                1..5 => night.disk_works(),
                _ => night.cell_works(),
            }
        }
        assert_eq!(night.truth, Truth::at_dusk(), "{case}");
        assert!(!night.truth.judge(&night.state().cell.ledger, &case));
    }
    println!("{crashes} crashes, {in_doubt} of them with a sample in doubt");
    assert!(in_doubt >= 100, "{in_doubt} of {crashes}");
}
