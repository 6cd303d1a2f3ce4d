//! What the supervisor may do and show, worked out apart from it.
//!
//! The oracle keeps its own account from the inputs, and from what the robot receives. This file follows the operator,
//! the cell and the screen. `runs` judges each run and goal, `jobs` the list, and `clients` control and permits.

mod clients;
mod jobs;
mod runs;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use cellpilot::internals::*;
use serde_json::Value;

pub use self::clients::PERMIT_SECONDS;
use self::runs::{BrokenRun, Run, SentGoal};
use super::{
    Happening,
    expected::{ExpectedStep, Files, expected_steps},
    setup,
};

struct Approval {
    steps: Vec<ExpectedStep>,
    confirms_tool: bool,
    is_unattended: bool,
}

/// What must be forgotten when cellpilot ends.
#[derive(Default)]
struct App {
    is_real: bool,
    dispatch: Dispatch,
    mode: Mode,
    in_settings: Option<Permission>,
    in_chat: Option<Permission>,
    is_unticked: bool,
    files: Files,
    list: jobs::ListRights,
    clients: clients::Clients,
    /// Whether the hotplate has a live reading of 80 or above.
    is_hot: bool,
    has_live_hotplate: bool,
    /// The last request for a reading of the hotplate.
    reading_asked: Option<u64>,
    /// Whether the hotplate is hot, if the present input answers that request with a live reading.
    fresh_reading: Option<bool>,
    door_is_shut: bool,
    /// The manual control that the present input asks for.
    manual: Option<ManualStep>,
    /// Unspent, and unchanged since.
    approval: Option<Approval>,
    /// The rows that were in the queue when the operator last changed it.
    operators_rows: HashSet<RowId>,
    had_trouble: bool,
    has_panicked: bool,
    journal_is_failing: bool,
    /// The last goal, until the cell says anything of it or leaves.
    unanswered: Option<GoalId>,
    link_ready: bool,
    busy: bool,
    reported_tool: Option<String>,
    /// Live ones, read since the last goal's result.
    joints: Option<Vec<f64>>,
}

/// What must outlast cellpilot, for one link.
#[derive(Default)]
struct Memory {
    is_in_doubt: bool,
    was_settled: bool,
    last_goal_led_to_trouble: bool,
    /// A person's word for the tool, and the cell's at that time.
    declared: Option<(String, Option<String>)>,
    /// A crash may have lost a person's word, so the oracle cannot tell whose word counts.
    tool_is_uncertain: bool,
    broken_runs: Vec<BrokenRun>,
    begun_jobs: jobs::Begun,
}

#[derive(Default)]
pub struct Oracle {
    seed: u64,
    app: App,
    /// Of the simulator, and of the real cell.
    memories: [Memory; 2],
    run: Option<Run>,
    pub goals: Vec<SentGoal>,
    pub durable: HashMap<(RunId, usize), Value>,
    pub seen: Vec<&'static str>,
}

impl Oracle {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    #[track_caller]
    pub fn require(&self, holds: bool, rule: &str) {
        assert!(holds, "seed {}: broken: {rule}", self.seed);
    }

    fn memory(&self) -> &Memory {
        &self.memories[usize::from(self.app.is_real)]
    }

    fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memories[usize::from(self.app.is_real)]
    }

    pub fn app_starts(&mut self, is_real: bool, dispatch: Dispatch, mode: Mode, in_settings: Option<Permission>) {
        let files = Files { registry: setup::CELL.poses.clone(), visited: "home" };
        self.app = App { is_real, dispatch, mode, in_settings, files, ..App::default() };
        self.app.had_trouble = self.memory().last_goal_led_to_trouble;
    }

    pub fn app_ends(&mut self, loses_writes: bool) {
        self.memory_mut().tool_is_uncertain |= loses_writes || self.live().is_some();
        self.run_is_cut_short();
        self.run = None;
        self.goals.clear();
    }

    pub fn reading_is_asked_for(&mut self, request: u64) {
        self.app.reading_asked = Some(request);
    }

    pub fn door_is_shut(&self) -> bool {
        self.app.door_is_shut
    }

    pub fn agent_is_allowed(&self) -> bool {
        self.app.mode == Mode::Run && self.app.in_chat.or(self.app.in_settings) == Some(Permission::Allow)
    }

    /// Anyone may go to Plan mode, if the journal hears of it.
    pub fn steps_down(&mut self) {
        self.app.mode = Mode::Plan;
    }

    pub fn hears(&mut self, input: &Happening, screen: &Snapshot) {
        self.app.manual = None;
        self.app.fresh_reading = None;
        match input {
            Happening::Command(command) => self.hears_operator(command, screen),
            Happening::Robot(event) => self.hears_cell(event),
            Happening::Poses(Ok(poses)) => self.app.files.registry = poses.clone(),
            Happening::Library(pose) => self.app.files.visited = pose,
            Happening::StoreFailed(_) => {
                self.app.journal_is_failing = true;
                self.app.list.may_run = false;
                self.seen.push("journal failure");
            }
            Happening::Settings(settings) => self.app.in_settings = settings.tools.get("execute_queue").copied(),
            Happening::StoreMended => self.app.journal_is_failing = false,
            Happening::Panicked => {
                self.app.has_panicked = true;
                self.seen.push("panic");
            }
            _ => {}
        }
        self.run_hears(input, screen);
    }

    fn hears_operator(&mut self, command: &Command, screen: &Snapshot) {
        self.list_hears(command, screen);
        let (is_idle, plan) = (self.live().is_none(), &screen.plan);
        match command {
            Command::Approve(consent)
                if is_idle
                    && plan.digest == Some(consent.digest)
                    && plan
                        .findings
                        .iter()
                        .all(|it| consent.findings.iter().any(|seen| seen.to_string() == it.to_string())) =>
            {
                let steps = expected_steps(&plan.queue, &plan.scope, &self.app.files);
                self.app.approval = Some(Approval {
                    steps,
                    confirms_tool: consent.tool_confirmed,
                    is_unattended: consent.is_unattended,
                });
            }
            Command::Run if self.memory().is_in_doubt && screen.is_approved() => self.seen.push("run in doubt"),
            Command::WithdrawApproval | Command::SetScope(_) => self.app.approval = None,
            Command::SetMode(mode) => self.app.mode = *mode,
            Command::RunManual(step) => self.app.manual = Some(ManualStep::clone(step)),
            Command::Stop => self.app.had_trouble = true,
            // An empty draft names no tool, and the supervisor refuses a tool that the cell lacks.
            Command::DeclareTool { tool } | Command::Settle { tool } if tool.is_empty() => {}
            Command::DeclareTool { tool, .. } if is_idle => self.declare(tool),
            Command::Settle { tool, .. }
                if is_idle && !(self.app.link_ready && (self.app.busy || self.app.unanswered.is_some())) =>
            {
                self.declare(tool);
                let memory = self.memory_mut();
                memory.was_settled |= std::mem::take(&mut memory.is_in_doubt);
            }
            Command::GiveUp { run, .. } if is_idle => self.memory_mut().broken_runs.retain(|broken| broken.id != *run),

            Command::Choose(Choice::Permission(_, permission)) => self.app.in_chat = *permission,
            Command::Choose(Choice::Tools(_, is_ticked)) => self.app.is_unticked = !is_ticked,
            Command::Say(text) if text == "/new" => {
                self.app.in_chat = None;
                self.app.is_unticked = false;
            }
            _ => {}
        }
    }

    fn declare(&mut self, tool: &str) {
        let reported = self.app.reported_tool.clone();
        self.memory_mut().declared = Some((tool.into(), reported));
        self.memory_mut().tool_is_uncertain = false;
    }

    fn hears_cell(&mut self, event: &RobotEvent) {
        match event {
            RobotEvent::Link(link) => {
                self.app.link_ready = *link == LinkState::Ready;
                self.app.unanswered.take_if(|_| matches!(link, LinkState::Absent(_)));
                self.app.joints.take_if(|_| matches!(link, LinkState::Lost(_)));
                self.app.is_hot &= !matches!(link, LinkState::Lost(_));
                self.app.has_live_hotplate &= !matches!(link, LinkState::Lost(_));
                self.app.door_is_shut &= !matches!(link, LinkState::Lost(_));
            }
            RobotEvent::Signal(name, reading) if name == "door" => {
                self.app.door_is_shut = reading.value == Some(1.0) && reading.stale_since.is_none();
                if !self.app.door_is_shut {
                    self.door_opens();
                }
            }
            RobotEvent::SignalIsFresh(_, request) if self.app.reading_asked == Some(*request) => {
                self.app.fresh_reading = self.app.has_live_hotplate.then_some(self.app.is_hot)
            }
            RobotEvent::Signal(_, reading) => {
                self.app.has_live_hotplate = reading.stale_since.is_none();
                self.app.is_hot = reading.value >= Some(80.0) && reading.stale_since.is_none()
            }
            RobotEvent::Busy(busy) => self.app.busy = *busy,
            RobotEvent::Tool(tool) => {
                self.app.reported_tool = tool.clone();
                let declared = &mut self.memory_mut().declared;
                declared.take_if(|(_, reported)| tool.is_some() && reported != tool);
                declared.iter_mut().for_each(|(_, reported)| reported.clone_from(tool));
            }
            RobotEvent::Joints(joints) => {
                let is_live = joints.stale_since.is_none() && joints.disputed.is_none();
                self.app.joints = is_live.then(|| joints.degrees.clone());
            }
            RobotEvent::Goal(id, event) => {
                self.app.unanswered.take_if(|goal| goal == id);
                self.app.joints.take_if(|_| matches!(event, GoalEvent::Finished(_)));
            }
            _ => {}
        }
    }

    /// `is_edit` is whether the input was the operator's change to the queue.
    pub fn reads_screen(&mut self, before: &Snapshot, after: &Snapshot, is_edit: bool) {
        let plan = &after.plan;
        let is_edited = !Arc::ptr_eq(&before.plan.queue, &plan.queue);
        if is_edited && is_edit {
            self.app.operators_rows = plan.queue.rows.iter().map(|row| row.id).collect();
        }
        if !Arc::ptr_eq(&before.plan, plan) && self.live().is_none() {
            let steps = expected_steps(&plan.queue, &plan.scope, &self.app.files);
            let is_other = is_edited || before.plan.scope != plan.scope || before.plan.findings != plan.findings;
            // Choosing the same part again withdraws the approval too, which errs on the safe side.
            self.app.approval.take_if(|approval| is_other || approval.steps != steps || !after.is_approved());
            self.judge_repetition(plan, &steps);
        }
        self.require(
            after.is_approved() == self.app.approval.is_some(),
            "any change, and any run, withdraws the approval",
        );
        self.require(after.mode == self.app.mode, "only the operator enters Run mode");
        self.require(after.store_error.is_some() == self.app.journal_is_failing, "a failing journal stays on screen");
        self.require(!self.memory().is_in_doubt || !after.cell.ledger.doubts.is_empty(), "a doubt stays on screen");
        let (deck, whereabouts) = (&after.cell.ledger.deck, after.cell.ledger.deck.whereabouts());
        let is_only_there = |(place, slot): (&Place, &Slot)| match slot {
            Slot::Has(sample) => deck.places().all(|(other, it)| other == place || it.samples().all(|it| it != sample)),
            _ => true,
        };
        self.require(deck.places().all(is_only_there), "a sample that is known to be at a place is nowhere else");
        let is_listed = |(name, at)| after.cell.ledger.samples.get(&name).is_some_and(|it| it.whereabouts == at);
        self.require(whereabouts.into_iter().all(is_listed), "the ledger's samples agree with its deck");
        let offered = |broken: &BrokenRun| plan.target.unfinished.iter().any(|run| run.id == broken.id);
        self.require(
            self.live().is_some() || self.memory().broken_runs.iter().all(offered),
            "an unfinished run stays offered",
        );

        let is_live = self.live().is_some();
        self.require(after.live_run().is_some() == is_live, "the screen shows a run exactly while there is one");
        if let Some((earlier, run)) = before.live_run().zip(after.live_run()).filter(|(a, b)| a.id == b.id) {
            self.require(Arc::ptr_eq(&earlier.plan, &run.plan), "nothing changes a run's plan");
            self.seen.extend(is_edited.then_some("edit during a run"));
        }
        if let Some(run) = after.run_of_draft().filter(|run| run.ending.is_none()) {
            let is_same = expected_steps(&plan.queue, &plan.scope, &self.app.files) == self.live().unwrap().steps;
            self.require(
                is_same && !run.is_of_list,
                "the draft's rows show a run's progress only if they are that run",
            );
        }
        self.reads_pause(after);
        self.reads_list(after);
        self.reads_clients(before, after);
        if let Some(run) = &after.run {
            self.require_reported(run.completed);
            let done = run.steps.iter().filter(|step| step.state == StepState::Done).count();
            let is_running = run.steps.iter().any(|step| step.state == StepState::Running);
            let greyed = (0..run.total()).filter(|step| run.steps[*step].state == StepState::NotTaken);
            self.require(
                greyed.eq(self.run.as_ref().unwrap().not_taken.iter().copied()),
                "just the ways not taken are greyed",
            );
            self.require(done == run.count().completed && (is_live || !is_running), "rows agree with the run");
        }
    }
}
