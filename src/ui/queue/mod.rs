//! The queue pane, in the middle of the window, shows the draft that the operator edits and approves. From the top it
//! has a header, banners, the list of rows, and the bar with Approve and Run. During a run the draft is locked, and the
//! rows show the run's progress.

mod banners;
mod drag;
mod footer;
mod list;
mod recovery;
mod row;

pub use drag::Dragged;
use eframe::egui::{CentralPanel, Label, RichText, Ui};
pub use recovery::{outcome_look, outcome_title, unfinished_run_buttons};

use super::{
    actions::Action,
    icon,
    theme::palette,
    view::View,
    widgets::{self, Button, from_left, from_right, strong},
};
use crate::{cell::NO_TOOL, queue::Edit, text};

#[derive(Default)]
pub struct QueuePanel {
    list: list::RowList,
}

impl QueuePanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "queue header", |ui| header(ui, view));
        footer::show(ui, view);
        CentralPanel::no_frame().show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            banners::show(ui, view);
            if view.state.plan.queue.rows.is_empty() {
                ui.spacing_mut().item_spacing.y = 6.0;
                let how = "Describe a task to the agent, add a step, or open a saved queue from the library.";
                let room = ui.available_rect_before_wrap();
                drag::take_drop(ui, view, room, &[(room.top(), 0)]);
                widgets::empty_state(ui, icon::QUEUE, "The queue is empty", how);
            } else {
                self.list.show(ui, view);
            }
        });
    }
}

fn header(ui: &mut Ui, view: &mut View) {
    let plan = view.state.plan.clone();
    ui.label(strong(ui, "Queue")).on_hover_text(widgets::plain(plan.queue.name.as_deref().unwrap_or("It has no name")));
    from_right(ui, |ui| {
        let is_roomy = ui.available_width() > 480.0;
        let add =
            if is_roomy { Button::new("Add step").icon(icon::ADD) } else { Button::icon_only(icon::ADD, "Add step") };
        ui.spacing_mut().item_spacing.x = 6.0;
        for (action, button) in [
            (Action::AddStep, add),
            (Action::Redo, Button::icon_only(icon::REDO, "Redo")),
            (Action::Undo, Button::icon_only(icon::UNDO, "Undo")),
        ] {
            if button.enabled(action.is_enabled(view)).clicked(ui) {
                action.perform(view);
            }
        }
        if plan.queue.rows.is_empty() {
            return;
        }
        if plan.target.cell.has_tools() || plan.start_tool() != NO_TOOL {
            start_tool(ui, view);
        }
        let mut facts =
            vec![text::count(if plan.digest.is_some() { plan.steps.len() } else { plan.queue.rows.len() }, "step")];
        if plan.digest.is_some() {
            facts.push(format!("about {}", text::duration(plan.seconds(0..plan.steps.len()))));
        }
        from_left(ui, |ui| ui.add(Label::new(RichText::new(facts.join(" · ")).color(palette(ui).muted)).truncate()));
    });
}

fn start_tool(ui: &mut Ui, view: &View) {
    let plan = &view.state.plan;
    let picker = widgets::picker("start tool", format!("Starts with {}", plan.queue.start_tool)).width(0.0);
    ui.add_enabled_ui(!view.is_locked(), |ui| {
        let shown = picker.show_ui(ui, |ui| {
            for tool in plan.target.cell.tools.keys() {
                let is_chosen = *tool == plan.queue.start_tool;
                if ui.selectable_label(is_chosen, widgets::plain(tool)).clicked() && !is_chosen {
                    view.edit(Edit::SetStartTool(tool.clone()));
                }
            }
        });
        shown.response.accessible_name("Start tool");
    });
}
