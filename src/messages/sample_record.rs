//! A sample's record says what really happened to it, across all its runs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{GivenValue, RunEvent};
use crate::{project::Output, queue::RunId, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It got what was approved.
    Done,
    Deviated,
    /// Its last run broke off.
    Failed,
    Skipped,
    #[default]
    NotRun,
    UnderWay,
}

impl Verdict {
    const ALL: [Self; 6] = [Self::Done, Self::Deviated, Self::Failed, Self::Skipped, Self::NotRun, Self::UnderWay];

    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Deviated => "deviated",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::NotRun => "not_run",
            Self::UnderWay => "under_way",
        }
    }

    pub fn in_words(self) -> String {
        self.name().replace('_', " ")
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SampleRecord {
    pub id: String,
    pub cell: String,
    pub link: String,
    /// Where the ledger last had it.
    pub place: Option<String>,
    pub verdict: Verdict,
    /// Why it failed, was skipped or was removed from the list.
    pub why: Option<String>,
    pub values: Vec<GivenValue>,
    pub notes: String,
    /// The latest output of each name.
    pub outputs: Vec<Output>,
    pub stays: Vec<SampleStay>,
    pub deviations: Vec<String>,
    pub runs: Vec<RunId>,
    /// Its edits, corrections, retries, pauses and ends, oldest first.
    pub events: Vec<RunEvent>,
    /// The run and the step of each picture. A step counts from 1.
    pub pictures: Vec<(RunId, usize)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SampleStay {
    pub place: String,
    /// The place's station, or the place itself if it has none.
    pub station: String,
    pub since: String,
    pub seconds: f64,
    pub planned_seconds: Option<f64>,
    pub is_over: bool,
    /// The lowest and the highest reading of each signal, at the ends of its own steps during the stay.
    pub signals: BTreeMap<String, (f64, f64)>,
}

impl SampleRecord {
    /// Whether the next shift must be told of it. A job that just waits is no news.
    pub fn stands_out(&self) -> bool {
        self.why.is_some() || !self.deviations.is_empty()
    }

    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        self.why.iter().chain(&self.deviations).map(String::as_str)
    }

    /// The record as `cellpilot samples --json` prints it.
    pub fn as_data(&self) -> Value {
        let mut data = json!(self);
        data["outputs"] = Output::as_data(&self.outputs);
        data["values"] = self.values.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
        data
    }

    /// Counts the verdicts, as in "13 samples: 10 done, 2 deviated, 1 not run."
    pub fn tally(samples: &[Self]) -> String {
        let counts = Verdict::ALL.map(|verdict| (samples.iter().filter(|it| it.verdict == verdict).count(), verdict));
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} {}", it.in_words()));
        format!("{}: {}.", text::count(samples.len(), "sample"), text::list(counts))
    }
}

impl SampleStay {
    pub fn in_words(&self) -> String {
        let so_far = if self.is_over { "" } else { " so far" };
        let planned = self.planned_seconds.map(|it| format!(", against about {} planned", text::duration(it)));
        format!("{} at {}{so_far}{}", text::duration(self.seconds), self.place, planned.unwrap_or_default())
    }
}
