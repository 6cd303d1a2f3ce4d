//! The Samples tab, in the middle pane, says what happened to each sample of this cell and link.

mod plot;
mod table;

use std::sync::Arc;

use eframe::egui::{CentralPanel, Panel, Ui};
use jiff::{SignedDuration, Timestamp};

use self::{plot::SamplePlot, table::Order};
use super::{
    background::Fetched,
    dialogs::{Dialog, PathPurpose},
    style::{
        icon,
        theme::{GUTTER, palette},
    },
    view::View,
    widgets::{self, Button, from_right, muted, padded, small},
};
use crate::{
    messages::{CellAndLink, Command, HistoryQuery, SampleRecord},
    report::{SampleColumn, samples_to_csv},
};

const SPANS: [(&str, i64); 3] = [("Last 24 hours", 24), ("Last 7 days", 7 * 24), ("Last 90 days", 90 * 24)];
const RUNS_READ_FIRST: u32 = 40;
/// A pane that is lower than this has no room for the plot.
const LEAST_HEIGHT_FOR_PLOT: f32 = 330.0;

#[derive(Default)]
pub struct SamplesPanel {
    /// An index into `SPANS`.
    span: usize,
    filter: String,
    order: Order,
    plot: SamplePlot,
    /// The samples of the newest runs, which are shown until all have been read.
    newest: Fetched<(), Arc<Vec<SampleRecord>>>,
    fetched: Fetched<(u64, usize), Arc<Vec<SampleRecord>>>,
    shown: Shown,
    is_whole: bool,
}

/// The samples that pass the filter, in the order of their first runs.
#[derive(Default)]
struct Shown {
    source: Arc<Vec<SampleRecord>>,
    filter: String,
    samples: Vec<SampleRecord>,
    columns: Vec<SampleColumn>,
}

impl Shown {
    fn of(source: &Arc<Vec<SampleRecord>>, filter: &str) -> Self {
        let wanted = filter.trim().to_lowercase();
        let matches = |sample: &SampleRecord| {
            let values = sample.values.iter().map(|it| it.in_words());
            let facts = [sample.id.clone(), sample.verdict.in_words(), sample.notes.clone()]
                .into_iter()
                .chain(sample.place.clone());
            facts
                .chain(values)
                .chain(sample.remarks().map(String::from))
                .any(|fact| fact.to_lowercase().contains(&wanted))
        };
        let samples = Vec::from_iter(source.iter().filter(|it| matches(it)).cloned());
        Self { source: source.clone(), filter: filter.into(), columns: SampleColumn::all_of(&samples), samples }
    }
}

impl SamplesPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        ui.spacing_mut().item_spacing.y = 6.0;
        padded(GUTTER, 8).show(ui, |ui| ui.horizontal(|ui| from_right(ui, |ui| self.controls(ui, view))));
        let since = Timestamp::now() - SignedDuration::from_hours(SPANS[self.span].1);
        let of = CellAndLink::of(&view.state.plan.target);
        let query = |most_runs| Command::ReadHistory(HistoryQuery::NewestSamples { of: of.clone(), since, most_runs });
        let Some(newest) = self.newest.get(view, (), query(RUNS_READ_FIRST)) else { return };
        let all = self.fetched.get(view, (view.state.history_revision, self.span), query(u32::MAX));
        self.is_whole = all.is_some();
        match &*all.unwrap_or(newest) {
            Ok(all) if !Arc::ptr_eq(all, &self.shown.source) || self.filter != self.shown.filter => {
                self.shown = Shown::of(all, &self.filter)
            }
            Ok(_) => {}
            Err(error) => {
                return drop(padded(GUTTER, 0).show(ui, |ui| ui.label(small(error.to_string(), palette(ui).error))));
            }
        }
        let Shown { samples, columns, .. } = &self.shown;
        if samples.is_empty() && !self.is_whole {
            return;
        }
        if samples.is_empty() {
            let title = if self.filter.is_empty() { "No samples in this time" } else { "No sample matches" };
            return widgets::empty_state(
                ui,
                icon::SHEET,
                title,
                "Each sample that a run moves or a job names has a record here.",
            );
        }
        if plot::has_anything(columns) && ui.available_height() > LEAST_HEIGHT_FOR_PLOT {
            let panel = Panel::bottom("sample plot").exact_size((ui.available_height() * 0.42).min(260.0));
            panel.frame(padded(GUTTER, 8)).show(ui, |ui| self.plot.show(ui, samples, columns));
        }
        CentralPanel::default().frame(padded(GUTTER, 0)).show(ui, |ui| {
            muted(
                ui,
                if self.is_whole {
                    SampleRecord::tally(samples)
                } else {
                    "These are the newest. Reading the rest…".into()
                },
            );
            if let Some(row) = table::show(ui, samples, columns, &mut self.order) {
                view.dialog = Some(Dialog::sample(samples[row].clone()));
            }
        });
    }

    fn controls(&mut self, ui: &mut Ui, view: &mut View) {
        if Button::new("Export…").enabled(self.is_whole && !self.shown.samples.is_empty()).clicked(ui) {
            let content = samples_to_csv(&self.shown.samples).into();
            view.ask_for_path(PathPurpose::Export { name: "samples.csv".into(), content });
        }
        let picker = widgets::picker("span", SPANS[self.span].0.into()).width(0.0).show_ui(ui, |ui| {
            SPANS
                .iter()
                .enumerate()
                .for_each(|(index, (label, _))| _ = ui.selectable_value(&mut self.span, index, *label))
        });
        picker.response.accessible_name("Span of time");
        widgets::text_field(ui, &mut self.filter, "Filter the samples");
    }
}
