//! This file runs the list: it starts each approved job when the one before it has succeeded or been skipped.
//!
//! Anything else brings the list to a halt, and only an operator's `RunJobs` starts it again.

use std::{sync::Arc, time::Instant};

use super::Jobs;
use crate::{
    deck::Deck,
    messages::{Attempt, CellAndLink, Entry, Job, JobId, Origin, Outcome, Progress, Refusal},
    queue::{Follows, Plan, RunId},
    steps::Grip,
    supervisor::{
        approval::{Approved, ApprovedJob, ListedJob},
        core::Core,
        store::Write,
    },
};

/// So many skips in a row point to a fault of the cell, and not of the samples.
const MOST_SKIPS_IN_A_ROW: usize = 3;
const MOST_WAITING_NAMED: usize = 100;

impl Jobs {
    fn set_left(&mut self, left: Follows) {
        if self.left != left {
            self.left = left;
            self.checking.start_over();
        }
    }

    /// After a manual move, the arm is not where the job before would have left it.
    fn set_left_by(&mut self, run: &Progress, left: Follows) {
        let is_after_break =
            left.is_after_break || run.moves_arm_by_hand() || (run.is_manual() && self.left.is_after_break);
        self.set_left(Follows { is_after_break, ..left });
    }

    pub fn set_deck(&mut self, deck: Arc<Deck>) {
        if self.deck != deck {
            self.checking.start_over();
        }
        self.deck = deck;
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
        self.may_follow = Some(run.id);
        self.set_left_by(run, run.plan.leaves());
        let mut deck = Deck::clone(&self.deck);
        run.plan.footprint.leave_on(&mut deck);
        self.set_deck(Arc::new(deck));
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
    pub(in crate::supervisor) fn require_approved_job(&self) -> Result<(), Refusal> {
        let next = self.jobs.list.in_line().next().ok_or(Refusal::NoJobs)?;
        if next.is_approved { Ok(()) } else { Err(Refusal::JobNotApproved { name: self.jobs.list.name_of(next) }) }
    }

    /// The rest of a job runs as the draft. Once it has succeeded, what is left to do is the list, and not that job again.
    pub(in crate::supervisor) fn return_to_list(&mut self, run: &Progress) {
        let list = &self.jobs.list;
        let Some(job) = list.job_of_run(run.id).filter(|_| !run.is_of_list) else { return };
        let (name, waiting) = (list.name_of(job), list.in_line().count());
        if waiting > 0 && !list.runs_on && list.halt.is_none() {
            let why = format!("{name} is now finished, with {} still to run.", crate::text::count(waiting, "job"));
            self.jobs.come_to_rest(Some(why));
        }
        self.draft.put_away_rest(&run.plan.queue);
    }

    pub(in crate::supervisor) fn run_jobs(&mut self) -> Result<(), Refusal> {
        self.require_approved_job()?;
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

    pub(in crate::supervisor) fn run_jobs_after(&mut self, run: RunId) -> Result<(), Refusal> {
        if self.jobs.may_follow == Some(run) { self.run_jobs() } else { Err(Refusal::MayNotFollow { run }) }
    }

    /// Keeps any further job from starting. It does nothing to a live run.
    pub(in crate::supervisor) fn halt_list(&mut self, why: impl ToString) {
        self.jobs.may_follow = None;
        if self.jobs.list.runs_on {
            let CellAndLink { cell, link } = CellAndLink::of(self.draft.target());
            let list = &self.jobs.list;
            let waiting = list.in_line().take(MOST_WAITING_NAMED).map(|job| list.name_of(job)).collect();
            self.write(Write::Entry(None, Entry::ListHalted { cell, link, why: why.to_string(), waiting }));
            self.jobs.come_to_rest(Some(why.to_string()));
        }
    }

    pub(in crate::supervisor) fn job_ends(&mut self, run: &Progress, outcome: Outcome) {
        self.jobs.note_outcome(run.id, outcome, run.completed);
        self.jobs.set_left_by(run, left_by(run));
        self.submitted_run_changes(run);
        self.jobs.skips_in_a_row = if outcome == Outcome::Skipped { self.jobs.skips_in_a_row + 1 } else { 0 };
        let list = &self.jobs.list;
        let name = list.get(run.job).map_or(format!("Run {}", run.id), |job| list.name_of(job));
        let why = match outcome {
            Outcome::Failed => format!("{name} failed."),
            Outcome::Stopped => format!("{name} was stopped."),
            Outcome::Unknown => format!("The outcome of {name} is unknown."),
            _ if self.jobs.skips_in_a_row >= MOST_SKIPS_IN_A_ROW => {
                format!("{MOST_SKIPS_IN_A_ROW} jobs in a row were skipped. Look at the cell.")
            }
            _ if run.pausing => format!("Pause came during the last step of {name}, so the next job was not started."),
            _ if let Some(why) = self.runner.why_nothing_may_follow() => why.to_owned(),
            _ => return,
        };
        let has_reached_its_end =
            matches!(outcome, Outcome::Succeeded | Outcome::Skipped) && list.in_line().next().is_none();
        self.end_permits(&why);
        self.jobs.may_follow = None;
        if !has_reached_its_end {
            self.halt_list(why);
        }
    }

    /// The job to start now, if no run is live and the list runs on or a permit may cover that job. It halts the list if
    /// the next job cannot start.
    pub(super) fn job_whose_turn_it_is(&mut self) -> Option<Job> {
        let cell = self.runner.cell();
        self.jobs.confirmed_tool.take_if(|_| cell.tool().is_some());
        if self.runner.is_running() {
            return None;
        }
        if self.jobs.list.runs_on {
            // Another client's goal between two jobs would leave the arm where the next job does not expect it. An interlock
            // that opens for a moment means that somebody may have gone in.
            let next = self.jobs.list.in_line().next().cloned();
            match (next, cell.is_free().and_then(|()| cell.interlocks_hold(&self.draft.target().cell))) {
                (None, _) => self.jobs.come_to_rest(None),
                (_, Err(refusal)) => self.halt_list(refusal),
                (Some(job), _) if job.is_approved && self.lacks_attendant(&job) => {
                    self.halt_list("Nobody is in control, and the next job was not approved as unattended.")
                }
                (Some(job), _) if job.is_approved || self.may_run_under_permit(&job) => return Some(job),
                (Some(job), _) => self.halt_list(Refusal::JobNotApproved { name: self.jobs.list.name_of(&job) }),
            }
        }
        // While the list rests, a person may move the arm or change the tool.
        if self.jobs.left.tool.is_some() || self.jobs.left.joints.is_some() {
            self.jobs.set_left(Follows { tool: None, joints: None, ..self.jobs.left.clone() });
        }
        if self.submissions.is_empty() {
            return None;
        }
        self.jobs.list.in_line().next().filter(|job| !job.is_approved && self.may_run_under_permit(job)).cloned()
    }

    fn lacks_attendant(&self, job: &Job) -> bool {
        self.control.holder.is_none() && self.jobs.approvals.get(&job.id).is_some_and(|it| !it.is_unattended)
    }

    /// Starts the job whose turn it is, now that its plan has been made.
    pub(super) fn start_job(&mut self, id: JobId, plan: Arc<Plan>, shape: u64, now: Instant) {
        let Some(job) = self.job_whose_turn_it_is().filter(|job| job.id == id) else { return };
        let approved =
            if job.is_approved { self.use_approval(&job, plan) } else { self.approve_by_permit(id, &plan, shape) };
        if let Some(approved) = approved {
            self.begin_job(&job, approved, now);
        }
    }

    /// Halts the list, and returns None, if the cell does not admit the plan or the approval does not cover it.
    fn use_approval(&mut self, job: &Job, plan: Arc<Plan>) -> Option<Approved> {
        let (name, cell) = (self.jobs.list.name_of(job), self.runner.cell());
        let tool_confirmed = self.jobs.confirmed_tool.as_deref() == Some(plan.start_tool());
        match cell.admits(&plan, tool_confirmed) {
            // The cell can report a new tool just after the result of the change. The run waits a moment for that.
            Err(Refusal::WrongTool { .. } | Refusal::UnknownTool { .. })
                if self.jobs.left.tool.is_some() && cell.is_settled().is_ok() && !cell.journal_is_failing => {}
            Err(refusal) if plan.digest.is_some() => {
                self.halt_list(format!("{name} cannot start. {refusal}"));
                return None;
            }
            _ => {}
        }
        let approved = self.jobs.approvals.remove(&job.id).and_then(|approval| approval.apply_to(plan, tool_confirmed));
        self.jobs.show_approvals();
        if approved.is_none() {
            self.halt_list(format!("{name} has changed or has a new finding, so it needs approval again."));
        }
        approved
    }

    fn begin_job(&mut self, job: &Job, approved: Approved, now: Instant) {
        let origin = Origin { request: None, ..self.jobs.list.protocol_of(job).origin.clone() };
        self.begin_run(ApprovedJob { id: job.id, origin, approved, in_list: Some(self.listed(job)) }, now);
    }

    /// The job that this plan is the rest of, if it is still in the list.
    pub(in crate::supervisor) fn job_continued_by(&self, plan: &Plan) -> Option<ListedJob> {
        let job = self.jobs.list.job_of_run(plan.continued()?.id)?;
        Some(ListedJob { is_continued: true, ..self.listed(job) })
    }

    fn listed(&self, job: &Job) -> ListedJob {
        let (name, protocol) = (self.jobs.list.name_of(job), self.jobs.list.protocol_of(job));
        let title = match &protocol.queue.name {
            Some(protocol) if *protocol != name => format!("{name} · {protocol}"),
            _ => name,
        };
        // The history would show the request in place of the job's name, so the request goes in the notes.
        let request = protocol.origin.request.iter().map(|request| format!("Request: {request}"));
        let notes = job.details.notes.iter().map(|(heading, note)| format!("{heading}: {note}")).chain(request);
        ListedJob { id: job.id, title, notes: notes.collect::<Vec<_>>().join("\n"), is_continued: false }
    }
}
