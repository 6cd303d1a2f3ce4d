//! A rack holds tips or vials in a grid of wells. The arm reaches a well by relative moves from the rack's tag.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Direction;

/// Written in place of a well, this asks for the next one that is unused.
pub const NEXT_WELL: &str = "next";

/// A place in a rack. Its row and column count from 0, and it is written as a label such as `A4`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, schemars::JsonSchema,
)]
#[schemars(with = "String")]
pub struct Well {
    pub row: u32,
    pub col: u32,
}

impl Well {
    pub fn from_label(label: &str) -> Option<Self> {
        let mut letters = label.trim().chars();
        let row = letters.next().filter(char::is_ascii_alphabetic)?.to_ascii_uppercase() as u32 - 'A' as u32;
        Some(Self { row, col: letters.as_str().parse::<u32>().ok()?.checked_sub(1)? })
    }
}

/// Reads what `Display` writes.
impl FromStr for Well {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let beyond_z = || {
            let (row, col) = text.strip_prefix("row ")?.split_once(", column ")?;
            let index = |number: &str| u32::try_from(number.parse::<u64>().ok()?.checked_sub(1)?).ok();
            Some(Self { row: index(row)?, col: index(col)? })
        };
        Self::from_label(text).or_else(beyond_z).ok_or("a well is a label such as A4")
    }
}

impl fmt::Display for Well {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let column = u64::from(self.col) + 1;
        match ('A'..='Z').nth(self.row as usize) {
            Some(letter) => write!(formatter, "{letter}{column}"),
            None => write!(formatter, "row {}, column {column}", u64::from(self.row) + 1),
        }
    }
}

/// How many wells a rack has. That is all that the ledger needs to know of it.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct GridSize {
    pub rows: u32,
    pub cols: u32,
}

impl GridSize {
    pub fn has(self, well: Well) -> bool {
        well.row < self.rows && well.col < self.cols
    }

    /// The wells in the order in which they are used: A1, A2 and so on, and then B1.
    pub fn wells(self) -> impl Iterator<Item = Well> {
        let rows = if self.cols == 0 { 0 } else { self.rows };
        (0..rows).flat_map(move |row| (0..self.cols).map(move |col| Well { row, col }))
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Rack {
    pub marker_id: u32,
    pub scan_pose: String,
    #[serde(default)]
    marker_offset: MarkerOffset,
    grid: Grid,
    #[schemars(with = "Vec<serde_json::Value>")]
    moves: Vec<RackMove>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct MarkerOffset {
    x: f64,
    y: f64,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
struct Grid {
    rows: u32,
    cols: u32,
    pitch: Option<f64>,
    row_pitch: Option<f64>,
    col_pitch: Option<f64>,
    row_offset: Option<f64>,
    col_offset: Option<f64>,
    row_direction: Direction,
    col_direction: Direction,
    row_increasing: Option<Direction>,
    col_increasing: Option<Direction>,
}

#[derive(Debug, Clone, Copy)]
enum RackMove {
    Fixed(Direction, f64),
    ToColumn,
    ToRow,
}

impl Rack {
    pub fn rows(&self) -> u32 {
        self.grid.rows
    }

    pub fn cols(&self) -> u32 {
        self.grid.cols
    }

    pub fn last_well(&self) -> Well {
        Well { row: self.rows().saturating_sub(1), col: self.cols().saturating_sub(1) }
    }

    /// The relative moves from the rack's tag into a well and back out. It is None if the grid has no pitch.
    pub fn moves_to(&self, well: Well) -> Option<Vec<(Direction, f64)>> {
        let moves: Option<Vec<_>> = self.moves.iter().map(|entry| self.resolve(*entry, well)).collect();
        Some(moves?.into_iter().flatten().collect())
    }

    /// Works out one move for this well. The outer option is None if the grid has no pitch, and the inner one if the
    /// well needs no offset.
    fn resolve(&self, entry: RackMove, well: Well) -> Option<Option<(Direction, f64)>> {
        let Self { grid, marker_offset: marker, .. } = self;
        let (index, start, pitch, direction, increasing) = match entry {
            RackMove::Fixed(direction, distance) => return Some(Some((direction, distance))),
            RackMove::ToColumn => {
                let start = grid.col_offset.unwrap_or(marker.x.abs());
                (well.col, start, grid.col_pitch, grid.col_direction, grid.col_increasing)
            }
            RackMove::ToRow => {
                let start = grid.row_offset.unwrap_or(marker.y.abs());
                (well.row, start, grid.row_pitch, grid.row_direction, grid.row_increasing)
            }
        };
        let travel = f64::from(index) * pitch.or(grid.pitch)?;
        let offset = if increasing == Some(direction) { start + travel } else { start - travel };
        let distance = (offset.abs() * 1e6).round() / 1e6;
        Some((distance != 0.0).then_some((if offset < 0.0 { direction.opposite() } else { direction }, distance)))
    }
}

// This is written by hand because `untagged` loses the position of an error, and reads the direction `y` as a YAML
// boolean.
impl<'de> Deserialize<'de> for RackMove {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RackMoveVisitor)
    }
}

impl Serialize for RackMove {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(direction, distance) => {
                serde_json::json!({"direction": direction, "distance": distance}).serialize(serializer)
            }
            Self::ToColumn => serializer.serialize_str("column_offset"),
            Self::ToRow => serializer.serialize_str("row_offset"),
        }
    }
}

struct RackMoveVisitor;

impl<'de> Visitor<'de> for RackMoveVisitor {
    type Value = RackMove;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("column_offset, row_offset, or a direction and a distance")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<RackMove, E> {
        match word {
            "column_offset" => Ok(RackMove::ToColumn),
            "row_offset" => Ok(RackMove::ToRow),
            _ => Err(E::invalid_value(de::Unexpected::Str(word), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RackMove, A::Error> {
        #[derive(Deserialize)]
        struct Fixed {
            direction: Direction,
            distance: f64,
        }
        Fixed::deserialize(MapAccessDeserializer::new(map))
            .map(|fixed| RackMove::Fixed(fixed.direction, fixed.distance))
    }
}
