//! This module does what a failed step's `on_failure` allows: it tries the step again, or skips the rest of the job.

use std::time::Instant;

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Entry, Outcome},
    steps::Then,
};

impl Run {
    /// The step at `index` has failed alone, with this error from the cell or from its own timeout. A rule never
    /// applies after Stop, or once something else has halted the run.
    pub(super) fn step_failed(&mut self, index: usize, error: String, shared: &mut Shared, now: Instant) {
        let plan = self.progress.plan.clone();
        let step = &plan.steps[index];
        let is_harmless = plan.target.cell.is_harmless(&*step.task.step, &error);
        let may_recover = is_harmless && !self.progress.stopping && self.halted.is_none();
        let rule = step.on_failure.as_ref().filter(|rule| may_recover && rule.names(&error));
        self.phase = Phase::Idle;
        // A run that was continued in the middle of a pick lacks the steps with which that pick begins.
        let can_begin_again = step.visit.as_ref().is_none_or(|visit| visit.parts_before <= index);
        match rule {
            Some(rule) if self.retries < rule.retries && can_begin_again => {
                self.retries += 1;
                self.keep_frame_of_failure(index, shared, now);
                if index > self.progress.completed {
                    std::sync::Arc::make_mut(&mut self.progress.steps)[index] = Default::default();
                }
                self.record(shared, Entry::Retrying { step: index + 1, retry: self.retries, error });
                self.advance(shared, now);
            }
            // Only a job of the list has a next job to skip to.
            Some(rule) if rule.then == Then::SkipJob && self.progress.is_of_list => {
                self.end(Outcome::Skipped, Some(error), shared, now)
            }
            _ => self.end(Outcome::Failed, Some(error), shared, now),
        }
    }
}
