//! These types describe permits, and the jobs that scripts submit to run under them.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{JobId, Outcome};
use crate::{
    project::Output,
    queue::{Bounds, Digest, Finding, Queue, RunId, Values},
    text,
};

pub const MOST_PERMITTED_RUNS: u32 = 10_000;
pub const LONGEST_PERMIT_DAYS: i64 = 7;

#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PermitTerms {
    /// The name of a saved queue.
    pub protocol: String,
    /// The name of the client's token.
    pub client: String,
    pub bounds: Bounds,
    pub runs: u32,
    #[serde_as(as = "DisplayFromStr")]
    pub until: Timestamp,
}

/// What an operator saw and agreed to. The supervisor gives the permit only if it finds the same.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PermitConsent {
    pub terms: PermitTerms,
    pub digest: Digest,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LivePermit {
    /// Counts from 1 at each start.
    pub id: u64,
    pub terms: PermitTerms,
    /// The bounds of every parameter, in words.
    pub bounds: Vec<String>,
    pub digest: Digest,
    pub runs_left: u32,
    pub given_by: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Permits {
    pub live: Vec<LivePermit>,
    /// Why the most recently ended permit ended. A new permit clears this.
    pub last_end: Option<String>,
}

impl LivePermit {
    pub fn in_words(&self) -> String {
        let PermitTerms { protocol, client, until, .. } = &self.terms;
        let bounds = if self.bounds.is_empty() { String::new() } else { format!(" ({})", text::list(&self.bounds)) };
        let (times, until) = (text::count(self.runs_left as usize, "more time"), text::local_time(&until.to_string()));
        format!("{client} may run {protocol}{bounds} {times} without asking, until {until}.")
    }
}

/// One job, whose sender waits for its end.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Submission {
    pub file: QueueFile,
    #[serde(default)]
    pub values: Values,
    /// The sample's name, which is empty if it has none.
    #[serde(default)]
    pub sample: String,
}

/// A queue or a protocol, sent as the text of its file. It is parsed as it arrives, and not on the supervisor's loop.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct QueueFile {
    queue: Queue,
    digest: Digest,
}

impl QueueFile {
    /// Returns the queue and its content digest.
    pub fn into_parts(self) -> (Queue, Digest) {
        (self.queue, self.digest)
    }
}

impl From<Queue> for QueueFile {
    fn from(queue: Queue) -> Self {
        Self { digest: queue.content_digest(), queue }
    }
}

impl TryFrom<String> for QueueFile {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Queue::parse(&text).map(Self::from).map_err(|error| format!("the queue cannot be used: {error}"))
    }
}

impl From<QueueFile> for String {
    fn from(file: QueueFile) -> Self {
        file.queue.to_text()
    }
}

/// What has become of a submitted job. Only its sender is told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobNews {
    pub job: JobId,
    /// `simulator`, or `ros` for the real robot.
    #[serde(default)]
    pub link: String,
    #[serde(flatten)]
    pub state: SubmittedState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum SubmittedState {
    /// The job waits for a person, for this reason.
    Waiting {
        why: Arc<str>,
    },
    Running {
        run: RunId,
        digest: String,
    },
    Ended {
        run: RunId,
        digest: String,
        outcome: Outcome,
        completed: usize,
        total: usize,
        error: Option<String>,
        #[serde(default)]
        outputs: Vec<Output>,
    },
    /// The job has left the list without a run.
    Dropped {
        why: String,
    },
}
