//! This dialog shows one job with all its steps. While the job waits, its sample and values can be changed here.

use eframe::egui::{Label, Ui};

use super::{Next, buttons, step_list};
use crate::{
    messages::{Command, Job, JobEdit, JobId},
    queue::{JobDetails, JobStart, Plan, describe_values, set_fields},
    ui::{
        background::Computed,
        form::{Form, inputs},
        style::theme::palette,
        view::View,
        widgets::{self, Button, muted, small},
    },
};

const STEPS_HEIGHT: f32 = 340.0;

pub struct JobDialog {
    /// This is None for the run of the draft, which is in no list.
    id: Option<JobId>,
    /// The job's details as they are being changed.
    changed: Option<JobDetails>,
    /// The job's plan. Its key is the job's values, the state that the job starts from, and the address of the cell.
    plan: Computed<(JobDetails, JobStart, usize), Plan>,
}

impl JobDialog {
    pub fn new(id: Option<JobId>) -> Self {
        Self { id, changed: None, plan: Computed::default() }
    }

    pub fn title(&self, view: &View) -> String {
        let list = &view.state.jobs;
        self.id.and_then(|id| list.get(id)).map_or("The steps that were approved".into(), |job| list.name_of(job))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let state = view.state.clone();
        let job = self.id.and_then(|id| state.jobs.get(id));
        if let Some(job) = job.filter(|job| job.is_waiting()) {
            return self.waiting(ui, view, job);
        }
        if self.changed.take().is_some() {
            view.message = Some(Err("The job's turn came before your change was saved, so it is unchanged.".into()));
        }
        let is_its_run =
            |run: &&crate::messages::Progress| self.id.map_or(!run.is_of_list, |id| run.is_of_list && run.job == id);
        let Some(run) = state.runs().find(is_its_run) else { return Next::Close };
        let values = describe_values(
            &run.plan.queue,
            &JobDetails { values: run.plan.queue.values.clone(), ..JobDetails::default() },
            &run.plan.target.cell,
        );
        muted(ui, [vec![format!("Run {}", run.id)], values].concat().join(" · "));
        job.into_iter().for_each(|job| notes(ui, &job.details));
        step_list::show(ui, &run.plan, Some(run), STEPS_HEIGHT);
        Next::Stay
    }

    fn waiting(&mut self, ui: &mut Ui, view: &View, job: &Job) -> Next {
        let (protocol, target) = (view.state.jobs.protocol_of(job), &view.state.plan.target);
        let mut details = self.changed.clone().unwrap_or_else(|| JobDetails::clone(&job.details));
        ui.add_enabled_ui(view.may_command(), |ui| {
            if let Some(change) =
                inputs::line(ui, "sample", |ui| inputs::typed(ui, "sample", details.sample.clone(), "None", ""))
            {
                details.sample = change.value;
            }
            let form = Form::plain(target, &protocol.queue);
            for (name, parameter) in &protocol.queue.parameters().unwrap_or_default() {
                let input = |ui: &mut Ui| form.parameter_input(ui, name, parameter, details.values.get(name));
                if let Some(change) = inputs::line(ui, name, input) {
                    set_fields(&mut details.values, vec![(name.clone(), change.value)]);
                }
            }
            for (index, (heading, note)) in details.notes.iter_mut().enumerate() {
                let input = |ui: &mut Ui| inputs::typed(ui, heading, note.clone(), "None", "");
                if let Some(change) = ui.push_id(index, |ui| inputs::line(ui, heading, input)).inner {
                    *note = change.value;
                }
            }
        });
        self.changed = Some(details.clone()).filter(|details| *details != *job.details);

        let start = job.check.as_ref().map(|check| check.start()).unwrap_or_default();
        let key = (details.clone(), start.clone(), std::sync::Arc::as_ptr(&target.cell) as usize);
        let plan = self.plan.get(view, key, || {
            let (target, protocol, details) = (target.clone(), protocol.clone(), details.clone());
            move || target.job_plan(&protocol.queue, &details, start)
        });
        let Some(plan) = plan else { return Next::Stay };
        let own = plan.findings.iter().filter(|it| !it.is_note);
        own.for_each(|it| crate::ui::finding::show(ui, it, &it.to_string()));
        step_list::show(ui, plan, None, STEPS_HEIGHT);
        if job.is_approved && details.values != job.details.values {
            muted(ui, "This change withdraws the job's approval. The list halts at it unless you approve it again.");
        }
        let can_save = self.changed.is_some() && plan.digest.is_some();
        let next = buttons(ui, Button::new("Save the job").solid(palette(ui).accent).enabled(can_save), || {
            self.save(view);
            Next::Close
        });
        // Only Cancel drops what was typed.
        self.changed.take_if(|_| next == Next::Close);
        next
    }

    /// Saves what has been typed. It is also called when the dialog is closed. A faulty value then shows in the job's
    /// row.
    pub(super) fn save(&mut self, view: &View) {
        if let Some((id, mut details)) = self.id.zip(self.changed.take()) {
            details.notes.retain(|(_, note)| !note.trim().is_empty());
            view.send(Command::EditJobs(JobEdit::Change(id, details)));
        }
    }
}

fn notes(ui: &mut Ui, details: &JobDetails) {
    for (heading, note) in &details.notes {
        let note = small(crate::text::capped(note.clone(), 1000), palette(ui).text);
        inputs::line(ui, heading, |ui| {
            ui.vertical(|ui| widgets::padded(8, 6).show(ui, |ui| ui.add(Label::new(note).wrap())))
        });
    }
}
