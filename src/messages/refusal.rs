//! A refusal says why a command was not carried out. Its text is what the operator or the model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LONGEST_PERMIT_DAYS, MOST_PERMITTED_RUNS, Role};
use crate::{
    chat::UnreadableChat,
    deck::CorrectionError,
    files::FileError,
    queue::{CannotContinue, Finding, MAX_JOBS, PermitError, RowId, RunId},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
pub enum Refusal {
    #[error("The queue is not approved. Check it, and press Approve.")]
    NotApproved,
    #[error("cellpilot had an internal error, which is in its log. Restart it to run anything.")]
    Panicked,
    #[error("A run is in progress. Wait for it to end, or press Stop.")]
    Running,
    #[error("Nothing can run until a person has looked at the cell and settled this. {}", .0.join(" "))]
    InDoubt(Vec<String>),
    #[error("Nothing can run until the journal can be written again. Check the disk that holds the data folder.")]
    NoJournal,
    #[error("Still looking for the cell. Try again in a few seconds.")]
    Connecting,
    #[error("{0}")]
    NoLink(String),
    #[error("The cell is busy with a goal that is not from this run. Wait for it, or cancel it with Stop.")]
    Busy,
    #[error("The cell has not answered the last goal, and could still start it. Wait, or restart the cell's server.")]
    Unanswered,
    #[error(
        "The arm's joints are not live, so a move from where it is cannot be timed or checked. Check that the arm's driver is running."
    )]
    NoJoints,
    #[error(
        "Two sources publish different positions for {0}, so the arm's joints are not known. Stop the stray one, which is often a joint_state_publisher."
    )]
    TwoJointSources(String),
    #[error(
        "The fitted tool is {fitted}, but the queue expects {expected}. Run a tool change first, or change the queue's start tool. Declare the tool only if someone changed it by hand."
    )]
    WrongTool { fitted: String, expected: String },
    #[error("The cell does not know which tool is fitted. Approve again, confirming that it is {expected}.")]
    UnknownTool { expected: String },
    #[error("The cell has no tool \"{tool}\". Its tools are listed under grippers in the cell file.")]
    NoSuchTool { tool: String },

    #[error(transparent)]
    Correction(#[from] CorrectionError),
    #[error(
        "The step that is under way is moving that sample, or using that place or well. Correct the ledger once the step has ended."
    )]
    BeingHandled,
    #[error("That job is no longer waiting, so it was not changed. Look at the list again.")]
    JobNotWaiting,
    #[error("The interlock {name} is not met: it reads {reading}. Put that right at the cell first.")]
    InterlockOpen { name: String, reading: String },
    #[error("The interlock {name} has no live reading. Check what publishes it.")]
    InterlockStale { name: String },
    #[error(
        "The robot is held: {name} reads 0, as it does after an emergency stop or a protective stop. Look at the pendant."
    )]
    SpeedIsZero { name: String },
    #[error(
        "The speed signal {name} reads {reading}, which is not between zero and full speed. Correct its unit in cellpilot.toml."
    )]
    SpeedOutOfRange { name: String, reading: String },
    #[error("The run was not resumed, because it is paused for another reason. {why}")]
    OtherPause { why: String },
    #[error("Only a person can acknowledge this, and --yes cannot. {finding}")]
    NeedsPerson { finding: String },
    #[error("That is in effect, but it is not on the disk, so it may be lost: {cause}.")]
    NotStored { cause: String },
    #[error("{by} submitted this job and waits for just these values, so it cannot be changed. You can remove it.")]
    JobIsSubmitted { by: String },
    #[error("No job is waiting for its turn. Add one, or release one that is held.")]
    NoJobs,
    #[error("The next job, {name}, is not approved. Approve it, or hold it to let the others run.")]
    JobNotApproved { name: String },
    #[error("Run {run} was paused, stopped or broken off, so the jobs were not started.")]
    MayNotFollow { run: RunId },
    #[error("A job changed while you were approving it, so none is approved. Look at them again.")]
    JobsChangedWhileApproving,
    #[error("At most {MAX_JOBS} jobs can wait, so none was added. Split the sheet, or remove some jobs.")]
    TooManyJobs,
    #[error("No job was added. {why}")]
    UnfitJobs { why: String },
    #[error("The jobs keep their protocol. {why}")]
    UnfitVersion { why: String },
    #[error(
        "The clean-up has run since {name} broke off, so that cannot go on. Give its run up, and run the sample again as a new job."
    )]
    CleanedUp { name: String },
    #[error("{name} broke off too, and goes on with the others. Say how to continue run {run}, or give it up.")]
    Undecided { name: String, run: RunId },
    #[error("The simulator cannot take those values: {why}.")]
    NotSimulated { why: String },
    #[error("The run is stopping, so no job can follow it. Run the jobs once it has ended.")]
    Stopping,

    #[error("The queue is empty. Add a step first.")]
    EmptyQueue,
    #[error("The queue has errors. Mend them, and then approve it.")]
    HasErrors,
    #[error("There are no steps to run. Add a step, or enable one.")]
    NoSteps,
    #[error("The queue changed while you were approving it. Look at it again.")]
    ChangedWhileApproving,
    #[error(
        "Stop was pressed while the queue was being checked, so it was not run. Press Run again if you want it to."
    )]
    StoppedWhileChecking,
    #[error(transparent)]
    CannotContinue(#[from] CannotContinue),

    #[error("The proposal has errors, so the queue is unchanged.")]
    FaultyProposal { findings: Vec<Finding> },
    #[error("The queue has changed since it was read. Read it again, and repeat the change.")]
    OutdatedRevision,
    #[error("The queue has no row with the id {row}, so it is unchanged. Read the queue again.")]
    NoSuchRow { row: RowId },
    #[error("The agent's turn has ended, so that was not done. Ask it again.")]
    TurnEnded,
    #[error("Refused. {reason}")]
    Gate { reason: String },
    #[error("The request is empty. Type what the robot should do.")]
    EmptyRequest,
    #[error("The agent is still working on the last request. Wait for it, or press Interrupt.")]
    AgentBusy,
    #[error("The agent has ended after an internal error, which is in the log. Restart cellpilot to use it again.")]
    NoAgent,

    #[error(transparent)]
    File(#[from] FileError),
    #[error("{cause}")]
    History { cause: String },
    #[error("There is no run {run}. The history lists the runs' numbers.")]
    NoSuchRun { run: RunId },
    #[error("More than {most} runs fall in this span of time. Choose a shorter one.")]
    TooManyRuns { most: usize },
    #[error("Only the jobs of the latest removal can be put back, and only until cellpilot is closed.")]
    CannotRestore,
    #[error("There is no saved queue \"{name}\". The library lists their names.")]
    NoSuchQueue { name: String },
    #[error("That chat has been deleted. Choose another.")]
    NoSuchChat,
    #[error(transparent)]
    UnreadableChat(#[from] UnreadableChat),

    #[error(transparent)]
    Permit(#[from] PermitError),
    #[error(
        "A permit needs a client's name, 1 to {MOST_PERMITTED_RUNS} runs, and an end within the next {LONGEST_PERMIT_DAYS} days."
    )]
    PermitOutOfLimits,
    #[error(
        "The protocol or the cell changed while you were looking, or Stop was pressed, so no permit was given. Look again."
    )]
    PermitChanged,
    #[error("No permit can be given now. {why}")]
    NoPermitNow { why: String },
    #[error("No live permit has the number {id}. It may have ended already.")]
    NoSuchPermit { id: u64 },
    #[error("A client can have at most {most} submitted jobs that have not ended. Wait for one to end.")]
    TooManySubmitted { most: usize },

    #[error("The role {role:?} may not do that. Connect with a token of another role.")]
    NotAllowed { role: Role },
    #[error("{holder} is in control, so that was not done. Ask for control, or take it.")]
    NotInControl { holder: String },
    #[error(
        "That can be done only at the server's own computer, since it could make the server reach outside its project."
    )]
    OnlyAtServer,
    #[error("On a server, your name is that of your token. To change it, connect with another token.")]
    NameIsTheTokens,
    #[error("A manual control must be one step. Put a repeat, a call or a rack step in the queue.")]
    NotOneStep,
    #[error("The step or its warnings changed just as you pressed Run, so nothing was sent. Look at it again.")]
    ManualStepChanged,
    #[error("The cell does not know its tool. Say which is fitted, and then use the manual controls.")]
    ManualNeedsTool,
    #[error("{why}")]
    InsideStation { why: String },
    #[error("The jog was not sent. {why}")]
    NoJog { why: String },
    #[error("The message cannot be read: {cause}")]
    Malformed { cause: String },
    #[error("Too many commands came at once, so this one was not carried out. Wait a moment.")]
    TooFast,
    #[error(
        "The command was held up on its way, so it was not carried out. Look at the cell's state, and send it again."
    )]
    Late,
    #[error(
        "The connection to the server is lost, so the command was not sent. Send it again once the connection is back."
    )]
    NotSent,
    #[error(
        "The connection was lost before the server answered, so the command may have been carried out. It will not be sent again."
    )]
    AnswerLost,
    #[error("cellpilot has closed.")]
    Closed,
    #[error("The answer is not of the kind that was asked for.")]
    UnexpectedAnswer,
}

impl Refusal {
    /// Whether the refusal concerns only one client. All clients share the notice, so it never shows such a refusal.
    pub fn is_private(&self) -> bool {
        use Refusal::*;
        matches!(
            self,
            NotStored { .. }
                | NotAllowed { .. }
                | NotInControl { .. }
                | Malformed { .. }
                | TooFast
                | Late
                | NotSent
                | AnswerLost
        )
    }
}
