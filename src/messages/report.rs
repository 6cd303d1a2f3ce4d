//! A report holds what one shift has to tell the next. The module `report` turns it into a page and a table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{base64::Base64, serde_as};

use super::{GivenValue, RunEvent, RunSummary, SampleMove, SampleRecord, StepState};
use crate::project::Output;

/// Times are RFC 3339, in UTC.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub since: String,
    pub until: String,
    pub made_at: String,
    /// A real cell comes before any simulator, and the two are never mixed.
    pub cells: Vec<CellReport>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CellReport {
    pub cell: String,
    pub link: String,
    #[serde(default)]
    pub records: Vec<SampleRecord>,
    pub runs: Vec<ReportedRun>,
    /// What happened outside the runs: corrections, settled doubts, halts of the list and overstays.
    pub events: Vec<RunEvent>,
    /// This and the fields below say how things stand as the report is made, whatever its span.
    pub doubts: Vec<String>,
    /// The latest move of each sample that the ledger has.
    pub samples: Vec<SampleMove>,
    pub unfinished: Vec<String>,
    pub waiting: Vec<WaitingJob>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReportedRun {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub continues: Option<i64>,
    #[serde(default)]
    pub notes_by: String,
    pub values: Vec<GivenValue>,
    #[serde(default)]
    pub outputs: Vec<Output>,
    pub warnings: Vec<String>,
    pub events: Vec<RunEvent>,
    pub moves: Vec<SampleMove>,
    /// The lowest and the highest reading of each signal at the ends of the steps.
    pub signals: BTreeMap<String, (f64, f64)>,
    pub signal_units: BTreeMap<String, String>,
    /// The time that the run's longest wait really took, pauses included.
    pub longest_wait_seconds: Option<f64>,
    pub pictures: usize,
    /// The steps that were begun. Of a very long run, only some are here.
    pub steps: Vec<ReportedStep>,
    pub steps_left_out: usize,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReportedStep {
    pub number: String,
    pub title: String,
    pub state: StepState,
    pub started_at: Option<String>,
    /// For a wait, this is the time that really passed.
    pub seconds: Option<f64>,
    pub signals: BTreeMap<String, serde_json::Value>,
    /// The picture that was kept with the step, unless the report has no more room for pictures.
    #[serde_as(as = "Option<Base64>")]
    pub png: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitingJob {
    pub name: String,
    pub protocol: Option<String>,
    pub is_held: bool,
    pub values: Vec<GivenValue>,
    pub notes: String,
}
