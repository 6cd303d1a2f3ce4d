//! How far a run has come, as people and programs are told it.

use std::{fmt, ops::Range};

use crate::text;

/// Neither number counts the steps of a branch that was not taken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StepCount {
    pub completed: usize,
    pub total: usize,
}

impl StepCount {
    /// `reached` is the index of the first step that is still to do, and `total` counts the steps of every branch.
    pub fn without(reached: usize, total: usize, not_taken: impl IntoIterator<Item = Range<usize>>) -> Self {
        not_taken.into_iter().fold(Self { completed: reached, total }, |count, steps| Self {
            completed: count.completed.saturating_sub((steps.start..steps.end.min(reached)).len()),
            total: count.total.saturating_sub(steps.len()),
        })
    }

    pub fn share(self) -> f32 {
        self.completed as f32 / self.total as f32
    }
}

impl fmt::Display for StepCount {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} of {} completed", self.completed, text::count(self.total, "step"))
    }
}
