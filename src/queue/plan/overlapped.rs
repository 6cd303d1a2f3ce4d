//! When overlapping jobs break off, each leaves an unfinished run. This file plans the rest of one among the others.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CannotContinue, Follows, Plan, Scope, Target, Unfinished};
use crate::{
    deck::{Correction, Deck, Name, Place},
    steps::Runs,
};

/// What is kept of a run that could overlap with others. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Overlap {
    rests: Vec<OutlinedRest>,
    begins_resting: bool,
    borrowed: Vec<Place>,
    /// Each device, with the first step at whose beginning the run holds it.
    devices: Vec<(Name, usize)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct OutlinedRest {
    step: usize,
    next: usize,
    is_wait: bool,
}

impl Plan {
    /// Whether the job has the arm from its start until it uses this place, on some way. No other job can empty it meanwhile.
    fn needs_before_any_rest(&self, place: &Place) -> bool {
        let Some(rests) = self.rests().filter(|rests| !rests.begins_resting) else { return false };
        let mut has_kept_arm = vec![false; self.steps.len() + 1];
        has_kept_arm[0] = true;
        self.steps.iter().enumerate().any(|(index, step)| {
            let goes_on = has_kept_arm[index] && !rests.steps.contains(&index);
            [step.next.if_holds, step.next.otherwise].into_iter().for_each(|next| has_kept_arm[next] |= goes_on);
            has_kept_arm[index] && step.places().any(|it| it == place)
        })
    }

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
        let devices = rests
            .uses
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), *it.held_during.as_ref()?.start())))
            .collect();
        Some(Overlap {
            rests: rests.steps.iter().map(rest).collect(),
            begins_resting: rests.begins_resting,
            borrowed,
            devices,
        })
    }
}

impl Unfinished {
    pub fn has_overlapped(&self) -> bool {
        self.outline.overlap.is_some()
    }

    pub fn borrows(&self, place: &Place) -> bool {
        self.outline.overlap.as_ref().is_some_and(|overlap| overlap.borrowed.contains(place))
    }

    pub(super) fn devices_held(&self) -> impl Iterator<Item = &Name> {
        let devices = self.outline.overlap.iter().flat_map(|overlap| &overlap.devices);
        devices.filter(|(_, from)| *from <= self.completed).map(|(name, _)| name)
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
        let follows = scope.continues.map(|held| Follows { sample: held.sample, tip: held.tip, ..Follows::default() });
        let plan_with = |freed: &[Place]| {
            let (mut deck, places) =
                (Deck::clone(&target.deck), freed.iter().cloned().chain(gripper.clone()).collect());
            deck.correct(&Correction::Clear { places }, &target.cell.stations);
            let scope = Scope { follows: follows.clone(), ..scope.clone() };
            Plan::new(whole.queue.clone(), Target { deck: Arc::new(deck), ..target.clone() }, scope)
        };
        let mut freed = Vec::from_iter(freed.cloned());
        let plan = plan_with(&freed);
        let too_soon = freed.extract_if(.., |place| plan.needs_before_any_rest(place)).count();
        Ok(if too_soon == 0 { plan } else { plan_with(&freed) })
    }

    /// Whether the step with which `plan` begins was to be one of this run's rests.
    pub(super) fn had_rest_at_start_of(&self, plan: &Plan) -> bool {
        let mut rests = self.outline.overlap.iter().flat_map(|overlap| &overlap.rests);
        plan.steps.first().is_some_and(|first| rests.any(|rest| self.has_step_at(rest.step, first)))
    }
}
