//! This dialog shows one run from the history: who asked for it, who approved it, and how long each step took. The
//! operator can add notes, replay or export the run, or load it into the queue.

use std::sync::Arc;

use eframe::egui::{Align2, Grid, Id, Label, Rect, Role, ScrollArea, Sense, TextEdit, Ui, WidgetInfo, pos2, vec2};

use super::{Next, PathPurpose};
use crate::{
    image::Image,
    messages::{Command, HistoryQuery, Refusal, RunRecord, StepRecord},
    queue::{Queue, RunId},
    text,
    ui::{
        background::Fetched,
        cell::camera,
        deck::Question,
        queue::{outcome_look, unfinished_run_buttons},
        style::{
            icon,
            theme::{self, BODY, RADIUS, SMALL, palette},
        },
        view::View,
        widgets::{self, Button, glyph, muted, small, state_look, strong},
    },
    visible::in_row,
};

const BAR_HEIGHT: f32 = 24.0;

pub struct RecordDialog {
    pub run: RunId,
    record: Fetched<u64, Arc<RunRecord>>,
    /// The notes as typed, until they are sent to be saved.
    notes: Option<String>,
    saved_notes: Option<String>,
    chosen_step: Option<usize>,
    image: Fetched<usize, Arc<Image>>,
}

impl RecordDialog {
    pub fn new(run: RunId) -> Self {
        Self {
            run,
            record: Fetched::default(),
            notes: None,
            saved_notes: None,
            chosen_step: None,
            image: Fetched::default(),
        }
    }

    pub fn save_notes(&mut self, view: &View) {
        if let Some(text) = self.notes.take() {
            self.saved_notes = Some(text.clone());
            view.send(Command::SaveNotes { run: self.run, text });
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let colours = palette(ui);
        let query = Command::ReadHistory(HistoryQuery::Run(self.run));
        let record = match self.record.get(view, view.state.history_revision, query).as_deref() {
            Some(Ok(record)) => record.clone(),
            Some(Err(refusal)) => {
                let is_unrecorded = matches!(refusal, Refusal::NoSuchRun { .. });
                let why = if is_unrecorded { "This run has not been recorded.".into() } else { refusal.to_string() };
                ui.label(small(why, colours.error));
                return Next::Stay;
            }
            None => return Next::Stay,
        };
        let summary = &record.summary;
        ui.horizontal(|ui| {
            let (icon, colour) = outcome_look(summary.standing(), colours);
            glyph(ui, icon, colour);
            ui.label(strong(
                ui,
                format!(
                    "{} of {} completed, {}",
                    summary.completed,
                    text::count(summary.total, "step"),
                    summary.standing()
                ),
            ));
            muted(ui, text::local_time(&summary.started_at));
        });
        Grid::new("facts").num_columns(2).spacing([16.0, 2.0]).show(ui, |ui| {
            for (label, value) in record.facts().into_iter().filter(|(label, _)| *label != "Notes") {
                muted(ui, label);
                ui.add(Label::new(small(text::capped(value, 1000), colours.text)).wrap().selectable(true));
                ui.end_row();
            }
        });
        self.chart(ui, &record.steps);
        events(ui, &record);
        match self.chosen_step.and_then(|index| record.steps.get(index)) {
            Some(step) => widgets::code(ui, &details(step)),
            None => _ = muted(ui, "Select a step to see its exact goal and result."),
        }
        if let Some((step, age)) =
            self.chosen_step.and_then(|step| Some((step, record.steps.get(step)?.image_age_seconds?)))
        {
            self.kept_image(ui, view, step + 1, age);
        }

        let mut notes = self.notes.as_ref().or(self.saved_notes.as_ref()).unwrap_or(&summary.notes).clone();
        let field = TextEdit::multiline(&mut notes)
            .hint_text("Your notes on this run")
            .margin(8)
            .desired_rows(2)
            .desired_width(f32::INFINITY);
        let field = ui.add_enabled(view.may_command(), field).accessible_name("Notes");
        if field.changed() {
            self.notes = Some(notes);
        } else if field.lost_focus() {
            self.save_notes(view);
        }
        ui.horizontal_wrapped(|ui| self.actions(ui, view, &record)).inner
    }

    fn kept_image(&mut self, ui: &mut Ui, view: &View, step: usize, age_seconds: f64) {
        let run = self.run;
        match self.image.get(view, step, Command::ReadHistory(HistoryQuery::Image { run, step })).as_deref() {
            Some(Ok(image)) if self.image.is_current() => {
                camera::picture(ui, Id::unique("kept image"), image, vec2(ui.available_width(), 220.0));
                ui.horizontal(|ui| {
                    if Button::new("Save the picture…").clicked(ui) {
                        camera::save(view, image.clone(), format!("run-{run}-step-{step}.png"));
                    }
                    muted(ui, format!("It was {} old when the step ended.", text::duration(age_seconds)));
                });
            }
            Some(Err(error)) => _ = ui.label(small(error.to_string(), palette(ui).error)),
            _ => {}
        }
    }

    fn actions(&mut self, ui: &mut Ui, view: &mut View, record: &Arc<RunRecord>) -> Next {
        if Button::new("Replay").icon(icon::PLAY).clicked(ui) {
            view.open_replay(self.run);
        }
        for (label, as_csv) in [("Export JSON…", false), ("Export CSV…", true)] {
            if Button::new(label).clicked(ui) {
                let mut record = RunRecord::clone(record);
                self.save_notes(view);
                record.summary.notes = self.saved_notes.clone().unwrap_or(record.summary.notes);
                let export =
                    move || Ok::<_, String>(if as_csv { ("csv", record.to_csv()) } else { ("json", record.to_json()) });
                let run = self.run;
                view.in_background(export, move |view, (extension, text)| {
                    view.ask_for_path(PathPurpose::Export {
                        name: format!("run-{run}.{extension}"),
                        content: text.into(),
                    });
                });
            }
        }
        let runs = view.state.plan.target.unfinished.clone();
        let unfinished = runs.iter().find(|run| run.id == self.run);
        if unfinished.is_some() && !view.state.is_at_work() && Question::next(&view.state).is_some() {
            muted(ui, "To go on, close this and answer the question about the cell.");
        } else if unfinished.is_some_and(|run| !view.state.is_at_work() && unfinished_run_buttons(ui, view, run)) {
            return Next::Close;
        }
        if !Button::new("Load into the queue").enabled(view.may_command()).clicked(ui) {
            return Next::Stay;
        }
        let record = record.clone();
        view.in_background(
            move || Queue::parse(&record.queue.to_string()).map(|queue| (queue, record.summary.id)),
            |view, (queue, run)| {
                view.replace_draft(move |view| {
                    view.send(Command::Load { queue, source: format!("run {run} of the history") })
                });
            },
        );
        Next::Close
    }

    fn chart(&mut self, ui: &mut Ui, steps: &[StepRecord]) {
        let longest = steps.iter().filter_map(|step| step.seconds).fold(f64::MIN_POSITIVE, f64::max);
        widgets::padded(6, 6).fill(palette(ui).well).corner_radius(RADIUS).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let area =
                ScrollArea::vertical().id_salt("timings").max_height(BAR_HEIGHT * 10.5).auto_shrink([false, true]);
            area.show_rows(ui, BAR_HEIGHT, steps.len(), |ui, in_view| {
                for index in in_view {
                    if bar(ui, &steps[index], longest, self.chosen_step == Some(index)) {
                        self.chosen_step = Some(index);
                    }
                }
            });
        });
    }
}

fn events(ui: &mut Ui, record: &RunRecord) {
    const MOST_SHOWN: usize = 30;
    let events = record.events();
    if events.len() > MOST_SHOWN {
        muted(ui, format!("These are the last {MOST_SHOWN} events. The export as JSON has all {}.", events.len()));
    }
    Grid::new("events").num_columns(2).min_row_height(0.0).spacing([16.0, 3.0]).show(ui, |ui| {
        for event in &events[events.len().saturating_sub(MOST_SHOWN)..] {
            muted(ui, text::local_time(&event.at));
            ui.add(Label::new(small(text::capped(event.words.clone(), 400), palette(ui).text)).wrap().selectable(true));
            ui.end_row();
        }
    });
}

/// Draws one step's bar in the chart of timings. Returns whether it was clicked.
fn bar(ui: &mut Ui, step: &StepRecord, longest: f64, is_chosen: bool) -> bool {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), BAR_HEIGHT), Sense::click());
    let outcome = text::list(
        [step.state.name().to_owned()]
            .into_iter()
            .chain(step.seconds.map(text::duration))
            .chain(step.waited_seconds.map(|seconds| format!("{} in all", text::duration(seconds))))
            .chain((step.retries > 0).then(|| format!("tried {} times", step.retries + 1)))
            .chain(step.image_age_seconds.map(|_| "with a picture".into())),
    );
    response.widget_info(|| {
        WidgetInfo::selected(Role::ListItem, true, is_chosen, format!("{} {}: {outcome}", step.number, step.title))
    });
    let ((icon, colour), painter, font) = (state_look(step.state, colours), ui.painter(), theme::regular(SMALL));
    if is_chosen || response.hovered() {
        painter.rect_filled(rect, RADIUS - 2, colours.selected);
    }
    widgets::focus_ring(ui, &response);
    let (middle, start) = (rect.center().y, rect.left() + rect.width() * 0.45);
    painter.text(pos2(rect.left() + 40.0, middle), Align2::RIGHT_CENTER, &step.number, font.clone(), colours.faint);
    painter.text(pos2(rect.left() + 56.0, middle), Align2::CENTER_CENTER, icon, theme::icons(BODY), colour);
    let title_room = painter.with_clip_rect(rect.with_max_x(start - 8.0));
    title_room.text(
        pos2(rect.left() + 70.0, middle),
        Align2::LEFT_CENTER,
        in_row(&step.title),
        font.clone(),
        colours.text,
    );
    let length =
        step.seconds.map_or(0.0, |seconds| ((seconds / longest) as f32 * (rect.right() - start - 140.0)).max(2.0));
    painter.rect_filled(
        Rect::from_x_y_ranges(start..=start + length, middle - 6.0..=middle + 6.0),
        3,
        colour.gamma_multiply(0.7),
    );
    painter.text(pos2(start + length + 8.0, middle), Align2::LEFT_CENTER, outcome, font, colours.muted);
    response.clicked()
}

fn details(step: &StepRecord) -> String {
    let detected = |values: &Vec<Option<f64>>| (!values.is_empty()).then(|| serde_json::json!(values).to_string());
    let lines = [
        ("started", step.started_at.as_deref().map(text::local_time)),
        ("goal", step.goal.as_ref().map(ToString::to_string)),
        ("reply", step.reply.as_ref().map(ToString::to_string)),
        ("error", step.error.clone()),
        ("signals", (!step.signals.is_empty()).then(|| serde_json::json!(step.signals).to_string())),
        ("detected position", detected(&step.detected_position)),
        ("detected orientation", detected(&step.detected_orientation)),
    ];
    let lines = lines.into_iter().filter_map(|(label, value)| Some(format!("\n{label}: {}", in_row(&value?))));
    format!("state: {}{}", step.state.name(), lines.collect::<String>())
}
