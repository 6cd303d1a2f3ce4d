//! This module compares what the gripper holds with what the ledger believes, in a cell that can tell.
//!
//! A pick that finds nothing backs out, and then fails as if it had not begun. A sample that is lost later halts the run.

use std::{ops::Range, sync::Arc, time::Instant};

use super::{Shared, phase::Phase, run::Run};
use crate::{
    deck::{Deck, Handling, Name, Place, Slot},
    messages::{Entry, GripReading, Outcome, StepProgress, StepState},
    queue::PlannedStep,
    steps::{GripTest, NOTHING_GRIPPED, SAMPLE_LOST},
};

#[derive(Default)]
pub(super) struct GripState {
    /// Whether the sensor has read Holding since the gripper last let go.
    has_held: bool,
    /// The last pick that found nothing.
    empty_pick: Option<EmptyPick>,
}

#[derive(Clone)]
struct EmptyPick {
    place: Place,
    name: Option<Name>,
    /// The step that closed the gripper, and all the steps of its pick.
    step: usize,
    parts: Range<usize>,
    is_backing_out: bool,
}

/// Whether the step may open the gripper, or take the tool off.
fn may_let_go(step: &PlannedStep) -> bool {
    let is_release = |it: &Handling| matches!(it, Handling::Puts(_) | Handling::Releases(_) | Handling::LosesTrack);
    step.handlings.iter().any(is_release) || step.task.step.changes_tool()
}

fn believes_in_sample(shared: &Shared) -> bool {
    matches!(shared.cell.ledger.deck.at(&Place::Gripper), Slot::Has(_))
}

impl Run {
    pub(super) fn grip_reading(&self, shared: &Shared) -> GripReading {
        let plan = &self.progress.plan;
        // Whoever uses a manual control is at the cell to put something right, and can see the gripper.
        if plan.scope.is_manual {
            GripReading::NoSensor
        } else {
            shared.cell.grip(&plan.target.cell, &plan.held_before(self.progress.completed).tool)
        }
    }

    /// Ends a goal of several steps after a pick or before a release, so that the sensor can be heeded there.
    pub(super) fn as_far_as_grip_allows(&self, steps: Range<usize>, shared: &Shared) -> Range<usize> {
        let planned = &self.progress.plan.steps;
        let is_break = |next: &usize| {
            let before = &planned[next - 1];
            !before.joins_next && (before.task.step.grip_test().is_some() || may_let_go(&planned[*next]))
        };
        let has_sensor = self.grip_reading(shared) != GripReading::NoSensor;
        steps.start..(steps.start + 1..steps.end).find(|next| has_sensor && is_break(next)).unwrap_or(steps.end)
    }

    /// Whether the next step would record a sample at a place, although the gripper is empty.
    pub(super) fn has_nothing_to_put(&self, shared: &Shared) -> bool {
        let step = &self.progress.plan.steps[self.progress.completed];
        let puts = step.handlings.iter().any(|it| matches!(it, Handling::Puts(_) | Handling::Releases(Some(_))));
        puts && believes_in_sample(shared) && self.grip_reading(shared) == GripReading::Empty
    }

    /// Takes in the sensor's latest reading, and says whether a sample has just left the gripper by itself.
    pub(super) fn has_dropped_sample(&mut self, shared: &Shared) -> bool {
        let (run, reading) = (&self.progress, self.grip_reading(shared));
        if run.plan.steps[run.current.clone()].iter().any(may_let_go) {
            self.grip.has_held = false;
            return false;
        }
        let is_picking = run.plan.steps[run.current.clone()].iter().any(|step| step.task.step.grip_test().is_some());
        self.grip.has_held =
            (self.grip.has_held || reading == GripReading::Holding) && (is_picking || believes_in_sample(shared));
        self.grip.has_held && reading == GripReading::Empty && believes_in_sample(shared)
    }

    /// Puts the held sample in doubt at once, and lets nothing follow the goal that is under way.
    pub(super) fn lose_sample(&mut self, shared: &mut Shared, now: Instant) {
        let doubt = |deck: &mut Deck| deck.doubt([&Handling::Releases(None)]);
        self.grip.has_held = false;
        self.change_deck(shared, doubt);
        shared.cell.ledger.if_cut_short.iter_mut().for_each(|deck| doubt(Arc::make_mut(deck)));
        shared.cell.ledger.deck_doubts_are_seen = false;
        self.record(shared, Entry::SampleLost { step: self.progress.completed + 1 });
        self.halt(
            format!("{SAMPLE_LOST}: the gripper no longer holds the sample. Nothing more was sent."),
            shared,
            now,
        );
    }

    /// The step under way has closed the gripper, and that holds nothing.
    pub(super) fn gripper_is_empty(&mut self, shared: &mut Shared, now: Instant) {
        let (step, plan) = (self.progress.completed, self.progress.plan.clone());
        self.close_steps(step..step + 1, StepState::Failed, shared, now);
        self.phase = Phase::Idle;
        let taken_from = plan.handlings(step..step + 1).find_map(|it| {
            if let Handling::Takes { from, name } = it { Some((from.clone(), name.clone())) } else { None }
        });
        // If the sensor felt the sample for a moment, the tool has dropped it.
        let was_not_touched = plan.steps[step].task.step.grip_test() == Some(GripTest::Finds) && !self.grip.has_held;
        let Some((place, name)) = taken_from.filter(|_| was_not_touched) else {
            let error = format!("{SAMPLE_LOST}: the gripper should hold the sample, and holds nothing.");
            return self.end(Outcome::Failed, Some(error), shared, now);
        };
        let (before, after) = plan.steps[step].visit.as_ref().map_or((0, 0), |it| (it.parts_before, it.parts_after));
        let parts = step.saturating_sub(before)..plan.steps.len().min(step + 1 + after);
        self.change_deck(shared, |deck| deck.apply(&Handling::Releases(None)));
        self.grip.empty_pick = Some(EmptyPick { place, name, step, parts, is_backing_out: true });
        self.progress.completed = step + 1;
        self.advance(shared, now);
    }

    pub(super) fn is_backing_out(&self) -> bool {
        self.grip.empty_pick.as_ref().is_some_and(|pick| pick.is_backing_out)
    }

    pub(super) fn has_backed_out(&self) -> bool {
        self.grip
            .empty_pick
            .as_ref()
            .is_some_and(|pick| pick.is_backing_out && pick.parts.end <= self.progress.completed)
    }

    pub(super) fn pick_failed(&mut self, shared: &mut Shared, now: Instant) {
        let Some(EmptyPick { place, step, .. }) = self.grip.empty_pick.clone() else { return };
        self.return_to_start_of_pick(shared);
        let place = place.label(&self.progress.plan.target.cell.stations);
        self.step_failed(step, format!("{NOTHING_GRIPPED}: the gripper closed on nothing at {place}."), shared, now);
    }

    /// An empty pick has done nothing, so whatever tries it again or continues the run begins with its first part.
    pub(super) fn return_to_start_of_pick(&mut self, shared: &mut Shared) {
        let Some(pick) = self.grip.empty_pick.as_mut().filter(|pick| pick.is_backing_out) else { return };
        pick.is_backing_out = false;
        let (step, parts) = (pick.step, pick.parts.clone());
        let steps = Arc::make_mut(&mut self.progress.steps);
        parts.clone().filter(|part| *part != step).for_each(|part| steps[part] = StepProgress::default());
        self.progress.completed = parts.start;
        self.progress.current = parts.start..parts.start;
        if parts.len() > 1 {
            self.record(shared, Entry::BackedOut { step: parts.start + 1 });
        }
    }

    /// If the run has ended without taking the sample that a pick did not find, that sample may not be there.
    pub(super) fn doubt_empty_place(&mut self, shared: &mut Shared) {
        if let Some(pick) = self.grip.empty_pick.take().filter(|pick| self.progress.completed <= pick.step) {
            let stations = &self.progress.plan.target.cell.stations;
            self.change_deck(shared, |deck| deck.find_nothing_at(&pick.place, pick.name.as_ref(), stations));
        }
    }
}
