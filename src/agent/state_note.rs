//! Each turn begins with a note of how things stand, so that the model needs no call to learn that. This file words the
//! parts of that note which come straight from the supervisor's state.

use std::time::Instant;

use crate::{
    deck::Name,
    messages::{GivenValue, Job, Sample, Snapshot},
    project::Output,
    steps::Severity,
    text,
    timeline::{TimedJob, Timeline},
};

const MOST_JOBS: usize = 12;
const MOST_SAMPLES: usize = 8;

/// The tool, the samples, the signals and the last run.
pub fn cell(state: &Snapshot) -> Vec<String> {
    let (cell, ledger) = (&state.plan.target.cell, &state.cell.ledger);
    // The note avoids the word "tool", which invites a small model to call the gripper as one of its own tools.
    let tool =
        cell.has_tools().then(|| format!("The arm is fitted with: {}.", state.cell.tool().unwrap_or("not known")));
    let mut samples = Vec::from_iter(ledger.samples.iter());
    samples.sort_by_key(|(_, sample)| -sample.since);
    let place = |(name, sample): &(&Name, &Sample)| {
        let places = Vec::from_iter(sample.whereabouts.places().iter().map(|it| it.phrase(&cell.stations)));

        format!("{name} {}", if places.is_empty() { "at no known place".into() } else { places.join(" or ") })
    };
    let samples = text::list(samples.iter().take(MOST_SAMPLES).map(place));
    let signal = |name: &String| format!("{name} {}", reading(state, name).unwrap_or("has no reading".into()));
    let signals = text::list(cell.signals.keys().map(signal));
    let lists = [("Samples moved last", samples), ("Signals", signals)].into_iter().filter(|(_, it)| !it.is_empty());
    let run = state.run.as_ref().map(|run| {
        let facts = run.facts();
        let outcome = facts.ending.as_ref().map_or("is under way", |it| it.outcome.name());
        let error = facts.ending.as_ref().and_then(|it| it.error.as_deref()).map(|it| format!(" Error: {it}."));
        let outputs = text::list(facts.outputs.iter().map(Output::in_words));
        let outputs = (!outputs.is_empty()).then(|| format!(" Outputs: {outputs}."));
        let pause = run.why_paused().map(|why| format!(" It is paused: {why}"));
        let more = String::from_iter([error, outputs, pause].into_iter().flatten());
        text::capped(
            format!("Run {}: {outcome}, {} of {} steps done.{more}", run.id, facts.completed, facts.total),
            600,
        )
    });
    tool.into_iter().chain(lists.map(|(label, list)| format!("{label}: {list}."))).chain(run).collect()
}

pub fn reading(state: &Snapshot, signal: &str) -> Option<String> {
    let (value, unit) = (state.cell.signal_as_json(signal), &state.plan.target.cell.signals.get(signal)?.unit);
    let number = value.as_f64().map(|it| text::quantity(text::to_six_digits(it), unit));
    (!value.is_null()).then(|| number.unwrap_or_else(|| text::plain(&value)))
}

/// Why the queue cannot be run, or that it can.
pub fn run_button(state: &Snapshot) -> String {
    let error = state.plan.findings.iter().find(|it| it.severity == Severity::Error);
    let why = match (error, &state.readiness.against_draft) {
        _ if state.is_at_work() => "the robot is at work.".into(),
        _ if state.plan.queue.rows.is_empty() => "the queue is empty.".into(),
        (Some(error), _) => format!("the queue has an error. {error}"),
        (_, Some(refusal)) => refusal.to_string(),
        _ if !state.is_approved() => "the queue is not approved yet. The operator must press Approve first.".into(),
        _ => return "The queue is approved, and Run can be pressed.".into(),
    };
    format!("The queue's Run button is grey: {why}")
}

/// The jobs that have not ended, and when all the work should end.
pub fn work(state: &Snapshot, now: Instant) -> Vec<String> {
    let (list, timed) = (&state.jobs, TimedJob::all_in(state, now));
    let open = Vec::from_iter(list.jobs.iter().filter(|job| job.is_waiting() || job.is_running()));
    let line = |job: &&Job| {
        let values = text::list(GivenValue::of_job(list, job).iter().map(GivenValue::in_words));
        text::capped(format!("- \"{}\": {values} ({})", list.name_of(job), job.state()), 200)
    };
    let mut lines = Vec::from_iter((!list.jobs.is_empty()).then(|| format!("Jobs: {}", list.tally())));
    lines.extend(open.iter().take(MOST_JOBS).map(line));
    lines.extend((open.len() > MOST_JOBS).then(|| "get_jobs lists the rest.".into()));
    let run_jobs = match list.in_line().next() {
        _ if open.is_empty() || state.is_at_work() => None,
        None => Some("every waiting job is held.".into()),
        Some(next) if !next.is_approved => Some("the next job is not approved yet.".into()),
        Some(_) => state.readiness.doubt.as_ref().or(state.readiness.not_free.as_ref()).map(ToString::to_string),
    };
    lines.extend(run_jobs.map(|why: String| format!("The Run jobs button is grey: {why}")));
    lines.extend(list.halt.iter().map(|why| format!("The jobs have halted. {why}")));
    lines.extend(state.readiness.against_next_job.iter().map(|why| format!("The next job cannot begin. {why}")));
    if !timed.is_empty() {
        let speed = state.run.as_ref().map_or(1.0, |run| run.clock_speed);
        let seconds = Timeline::of(&Vec::from_iter(timed.into_values()), &state.plan.target.cell).seconds / speed;
        let (length, end) = (text::duration(seconds), text::clock_in(seconds));
        let start = if state.is_at_work() { "If nothing holds it up" } else { "If it were started now" };
        lines.push(format!("{start}, the work would take about {length} more, and end at about {end}."));
    }
    lines
}
