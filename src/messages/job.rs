//! These types describe one job.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::{
    queue::{Digest, Finding, JobCheck, JobDetails, RunId},
    schedule::Work,
};

/// How a job came to be run. Every run is of a job, and the history keeps this with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobSource {
    Draft,
    List,
    Script,
    Manual,
    /// The rest of a job whose run broke off.
    Continuation,
}

impl JobSource {
    /// The names are a stored format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::List => "list",
            Self::Script => "script",
            Self::Manual => "manual",
            Self::Continuation => "continuation",
        }
    }
}

/// Identifies a job. An id is never reused, even after a restart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct JobId(pub u64);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Job {
    pub id: JobId,
    /// A key of the list's `protocols`.
    pub protocol: JobId,
    pub details: Arc<JobDetails>,
    /// The list passes over a job that is held.
    pub is_held: bool,
    pub is_approved: bool,
    /// The result of its last check, which is None until it has had one.
    pub check: Option<Arc<JobCheck>>,
    /// Its latest run, which is None while it waits.
    pub attempt: Option<Attempt>,
    /// This is set if a script submitted the job. Such a job is not stored, since no script waits for it after a
    /// restart.
    pub submitted: Option<Arc<Submitted>>,
    /// It was last approved to run one at a time. The next approval begins with that choice.
    #[serde(default)]
    pub is_alone: bool,
    /// Its protocol was replaced after it began. Its values are then all that it ran with, and no default applies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_older_protocol: bool,
    /// This is set while it is in line again, or running, as the rest of a run that broke off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<JobRest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct JobRest {
    pub attempt: Attempt,
    /// Whether the step at which that broke off is left out.
    pub skips: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Submitted {
    pub by: Arc<str>,
    /// Why no permit starts it, while it waits for a person.
    pub why_it_waits: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub run: RunId,
    /// This is None while the run is live.
    pub outcome: Option<Outcome>,
    pub completed: usize,
    pub total: usize,
    #[serde(default)]
    pub has_deviated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SeenJob {
    pub id: JobId,
    pub digest: Digest,
    pub findings: Vec<Finding>,
}

impl Job {
    pub fn new(id: JobId, protocol: JobId, details: Arc<JobDetails>) -> Self {
        Self {
            id,
            protocol,
            details,
            is_held: false,
            is_approved: false,
            check: None,
            attempt: None,
            submitted: None,
            is_alone: false,
            has_older_protocol: false,
            rest: None,
        }
    }

    /// Whether the job is in line to run: it is waiting, and is not held.
    pub fn is_in_line(&self) -> bool {
        self.is_waiting() && !self.is_held
    }

    /// What it needs of the arm and the places, if it may overlap with other jobs.
    pub fn work(&self) -> Option<&Arc<Work>> {
        self.check.as_ref()?.work.as_ref().filter(|_| self.may_overlap())
    }

    /// A set-up or a clean-up concerns every sample, and a script waits for its job alone.
    pub fn may_overlap(&self) -> bool {
        self.rest.is_some()
            || !(self.details.runs_once() || self.submitted.is_some() || (self.is_alone && self.is_approved))
    }

    pub fn is_waiting(&self) -> bool {
        self.attempt.is_none()
    }

    pub fn is_running(&self) -> bool {
        self.attempt.is_some_and(|attempt| attempt.outcome.is_none())
    }

    /// Where the job stands, in a word or two.
    pub fn state(&self) -> &'static str {
        match (self.attempt, &self.check) {
            (Some(attempt), _) => attempt.outcome.map_or("running", Outcome::name),
            _ if self.is_held => "held",
            (_, None) => "being checked",
            (_, Some(check)) if check.digest.is_none() => "has errors",
            _ if self.is_approved => "approved",
            _ => "needs approval",
        }
    }

    /// The state as a person is shown it. A job that succeeded with a deviation is `deviated`.
    pub fn standing(&self) -> &'static str {
        super::standing(self.state(), self.attempt.is_some_and(|attempt| attempt.has_deviated))
    }

    /// What an approver of this job agrees to. It is None if the job does not wait, has errors or is not checked yet.
    pub fn as_seen(&self) -> Option<SeenJob> {
        let check = self.check.as_ref().filter(|_| self.is_waiting())?;
        Some(SeenJob { id: self.id, digest: check.digest?, findings: check.findings.clone() })
    }
}
