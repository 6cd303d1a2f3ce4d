//! A footprint is the part of the deck that a plan relies on and changes.
//!
//! A job need not be checked again while the deck agrees with its footprint. That keeps a reorder quick, and tells
//! which approvals a correction concerns.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deck, Name, Place, Slot};
use crate::cell::{Station, Well};

/// The smallest part of a deck that can change independently of the rest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum DeckPart {
    Place(Place),
    Well(Name, Well),
    Tip,
    /// Where the sample of this name is.
    Sample(Name),
    /// Whether the ledger has lost track of the samples.
    Track,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Footprint {
    pub parts: Vec<DeckPart>,
    /// Those parts as the plan finds them, and as it leaves them.
    pub before: Arc<Deck>,
    after: Deck,
}

impl Footprint {
    /// `change` is given only these parts of the deck, so that nothing else can affect what it does.
    pub fn new(parts: BTreeSet<DeckPart>, deck: &Deck, change: impl FnOnce(&mut Deck)) -> Self {
        let mut before = Deck::default();
        parts.iter().for_each(|part| before.copy(part, deck));
        let mut after = before.clone();
        change(&mut after);
        Self { before: Arc::new(before), after, parts: parts.into_iter().collect() }
    }

    pub fn fits(&self, deck: &Deck) -> bool {
        self.parts.iter().all(|part| self.before.agrees_on(part, deck))
    }

    /// Changes these parts as the plan would, on a deck that other jobs change too. A bin keeps what they have put into it.
    pub fn leave_parts_on(&self, parts: &BTreeSet<DeckPart>, deck: &mut Deck, stations: &[Station]) {
        for part in parts {
            match part {
                DeckPart::Place(bin)
                    if bin.capacity(stations) > 1
                        && self.before.samples_at(bin).count() < self.after.samples_at(bin).count() =>
                {
                    for sample in self.after.samples_at(bin).skip(self.before.samples_at(bin).count()) {
                        if deck.samples_at(bin).all(|there| there != sample) {
                            deck.add(bin, Slot::Has(sample.clone()));
                        }
                    }
                }
                DeckPart::Sample(_) => {}
                part => deck.copy(part, &self.after),
            }
        }
    }

    pub fn changed_parts(&self) -> BTreeSet<DeckPart> {
        self.parts.iter().filter(|part| !self.before.agrees_on(part, &self.after)).cloned().collect()
    }

    /// Changes the deck as the plan would.
    pub fn leave_on(&self, deck: &mut Deck) {
        self.parts.iter().for_each(|part| deck.copy(part, &self.after));
    }
}

impl Deck {
    pub fn agrees_on(&self, part: &DeckPart, other: &Self) -> bool {
        match part {
            DeckPart::Place(place) => {
                self.at(place) == other.at(place)
                    && self.beneath.get(place) == other.beneath.get(place)
                    && self.depends_on_branch(place) == other.depends_on_branch(place)
            }
            DeckPart::Well(rack, well) => self.well(rack, *well) == other.well(rack, *well),
            DeckPart::Tip => self.tip == other.tip,
            DeckPart::Track => self.has_lost_track == other.has_lost_track,
            DeckPart::Sample(sample) => {
                self.places_of(sample).eq(other.places_of(sample))
                    && self.places_of(sample).all(|place| self.agrees_on(&DeckPart::Place(place.clone()), other))
            }
        }
    }

    fn copy(&mut self, part: &DeckPart, from: &Self) {
        match part {
            DeckPart::Place(place) => {
                self.set(place, from.at(place).clone());
                self.set_beneath(place, from.beneath.get(place).cloned().unwrap_or_default());
                _ = if from.depends_on_branch(place) {
                    self.by_branch.insert(place.clone())
                } else {
                    self.by_branch.remove(place)
                };
            }
            DeckPart::Well(rack, well) => self.set_well(rack, *well, from.well(rack, *well)),
            DeckPart::Tip => self.tip.clone_from(&from.tip),
            DeckPart::Track => self.has_lost_track = from.has_lost_track,
            DeckPart::Sample(sample) => {
                from.places_of(sample).for_each(|place| self.copy(&DeckPart::Place(place.clone()), from))
            }
        }
    }
}
