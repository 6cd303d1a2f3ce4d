//! This file finds which of the arm's links touch which obstacles, or each other.

use glam::{DAffine3, DQuat, DVec3};
use parry3d::{math::Pose, query::intersection_test, shape::SharedShape};

use crate::cell::{Arm, Obstacle, Solid};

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

struct Placed<'a> {
    shape: &'a SharedShape,
    frame: DAffine3,
    /// The centre and half the size of a box around the shape. The box is looser than the least one, but far quicker to
    /// work out, and it rules out nearly every pair.
    centre: DVec3,
    half_size: DVec3,
}

impl<'a> Placed<'a> {
    fn new(frame: DAffine3, Solid { origin, shape, bounds }: &'a Solid) -> Self {
        let frame = frame * *origin;
        let centre = frame.transform_point3(bounds.center().as_dvec3());
        Self { shape, frame, centre, half_size: frame.matrix3.abs() * bounds.half_extents().as_dvec3() }
    }

    fn pose(&self) -> Pose {
        let rotation = DQuat::from_mat3(&self.frame.matrix3).as_quat().normalize();
        Pose::from_parts(self.frame.translation.as_vec3(), rotation)
    }

    fn touches(&self, other: &Self) -> bool {
        let is_apart = (self.centre - other.centre).abs().cmpgt(self.half_size + other.half_size).any();
        let exactly = || intersection_test(&self.pose(), &**self.shape, &other.pose(), &**other.shape);
        !is_apart && exactly().is_ok_and(|it| it.intersecting)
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
    let (frames, ball) = (super::frames(arm, &[]), Solid::new(DAffine3::IDENTITY, SharedShape::ball(within)));
    let ball = Placed::new(DAffine3::from_translation(point), &ball);
    let is_near = |it: &&Obstacle| {
        obstacle_frame(arm, &frames, it).is_some_and(|frame| Placed::new(frame, &it.solid).touches(&ball))
    };
    scene.iter().filter(is_near).map(|obstacle| obstacle.name.as_str()).collect()
}

/// The link that has this point within it, among those that no joint moves.
pub fn fixed_link_at(arm: &Arm, point: DVec3) -> Option<&str> {
    let ball = Solid::new(DAffine3::IDENTITY, SharedShape::ball(0.001));
    let (ball, links) =
        ([Placed::new(DAffine3::from_translation(point), &ball)], placed_links(arm, &super::frames(arm, &[])));
    arm.links
        .iter()
        .zip(&links)
        .find(|(link, solids)| !link.moves && meet(solids, &ball))
        .map(|(link, _)| link.name.as_str())
}
