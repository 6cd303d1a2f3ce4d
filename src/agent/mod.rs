//! The agent is a client of the supervisor with the role of a proposer. It can propose steps and ask for a run.
//!
//! Its `bridge` runs the model's turns and does no I/O. Its `shell` runs on its own thread, and holds the connection,
//! the model and the MCP servers. A model only turns a [`ModelRequest`] into a [`Reply`], and the bridge carries out
//! the calls in that reply.

mod amounts;
mod bridge;
mod dialects;
mod examples;
mod frames;
mod manual;
mod mention;
mod model;
mod offline;
mod outside;
mod prompt;
mod provider;
mod reply_stream;
mod shell;
mod shorthand;
mod state_note;
mod unspoken;

use std::sync::Arc;

#[cfg(feature = "internals")]
pub use bridge::{Agent, AgentEffect, AgentInput};
#[cfg(feature = "internals")]
pub use examples::{Example, Known};
use genai::chat::ChatMessage;
pub use genai::chat::ToolCall;
pub use model::{Model, key_in_environment};
pub use outside::OutsideAgent;
use prompt::{cell_facts, outside_prompt, system_prompt};
pub use shell::{AgentSetup, start_agent};

use crate::{
    cell::Cell,
    chat::Tokens,
    tools::{Tool, ToolSchema},
};

#[derive(Debug, Clone)]
pub struct ModelRequest {
    pub system: String,
    pub messages: Vec<ChatMessage>,
    /// The tools that the gate offers to the model.
    pub tools: Vec<Arc<Tool>>,
    /// The tools that the model is sent, through which it reaches those.
    pub listed: Vec<ToolSchema>,
    pub cell: Arc<Cell>,
}

#[derive(Debug, Clone)]
pub enum ModelEvent {
    /// The model has read the request, and begins to write.
    Began,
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
