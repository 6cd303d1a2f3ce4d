//! `cellpilot report` writes the hand-over report. It reads the history without starting a supervisor, so it works
//! while the window is open.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use crate::{
    cli::{
        CommandResult,
        console::backend::History,
        output::{print, print_data, print_document},
    },
    files,
    messages::{HistoryQuery, Report},
    report::read_span,
};

pub fn report(history: &History, since: &str, until: Option<&str>, as_csv: bool, as_json: bool) -> CommandResult {
    let (since, until) = read_span(since, until, &jiff::ZonedDateTime::now())?;
    let report: Arc<Report> = history.read(HistoryQuery::Report { since, until })?;
    if as_csv {
        print_document(report.to_csv().trim_end());
    } else if as_json {
        print_data(serde_json::json!(*report));
    } else if io::stdout().is_terminal() {
        // The report goes to files, since HTML and pictures cannot be read in a terminal.
        for (extension, content) in [("html", report.to_html()), ("csv", report.to_csv())] {
            let path = std::path::absolute(format!("{}.{extension}", report.file_stem()))?;
            files::write_atomically(&path, content)?;
            print(format_args!("Saved {}", path.display()));
        }
    } else {
        print_document(report.to_html().trim_end());
    }
    Ok(true)
}
