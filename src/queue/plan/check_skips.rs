//! A step's `on_failure` may skip to the next job. This file checks that the skip would leave the cell fit for that
//! job.

use super::{Plan, finding::Findings};
use crate::{
    deck::{Handling, Place, Slot},
    steps::{Grip, HeldItems, Problem, Then},
};

impl Plan {
    pub(super) fn check_skips(&self, findings: &mut Findings) {
        let skips = |step: usize| self.steps[step].on_failure.as_ref().is_some_and(|rule| rule.then == Then::SkipJob);
        let Some(first_skip) = (0..self.steps.len()).find(|step| skips(*step)) else { return };
        let change = |step: usize, grip: fn(&HeldItems) -> Grip| {
            let (before, after) = (grip(self.held_before(step)), grip(self.held_after(step..step + 1)));
            (before != after).then_some((before, after))
        };
        let grips: [fn(&HeldItems) -> Grip; 2] = [|held| held.sample, |held| held.tip];
        let first_put_down =
            (0..self.steps.len()).find(|step| change(*step, grips[0]) == Some((Grip::Holding, Grip::Empty)));

        // A plan may start with something held. The only sign of that is a later step that puts it down before any step
        // has picked it up.
        let (mut is_left_later, mut is_picked_later) = ([false; 2], false);
        for step in (first_skip..self.steps.len()).rev() {
            for (is_left, grip) in is_left_later.iter_mut().zip(grips) {
                if let Some((_, after)) = change(step, grip) {
                    *is_left = after == Grip::Empty && !self.steps[step].task.step.changes_tool();
                }
            }
            is_picked_later |= change(step, grips[0]).is_some_and(|(_, after)| after == Grip::Holding);
            let may_hold = |(grip, is_left): (fn(&HeldItems) -> Grip, bool)| match grip(self.held_before(step)) {
                Grip::Empty => false,
                Grip::Unknown => is_left,
                Grip::Holding | Grip::InDoubt => true,
            };
            let problem = if !skips(step) {
                continue;
            } else if grips.into_iter().zip(is_left_later).any(may_hold) {
                let message = "The tool may be holding something here, so on_failure cannot skip the job. Let it halt.";
                // A run that is continued alone is not in the list, so it halts whatever its rule says.
                if self.scope.continues.is_some() && self.scope.follows.is_none() {
                    continue;
                }
                // This step already has an error for the doubt about the gripper. Once that is settled, its rule is
                // valid again.
                let takes = self.handlings(step..step + 1).any(|it| matches!(it, Handling::Takes { .. }));
                if takes && matches!(self.target.deck.at(&Place::Gripper), Slot::Maybe(_)) {
                    continue;
                }
                Problem::error("cannot-skip", message)
            } else if is_picked_later && first_put_down.is_some_and(|earlier| earlier < step) {
                let message =
                    "A skip here leaves the sample where this job put it, and the next job may need that place.";
                Problem::warning("skip-leaves-sample", message)
            } else {
                continue;
            };
            findings.add_for(&self.steps[step], problem);
        }
    }
}
