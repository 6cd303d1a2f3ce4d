//! This file reads the keys of the cell file that every kind of cell has, and the pose registry. Keys meant for the
//! robot side, `robot.ip` among them, are never read.

use super::station::all_stations;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Cell, GridSize, NO_TOOL, QuickMap, Station, TagPlace, Tool, geometry::GeometrySources, paths::locate, read_poses,
    sources::XacroArguments,
};
use crate::{
    files::{self, FileError},
    project::Settings,
};

#[derive(Deserialize)]
struct CellFile {
    name: Option<String>,
    /// This is another key for the name.
    beamline: Option<String>,
    poses_file: Option<PathBuf>,
    scene_file: Option<PathBuf>,
    #[serde(default)]
    robot: RobotSection,
    cellpilot: Option<OwnSection>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RobotSection {
    urdf_file: Option<PathBuf>,
    tip_frame: Option<String>,
    arm_joints: Vec<String>,
    sliding_joints: Option<Vec<String>>,
    srdf_file: Option<PathBuf>,
    xacro_args: XacroArguments,
    velocity_scaling: Option<f64>,
    description_package: Option<String>,
}

/// The entries under `vision_targets`. Any with a grid is a rack. Some belong to the robot side, and can be of any
/// form.
pub fn vision_entries(path: &Path, text: &str) -> Result<IndexMap<String, serde_json::Value>, FileError> {
    #[derive(Deserialize)]
    struct Entries {
        vision_targets: Option<IndexMap<String, serde_json::Value>>,
    }
    let entries: Entries = files::parse_yaml_1_2(text).map_err(|cause| FileError::new(path, cause))?;
    Ok(entries.vision_targets.unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OwnSection {
    simulator_tool: Option<String>,
    stations: Vec<Station>,
    tag_places: Vec<TagPlace>,
}

impl Cell {
    /// The cell has a bare wrist and no geometry so far. Its kind adds to it, and then `finish_loading` follows.
    pub fn with_common_keys(path: &Path, text: &str, settings: &Settings) -> Result<Self, FileError> {
        let file: CellFile = files::parse_yaml(text).map_err(|cause| FileError::new(path, cause))?;
        let invalid = |cause: &str| Err(FileError::new(path, cause));
        let velocity_scaling = file.robot.velocity_scaling.unwrap_or(0.2);
        let own = file.cellpilot.unwrap_or_default();
        let bare_wrist = Tool { urdf_file: file.robot.urdf_file, tip_frame: file.robot.tip_frame, ..Tool::default() };
        let has_arm = settings.arm.is_some() || settings.steps.values().any(|step| step.joint_target.is_some());
        if has_arm && file.robot.arm_joints.is_empty() {
            return invalid("robot.arm_joints lists no joints");
        }
        let sliding_joints = file.robot.sliding_joints.clone().unwrap_or_default();
        if sliding_joints.iter().any(|name| !file.robot.arm_joints.contains(name)) {
            return invalid("robot.sliding_joints must be among robot.arm_joints");
        }
        if !own.tag_places.iter().all(|it| [3, 6].contains(&it.at.len()) && it.at.iter().all(|it| it.is_finite())) {
            return invalid("each of cellpilot.tag_places needs x, y and z, which roll, pitch and yaw may follow");
        }
        if !(velocity_scaling > 0.0 && velocity_scaling <= 1.0) {
            return invalid("robot.velocity_scaling must be above 0 and at most 1");
        }
        let stations = all_stations(own.stations, settings).map_err(|cause| FileError::new(path, cause))?;

        let path = std::path::absolute(path).map_err(|error| FileError::new(path, error))?;
        let poses_path = file.poses_file.map(|name| locate(&path, "poses_file", &name)).transpose()?;
        let grid = |(key, target): (&String, &serde_json::Value)| {
            Some((key.clone(), GridSize::deserialize(target.get("grid")?).ok()?))
        };
        let grids = vision_entries(&path, text)?.iter().filter_map(grid).collect();
        let name_in_format_6 =
            file.beamline.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
        let name = file.name.unwrap_or_else(|| name_in_format_6.clone());
        let of_gripper = [true, false].into_iter().filter_map(|closes| settings.gripper.as_ref()?.server(closes));
        let device_servers = settings.arm.iter().map(|arm| arm.server()).chain(of_gripper);
        Ok(Self {
            name_in_format_6,
            arms: QuickMap::default(),
            scene: [].into(),
            has_scene: false,
            geometry_notices: Vec::new(),
            unreadable_geometry: Vec::new(),
            unchecked: Default::default(),
            marker_dictionary: None,
            geometry_sources: GeometrySources {
                scene_file: file.scene_file,
                package: file.robot.description_package,
                srdf_file: file.robot.srdf_file,
                xacro_args: file.robot.xacro_args,
            },
            step_times: Default::default(),
            id: name.clone(),
            name,
            sliding: file.robot.arm_joints.iter().map(|name| sliding_joints.contains(name)).collect(),
            poses_hold_only_angles: false,
            knows_joint_units: file.robot.sliding_joints.is_some(),
            joints: file.robot.arm_joints,
            velocity_scaling,
            tools: QuickMap::from_iter([(NO_TOOL.to_owned(), bare_wrist)]),
            has_orchestrator: settings.has_orchestrator(),
            rehearsed: Default::default(),
            declared: settings.steps.iter().map(|(name, step)| (name.clone(), step.clone().into())).collect(),
            arm_settings: settings.arm.clone(),
            gripper: settings.gripper.clone(),
            device_servers: device_servers.map(|it| (it.name.clone(), it.into())).collect(),
            signals: settings.signals.clone(),
            poses: poses_path.as_deref().map(read_poses).transpose()?.unwrap_or_default(),
            poses_path,
            planner_states: Default::default(),
            procedure: settings.procedure.clone(),
            stations,
            tag_places: own.tag_places,
            simulator_tool: own.simulator_tool,
            vision_targets: Vec::new(),
            grids,
            racks: IndexMap::new(),
            path,
        })
    }

    /// Reads the geometry, now that the tools are known.
    pub fn finish_loading(mut self) -> Result<Self, FileError> {
        if self.simulator_tool.as_ref().is_some_and(|tool| !self.tools.contains_key(tool)) {
            return Err(FileError::new(&self.path, "cellpilot.simulator_tool is not one of the grippers"));
        }
        self.load_geometry(None);
        self.knows_joint_units |= self.any_arm().is_some() || self.tools.values().all(|tool| tool.urdf_file.is_none());
        if let Some(arm) = self.any_arm() {
            self.sliding = (0..self.joints.len()).map(|joint| self.slides(joint) || arm.slides(joint)).collect();
        }
        if let Some(arm) = self.arm_settings.as_ref().filter(|_| !self.declared.contains_key("move")) {
            self.declared.shift_insert(0, "move".into(), arm.move_step(&self.sliding).into());
        }
        Ok(self)
    }
}
