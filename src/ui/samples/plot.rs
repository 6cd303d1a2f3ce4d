//! This file plots an output or a stay against the samples' order or a parameter.

use eframe::egui::Ui;
use egui_plot::{AxisHints, Plot, Points};

use crate::{
    messages::SampleRecord,
    report::{ColumnKind, SampleColumn},
    ui::{
        queue::outcome_look,
        style::theme::palette,
        widgets::{self, muted, plain},
    },
    visible,
};

const ORDER: &str = "Order";

/// The headings of the chosen columns.
#[derive(Default)]
pub struct SamplePlot {
    x: String,
    y: String,
}

fn choices(columns: &[SampleColumn], of_parameters: bool) -> impl Iterator<Item = &SampleColumn> + Clone {
    columns.iter().filter(move |it| (it.kind == ColumnKind::Parameter) == of_parameters && it.has_numbers())
}

pub fn has_anything(columns: &[SampleColumn]) -> bool {
    choices(columns, false).next().is_some()
}

impl SamplePlot {
    pub fn show(&mut self, ui: &mut Ui, samples: &[SampleRecord], columns: &[SampleColumn]) {
        let (measured, parameters, colours) = (choices(columns, false), choices(columns, true), palette(ui));
        let x = parameters.clone().find(|it| it.heading_with_unit() == self.x);
        let fullest = measured.clone().min_by_key(|it| it.values.iter().filter(|value| value.is_null()).count());
        let Some(y) = measured.clone().find(|it| it.heading_with_unit() == self.y).or(fullest) else { return };
        ui.horizontal(|ui| {
            choose(
                ui,
                "Value to plot",
                &mut self.y,
                y.heading_with_unit(),
                measured.map(SampleColumn::heading_with_unit),
            );
            muted(ui, "against");
            let headings = [ORDER.into()].into_iter().chain(parameters.map(SampleColumn::heading_with_unit));
            choose(ui, "Plot against", &mut self.x, x.map_or(ORDER.into(), SampleColumn::heading_with_unit), headings);
        });
        let point =
            |row: usize| Some([x.map_or(Some(row as f64 + 1.0), |x| x.values[row].as_f64())?, y.values[row].as_f64()?]);
        let plot = Plot::new(("samples", &self.x, &self.y))
            .allow_scroll(false)
            .show_grid(false)
            .custom_x_axes(vec![AxisHints::new_x().label_spacing(20.0..=30.0)])
            .custom_y_axes(vec![AxisHints::new_y().label_spacing(8.0..=12.0)])
            .set_margin_fraction([0.05, 0.15].into());
        plot.show(ui, |plot| {
            for (sample, at) in samples.iter().enumerate().filter_map(|(row, sample)| Some((sample, point(row)?))) {
                let colour = outcome_look(sample.verdict.name(), colours).1;
                plot.points(Points::new(visible::in_row(&sample.id), at).radius(4.0).color(colour));
            }
        });
    }
}

fn choose(ui: &mut Ui, name: &str, chosen: &mut String, shown: String, headings: impl Iterator<Item = String>) {
    let picker = widgets::picker(name, shown).width(0.0).show_ui(ui, |ui| {
        headings.for_each(|heading| _ = ui.selectable_value(chosen, heading.clone(), plain(heading)))
    });
    picker.response.accessible_name(name);
}
