//! A [`Cell`] describes the robot cell: its joints, tools, racks, poses and geometry. It is read from the site's own
//! files, which are the cell file and the pose registry, scene and robot descriptions that it names. Of these,
//! cellpilot edits only the pose registry.

mod description;
mod direction;
mod file;
mod geometry;
mod mesh;
mod paths;
mod rack;
mod registry;
mod scene;
mod shape;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

pub use description::Arm;
pub use direction::Direction;
use indexmap::IndexMap;
pub use rack::{Rack, Well};
pub use registry::{PoseEdit, edit_poses, look_like_radians, read_poses};
pub use scene::Obstacle;
use serde::{Deserialize, Serialize};
pub use shape::{Geometry, SAMPLE, SAMPLE_METRES, Vertex, placement};

use crate::project::{Declaration, Procedure, Signal};

/// The tool name of a bare wrist.
pub const NO_TOOL: &str = "none";

/// Joint degrees by pose name.
pub type Poses = IndexMap<String, Vec<f64>, foldhash::fast::RandomState>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cell {
    pub name: String,
    pub path: PathBuf,
    pub joints: Vec<String>,
    /// Whether the cell has the orchestrator. If not, the only built-in steps are those that cellpilot does itself, and
    /// the only tool is `NO_TOOL`.
    pub has_orchestrator: bool,
    #[serde(deserialize_with = "crate::project::named_declarations")]
    pub declared: IndexMap<String, Arc<Declaration>>,
    pub signals: IndexMap<String, Signal>,
    pub velocity_scaling: f64,
    pub tools: IndexMap<String, Tool>,
    /// The pose registry, which the robot side reads and writes too.
    pub poses: Poses,
    pub poses_path: Option<PathBuf>,
    /// Move targets that the cell's planner resolves by itself.
    pub planner_states: Poses,
    pub procedure: Procedure,
    /// The arm with each tool fitted, for the tools that have a usable description.
    arms: IndexMap<String, Arc<Arm>>,
    pub scene: Arc<[Obstacle]>,
    /// Whether a scene file was read, even one without obstacles.
    pub has_scene: bool,
    /// A notice for each thing that cannot be drawn or checked, whichever tool it concerns.
    pub geometry_notices: Vec<String>,
    /// Those of the notices that are about a scene or a description which is named but cannot be read.
    pub unreadable_geometry: Vec<String>,
    /// For each tool, what the checks of a move have to leave out.
    unchecked: HashMap<String, Vec<String>>,
    geometry_sources: geometry::GeometrySources,
    /// Seconds that steps took when they last ran here, by `PlannedStep::timing_key`.
    pub step_times: HashMap<i64, f64>,
    pub stations: Vec<Station>,
    pub simulator_tool: Option<String>,
    /// The only dictionary of tags that the cell's camera uses.
    pub marker_dictionary: Option<String>,
    sample_scan_pose: Option<String>,
    /// The racks, by their keys in the cell file.
    pub racks: IndexMap<String, Rack>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Tool {
    pub dock_number: Option<u32>,
    /// Maps a role, `grasp` or `release`, to the state name that steps use.
    states: Option<IndexMap<String, String>>,
    pub z_offset: Option<f64>,
    tip_frame: Option<String>,
    urdf_file: Option<PathBuf>,
}

impl Tool {
    pub fn states(&self) -> impl Iterator<Item = &str> {
        self.states.iter().flat_map(|states| states.values().map(String::as_str))
    }

    pub fn grasp(&self) -> Option<&str> {
        self.state("grasp")
    }

    pub fn release(&self) -> Option<&str> {
        self.state("release")
    }

    fn state(&self, role: &str) -> Option<&str> {
        self.states.as_ref()?.get(role).map(String::as_str)
    }
}

/// A place for samples, marked by tags.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Station {
    pub name: String,
    pub tags: Vec<u32>,
    pub scan_pose: String,
    /// Whether the simulator starts with a sample at each tag.
    #[serde(default)]
    pub stocked: bool,
    /// Where the simulator has each tag's sample, in `base_link`.
    #[serde(default)]
    places: Vec<[f64; 3]>,
}

impl Cell {
    /// The joints that a step's pose name stands for: among the goal's `poses`, or else the planner's own states.
    pub fn resolve_pose<'a>(&'a self, name: &str, poses: &'a Poses) -> Option<&'a [f64]> {
        poses.get(name).or_else(|| self.planner_states.get(name)).map(Vec::as_slice)
    }

    /// Whether there are tools to choose from. Only an orchestrator can change them.
    pub fn has_tools(&self) -> bool {
        self.has_orchestrator
    }

    pub fn arm(&self, tool: &str) -> Option<&Arm> {
        self.arms.get(tool).map(|arm| &**arm)
    }

    /// The arm with no tool fitted, or else with any tool.
    pub fn any_arm(&self) -> Option<&Arm> {
        self.arm(NO_TOOL).or(self.arms.values().next().map(|arm| &**arm))
    }

    /// What the checks of a move with this tool have to leave out, in whole sentences.
    pub fn unchecked_with(&self, tool: &str) -> &[String] {
        self.unchecked.get(tool).map_or(&[], Vec::as_slice)
    }

    /// Whether the joint can turn without end. None if there is no description to tell.
    pub fn is_continuous(&self, joint: usize) -> Option<bool> {
        self.any_arm()?.continuous.get(joint).copied()
    }

    pub fn station_at(&self, tag: u32) -> Option<&Station> {
        self.stations.iter().find(|station| station.tags.contains(&tag))
    }

    pub fn sample_place(&self, tag: u32) -> Option<glam::DVec3> {
        let station = self.station_at(tag)?;
        station.tags.iter().zip(&station.places).find(|(own, _)| **own == tag).map(|(_, place)| (*place).into())
    }

    pub fn scan_pose_for(&self, tag: u32) -> Option<&str> {
        self.station_at(tag).map(|station| station.scan_pose.as_str()).or(self.sample_scan_pose.as_deref())
    }

    /// Whether a rack, a station or the tool change procedure goes to this pose.
    pub fn relies_on(&self, pose: &str) -> bool {
        let Procedure { tool_change_pose, dock_approach, load_approach } = &self.procedure;
        let racks = self.racks.values().map(|rack| &rack.scan_pose);
        let stations = self.stations.iter().map(|station| &station.scan_pose).chain(&self.sample_scan_pose);
        racks.chain(stations).chain([tool_change_pose, dock_approach, load_approach]).any(|name| name == pose)
    }

    /// The pose that the site visits before and after a tool change, if it has one.
    pub fn tool_change_pose(&self) -> Option<&str> {
        self.in_registry(&self.procedure.tool_change_pose)
    }

    pub fn in_registry<'a>(&self, pose: &'a str) -> Option<&'a str> {
        self.poses.contains_key(pose).then_some(pose)
    }
}
