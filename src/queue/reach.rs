//! The joints that a relative or Cartesian move passes through. The preview and the simulator share this.

use glam::{DAffine3, DQuat, DVec3, EulerRot};

use super::{Motion, MoveTo};
use crate::{
    cell::{Arm, Poses, placement},
    motion::{frames, solve, straight_line},
};

pub enum Reach {
    /// Every point of the way, without the start.
    Straight(Vec<Vec<f64>>),
    /// One way to stand at the target. The cell's planner picks the path, and may pick another.
    Planned(Vec<f64>),
    Unreachable,
    /// It depends on where the arm starts.
    Unknown,
    /// It depends on a frame that the description lacks.
    MissingFrame(String),
}

/// `seeds` are poses to search from where the planner is free.
pub fn reach(arm: &Arm, step: &MoveTo, start: Option<&[f64]>, seeds: &Poses) -> Reach {
    if matches!(step.motion(), Some(Motion::Cartesian(_))) {
        if arm.tip.is_none() {
            return Reach::MissingFrame("the tool's tip_frame".into());
        }
        if let Some(frame) = step.frame_id.as_ref().filter(|frame| *frame != "base_link" && arm.link(frame).is_none()) {
            return Reach::MissingFrame(format!("the frame {frame}"));
        }
    }
    let Some((link, target)) = target(arm, step, start) else { return Reach::Unknown };
    let must_be_straight = step.must_be_straight();
    match start.and_then(|start| straight_line(arm, link, target, start)) {
        Some(path) if must_be_straight => Reach::Straight(path),
        Some(mut path) => path.pop().map_or(Reach::Unknown, Reach::Planned),
        None if must_be_straight && start.is_some() => Reach::Unreachable,
        None => {
            let seeds = seeds.values().map(Vec::as_slice).filter(|seed| seed.len() == arm.limits.len()).take(16);
            let mut seeds = start.into_iter().chain(seeds).peekable();
            if seeds.peek().is_none() {
                return Reach::Unknown;
            }
            seeds.find_map(|seed| solve(arm, link, target, seed)).map_or(Reach::Unreachable, Reach::Planned)
        }
    }
}

/// The link that the move places, and where.
fn target(arm: &Arm, step: &MoveTo, start: Option<&[f64]>) -> Option<(usize, DAffine3)> {
    let place = match step.motion()? {
        Motion::Relative(direction, metres) => {
            return Some((
                arm.flange,
                frames(arm, start?)[arm.flange] * DAffine3::from_translation(direction.axis() * metres),
            ));
        }
        Motion::Cartesian(place) => place,
        Motion::Named(_) => return None,
    };
    let (tip, now) = (arm.tip?, frames(arm, start.unwrap_or_default()));
    let frame = match step.frame_id.as_deref() {
        None | Some("base_link") => DAffine3::IDENTITY,
        Some(name) => now[arm.link(name).filter(|link| start.is_some() || !arm.links[*link].moves)?],
    };
    let angles = match *place {
        [_, _, _, roll, pitch, yaw] => [roll, pitch, yaw].map(f64::to_radians),
        _ => [
            std::f64::consts::PI,
            0.0,
            start.map(|_| DQuat::from_mat3(&(frame.inverse() * now[tip]).matrix3).to_euler(EulerRot::ZYX).0)?,
        ],
    };
    Some((tip, frame * placement(DVec3::from_slice(place), angles)))
}
