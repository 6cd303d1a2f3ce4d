//! The state of the whole app and the one function that changes it. No I/O: an `Input` and the time
//! go in, and `Effect`s come out.

use std::{sync::Arc, time::Instant};

use super::{Command, Effect, Input, PromptKind, Snapshot, agent::Agent, desk::Desk};
use crate::{
    agent::{Chat, Model},
    project::{Instructions, Settings},
    queue::{Edit, Queue, Target},
    robot::{Request, RobotEvent},
    runner::{Output, Refusal, Runner},
    store::{CellAndLink, ChatId, ChatWrite, Entry, Outcome, Recalled, RunId, Write},
    tools::{Mode, Registry},
};

pub struct Setup {
    pub target: Target,
    pub settings: Settings,
    pub mode: Mode,
    pub model: Model,
    pub tools: Registry,
    pub instructions: Instructions,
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
    pub chat: Option<Chat>,
    pub next_chat: ChatId,
}

pub struct Core {
    pub(super) mode: Mode,
    pub(super) settings: Arc<Settings>,
    pub(super) chats_of: Option<String>,
    pub(super) desk: Desk,
    pub(super) runner: Runner,
    pub(super) agent: Agent,
    /// After a stop or a failure on this cell and link, the agent starts nothing until the operator has started a run.
    pub(super) must_ask: bool,
    /// Whether any run has begun since cellpilot started.
    pub(super) has_run: bool,
    /// The ledger's tool from before this start, or a person's word since. A new simulator knows of neither.
    pub(super) tool_left_fitted: Option<String>,
    pub(super) effects: Vec<Effect>,
    pub(super) notice: Option<String>,
    store_error: Option<String>,
    commands_handled: u64,
    history_revision: u64,
    /// The run whose end has yet to be acted on.
    watched_run: Option<RunId>,
}

impl Core {
    pub fn new(setup: Setup) -> Self {
        let Past { cell: recalled, draft, chat, next_chat } = setup.past;
        let (tools, tool_left_fitted) = (setup.tools, recalled.ledger.tool.clone());
        let runner =
            Runner::new(CellAndLink::of(&setup.target), recalled.ledger, recalled.newest_run + 1, setup.clock_speed);
        let mut desk = Desk::new(Target { unfinished: recalled.unfinished.into(), ..setup.target });
        if let Some(queue) = draft.filter(|queue| !queue.rows.is_empty()) {
            desk.load(queue, "a restored draft".into());
        }
        let mut core = Self {
            mode: setup.mode,
            settings: Arc::new(setup.settings),
            chats_of: setup.chats_of,
            desk,
            runner,
            agent: Agent::new(tools, setup.instructions, &setup.model, chat, next_chat),
            must_ask: recalled.last_run_broke_off,
            has_run: false,
            tool_left_fitted,
            effects: Vec::new(),
            notice: None,
            store_error: None,
            commands_handled: 0,
            history_revision: 0,
            watched_run: None,
        };
        core.agent.operator_edits += u64::from(!core.desk.plan.queue.rows.is_empty());
        core.settle_servers(true);
        core
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            commands_handled: self.commands_handled,
            mode: self.mode,
            settings: self.settings.clone(),
            plan: self.desk.plan.clone(),
            approved: self.desk.approval.is_some(),
            agent_change: self.desk.agent_change.clone(),
            agent_rewrites: self.desk.agent_rewrites,
            can_undo: self.desk.can_undo(),
            can_redo: self.desk.can_redo(),
            cell: self.runner.cell().clone(),
            run: self.runner.progress().cloned(),
            chat: self.agent.chat.transcript.items.clone(),
            chat_id: self.agent.chat.id,
            choices: self.agent.chat.choices.clone(),
            tokens: self.agent.chat.tokens,
            thoughts: self.agent.thoughts.items.clone(),
            thinking: self.agent.thinking_status(),
            instructions: self.agent.instructions.clone(),
            agent_busy: self.agent.is_busy(),
            agent_talking: self.agent.is_talking(),
            prompt: self.agent.prompt().cloned(),
            tools: self.agent.tools.clone(),
            notice: self.notice.clone(),
            store_error: self.store_error.clone(),

            history_revision: self.history_revision,
        }
    }

    /// When it next needs an `Input::Tick`.
    pub fn deadline(&self) -> Option<Instant> {
        self.runner.deadline().into_iter().chain(self.thinking_deadline()).min()
    }

    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        let queue_before = self.desk.plan.queue.clone();
        match input {
            Input::Command(command) => {
                self.commands_handled += 1;
                let is_edit = match command {
                    Command::Edit(_)
                    | Command::Amend(_)
                    | Command::Undo
                    | Command::Redo
                    | Command::Continue { .. }
                    | Command::RejectAgentChange => true,
                    // Opening a file loses nothing, unless the model has another queue in mind.
                    Command::Load { .. } => self.agent.is_busy() || self.agent.knows_a_queue,
                    _ => false,
                };
                self.agent.operator_edits += u64::from(is_edit);
                self.notice = None;
                if let Err(refusal) = self.command(command, now) {
                    self.notice = Some(refusal);
                }
            }
            Input::Robot(RobotEvent::ServiceFailed(why)) if !self.runner.is_running() => {
                self.notice = Some(format!("The cell refused: {why}."));
            }
            Input::Robot(RobotEvent::Described(cell)) => self.desk.cell_mut().take_geometry_of(&cell),
            Input::Robot(event) => self.runner.robot_event(event, now),
            Input::Model(id, event) => self.model_event(id, event, now),
            Input::ToolDone(id, output) => self.tool_done(id, output, now),
            Input::Server(server, event) => self.server_event(&server, event, now),
            Input::Poses(Ok(poses)) => self.desk.set_registry(poses),
            Input::Poses(Err(error)) => {
                self.notice = Some(format!("The poses in use are the last that could be read. {error}"))
            }
            Input::Stored(goal) => self.runner.stored(goal, now),
            Input::HistoryChanged => self.history_revision += 1,
            Input::StoreFailed(error) => {
                self.runner.store_failed(&error, now);
                self.store_error = Some(error);
            }
            Input::StoreMended => {
                self.runner.store_mended();
                self.store_error = None;
            }
            Input::Tick => {
                self.runner.tick(now);
                if self.thinking_deadline().is_some_and(|deadline| deadline <= now) {
                    self.surface("its time was up", now);
                }
            }
            Input::Panicked => {
                self.runner.distrust(now);
                self.end_turn("cellpilot had an internal error.");
            }
            Input::Closing => {
                self.runner.abandon(now);
                self.end_turn("cellpilot was closed.");
            }
        }
        self.notice_end_of_run(now);
        self.present_conclusion(now);
        if self.desk.is_outdated() && !self.runner.is_running() && self.desk.check_again() {
            self.notice = Some("The approval is withdrawn, because a pose in the registry, the robot's description or a warning has changed.".into());
        }
        if !Arc::ptr_eq(&queue_before, &self.desk.plan.queue) {
            let plan = &self.desk.plan;
            self.write(Write::Draft { cell: plan.target.cell.path.clone(), queue: plan.queue.clone() });
        }
        // The runner's first, so that a cancel waits for nothing.
        self.runner.take_outputs().into_iter().map(Effect::Runner).chain(self.effects.drain(..)).collect()
    }

    pub(super) fn write(&mut self, write: Write) {
        self.effects.push(Effect::Runner(Output::Write(write)));
    }

    fn command(&mut self, command: Command, now: Instant) -> Result<(), String> {
        match command {
            Command::Say(text) => self.say(&text, now)?,
            Command::Diagnose { question, journal } => {
                self.must_ask = true;
                let task = "Diagnose it from this record, and propose a fix if there is one. Do not run anything.";
                self.request(&question, &format!("{task}\n\n{journal}"), now)?;
            }
            Command::Reply { prompt, answer } => _ = self.answer_question(Some(prompt), &answer, now),
            Command::RetryTurn => self.retry_turn(now),
            Command::OpenChat(chat) => self.open_chat(chat.map(|chat| *chat)),
            Command::RenameChat(id, title) => self.write(Write::Chat(ChatWrite::Rename(id, title))),
            Command::DeleteChat(id) => self.delete_chat(id),
            Command::Choose(choice) => self.choose(choice, now),
            Command::StartServer(server) => self.start_server(&server),
            Command::SetInstructions(instructions) => self.agent.instructions = Arc::new(instructions),
            Command::ApplySettings(settings, model) => {
                self.end_turn("The settings changed.");
                self.settings = settings.into();
                self.agent.use_model(&model);
                self.effects.push(Effect::UseModel(model));
                self.settle_servers(false);
            }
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
            Command::SetScope(scope) => {
                let scope = self.as_continuation(scope);
                self.unlocked_desk()?.set_scope(scope);
            }
            Command::Continue { run, skips } => {
                self.unlocked_desk()?;
                self.notice = self.continue_run(run, skips).map_err(|refusal| refusal.to_string())?;
            }
            Command::GiveUp { run, by } => {
                self.unlocked_desk()?;
                self.give_up(run, by).map_err(|refusal| refusal.to_string())?;
            }

            Command::Approve(consent) => {
                let for_prompt = consent.for_prompt;
                self.unlocked_desk()?.approve(consent)?;
                self.runner.forget_last_run();
                if self
                    .agent
                    .prompt()
                    .is_some_and(|prompt| prompt.kind == PromptKind::Queue && Some(prompt.id) == for_prompt)
                {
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
            Command::DeclareTool { tool, .. } | Command::Settle { tool, .. }
                if !self.desk.plan.target.cell.tools.contains_key(&tool) =>
            {
                return Err(format!("The cell has no tool \"{tool}\"."));
            }
            Command::DeclareTool { tool, by } => {
                self.runner.declare_tool(&tool, &by).map_err(|refusal| refusal.to_string())?
            }
            Command::Settle { tool, by } => {
                self.runner.settle(&tool, &by).map_err(|refusal| refusal.to_string())?;
                self.tool_left_fitted = Some(tool);
            }
            Command::Capture => self.effects.push(Effect::Runner(Output::Robot(Request::Capture))),
            Command::FailNextStep(error) => {
                self.effects.push(Effect::Runner(Output::Robot(Request::FailNextStep(error))))
            }

            Command::DismissRun => self.runner.forget_last_run(),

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

    pub(super) fn set_mode(&mut self, mode: Mode, now: Instant) {
        if std::mem::replace(&mut self.mode, mode) == mode {
            return;
        }
        self.write(Write::Entry(None, Entry::ModeChanged { mode: mode.name().into() }));
        self.agent.note(mode.explained());
        self.gate_prompt_again(now);
    }

    pub(super) fn start_run(&mut self, now: Instant) -> Result<RunId, Refusal> {
        if self.desk.approval.is_some() {
            self.desk.check_again();
        }
        let id = self.runner.start(&mut self.desk.approval, self.desk.origin.clone(), now)?;
        self.watched_run = Some(id);
        self.desk.agent_change = None;
        self.has_run = true;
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
            self.must_ask |= ending.outcome != Outcome::Succeeded;
            self.note_end_of(&run, ending.outcome);
            let times = run.step_times();
            if !times.is_empty() {
                self.desk.cell_mut().step_times.extend(times.iter().copied());
                self.write(Write::StepTimes(run.plan.target.clone(), times));
            }
            // The agent may run the queue again at once, so it must first be checked against what has changed.
            if self.desk.is_outdated() {
                self.desk.check_again();
            }
            self.report_run(&run, now);
        }
    }
}
