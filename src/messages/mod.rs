//! These messages are all that passes between the supervisor and its clients: the window,
//! the command line and the agent.
//!
//! A client sends a [`Command`] and gets an [`Answer`] or a [`Refusal`]. It follows the supervisor's state as a
//! [`Snapshot`]. The module `wire` writes all of these as JSON for a client in another process. The methods
//! here only read a message or put it into words. What is allowed to happen is decided in `supervisor`.

mod age;
mod agent;
mod alert;
mod cell_state;
mod change;
mod command;
mod control;
mod entry;
mod export;
mod graph;
mod job;
mod job_line;
mod jobs;
mod ledger;
mod notices;
mod permits;
mod progress;
mod query;
mod readiness;
mod record;
mod recording;
mod refusal;
mod report;
mod sample_record;
mod samples;
mod snapshot;

pub use age::Age;
pub use agent::{AgentReport, AgentState, ForAgent, ModelTest, Prompt, PromptKind, ThinkingStatus};
pub use alert::{Alert, AlertKind, Alerts};
pub use cell_state::{CellState, GripReading, Joints, LinkState, Shot, SignalReading, SimulatedState};
pub use change::{Change, ChangeEdit, Expected};
pub use command::{Command, Consent, Jog, ManualStep};
pub use control::{ClientId, Control, Peer, Role};
pub use entry::{Entry, Outcome, StepState};
pub use export::{as_text, csv_writer};
#[cfg(any(feature = "ros", feature = "internals"))]
pub use graph::TopicPublisher;
pub use graph::{GraphEntry, RosGraph};
pub use job::{Attempt, Job, JobId, JobRest, JobSource, SeenJob, Submitted};
pub use job_line::JobLine;
pub use jobs::{JobEdit, JobList, JobProtocol, JobsConsent, NewJobs, Origin};
pub use ledger::{CellAndLink, Declared, Ledger, Sample};
pub use notices::{CANCEL_REFUSED, HELD_AFTER_STOP, SERVICE_RUNS_ON, request_refused};
pub use permits::{
    JobNews, LONGEST_PERMIT_DAYS, LivePermit, MOST_PERMITTED_RUNS, PermitConsent, PermitTerms, Permits, Submission,
    SubmittedState,
};
pub use progress::{Activity, Ending, Pause, Progress, RunFacts, RunningDeadline, StepProgress};
pub use query::{Answer, HistoryQuery, LedgerReport, ProjectChange, ProjectQuery, QueueSummary, SavedQueue};
pub use readiness::Readiness;
pub use record::{GivenValue, JournalLine, RunEvent, RunRecord, RunSummary, StepRecord, run_title, standing};
pub use recording::{Recording, Series};
pub use refusal::Refusal;
pub use report::{CellReport, Report, ReportedRun, ReportedStep, WaitingJob};
pub use sample_record::{SampleRecord, SampleStay, Verdict};
pub use samples::{LOST_TRACK, SampleMove, TAKEN_OUT, UNLISTED};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use snapshot::{AgentChange, DraftState, Snapshot};

/// What a client sends. It says nothing of who sends it, since the connection gives the name and the role.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The answer comes back under this number, which the client chooses.
    pub id: u64,
    pub command: Command,
}

/// What a client is sent. The state that a command led to arrives before its answer.
#[derive(Debug)]
pub enum Update {
    /// This comes first on every connection, and tells the client who it is.
    Welcome(Peer),
    State {
        snapshot: std::sync::Arc<Snapshot>,
        /// What has been added to the journal along with these changes, each entry with its run.
        recorded: Vec<(Option<crate::queue::RunId>, Entry)>,
        /// Whether only the camera has news. A window that does not show the camera need not redraw then.
        is_only_camera: bool,
    },
    Answer {
        id: u64,
        result: Result<Answer, Refusal>,
    },
    ForAgent(ForAgent),
    Job(JobNews),
    /// The connection to a server has broken, for this reason. The last state is no longer true, until another comes.
    Lost(String),
    /// The supervisor has ended, and its last state is no longer true.
    Closed,
}

/// The two halves of a connection. Neither may block.
pub type SendRequest = Box<dyn Fn(Request) + Send + Sync>;
pub type SendUpdate = Box<dyn FnMut(Update) + Send>;
