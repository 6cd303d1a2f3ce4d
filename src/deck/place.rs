//! A place is anywhere that can hold a sample.

use std::{convert::Infallible, fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Name, Whereabouts};
use crate::cell::{Cell, Station};

#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, schemars::JsonSchema,
)]
#[schemars(with = "String")]
pub enum Place {
    Gripper,
    Tag(u32),
    /// A pose, a station without tags, or a place that a step names.
    Named(Name),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Gripper => formatter.write_str("gripper"),
            Self::Tag(tag) => write!(formatter, "tag {tag}"),
            Self::Named(name) => formatter.write_str(name),
        }
    }
}

impl FromStr for Place {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::from(text))
    }
}

impl From<&str> for Place {
    fn from(text: &str) -> Self {
        match text.strip_prefix("tag ").and_then(|tag| tag.parse().ok()) {
            Some(tag) => Self::Tag(tag),
            None if text == "gripper" => Self::Gripper,
            None => Self::Named(text.into()),
        }
    }
}

impl Place {
    /// Whether it is a stocked place for many samples, which never counts as empty.
    pub fn is_supply(&self, stations: &[Station]) -> bool {
        self.station(stations).is_some_and(|station| station.stocked && station.capacity > 1)
    }

    /// Reads a place that a person or a setting names. A station with a single tag can go by its name.
    pub fn in_cell(text: &str, cell: &Cell) -> Self {
        let station = cell.stations.iter().find(|station| station.name == text && station.tags.len() == 1);
        station.map_or_else(|| text.into(), |station| Self::Tag(station.tags[0]))
    }

    pub fn all_of(station: &Station) -> Vec<Self> {
        let named = station.tags.is_empty().then(|| station.name.as_str().into());
        station.tags.iter().copied().map(Self::Tag).chain(named).collect()
    }

    pub fn station<'a>(&self, stations: &'a [Station]) -> Option<&'a Station> {
        match self {
            Self::Gripper => None,
            Self::Tag(tag) => stations.iter().find(|station| station.tags.contains(tag)),
            Self::Named(name) => stations.iter().find(|station| *station.name == **name),
        }
    }

    /// How many samples it holds.
    pub fn capacity(&self, stations: &[Station]) -> usize {
        self.station(stations).map_or(1, |station| station.capacity)
    }

    /// The place with its station, as in "hotplate (tag 30)".
    pub fn label(&self, stations: &[Station]) -> String {
        match (self, self.station(stations)) {
            (Self::Tag(_), Some(station)) => format!("{} ({self})", station.name),
            _ => self.to_string(),
        }
    }

    /// The place as it follows "is" in a sentence.
    pub fn phrase(&self, stations: &[Station]) -> String {
        if *self == Self::Gripper { "in the gripper".into() } else { format!("at {}", self.label(stations)) }
    }
}

impl Whereabouts {
    pub fn in_words(&self, stations: &[Station]) -> String {
        let places = self.places().iter().map(|place| place.phrase(stations)).collect::<Vec<_>>().join(" or ");
        match self {
            Self::At(_) => places,
            Self::InDoubt(_) => format!("perhaps {places}"),
            Self::Unknown => "at no known place".into(),
        }
    }
}
