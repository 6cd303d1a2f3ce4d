//! With these tools the model answers the operator's questions: about samples, the camera's view, and cellpilot itself.

use std::time::Instant;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Agent, worker::Duty};
use crate::{
    agent::{cell_facts, manual},
    cell_kinds::step_kind,
    messages::{CellAndLink, Command, GivenValue, HistoryQuery, SampleRecord, SampleStay},
    project::Output,
    text,
    tools::{ToolOutput, decide},
};

const DAYS_READ: i64 = 90;
const MOST_RUNS_READ: u32 = 2000;
const MOST_SAMPLES_LISTED: usize = 100;
const MOST_EVENTS: usize = 12;

impl Agent {
    pub(super) fn read_samples(&self) -> Command {
        let (of, since) =
            (CellAndLink::of(&self.state.plan.target), Timestamp::now() - SignedDuration::from_hours(24 * DAYS_READ));
        Command::ReadHistory(HistoryQuery::NewestSamples { of, since, most_runs: MOST_RUNS_READ })
    }

    pub(super) fn look_at_camera(&self, now: Instant) -> ToolOutput {
        let Some(shot) = &self.state.cell.shot else {
            return ToolOutput::error(
                "There is no frame. Ask the operator to open the Camera tab, and to press Capture if it shows none.",
            );
        };
        let age = text::duration(now.saturating_duration_since(shot.at).as_secs_f64());
        let outputs = self.state.run.iter().flat_map(|run| run.facts().outputs).map(|it| it.in_words());
        let facts = json!({"frame_taken": format!("{age} ago"), "outputs_of_last_run": Value::from_iter(outputs)});
        let images = vec![("image/png".into(), BASE64_STANDARD.encode(shot.image.to_png()))];
        ToolOutput { images, ..ToolOutput::new(facts.to_string(), format!("a frame from {age} ago")) }
    }

    pub(super) fn help(&self, duty: &Duty, topic: &str) -> ToolOutput {
        let cell = &self.state.plan.target.cell;
        if let Some(kind) = step_kind(topic.trim(), cell) {
            let is_of_cell_kind = cell.kind().step_kinds().iter().any(|own| own.name == kind.name);
            let more =
                is_of_cell_kind.then(|| format!("\n\n{}\n{}", cell.kind().prompt(), Value::Object(cell_facts(cell))));
            return ToolOutput::new(
                format!("{}{}", kind.schema(), more.unwrap_or_default()),
                format!("the step {}", kind.name),
            );
        }
        if let Some(tool) = self.tools.find(topic.trim()).filter(|it| decide(&self.situation(duty), it).is_offered()) {
            let facts = json!({"description": tool.description, "arguments": tool.schema});
            return ToolOutput::new(facts.to_string(), format!("the tool {}", tool.offered_as));
        }
        match manual::search(topic) {
            found if found.is_empty() => ToolOutput::error("The manual has nothing on that."),
            found => ToolOutput::new(found, format!("the manual on {}", text::capped(topic.into(), 60))),
        }
    }
}

/// The whole story of each record with this name, or else a line for each sample.
pub(super) fn samples_output(samples: &[SampleRecord], name: &str) -> ToolOutput {
    // "s7" finds "S-07".
    let key = |name: &str| {
        let runs = Vec::from_iter(name.to_lowercase().chars().filter(|it| it.is_alphanumeric()));
        let runs = runs.chunk_by(|one, next| one.is_numeric() == next.is_numeric()).map(String::from_iter);
        String::from_iter(runs.map(|run| run.trim_start_matches('0').to_owned()))
    };
    let named = |is_it: &dyn Fn(&str) -> bool| Vec::from_iter(samples.iter().rev().filter(|it| is_it(&it.id)).take(3));
    let exact = named(&|id| id == name);
    let found = if exact.is_empty() { named(&|id| !name.is_empty() && key(id) == key(name)) } else { exact };
    if !found.is_empty() {
        let summary = format!("{}: {}", found[0].id, found[0].verdict.in_words());
        return ToolOutput::new(Value::from_iter(found.into_iter().map(story)).to_string(), summary);
    }
    let line = |it: &SampleRecord| {
        let place = it.place.as_ref().map(|place| format!("now at {place}"));
        let facts = it.outputs.iter().map(Output::in_words).chain(it.remarks().map(String::from)).chain(place);
        format!("{}: {}", it.id, text::list([it.verdict.in_words()].into_iter().chain(facts)))
    };
    let newest = Vec::from_iter(samples[samples.len().saturating_sub(MOST_SAMPLES_LISTED)..].iter().map(line));
    let mut result = json!({"all": SampleRecord::tally(samples), "newest": newest});
    if !name.is_empty() {
        result["note"] =
            format!("There is no record of {name} in the last {DAYS_READ} days, or {MOST_RUNS_READ} runs.").into();
    }
    ToolOutput::new(result.to_string(), text::count(samples.len(), "sample"))
}

fn story(sample: &SampleRecord) -> Value {
    let events = &sample.events[sample.events.len().saturating_sub(MOST_EVENTS)..];
    json!({
        "sample": sample.id,
        "verdict": sample.verdict.in_words(),
        "remarks": Vec::from_iter(sample.remarks()),
        "place": sample.place,
        "values": Vec::from_iter(sample.values.iter().map(GivenValue::in_words)),
        "outputs": Vec::from_iter(sample.outputs.iter().map(Output::in_words)),
        "stays": Vec::from_iter(sample.stays.iter().map(SampleStay::in_words)),
        "events": Vec::from_iter(events.iter().map(|it| format!("{}: {}", text::local_time(&it.at), it.words))),
        "runs": sample.runs,
    })
}
