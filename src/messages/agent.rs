//! These are the messages that pass between the supervisor and the agent.
//!
//! The operator's clients never reach the agent themselves. The supervisor passes on what they say, and hands the
//! agent's reports to them as part of its own state.

use std::{sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, Refusal, RunFacts, age::Age};
use crate::{
    chat::{Chat, ChatId, ChatItem, StoredChat, Tokens},
    project::{Instructions, ModelSettings},
    queue::RunId,
    tools::{Choice, Mode, Registry},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ForAgent {
    /// This is always the first message. `is_new` is false for a chat that was saved before.
    OpenChat {
        chat: Box<Chat>,
        is_new: bool,
    },
    Say(String),
    Diagnose {
        question: String,
        journal: String,
    },
    Reply {
        prompt: u64,
        answer: String,
    },
    #[serde(rename = "Permit")]
    AllowTool {
        prompt: u64,
        allow: bool,
    },
    RetryTurn,
    EndTurn {
        why: String,
    },
    Choose(Choice),
    StartServer(String),
    ReloadInstructions,
    TestModel {
        id: u64,
        settings: Option<ModelSettings>,
    },
    ModeChanged(Mode),
    SettingsChanged,
    /// The operator has tried to start the run that the agent was asking about.
    RunDecided(Result<RunId, Refusal>),
    RunEnded(RunFacts),
}

/// What the agent sends whenever its state has changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentReport {
    pub state: AgentState,
    /// How many of the supervisor's messages the agent has handled.
    pub heard: u64,
    pub chats_to_save: Vec<StoredChat>,
    pub thoughts_to_journal: Vec<String>,
    /// Why the agent did not do what the operator last asked of it.
    pub refusal: Option<Refusal>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentState {
    pub chat_id: ChatId,
    pub chat: Arc<Vec<Arc<ChatItem>>>,
    pub tokens: Tokens,
    pub thoughts: Arc<Vec<Arc<ChatItem>>>,
    pub thinking: Option<ThinkingStatus>,
    /// Whether the agent is talking or thinking.
    pub is_busy: bool,
    pub is_talking: bool,
    /// The model has been sent a request, and has not begun its reply.
    #[serde(default)]
    pub is_reading: bool,
    pub prompt: Option<Prompt>,
    pub tools: Arc<Registry>,
    pub instructions: Arc<Instructions>,
    pub model_name: String,
    /// Whether the offline planner answers in a model's place.
    pub is_offline: bool,
    pub model_test: Option<ModelTest>,
}

/// How the last `Command::TestModel` went.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ModelTest {
    pub id: u64,
    pub has_passed: bool,
    pub words: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ThinkingStatus {
    pub request: String,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub started: Instant,
    pub turn: u32,
    pub doing: String,
}

/// A tool call that waits for the operator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub id: u64,
    pub tool: String,
    /// The reason why the operator is asked, or the agent's own question.
    pub text: String,
    pub kind: PromptKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum PromptKind {
    /// The call waits for the queue's approval, not for a plain yes.
    Queue,
    /// The call waits for a yes or a no. The value holds the call's arguments.
    Call(Value),
    /// The agent asks a question, and offers these answers.
    Question(Vec<String>),
    /// The agent proposes this change. Whoever accepts it makes it, and then answers with `AllowTool`. If that
    /// fails, they answer with a `Reply` that says why.
    Change(Arc<Change>),
}
