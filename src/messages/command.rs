//! This module lists what a client can ask of the supervisor. `supervisor/core/rules.rs` says who may ask it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use std::sync::Arc;

use super::{
    AgentReport, ClientId, HistoryQuery, JobEdit, JobId, JobsConsent, NewJobs, Origin, PermitConsent, ProjectChange,
    ProjectQuery, Submission,
};
use crate::{
    cell::Direction,
    chat::{Chat, ChatId},
    deck::Correction,
    project::ModelSettings,
    queue::{Digest, Edit, Finding, Queue, RunId, Scope},
    sheet::Sheet,
    steps::RawStep,
    tools::{Choice, Mode, Proposal},
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum Command {
    // Anyone may send these.
    Stop,
    ReadHistory(HistoryQuery),
    ReadProject(ProjectQuery),
    /// Looks at the ROS graph, even from the simulator. It takes some seconds, and sends no goal.
    SurveyGraph,
    /// Says whether this client shows the camera. While none does and nothing runs, frames are not received.
    WatchCamera(bool),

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
    /// Adds one job, which runs if a permit covers it and otherwise waits for approval. The sender is told what becomes
    /// of it.
    Submit(Box<Submission>),
    /// Takes back a submitted job. It is refused if the job has begun.
    Retract(JobId),
    /// Only cellpilot's own agent sends this.
    Report(Box<AgentReport>),

    // An operator who is not in control may send these.
    AskForControl,
    TakeControl,
    /// Says who is on shift, for the journal. A client of a server cannot send this, since its token gives its name.
    SetName(String),

    // The operator in control sends all the rest, though a proposer may step down to Plan mode.
    SetMode(Mode),
    /// Answers an operator who has asked for control.
    GiveControl {
        to: ClientId,
        yes: bool,
    },
    GivePermit(Box<PermitConsent>),
    EndPermit(u64),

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
    /// Answers a `Prompt`. For `execute_queue` it can only refuse, since the operator agrees with `Approve`.
    #[serde(rename = "Permit")]
    AllowTool {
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
    /// Starts the list, or has it start when the live run has succeeded. The approved jobs then run one after another.
    RunJobs,
    /// Acts like `RunJobs`, but is refused if this run is not the latest, or if anything since its start would have
    /// halted the list.
    RunJobsAfter(RunId),
    /// Lets the live run go to its end, and starts no job after it.
    StopAfterJob,

    /// Makes a job of the draft's plan. If this answers the agent's request to run, the run starts.
    Approve(Consent),
    WithdrawApproval,
    /// Runs the approved job.
    Run,
    /// Runs the approved job, and goes on with the list if that succeeds. It does neither if either cannot begin.
    RunThenJobs,
    /// Approves one step and runs it, apart from the draft and the jobs.
    RunManual(Box<ManualStep>),
    Pause,
    /// Takes back a person's Pause. It is refused if anything else has paused the run.
    Resume,
    /// Resumes the run, if the pause of this number is still the latest.
    ResumeFrom {
        run: RunId,
        pause: u32,
    },
    Answer {
        question: (RunId, usize),
        yes: bool,
    },
    /// Jogs the tool while an `align` step asks this question.
    Jog {
        question: (RunId, usize),
        jog: Jog,
    },
    DeclareTool {
        tool: String,
    },
    /// A person has looked at the cell, and says which tool is fitted and that the arm is at rest.
    Settle {
        tool: String,
    },
    /// A person has looked at the cell, and says where a sample is or which wells are used.
    Correct(Correction),
    FailNextStep(Option<String>),
    /// Gives an output or a signal its values on the simulator, written as `NAME=VALUE,...`.
    Simulate(String),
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

/// What an operator saw and agreed to. It approves nothing until the supervisor has compared it with the plan.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Consent {
    pub digest: Digest,
    /// The findings that were on screen.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The operator vouches that the start tool is fitted. This counts only if the cell does not know its tool.
    pub tool_confirmed: bool,
    /// The id of the agent's request to run, if the operator saw one. Only a yes to that request starts the run.
    pub for_prompt: Option<u64>,
    /// The operator passed `--yes`, and was not asked.
    pub is_yes_flag: bool,
    /// The run may go on if the connection of the operator in control is lost.
    #[serde(default)]
    pub is_unattended: bool,
}

/// A manual control's step, with what the operator saw of its plan.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ManualStep {
    pub step: RawStep,
    pub digest: Digest,
    pub findings: Vec<Finding>,
    /// The joints from which the operator's plan was made. A line is solved from them, if the arm still stands there.
    #[serde(default)]
    pub from: Option<Vec<f64>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Jog {
    pub direction: Direction,
    pub metres: f64,
}

impl Jog {
    pub fn by(self) -> glam::DVec3 {
        self.direction.axis() * self.metres
    }
}
