//! This module records the cell's signals with each step. A reading counts for a step only if it came after its result.
//!
//! The arm does not wait for a slow topic, so most readings join the record while a later step is under way.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{Shared, phase::Phase, run::Run};
use crate::{messages::Entry, queue::RunId, supervisor::robot::RobotRequest};

/// The longest that a run waits for the readings after a step. A later one is still recorded.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Readings {
    /// Requests are numbered, so that an answer to an earlier one is not taken for a later one's.
    last_request: u64,
    awaited: Vec<AwaitedReading>,
}

struct AwaitedReading {
    signal: String,
    request: u64,
    run: RunId,
    step: usize,
}

impl Shared {
    /// Asks for a reading that is newer than this moment, and returns the request's number.
    pub(super) fn ask_for_reading(&mut self, signal: &str) -> u64 {
        self.readings.last_request += 1;
        self.ask(RobotRequest::ReadSignal(signal.into(), self.readings.last_request));
        self.readings.last_request
    }

    /// Records the signal's present value for each step that has awaited it since this request or an earlier one.
    pub(super) fn record_reading(&mut self, signal: &str, request: u64) {
        let answered =
            Vec::from_iter(self.readings.awaited.extract_if(.., |it| it.signal == signal && it.request <= request));
        for of_run in answered.chunk_by(|one, next| one.run == next.run) {
            let (run, steps) = (of_run[0].run, of_run.iter().map(|it| it.step + 1).collect());
            self.record(
                Some(run),
                Entry::SignalRead { run, steps, signal: signal.into(), value: self.cell.signal_as_json(signal) },
            );
        }
    }

    /// Stops waiting for the signals that are no longer live.
    pub(super) fn give_up_stale_readings(&mut self) {
        while let Some(stale) = self.readings.awaited.iter().find(|it| self.cell.live_reading(&it.signal).is_none()) {
            self.record_reading(&stale.signal.clone(), u64::MAX);
        }
    }
}

impl Run {
    /// Returns the readings that can be recorded as the step ends, and asks for the others.
    pub(super) fn read_signals(&self, step: usize, was_sent: bool, shared: &mut Shared) -> BTreeMap<String, Value> {
        let mut known = BTreeMap::new();
        for signal in self.progress.plan.target.cell.signals.keys().cloned() {
            if was_sent && shared.cell.live_reading(&signal).is_some() {
                let request = shared.ask_for_reading(&signal);
                shared.readings.awaited.push(AwaitedReading { signal, request, run: self.progress.id, step });
            } else {
                known.insert(signal.clone(), shared.cell.signal_as_json(&signal));
            }
        }
        known
    }

    /// Goes on after a goal. The run first waits for the readings if the goal was a device's, since the next step could
    /// change what it did. It also waits at its end, since cellpilot may then close.
    pub(super) fn go_on_after_goal(&mut self, was_of_device: bool, shared: &mut Shared, now: Instant) {
        let next = self.progress.completed;
        if (was_of_device || next == self.progress.total()) && !self.progress.stopping && self.awaits_reading(shared) {
            self.progress.current = next..next;
            self.expect_no_doubt(shared);
            self.enter(Phase::Reading { until: now + LONGEST_HOLD });
        } else {
            self.phase = Phase::Idle;
            self.advance(shared, now);
        }
    }

    /// An interlock or a speed holds no run up here, since no step changes those.
    fn awaits_reading(&self, shared: &Shared) -> bool {
        let is_measured = |name| {
            self.progress
                .plan
                .target
                .cell
                .signals
                .get(name)
                .is_some_and(|it| it.interlock.is_none() && !it.scales_speed)
        };
        shared.readings.awaited.iter().any(|it| it.run == self.progress.id && is_measured(&it.signal))
    }

    pub(super) fn go_on_if_read(&mut self, shared: &mut Shared, now: Instant) {
        if matches!(self.phase, Phase::Reading { .. }) && !self.awaits_reading(shared) {
            self.stop_reading(shared, now);
        }
    }

    pub(super) fn stop_reading(&mut self, shared: &mut Shared, now: Instant) {
        self.phase = Phase::Idle;
        self.advance(shared, now);
    }
}
