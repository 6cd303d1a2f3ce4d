//! A refusal says why a command was not carried out. Its text is what the operator or the model reads.

use serde::{Deserialize, Serialize};

use super::Role;
use crate::{
    chat::UnreadableChat,
    files::FileError,
    queue::{CannotContinue, Finding, MAX_JOBS, RowId, RunId},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("The queue is not approved.")]
    NotApproved,
    #[error("cellpilot had an internal error, which is in its log. Restart it to run anything.")]
    Panicked,
    #[error("A run is in progress.")]
    Running,
    #[error("Nothing can run until a person has looked at the cell and settled this. {}", .0.join(" "))]
    InDoubt(Vec<String>),
    #[error("Nothing can run until the journal can be written again.")]
    NoJournal,
    #[error("Still looking for the cell.")]
    Connecting,
    #[error("{0}")]
    NoLink(String),
    #[error("The cell is busy with a goal that is not from this run. Wait for it, or cancel it with Stop.")]
    Busy,
    #[error("The cell has not answered the last goal, and could still start it. Wait, or restart the cell's server.")]
    Unanswered,
    #[error("The arm's joints are not live, so a move from where it is cannot be timed or checked.")]
    NoJoints,
    #[error(
        "Two sources publish different positions for {0}, so the arm's joints are not known. Stop the stray one, which is often a joint_state_publisher."
    )]
    TwoJointSources(String),
    #[error("The fitted tool is {fitted}, but the queue expects {expected}.")]
    WrongTool { fitted: String, expected: String },
    #[error("The cell does not know which tool is fitted. Approve again, confirming that it is {expected}.")]
    UnknownTool { expected: String },
    #[error("The cell has no tool \"{tool}\".")]
    NoSuchTool { tool: String },

    #[error("That job is no longer waiting.")]
    JobNotWaiting,
    #[error("No job is waiting for its turn.")]
    NoJobs,
    #[error("The next job, {name}, is not approved.")]
    JobNotApproved { name: String },
    #[error("A job changed while you were approving it, so none is approved. Look at them again.")]
    JobsChangedWhileApproving,
    #[error("At most {MAX_JOBS} jobs can wait, so none was added.")]
    TooManyJobs,
    #[error("The run is stopping, so no job can follow it. Run the jobs once it has ended.")]
    Stopping,

    #[error("The queue is empty.")]
    EmptyQueue,
    #[error("The queue has errors.")]
    HasErrors,
    #[error("There are no steps to run.")]
    NoSteps,
    #[error("The queue changed while you were approving it. Look at it again.")]
    ChangedWhileApproving,
    #[error("Stop was pressed while the queue was being checked, so it was not run.")]
    StoppedWhileChecking,
    #[error(transparent)]
    CannotContinue(#[from] CannotContinue),

    #[error("The proposal has errors, so the queue is unchanged.")]
    FaultyProposal { findings: Vec<Finding> },
    #[error("The queue has changed since it was read.")]
    OutdatedRevision,
    #[error("The queue has no row with the id {row}, so it is unchanged.")]
    NoSuchRow { row: RowId },
    #[error("The agent's turn has ended.")]
    TurnEnded,
    #[error("Refused. {reason}")]
    Gate { reason: String },
    #[error("The request is empty.")]
    EmptyRequest,
    #[error("The agent is still working on the last request.")]
    AgentBusy,
    #[error("The agent has ended after an internal error, which is in the log. Restart cellpilot to use it again.")]
    NoAgent,

    #[error(transparent)]
    File(#[from] FileError),
    #[error("{cause}")]
    History { cause: String },
    #[error("There is no run {run}.")]
    NoSuchRun { run: RunId },
    #[error("There is no saved queue \"{name}\".")]
    NoSuchQueue { name: String },
    #[error("That chat is gone.")]
    NoSuchChat,
    #[error(transparent)]
    UnreadableChat(#[from] UnreadableChat),

    #[error("The role {role:?} may not do that.")]
    NotAllowed { role: Role },
    #[error("cellpilot has closed.")]
    Closed,
    #[error("The answer is not of the kind that was asked for.")]
    UnexpectedAnswer,
}
