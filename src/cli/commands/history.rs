//! `cellpilot history` lists past runs, or shows one as text, JSON, CSV or MCAP.

use std::{path::Path, sync::Arc};

use serde_json::json;

use crate::{
    cli::{
        CommandResult,
        console::backend::History,
        output::{print, print_data, print_document, tell},
    },
    files,
    messages::{HistoryQuery, Refusal, RunRecord, RunSummary},
    queue::RunId,
    report::run_as_mcap,
    text, visible,
};

pub fn list(history: &History, search: &str, as_json: bool) -> CommandResult {
    let query = HistoryQuery::Runs { search: search.into(), limit: u32::MAX, cell: None };
    let runs: Vec<RunSummary> = history.read(query)?;
    if as_json {
        print_data(json!(runs));
    } else if runs.is_empty() {
        tell("No runs.");
    } else {
        runs.iter().map(headline).for_each(print);
    }
    Ok(true)
}

pub fn show(history: &History, id: RunId, as_json: bool, as_csv: bool) -> CommandResult {
    let record: Arc<RunRecord> = match history.read(HistoryQuery::Run(id)) {
        Err(Refusal::NoSuchRun { .. }) => return Err(format!("there is no run {id}").into()),
        answer => answer?,
    };
    if as_csv {
        print_document(record.to_csv().trim_end());
        return Ok(true);
    }
    if as_json {
        print_data(record.to_json().trim_end());
        return Ok(true);
    }
    print(headline(&record.summary));
    record
        .facts()
        .into_iter()
        .for_each(|(label, value)| print(format_args!("{label:>12}  {}", visible::in_row(&value))));
    for step in &record.steps {
        let time = step.seconds.map(text::duration).unwrap_or_default();
        print(format_args!("{:>6}  {:8} {time:>10}  {}", step.number, step.state.name(), visible::in_row(&step.title)));
    }
    for event in record.events() {
        print(format_args!("{}  {}", text::local_time(&event.at), visible::in_row(&event.words)));
    }
    Ok(true)
}

pub fn export(history: &History, id: RunId, file: &Path, as_json: bool) -> CommandResult {
    if file.exists() && file.extension().is_none_or(|it| it != "mcap") {
        return Err(format!("{} exists, and is not an .mcap file. Choose another name", file.display()).into());
    }
    files::write_atomically(file, run_as_mcap(id, |query| history.answer(query))?)?;
    if as_json {
        print_data(json!({"file": file}))
    } else {
        tell(format_args!("Saved {}", file.display()))
    }
    Ok(true)
}

fn headline(run: &RunSummary) -> String {
    let (RunSummary { id, completed, total, link, .. }, outcome) = (run, run.standing());
    format!(
        "{id:>6}  {}  {outcome:9}  {completed}/{total}  {link}  {}",
        text::local_time(&run.started_at),
        visible::in_row(run.title())
    )
}
