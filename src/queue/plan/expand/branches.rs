//! This file expands what makes a fork: an `if`, a repeat's `until`, and a pick whose place an earlier branch decides.
//!
//! Both branches choose their places and wells from what was so before the fork.

use std::sync::Arc;

use super::{Expanded, Expander, prediction::Prediction, wells::RacksInPlan};
use crate::{
    queue::plan::{Branch, Decider, Fork, MAX_FORKS, Next},
    steps::{CheckValue, ELSE, Errand, If, Problem, RawStep, THEN, Task, Test, TooManySteps, stray_placeholders},
};

/// A fork whose branches are being expanded.
pub struct OpenFork {
    /// Where its test is among the expander's steps.
    test: usize,
    fork: Fork,

    before: (Prediction, RacksInPlan),
    after_first: Option<(Prediction, RacksInPlan)>,
}

impl Expander<'_> {
    pub(super) fn branches(&mut self, task: &Arc<Task>, step: &If) -> Result<(), TooManySteps> {
        let mut open = self.begin_fork(Test::If(step.test.clone()), Decider::Value)?;
        self.spend(0, task.json.get().len())?;
        self.finish_steps(open.test, task)?;
        let outer = self.within.clone();
        let within = |holds| Some(outer.iter().flat_map(|outer| outer.iter().copied()).chain([holds]).collect());
        self.within = within(true);
        self.body(&step.then, 0, THEN)?;
        self.begin_second_branch(&mut open);
        self.within = within(false);
        self.body(&step.otherwise, step.then.len(), ELSE)?;
        self.within = outer;
        self.end_fork(open);
        Ok(())
    }

    pub(super) fn read_until(&mut self, fields: &RawStep) -> Option<CheckValue> {
        let is_of_step = |name: &&String| !["value", "at_least", "at_most", "equals"].contains(&name.as_str());
        let mut problems = Vec::from_iter(stray_placeholders(fields));
        let parsed = match fields.keys().find(is_of_step) {
            Some(name) => Err(vec![Problem::error("unknown-field", format!("It has no field \"{name}\"."))]),
            None if self.cell.values().next().is_none() => {
                Err(vec![Problem::error("unknown-output", "The cell has no output or signal to test.")])
            }
            None => Task::parse(&CheckValue::step_with(fields), self.cell),
        };
        let test =
            parsed.map_err(|faults| problems.extend(faults)).ok().and_then(|task| task.step.tested_value().cloned());
        if test.is_none() && problems.is_empty() {
            problems.push(Problem::error(
                "unknown-type",
                "It needs the built-in check, which a declared step has replaced.",
            ));
        }
        self.problems
            .extend(problems.into_iter().map(|it| Problem { message: format!("In its until: {}", it.message), ..it }));
        test
    }

    /// Adds the test after a round. The later rounds are its second branch. `written` counts the repeat's own steps.
    pub(super) fn exit_of_repeat(&mut self, test: CheckValue, written: usize) -> Result<OpenFork, TooManySteps> {
        let mut open = self.begin_fork(Test::Repeat(test), Decider::Value)?;
        self.path.push(written);
        self.finish_steps(open.test, &self.steps[open.test].task.clone())?;
        self.path.pop();
        self.begin_second_branch(&mut open);
        Ok(open)
    }

    /// Adds a pick for each place where the sample may be, of which the run takes the one that is true.
    pub(super) fn pick_wherever(&mut self, raw: &RawStep, task: &Task, from: Option<&str>) -> Result<(), TooManySteps> {
        let (spots, mut forks) = (self.errands.prediction().spots(), Vec::new());
        for (index, spot) in spots.iter().enumerate() {
            let place = spot.place.as_ref().map(|place| place.label(&self.cell.stations)).unwrap_or_default();
            let decider = spot.put_in.filter(|_| index + 1 < spots.len()).map(Decider::Branch);
            let open = decider.map(|decider| self.begin_fork(Test::Place(place), decider)).transpose()?;
            self.errands.prediction().assume(spot);
            let first = self.steps.len();
            self.add_parts_of_errand(raw, task, Errand::Carry { from: Some(from), to: None });
            self.steps[first].is_where_sample_is = true;
            if let Some(mut open) = open {
                self.begin_second_branch(&mut open);
                forks.push(open);
            }
        }
        forks.into_iter().rev().for_each(|open| self.end_fork(open));
        Ok(())
    }

    /// A wait may count from the end of a step that has branches. That is the end of whichever step runs last in it.
    pub(super) fn note_end_on_every_way(&mut self, first: usize, task: &Arc<Task>) {
        let steps = &mut self.steps[first..];
        let (count, next) = (steps.len(), Next::of_all(steps.iter().map(|step| step.fork.as_deref())));
        for (step, _) in steps.iter_mut().zip(next).filter(|(_, next)| next.if_holds.max(next.otherwise) == count) {
            step.ends.push(task.clone());
        }
    }

    fn begin_fork(&mut self, test: Test, decider: Decider) -> Result<OpenFork, TooManySteps> {
        let fork = Fork { number: self.forks, decider, ..Fork::default() };
        self.forks += 1;
        if self.forks > MAX_FORKS {
            return Err(TooManySteps);
        }
        self.steps.push(Expanded::written(test.into_task()));
        let prediction = self.errands.prediction();
        let before = (prediction.clone(), self.wells.racks.clone());
        prediction.branch = Some(Branch { fork: fork.number, holds: true });
        Ok(OpenFork { test: self.steps.len() - 1, fork, before, after_first: None })
    }

    fn begin_second_branch(&mut self, open: &mut OpenFork) {
        let ((mut prediction, racks), branch) = (open.before.clone(), Branch { fork: open.fork.number, holds: false });
        prediction.branch = Some(branch);
        open.fork.then = self.steps.len() - open.test - 1;
        open.after_first = Some((
            std::mem::replace(self.errands.prediction(), prediction),
            std::mem::replace(&mut self.wells.racks, racks),
        ));
    }

    pub(super) fn end_fork(&mut self, OpenFork { test, mut fork, before, after_first }: OpenFork) {
        fork.otherwise = self.steps.len() - fork.steps(test, true).end;
        self.steps[test].fork = Some(Box::new(fork));
        let (prediction, racks) = after_first.expect("the second branch has begun");
        self.errands.prediction().join(prediction, &before.0);
        self.wells.join(racks);
    }
}
