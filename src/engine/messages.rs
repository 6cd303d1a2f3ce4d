//! The engine's message types. Front ends use commands, snapshots and events; the shell uses inputs and effects.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::{AgentChange, ThinkingStatus};
use crate::{
    agent::{Chat, ChatItem, Model, ModelEvent, ModelRequest, Tokens},
    cell::Poses,
    files::FileError,
    project::{Chain, Instructions, Settings},
    queue::{Consent, Edit, Plan, Queue, Scope},
    robot::{GoalId, RobotEvent},
    runner::{self, CellState, Progress},
    store::{ChatId, Entry, RunId},
    tools::{Caller, Choice, Choices, McpEvent, Mode, Reading, Registry, Situation, ToolOutput},
};

/// What the operator does. The agent has no way to send one.
#[derive(Debug, Clone)]
pub enum Command {
    /// A request, a chat command, or the answer to the agent's question.
    Say(String),
    /// Hands the agent a failed run's journal.
    Diagnose {
        question: String,
        journal: String,
    },
    /// One of the answers that the agent offered. Not `Say`, since its text could read as a command.
    Reply {
        prompt: u64,
        answer: String,
    },
    RetryTurn,
    /// With none, a new one.
    OpenChat(Option<Box<Chat>>),
    RenameChat(ChatId, String),
    DeleteChat(ChatId),
    Choose(Choice),
    StartServer(String),
    SetInstructions(Instructions),
    /// What concerns the agent takes effect; the rest at the next start.
    ApplySettings(Box<Settings>, Model),
    /// Ends the agent's turn, and leaves the robot alone.
    Interrupt,
    SetMode(Mode),
    /// Answers a `Prompt`. For `execute_queue` only a refusal counts: a yes is `Approve`.
    Permit {
        prompt: u64,
        allow: bool,
    },

    Load {
        queue: Queue,
        source: String,
    },
    Edit(Edit),
    /// An edit that is undone together with the one before it, as when typing in a field.
    Amend(Edit),
    Undo,
    Redo,
    RejectAgentChange,
    SetScope(Scope),

    /// Makes the rest of an unfinished run the plan to approve, perhaps without the step at which it broke off.
    Continue {
        run: RunId,
        skips: bool,
    },
    GiveUp {
        run: RunId,
        by: String,
    },
    /// If it answers the agent's request to run, the run starts.
    Approve(Consent),
    WithdrawApproval,
    Run,
    Stop,
    Pause,
    Resume,
    Answer {
        question: (RunId, usize),
        yes: bool,
    },
    DeclareTool {
        tool: String,
        by: String,
    },
    /// A person has looked at the cell, and says which tool is fitted and that the arm is at rest.
    Settle {
        tool: String,
        by: String,
    },
    FailNextStep(Option<String>),
    Capture,

    DismissRun,

    DismissNotice,
    SaveNotes {
        run: RunId,
        text: String,
    },
}

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// How many commands it reflects.
    pub commands_handled: u64,
    pub mode: Mode,
    pub settings: Arc<Settings>,
    pub plan: Arc<Plan>,
    pub approved: bool,
    pub agent_change: Option<Arc<AgentChange>>,
    /// How often the agent has removed rows.
    pub agent_rewrites: u64,
    pub can_undo: bool,
    pub can_redo: bool,
    pub cell: CellState,
    /// The live run, or the last one until it is dismissed.
    pub run: Option<Progress>,
    pub chat: Arc<Vec<Arc<ChatItem>>>,
    pub chat_id: ChatId,
    pub choices: Arc<Choices>,
    pub tokens: Tokens,
    pub thoughts: Arc<Vec<Arc<ChatItem>>>,
    pub thinking: Option<ThinkingStatus>,
    pub instructions: Arc<Instructions>,
    /// Talking or thinking.
    pub agent_busy: bool,
    pub agent_talking: bool,
    pub prompt: Option<Prompt>,
    pub tools: Arc<Registry>,
    /// Why the last command was refused, or what else went wrong.
    pub notice: Option<String>,
    /// Why the journal cannot be written, for as long as it cannot.
    pub store_error: Option<String>,

    /// Rises when the stored runs or chats change.
    pub history_revision: u64,
}

impl Snapshot {
    pub fn live_run(&self) -> Option<&Progress> {
        self.run.as_ref().filter(|run| run.ending.is_none())
    }

    pub fn queue_prompt(&self) -> Option<u64> {
        self.prompt.as_ref().filter(|prompt| prompt.kind == PromptKind::Queue).map(|prompt| prompt.id)
    }

    pub fn agent_awaits_approval(&self) -> bool {
        self.queue_prompt().is_some()
    }

    /// The main agent's, in the given chain.
    pub fn situation(&self, chain: Chain) -> Situation<'_> {
        Situation { mode: self.mode, chain, caller: Caller::Main, settings: &self.settings, choices: &self.choices }
    }
}

/// A tool call that waits for the operator.
#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    pub id: u64,
    pub tool: String,
    /// Why it asks, or the agent's own question.
    pub text: String,
    pub kind: PromptKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PromptKind {
    /// It waits for the queue's approval, not for a plain yes.
    Queue,
    /// With its arguments.
    Call(Value),
    /// With the answers that it offers.
    Question(Vec<String>),
}

#[derive(Debug, Clone)]
pub enum Event {
    /// There is a new snapshot.
    Changed,
    /// Likewise, but it differs only in what the camera gave.
    CameraChanged,
    Recorded(Entry),
}

/// Everything that can happen to the `Core`.
#[derive(Debug)]
pub enum Input {
    Command(Command),
    Robot(RobotEvent),
    /// The number is that of the `Effect` that asked, so that a late answer is ignored.
    Model(u64, ModelEvent),
    ToolDone(u64, ToolOutput),
    Server(String, McpEvent),
    Poses(Result<Poses, FileError>),
    Stored(GoalId),
    HistoryChanged,
    StoreFailed(String),
    /// All that had failed to be written has now been.
    StoreMended,
    Tick,
    Panicked,
    Closing,
}

/// Everything that the `Core` can ask for. None of it blocks.
#[derive(Debug)]
pub enum Effect {
    Runner(runner::Output),
    AskModel(u64, ModelRequest),
    CallServer {
        id: u64,
        server: String,
        tool: String,
        arguments: Map<String, Value>,
        patience: Duration,
    },
    Read(u64, Reading),
    /// Drops a model request or server call that is under way.
    Abort(u64),
    StartServer(String),
    StopServer(String),
    UseModel(Model),
}
