//! This module keeps the ledger's deck up to date: with each step's result, and with what a person says.
//!
//! Before a goal leaves, the ledger is also told what that goal would put in doubt. The next start needs only that to
//! make the ledger true after a crash.

use std::{ops::Range, sync::Arc, time::Instant};

use super::{Runner, Shared, run::Run};
use crate::{
    cell::Cell,
    deck::{Correction, Deck, Handling, Name},
    messages::{CellAndLink, Entry, Refusal, SampleMove},
    queue::{Finding, RunId, Target, Unfinished},
    supervisor::{events::Effect, store::Write},
};

impl Shared {
    fn record_moves(&mut self, run: Option<RunId>, moves: Vec<SampleMove>) {
        if !moves.is_empty() {
            self.effects.push(Effect::Write(Write::SampleMoves(self.cell_and_link.clone(), run, moves)));
        }
    }
}

impl Run {
    pub(super) fn change_deck(&self, shared: &mut Shared, change: impl FnOnce(&mut Deck)) {
        let moves = shared.cell.ledger.change_deck(&self.progress.plan.target.cell.stations, change);
        shared.record_moves(Some(self.progress.id), moves);
    }

    /// Gives the job's name to a sample that these steps will take, if it has had none of its own.
    pub(super) fn name_sample(&self, steps: Range<usize>, shared: &mut Shared) {
        let (plan, ledger) = (&self.progress.plan, &mut shared.cell.ledger);
        let naming = plan.handlings(steps).find_map(|handling| handling.naming(&ledger.deck));
        if let Some(correction) = naming.filter(|it| ledger.check(it, &plan.target.cell).is_ok()) {
            ledger.correct(&correction, &plan.target.cell.stations);
            let CellAndLink { cell, link } = shared.cell_and_link.clone();
            self.record(shared, Entry::Corrected { cell, link, correction, by: "the job".into() });
        }
    }

    pub(super) fn prepare_for_crash(&self, steps: Range<usize>, shared: &mut Shared) {
        let (handlings, ledger) = (self.progress.plan.handlings(steps), &mut shared.cell.ledger);
        ledger.if_cut_short = handlings.clone().next().map(|_| {
            let mut deck = Deck::clone(&ledger.deck);
            deck.doubt(handlings);
            Arc::new(deck)
        });
    }

    /// No goal of this run is out. A resting run leaves this to the run that has the arm.
    pub(super) fn expect_no_doubt(&self, shared: &mut Shared) {
        shared.cell.ledger.if_cut_short.take_if(|_| !self.progress.is_resting);
    }

    pub(super) fn note_handlings(&mut self, completed: Range<usize>, shared: &mut Shared, now: Instant) {
        let plan = self.progress.plan.clone();
        for (step, handling) in completed.flat_map(|step| plan.steps[step].handlings.iter().map(move |it| (step, it))) {
            self.note_end_of_stay(handling, shared, now);
            let ledger = &mut shared.cell.ledger;
            let mut moves = ledger.change_deck(&plan.target.cell.stations, |deck| deck.apply(handling));
            let put_at = handling.place().filter(|_| matches!(handling, Handling::Puts(_) | Handling::Releases(_)));
            if let Some(stay) = put_at.and_then(|place| plan.stay_after(step, place)) {
                let seconds = stay.seconds / shared.clock_speed;
                for moved in &mut moves {
                    moved.planned_seconds = Some(seconds);
                    let sample = Arc::make_mut(&mut ledger.samples).get_mut(&moved.sample).filter(|_| stay.is_timed);
                    sample.into_iter().for_each(|sample| sample.timed_stay = Some((seconds * 1e3) as u64));
                }
            }
            self.samples_moved.extend(moves.iter().map(|it| it.sample.clone()));
            shared.record_moves(Some(self.progress.id), moves);
        }
    }

    /// Puts in doubt what the steps that broke off have touched. The run has its ending by now.
    pub(super) fn doubt_handlings(&self, shared: &mut Shared) {
        let run = &self.progress;
        let begun = run.plan.handlings(run.completed..run.begun());
        let error = run.ending.as_ref().and_then(|ending| ending.error.as_deref()).unwrap_or_default();
        // A pick opens the tool before it looks, so even a harmless failure drops whatever was held.
        let may_have_let_go = run.plan.target.cell.kind().diagnose(error).loses_sample
            || begun.clone().any(|it| matches!(it, Handling::Takes { .. }));
        let let_go = may_have_let_go.then_some(Handling::Releases(None));
        let before = shared.cell.ledger.deck.clone();
        self.change_deck(shared, |deck| deck.doubt(begun.filter(|_| !run.failed_harmlessly()).chain(&let_go)));
        shared.cell.ledger.deck_doubts_are_seen &= before == shared.cell.ledger.deck;
        shared.cell.ledger.if_cut_short = None;
    }
}

impl Runner {
    pub fn correct(&mut self, correction: Correction, target: &Target, by: &str) -> Result<(), Refusal> {
        let (ledger, cell) = (&self.shared.cell.ledger, &*target.cell);
        ledger.check(&correction, cell)?;
        if let Some(run) = self.progress().filter(|_| ledger.if_cut_short.is_some()) {
            let (mut corrected, steps) = (Deck::clone(&ledger.deck), run.plan.goal_from(run.completed));
            corrected.correct(&correction, &cell.stations);
            if run.plan.handlings(steps).flat_map(Handling::parts).any(|part| !corrected.agrees_on(&part, &ledger.deck))
            {
                return Err(Refusal::BeingHandled);
            }
        }
        let moves = self.shared.cell.ledger.correct(&correction, &cell.stations);
        // What a run waits for a person to do was a part of its approval.
        let awaited = self.progress().filter(|run| run.ending.is_none()).and_then(|run| run.pause.remedy.as_ref());
        if awaited.is_none_or(|(_, awaited)| *awaited != correction) {
            moves.iter().for_each(|it| self.deviate_sample(&it.sample, &correction.as_made_by(by), &target.unfinished));
        }
        let CellAndLink { cell, link } = self.shared.cell_and_link.clone();
        self.shared.record(None, Entry::Corrected { cell, link, correction, by: by.to_owned() });
        self.shared.record_moves(None, moves);
        self.with_live_run(|run, shared| run.review_remedy(shared));
        Ok(())
    }

    /// A person has approved a plan with these findings. They need not see its notes again while they hold.
    pub fn acknowledge_notes<'a>(&mut self, findings: impl Iterator<Item = &'a Finding>, cell: &Cell) {
        let holds = |note: &String| cell.tools.keys().any(|tool| cell.unchecked_with(tool).contains(note));
        let acknowledged = &mut self.shared.cell.ledger.acknowledged_notes;
        if !acknowledged.iter().all(holds) {
            Arc::make_mut(acknowledged).retain(holds);
        }
        for note in findings.filter(|it| it.is_note) {
            Arc::make_mut(&mut self.shared.cell.ledger.acknowledged_notes).insert(note.message.clone());
        }
    }

    /// Notes that an alert has been raised for this stay, so that no restart raises it again.
    pub fn note_overstay(&mut self, sample: &Name, why: String, unfinished: &[Unfinished]) {
        self.deviate_sample(sample, &why, unfinished);
        let samples = Arc::make_mut(&mut self.shared.cell.ledger.samples);
        samples.get_mut(sample).into_iter().for_each(|sample| sample.has_overstayed = true);
        let CellAndLink { cell, link } = self.shared.cell_and_link.clone();
        self.shared.record(None, Entry::Overstayed { cell, link, sample: sample.to_string(), why });
    }

    pub(super) fn note_tool_change_by_hand(&mut self, cell: &Cell) {
        let moves = self.shared.cell.ledger.change_deck(&cell.stations, Deck::change_tool_by_hand);
        self.shared.record_moves(None, moves);
    }
}
