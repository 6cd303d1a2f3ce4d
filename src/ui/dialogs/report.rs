//! This dialog asks which span of time the hand-over report is to cover.

use std::sync::Arc;

use eframe::egui::Ui;

use super::{Next, PathPurpose, buttons};
use crate::{
    messages::{Command, HistoryQuery, Report},
    report::read_span,
    text,
    ui::{
        style::theme::palette,
        view::View,
        widgets::{self, Button, muted, small},
    },
};

pub struct ReportDialog {
    since: String,
    until: String,
}

impl Default for ReportDialog {
    fn default() -> Self {
        Self { since: "12h".into(), until: String::new() }
    }
}

impl ReportDialog {
    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        muted(
            ui,
            "One page and one CSV for the next shift: each sample's outcome, what went wrong, and what still waits.",
        );
        for (label, text, hint) in
            [("Since", &mut self.since, "12h, 18:00 or a date"), ("Until", &mut self.until, "now")]
        {
            ui.horizontal(|ui| {
                ui.add_sized([36.0, 28.0], eframe::egui::Label::new(label));
                widgets::text_field(ui, text, hint);
            });
        }
        let until = Some(self.until.as_str()).filter(|until| !until.trim().is_empty());
        let span = read_span(&self.since, until, &jiff::ZonedDateTime::now());
        ui.label(match &span {
            Ok((since, _)) => {
                small(format!("It begins at {}.", text::local_time(&since.to_string())), palette(ui).text)
            }
            Err(error) => small(format!("{}.", text::capitalised(&error.to_string())), palette(ui).error),
        });
        buttons(ui, Button::new("Make the report").solid(palette(ui).accent).enabled(span.is_ok()), || {
            let Ok((since, until)) = span else { return Next::Stay };
            view.ask(Command::ReadHistory(HistoryQuery::Report { since, until }), |view, report: Arc<Report>| {
                view.ask_for_path(PathPurpose::Report(report))
            });
            Next::Close
        })
    }
}
