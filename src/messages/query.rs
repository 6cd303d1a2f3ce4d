//! These messages ask the supervisor to read the history, or to read or change the project's files. The answers to all
//! commands are here too.

use super::RosGraph;
use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{As, DisplayFromStr};

use super::{CellAndLink, JobId, Ledger, Recording, Refusal, Report, RunRecord, RunSummary, SampleMove, SampleRecord};
use crate::{
    cell::PoseEdit,
    chat::{Chat, ChatId, ChatSummary},
    files::FileError,
    image::Image,
    project::{SettingChange, StationEdit},
    queue::{ColumnRoles, Queue, RunId, Unfinished},
    sheet::Sheet,
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum HistoryQuery {
    /// The newest runs that hold this text.
    Runs {
        search: String,
        limit: u32,
        /// The id of the only cell whose runs are wanted.
        #[serde(default)]
        cell: Option<String>,
    },
    Run(RunId),
    /// The picture that was kept with a step, which counts from 1.
    Image {
        run: RunId,
        step: usize,
    },
    /// The joints and the signals during a run. It is empty if they are not kept.
    Recording(RunId),
    Ledger(CellAndLink),
    /// What happened in this span of time on every cell, and what still waits.
    Report {
        #[serde(with = "As::<DisplayFromStr>")]
        #[schemars(with = "String")]
        since: Timestamp,
        #[serde(with = "As::<DisplayFromStr>")]
        #[schemars(with = "String")]
        until: Timestamp,
    },
    /// The record of each sample that has been worked on, removed or left waiting since this time, on every cell.
    Samples {
        #[serde(with = "As::<DisplayFromStr>")]
        #[schemars(with = "String")]
        since: Timestamp,
    },
    /// The same for one cell and link, from no more than its newest runs.
    NewestSamples {
        of: CellAndLink,
        #[serde(with = "As::<DisplayFromStr>")]
        #[schemars(with = "String")]
        since: Timestamp,
        most_runs: u32,
    },
    /// Reads the whole database, and is refused if it is damaged.
    CheckPages,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum ProjectQuery {
    Library,
    /// A queue of the library, by its name there.
    SavedQueue(String),
    /// The same, as the text of its file.
    SavedText(String),
    /// The sheet that lies beside this queue of the library.
    SheetOf(String),
    /// The queues and settings that name this pose.
    UsersOfPose(String),
    /// The unit of each output that the cell's steps can give.
    Outputs,
    Chats,
    Chat(ChatId),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum ProjectChange {
    Poses(Vec<PoseEdit>),
    /// Changes the settings. Those for the agent take effect at once, and the rest at the next `Reload`.
    Settings(Vec<SettingChange>),
    /// Reads the settings and the cell file again, and connects to the cell anew. It is refused while anything runs.
    Reload,
    /// Adds this TOML to the end of the settings, and then reloads.
    AddToSettings(String),
    /// Changes a station in the settings. It takes effect at once, and the cell stays connected.
    Station(Box<StationEdit>),
    /// Saves a queue in the library. Unless `replaces` is set, it is refused if the name is taken.
    SaveQueue {
        name: String,
        queue: Box<Queue>,
        replaces: bool,
    },
    /// Adds to what a protocol of the library knows of sheets' columns, and changes nothing else in it.
    RememberColumns {
        name: String,
        roles: ColumnRoles,
    },
    RenameQueue {
        name: String,
        stem: String,
    },
    DeleteQueue {
        name: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SavedQueue {
    /// The queue's path within the library, without `.json`.
    pub name: String,
    pub path: PathBuf,
    pub summary: Result<QueueSummary, FileError>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QueueSummary {
    pub run_name: Option<String>,
    pub start_tool: String,
    pub rows: usize,
    /// How many steps it expands to. That is not known if it has errors, or needs values.
    pub steps: Option<usize>,
    pub parameters: Vec<String>,
    /// A sheet of the same name beside the file.
    pub sheet: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LedgerReport {
    pub ledger: Ledger,
    pub unfinished: Vec<Unfinished>,
    /// The history of the ledger's samples, oldest first.
    pub moves: Vec<SampleMove>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum Answer {
    Done,
    RunStarted(RunId),
    JobsAdded(usize),
    Submitted(JobId),
    Text(String),
    Sheet(Box<Sheet>),
    /// A run was requested, and the operator has to be asked for this reason.
    OperatorDecides(String),
    Runs(Vec<RunSummary>),
    Run(Arc<RunRecord>),
    Image(Arc<Image>),
    Recording(Arc<Recording>),
    Ledger(LedgerReport),
    Report(Arc<Report>),
    Samples(Arc<Vec<SampleRecord>>),
    Library(Vec<SavedQueue>),
    Queue(Box<Queue>),
    Names(Vec<String>),
    Units(std::collections::BTreeMap<String, String>),
    Chats(Vec<ChatSummary>),
    Chat(Box<Chat>),
    /// The file that was changed.
    Path(PathBuf),
    Graph(Arc<RosGraph>),
}

/// Lets a client take the value that it asked for out of an answer.
macro_rules! values_in_answers {
    ($($variant:ident: $value:ty),*) => {$(
        impl TryFrom<Answer> for $value {
            type Error = Refusal;

            fn try_from(answer: Answer) -> Result<Self, Refusal> {
                if let Answer::$variant(value) = answer { Ok(value) } else { Err(Refusal::UnexpectedAnswer) }
            }
        }
    )*};
}

values_in_answers!(
    Runs: Vec<RunSummary>, Run: Arc<RunRecord>, Image: Arc<Image>, Recording: Arc<Recording>, Ledger: LedgerReport, Library: Vec<SavedQueue>,
    Queue: Box<Queue>, Names: Vec<String>, Chats: Vec<ChatSummary>, Chat: Box<Chat>, Path: PathBuf,
    Report: Arc<Report>, Samples: Arc<Vec<SampleRecord>>, Sheet: Box<Sheet>, Submitted: JobId, Graph: Arc<RosGraph>
);

impl TryFrom<Answer> for () {
    type Error = Refusal;

    fn try_from(_: Answer) -> Result<Self, Refusal> {
        Ok(())
    }
}
