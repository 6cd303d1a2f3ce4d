//! A robot description (URDF) is read here into a tree of links, each with the joint that moves it and its shapes.

use std::{path::Path, sync::Arc};

use glam::{DAffine3, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    mesh::Colour,
    shape::{Geometry, Solid, Vertex},
    sources::{DescriptionError, Sources},
    urdf::{self, Robot, Semantics, Shapes, numbers},
};

const PLAIN: Colour = [0.72, 0.75, 0.8];
const PLACEHOLDER: Colour = [0.8, 0.62, 0.35];

/// The arm with one tool fitted.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Arm {
    /// The links, each listed after its parent.
    pub links: Vec<ArmLink>,
    pub base: usize,
    pub flange: usize,
    /// The index of the tool's tip frame, or None if the description lacks it.
    pub tip: Option<usize>,
    /// Whether each of the cell's joints has its value in metres. The others have theirs in degrees.
    pub sliding: Vec<bool>,
    /// The joints' limits and their speeds per second, in those units and in the order of the cell's joints.
    pub limits: Vec<Option<(f64, f64)>>,
    pub speeds: Vec<Option<f64>>,
    /// Whether each of the cell's joints can turn without end.
    pub continuous: Vec<bool>,
    /// Moving links whose collision shapes could not be read, or that are drawn but have none.
    pub unchecked: Vec<String>,
    pub first_mesh_error: Option<String>,
    /// What the description lacks, in whole sentences.
    pub lacks: Vec<String>,
    /// The pairs of links that can move against each other, and that no SRDF leaves out.
    pub pairs: Vec<(usize, usize)>,
    /// Those of the pairs that do not touch at rest. `motion` works them out when it first needs them.
    #[serde(skip)]
    pub pairs_to_check: std::sync::OnceLock<Vec<(usize, usize)>>,
    /// The lines to stations' places that `motion` has solved, by the bits of all that each depends on.
    #[serde(skip)]
    pub solved_approaches: parking_lot::Mutex<foldhash::HashMap<Vec<u64>, JointLine>>,
}

/// The joint values at each point of a line, from its start to its end.
pub type JointLine = Arc<[Vec<f64>]>;

/// What the cell file says of the arm.
#[derive(Clone, Copy)]
pub struct ArmSpec<'a> {
    pub joints: &'a [String],
    pub tip_frame: Option<&'a str>,
    pub semantics: &'a Semantics,
    /// Whether every value of a pose is in degrees, even a sliding joint's.
    pub all_in_degrees: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ArmLink {
    pub name: String,
    pub parent: Option<usize>,
    #[schemars(with = "[f64; 12]")]
    pub origin: DAffine3,
    pub drive: Option<Drive>,
    /// Whether any of the cell's joints moves this link.
    pub moves: bool,
    #[serde(with = "super::shape::PackedVertices")]
    #[schemars(with = "String")]
    pub triangles: Arc<[Vertex]>,
    #[schemars(with = "Vec<([f64; 12], serde_json::Value)>")]
    pub solids: Vec<Solid>,
}

/// The joint that moves a link. Its value is `multiplier` times the cell's joint `joint`, plus `offset`. If it follows
/// none of the cell's joints, as with a finger, it rests at `offset`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Drive {
    #[schemars(with = "[f64; 3]")]
    pub axis: DVec3,
    pub slides: bool,
    pub mimics: bool,
    pub joint: Option<usize>,
    pub multiplier: f64,
    pub offset: f64,
}

impl Sources {
    /// Builds the arm from a URDF's text. `path` is where the search for its meshes starts.
    pub fn arm(&mut self, urdf: &str, path: &Path, wanted: ArmSpec) -> Result<Arm, DescriptionError> {
        let (robot, ArmSpec { joints, tip_frame, .. }): (Robot, _) = (quick_xml::de::from_str(urdf)?, wanted);
        let named = |name: &String| {
            robot
                .joints
                .iter()
                .find(|joint| joint.name == *name)
                .ok_or_else(|| DescriptionError::NoJoint { name: name.clone() })
        };
        let own: Vec<_> = joints.iter().map(named).collect::<Result<_, _>>()?;
        if let Some(joint) = own.iter().find(|joint| !joint.can_move() || joint.mimic.iter().next().is_some()) {
            return Err(DescriptionError::NotDriven { name: joint.name.clone() });
        }
        let is_length = |joint: &urdf::Joint| joint.slides() && !wanted.all_in_degrees;
        let in_unit = |joint: &urdf::Joint, value: f64| if is_length(joint) { value } else { value.to_degrees() };
        let range = |joint: &&urdf::Joint| joint.range().map(|(low, high)| (in_unit(joint, low), in_unit(joint, high)));
        let mut arm = Arm {
            links: Vec::new(),
            base: 0,
            flange: 0,
            tip: None,
            sliding: own.iter().map(|joint| is_length(joint)).collect(),
            limits: own.iter().map(range).collect(),
            speeds: own.iter().map(|joint| Some(in_unit(joint, joint.speed()?))).collect(),
            continuous: own.iter().map(|joint| joint.is_continuous()).collect(),
            unchecked: Vec::new(),
            first_mesh_error: None,
            lacks: robot.lacks(&own),
            pairs: Vec::new(),
            pairs_to_check: Default::default(),
            solved_approaches: Default::default(),
        };

        let is_root = |link: &&urdf::Link| robot.joints.iter().all(|joint| joint.child.link != link.name);
        // A link that no joint names is left out, as files often have an unused "world".
        let has_child = |link: &&urdf::Link| robot.joints.iter().any(|joint| joint.parent.link == link.name);
        let root = robot.links.iter().filter(is_root).find(has_child).or(robot.links.iter().find(is_root));
        let mut pending = vec![(&root.ok_or(DescriptionError::Loop)?.name, None::<(usize, &urdf::Joint)>)];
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
            let origin =
                parent.map_or(Ok(DAffine3::IDENTITY), |(_, it)| urdf::frame(&it.origin).map_err(in_joint(it)))?;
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
        arm.pairs = arm.pairs_that_move(wanted.semantics);
        Ok(arm)
    }

    fn shapes(
        &mut self,
        robot: &Robot,
        link: &urdf::Link,
        urdf: &Path,
        error: &mut Option<String>,
    ) -> (Arc<[Vertex]>, Vec<Solid>) {
        let mut read = |part: &urdf::Part| {
            let shapes = part.geometry.first().ok_or_else(|| format!("a part of {} has no geometry", link.name));
            let read = shapes.and_then(|shapes| Ok((self.geometry(shapes, urdf)?, urdf::frame(&part.origin)?)));
            read.map_err(|cause| _ = error.get_or_insert(cause)).ok()
        };
        let mut triangles = Vec::new();
        for visual in &link.visual {
            triangles.extend(match read(visual) {
                Some((geometry, origin)) => geometry.triangles(origin, robot.colour(visual).unwrap_or(PLAIN)),
                None => placeholder(robot, link),
            });
        }
        let solids = link.collision.iter().filter_map(read).filter_map(|(geometry, origin)| geometry.solid(origin));
        (triangles.into(), solids.collect())
    }

    fn geometry(&mut self, shapes: &Shapes, urdf: &Path) -> Result<Geometry, String> {
        let size = |text| numbers(text, None).map(|[metres]| metres.abs());
        Ok(match shapes {
            Shapes { cuboid: Some(it), .. } => Geometry::Box(DVec3::from(numbers(&it.size, None)?).abs()),
            Shapes { cylinder: Some(it), .. } => {
                Geometry::Cylinder { radius: size(&it.radius)?, length: size(&it.length)? }
            }
            Shapes { capsule: Some(it), .. } => {
                Geometry::Capsule { radius: size(&it.radius)?, length: size(&it.length)? }
            }
            Shapes { sphere: Some(it), .. } => Geometry::Sphere(size(&it.radius)?),
            Shapes { mesh: Some(urdf::Shape { filename: Some(name), scale, .. }), .. } => {
                Geometry::Mesh(self.mesh(name, urdf)?, numbers(scale, Some([1.0; 3]))?.into())
            }
            _ => return Err("a geometry has no box, cylinder, capsule, sphere or mesh file".into()),
        })
    }
}

impl Arm {
    pub fn link(&self, name: &str) -> Option<usize> {
        self.links.iter().position(|link| link.name == name)
    }

    pub fn slides(&self, joint: usize) -> bool {
        self.sliding.get(joint) == Some(&true)
    }

    /// The link, and then each link that carries it.
    pub fn chain(&self, link: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(link), |link| self.links[*link].parent)
    }

    /// Links that are next to each other are left out, since they always touch at their joint.
    fn pairs_that_move(&self, semantics: &Semantics) -> Vec<(usize, usize)> {
        let is_solid = |link: &usize| !self.links[*link].solids.is_empty();
        let is_driven = |link: &usize| self.links[*link].drive.as_ref().is_some_and(|drive| drive.joint.is_some());
        let can_meet = |&(one, other): &(usize, usize)| {
            self.chain(one).find(is_driven) != self.chain(other).find(is_driven)
                && self.chain(other).skip(1).find(is_solid) != Some(one)
                && !semantics.disables(&self.links[one].name, &self.links[other].name)
        };
        let solid = |below| (0..below).filter(is_solid);
        solid(self.links.len()).flat_map(|other| solid(other).map(move |one| (one, other))).filter(can_meet).collect()
    }
}

fn in_joint(joint: &urdf::Joint) -> impl Fn(String) -> DescriptionError {
    |cause| DescriptionError::BadNumber { joint: joint.name.clone(), cause }
}

/// Stands in for a mesh that cannot be read: a ball at the link's joint, and a rod to each joint that it carries.
fn placeholder(robot: &Robot, link: &urdf::Link) -> Vec<Vertex> {
    let carried = robot.joints.iter().filter(|joint| joint.parent.link == link.name);
    let ends = carried.filter_map(|joint| Some(urdf::frame(&joint.origin).ok()?.translation));
    let rods = ends.filter(|end| end.length() > 0.01).flat_map(|end| {
        let along =
            DAffine3::from_rotation_translation(glam::DQuat::from_rotation_arc(DVec3::Z, end.normalize()), end / 2.0);
        Geometry::Cylinder { radius: 0.018, length: end.length() }.triangles(along, PLACEHOLDER)
    });
    rods.chain(Geometry::Sphere(0.028).triangles(DAffine3::IDENTITY, PLACEHOLDER)).collect()
}

fn drive(robot: &Robot, joint: &urdf::Joint, arm_joints: &[String]) -> Result<Option<Drive>, DescriptionError> {
    if !joint.can_move() {
        return Ok(None);
    }
    let (mut leader, mut multiplier, mut offset) = (joint, 1.0, 0.0);
    for _ in 0..=robot.joints.len() {
        let Some(mimic) = &leader.mimic else {
            let axis = numbers(joint.axis.first().map_or(&None, |axis| &axis.xyz), Some([1.0, 0.0, 0.0]));
            let axis = DVec3::from(axis.map_err(in_joint(joint))?)
                .try_normalize()
                .ok_or_else(|| DescriptionError::NoAxis { joint: joint.name.clone() })?;
            let mimics = joint.mimic.is_some();
            let (slides, joint) = (joint.slides(), arm_joints.iter().position(|name| *name == leader.name));
            return Ok(Some(Drive { axis, slides, mimics, joint, multiplier, offset }));
        };
        offset += multiplier * numbers(&mimic.offset, Some([0.0])).map_err(in_joint(leader))?[0];
        multiplier *= numbers(&mimic.multiplier, Some([1.0])).map_err(in_joint(leader))?[0];
        let found = robot.joints.iter().find(|other| other.name == mimic.joint);
        leader = found
            .ok_or_else(|| DescriptionError::NoLeader { joint: leader.name.clone(), leader: mimic.joint.clone() })?;
    }
    Err(DescriptionError::MimicCycle { joint: joint.name.clone() })
}
