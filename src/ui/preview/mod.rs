//! The preview pane shows the cell in 3D, with a timeline that plays the plan. The live arm is drawn solid. A predicted
//! position is always drawn as a translucent blue "ghost", so that it cannot be taken for the real arm.

mod labels;
mod orbit;
mod parts;
mod places;
mod renderer;
mod scene;
mod timeline;

use std::{collections::HashMap, sync::Arc};

use eframe::egui::{CentralPanel, Panel, Rect, Slider, Ui, lerp};

use self::timeline::{Timeline, is_if};
pub use self::{orbit::Orbit, scene::show_past};
use super::{
    dialogs::Dialog,
    frame::layout::Layout,
    style::{icon, theme::palette},
    view::View,
    widgets::{self, Button, from_right, muted, padded},
};
use crate::{
    queue::{RowId, describe_step},
    text,
};

const SPEEDS: [f64; 4] = [1.0, 4.0, 16.0, 64.0];

#[derive(Default)]
pub struct PreviewPane {
    orbit: Orbit,
    timeline: Option<Timeline>,
    /// The time on the timeline, while that places the ghost. None while the selection places it.
    time: Option<f64>,
    is_playing: bool,
    speed: usize,
    /// The branch that is shown of each fork, by the fork's number.
    choices: HashMap<usize, bool>,
    /// The selection as this pane last left it. If it differs in the next frame, the operator has changed it.
    selection: (Option<RowId>, Option<(RowId, usize)>),
}

struct Ghost {
    /// The ghost's joint angles, or None where the arm's position is not known.
    joints: Option<Vec<f64>>,
    step: Option<usize>,
    caption: String,
}

impl PreviewPane {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let plan = view.state.plan.clone();
        let timeline = self.timeline.take().filter(|timeline| Arc::ptr_eq(&timeline.plan, &plan));
        if timeline.is_none() || (view.selection.first().copied(), view.chosen_step) != self.selection {
            self.time = None;
            self.is_playing = false;
        }
        let mut timeline = timeline.unwrap_or_else(|| Timeline::new(plan.clone(), &self.choices));
        // To select a step of another branch is to choose that branch.
        if let Some(step) = view.inner_step().filter(|step| !timeline.has(*step)) {
            let way_to = |test: usize| {
                let fork = plan.steps[test].fork.as_ref().filter(|fork| step < fork.end(test))?;
                Some((fork.number, fork.steps(test, true).contains(&step)))
            };
            let before = self.choices.clone();
            self.choices.extend((plan.steps_of(plan.steps[step].row).start..step).filter_map(way_to));
            if self.choices != before {
                timeline = Timeline::new(plan.clone(), &self.choices);
            }
        }
        // The timeline is the draft's. Beside a run of other steps, it would pass for that run's.
        if view.layout == Layout::Run && view.state.run_of_draft().is_none() {
            (self.time, self.is_playing) = (None, false);
        } else {
            Panel::bottom("timeline").show_separator_line(false).frame(padded(10, 6)).show(ui, |ui| {
                if self.choose_branch(ui, view, &timeline) {
                    timeline = Timeline::new(plan, &self.choices);
                }
                self.controls(ui, view, &timeline)
            });
        }
        let ghost = self.ghost(view, &timeline);
        CentralPanel::no_frame().show(ui, |ui| scene::show(ui, view, &mut self.orbit, &timeline, ghost));
        self.timeline = Some(timeline);
        self.selection = (view.selection.first().copied(), view.chosen_step);
    }

    /// Offers the branches of the last `if` up to the selection, or else of the first. Returns whether one was chosen.
    fn choose_branch(&mut self, ui: &mut Ui, view: &mut View, timeline: &Timeline) -> bool {
        let plan = &timeline.plan;
        let selected =
            view.inner_step().or_else(|| Some(plan.steps_of(view.selected_rows().next()?.0).start)).unwrap_or(0);
        let mut tests =
            timeline.way.iter().copied().filter(|step| plan.steps[*step].fork.is_some() && is_if(plan, *step));
        let Some(test) = tests.clone().take_while(|test| *test <= selected).last().or(tests.next()) else {
            return false;
        };
        let number = plan.steps[test].fork.as_ref().map_or(0, |fork| fork.number);
        let (shown, accent) = (self.choices.get(&number) != Some(&false), palette(ui).accent);
        ui.horizontal(|ui| {
            widgets::segments(ui, |ui| {
                for (label, holds) in [("Then", true), ("Otherwise", false)] {
                    if widgets::segment(ui, label, &format!("Preview “{label}”"), (holds == shown).then_some(accent))
                    {
                        self.choices.insert(number, holds);
                    }
                }
            });
            let title = widgets::small(text::capped(describe_step(test, plan).title(), 120), palette(ui).muted);
            ui.add(eframe::egui::Label::new(title).truncate());
        });
        let has_changed = shown != (self.choices.get(&number) != Some(&false));
        if has_changed {
            self.time = None;
            view.chosen_step.take_if(|_| {
                plan.steps[test].fork.as_ref().is_some_and(|fork| (test + 1..fork.end(test)).contains(&selected))
            });
        }
        has_changed
    }

    fn controls(&mut self, ui: &mut Ui, view: &mut View, timeline: &Timeline) {
        let length = timeline.length();
        let first_selected = view.selected_rows().next().map_or(0, |(row, _)| timeline.plan.steps_of(row).start);
        let mut time = self.time.unwrap_or(timeline.start_of(first_selected));
        if self.is_playing {
            time = (time + f64::from(ui.input(|input| input.stable_dt)) * SPEEDS[self.speed]).min(length);
            self.time = Some(time);
            self.is_playing = time < length;
            ui.ctx().request_repaint();
        }
        ui.horizontal(|ui| {
            let (icon, label) =
                if self.is_playing { (icon::PAUSE, "Pause the preview") } else { (icon::PLAY, "Play the preview") };
            if Button::icon_only(icon, label).quiet().enabled(length > 0.0).clicked(ui) {
                self.time = Some(if time < length { time } else { 0.0 });
                self.is_playing = !self.is_playing;
            }
            from_right(ui, |ui| {
                if Button::new(&format!("{}×", SPEEDS[self.speed])).quiet().clicked(ui) {
                    self.speed = (self.speed + 1) % SPEEDS.len();
                }
                let clock =
                    |seconds: f64| format!("{}:{:02}", seconds.round() as u64 / 60, seconds.round() as u64 % 60);
                if ui.available_width() > 200.0 {
                    muted(ui, format!("{} / {}", clock(time), clock(length)));
                }
                ui.spacing_mut().slider_width = ui.available_width() - 4.0;
                ui.spacing_mut().slider_rail_height = 4.0;
                let slider = Slider::new(&mut time, 0.0..=length.max(1e-3)).show_value(false).trailing_fill(true);
                let slider = ui.add_enabled(length > 0.0, slider).accessible_name("Preview time");
                mark_tool_changes(ui, slider.rect, timeline);
                if slider.changed() {
                    self.time = Some(time);
                }
            });
        });
        if let Some(moment) = self.time.and_then(|time| timeline.at(time)) {
            let step = &timeline.plan.steps[moment.step];
            let row = timeline.plan.queue.rows[step.row].id;
            view.chosen_step = Some((row, step.offset));
            if !view.selection.contains(&row) {
                view.selection = [row].into();
                view.row_to_reveal = Some(row);
            }
        }
    }

    fn ghost(&self, view: &View, timeline: &Timeline) -> Option<Ghost> {
        if let Some(Dialog::Pose(pose)) = &view.dialog {
            return Some(Ghost { joints: Some(pose.values()?), step: None, caption: "Blue: this pose".into() });
        }
        if let Some(plan) = view.manual_plan.as_ref().filter(|_| self.time.is_none()) {
            let joints = Some(plan.steps.last().filter(|step| step.task.moves_arm())?.preview.end.as_ref()?.to_vec());
            return Some(Ghost { joints, step: None, caption: "Blue: after the manual step".into() });
        }
        // The run view shows the real arm, so it has a ghost only while the timeline is in use.
        if view.layout == Layout::Run && self.time.is_none() {
            return None;
        }
        let (step, joints, when) = match self.time {
            Some(time) => timeline
                .at(time)
                .map(|now| (now.step, now.joints, if now.is_guess { "a guess at the way, in" } else { "in" }))?,
            None => {
                let step = timeline.latest_up_to(view.selected_step()?)?;
                let preview = &timeline.plan.steps[step].preview;
                (
                    step,
                    preview.end.as_ref().or(preview.path.last()).map(|joints| joints.to_vec()),
                    if preview.end.is_some() { "after" } else { "the last known place in" },
                )
            }
        };
        let number = timeline.plan.number(step);
        let caption = if joints.is_some() {
            let tool = &timeline.plan.steps[step].held.tool;
            let with = if view.state.cell.tool() == Some(tool) { String::new() } else { format!(", with {tool}") };
            format!("Blue: {when} step {number}{with}")
        } else {
            format!("The arm's place in step {number} is not known")
        };
        Some(Ghost { joints, step: Some(step), caption })
    }
}

fn mark_tool_changes(ui: &Ui, slider: Rect, timeline: &Timeline) {
    const MOST_MARKS: usize = 100;
    let rail = slider.x_range().shrink(slider.height() / 3.0);
    for time in timeline.tool_changes.iter().take(MOST_MARKS) {
        let at = lerp(rail, (time / timeline.length()) as f32);
        ui.painter().vline(at, slider.top()..=slider.top() + 6.0, (2.0, palette(ui).warning));
    }
}
