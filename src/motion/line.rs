//! This file solves a straight line of the tool for a controller that has no planner, and times a path of the joints.

use glam::{DAffine3, DVec3};

use super::kinematics::{frames, freedom, solve, widest_move};
use crate::cell::Arm;

const SPACING_METRES: f64 = 0.005;
/// A controller goes from point to point in joint space. Half way, the tool may be no further than this from the line.
const MOST_METRES_ASIDE: f64 = 1e-4;
/// A joint that turns further than this for each millimetre of the line is swinging round.
const MOST_DEGREES_PER_MM: f64 = 2.0;
/// An arm has this little freedom about a degree from a wrist's singularity.
const LEAST_FREEDOM: f64 = 0.004;
/// The speed rises and falls along a parabola, whose top is 1.5 times its mean. The rest allows for a bend in the path.
const EASING: f64 = 1.52;
const SHORTEST_SECONDS: f64 = 0.25;

/// Each holds the millimetres along the line at which it happens.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum LineError {
    #[error("leaves the arm's reach or a joint's limits after {0:.0} mm")]
    Unreachable(f64),
    #[error("comes too near a singularity of the arm after {0:.0} mm")]
    Singular(f64),
    #[error("would swing a joint round after {0:.0} mm, as happens near a singularity or the edge of the arm's reach")]
    Flips(f64),
}

impl Arm {
    /// The link whose path counts. A description that names no tip has only its flange.
    pub fn tool_link(&self) -> usize {
        self.tip.unwrap_or(self.flange)
    }
}

pub fn tool_frame(arm: &Arm, joints: &[f64]) -> DAffine3 {
    frames(arm, joints)[arm.tool_link()]
}

/// The joints along the line that moves the tool `by` these metres in `base_link`, without turning it. They begin with
/// `start`.
pub fn solve_line(arm: &Arm, start: &[f64], by: DVec3) -> Result<Vec<Vec<f64>>, LineError> {
    let (link, from) = (arm.tool_link(), tool_frame(arm, start));
    let count = (by.length() / SPACING_METRES).ceil().max(1.0);
    let (mut points, millimetres) = (vec![start.to_vec()], by.length() * 1e3 / count);
    if freedom(arm, &frames(arm, start), link) < LEAST_FREEDOM {
        return Err(LineError::Singular(0.0));
    }
    for index in 0..count as usize {
        let (before, done) = (&points[index], index as f64 * millimetres);
        let at = |part: f64| from.translation + by * (index as f64 + part) / count;
        let next =
            solve(arm, link, DAffine3 { translation: at(1.0), ..from }, before).ok_or(LineError::Unreachable(done))?;
        if freedom(arm, &frames(arm, &next), link) < LEAST_FREEDOM {
            return Err(LineError::Singular(done));
        }
        let half_way = Vec::from_iter(before.iter().zip(&next).map(|(a, b)| a.midpoint(*b)));
        if widest_move(before, &next, &arm.sliding) > MOST_DEGREES_PER_MM * millimetres.max(0.01)
            || tool_frame(arm, &half_way).translation.distance(at(0.5)) > MOST_METRES_ASIDE
        {
            return Err(LineError::Flips(done));
        }
        points.push(next);
    }
    Ok(points)
}

/// A point of a trajectory, in the joints' own units.
#[derive(Debug, Clone)]
pub struct TimedPoint {
    pub seconds: f64,
    pub joints: Vec<f64>,
    pub speeds: Vec<f64>,
}

/// Times a path so that it starts and ends at rest. `least_seconds` gives the time from one point to the next at top speed.
pub fn timed(points: &[&[f64]], least_seconds: impl Fn(&[f64], &[f64]) -> f64) -> Vec<TimedPoint> {
    let mut along = vec![0.0];
    points
        .array_windows()
        .for_each(|[from, to]| along.push(along[along.len() - 1] + least_seconds(from, to).max(1e-6)));
    let (last, length) = (points.len() - 1, along[points.len() - 1]);
    let seconds = (EASING * length).max(SHORTEST_SECONDS);
    let point = |index: usize| {
        // This inverts the easing 3t² - 2t³.
        let time = if index.is_multiple_of(last) {
            (index / last) as f64
        } else {
            0.5 - ((1.0 - 2.0 * along[index] / length).asin() / 3.0).sin()
        };
        let (before, after) = (index.saturating_sub(1), last.min(index + 1));
        let rate = 6.0 * time * (1.0 - time) * length / seconds / (along[after] - along[before]);
        let speeds = points[before].iter().zip(points[after]).map(|(from, to)| (to - from) * rate + 0.0).collect();
        TimedPoint { seconds: time * seconds, joints: points[index].to_vec(), speeds }
    };
    (0..=last).map(point).collect()
}
