//! These types describe a past run, as its journal tells it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entry, StepState};

use crate::{queue::RunId, text};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub id: RunId,
    /// An `Outcome`'s name, or `running`.
    pub outcome: String,
    pub completed: usize,
    pub total: usize,
    pub name: Option<String>,
    pub request: Option<String>,
    pub started_at: String,
    pub ended_at: Option<String>,
    pub error: Option<String>,
    pub link: String,
    pub cell: String,
    pub proposed_by: String,
    pub approved_by: String,
    pub approved_at: String,
    pub digest: String,
    pub notes: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StepRecord {
    pub number: String,
    pub title: String,
    pub state: StepState,
    pub started_at: Option<String>,
    pub seconds: Option<f64>,
    pub error: Option<String>,
    pub detected_position: Vec<Option<f64>>,
    pub detected_orientation: Vec<Option<f64>>,
    /// The exact goal that was sent. Only the first of the goal's steps has it.
    pub goal: Option<Value>,
    /// The server's reply, if this is a declared step.
    pub reply: Option<Value>,
    /// The age of the camera picture that was kept with this step, if one was kept.
    pub image_age_seconds: Option<f64>,
    /// How often the step was tried again.
    #[serde(default)]
    pub retries: u32,
    /// For a wait, the time that really passed, pauses included.
    pub waited_seconds: Option<f64>,
    /// What the cell's signals read as the step ended.
    #[serde(default)]
    pub signals: std::collections::BTreeMap<String, Option<f64>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JournalLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRecord {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub warnings: Vec<String>,
    pub queue: Value,
    pub steps: Vec<StepRecord>,
    pub journal: Vec<JournalLine>,
}

/// Returns the title under which a list shows a run.
pub fn run_title<'a>(request: Option<&'a str>, name: Option<&'a str>, proposed_by: &'a str) -> &'a str {
    request.or(name).unwrap_or(proposed_by).lines().next().unwrap_or_default()
}

impl RunSummary {
    pub fn title(&self) -> &str {
        run_title(self.request.as_deref(), self.name.as_deref(), &self.proposed_by)
    }
}

impl RunRecord {
    fn values_in_words(&self) -> String {
        let values = self.queue["parameter_values"].as_object().into_iter().flatten();
        let unit = |name: &str| self.queue["parameters"][name]["unit"].as_str().unwrap_or_default();
        text::list(values.map(|(name, value)| match value.as_f64() {
            Some(number) => format!("{name} {}", text::quantity(number, unit(name))),
            None => format!("{name} {}", text::plain(value)),
        }))
    }

    /// Returns the run's facts with their labels, for showing above the steps.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let run = &self.summary;
        let facts = [
            ("Cell", format!("{} ({})", run.cell, run.link)),
            ("Request", run.request.clone().unwrap_or_default()),
            ("Values", self.values_in_words()),
            ("Proposed by", run.proposed_by.clone()),
            ("Approved by", format!("{} at {}", run.approved_by, text::local_time(&run.approved_at))),
            ("Digest", run.digest.clone()),
            ("Warnings", self.warnings.join(" ")),
            ("Error", run.error.clone().unwrap_or_default()),
            ("Notes", run.notes.clone()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}
