//! A handling is one thing that a step does to the deck. This file says what each changes if the step succeeds, and
//! what it puts in doubt if the step breaks off.

use super::{Correction, Deck, DeckPart, Grip, Name, Place, Slot, WellState};
use crate::cell::{Station, Well};

#[derive(Debug, Clone, PartialEq)]
pub enum Handling {
    /// `name` is what the job calls its sample, if this is the step that first takes that sample.
    Takes {
        from: Place,
        name: Option<Name>,
    },
    Puts(Place),
    /// The tool closes at this place, which takes a sample if the ledger has one there.
    Grasps(Option<Place>),
    /// The tool opens, which leaves any sample that it holds at this place.
    Releases(Option<Place>),
    /// The step may have gripped or released, and there is no way to know which.
    LosesTrack,
    Uses {
        rack: Name,
        well: Well,
        /// Whether the well is used up afterwards, as with a tip. A vial can be used again.
        is_spent: bool,
    },
    /// The rack has run out, so the step waits until a refill has made this well unused again.
    AwaitsRefill {
        rack: Name,
        well: Well,
    },
    Tip {
        tool: Name,
        grip: Grip,
    },
}

const UNNAMED: &str = "unnamed sample";

/// A name without the number that sets it apart from another sample's.
fn stem(name: &str) -> &str {
    let numbered = name.strip_suffix(')').and_then(|name| name.rsplit_once(" ("));
    numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

/// Whether a sample has no name but the one that it got from the place where it was first seen.
fn is_named_by_cellpilot(name: &str) -> bool {
    let rest = stem(name).strip_prefix("sample ");
    stem(name) == UNNAMED || rest.is_some_and(|rest| rest.starts_with("from ") || rest.parse::<u32>().is_ok())
}

impl Handling {
    /// The place at which it takes or leaves a sample, if that is known.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Takes { from: place, .. } | Self::Puts(place) => Some(place),
            Self::Grasps(place) | Self::Releases(place) => place.as_ref(),
            Self::LosesTrack | Self::Uses { .. } | Self::AwaitsRefill { .. } | Self::Tip { .. } => None,
        }
    }

    /// The parts of the deck that it reads or changes.
    pub fn parts(&self) -> impl Iterator<Item = DeckPart> + use<> {
        let (place, other) = match self {
            Self::Takes { from: place, .. } | Self::Puts(place) => (Some(place), DeckPart::Place(Place::Gripper)),
            Self::Grasps(place) | Self::Releases(place) => (place.as_ref(), DeckPart::Place(Place::Gripper)),
            Self::LosesTrack => (None, DeckPart::Place(Place::Gripper)),
            Self::Uses { rack, well, .. } | Self::AwaitsRefill { rack, well } => {
                (None, DeckPart::Well(rack.clone(), *well))
            }
            Self::Tip { .. } => (None, DeckPart::Tip),
        };
        let named = if let Self::Takes { name, .. } = self { name.clone().map(DeckPart::Sample) } else { None };
        place.cloned().map(DeckPart::Place).into_iter().chain([other]).chain(named)
    }

    /// The sample that the ledger has at the place to pick from, if it is not the one that the job names.
    pub(super) fn other_sample<'a>(&self, deck: &'a Deck) -> Option<&'a Name> {
        let Self::Takes { from, name: Some(name) } = self else { return None };
        let Slot::Has(there) = deck.at(from) else { return None };
        (there != name && stem(there) != &**name && !is_named_by_cellpilot(there)).then_some(there)
    }

    /// The place at which the ledger has the job's sample, if the job picks it from a different place.
    pub(super) fn other_place<'a>(&'a self, deck: &'a Deck) -> Option<&'a Place> {
        let Self::Takes { from, name: Some(name) } = self else { return None };
        let is_there = deck.at(from).samples().any(|there| stem(there) == &**name || there == name);
        deck.places_of(name).next().filter(|_| !is_there)
    }

    /// The correction that gives the job's name to a sample that cellpilot had named. Renaming keeps the sample's
    /// history.
    pub fn naming(&self, deck: &Deck) -> Option<Correction> {
        let Self::Takes { from, name: Some(name) } = self else { return None };
        let Slot::Has(there) = deck.at(from) else { return None };
        let is_unnamed = is_named_by_cellpilot(there) && !deck.has_sample(name);
        is_unnamed.then(|| Correction::Rename { sample: there.clone(), to: name.clone() })
    }
}

impl Deck {
    /// Records a step that succeeded.
    pub fn apply(&mut self, handling: &Handling) {
        let held = self.at(&Place::Gripper).clone();
        match handling {
            Handling::Takes { from, name } => {
                self.identify(from, name.as_ref());
                self.take(from);
            }
            Handling::Puts(place) => {
                let slot = if held.samples().next().is_some() { held } else { Slot::Has(self.new_name(UNNAMED)) };
                self.add(place, slot);
                self.set(&Place::Gripper, Slot::Empty);
            }
            Handling::Grasps(_) if held.samples().next().is_some() => {}
            Handling::Grasps(Some(place)) if self.at(place).samples().next().is_some() => self.take(place),
            Handling::Grasps(_) => self.lose_track(Slot::Unknown),
            Handling::Releases(Some(place)) if held.samples().next().is_some() => {
                self.apply(&Handling::Puts(place.clone()))
            }
            Handling::Releases(place) => {
                if let Some(place) = place.as_ref().filter(|at| held == Slot::Unknown && *self.at(at) == Slot::Empty) {
                    self.set(place, Slot::Unknown);
                }
                self.set(&Place::Gripper, Slot::Empty);
            }
            Handling::LosesTrack => self.lose_track(held.or(&Slot::Unknown)),
            Handling::AwaitsRefill { .. } => {}
            Handling::Uses { rack, well, .. } => self.set_well(rack, *well, WellState::Used),
            Handling::Tip { tool, grip } => self.tip = Some((tool.clone(), *grip)),
        }
    }

    /// Records that the tool has closed on nothing at this place. It may have missed a sample that is there.
    pub fn find_nothing_at(&mut self, place: &Place, name: Option<&Name>, stations: &[Station]) {
        if *self.at(place) == Slot::Unknown && place.begins_full(stations) {
            self.identify(place, name);
        }
        if let Slot::Has(sample) = self.at(place).clone() {
            self.set(place, Slot::Maybe([sample].into()));
        }
    }

    fn lose_track(&mut self, held: Slot) {
        let is_sample = |(place, slot): (&Place, &Slot)| *place != Place::Gripper && slot.samples().next().is_some();
        self.has_lost_track |= self.places.iter().any(is_sample);
        self.set(&Place::Gripper, held);
    }

    /// Records steps of which any number may have been done, the last of them perhaps in part.
    pub fn doubt<'a>(&mut self, handlings: impl IntoIterator<Item = &'a Handling>) {
        let mut done = self.clone();
        for handling in handlings {
            // The sample gets its name first, so that it has the same one wherever it may be.
            if let Handling::Takes { from, name } = handling {
                let is_untouched = self.at(from) == done.at(from);
                done.identify(from, name.as_ref());
                if is_untouched { self.set(from, done.at(from).clone()) } else { self.merge(from, &done) }
            }
            done.apply(handling);
            self.has_lost_track = done.has_lost_track;
            for part in handling.parts() {
                match part {
                    DeckPart::Place(place) => self.merge(&place, &done),
                    DeckPart::Well(rack, well) if self.well(&rack, well) == WellState::Unused => {
                        self.set_well(&rack, well, WellState::InDoubt)
                    }
                    DeckPart::Tip if self.tip != done.tip => {
                        let may_be_on = |(_, grip): &&(Name, Grip)| matches!(grip, Grip::Holding | Grip::InDoubt);
                        let tool = done.tip.iter().chain(&self.tip).find(may_be_on).map(|(tool, _)| tool.clone());
                        self.tip = tool.map(|tool| (tool, Grip::InDoubt));
                    }
                    DeckPart::Well(..) | DeckPart::Tip | DeckPart::Sample(_) | DeckPart::Track => {}
                }
            }
        }
    }

    /// Names the sample that a step is about to take. If the ledger has no sample there, the approved step is trusted
    /// and one is added.
    fn identify(&mut self, place: &Place, name: Option<&Name>) {
        let wanted = match (self.at(place), name, place) {
            // A tool can close on nothing and report success, so a pick does not resolve a doubt.
            (Slot::Maybe(_), ..) | (Slot::Has(_), None, _) => return,
            (Slot::Has(there), Some(name), _) if there == name || stem(there) == &**name => return,
            (_, Some(name), _) => name.to_string(),
            (_, None, Place::Tag(tag)) => format!("sample {tag}"),
            (_, None, place) => format!("sample from {place}"),
        };
        let name = self.new_name(&wanted);
        self.set(place, Slot::Has(name));
    }

    /// The tool opens before it takes a sample, so whatever it held is gone.
    fn take(&mut self, from: &Place) {
        let taken = self.at(from).clone();
        self.uncover(from);
        self.set(&Place::Gripper, taken);
    }

    /// `wanted`, with a number after it if another sample has that name.
    fn new_name(&mut self, wanted: &str) -> Name {
        let mut names = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted} ({number})")));
        names.find(|name| !self.is_name_taken(name)).expect("the names never end").into()
    }
}
