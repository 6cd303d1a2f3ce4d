//! This module takes a person's correction of the ledger, and withdraws the approvals that relied on what it changes.

use std::sync::Arc;

use super::{core::Core, events::Effect, robot::RobotRequest};
use crate::{
    deck::{Correction, DeckPart, Handling, WellState},
    messages::Refusal,
    text,
};

impl Core {
    pub(super) fn correct(&mut self, correction: Correction, by: &str) -> Result<(), Refusal> {
        let before = self.runner.cell().ledger.deck.clone();
        let remedy = self.runner.progress().and_then(|run| run.pause.remedy.as_ref());
        let is_awaited = remedy.is_some_and(|(_, awaited)| *awaited == correction);
        self.runner.correct(correction, &self.draft.target().cell, by)?;
        let after = self.runner.cell().ledger.deck.clone();
        // A refill can do no harm to the steps that are still to come.
        let is_refilled = |part: &DeckPart| matches!(part, DeckPart::Well(rack, well) if after.well(rack, *well) == WellState::Unused);
        let has_changed = |part: &DeckPart| !before.agrees_on(part, &after) && !is_refilled(part) && !is_awaited;
        let mut news = Vec::new();
        if self.approval.waiting().is_some_and(|job| job.approved.plan().footprint.parts.iter().any(has_changed)) {
            self.approval.withdraw();
            news.push("The queue's approval is withdrawn, because it relied on what you have corrected.".into());
        }
        if let withdrawn @ 1.. = self.jobs.withdraw_relying_on(has_changed) {
            let jobs = text::count(withdrawn, "job");
            news.push(format!("The approval of {jobs} is withdrawn, because it relied on what you have corrected."));
        }
        if let Some(run) = self.runner.progress().filter(|run| run.ending.is_none()) {
            let to_come = || run.plan.handlings(run.completed..run.total()).flat_map(Handling::parts);
            let is_concerned = to_come().any(|part| has_changed(&part));
            self.jobs.set_deck(Arc::new(run.plan.deck_before(run.total(), run.completed, &after)));
            if is_concerned {
                self.runner
                    .pause(by, Some(format!("{by} has corrected a part of the ledger that later steps relied on.")));
                news.push("The run pauses, because its later steps relied on what you have corrected.".into());
            }
        }
        self.notice = (!news.is_empty()).then(|| news.join(" "));
        self.effects.push(Effect::Robot(RobotRequest::Rearrange { before, after }));
        Ok(())
    }

    /// Has plans start from the ledger's deck. That waits while a run is live, so that its rows stay as approved.
    pub(super) fn follow_deck(&mut self) {
        if !self.runner.is_running() {
            let deck = &self.runner.cell().ledger.deck;
            self.draft.set_deck(deck);
            self.jobs.set_deck(deck.clone());
        }
    }
}
