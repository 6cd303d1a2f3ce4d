//! A way is the steps that one run passes through. This file follows the ways through a plan.

use std::{collections::HashMap, iter::successors, ops::Range};

use super::{Branch, Decider, Plan};
use crate::{project::Output, steps::HeldItems};

impl Plan {
    /// The steps from `first` on, where `holds` says how each test comes out.
    pub fn way(&self, first: usize, mut holds: impl FnMut(usize) -> bool) -> impl Iterator<Item = usize> {
        let next = move |step: &usize| {
            let planned = self.steps.get(*step)?;
            Some(planned.next.way(planned.fork.is_none() || holds(*step)))
        };
        successors(Some(first), next).take_while(|step| *step < self.steps.len())
    }

    /// The way from `first` on that takes longest.
    pub fn longest_way(&self, first: usize) -> impl Iterator<Item = usize> {
        self.way(first, |test| self.steps[test].is_longer_if_holds)
    }

    /// How long these steps take, by the longer branch wherever there are two.
    pub fn seconds(&self, steps: Range<usize>) -> f64 {
        self.longest_way(steps.start).take_while(|step| *step < steps.end).map(|step| self.steps[step].seconds).sum()
    }

    /// The steps that may still run once a run has come to `first`.
    pub fn reachable_from(&self, first: usize) -> impl Iterator<Item = usize> {
        let mut is_reached = vec![false; self.steps.len() + 1];
        is_reached[first] = true;
        (first..self.steps.len()).filter(move |step| {
            let next = self.steps[*step].next;
            is_reached[next.if_holds] |= is_reached[*step];
            is_reached[next.otherwise] |= is_reached[*step];
            is_reached[*step]
        })
    }

    /// The step that follows these, which must run one after another.
    pub fn step_after(&self, steps: Range<usize>) -> usize {
        steps.clone().next_back().and_then(|last| self.steps.get(last)).map_or(steps.start, |last| last.next.beyond)
    }

    pub fn held_after(&self, steps: Range<usize>) -> &HeldItems {
        self.held_before(self.step_after(steps))
    }

    /// Whether the step is the first of an `else`.
    pub fn begins_else(&self, step: usize) -> bool {
        let Some([outer @ .., false]) = self.steps[step].within.as_deref() else { return false };
        let is_within = |other: &usize| self.steps[*other].within.as_ref().is_some_and(|it| it.len() > outer.len());
        let before = step.checked_sub(1).filter(is_within).and_then(|before| self.steps[before].within.as_ref());
        before.is_none_or(|branches| branches[outer.len()])
    }

    pub fn has_branches(&self) -> bool {
        self.steps.iter().any(|step| step.fork.is_some())
    }

    /// How a test comes out that needs no value, given the branches that the run has gone through.
    pub fn settled_outcome(&self, test: usize, has_taken: impl Fn(Branch) -> bool) -> Option<bool> {
        match self.steps[test].fork.as_ref()?.decider {
            Decider::Value => None,
            Decider::Branch(branch) => Some(has_taken(branch)),
            Decider::Known(holds) => Some(holds),
        }
    }

    /// Whether a run on the simulator would come to each step. That is not known after a test whose value it lacks. `turns`
    /// counts how often each output has been returned, here and in the plans before this one.
    pub fn taken_on_simulator(&self, turns: &mut HashMap<String, usize>) -> Vec<Option<bool>> {
        let (cell, mut taken, mut branches, mut step) =
            (&self.target.cell, vec![Some(false); self.steps.len()], Vec::new(), 0);
        let mut values: Vec<Output> = cell.simulated_signals().collect();
        while let Some(planned) = self.steps.get(step) {
            taken[step] = Some(true);
            let outputs = planned.task.step.output_names().map(|name| cell.simulated_output(name, turns));
            Output::merge(&mut values, &Vec::from_iter(outputs));
            let by_value = || {
                let Some(test) = planned.task.step.tested_value().filter(|_| planned.fork.is_some()) else {
                    return Some(true);
                };
                test.allows(values.iter().find(|it| it.name == test.value)?)
            };
            let Some(holds) = self.settled_outcome(step, |it| branches.contains(&it)).or_else(by_value) else {
                self.reachable_from(step).skip(1).for_each(|later| taken[later] = None);
                break;
            };
            branches.extend(planned.fork.as_ref().map(|fork| Branch { fork: fork.number, holds }));
            step = planned.next.way(holds);
        }
        taken
    }
}
