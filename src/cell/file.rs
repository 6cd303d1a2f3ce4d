//! `Cell::load` reads the cell file and its pose registry. Keys meant for the robot side, `robot.ip` among
//! them, are never read.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Cell, NO_TOOL, Rack, Station, Tool, geometry::GeometrySources, paths::locate, read_poses};
use crate::{
    files::{self, FileError},
    project::Settings,
};

#[derive(Deserialize)]
struct CellFile {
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
    velocity_scaling: Option<f64>,
    description_package: Option<String>,
}

#[derive(Default, Deserialize)]
struct VisionTargets {
    tip_rack: Option<Rack>,
    vial_rack: Option<Rack>,
    sample: Option<SampleTarget>,
}

#[derive(Deserialize)]
struct CameraSection {
    marker_dictionary: Option<String>,
}

#[derive(Deserialize)]
struct SampleTarget {
    scan_pose: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OwnSection {
    simulator_tool: Option<String>,
    stations: Vec<Station>,
}

impl Cell {
    pub fn load(path: &Path, settings: &Settings) -> Result<Self, FileError> {
        let file: CellFile = files::read_with(path, files::parse_yaml)?;
        let invalid = |cause: &str| Err(FileError::new(path, cause));
        let velocity_scaling = file.robot.velocity_scaling.unwrap_or(0.2);
        let own = file.cellpilot.unwrap_or_default();
        let has_orchestrator = settings.has_orchestrator();
        let tools: IndexMap<_, _> = match (file.grippers, has_orchestrator) {
            (Some(tools), true) => tools.into_iter().map(|(name, tool)| (name, tool.unwrap_or_default())).collect(),
            (None, false) => {
                let (urdf_file, tip_frame) = (file.robot.urdf_file, file.robot.tip_frame);
                [(NO_TOOL.to_owned(), Tool { urdf_file, tip_frame, ..Tool::default() })].into()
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
        if !(velocity_scaling > 0.0 && velocity_scaling <= 1.0) {
            return invalid("robot.velocity_scaling must be above 0 and at most 1");
        }
        if own.simulator_tool.as_ref().is_some_and(|tool| !tools.contains_key(tool)) {
            return invalid("cellpilot.simulator_tool is not one of the grippers");
        }

        if own.stations.iter().any(|it| !it.places.is_empty() && it.places.len() != it.tags.len()) {
            return invalid("a station's places must be one for each of its tags");
        }

        let path = std::path::absolute(path).map_err(|error| FileError::new(path, error))?;
        let poses_path = file.poses_file.map(|name| locate(&path, "poses_file", &name)).transpose()?;
        let targets = file.vision_targets.unwrap_or_default();
        let racks = [("tip_rack", targets.tip_rack), ("vial_rack", targets.vial_rack)];
        let mut cell = Self {
            arms: IndexMap::new(),
            scene: [].into(),
            has_scene: false,
            geometry_notices: Vec::new(),
            unreadable_geometry: Vec::new(),
            unchecked: Default::default(),
            marker_dictionary: file.camera.and_then(|camera| camera.marker_dictionary),
            geometry_sources: GeometrySources { scene_file: file.scene_file, package: file.robot.description_package },
            step_times: Default::default(),
            name: file.beamline.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into()),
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
            simulator_tool: own.simulator_tool,
            sample_scan_pose: targets.sample.and_then(|sample| sample.scan_pose),
            racks: racks.into_iter().filter_map(|(key, rack)| Some((key.to_owned(), rack?))).collect(),
            path,
        };
        cell.load_geometry(None);
        Ok(cell)
    }
}
