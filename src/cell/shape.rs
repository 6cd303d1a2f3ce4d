//! This file turns the shapes of a robot description or a scene into triangles to draw and solids to check
//! for collisions.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec3};
use parry3d::{
    bounding_volume::Aabb,
    shape::{Ball, Capsule, Cuboid, Cylinder, SharedShape},
};
use serde::{Deserialize, Serialize};

use super::mesh::{Colour, MeshPart};

/// A position, a normal and a colour. Three vertices make a triangle.
pub type Vertex = [[f32; 3]; 3];

// As JSON numbers, a mesh would take three times the room.
serde_with::serde_conv!(pub PackedVertices, Arc<[Vertex]>, packed, unpacked);

fn packed(vertices: &Arc<[Vertex]>) -> String {
    let bytes = vertices.as_flattened().as_flattened().iter().flat_map(|number| number.to_le_bytes());
    BASE64_STANDARD.encode(bytes.collect::<Vec<_>>())
}

fn unpacked(text: String) -> Result<Arc<[Vertex]>, base64::DecodeError> {
    let numbers: Vec<f32> =
        BASE64_STANDARD.decode(text)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    Ok(numbers.as_chunks::<3>().0.as_chunks::<3>().0.into())
}

pub const SAMPLE_METRES: f64 = 0.008;

/// A sample as it is drawn, lying on the origin.
pub static SAMPLE: LazyLock<Arc<[Vertex]>> = LazyLock::new(|| {
    let disc = Geometry::Cylinder { radius: 0.019, length: SAMPLE_METRES };
    disc.triangles(DAffine3::from_translation(DVec3::Z * SAMPLE_METRES / 2.0), [0.93, 0.42, 0.86]).into()
});

#[derive(Debug, Clone)]
pub enum Geometry {
    Box(DVec3),
    /// Its axis lies along z, as in URDF.
    Cylinder {
        radius: f64,
        length: f64,
    },
    Capsule {
        radius: f64,
        length: f64,
    },
    Sphere(f64),
    Mesh(Arc<[MeshPart]>, DVec3),
}

/// Makes a frame from a position and rotations about the fixed x, y and z axes, in radians.
pub fn placement(position: DVec3, [roll, pitch, yaw]: [f64; 3]) -> DAffine3 {
    DAffine3::from_rotation_translation(DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll), position)
}

/// Turns one of parry's cylinders, which lie along y, to lie along z.
fn upright() -> DAffine3 {
    DAffine3::from_rotation_x(std::f64::consts::FRAC_PI_2)
}

/// A shape to check for collisions, where it lies in its link's or its obstacle's frame.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "(DAffine3, SharedShape)", into = "(DAffine3, SharedShape)")]
pub struct Solid {
    pub origin: DAffine3,
    pub shape: SharedShape,
    /// The box around the shape in its own frame. It is kept, since finding it visits every corner of a mesh.
    pub bounds: Aabb,
}

impl Solid {
    pub fn new(origin: DAffine3, shape: SharedShape) -> Self {
        Self { origin, bounds: shape.compute_local_aabb(), shape }
    }
}

impl From<(DAffine3, SharedShape)> for Solid {
    fn from((origin, shape): (DAffine3, SharedShape)) -> Self {
        Self::new(origin, shape)
    }
}

impl From<Solid> for (DAffine3, SharedShape) {
    fn from(solid: Solid) -> Self {
        (solid.origin, solid.shape)
    }
}

impl Geometry {
    /// The solid to check for collisions. A mesh counts as its convex hull, which may report too many contacts but
    /// never too few. A flat mesh gives None.
    pub fn solid(&self, origin: DAffine3) -> Option<Solid> {
        let (origin, shape) = match *self {
            Self::Box(size) => (origin, SharedShape::new(Cuboid::new(size.as_vec3() / 2.0))),
            Self::Cylinder { radius, length } => {
                (origin * upright(), SharedShape::cylinder(length as f32 / 2.0, radius as f32))
            }
            Self::Capsule { radius, length } => (origin, SharedShape::capsule_z(length as f32 / 2.0, radius as f32)),
            Self::Sphere(radius) => (origin, SharedShape::ball(radius as f32)),
            Self::Mesh(ref parts, scale) => {
                let points = parts.iter().flat_map(|part| &part.points).map(|point| *point * scale.as_vec3());
                (origin, SharedShape::convex_hull(&points.collect::<Vec<_>>())?)
            }
        };
        Some(Solid::new(origin, shape))
    }

    /// The triangles to draw. A mesh's own colours win over `colour`, as they do in RViz.
    pub fn triangles(&self, origin: DAffine3, colour: Colour) -> Vec<Vertex> {
        const FACETS: u32 = 32;
        let (origin, (points, faces)) = match *self {
            Self::Box(size) => (origin, Cuboid::new(size.as_vec3() / 2.0).to_trimesh()),
            Self::Cylinder { radius, length } => {
                let facets = if radius < 0.012 { FACETS / 3 } else { FACETS };
                (origin * upright(), Cylinder::new(length as f32 / 2.0, radius as f32).to_trimesh(facets))
            }
            Self::Capsule { radius, length } => {
                (origin, Capsule::new_z(length as f32 / 2.0, radius as f32).to_trimesh(FACETS, FACETS / 2))
            }
            Self::Sphere(radius) => (origin, Ball::new(radius as f32).to_trimesh(FACETS, FACETS / 2)),
            Self::Mesh(ref parts, scale) => {
                let origin = origin * DAffine3::from_scale(scale);
                let shade = |part: &MeshPart| shaded(origin, &part.points, &part.faces, part.colour.unwrap_or(colour));
                return parts.iter().flat_map(shade).collect();
            }
        };
        shaded(origin, &points, &faces, colour)
    }
}

/// Makes vertices whose shading is smooth across gentle edges and sharp across others.
fn shaded(origin: DAffine3, points: &[Vec3], faces: &[[u32; 3]], colour: Colour) -> Vec<Vertex> {
    const SMOOTH_COSINE: f32 = 0.8;
    const MOST_NEIGHBOURS: usize = 16;
    let points: Vec<Vec3> = points.iter().map(|point| origin.transform_point3(point.as_dvec3()).as_vec3()).collect();
    let normal = |face: &[u32; 3]| {
        let [a, b, c] = face.map(|corner| points[corner as usize]);
        (b - a).cross(c - a).normalize_or_zero()
    };
    // Files repeat a point for each face that meets there, so points are matched by their position.
    let mut first_at = HashMap::new();
    let shared =
        points.iter().enumerate().map(|(index, at)| *first_at.entry(at.to_array().map(f32::to_bits)).or_insert(index));
    let shared: Vec<usize> = shared.collect();
    let mut around = vec![Vec::new(); points.len()];
    faces.iter().for_each(|face| face.iter().for_each(|corner| around[shared[*corner as usize]].push(normal(face))));
    let vertex = |own: Vec3, corner: usize| {
        let alike = around[shared[corner]].iter().take(MOST_NEIGHBOURS).filter(|other| other.dot(own) > SMOOTH_COSINE);
        [points[corner].into(), alike.sum::<Vec3>().try_normalize().unwrap_or(own).into(), colour]
    };
    faces.iter().flat_map(|face| face.map(|corner| vertex(normal(face), corner as usize))).collect()
}
