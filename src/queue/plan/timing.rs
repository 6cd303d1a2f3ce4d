//! This file gives each step of a plan its time: the one last measured, or else an estimate.

use super::PlannedStep;
use crate::{
    cell::{Cell, Poses},
    steps::Estimator,
};

/// Mixes `part` into a hash. The result is stored, which rules out the standard hasher: it may change with
/// the compiler.
pub(super) fn mix(hash: i64, part: i64) -> i64 {
    (hash.rotate_left(27) ^ part).wrapping_mul(0x2545_F491_4F6C_DD1D)
}

pub fn time(steps: &mut [PlannedStep], cell: &Cell, poses: &Poses) {
    let (estimator, mut at, mut before) = (Estimator::new(cell, poses), None, 0_i64);
    let mut joins_last = false;
    for step in steps {
        let from = at;
        let estimate = estimator.seconds(&step.task, &mut at);
        if !step.task.step.runs_in_app() {
            let steps = [std::mem::replace(&mut before, step.task.fingerprint), step.task.fingerprint];
            let angles = [from, at].into_iter().flatten().flatten().map(|angle| angle.to_bits() as i64);
            // Steps that share a goal have no time of their own to measure.
            step.timing_key = (!joins_last && !step.joins_next).then(|| steps.into_iter().chain(angles).fold(0, mix));
        }
        joins_last = step.joins_next;
        let measured = step.timing_key.and_then(|key| cell.step_times.get(&key));
        step.seconds = measured.copied().unwrap_or(estimate);
        step.is_measured = measured.is_some();
    }
}
