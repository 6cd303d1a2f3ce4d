//! A [`Cell`] describes the robot cell: its joints, tools, racks, poses and geometry. It is read from the site's own
//! files, which are the cell file and the pose registry, scene and robot descriptions that it names. Of these,
//! cellpilot edits only the pose registry.

mod description;
mod direction;
mod file;
mod geometry;
mod joints;
mod mesh;
mod paths;
mod rack;
mod registry;
mod scene;
mod shape;
mod simulated_values;
mod sources;
mod station;
mod urdf;
mod vision_target;

use std::{path::PathBuf, sync::Arc};

pub use description::{Arm, JointLine};
pub use direction::Direction;
pub use file::vision_entries;
pub use geometry::CellGeometry;
use indexmap::IndexMap;
pub use joints::in_degrees_or_mm;
pub use rack::{GridSize, NEXT_WELL, Rack, Well};
pub use registry::{PoseEdit, edit_poses, read_poses};
pub use scene::Obstacle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use shape::{Geometry, SAMPLE, SAMPLE_METRES, Solid, Vertex, placement};
pub use station::{Approach, Station};
pub use vision_target::VisionTarget;

use crate::project::{ArmSettings, DETECTION_OUTPUTS, Declaration, GripperSettings, Holding, Procedure, Signal};

/// The tool name of a bare wrist.
pub const NO_TOOL: &str = "none";

/// Joint values by pose name: degrees, or metres for a joint that slides.
pub type Poses = QuickMap<String, Vec<f64>>;

/// A map with a quicker hasher than the standard one, for what is looked up at every step of a plan.
pub type QuickMap<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    /// The key under which the cell's ledger, jobs and runs are stored. It stays the same when the cell is renamed.
    #[serde(default)]
    pub id: String,
    pub name: String,
    /// The key under which databases up to format 6 stored the cell. The releases that wrote them did not read `name`.
    #[serde(skip)]
    pub name_in_format_6: String,
    pub path: PathBuf,
    pub joints: Vec<String>,
    /// Whether each joint's value is in metres. It is fixed at the start, so that a pose never changes its meaning.
    pub sliding: Vec<bool>,
    /// This is false if `sliding` was to come from a description that cannot be read.
    pub knows_joint_units: bool,
    /// Whether the cell reads every value of a pose as degrees, even a sliding joint's.
    #[serde(default)]
    pub poses_hold_only_angles: bool,
    /// This chooses the cell's kind. Ask `kind` instead of reading it.
    pub has_orchestrator: bool,
    #[serde(deserialize_with = "crate::project::named_declarations")]
    pub declared: QuickMap<String, Arc<Declaration>>,
    #[serde(default)]
    pub arm_settings: Option<ArmSettings>,
    #[serde(default)]
    pub gripper: Option<GripperSettings>,
    /// The servers that those two name. They are no steps that a queue can have.
    #[serde(default, deserialize_with = "crate::project::named_declarations")]
    pub device_servers: IndexMap<String, Arc<Declaration>>,
    pub signals: IndexMap<String, Signal>,
    /// The values that a person has chosen for outputs and signals on the simulator, in place of those in the settings.
    #[serde(default)]
    pub rehearsed: IndexMap<String, Vec<serde_json::Value>>,
    pub velocity_scaling: f64,
    pub tools: QuickMap<String, Tool>,
    /// The pose registry, which the robot side reads and writes too.
    pub poses: Poses,
    pub poses_path: Option<PathBuf>,
    /// Move targets that the cell's planner resolves by itself.
    pub planner_states: Poses,
    pub procedure: Procedure,
    /// The arm with each tool fitted, for the tools that have a usable description.
    #[serde(skip)]
    arms: QuickMap<String, Arc<Arm>>,
    /// This and `arms` are large, so they are sent apart from the cell, as a `CellGeometry`.
    #[serde(skip)]
    pub scene: Arc<[Obstacle]>,
    /// Whether a scene file was read, even one without obstacles.
    pub has_scene: bool,
    /// A notice for each thing that cannot be drawn or checked, whichever tool it concerns.
    pub geometry_notices: Vec<String>,
    /// Those of the notices that are about a scene or a description which is named but cannot be read.
    pub unreadable_geometry: Vec<String>,
    /// For each tool, what the checks of a move have to leave out.
    unchecked: foldhash::HashMap<String, Vec<String>>,
    geometry_sources: geometry::GeometrySources,
    /// Seconds that steps took when they last ran here, by `PlannedStep::timing_key`. The oldest come first.
    pub step_times: IndexMap<i64, f64>,
    pub stations: Vec<Station>,
    /// Where the tip stands when the arm has gone to a tag: x, y and z in metres, and perhaps three angles in degrees.
    pub tag_places: Vec<TagPlace>,
    pub simulator_tool: Option<String>,
    /// The only dictionary of tags that the cell's camera uses.
    pub marker_dictionary: Option<String>,
    #[serde(default)]
    pub vision_targets: Vec<VisionTarget>,
    /// The size of every rack, by its key in the cell file.
    pub grids: IndexMap<String, GridSize>,
    /// The racks for which the cell file also gives the moves to a well.
    pub racks: IndexMap<String, Rack>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Tool {
    pub dock_number: Option<u32>,
    /// Maps a role, `grasp` or `release`, to the state name that steps use.
    states: Option<IndexMap<String, String>>,
    pub z_offset: Option<f64>,
    tip_frame: Option<String>,
    urdf_file: Option<PathBuf>,
    srdf_file: Option<PathBuf>,
    xacro_args: sources::XacroArguments,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TagPlace {
    pub tag: u32,
    pub at: Vec<f64>,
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

impl Cell {
    /// How many measured times are kept in memory. A server that runs for months must not grow with its steps.
    pub const MOST_STEP_TIMES: usize = 20_000;

    pub fn learn_step_times(&mut self, times: &[(i64, f64)]) {
        self.step_times.extend(times.iter().copied());
        self.step_times.drain(..self.step_times.len().saturating_sub(Self::MOST_STEP_TIMES));
    }

    /// The joints that a step's pose name stands for: among the goal's `poses`, or else the planner's own states.
    pub fn resolve_pose<'a>(&'a self, name: &str, poses: &'a Poses) -> Option<&'a [f64]> {
        poses.get(name).or_else(|| self.planner_states.get(name)).map(Vec::as_slice)
    }

    /// All that cellpilot sends to itself, and not through an orchestrator.
    pub fn declarations(&self) -> impl Iterator<Item = &Arc<Declaration>> {
        self.declared.values().chain(self.device_servers.values())
    }

    /// The name and the unit of each output.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let declared = self.declared.values().flat_map(|step| &step.outputs);
        let detected = DETECTION_OUTPUTS.into_iter().filter(|_| self.has_orchestrator).map(|name| (name, "m"));
        declared.map(|(name, output)| (name.as_str(), output.unit.as_str())).chain(detected)
    }

    /// The name and the unit of each output and signal.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.outputs().chain(self.signals.iter().map(|(name, signal)| (name.as_str(), signal.unit.as_str())))
    }

    pub fn unit_of_value(&self, name: &str) -> Option<&str> {
        self.values().find(|(own, _)| *own == name).map(|(_, unit)| unit)
    }

    pub fn holding(&self) -> Option<&Holding> {
        self.gripper.as_ref()?.holding.as_ref()
    }

    pub fn station_named(&self, name: &str) -> Option<&Station> {
        self.stations.iter().find(|station| station.name.eq_ignore_ascii_case(name.trim()))
    }

    /// Whether there are tools to choose from.
    pub fn has_tools(&self) -> bool {
        self.tools.keys().any(|tool| tool != NO_TOOL)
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

    /// Whether a declared step says that it takes or puts a sample.
    pub fn has_declared_effects(&self) -> bool {
        self.declared.values().any(|step| step.effects.takes.is_some() || step.effects.puts.is_some())
    }

    /// Whether the cell file gives the cell a name. Otherwise the cell is named after the file.
    pub fn is_named(&self) -> bool {
        self.path.file_stem().is_none_or(|stem| *stem != *self.name)
    }

    pub fn station_at(&self, tag: u32) -> Option<&Station> {
        self.stations.iter().find(|station| station.tags.contains(&tag))
    }

    pub fn sample_place(&self, tag: u32) -> Option<glam::DVec3> {
        let station = self.station_at(tag)?;
        station.tags.iter().zip(&station.places).find(|(own, _)| **own == tag).map(|(_, place)| (*place).into())
    }

    /// Whether a rack, a station or the tool change procedure goes to this pose.
    pub fn relies_on(&self, pose: &str) -> bool {
        let Procedure { tool_change_pose, dock_approach, load_approach } = &self.procedure;
        let racks = self.racks.values().map(|rack| &rack.scan_pose);
        let targets = self.vision_targets.iter().flat_map(|target| &target.scan_pose);
        let stations = self
            .stations
            .iter()
            .flat_map(|station| station.scan_pose.iter().chain(station.taught_poses()))
            .chain(targets);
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
