//! The agent's tools, local and from MCP servers, and the one gate that every offer and call passes.

mod choices;
mod gate;
mod local;
mod mcp;

mod registry;

pub use choices::{Choice, Choices, Group};
pub use gate::{Caller, Decision, Mode, Situation, decide};
pub use local::{LocalGroup, LocalTool, Proposal};
pub use mcp::McpServers;

pub use registry::{ListedTool, McpEvent, Registry, ServerStatus, Source, Tool, check_tool_names};

use crate::text;

/// More would crowd the rest of the chat out of the model's context.
pub const MAX_RESULT_BYTES: usize = 60_000;

#[derive(Debug, Clone, Default)]
pub struct ToolOutput {
    /// For the model.
    pub text: String,
    /// For the operator, on the call's card.
    pub summary: String,
    pub is_error: bool,
    /// Each a media type and base64 data.
    pub images: Vec<(String, String)>,
}

impl ToolOutput {
    pub fn new(text: String, summary: impl Into<String>) -> Self {
        Self { text: text::capped(text, MAX_RESULT_BYTES), summary: summary.into(), ..Self::default() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        let message = message.into();
        Self { is_error: true, ..Self::new(serde_json::json!({"error": message}).to_string(), message) }
    }
}
