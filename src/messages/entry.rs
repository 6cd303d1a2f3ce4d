//! What the journal records. This is a stored format, and also what `cellpilot run --json` prints.

use crate::queue::RunId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    Stopped,
    Unknown,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    #[default]
    NotRun,
    Running,
    Done,
    Failed,
    Stopped,
    Unknown,
}

impl StepState {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Unknown => "unknown",
        }
    }
}

/// Steps count from 1 among the run's expanded steps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Started {
        run: RunId,
        total: usize,
        digest: String,
        tool_confirmed: bool,
        /// The unfinished run that this one is the rest of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continues: Option<RunId>,
    },
    /// Durable before the goal leaves.
    Sending {
        step: usize,
        count: usize,
        goal: Value,
    },
    NotSent {
        step: usize,
    },
    Accepted {
        step: usize,
    },
    Rejected {
        step: usize,
    },
    /// As it came, even after the run was given up.
    Result {
        step: usize,
        status: String,
        success: bool,
        error: String,
        completed_steps: i32,
        detected_position: Vec<Option<f64>>,
        detected_orientation: Vec<Option<f64>>,
        /// Of a declared step.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reply: Option<Value>,
    },
    StepStarted {
        step: usize,
    },
    /// Steps that the cell fused share one time, which the first of them carries.
    StepEnded {
        step: usize,
        state: StepState,
        seconds: Option<f64>,
    },
    Answered {
        step: usize,
        yes: bool,
    },
    /// The camera's picture was kept with a `confirm` step.
    ImageKept {
        step: usize,
        age_seconds: f64,
    },
    /// A declared action overran its timeout, and is being cancelled.
    TimedOut {
        step: usize,
    },
    StopRequested,
    /// The Stop before it was cellpilot's own, after an internal error.
    Panicked,
    CancelRefused,
    RequestRefused {
        why: String,
    },
    PauseRequested,
    Paused,
    Resumed,
    Ended {
        outcome: Outcome,
        completed: usize,
        total: usize,
        error: Option<String>,
    },
    /// This run is no longer unfinished: a later one continues it, or has done all that was left of it.
    TakenOver {
        by_run: RunId,
    },
    GivenUp {
        by: String,
    },
    /// A person looked at the cell, and said which tool is fitted and that the arm is at rest.
    Settled {
        cell: String,
        link: String,
        tool: String,
        doubts: Vec<String>,
        by: String,
    },
    ToolDeclared {
        tool: String,
        reported: Option<String>,
        by: String,
    },
    ModeChanged {
        mode: String,
    },
    Thought {
        text: String,
    },
    Notes {
        text: String,
    },
}
