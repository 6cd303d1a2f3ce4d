//! This file draws the table of samples. A click on a heading sorts by that column.

use std::cmp::Ordering;

use eframe::egui::{Align, Label, Layout, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};
use egui_extras::{Column, TableBuilder};

use crate::{
    messages::SampleRecord,
    report::SampleColumn,
    ui::{
        queue::outcome_look,
        style::theme::palette,
        widgets::{glyph, small, strong},
    },
};

const ROW_HEIGHT: f32 = 26.0;

/// The heading to sort by, and whether the highest value comes first. Without one, the samples are in the order of their runs.
pub type Order = Option<(String, bool)>;

/// Returns the sample that was clicked.
pub fn show(ui: &mut Ui, samples: &[SampleRecord], columns: &[SampleColumn], order: &mut Order) -> Option<usize> {
    let own = columns.iter().map(SampleColumn::heading);
    let headings = Vec::from_iter(["Sample".into(), "Verdict".into()].into_iter().chain(own).chain(["Place".into()]));
    let (colours, mut rows, mut clicked) = (palette(ui), Vec::from_iter(0..samples.len()), None);
    if let Some((column, is_reversed)) =
        order.as_ref().and_then(|(by, it)| Some((headings.iter().position(|heading| heading == by)?, *it)))
    {
        rows.sort_by(|one, other| {
            compare(samples, columns, column, if is_reversed { [*other, *one] } else { [*one, *other] })
        });
    }
    ui.style_mut().interaction.selectable_labels = false;
    ui.spacing_mut().item_spacing = vec2(16.0, 2.0);
    ScrollArea::horizontal().auto_shrink(false).show(ui, |ui| {
        let table =
            TableBuilder::new(ui).id_salt(&headings).sense(Sense::click()).auto_shrink(false).min_scrolled_height(0.0);
        let table = table
            .cell_layout(Layout::left_to_right(Align::Center))
            .columns(Column::auto().at_least(44.0), headings.len());
        let table = table.header(ROW_HEIGHT, |mut row| {
            for heading in &headings {
                let is_reversed = order.as_ref().filter(|(by, _)| by == heading).map(|(_, it)| *it);
                let arrow = is_reversed.map_or("", |is_reversed| if is_reversed { " ↓" } else { " ↑" });
                let label = Label::new(small(format!("{heading}{arrow}"), colours.muted)).extend();
                if row.col(|ui| _ = ui.add(label)).1.clicked() {
                    *order = (is_reversed != Some(true)).then(|| (heading.clone(), is_reversed.is_some()));
                }
            }
        });
        table.body(|body| {
            body.rows(ROW_HEIGHT, rows.len(), |mut row| {
                let index = rows[row.index()];
                let (sample, (icon, colour)) = (&samples[index], outcome_look(samples[index].verdict.name(), colours));
                let (_, name) = row
                    .col(|ui| _ = ui.add(Label::new(strong(ui, crate::text::capped(sample.id.clone(), 60))).extend()));
                name.widget_info(|| {
                    WidgetInfo::labeled(Role::Button, true, format!("{}: {}", sample.id, sample.verdict.in_words()))
                });
                row.col(|ui| {
                    glyph(ui, icon, colour);
                    ui.add(Label::new(small(sample.verdict.in_words(), colour)).extend());
                });
                for words in
                    columns.iter().map(|it| it.in_words(index)).chain([sample.place.clone().unwrap_or_default()])
                {
                    row.col(|ui| _ = ui.add(Label::new(small(crate::text::capped(words, 60), colours.text)).extend()));
                }
                clicked = clicked.or(row.response().clicked().then_some(index));
            })
        });
    });
    clicked
}

fn compare(samples: &[SampleRecord], columns: &[SampleColumn], column: usize, rows: [usize; 2]) -> Ordering {
    let [one, other] = rows.map(|row| &samples[row]);
    match column {
        0 => one.id.cmp(&other.id),
        1 => one.verdict.name().cmp(other.verdict.name()),
        _ if let Some(column) = columns.get(column - 2) => {
            let [one, other] = rows.map(|row| &column.values[row]);
            let [first, second] = [one, other].map(|it| it.as_f64().unwrap_or(f64::INFINITY));
            first.total_cmp(&second).then_with(|| one.as_str().cmp(&other.as_str()))
        }
        _ => one.place.cmp(&other.place),
    }
}
