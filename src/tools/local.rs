//! cellpilot itself provides these tools to the agent. This file gives their names, descriptions and arguments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{cell::Cell, cell_kinds::step_schema};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LocalTool {
    ProposeTasks,
    ClearProposedTasks,
    GetCurrentTasks,
    EditTasks,
    ProposeJobs,
    GetJobs,
    ListProtocols,
    ReadSheet,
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
    pub const ALL: [Self; 18] = [
        Self::ProposeTasks,
        Self::ClearProposedTasks,
        Self::GetCurrentTasks,
        Self::EditTasks,
        Self::ProposeJobs,
        Self::GetJobs,
        Self::GetCell,
        Self::ListSavedQueues,
        Self::ReadSavedQueue,
        Self::ListProtocols,
        Self::ReadSheet,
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
            Self::EditTasks | Self::ProposeJobs | Self::GetJobs => LocalGroup::Queue,
            Self::ListProtocols | Self::ReadSheet => LocalGroup::Cell,
            Self::ExecuteQueue => LocalGroup::Robot,
            Self::EnterPlanMode | Self::AskUser | Self::LoadSkill => LocalGroup::Chat,
            Self::CheckDraft | Self::SearchHistory | Self::AskSubagents => LocalGroup::Thinking,
        }
    }

    /// An outside agent is not offered the tools that need the chat, the thinking chain or the project's own files.
    pub(super) fn is_for_outside_agents(self) -> bool {
        !matches!(self, Self::AskUser | Self::LoadSkill) && self.group() != LocalGroup::Thinking
    }

    pub fn only_reads(self) -> bool {
        !matches!(
            self,
            Self::ProposeTasks
                | Self::ClearProposedTasks
                | Self::EditTasks
                | Self::ProposeJobs
                | Self::ExecuteQueue
                | Self::EnterPlanMode
                | Self::AskUser
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ProposeTasks => "propose_tasks",
            Self::ClearProposedTasks => "clear_proposed_tasks",
            Self::GetCurrentTasks => "get_current_tasks",
            Self::EditTasks => "edit_tasks",
            Self::ProposeJobs => "propose_jobs",
            Self::GetJobs => "get_jobs",
            Self::ListProtocols => "list_protocols",
            Self::ReadSheet => "read_sheet",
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
            Self::GetCurrentTasks => {
                "Read the queue: its steps with their ids, its poses and findings, and whether it is approved. A long \
                 queue comes in pages."
            }
            Self::EditTasks => {
                "Change, remove or insert rows of the queue by their ids, and leave the rest as it is. Nothing moves. \
                 All or nothing."
            }
            Self::ProposeJobs => {
                "Add jobs to the list: one protocol, with values for each job. They wait for the operator's approval. \
                 All or nothing."
            }
            Self::GetJobs => {
                "Read the list of jobs: the values, state and findings of each. A long list comes in pages."
            }
            Self::ListProtocols => "List the saved protocols, which are queues with parameters, and their parameters.",
            Self::ReadSheet => "Read the sheet that the operator has attached. A long sheet comes in pages.",
            Self::GetCell => {
                "Read the cell: its poses, tools, racks and stations, the fitted tool, the live state, and the ledger of \
 where samples are believed to be and which wells are used. Only the operator can correct the ledger."
            }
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
                "List this cell's past runs that hold some text, newest first; or, given `run`, read that run's journal."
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
            Self::GetCurrentTasks | Self::GetJobs | Self::ReadSheet => {
                (json!({"from": {"type": "integer", "description": "Where the page begins, counting from 1."}}), &[])
            }
            Self::EditTasks => (edit_properties(), &["edits"]),
            Self::ProposeJobs => (job_properties(), &["protocol"]),
            Self::AskUser => (json!({"question": text, "choices": texts}), &["question"]),
            Self::SearchHistory => (json!({"text": text, "run": {"type": "integer"}}), &[]),
            Self::AskSubagents => (json!({"questions": texts}), &["questions"]),
            _ => (json!({}), &[]),
        };
        json!({"type": "object", "properties": properties, "required": required})
    }
}

fn edit_properties() -> Value {
    let properties = json!({
        "action": {"type": "string", "enum": ["set", "remove", "insert"]},
        "id": {"type": "string", "description": "The row. insert goes before it, or at the end if it is left out."},
        "fields": {"type": "object", "description": "For set: new values by field name. Null removes a field."},
        "tasks": {"type": "array", "items": {"type": "object"}, "description": "For insert: steps, as in propose_tasks."},
    });
    json!({"edits": {"type": "array", "items": {"type": "object", "properties": properties, "required": ["action"]}}})
}

fn job_properties() -> Value {
    let job = json!({
        "sample": {"type": "string", "description": "The sample's name, if it has one."},
        "values": {"type": "object", "description": "Values by parameter name, each in its parameter's unit."},
    });
    json!({
        "protocol": {"type": "string", "description": "Its name in list_protocols."},
        "jobs": {"type": "array", "items": {"type": "object", "properties": job}},
        "from_sheet": {"type": "boolean", "description": "True makes a job of each row of the attached sheet, in place of jobs."},
        "values": {"type": "object", "description": "Values that all the jobs share."},
    })
}

fn proposal_properties(can_append: bool, cell: &Cell) -> Value {
    let mut properties = json!({
        "tasks": {"type": "array", "items": step_schema(cell)},
        "poses": {
            "type": "object",
            "description": "Joint values by name, in degrees or for a sliding joint in metres, only for poses that the cell does not have.",
            "additionalProperties": {"type": "array", "items": {"type": "number"}},
        },
    });
    if cell.has_tools() {
        let description = "The tool that is fitted before the first step. Left out, the one fitted now.";
        properties["start_gripper"] = json!({"type": "string", "description": description});
    }
    if can_append {
        properties["replace"] =
            json!({"type": "boolean", "default": true, "description": "False adds to the end of the queue."});
    }
    properties
}
