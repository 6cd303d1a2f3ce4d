//! cellpilot itself provides these tools to the agent. This file gives their names, descriptions and arguments.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    cell::{Cell, Poses},
    files,
    steps::{MAX_STEPS, RawStep, step_schema},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LocalTool {
    ProposeTasks,
    ClearProposedTasks,
    GetCurrentTasks,
    GetCell,
    ListSavedQueues,
    ReadSavedQueue,
    ExecuteQueue,
    EnterPlanMode,
    AskUser,
    LoadSkill,
    CheckDraft,
    SearchHistory,
    AskSubagents,
}

/// Local tools that share one permission. The variants' names are stored with chats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LocalGroup {
    Queue,
    Cell,
    Robot,
    Chat,
    Thinking,
}

impl LocalGroup {
    pub const ALL: [Self; 5] = [Self::Queue, Self::Cell, Self::Robot, Self::Chat, Self::Thinking];

    pub fn title(self) -> &'static str {
        match self {
            Self::Queue => "Queue",
            Self::Cell => "Cell and library",
            Self::Robot => "Robot",
            Self::Chat => "Chat",
            Self::Thinking => "Thinking",
        }
    }

    pub fn tools(self) -> impl Iterator<Item = LocalTool> {
        LocalTool::ALL.into_iter().filter(move |tool| tool.group() == self)
    }
}

impl LocalTool {
    pub const ALL: [Self; 13] = [
        Self::ProposeTasks,
        Self::ClearProposedTasks,
        Self::GetCurrentTasks,
        Self::GetCell,
        Self::ListSavedQueues,
        Self::ReadSavedQueue,
        Self::ExecuteQueue,
        Self::EnterPlanMode,
        Self::AskUser,
        Self::LoadSkill,
        Self::CheckDraft,
        Self::SearchHistory,
        Self::AskSubagents,
    ];

    pub fn group(self) -> LocalGroup {
        match self {
            Self::ProposeTasks | Self::ClearProposedTasks | Self::GetCurrentTasks => LocalGroup::Queue,
            Self::GetCell | Self::ListSavedQueues | Self::ReadSavedQueue => LocalGroup::Cell,
            Self::ExecuteQueue => LocalGroup::Robot,
            Self::EnterPlanMode | Self::AskUser | Self::LoadSkill => LocalGroup::Chat,
            Self::CheckDraft | Self::SearchHistory | Self::AskSubagents => LocalGroup::Thinking,
        }
    }

    pub(super) fn only_reads(self) -> bool {
        !matches!(
            self,
            Self::ProposeTasks | Self::ClearProposedTasks | Self::ExecuteQueue | Self::EnterPlanMode | Self::AskUser
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ProposeTasks => "propose_tasks",
            Self::ClearProposedTasks => "clear_proposed_tasks",
            Self::GetCurrentTasks => "get_current_tasks",
            Self::GetCell => "get_cell",
            Self::ListSavedQueues => "list_saved_queues",
            Self::ReadSavedQueue => "read_saved_queue",
            Self::ExecuteQueue => "execute_queue",
            Self::EnterPlanMode => "enter_plan_mode",
            Self::AskUser => "ask_user",
            Self::LoadSkill => "load_skill",
            Self::CheckDraft => "check_draft",
            Self::SearchHistory => "search_history",
            Self::AskSubagents => "ask_subagents",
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
            Self::EnterPlanMode => {
                "Step down to Plan mode, giving up execute_queue. Only the operator can switch back."
            }
            Self::AskUser => "Ask the operator a question and wait for the answer. It approves nothing.",
            Self::LoadSkill => "Read the instructions of a skill that the system prompt lists.",
            Self::CheckDraft => {
                "Check a whole queue without proposing it. Returns its findings and its estimated time."
            }
            Self::SearchHistory => {
                "List past runs that hold some text, newest first; or, given `run`, read that run's journal."
            }
            Self::AskSubagents => {
                "Give up to four questions to sub-agents that only read. They work in parallel and see nothing of this chat."
            }
            Self::ExecuteQueue => {
                "Run the queue on the robot. Waits for the operator's approval where that is needed, and returns the \
                 outcome when the run ends."
            }
        }
    }

    pub(super) fn schema(self, cell: &Cell) -> Value {
        let (text, texts) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        let (properties, required): (Value, &[&str]) = match self {
            Self::ProposeTasks | Self::CheckDraft => {
                (proposal_properties(self == Self::ProposeTasks, cell), &["tasks"])
            }
            Self::ReadSavedQueue | Self::LoadSkill => (json!({"name": text}), &["name"]),
            Self::AskUser => (json!({"question": text, "choices": texts}), &["question"]),
            Self::SearchHistory => (json!({"text": text, "run": {"type": "integer"}}), &[]),
            Self::AskSubagents => (json!({"questions": texts}), &["questions"]),
            _ => (json!({}), &[]),
        };
        json!({"type": "object", "properties": properties, "required": required})
    }
}

fn proposal_properties(can_append: bool, cell: &Cell) -> Value {
    let mut properties = json!({
        "tasks": {"type": "array", "items": step_schema(cell)},
        "start_gripper": {
            "type": "string",
            "description": "The tool that is fitted before the first step. Left out, the one fitted now.",
        },
        "poses": {
            "type": "object",
            "description": "Joint degrees by name, only for poses that the cell does not have.",
            "additionalProperties": {"type": "array", "items": {"type": "number"}},
        },
    });
    if can_append {
        properties["replace"] =
            json!({"type": "boolean", "default": true, "description": "False adds to the end of the queue."});
    }
    properties
}

/// The arguments of `propose_tasks` and `check_draft`.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub tasks: Vec<RawStep>,
    pub start_gripper: Option<String>,
    pub poses: Option<Poses>,
    pub replace: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProposalError {
    #[error("{key}: {cause}")]
    NestedJson { key: &'static str, cause: files::SyntaxError },
    #[error(transparent)]
    WrongShape(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("tasks is empty. To empty the queue, call clear_proposed_tasks")]
    Empty,
    #[error("tasks holds more than {MAX_STEPS} steps")]
    TooLong,
}

impl Proposal {
    pub fn parse(mut arguments: Map<String, Value>) -> Result<Self, ProposalError> {
        // Some models send nested JSON as text.
        for key in ["tasks", "poses"] {
            if let Some(Value::String(text)) = arguments.get(key) {
                arguments[key] = files::parse_json(text).map_err(|cause| ProposalError::NestedJson { key, cause })?;
            }
        }
        // Steps that are objects already are moved out first, since serde would build each of them again.
        let steps =
            arguments.get_mut("tasks").and_then(Value::as_array_mut).filter(|steps| steps.iter().all(Value::is_object));
        let steps: Vec<RawStep> = steps
            .into_iter()
            .flat_map(|steps| steps.drain(..))
            .filter_map(|mut step| step.as_object_mut().map(std::mem::take))
            .collect();
        let mut proposal: Self = serde_path_to_error::deserialize(arguments)?;
        proposal.tasks.extend(steps);
        match proposal.tasks.len() {
            0 => Err(ProposalError::Empty),
            1..=MAX_STEPS => Ok(proposal),
            _ => Err(ProposalError::TooLong),
        }
    }
}
