//! Everything that can happen to the core, and everything that it can ask for.

use super::{
    draft::Draft,
    robot::{EarlierSteps, GoalId, RobotEvent, RobotRequest},
    store::Write,
};
use crate::{
    cell::Poses,
    files::FileError,
    messages::{Answer, ForAgent, HistoryQuery, ProjectChange, ProjectQuery, Refusal, Request, Role},
    project::Settings,
    queue::{Plan, Queue, RunId, Scope},
};
use std::{fmt, sync::Arc};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientId(pub u64);

/// A client, as its connection describes it.
#[derive(Debug, Clone)]
pub struct Peer {
    pub id: ClientId,
    pub role: Role,
    pub name: Arc<str>,
}

/// Says where an answer goes: to which client, and under which of its numbers.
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
    /// The number is the ticket of the `Work`, by which a stale result is recognised.
    Worked(u64, WorkResult),
    FilesDone(Asker, Result<Answer, Refusal>),
    SettingsSaved(Box<Settings>),
    Poses(Result<Poses, FileError>),
    Stored(GoalId),
    HistoryChanged,
    StoreFailed(String),
    /// All that had failed to be written has now been.
    StoreMended,
    Tick,
    Panicked,
    Closing,
}

/// None of these blocks the loop.
#[derive(Debug)]
pub enum Effect {
    Robot(RobotRequest),
    Write(Write),
    /// Asks for `Input::Stored` once every earlier write is durable.
    Flush(GoalId),
    /// This replaces any earlier work that has not begun.
    Work(Work),
    Files(Asker, FileTask),
    Answer(Asker, Result<Answer, Refusal>),
    TellAgent(ForAgent),
    Close,
}

#[derive(Debug)]
pub enum FileTask {
    History(HistoryQuery),
    Project(ProjectQuery),
    Change(ProjectChange),
}

/// Planning that is done off the loop, because a long queue takes long and Stop must not wait for it.
pub struct Work {
    pub(super) ticket: u64,
    pub(super) task: Box<dyn FnOnce() -> WorkResult + Send>,
}

impl Work {
    pub fn run(self) -> Input {
        Input::Worked(self.ticket, (self.task)())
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
}

/// The rest of an unfinished run, made again from its stored queue.
#[derive(Debug)]
pub struct RestOfRun {
    pub id: RunId,
    pub queue: Queue,
    pub scope: Scope,
    /// What a new simulator has to be told of the run.
    pub earlier: Option<EarlierSteps>,
    /// Whether the draft holds another queue.
    pub replaces_other: bool,
}
