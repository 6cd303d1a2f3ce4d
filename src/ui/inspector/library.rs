//! The project's saved queues.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use eframe::egui::Ui;

use crate::{
    files,
    queue::Queue,
    text,
    ui::{
        icon,
        theme::palette,
        view::{Fetched, View},
        widgets::{self, list_item, small},
    },
};

#[derive(Default)]
pub struct Library {
    saved: Fetched<u64, Vec<Saved>>,
}

struct Saved {
    path: PathBuf,
    title: String,
    detail: String,
}

impl Library {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let folder = view.project.queues_folder();
        let Some(saved) = self.saved.get(ui.ctx(), view.library_revision, move |_| list(&folder)) else { return };
        match &*saved {
            Err(error) => _ = ui.label(small(error, palette(ui).error)),
            Ok(saved) if saved.is_empty() => {
                widgets::empty_state(
                    ui,
                    icon::QUEUE,
                    "No saved queues",
                    "Queues that you save in the project appear here.",
                );
            }
            Ok(saved) => {
                ui.spacing_mut().item_spacing.y = 2.0;
                for queue in saved {
                    let item = ui.add_enabled_ui(!view.is_locked(), |ui| {
                        list_item(ui, (icon::FILE, palette(ui).muted), &queue.title, &queue.detail)
                    });
                    if item.inner.clicked() {
                        view.open_queue(queue.path.clone());
                    }
                }
            }
        }
    }
}

fn list(folder: &Path) -> Result<Vec<Saved>, String> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| format!("{}: {error}", folder.display()))?,
    };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")));
    paths.sort();
    Ok(paths.into_iter().map(describe).collect())
}

fn describe(path: PathBuf) -> Saved {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (title, detail) = match files::read_with(&path, Queue::parse) {
        Ok(queue) => {
            let detail =
                format!("{} · starts with {} · {stem}", text::count(queue.rows.len(), "row"), queue.start_tool);
            (queue.name.unwrap_or(stem), detail)
        }
        Err(error) => (stem, error.cause),
    };
    Saved { path, title, detail }
}
