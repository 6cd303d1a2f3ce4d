//! These types describe a past run, as its journal tells it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entry, Job, JobId, JobList, Outcome, StepState, Verdict};

use crate::{
    project::Output,
    queue::{Decision, RunId},
    text,
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    /// The name that the cell had then, and its id.
    pub cell: String,
    #[serde(default)]
    pub cell_id: String,
    pub proposed_by: String,
    pub approved_by: String,
    pub approved_at: String,
    pub digest: String,
    pub notes: String,
    /// The name of the sample that the run was for, if it was for one.
    pub sample: Option<String>,
    /// The job that the run is an attempt at, and the name of a `JobSource`. Runs of earlier releases may lack both.
    #[serde(default)]
    pub job: Option<JobId>,
    #[serde(default)]
    pub source: Option<String>,
    /// How it, and the runs that it continues, differed from what was approved.
    #[serde(default)]
    pub deviations: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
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
    pub signals: std::collections::BTreeMap<String, Value>,
    #[serde(default)]
    pub outputs: Vec<Output>,
    /// For a test, the branch that it chose and the value that decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JournalLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunRecord {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub warnings: Vec<String>,
    pub queue: Value,
    pub steps: Vec<StepRecord>,
    pub journal: Vec<JournalLine>,
    /// Whether the cell's results can hold a detected pose.
    #[serde(default)]
    pub has_detections: bool,
}

/// Something that happened in a run, other than a step that went as planned.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunEvent {
    pub at: String,
    pub words: String,
}

/// The value that a parameter had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GivenValue {
    pub name: String,
    pub value: Value,
    pub unit: String,
}

impl JournalLine {
    /// Its time, in milliseconds since 1970.
    pub fn milliseconds(&self) -> i64 {
        self.at.parse::<jiff::Timestamp>().unwrap_or_default().as_millisecond()
    }
}

impl GivenValue {
    /// The values in a queue file, with the default of each parameter that was given none.
    pub fn all_in(queue: &Value) -> Vec<Self> {
        let given = |(name, parameter): (&String, &Value)| {
            let value = queue["parameter_values"].get(name).or(parameter.get("default"))?.clone();
            Some(Self { name: name.clone(), value, unit: parameter["unit"].as_str().unwrap_or_default().into() })
        };
        queue["parameters"].as_object().into_iter().flatten().filter_map(given).collect()
    }

    pub fn of_job(list: &JobList, job: &Job) -> Vec<Self> {
        Self::all_in(&list.protocol_of(job).queue.of_job(&job.details).to_json())
    }

    pub fn in_words(&self) -> String {
        let value = self.value.as_f64().map(|number| text::quantity(number, &self.unit));
        format!("{} {}", self.name, value.unwrap_or_else(|| text::plain(&self.value)))
    }
}

pub fn standing(outcome: &str, has_deviated: bool) -> &str {
    if has_deviated && outcome == Outcome::Succeeded.name() { Verdict::Deviated.name() } else { outcome }
}

/// Returns the title under which a list shows a run.
pub fn run_title<'a>(request: Option<&'a str>, name: Option<&'a str>, proposed_by: &'a str) -> &'a str {
    request.or(name).unwrap_or(proposed_by).lines().next().unwrap_or_default()
}

impl RunSummary {
    /// Its outcome, except that a run which succeeded with a deviation is `deviated`.
    pub fn standing(&self) -> &str {
        standing(&self.outcome, !self.deviations.is_empty())
    }

    pub fn title(&self) -> &str {
        run_title(self.request.as_deref(), self.name.as_deref(), &self.proposed_by)
    }
}

impl RunRecord {
    /// The unfinished run that this one continues.
    pub fn continues(&self) -> Option<RunId> {
        self.journal
            .iter()
            .find_map(|line| if let Entry::Started { continues, .. } = line.entry { continues } else { None })
    }

    pub fn unit_of(&self, signal: &str) -> &str {
        let unit = self.journal.iter().find_map(|line| match &line.entry {
            Entry::Started { signal_units, .. } => Some(signal_units.get(signal)),
            _ => None,
        });
        unit.flatten().map_or("", String::as_str)
    }

    /// When each picture was kept, in milliseconds since 1970, and its step. A step that was tried again has only its last.
    pub fn pictures(&self) -> Vec<(i64, usize)> {
        let kept = self.journal.iter().filter_map(|line| match line.entry {
            Entry::ImageKept { step, .. } => Some((step, line.milliseconds())),
            _ => None,
        });
        indexmap::IndexMap::<_, _>::from_iter(kept).into_iter().map(|(step, at)| (at, step)).collect()
    }

    /// The latest output of each name.
    pub fn outputs(&self) -> Vec<Output> {
        let mut latest = Vec::new();
        for line in &self.journal {
            if let Entry::Outputs { outputs, .. } = &line.entry {
                Output::merge(&mut latest, outputs);
            }
        }
        latest
    }

    /// Each test, skip, retry, pause and answer, and who or what stopped the run.
    pub fn events(&self) -> Vec<RunEvent> {
        let event =
            |line: &JournalLine| Some(RunEvent { words: self.event_in_words(&line.entry)?, at: line.at.clone() });
        self.journal.iter().filter_map(event).collect()
    }

    pub fn event_in_words(&self, entry: &Entry) -> Option<String> {
        // The journal counts the steps of this run. The operator knows them by their numbers in the queue.
        let step = |count: &usize| match self.steps.get(count.wrapping_sub(1)) {
            Some(step) => format!("step {} ({})", step.number, step.title),
            None => "its end".into(),
        };
        let by = |by: &str| if by.is_empty() { String::new() } else { format!(" by {by}") };
        Some(match entry {
            Entry::Started { continues: Some(run), skips: Some(steps), .. } => {
                format!("It continues run {run}, and skips {steps}.")
            }
            Entry::Started { continues: Some(run), .. } => format!("It continues run {run}."),
            Entry::Retrying { step: count, retry, error } => {
                format!("Retry {retry} of {}, as approved, after: {error}", step(count))
            }
            Entry::Branched { step: count, decision: Decision { branch, value: Some(value) }, .. } => {
                let (place, held) = (
                    if *count == 0 { "a test of an earlier run".into() } else { step(count) },
                    if branch.holds { "held" } else { "did not hold" },
                );
                format!("At {place}, {} was {}, so the test {held}.", value.name, value.value_in_words())
            }
            Entry::SampleLost { step: count } => format!("The gripper lost its sample at {}.", step(count)),
            Entry::Jogged { step: count, direction, metres, by: name } => {
                format!(
                    "At {}, a jog of {} {direction} was asked for{}.",
                    step(count),
                    crate::text::millimetres(*metres),
                    by(name)
                )
            }
            Entry::Answered { step: count, yes, by: name } => {
                format!("The question at {} was answered {}{}.", step(count), if *yes { "yes" } else { "no" }, by(name))
            }
            Entry::TimedOut { step: count } => {
                format!("cellpilot cancelled {}, which overran its timeout.", step(count))
            }
            Entry::RunningLate { step: count } => format!("An alert was raised, as {} was running late.", step(count)),
            Entry::StopRequested { by: name } => format!("Stop was requested{}.", by(name)),
            Entry::CancelRefused => "The cell refused the cancel.".into(),
            Entry::RequestRefused { why } => format!("The cell refused to pause or resume: {why}."),
            Entry::PauseRequested { by: name, why: None } => format!("A pause was requested{}.", by(name)),
            Entry::PauseRequested { by: name, why: Some(why) } => format!("A pause was requested{}. {why}", by(name)),
            Entry::Paused => "It paused.".into(),
            Entry::Resumed { by: name } => format!("It was resumed{}.", by(name)),
            Entry::Ended { outcome: Outcome::Succeeded, .. } => return None,
            Entry::Ended { outcome, completed, error, .. } => {
                let what = match outcome {
                    Outcome::Skipped => "The rest of the job was skipped, as approved,",
                    Outcome::Failed => "It failed",
                    Outcome::Unknown => "Its outcome became unknown",
                    _ => "It stopped",
                };
                let cause = error.as_ref().map(|error| format!(" Cause: {error}")).unwrap_or_default();
                let mut taken = self.steps.iter().enumerate().filter(|(_, step)| step.state != StepState::NotTaken);
                let completed = taken.nth(*completed).map_or(self.steps.len(), |(index, _)| index);
                // After an empty pick, the run stands a few steps before the one that failed.
                let failed = self.steps.iter().skip(completed).position(|step| step.state == StepState::Failed);
                let later = failed.filter(|_| matches!(outcome, Outcome::Failed | Outcome::Skipped)).unwrap_or(0);
                format!("{what} at {}.{cause}", step(&(completed + later + 1)))
            }
            Entry::TakenOver { by_run } => format!("Run {by_run} took over the rest."),
            Entry::GivenUp { by: name } => format!("The rest was given up{}.", by(name)),
            _ => return None,
        })
    }

    /// Names all who have written the notes.
    pub fn notes_by(&self) -> String {
        let names = self.journal.iter().filter_map(|line| match &line.entry {
            Entry::Notes { by, .. } if !by.is_empty() => Some(by),
            _ => None,
        });
        text::list(names.collect::<indexmap::IndexSet<_>>())
    }

    /// Returns the run's facts with their labels, for showing above the steps.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let run = &self.summary;
        let facts = [
            ("Cell", format!("{} ({})", run.cell, run.link)),
            ("Request", run.request.clone().unwrap_or_default()),
            ("Sample", run.sample.clone().unwrap_or_default()),
            ("Values", text::list(GivenValue::all_in(&self.queue).iter().map(GivenValue::in_words))),
            ("Outputs", text::list(self.outputs().iter().map(Output::in_words))),
            ("Continues", self.continues().map(|run| format!("run {run}")).unwrap_or_default()),
            ("Proposed by", run.proposed_by.clone()),
            ("Approved by", format!("{} at {}", run.approved_by, text::local_time(&run.approved_at))),
            ("Digest", run.digest.clone()),
            ("Warnings", self.warnings.join(" ")),
            ("Deviations", run.deviations.join(" ")),
            ("Error", run.error.clone().unwrap_or_default()),
            ("Notes", run.notes.clone()),
            ("Notes by", self.notes_by()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}
