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
    /// A pose, a place of a station without tags, or a place that a step names.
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

    /// Whether it is a taught place for one sample, of a station that is stocked. For a station with tags, `stocked` speaks
    /// only of the simulator.
    pub fn begins_full(&self, stations: &[Station]) -> bool {
        self.station(stations).is_some_and(|it| it.stocked && it.capacity == 1 && !it.taught_poses().is_empty())
    }

    /// The place of a station or of a vision target that a text names, as `rack B3`, `hotplate` or `tag 7` does.
    pub fn find(text: &str, cell: &Cell) -> Option<Self> {
        let of_station = cell.stations.iter().find_map(|station| Some(Self::of(station, station.index_of(text)?)));
        let of_target = || {
            let mut targets = cell.vision_targets.iter().filter(|it| !it.is_for_any_sample());
            targets.find(|it| it.name.eq_ignore_ascii_case(text.trim()))?.marker_id.map(Self::Tag)
        };
        let is_known = |place: &Self| match place {
            Self::Tag(tag) => cell.station_at(*tag).is_some() || cell.vision_target(*tag).is_some(),
            Self::Gripper | Self::Named(_) => false,
        };
        of_station.or_else(of_target).or_else(|| Some(text.trim().into()).filter(is_known))
    }

    /// Reads a place that a person or a setting names, whether or not a station has it.
    pub fn in_cell(text: &str, cell: &Cell) -> Self {
        Self::find(text, cell).unwrap_or_else(|| text.into())
    }

    /// What a step can name: each station, each of its places, and each vision target with a tag of its own.
    pub fn names_in(cell: &Cell) -> impl Iterator<Item = String> {
        let of_several = cell.stations.iter().filter(|station| station.size() > 1);
        let places = of_several.flat_map(|station| (0..station.size()).map(|index| station.place_name(index)));
        let of_stations = cell.stations.iter().map(|station| station.name.clone()).chain(places);
        let targets = cell.vision_targets.iter().filter(|it| !it.is_for_any_sample() && it.marker_id.is_some());
        of_stations.chain(targets.map(|target| target.name.clone()))
    }

    /// Whether it is a station's, a pose, or one of `others`. In a cell without stations, a declared step can put a sample
    /// at a place of any name.
    pub fn is_in(&self, cell: &Cell, others: &[Self]) -> bool {
        match self {
            Self::Named(name) => {
                (cell.stations.is_empty() && cell.has_declared_effects())
                    || self
                        .station(&cell.stations)
                        .is_some_and(|station| station.tags.is_empty() && station.index_of(name).is_some())
                    || cell.poses.contains_key(&**name)
                    || others.contains(self)
            }
            Self::Tag(tag) => cell.has_orchestrator || cell.stations.is_empty() || cell.station_at(*tag).is_some(),
            Self::Gripper => true,
        }
    }

    /// The station's place that this pose was taught at, if this is such a pose.
    pub fn at_pose_in(self, cell: &Cell) -> Self {
        let Self::Named(pose) = &self else { return self };
        let taught_at = |station: &Station| Some(Self::of(station, station.index_of_pose(pose)?));
        cell.stations.iter().find_map(taught_at).unwrap_or(self)
    }

    pub fn of(station: &Station, index: usize) -> Self {
        station.tags.get(index).map_or_else(|| Self::Named(station.place_name(index).into()), |tag| Self::Tag(*tag))
    }

    pub fn all_of(station: &Station) -> Vec<Self> {
        (0..station.size()).map(|index| Self::of(station, index)).collect()
    }

    pub fn station<'a>(&self, stations: &'a [Station]) -> Option<&'a Station> {
        match self {
            Self::Gripper => None,
            Self::Tag(tag) => stations.iter().find(|station| station.tags.contains(tag)),
            Self::Named(name) => {
                stations.iter().find(|station| *station.name == **name || station.index_of(name).is_some())
            }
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
