//! The scene file lists the fixed obstacles that the cell's planner avoids. They are read here as shapes to draw and to
//! check moves against.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use glam::{DAffine3, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    mesh::Colour,
    shape::{Geometry, Solid, Vertex, placement},
};
use crate::{
    files::{self, FileError},
    text,
};

const MOST_STUDS_IN_LINE: u8 = 24;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub name: String,
    /// The link that the obstacle is placed in. `triangles` and `solid` are in that link's frame.
    pub frame: String,
    #[serde(with = "super::shape::PackedVertices")]
    #[schemars(with = "String")]
    pub triangles: Arc<[Vertex]>,
    #[schemars(with = "([f64; 12], serde_json::Value)")]
    pub solid: Solid,
    /// The corners of a box around the obstacle.
    #[schemars(with = "[[f64; 3]; 8]")]
    pub bounds: [DVec3; 8],
}

#[derive(Deserialize)]
struct SceneFile {
    obstacles: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    frame: Option<String>,
    pose: Option<Pose>,
    size: Option<[f64; 3]>,
    height: Option<f64>,
    radius: Option<f64>,
    colour: Option<Colour>,
    studs: Option<Studs>,
    /// The file is the planner's too, so it may have keys that mean nothing here.
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl Entry {
    /// Finds an unknown key that may have been meant to place the obstacle. If that key were ignored, the obstacle
    /// would be checked in the wrong place.
    fn misspelt_key(&self) -> Option<&String> {
        self.others.keys().find(|key| self.pose.is_none() || text::closest(key, ["frame", "pose"]).is_some())
    }
}

/// A grid of upright cylinders on an obstacle's top, such as a rack's vials. They are drawn, and not checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Studs {
    grid: [u8; 2],
    pitch: f64,
    radius: f64,
    height: f64,
    colour: Colour,
}

impl Studs {
    fn triangles(&self, top: DAffine3) -> impl Iterator<Item = Vertex> {
        let along = move |axis: usize| {
            let count = self.grid[axis].min(MOST_STUDS_IN_LINE);
            (0..count).map(move |index| (f64::from(index) - f64::from(count - 1) / 2.0) * self.pitch)
        };
        let places = along(0).flat_map(move |x| along(1).map(move |y| DVec3::new(x, y, self.height / 2.0)));
        let stud = Geometry::Cylinder { radius: self.radius.max(0.0), length: self.height.max(0.0) };
        places.flat_map(move |place| stud.triangles(top * DAffine3::from_translation(place), self.colour))
    }
}

/// An obstacle's place, in metres and radians.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pose {
    x: f64,
    y: f64,
    z: f64,
    roll: f64,
    pitch: f64,
    yaw: f64,
}

pub fn read_scene(path: &Path) -> Result<Vec<Obstacle>, FileError> {
    let file: SceneFile = files::read_with(path, files::parse_yaml)?;
    let obstacles = file.obstacles.ok_or_else(|| FileError::new(path, "it has no list of obstacles"))?;
    obstacles.into_iter().map(|entry| obstacle(entry).map_err(|cause| FileError::new(path, cause))).collect()
}

fn obstacle(entry: Entry) -> Result<Obstacle, String> {
    if let Some(key) = entry.misspelt_key() {
        return Err(format!(
            "the obstacle {} has the unknown key {key}. Its place is given by pose and frame",
            entry.name
        ));
    }
    let Entry { name, kind, frame, pose, size, height, radius, colour, studs, .. } = entry;
    let pose = pose.unwrap_or_default();
    let is_length = |metres: &f64| metres.is_finite() && *metres > 0.0;
    let geometry = match (
        kind.as_str(),
        size.filter(|size| size.iter().all(is_length)),
        height.filter(is_length),
        radius.filter(is_length),
    ) {
        ("box", Some(size), ..) => Some(Geometry::Box(size.into())),
        ("cylinder", _, Some(length), Some(radius)) => Some(Geometry::Cylinder { radius, length }),
        ("sphere", .., Some(radius)) => Some(Geometry::Sphere(radius)),
        _ => None,
    };
    let origin = placement(DVec3::new(pose.x, pose.y, pose.z), [pose.roll, pose.pitch, pose.yaw]);
    let built = geometry.filter(|_| origin.is_finite()).and_then(|geometry| Some((geometry.solid(origin)?, geometry)));
    let needs = "a box with a size, a cylinder with a height and a radius, or a sphere with a radius";
    let (solid, geometry) = built.ok_or_else(|| format!("the obstacle {name} must be {needs}"))?;
    let own_bounds = solid.bounds;
    let bounds = own_bounds.vertices().map(|corner| solid.origin.transform_point3(corner.as_dvec3()));
    let top = bounds.iter().map(|corner| origin.inverse().transform_point3(*corner).z).fold(0.0, f64::max);
    let mut triangles = geometry.triangles(origin, colour.unwrap_or([0.42, 0.46, 0.53]));
    triangles
        .extend(studs.iter().flat_map(|studs| studs.triangles(origin * DAffine3::from_translation(DVec3::Z * top))));
    Ok(Obstacle {
        name,
        frame: frame.unwrap_or_else(|| "base_link".into()),
        triangles: triangles.into(),
        solid,
        bounds,
    })
}
