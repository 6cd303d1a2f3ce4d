//! A robot description (URDF) is read here into a tree of links, each with the joint that moves it and its shapes.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use glam::{DAffine3, DVec3};
use parry3d::shape::SharedShape;
use serde::{Deserialize, Serialize};
use urdf_rs::{JointType, Robot};

use super::{
    mesh::{MeshError, MeshPart, read_mesh},
    shape::{Colour, Geometry, Vertex, placement},
};
use crate::files;

const PLAIN: Colour = [0.72, 0.75, 0.8];
const PLACEHOLDER: Colour = [0.8, 0.62, 0.35];

/// The arm with one tool fitted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Arm {
    /// The links, each listed after its parent.
    pub links: Vec<ArmLink>,
    pub base: usize,
    pub flange: usize,
    /// The index of the tool's tip frame, or None if the description lacks it.
    pub tip: Option<usize>,
    /// The joints' limits in degrees and their speeds in degrees a second, both in the order of the cell's joints.
    pub limits: Vec<Option<(f64, f64)>>,
    pub speeds: Vec<Option<f64>>,
    /// Whether each of the cell's joints can turn without end.
    pub continuous: Vec<bool>,
    /// Moving links whose collision shapes could not be read, or that are drawn but have none.
    pub unchecked: Vec<String>,
    pub first_mesh_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ArmLink {
    pub name: String,
    pub parent: Option<usize>,
    pub origin: DAffine3,
    pub drive: Option<Drive>,
    /// Whether any of the cell's joints moves this link.
    pub moves: bool,
    pub triangles: Arc<[Vertex]>,
    pub solids: Vec<(DAffine3, SharedShape)>,
}

/// The joint that moves a link. Its value is `multiplier` times the cell's joint `joint`, plus `offset`. If it follows
/// none of the cell's joints, as with a finger, it rests at `offset`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Drive {
    pub axis: DVec3,
    pub slides: bool,
    pub mimics: bool,
    pub joint: Option<usize>,
    pub multiplier: f64,
    pub offset: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum DescriptionError {
    #[error("it was not found")]
    NotFound,
    #[error("{cause}")]
    Unreadable { cause: String },
    #[error("it needs the xacro program, which did not start: {0}")]
    NoXacro(std::io::Error),
    #[error("xacro failed: {output}")]
    XacroFailed { output: String },
    #[error("it has no joint {name}")]
    NoJoint { name: String },
    #[error("it has no link {name}")]
    NoLink { name: String },
    #[error("its links form a loop")]
    Loop,
    #[error("the link {link} has two parents")]
    TwoParents { link: String },
    #[error("its joints are not connected to its root")]
    Disconnected,
    #[error("the joint {joint} has no axis")]
    NoAxis { joint: String },
    #[error("the joint {joint} mimics {leader}, which does not exist")]
    NoLeader { joint: String, leader: String },
    #[error("the joint {joint} is in a cycle of mimic joints")]
    MimicCycle { joint: String },
}

/// Finds and reads descriptions and meshes, each once.
pub struct Descriptions {
    workspace: Option<PathBuf>,
    packages: HashMap<String, Option<PathBuf>>,
    meshes: HashMap<PathBuf, Result<Arc<[MeshPart]>, MeshError>>,
}

impl Descriptions {
    pub fn new(workspace: Option<PathBuf>) -> Self {
        Self { workspace, packages: HashMap::new(), meshes: HashMap::new() }
    }

    /// Finds a ROS package: a folder of that name under the workspace's `src`, or in a sourced ROS prefix.
    pub fn package(&mut self, name: &str) -> Option<PathBuf> {
        let find = || {
            let walk =
                self.workspace.iter().flat_map(|root| walkdir::WalkDir::new(root.join("src")).sort_by_file_name());
            let in_source = walk.flatten().filter(|entry| entry.file_name() == name).map(|entry| entry.into_path());
            in_source.chain(files::in_ros_shares(name)).find(|folder| folder.is_dir())
        };
        self.packages.entry(name.to_owned()).or_insert_with(find).clone()
    }

    pub fn arm_in_file(
        &mut self,
        path: &Path,
        joints: &[String],
        tip_frame: Option<&str>,
    ) -> Result<Arm, DescriptionError> {
        let is_xacro = path.extension().is_some_and(|extension| extension == "xacro");
        let text = if is_xacro {
            expand_xacro(path)?
        } else {
            files::read_text(path).map_err(|error| DescriptionError::Unreadable { cause: error.cause })?
        };
        self.arm(&text, path, joints, tip_frame)
    }

    /// Builds the arm from a URDF's text. `path` is where the search for its meshes starts.
    pub fn arm(
        &mut self,
        urdf: &str,
        path: &Path,
        joints: &[String],
        tip_frame: Option<&str>,
    ) -> Result<Arm, DescriptionError> {
        let robot = urdf_rs::read_from_string(urdf)
            .map_err(|error| DescriptionError::Unreadable { cause: error.to_string() })?;
        let named = |name: &String| {
            robot
                .joints
                .iter()
                .find(|joint| joint.name == *name)
                .ok_or_else(|| DescriptionError::NoJoint { name: name.clone() })
        };
        let own: Vec<_> = joints.iter().map(named).collect::<Result<_, _>>()?;
        let range = |joint: &&urdf_rs::Joint| {
            let is_bounded = joint.joint_type != JointType::Continuous && joint.limit.lower < joint.limit.upper;
            is_bounded.then(|| (joint.limit.lower.to_degrees(), joint.limit.upper.to_degrees()))
        };
        let mut arm = Arm {
            links: Vec::new(),
            base: 0,
            flange: 0,
            tip: None,
            limits: own.iter().map(range).collect(),
            speeds: own
                .iter()
                .map(|joint| Some(joint.limit.velocity.to_degrees()).filter(|speed| speed.is_normal() && *speed > 0.0))
                .collect(),
            continuous: own.iter().map(|joint| joint.joint_type == JointType::Continuous).collect(),
            unchecked: Vec::new(),
            first_mesh_error: None,
        };

        let root = robot.links.iter().find(|link| robot.joints.iter().all(|joint| joint.child.link != link.name));
        let mut pending = vec![(&root.ok_or(DescriptionError::Loop)?.name, None::<(usize, &urdf_rs::Joint)>)];
        while let Some((name, parent)) = pending.pop() {
            let link = robot
                .links
                .iter()
                .find(|link| link.name == *name)
                .ok_or_else(|| DescriptionError::NoLink { name: name.clone() })?;
            if arm.link(name).is_some() {
                return Err(DescriptionError::TwoParents { link: name.clone() });
            }
            let children = robot.joints.iter().filter(|joint| joint.parent.link == *name);
            pending.extend(children.map(|joint| (&joint.child.link, Some((arm.links.len(), joint)))));
            let drive = parent.map(|(_, joint)| drive(&robot, joint, joints)).transpose()?.flatten();
            let moves = drive.as_ref().is_some_and(|drive| drive.joint.is_some())
                || parent.is_some_and(|(index, _)| arm.links[index].moves);
            let (triangles, solids) = self.shapes(&robot, link, path, &mut arm.first_mesh_error);
            let lacks_solids = solids.len() < link.collision.len() || (solids.is_empty() && !link.visual.is_empty());
            arm.unchecked.extend((moves && lacks_solids).then(|| name.clone()));
            let origin = parent.map_or(DAffine3::IDENTITY, |(_, joint)| origin(&joint.origin));
            arm.links.push(ArmLink {
                name: name.clone(),
                parent: parent.map(|(index, _)| index),
                origin,
                drive,
                moves,
                triangles,
                solids,
            });
        }
        let last = own.last().and_then(|joint| arm.link(&joint.child.link));
        arm.base = arm.link("base_link").unwrap_or(0);
        arm.flange = arm.link("flange").or(last).ok_or(DescriptionError::Disconnected)?;
        arm.tip = tip_frame.map_or(Some(arm.flange), |name| arm.link(name));
        Ok(arm)
    }

    fn shapes(
        &mut self,
        robot: &Robot,
        link: &urdf_rs::Link,
        urdf: &Path,
        error: &mut Option<String>,
    ) -> (Arc<[Vertex]>, Vec<(DAffine3, SharedShape)>) {
        let mut read = |geometry| self.geometry(geometry, urdf).map_err(|cause| _ = error.get_or_insert(cause)).ok();
        let mut triangles = Vec::new();
        for visual in &link.visual {
            triangles.extend(match read(&visual.geometry) {
                Some(geometry) => geometry.triangles(origin(&visual.origin), colour(robot, visual).unwrap_or(PLAIN)),
                None => placeholder(robot, link),
            });
        }
        let solids = link.collision.iter().filter_map(|part| read(&part.geometry)?.solid(origin(&part.origin)));
        (triangles.into(), solids.collect())
    }

    fn geometry(&mut self, geometry: &urdf_rs::Geometry, urdf: &Path) -> Result<Geometry, String> {
        let (name, scale) = match *geometry {
            urdf_rs::Geometry::Box { size } => return Ok(Geometry::Box(size.0.into())),
            urdf_rs::Geometry::Cylinder { radius, length } => return Ok(Geometry::Cylinder { radius, length }),
            urdf_rs::Geometry::Capsule { radius, length } => return Ok(Geometry::Capsule { radius, length }),
            urdf_rs::Geometry::Sphere { radius } => return Ok(Geometry::Sphere(radius)),
            urdf_rs::Geometry::Mesh { ref filename, scale } => {
                (filename, scale.map_or(DVec3::ONE, |scale| scale.0.into()))
            }
        };
        // urdf-rs has a helper for this, which panics on a package that it cannot find.
        let path = match name.strip_prefix("package://").and_then(|rest| rest.split_once('/')) {
            Some((package, rest)) => {
                let around = urdf.ancestors().find(|folder| folder.ends_with(package)).map(Path::to_owned);
                around
                    .or_else(|| self.package(package))
                    .ok_or_else(|| format!("the package {package} was not found"))?
                    .join(rest)
            }
            None => urdf.with_file_name("").join(name.trim_start_matches("file://")),
        };
        let mesh = self.meshes.entry(path).or_insert_with_key(|path| read_mesh(path).map(Arc::from));
        mesh.clone().map(|parts| Geometry::Mesh(parts, scale)).map_err(|cause| format!("{name}: {cause}"))
    }
}

impl Arm {
    pub fn link(&self, name: &str) -> Option<usize> {
        self.links.iter().position(|link| link.name == name)
    }
}

fn expand_xacro(path: &Path) -> Result<String, DescriptionError> {
    let output = Command::new("xacro").arg(path).output().map_err(DescriptionError::NoXacro)?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(DescriptionError::XacroFailed { output: text(&output.stderr).trim().into() })
    }
}

fn origin(pose: &urdf_rs::Pose) -> DAffine3 {
    placement(pose.xyz.0.into(), pose.rpy.0)
}

fn colour(robot: &Robot, visual: &urdf_rs::Visual) -> Option<Colour> {
    let material = visual.material.as_ref()?;
    let shared = || robot.materials.iter().find(|shared| shared.name == material.name)?.color.as_ref();
    let [red, green, blue, _] = material.color.as_ref().or_else(shared)?.rgba.0;
    Some([red as f32, green as f32, blue as f32])
}

/// Stands in for a mesh that cannot be read: a ball at the link's joint, and a rod to each joint that it carries.
fn placeholder(robot: &Robot, link: &urdf_rs::Link) -> Vec<Vertex> {
    let ends =
        robot.joints.iter().filter(|joint| joint.parent.link == link.name).map(|joint| DVec3::from(joint.origin.xyz.0));
    let rods = ends.filter(|end| end.length() > 0.01).flat_map(|end| {
        let along =
            DAffine3::from_rotation_translation(glam::DQuat::from_rotation_arc(DVec3::Z, end.normalize()), end / 2.0);
        Geometry::Cylinder { radius: 0.018, length: end.length() }.triangles(along, PLACEHOLDER)
    });
    rods.chain(Geometry::Sphere(0.028).triangles(DAffine3::IDENTITY, PLACEHOLDER)).collect()
}

fn drive(robot: &Robot, joint: &urdf_rs::Joint, arm_joints: &[String]) -> Result<Option<Drive>, DescriptionError> {
    if !matches!(joint.joint_type, JointType::Revolute | JointType::Continuous | JointType::Prismatic) {
        return Ok(None);
    }
    let (mut leader, mut multiplier, mut offset) = (joint, 1.0, 0.0);
    for _ in 0..=robot.joints.len() {
        let Some(mimic) = &leader.mimic else {
            let axis = DVec3::from(joint.axis.xyz.0)
                .try_normalize()
                .ok_or_else(|| DescriptionError::NoAxis { joint: joint.name.clone() })?;
            let mimics = joint.mimic.is_some();
            let (slides, joint) =
                (joint.joint_type == JointType::Prismatic, arm_joints.iter().position(|name| *name == leader.name));
            return Ok(Some(Drive { axis, slides, mimics, joint, multiplier, offset }));
        };
        offset += multiplier * mimic.offset.unwrap_or(0.0);
        multiplier *= mimic.multiplier.unwrap_or(1.0);
        let found = robot.joints.iter().find(|other| other.name == mimic.joint);
        leader = found
            .ok_or_else(|| DescriptionError::NoLeader { joint: leader.name.clone(), leader: mimic.joint.clone() })?;
    }
    Err(DescriptionError::MimicCycle { joint: joint.name.clone() })
}
