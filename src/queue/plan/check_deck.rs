//! This file follows the samples and wells through a plan, from the deck as the ledger has it, and says where a step
//! would not find what it needs.

use std::{collections::BTreeSet, ops::Range};

use super::{Plan, PlannedStep, finding::Findings, forks::Branching};
use crate::{
    deck::{Deck, DeckPart, Fault, Footprint, Grip, Handling, Name, Place, Slot, WellState},
    steps::{Problem, Runs, Severity},
    text,
};

/// A long queue can have a fault at every step. This keeps it below the limit on findings, since reaching that is an
/// error.
const MOST_WARNINGS: usize = 200;
/// The codes of a step's own warnings about the gripper. The ledger's findings replace them, since those can name the
/// sample.
const OF_GRIPPER: [&str; 3] = ["already-holding", "exchange-while-holding", "nothing-held"];
const CORRECT: &str = "If that is not so, correct the ledger.";
const LOST_TRACK: &str = "An earlier run gripped where the ledger cannot follow, so any sample may have been moved. \
                          Compare the deck with the cell, and confirm or correct the ledger.";
const NOT_FOLLOWED: &str = "The ledger cannot follow a sample through this step. It can if the tool grips or releases at \
                            a tag, or releases at a named pose.";

impl Plan {
    pub(super) fn check_deck(&self, findings: &mut Findings) -> Footprint {
        findings.add(None, &mut Vec::from_iter(self.begins_holding()));
        Footprint::new(self.parts_of_deck(), &self.target.deck, |deck| self.follow(deck, findings))
    }

    fn parts_of_deck(&self) -> BTreeSet<DeckPart> {
        let (deck, mut parts) = (&self.target.deck, BTreeSet::from([DeckPart::Place(Place::Gripper), DeckPart::Tip]));
        self.handlings(0..self.steps.len()).flat_map(Handling::parts).for_each(|part| _ = parts.insert(part));
        // Which place is chosen depends on all the station's places, and on where the job's sample is.
        let visits = || self.steps.iter().flat_map(|step| &step.visit);
        let stations = BTreeSet::from_iter(visits().filter_map(|visit| Some(&*visit.among.as_ref()?.station)));
        let is_unplanned = self.steps.iter().any(PlannedStep::is_broken);
        let stations = self.target.cell.stations.iter().filter(|it| is_unplanned || stations.contains(&*it.name));
        parts.extend(stations.flat_map(Place::all_of).map(DeckPart::Place));
        parts.extend(self.sample().filter(|_| is_unplanned || !self.places.is_empty()).map(DeckPart::Sample));
        parts.extend(self.first_to_move_a_sample().map(|_| DeckPart::Track));
        let refilled: BTreeSet<_> = self.wells.iter().filter(|it| it.needs_refill).map(|it| &it.rack).collect();
        for rack in refilled {
            let spent = deck.wells(rack, WellState::Used).chain(deck.wells(rack, WellState::InDoubt));
            parts.extend(spent.map(|well| DeckPart::Well(rack.clone(), well)));
        }
        parts
    }

    fn first_to_move_a_sample(&self) -> Option<&PlannedStep> {
        let moves = |handling: &Handling| {
            matches!(handling, Handling::Takes { .. } | Handling::Puts(_) | Handling::Releases(Some(_)))
        };
        self.steps.iter().find(|step| step.handlings.iter().any(moves))
    }

    fn follow(&self, whole: &mut Deck, findings: &mut Findings) {
        let (stations, mut said, mut refills) = (&self.target.cell.stations, BTreeSet::new(), 0);
        let mut has_said_doubt = false;
        let relying = self.first_to_move_a_sample().filter(|_| whole.has_lost_track() && !self.scope.is_manual);
        // In a cell where nothing is known to hold a sample, the tool may close for any reason.
        let has_samples = !stations.is_empty()
            || self.target.cell.has_declared_effects()
            || self.handlings(0..self.steps.len()).any(|it| matches!(it, Handling::Takes { .. }));
        // What the steps have touched since the last question. At a question, a person can change everything else.
        let since_question: Option<BTreeSet<DeckPart>> = None;
        // The effect of a step with an error or a missing value is not known, so the check stops at the first such
        // step.
        let first_unfilled = findings.unfilled.iter().min().copied().unwrap_or(usize::MAX);
        let known = self.steps.iter().take_while(|step| !step.is_broken() && step.row < first_unfilled).count();
        self.steps.get(known).into_iter().for_each(|unknown| findings.retract(unknown.row.., &OF_GRIPPER));
        let mut branching = Branching::new();
        let mut state = (std::mem::take(whole), since_question);
        for (index, step) in self.steps[..known].iter().enumerate() {
            let (deck, since_question) = &mut state;
            step.assume_its_place(deck);
            if is_question(step) {
                *since_question = Some(BTreeSet::new());
            }
            for handling in &step.handlings {
                let fault = self.fault(step, handling, deck);
                if fault.as_ref().is_some_and(|it| it.part() == DeckPart::Place(Place::Gripper))
                    && said.len() <= MOST_WARNINGS
                {
                    findings.retract(step.row..=step.row, &OF_GRIPPER);
                }
                let problem = match &fault {
                    // A doubt that the plan's own steps have carried on from another place has been reported there.
                    Some(Fault::InDoubt(place))
                        if !matches!(self.target.deck.at(place), Slot::Maybe(_)) && has_said_doubt =>
                    {
                        None
                    }
                    Some(fault) => Some(self.problem(fault, deck, since_question.as_ref())),
                    None if let Handling::Puts(place) = handling
                        && *deck.at(place) == Slot::Unknown
                        && step.task.step.guesses_its_place(&self.target.cell) =>
                    {
                        let message = format!(
                            "Nothing says what is at {place}, so this step uses the usual offset of a sample. If a station is there, give it a vision target of its own."
                        );
                        Some(Problem::warning("unknown-tag", message).for_a_person())
                    }
                    None => (has_samples && is_unfollowed(step, handling, deck))
                        .then(|| Problem::warning("not-followed", NOT_FOLLOWED)),
                };
                if let Some(mut problem) = problem {
                    // The operator has to do each refill separately, so each gets its own warning.
                    let refill = matches!(fault, Some(Fault::RackIsUsedUp(..))).then(|| refills + 1);
                    refills = refill.unwrap_or(refills);
                    problem.message.extend(refill.filter(|nth| *nth > 1).map(|nth| format!(" That is refill {nth}.")));
                    let is_error = problem.severity == Severity::Error;
                    has_said_doubt |= is_error && matches!(fault, Some(Fault::InDoubt(_)));
                    let part = fault
                        .as_ref()
                        .map(Fault::part)
                        .or_else(|| handling.parts().next().filter(|_| problem.needs_person));
                    let key = (problem.code, is_error, part, refill, step.within.clone());
                    if said.insert(key) && (is_error || said.len() <= MOST_WARNINGS) {
                        findings.add_for(step, problem);
                    } else if said.len() > MOST_WARNINGS {
                        let message = "Further steps wait for a person or cannot be followed, too many to list.";
                        findings.add(None, &mut vec![Problem::warning(problem.code, message)]);
                    }
                }
                since_question.iter_mut().for_each(|touched| touched.extend(handling.parts()));
                deck.predict(handling, stations);
            }
            branching.pass(
                index,
                step.fork.as_deref(),
                &mut state,
                |test, (first, asked), (second, since_question)| {
                    other_samples_held(&first, second)
                        .into_iter()
                        .for_each(|it| findings.add_for(&self.steps[test], it));
                    second.join(&first, stations);
                    *since_question = since_question.take().zip(asked).map(|(one, other)| &one | &other);
                },
            );
        }
        *whole = state.0;
        // A plan that itself loses track of samples already has a warning for that. Without this exception, a list of
        // such jobs would halt after the first.
        if let Some(step) = relying.filter(|_| said.iter().all(|(code, ..)| *code != "not-followed")) {
            findings.add(Some(step.row), &mut vec![Problem::warning("lost-track", LOST_TRACK).for_a_person()]);
        }
    }

    fn fault(&self, step: &PlannedStep, handling: &Handling, deck: &Deck) -> Option<Fault> {
        match handling {
            // Working the gripper by hand is how a person frees a sample whose place is in doubt.
            Handling::Grasps(None) | Handling::Releases(None) if self.scope.is_manual && !step.task.moves_arm() => None,
            _ if matches!(deck.at(&Place::Gripper), Slot::Has(_)) && step.task.step.changes_tool() => {
                Some(Fault::DocksHolding)
            }
            _ => deck.fault(handling, &self.target.cell.stations),
        }
    }

    /// A fault is an error, unless a person will have the chance to fix it. The run then waits until they have.
    fn problem(&self, fault: &Fault, deck: &Deck, since_question: Option<&BTreeSet<DeckPart>>) -> Problem {
        let (code, words) = (fault.code(), fault.in_words(deck, &self.target.cell.stations));
        match fault {
            Fault::InDoubt(_) | Fault::WellInDoubt(..) => {
                Problem::error(code, format!("{words} Look, and correct the ledger."))
            }
            Fault::RackIsUsedUp(_, well) => Problem::warning(
                code,
                format!("{words} The run will wait here until a refill is recorded, and then take {well}."),
            ),
            _ if since_question.is_some_and(|touched| !touched.contains(&fault.part())) => Problem::warning(
                code,
                format!("{words} After the question before it, the run will wait until the ledger is corrected."),
            ),
            _ => Problem::error(code, format!("{words} {CORRECT}")),
        }
    }

    /// The fault that keeps the run from going on to `step` with this deck, and its message. After a question, this
    /// checks every step up to the next question or test, since the person who answered is still at the cell.
    pub fn fault_ahead(&self, step: usize, deck: &Deck) -> Option<(Fault, String)> {
        let (stations, goal) = (&self.target.cell.stations, self.goal_from(step));
        let is_after_question = step
            .checked_sub(1)
            .map(|before| &self.steps[before])
            .is_some_and(|it| is_question(it) && it.next.beyond == step);
        let ahead = if is_after_question {
            self.longest_way(step)
                .map(|it| &self.steps[it])
                .take_while(|it| !is_question(it) && it.fork.is_none())
                .count()
        } else {
            // A pick opens the gripper and goes to its place before it grips, so it is checked as a whole.
            goal.len()
                .max(self.steps[step].visit.as_ref().map_or(0, |visit| visit.parts_after + 1))
                .min(self.steps.len() - step)
        };
        let mut deck = std::borrow::Cow::Borrowed(deck);
        for (planned, index) in self.longest_way(step).take(ahead).map(|index| (&self.steps[index], index)) {
            for handling in &planned.handlings {
                let is_due = |fault: &Fault| index == step || !matches!(fault, Fault::RackIsUsedUp(..));
                if let Some(fault) = self.fault(planned, handling, &deck).filter(is_due) {
                    let words = format!("Step {}: {}", self.number(index), fault.in_words(&deck, stations));
                    return Some((fault, words));
                }
                deck.to_mut().predict(handling, stations);
            }
        }
        None
    }

    /// Predicts the deck after the steps before `step`, given that it is `deck` at the start of the step `from`.
    pub fn deck_before(&self, step: usize, from: usize, deck: &Deck) -> Deck {
        let (mut deck, stations, mut branching) = (deck.clone(), &self.target.cell.stations, Branching::new());
        for (index, planned) in self.reachable_from(from).take_while(|it| *it < step).map(|it| (it, &self.steps[it])) {
            planned.assume_its_place(&mut deck);
            planned.handlings.iter().for_each(|handling| deck.predict(handling, stations));
            if index + 1 < step || step == self.steps.len() {
                branching
                    .pass(index, planned.fork.as_deref(), &mut deck, |_, first, second| second.join(&first, stations));
            }
        }
        deck
    }

    /// Whether the steps from `first` on can go on from this deck, where the step `broken` has left it. Only what that
    /// step touched is looked at. The checks of the new plan will find any other fault.
    pub(in crate::queue) fn fits_from(&self, first: usize, broken: usize, deck: &Deck) -> bool {
        let agrees =
            |planned, found| !matches!((planned, found), (Grip::Holding, Grip::Empty) | (Grip::Empty, Grip::Holding));
        let (held, mut deck) = (self.held_before(first), deck.clone());
        let holds_as_planned =
            agrees(held.tip, deck.tip_on(&held.tool)) && agrees(held.sample, deck.at(&Place::Gripper).grip());
        let touched: BTreeSet<_> = self.handlings(broken..broken + 1).filter_map(|it| it.parts().next()).collect();
        let finds_its_place = |handling: &Handling| {
            let is_touched = handling.parts().next().is_some_and(|part| touched.contains(&part));
            let fault = deck.fault(handling, &self.target.cell.stations);
            let is_at_fault = fault
                .is_some_and(|it| !matches!(it, Fault::InDoubt(_) | Fault::WellInDoubt(..) | Fault::RackIsUsedUp(..)));
            deck.predict(handling, &self.target.cell.stations);
            !(is_touched && is_at_fault)
        };
        holds_as_planned
            && self
                .longest_way(first)
                .map(|it| &self.steps[it])
                .take_while(|it| it.fork.is_none())
                .flat_map(|it| &it.handlings)
                .all(finds_its_place)
    }

    pub fn handlings(&self, steps: Range<usize>) -> impl Iterator<Item = &Handling> + Clone {
        self.steps[steps].iter().flat_map(|step| &step.handlings)
    }

    /// The name of the sample that the plan is for: the job's, or else the value of a parameter called `sample`.
    pub fn sample(&self) -> Option<Name> {
        let in_values = || self.queue.values.get("sample")?.as_str().filter(|name| !name.trim().is_empty());
        self.scope.sample.clone().or_else(|| Some(text::capped(in_values()?.to_owned(), 200).into()))
    }

    /// The plan's sample is the first that it takes from a place which a parameter chooses, or else the first of all.
    pub(super) fn name_sample(&mut self) {
        let Some(sample) = self.sample() else { return };
        let is_taking = |handling: &Handling| matches!(handling, Handling::Takes { .. });
        let is_taken_at = |plan: &Self, step: usize| plan.steps[step].handlings.iter().any(is_taking);
        let needs_parameter =
            (0..self.steps.len()).any(|step| is_taken_at(self, step) && self.steps[step].takes_by_parameter);
        // In a part of the queue, the first sample to be taken may be another.
        let is_yet_to_be_taken = self.continued().is_some_and(|run| run.has_yet_to_take_its_sample());
        if self.scope.is_partial() && !is_yet_to_be_taken {
            return;
        }
        let (mut is_named, mut branching) = (false, Branching::new());
        for step in 0..self.steps.len() {
            if !is_named && is_taken_at(self, step) && (self.steps[step].takes_by_parameter || !needs_parameter) {
                is_named = true;
                for handling in &mut self.steps[step].handlings {
                    if let Handling::Takes { name, .. } = handling {
                        *name = Some(sample.clone());
                    }
                }
            }
            branching.pass(step, self.steps[step].fork.as_deref(), &mut is_named, |_, first, second| *second |= first);
        }
    }

    /// Warns if a plan starts with a sample in the gripper and moves without dealing with it. A plan that picks or
    /// places is checked for faults instead.
    fn begins_holding(&self) -> Option<Problem> {
        let held = self.target.deck.at(&Place::Gripper);
        let sample = held.samples().next().filter(|_| self.scope.continues.is_none() && !self.scope.is_manual)?;
        let uses_gripper = |handling: &&Handling| handling.parts().any(|part| part == DeckPart::Place(Place::Gripper));
        let is_minded = matches!(
            self.handlings(0..self.steps.len()).find(uses_gripper),
            Some(Handling::Takes { .. } | Handling::Puts(_) | Handling::Releases(Some(_)))
        );
        let is_at_rest = !self.steps.iter().any(|step| step.task.moves_arm() || !step.handlings.is_empty());
        let is = if matches!(held, Slot::Has(_)) { "is" } else { "may be" };
        let message = format!("As this begins, the ledger says that {sample} {is} in the gripper. {CORRECT}");
        (!is_minded && !is_at_rest).then(|| Problem::warning("begins-holding", message))
    }
}

impl PlannedStep {
    pub(super) fn assume_its_place(&self, deck: &mut Deck) {
        self.visit.iter().filter(|_| self.is_where_sample_is).for_each(|visit| deck.assume_sample_at(&visit.place));
    }
}

/// The error for two branches that end with different samples in the gripper.
fn other_samples_held(first: &Deck, second: &Deck) -> Option<Problem> {
    let [Slot::Has(one), Slot::Has(other)] = [first, second].map(|deck| deck.at(&Place::Gripper)) else { return None };
    let message =
        format!("One branch ends with {one} in the gripper, and the other with {other}. Both must end alike.");
    (one != other).then(|| Problem::error("branches-differ", message))
}

fn is_question(step: &PlannedStep) -> bool {
    step.runs_in_app && matches!(step.task.step.runs(), Runs::AsQuestion(_))
}

/// Whether the step may move a sample in a way that the ledger cannot follow.
fn is_unfollowed(step: &PlannedStep, handling: &Handling, deck: &Deck) -> bool {
    let is_filled = |place: &Place| deck.at(place).samples().next().is_some();
    match handling {
        Handling::Releases(None) => is_filled(&Place::Gripper) && !step.task.step.changes_tool(),
        Handling::Grasps(place) => !is_filled(&Place::Gripper) && !place.as_ref().is_some_and(is_filled),
        Handling::LosesTrack => true,
        _ => false,
    }
}
