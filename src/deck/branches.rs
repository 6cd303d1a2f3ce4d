//! After a fork, the checks go on with one deck that stands for what either branch leaves.
//!
//! A place then has every sample that it may hold, so nothing is put where there may be no room. If the branches differ
//! there, it is also marked, so that nothing is picked from it.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{Deck, Grip, Name, Place, Slot, WellState};
use crate::cell::Station;

impl Deck {
    /// Whether a branch decides what this place holds.
    pub fn depends_on_branch(&self, place: &Place) -> bool {
        self.by_branch.contains(place)
    }

    /// Makes this the deck that stands for both itself and `other`.
    pub fn join(&mut self, other: &Self, stations: &[Station]) {
        let differs =
            |place: &&Place| self.at(place) != other.at(place) || self.beneath.get(place) != other.beneath.get(place);
        let places = BTreeSet::from_iter(self.places.keys().chain(other.places.keys()).filter(differs).cloned());
        let marked = places.iter().filter(|place| self.is_told_apart_from(other, place, stations));
        let marked = Vec::from_iter(marked.chain(&other.by_branch).cloned());
        self.by_branch.extend(marked);
        places.iter().for_each(|place| self.join_at(place, other, stations));
        for (rack, wells) in &other.racks {
            let unused = Vec::from_iter(wells.iter().filter(|(well, _)| self.well(rack, **well) == WellState::Unused));
            unused.into_iter().for_each(|(well, state)| self.set_well(rack, *well, *state));
        }
        if self.tip != other.tip {
            self.tip = self.tip.take().into_iter().chain(other.tip.clone()).find(|(_, grip)| *grip != Grip::Empty);
        }
        self.has_lost_track |= other.has_lost_track;
    }

    /// Whether a pick from this place would find something else on the other deck.
    fn is_told_apart_from(&self, other: &Self, place: &Place, stations: &[Station]) -> bool {
        let begins_empty = place.station(stations).is_some_and(|station| !station.stocked);
        let differs = |known: &Self, unknown: &Self| match known.at(place) {
            Slot::Has(sample) => begins_empty || unknown.has_sample(sample),
            _ => !begins_empty,
        };
        match (self.at(place), other.at(place)) {
            _ if *place == Place::Gripper => false,
            (Slot::Unknown, _) => differs(other, self),
            (_, Slot::Unknown) => differs(self, other),
            _ => true,
        }
    }

    fn join_at(&mut self, place: &Place, other: &Self, stations: &[Station]) {
        if [&*self, other].iter().any(|deck| matches!(deck.at(place), Slot::Maybe(_))) {
            return self.merge(place, other);
        }
        let mut samples = Vec::from_iter(
            IndexSet::<&Name>::from_iter(self.samples_at(place).chain(other.samples_at(place))).into_iter().cloned(),
        );
        // With no sample on either deck, one has the place empty and the other knows nothing of it.
        let may_be_full = *place == Place::Gripper || place.begins_full(stations);
        self.set(place, samples.pop().map_or(if may_be_full { Slot::Unknown } else { Slot::Empty }, Slot::Has));
        self.set_beneath(place, samples);
    }

    /// Takes it as given that the sample which a branch may have put at this place is there, and so nowhere else.
    pub fn assume_sample_at(&mut self, place: &Place) {
        let Slot::Has(sample) = self.at(place).clone() else { return };
        for other in Vec::from_iter(self.places_of(&sample).filter(|other| *other != place).cloned()) {
            self.replace(&sample, None, |own| *own == other);
            if self.samples_at(&other).next().is_none() {
                self.by_branch.remove(&other);
            }
        }
        self.by_branch.remove(place);
    }
}
