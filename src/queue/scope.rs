//! The part of a queue that runs, and the risks of running only a part.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Hand, MAX_STEPS, Motion, Queue, RawStep, RowId, Step,
    expand::{Expanded, Expander},
    finding::{Findings, Problem},
};
use crate::cell::Cell;

/// The part of a queue to run. The default is all of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub only: Option<BTreeSet<RowId>>,
    /// A row, and how many of its expanded steps to leave out.
    pub from: Option<(RowId, usize)>,
    /// That row as it was when its steps were counted.
    pub counted_in: Option<RawStep>,
}

impl Scope {
    /// The index of the row to start in, and the offset. None if that step is gone.
    pub fn start_in(&self, queue: &Queue) -> Option<(usize, usize)> {
        let Some((row, offset)) = self.from else { return Some((0, 0)) };
        let index = queue.position(row)?;
        self.counted_in.as_ref().is_none_or(|raw| *raw == queue.rows[index].raw).then_some((index, offset))
    }
}

pub(super) struct Candidate {
    pub row: usize,
    pub offset: usize,
    pub step: Expanded,
    /// The tool that would be fitted here if the whole queue ran.
    pub usual_tool: Arc<str>,
}

/// Expands the queue and keeps the steps in scope. Returns the hand before the first of them too.
pub(super) fn select(queue: &Queue, cell: &Cell, scope: &Scope, findings: &mut Findings) -> (Hand, Vec<Candidate>) {
    let mut usual = Hand::with_tool(queue.start_tool_in(cell));
    let Some(from) = scope.start_in(queue) else {
        findings.add(
            None,
            &mut vec![Problem::error(
                "scope-gone",
                "The step to start from is no longer in the queue, or its row has changed.",
            )],
        );
        return (usual, Vec::new());
    };
    let mut expander = Expander::new(cell);
    let mut start: Option<Hand> = None;
    let mut candidates = Vec::with_capacity(queue.rows.len());
    for (index, row) in queue.rows.iter().enumerate() {
        if expander.row(row).is_err() {
            let message =
                format!("The queue expands to more than {MAX_STEPS} steps, or as much data, which is the limit.");
            findings.add(Some(index), &mut vec![Problem::error("too-many-steps", message)]);
            return (Hand::with_tool(queue.start_tool_in(cell)), Vec::new());
        }
        let is_chosen = scope.only.as_ref().is_none_or(|only| only.contains(&row.id));
        if is_chosen && index >= from.0 {
            findings.add(Some(index), &mut expander.problems);
        }
        expander.problems.clear();
        for (offset, step) in expander.steps.drain(..).enumerate() {
            let usual_tool = usual.tool.clone();
            let start = is_chosen.then(|| start.get_or_insert_with(|| usual.clone()));
            usual.advance(cell, &step);
            match start {
                Some(start) if (index, offset) < from => start.advance(cell, &step),
                Some(_) => candidates.push(Candidate { row: index, offset, step, usual_tool }),
                None => {}
            }
        }
    }
    // Steps that are left out may not have happened, so nothing is assumed about what is held.
    (Hand::with_tool(start.as_ref().map_or(queue.start_tool_in(cell), |hand| &hand.tool)), candidates)
}

pub(super) fn partial_run_risk(step: &Step, moved: usize, hand: &Hand, usual_tool: &str) -> Option<Problem> {
    if &*hand.tool != usual_tool && !step.runs_in_app() {
        let message = format!("A tool change is left out: this step runs with {}, not {usual_tool}.", hand.tool);
        return Some(Problem::warning("skips-tool-change", message));
    }
    let is_relative = matches!(step, Step::MoveTo(step) if matches!(step.motion(), Some(Motion::Relative(..))));
    let message = "The run begins with a relative move, made in full from wherever the arm is now.";
    (moved == 0 && is_relative).then(|| Problem::warning("relative-start", message))
}
