//! This dialog replays a past run. One time cursor drives the arm, the picture, the signals' plots and the steps.

use std::sync::Arc;

use eframe::egui::{Id, Label, Rect, Role, ScrollArea, Sense, Slider, Ui, WidgetInfo, vec2};

use super::{Dialog, Next, PathPurpose};
use crate::{
    image::Image,
    messages::{Command, Entry, HistoryQuery, Recording, RunRecord, StepState},
    queue::RunId,
    report::run_as_mcap,
    text,
    ui::{
        background::Fetched,
        cell::camera,
        preview::{Orbit, show_past},
        signal_plot,
        style::{
            icon,
            theme::{RADIUS, palette},
        },
        view::View,
        widgets::{self, Button, from_right, glyph, muted, small, state_look, strong},
    },
};

const ROW_HEIGHT: f32 = 22.0;

pub struct ReplayDialog {
    record: Arc<RunRecord>,
    recording: Arc<Recording>,
    /// When the run began, in milliseconds since 1970. Every other time here is in seconds since then.
    began: i64,
    length: f64,
    /// The steps that were begun, each with its start, and its end if it had one.
    steps: Vec<(usize, f64, Option<f64>)>,
    pictures: Vec<(i64, usize)>,
    plots: Vec<(String, Vec<Vec<[f64; 2]>>)>,
    cursor: f64,
    is_playing: bool,
    /// The step that the list was last scrolled to.
    followed: Option<usize>,
    orbit: Orbit,
    picture: Fetched<usize, Arc<Image>>,
}

impl View {
    pub fn open_replay(&self, run: RunId) {
        let client = self.client.clone();
        let read = move || {
            let record = client.ask(Command::ReadHistory(HistoryQuery::Run(run)))?;
            client.ask(Command::ReadHistory(HistoryQuery::Recording(run))).map(|it| ReplayDialog::new(record, it))
        };
        self.in_background(read, |view, replay| {
            super::close(view);
            view.dialog = Some(Dialog::Replay(Box::new(replay)));
        });
    }
}

impl ReplayDialog {
    fn new(record: Arc<RunRecord>, recording: Arc<Recording>) -> Self {
        let began = record.journal.first().map_or(0, |line| line.milliseconds());
        let (mut steps, mut ended) = (Vec::<(usize, f64, Option<f64>)>::new(), began);
        for line in &record.journal {
            let time = (line.milliseconds() - began) as f64 / 1e3;
            match line.entry {
                Entry::StepStarted { step } if (1..=record.steps.len()).contains(&step) => {
                    steps.push((step - 1, time, None))
                }
                Entry::StepEnded { step, .. } => {
                    steps.iter_mut().rfind(|it| it.0 + 1 == step).into_iter().for_each(|it| it.2 = Some(time))
                }
                // Notes and the giving up of a run may come days later, as may its end after a crash.
                Entry::Ended { .. } if record.summary.ended_at.is_none() => break,
                Entry::Ended { .. } | Entry::ImageKept { .. } | Entry::Sending { .. } => {}
                _ => continue,
            }
            ended = ended.max(line.milliseconds());
        }
        let last_readings = recording.signals.values().flat_map(|it| it.0.last()).map(|(at, _)| *at);
        let ended = last_readings.chain(recording.joints.0.last().map(|(at, _)| *at)).fold(ended, i64::max);
        let plots = recording.signals.iter().map(|(name, it)| (name.clone(), signal_plot::lines(it, began, ended)));
        let length = (ended - began) as f64 / 1e3;
        Self {
            plots: plots.collect(),
            pictures: record.pictures(),
            // Whoever replays a run that broke off wants to see that first.
            cursor: if record.summary.outcome == "succeeded" { 0.0 } else { length },
            record,
            recording,
            began,
            length,
            steps,
            is_playing: false,
            followed: None,
            orbit: Orbit::default(),
            picture: Fetched::default(),
        }
    }

    pub fn title(&self) -> String {
        let run = &self.record.summary;
        format!("Replay of run {} · {}", run.id, text::capped(run.title().into(), 60))
    }

    fn now(&self) -> i64 {
        self.began + (self.cursor * 1e3).round() as i64
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let height = ((ui.ctx().content_rect().height() - 260.0) / 2.0).clamp(120.0, 300.0);
        ui.columns(2, |columns| {
            self.arm(&mut columns[0], view, height);
            self.kept_picture(&mut columns[1], view, height);
        });
        self.controls(ui);
        ui.columns(2, |columns| {
            self.step_list(&mut columns[0], height - 40.0);
            ScrollArea::vertical()
                .id_salt("plots")
                .max_height(height - 40.0)
                .show(&mut columns[1], |ui| self.signals(ui));
        });
        let run = self.record.summary.id;
        ui.horizontal(|ui| {
            if Button::new("Record").clicked(ui) {
                view.dialog = Some(Dialog::record(run));
            }
            if Button::new("Export MCAP…").clicked(ui) {
                let client = view.client.clone();
                view.in_background(
                    move || run_as_mcap(run, |query| client.answer(Command::ReadHistory(query))),
                    move |view, content| {
                        view.ask_for_path(PathPurpose::Export { name: format!("run-{run}.mcap"), content })
                    },
                );
            }
            if let Some(error) = &self.record.summary.error {
                ui.add(Label::new(small(format!("The run ended with {error}"), palette(ui).error)).truncate());
            }
        });
        Next::Stay
    }

    fn arm(&mut self, ui: &mut Ui, view: &View, height: f32) {
        let (cell, now, size) = (&view.state.plan.target.cell, self.now(), vec2(ui.available_width(), height));
        let tool = self.recording.tool.at(now).and_then(Option::as_deref);
        let is_this_arm = self.record.summary.cell_id == cell.id
            && self.recording.joint_names.iter().map(|(name, _)| name).eq(&cell.joints);
        match tool.and_then(|tool| cell.arm(tool)).or_else(|| cell.any_arm()) {
            _ if self.recording.joints.0.is_empty() => blank(ui, height, "The joints of this run are not kept."),
            Some(arm) if is_this_arm => {
                let joints = self.recording.joints.at(now).and_then(Option::as_deref);
                let (time, link) = (text::local_milliseconds(now), &self.record.summary.link);
                let caption = match joints {
                    Some(_) => format!("Grey: the arm at {time} ({link})"),
                    None => format!("No joint data at {time}"),
                };
                show_past(ui, view, size, &mut self.orbit, arm, joints, caption);
            }
            _ => blank(ui, height, "This cell has no description of that run's arm."),
        }
    }

    fn kept_picture(&mut self, ui: &mut Ui, view: &View, height: f32) {
        let now = self.now();
        let Some(&(at, step)) = self.pictures.iter().filter(|(at, _)| *at <= now).max() else {
            return blank(ui, height, "No picture had been kept by this time.");
        };
        let query = Command::ReadHistory(HistoryQuery::Image { run: self.record.summary.id, step });
        match self.picture.get(view, step, query).as_deref().filter(|_| self.picture.is_current()) {
            Some(Ok(image)) => {
                camera::picture(ui, Id::unique("replayed picture"), image, vec2(ui.available_width(), height - 28.0));
                let number = self.record.steps.get(step.wrapping_sub(1)).map_or("", |step| &step.number);
                muted(
                    ui,
                    format!(
                        "The picture of step {number}, taken {} before this moment",
                        text::duration((now - at) as f64 / 1e3)
                    ),
                );
            }
            Some(Err(error)) => blank(ui, height, &error.to_string()),
            None => blank(ui, height, ""),
        }
    }

    fn controls(&mut self, ui: &mut Ui) {
        if self.is_playing {
            self.cursor = (self.cursor + f64::from(ui.input(|input| input.stable_dt))).min(self.length);
            self.is_playing = self.cursor < self.length;
            ui.ctx().request_repaint();
        }
        ui.horizontal(|ui| {
            let (icon, label) =
                if self.is_playing { (icon::PAUSE, "Pause the replay") } else { (icon::PLAY, "Play the replay") };
            if Button::icon_only(icon, label).quiet().clicked(ui) {
                self.cursor = if self.cursor < self.length { self.cursor } else { 0.0 };
                self.is_playing ^= true;
            }
            from_right(ui, |ui| {
                ui.add_sized([150.0, 20.0], Label::new(strong(ui, text::local_milliseconds(self.now()))));
                let elapsed = format!("{} in", text::duration(self.cursor));
                ui.add_sized([90.0, 20.0], Label::new(small(elapsed, palette(ui).muted)));
                ui.spacing_mut().slider_width = ui.available_width() - 4.0;
                let slider = Slider::new(&mut self.cursor, 0.0..=self.length).show_value(false).trailing_fill(true);
                ui.add(slider).accessible_name("Replay time");
            });
        });
    }

    fn step_list(&mut self, ui: &mut Ui, height: f32) {
        let (colours, current) = (palette(ui), self.steps.iter().rposition(|(_, start, _)| *start <= self.cursor));
        let mut area = ScrollArea::vertical().id_salt("replayed steps").max_height(height).min_scrolled_height(height);
        if std::mem::replace(&mut self.followed, current) != current {
            area =
                area.vertical_scroll_offset(((current.unwrap_or(0) as f32 + 0.5) * ROW_HEIGHT - height / 2.0).max(0.0));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        area.auto_shrink(false).show_rows(ui, ROW_HEIGHT, self.steps.len(), |ui, in_view| {
            for row in in_view {
                let (index, start, end) = self.steps[row];
                let step = &self.record.steps[index];
                // A step that is tried again has a row for each try, and only the last has its outcome.
                let is_tried_again = self.steps.get(row + 1).is_some_and(|next| next.0 == index);
                let end = if is_tried_again { self.steps[row + 1].1 } else { end.unwrap_or(self.length) };
                let state = match self.cursor {
                    time if time < start => StepState::NotRun,
                    time if time < end => StepState::Running,
                    _ if is_tried_again => StepState::Failed,
                    _ => step.state,
                };
                let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::click());
                let words = format!("{}  {}", step.number, step.title);
                response.widget_info(|| {
                    WidgetInfo::selected(
                        Role::ListItem,
                        true,
                        current == Some(row),
                        format!("{words}: {}", state.name()),
                    )
                });
                if current == Some(row) {
                    ui.painter().rect_filled(rect, RADIUS - 2, colours.selected);
                }
                step_line(ui, rect, state, words);
                widgets::focus_ring(ui, &response);
                if response.clicked() {
                    self.cursor = start;
                }
            }
        });
    }

    fn signals(&mut self, ui: &mut Ui) {
        if self.plots.is_empty() {
            muted(ui, "No signals were recorded.");
        }
        ui.spacing_mut().item_spacing.y = 4.0;
        for (name, lines) in &self.plots {
            let value = self.recording.signals[name].at(self.now()).filter(|value| !value.is_null());
            let in_words = |value: &serde_json::Value| match value.as_f64() {
                Some(number) => text::quantity(text::to_six_digits(number), self.record.unit_of(name)),
                None => text::plain(value),
            };
            let words = format!("{}: {}", text::name_in_words(name), value.map_or("no reading".into(), in_words));
            ui.label(small(words, palette(ui).text));
            if !lines.is_empty()
                && let Some(time) = signal_plot::show(ui, name, lines, self.length, Some(self.cursor))
            {
                self.cursor = time.clamp(0.0, self.length);
            }
        }
    }
}

fn step_line(ui: &mut Ui, rect: Rect, state: StepState, words: String) {
    let (colours, layout) = (palette(ui), eframe::egui::Layout::left_to_right(eframe::egui::Align::Center));
    let mut line = ui.new_child(eframe::egui::UiBuilder::new().max_rect(rect.shrink2(vec2(4.0, 0.0))).layout(layout));
    let (icon, colour) = state_look(state, colours);
    glyph(&mut line, icon, colour);
    let ink = if state == StepState::NotRun { colours.faint } else { colours.text };
    line.add(Label::new(small(words, ink)).truncate().selectable(false));
}

/// Takes the room of a view that has nothing to show.
fn blank(ui: &mut Ui, height: f32, why: &str) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    ui.painter().rect_filled(rect, RADIUS, palette(ui).well);
    ui.place(rect, Label::new(small(why, palette(ui).muted)));
}
