//! These messages are all that passes between the supervisor and its clients: the window,
//! the command line and the agent.
//!
//! A client sends a [`Command`] and gets an [`Answer`] or a [`Refusal`]. It follows the supervisor's state as a
//! [`Snapshot`], which arrives whole at first and then as [`Changes`]. Every message can be serialised. The methods
//! here only read a message or keep one up to date; what is allowed to happen is decided in `supervisor`.

mod age;
mod agent;
mod cell_state;
mod changes;
mod command;
mod entry;
mod export;
mod jobs;
mod ledger;
mod notices;
mod progress;
mod query;
mod record;
mod refusal;
mod snapshot;

pub use agent::{AgentReport, AgentState, ForAgent, ModelTest, Prompt, PromptKind, ThinkingStatus};
pub use cell_state::{CellState, Joints, LinkState, Shot, SignalReading, SimulatedState};
pub use changes::Changes;
pub use command::{Command, Consent, Origin, Role};
pub use entry::{Entry, Outcome, StepState};
pub use jobs::{Attempt, Job, JobEdit, JobId, JobList, JobProtocol, JobsConsent, NewJobs, SeenJob};
pub use ledger::{CellAndLink, Ledger};
pub use notices::{CANCEL_REFUSED, HELD_AFTER_STOP, SERVICE_RUNS_ON, request_refused};
pub use progress::{Activity, Ending, Progress, RunFacts, StepProgress};
pub use query::{Answer, HistoryQuery, LedgerReport, ProjectChange, ProjectQuery, QueueSummary, SavedQueue};
pub use record::{JournalLine, RunRecord, RunSummary, StepRecord, run_title};
pub use refusal::Refusal;
use serde::{Deserialize, Serialize};
pub use snapshot::{AgentChange, DraftState, Snapshot};

/// What a client sends. It says nothing of who sends it, since the connection gives the name and the role.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// The answer comes back under this number, which the client chooses.
    pub id: u64,
    pub command: Command,
}

/// What a client is sent. The state that a command led to arrives before its answer.
#[derive(Debug, Serialize, Deserialize)]
pub enum Update {
    State {
        changes: Box<Changes>,
        /// What has been added to the journal along with these changes.
        recorded: Vec<Entry>,
        /// Whether only the camera has news. A window that does not show the camera need not redraw then.
        is_only_camera: bool,
    },
    Answer {
        id: u64,
        result: Result<Answer, Refusal>,
    },
    ForAgent(ForAgent),
    /// The supervisor has ended, and its last state is no longer true.
    Closed,
}

/// The two halves of a connection. Neither may block.
pub type SendRequest = Box<dyn Fn(Request) + Send + Sync>;
pub type SendUpdate = Box<dyn FnMut(Update) + Send>;
