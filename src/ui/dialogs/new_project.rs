//! This dialog drafts a project from the live ROS graph, as `cellpilot init --ros` does, and opens it in a new window.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use eframe::egui::Ui;

use super::{Dialog, Next, buttons, from_graph::Survey};
use crate::{
    setup::DraftProject,
    ui::{
        form::inputs::line,
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, muted, noted, small, strong, text_field},
    },
};

#[derive(Default)]
pub struct NewProjectDialog {
    graph: Survey,
    /// What was found, once the survey has ended.
    notes: Option<Vec<String>>,
    folder: String,
    error: Option<String>,
    written: Option<PathBuf>,
}

impl NewProjectDialog {
    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        let colours = palette(ui);
        ui.label(strong(ui, "1. What is in the cell"));
        let Some(graph) = self.graph.show(ui, view) else { return Next::Stay };
        let notes = self.notes.get_or_insert_with(|| DraftProject::new(Path::new("."), Some(&graph)).notes);
        notes.iter().for_each(|note| _ = ui.label(small(note, colours.text)));
        ui.label(strong(ui, "2. Where the project goes"));
        let Some(written) = &self.written else {
            if line(ui, "folder", |ui| {
                text_field(ui, &mut self.folder, "A new folder. The cell is named after it").accessible_name("Folder")
            })
            .changed()
            {
                self.error = None;
            }
            self.error.iter().for_each(|error| noted(ui, icon::FAILED, colours.error, small(error, colours.error)));
            let folder = PathBuf::from(self.folder.trim());
            return buttons(
                ui,
                Button::new("Write the project").solid(colours.accent).enabled(!self.folder.trim().is_empty()),
                || {
                    let write = move || {
                        Ok::<_, String>(DraftProject::new(&folder, Some(&graph)).write_to(&folder).map(|_| folder))
                    };
                    view.in_background(write, |view, written| {
                        if let Some(Dialog::NewProject(dialog)) = &mut view.dialog {
                            dialog.error = written.as_ref().err().map(ToString::to_string);
                            dialog.written = written.ok().and_then(|folder| std::path::absolute(folder).ok());
                        }
                    });
                    Next::Stay
                },
            );
        };
        noted(ui, icon::DONE, colours.good, small(format!("Written to {}", written.display()), colours.text));
        ui.label(strong(ui, "3. Try it"));
        muted(ui, "This window closes, and the project opens in a new one. The simulator is the safe place to begin.");
        let open = |link: &[&str]| {
            view.open_instead(written, link);
            Next::Close
        };
        if Button::new("Open on the real cell").enabled(!view.state.is_at_work()).clicked(ui) {
            return open(&["--ros"]);
        }
        buttons(
            ui,
            Button::new("Open on the simulator").solid(colours.accent).enabled(!view.state.is_at_work()),
            || open(&[]),
        )
    }
}

impl View {
    /// One data folder has one cellpilot, so this window's supervisor ends before the next starts.
    fn open_instead(&self, project: &Path, link: &[&str]) {
        let (host, mut window) = (self.host.clone(), Command::new(std::env::current_exe().unwrap_or_default()));
        window.args(["--errors-in-window", "--project"]).arg(project).args(link).stdin(Stdio::null());
        window.args(crate::project::own_and_ros_arguments().1);
        let open = move || {
            host.iter().for_each(|host| host.close());
            window.spawn()
        };
        self.in_background(open, |view, _| view.context.send_viewport_cmd(eframe::egui::ViewportCommand::Close));
    }
}
