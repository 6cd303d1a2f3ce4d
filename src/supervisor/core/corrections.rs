//! This module takes a person's correction of the ledger, and works out what relied on the parts that it changes.

use std::sync::Arc;

use super::{Core, consequences::Event};
use crate::{
    deck::{Correction, DeckPart, Handling, WellState},
    messages::Refusal,
    supervisor::robot::RobotRequest,
    text,
};

impl Core {
    pub(super) fn correct(&mut self, correction: Correction, by: &str) -> Result<(), Refusal> {
        let before = self.runner.cell().ledger.deck.clone();
        let remedy = self.runner.progress().and_then(|run| run.pause.remedy.as_ref());
        let is_awaited = remedy.is_some_and(|(_, awaited)| *awaited == correction);
        self.runner.correct(correction, self.draft.target(), by)?;
        let after = self.runner.cell().ledger.deck.clone();
        // A refill can do no harm to the steps that are still to come.
        let is_refilled = |part: &DeckPart| matches!(part, DeckPart::Well(rack, well) if after.well(rack, *well) == WellState::Unused);
        let has_changed = |part: &DeckPart| !before.agrees_on(part, &after) && !is_refilled(part) && !is_awaited;
        self.react_to(Event::LedgerCorrected(&has_changed));
        if let Some(run) = self.runner.progress().filter(|run| run.ending.is_none()) {
            let is_concerned = self.runner.live_runs().iter().any(|run| {
                let to_come = run.plan.reachable_from(run.completed).flat_map(|step| &run.plan.steps[step].handlings);
                to_come.flat_map(Handling::parts).any(|part| has_changed(&part))
            });
            if run.can_overlap {
                self.predict_deck();
            } else {
                self.jobs.set_deck(Arc::new(run.plan.deck_before(run.total(), run.completed, &after)));
            }
            if is_concerned {
                let why = format!("{by} has corrected a part of the ledger that later steps relied on.");
                self.runner.pause(by, Some(why));
                self.out.add_to_notice("The run pauses, because its later steps relied on what you have corrected.");
            }
        }
        self.out.ask_robot(RobotRequest::Rearrange { before, after });
        Ok(())
    }

    pub(super) fn withdraw_approvals_relying_on(&mut self, has_changed: &dyn Fn(&DeckPart) -> bool) {
        let why = "is withdrawn, because it relied on what you have corrected.";
        if self.approval.waiting().is_some_and(|job| job.approved.plan().footprint.parts.iter().any(has_changed)) {
            self.approval.withdraw();
            self.out.add_to_notice(&format!("The queue's approval {why}"));
        }
        if let withdrawn @ 1.. = self.jobs.withdraw_relying_on(has_changed) {
            self.out.add_to_notice(&format!("The approval of {} {why}", text::count(withdrawn, "job")));
        }
    }
}
