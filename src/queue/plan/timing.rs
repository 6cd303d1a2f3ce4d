//! This file gives each step of a plan its time: the one last measured, or else an estimate.

use super::{CountsFrom, Plan};
use crate::steps::Estimator;

/// Mixes `part` into a hash. The result is stored, which rules out the standard hasher: it may change with
/// the compiler.
pub(super) fn mix(hash: i64, part: i64) -> i64 {
    (hash.rotate_left(27) ^ part).wrapping_mul(0x2545_F491_4F6C_DD1D)
}

/// One step's time, by itself.
pub(super) struct Timing {
    seconds: f64,
    is_measured: bool,
    key: Option<i64>,
}

impl Plan {
    /// This only reads the plan, so that it can be done beside the other checks. `set_times` then stores the result.
    pub(super) fn timings(&self) -> Vec<Timing> {
        let cell = &self.target.cell;
        let (estimator, mut at, mut before) = (Estimator::new(cell, &self.poses), None, 0_i64);
        let mut joins_last = false;
        let time = |index: usize| {
            let step = &self.steps[index];
            let (from, mut key) = (at, None);
            let estimate = estimator.seconds(&step.task, &mut at);
            if !step.task.step.runs_in_app() {
                let steps = [std::mem::replace(&mut before, step.task.fingerprint), step.task.fingerprint];
                let angles = [from, at].into_iter().flatten().flatten().map(|angle| angle.to_bits() as i64);
                // Steps that share a goal have no time of their own to measure.
                key = (!joins_last && !step.joins_next).then(|| steps.into_iter().chain(angles).fold(0, mix));
            }
            joins_last = step.joins_next;
            let measured = key.and_then(|key| cell.step_times.get(&key));
            Timing { seconds: measured.copied().unwrap_or(estimate), is_measured: measured.is_some(), key }
        };
        (0..self.steps.len()).map(time).collect()
    }

    /// Gives each step its time. A wait that counts from an earlier step is shorter by the time that passes meanwhile.
    pub(super) fn set_times(&mut self, timings: Vec<Timing>) {
        let mut ends: Vec<f64> = Vec::with_capacity(timings.len());
        for (step, Timing { seconds, is_measured, key }) in self.steps.iter_mut().zip(timings) {
            let start = ends.last().copied().unwrap_or(0.0);
            step.seconds = match step.counts_from {
                Some(CountsFrom::Step(origin)) => (seconds - (start - ends[origin])).max(0.0),
                _ => seconds,
            };
            step.is_measured = is_measured;
            step.timing_key = key;
            ends.push(start + step.seconds);
        }
    }
}
