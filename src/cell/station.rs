//! A station holds samples at one or more places. The camera finds those by their tags, or else the arm has been taught
//! where they are.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Direction, GridSize, Well};
use crate::project::{Settings, WEEK_SECONDS};

/// The ledger stores a copy, so this is a stored format.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Station {
    pub name: String,
    #[serde(default)]
    pub tags: Vec<u32>,
    pub scan_pose: Option<String>,
    /// The pose in which the tool grips at each place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub poses: Vec<String>,
    pub grid: Option<GridSize>,
    /// The poses at a grid's first place, at the end of its first row, and at the start of its last row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corners: Vec<String>,
    /// How far from a place the tool's straight line to it begins, and in which direction. That is up by default.
    pub approach_mm: Option<f64>,
    pub approach: Option<Approach>,
    /// How far each place lies from its tag, in the tag's frame, or from where it was taught, in `base_link`.
    pub offset_mm: Option<[f64; 3]>,
    /// How many samples each of its places holds. A bin holds many.
    #[serde(default = "one_sample")]
    pub capacity: usize,
    /// A sample that stays here for longer than this raises an alert.
    pub longest_stay_seconds: Option<f64>,
    /// Whether it begins with a sample at each place. A place that holds many is then a supply of samples.
    #[serde(default)]
    pub stocked: bool,
    /// Where each tag's sample lies, in `base_link`. The simulator and the checks use these.
    #[serde(default)]
    pub places: Vec<[f64; 3]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "approach must be a direction such as up or -x, or a list of x, y and z")]
pub enum Approach {
    Named(Direction),
    Along([f64; 3]),
}

fn one_sample() -> usize {
    1
}

impl Station {
    /// The ledger lists every sample in a bin, and is written at every step.
    pub const MAX_CAPACITY: usize = 1000;
    /// A microplate of 384 wells has 16 rows and 24 columns.
    pub const MAX_GRID: GridSize = GridSize { rows: 26, cols: 48 };
    pub const USUAL_APPROACH_MM: f64 = 50.0;

    /// How many places it has.
    pub fn size(&self) -> usize {
        let of_grid = self.grid.map_or(0, |grid| grid.rows as usize * grid.cols as usize);
        of_grid.max(self.tags.len()).max(self.poses.len()).max(1)
    }

    /// What sets a place apart from the station's others, such as `B3` or `2`. It is empty if there are no others.
    pub fn label(&self, index: usize) -> String {
        match self.grid {
            Some(GridSize { cols, .. }) => Well { row: index as u32 / cols, col: index as u32 % cols }.to_string(),
            None if self.size() == 1 => String::new(),
            None => (index + 1).to_string(),
        }
    }

    pub fn place_name(&self, index: usize) -> String {
        format!("{} {}", self.name, self.label(index)).trim_end().to_owned()
    }

    /// The index of the place with this name, in any case of its letters.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        let label = after_name(&self.name, name)?;
        let index = match self.grid {
            _ if label.is_empty() => return (self.size() == 1).then_some(0),
            Some(grid) => {
                Well::from_label(label).filter(|well| grid.has(*well)).map(|it| it.row * grid.cols + it.col)?
            }
            None => label.parse::<u32>().ok()?.checked_sub(1)?,
        };
        Some(index as usize).filter(|index| *index < self.size())
    }

    /// The whole name of a place that is written as `b3` or as `rack B3`. It does not know whether there is one.
    pub fn place_named(station: &str, written: &str) -> Option<String> {
        match after_name(station, written).unwrap_or(written.trim()) {
            "" if !written.trim().is_empty() => Some(station.into()),
            label if let Ok(number) = label.parse::<u32>() => Some(format!("{station} {number}")),
            label => Well::from_label(label).map(|well| format!("{station} {well}")),
        }
    }

    pub fn taught_poses(&self) -> &[String] {
        if self.poses.is_empty() { &self.corners } else { &self.poses }
    }

    /// The index of the place at which each of `taught_poses` is taught.
    pub fn taught_places(&self) -> Vec<usize> {
        match self.grid.filter(|_| !self.corners.is_empty()) {
            Some(GridSize { rows, cols }) => [0, cols - 1, (rows - 1) * cols].map(|index| index as usize).into(),
            None => (0..self.poses.len()).collect(),
        }
    }

    pub fn index_of_pose(&self, pose: &str) -> Option<usize> {
        Some(self.taught_places()[self.taught_poses().iter().position(|own| own == pose)?])
    }

    /// From a place to where its approach begins, in metres.
    pub fn way_out(&self) -> DVec3 {
        let direction = match self.approach {
            Some(Approach::Named(direction)) => direction.in_base(),
            Some(Approach::Along(axis)) => DVec3::from(axis).normalize(),
            None => DVec3::Z,
        };
        direction * self.approach_mm.unwrap_or(Self::USUAL_APPROACH_MM) / 1e3
    }

    /// Its offset in metres.
    pub fn offset(&self) -> DVec3 {
        DVec3::from(self.offset_mm.unwrap_or_default()) / 1e3
    }

    pub fn check(&self, others: &[Self]) -> Result<(), String> {
        let clashes = |other: &Self| {
            let is_taught = !self.taught_poses().is_empty() || !other.taught_poses().is_empty();
            is_taught
                && (other.name.eq_ignore_ascii_case(&self.name)
                    || other.index_of(&self.name).or(self.index_of(&other.name)).is_some())
        };
        let is_reserved = !self.taught_poses().is_empty() && ["gripper", "tag"].contains(&self.name.as_str());
        let require = |holds: bool, cause: &str| if holds { Ok(()) } else { Err(cause.to_owned()) };
        let ways = [&self.poses, &self.corners].map(|poses| usize::from(!poses.is_empty()));
        require(!self.name.trim().is_empty(), "it needs a name")?;
        require(!is_reserved && !others.iter().any(clashes), "another station or place has its name")?;
        require(
            ways[0] + ways[1] + usize::from(!self.tags.is_empty()) <= 1,
            "it can have only one of tags, poses and corners",
        )?;
        if let Some(GridSize { rows, cols }) = self.grid {
            let GridSize { rows: most_rows, cols: most_cols } = Self::MAX_GRID;
            let is_in_range = (1..=most_rows).contains(&rows) && (1..=most_cols).contains(&cols);
            require(is_in_range, &format!("its grid must have 1 to {most_rows} rows and 1 to {most_cols} cols"))?;
            let is_filled = self.corners.len() == 3 || self.tags.len() == (rows * cols) as usize;
            require(is_filled, "a grid needs three corners, or a tag for each of its places")?;
        }
        require(self.corners.is_empty() || self.grid.is_some(), "corners need a grid")?;
        require(
            self.approach_mm.is_none_or(|mm| (1.0..=1000.0).contains(&mm)),
            "its approach_mm must be from 1 to 1000",
        )?;
        require(self.way_out().is_finite(), "its approach must be a direction")?;
        require(self.offset().abs().cmple(DVec3::splat(0.5)).all(), "its offset_mm must be within 500")?;
        require(
            self.places.is_empty() || self.places.len() == self.tags.len(),
            "its places must be one for each of its tags",
        )?;
        require(
            (1..=Self::MAX_CAPACITY).contains(&self.capacity),
            &format!("its capacity must be from 1 to {}", Self::MAX_CAPACITY),
        )?;
        let is_stay = |seconds: f64| seconds > 0.0 && seconds <= WEEK_SECONDS;
        require(
            self.longest_stay_seconds.is_none_or(is_stay),
            "its longest_stay_seconds must be above 0 and at most a week",
        )
    }
}

/// What follows the station's name in a place's name. It is None if the place is of another station.
fn after_name<'a>(station: &str, place: &'a str) -> Option<&'a str> {
    let (start, rest) = place.trim().split_at_checked(station.len())?;
    (start.eq_ignore_ascii_case(station) && (rest.is_empty() || rest.starts_with(' '))).then(|| rest.trim())
}

/// Joins the cell file's stations with those of the settings, and adds up how far each has been moved.
pub(super) fn all_stations(mut stations: Vec<Station>, settings: &Settings) -> Result<Vec<Station>, String> {
    for written in &settings.stations {
        let station = serde_path_to_error::deserialize(written);
        stations.push(station.map_err(|error| format!("[[stations]] in cellpilot.toml: {error}"))?);
    }
    for moved in &settings.station_moves {
        let station = stations.iter_mut().find(|it| it.name == moved.station && !it.taught_poses().is_empty());
        let station = station.ok_or_else(|| {
            format!("[[station_moves]] in cellpilot.toml names {}, which is no taught station", moved.station)
        })?;
        // Rounding keeps 0.1 and 0.2 from adding up to 0.30000000000000004.
        let sum = DVec3::from(station.offset_mm.unwrap_or_default()) + DVec3::from(moved.mm);
        station.offset_mm = Some(((sum * 1e6).round() / 1e6).into());
    }
    for (index, station) in stations.iter().enumerate() {
        station.check(&stations[..index]).map_err(|cause| format!("the station {}: {cause}", station.name))?;
    }
    Ok(stations)
}
