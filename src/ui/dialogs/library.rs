//! These dialogs rename and delete a saved queue, save one in a server's library, and ask before one that is not
//! saved is replaced.

use std::path::PathBuf;

use eframe::egui::Ui;

use super::{Next, buttons};
use crate::{
    messages::{Command, ProjectChange, SavedQueue},
    ui::{
        actions::{Action, saved::Saved},
        style::theme::palette,
        view::{FollowUp, View},
        widgets::{self, Button, muted},
    },
};

pub(super) fn save(ui: &mut Ui, view: &View, name: &mut String) -> Next {
    widgets::text_field(ui, name, "Name");
    let name = name.trim().to_owned();
    let replaces = view.state.plan.target.library.names().any(|taken| taken == name);
    muted(ui, if replaces { "A queue of this name exists." } else { "It will be a new file in the server's library." });
    let is_ready = !name.is_empty() && !view.state.draft.is_checking;
    buttons(
        ui,
        Button::new(if replaces { "Replace" } else { "Save" }).solid(palette(ui).accent).enabled(is_ready),
        || {
            let queue = Box::new(view.state.plan.queue.with_values(Default::default()));
            let saved = Saved::of(view.state.plan.queue.clone());
            let change = ProjectChange::SaveQueue { name: name.clone(), queue, replaces };
            view.ask(Command::ChangeProject(change), move |view, _: PathBuf| {
                view.message = Some(Ok(format!("Saved {name} in the server's library")));
                view.library_revision += 1;
                view.name_at_server = Some(name);
                view.rewrites_in_file = view.state.draft.agent_rewrites;
                view.saved = saved;
            });
            Next::Close
        },
    )
}

pub(super) fn replace(ui: &mut Ui, view: &mut View, replace: &mut Option<FollowUp>) -> Next {
    muted(ui, "The queue has changes that are not saved. Undo can bring it back until you quit.");
    if Button::new("Save it first").clicked(ui) {
        Action::Save.perform(view);
        return Next::Close;
    }
    buttons(ui, Button::new("Replace the queue").solid(palette(ui).accent), || {
        replace.take().into_iter().for_each(|replace| replace(view));
        Next::Close
    })
}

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
