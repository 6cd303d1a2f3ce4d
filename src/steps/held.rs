//! `HeldItems` says what is on the wrist: the tool, and the sample or tip on it.
//!
//! A plan follows this from step to step, and each step says how it changes it.

use std::sync::Arc;

use glam::DVec3;

pub use crate::deck::Grip;
use crate::{cell::Cell, deck::Place};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldItems {
    pub tool: Arc<str>,
    pub sample: Grip,
    pub tip: Grip,
}

impl HeldItems {
    pub fn with_tool(tool: &str) -> Self {
        Self { tool: tool.into(), sample: Grip::Unknown, tip: Grip::Unknown }
    }
}

/// The context that a step is given when it is asked what it does to the deck.
pub struct HandlingContext<'a> {
    pub cell: &'a Cell,
    pub held: &'a HeldItems,
    pub near: Option<Near<'a>>,
}

/// The tag that the arm last went to, or the pose at which it stands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Near<'a> {
    /// The tag, and how far the flange has since moved from the sample's place, in metres in the flange frame.
    Tag(u32, DVec3),
    Pose(&'a str),
}

impl Near<'_> {
    /// The place at which the tool would grip or release. It is None if the tool is too far beside or above the tag.
    pub fn place(self) -> Option<Place> {
        const MOST_METRES_ASIDE: f64 = 0.05;
        const MOST_METRES_BACK: f64 = 0.03;
        match self {
            Self::Tag(tag, moved) => {
                (moved.y.hypot(moved.z) <= MOST_METRES_ASIDE && moved.x >= -MOST_METRES_BACK).then_some(Place::Tag(tag))
            }
            Self::Pose(pose) => Some(Place::Named(pose.into())),
        }
    }
}
