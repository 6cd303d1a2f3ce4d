//! A relative move goes in one of these directions, in the flange frame or in `base_link`. Every spelling that the
//! orchestrator accepts is here.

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
    pub const WORDS: [Self; 6] = [Self::Forward, Self::Left, Self::Up, Self::Backward, Self::Right, Self::Down];

    pub fn axis(self) -> glam::DVec3 {
        use Direction::*;
        match self {
            Forward | X => glam::DVec3::X,
            Left | MinusY => glam::DVec3::Y,
            Up | Z => glam::DVec3::Z,
            Backward | MinusX | Right | Y | Down | MinusZ => -self.opposite().axis(),
        }
    }

    /// The direction in `base_link`, where x is forward, y is left and z is up.
    pub fn in_base(self) -> glam::DVec3 {
        if matches!(self, Self::Y | Self::MinusY) { -self.axis() } else { self.axis() }
    }

    /// The plain word for the same direction in the flange frame. Every kind of cell reads those words alike.
    pub fn as_word(self) -> Self {
        Self::WORDS.into_iter().find(|word| word.axis() == self.axis()).unwrap_or(self)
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
