//! This file simulates how the orchestrator takes a goal, and the actions that several of its steps share.
//!
//! The error texts are the real server's.

use crate::{
    cell::Poses,
    motion::{Reach, outside_limits, reach},
    steps::{SimulatedFailure, Step, Task, World, world::Carried},
};

/// This applies where no description gives a joint's own limits.
const JOINT_LIMIT_DEGREES: f64 = 360.0;

pub fn fail<T>(error: impl Into<String>) -> Result<T, SimulatedFailure> {
    Err(SimulatedFailure { error: error.into() })
}

impl World {
    /// Checks that the goal's start tool is fitted. If no tool is known yet, the start tool is taken to be fitted.
    pub(super) fn begin(&mut self, start_tool: &str) -> Result<(), SimulatedFailure> {
        if !self.cell.tools.contains_key(start_tool) {
            return fail(format!("Unknown gripper: {start_tool}"));
        }
        self.tool.get_or_insert_with(|| start_tool.to_owned());
        self.needs(start_tool)
    }

    pub(super) fn can_plan(&self, task: &Task, poses: &Poses) -> Result<(), SimulatedFailure> {
        for name in task.pose_names() {
            let Some(pose) = self.cell.resolve_pose(name, poses) else {
                return fail(format!("PLANNING_FAILED: no pose named {name}"));
            };
            let is_outside = match self.arm() {
                Some(arm) => outside_limits(arm, pose).is_some(),
                None => pose.iter().any(|angle| angle.abs() > JOINT_LIMIT_DEGREES),
            };
            if pose.len() != self.joints.len() || is_outside {
                return fail(format!("PLANNING_FAILED: {name} is outside the joint limits"));
            }
        }
        Ok(())
    }

    /// The joints along a relative or Cartesian move. It is empty where there is no description to work them out from.
    pub(super) fn way(&self, step: &dyn Step) -> Result<Vec<Vec<f64>>, SimulatedFailure> {
        let Some((tip_move, arm)) = step.tip_move().zip(self.arm()) else { return Ok(Vec::new()) };
        match reach(arm, tip_move, Some(&self.joints), &self.cell.poses) {
            Reach::Straight(path) => Ok(path),
            Reach::Planned(end) => Ok(vec![end]),
            Reach::Unknown | Reach::MissingFrame(_) => Ok(Vec::new()),
            Reach::Unreachable => fail("NO_IK_SOLUTION: the target is out of reach"),
        }
    }

    pub(super) fn needs(&self, tool: &str) -> Result<(), SimulatedFailure> {
        let fitted = self.fitted();
        if fitted == tool {
            Ok(())
        } else {
            fail(format!("EXECUTION_FAILED: this needs {tool}, but {fitted} is fitted"))
        }
    }

    /// Fails unless the tag is on a rack or at a station. If the cell file lists no stations, every tag is in view.
    pub(super) fn see(&self, tag: u32) -> Result<(), SimulatedFailure> {
        let on_rack = self.cell.racks.values().any(|rack| rack.marker_id == tag);
        let is_there = on_rack || self.cell.stations.is_empty() || self.cell.station_at(tag).is_some();
        if is_there { Ok(()) } else { fail(format!("DETECTION_FAILED: tag {tag} was not seen")) }
    }

    pub(super) fn pick(&mut self, tag: Option<u32>) -> Result<(), SimulatedFailure> {
        self.held = None;
        if let Some(tag) = tag {
            self.see(tag)?;
            if self.cell.station_at(tag).is_some() && !self.mark_vacant(tag, true) {
                // The server reports success whether or not anything is held.
                return Ok(());
            }
        }
        let name = tag.map_or("a sample".into(), |tag| format!("the sample from tag {tag}"));
        self.held = Some(Carried { name, is_sample: true });
        Ok(())
    }

    /// Closes the tool, which takes the sample if the arm has gone to one.
    pub(super) fn grasp(&mut self) {
        if self.held.is_none() {
            if let Some(tag) = self.tag_in_reach() {
                self.mark_vacant(tag, true);
            }
            self.held = Some(Carried { name: "a sample".into(), is_sample: true });
        }
    }

    pub(super) fn release(&mut self) {
        if let Some(tag) = self.held.take().and(self.tag_in_reach()) {
            self.mark_vacant(tag, false);
        }
    }

    pub(super) fn place(&mut self, tag: Option<u32>) -> Result<(), SimulatedFailure> {
        tag.map_or(Ok(()), |tag| self.see(tag))?;
        if let Some(tag) = tag.filter(|tag| self.held.is_some() && self.cell.station_at(*tag).is_some())
            && !self.mark_vacant(tag, false)
        {
            return fail(format!("EXECUTION_FAILED: another sample is already at tag {tag}"));
        }
        self.held = None;
        Ok(())
    }
}
