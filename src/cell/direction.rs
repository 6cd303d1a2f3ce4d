//! A relative move goes in one of these directions, in the flange frame. Every spelling that the cell accepts is here.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Forward,
    Backward,
    Left,
    Right,
    Up,
    Down,
    X,
    Y,
    Z,
    #[serde(rename = "-x")]
    MinusX,
    #[serde(rename = "-y")]
    MinusY,
    #[serde(rename = "-z")]
    MinusZ,
}

impl Direction {
    pub fn axis(self) -> glam::DVec3 {
        use Direction::*;
        match self {
            Forward | X => glam::DVec3::X,
            Left | MinusY => glam::DVec3::Y,
            Up | Z => glam::DVec3::Z,
            Backward | MinusX | Right | Y | Down | MinusZ => -self.opposite().axis(),
        }
    }

    pub fn opposite(self) -> Self {
        use Direction::*;
        match self {
            Forward => Backward,
            Backward => Forward,
            Left => Right,
            Right => Left,
            Up => Down,
            Down => Up,
            X => MinusX,
            MinusX => X,
            Y => MinusY,
            MinusY => Y,
            Z => MinusZ,
            MinusZ => Z,
        }
    }
}

impl fmt::Display for Direction {
    /// Writes the plain word, never the axis, since the cell's `y` is really -Y.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        use Direction::*;
        formatter.write_str(match self {
            Forward | X => "forward",
            Backward | MinusX => "backward",
            Left | MinusY => "left",
            Right | Y => "right",
            Up | Z => "up",
            Down | MinusZ => "down",
        })
    }
}
