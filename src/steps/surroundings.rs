//! A step's wording depends on more than the step, such as on pose values and the fitted tool.
//! `Surroundings` carries those.

use std::sync::Arc;

use super::StepKind;
use crate::{
    cell::{Cell, Poses},
    text,
};

pub struct Surroundings<'a> {
    pub cell: &'a Cell,
    /// Finds a kind of step by its name, for a step that holds others.
    pub step_kind: fn(&str, &Cell) -> Option<Arc<StepKind>>,
    /// The queue's own poses, which win over the registry's.
    pub own_poses: &'a Poses,
    /// The values of every pose that the plan uses.
    pub used_poses: &'a Poses,
    pub is_simulator: bool,
    /// Whether to leave out what is usual: the angles of the registry's poses, and the tool's default height.
    pub is_brief: bool,
    /// The fitted tool, if the step has a place in the plan.
    pub tool: Option<&'a str>,
    /// Each continuous joint that the step turns, and by how many degrees, if its way is known.
    pub turns: Option<&'a [(usize, f64)]>,
}

impl Surroundings<'_> {
    pub fn pose_values(&self, name: &str) -> Option<String> {
        let cell = self.cell;
        Some(match (self.own_poses.get(name), cell.poses.get(name)) {
            // A pose of the wrong length is an error, and could have thousands of values, so they are only counted.
            (Some(own), _) if own.len() != cell.joints.len() => {
                format!("the queue's own, of {}", text::count(own.len(), "value"))
            }
            (Some(own), registry) if registry != Some(own) => format!("the queue's own {}", cell.pose_in_words(own)),
            (_, Some(_)) if self.is_brief => return None,
            (_, Some(registry)) => cell.pose_in_words(registry),
            _ if cell.planner_states.contains_key(name) => "a state that the cell's planner knows".into(),
            _ => "unknown pose".into(),
        })
    }
}
