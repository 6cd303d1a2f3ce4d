//! This folder holds the dialogs, of which at most one is open. This file draws the frame that they share, and the
//! small ones that declare a tool and confirm quitting. A dialog disables the panes but never the top bar, so Stop can
//! always be clicked.

mod approval;
mod connect;
mod footer;
mod from_graph;
mod job;
mod jobs_approval;
mod library;
mod new_project;
mod new_version;
mod palette;
mod path;
mod permit;
mod place;
mod pose;
mod record;
mod remove_jobs;
mod replay;
mod report;
mod sample;
mod settings;
mod settle;
mod share;
mod sheet;
mod station;
mod station_move;
mod step_list;

use std::sync::Arc;

pub use self::approval::{approve, review};
pub use self::path::PathPurpose;
use eframe::egui::{Align2, Area, Frame, Id, Order, Rect, ScrollArea, Ui};

use self::footer::{approving_buttons, buttons};
use super::{
    jobs::NewVersion,
    style::{
        icon,
        theme::{self, HEADING},
    },
    view::{FollowUp, View},
    widgets::{Button, from_right, muted, plain},
};
use crate::{
    cell::Station,
    deck::{Name, Place},
    messages::{Command, JobId, SampleRecord, SavedQueue},
    queue::{Plan, RunId},
};

pub enum Dialog {
    Approve { plan: Arc<Plan>, ticks: approval::Ticks },
    Connect(connect::ConnectDialog),
    FromGraph(Box<from_graph::FromGraphDialog>),
    NewProject(Box<new_project::NewProjectDialog>),
    Leave { is_agreed: bool },
    Permit(Box<permit::PermitDialog>),
    SaveAtServer { name: String },
    Share(share::ShareDialog),
    ApproveJobs(Box<jobs_approval::JobsApproval>),
    Job(Box<job::JobDialog>),
    Sheet(Box<sheet::SheetDialog>),
    DeclareTool { tool: Option<String> },
    DeleteQueue(SavedQueue),
    ImportPoses(Vec<pose::Import>),
    Palette(palette::Palette),
    Path(path::PathDialog),
    Place(Box<place::PlaceDialog>),
    Pose(pose::PoseDialog),
    Report(report::ReportDialog),
    Replay(Box<replay::ReplayDialog>),
    NewVersion(Arc<NewVersion>),
    RemoveJobs(remove_jobs::RemoveJobsDialog),
    Sample(Box<sample::SampleDialog>),
    RenameQueue { queue: SavedQueue, stem: String },
    Replace(Option<FollowUp>),
    Quit { is_agreed: bool },
    Record(Box<record::RecordDialog>),
    Settings(Box<settings::SettingsDialog>),
    Settle(settle::SettleDialog),
    Station(Box<station::StationDialog>),
    StationMove(station_move::MoveDialog),
}

impl Dialog {
    /// Whether it is of use only to the operator in control.
    fn is_for_commands(&self) -> bool {
        use Dialog::*;
        !matches!(
            self,
            Connect(_)
                | Leave { .. }
                | Quit { .. }
                | Share(_)
                | Job(_)
                | Palette(_)
                | Path(_)
                | Record(_)
                | Replay(_)
                | Report(_)
                | Sample(_)
        )
    }

    pub fn palette(with_commands: bool) -> Self {
        Self::Palette(palette::Palette::new(with_commands))
    }

    pub fn pose(name: Option<&String>, view: &View) -> Self {
        Self::Pose(pose::PoseDialog::new(name, view))
    }

    pub fn pose_from_arm(view: &View) -> Self {
        let mut dialog = pose::PoseDialog::new(None, view);
        dialog.take_from_arm(view);
        Self::Pose(dialog)
    }

    pub fn taught_pose(name: &String, joints: &[f64], view: &View) -> Self {
        Self::Pose(pose::PoseDialog::taught(name, joints, view))
    }

    /// Edits a station of the settings, or adds one if None.
    pub fn station(station: Option<Station>) -> Self {
        Self::Station(Box::new(station::StationDialog::new(station)))
    }

    pub fn station_move(station: &Station) -> Self {
        Self::StationMove(station_move::MoveDialog::new(station))
    }

    /// Opens on a place, on a sample that is at no known place, or with neither to add a sample.
    pub fn place(place: Option<Place>, sample: Option<Name>) -> Self {
        Self::Place(Box::new(place::PlaceDialog::new(place, sample)))
    }

    pub fn settings(view: &View) -> Self {
        Self::Settings(Box::new(settings::SettingsDialog::new(view)))
    }

    pub fn connect(view: &View) -> Self {
        Self::Connect(connect::ConnectDialog::new(view))
    }

    pub fn permit(view: &View) -> Self {
        Self::Permit(Box::new(permit::PermitDialog::new(view)))
    }

    pub fn save_at_server(view: &View) -> Self {
        Self::SaveAtServer { name: view.name_at_server.clone().unwrap_or_default() }
    }

    pub fn share(view: &View) -> Self {
        Self::Share(share::ShareDialog::new(view))
    }

    pub fn approve_jobs(view: &View) -> Self {
        Self::ApproveJobs(Box::new(jobs_approval::JobsApproval::new(view)))
    }

    /// Shows a job of the list, or the run of the draft if None.
    pub fn job(job: Option<JobId>) -> Self {
        Self::Job(Box::new(job::JobDialog::new(job)))
    }

    pub fn remove_jobs(jobs: Vec<JobId>, name: String) -> Self {
        Self::RemoveJobs(remove_jobs::RemoveJobsDialog { jobs, name, why: String::new() })
    }

    pub fn sample(sample: SampleRecord) -> Self {
        Self::Sample(Box::new(sample::SampleDialog { sample, picture: Default::default() }))
    }

    pub fn record(run: RunId) -> Self {
        Self::Record(Box::new(record::RecordDialog::new(run)))
    }
}

#[derive(PartialEq)]
enum Next {
    Stay,
    Close,
}

pub fn close(view: &mut View) {
    if let Some(dialog) = view.dialog.take() {
        finish(dialog, view);
    }
}

fn finish(dialog: Dialog, view: &View) {
    footer::forget(&view.context);
    match dialog {
        Dialog::Record(mut record) => record.save_notes(view),
        Dialog::Job(mut job) => job.save(view),
        _ => {}
    }
}

pub fn show(ui: &Ui, room: Rect, view: &mut View) {
    let Some(mut dialog) = view.dialog.take() else { return };
    let (title, width) = match &dialog {
        Dialog::Approve { .. } => ("Approve this run".into(), 520.0),
        Dialog::ApproveJobs(approval) => (approval.title(), 760.0),
        Dialog::Job(job) => (job.title(view), 680.0),
        Dialog::Sheet(sheet) => (sheet.title(), 900.0),
        Dialog::DeclareTool { .. } => ("Which tool is fitted now?".into(), 420.0),
        Dialog::DeleteQueue(queue) => (format!("Delete {}?", queue.name), 460.0),
        Dialog::ImportPoses(_) => ("Import poses".into(), 520.0),
        Dialog::Palette(palette) => (if palette.with_commands { "Commands" } else { "Add a step" }.into(), 620.0),
        Dialog::Pose(pose) => (pose.original.clone().unwrap_or("New pose".into()), 440.0),
        Dialog::RenameQueue { queue, .. } => (format!("Rename {}", queue.name), 420.0),
        Dialog::Replace(_) => ("Replace the queue?".into(), 440.0),
        Dialog::Path(path) => (path.title().into(), 560.0),
        Dialog::Place(place) => (place.title(view), 480.0),
        Dialog::Report(_) => ("Hand-over report".into(), 480.0),
        Dialog::Replay(replay) => (replay.title(), 980.0),
        Dialog::NewVersion(_) => ("Update the waiting jobs".into(), 680.0),
        Dialog::RemoveJobs(dialog) => (format!("Remove {}?", dialog.name), 480.0),
        Dialog::Sample(dialog) => (crate::text::capped(dialog.sample.id.clone(), 80), 720.0),
        Dialog::Connect(_) => ("Connect to a server".into(), 520.0),
        Dialog::FromGraph(dialog) => (dialog.title(), 600.0),
        Dialog::NewProject(_) => ("Set up a cell".into(), 600.0),
        Dialog::Permit(_) => ("Give a permit".into(), 680.0),
        Dialog::SaveAtServer { .. } => ("Save in the server's library".into(), 440.0),
        Dialog::Share(_) => ("Share this cell".into(), 620.0),
        Dialog::Quit { .. } | Dialog::Leave { .. } => ("A run is in progress".into(), 440.0),
        Dialog::Record(record) => (format!("Run {}", record.run), 820.0_f32),
        Dialog::Station(station) => (station.title(), 480.0),
        Dialog::StationMove(moved) => (moved.title(), 480.0),
        Dialog::Settle(_) => ("Look at the cell".into(), 520.0),
        Dialog::Settings(_) => ("Project settings".to_owned(), 560.0),
    };
    let (mut next, top) = (Next::Stay, ((room.height() - 620.0) * 0.3).clamp(6.0, 60.0));
    let area =
        Area::new(Id::unique(("dialog", std::mem::discriminant(&dialog)))).order(Order::Middle).constrain_to(room);
    area.pivot(Align2::CENTER_TOP).fixed_pos(room.center_top() + [0.0, top].into()).show(ui.ctx(), |ui| {
        Frame::window(ui.style()).inner_margin(18).show(ui, |ui| {
            ui.set_width(width.min(room.width() - 60.0));
            ui.spacing_mut().item_spacing.y = 10.0;
            ui.horizontal(|ui| {
                ui.label(plain(title).font(theme::semibold(HEADING)).color(theme::palette(ui).strong));
                if from_right(ui, |ui| Button::icon_only(icon::CLOSE, "Close").quiet().clicked(ui)) {
                    next = Next::Close;
                }
            });
            let height = room.height() - top - 84.0;
            let content = ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
                if dialog.is_for_commands() {
                    view.disable_if_watching(ui);
                }
                let wanted = match &mut dialog {
                    Dialog::Approve { plan, ticks } => approval::show(ui, view, plan, ticks),
                    Dialog::Connect(connect) => connect.show(ui, view),
                    Dialog::Leave { is_agreed } => leave(ui, view, is_agreed),
                    Dialog::FromGraph(dialog) => dialog.show(ui, view),
                    Dialog::NewProject(dialog) => dialog.show(ui, view),
                    Dialog::Permit(permit) => permit.show(ui, view),
                    Dialog::SaveAtServer { name } => library::save(ui, view, name),
                    Dialog::Share(share) => share.show(ui, view),
                    Dialog::ApproveJobs(approval) => approval.show(ui, view),
                    Dialog::Job(job) => job.show(ui, view),
                    Dialog::Sheet(sheet) => sheet.show(ui, view),
                    Dialog::DeclareTool { tool } => declare_tool(ui, view, tool),
                    Dialog::DeleteQueue(queue) => library::delete(ui, view, queue),
                    Dialog::ImportPoses(imports) => pose::import(ui, view, imports),
                    Dialog::Palette(palette) => palette.show(ui, view),
                    Dialog::Pose(pose) => pose.show(ui, view),
                    Dialog::RenameQueue { queue, stem } => library::rename(ui, view, queue, stem),
                    Dialog::Replace(replace) => library::replace(ui, view, replace),
                    Dialog::Path(path) => path.show(ui, view),
                    Dialog::Place(place) => place.show(ui, view),
                    Dialog::Report(report) => report.show(ui, view),
                    Dialog::Replay(replay) => replay.show(ui, view),
                    Dialog::NewVersion(version) => new_version::show(ui, view, version),
                    Dialog::RemoveJobs(dialog) => dialog.show(ui, view),
                    Dialog::Sample(dialog) => dialog.show(ui, view),
                    Dialog::Quit { is_agreed } => quit(ui, view, is_agreed),
                    Dialog::Record(record) => record.show(ui, view),
                    Dialog::Settings(settings) => settings.show(ui, view),
                    Dialog::Station(station) => station.show(ui, view),
                    Dialog::StationMove(moved) => moved.show(ui, view),
                    Dialog::Settle(settle) => settle.show(ui, view),
                };
                if wanted == Next::Close {
                    next = Next::Close;
                }
            });
            footer::note_overflow(ui, content.content_size.y - height, height);
        });
    });
    if next == Next::Stay && view.dialog.is_none() { view.dialog = Some(dialog) } else { finish(dialog, view) }
}

fn declare_tool(ui: &mut Ui, view: &View, chosen: &mut Option<String>) -> Next {
    muted(
        ui,
        "The cell cannot see its tool, and will believe you. A wrong answer can make it drop the tool. This is recorded in the journal.",
    );
    for tool in view.state.plan.target.cell.tools.keys() {
        ui.radio_value(chosen, Some(tool.clone()), plain(tool));
    }
    buttons(ui, Button::new("Declare").solid(theme::palette(ui).accent).enabled(chosen.is_some()), || {
        view.send(Command::DeclareTool { tool: chosen.clone().unwrap_or_default() });
        Next::Close
    })
}

fn leave(ui: &mut Ui, view: &View, is_agreed: &mut bool) -> Next {
    muted(
        ui,
        "You are in control, and the run was not approved as unattended. If you close this window, it pauses after its step.",
    );
    buttons(ui, Button::new("Close the window").solid(theme::palette(ui).accent), || {
        *is_agreed = true;
        view.context.send_viewport_cmd(eframe::egui::ViewportCommand::Close);
        Next::Stay
    })
}

fn quit(ui: &mut Ui, view: &View, is_agreed: &mut bool) -> Next {
    let stop = theme::palette(ui).stop;
    if *is_agreed {
        muted(
            ui,
            "Stopping. cellpilot quits when the cell's result arrives. If you quit now, the run is recorded as unknown.",
        );
        return buttons(ui, Button::new("Quit now").solid(stop), || {
            view.send(Command::Close);
            Next::Stay
        });
    }
    muted(ui, "Quitting stops it. The motion under way may finish first.");
    buttons(ui, Button::new("Stop and quit").solid(stop), || {
        view.send(Command::Stop);
        *is_agreed = true;
        Next::Stay
    })
}
