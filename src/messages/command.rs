//! This module lists what a client can ask of the supervisor, and which role may ask it.

use serde::{Deserialize, Serialize};

use std::sync::Arc;

use super::{AgentReport, HistoryQuery, JobEdit, JobsConsent, NewJobs, ProjectChange, ProjectQuery};
use crate::{
    chat::{Chat, ChatId},
    project::ModelSettings,
    queue::{Digest, Edit, Queue, RunId, Scope},
    sheet::Sheet,
    tools::{Choice, Mode, Proposal},
};

/// What a connection may do. The host assigns the role when it connects a client, and no message can change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A viewer may read, and may send Stop.
    Viewer,
    /// A proposer may also propose steps and ask for a run. The agent has this role.
    Proposer,
    /// An operator may approve, run, and change modes and settings.
    Operator,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Command {
    // Anyone may send these.
    Stop,
    ReadHistory(HistoryQuery),
    ReadProject(ProjectQuery),

    // A proposer sends these.
    /// Changes the draft, all or nothing.
    Propose {
        /// None empties the draft.
        proposal: Option<Proposal>,
        /// The revision of the draft that the proposer saw.
        revision: u64,
        /// The operator can reject all the proposals of one turn together.
        turn: u64,
        origin: Origin,
    },
    /// Starts a run if the operator has approved or allowed it. Otherwise the agent asks, in a prompt with this id.
    RequestRun {
        prompt: u64,
    },
    /// Adds jobs to the list, where they wait for an operator's approval.
    ProposeJobs(Box<NewJobs>),
    Report(Box<AgentReport>),

    // The operator sends all the rest, though a proposer may step down to Plan mode.
    SetMode(Mode),

    /// A request, a chat command, or the answer to the agent's question.
    Say(String),
    /// Hands the agent a failed run's journal.
    Diagnose {
        question: String,
        journal: String,
    },
    /// Gives one of the answers that the agent offered. If sent with `Say`, its text could be read as a chat command.
    Reply {
        prompt: u64,
        answer: String,
    },
    /// Answers a `Prompt`. For `execute_queue` only a refusal counts, since a yes is `Approve`.
    Permit {
        prompt: u64,
        allow: bool,
    },
    /// Lets the agent read this sheet, or takes the sheet away if None.
    AttachSheet(Option<Arc<Sheet>>),
    RetryTurn,
    /// Ends the agent's turn, and leaves the robot alone.
    Interrupt,
    /// Opens this chat, or starts a new one if None.
    OpenChat(Option<Box<Chat>>),
    RenameChat(ChatId, String),
    DeleteChat(ChatId),
    Choose(Choice),
    StartServer(String),
    ReloadInstructions,
    /// Sends one short request to the model that these settings choose. The agent's state then has the result.
    TestModel {
        id: u64,
        settings: Option<ModelSettings>,
    },

    Load {
        queue: Queue,
        source: String,
    },
    Edit(Edit),
    /// Makes an edit that is undone together with the one before it, as when typing in a field.
    Amend(Edit),
    Undo,
    Redo,
    RejectAgentChange,
    SetScope(Scope),
    /// Makes the rest of an unfinished run the plan to approve. `skips` leaves out the step at which it broke off.
    Continue {
        run: RunId,
        skips: bool,
    },
    GiveUp {
        run: RunId,
    },

    AddJobs(Box<NewJobs>),
    EditJobs(JobEdit),
    ApproveJobs(JobsConsent),
    /// Starts the list, or has it start when the live run has succeeded. It runs on through the approved jobs.
    RunJobs,
    /// Lets the live run go to its end, and starts no job after it.
    StopAfterJob,

    /// Makes a job of the draft's plan. If this answers the agent's request to run, the run starts.
    Approve(Consent),
    WithdrawApproval,
    /// Runs the approved job.
    Run,
    Pause,
    Resume,
    Answer {
        question: (RunId, usize),
        yes: bool,
    },
    DeclareTool {
        tool: String,
    },
    /// A person has looked at the cell, and says which tool is fitted and that the arm is at rest.
    Settle {
        tool: String,
    },
    FailNextStep(Option<String>),
    Capture,
    DismissRun,
    DismissNotice,
    SaveNotes {
        run: RunId,
        text: String,
    },
    ChangeProject(ProjectChange),
    /// Ends the supervisor. An active goal is cancelled, and its run is recorded as unknown.
    Close,
}

impl Role {
    pub fn may_send(self, command: &Command) -> bool {
        match command {
            Command::Stop | Command::ReadHistory(_) | Command::ReadProject(_) => true,
            Command::Propose { .. } | Command::ProposeJobs(_) | Command::RequestRun { .. } | Command::Report(_) => {
                self == Self::Proposer
            }
            Command::SetMode(Mode::Plan) => self != Self::Viewer,
            _ => self == Self::Operator,
        }
    }
}

/// What an operator saw and agreed to. It approves nothing until the supervisor has compared it with the plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Consent {
    pub digest: Digest,
    pub warnings: usize,
    /// The operator vouches that the start tool is fitted. This counts only if the cell does not know its tool.
    pub tool_confirmed: bool,
    /// The id of the agent's request to run, if the operator saw one. Only a yes to that request starts the run.
    pub for_prompt: Option<u64>,
    /// The operator passed `--yes`, and was not asked.
    pub is_yes_flag: bool,
}

/// Where a queue came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub proposed_by: String,
    pub request: Option<String>,
}
