//! A step is given a `Check` when it checks itself against the cell.

use std::collections::HashSet;

use super::{HeldItems, Problem, Step};
use crate::cell::{Cell, Poses};

pub struct Check<'a> {
    pub cell: &'a Cell,
    /// What is on the wrist as the step begins.
    pub held: &'a HeldItems,
    /// Whether an earlier step may have fitted a tip without saying so. Plain moves can, as can a person during a
    /// question.
    pub may_have_fetched_tip: bool,
    /// The values of the poses that the plan has used so far, this step's included.
    pub poses: &'a Poses,
    /// The step's neighbours among those that go to the cell.
    pub before: Option<&'a dyn Step>,
    pub after: Option<&'a dyn Step>,
    pub problems: &'a mut Vec<Problem>,
    /// What has been said of earlier steps, and need not be said again.
    pub said_once: &'a mut HashSet<&'static str>,
}

impl Check<'_> {
    pub fn warn(&mut self, code: &'static str, message: impl Into<String>) {
        self.problems.push(Problem::warning(code, message));
    }

    pub fn tip_is_in_doubt(&mut self) {
        self.error("in-doubt", "It is in doubt whether a tip is on. Look, and correct the ledger.");
    }

    pub fn error(&mut self, code: &'static str, message: impl Into<String>) {
        self.problems.push(Problem::error(code, message));
    }
}
