//! The core holds the supervisor's state, and has the one function that changes it.
//!
//! An `Input` and the time go in, and `Effect`s come out. Nothing here does I/O or takes long, so the tests can drive
//! it through any order of events. What each command does is in `commands`.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use super::{
    agent_link::AgentLink,
    alerts::Alarms,
    approval::DraftApproval,
    camera::CameraUse,
    draft::Draft,
    events::{Asker, Effect, Input, Lane, Work, WorkResult},
    jobs::Jobs,
    permits::PermitBook,
    robot::RobotEvent,
    runner::Runner,
    store::{Recalled, Write},
    submissions::Submissions,
};
use crate::{
    chat::{Chat, ChatId},
    messages::{Answer, CellAndLink, Command, Control, ForAgent, JobList, Outcome, Refusal, Snapshot},
    project::Settings,
    queue::{Queue, RunId, Target},
    sheet::Sheet,
    tools::Mode,
};

pub struct CoreSetup {
    pub target: Target,
    pub settings: Settings,
    pub mode: Mode,
    /// The project that chats are saved under, if they are saved.
    pub chats_of: Option<String>,
    pub clock_speed: f64,
    pub past: Past,
}

/// What the store remembers from earlier starts.
#[derive(Default)]
pub struct Past {
    pub cell: Recalled,
    pub draft: Option<Queue>,
    pub jobs: JobList,
    pub chat: Option<Chat>,
    pub next_chat: ChatId,
}

pub struct Core {
    pub(super) draft: Draft,
    pub(super) approval: DraftApproval,
    pub(super) jobs: Jobs,
    pub(super) sheet: Option<Arc<Sheet>>,
    pub(super) runner: Runner,
    pub(super) agent: AgentLink,
    pub(super) alarms: Alarms,
    pub(super) camera: CameraUse,
    pub(super) control: Arc<Control>,
    pub(super) permits: PermitBook,
    pub(super) submissions: Submissions,
    /// The commands that wait for a plan, and those that came after them.
    pub(super) waiting: VecDeque<(Asker, Command)>,
    /// The command whose work is under way off the loop. No other may change the draft meanwhile.
    pub(super) in_progress: Option<Asker>,
    /// The ticket of the latest work. A result with any other ticket is stale.
    pub(super) ticket: u64,
    /// Whether any run has begun since cellpilot started.
    pub(super) has_run: bool,
    /// The ledger's tool from before this start, or the tool that a person has settled on since.
    /// A new simulator knows of neither.
    pub(super) tool_left_fitted: Option<String>,
    /// The run whose end has yet to be acted on.
    pub(super) watched_run: Option<RunId>,
    pub(super) effects: Vec<Effect>,
    pub(super) notice: Option<String>,
    pub(super) commands_handled: u64,
    store_error: Option<String>,
    history_revision: u64,
}

impl Core {
    pub fn new(CoreSetup { target, settings, mode, chats_of, clock_speed, past }: CoreSetup) -> Self {
        let Recalled { ledger, unfinished, last_run_broke_off, newest_run, newest_job } = past.cell;
        let mut agent = AgentLink::new(settings, mode, chats_of, past.chat, past.next_chat);
        agent.must_ask = last_run_broke_off;
        let runner = Runner::new(CellAndLink::of(&target), ledger.clone(), newest_run + 1, clock_speed);
        let mut draft = Draft::new(Target { unfinished: unfinished.into(), deck: ledger.deck.clone(), ..target });
        if let Some(queue) = past.draft.filter(|queue| !queue.rows.is_empty()) {
            draft.restore_saved(queue);
        }
        Self {
            draft,
            approval: DraftApproval::default(),
            jobs: Jobs::new(past.jobs, newest_job),
            sheet: None,
            runner,
            agent,
            alarms: Alarms::default(),
            camera: CameraUse::default(),
            control: Arc::default(),
            permits: PermitBook::default(),
            submissions: Submissions::new(),
            waiting: VecDeque::new(),
            in_progress: None,
            ticket: 0,
            has_run: false,
            tool_left_fitted: ledger.tool,
            watched_run: None,
            effects: Vec::new(),
            notice: None,
            commands_handled: 0,
            store_error: None,
            history_revision: 0,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            plan: self.draft.plan().clone(),
            draft: self.draft.state(self.is_checking()),
            job: self.approval.waiting().map(|job| job.id),
            jobs: self.jobs.list().clone(),
            sheet: self.sheet.clone(),
            run: self.runner.progress().cloned(),
            cell: self.runner.cell().clone(),
            alerts: self.alarms.alerts.clone(),
            control: self.control.clone(),
            permits: self.permits.shown.clone(),
            mode: self.agent.mode,
            settings: self.agent.settings.clone(),
            choices: self.agent.choices.clone(),
            agent: self.agent.state.clone(),
            is_catching_up: self.is_checking() || self.jobs.is_being_checked() || self.agent.is_behind(),
            commands_handled: self.commands_handled,
            notice: self.notice.clone(),
            store_error: self.store_error.clone(),
            history_revision: self.history_revision,
        }
    }

    /// Says when the core next needs an `Input::Tick`.
    pub fn deadline(&self) -> Option<Instant> {
        self.runner.deadline().into_iter().chain(self.alarms.deadline()).chain(self.permits.deadline()).min()
    }

    /// Whether the agent has yet to act on something that it was told.
    pub fn agent_is_behind(&self) -> bool {
        self.agent.is_behind()
    }

    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        let queue_before = self.draft.queue().clone();
        // A permit's time may have run out since the last input, and this input could be the one that starts a job.
        self.review_permits(now);
        self.take(input, now);
        self.follow_up(now);
        while let Some((asker, command)) = self.next_waiting() {
            self.carry_out(asker, command, now);
            self.follow_up(now);
        }
        if !Arc::ptr_eq(&queue_before, self.draft.queue()) {
            let cell = self.draft.target().cell.path.clone();
            self.write(Write::Draft { cell, queue: self.draft.queue().clone() });
        }
        if let Some((list, last_id)) = self.jobs.take_unsaved() {
            self.write(Write::Jobs { of: CellAndLink::of(self.draft.target()), list, last_id });
        }
        // The runner's effects go first, so that a cancel waits for nothing.
        self.runner.take_effects().into_iter().chain(self.effects.drain(..)).collect()
    }

    fn take(&mut self, input: Input, now: Instant) {
        match input {
            Input::Joined(peer) => self.client_joins(peer),
            Input::Left(peer) => self.client_leaves(&peer),
            Input::Request(peer, request) => self.receive(Asker { peer, id: request.id }, request.command, now),
            Input::Robot(RobotEvent::ServiceFailed(why)) if !self.runner.is_running() => {
                self.notice = Some(format!("The cell refused: {why}."));
            }
            Input::Robot(RobotEvent::Described(cell)) => {
                self.draft.cell_mut().take_geometry_of(&cell);
                self.end_permits("The robot's description has changed.");
            }
            Input::Robot(event) => {
                let may_open_interlock = matches!(event, RobotEvent::Signal(..));
                self.runner.robot_event(event, now);
                // Somebody may have gone into the cell, so the agent starts nothing by itself.
                self.agent.must_ask |=
                    may_open_interlock
                        && self.runner.cell().interlocks(&self.draft.target().cell).any(|(_, refusal)| {
                            refusal.is_some_and(|it| !matches!(it, Refusal::InterlockStale { .. }))
                        });
            }
            Input::Worked(_, WorkResult::Panicked(Lane::Jobs)) => {
                self.halt_list(Refusal::Panicked);
                self.jobs.give_up_checking();
                self.notice = Some(Refusal::Panicked.to_string());
            }
            Input::Worked(ticket, WorkResult::Jobs(work)) => self.take_job_work(ticket, work, now),
            Input::Worked(ticket, result) if ticket == self.ticket => self.take_result(result, now),
            Input::Worked(..) => {}
            Input::FilesDone(asker, result) => self.effects.push(Effect::Answer(asker, result)),
            Input::SettingsSaved(settings) => self.use_settings(*settings),
            Input::Poses(Ok(poses)) => self.draft.set_registry(poses),
            Input::Poses(Err(error)) => {
                self.notice = Some(format!("The poses in use are the last that could be read. {error}"));
            }
            Input::Library(library) => self.draft.set_library(library),
            Input::Stored(goal) => self.runner.stored(goal, now),
            Input::HistoryChanged => self.history_revision += 1,
            Input::StoreFailed(error) => {
                self.runner.store_failed(&error, now);
                self.halt_list("The journal could not be written.");
                self.store_error = Some(error);
            }
            Input::StoreMended => {
                self.runner.store_mended();
                self.store_error = None;
            }
            Input::Webhook { name, failure } => self.alarms.set_webhook_failure(name, failure),
            Input::Tick => self.runner.tick(now),
            Input::Panicked => {
                self.runner.distrust(now);
                self.halt_list(Refusal::Panicked);
                self.end_turn("cellpilot had an internal error.");
            }
            Input::Closing => {
                self.runner.abandon(now);
                self.halt_list("cellpilot was closed.");
                self.end_permits("cellpilot was closed.");
                self.end_turn("cellpilot was closed.");
                self.give_up_waiting_for_checks();
            }
        }
    }

    /// Does what must follow any change: it acts on a run's end, drops what is outdated and begins the next check.
    fn follow_up(&mut self, now: Instant) {
        self.notice_end_of_run();
        self.follow_deck();
        self.approval.withdraw_unless_from(self.draft.revision());
        self.review_permits(now);
        self.follow_submissions();
        self.work_on_jobs();
        self.raise_alerts(now);
        self.follow_camera_use();
        self.agent.drop_forbidden_request();
        if self.in_progress.is_none()
            && let Some(check) = self.draft.next_check()
        {
            self.begin_work(move || WorkResult::Checked(check()));
        }
    }

    pub(super) fn is_checking(&self) -> bool {
        !self.draft.is_checked()
    }

    pub(super) fn begin_work(&mut self, task: impl FnOnce() -> WorkResult + Send + 'static) {
        self.ticket += 1;
        self.effects.push(Effect::Work(Work { lane: Lane::Draft, ticket: self.ticket, task: Box::new(task) }));
    }

    fn take_result(&mut self, result: WorkResult, now: Instant) {
        let done = match result {
            WorkResult::Checked(plan) => {
                self.draft.take_plan(plan);
                if self.draft.is_checked() && self.approval.carry_over_to(self.draft.plan()).is_err() {
                    let why = "a pose in the registry, a called protocol, the robot's description, the ledger or a warning has changed";
                    self.notice = Some(format!("The approval is withdrawn, because {why}."));
                }
                return;
            }
            WorkResult::Jobs(_) => unreachable!("`take` hands these to the list"),
            WorkResult::Panicked(_) => Err(Refusal::Panicked),
            WorkResult::Proposed(draft) => draft.map(|draft| self.take_proposal(*draft)),
            WorkResult::Permit(request) => request.and_then(|request| self.give_permit(*request, now)),
            WorkResult::Continued(rest) => rest.map(|rest| self.take_rest_of_run(*rest, now)),
        };
        if let Some(asker) = self.in_progress.take() {
            self.answer(asker, done.map(|()| Answer::Done));
        }
    }

    /// Drops the work of the command that is under way, if `is_dropped` holds for its sender.
    pub(super) fn drop_work(&mut self, is_dropped: impl FnOnce(&mut Asker) -> bool, refusal: Refusal) {
        if let Some(asker) = self.in_progress.take_if(is_dropped) {
            self.ticket += 1;
            self.answer(asker, Err(refusal));
        }
    }

    pub(super) fn write(&mut self, write: Write) {
        self.effects.push(Effect::Write(write));
    }

    fn notice_end_of_run(&mut self) {
        let Some(run) = self.runner.progress().filter(|run| Some(run.id) == self.watched_run) else { return };
        let Some(outcome) = run.ending.as_ref().map(|ending| ending.outcome) else { return };
        let run = run.clone();
        self.watched_run = None;
        self.agent.must_ask |= outcome != Outcome::Succeeded;
        self.note_end_of(&run, outcome);
        self.job_ends(&run, outcome);
        if outcome == Outcome::Succeeded {
            self.return_to_list(&run);
        }
        let times = run.step_times();
        if !times.is_empty() {
            self.learn_step_times(&times);
            self.write(Write::StepTimes(run.plan.target.clone(), times));
        }
        if !run.is_manual() {
            self.tell_agent(ForAgent::RunEnded(run.facts()));
        }
    }
}
