//! This file lists a plan's steps in a dialog, with every value that they send.

use eframe::egui::{Label, ScrollArea, Ui};

use crate::{
    messages::{Progress, StepState},
    queue::{Plan, describe_step},
    ui::{
        style::theme::{RADIUS, palette},
        widgets::{self, Button, glyph, muted, small, state_look, strong},
    },
};

/// A long plan is shown in pages, since each step wraps to a height of its own.
const STEPS_PER_PAGE: usize = 100;

/// `run` is a run of this plan, whose progress is shown beside the steps.
pub fn show(ui: &mut Ui, plan: &Plan, run: Option<&Progress>, height: f32) {
    let (colours, page_id) = (palette(ui), ui.scope_id().with("page of steps"));
    let height = super::footer::list_height(ui, height);
    let last_page = plan.steps.len().saturating_sub(1) / STEPS_PER_PAGE;
    let current = run.map_or(0, |run| run.completed / STEPS_PER_PAGE);
    let page = ui.data(|data| data.get_temp(page_id)).unwrap_or(current).min(last_page);
    let steps = page * STEPS_PER_PAGE..plan.steps.len().min((page + 1) * STEPS_PER_PAGE);
    widgets::padded(10, 8).fill(colours.well).corner_radius(RADIUS).show(ui, |ui| {
        let area = ScrollArea::vertical().id_salt("steps").max_height(height).min_scrolled_height(height);
        area.auto_shrink([false, true]).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 5.0;
            steps.clone().for_each(|step| line(ui, plan, step, run.map(|run| run.steps[step].state)));
        });
    });
    if last_page > 0 {
        ui.horizontal(|ui| {
            muted(ui, format!("Steps {} to {} of {}", steps.start + 1, steps.end, plan.steps.len()));
            for (label, wanted) in [("Earlier steps", page.wrapping_sub(1)), ("Later steps", page + 1)] {
                if Button::new(label).enabled(wanted <= last_page).clicked(ui) {
                    ui.data_mut(|data| data.insert_temp(page_id, wanted));
                }
            }
        });
    }
}

fn line(ui: &mut Ui, plan: &Plan, step: usize, state: Option<StepState>) {
    let (colours, wording) = (palette(ui), describe_step(step, plan));
    let indent = plan.steps[step].within.as_ref().map_or(0, |branches| branches.len().min(6)) as f32 * 14.0;
    if plan.begins_else(step) {
        ui.horizontal(|ui| {
            ui.add_space(28.0 + indent);
            ui.label(strong(ui, "Otherwise").size(13.0))
        });
    }
    ui.horizontal_top(|ui| {
        ui.add_sized([34.0, 18.0], Label::new(small(plan.number(step), colours.faint)));
        ui.add_space(indent);
        if state == Some(StepState::NotTaken) {
            ui.multiply_opacity(0.45);
        }
        if let Some((icon, colour)) = state.map(|state| state_look(state, colours)) {
            glyph(ui, icon, colour);
        }
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.add(Label::new(strong(ui, wording.title()).size(13.0)).wrap());
            if !wording.details.is_empty() {
                ui.add(Label::new(small(wording.detail(), colours.muted)).wrap());
            }
        });
    });
}

pub fn findings(ui: &mut Ui, plan: &Plan) {
    plan.findings.iter().for_each(|it| crate::ui::finding::show(ui, it, &it.to_string()));
}
