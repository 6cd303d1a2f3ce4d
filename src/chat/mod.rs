//! A [`Chat`] holds what the operator reads, what the model is sent, and the tools chosen for it.
//!
//! The agent changes a chat, the supervisor stores it, and the window draws it.

mod commands;
mod conversation;

use crate::tools::{Choices, ToolOutput};
pub use commands::{COMMANDS, ChatCommand, completions, wants_thinking};
pub use conversation::{Conversation, OpenCall};
use std::sync::Arc;

use genai::chat::ChatMessage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const TITLE_LETTERS: usize = 80;

pub type ChatId = i64;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StoredChat {
    pub id: ChatId,
    /// The title is written only when the chat is first stored, so that a later rename is not overwritten.
    pub title: String,
    pub state: String,
    /// The position of the first of `items`. Those before it are stored already.
    pub first_item: usize,
    pub items: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChatSummary {
    pub id: ChatId,
    pub title: String,
    pub updated_at: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("The chat “{title}” cannot be read: {cause}")]
pub struct UnreadableChat {
    title: String,
    cause: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input += more.input;
        self.output += more.output;
    }
}

/// One entry in a transcript. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatItem {
    Request(String),
    Reply(String),
    Call(CallCard),
    Note(String),
    /// What the agent has proposed differs from what the operator wrote.
    Warning(String),
    Error(String),
    Thought {
        seconds: f64,
        conclusion: String,
    },
    /// The tree of tools. It holds no data, and is drawn from the tools as they are at that moment.
    Tools,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallCard {
    pub tool: String,
    pub arguments: Arc<Value>,
    pub state: CallState,
    pub summary: String,
    pub result: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    Running,
    Done,
    Failed,
}

/// What the operator reads of a chat. It is cheap to clone into a snapshot.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    pub items: Arc<Vec<Arc<ChatItem>>>,
    /// How many items at its start have not changed since it was stored.
    stored: usize,
}

impl Transcript {
    /// Adds an item, and returns its index.
    pub fn show(&mut self, item: ChatItem) -> usize {
        Arc::make_mut(&mut self.items).push(Arc::new(item));
        self.items.len() - 1
    }

    fn item_mut(&mut self, index: usize) -> &mut ChatItem {
        self.stored = self.stored.min(index);
        Arc::make_mut(&mut Arc::make_mut(&mut self.items)[index])
    }

    /// Adds text to the reply at the index `open`, or starts a new reply if `open` is None.
    pub fn stream(&mut self, open: &mut Option<usize>, text: &str) {
        let index = *open.get_or_insert_with(|| self.show(ChatItem::Reply(String::new())));
        if let ChatItem::Reply(reply) = self.item_mut(index) {
            *reply += text;
        }
    }

    pub fn begin_call(&mut self, call: &OpenCall) -> usize {
        self.show(ChatItem::Call(CallCard {
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
            state: CallState::Running,
            summary: String::new(),
            result: String::new(),
        }))
    }

    pub fn finish_call(&mut self, index: usize, output: ToolOutput) {
        if let ChatItem::Call(card) = self.item_mut(index) {
            card.state = if output.is_error { CallState::Failed } else { CallState::Done };
            card.summary = output.summary;
            card.result = output.text;
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    pub id: ChatId,
    pub transcript: Transcript,
    pub conversation: Conversation,
    pub choices: Arc<Choices>,
    pub tokens: Tokens,
    is_stored: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredState {
    choices: Arc<Choices>,
    tokens: Tokens,
    history: Vec<ChatMessage>,
}

impl Chat {
    pub fn new(id: ChatId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn restore(stored: &StoredChat) -> Result<Self, UnreadableChat> {
        let unreadable =
            |error: serde_json::Error| UnreadableChat { title: stored.title.clone(), cause: error.to_string() };
        let StoredState { choices, tokens, history } = serde_json::from_str(&stored.state).map_err(unreadable)?;
        let mut transcript = Transcript { stored: stored.items.len(), ..Transcript::default() };
        for item in &stored.items {
            let index = transcript.show(serde_json::from_str(item).map_err(unreadable)?);
            if matches!(&*transcript.items[index], ChatItem::Call(card) if card.state == CallState::Running) {
                transcript.finish_call(index, ToolOutput::error("cellpilot ended before this call did."));
            }
        }
        Ok(Self {
            id: stored.id,
            transcript,
            conversation: Conversation::restored(history),
            choices,
            tokens,
            is_stored: true,
        })
    }

    /// Returns what has changed since the last call, or None for a chat in which nothing has been asked or chosen.
    pub fn take_changes(&mut self) -> Option<StoredChat> {
        let items = &self.transcript.items;
        let request = items
            .iter()
            .find_map(|item| if let ChatItem::Request(text) = &**item { text.lines().next() } else { None });
        if request.is_none() && *self.choices == Choices::default() && !self.is_stored {
            return None;
        }
        self.is_stored = true;
        let state =
            StoredState { choices: self.choices.clone(), tokens: self.tokens, history: self.conversation.to_store() };
        let first_item = std::mem::replace(&mut self.transcript.stored, items.len());
        Some(StoredChat {
            id: self.id,
            title: request.unwrap_or_default().chars().take(TITLE_LETTERS).collect(),
            state: serde_json::to_string(&state).expect("plain data"),
            first_item,
            items: items[first_item..].iter().map(|item| serde_json::to_string(item).expect("plain data")).collect(),
        })
    }
}
