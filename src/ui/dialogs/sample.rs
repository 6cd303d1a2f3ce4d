//! This dialog tells one sample's story: its values, its stays, what was measured, and what went otherwise than approved.

use std::sync::Arc;

use eframe::egui::{Grid, Id, Label, Ui, vec2};

use super::{Dialog, Next};
use crate::{
    image::Image,
    messages::{Command, GivenValue, HistoryQuery, SampleRecord, SampleStay},
    project::Output,
    queue::RunId,
    text,
    ui::{
        background::Fetched,
        cell::camera,
        queue::outcome_look,
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, glyph, muted, noted, small, strong},
    },
};

const MOST_EVENTS_SHOWN: usize = 100;

pub struct SampleDialog {
    pub(super) sample: SampleRecord,
    pub(super) picture: Fetched<(RunId, usize), Arc<Image>>,
}

impl SampleDialog {
    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let (sample, colours) = (&self.sample, palette(ui));
        ui.horizontal(|ui| {
            let (icon, colour) = outcome_look(sample.verdict.name(), colours);
            glyph(ui, icon, colour);
            ui.label(strong(ui, text::capitalised(&sample.verdict.in_words())));
            muted(ui, format!("{} ({})", sample.cell, sample.link));
        });
        ui.horizontal_wrapped(|ui| {
            for run in sample.runs.iter().filter(|run| Button::new(&format!("Run {run}")).clicked(ui)) {
                view.dialog = Some(Dialog::record(*run));
            }
        });
        sample.remarks().for_each(|remark| noted(ui, icon::WARNING, colours.warning, small(remark, colours.text)));
        let facts = [
            ("Place", sample.place.clone().unwrap_or_default()),
            ("Values", text::list(sample.values.iter().map(GivenValue::in_words))),
            ("Outputs", text::list(sample.outputs.iter().map(Output::in_words))),
            ("Notes", sample.notes.replace('\n', " · ")),
        ];
        let stays = sample.stays.iter().map(|it| (&it.since, stay_in_words(it)));
        let mut story = Vec::from_iter(stays.chain(sample.events.iter().map(|it| (&it.at, it.words.clone()))));
        story.sort_by_key(|(at, _)| at.parse::<jiff::Timestamp>().ok());
        let earlier = story.len().saturating_sub(MOST_EVENTS_SHOWN);
        let facts =
            facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(label, value)| (label.into(), value));
        let left_out = (earlier > 0).then(|| {
            ("Earlier".into(), format!("{}, which `cellpilot samples --json` prints", text::count(earlier, "event")))
        });
        let story = story.into_iter().skip(earlier).map(|(at, words)| (text::local_time(at), words));
        Grid::new("story").num_columns(2).min_row_height(0.0).spacing([16.0, 5.0]).show(ui, |ui| {
            for (label, words) in facts.chain(left_out).chain(story) {
                muted(ui, label);
                ui.add(Label::new(small(text::capped(words, 600), colours.text)).wrap().selectable(true));
                ui.end_row();
            }
        });
        if let Some(&(run, step)) = sample.pictures.last() {
            match self
                .picture
                .get(view, (run, step), Command::ReadHistory(HistoryQuery::Image { run, step }))
                .as_deref()
            {
                Some(Ok(image)) => {
                    camera::picture(ui, Id::unique("sample's picture"), image, vec2(ui.available_width(), 180.0))
                }
                Some(Err(error)) => _ = muted(ui, error.to_string()),
                None => {}
            }
            muted(ui, "This is the latest picture. The others are in the records of its runs.");
        }
        Next::Stay
    }
}

fn stay_in_words(stay: &SampleStay) -> String {
    let signals = stay.signals.iter().map(|(name, (lowest, highest))| {
        let [lowest, highest] = [*lowest, *highest].map(text::to_six_digits);
        if lowest < highest {
            format!(" · {name} read {lowest} to {highest}")
        } else {
            format!(" · {name} read {lowest}")
        }
    });
    stay.in_words() + &String::from_iter(signals)
}
