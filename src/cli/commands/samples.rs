//! `cellpilot samples` prints what happened to each sample. It starts no supervisor, so it works while the window is open.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    cli::{
        CommandResult,
        console::backend::History,
        output::{print, print_data, print_document, tell},
    },
    messages::{HistoryQuery, SampleRecord},
    project::Output,
    report::{read_span, samples_to_csv},
    text,
    visible::in_row,
};

pub fn samples(history: &History, since: Option<&str>, as_csv: bool, as_json: bool) -> CommandResult {
    let span = since.map(|since| read_span(since, None, &jiff::ZonedDateTime::now())).transpose()?;
    let samples: Arc<Vec<SampleRecord>> = history.read(HistoryQuery::Samples { since: span.unwrap_or_default().0 })?;
    if as_csv {
        print_document(samples_to_csv(&samples).trim_end());
    } else if as_json {
        print_data(Value::from_iter(samples.iter().map(SampleRecord::as_data)));
    } else if samples.is_empty() {
        tell("No samples.");
    } else {
        let mut samples = Vec::clone(&samples);
        samples.sort_by_key(|it| (it.cell.clone(), it.link.clone()));
        samples.chunk_by(|one, next| (&one.cell, &one.link) == (&next.cell, &next.link)).for_each(print_cell);
    }
    Ok(true)
}

fn print_cell(samples: &[SampleRecord]) {
    print(in_row(&format!("{} ({}), {}", samples[0].cell, samples[0].link, SampleRecord::tally(samples))));
    let width = samples.iter().map(|it| it.id.chars().count()).max().unwrap_or(0).min(30);
    for sample in samples {
        let stays = sample
            .stays
            .iter()
            .filter(|it| it.is_over)
            .map(|it| format!("{} at {}", text::duration(it.seconds), it.place));
        let facts = sample.place.iter().cloned().chain(sample.outputs.iter().map(Output::in_words)).chain(stays);
        let (name, facts) = (in_row(&sample.id), in_row(&Vec::from_iter(facts).join(" · ")));
        print(format!("  {name:width$}  {:9}  {facts}", sample.verdict.in_words()).trim_end());
        sample.remarks().for_each(|remark| print(format_args!("      {}", in_row(remark))));
    }
}
