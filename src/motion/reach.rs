//! This file works out the joints that a relative or Cartesian move passes through. The preview and the
//! simulator both use it.

use super::kinematics::{frames, solve, straight_line};
use crate::cell::{Arm, Poses, placement};
use glam::{DAffine3, DQuat, DVec3, EulerRot};

/// A move that is given in space, and not as joint values.
#[derive(Debug, Clone, Copy)]
pub struct TipMove<'a> {
    pub target: TipTarget<'a>,
    /// Whether the move must follow a straight line. If not, the cell's planner may take a curve.
    pub must_be_straight: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum TipTarget<'a> {
    /// The flange moves by this many metres, in its own frame.
    Relative(DVec3),
    /// The tip goes to x, y and z in metres, which roll, pitch and yaw in degrees may follow. The frame is `base_link`
    /// unless another is named.
    Cartesian { place: &'a [f64], frame: Option<&'a str> },
}

pub enum Reach {
    /// The joint values at every point of the path, without the start.
    Straight(Vec<Vec<f64>>),
    /// One set of joint values that reaches the target. The cell's planner picks the path, and may end at another set.
    Planned(Vec<f64>),
    Unreachable,
    /// The answer depends on where the arm starts, which is not known.
    Unknown,
    /// The answer depends on a frame that the description lacks.
    MissingFrame(String),
}

/// Works out how the arm makes this move from `start`. `seeds` are further poses to search from, if no straight line is
/// found and the planner may pick its own path.
pub fn reach(arm: &Arm, tip_move: TipMove, start: Option<&[f64]>, seeds: &Poses) -> Reach {
    if let TipTarget::Cartesian { frame, .. } = tip_move.target {
        if arm.tip.is_none() {
            return Reach::MissingFrame("the tool's tip_frame".into());
        }
        if let Some(frame) = frame.filter(|frame| *frame != "base_link" && arm.link(frame).is_none()) {
            return Reach::MissingFrame(format!("the frame {frame}"));
        }
    }
    let Some((link, target)) = target(arm, tip_move, start) else { return Reach::Unknown };
    let must_be_straight = tip_move.must_be_straight;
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

/// Where a move puts the tip, if that does not depend on where the arm starts.
pub fn fixed_point(arm: &Arm, tip_move: TipMove) -> Option<DVec3> {
    let TipTarget::Cartesian { place, frame } = tip_move.target else { return None };
    let place = [place.first()?, place.get(1)?, place.get(2)?, &0.0, &0.0, &0.0].map(|value| *value);
    let (_, target) = target(arm, TipMove { target: TipTarget::Cartesian { place: &place, frame }, ..tip_move }, None)?;
    Some(target.translation)
}

/// The tip is never further from `base_link` than this many metres. It is None if a joint slides.
pub fn longest_reach(arm: &Arm) -> Option<f64> {
    let links = || arm.chain(arm.tip.unwrap_or(arm.flange)).chain(arm.chain(arm.base)).map(|link| &arm.links[link]);
    let slides = links().any(|link| link.drive.as_ref().is_some_and(|drive| drive.slides));
    (!slides).then(|| links().map(|link| link.origin.translation.length()).sum())
}

/// Joint values that reach a move's target when the arm's start is not known: one set for each yaw that the tip can
/// have there. It is None if the target itself depends on the start.
pub fn ways_from_anywhere(arm: &Arm, tip_move: TipMove, seeds: &Poses) -> Option<Vec<Vec<f64>>> {
    const YAWS: [f64; 4] = [0.0, 90.0, 180.0, -90.0];
    let TipTarget::Cartesian { place, frame } = tip_move.target else { return None };
    fixed_point(arm, tip_move)?;
    // The solver converges badly from a fully stretched arm, and all joints at zero often give one.
    let bent = (0..arm.limits.len()).map(|joint| if arm.slides(joint) { 0.0 } else { [-45.0, 45.0][joint % 2] });
    let mut seeds = seeds.clone();
    seeds.insert(String::new(), bent.collect());
    let places = if place.len() == 3 {
        YAWS.map(|yaw| [place, &[180.0, 0.0, yaw]].concat()).to_vec()
    } else {
        vec![place.to_vec()]
    };
    let way = |place: &Vec<f64>| match reach(
        arm,
        TipMove { target: TipTarget::Cartesian { place, frame }, ..tip_move },
        None,
        &seeds,
    ) {
        Reach::Planned(end) => Some(end),
        _ => None,
    };
    Some(places.iter().filter_map(way).collect())
}

/// The link that the move places, and where.
fn target(arm: &Arm, tip_move: TipMove, start: Option<&[f64]>) -> Option<(usize, DAffine3)> {
    let (place, frame) = match tip_move.target {
        TipTarget::Relative(shift) => {
            return Some((arm.flange, frames(arm, start?)[arm.flange] * DAffine3::from_translation(shift)));
        }
        TipTarget::Cartesian { place, frame } => (place, frame),
    };
    let (tip, now) = (arm.tip?, frames(arm, start.unwrap_or_default()));
    let frame = match frame {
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
