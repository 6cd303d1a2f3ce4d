//! This file warns of a plan that would do again what a run has done before it broke off.

use foldhash::{HashMap, HashSet};

use super::{OutlinedStep, Unfinished};
use crate::{
    deck::Handling,
    queue::{Plan, PlannedStep, describe_step},
    steps::Problem,
    text,
};

impl Unfinished {
    /// The indices of the steps of `plan` that this run has done, or may have.
    fn repeated_in(&self, plan: &Plan) -> Vec<usize> {
        let sent = plan.steps.iter().enumerate().filter(|(_, step)| !step.task.step.runs_in_app());
        if plan.queue_key == self.outline.queue_key {
            let done: HashSet<_> = self.done().collect();
            return sent.filter(|(_, step)| done.contains(&OutlinedStep::of(step))).map(|(index, _)| index).collect();
        }
        // If the queue has changed, a step counts as repeated if it occurs more often than in the steps that this run
        // had left.
        let mut done = tally(self.done());
        let mut left = tally(self.on_way(self.reached()..self.total()));
        let (mut repeated, mut shared) = (Vec::new(), 0);
        for (index, step) in plan.steps.iter().enumerate().rev() {
            if take(&mut left, step) {
                shared += 1;
            } else if take(&mut done, step) {
                shared += 1;
                repeated.extend((!step.task.step.runs_in_app()).then_some(index));
            }
        }
        repeated.reverse();
        // Most queues pass through a few common poses, which does not make one a repetition of another.
        let is_alike = 2 * shared >= plan.steps.len().max(self.outline.earlier.len() + self.total());
        repeated.retain(|index| is_alike || plan.steps[*index].task.step.end_pose().is_none());
        // A protocol that runs for another sample is not a repetition either, though most of its steps are the same.
        let picks_the_same = |step: &usize| {
            // A pick at a station grips alike everywhere. Its first part says where.
            let is_same_place = plan.steps[*step].visit.as_ref().is_none_or(|visit| {
                plan.steps[*step].takes_by_parameter
                    && step.checked_sub(visit.parts_before).is_some_and(|first| repeated.binary_search(&first).is_ok())
            });
            is_same_place
                && plan.has_parameter(*step)
                && plan.handlings(*step..step + 1).any(|it| matches!(it, Handling::Takes { .. }))
        };
        if !repeated.is_empty() && !repeated.iter().any(picks_the_same) && self.is_for_other_values(plan) {
            repeated.clear();
        }
        repeated
    }

    /// Whether the plan's parameters give the cell a step that this run never had.
    fn is_for_other_values(&self, plan: &Plan) -> bool {
        let own: HashSet<_> = self.outline.earlier.iter().chain(&self.outline.steps).map(|it| it.purpose()).collect();
        let mut sent = plan.steps.iter().enumerate().filter(|(_, step)| !step.task.step.runs_in_app());
        sent.any(|(index, step)| plan.has_parameter(index) && !own.contains(&step.task.purpose()))
    }
}

fn tally(marks: impl Iterator<Item = OutlinedStep>) -> HashMap<i64, usize> {
    let mut counts = HashMap::default();
    marks.for_each(|mark| *counts.entry(mark.purpose()).or_default() += 1);
    counts
}

/// Takes one step of the same purpose off `counts`. Returns false if none is left.
fn take(counts: &mut HashMap<i64, usize>, step: &PlannedStep) -> bool {
    counts.get_mut(&step.task.purpose()).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

impl Plan {
    /// A warning for each of the newest unfinished runs whose steps this plan would do again.
    pub(in crate::queue::plan) fn repetitions(&self) -> Vec<Problem> {
        const MOST_RUNS_NAMED: usize = 3;
        let warning = |run: &Unfinished| {
            let repeated = run.repeated_in(self);
            let first = *repeated.first()?;
            let (number, title) = (self.number(first), text::capped(describe_step(first, self).title(), 120));
            let steps = match repeated.len() {
                1 => format!("step {number} ({title})"),
                count => format!("{count} steps, from step {number} ({title}) on,"),
            };
            let is_certain = run.reached() == run.completed && run.outline.earlier.is_empty();
            let fate = if is_certain { "completed" } else { "completed or left unknown" };
            let advice = if self.continued().is_some_and(|it| it.id == run.id) {
                "Look at the cell, and skip what is done."
            } else {
                "To avoid that, continue that run. If it no longer matters, give it up."
            };
            let message = format!("This repeats {steps} which run {} {fate} before it broke off. {advice}", run.id);
            Some(Problem::warning("repeats-steps", message))
        };
        self.target.unfinished.iter().rev().filter_map(warning).take(MOST_RUNS_NAMED).collect()
    }
}
