//! These steps need no form to be filled in, since the cell gives their values. The palette and the manual controls
//! offer them.

use serde_json::json;

use super::{RawStep, beambot};
use crate::{
    cell::{Cell, Direction},
    project::{Declaration, ParameterKind},
};

/// A move to a pose, by the orchestrator, or else by the first declared step that needs nothing but the pose.
pub fn move_to_pose(cell: &Cell, pose: &str) -> Option<RawStep> {
    if cell.has_orchestrator {
        return Some(beambot::joint_move_to(pose));
    }
    let by = |step: &Declaration| {
        let target = &step.joint_target.as_ref()?.pose;
        let mut others = step.parameters.iter().filter(|(name, _)| *name != target);
        let is_enough =
            step.parameters[target].kind == ParameterKind::Pose && others.all(|(_, it)| it.default.is_some());
        json!({"task_type": step.name, target: pose}).as_object().filter(|_| is_enough).cloned()
    };
    cell.declared.values().find_map(|step| by(step))
}

/// A short straight move of the tool, if the cell has a step for that.
pub fn jog(cell: &Cell, direction: Direction, metres: f64) -> Option<RawStep> {
    cell.has_orchestrator.then(|| beambot::straight_move(direction, metres))
}

/// The step with which the fitted tool grips or releases, if it can.
pub fn grip(cell: &Cell, tool: &str, closes: bool) -> Option<RawStep> {
    let tool = cell.tools.get(tool).filter(|_| cell.has_orchestrator)?;
    if closes { tool.grasp() } else { tool.release() }.map(beambot::set_tool)
}

/// Every step that is ready to add while this tool is fitted.
pub fn ready_steps(cell: &Cell, tool: &str) -> Vec<RawStep> {
    let at_stations = beambot::transfers(cell).filter(|_| cell.has_orchestrator);
    let of_tool = [true, false].into_iter().filter_map(|closes| grip(cell, tool, closes));
    at_stations.chain(of_tool).chain(cell.poses.keys().filter_map(|pose| move_to_pose(cell, pose))).collect()
}
