//! A correction is what a person who has looked at the cell says about it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deck, Grip, Name, Place, Slot, WellState};
use crate::{
    cell::{Cell, Station, Well},
    text,
};

const MAX_NAME_BYTES: usize = 200;

/// The journal keeps these, so this is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Correction {
    /// The sample is at this place, and so nowhere else.
    Put {
        sample: Name,
        place: Place,
    },
    /// The sample is not at this place.
    NotAt {
        sample: Name,
        place: Place,
    },
    Rename {
        sample: Name,
        to: Name,
    },
    /// The sample has left the cell.
    Remove {
        sample: Name,
    },
    /// These places are empty, and the samples that the ledger has there have left the cell.
    Clear {
        places: Vec<Place>,
    },
    /// These places have been loaded by hand. The samples that the ledger has there have left the cell, and it learns
    /// of the new ones as they are picked.
    Restock {
        places: Vec<Place>,
    },
    /// Every well of the rack is unused.
    Refill {
        rack: Name,
    },
    SetWell {
        rack: Name,
        well: Well,
        is_used: bool,
    },
    SetTip {
        tool: Name,
        is_on: bool,
    },
    /// Every sample is where the ledger has it, although a step may have moved one unseen.
    Confirm,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
pub enum CorrectionError {
    #[error("A sample needs a name, of at most {MAX_NAME_BYTES} bytes.")]
    UnusableName,
    #[error("Another sample is already called {0}.")]
    NameTaken(Name),
    #[error("The ledger has no sample called {0}.")]
    NoSuchSample(Name),
    #[error("The ledger has {sample} {place}. Move or remove that one first.")]
    Occupied { sample: Name, place: String },
    #[error("The cell has no place called {0}. Name a station, a pose, a tag as in \"tag 7\", or the gripper.")]
    NoSuchPlace(String),
    #[error("The cell has no rack called {0}.")]
    NoSuchRack(Name),
    #[error("{well} is outside the {rack}.")]
    NoSuchWell { rack: Name, well: Well },
}

impl Correction {
    /// Whether the correction makes sense. `is_known` says whether the ledger has a sample of some name, and `of_steps`
    /// lists the places that built-in steps have and the cell file does not.
    pub fn check(
        &self,
        deck: &Deck,
        cell: &Cell,
        of_steps: &[Place],
        is_known: impl Fn(&str) -> bool,
    ) -> Result<(), CorrectionError> {
        let is_unusable = |name: &str| name.trim().is_empty() || name.len() > MAX_NAME_BYTES;
        let is_place = |place: &&Place| place.is_in(cell, of_steps) || *deck.at(place) != Slot::Unknown;
        Err(match self {
            Self::Put { sample: name, .. } | Self::Rename { to: name, .. } if is_unusable(name) => {
                CorrectionError::UnusableName
            }
            Self::Put { place, .. } if !is_place(&place) => CorrectionError::NoSuchPlace(place.to_string()),
            Self::Clear { places } | Self::Restock { places }
                if let Some(place) = places.iter().find(|place| !is_place(place)) =>
            {
                CorrectionError::NoSuchPlace(place.to_string())
            }
            Self::Put { sample, place } => match deck.at(place) {
                Slot::Has(other)
                    if deck.samples_at(place).filter(|own| *own != sample).count()
                        >= place.capacity(&cell.stations) =>
                {
                    CorrectionError::Occupied { sample: other.clone(), place: place.phrase(&cell.stations) }
                }
                _ => return Ok(()),
            },
            Self::NotAt { sample, .. } | Self::Rename { sample, .. } | Self::Remove { sample } if !is_known(sample) => {
                CorrectionError::NoSuchSample(sample.clone())
            }
            Self::Rename { to, .. } if is_known(to) => CorrectionError::NameTaken(to.clone()),
            Self::Refill { rack } | Self::SetWell { rack, .. } if !cell.grids.contains_key(&**rack) => {
                CorrectionError::NoSuchRack(rack.clone())
            }
            Self::SetWell { rack, well, .. } if !cell.grids[&**rack].has(*well) => {
                CorrectionError::NoSuchWell { rack: rack.clone(), well: *well }
            }
            _ => return Ok(()),
        })
    }

    /// The sample whose place it sets, if it names one.
    pub fn sample_moved(&self) -> Option<&Name> {
        match self {
            Self::Put { sample, .. } | Self::NotAt { sample, .. } | Self::Remove { sample } => Some(sample),
            _ => None,
        }
    }

    pub fn as_made_by(&self, by: &str) -> String {
        format!("{by} corrected the ledger: {}.", self.in_words())
    }

    pub fn in_words(&self) -> String {
        match self {
            Self::Put { sample, place: Place::Gripper } => format!("{sample} is in the gripper"),
            Self::Put { sample, place } => format!("{sample} is at {place}"),
            Self::NotAt { sample, place: Place::Gripper } => format!("{sample} is not in the gripper"),
            Self::NotAt { sample, place } => format!("{sample} is not at {place}"),
            Self::Rename { sample, to } => format!("{sample} is now called {to}"),
            Self::Remove { sample } => format!("{sample} has left the cell"),
            Self::Clear { places } => format!("nothing is at {}", text::list(places)),
            Self::Restock { places } => format!("new samples are at {}", text::list(places)),
            Self::Confirm => "every sample is where the ledger has it".into(),
            Self::Refill { rack } => format!("{rack} is refilled"),
            Self::SetWell { rack, well, is_used: true } => format!("{well} of {rack} is used"),
            Self::SetWell { rack, well, is_used: false } => format!("{well} of {rack} is unused"),
            Self::SetTip { tool, is_on: true } => format!("a tip is on the {tool}"),
            Self::SetTip { tool, is_on: false } => format!("no tip is on the {tool}"),
        }
    }
}

impl Deck {
    pub fn correct(&mut self, correction: &Correction, stations: &[Station]) {
        match correction {
            Correction::Put { sample, place } => {
                self.replace(sample, None, |_| true);
                match self.at(place) {
                    // Another sample may be there too only if the place holds many.
                    Slot::Maybe(_) if place.capacity(stations) > 1 => {
                        self.beneath.entry(place.clone()).or_default().push(sample.clone())
                    }
                    Slot::Maybe(_) => self.set(place, Slot::Has(sample.clone())),
                    _ => self.add(place, Slot::Has(sample.clone())),
                }
            }
            Correction::NotAt { sample, place } => self.replace(sample, None, |own| own == place),
            Correction::Rename { sample, to } => self.replace(sample, Some(to), |_| true),
            Correction::Remove { sample } => self.replace(sample, None, |_| true),
            Correction::Clear { places } => self.reset(places, &Slot::Empty),
            Correction::Restock { places } => self.reset(places, &Slot::Unknown),
            Correction::Confirm => self.has_lost_track = false,
            Correction::Refill { rack } => _ = self.racks.remove(rack),
            Correction::SetWell { rack, well, is_used } => {
                self.set_well(rack, *well, if *is_used { WellState::Used } else { WellState::Unused })
            }
            Correction::SetTip { tool, is_on } => {
                self.tip = Some((tool.clone(), if *is_on { Grip::Holding } else { Grip::Empty }))
            }
        }
    }

    /// Records that a person has changed the tool, and has not said what became of a sample or a tip on the old one.
    pub fn change_tool_by_hand(&mut self) {
        self.set(&Place::Gripper, self.at(&Place::Gripper).or(&Slot::Empty));
        self.tip = None;
    }

    fn reset(&mut self, places: &[Place], slot: &Slot) {
        for place in places {
            self.beneath.remove(place);
            self.by_branch.remove(place);
            self.set(place, slot.clone());
        }
    }

    /// Replaces a sample with `other`, or removes it if that is None, at the places for which `is_meant` is true.
    pub(super) fn replace(&mut self, sample: &Name, other: Option<&Name>, is_meant: impl Fn(&Place) -> bool) {
        let places: Vec<Place> = self.places_of(sample).filter(|place| is_meant(place)).cloned().collect();
        let replaced = |own: &Name| if own == sample { other.cloned() } else { Some(own.clone()) };
        for place in &places {
            self.set_beneath(place, self.beneath.get(place).into_iter().flatten().filter_map(replaced).collect());
            let on_top: BTreeSet<Name> = self.at(place).samples().filter_map(replaced).collect();
            match (on_top.first(), self.at(place)) {
                (None, _) => self.uncover(place),
                (Some(only), Slot::Has(_)) => self.set(place, Slot::Has(only.clone())),
                _ => self.set(place, Slot::Maybe(on_top)),
            }
        }
    }
}
