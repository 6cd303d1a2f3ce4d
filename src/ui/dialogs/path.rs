//! This dialog asks which file to open or write. The path can be typed, since a robot's computer often has no desktop
//! file chooser.

use std::{path::PathBuf, sync::Arc};

use eframe::egui::{Key, Ui};

use super::{Dialog, Next, buttons, pose};
use crate::{
    files,
    messages::Report,
    ui::{
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, from_right, noted, small},
    },
};

#[derive(Clone)]
pub enum PathPurpose {
    Open,
    Append,
    OpenSheet,
    ImportPoses,
    SaveQueue,
    Export {
        name: String,
        content: Vec<u8>,
    },
    /// The page is saved at the path, and the CSV beside it.
    Report(Arc<Report>),
}

pub struct PathDialog {
    purpose: PathPurpose,
    typed: String,
    /// A path that the operator has been warned exists. Accepting it again replaces the file.
    taken: Option<String>,
    has_had_focus: bool,
}

impl View {
    pub fn ask_for_path(&mut self, purpose: PathPurpose) {
        let queues = self.project.queue_folders().swap_remove(0);
        let suggested = match &purpose {
            PathPurpose::Open | PathPurpose::Append | PathPurpose::OpenSheet | PathPurpose::ImportPoses => {
                queues.join("")
            }
            PathPurpose::SaveQueue => self.queue_file().map_or_else(|| queues.join("queue.json"), PathBuf::from),
            PathPurpose::Export { name, .. } => self.project.folder.join(name),
            PathPurpose::Report(report) => self.project.folder.join(format!("{}.html", report.file_stem())),
        };
        let typed = std::path::absolute(&suggested).unwrap_or(suggested).display().to_string();
        self.dialog = Some(Dialog::Path(PathDialog { purpose, typed, taken: None, has_had_focus: false }));
    }

    fn use_path(&mut self, purpose: PathPurpose, path: PathBuf) {
        match purpose {
            PathPurpose::Open => self.open_queue(path),
            PathPurpose::OpenSheet => self.open_sheet(path),
            PathPurpose::SaveQueue => self.save_queue(path),
            PathPurpose::Append => self.append_queue(path),
            PathPurpose::ImportPoses => self.in_background(move || pose::read_imports(&path), pose::offer_imports),
            PathPurpose::Report(report) => {
                let [page, table] = report_paths(&path);
                let saved = format!("Saved {} and {}", page.display(), table.display());
                self.in_background(
                    move || {
                        files::write_atomically(&page, report.to_html())
                            .and(files::write_atomically(&table, report.to_csv()))
                    },
                    |view, ()| view.message = Some(Ok(saved)),
                );
            }
            PathPurpose::Export { content, .. } => {
                self.in_background(
                    move || files::write_atomically(&path, content).map(|()| path),
                    |view, path| view.report_saved(&path),
                );
            }
        }
    }

    fn path_dialog(&mut self) -> Option<&mut PathDialog> {
        if let Some(Dialog::Path(dialog)) = &mut self.dialog { Some(dialog) } else { None }
    }
}

fn report_paths(path: &std::path::Path) -> [PathBuf; 2] {
    let has_own_extension = path.extension().is_some_and(|it| it == "html" || it == "csv");
    ["html", "csv"].map(|it| if has_own_extension { path.with_extension(it) } else { path.with_added_extension(it) })
}

impl PathDialog {
    pub fn title(&self) -> &'static str {
        match self.purpose {
            PathPurpose::Open => "Open a queue",
            PathPurpose::OpenSheet => "Open a sheet: CSV, TSV or .xlsx",
            PathPurpose::SaveQueue => "Save the queue",
            PathPurpose::Append => "Append a queue",
            PathPurpose::ImportPoses => "Import from a pose file or a queue",
            PathPurpose::Export { .. } => "Export",
            PathPurpose::Report(_) => "Save the page, and the CSV beside it",
        }
    }

    fn writes(&self) -> bool {
        matches!(self.purpose, PathPurpose::SaveQueue | PathPurpose::Export { .. } | PathPurpose::Report(_))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let colours = palette(ui);
        let row = ui.horizontal(|ui| {
            from_right(ui, |ui| {
                // Browsing is off during a run: on macOS the chooser blocks the window's thread, and so blocks Stop.
                if Button::new("Browse…").enabled(!view.state.is_at_work()).clicked(ui) {
                    self.browse(view);
                }
                widgets::text_field(ui, &mut self.typed, "Path")
            })
        });
        if !std::mem::replace(&mut self.has_had_focus, true) {
            row.inner.request_focus();
        }
        let replaces = self.taken.as_ref() == Some(&self.typed);
        if replaces {
            noted(ui, icon::WARNING, colours.warning, small("This file exists.", colours.warning));
        }
        if row.inner.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            self.accept(view, replaces);
        }
        let label = if replaces {
            "Replace"
        } else if self.writes() {
            "Save"
        } else {
            "Open"
        };
        buttons(ui, Button::new(label).solid(colours.accent), || {
            self.accept(view, replaces);
            Next::Stay
        })
    }

    fn accept(&self, view: &View, may_replace: bool) {
        let (typed, must_be_new) = (self.typed.clone(), self.writes() && !may_replace);
        let path = PathBuf::from(typed.trim());
        let written =
            if let PathPurpose::Report(_) = self.purpose { report_paths(&path).into() } else { vec![path.clone()] };
        view.in_background(
            move || Ok::<_, String>((must_be_new && written.iter().any(|path| path.exists()), path)),
            |view, (is_taken, path)| {
                let Some(dialog) = view.path_dialog() else { return };
                if is_taken {
                    return dialog.taken = Some(typed);
                }
                let purpose = dialog.purpose.clone();
                view.dialog = None;
                view.use_path(purpose, path);
            },
        );
    }

    fn browse(&self, view: &View) {
        let (chooser, writes) =
            (rfd::FileDialog::new().set_directory(view.project.queue_folders().swap_remove(0)), self.writes());
        view.in_background(
            move || Ok::<_, String>(if writes { chooser.save_file() } else { chooser.pick_file() }),
            |view, path| {
                if let Some((dialog, path)) = view.path_dialog().zip(path) {
                    dialog.typed = path.display().to_string();
                }
            },
        );
    }
}
