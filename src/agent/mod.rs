//! The agent bridge: the conversation, its prompts, and the models that answer it.
//!
//! A model only turns a [`ModelRequest`] into a [`Reply`]. The engine runs the calls in that reply.

mod chat;
mod commands;
mod conversation;
mod model;
mod offline;
mod prompt;
mod provider;
mod reply_stream;

use std::sync::Arc;

pub use chat::{CallCard, CallState, Chat, ChatItem, Transcript};
pub use commands::{COMMANDS, ChatCommand, completions, wants_thinking};
pub use conversation::Conversation;
use genai::chat::ChatMessage;
pub use genai::chat::ToolCall;
pub use model::Model;

pub use prompt::{cell_facts, system_prompt};

use crate::{cell::Cell, tools::Tool};

#[derive(Debug, Clone)]
pub struct ModelRequest {
    pub system: String,
    pub messages: Vec<ChatMessage>,
    /// Only those that the gate offers.
    pub tools: Vec<Arc<Tool>>,
    pub cell: Arc<Cell>,
}

#[derive(Debug, Clone)]
pub enum ModelEvent {
    Text(String),
    Reasoning(String),
    Retrying(String),
    Done(Reply),
    Failed(String),
}

/// A reply that arrived whole.
#[derive(Debug, Clone)]
pub struct Reply {
    pub message: ChatMessage,
    pub tokens: Tokens,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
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

impl Reply {
    pub fn of_calls(calls: impl IntoIterator<Item = (String, String, serde_json::Value)>) -> Self {
        let calls = calls.into_iter().map(|(call_id, fn_name, fn_arguments)| ToolCall {
            call_id,
            fn_name,
            fn_arguments,
            thought_signatures: None,
        });
        Self { message: calls.collect::<Vec<_>>().into(), tokens: Tokens::default() }
    }
}
