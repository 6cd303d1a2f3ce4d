//! A fault is a reason why a step must not run, given what the ledger says is on the deck. The checks of a plan and the
//! runner both use this file, so a run never does what a check would have refused.

use super::{Correction, Deck, DeckPart, Handling, Name, Place, Slot, WellState};
use crate::cell::{Station, Well};

#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    InDoubt(Place),
    WellInDoubt(Name, Well),
    Empty(Place),
    /// An earlier branch decides what a pick would find there.
    Undecided(Place),
    Occupied(Place),
    /// The place from which the job takes its sample holds a different sample.
    OtherSample {
        place: Place,
        wanted: Name,
    },
    /// The job's sample is not at the place from which the job takes it.
    Elsewhere {
        sample: Name,
        at: Place,
        from: Place,
    },
    AlreadyHolding,
    DocksHolding,
    NothingHeld,
    UsedWell(Name, Well),
    RackIsUsedUp(Name, Well),
}

impl Deck {
    pub fn fault(&self, handling: &Handling, stations: &[Station]) -> Option<Fault> {
        let is_in_doubt = |place: &Place| matches!(self.at(place), Slot::Maybe(_));
        let doubted = handling.parts().find_map(|part| match part {
            DeckPart::Place(place) if is_in_doubt(&place) => Some(place),
            _ => None,
        });
        if let Some(place) = doubted {
            return Some(Fault::InDoubt(place));
        }
        let is_holding = matches!(self.at(&Place::Gripper), Slot::Has(_));
        let is_full = |place: &Place| {
            (*self.at(place) == Slot::Unknown && place.begins_full(stations))
                || self.samples_at(place).count() >= place.capacity(stations)
        };
        Some(match handling {
            Handling::Takes { .. } if is_holding => Fault::AlreadyHolding,
            Handling::Takes { from, .. } | Handling::Grasps(Some(from))
                if self.depends_on_branch(from) && !from.is_supply(stations) && !is_holding =>
            {
                Fault::Undecided(from.clone())
            }
            Handling::Takes { from, name: Some(name) } if handling.other_sample(self).is_some() => {
                Fault::OtherSample { place: from.clone(), wanted: name.clone() }
            }
            Handling::Takes { from, name: Some(name) } if let Some(at) = handling.other_place(self) => {
                Fault::Elsewhere { sample: name.clone(), at: at.clone(), from: from.clone() }
            }
            Handling::Takes { from, .. } if *self.at(from) == Slot::Empty && !from.is_supply(stations) => {
                Fault::Empty(from.clone())
            }
            Handling::Puts(_) if *self.at(&Place::Gripper) == Slot::Empty => Fault::NothingHeld,
            Handling::Puts(place) if is_full(place) => Fault::Occupied(place.clone()),
            Handling::Releases(Some(place)) if is_holding && is_full(place) => Fault::Occupied(place.clone()),
            Handling::AwaitsRefill { rack, well } if self.well(rack, *well) != WellState::Unused => {
                Fault::RackIsUsedUp(rack.clone(), *well)
            }
            Handling::Uses { rack, well, is_spent: true } => match self.well(rack, *well) {
                WellState::Unused => return None,
                WellState::Used => Fault::UsedWell(rack.clone(), *well),
                WellState::InDoubt => Fault::WellInDoubt(rack.clone(), *well),
            },
            _ => return None,
        })
    }

    /// Applies what a step will do. A run waits until a person has fixed any fault, so this assumes that they have.
    pub fn predict(&mut self, handling: &Handling, stations: &[Station]) {
        // One pick can have three faults: the gripper is full, the place is wrong, and the sample is elsewhere.
        for _ in 0..3 {
            let Some((_, remedy)) = self.fault(handling, stations).and_then(|fault| fault.remedy(stations)) else {
                break;
            };
            self.correct(&remedy, stations);
        }
        self.apply(handling);
    }
}

impl Fault {
    /// Every code that [`Self::code`] gives.
    pub const CODES: [&str; 9] = [
        "in-doubt",
        "empty-place",
        "occupied-place",
        "other-sample",
        "already-holding",
        "exchange-while-holding",
        "nothing-held",
        "used-well",
        "rack-runs-out",
    ];

    /// The code of its finding.
    pub fn code(&self) -> &'static str {
        match self {
            Self::InDoubt(_) | Self::WellInDoubt(..) => "in-doubt",
            Self::Empty(_) | Self::Undecided(_) => "empty-place",
            Self::Occupied(_) => "occupied-place",
            Self::OtherSample { .. } | Self::Elsewhere { .. } => "other-sample",
            Self::AlreadyHolding => "already-holding",
            Self::DocksHolding => "exchange-while-holding",
            Self::NothingHeld => "nothing-held",
            Self::UsedWell(..) => "used-well",
            Self::RackIsUsedUp(..) => "rack-runs-out",
        }
    }

    /// The part of the deck that is at fault.
    pub fn part(&self) -> DeckPart {
        match self {
            Self::InDoubt(place) | Self::Undecided(place) | Self::Empty(place) | Self::Occupied(place) => {
                DeckPart::Place(place.clone())
            }
            Self::OtherSample { place, .. } | Self::Elsewhere { at: place, .. } => DeckPart::Place(place.clone()),
            Self::AlreadyHolding | Self::DocksHolding | Self::NothingHeld => DeckPart::Place(Place::Gripper),
            Self::WellInDoubt(rack, well) | Self::UsedWell(rack, well) | Self::RackIsUsedUp(rack, well) => {
                DeckPart::Well(rack.clone(), *well)
            }
        }
    }

    /// Says what is wrong with `deck`, in whole sentences.
    pub fn in_words(&self, deck: &Deck, stations: &[Station]) -> String {
        let occupant = |place: &Place| {
            let samples = deck.at(place).samples().take(3).map(|sample| &**sample).collect::<Vec<_>>().join(" or ");
            let is =
                if matches!(deck.at(place), Slot::Has(_)) && !deck.depends_on_branch(place) { "is" } else { "may be" };
            format!("{samples} {is} {}", place.phrase(stations))
        };
        let held = || occupant(&Place::Gripper);
        let belief = match self {
            Self::InDoubt(place) => return format!("It is in doubt what this step would find: {}.", occupant(place)),
            Self::WellInDoubt(rack, well) => return format!("It is in doubt whether {well} of the {rack} is used."),
            Self::RackIsUsedUp(rack, _) => return format!("The {rack} has no unused well left."),
            Self::Undecided(place) => {
                return format!(
                    "An earlier branch decides what is at {}, so this pick may find nothing, or another sample.",
                    place.label(stations)
                );
            }
            Self::Empty(place) => format!("{} is empty at this step", place.label(stations)),
            Self::Occupied(place) => match place.capacity(stations) {
                1 => format!("{} at this step", occupant(place)),
                most => format!("{} is full at this step, with {most} samples", place.label(stations)),
            },
            Self::OtherSample { place, wanted } => {
                format!("{} at this step, but this job is for {wanted}", occupant(place))
            }
            Self::Elsewhere { sample, at, from } => {
                format!(
                    "{sample} is {} at this step, but this job takes it from {}",
                    at.phrase(stations),
                    from.label(stations)
                )
            }
            Self::AlreadyHolding => format!("{} at this step, and this pick would drop it", held()),
            Self::DocksHolding => format!("{} as the tool is changed", held()),
            Self::NothingHeld => "the tool holds nothing to place at this step".into(),
            Self::UsedWell(rack, well) => format!("{well} of the {rack} is used at this step"),
        };
        format!("By the ledger and what runs first, {belief}.")
    }

    /// A question for a person at the cell, and the correction to make if they answer yes. A doubt has no such
    /// question, since it has more than one possible answer.
    pub fn remedy(&self, stations: &[Station]) -> Option<(String, Correction)> {
        let restock = |place: &Place| Correction::Restock { places: vec![place.clone()] };
        let clear = |place: &Place| Correction::Clear { places: vec![place.clone()] };
        Some(match self {
            Self::InDoubt(_) | Self::WellInDoubt(..) => return None,
            Self::Empty(place) | Self::Undecided(place) => {
                (format!("Is a new sample {}?", place.phrase(stations)), restock(place))
            }
            Self::Occupied(place) => (format!("Has {} been emptied?", place.label(stations)), clear(place)),
            Self::OtherSample { place, wanted } => {
                (format!("Is {wanted} {} instead?", place.phrase(stations)), restock(place))
            }
            Self::Elsewhere { sample, from, .. } => (
                format!("Has {sample} been moved to {}?", from.label(stations)),
                Correction::Put { sample: sample.clone(), place: from.clone() },
            ),
            Self::AlreadyHolding | Self::DocksHolding => {
                ("Has the gripper been emptied?".into(), clear(&Place::Gripper))
            }
            Self::NothingHeld => ("Is a new sample in the gripper?".into(), restock(&Place::Gripper)),
            Self::UsedWell(rack, well) => (
                format!("Has {well} of the {rack} been refilled?"),
                Correction::SetWell { rack: rack.clone(), well: *well, is_used: false },
            ),
            Self::RackIsUsedUp(rack, _) => {
                (format!("Has the {rack} been refilled?"), Correction::Refill { rack: rack.clone() })
            }
        })
    }
}
