//! This module carries out the steps that wait: for a time, or for a signal of the cell.
//!
//! A sample goes on annealing while the run is paused or broken off, so a wait counts by the clock and never stops.

use super::clocks::Clock;
use std::time::{Duration, Instant};

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Entry, StepState},
    queue::WaitClock,
    steps::{NOT_REACHED, Runs, WaitUntil},
    supervisor::robot::RobotRequest,
};

impl Run {
    /// Starts a wait's clock, now or at an earlier moment. The journal has it, so that a continued run can go on from
    /// it.
    fn start_clock(&mut self, wait: usize, earlier: Option<WaitClock>, shared: &mut Shared, now: Instant) {
        let clock = Clock::started(earlier, now);
        self.clocks.running.insert(wait, clock);
        self.record(
            shared,
            Entry::WaitCounts { step: wait + 1, since: clock.since.as_millisecond(), uptime: Some(clock.uptime) },
        );
        self.start_deadline_of_wait(wait, clock, shared);
    }

    /// Takes over the clocks of the run that this one continues.
    pub(super) fn inherit_clocks(&mut self, shared: &mut Shared, now: Instant) {
        let plan = self.progress.plan.clone();
        for (wait, step) in plan.steps.iter().enumerate() {
            if step.counts_from.earlier.is_some() {
                self.start_clock(wait, plan.continued().and_then(|run| run.clock_of(step)), shared, now);
            }
        }
    }

    pub(super) fn start_clocks_after(&mut self, step: usize, shared: &mut Shared, now: Instant) {
        for wait in self.clocks.started_by.remove(&step).unwrap_or_default() {
            self.start_clock(wait, None, shared, now);
        }
    }

    /// Records the time of each wait that is over. That is done only when the cell goes on, so a pause counts too.
    pub(super) fn record_waits(&mut self, shared: &mut Shared, now: Instant) {
        while let Some(first) = self.clocks.running.first_entry().filter(|it| *it.key() < self.progress.completed) {
            let (wait, clock) = first.remove_entry();
            let seconds = clock.passed(now).as_secs_f64();
            self.record(shared, Entry::Waited { step: wait + 1, seconds });
            self.note_wait(wait, seconds, shared);
        }
    }

    pub(super) fn begin_wait(&mut self, seconds: f64, shared: &mut Shared, now: Instant) {
        let step = self.progress.completed;
        self.begin_steps(step..step + 1, shared, now);
        if !self.clocks.running.contains_key(&step) {
            self.start_clock(step, None, shared, now);
        }
        let whole = Duration::from_secs_f64(seconds / shared.clock_speed);
        self.enter(Phase::Waiting { until: now + whole.saturating_sub(self.clocks.running[&step].passed(now)) });
        self.let_go_of_arm(step);
    }

    pub(super) fn begin_wait_until(&mut self, wait: &WaitUntil, shared: &mut Shared, now: Instant) {
        let step = self.progress.completed;
        self.begin_steps(step..step + 1, shared, now);
        // A fast simulator still needs a moment to report its signal.
        let timeout = (wait.timeout_seconds() / shared.clock_speed).max(wait.timeout_seconds().min(2.0));
        self.enter(Phase::AwaitingSignal { until: now + Duration::from_secs_f64(timeout) });
        shared.ask(RobotRequest::AwaitSignal(wait.clone()));
        self.look_at_signal(shared, now);
    }

    fn awaited(&self) -> Option<&WaitUntil> {
        let Runs::AsWaitUntil(wait) = self.progress.plan.steps[self.progress.completed].task.step.runs() else {
            return None;
        };
        Some(wait)
    }

    pub(super) fn look_at_signal(&mut self, shared: &Shared, now: Instant) {
        let is_met = |wait: &WaitUntil| {
            shared.cell.live_reading(&wait.signal).is_some_and(|it| wait.is_met_by(it.value, it.text.as_deref()))
        };
        if self.awaited().is_some_and(is_met) {
            // The step ends at the next tick. Ending it here would nest one call in another for each such step in a
            // row.
            self.enter(Phase::Waiting { until: now });
        }
    }

    pub(super) fn signal_is_late(&mut self, shared: &mut Shared, now: Instant) {
        let Some(wait) = self.awaited() else { return };
        let (name, timeout) = (&wait.signal, wait.timeout_seconds());
        let unit = self.progress.plan.target.cell.signals.get(name).map_or("", |signal| &signal.unit);
        let error = match shared.cell.live_reading(name) {
            Some(reading) => format!("{NOT_REACHED}: {name} was {} after {timeout} s.", reading.in_words(unit)),
            None => format!("There was no live reading of {name} after {timeout} s. Check what publishes it."),
        };
        let step = self.progress.completed;
        self.close_steps(step..step + 1, StepState::Failed, shared, now);
        self.step_failed(step, error, shared, now);
    }
}
