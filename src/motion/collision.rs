//! This file finds which of the arm's links touch which obstacles, or each other.

use glam::{DAffine3, DVec3};
use parry3d::{
    bounding_volume::{Aabb, BoundingVolume},
    math::Pose,
    query::intersection_test,
    shape::SharedShape,
};

use crate::cell::{Arm, Obstacle};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contact {
    pub link: String,
    /// The name of an obstacle, or of another link.
    pub obstacle: String,
}

/// The frame that the obstacle is placed in. None if the description has no fixed link of that name.
pub fn obstacle_frame(arm: &Arm, frames: &[DAffine3], obstacle: &Obstacle) -> Option<DAffine3> {
    let link = arm.link(&obstacle.frame).filter(|link| !arm.links[*link].moves);
    link.map(|link| frames[link]).or((obstacle.frame == "base_link").then_some(DAffine3::IDENTITY))
}

fn pose(frame: DAffine3) -> Pose {
    let (_, rotation, translation) = frame.to_scale_rotation_translation();
    Pose::from_parts(translation.as_vec3(), rotation.as_quat().normalize())
}

struct Placed<'a> {
    solid: &'a SharedShape,
    at: Pose,
    bounds: Aabb,
}

impl<'a> Placed<'a> {
    fn new(frame: DAffine3, (origin, solid): &'a (DAffine3, SharedShape)) -> Self {
        let at = pose(frame * *origin);
        // These bounds are looser than the shape's exact ones, but far quicker to work out.
        Self { solid, at, bounds: solid.compute_local_aabb().transform_by(&at) }
    }

    fn touches(&self, other: &Self) -> bool {
        self.bounds.intersects(&other.bounds)
            && intersection_test(&self.at, &**self.solid, &other.at, &**other.solid).is_ok_and(|it| it.intersecting)
    }
}

fn placed_links<'a>(arm: &'a Arm, frames: &[DAffine3]) -> Vec<Vec<Placed<'a>>> {
    arm.links
        .iter()
        .zip(frames)
        .map(|(link, frame)| link.solids.iter().map(|it| Placed::new(*frame, it)).collect())
        .collect()
}

fn meet(one: &[Placed], other: &[Placed]) -> bool {
    one.iter().any(|solid| other.iter().any(|other| solid.touches(other)))
}

/// At rest each joint is at zero, or as near it as its limits allow. Shapes that overlap there were modelled that way,
/// so their overlap is not a collision.
fn pairs_apart_at_rest(arm: &Arm) -> Vec<(usize, usize)> {
    let rest: Vec<f64> = arm.limits.iter().map(|it| it.map_or(0.0, |(low, high)| low.max(0.0).min(high))).collect();
    let links = placed_links(arm, &super::frames(arm, &rest));
    arm.pairs.iter().copied().filter(|(one, other)| !meet(&links[*one], &links[*other])).collect()
}

/// Lists what each link touches. A link that no joint moves touches no obstacle, since the base stands on the table.
pub fn contacts(arm: &Arm, frames: &[DAffine3], scene: &[Obstacle]) -> Vec<Contact> {
    let obstacles =
        scene.iter().filter_map(|it| Some((&it.name, Placed::new(obstacle_frame(arm, frames, it)?, &it.solid))));
    let (obstacles, links): (Vec<_>, _) = (obstacles.collect(), placed_links(arm, frames));
    let mut contacts = Vec::new();
    for (link, solids) in arm.links.iter().zip(&links).filter(|(link, solids)| link.moves && !solids.is_empty()) {
        for (name, _) in obstacles.iter().filter(|(_, obstacle)| solids.iter().any(|it| it.touches(obstacle))) {
            contacts.push(Contact { link: link.name.clone(), obstacle: (*name).clone() });
        }
    }
    for &(one, other) in arm.pairs_to_check.get_or_init(|| pairs_apart_at_rest(arm)) {
        if meet(&links[one], &links[other]) {
            contacts.push(Contact { link: arm.links[other].name.clone(), obstacle: arm.links[one].name.clone() });
        }
    }
    contacts
}

/// The names of the obstacles that lie within this many metres of a point.
pub fn obstacles_at<'a>(arm: &Arm, point: DVec3, within: f32, scene: &'a [Obstacle]) -> Vec<&'a str> {
    let (frames, ball) = (super::frames(arm, &[]), (DAffine3::IDENTITY, SharedShape::ball(within)));
    let ball = Placed::new(DAffine3::from_translation(point), &ball);
    let is_near = |it: &&Obstacle| {
        obstacle_frame(arm, &frames, it).is_some_and(|frame| Placed::new(frame, &it.solid).touches(&ball))
    };
    scene.iter().filter(is_near).map(|obstacle| obstacle.name.as_str()).collect()
}

/// The link that has this point within it, among those that no joint moves.
pub fn fixed_link_at(arm: &Arm, point: DVec3) -> Option<&str> {
    let ball = (DAffine3::IDENTITY, SharedShape::ball(0.001));
    let (ball, links) =
        ([Placed::new(DAffine3::from_translation(point), &ball)], placed_links(arm, &super::frames(arm, &[])));
    arm.links
        .iter()
        .zip(&links)
        .find(|(link, solids)| !link.moves && meet(solids, &ball))
        .map(|(link, _)| link.name.as_str())
}
