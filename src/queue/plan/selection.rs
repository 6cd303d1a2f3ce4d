//! This file selects the steps that a scope covers, and warns of the risks of running only a part of a queue.

use super::{
    Branch, Continuation, Decider, Decision, Follows, Fork, MAX_FORKS, Scope,
    earlier_steps::{EarlierSteps, Latest, RowAndOffset},
    expand::{ChosenWell, Dropped, Expanded, Expander, MAX_EXPANDED_BYTES},
    finding::Findings,
    forks::Branching,
    timing::mix,
};
use crate::{
    deck::{self},
    motion::TipTarget,
    queue::{Queue, Row, Target},
    steps::{Grip, HeldItems, MAX_STEPS, Near, Problem, ProtocolPart},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(super) struct Candidate {
    pub row: usize,
    pub offset: usize,
    pub step: Expanded,
    /// The tool that would be fitted here if the whole queue ran.
    pub usual_tool: Arc<str>,
    /// The step from whose end this wait counts, or whose output this check tests.
    pub since: Latest,
    pub deadline_since: Latest,
}

pub(super) struct Selection {
    /// What is on the wrist as the first of the candidates begins.
    pub held: HeldItems,
    /// The tag at which the run that this plan continues has left the arm.
    pub near: Option<Near<'static>>,
    pub candidates: Vec<Candidate>,
    pub wells: Vec<ChosenWell>,
    pub places: Vec<deck::Place>,
    /// The branches that lead to the first of the candidates.
    pub decisions: Vec<Decision>,
    /// Steps that are disabled in some round of a repeat, each with its row.
    pub dropped: Vec<(usize, Dropped)>,
    /// A hash that is equal for queues whose rows expand to the same steps, whatever the scope.
    pub queue_key: i64,
}

/// What the steps so far have led to.
#[derive(Clone)]
struct Passed {
    /// What would be on the wrist if the whole queue ran.
    usual: HeldItems,
    /// What is on the wrist as the first step in scope begins.
    start: Option<HeldItems>,
    near: Option<Near<'static>>,
    earlier: EarlierSteps,
}

/// How the forks before the plan's first step have come out. One that the run never came to has neither branch.
#[derive(Default)]
struct PassedForks(BTreeMap<usize, Option<bool>>);

impl PassedForks {
    fn has_taken(&self, branch: Branch) -> Option<bool> {
        Some(*self.0.get(&branch.fork)? == Some(branch.holds))
    }

    /// A branch that was chosen by starting within it has no value.
    fn decisions(&self, scope: &Scope) -> Vec<Decision> {
        let taken = self.0.iter().filter_map(|(fork, holds)| Some(Branch { fork: *fork, holds: (*holds)? }));
        let value = |branch| scope.decisions.iter().find(|it| it.branch == branch)?.value.clone();
        taken.map(|branch| Decision { branch, value: value(branch) }).collect()
    }

    /// The way through a fork that lies before `from`. A start within a branch has taken that branch.
    fn decide(
        &mut self,
        fork: &Fork,
        (row, test): RowAndOffset,
        from: RowAndOffset,
        scope: &Scope,
        findings: &mut Findings,
    ) -> Option<bool> {
        let recorded = scope.decisions.iter().find(|it| it.branch.fork == fork.number).map(|it| it.branch.holds);
        let by_start =
            [true, false].into_iter().find(|holds| row == from.0 && fork.steps(test, *holds).contains(&from.1));
        if by_start.is_some() && by_start != recorded {
            let message = "The run begins within a branch that no value has chosen, since its test is left out.";
            findings.add(Some(row), &mut vec![Problem::warning("skips-test", message).for_a_person()]);
        }
        let holds = by_start.or(recorded)?;
        self.0.insert(fork.number, Some(holds));
        Some(holds)
    }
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
    let usual = HeldItems::with_tool(queue.start_tool_in(cell));
    let nothing = Selection {
        held: usual.clone(),
        near: None,
        candidates: Vec::new(),
        wells: Vec::new(),
        places: Vec::new(),
        decisions: Vec::new(),
        dropped: Vec::new(),
        queue_key: 0,
    };
    let Some(from) = scope.start_in(queue) else {
        let message = "The step to start from is no longer in the queue, or its row has changed.";
        findings.add(None, &mut vec![Problem::error("scope-gone", message)]);
        return nothing;
    };
    let mut expander = Expander::new(target, queue, scope);
    let mut passed = Passed { usual, start: None, near: None, earlier: EarlierSteps::default() };
    let (mut passed_forks, mut forks_in_plan) = (PassedForks::default(), foldhash::HashSet::default());
    let continued = scope.continues.and_then(|it| target.unfinished.iter().find(|run| run.id == it.run));
    let completed = continued.map(|run| run.completed_places()).unwrap_or_default();
    let (mut candidates, mut dropped, mut queue_key) = (Vec::with_capacity(queue.rows.len()), Vec::new(), 0);
    for (index, row) in rows.iter().enumerate() {
        let is_chosen = scope.only.as_ref().is_none_or(|only| only.contains(&row.id));
        expander.wells.is_in_scope = is_chosen && index >= from.0;
        expander.errands.row.is_in_scope = is_chosen && index >= from.0;
        expander.unfilled_row = Some(&queue.rows[index]).filter(|written| !Arc::ptr_eq(row, written)).map(|it| &it.raw);
        if expander.row(row).is_err() {
            let mebibytes = MAX_EXPANDED_BYTES >> 20;
            let message = format!(
                "The queue expands to more than the limit of {MAX_STEPS} steps, {MAX_FORKS} tests or {mebibytes} MiB."
            );
            findings.add(Some(index), &mut vec![Problem::error("too-many-steps", message)]);
            return nothing;
        }
        if is_chosen && index >= from.0 {
            expander.problems.extend(misplaced(rows, index));
            findings.add(Some(index), &mut expander.problems);
        }
        expander.problems.clear();
        dropped.extend(expander.dropped.drain(..).map(|step| (index, step)));
        let (mut branching, mut not_taken) = (Branching::new(), Vec::<std::ops::Range<usize>>::new());
        for (offset, mut step) in expander.steps.drain(..).enumerate() {
            queue_key = mix(mix(queue_key, index as i64), step.task.fingerprint);
            let (place, mut fork) = ((index, offset), step.fork.as_deref().copied());
            if not_taken.iter().any(|steps| steps.contains(&offset)) {
                passed_forks.0.extend(fork.take().map(|fork| (fork.number, None)));
            } else {
                let Passed { usual, start, near, earlier } = &mut passed;
                let deadline_since = earlier.origin_of_deadline(&step);
                let (usual_tool, since) = (usual.tool.clone(), earlier.pass(&step, place));
                let start = is_chosen.then(|| start.get_or_insert_with(|| usual.clone()));
                step.apply(usual, cell);
                match start {
                    Some(start) if place < from => {
                        step.apply(start, cell);
                        let is_done = completed.contains(&place) || !step.task.moves_arm();
                        *near = match step.task.leaves_near(*near, cell) {
                            Some(Near::Tag(tag, moved)) if is_done => Some(Near::Tag(tag, moved)),
                            _ => None,
                        };
                        if let Some(own) = fork
                            && let Some(holds) = passed_forks.decide(&own, place, from, scope, findings)
                        {
                            not_taken.push(own.steps(offset, !holds));
                            fork = None;
                        }
                    }
                    Some(_) if scope.is_one_step && place > from => {}
                    Some(_) => {
                        if let Some(own) = &mut step.fork {
                            forks_in_plan.insert(own.number);
                            if scope.is_one_step {
                                (own.then, own.otherwise) = (0, 0);
                            }
                            if let Decider::Branch(branch) = own.decider
                                && !forks_in_plan.contains(&branch.fork)
                            {
                                let known = passed_forks.has_taken(branch);
                                let message =
                                    "A branch that is left out decides where the sample is. Name its place in from.";
                                findings.add(
                                    Some(index),
                                    &mut Vec::from_iter(
                                        known.is_none().then(|| Problem::error("unknown-place", message)),
                                    ),
                                );
                                own.decider = Decider::Known(known.unwrap_or_default());
                            }
                        }
                        candidates.push(Candidate { row: index, offset, step, usual_tool, since, deadline_since });
                    }
                    None => {}
                }
            }
            branching.pass(offset, fork.as_ref(), &mut passed, |test, first, second| {
                second.earlier.join(first.earlier);
                second.near.take_if(|_| (index, test) < from);
            });
        }
        if row.part() == ProtocolPart::SetUp && *passed.usual.tool != *queue.start_tool_in(cell) {
            let message = "A set-up must leave the start tool fitted, since each job of a list begins with that.";
            findings.add(Some(index), &mut vec![Problem::error("wrong-tool", message)]);
        }
    }
    let Passed { start, near, .. } = passed;
    drop_known_branches(&mut candidates);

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
        decisions: passed_forks.decisions(scope),
        dropped,
        queue_key,
    }
}

/// Leaves out each branch that is known not to run. Its pick would be checked against a place where the sample is not.
fn drop_known_branches(candidates: &mut Vec<Candidate>) {
    let dropped = |(test, it): (usize, &Candidate)| match it.step.fork.as_deref()? {
        fork @ Fork { decider: Decider::Known(holds), .. } => Some(fork.steps(test, !holds)),
        _ => None,
    };
    let dropped = BTreeSet::from_iter(candidates.iter().enumerate().filter_map(dropped).flatten());
    if dropped.is_empty() {
        return;
    }
    for (test, fork) in candidates.iter_mut().enumerate().filter_map(|(test, it)| Some((test, it.step.fork.as_mut()?)))
    {
        [fork.then, fork.otherwise] =
            [true, false].map(|holds| fork.steps(test, holds)).map(|steps| steps.len() - dropped.range(steps).count());
    }
    let mut indices = 0..;
    candidates.retain(|_| indices.next().is_some_and(|index| !dropped.contains(&index)));
}

/// A set-up that is not the first row, or a clean-up that is not the last, would run at another time in a list of jobs.
fn misplaced(rows: &[Arc<Row>], index: usize) -> Option<Problem> {
    let (others, message) = match rows[index].part() {
        ProtocolPart::SetUp => (&rows[..index], "A set-up must be the first step."),
        ProtocolPart::CleanUp => (&rows[index + 1..], "A clean-up must be the last step."),
        ProtocolPart::Main => return None,
    };
    (!rows[index].disabled && others.iter().any(|row| !row.disabled)).then(|| Problem::error("misplaced-step", message))
}

/// Warns of what can go wrong at this step because only a part of the queue runs. `has_moved` says whether an earlier step
/// has gone to the cell.
pub(super) fn partial_run_risks(
    candidate: &Candidate,
    has_moved: bool,
    is_last: bool,
    held: &HeldItems,
) -> Vec<Problem> {
    let Candidate { step, usual_tool, .. } = candidate;
    let mut risks = Vec::new();
    let is_relative = step.task.step.tip_move().is_some_and(|it| matches!(it.target, TipTarget::Relative(_)));
    if held.tool != *usual_tool && !step.task.step.runs_in_app() {
        let message = format!("A tool change is left out: this step runs with {}, not {usual_tool}.", held.tool);
        risks.push(Problem::warning("skips-tool-change", message));
    } else if !has_moved && is_relative {
        let message = "The run begins with a relative move, made in full from wherever the arm is now.";
        risks.push(Problem::warning("relative-start", message));
    }
    if is_last && step.joins_next {
        let message = "The run ends within the rack, and no way back out of it is planned.";
        risks.push(Problem::warning("no-retreat", message));
    }
    risks
}
