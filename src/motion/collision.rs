//! This file finds which of the arm's links touch which obstacles.

use glam::DAffine3;
use parry3d::{bounding_volume::BoundingVolume, math::Pose, query::intersection_test};

use crate::cell::{Arm, Obstacle};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contact {
    pub link: String,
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

/// Lists each link and obstacle that touch. Links that no joint moves are left out, since the base stands on the table.
pub fn contacts(arm: &Arm, frames: &[DAffine3], scene: &[Obstacle]) -> Vec<Contact> {
    let placed = scene.iter().filter_map(|obstacle| {
        let at = pose(obstacle_frame(arm, frames, obstacle)? * obstacle.solid.0);
        Some((obstacle, at, obstacle.solid.1.compute_aabb(&at)))
    });
    let placed: Vec<_> = placed.collect();
    let mut contacts = Vec::new();
    for (link, frame) in arm.links.iter().zip(frames).filter(|(link, _)| link.moves) {
        for (origin, solid) in &link.solids {
            let at = pose(*frame * *origin);
            let bounds = solid.compute_aabb(&at);
            for (obstacle, there, _) in placed.iter().filter(|(.., other)| bounds.intersects(other)) {
                let contact = Contact { link: link.name.clone(), obstacle: obstacle.name.clone() };
                if !contacts.contains(&contact)
                    && intersection_test(&at, &**solid, there, &*obstacle.solid.1).is_ok_and(|found| found.intersecting)
                {
                    contacts.push(contact);
                }
            }
        }
    }
    contacts
}
