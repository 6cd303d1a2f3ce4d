//! When overlapping jobs break off, each leaves an unfinished run. This file plans the rest of one among the others.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CannotContinue, Follows, Plan, Scope, Target, Unfinished};
use crate::{
    deck::{Correction, Deck, Place},
    steps::Runs,
};

/// What is kept of a run that could overlap with others. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Overlap {
    rests: Vec<OutlinedRest>,
    begins_resting: bool,
    borrowed: Vec<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct OutlinedRest {
    step: usize,
    next: usize,
    is_wait: bool,
}

impl Plan {
    pub(super) fn overlap(&self) -> Option<Overlap> {
        let rest = |step: &usize| {
            let (planned, step) = (&self.steps[*step], *step);
            OutlinedRest {
                step,
                next: planned.next.beyond,
                is_wait: matches!(planned.task.step.runs(), Runs::AsWait { .. }),
            }
        };
        let rests = self.rests()?;
        let borrowed = rests.borrowed().map(|name| Place::from(&**name)).collect();
        Some(Overlap { rests: rests.steps.iter().map(rest).collect(), begins_resting: rests.begins_resting, borrowed })
    }
}

impl Unfinished {
    pub fn has_overlapped(&self) -> bool {
        self.outline.overlap.is_some()
    }

    pub fn borrows(&self, place: &Place) -> bool {
        self.outline.overlap.as_ref().is_some_and(|overlap| overlap.borrowed.contains(place))
    }

    /// Whether it broke off where it could leave the arm to other jobs.
    pub fn is_resting(&self) -> bool {
        let is_before = |step: usize| self.completed == step && self.begun == step;
        self.outline.overlap.as_ref().is_some_and(|overlap| {
            (overlap.begins_resting && is_before(0))
                || overlap.rests.iter().any(|it| it.step == self.completed || is_before(it.next))
        })
    }

    /// Whether a person must say if the step at which it broke off is to be done again. A wait just goes on counting.
    pub fn needs_decision(&self) -> bool {
        let mut rests = self.outline.overlap.iter().flat_map(|overlap| &overlap.rests);
        self.begun > self.completed && !rests.any(|rest| rest.is_wait && rest.step == self.completed)
    }

    /// Plans its rest as a job of the list. `others` go on with it, so a place that one of them holds will come free, and
    /// the scheduler has this job wait for that.
    pub fn rest_among(&self, others: &[&Self], skips: bool, target: &Target) -> Result<Plan, CannotContinue> {
        let whole = self.replan(target)?;
        let scope = self.rest(&whole, skips)?;
        let first = scope.start_in(&whole.queue).and_then(|start| whole.step_at(start)).unwrap_or(0);
        let is_yet_to_be_filled = |place: &Place| {
            let first_use = whole
                .reachable_from(first)
                .map(|step| &whole.steps[step])
                .find(|step| step.places().any(|it| it == place));
            first_use.is_some_and(|step| !step.takes_from(place) && step.worked_place().is_none())
        };
        let borrowed = self.outline.overlap.iter().flat_map(|overlap| &overlap.borrowed);
        let freed =
            borrowed.filter(|place| others.iter().any(|other| other.borrows(place)) && is_yet_to_be_filled(place));
        let gripper = (self.is_resting() && others.iter().any(|other| !other.is_resting())).then_some(Place::Gripper);
        let mut deck = Deck::clone(&target.deck);
        deck.correct(&Correction::Clear { places: freed.cloned().chain(gripper).collect() }, &target.cell.stations);
        let follows = scope.continues.map(|held| Follows { sample: held.sample, tip: held.tip, ..Follows::default() });
        Ok(Plan::new(
            whole.queue.clone(),
            Target { deck: Arc::new(deck), ..target.clone() },
            Scope { follows, ..scope },
        ))
    }
}
