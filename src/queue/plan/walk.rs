//! This file goes through the selected steps in turn. It checks and previews each from what the steps before it leave.

use std::sync::Arc;

use super::{
    CountsFrom, Next, PlannedStep, Scope, Target,
    check::Checker,
    finding::Findings,
    forks::Branching,
    preview::{Positions, Previewer},
    selection::{Candidate, Selection, partial_run_risks},
};
use crate::{
    deck::Handling,
    motion::TipTarget,
    project::Declaration,
    queue::RunId,
    steps::{Grip, HandlingContext, HeldItems, Near, Problem, Runs, Step, Task},
};

/// What the steps so far leave, on every way that leads here.
#[derive(Clone)]
struct Standing<'a> {
    held: HeldItems,
    near: Option<Near<'a>>,
    positions: Positions<'a>,
    /// The last step that went to the cell. Waits and questions do not separate a tool change from its safe pose.
    last_sent: Option<&'a dyn Step>,
    has_moved: bool,
    has_aligned: bool,
    is_where_a_run_broke_off: bool,
    may_have_fetched_tip: bool,
}

pub struct Walked {
    pub steps: Vec<PlannedStep>,
    /// The declarations of the servers that the steps call, each once.
    pub declared: Vec<Arc<Declaration>>,
    /// Whether any step waits, tests a value or has a deadline. If none does, the passes that link those are spared.
    pub has_links: bool,
    pub final_held: HeldItems,
    /// Where the arm may end. None stands for a place that is not known.
    pub final_joints: Vec<Option<Vec<f64>>>,
}

pub fn walk<'a>(
    selection: &'a Selection,
    target: &'a Target,
    scope: &Scope,
    checker: &mut Checker,
    findings: &mut Findings,
) -> Walked {
    let (cell, candidates, follows) = (&*target.cell, &selection.candidates, scope.follows.clone().unwrap_or_default());
    let continued = scope.continues.and_then(|it| target.unfinished.iter().find(|run| run.id == it.run));
    let moved_since = continued.filter(|run| run.arm_was_moved).map(|run| run.id);
    let next = Next::of_all(candidates.iter().map(|it| it.step.fork.as_deref()));
    let next_sent = next_sent(candidates, &next);
    let (mut steps, mut previewer, mut branching) =
        (Vec::with_capacity(candidates.len()), Previewer::new(cell), Branching::new());
    let (mut has_links, mut servers) = (false, foldhash::HashSet::default());
    let mut now = Standing {
        held: selection.held.clone(),
        near: selection.near,
        is_where_a_run_broke_off: follows.is_after_break,
        positions: Positions::of(follows),
        last_sent: None,
        has_moved: false,
        has_aligned: false,
        may_have_fetched_tip: false,
    };
    for (index, candidate @ Candidate { row, offset, step, .. }) in candidates.iter().enumerate() {
        let is_last = index + 1 == candidates.len();
        checker.step(step, &now.held, [now.last_sent, next_sent[next[index].beyond]], &mut now.may_have_fetched_tip);
        if scope.is_partial() {
            checker.problems.extend(partial_run_risks(candidate, now.has_moved, is_last, &now.held));
        }
        now.check_start(&step.task, moved_since, &mut checker.problems);
        let preview = previewer.step(&step.task, &now.held.tool, &checker.poses.used, &mut now.positions);
        checker.problems.extend_from_slice(&preview.problems);
        findings.add_within(*row, step.within.as_deref(), &mut checker.problems);

        let held = now.held.clone();
        step.apply(&mut now.held, cell);
        let mut handlings = step.task.step.handlings(&HandlingContext { cell, held: &held, near: now.near });
        handlings.extend(step.handling.as_deref().cloned());
        handlings.extend(
            (now.held.tip != held.tip).then(|| Handling::Tip { tool: now.held.tool.clone(), grip: now.held.tip }),
        );
        now.near = step.task.leaves_near(now.near, cell);
        let runs_in_app = step.task.step.runs_in_app();
        if !runs_in_app {
            (now.last_sent, now.has_moved) = (Some(&*step.task.step), true);
        }
        has_links |= runs_in_app || step.deadline.is_some() || step.task.step.tested_value().is_some();
        servers.extend(step.task.step.server().map(|server| &server.name));
        steps.push(PlannedStep {
            row: *row,
            offset: *offset,
            task: step.task.clone(),
            is_broken: matches!(step.task.step.runs(), Runs::Never),
            runs_in_app,
            joins_next: step.joins_next && !is_last,
            role: step.role,
            in_repeat: step.in_repeat.clone(),
            on_failure: step.on_failure.clone(),
            deadline: step.deadline.clone(),
            visit: step.visit.clone(),
            fork: step.fork.clone(),
            within: step.within.clone(),
            next: next[index],
            is_longer_if_holds: true,
            is_where_sample_is: step.is_where_sample_is,
            takes_by_parameter: step.takes_by_parameter,
            counts_from: CountsFrom::default(),
            held,
            handlings: handlings.into(),
            seconds: 0.0,
            is_measured: false,
            timing_key: None,
            preview,
        });
        branching.pass(index, step.fork.as_deref(), &mut now, |test, first, second| {
            second.join(first).into_iter().for_each(|problem| findings.add_for(&steps[test], problem));
        });
    }
    let declared = cell.declarations().filter(|own| servers.contains(&own.name)).cloned().collect();
    Walked { steps, declared, has_links, final_held: now.held, final_joints: now.positions.joints() }
}

/// For each step, the first from there on that goes to the cell.
fn next_sent<'a>(candidates: &'a [Candidate], next: &[Next]) -> Vec<Option<&'a dyn Step>> {
    let mut sent = vec![None; candidates.len() + 1];
    for (index, Candidate { step, .. }) in candidates.iter().enumerate().rev() {
        let later = || if_alike(sent[next[index].if_holds], sent[next[index].otherwise]);
        sent[index] = if step.task.step.runs_in_app() { later() } else { Some(&*step.task.step) };
    }
    sent
}

/// The neighbour that stands for those of two ways, if the checks would see no difference.
fn if_alike<'a>(one: Option<&'a dyn Step>, other: Option<&'a dyn Step>) -> Option<&'a dyn Step> {
    one.filter(|one| {
        other.is_some_and(|other| (one.end_pose(), one.changes_tool()) == (other.end_pose(), other.changes_tool()))
    })
}

impl Standing<'_> {
    /// Checks a step that relies on where the arm has been left. `moved_since` is a run after which it was moved by hand.
    fn check_start(&mut self, task: &Task, moved_since: Option<RunId>, problems: &mut Vec<Problem>) {
        if let Some(run) = moved_since.filter(|_| !self.has_moved && !task.step.runs_in_app() && task.poses.is_empty())
        {
            let message = format!(
                "The arm has been moved by hand since run {run} broke off, and this step acts wherever it now stands."
            );
            problems.push(Problem::warning("relative-start", message));
        }
        if self.is_where_a_run_broke_off && task.moves_arm() {
            self.is_where_a_run_broke_off = false;
            if task.step.tip_move().is_some_and(|it| matches!(it.target, TipTarget::Relative(_))) {
                let message = "The run before this job broke off, or the arm has been moved by hand. This relative move starts from wherever it now stands.";
                problems.push(Problem::warning("relative-start", message));
            }
        }
        self.has_aligned |= task.step.jog_limit().is_some();
        if !self.has_aligned && task.step.as_arm_move().is_some_and(|line| line.leeway > 0.0) {
            let message = "This line begins where the align step before it leaves the tool, so it cannot run apart from that. Start from the move before the align step.";
            problems.push(Problem::error("unknown-start", message));
        }
    }

    /// Merges in what a fork's first branch has left. Returns what is wrong with the two together.
    fn join(&mut self, first: Self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.positions.join(first.positions));
        let mut differ =
            |how: String| problems.push(Problem::error("branches-differ", format!("{how} Both must end alike.")));
        if self.held.tool != first.held.tool {
            differ(format!("One branch ends with {} fitted, and the other with {}.", first.held.tool, self.held.tool));
        }
        for (own, other, thing) in
            [(&mut self.held.sample, first.held.sample, "sample"), (&mut self.held.tip, first.held.tip, "tip")]
        {
            if (*own == Grip::Holding) != (other == Grip::Holding) {
                differ(format!("Only one branch ends with a {thing} on the tool."));
            } else if *own != other && *own != Grip::InDoubt {
                *own = if other == Grip::InDoubt { other } else { Grip::Unknown };
            }
        }
        self.near.take_if(|near| Some(*near) != first.near);
        self.last_sent = if_alike(self.last_sent, first.last_sent);
        self.has_moved &= first.has_moved;
        self.has_aligned |= first.has_aligned;
        self.is_where_a_run_broke_off |= first.is_where_a_run_broke_off;
        self.may_have_fetched_tip &= first.may_have_fetched_tip;
        problems
    }
}
