//! These types list everything that can happen to the core, and everything that the core can ask for.

use super::{
    draft::Draft,
    robot::{EarlierSteps, GoalId, RobotEvent, RobotRequest},
    store::Write,
};
use crate::{
    cell::{Cell, Poses},
    files::FileError,
    messages::{
        Alert, Answer, ClientId, ForAgent, HistoryQuery, JobId, JobNews, Peer, PermitConsent, ProjectChange,
        ProjectQuery, Refusal, Request,
    },
    project::Settings,
    queue::{Coverage, JobCheck, Library, Plan, Queue, RunId, Scope, Target},
};
use std::path::PathBuf;
use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

/// Says where an answer goes: to which client, and under which request id.
#[derive(Debug, Clone)]
pub struct Asker {
    pub peer: Peer,
    pub id: u64,
}

#[derive(Debug)]
pub enum Input {
    Joined(Peer),
    Left(Peer),
    Request(Peer, Request),
    Robot(RobotEvent),
    /// A `Work` has finished. The number is its ticket, by which a stale result is recognised.
    Worked(u64, WorkResult),
    /// The answer to a command that had to wait for the disk. It changes no state.
    LateAnswer(Asker, Result<Answer, Refusal>),
    SettingsSaved(Box<Settings>),
    /// The settings and the cell file have been read again, at this client's request.
    Reloaded(Asker, Box<Reloaded>),
    /// A station has been changed at this client's request. Only the stations are taken from what was read.
    StationsChanged(Asker, Box<Reloaded>),
    Poses(Result<Poses, FileError>),
    Library(Library),
    Stored(GoalId),
    HistoryChanged,
    StoreFailed(String),
    /// Everything that could not be written earlier has been written.
    StoreMended,
    /// How the latest post to a webhook went. `name` is that of its variable.
    Webhook {
        name: String,
        failure: Option<String>,
    },
    Tick,
    Panicked,
    Closing,
}

/// What the core asks the shell to do. No effect blocks the loop.
#[derive(Debug)]
pub enum Effect {
    Robot(RobotRequest),
    Write(Write),
    /// Asks for `Input::Stored` once every earlier write is durable.
    Flush(GoalId),
    /// Hands work to its lane's worker thread. It replaces any earlier work of that lane that has not begun.
    Work(Work),
    Files(Asker, FileTask),
    Answer(Asker, Result<Answer, Refusal>),
    /// The answer goes out when the writes that come with it are durable. If they fail, a refusal does.
    AnswerOnceStored(Asker, Answer),
    TellAgent(ClientId, ForAgent),
    TellSubmitter(ClientId, JobNews),
    Alert(Alert),
    /// Drops the robot and connects to it anew. A simulator begins again, with this tool and the target's deck.
    Reconnect {
        target: Target,
        settings: Box<Settings>,
        tool: Option<String>,
    },
    Close,
}

#[derive(Debug)]
pub enum FileTask {
    History(HistoryQuery),
    Project(ProjectQuery),
    Change(ProjectChange),
    Survey,
}

#[derive(Debug)]
pub struct Reloaded {
    pub settings: Settings,
    pub cell: Cell,
    pub file: PathBuf,
}

/// Planning that is done off the loop, because a long queue takes long and Stop must not wait for it.
pub struct Work {
    pub lane: Lane,
    pub ticket: u64,
    pub(super) task: WorkFn,
}

pub type WorkFn = Box<dyn FnOnce() -> WorkResult + Send>;

/// The draft and the list of jobs each have a worker, so that checking a long one never holds up the other.
#[derive(Debug, Clone, Copy)]
pub enum Lane {
    Draft,
    Jobs,
}

impl Work {
    pub fn run(self) -> Input {
        let Self { lane, ticket, task } = self;
        Input::Worked(ticket, catch_unwind(AssertUnwindSafe(task)).unwrap_or(WorkResult::Panicked(lane)))
    }
}

impl fmt::Debug for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "work {}", self.ticket)
    }
}

#[derive(Debug)]
pub enum WorkResult {
    Checked(Arc<Plan>),
    /// The draft as it is with a proposal taken in.
    Proposed(Result<Box<Draft>, Refusal>),
    Continued(Result<Box<RestOfRun>, Refusal>),
    Jobs(JobWork),
    Permit(Result<Box<PermitRequest>, Refusal>),
    Panicked(Lane),
}

/// The result of work on the list.
#[derive(Debug)]
pub enum JobWork {
    /// The checks that are new, each with its job's index in the list.
    Checked(Vec<(usize, Arc<JobCheck>)>),
    Planned(PlannedJob),
}

/// The plan of the job whose turn has come.
#[derive(Debug)]
pub struct PlannedJob {
    pub id: JobId,
    pub plan: Arc<Plan>,
    pub shape: u64,
    /// Whether its moves to and from the live runs' poses touch nothing new.
    pub is_clear: bool,
}

/// An operator's consent to a permit, with what the worker found that it covers.
#[derive(Debug)]
pub struct PermitRequest {
    pub(super) consent: PermitConsent,
    pub(super) coverage: Coverage,
    pub(super) by: String,
    /// How often all permits had been ended when the consent came.
    pub(super) times_all_ended: u64,
}

/// The rest of an unfinished run, made again from its stored queue.
#[derive(Debug)]
pub struct RestOfRun {
    pub id: RunId,
    pub skips: bool,
    pub queue: Queue,
    pub scope: Scope,
    /// What a new simulator has to be told of the run.
    pub earlier: Option<EarlierSteps>,
    /// Whether the draft holds a different queue, which this one will replace.
    pub replaces_other: bool,
}
