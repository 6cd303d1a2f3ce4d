//! This file selects the steps that a scope covers, and warns of the risks of running only a part of a queue.

use super::{Continuation, Follows, Scope};
use super::{
    expand::{ChosenWell, Dropped, Expanded, Expander, MAX_EXPANDED_BYTES, RowFacts},
    finding::Findings,
    timing::mix,
    waits::{EarlierSteps, RowAndOffset},
};
use crate::{
    deck::{self},
    motion::TipTarget,
    queue::{Queue, Row, Target},
    steps::{Grip, HeldItems, MAX_STEPS, Near, Problem},
};
use std::sync::Arc;

pub(super) struct Candidate {
    pub row: usize,
    pub offset: usize,
    pub step: Expanded,
    /// The tool that would be fitted here if the whole queue ran.
    pub usual_tool: Arc<str>,
    /// The step from whose end this wait counts, if it names one.
    pub since: Option<RowAndOffset>,
}

pub(super) struct Selection {
    /// What is on the wrist as the first of the candidates begins.
    pub held: HeldItems,
    /// The tag at which the run that this plan continues has left the arm.
    pub near: Option<Near<'static>>,
    pub candidates: Vec<Candidate>,
    pub wells: Vec<ChosenWell>,
    pub places: Vec<deck::Place>,
    /// Steps that are disabled in some round of a repeat, each with its row.
    pub dropped: Vec<(usize, Dropped)>,
    /// A hash that is equal for queues whose rows expand to the same steps, whatever the scope.
    pub queue_key: i64,
}

/// Expands `rows`, which are the queue's with its parameters filled in, and keeps the steps in scope.
pub(super) fn select(
    queue: &Queue,
    rows: &[Arc<Row>],
    target: &Target,
    scope: &Scope,
    findings: &mut Findings,
) -> Selection {
    let cell = &*target.cell;
    let mut usual = HeldItems::with_tool(queue.start_tool_in(cell));
    let nothing = Selection {
        held: usual.clone(),
        near: None,
        candidates: Vec::new(),
        wells: Vec::new(),
        places: Vec::new(),
        dropped: Vec::new(),
        queue_key: 0,
    };
    let Some(from) = scope.start_in(queue) else {
        let message = "The step to start from is no longer in the queue, or its row has changed.";
        findings.add(None, &mut vec![Problem::error("scope-gone", message)]);
        return nothing;
    };
    let (mut expander, mut earlier) = (Expander::new(target, queue, scope), EarlierSteps::default());
    let (mut start, mut near): (Option<HeldItems>, _) = (None, None);
    let continued = scope.continues.and_then(|it| target.unfinished.iter().find(|run| run.id == it.run));
    let completed = continued.map(|run| run.completed_places()).unwrap_or_default();
    let (mut candidates, mut dropped, mut queue_key) = (Vec::with_capacity(queue.rows.len()), Vec::new(), 0);
    for (index, row) in rows.iter().enumerate() {
        let is_chosen = scope.only.as_ref().is_none_or(|only| only.contains(&row.id));
        expander.wells.is_in_scope = is_chosen && index >= from.0;
        expander.errands.row = RowFacts {
            is_in_scope: is_chosen && index >= from.0,
            has_parameter: !Arc::ptr_eq(row, &queue.rows[index]),
        };
        if expander.row(row).is_err() {
            let mebibytes = MAX_EXPANDED_BYTES >> 20;
            let message = format!("The queue expands to more than the limit of {MAX_STEPS} steps or {mebibytes} MiB.");
            findings.add(Some(index), &mut vec![Problem::error("too-many-steps", message)]);
            return nothing;
        }
        if is_chosen && index >= from.0 {
            findings.add(Some(index), &mut expander.problems);
        }
        expander.problems.clear();
        dropped.extend(expander.dropped.drain(..).map(|step| (index, step)));
        for (offset, step) in expander.steps.drain(..).enumerate() {
            queue_key = mix(mix(queue_key, index as i64), step.task.fingerprint);
            let usual_tool = usual.tool.clone();
            let since = earlier.pass(&step, (index, offset));
            let start = is_chosen.then(|| start.get_or_insert_with(|| usual.clone()));
            step.apply(&mut usual, cell);
            match start {
                Some(start) if (index, offset) < from => {
                    step.apply(start, cell);
                    let is_done = completed.contains(&(index, offset)) || !step.task.moves_arm();
                    near = match step.task.leaves_near(near, cell) {
                        Some(Near::Tag(tag, moved)) if is_done => Some(Near::Tag(tag, moved)),
                        _ => None,
                    };
                }
                Some(_) if scope.is_one_step && (index, offset) > from => {}
                Some(_) => candidates.push(Candidate { row: index, offset, step, usual_tool, since }),
                None => {}
            }
        }
    }
    // Steps that are left out may not have happened, so only a run's own record tells what is held.
    let mut held = HeldItems::with_tool(start.as_ref().map_or(queue.start_tool_in(cell), |held| &held.tool));
    if let Some(Continuation { sample, tip, .. }) = scope.continues {
        held = HeldItems { sample, tip, ..held };
    }
    if let Some(Follows { tool, sample, tip, .. }) = &scope.follows {
        held = HeldItems { sample: *sample, tip: *tip, ..held };
        if let Some(left) = tool.as_deref().filter(|left| *left != &*held.tool) {
            let message =
                format!("The job before this one leaves {left} fitted, but this one starts with {}.", held.tool);
            findings.add(None, &mut vec![Problem::error("wrong-tool", message)]);
        }
    }
    // If the ledger knows what is held, that overrides what was worked out above.
    let believed = |ledger, otherwise| if ledger == Grip::Unknown { otherwise } else { ledger };
    held.tip = believed(target.deck.tip_on(&held.tool), held.tip);
    held.sample = believed(target.deck.at(&deck::Place::Gripper).grip(), held.sample);
    let near = near.filter(|_| !continued.is_some_and(|run| run.arm_was_moved));
    Selection {
        held,
        near,
        candidates,
        wells: expander.wells.chosen,
        places: expander.errands.chosen,
        dropped,
        queue_key,
    }
}

/// Warns of what can go wrong at this step because only a part of the queue runs. `moved` counts the steps before this
/// one that go to the cell.
pub(super) fn partial_run_risks(candidate: &Candidate, moved: usize, is_last: bool, held: &HeldItems) -> Vec<Problem> {
    let Candidate { step, usual_tool, .. } = candidate;
    let mut risks = Vec::new();
    let is_relative = step.task.step.tip_move().is_some_and(|it| matches!(it.target, TipTarget::Relative(_)));
    if held.tool != *usual_tool && !step.task.step.runs_in_app() {
        let message = format!("A tool change is left out: this step runs with {}, not {usual_tool}.", held.tool);
        risks.push(Problem::warning("skips-tool-change", message));
    } else if moved == 0 && is_relative {
        let message = "The run begins with a relative move, made in full from wherever the arm is now.";
        risks.push(Problem::warning("relative-start", message));
    }
    if is_last && step.joins_next {
        let message = "The run ends within the rack, and no way back out of it is planned.";
        risks.push(Problem::warning("no-retreat", message));
    }
    risks
}
