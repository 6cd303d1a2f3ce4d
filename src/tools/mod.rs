//! This module holds the tools that the agent can call: cellpilot's own, and those of MCP servers. The registry lists
//! them all. Every offer and every call passes one gate, which goes by the mode, the settings and the chat's choices.

mod arguments;
mod choices;
mod gate;
mod listing;
mod local;
mod mcp;
mod mcp_replies;

mod proposal;
mod registry;

pub use choices::{Choice, Choices, Group};
pub use gate::{Caller, Decision, Mode, Situation, decide};
pub use listing::{CHANGE_TOOL, ToolSchema, USE_TOOL, has_usual_step, listed_tools, usual_tools};
pub use local::{LocalGroup, LocalTool};
pub use mcp::McpServers;
pub use proposal::{JobsProposal, Proposal, RowEdit, START_POSE, read_arguments};

pub use registry::{ListedTool, McpEvent, Registry, ServerStatus, Source, Tool, check_tool_names};

use crate::text;

/// A longer result would crowd the rest of the chat out of the model's context.
pub const MAX_RESULT_BYTES: usize = 60_000;

#[derive(Debug, Clone, Default)]
pub struct ToolOutput {
    /// The result that the model gets.
    pub text: String,
    /// The summary that the operator sees on the call's card.
    pub summary: String,
    pub is_error: bool,
    /// Images, each as a media type and base64 data.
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
