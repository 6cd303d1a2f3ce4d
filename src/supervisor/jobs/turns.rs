//! This file follows the list as it runs: whether it goes on, how each job's run has ended, and what that leaves for
//! the next. `core/consequences.rs` says what halts it, and only an operator's `RunJobs` starts it again.

use std::sync::Arc;

use super::Jobs;
use crate::{
    deck::Deck,
    messages::{Attempt, CellAndLink, Entry, Job, JobId, JobSource, Origin, Outcome, Progress, Refusal},
    queue::{Follows, JobCheck, Plan, RunId},
    steps::Grip,
    supervisor::{
        approval::{AboutJob, Approval},
        outbox::Outbox,
    },
};

/// This many skips in a row suggest a fault in the cell rather than in the samples.
const MOST_SKIPS_IN_A_ROW: usize = 3;
const MOST_WAITING_NAMED: usize = 100;

impl Jobs {
    fn set_left(&mut self, left: Follows) {
        if self.left != left {
            self.left = left;
            self.checking.start_over();
        }
    }

    /// Adds to `left` whether the arm was moved by hand. If so, it is not where the previous job left it.
    fn left_after(&self, run: &Progress, left: Follows) -> Follows {
        let is_after_break =
            left.is_after_break || run.moves_arm_by_hand() || (run.is_manual() && self.left.is_after_break);
        Follows { is_after_break, ..left }
    }

    pub fn set_deck(&mut self, deck: Arc<Deck>) {
        if self.deck != deck {
            self.checking.start_over();
        }
        self.deck = deck;
    }

    /// A person has handled the tool, so the last run no longer tells what the gripper holds.
    pub fn forget_what_is_held(&mut self) {
        self.set_left(Follows { is_after_break: self.left.is_after_break, ..Follows::default() });
    }

    /// Notes a run that has begun. A run that continues one of the list's is a new attempt at that job.
    pub fn run_begins(&mut self, run: &Progress) {
        let continued = run.plan.continued().map(|earlier| earlier.id);
        let is_its_job = |job: &Job| {
            (run.is_of_list && job.id == run.job) || job.attempt.is_some_and(|it| Some(it.run) == continued)
        };
        let index = self.list.jobs.index_of(is_its_job);
        let is_as_checked = index.is_some_and(|index| self.is_as_checked(index, &run.plan));
        if let Some(index) = index {
            let (list, attempt) = (
                self.list_mut(),
                Attempt { run: run.id, outcome: None, completed: 0, total: run.total(), has_deviated: false },
            );
            list.jobs.change(index, |job| job.attempt = Some(attempt));
            list.halt = None;
        }
        // The rests of jobs that broke off together all begin before the first of them moves.
        let is_last_to_begin = self.next().is_none_or(|next| next.rest.is_none());
        self.confirmed_tool.take_if(|_| is_last_to_begin);
        self.may_follow = Some(run.id);
        self.left = self.left_after(run, run.plan.leaves());
        run.plan.footprint.leave_on(Arc::make_mut(&mut self.deck));
        if !is_as_checked {
            self.checking.start_over();
        }
    }

    /// Whether the job at this index, with this plan, leaves the cell as the other jobs' checks assumed. Those checks
    /// then stay valid, so starting a job takes no longer in a long list. A held job is checked as if it were next, so
    /// while one has been passed over, the list is checked again whenever a job starts.
    fn is_as_checked(&self, index: usize, plan: &Plan) -> bool {
        let jobs = &self.list.jobs;
        let is_next = jobs.in_line().next().is_some_and(|(next, _)| next == index) && !jobs.has_passed_held_job();
        let is_same =
            |check: &JobCheck| check.is_sound() && check.leaves == plan.leaves() && check.footprint == plan.footprint;
        is_next && self.checking.is_at_rest() && jobs[index].check.as_deref().is_some_and(is_same)
    }

    /// `is_last` is whether no other run is live. Otherwise the arm will be left by one of those.
    pub fn run_ends(&mut self, run: &Progress, outcome: Outcome, is_last: bool) {
        if let Some(index) = self.list.index_of_run(run.id) {
            let ended = |attempt| Attempt {
                outcome: Some(outcome),
                completed: run.count().completed,
                total: run.count().total,
                has_deviated: !run.deviations.is_empty(),
                ..attempt
            };
            self.list_mut().jobs.change(index, |job| (job.attempt, job.rest) = (job.attempt.map(ended), None));
        }
        if is_last {
            self.set_left(self.left_after(run, left_by(run)));
        }
        self.skips_in_a_row = if outcome == Outcome::Skipped { self.skips_in_a_row + 1 } else { 0 };
    }

    /// How many jobs in a row were skipped, if that is too many to go on.
    pub fn too_many_skips(&self) -> Option<usize> {
        (self.skips_in_a_row >= MOST_SKIPS_IN_A_ROW).then_some(self.skips_in_a_row)
    }

    /// Takes note of a run that has succeeded. Returns whether it was the rest of one of the list's jobs.
    pub fn finish_continued_job(&mut self, run: &Progress) -> bool {
        let Some(job) = (!run.is_of_list).then(|| self.list.job_of_run(run.id)).flatten() else { return false };
        let (name, waiting) = (self.list.name_of(job), self.list.in_line().count());
        if waiting > 0 && !self.list.runs_on && self.list.halt.is_none() {
            self.come_to_rest(Some(format!("{name} is now finished. The others are still to run.")));
        }
        true
    }

    /// The job that is first in line.
    pub fn next(&self) -> Option<&Job> {
        self.list.in_line().next()
    }

    pub fn require_approved_job(&self) -> Result<(), Refusal> {
        let next = self.next().ok_or(Refusal::NoJobs)?;
        if next.is_approved { Ok(()) } else { Err(Refusal::JobNotApproved { name: self.list.name_of(next) }) }
    }

    pub fn require_may_follow(&self, run: RunId) -> Result<(), Refusal> {
        if self.may_follow == Some(run) { Ok(()) } else { Err(Refusal::MayNotFollow { run }) }
    }

    /// From now on, each approved job starts when the one before it has ended well.
    pub fn run_on(&mut self) {
        let list = self.list_mut();
        list.runs_on = true;
        list.halt = None;
        self.skips_in_a_row = 0;
        self.checking.drop_work();
    }

    /// Keeps any further job from starting. It does nothing to a live run.
    pub fn halt(&mut self, why: &str, out: &mut Outbox) {
        self.may_follow = None;
        if self.list.runs_on {
            let CellAndLink { cell, link } = out.cell_and_link();
            let waiting = self.list.in_line().take(MOST_WAITING_NAMED).map(|job| self.list.name_of(job)).collect();
            out.record(Entry::ListHalted { cell, link, why: why.into(), waiting });
            self.come_to_rest(Some(why.into()));
        }
    }

    /// Halts the list, unless its last job has run to its end. Such a list is done, not halted.
    pub fn halt_unless_done(&mut self, why: &str, out: &mut Outbox) {
        self.may_follow = None;
        if self.next().is_some() {
            self.halt(why, out);
        }
    }

    /// Updates the list while no run is live. The list stops running if it has no job left.
    pub fn follow_idle_cell(&mut self) {
        if self.list.runs_on && self.next().is_none() {
            self.come_to_rest(None);
        }
        // While the list is not running, a person may move the arm or change the tool.
        if !self.list.runs_on && (self.left.tool.is_some() || self.left.joints.is_some()) {
            self.set_left(Follows { tool: None, joints: None, other_joints: Vec::new(), ..self.left.clone() });
        }
    }

    fn come_to_rest(&mut self, why: Option<String>) {
        let list = self.list_mut();
        list.runs_on = false;
        list.halt = why;
        self.checking.start_over();
    }

    /// Whether the fitted tool is known from the previous job.
    pub fn knows_tool(&self) -> bool {
        self.left.tool.is_some()
    }

    pub fn is_tool_confirmed(&self, tool: &str) -> bool {
        self.confirmed_tool.as_deref() == Some(tool)
    }

    pub fn forget_confirmed_tool(&mut self) {
        self.confirmed_tool = None;
    }

    pub fn approval(&self, id: JobId) -> Option<&Approval> {
        self.approvals.get(&id)
    }

    pub fn take_approval(&mut self, id: JobId) -> Option<Approval> {
        _ = self.change_waiting(id, |job| job.is_approved = false);
        self.approvals.remove(&id)
    }

    /// The job that this plan is the rest of, if it is still in the list.
    pub fn job_continued_by(&self, plan: &Plan) -> Option<AboutJob> {
        Some(self.about(self.list.job_of_run(plan.continued()?.id)?))
    }

    pub fn about(&self, job: &Job) -> AboutJob {
        let (name, protocol) = (self.list.name_of(job), self.list.protocol_of(job));
        let title = match &protocol.queue.name {
            Some(protocol) if *protocol != name => format!("{name} · {protocol}"),
            _ => name,
        };
        // The history would show the request instead of the job's name, so the request goes in the notes.
        let request = protocol.origin.request.iter().map(|request| format!("Request: {request}"));
        let notes = job.details.notes.iter().map(|(heading, note)| format!("{heading}: {note}")).chain(request);
        AboutJob {
            id: job.id,
            source: if job.submitted.is_some() { JobSource::Script } else { JobSource::List },
            origin: Origin { request: None, ..protocol.origin.clone() },
            title: Some(title),
            notes: notes.collect::<Vec<_>>().join("\n"),
        }
    }
}

/// What a run that has ended leaves for the next job.
fn left_by(run: &Progress) -> Follows {
    if run.completed == run.total() {
        return run.plan.leaves();
    }
    let (before, after) = (run.plan.held_before(run.completed), run.plan.held_after(run.completed..run.begun()));
    let grip = |before, after| if before == after || run.failed_harmlessly() { before } else { Grip::InDoubt };
    Follows {
        tool: Some(before.tool.to_string()),
        sample: grip(before.sample, after.sample),
        tip: grip(before.tip, after.tip),
        joints: None,
        other_joints: Vec::new(),
        is_after_break: true,
    }
}
