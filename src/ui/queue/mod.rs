//! The queue pane, in the middle of the window, shows the draft that the operator edits and approves. From the top it
//! has a header, banners, the list of rows, and the bar with Approve and Run. While the draft runs unedited, its
//! rows show the progress. Once there are jobs, the pane has a second tab for them, which `jobs` draws.

mod banners;
mod drag;
mod footer;
mod list;
mod parameters;
mod recovery;
mod row;

pub use banners::banner;
pub use drag::Dragged;
use eframe::egui::{CentralPanel, Label, RichText, Ui};
pub use footer::{is_next, two_lines};
pub use recovery::{outcome_look, outcome_title, unfinished_run_buttons};

use super::{
    actions::Action,
    background::Fetched,
    icon, jobs,
    theme::palette,
    view::View,
    widgets::{self, Button, from_left, from_right, strong},
};
use crate::{
    cell::NO_TOOL,
    messages::{Command, ProjectQuery, SavedQueue},
    queue::{Edit, Queue},
    text,
};

#[derive(Default)]
pub struct QueuePanel {
    list: list::RowList,
    jobs: jobs::JobsPanel,
    library: Fetched<u64, Vec<SavedQueue>>,
}

impl QueuePanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "queue header", |ui| header(ui, view));
        footer::show(ui, view);
        CentralPanel::no_frame().show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            banners::show(ui, view);
            if view.jobs_are_shown() {
                return self.jobs.show(ui, view);
            }
            parameters::show(ui, view);
            if view.state.plan.queue.rows.is_empty() {
                ui.spacing_mut().item_spacing.y = 6.0;
                let how = "Describe a task to the agent, add a step, or open a saved queue from the library.";
                let room = ui.available_rect_before_wrap();
                drag::take_drop(ui, view, room, &[(room.top(), 0)]);
                widgets::empty_state(ui, icon::QUEUE, "The queue is empty", how);
                self.offer_protocol(ui, view);
            } else {
                self.list.show(ui, view);
            }
        });
    }

    /// Offers the library's first protocol that has a sheet beside it, as the demo's has.
    fn offer_protocol(&mut self, ui: &mut Ui, view: &View) {
        let library = self.library.get(view, view.library_revision, Command::ReadProject(ProjectQuery::Library));
        let saved = library.iter().flat_map(|library| library.iter().flatten());
        let mut with_sheets = saved.filter_map(|saved| Some((saved, saved.summary.as_ref().ok()?.sheet.clone()?)));
        let Some((protocol, sheet)) = with_sheets.next().filter(|_| !view.has_jobs()) else { return };
        ui.add_space(14.0);
        ui.vertical_centered(|ui| {
            if Button::new(&format!("Try {} on a sheet of samples", protocol.name)).icon(icon::SHEET).clicked(ui) {
                let path = protocol.path.clone();
                let read = Command::ReadProject(ProjectQuery::SavedQueue(protocol.name.clone()));
                view.ask(read, |view, queue: Box<Queue>| view.show_queue(path, *queue));
                view.open_sheet(sheet, Some(protocol.name.clone()));
            }
        });
    }
}

fn header(ui: &mut Ui, view: &mut View) {
    let plan = view.state.plan.clone();
    let title = if view.has_jobs() {
        ui.spacing_mut().item_spacing.x = 2.0;
        let [queue, jobs] =
            [("Queue", false), ("Jobs", true)].map(|(label, jobs)| widgets::tab(ui, label, view.shows_jobs == jobs));
        view.shows_jobs = jobs.clicked() || (view.shows_jobs && !queue.clicked());
        ui.add_space(6.0);
        queue
    } else {
        ui.label(strong(ui, "Queue"))
    };
    title.on_hover_text(widgets::plain(plan.queue.name.as_deref().unwrap_or("It has no name")));
    from_right(ui, |ui| {
        if view.jobs_are_shown() {
            ui.spacing_mut().item_spacing.x = 6.0;
            return jobs::header(ui, view);
        }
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
    let shown = picker.show_ui(ui, |ui| {
        for tool in plan.target.cell.tools.keys() {
            let is_chosen = *tool == plan.queue.start_tool;
            if ui.selectable_label(is_chosen, widgets::plain(tool)).clicked() && !is_chosen {
                view.edit(Edit::SetStartTool(tool.clone()));
            }
        }
    });
    shown.response.accessible_name("Start tool");
}
