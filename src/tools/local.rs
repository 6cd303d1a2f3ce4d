//! cellpilot itself provides these tools to the agent. This file gives their names and descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    ChangeJobs,
    MapSheet,
    GetSamples,
    LookAtCamera,
    SaveProtocol,
    ProposePose,
    ProposeOffset,
    ProposeSettings,
    Help,
}

/// Local tools that share one permission. The variants' names are stored with chats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum LocalGroup {
    Queue,
    Cell,
    Robot,
    Chat,
    Thinking,
    Project,
    Camera,
}

impl LocalGroup {
    pub const ALL: [Self; 7] =
        [Self::Queue, Self::Cell, Self::Camera, Self::Project, Self::Robot, Self::Chat, Self::Thinking];

    pub fn title(self) -> &'static str {
        match self {
            Self::Queue => "Queue",
            Self::Cell => "Cell and library",
            Self::Project => "Changes to the project",
            Self::Camera => "Camera",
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
    pub const ALL: [Self; 27] = [
        Self::ProposeTasks,
        Self::ClearProposedTasks,
        Self::GetCurrentTasks,
        Self::EditTasks,
        Self::ProposeJobs,
        Self::ChangeJobs,
        Self::MapSheet,
        Self::GetJobs,
        Self::GetCell,
        Self::GetSamples,
        Self::SearchHistory,
        Self::LookAtCamera,
        Self::ListSavedQueues,
        Self::ReadSavedQueue,
        Self::ListProtocols,
        Self::ReadSheet,
        Self::SaveProtocol,
        Self::ProposePose,
        Self::ProposeOffset,
        Self::ProposeSettings,
        Self::ExecuteQueue,
        Self::EnterPlanMode,
        Self::AskUser,
        Self::Help,
        Self::LoadSkill,
        Self::CheckDraft,
        Self::AskSubagents,
    ];

    pub fn group(self) -> LocalGroup {
        match self {
            Self::ProposeTasks | Self::ClearProposedTasks | Self::GetCurrentTasks => LocalGroup::Queue,
            Self::GetCell | Self::ListSavedQueues | Self::ReadSavedQueue => LocalGroup::Cell,
            Self::EditTasks | Self::ProposeJobs | Self::GetJobs => LocalGroup::Queue,
            Self::ChangeJobs | Self::MapSheet => LocalGroup::Queue,
            Self::ListProtocols | Self::ReadSheet => LocalGroup::Cell,
            Self::GetSamples | Self::SearchHistory => LocalGroup::Cell,
            Self::LookAtCamera => LocalGroup::Camera,
            Self::SaveProtocol | Self::ProposePose | Self::ProposeOffset | Self::ProposeSettings => LocalGroup::Project,
            Self::ExecuteQueue => LocalGroup::Robot,
            Self::EnterPlanMode | Self::AskUser | Self::LoadSkill | Self::Help => LocalGroup::Chat,
            Self::CheckDraft | Self::AskSubagents => LocalGroup::Thinking,
        }
    }

    /// An outside agent is not offered the tools that need the chat, the thinking chain or the project's own files.
    pub(super) fn is_for_outside_agents(self) -> bool {
        !matches!(self, Self::AskUser | Self::LoadSkill | Self::LookAtCamera)
            && !self.needs_accepting()
            && self.group() != LocalGroup::Thinking
    }

    /// Whether it shows the operator a change, which is made only if they accept it.
    fn needs_accepting(self) -> bool {
        matches!(self, Self::ChangeJobs | Self::MapSheet) || self.group() == LocalGroup::Project
    }

    /// Settings name single tools. A project that restricts this related tool would want the same for one that it does not name.
    pub(super) fn follows(self) -> Option<Self> {
        match self {
            Self::GetSamples | Self::SearchHistory | Self::LookAtCamera => Some(Self::GetCell),
            Self::ChangeJobs | Self::MapSheet => Some(Self::ProposeJobs),
            _ => (self.group() == LocalGroup::Project).then_some(Self::ProposeTasks),
        }
    }

    pub fn only_reads(self) -> bool {
        !self.needs_accepting()
            && !matches!(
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
            Self::ChangeJobs => "change_jobs",
            Self::MapSheet => "map_sheet",
            Self::GetSamples => "get_samples",
            Self::LookAtCamera => "look_at_camera",
            Self::SaveProtocol => "save_protocol",
            Self::ProposePose => "propose_pose",
            Self::ProposeOffset => "propose_offset",
            Self::ProposeSettings => "propose_settings",
            Self::Help => "help",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::ProposeTasks => "Put steps in the queue, for the operator to approve.",
            Self::ClearProposedTasks => "Empty the queue.",
            Self::GetCurrentTasks => {
                "Read the queue: its steps with their ids, its poses and findings, and whether it is approved. A long \
                 queue comes in pages."
            }
            Self::EditTasks => "Change, remove or insert rows of the queue, by their ids.",
            Self::ProposeJobs => "Add jobs that apply a saved protocol, one for each sample.",
            Self::ChangeJobs => "Change jobs that are waiting in the list.",
            Self::MapSheet => {
                "Say what the attached sheet's columns are for, and choose its rows. Then call propose_jobs with from_sheet."
            }
            Self::GetSamples => "Read what happened to a sample, and its outputs. Without a name, list all.",
            Self::LookAtCamera => "Look at the camera's latest frame, and read the last run's outputs.",
            Self::SaveProtocol => {
                "Save steps with parameters as a protocol. In the steps, \"$name\" stands for a parameter."
            }
            Self::ProposePose => "Save a pose in the cell's registry.",
            Self::ProposeOffset => "Shift all the places of a taught station, which has been moved in the room.",
            Self::ProposeSettings => {
                "Add tables to cellpilot.toml that describe the cell: steps, signals, stations, arm, gripper or controls. Read about them with help first."
            }
            Self::Help => "Read the fields of a step type, the arguments of a tool, or the manual on a topic.",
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
            Self::AskUser => "Ask what the request leaves open.",
            Self::LoadSkill => "Read the instructions of a skill, or one of its files.",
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
}
