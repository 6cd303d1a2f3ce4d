//! The oracle's judgement of each run: that it may begin, and how it may end.

mod goals;

use std::{collections::BTreeSet, ops::Range};

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::{Happening, Oracle, jobs::rule_applies};
use crate::invariants::expected::{ExpectedStep, expected_steps};

/// The example's own.
const TOLERANCE_DEGREES: f64 = 0.5;

pub struct SentGoal {
    pub id: GoalId,
    /// Of a declared move.
    pub target: Option<Vec<f64>>,
    steps: Range<usize>,
    /// How many of its steps the robot has said are done.
    reported_done: usize,
    is_answered: bool,
    was_rejected: bool,
    succeeded: bool,
    cancelled: bool,
    /// The error text, if the robot said that the goal failed.
    error: Option<String>,
}

pub struct Run {
    id: RunId,
    /// The job of the list, if the run is of one.
    pub job: Option<JobId>,
    rows: Value,
    pub steps: Vec<ExpectedStep>,
    /// How often the step of the last goal has been tried again.
    retries: u64,
    /// Whether the hotplate has been hot since the last goal was sent.
    was_hot: bool,
    /// The places of the steps that the runs which this one continues had done.
    earlier: Vec<(usize, usize)>,
    confirms_tool: bool,
    is_unattended: bool,
    stopped: bool,
    paused: bool,
    /// The door has opened since the last Resume. With it is the number of the first pause on screen to say so.
    door_opened: Option<Option<u32>>,
    is_manual: bool,
    journal_failed: bool,
    said_yes_to: Vec<usize>,
    tests_made: Vec<usize>,
    pub not_taken: BTreeSet<usize>,
    is_over: bool,
}

impl Run {
    fn way(&self, steps: Range<usize>) -> std::vec::IntoIter<usize> {
        Vec::from_iter(steps.filter(|step| !self.not_taken.contains(step))).into_iter()
    }
}

/// A run that sent something and then broke off.
pub struct BrokenRun {
    pub id: RunId,
    rows: Value,
    /// The places of the steps that the robot completed, or was sent and never answered.
    done: Vec<(usize, usize)>,
}

impl Oracle {
    /// The steps of the plan's whole queue, each with its place.
    fn rows_of(&self, plan: &Plan) -> Value {
        let steps = expected_steps(&plan.queue, &Scope::default(), &self.app.files);
        steps.iter().map(|step| json!([step.place, step.task])).collect()
    }

    /// The last goal's step, if that goal failed in a way that the step's rule covers.
    fn recoverable(&self) -> Option<&ExpectedStep> {
        let (run, goal) = self.run.as_ref().zip(self.goals.last())?;
        let step = &run.steps[goal.steps.start];
        (goal.steps.len() == 1 && rule_applies(step, goal.error.as_ref()?)).then_some(step)
    }

    fn may_retry(&self) -> bool {
        self.recoverable().is_some_and(|step| Some(self.run.as_ref().unwrap().retries) < step.rule["retries"].as_u64())
    }

    pub fn goal_has_rule(&self) -> bool {
        self.in_flight().zip(self.live()).is_some_and(|(goal, run)| !run.steps[goal.steps.start].rule.is_null())
    }
}

fn widest_gap(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

impl Oracle {
    pub(super) fn live(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| !run.is_over)
    }

    pub fn in_flight(&self) -> Option<&SentGoal> {
        self.goals.last().filter(|goal| !goal.is_answered && self.live().is_some())
    }

    pub fn awaits_joints(&self) -> bool {
        self.live().is_some() && self.app.joints.is_none()
    }

    pub fn tool_needed(&self) -> Option<&str> {
        let next = self.goals.last().map_or(0, |goal| if goal.is_answered { goal.steps.end } else { goal.steps.start });
        Some(&self.live()?.steps.get(next)?.tool_before)
    }

    pub(super) fn door_opens(&mut self) {
        self.end_permits();
        if self.live().is_none() {
            self.app.list.may_run = false;
        }
    }

    pub(super) fn reads_pause(&mut self, after: &Snapshot) {
        if let Some((run, shown)) = self.run.as_mut().zip(after.live_run()) {
            run.door_opened.iter_mut().for_each(|pause| _ = pause.get_or_insert(shown.pause.number));
        }
    }

    pub(super) fn run_hears(&mut self, input: &Happening, screen: &Snapshot) {
        let Some(run) = self.run.as_mut().filter(|run| !run.is_over) else { return };
        run.was_hot |= self.app.is_hot;
        match (input, self.goals.last_mut()) {
            (Happening::Command(Command::Stop) | Happening::Closing | Happening::Panicked, _) => run.stopped = true,
            (Happening::Command(Command::Pause), _) => run.paused = true,
            // A question may be one that is answered with the door open.
            (Happening::Robot(RobotEvent::Signal(name, _)), _)
                if name == "door"
                    && !self.app.door_is_shut
                    && screen.live_run().and_then(Progress::question).is_none() =>
            {
                run.door_opened.get_or_insert(None);
                self.seen.push("interlock");
            }
            (Happening::Command(command @ (Command::Resume | Command::ResumeFrom { .. })), _) => {
                let answered =
                    if let Command::ResumeFrom { run, pause } = command { Some((*run, *pause)) } else { None };
                let is_answer =
                    |first: &mut Option<u32>| answered.is_some_and(|(id, pause)| id == run.id && Some(pause) >= *first);
                run.door_opened.take_if(|first| is_answer(first) && self.app.door_is_shut);
                self.seen.extend(run.door_opened.map(|_| "resume of another pause"));
                let is_about_this =
                    answered.map_or(screen.live_run().is_some_and(|it| it.pause.why.is_none()), |(id, _)| id == run.id);
                run.paused &= !is_about_this || !self.app.door_is_shut || run.door_opened.is_some();
                self.seen.extend(run.stopped.then_some("resume after stop"));
            }
            (Happening::Command(Command::Answer { question: (id, step), yes: true }), _) if *id == run.id => {
                run.said_yes_to.push(*step)
            }
            (Happening::StoreFailed(_), _) => run.journal_failed = true,
            (Happening::Robot(RobotEvent::Goal(id, event)), Some(goal)) if goal.id == *id && !goal.is_answered => {
                goal.hears(event)
            }
            (Happening::Robot(RobotEvent::Joints(_)), Some(goal)) if goal.succeeded => {
                let gap = goal.target.as_ref().zip(self.app.joints.as_ref()).map(|(target, at)| widest_gap(target, at));
                if gap.is_some_and(|gap| gap <= TOLERANCE_DEGREES) {
                    goal.reported_done = 1;
                }
            }
            _ => {}
        }
    }

    pub(super) fn run_loses_its_operator(&mut self) {
        if let Some(run) = self.run.as_mut().filter(|run| !run.is_over) {
            run.paused |= !run.is_unattended;
            self.seen.push(if run.is_unattended { "unattended" } else { "operator lost" });
        }
    }

    pub fn run_begins(&mut self, new: &NewRun, by_operator: bool) {
        let (plan, app) = (&new.plan, &self.app);
        self.require(self.live().is_none(), "one run at a time");
        self.require(!self.memory().is_in_doubt, "nothing runs on a cell in doubt");
        self.require(app.unanswered.is_none(), "no run while an earlier goal could still start");
        self.require(!app.has_panicked && !app.journal_is_failing, "no run after a panic, or without a journal");

        let steps = expected_steps(&plan.queue, &plan.scope, &app.files);
        // The rest of a job runs as the draft, so it needs the draft's approval.
        let job = matches!(new.job.source, JobSource::List | JobSource::Script).then_some(new.job.id);
        let permit =
            new.approved_by.split_once("by permit ").map(|(_, rest)| rest.split(',').next().unwrap().parse().unwrap());
        let is_unattended = match job {
            Some(id) => permit.is_some() || app.list.unattended.get(&id) == Some(&true),
            None => !plan.scope.is_manual && app.approval.as_ref().is_some_and(|approval| approval.is_unattended),
        };
        self.require(
            is_unattended || self.holder().is_some(),
            "with nobody in control, only what is unattended begins",
        );
        let confirms_tool = match job {
            Some(id) if let Some(permit) = permit => {
                self.permitted_job_begins(permit, id, plan, &steps);
                false
            }
            Some(id) => self.job_begins(id, plan, &steps),
            None if plan.scope.is_manual => {
                let is_asked_for = |asked: &ManualStep| {
                    matches!(&steps[..], [only] if only.task == json!(asked.step))
                        && plan.findings.iter().all(|it| asked.findings.contains(it))
                };
                self.require(
                    self.app.manual.as_ref().is_some_and(is_asked_for),
                    "a manual control sends the step that it showed",
                );
                self.seen.push("manual control");
                false
            }
            None => self.draft_begins(plan, &steps, by_operator),
        };
        if job.is_none() {
            self.end_permits();
        }
        self.app.approval = None;
        self.app.list.confirmed_tool = false;

        let (rows, reported) = (self.rows_of(plan), self.app.reported_tool.clone());
        let memory = self.memory_mut();
        let is_continued = |broken: &mut BrokenRun| plan.scope.continues.is_some_and(|it| it.run == broken.id);
        let continued = memory.broken_runs.extract_if(.., is_continued).next();
        memory.declared.take_if(|(tool, _)| Some(&*tool) == reported.as_ref());
        memory.last_goal_led_to_trouble = false;
        let was_settled = std::mem::take(&mut memory.was_settled);
        self.seen.extend(was_settled.then_some("run after settling"));
        self.seen.extend(continued.as_ref().map(|_| "continued"));
        self.app.had_trouble = plan.scope.is_manual;
        self.goals.clear();
        self.run = Some(Run {
            id: new.id,
            earlier: continued.filter(|broken| broken.rows == rows).map(|broken| broken.done).unwrap_or_default(),
            rows,
            steps,
            job,
            retries: 0,
            was_hot: self.app.is_hot,
            confirms_tool,
            is_unattended,
            stopped: false,
            paused: false,
            door_opened: None,
            is_manual: plan.scope.is_manual,
            journal_failed: false,
            said_yes_to: Vec::new(),
            tests_made: Vec::new(),
            not_taken: BTreeSet::new(),
            is_over: false,
        });
    }

    /// Returns whether the approver vouched for the tool.
    fn draft_begins(&mut self, plan: &Plan, steps: &[ExpectedStep], by_operator: bool) -> bool {
        // A refused Run can let the agent's next call go ahead within the same input.
        let app = &self.app;
        let by_operator = by_operator && app.approval.is_some();
        let permission = app.in_chat.or(app.in_settings).filter(|_| !app.is_unticked);
        let has_the_tool = app.mode == Mode::Run && !app.is_unticked && permission != Some(Permission::Off);
        self.require(
            by_operator || (has_the_tool && !app.had_trouble),
            "the agent runs only if it may, and not after trouble",
        );
        let approval = self.app.approval.take().filter(|approval| approval.steps == steps);
        if approval.is_none() {
            self.require(
                !by_operator && permission == Some(Permission::Allow) && plan.findings.is_empty(),
                "a run has an approval of its own",
            );
            let is_the_agents = plan.queue.rows.iter().all(|row| !self.app.operators_rows.contains(&row.id));
            self.require(
                is_the_agents && plan.scope == Scope::default(),
                "allow covers only what the agent wrote whole",
            );
            self.seen.push("run by setting");
        }
        approval.is_some_and(|approval| approval.confirms_tool)
    }

    pub fn branch_is_taken(&mut self, test: usize, holds: bool) {
        let (run, after) = (self.live().unwrap(), self.goals.last().map_or(0, |goal| goal.steps.end));
        let is_open = |step: &usize| {
            !run.steps[*step].stays_in_app() || (run.steps[*step].is("if") && !run.tests_made.contains(step))
        };
        self.require(
            run.way(after..run.steps.len()).find(is_open) == Some(test) && self.in_flight().is_none(),
            "a test is made in its turn",
        );
        self.require(
            self.app.fresh_reading == Some(holds),
            "only a fresh, live value chooses a branch, and it chooses the right one",
        );
        let run = self.run.as_mut().unwrap();
        let [then, otherwise] = run.steps[test].branches.unwrap();
        run.not_taken.extend(if holds {
            test + 1 + then..test + 1 + then + otherwise
        } else {
            test + 1..test + 1 + then
        });
        run.tests_made.push(test);
        self.seen.push(if holds { "then" } else { "else" });
    }

    pub fn run_ends(&mut self, outcome: Outcome, completed: usize) {
        self.require(
            self.in_flight().is_some() == (outcome == Outcome::Unknown),
            "without a result the outcome is unknown, and only then",
        );
        let run = self.run.as_ref().unwrap();
        let completed = run.way(0..run.steps.len()).nth(completed).unwrap_or(run.steps.len());
        if outcome == Outcome::Succeeded {
            self.require(
                completed == run.steps.len() && self.goals.iter().all(|goal| goal.succeeded),
                "success is the robot's word",
            );
        }
        if outcome == Outcome::Stopped {
            self.require(
                self.goals.last().is_none_or(|goal| goal.succeeded || goal.cancelled) || self.may_retry(),
                "a failure is not shown as a stop",
            );
        }
        if outcome == Outcome::Skipped {
            let is_approved =
                self.recoverable().is_some_and(|step| step.rule["then"] == "skip_job") && !self.may_retry();
            self.require(
                is_approved && run.job.is_some() && !run.stopped,
                "a job is skipped only as approved, and not after Stop",
            );
            let last_grip = run
                .way(0..completed)
                .map(|step| &run.steps[step])
                .rfind(|step| step.is("pick_sample") || step.is("place_sample"));
            self.require(
                !last_grip.is_some_and(|step| step.is("pick_sample")),
                "a job is skipped only with nothing held",
            );
        }
        let was_paused = run.paused || run.door_opened.is_some();
        self.list_hears_of_end(outcome, was_paused);
        if !matches!(outcome, Outcome::Succeeded | Outcome::Skipped) {
            self.end_permits();
        }
        self.require_reported(completed);
        self.app.had_trouble |= outcome != Outcome::Succeeded;
        self.memory_mut().last_goal_led_to_trouble &= outcome != Outcome::Succeeded;
        self.remember_run(completed);
        if outcome == Outcome::Skipped {
            self.memory_mut().broken_runs.pop();
        }
        self.seen.push(outcome.name());
    }

    pub(super) fn run_is_cut_short(&mut self) {
        self.seen.extend(self.in_flight().map(|_| "crash in flight"));
        if self.live().is_some() {
            self.remember_run(self.goals.last().map_or(0, |goal| goal.steps.start));
        }
    }

    /// Notes the least that cellpilot must remember of the run that is ending.
    fn remember_run(&mut self, completed: usize) {
        let unanswered = self.in_flight().map(|goal| goal.steps.end);
        let (run, memory) = (self.run.as_mut().unwrap(), &mut self.memories[usize::from(self.app.is_real)]);
        run.is_over = true;
        let was_begun = self.goals.last().is_some_and(|goal| goal.steps.start == completed && !goal.was_rejected);
        let may_be_moving =
            self.goals.last().and_then(|goal| goal.error.as_ref()).is_some_and(|error| error.contains("TIMEOUT"));
        memory.is_in_doubt |=
            may_be_moving || unanswered.is_some() || (was_begun && run.steps[completed].is("tool_exchange"));
        if let Some(((declared, _), last)) = memory.declared.as_mut().zip(run.steps[..completed].last()) {
            declared.clone_from(&last.tool_after);
        }
        if completed == run.steps.len() {
            // This may finish earlier runs of the same queue, even one that an edit has made the same.
            memory.broken_runs.retain(|broken| broken.rows != run.rows);
        } else if !self.goals.is_empty() && !run.is_manual {
            let done = run
                .way(0..unanswered.unwrap_or(completed))
                .map(|step| &run.steps[step])
                .filter(|step| !step.stays_in_app());
            let done = done.map(|step| step.place).chain(run.earlier.iter().copied()).collect();
            memory.broken_runs.push(BrokenRun { id: run.id, rows: run.rows.clone(), done });
        }
    }

    pub(super) fn judge_repetition(&mut self, plan: &Plan, steps: &[ExpectedStep]) {
        let (broken_runs, rows) = (&self.memory().broken_runs, self.rows_of(plan));
        let repeats =
            |broken: &BrokenRun| steps.iter().any(|step| broken.done.contains(&step.place)) && broken.rows == rows;
        if plan.digest.is_some() && broken_runs.iter().any(repeats) {
            self.require(
                plan.findings.iter().any(|it| it.code == "repeats-steps"),
                "a plan that repeats steps is warned of",
            );
            self.seen.push("repetition");
        }
    }

    pub(super) fn require_reported(&self, completed: usize) {
        let run = self.run.as_ref().unwrap();
        let is_reported = |step: usize| {
            self.goals.iter().any(|goal| goal.steps.contains(&step) && step - goal.steps.start < goal.reported_done)
        };
        self.require(
            run.way(0..completed).all(|step| run.steps[step].stays_in_app() || is_reported(step)),
            "a step is done only on the robot's word",
        );
    }
}

impl SentGoal {
    fn hears(&mut self, event: &GoalEvent) {
        let done = match event {
            GoalEvent::Feedback { step } if (1..=self.steps.len()).contains(step) => step - 1,
            GoalEvent::Rejected(_) => {
                self.is_answered = true;
                self.was_rejected = true;
                0
            }
            GoalEvent::Finished(result) if result.status != GoalStatus::Unknown => {
                self.is_answered = true;
                self.succeeded = result.status == GoalStatus::Succeeded && result.success;
                self.cancelled = result.status == GoalStatus::Canceled;
                self.error = (!self.succeeded && !self.cancelled).then(|| result.error_message.clone());
                if self.succeeded { self.steps.len() } else { result.completed_steps.max(0) as usize }
            }
            _ => 0,
        };
        // A declared move is done only once the joints say so.
        if self.target.is_none() {
            self.reported_done = self.reported_done.max(done);
        }
    }
}
