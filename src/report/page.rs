//! This file writes the report as one HTML page, which loads nothing from elsewhere and has no script.
//!
//! `maud` escapes every value, so a sample's name or a note can never become markup.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::sample_sections;
use crate::{
    messages::{
        CellReport, GivenValue, Report, ReportedRun, ReportedStep, RunEvent, RunSummary, SampleRecord, StepState,
    },
    queue::Link,
    text::{self, local_time},
    visible::{in_block, in_row},
};

const STYLE: &str = include_str!("page.css");
const LOADS_NOTHING: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

impl Report {
    pub fn to_html(&self) -> String {
        let span = format!("{} to {}", local_time(&self.since), local_time(&self.until));
        let zone = jiff::ZonedDateTime::now().strftime("%Z (UTC%:z)").to_string();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(LOADS_NOTHING);
                    title { "Hand-over, " (span) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { "Hand-over" }
                    p.muted { (span) ". Made by cellpilot at " (local_time(&self.made_at)) ". Times are in " (zone) "." }
                    @if self.cells.is_empty() { p { "Nothing ran in this time, and nothing waits." } }
                    @for cell in &self.cells { (of_cell(cell)) }
                }
            }
        };
        page.into_string() + "\n"
    }
}

fn of_cell(cell: &CellReport) -> Markup {
    let is_simulator = cell.link == Link::Simulator.name();
    html! {
        section {
            h2 {
                (in_row(&cell.cell)) " "
                @if is_simulator { span.badge.simulator { "SIMULATOR" } } @else { span.badge.live { "LIVE" } }
            }
                        @if !cell.records.is_empty() { p.tally { (SampleRecord::tally(&cell.records)) } }
            p.muted { (tally(cell)) }
            @if !cell.doubts.is_empty() || !cell.unfinished.is_empty() {
                h3 { "Needs a person" }
                ul.attention { @for words in cell.doubts.iter().chain(&cell.unfinished) { li { (in_row(words)) } } }
            }
            (sample_sections::not_as_approved(&cell.records))
            (runs_without_a_sample(cell))
            (sample_sections::all(&cell.records))
            (pictures_of_failures(cell))
            (warnings(cell))
            (failures_and_corrections(cell))
            @if !cell.waiting.is_empty() { (folded("Still waiting", waiting(cell))) }
            @if !cell.samples.is_empty() { (folded("Where the samples are now", whereabouts(cell))) }
            @if !cell.runs.is_empty() {
                (folded("Runs", runs(&cell.runs)))
                (folded("Each run", html! { @for run in &cell.runs { (of_run(run)) } }))
            }
        }
    }
}

fn folded(title: &str, content: Markup) -> Markup {
    html! { details { summary { (title) } (content) } }
}

/// A run that went wrong must be on the first screen even if no sample's record tells of it, as with a set-up.
fn runs_without_a_sample(cell: &CellReport) -> Markup {
    let told = BTreeSet::from_iter(cell.records.iter().flat_map(|it| &it.runs));
    let is_news = |run: &&RunSummary| !told.contains(&run.id) && !["succeeded", "running"].contains(&run.standing());
    let rows = html! {
        @for run in cell.runs.iter().map(|run| &run.summary).filter(is_news) {
            tr {
                td { a href={ "#run-" (run.id) } { "Run " (run.id) } " · " (in_row(run.title())) }
                td.name { (badge(run)) }
                td { @for remark in run.error.iter().chain(&run.deviations) { div { (in_row(remark)) } } }
            }
        }
    };
    html! { @if !rows.0.is_empty() { h3 { "Other runs that went wrong" } (table(&["Run", "Outcome", "What happened"], rows)) } }
}

fn badge(run: &RunSummary) -> Markup {
    html! { span.badge.(run.standing()) { (run.standing()) } }
}

/// Each warning is given once, however many runs were approved with it.
fn warnings(cell: &CellReport) -> Markup {
    let mut runs = indexmap::IndexMap::<&str, Vec<_>>::new();
    for run in &cell.runs {
        run.warnings.iter().for_each(|warning| runs.entry(warning).or_default().push(run.summary.id));
    }
    let rows = html! { @for (warning, runs) in &runs { tr { td { (in_row(warning)) } td { (text::list(runs)) } } } };
    html! { @if !runs.is_empty() { (folded("Warnings that were acknowledged", table(&["Warning", "Runs"], rows))) } }
}

fn pictures(run: &ReportedRun, of_failures: bool) -> Markup {
    html! {
        @for step in run.steps.iter().filter(|step| (step.state != StepState::Done) == of_failures) {
            @if let Some(png) = &step.png {
                @let caption = in_row(&format!("{}, step {}: {}", run.summary.title(), step.number, step.title));
                figure {
                    img src={ "data:image/png;base64," (BASE64_STANDARD.encode(png)) } alt=(caption);
                    figcaption { (caption) }
                }
            }
        }
    }
}

fn pictures_of_failures(cell: &CellReport) -> Markup {
    let figures = html! { @for run in &cell.runs { (pictures(run, true)) } };
    html! { @if !figures.0.is_empty() { h3 { "Pictures of failures" } (figures) } }
}

fn tally(cell: &CellReport) -> String {
    let mut counts = indexmap::IndexMap::<_, usize>::new();
    cell.runs.iter().for_each(|run| *counts.entry(run.summary.standing()).or_default() += 1);
    let counts = text::list(counts.iter().map(|(outcome, count)| format!("{count} {outcome}")));
    let runs =
        if counts.is_empty() { "No runs".into() } else { format!("{}: {counts}", text::count(cell.runs.len(), "run")) };
    format!("{runs}. {} in the list still to run.", text::count(cell.waiting.len(), "job"))
}

pub(super) fn table(headings: &[&str], rows: Markup) -> Markup {
    html! { table { thead { tr { @for heading in headings { th { (heading) } } } } tbody { (rows) } } }
}

fn values(values: &[GivenValue]) -> String {
    in_row(&text::list(values.iter().map(GivenValue::in_words)))
}

/// The page shows three decimals. The table has the readings in full.
fn reading(value: f64, unit: &str) -> String {
    text::quantity((value * 1e3).round() / 1e3, unit)
}

fn runs(runs: &[ReportedRun]) -> Markup {
    let signals = |run: &ReportedRun| {
        in_row(&text::list(run.signals.iter().map(|(name, (lowest, highest))| {
            let from = if lowest < highest { format!("{} to ", reading(*lowest, "")) } else { String::new() };
            format!("{name} {from}{}", reading(*highest, run.unit_of(name)))
        })))
    };
    let rows = html! {
        @for run in runs {
            @let summary = &run.summary;
            tr {
                td { a href={ "#run-" (summary.id) } { (summary.id) } }
                                td {
                    @let samples = run.samples();
                    @if samples.is_empty() { (in_row(summary.title())) } @else { b { (in_row(&text::capped(samples, 200))) } }
                    @if let Some(earlier) = run.continues { span.muted { " (the rest of run " (earlier) ")" } }
                }
                td { (values(&run.values)) }
                td { (badge(summary)) }
                td.time { (local_time(&summary.started_at)) }
                td.time { (run.seconds().map(text::duration).unwrap_or_default()) }
                td { (signals(run)) }
                td.notes {
                    (in_block(&summary.notes))
                    @if !run.notes_by.is_empty() { span.muted { " (" (in_row(&run.notes_by)) ")" } }
                }
            }
        }
    };
    table(&["Run", "Sample", "Values", "Outcome", "Started", "Took", "Signals", "Notes"], rows)
}

fn failures_and_corrections(cell: &CellReport) -> Markup {
    let failed = cell.runs.iter().filter(|run| run.summary.outcome != "succeeded" || run.continues.is_some());
    let of_runs = failed.flat_map(|run| {
        let name = format!("Run {} ({}): ", run.summary.id, run.summary.title());
        run.events.iter().map(move |event| RunEvent { at: event.at.clone(), words: format!("{name}{}", event.words) })
    });
    let mut all: Vec<_> = of_runs.chain(cell.events.iter().cloned()).collect();
    all.sort_by_key(|event| event.at.parse::<jiff::Timestamp>().ok());
    html! { @if !all.is_empty() { (folded("Failures and corrections", events(&all))) } }
}

fn events(events: &[RunEvent]) -> Markup {
    let rows =
        html! { @for event in events { tr { td.time { (local_time(&event.at)) } td { (in_row(&event.words)) } } } };
    table(&["Time", "What happened"], rows)
}

fn waiting(cell: &CellReport) -> Markup {
    let rows = html! {
        @for job in &cell.waiting {
            tr {
                td { b { (in_row(&job.name)) } @if job.is_held { " " span.badge { "held" } } }
                td { (in_row(job.protocol.as_deref().unwrap_or_default())) }
                td { (values(&job.values)) }
                td.notes { (in_block(&job.notes)) }
            }
        }
    };
    table(&["Job", "Protocol", "Values", "Notes"], rows)
}

fn whereabouts(cell: &CellReport) -> Markup {
    let rows = html! {
        @for it in &cell.samples {
            tr { td { b { (in_row(&it.sample)) } } td { (in_row(&it.place)) } td.time { (local_time(&it.at)) } }
        }
    };
    html! {
        p.muted { "The cell cannot see. This is what its completed steps and the corrections add up to." }
        (table(&["Sample", "Place", "Since"], rows))
    }
}

fn of_run(run: &ReportedRun) -> Markup {
    let summary = &run.summary;
    let pictures_left_out = run.pictures - run.steps.iter().filter(|step| step.png.is_some()).count();
    html! {
        article id={ "run-" (summary.id) } {
            h4 { "Run " (summary.id) " · " (in_row(summary.title())) " " (badge(summary)) }
            p.muted {
                (summary.completed) " of " (text::count(summary.total, "step")) " completed. The steps came from "
                (in_row(&summary.proposed_by)) ", and were approved by " (in_row(&summary.approved_by)) "."
            }
            @for deviation in &summary.deviations { p.deviation { (in_row(deviation)) } }
            @if !run.steps.is_empty() { (steps(run)) }
            @if run.steps_left_out + pictures_left_out > 0 {
                p.muted {
                    "For lack of room, " (text::count(run.steps_left_out, "completed step")) " and "
                    (text::count(pictures_left_out, "picture")) " are left out. The run's record in cellpilot has them."
                }
            }
            @if !run.events.is_empty() { (events(&run.events)) }
            (pictures(run, false))
        }
    }
}

fn steps(run: &ReportedRun) -> Markup {
    let signals = |step: &ReportedStep| {
        in_row(&text::list(step.signals.iter().map(|(name, value)| {
            format!(
                "{name} {}",
                value.as_f64().map_or_else(
                    || value.as_str().unwrap_or("had no reading").into(),
                    |value| reading(value, run.unit_of(name))
                )
            )
        })))
    };
    let rows = html! {
        @for step in &run.steps {
            tr {
                td { (step.number) }
                td { (in_row(&step.title)) }
                td { (step.state.name()) }
                td.time { (step.started_at.as_deref().map(local_time).unwrap_or_default()) }
                td.time { (step.seconds.map(text::duration).unwrap_or_default()) }
                td { (signals(step)) }
            }
        }
    };
    table(&["Step", "Action", "State", "Started", "Took", "Signals at its end"], rows)
}
