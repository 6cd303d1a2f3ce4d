//! These dialogs rename and delete a saved queue.

use std::path::PathBuf;

use eframe::egui::Ui;

use super::{Next, buttons};
use crate::{
    messages::{Command, ProjectChange, SavedQueue},
    ui::{
        theme::palette,
        view::View,
        widgets::{self, Button, muted},
    },
};

pub(super) fn rename(ui: &mut Ui, view: &View, queue: &SavedQueue, stem: &mut String) -> Next {
    widgets::text_field(ui, stem, "New name");
    buttons(ui, Button::new("Rename").solid(palette(ui).accent), || {
        let old = queue.path.clone();
        let change = ProjectChange::RenameQueue { name: queue.name.clone(), stem: stem.trim().to_owned() };
        view.ask(Command::ChangeProject(change), move |view, new: PathBuf| {
            view.library_revision += 1;
            let known = view.preferences.recent_files.iter_mut().chain(view.file.as_mut().map(|(path, _)| path));
            known.filter(|path| **path == old).for_each(|path| path.clone_from(&new));
        });
        Next::Close
    })
}

pub(super) fn delete(ui: &mut Ui, view: &View, queue: &SavedQueue) -> Next {
    muted(ui, format!("{} will be deleted. This cannot be undone.", queue.path.display()));
    buttons(ui, Button::new("Delete the file").solid(palette(ui).stop), || {
        view.ask(
            Command::ChangeProject(ProjectChange::DeleteQueue { name: queue.name.clone() }),
            |view, path: PathBuf| {
                view.library_revision += 1;
                view.preferences.recent_files.retain(|recent| *recent != path);
            },
        );
        Next::Close
    })
}
