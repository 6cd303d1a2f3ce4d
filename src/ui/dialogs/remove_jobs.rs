//! This dialog asks why waiting jobs are to be removed, for their samples' records.

use eframe::egui::Ui;

use super::{Next, buttons};
use crate::{
    messages::{Command, JobEdit, JobId},
    ui::{
        style::theme::palette,
        view::{RemovedJobs, View},
        widgets::{self, Button, muted},
    },
};

pub struct RemoveJobsDialog {
    pub(super) jobs: Vec<JobId>,
    /// The job's name, or how many jobs there are.
    pub(super) name: String,
    pub(super) why: String,
}

impl RemoveJobsDialog {
    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        muted(ui, "Your reason goes into the record of what was not run. You can undo this for 30 s.");
        let field = widgets::text_field(ui, &mut self.why, "Why?");
        widgets::focus_once_shown(ui, &field);
        buttons(ui, Button::new("Remove").solid(palette(ui).accent).enabled(view.may_command()), || {
            let can_return = |id: &&JobId| {
                view.state
                    .jobs
                    .get(**id)
                    .is_some_and(|job| job.is_waiting() && job.rest.is_none() && job.submitted.is_none())
            };
            let (name, ids) = (self.name.clone(), Vec::from_iter(self.jobs.iter().filter(can_return).copied()));
            let edit = JobEdit::RemoveBecause { jobs: self.jobs.clone(), why: self.why.clone() };
            view.ask(Command::EditJobs(edit), |view, ()| {
                view.removed_jobs = (!ids.is_empty()).then(|| RemovedJobs { name, ids, at: std::time::Instant::now() })
            });
            Next::Close
        })
    }
}
