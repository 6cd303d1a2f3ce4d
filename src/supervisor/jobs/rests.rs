//! Jobs that broke off while they overlapped go on together. Each returns to the list as the rest of its run, ahead of the
//! jobs that have not begun. That is not stored, so after a restart they are broken off again.

use super::Jobs;
use crate::{
    messages::{Job, JobRest, Refusal},
    queue::{RunId, Unfinished},
};

impl Jobs {
    /// Returns the job of this run to the list, and with it those for which nobody has a choice to make.
    pub fn return_to_line(&mut self, run: RunId, skips: bool, unfinished: &[Unfinished]) {
        let others =
            self.list.broken_together(unfinished).into_iter().filter(|it| it.id != run && !it.needs_decision());
        let others = Vec::from_iter(others.filter(|it| !self.list.is_in_line_again(it.id)).map(|it| (it.id, false)));
        for (run, skips) in others.into_iter().chain([(run, skips)]) {
            let Some(index) = self.list.index_of_run(run) else { continue };
            self.approvals.remove(&self.list.jobs[index].id);
            self.list_mut().jobs.change(index, |job| {
                job.rest =
                    job.attempt.take().or(job.rest.map(|rest| rest.attempt)).map(|attempt| JobRest { attempt, skips });
                (job.check, job.is_held) = (None, false);
            });
        }
        self.edited();
    }

    /// Takes the rests of these runs out of line.
    pub fn leave_broken(&mut self, is_meant: impl Fn(RunId) -> bool) {
        let is_taken_out = |job: &Job| job.is_waiting() && job.rest.is_some_and(|rest| is_meant(rest.attempt.run));
        if self.list.jobs.iter().any(is_taken_out) {
            self.list.jobs.iter().filter(|job| is_taken_out(job)).for_each(|job| _ = self.approvals.remove(&job.id));
            self.list_mut().jobs.edit(|jobs| {
                jobs.iter_mut()
                    .filter(|job| is_taken_out(job))
                    .for_each(|job| job.attempt = job.rest.take().map(|rest| rest.attempt))
            });
            self.edited();
        }
    }

    pub(super) fn put_rests_first(&mut self) {
        let is_rest = |job: &Job| job.is_waiting() && job.rest.is_some();
        if self.list.jobs.iter().any(is_rest) {
            self.list_mut().jobs.edit(|jobs| {
                let first = jobs.iter().position(Job::is_waiting).unwrap_or_default();
                let mut rests = Vec::from_iter(jobs.extract_if(.., |job| is_rest(job)));
                rests.sort_by_key(|job| job.rest.map(|rest| rest.attempt.run));
                jobs.splice(first..first, rests);
            });
        }
    }

    /// Each rest is checked as if the others go on too, so none runs without them.
    pub fn require_every_rest(&self, unfinished: &[Unfinished]) -> Result<(), Refusal> {
        if self.next().is_none_or(|job| job.rest.is_none()) {
            return Ok(());
        }
        for run in self.list.overlapped(unfinished) {
            match self.list.job_of_run(run.id) {
                Some(job) if job.rest.is_none() => {
                    return Err(Refusal::Undecided { name: self.list.name_of(job), run: run.id });
                }
                Some(job) if job.is_waiting() && !job.is_approved => {
                    return Err(Refusal::JobNotApproved { name: self.list.name_of(job) });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
