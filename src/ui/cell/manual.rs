//! The manual controls take the chat's place on request. A click chooses one step and shows it with its findings, and
//! Run then approves and sends just that step. It stays chosen, so a jog is repeated with one click.

use super::{
    jog::{self, JogSize},
    teaching::Teaching,
};
use std::sync::Arc;

use eframe::egui::{CentralPanel, Panel, ScrollArea, Ui};

use crate::{
    cell::Direction,
    messages::{Command, ManualStep, Outcome, Refusal},
    motion::widest_move,
    queue::{Plan, RunId, describe_row, describe_step},
    steps::RawStep,
    text,
    ui::{
        actions::Action,
        dialogs::Dialog,
        finding,
        form::inputs,
        style::{
            icon,
            theme::{GUTTER, palette},
        },
        view::View,
        widgets::{self, Button, from_right, has_been_on_screen, muted, noted, padded, small, strong},
    },
};

const BACK_OFF_METRES: f64 = 0.05;
/// The step is checked again once the arm has moved by this many degrees or millimetres.
const DRIFT: f64 = 0.2;
/// A line that cellpilot solves begins at the joints that it was checked from, so it is solved again sooner.
const DRIFT_OF_LINE: f64 = 0.02;

#[derive(Default)]
pub struct ManualPane {
    chosen: Option<RawStep>,
    jog: JogSize,
    teaching: Teaching,
    /// The draft's plan when the step was last checked. A new one means that the cell or the ledger may have changed.
    checked_beside: Option<Arc<Plan>>,
    /// The last run by then. Even the smallest jog leaves the arm where the next one must be solved again.
    checked_after: Option<RunId>,
}

impl ManualPane {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "manual header", |ui| {
            ui.label(strong(ui, "Manual controls"));
            view.shows_manual &=
                !from_right(ui, |ui| Button::icon_only(icon::CLOSE, "Back to the chat").quiet().clicked(ui));
        });
        self.check(view);
        // Its height is fixed at the bottom, so that Run stays under the pointer from one jog to the next.
        let footer = Panel::bottom("manual footer").resizable(false).frame(padded(GUTTER, 14).fill(palette(ui).bar));
        footer.show(ui, |ui| self.footer(ui, view));
        CentralPanel::no_frame().show(ui, |ui| {
            ScrollArea::vertical().id_salt("manual").auto_shrink(false).show(ui, |ui| {
                padded(GUTTER, 12).show(ui, |ui| self.controls(ui, view));
            });
        });
    }

    pub fn forget_choice(&mut self, view: &mut View) {
        self.chosen = None;
        view.manual_plan = None;
    }

    /// Keeps `view.manual_plan` as the plan of the chosen step from where the arm stands.
    fn check(&mut self, view: &mut View) {
        let (state, joints) = (&view.state, view.state.cell.live_joints());
        let Some((step, tool)) = self.chosen.as_ref().zip(state.cell.tool()) else { return view.manual_plan = None };
        let last_run = state.run.as_ref().map(|run| run.id);
        let is_current = |plan: &Arc<Plan>| {
            let from = plan.scope.follows.as_ref().and_then(|follows| follows.joints.as_deref());
            let is_in_place = match from.zip(joints) {
                Some((from, now)) => {
                    let is_solved = plan.steps.iter().any(|step| step.task.step.as_arm_move().is_some());
                    widest_move(from, now, &plan.target.cell.sliding) < if is_solved { DRIFT_OF_LINE } else { DRIFT }
                }
                None => from == joints,
            };
            let is_same_cell = self.checked_beside.as_ref().is_some_and(|it| Arc::ptr_eq(it, &state.plan))
                && self.checked_after == last_run;
            plan.queue.rows[0].raw == *step
                && (state.is_at_work() || (is_in_place && is_same_cell && plan.queue.start_tool == tool))
        };
        if !view.manual_plan.as_ref().is_some_and(is_current) {
            view.manual_plan = state.plan.target.manual_plan(step, tool, joints).map(Arc::new);
            (self.checked_beside, self.checked_after) = (Some(state.plan.clone()), last_run);
        }
    }

    fn controls(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        let (cell, tool) = (&state.plan.target.cell, state.cell.tool().unwrap_or_default());
        ui.spacing_mut().item_spacing.y = 8.0;
        let (away, directions) = cell.kind().jog_directions();
        let back_off = cell.kind().jog(cell, away, BACK_OFF_METRES);
        let can_jog = back_off.is_some();
        let built_in = [
            ("Grip", cell.kind().grip(cell, tool, true)),
            ("Release", cell.kind().grip(cell, tool, false)),
            ("Back off", back_off),
        ];
        let own = state.settings.controls.iter().map(|control| (control.title.as_str(), Some(control.step.clone())));
        self.buttons(ui, built_in.into_iter().chain(own));

        if can_jog {
            // A change of size drops the chosen step, which would otherwise still have the old one.
            if inputs::line(ui, "jog by", |ui| self.jog.choose(ui, f64::INFINITY)) {
                self.chosen = None;
            }
            let jogs = Direction::WORDS.map(|way| (jog::label(way), cell.kind().jog(cell, way, self.jog.0)));
            self.buttons(ui, jogs.iter().map(|(label, step)| (label.as_str(), step.clone())));
            muted(ui, directions);
        }
        if cell.poses.keys().next().and_then(|pose| cell.kind().move_to_pose(cell, pose)).is_some() {
            let pick = |ui: &mut Ui| inputs::pick(ui, "Go to a pose", None, cell.poses.keys().cloned().collect(), None);
            if let Some(pose) = inputs::line(ui, "go to", pick) {
                self.chosen = cell.kind().move_to_pose(cell, &text::plain(&pose.value));
            }
        }
        let can_save = Action::NewPose.is_enabled(view) && state.cell.live_joints().is_some() && !state.is_at_work();
        if Button::new("Save this place as a pose…").icon(icon::POSE).enabled(can_save).clicked(ui) {
            view.dialog = Some(Dialog::pose_from_arm(view));
        }
        if cell.arm_settings.is_some()
            && let Some(trial) = self.teaching.show(ui, view, can_save)
        {
            self.chosen = Some(trial);
        }
    }

    /// Draws a button for each control that the cell has a step for, three to a row.
    fn buttons<'a>(&mut self, ui: &mut Ui, controls: impl Iterator<Item = (&'a str, Option<RawStep>)>) {
        let (width, colours) = (((ui.available_width() - 16.0) / 3.0).floor(), palette(ui));
        ui.horizontal_wrapped(|ui| {
            for (title, step) in controls.filter(|(_, step)| step.is_some()) {
                let button = Button::new(title).large(width);
                if if self.chosen == step { button.solid(colours.accent) } else { button }.clicked(ui) {
                    self.chosen = step;
                }
            }
        });
    }

    fn footer(&self, ui: &mut Ui, view: &mut View) {
        let (state, colours, plan) = (view.state.clone(), palette(ui), view.manual_plan.clone());
        let last = state.run.as_ref().filter(|run| run.is_manual());
        if let Some(plan) = &plan {
            step_in_words(ui, plan);
        }
        let obstacle = match &plan {
            _ if state.is_at_work() => Some(Refusal::Running).filter(|_| last.is_none()),
            _ if state.cell.tool().is_none() => Some(Refusal::ManualNeedsTool),
            Some(plan) => state.readiness.against_steps_of(plan).cloned(),
            None => self.chosen.as_ref().map(|_| Refusal::NotOneStep),
        };
        if let Some(refusal) = &obstacle {
            noted(ui, icon::WARNING, colours.warning, small(refusal.to_string(), colours.text));
            let remedy = if state.readiness.doubt.is_some() { Action::Settle } else { Action::DeclareTool };
            let is_remedy =
                matches!(refusal, Refusal::ManualNeedsTool | Refusal::InDoubt(_)) && remedy.is_enabled(view);
            if is_remedy && Button::new(&remedy.label(view)).clicked(ui) {
                remedy.perform(view);
            }
        } else if plan.is_none() {
            muted(ui, "Choose a control. Nothing moves until you run it.");
        }
        let seen = plan.as_ref().and_then(|plan| Some((plan, plan.digest?)));
        let words = seen.map(|(plan, digest)| (digest.to_string(), text::list(&plan.findings)));
        let is_seen = has_been_on_screen(ui, "manual", (words, state.is_at_work()));
        let has_warnings = seen.is_some_and(|(plan, _)| !plan.findings.is_empty());
        ui.horizontal(|ui| {
            let run = Button::new(if has_warnings { "Acknowledge and run" } else { "Run this step" }).icon(icon::PLAY);
            let is_ready = seen.is_some() && is_seen && obstacle.is_none() && !state.is_at_work() && view.may_command();
            if run.solid(colours.go).large(140.0).enabled(is_ready).clicked(ui)
                && let Some((plan, digest)) = seen
            {
                let step = ManualStep {
                    step: plan.queue.rows[0].raw.clone(),
                    digest,
                    findings: plan.findings.clone(),
                    from: plan.scope.follows.as_ref().and_then(|follows| follows.joints.clone()),
                };
                view.send(Command::RunManual(Box::new(step)));
            }
            let of_this_step = last.filter(|run| Some(&run.plan.queue.rows[0].raw) == self.chosen.as_ref());
            match of_this_step.map(|run| run.ending.as_ref().map(|ending| ending.outcome)) {
                Some(None) => _ = ui.label(small("Running", colours.info)),
                Some(Some(Outcome::Succeeded)) => _ = ui.label(small("Done", colours.good)),
                Some(Some(outcome)) => _ = ui.label(small(text::capitalised(outcome.name()), colours.error)),
                None => {}
            }
        });
    }
}

fn step_in_words(ui: &mut Ui, plan: &Plan) {
    let colours = palette(ui);
    if let Some(step) = plan.steps.last() {
        let wording = if plan.steps.len() > 1 { describe_row(0, plan) } else { describe_step(0, plan) };
        ui.label(strong(ui, wording.title()));
        muted(ui, wording.detail());
        if step.task.moves_arm() && step.preview.end.is_none() {
            ui.label(small("Where the arm will end is not known, so that is not checked.", colours.warning));
        }
    }
    plan.findings.iter().for_each(|it| finding::show(ui, it, &it.message));
}
