//! The tools that cellpilot itself provides: their names, descriptions and arguments.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    cell::Poses,
    files,
    queue::{MAX_STEPS, RawStep, step_schema},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LocalTool {
    ProposeTasks,
    ClearProposedTasks,
    GetCurrentTasks,
    GetCell,
    ListSavedQueues,
    ReadSavedQueue,
    ExecuteQueue,
}

impl LocalTool {
    pub const ALL: [Self; 7] = [
        Self::ProposeTasks,
        Self::ClearProposedTasks,
        Self::GetCurrentTasks,
        Self::GetCell,
        Self::ListSavedQueues,
        Self::ReadSavedQueue,
        Self::ExecuteQueue,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ProposeTasks => "propose_tasks",
            Self::ClearProposedTasks => "clear_proposed_tasks",
            Self::GetCurrentTasks => "get_current_tasks",
            Self::GetCell => "get_cell",
            Self::ListSavedQueues => "list_saved_queues",
            Self::ReadSavedQueue => "read_saved_queue",
            Self::ExecuteQueue => "execute_queue",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::ProposeTasks => {
                "Put steps in the operator's queue for review. Nothing moves. All or nothing: if there are errors, \
                 the queue stays as it was and you get the findings to repair."
            }
            Self::ClearProposedTasks => "Empty the queue.",
            Self::GetCurrentTasks => "Read the queue: its steps, poses and findings, and whether it is approved.",
            Self::GetCell => "Read the cell: its poses, tools, racks and stations, the fitted tool and the live state.",
            Self::ListSavedQueues => "List the queues that the operators have saved.",
            Self::ReadSavedQueue => {
                "Read a saved queue. To use it, pass its tasks, and any poses that they need, to propose_tasks."
            }
            Self::ExecuteQueue => {
                "Run the queue on the robot. Waits for the operator's approval where that is needed, and returns the \
                 outcome when the run ends."
            }
        }
    }

    pub(super) fn schema(self) -> Value {
        if self == Self::ReadSavedQueue {
            return json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
        }
        if self != Self::ProposeTasks {
            return json!({"type": "object", "properties": {}});
        }
        json!({
            "type": "object",
            "properties": {
                "tasks": {"type": "array", "items": step_schema()},
                "start_gripper": {
                    "type": "string",
                    "description": "The tool that is fitted before the first step. Left out, the one fitted now.",
                },
                "poses": {
                    "type": "object",
                    "description": "Joint degrees by name, only for poses that the cell does not have.",
                    "additionalProperties": {"type": "array", "items": {"type": "number"}},
                },
                "replace": {"type": "boolean", "default": true, "description": "False adds to the end of the queue."},
            },
            "required": ["tasks"],
        })
    }
}

/// The arguments of `propose_tasks`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub tasks: Vec<RawStep>,
    pub start_gripper: Option<String>,
    pub poses: Option<Poses>,
    pub replace: Option<bool>,
}

impl Proposal {
    pub fn parse(mut arguments: Map<String, Value>) -> Result<Self, String> {
        // Some models send nested JSON as text.
        for key in ["tasks", "poses"] {
            if let Some(Value::String(text)) = arguments.get(key) {
                arguments[key] = files::parse_json(text).map_err(|cause| format!("{key}: {cause}"))?;
            }
        }
        let proposal: Self = serde_path_to_error::deserialize(arguments).map_err(|error| error.to_string())?;
        match proposal.tasks.len() {
            0 => Err("tasks is empty. To empty the queue, call clear_proposed_tasks".into()),
            1..=MAX_STEPS => Ok(proposal),
            _ => Err(format!("tasks holds more than {MAX_STEPS} steps")),
        }
    }
}
