//! `HeldItems` says what is on the wrist: the tool, and the sample or tip on it.
//!
//! A plan follows this from step to step, and each step says how it changes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grip {
    /// No step has shown what is held. Sites split their work over several queues, so a queue may start
    /// with something held.
    Unknown,
    Empty,
    Holding,
    /// A step that takes or leaves something broke off part way, and is not being run again.
    InDoubt,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldItems {
    pub tool: Arc<str>,
    pub sample: Grip,
    pub tip: Grip,
}

impl HeldItems {
    pub fn with_tool(tool: &str) -> Self {
        Self { tool: tool.into(), sample: Grip::Unknown, tip: Grip::Unknown }
    }
}
