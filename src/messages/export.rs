//! This module writes a run as JSON or CSV for other programs, and as a short excerpt for a model.

use std::borrow::Cow;

use super::RunRecord;
use crate::project::Output;

/// The columns and keys that begin like this are left out for a cell that detects nothing.
const DETECTED: &str = "detected_";

impl RunRecord {
    pub fn to_json(&self) -> String {
        let mut json = serde_json::json!(self);
        json.as_object_mut().into_iter().for_each(|record| _ = record.shift_remove("has_detections"));
        let steps = json["steps"].as_array_mut().into_iter().flatten().filter_map(|step| step.as_object_mut());
        steps.for_each(|step| step.retain(|key, _| self.shows(key)));
        json["continues"] = self.continues().into();
        json["outputs"] = Output::as_data(&self.outputs());
        json["events"] = serde_json::json!(self.events());
        format!("{:#}\n", json)
    }

    fn shows(&self, field: &str) -> bool {
        self.has_detections || !field.starts_with(DETECTED)
    }

    /// Returns what a model needs of a run: its facts and the end of its journal, which is where a failure shows.
    pub fn excerpt(&self) -> String {
        const ENTRIES: usize = 40;
        let end = &self.journal[self.journal.len().saturating_sub(ENTRIES)..];
        crate::text::capped(
            serde_json::json!({"run": self.summary, "warnings": self.warnings, "journal_end": end}).to_string(),
            40_000,
        )
    }

    /// Writes one line for each step. Each line repeats the run's own facts, so that files can be concatenated.
    pub fn to_csv(&self) -> String {
        const HEADER: [&str; 22] = [
            "run",
            "name",
            "outcome",
            "link",
            "step",
            "row",
            "action",
            "state",
            "started_at",
            "seconds",
            "error",
            "detected_x",
            "detected_y",
            "detected_z",
            "detected_orientation",
            "request",
            "approved_by",
            "digest",
            "notes",
            "goal",
            "outputs",
            "deviations",
        ];
        let mut table = csv_writer();
        let (run, deviations) = (&self.summary, self.summary.deviations.join("\n"));
        let number = |value: Option<f64>| Cow::from(value.map(|value| value.to_string()).unwrap_or_default());
        table.write_record(HEADER.into_iter().filter(|name| self.shows(name))).expect("writing to memory");
        for (step, index) in self.steps.iter().zip(1..) {
            let detected = |axis: usize| number(step.detected_position.get(axis).copied().flatten());
            let orientation = Some(&step.detected_orientation).filter(|values| !values.is_empty());
            let cells: [Cow<str>; HEADER.len()] = [
                run.id.to_string().into(),
                as_text(run.name.as_deref()),
                (&run.outcome).into(),
                (&run.link).into(),
                u32::to_string(&index).into(),
                // Only the row's number is written, because a spreadsheet would read "2.10" as 2.1.
                step.number.split('.').next().unwrap_or_default().into(),
                as_text(Some(&step.title)),
                step.state.name().into(),
                step.started_at.as_deref().unwrap_or_default().into(),
                number(step.seconds),
                as_text(step.error.as_deref()),
                detected(0),
                detected(1),
                detected(2),
                orientation.map(|values| serde_json::json!(values).to_string()).unwrap_or_default().into(),
                as_text(run.request.as_deref()),
                as_text(Some(&run.approved_by)),
                as_text(Some(&run.digest)),
                as_text(Some(&run.notes)),
                step.goal.as_ref().map(ToString::to_string).unwrap_or_default().into(),
                if step.outputs.is_empty() { "".into() } else { Output::as_data(&step.outputs).to_string().into() },
                as_text(Some(&deviations)),
            ];
            let shown = cells.iter().zip(HEADER).filter(|(_, name)| self.shows(name));
            table.write_record(shown.map(|(cell, _)| cell.as_bytes())).expect("writing to memory");
        }
        String::from_utf8(table.into_inner().expect("writing to memory")).expect("written from text")
    }
}

/// Begins a table with a byte order mark. Without it, spreadsheets read µ and ° in a local code page.
pub fn csv_writer() -> csv::Writer<Vec<u8>> {
    csv::Writer::from_writer(Vec::from("\u{feff}"))
}

/// A leading apostrophe keeps a spreadsheet from taking text for a formula, a number or a date.
pub fn as_text(text: Option<&str>) -> Cow<'_, str> {
    let text = text.unwrap_or_default();
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number_like =
        !text.is_empty() && text.chars().all(|letter| letter.is_ascii_digit() || ".,:/-%eE ".contains(letter));
    if is_formula || is_number_like { format!("'{text}").into() } else { text.into() }
}
