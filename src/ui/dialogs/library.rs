//! Renaming and deleting a saved queue.

use eframe::egui::Ui;

use super::{Next, buttons};
use crate::{
    store::SavedQueue,
    ui::{
        theme::palette,
        view::View,
        widgets::{self, Button, muted},
    },
};

pub(super) fn rename(ui: &mut Ui, view: &View, queue: &SavedQueue, stem: &mut String) -> Next {
    widgets::text_field(ui, stem, "New name");
    buttons(ui, Button::new("Rename").solid(palette(ui).accent), || {
        let (queue, old, stem) = (queue.clone(), queue.path.clone(), stem.trim().to_owned());
        view.in_background(
            move || queue.rename(&stem),
            move |view, new| {
                view.library_revision += 1;
                let known = view.preferences.recent_files.iter_mut().chain(view.file.as_mut().map(|(path, _)| path));
                known.filter(|path| **path == old).for_each(|path| path.clone_from(&new));
            },
        );
        Next::Close
    })
}

pub(super) fn delete(ui: &mut Ui, view: &View, queue: &SavedQueue) -> Next {
    muted(ui, format!("{} will be deleted. This cannot be undone.", queue.path.display()));
    buttons(ui, Button::new("Delete the file").solid(palette(ui).stop), || {
        let queue = queue.clone();
        view.in_background(
            move || queue.delete().map(|()| queue.path),
            |view, path| {
                view.library_revision += 1;
                view.preferences.recent_files.retain(|recent| *recent != path);
            },
        );
        Next::Close
    })
}
