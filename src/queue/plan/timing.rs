//! This file gives each step of a plan its time: the one last measured, or else an estimate.

use super::{Plan, forks::Branching};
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
        let (estimator, mut branching) = (Estimator::new(cell, &self.poses), Branching::new());
        // The state is where the arm is, and the last step that went to the cell. After a fork, that may not be known.
        let (mut state, mut joins_last) = ((None, Some(0_i64)), false);
        let time = |index: usize| {
            let (step, (at, before)) = (&self.steps[index], &mut state);
            let (from, mut key) = (*at, None);
            let estimate = estimator.seconds(&step.task, at);
            if !step.task.step.runs_in_app()
                && let Some(before) = before.replace(step.task.fingerprint)
            {
                let (steps, at) = ([before, step.task.fingerprint], *at);
                let angles = [from, at].into_iter().flatten().flatten().map(|angle| angle.to_bits() as i64);
                // Steps that share a goal have no time of their own to measure.
                key = (!joins_last && !step.joins_next).then(|| steps.into_iter().chain(angles).fold(0, mix));
            }
            joins_last = step.joins_next;
            // Another job may move the arm during a rest, so the time of the next step predicts nothing.
            before.take_if(|_| step.is_rest());
            branching.pass(index, step.fork.as_deref(), &mut state, |_, first, second| {
                *second = (second.0.filter(|_| second.0 == first.0), second.1.filter(|_| *second == first));
            });
            let measured = key.and_then(|key| cell.step_times.get(&key));
            Timing { seconds: measured.copied().unwrap_or(estimate), is_measured: measured.is_some(), key }
        };
        (0..self.steps.len()).map(time).collect()
    }

    /// Gives each step its time. A wait that counts from an earlier step is shorter by the time that passes meanwhile.
    pub(super) fn set_times(&mut self, timings: Vec<Timing>) {
        // Each step's start and end are the latest that they can be.
        let (mut starts, mut ends) = (vec![0.0_f64; timings.len() + 1], Vec::<f64>::with_capacity(timings.len()));
        for (index, (step, Timing { seconds, is_measured, key })) in self.steps.iter_mut().zip(timings).enumerate() {
            let counts_from = step.counts_from.steps.iter().map(|origin| ends[*origin]).reduce(f64::max);
            step.seconds = counts_from.map_or(seconds, |origin| (seconds - (starts[index] - origin)).max(0.0));
            step.is_measured = is_measured;
            step.timing_key = key;
            ends.push(starts[index] + step.seconds);
            for next in [step.next.if_holds, step.next.otherwise] {
                starts[next] = starts[next].max(ends[index]);
            }
        }
        let mut left = vec![0.0_f64; starts.len()];
        for (index, step) in self.steps.iter_mut().enumerate().rev() {
            step.is_longer_if_holds = left[step.next.if_holds] >= left[step.next.otherwise];
            left[index] = step.seconds + left[step.next.way(step.is_longer_if_holds)];
        }
    }
}
