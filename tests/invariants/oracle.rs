//! What the engine may do and show, worked out apart from it.

use std::{collections::HashMap, sync::Arc};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::goal;

pub struct SentGoal {
    pub id: GoalId,
    steps: std::ops::Range<usize>,
    /// How many of its steps the robot has said are done.
    reported_done: usize,
    is_answered: bool,
    succeeded: bool,
    cancelled: bool,
}

struct Expected {
    id: RunId,
    plan: Arc<Plan>,
    tool_confirmed: bool,
    stopped: bool,
    paused: bool,
    journal_failed: bool,
    said_yes_to: Vec<usize>,
    is_over: bool,
}

/// Keeps its own account, from the inputs alone, of what the engine may do.
#[derive(Default)]
pub struct Oracle {
    seed: u64,
    allows: bool,
    mode: Mode,
    /// The plan that the operator approved, unspent and unchanged since, and whether they confirmed the tool.
    approval: Option<(Arc<Plan>, bool)>,
    had_trouble: bool,
    /// The last goal, until the cell says anything of it or leaves.
    unanswered: Option<GoalId>,
    link_ready: bool,
    busy: bool,
    reported_tool: Option<String>,
    declared_tool: Option<String>,
    run: Option<Expected>,
    pub goals: Vec<SentGoal>,
    pub durable: HashMap<(RunId, usize), Value>,
    pub seen: Vec<&'static str>,
}

impl Oracle {
    pub fn new(seed: u64, allows: bool, mode: Mode) -> Self {
        Self { seed, allows, mode, ..Self::default() }
    }

    #[track_caller]
    pub fn require(&self, holds: bool, rule: &str) {
        assert!(holds, "seed {}: broken: {rule}", self.seed);
    }

    fn live(&mut self) -> Option<&mut Expected> {
        self.run.as_mut().filter(|run| !run.is_over)
    }

    pub fn in_flight(&self) -> Option<&SentGoal> {
        self.goals.last().filter(|goal| !goal.is_answered && self.run.as_ref().is_some_and(|run| !run.is_over))
    }

    fn tool(&self) -> Option<&str> {
        self.declared_tool.as_deref().or(self.reported_tool.as_deref())
    }

    pub fn hears(&mut self, input: &Input, screen: &Snapshot) {
        let is_idle = self.live().is_none();
        self.unanswered.take_if(|goal| match input {
            Input::Robot(RobotEvent::Goal(id, _)) => id == goal,
            other => matches!(other, Input::Robot(RobotEvent::Link(LinkState::Absent(_)))),
        });
        match input {
            Input::Command(Command::Approve(consent))
                if is_idle
                    && screen.plan.digest == Some(consent.digest)
                    && screen.plan.findings.len() == consent.warnings =>
            {
                self.approval = Some((screen.plan.clone(), consent.tool_confirmed));
            }
            Input::Command(Command::WithdrawApproval | Command::SetScope(_)) => self.approval = None,
            Input::Command(Command::SetMode(mode)) => self.mode = *mode,
            Input::Command(Command::DeclareTool { tool, .. }) if is_idle => self.declared_tool = Some(tool.clone()),
            Input::Command(Command::Stop) => self.had_trouble = true,
            Input::Robot(RobotEvent::Link(link)) => self.link_ready = *link == LinkState::Ready,
            Input::Robot(RobotEvent::Busy(busy)) => self.busy = *busy,
            Input::Robot(RobotEvent::Tool(tool)) if *tool != self.reported_tool => {
                (self.reported_tool, self.declared_tool) = (tool.clone(), None)
            }
            Input::Robot(RobotEvent::Goal(id, event)) if self.in_flight().is_some_and(|goal| goal.id == *id) => {
                self.hears_of_goal(event)
            }
            _ => {}
        }
        let Some(run) = self.live() else { return };
        match input {
            Input::Command(Command::Stop) | Input::Closing => run.stopped = true,
            Input::Command(Command::Pause) => run.paused = true,
            Input::Command(Command::Resume) => run.paused = false,
            Input::Command(Command::Answer { question: (id, step), yes: true }) if *id == run.id => {
                run.said_yes_to.push(*step)
            }
            Input::StoreFailed(_) => run.journal_failed = true,
            _ => {}
        }
    }

    fn hears_of_goal(&mut self, event: &GoalEvent) {
        let goal = self.goals.last_mut().unwrap();
        let done = match event {
            GoalEvent::Feedback { step } if (1..=goal.steps.len()).contains(step) => step - 1,
            GoalEvent::Rejected(_) => return goal.is_answered = true,
            GoalEvent::Finished(result) if result.status != GoalStatus::Unknown => {
                goal.is_answered = true;
                goal.succeeded = result.status == GoalStatus::Succeeded && result.success;
                goal.cancelled = result.status == GoalStatus::Canceled;
                if goal.succeeded { goal.steps.len() } else { result.completed_steps.max(0) as usize }
            }
            _ => 0,
        };
        goal.reported_done = goal.reported_done.max(done);
    }

    /// Anyone may go to Plan mode, if the journal hears of it.
    pub fn steps_down(&mut self) {
        self.mode = Mode::Plan;
    }

    pub fn run_begins(&mut self, run: &NewRun, by_operator: bool) {
        self.require(self.run.as_ref().is_none_or(|run| run.is_over), "one run at a time");
        // A refused Run can let the agent's next call go ahead within the same input.
        let by_operator = by_operator && self.approval.is_some();
        self.require(
            by_operator || (self.mode == Mode::Run && !self.had_trouble),
            "the agent runs only in Run mode, and not after trouble",
        );
        let approval = self.approval.take().filter(|(plan, _)| goal(plan) == goal(&run.plan));
        if approval.is_none() {
            self.require(
                !by_operator && self.allows && run.plan.findings.is_empty(),
                "a run has an approval of its own",
            );
            self.seen.push("run by setting");
        }
        self.require(self.unanswered.is_none(), "no run while an earlier goal could still start");
        self.had_trouble = false;
        self.goals.clear();
        let (id, plan, tool_confirmed) = (run.id, run.plan.clone(), approval.is_some_and(|(_, confirmed)| confirmed));
        self.run = Some(Expected {
            id,
            plan,
            tool_confirmed,
            stopped: false,
            paused: false,
            journal_failed: false,
            said_yes_to: Vec::new(),
            is_over: false,
        });
    }

    pub fn goal_leaves(&mut self, id: GoalId, json: &str) {
        let (run, goal): (_, Value) = (self.run.as_ref().unwrap(), serde_json::from_str(json).unwrap());
        self.require(!run.is_over && !run.stopped, "no goal after Stop, or after the end");
        self.require(!run.paused && !run.journal_failed, "no goal while paused, or after the journal failed");
        self.require(self.link_ready && !self.busy, "a goal goes only to one free server");
        self.require(self.goals.last().is_none_or(|goal| goal.succeeded), "a goal follows only a success");
        self.require(
            self.tool().map_or(run.tool_confirmed, |tool| goal["start_gripper"] == tool),
            "the tool is the fitted one",
        );

        let after = self.goals.last().map_or(0, |goal| goal.steps.end);
        let first = (after..).find(|step| !run.plan.steps[*step].task.step.runs_in_app()).unwrap();
        let is_question = |step: &usize| matches!(run.plan.steps[*step].task.step, Step::Confirm(_));
        self.require(
            (after..first).filter(is_question).all(|step| run.said_yes_to.contains(&step)),
            "questions hold the run",
        );
        let steps = first..first + goal["tasks"].as_array().unwrap().len();
        self.require(
            goal == json!(run.plan.goal_json(steps.clone())),
            "a goal is the next approved steps, and none twice",
        );
        self.require(!json.contains("\"wait\"") && !json.contains("\"confirm\""), "the app's own steps are never sent");
        self.require(self.durable.get(&(run.id, first)) == Some(&goal), "record, then send");
        self.goals.push(SentGoal {
            id,
            steps,
            reported_done: 0,
            is_answered: false,
            succeeded: false,
            cancelled: false,
        });
        self.unanswered = Some(id);
        self.seen.push("goal");
    }

    pub fn run_ends(&mut self, outcome: Outcome, completed: usize) {
        self.require(
            self.in_flight().is_some() == (outcome == Outcome::Unknown),
            "without a result the outcome is unknown, and only then",
        );
        let run = self.run.as_ref().unwrap();
        if outcome == Outcome::Succeeded {
            self.require(
                completed == run.plan.steps.len() && self.goals.iter().all(|goal| goal.succeeded),
                "success is the robot's word",
            );
        }
        if outcome == Outcome::Stopped {
            self.require(
                self.goals.last().is_none_or(|goal| goal.succeeded || goal.cancelled),
                "a failure is not shown as a stop",
            );
        }
        self.require_reported(completed);
        self.had_trouble |= outcome != Outcome::Succeeded;
        self.run.as_mut().unwrap().is_over = true;
        self.seen.push(outcome.name());
    }

    fn require_reported(&self, completed: usize) {
        let plan = &self.run.as_ref().unwrap().plan;
        let is_reported = |step: usize| {
            self.goals.iter().any(|goal| goal.steps.contains(&step) && step - goal.steps.start < goal.reported_done)
        };
        self.require(
            (0..completed).all(|step| plan.steps[step].task.step.runs_in_app() || is_reported(step)),
            "a step is done only on the robot's word",
        );
    }

    pub fn reads_screen(&mut self, before: &Snapshot, after: &Snapshot) {
        let is_edited = !Arc::ptr_eq(&before.plan.queue, &after.plan.queue) || before.plan.scope != after.plan.scope;
        if is_edited || before.plan.poses != after.plan.poses {
            self.approval = None;
        }
        self.require(after.approved == self.approval.is_some(), "any change, and any run, withdraws the approval");
        self.require(after.mode == self.mode, "only the operator enters Run mode");
        let is_live = self.live().is_some();
        self.require(after.live_run().is_some() == is_live, "the screen shows a run exactly while there is one");
        if let Some(run) = after.live_run() {
            self.require(Arc::ptr_eq(&run.plan, &after.plan), "the queue is locked while it runs");
        }
        if let Some(run) = &after.run {
            self.require_reported(run.completed);
            let done = run.steps.iter().filter(|step| step.state == StepState::Done).count();
            let is_running = run.steps.iter().any(|step| step.state == StepState::Running);
            self.require(done == run.completed && (is_live || !is_running), "rows agree with the run");
        }
    }
}
