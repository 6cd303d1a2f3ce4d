//! The bridge stands between the model and the supervisor. It holds the chat, and the workers that talk, think and
//! answer in that chat.
//!
//! An [`AgentInput`] and the time go in, and [`AgentEffect`]s come out. Nothing here does I/O.

mod answers;
mod calls;
mod changes;
mod chats;
mod execute;
mod job_changes;
mod jobs;
mod local_tools;
mod notes;
mod outsider;
mod paging;
mod proposals;
mod reading;
mod requests;
mod thinking;
mod translating;
mod worker;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use indexmap::IndexSet;
use serde_json::{Map, Value};

use self::{
    thinking::{Conclusion, Thinking},
    worker::{Awaiting, Worker},
};
use super::{Model, ModelEvent, ModelRequest};
use crate::{
    chat::{Chat, ChatItem, Transcript},
    messages::{AgentReport, AgentState, Answer, Command, ForAgent, ModelTest, Prompt, Refusal, Snapshot},
    project::{Instructions, ModelSettings},
    queue::RowId,
    tools::{McpEvent, Registry, ToolOutput},
};

/// Something that has happened to the agent. Each `u64` is the id of the effect that asked for this input, so that a
/// late answer can be ignored.
#[derive(Debug)]
pub enum AgentInput {
    State(Arc<Snapshot>),
    Told(ForAgent),
    Answer(u64, Result<Answer, Refusal>),
    Model(u64, ModelEvent),
    ToolDone(u64, ToolOutput),
    Server(String, McpEvent),
    Instructions(Instructions),
    ModelTested(ModelTest),
    /// An outside agent calls a tool. `AgentEffect::Returns` gives the result under this id.
    OutsideCall {
        id: u64,
        tool: String,
        arguments: Map<String, Value>,
    },
    Tick,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "An effect is carried out at once, and is never stored.")]
pub enum AgentEffect {
    Report(Box<AgentReport>),
    /// Sends the supervisor a command.
    Ask(u64, Command),
    AskModel(u64, ModelRequest),
    CallServer {
        id: u64,
        server: String,
        tool: String,
        arguments: Map<String, Value>,
        patience: Duration,
    },
    /// Drops a model request or a server call that is under way.
    Abort(u64),
    StartServer(String),
    StopServer(String),
    LoadInstructions,
    TestModel(u64, Model),
    Returns(u64, ToolOutput),
}

/// Gives the model's key from the name of its variable.
type Keys = fn(&str) -> Option<String>;

pub struct Agent {
    /// The supervisor's state, as last heard.
    state: Arc<Snapshot>,
    chat: Chat,
    tools: Arc<Registry>,
    instructions: Arc<Instructions>,
    model: Model,
    keys: Keys,
    model_test: Option<ModelTest>,
    /// What the Thinking pane shows.
    thoughts: Transcript,
    workers: Vec<Worker>,
    thinking: Option<Thinking>,
    /// This holds a conclusion of the thinking chain until the talking chain is free.
    conclusion: Option<Conclusion>,
    thinks_next: bool,
    /// How many edits the operator has made to the queue, and how many of them the model has read.
    operator_edits: u64,
    edits_read: u64,
    /// How many there were when a state note last listed the queue. That is enough to edit rows, but not to replace them.
    edits_in_note: Option<u64>,
    /// Whether the model has read or proposed a queue in this chat.
    knows_a_queue: bool,
    /// For an outside agent, every change of the draft that it did not make itself counts as the operator's edit.
    is_outsider: bool,
    ids_made: u64,
    /// The rows that the model has been shown. It knows each by its place here, as in "r3".
    shown_rows: IndexSet<RowId>,
    /// The prompt under which the last run was requested.
    run_prompt: u64,
    /// What the next report will hold, apart from the state.
    report: AgentReport,
    effects: Vec<AgentEffect>,
}

impl Agent {
    pub fn new(state: Arc<Snapshot>, tools: Registry, instructions: Instructions, model: Model, keys: Keys) -> Self {
        Self {
            operator_edits: state.draft.operator_edits,
            state,
            chat: Chat::default(),
            tools: Arc::new(tools),
            instructions: Arc::new(instructions),
            model,
            keys,
            model_test: None,
            thoughts: Transcript::default(),
            workers: Vec::new(),
            thinking: None,
            conclusion: None,
            thinks_next: false,
            edits_read: 0,
            edits_in_note: None,
            knows_a_queue: false,
            is_outsider: false,
            ids_made: 0,
            shown_rows: IndexSet::new(),
            run_prompt: 0,
            report: AgentReport::default(),
            effects: Vec::new(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn handle(&mut self, input: AgentInput, now: Instant) -> Vec<AgentEffect> {
        match input {
            AgentInput::State(state) => {
                self.take_state(state);
                // Each report leads to a new state, so a state that changes nothing here must not lead to a report.
                if !self.resume_after_check(now) && !self.is_outsider {
                    return Vec::new();
                }
            }
            AgentInput::Told(message) => {
                self.report.heard += 1;
                self.report.refusal = self.hear(message, now).err();
            }
            AgentInput::Answer(id, result) => self.answered(id, result, now),
            AgentInput::Model(id, event) => self.model_event(id, event, now),
            AgentInput::ToolDone(id, output) => self.tool_done(id, output, now),
            AgentInput::Server(server, event) => self.server_event(&server, event, now),
            AgentInput::Instructions(instructions) => self.instructions = Arc::new(instructions),
            AgentInput::ModelTested(test) => self.model_test = Some(test),
            AgentInput::Tick if self.deadline().is_some_and(|deadline| deadline <= now) => {
                self.end_thinking_early("its time was up", now)
            }
            AgentInput::Tick => {}
            AgentInput::OutsideCall { id, tool, arguments } => self.outside_call(id, tool, arguments, now),
        }
        if self.is_outsider {
            self.follow_runs_for_outsider(now);
        }
        self.present_conclusion(now);
        let next = AgentReport { heard: self.report.heard, ..AgentReport::default() };
        let report = AgentReport { state: self.own_state(), ..std::mem::replace(&mut self.report, next) };
        // The report goes first, so that the supervisor knows which of its messages the agent had seen when it produced
        // the other effects.
        [AgentEffect::Report(Box::new(report))].into_iter().chain(self.effects.drain(..)).collect()
    }

    fn take_state(&mut self, state: Arc<Snapshot>) {
        let (old, new) = (&self.state.draft, &state.draft);
        // Opening a file counts as an edit only if the model is working, or has already seen another queue.
        let loads = if self.is_busy() || self.knows_a_queue { new.loads.abs_diff(old.loads) } else { 0 };
        self.operator_edits += if self.is_outsider {
            new.revision.abs_diff(old.revision)
        } else {
            new.operator_edits.abs_diff(old.operator_edits) + loads
        };
        self.state = state;
    }

    fn hear(&mut self, message: ForAgent, now: Instant) -> Result<(), Refusal> {
        match message {
            ForAgent::OpenChat { chat, is_new } => self.open_chat(*chat, is_new),
            ForAgent::Say(text) => self.say(&text, now)?,
            ForAgent::Diagnose { question, journal } => {
                let task = "Diagnose it from this record, and propose a fix if there is one. Do not run anything.";
                self.request(&question, &format!("{task}\n\n{journal}"), now)?;
            }
            ForAgent::Reply { prompt, answer } => _ = self.answer_question(Some(prompt), &answer, now),
            ForAgent::AllowTool { prompt, allow } => self.allow_tool(prompt, allow, now),
            ForAgent::RetryTurn => self.retry_turn(now),
            ForAgent::EndTurn { why } => self.end_turn(&why),
            ForAgent::Choose(choice) => self.choose(choice, now),
            ForAgent::StartServer(server) => self.start_server(&server),
            ForAgent::ReloadInstructions => self.effects.push(AgentEffect::LoadInstructions),
            ForAgent::TestModel { id, settings } => self.test_model(id, settings.as_ref()),
            ForAgent::ModeChanged(mode) => {
                self.note(mode.explained());
                self.gate_prompt_again(now);
            }
            ForAgent::SettingsChanged => {
                // The supervisor never saves settings from which no model can be chosen.
                self.model = Model::choose(self.state.settings.model.as_ref(), self.keys).unwrap_or(Model::Offline);
                self.sync_servers(false);
            }
            ForAgent::RunDecided(started) => self.run_decided(started, now),
            ForAgent::RunEnded(run) => self.run_ended(&run, now),
        }
        Ok(())
    }

    fn test_model(&mut self, id: u64, settings: Option<&ModelSettings>) {
        match Model::choose(settings, self.keys) {
            Ok(model) => self.effects.push(AgentEffect::TestModel(id, model)),
            Err(error) => self.model_test = Some(ModelTest { id, has_passed: false, words: error.to_string() }),
        }
    }

    fn own_state(&self) -> AgentState {
        AgentState {
            chat_id: self.chat.id,
            chat: self.chat.transcript.items.clone(),
            tokens: self.chat.tokens,
            thoughts: self.thoughts.items.clone(),
            thinking: self.thinking_status(),
            is_busy: self.is_busy(),
            is_talking: self.is_talking(),
            is_reading: self.workers.iter().any(|it| it.talks() && it.is_being_read),
            prompt: self.prompt().cloned(),
            tools: self.tools.clone(),
            instructions: self.instructions.clone(),
            model_name: self.model.name().to_owned(),
            is_offline: self.model.is_offline(),
            model_test: self.model_test.clone(),
        }
    }

    fn new_id(&mut self) -> u64 {
        self.ids_made += 1;
        self.ids_made
    }

    fn take_worker(&mut self, is_it: impl Fn(&Worker) -> bool) -> Option<Worker> {
        self.workers.iter().position(is_it).map(|index| self.workers.remove(index))
    }

    fn is_busy(&self) -> bool {
        !self.workers.is_empty() || self.conclusion.is_some()
    }

    fn is_talking(&self) -> bool {
        self.workers.iter().any(Worker::talks)
    }

    fn prompt(&self) -> Option<&Prompt> {
        self.workers
            .iter()
            .find_map(|worker| if let Awaiting::Operator(prompt) = &worker.awaiting { Some(prompt) } else { None })
    }

    fn note(&mut self, text: impl Into<String>) {
        self.chat.transcript.show(ChatItem::Note(text.into()));
    }
}
