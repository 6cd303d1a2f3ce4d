//! This file writes the report as CSV, with a row for each run, each event and each thing that still waits.

use serde_json::Value;
use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use crate::{
    deck::Name,
    messages::{CellReport, GivenValue, Report, ReportedRun, SampleMove, as_text, csv_writer},
    text,
};

/// The columns that every report has. One for each parameter and output, and two for each signal follow them.
const COLUMNS: [&str; 22] = [
    "kind",
    "cell",
    "link",
    "sample",
    "outcome",
    "run",
    "continues",
    "title",
    "started_at",
    "ended_at",
    "seconds",
    "longest_wait_seconds",
    "completed",
    "total",
    "place",
    "error",
    "events",
    "pictures",
    "approved_by",
    "notes",
    "verdict",
    "deviations",
];

#[derive(Default)]
struct Row(IndexMap<Cow<'static, str>, String>);

impl Row {
    fn text(mut self, column: impl Into<Cow<'static, str>>, text: &str) -> Self {
        self.0.insert(column.into(), as_text(Some(text)).into());
        self
    }

    /// Adds a number or a time, which a spreadsheet should read as such.
    fn value(mut self, column: impl Into<Cow<'static, str>>, value: Option<impl ToString>) -> Self {
        self.0.extend(value.map(|value| (column.into(), value.to_string())));
        self
    }

    /// Adds a parameter's or an output's value, in a column of its own.
    fn named(self, kind: &str, name: &str, unit: &str, value: &Value) -> Self {
        let column = with_unit(format!("{kind} {name}"), unit);
        match value {
            Value::Null => self,
            Value::Number(_) => self.value(column, Some(value)),
            _ => self.text(column, &text::plain(value)),
        }
    }

    fn parameters(self, values: &[GivenValue]) -> Self {
        values.iter().fold(self, |row, it| row.named("parameter", &it.name, &it.unit, &it.value))
    }

    fn run(self, run: &ReportedRun) -> Self {
        let summary = &run.summary;
        let last_moves: IndexMap<_, _> = run.moves.iter().map(|it| (&it.sample, &it.place)).collect();
        let named = |(sample, place): (&&Name, &&String)| {
            if last_moves.len() == 1 { place.to_string() } else { format!("{sample} {place}") }
        };
        let places: Vec<_> = last_moves.iter().map(named).collect();
        let events: Vec<_> = run.events.iter().map(|event| event.words.as_str()).collect();
        let row = self
            .text("sample", &run.samples())
            .text("outcome", &summary.outcome)
            .value("run", Some(summary.id))
            .value("continues", run.continues)
            .text("title", summary.title())
            .value("started_at", Some(&summary.started_at))
            .value("ended_at", summary.ended_at.as_ref())
            .value("seconds", run.seconds())
            .value("longest_wait_seconds", run.longest_wait_seconds)
            .value("completed", Some(summary.completed))
            .value("total", Some(summary.total))
            .text("place", &places.join("\n"))
            .text("error", summary.error.as_deref().unwrap_or_default())
            .text("events", &events.join("\n"))
            .value("pictures", Some(run.pictures))
            .text("approved_by", &summary.approved_by)
            .text("notes", &summary.notes)
            .text("deviations", &summary.deviations.join("\n"));
        let row = run
            .outputs
            .iter()
            .fold(row.parameters(&run.values), |row, it| row.named("output", &it.name, &it.unit, &it.value));
        run.signals.iter().fold(row, |row, (name, (lowest, highest))| {
            let column = |end| with_unit(format!("signal {name} {end}"), run.unit_of(name));
            row.value(column("lowest"), Some(lowest)).value(column("highest"), Some(highest))
        })
    }
}

pub(super) fn with_unit(column: String, unit: &str) -> String {
    if unit.is_empty() { column } else { format!("{column} ({unit})") }
}

fn rows(cell: &CellReport) -> Vec<Row> {
    let row = |kind| Row::default().text("kind", kind).text("cell", &cell.cell).text("link", &cell.link);
    let mut rows: Vec<_> = cell.runs.iter().map(|run| row("run").run(run)).collect();
    rows.extend(cell.events.iter().map(|it| row("event").value("started_at", Some(&it.at)).text("events", &it.words)));
    rows.extend(cell.doubts.iter().map(|doubt| row("doubt").text("events", doubt)));
    let sample = |it: &SampleMove| {
        row("sample").text("sample", &it.sample).text("place", &it.place).value("started_at", Some(&it.at))
    };
    rows.extend(cell.samples.iter().map(sample));
    rows.extend(cell.records.iter().map(|it| {
        let row = row("verdict").text("sample", &it.id).text("verdict", it.verdict.name()).value("run", it.runs.last());
        row.text("error", it.why.as_deref().unwrap_or_default()).text("deviations", &it.deviations.join("\n"))
    }));
    rows.extend(cell.unfinished.iter().map(|run| row("unfinished").text("events", run)));
    rows.extend(cell.waiting.iter().map(|job| {
        let row = row("job").text("sample", &job.name).text("outcome", if job.is_held { "held" } else { "waiting" });
        row.text("title", job.protocol.as_deref().unwrap_or_default()).text("notes", &job.notes).parameters(&job.values)
    }));
    rows
}

impl Report {
    pub fn to_csv(&self) -> String {
        let rows: Vec<_> = self.cells.iter().flat_map(rows).collect();
        let used = rows.iter().flat_map(|row| row.0.keys().map(AsRef::as_ref));
        let columns: IndexSet<&str> = COLUMNS.into_iter().chain(used).collect();
        let mut table = csv_writer();
        table.write_record(&columns).expect("writing to memory");
        for Row(row) in &rows {
            let cells = columns.iter().map(|column| row.get(*column).map_or("", String::as_str));
            table.write_record(cells).expect("writing to memory");
        }
        String::from_utf8(table.into_inner().expect("writing to memory")).expect("written from text")
    }
}
