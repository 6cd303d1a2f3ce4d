//! This file reads the keys that only a beambot site's cell file has: its grippers, its camera, and what the camera
//! finds.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    cell::{Cell, Rack, Tool, VisionTarget, vision_entries},
    files::{self, FileError},
    project::Settings,
};

/// The move target that the server's planner always knows.
const PLANNER_HOME: (&str, [f64; 6]) = ("moveit_home", [0.0, -90.0, 0.0, 0.0, 0.0, -180.0]);

#[derive(Deserialize)]
struct OwnKeys {
    grippers: Option<IndexMap<String, Option<Tool>>>,
    vision_targets: Option<KnownRacks>,
    camera: Option<Camera>,
}

/// These two must be racks if they are there. Any other entry is one only if it reads as one.
#[derive(Default, Deserialize)]
struct KnownRacks {
    tip_rack: Option<Rack>,
    vial_rack: Option<Rack>,
}

#[derive(Deserialize)]
struct Camera {
    marker_dictionary: Option<String>,
}

pub fn read(cell: &mut Cell, text: &str, settings: &Settings) -> Result<(), FileError> {
    let path = cell.path.clone();
    let invalid = |cause: &str| FileError::new(&path, cause);
    let keys: OwnKeys = files::parse_yaml(text).map_err(|cause| FileError::new(&path, cause))?;
    let tools = keys.grippers.ok_or_else(|| {
        invalid(
            "grippers is missing. If the cell has only steps of its own, set orchestrator = false in cellpilot.toml",
        )
    })?;
    if cell.joints.is_empty() {
        return Err(invalid("robot.arm_joints lists no joints"));
    }
    if cell.sliding.contains(&true) {
        return Err(invalid("robot.sliding_joints needs orchestrator = false"));
    }
    cell.tools = tools.into_iter().map(|(name, tool)| (name, tool.unwrap_or_default())).collect();
    cell.poses_hold_only_angles = true;
    cell.knows_joint_units = true;
    cell.marker_dictionary = keys.camera.and_then(|camera| camera.marker_dictionary);
    let home = (PLANNER_HOME.0.to_owned(), PLANNER_HOME.1.to_vec());
    cell.planner_states = [home].into_iter().chain(settings.planner_states.clone()).collect();

    let entries = vision_entries(&path, text)?;
    let KnownRacks { tip_rack, vial_rack } = keys.vision_targets.unwrap_or_default();
    let other_racks = entries.iter().map(|(key, entry)| (key.as_str(), Rack::deserialize(entry).ok()));
    let racks = [("tip_rack", tip_rack), ("vial_rack", vial_rack)].into_iter().chain(other_racks);
    cell.racks = racks.filter_map(|(key, rack)| Some((key.to_owned(), rack?))).collect();

    let target = |(key, entry): (&String, &Value)| {
        let read = serde_path_to_error::deserialize::<_, VisionTarget>(entry);
        let mut target = read.map_err(|error| invalid(&format!("vision_targets.{key}.{error}")))?;
        target.name.clone_from(key);
        Ok(target)
    };
    let targets = entries.iter().filter(|(key, entry)| VisionTarget::is_one(key, entry));
    cell.vision_targets = targets.map(target).collect::<Result<_, FileError>>()?;
    Ok(())
}
