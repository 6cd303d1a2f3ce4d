//! The [`Deck`] is what the cell is believed to hold: the sample at each place, the used wells of each rack, and the
//! tip. The cell cannot see any of this, so it is worked out from what steps have done and what people have said.
//!
//! A step changes the deck through its [`Handling`]s, and a person through a [`Correction`]. The checks of a plan and
//! the ledger of a run use the same functions, so what is predicted is what gets recorded. Nothing here does I/O.

mod branches;
mod correction;
mod fault;
mod footprint;
mod handling;
mod place;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use correction::{Correction, CorrectionError};
pub use fault::Fault;
pub use footprint::{DeckPart, Footprint};
pub use handling::Handling;
pub use place::Place;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell::Well;

/// The name of a sample or of a rack.
pub type Name = Arc<str>;

/// This is a stored format, as are the types within it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Deck {
    places: BTreeMap<Place, Slot>,
    /// The further samples of a place that holds many, oldest first. The place's slot has the last that was put there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    beneath: BTreeMap<Place, Vec<Name>>,
    /// The wells that are not known to be unused.
    racks: BTreeMap<Name, BTreeMap<Well, WellState>>,
    /// The name of a tool, and whether that tool has a tip on.
    tip: Option<(Name, Grip)>,
    /// The tool has gripped where the ledger cannot follow, so it may have moved any sample.
    has_lost_track: bool,
    /// The places at which a branch decides what is there. Only a predicted deck has any.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    by_branch: BTreeSet<Place>,
    #[serde(skip)]
    names: NameCounts,
}

/// Counts the places at which each sample is or may be, so that a long plan need not search every place for each new
/// sample. It is built when first needed. It is only an index, so it plays no part in comparing decks.
#[derive(Debug, Clone, Default, Eq)]
struct NameCounts(Option<foldhash::HashMap<Name, usize>>);

impl PartialEq for NameCounts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a place holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// No step or person has said what is there.
    #[default]
    Unknown,
    Empty,
    Has(Name),
    /// It is in doubt: it holds one of these samples, or none.
    Maybe(BTreeSet<Name>),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WellState {
    #[default]
    Unused,
    Used,
    InDoubt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grip {
    /// No step has shown what is held. Sites split their work over several queues, so a queue may start
    /// with something held.
    Unknown,
    Empty,
    Holding,
    /// A step that takes or leaves something broke off part way.
    InDoubt,
}

/// Where a sample is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    At(Place),
    /// It is at one of these places, or it was dropped.
    InDoubt(Vec<Place>),
    /// It was let go where the ledger cannot follow.
    #[default]
    Unknown,
}

impl Slot {
    /// The samples that are or may be there.
    pub fn samples(&self) -> impl Iterator<Item = &Name> {
        let (one, several) = match self {
            Self::Has(sample) => (Some(sample), None),
            Self::Maybe(samples) => (None, Some(samples)),
            Self::Unknown | Self::Empty => (None, None),
        };
        one.into_iter().chain(several.into_iter().flatten())
    }

    pub fn grip(&self) -> Grip {
        match self {
            Self::Unknown => Grip::Unknown,
            Self::Empty => Grip::Empty,
            Self::Has(_) => Grip::Holding,
            Self::Maybe(_) => Grip::InDoubt,
        }
    }

    /// The slot for a place that holds either this or `other`, when it is not known which.
    fn or(&self, other: &Self) -> Self {
        let samples: BTreeSet<Name> = self.samples().chain(other.samples()).cloned().collect();
        match samples.is_empty() {
            _ if self == other => self.clone(),
            true => Self::Unknown,
            false => Self::Maybe(samples),
        }
    }
}

impl Deck {
    pub fn at(&self, place: &Place) -> &Slot {
        self.places.get(place).unwrap_or(&Slot::Unknown)
    }

    /// The places of which something is known.
    pub fn places(&self) -> impl Iterator<Item = (&Place, &Slot)> {
        self.places.iter()
    }

    pub fn well(&self, rack: &str, well: Well) -> WellState {
        self.racks.get(rack).and_then(|wells| wells.get(&well)).copied().unwrap_or_default()
    }

    /// The wells of a rack that are in this state, which must not be `Unused`.
    pub fn wells(&self, rack: &str, state: WellState) -> impl Iterator<Item = Well> {
        self.racks.get(rack).into_iter().flatten().filter(move |(_, own)| **own == state).map(|(well, _)| *well)
    }

    /// The racks that have a well which is used or in doubt.
    pub fn racks(&self) -> impl Iterator<Item = &Name> {
        self.racks.keys()
    }

    pub fn tip_on(&self, tool: &str) -> Grip {
        self.tip.as_ref().filter(|(own, _)| **own == *tool).map_or(Grip::Unknown, |(_, grip)| *grip)
    }

    /// The name of a tool and whether it has a tip on, if anything is known about a tip.
    pub fn tip(&self) -> Option<(&Name, Grip)> {
        self.tip.as_ref().map(|(tool, grip)| (tool, *grip))
    }

    /// The tool whose tip is in doubt, if there is one.
    pub fn tip_in_doubt(&self) -> Option<&Name> {
        self.tip.as_ref().filter(|(_, grip)| *grip == Grip::InDoubt).map(|(tool, _)| tool)
    }

    pub fn has_lost_track(&self) -> bool {
        self.has_lost_track
    }

    /// The samples that are or may be at a place, oldest first.
    pub fn samples_at<'a>(&'a self, place: &Place) -> impl Iterator<Item = &'a Name> + use<'a> {
        self.beneath.get(place).into_iter().flatten().chain(self.at(place).samples())
    }

    /// The places where this sample is or may be.
    pub fn places_of<'a>(&'a self, sample: &'a str) -> impl Iterator<Item = &'a Place> {
        let on_top = self.places.iter().filter(move |(_, slot)| slot.samples().any(|own| **own == *sample));
        let beneath = self.beneath.iter().filter(move |(_, samples)| samples.iter().any(|own| **own == *sample));
        on_top.map(|(place, _)| place).chain(beneath.map(|(place, _)| place))
    }

    pub fn whereabouts(&self) -> BTreeMap<Name, Whereabouts> {
        let mut found = BTreeMap::new();
        for (place, samples) in &self.beneath {
            found.extend(samples.iter().map(|sample| (sample.clone(), Whereabouts::At(place.clone()))));
        }
        for (place, slot) in &self.places {
            for sample in slot.samples() {
                match (slot, found.entry(sample.clone()).or_default()) {
                    (Slot::Has(_), whereabouts) => *whereabouts = Whereabouts::At(place.clone()),
                    (_, Whereabouts::InDoubt(places)) => places.push(place.clone()),
                    (_, whereabouts) => *whereabouts = Whereabouts::InDoubt(vec![place.clone()]),
                }
            }
        }
        found
    }

    pub fn has_sample(&self, sample: &str) -> bool {
        self.places_of(sample).next().is_some()
    }

    fn set(&mut self, place: &Place, slot: Slot) {
        if let Some(counts) = &mut self.names.0 {
            slot.samples().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
            for name in self.places.get(place).into_iter().flat_map(Slot::samples) {
                if counts.get_mut(name).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
                    counts.remove(name);
                }
            }
        }
        match slot {
            Slot::Unknown => self.places.remove(place),
            slot => self.places.insert(place.clone(), slot),
        };
    }

    fn is_name_taken(&mut self, name: &str) -> bool {
        const MOST_PLACES_SEARCHED: usize = 100;
        if self.places.len() <= MOST_PLACES_SEARCHED {
            return self.has_sample(name);
        }
        let counts = self.names.0.get_or_insert_with(|| {
            let mut counts = foldhash::HashMap::default();
            self.places.values().flat_map(Slot::samples).for_each(|name| *counts.entry(name.clone()).or_default() += 1);
            counts
        });
        counts.contains_key(name) || self.beneath.values().flatten().any(|own| **own == *name)
    }

    fn set_beneath(&mut self, place: &Place, samples: Vec<Name>) {
        _ = if samples.is_empty() { self.beneath.remove(place) } else { self.beneath.insert(place.clone(), samples) };
    }

    /// Puts something at a place. A sample that is there stays, beneath it.
    fn add(&mut self, place: &Place, slot: Slot) {
        let there = self.at(place).clone();
        if let Slot::Has(sample) = &there {
            self.beneath.entry(place.clone()).or_default().push(sample.clone());
        }
        self.set(place, if matches!(there, Slot::Maybe(_)) { slot.or(&there) } else { slot });
    }

    /// Empties a place's slot. The sample beneath, if there is one, comes to the top.
    fn uncover(&mut self, place: &Place) {
        let mut beneath = self.beneath.remove(place).unwrap_or_default();
        self.set(place, beneath.pop().map_or(Slot::Empty, Slot::Has));
        self.set_beneath(place, beneath);
    }

    /// Updates a place for when either this deck or `other` could be right. Samples that they disagree on become
    /// doubtful.
    fn merge(&mut self, place: &Place, other: &Self) {
        if self.agrees_on(&DeckPart::Place(place.clone()), other) {
            return;
        }
        let [own, others] = [&*self, other].map(|deck| Vec::from_iter(deck.samples_at(place).cloned()));
        let certain = |deck: &Self| {
            deck.beneath.get(place).map_or(0, Vec::len) + usize::from(matches!(deck.at(place), Slot::Has(_)))
        };
        let common =
            own.iter().zip(&others).take(certain(self).min(certain(other))).take_while(|(a, b)| a == b).count();
        let uncertain: BTreeSet<Name> = own[common..].iter().chain(&others[common..]).cloned().collect();
        self.set_beneath(place, own[..common].to_vec());
        self.set(place, if uncertain.is_empty() { Slot::Unknown } else { Slot::Maybe(uncertain) });
    }

    fn set_well(&mut self, rack: &Name, well: Well, state: WellState) {
        let wells = self.racks.entry(rack.clone()).or_default();
        _ = if state == WellState::Unused { wells.remove(&well) } else { wells.insert(well, state) };
        if wells.is_empty() {
            self.racks.remove(rack);
        }
    }
}

impl Whereabouts {
    /// The places where the sample is or may be.
    pub fn places(&self) -> &[Place] {
        match self {
            Self::At(place) => std::slice::from_ref(place),
            Self::InDoubt(places) => places,
            Self::Unknown => &[],
        }
    }
}
