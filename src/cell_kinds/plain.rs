//! A plain cell has no server of a known kind. Its robot steps are those that its settings declare, and those that
//! `[arm]` and `[gripper]` give it.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::interface::CellKind;
use crate::{
    cell::{Cell, Direction},
    deck::Place,
    files::{self, FileError},
    project::{Declaration, ParameterKind, Settings},
    steps::{Problem, RawStep, StepPart, stations},
};

pub struct Plain;

#[derive(Deserialize)]
struct RefusedKeys {
    grippers: Option<IgnoredAny>,
}

impl CellKind for Plain {
    fn read_own_keys(&self, cell: &mut Cell, text: &str, _: &Settings) -> Result<(), FileError> {
        let keys: RefusedKeys = files::parse_yaml(text).map_err(|cause| FileError::new(&cell.path, cause))?;
        let cause = "it has grippers, which need the orchestrator that cellpilot.toml turns off";
        keys.grippers.map_or(Ok(()), |_| Err(FileError::new(&cell.path, cause)))
    }

    fn simulated_errors(&self) -> &'static [&'static str] {
        &["A rehearsed fault"]
    }

    /// The move is made by the first declared step that needs nothing but the pose.
    fn move_to_pose(&self, cell: &Cell, pose: &str) -> Option<RawStep> {
        let by = |step: &Declaration| {
            let target = &step.joint_target.as_ref()?.pose;
            let mut others = step.parameters.iter().filter(|(name, _)| *name != target);
            let is_enough =
                step.parameters[target].kind == ParameterKind::Pose && others.all(|(_, it)| it.default.is_some());
            json!({"task_type": step.name, target: pose}).as_object().filter(|_| is_enough).cloned()
        };
        cell.declared.values().find_map(|step| by(step))
    }

    fn visit(&self, cell: &Cell, place: &Place, takes: bool) -> Result<Vec<StepPart>, Problem> {
        stations::visit_parts(cell, place, takes)
    }

    fn jog(&self, cell: &Cell, direction: Direction, metres: f64) -> Option<RawStep> {
        (cell.arm_settings.is_some() && !cell.declared.contains_key("shift"))
            .then(|| stations::shift_step(direction, metres))
    }

    fn jog_directions(&self) -> (Direction, &'static str) {
        (Direction::Up, "These are the directions of the robot's base: forward is its x, and left its y.")
    }

    fn grip(&self, cell: &Cell, _tool: &str, closes: bool) -> Option<RawStep> {
        let (gripper, name) = (cell.gripper.as_ref()?, if closes { "grip" } else { "release" });
        let built_in = || json!({"task_type": name}).as_object().cloned();
        if cell.declared.contains_key(name) { gripper.declared_step(closes) } else { built_in() }
    }
}
