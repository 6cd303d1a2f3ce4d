//! All that the engine and its front ends share: commands in, snapshots and events out.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::desk::AgentChange;
use crate::{
    agent::{ChatItem, ModelEvent, ModelRequest},
    cell::Poses,
    files::FileError,
    project::Settings,
    queue::{Consent, Edit, Plan, Queue, Scope},
    robot::{GoalId, RobotEvent},
    runner::{self, CellState, Progress},
    store::{Entry, Interrupted, RunId},
    tools::{McpEvent, Mode, Registry, ToolOutput},
};

/// What the operator does. The agent has no way to send one.
#[derive(Debug, Clone)]
pub enum Command {
    Say(String),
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

    /// If the agent is waiting for this approval, the run starts.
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
    FailNextStep(Option<String>),

    DismissRun,
    DismissInterruption,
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
    pub can_undo: bool,
    pub can_redo: bool,
    pub cell: CellState,
    /// The live run, or the last one until it is dismissed.
    pub run: Option<Progress>,
    pub chat: Arc<Vec<Arc<ChatItem>>>,
    pub agent_busy: bool,
    pub prompt: Option<Prompt>,
    pub tools: Arc<Registry>,
    /// Why the last command was refused, or what else went wrong.
    pub notice: Option<String>,
    /// The first write that failed, if any has.
    pub store_error: Option<String>,
    pub interrupted: Option<Interrupted>,
    /// Rises when the list of stored runs changes.
    pub history_revision: u64,
}

impl Snapshot {
    pub fn live_run(&self) -> Option<&Progress> {
        self.run.as_ref().filter(|run| run.ending.is_none())
    }

    pub fn agent_awaits_approval(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.is_for_queue)
    }
}

/// A tool call that waits for the operator.
#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    pub id: u64,
    pub tool: String,
    pub arguments: Value,
    pub reason: String,
    /// It waits for the queue's approval, not for a plain yes.
    pub is_for_queue: bool,
}

#[derive(Debug, Clone)]
pub enum Event {
    /// There is a new snapshot.
    Changed,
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
    Tick,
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
    /// With no name, lists the saved queues.
    ReadLibrary {
        id: u64,
        name: Option<String>,
    },
    /// Drops the model request or server call that is under way.
    AbortAgentWork,
}
