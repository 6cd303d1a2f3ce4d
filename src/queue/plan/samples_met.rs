//! The rest of a run goes to the places that the run had chosen. This file checks that it finds the same samples there,
//! since a person may have moved them meanwhile.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Plan, finding::Findings, forks::Branching};
use crate::{
    deck::{Deck, Name, Place, Slot},
    steps::Problem,
};

/// The sample that a step takes or works on. The step is given by its row and its offset. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct SampleMet(usize, usize, Name);

impl SampleMet {
    pub(super) fn is_of(&self, sample: &Name) -> bool {
        self.2 == *sample
    }
}

impl Plan {
    /// Each step that takes or works on a sample which is known to be there, with the place and that sample.
    fn meetings(&self) -> Vec<(usize, &Place, Name)> {
        let (stations, mut meetings) = (&self.target.cell.stations, Vec::new());
        let (mut deck, mut branching) = (Deck::clone(&self.footprint.before), Branching::new());
        for (index, step) in self.steps.iter().enumerate() {
            step.assume_its_place(&mut deck);
            let place = step.worked_place().or_else(|| step.places().find(|place| step.takes_from(place)));
            if let Some((place, Slot::Has(sample))) = place.map(|place| (place, deck.at(place))) {
                meetings.push((index, place, sample.clone()));
            }
            step.handlings.iter().for_each(|handling| deck.predict(handling, stations));
            branching.pass(index, step.fork.as_deref(), &mut deck, |_, first, second| second.join(&first, stations));
        }
        meetings
    }

    pub(super) fn samples_met(&self) -> Vec<SampleMet> {
        let met = |(step, _, sample): (usize, _, _)| SampleMet(self.steps[step].row, self.steps[step].offset, sample);
        self.meetings().into_iter().map(met).collect()
    }

    pub(super) fn check_samples_met(&self, findings: &mut Findings) {
        let Some(run) = self.continued() else { return };
        let expected = HashMap::from_iter(run.outline.samples_met.iter().map(|it| ((it.0, it.1), &it.2)));
        for (index, place, found) in self.meetings() {
            let step = &self.steps[index];
            // A sample that the ledger no longer has may just have been given another name.
            let is_missed = |sample: &&&Name| {
                ***sample != found && (self.target.deck.has_sample(sample) || run.sample() == Some(**sample))
            };
            if let Some(sample) = expected.get(&(step.row, step.offset)).filter(is_missed) {
                let place = place.phrase(&self.target.cell.stations);
                let message = format!(
                    "This step is for {sample}, and the ledger has {found} {place}. Put {sample} back and correct the ledger, or give the run up."
                );
                return findings.add_for(step, Problem::error("other-sample", message));
            }
        }
    }
}
