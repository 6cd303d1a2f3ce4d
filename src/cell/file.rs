//! `Cell::load` reads the cell file and its pose registry. Keys meant for the robot side, `robot.ip` among
//! them, are never read.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Cell, GridSize, NO_TOOL, QuickMap, Rack, Station, TagPlace, Tool, VisionTarget, geometry::GeometrySources,
    paths::locate, read_poses, sources::XacroArguments,
};
use crate::{
    files::{self, FileError},
    project::{Settings, WEEK_SECONDS},
};

/// The ledger lists every sample in a bin, and is written at every step.
const MAX_CAPACITY: usize = 1000;

#[derive(Deserialize)]
struct CellFile {
    name: Option<String>,
    /// This is what a beambot site's file calls the name.
    beamline: Option<String>,
    poses_file: Option<PathBuf>,
    scene_file: Option<PathBuf>,
    #[serde(default)]
    robot: RobotSection,
    grippers: Option<IndexMap<String, Option<Tool>>>,
    vision_targets: Option<VisionTargets>,
    camera: Option<CameraSection>,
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

#[derive(Default, Deserialize)]
struct VisionTargets {
    tip_rack: Option<Rack>,
    vial_rack: Option<Rack>,
}

/// Any entry with a grid is a rack, and one with an offset is a `VisionTarget`. The others belong to the robot side, and can be of any form.
#[derive(Deserialize)]
struct AnyTargets {
    vision_targets: Option<IndexMap<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct CameraSection {
    marker_dictionary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OwnSection {
    simulator_tool: Option<String>,
    stations: Vec<Station>,
    tag_places: Vec<TagPlace>,
}

impl Cell {
    pub fn load(path: &Path, settings: &Settings) -> Result<Self, FileError> {
        let (file, AnyTargets { vision_targets }): (CellFile, _) = files::read_with(path, |text| {
            files::parse_yaml(text).and_then(|file| Ok((file, files::parse_yaml_1_2(text)?)))
        })?;
        let invalid = |cause: &str| Err(FileError::new(path, cause));
        let velocity_scaling = file.robot.velocity_scaling.unwrap_or(0.2);
        let own = file.cellpilot.unwrap_or_default();
        let has_orchestrator = settings.has_orchestrator();
        let tools: QuickMap<_, _> = match (file.grippers, has_orchestrator) {
            (Some(tools), true) => tools.into_iter().map(|(name, tool)| (name, tool.unwrap_or_default())).collect(),
            (None, false) => {
                let (urdf_file, tip_frame) = (file.robot.urdf_file, file.robot.tip_frame);
                QuickMap::from_iter([(NO_TOOL.to_owned(), Tool { urdf_file, tip_frame, ..Tool::default() })])
            }
            (None, true) => {
                return invalid(
                    "grippers is missing. If the cell has only steps of its own, set orchestrator = false in cellpilot.toml",
                );
            }
            (Some(_), false) => {
                return invalid("it has grippers, which need the orchestrator that cellpilot.toml turns off");
            }
        };
        let has_arm = has_orchestrator || settings.steps.values().any(|step| step.joint_target.is_some());
        if has_arm && file.robot.arm_joints.is_empty() {
            return invalid("robot.arm_joints lists no joints");
        }
        let sliding_joints = file.robot.sliding_joints.clone().unwrap_or_default();
        if sliding_joints.iter().any(|name| has_orchestrator || !file.robot.arm_joints.contains(name)) {
            return invalid("robot.sliding_joints must be among robot.arm_joints, and needs orchestrator = false");
        }
        if !own.tag_places.iter().all(|it| [3, 6].contains(&it.at.len()) && it.at.iter().all(|it| it.is_finite())) {
            return invalid("each of cellpilot.tag_places needs x, y and z, which roll, pitch and yaw may follow");
        }
        if !(velocity_scaling > 0.0 && velocity_scaling <= 1.0) {
            return invalid("robot.velocity_scaling must be above 0 and at most 1");
        }
        if own.simulator_tool.as_ref().is_some_and(|tool| !tools.contains_key(tool)) {
            return invalid("cellpilot.simulator_tool is not one of the grippers");
        }

        if own.stations.iter().any(|it| !it.places.is_empty() && it.places.len() != it.tags.len()) {
            return invalid("a station's places must be one for each of its tags");
        }

        if !own.stations.iter().all(|station| (1..=MAX_CAPACITY).contains(&station.capacity)) {
            return invalid(&format!("a station's capacity must be from 1 to {MAX_CAPACITY}"));
        }
        let is_stay = |seconds: &f64| *seconds > 0.0 && *seconds <= WEEK_SECONDS;
        if !own.stations.iter().flat_map(|station| &station.longest_stay_seconds).all(is_stay) {
            return invalid("a station's longest_stay_seconds must be above 0 and at most a week");
        }

        let path = std::path::absolute(path).map_err(|error| FileError::new(path, error))?;
        let poses_path = file.poses_file.map(|name| locate(&path, "poses_file", &name)).transpose()?;
        let targets = file.vision_targets.unwrap_or_default();
        let racks = [("tip_rack", targets.tip_rack), ("vial_rack", targets.vial_rack)];
        let any_targets = vision_targets.unwrap_or_default();
        let other_racks = any_targets.iter().map(|(key, target)| (key.as_str(), Rack::deserialize(target).ok()));
        let grid = |(key, target): (&String, &serde_json::Value)| {
            Some((key.clone(), GridSize::deserialize(target.get("grid")?).ok()?))
        };
        let vision_target = |(key, entry): (&String, &serde_json::Value)| {
            let read = serde_path_to_error::deserialize(entry).map(|read| VisionTarget { name: key.clone(), ..read });
            read.map_err(|error| FileError::new(&path, format!("vision_targets.{key}.{error}")))
        };
        let vision_targets = any_targets.iter().filter(|(key, entry)| VisionTarget::is_one(key, entry));
        let vision_targets = vision_targets.map(vision_target).collect::<Result<_, _>>()?;
        let name_in_format_6 =
            file.beamline.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
        let name = file.name.unwrap_or_else(|| name_in_format_6.clone());
        let mut cell = Self {
            name_in_format_6,
            arms: QuickMap::default(),
            scene: [].into(),
            has_scene: false,
            geometry_notices: Vec::new(),
            unreadable_geometry: Vec::new(),
            unchecked: Default::default(),
            marker_dictionary: file.camera.and_then(|camera| camera.marker_dictionary),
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
            knows_joint_units: has_orchestrator || file.robot.sliding_joints.is_some(),
            joints: file.robot.arm_joints,
            velocity_scaling,
            tools,
            has_orchestrator,
            declared: settings.steps.iter().map(|(name, step)| (name.clone(), step.clone().into())).collect(),
            signals: settings.signals.clone(),
            poses: poses_path.as_deref().map(read_poses).transpose()?.unwrap_or_default(),
            poses_path,
            planner_states: settings.all_planner_states().collect(),
            procedure: settings.procedure.clone(),
            stations: own.stations,
            tag_places: own.tag_places,
            simulator_tool: own.simulator_tool,
            vision_targets,
            grids: any_targets.iter().filter_map(grid).collect(),
            racks: racks
                .into_iter()
                .chain(other_racks)
                .filter_map(|(key, rack)| Some((key.to_owned(), rack?)))
                .collect(),
            path,
        };
        cell.load_geometry(None);
        cell.knows_joint_units |= cell.any_arm().is_some() || cell.tools.values().all(|tool| tool.urdf_file.is_none());
        if let Some(arm) = cell.any_arm() {
            cell.sliding = (0..cell.joints.len()).map(|joint| cell.slides(joint) || arm.slides(joint)).collect();
        }
        Ok(cell)
    }
}
