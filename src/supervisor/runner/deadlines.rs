//! This module keeps the time of a run's deadlines, and fails a step whose `within` has passed.

use std::{collections::HashMap, time::Instant};

use super::{Shared, clocks::Clock, run::Run};
use crate::{
    deck::Whereabouts,
    messages::{Entry, Outcome, Progress, RunningDeadline, StepState},
    queue::{Deadline, DeadlineKind, Plan, WaitClock},
    steps::TOO_LATE,
    text,
};

#[derive(Default)]
pub struct Deadlines {
    /// The deadlines that count from the end of a step, by that step. Those of waits start with their waits' clocks.
    started_by: HashMap<usize, Vec<usize>>,
    /// The clock of each `within` that has begun to count, for a run that continues this one.
    pub clocks: Vec<WaitClock>,
}

impl Deadlines {
    pub fn of(plan: &Plan) -> Self {
        let mut deadlines = Self::default();
        let is_of_step = |kind: &DeadlineKind| matches!(kind, DeadlineKind::Within | DeadlineKind::Stay(_));
        for (index, deadline) in plan.deadlines.iter().enumerate().filter(|(_, it)| is_of_step(&it.kind)) {
            deadline
                .counts_from
                .steps
                .iter()
                .for_each(|origin| deadlines.started_by.entry(*origin).or_default().push(index));
        }
        deadlines
    }
}

impl Run {
    fn start_deadline(&mut self, index: usize, clock: Clock, shared: &mut Shared) {
        let (deadline, running) = (&self.progress.plan.deadlines[index], &mut self.progress.deadlines);
        let since = clock.in_run_since.checked_sub(clock.before_run).unwrap_or(clock.in_run_since);
        running.retain(|it| it.index != index);
        running.extend((!deadline.is_waived).then_some(RunningDeadline { index, since }));
        if deadline.kind == DeadlineKind::Within {
            let kept = clock.as_stored(deadline.step);
            self.record(shared, Entry::DeadlineCounts { step: kept.step + 1, since: kept.since, uptime: kept.uptime });
            self.deadlines.clocks.push(kept);
        }
    }

    pub(super) fn start_deadline_of_wait(&mut self, wait: usize, clock: Clock, shared: &mut Shared) {
        let plan = &self.progress.plan;
        let plain = || plan.deadline_of(wait, &DeadlineKind::Wait).filter(|_| self.progress.can_overlap);
        if let Some(index) = plan.deadline_of(wait, &DeadlineKind::AtMost).or_else(plain) {
            self.start_deadline(index, clock, shared);
        }
    }

    pub(super) fn start_deadlines_after(&mut self, step: usize, shared: &mut Shared, now: Instant) {
        for index in self.deadlines.started_by.remove(&step).unwrap_or_default() {
            self.start_deadline(index, Clock::started(None, now), shared);
        }
    }

    /// Takes over the deadlines that were counting before the run began.
    pub(super) fn inherit_deadlines(&mut self, shared: &mut Shared, now: Instant) {
        let plan = self.progress.plan.clone();
        for (index, deadline) in plan.deadlines.iter().enumerate() {
            let earlier = match &deadline.kind {
                DeadlineKind::Within if deadline.counts_from.earlier.is_some() => {
                    plan.continued().and_then(|run| run.deadline_clock_of(&plan.steps[deadline.step]))
                }
                DeadlineKind::Stay(place) if deadline.counts_from.steps.is_empty() => {
                    let mut samples = shared.cell.ledger.samples.values();
                    let sample = samples.find(|it| matches!(&it.whereabouts, Whereabouts::At(own) if own == place));
                    sample.map(|it| WaitClock {
                        step: 0,
                        since: it.since,
                        uptime: it.uptime,
                        seconds_since_restart: None,
                    })
                }
                _ => None,
            };
            if earlier.is_some() {
                self.start_deadline(index, Clock::started(earlier, now), shared);
            }
        }
    }

    /// A wait's `at_most` is kept, since its sample stays where it is until the run really goes on.
    pub(super) fn drop_past_deadlines(&mut self) {
        let Progress { deadlines, plan, steps, completed, .. } = &mut self.progress;
        deadlines.retain(|it| {
            let Deadline { step, kind, .. } = &plan.deadlines[it.index];
            (step >= completed || *kind == DeadlineKind::AtMost) && steps[*step].state != StepState::NotTaken
        });
    }

    /// Stops counting the waits that are over.
    pub(super) fn end_deadlines_of_waits(&mut self) {
        let Progress { deadlines, plan, completed, .. } = &mut self.progress;
        deadlines.retain(|it| plan.deadlines[it.index].step >= *completed);
    }

    /// Ends the run if the next step's `within` has passed, and says whether it has.
    pub(super) fn fail_if_too_late(&mut self, shared: &mut Shared, now: Instant) -> bool {
        let run = &self.progress;
        let index = run.plan.deadline_of(run.completed, &DeadlineKind::Within).filter(|_| self.jog.is_none());
        if index.is_some_and(|index| run.plan.deadlines[index].is_waived) {
            let clock = self.deadlines.clocks.iter().rfind(|clock| clock.step == run.completed).copied();
            clock.into_iter().for_each(|clock| self.note_late_start(clock.elapsed().as_secs_f64(), shared));
            return false;
        }
        let left = run.deadlines.iter().find(|it| Some(it.index) == index).map(|it| run.seconds_left(it, now));
        let Some((late, within)) = left
            .filter(|left| *left < 0.0)
            .and_then(|left| Some((-left, run.plan.steps[run.completed].deadline.as_ref()?)))
        else {
            return false;
        };
        let error = format!(
            "{TOO_LATE}: the step was to begin within {} s of “{}”, and is {} late. It was not sent.",
            within.seconds,
            within.since,
            text::duration(late)
        );
        self.end(Outcome::Failed, Some(error), shared, now);
        true
    }
}
