//! The agent cannot change jobs, the sheet or the project's files. It shows the operator such a change, and the
//! operator's own client makes it if they accept.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, JobEdit, JobId, ProjectChange, Snapshot};
use crate::{queue::JobDetails, sheet::Sheet};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// All that it changes, in words.
    pub lines: Vec<String>,
    pub edits: Vec<ChangeEdit>,
    /// How things stood when the lines were written. If one of these no longer holds, nothing is done.
    pub expected: Vec<Expected>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum Expected {
    WaitingJob(JobId, Arc<JobDetails>),
    /// The text of a saved queue, or None if there is none of that name.
    SavedQueue(String, Option<String>),
    Sheet(Arc<Sheet>),
    StationOffset(String, [f64; 3]),
}

impl Expected {
    pub fn holds_in(&self, state: &Snapshot) -> bool {
        let target = &state.plan.target;
        match self {
            Self::WaitingJob(id, details) => {
                state.jobs.get(*id).is_some_and(|job| job.is_waiting() && job.details == *details)
            }
            Self::SavedQueue(name, text) => target.library.text_of(name) == text.as_deref(),
            Self::Sheet(sheet) => {
                state.sheet.as_ref().is_some_and(|now| now.rows == sheet.rows && now.roles == sheet.roles)
            }
            Self::StationOffset(name, offset) => {
                target.cell.station_named(name).is_some_and(|it| it.offset().to_array() == *offset)
            }
        }
    }
}

/// These are the only commands that accepting can send. None of them approves or starts anything.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum ChangeEdit {
    Jobs(JobEdit),
    Project(ProjectChange),
    Sheet(Arc<Sheet>),
}

impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        self.lines == other.lines
    }
}

impl From<ChangeEdit> for Command {
    fn from(edit: ChangeEdit) -> Self {
        match edit {
            ChangeEdit::Jobs(edit) => Self::EditJobs(edit),
            ChangeEdit::Project(change) => Self::ChangeProject(change),
            ChangeEdit::Sheet(sheet) => Self::AttachSheet(Some(sheet)),
        }
    }
}
