//! A past run, as its journal tells it.

use serde::Serialize;
use serde_json::Value;

use super::{Entry, RunId, StepState};
use crate::{
    steps::{Reading, Step},
    text,
};

#[derive(Debug, Clone, Serialize)]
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

#[derive(Debug, Clone, Default, Serialize)]
pub struct StepRecord {
    pub number: String,
    pub title: String,
    pub state: StepState,
    pub started_at: Option<String>,
    pub seconds: Option<f64>,
    pub error: Option<String>,
    pub detected_position: Vec<Option<f64>>,
    pub detected_orientation: Vec<Option<f64>>,
    /// The exact goal, on the first step that it held.
    pub goal: Option<Value>,
    /// Of a declared step.
    pub reply: Option<Value>,
    /// If a picture was kept with it, how old that was.
    pub image_age_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct JournalLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunRecord {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub warnings: Vec<String>,
    pub queue: Value,
    pub steps: Vec<StepRecord>,
    pub journal: Vec<JournalLine>,
}

/// What a list calls a run.
pub fn run_title<'a>(request: Option<&'a str>, name: Option<&'a str>, proposed_by: &'a str) -> &'a str {
    request.or(name).unwrap_or(proposed_by).lines().next().unwrap_or_default()
}

impl RunSummary {
    pub fn title(&self) -> &str {
        run_title(self.request.as_deref(), self.name.as_deref(), &self.proposed_by)
    }
}

impl RunRecord {
    /// Labelled, for showing above the steps.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let run = &self.summary;
        let facts = [
            ("Cell", format!("{} ({})", run.cell, run.link)),
            ("Request", run.request.clone().unwrap_or_default()),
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

pub(super) fn replay(titles: Vec<(String, String)>, journal: &[JournalLine]) -> Vec<StepRecord> {
    let mut steps: Vec<_> =
        titles.into_iter().map(|(number, title)| StepRecord { number, title, ..Default::default() }).collect();
    let settle = |steps: &mut [StepRecord], state| {
        steps.iter_mut().filter(|step| step.state == StepState::Running).for_each(|step| step.state = state);
    };
    for JournalLine { at, entry } in journal {
        let from = |step: &usize| step.saturating_sub(1).min(steps.len());
        match entry {
            Entry::Sending { step, count, goal } => {
                let first = from(step);
                for (index, step) in steps[first..].iter_mut().take(*count).enumerate() {
                    (step.state, step.goal) = (StepState::Running, (index == 0).then(|| goal.clone()));
                }
            }
            Entry::NotSent { .. } | Entry::Rejected { .. } => settle(&mut steps, StepState::NotRun),
            Entry::StepStarted { step } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    (step.state, step.started_at) = (StepState::Running, Some(at.clone()));
                }
            }
            Entry::StepEnded { step, state, seconds } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    (step.state, step.seconds) = (*state, *seconds);
                }
            }
            Entry::ImageKept { step, age_seconds } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    step.image_age_seconds = Some(*age_seconds);
                }
            }
            Entry::Result { step, error, completed_steps, detected_position, detected_orientation, reply, .. } => {
                let first = from(step);
                let tasks = steps
                    .get(first)
                    .and_then(|step| step.goal.as_ref()?["tasks"].as_array().cloned())
                    .unwrap_or_default();
                // A batch has one result: its error is of the step it reached, its pose of the last step that looked.
                let reached = usize::try_from(*completed_steps).unwrap_or(0).min(tasks.len().saturating_sub(1));
                let looked = tasks
                    .iter()
                    .take(if error.is_empty() { tasks.len() } else { reached })
                    .rposition(|task| sent_step_is(task, |step| step.uses_camera()));
                if let Some(step) = steps.get_mut(first + reached) {
                    step.reply.clone_from(reply);
                    step.error = Some(error.clone()).filter(|error| !error.is_empty());
                }
                if let Some(step) = steps.get_mut(first + looked.unwrap_or(reached)) {
                    step.detected_position.clone_from(detected_position);
                    step.detected_orientation.clone_from(detected_orientation);
                }
            }
            Entry::Ended { outcome: super::Outcome::Unknown, .. } => settle(&mut steps, StepState::Unknown),
            Entry::Ended { .. } => settle(&mut steps, StepState::NotRun),
            _ => {}
        }
    }
    steps
}

/// Asks something of a step as the journal has it in a goal.
pub(super) fn sent_step_is(task: &Value, question: impl Fn(&dyn Step) -> bool) -> bool {
    task.as_object().is_some_and(|task| Reading::of(task).built_in().is_some_and(question))
}
