//! These functions build the parts that the 3D view draws: arms, samples, obstacles and the floor.

use std::sync::{Arc, LazyLock};

use glam::{DAffine3, DMat4, DVec3};

use super::renderer::Part;
use crate::{
    cell::{Arm, Geometry, Obstacle, SAMPLE, SAMPLE_METRES, Vertex},
    deck::Slot,
    motion::{Contact, frames, obstacle_frame},
};

/// A tint and an opacity. The tint's fourth number says how much of a part's own colour it replaces.
#[derive(Clone, Copy)]
pub struct Look([f32; 4], f32);

pub const SOLID: Look = Look([0.0; 4], 1.0);
pub const GHOST: Look = Look([0.25, 0.55, 1.0, 1.0], 0.5);
pub const STALE: Look = Look([0.36, 0.37, 0.39, 0.9], 1.0);
/// The look of tall obstacles such as walls, which would hide the arm if they were solid.
const GLASS: Look = Look([0.0; 4], 0.16);
const ASSUMED: Look = Look([0.0; 4], 0.45);
const IN_DOUBT: Look = Look([0.95, 0.7, 0.2, 1.0], 0.7);
const TOUCHING: [f32; 4] = [1.0, 0.25, 0.2, 0.85];
const TALLEST_SOLID_METRES: f64 = 0.45;

fn part(triangles: &Arc<[Vertex]>, frame: DAffine3, Look(tint, opacity): Look, is_touching: bool) -> Part {
    let (tint, opacity) = if is_touching { (TOUCHING, opacity.max(GHOST.1)) } else { (tint, opacity) };
    Part { triangles: triangles.clone(), frame: DMat4::from(frame).as_mat4(), tint, opacity }
}

pub fn arm(arm: &Arm, joints: &[f64], look: Look, carries_sample: bool, contacts: &[Contact]) -> Vec<Part> {
    let frames = frames(arm, joints);
    let links = arm.links.iter().zip(&frames).filter(|(link, _)| link.moves || look.1 >= 1.0);
    let touches = |name: &String| contacts.iter().any(|contact| contact.link == *name);
    let sample = arm.tip.filter(|_| carries_sample).map(|tip| {
        let along_tool = frames[arm.flange].x_axis;
        let upright = glam::DQuat::from_rotation_arc(DVec3::Z, -along_tool);
        let place = DAffine3::from_rotation_translation(upright, frames[tip].translation + along_tool * SAMPLE_METRES);
        part(&SAMPLE, place, look, false)
    });
    links.map(|(link, frame)| part(&link.triangles, *frame, look, touches(&link.name))).chain(sample).collect()
}

pub fn sample(place: DVec3) -> Part {
    part(&SAMPLE, DAffine3::from_translation(place), SOLID, false)
}

/// A sample of a taught station, which the tool grips at `place`.
pub fn vial(place: DVec3, look: Look) -> Part {
    static VIAL: LazyLock<Arc<[Vertex]>> = LazyLock::new(|| {
        let body = Geometry::Cylinder { radius: 0.008, length: 0.04 };
        body.triangles(DAffine3::from_translation(DVec3::NEG_Z * 0.01), [0.93, 0.42, 0.86]).into()
    });
    part(&VIAL, DAffine3::from_translation(place), look, false)
}

/// A taught place is drawn as a socket beneath its sample. A sample that the ledger is not sure of is drawn faintly.
pub fn taught_place(place: DVec3, slot: &Slot, is_stocked: bool) -> impl Iterator<Item = Part> + use<> {
    static SOCKET: LazyLock<Arc<[Vertex]>> = LazyLock::new(|| {
        let ring = Geometry::Cylinder { radius: 0.012, length: 0.006 };
        ring.triangles(DAffine3::from_translation(DVec3::NEG_Z * 0.03), [0.55, 0.58, 0.64]).into()
    });
    let look = match slot {
        Slot::Has(_) => Some(SOLID),
        Slot::Maybe(_) => Some(IN_DOUBT),
        Slot::Unknown => is_stocked.then_some(ASSUMED),
        Slot::Empty => None,
    };
    [part(&SOCKET, DAffine3::from_translation(place), SOLID, false)]
        .into_iter()
        .chain(look.map(|look| vial(place, look)))
}

pub fn surroundings(arm: &Arm, scene: &[Obstacle], contacts: &[Contact]) -> Vec<Part> {
    static GRID: LazyLock<Arc<[Vertex]>> = LazyLock::new(|| {
        let line = |along: DVec3, at: DVec3| {
            Geometry::Box(along * 3.0 + 0.003).triangles(DAffine3::from_translation(at), [0.3, 0.33, 0.39])
        };
        let offsets = (-6..=6).map(|line| f64::from(line) * 0.25);
        offsets.flat_map(|at| [line(DVec3::X, DVec3::Y * at), line(DVec3::Y, DVec3::X * at)]).flatten().collect()
    });
    let (rest, mut parts, mut floor) = (frames(arm, &[]), Vec::new(), 0.0_f64);
    for obstacle in scene {
        let Some(frame) = obstacle_frame(arm, &rest, obstacle) else { continue };
        let heights = obstacle.bounds.map(|corner| frame.transform_point3(corner).z);
        let look = if heights.iter().any(|top| *top > TALLEST_SOLID_METRES) { GLASS } else { SOLID };
        parts.push(part(&obstacle.triangles, frame, look, contacts.iter().any(|it| it.obstacle == obstacle.name)));
        floor = heights.into_iter().fold(floor, f64::min);
    }
    parts.push(part(&GRID, DAffine3::from_translation(DVec3::Z * floor), SOLID, false));
    parts
}
