//! The state of the whole app and the one function that changes it. No I/O: an `Input` and the time
//! go in, and `Effect`s come out.

use std::{sync::Arc, time::Instant};

use super::{Command, Effect, Input, Snapshot, desk::Desk, turn::Turn};
use crate::{
    agent::{Chat, ChatItem},
    project::Settings,
    queue::{Edit, Queue, Scope, Target},
    robot::{Request, RobotEvent},
    runner::{Output, Refusal, Runner},
    store::{Entry, Interrupted, Outcome, RunId, Write},
    tools::{Mode, Registry},
};

pub struct Setup {
    pub target: Target,
    pub settings: Settings,
    pub mode: Mode,
    pub model_name: String,
    pub servers: Vec<String>,
    pub clock_speed: f64,
    pub past: Past,
}

/// What the store remembers from earlier starts.
#[derive(Default)]
pub struct Past {
    /// Its id, and whether it succeeded.
    pub last_run: Option<(RunId, bool)>,
    pub interrupted: Option<Interrupted>,
    pub draft: Option<Queue>,
}

pub struct Core {
    pub(super) mode: Mode,
    pub(super) settings: Arc<Settings>,
    pub(super) model_name: String,
    pub(super) desk: Desk,
    pub(super) runner: Runner,
    pub(super) tools: Arc<Registry>,
    pub(super) chat: Chat,
    pub(super) turn: Option<Turn>,
    /// After a stop or a failure, the agent starts nothing until the operator has started a run.
    pub(super) must_ask: bool,
    pub(super) effects: Vec<Effect>,
    pub(super) ids_made: u64,
    notice: Option<String>,
    store_error: Option<String>,
    interrupted: Option<Interrupted>,
    commands_handled: u64,
    history_revision: u64,
    /// The run whose end has yet to be acted on.
    watched_run: Option<RunId>,
}

impl Core {
    pub fn new(setup: Setup) -> Self {
        let Past { last_run, interrupted, draft } = setup.past;
        let mut desk = Desk::new(setup.target);
        if let Some(queue) = draft.filter(|queue| !queue.rows.is_empty()) {
            desk.load(queue, "a restored draft".into());
        }
        Self {
            mode: setup.mode,
            settings: Arc::new(setup.settings),
            model_name: setup.model_name,
            desk,
            runner: Runner::new(last_run.map_or(1, |(id, _)| id + 1), setup.clock_speed),
            tools: Arc::new(Registry::new(setup.servers)),
            chat: Chat::default(),
            turn: None,
            must_ask: last_run.is_some_and(|(_, succeeded)| !succeeded),
            effects: Vec::new(),
            ids_made: 0,
            notice: None,
            store_error: None,
            interrupted,
            commands_handled: 0,
            history_revision: 0,
            watched_run: None,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            commands_handled: self.commands_handled,
            mode: self.mode,
            settings: self.settings.clone(),
            plan: self.desk.plan.clone(),
            approved: self.desk.approval.is_some(),
            agent_change: self.desk.agent_change.clone(),
            can_undo: self.desk.can_undo(),
            can_redo: self.desk.can_redo(),
            cell: self.runner.cell().clone(),
            run: self.runner.progress().cloned(),
            chat: self.chat.items.clone(),
            agent_busy: self.turn.is_some(),
            prompt: self.turn.as_ref().and_then(Turn::prompt).cloned(),
            tools: self.tools.clone(),
            notice: self.notice.clone(),
            store_error: self.store_error.clone(),
            interrupted: self.interrupted.clone(),
            history_revision: self.history_revision,
        }
    }

    /// When it next needs an `Input::Tick`.
    pub fn deadline(&self) -> Option<Instant> {
        self.runner.deadline()
    }

    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        let queue_before = self.desk.plan.queue.clone();
        match input {
            Input::Command(command) => {
                self.commands_handled += 1;
                self.notice = self.command(command, now).err();
            }
            Input::Robot(RobotEvent::ServiceFailed(why)) if !self.runner.is_running() => {
                self.notice = Some(format!("The cell refused: {why}."));
            }
            Input::Robot(event) => self.runner.robot_event(event, now),
            Input::Model(id, event) => self.model_event(id, event, now),
            Input::ToolDone(id, output) => self.tool_done(id, output, now),
            Input::Server(server, event) => {
                Arc::make_mut(&mut self.tools).update(&server, event);
                self.gate_prompt_again(now);
            }
            Input::Poses(Ok(poses)) => self.desk.set_registry(poses),
            Input::Poses(Err(error)) => {
                self.notice = Some(format!("The poses in use are the last that could be read. {error}"))
            }
            Input::Stored(goal) => self.runner.stored(goal, now),
            Input::HistoryChanged => self.history_revision += 1,
            Input::StoreFailed(error) => {
                self.runner.store_failed(&error, now);
                self.notice = Some(format!("Not saved: {error}."));
                self.store_error.get_or_insert(error);
            }
            Input::Tick => self.runner.tick(now),
            Input::Closing => {
                self.runner.abandon(now);
                self.end_turn("cellpilot was closed.");
            }
        }
        self.notice_end_of_run(now);
        if self.desk.is_outdated() && !self.runner.is_running() && self.desk.check_again() {
            self.notice = Some("A pose of this queue changed in the registry, so the approval is withdrawn.".into());
        }
        if !Arc::ptr_eq(&queue_before, &self.desk.plan.queue) {
            let plan = &self.desk.plan;
            self.write(Write::Draft { cell: plan.target.cell.path.clone(), queue: plan.queue.clone() });
        }
        // The runner's first, so that a cancel waits for nothing.
        self.runner.take_outputs().into_iter().map(Effect::Runner).chain(self.effects.drain(..)).collect()
    }

    fn write(&mut self, write: Write) {
        self.effects.push(Effect::Runner(Output::Write(write)));
    }

    fn command(&mut self, command: Command, now: Instant) -> Result<(), String> {
        match command {
            Command::Say(text) => self.say(&text)?,
            Command::Interrupt => self.end_turn("The operator interrupted the agent."),
            Command::SetMode(mode) => self.set_mode(mode, now),
            Command::Permit { prompt, allow } => self.permit(prompt, allow, now),

            Command::Load { queue, source } => {
                self.unlocked_desk()?.load(queue, source);
                self.runner.forget_last_run();
            }
            Command::Edit(edit) => self.edit(edit, false)?,
            Command::Amend(edit) => self.edit(edit, true)?,
            Command::Undo => self.unlocked_desk()?.undo(),
            Command::Redo => self.unlocked_desk()?.redo(),
            Command::RejectAgentChange => self.unlocked_desk()?.reject_agent_change(),
            Command::SetScope(scope) => self.unlocked_desk()?.set_scope(scope),

            Command::Approve(consent) => {
                self.unlocked_desk()?.approve(consent)?;
                self.runner.forget_last_run();
                if self.turn.as_ref().and_then(Turn::prompt).is_some_and(|prompt| prompt.is_for_queue) {
                    self.run_for_operator(now)?;
                }
            }
            Command::WithdrawApproval => self.desk.approval = None,
            Command::Run => self.run_for_operator(now)?,
            Command::Stop => {
                self.runner.stop(now);
                self.must_ask = true;
                self.end_turn("The operator pressed Stop.");
            }
            Command::Pause => self.runner.pause(),
            Command::Resume => self.runner.resume(now),
            Command::Answer { question, yes } => self.runner.answer(question, yes, now),
            Command::DeclareTool { tool, .. } if !self.desk.plan.target.cell.tools.contains_key(&tool) => {
                return Err(format!("The cell has no tool \"{tool}\"."));
            }
            Command::DeclareTool { tool, by } => {
                self.runner.declare_tool(&tool, &by).map_err(|refusal| refusal.to_string())?
            }
            Command::FailNextStep(error) => {
                self.effects.push(Effect::Runner(Output::Robot(Request::FailNextStep(error))))
            }

            Command::DismissRun => self.runner.forget_last_run(),
            Command::DismissInterruption => {
                self.interrupted = None;
                self.write(Write::InterruptionsSeen);
            }
            Command::DismissNotice => {}
            Command::SaveNotes { run, text } => self.write(Write::Entry(Some(run), Entry::Notes { text })),
        }
        Ok(())
    }

    pub(super) fn unlocked_desk(&mut self) -> Result<&mut Desk, &'static str> {
        if self.runner.is_running() { Err("The queue is locked while it runs.") } else { Ok(&mut self.desk) }
    }

    fn edit(&mut self, edit: Edit, amends: bool) -> Result<(), &'static str> {
        let fitted_tool = self.runner.cell().tool().map(str::to_owned);
        self.unlocked_desk().map(|desk| desk.edit(edit, fitted_tool.as_deref(), amends))
    }

    fn set_mode(&mut self, mode: Mode, now: Instant) {
        if std::mem::replace(&mut self.mode, mode) == mode {
            return;
        }
        self.write(Write::Entry(None, Entry::ModeChanged { mode: mode.name().into() }));
        self.chat.show(ChatItem::Note(match mode {
            Mode::Plan => "Plan mode: the agent can only propose.".into(),
            Mode::Run => "Run mode: the agent can also ask to run the queue.".into(),
        }));
        self.gate_prompt_again(now);
    }

    pub(super) fn start_run(&mut self, now: Instant) -> Result<RunId, Refusal> {
        if self.desk.approval.is_some() {
            self.desk.check_again();
        }
        let id = self.runner.start(&mut self.desk.approval, self.desk.origin.clone(), now)?;
        (self.watched_run, self.desk.agent_change) = (Some(id), None);
        Ok(id)
    }

    fn run_for_operator(&mut self, now: Instant) -> Result<(), String> {
        let started = self.start_run(now);
        self.must_ask &= started.is_err();
        self.answer_queue_prompt(&started, now);
        started.map(drop).map_err(|refusal| refusal.to_string())
    }

    fn notice_end_of_run(&mut self, now: Instant) {
        // A loop, since the agent may start another run on hearing of this one.
        while let Some(run) = self.runner.progress().filter(|run| Some(run.id) == self.watched_run).cloned()
            && let Some(ending) = &run.ending
        {
            self.watched_run = None;
            if ending.outcome != Outcome::Succeeded {
                self.must_ask = true;
            } else if self.desk.plan.scope != Scope::default() {
                self.desk.set_scope(Scope::default());
            }
            self.report_run(&run, now);
        }
    }
}
