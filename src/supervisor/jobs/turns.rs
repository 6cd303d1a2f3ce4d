//! This file runs the list: it starts each approved job when the one before it has succeeded or been skipped.
//!
//! Anything else brings the list to a halt, and only an operator's `RunJobs` starts it again.

use std::{sync::Arc, time::Instant};

use super::Jobs;
use crate::{
    messages::{Attempt, Entry, Job, JobId, Origin, Outcome, Progress, Refusal},
    queue::{Follows, Plan, RunId},
    steps::Grip,
    supervisor::{
        approval::{ApprovedJob, ListedJob},
        core::Core,
        store::Write,
    },
};

/// So many skips in a row point to a fault of the cell, and not of the samples.
const MOST_SKIPS_IN_A_ROW: usize = 3;

impl Jobs {
    fn set_left(&mut self, left: Follows) {
        if self.left != left {
            self.left = left;
            self.checking.start_over();
        }
    }

    /// A person has been at the wrist, so what the last run left no longer tells what it holds.
    pub fn forget_what_is_held(&mut self) {
        self.set_left(Follows { is_after_break: self.left.is_after_break, ..Follows::default() });
    }

    /// Notes a run that has begun. A run that continues one of the list's is a new attempt at that job.
    pub fn run_begins(&mut self, run: &Progress) {
        let continued = run.plan.continued().map(|earlier| earlier.id);
        let is_its_job = |job: &Job| {
            (run.is_of_list && job.id == run.job) || job.attempt.is_some_and(|it| Some(it.run) == continued)
        };
        if let Some(place) = self.list.jobs.iter().position(is_its_job) {
            let list = self.list_mut();
            list.jobs[place].attempt = Some(Attempt { run: run.id, outcome: None, completed: 0, total: run.total() });
            list.halt = None;
            self.checking.start_over();
        }
        self.confirmed_tool = None;
        self.set_left(run.plan.leaves());
    }

    fn note_outcome(&mut self, run: RunId, outcome: Outcome, completed: usize) {
        if let Some(place) = self.list.jobs.iter().position(|job| job.attempt.is_some_and(|it| it.run == run)) {
            let attempt = &mut self.list_mut().jobs[place].attempt;
            *attempt = attempt.map(|attempt| Attempt { outcome: Some(outcome), completed, ..attempt });
        }
    }

    fn come_to_rest(&mut self, why: Option<String>) {
        let list = self.list_mut();
        list.runs_on = false;
        list.halt = why;
        self.checking.start_over();
    }
}

/// What a run that has ended leaves for the next job.
fn left_by(run: &Progress) -> Follows {
    if run.completed == run.total() {
        return run.plan.leaves();
    }
    let (before, after) = (run.plan.held_before(run.completed), run.plan.held_before(run.begun()));
    let grip = |before, after| if before == after || run.failed_harmlessly() { before } else { Grip::InDoubt };
    Follows {
        tool: Some(before.tool.to_string()),
        sample: grip(before.sample, after.sample),
        tip: grip(before.tip, after.tip),
        joints: None,
        is_after_break: true,
    }
}

impl Core {
    pub(in crate::supervisor) fn run_jobs(&mut self) -> Result<(), Refusal> {
        let next = self.jobs.list.in_line().next().ok_or(Refusal::NoJobs)?;
        if !next.is_approved {
            return Err(Refusal::JobNotApproved { name: self.jobs.list.name_of(next) });
        }
        match self.runner.progress().filter(|run| run.ending.is_none()) {
            Some(run) if run.stopping => return Err(Refusal::Stopping),
            Some(_) => {}
            None => self.runner.cell().is_settled().and(self.runner.cell().is_free())?,
        }
        let list = self.jobs.list_mut();
        list.runs_on = true;
        list.halt = None;
        self.jobs.skips_in_a_row = 0;
        self.jobs.checking.start_over();
        Ok(())
    }

    /// Keeps any further job from starting. It does nothing to a live run.
    pub(in crate::supervisor) fn halt_list(&mut self, why: impl ToString) {
        if self.jobs.list.runs_on {
            self.write(Write::Entry(None, Entry::ListHalted { why: why.to_string() }));
            self.jobs.come_to_rest(Some(why.to_string()));
        }
    }

    pub(in crate::supervisor) fn job_ends(&mut self, run: &Progress, outcome: Outcome) {
        self.jobs.note_outcome(run.id, outcome, run.completed);
        self.jobs.set_left(left_by(run));
        self.jobs.skips_in_a_row = if outcome == Outcome::Skipped { self.jobs.skips_in_a_row + 1 } else { 0 };
        let list = &self.jobs.list;
        let name = list.get(run.job).map_or(format!("Run {}", run.id), |job| list.name_of(job));
        let why = match outcome {
            Outcome::Succeeded | Outcome::Skipped if list.in_line().next().is_none() => return,
            Outcome::Failed => format!("{name} failed."),
            Outcome::Stopped => format!("{name} was stopped."),
            Outcome::Unknown => format!("The outcome of {name} is unknown."),
            _ if self.jobs.skips_in_a_row >= MOST_SKIPS_IN_A_ROW => {
                format!("{MOST_SKIPS_IN_A_ROW} jobs in a row were skipped. Look at the cell.")
            }
            _ if run.pausing => format!("Pause was pressed, and {name} ended before it took hold."),
            _ if let Some(why) = self.runner.why_nothing_may_follow() => why.to_owned(),
            _ => return,
        };
        self.halt_list(why);
    }

    /// The job to start now, if the list runs on and no run is live. It halts the list if that job cannot start.
    pub(super) fn job_whose_turn_it_is(&mut self) -> Option<Job> {
        let cell = self.runner.cell();
        self.jobs.confirmed_tool.take_if(|_| cell.tool().is_some());
        if self.runner.is_running() {
            return None;
        }
        if self.jobs.list.runs_on {
            // Another client's goal between two jobs would leave the arm where the next job does not expect it.
            let next = self.jobs.list.in_line().next().cloned();
            match (next, cell.is_free()) {
                (None, _) => self.jobs.come_to_rest(None),
                (_, Err(refusal)) => self.halt_list(refusal),
                (Some(job), _) if job.is_approved => return Some(job),
                (Some(job), _) => self.halt_list(Refusal::JobNotApproved { name: self.jobs.list.name_of(&job) }),
            }
        }
        // While the list rests, a person may move the arm or change the tool.
        if self.jobs.left.tool.is_some() || self.jobs.left.joints.is_some() {
            self.jobs.set_left(Follows { tool: None, joints: None, ..self.jobs.left.clone() });
        }
        None
    }

    /// Starts the job whose turn it is, now that its plan has been made.
    pub(super) fn start_job(&mut self, id: JobId, plan: Arc<Plan>, now: Instant) {
        let Some(job) = self.job_whose_turn_it_is().filter(|job| job.id == id) else { return };
        let (list, cell) = (self.jobs.list.clone(), self.runner.cell());
        let (name, protocol) = (list.name_of(&job), list.protocol_of(&job));
        let tool_confirmed = self.jobs.confirmed_tool.as_deref() == Some(plan.start_tool());
        match cell.admits(&plan, tool_confirmed) {
            // The cell can report a new tool just after the result of the change. The run waits a moment for that.
            Err(Refusal::WrongTool { .. } | Refusal::UnknownTool { .. })
                if self.jobs.left.tool.is_some() && cell.is_settled().is_ok() && !cell.journal_is_failing => {}
            Err(refusal) if plan.digest.is_some() => return self.halt_list(format!("{name} cannot start. {refusal}")),
            _ => {}
        }
        let approved = self.jobs.approvals.remove(&id).and_then(|approval| approval.apply_to(plan, tool_confirmed));
        self.jobs.show_approvals();
        let Some(approved) = approved else {
            return self.halt_list(format!("{name} has changed or has a new finding, so it needs approval again."));
        };
        let title = match &protocol.queue.name {
            Some(protocol) if *protocol != name => format!("{name} · {protocol}"),
            _ => name,
        };
        // The history would show the request in place of the job's name, so the request goes in the notes.
        let request = protocol.origin.request.iter().map(|request| format!("Request: {request}"));
        let notes = job.details.notes.iter().map(|(heading, note)| format!("{heading}: {note}")).chain(request);
        let in_list = Some(ListedJob { id, title, notes: notes.collect::<Vec<_>>().join("\n") });
        let origin = Origin { request: None, ..protocol.origin.clone() };
        self.begin_run(ApprovedJob { id, origin, approved, in_list }, now);
    }
}
