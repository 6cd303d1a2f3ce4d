//! The Library tab lists the project's saved queues and the recently used files.

use std::sync::Arc;

use eframe::egui::{Popup, Rect, Ui, Vec2, vec2};

use crate::{
    messages::{Command, ProjectQuery, SavedQueue},
    queue::{self, Queue},
    text,
    ui::{
        background::Fetched,
        dialogs::Dialog,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{self, Button, list_item, muted, small},
    },
};

#[derive(Default)]
pub struct Library {
    /// The saved queues. They are also read again when the supervisor has seen their folder change.
    saved: Fetched<(u64, Arc<queue::Library>), Vec<SavedQueue>>,
}

impl Library {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let key = (view.library_revision, view.state.plan.target.library.clone());
        let Some(saved) = self.saved.get(view, key, Command::ReadProject(ProjectQuery::Library)) else { return };
        view.disable_if_watching(ui);
        ui.spacing_mut().item_spacing.y = 2.0;

        match &*saved {
            Err(error) => _ = ui.label(small(error.to_string(), palette(ui).error)),
            Ok(saved) if saved.is_empty() => _ = muted(ui, "Queues that you save in the project appear here."),
            Ok(saved) => saved.iter().for_each(|queue| entry(ui, view, queue)),
        }
        recent_files(ui, view);
    }
}

fn entry(ui: &mut Ui, view: &mut View, queue: &SavedQueue) {
    let summary = queue.summary.as_ref().ok();
    let icon = if summary.is_some_and(|it| !it.parameters.is_empty()) { icon::PARAMETER } else { icon::FILE };
    let item = list_item(ui, (icon, palette(ui).muted), &queue.name, &detail(queue));
    let read = || Command::ReadProject(ProjectQuery::SavedQueue(queue.name.clone()));
    if item.clicked() {
        view.open_saved(queue);
    }
    let corner = Rect::from_center_size(item.rect.right_center() - vec2(18.0, 0.0), Vec2::splat(CONTROL_HEIGHT));
    let more = ui.place(corner, widgets::Button::icon_only(icon::MORE, &format!("Actions on {}", queue.name)).quiet());
    Popup::menu(&more).show(|ui| {
        ui.spacing_mut().button_padding = vec2(8.0, 4.0);
        if ui.button("Append to the queue").clicked() {
            view.ask(read(), |view, queue: Box<Queue>| view.append(*queue));
        }
        if summary.is_some_and(|it| it.sheet.is_some()) && ui.button("Open its sheet…").clicked() {
            view.open_sheet_of(&queue.name);
        }
        if ui.button("Rename…").clicked() {
            let stem = queue.path.file_stem().unwrap_or_default().to_string_lossy().into();
            view.dialog = Some(Dialog::RenameQueue { queue: queue.clone(), stem });
        }
        if ui.button("Delete…").clicked() {
            view.dialog = Some(Dialog::DeleteQueue(queue.clone()));
        }
    });
}

fn recent_files(ui: &mut Ui, view: &mut View) {
    if view.preferences.recent_files.is_empty() {
        return;
    }
    ui.add_space(10.0);
    ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT);
        muted(ui, "Recent files");
        if widgets::from_right(ui, |ui| Button::new("Clear").quiet().clicked(ui)) {
            view.preferences.recent_files.clear();
        }
    });
    for path in &view.preferences.recent_files {
        let (name, folder) =
            (path.file_name().unwrap_or_default().to_string_lossy(), path.parent().unwrap_or(path).to_string_lossy());
        if list_item(ui, (icon::HISTORY, palette(ui).muted), &name, &folder).clicked() {
            view.open_queue(path.clone());
        }
    }
}

fn detail(queue: &SavedQueue) -> String {
    let summary = match &queue.summary {
        Ok(summary) => summary,
        Err(error) => return error.cause.clone(),
    };
    let name = summary.run_name.as_ref().map(|name| format!(" · {name}")).unwrap_or_default();
    if !summary.parameters.is_empty() {
        return format!("Protocol of {}{name}", text::list(&summary.parameters));
    }
    let with = if summary.start_tool.is_empty() { "" } else { " with " };
    format!(
        "{}{with}{}{name}",
        summary.steps.map_or(text::count(summary.rows, "row"), |steps| text::count(steps, "step")),
        summary.start_tool
    )
}
