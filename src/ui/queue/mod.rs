//! The queue pane, in the middle of the window, shows the draft that the operator edits and approves. From the top it
//! has a header, banners, the list of rows, and the bar with Approve and Run. While the draft runs unedited, its
//! rows show the progress. Once there are jobs, the pane has a second tab for them, which `jobs` draws.

mod banners;
mod drag;
mod footer;
mod lines;
mod list;
mod next_button;
mod parameters;
mod recovery;
mod recovery_options;
mod row;

pub use self::banners::{banner, of_cell as banners_of_cell};
pub use self::drag::Dragged;
pub use self::footer::{main_button, show as footer, two_lines};
pub use self::recovery::outcome_look;
pub use self::recovery_options::{RecoveryOption, is_deciding, unfinished_run_buttons};
use eframe::egui::{CentralPanel, Label, Panel, ScrollArea, Ui};

use super::{
    actions::Action,
    background::Fetched,
    jobs,
    samples::SamplesPanel,
    style::{
        icon,
        theme::{GUTTER, palette},
    },
    view::View,
    widgets::{self, Button, from_left, from_right, strong},
};
use crate::{
    cell::NO_TOOL,
    messages::{Command, ProjectQuery, SavedQueue},
    queue::Edit,
    text,
};

/// Every frame looks for a phase among this many rows.
const MOST_ROWS_SEARCHED: usize = 1000;

#[derive(Default)]
pub struct QueuePanel {
    new_version: jobs::NewVersionOffer,
    list: list::RowList,
    jobs: jobs::JobsPanel,
    samples: SamplesPanel,
    library: Fetched<u64, Vec<SavedQueue>>,
}

impl QueuePanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "queue header", |ui| header(ui, view));
        if !view.jobs_are_shown() && !view.shows_samples && !view.state.plan.queue.rows.is_empty() {
            let line = Panel::top("queue summary").exact_size(34.0).frame(widgets::padded(GUTTER, 0));
            line.show(ui, |ui| summary(ui, view));
        }
        // Nothing can be approved while the samples hide its steps.
        if !view.shows_samples || view.state.live_run().is_some() {
            footer::show(ui, view);
        }
        CentralPanel::no_frame().show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            // On a small screen the banners can fill the pane, and none may be out of reach.
            let banners = ScrollArea::vertical().id_salt("banners").max_height(ui.available_height() - 24.0);
            banners.min_scrolled_height(0.0).auto_shrink([false, true]).show(ui, |ui| {
                banners::show(ui, view);
                self.new_version.show(ui, view);
            });
            if view.shows_samples {
                return self.samples.show(ui, view);
            }
            if view.jobs_are_shown() {
                return self.jobs.show(ui, view);
            }
            // The rest of a run keeps its values, and its steps need the room.
            if view.state.plan.scope.continues.is_none() || view.state.plan.findings.iter().any(parameters::shows) {
                parameters::show(ui, view);
            }
            if view.state.plan.queue.rows.is_empty() {
                ui.spacing_mut().item_spacing.y = 6.0;
                let how = "Describe a task to the agent, add a step, or open a saved queue from the library.";
                let room = ui.available_rect_before_wrap();
                drag::take_drop(ui, view, room, &[(room.top(), drag::Gap::BeforeRow(0))]);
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
        let mut with_sheets = saved.filter(|saved| saved.summary.as_ref().is_ok_and(|it| it.sheet.is_some()));
        let Some(protocol) = with_sheets.next().filter(|_| !view.has_jobs() && view.may_command()) else { return };
        ui.add_space(14.0);
        ui.vertical_centered(|ui| {
            let label = format!("Try {} on a sheet of samples", protocol.name);
            if next_button::next_button(ui, view, Button::new(&label).icon(icon::SHEET)) {
                view.open_saved(protocol);
                view.open_sheet_of(&protocol.name);
            }
        });
    }
}

fn tabs(ui: &mut Ui, view: &mut View) {
    ui.spacing_mut().item_spacing.x = 2.0;
    for (label, is_jobs) in [("Queue", false), ("Jobs", true)] {
        let is_open = !view.shows_samples && view.jobs_are_shown() == is_jobs;
        if (!is_jobs || view.has_jobs()) && widgets::tab(ui, label, is_open).clicked() {
            (view.shows_jobs, view.shows_samples) = (is_jobs, false);
        }
    }
    view.shows_samples |= widgets::tab(ui, "Samples", view.shows_samples).clicked();
    ui.add_space(6.0);
}

fn header(ui: &mut Ui, view: &mut View) {
    let plan = view.state.plan.clone();
    let name = view.queue_name().filter(|_| !plan.queue.rows.is_empty()).map(|name| text::capped(name, 120));
    if view.has_jobs() || view.shows_samples {
        tabs(ui, view);
    }
    if view.shows_samples {
        return;
    }
    from_right(ui, |ui| {
        if view.jobs_are_shown() {
            ui.spacing_mut().item_spacing.x = 6.0;
            return jobs::header(ui, view);
        }
        let is_roomy = ui.available_width() > 340.0;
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
        from_left(ui, |ui| {
            let (mark, colours) = (if view.is_unsaved() { "unsaved" } else { "" }, palette(ui));
            let width = (ui.available_width() - mark.len() as f32 * 8.5).max(0.0);
            if let Some(name) = name.or((!view.has_jobs()).then(|| "Queue".into())) {
                ui.scope(|ui| {
                    ui.set_max_width(width);
                    ui.add(Label::new(strong(ui, name)).truncate())
                });
            }
            if !mark.is_empty() {
                ui.label(widgets::small(mark, colours.muted));
            }
        });
    });
}

/// The line under the header says how long the queue is, and which tool it starts with.
fn summary(ui: &mut Ui, view: &mut View) {
    let plan = &view.state.plan.clone();
    let mut facts =
        vec![text::count(if plan.digest.is_some() { plan.steps.len() } else { plan.queue.rows.len() }, "step")];
    if plan.digest.is_some() {
        facts.push(format!("about {}", text::duration(plan.seconds(0..plan.steps.len()))));
    }
    from_right(ui, |ui| {
        if plan.target.cell.has_tools() || plan.start_tool() != NO_TOOL {
            ui.add_enabled_ui(view.may_command(), |ui| start_tool(ui, view));
        }
        if plan.rows.iter().take(MOST_ROWS_SEARCHED).any(|row| row.is_phase()) {
            view.folds_phases ^=
                Button::new(if view.folds_phases { "Open the phases" } else { "Fold the phases" }).quiet().clicked(ui);
        }
        from_left(ui, |ui| ui.add(Label::new(widgets::small(facts.join(" · "), palette(ui).muted)).truncate()));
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
