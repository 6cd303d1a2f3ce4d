//! The estimator gives each step a rough time, from how far the joints turn between the poses that it passes through.

use super::Task;
use crate::cell::{Cell, Poses, in_degrees_or_mm};

/// The speed to assume where no description gives a joint's own.
const FULL_SPEED_DEGREES_PER_SECOND: f64 = 180.0;
/// The turn to assume for a move whose start is not known.
const TYPICAL_TRAVEL_DEGREES: f64 = 60.0;

pub struct Estimator<'a> {
    cell: &'a Cell,
    poses: &'a Poses,
    /// The speed of each joint in degrees a second, after the cell's scaling.
    speeds: Vec<f64>,
}

impl<'a> Estimator<'a> {
    pub fn new(cell: &'a Cell, poses: &'a Poses) -> Self {
        let full = |joint: usize| cell.any_arm().and_then(|arm| arm.speeds[joint]);
        let speed = |joint| full(joint).unwrap_or(FULL_SPEED_DEGREES_PER_SECOND) * cell.velocity_scaling;
        Self { cell, poses, speeds: (0..cell.joints.len()).map(speed).collect() }
    }

    pub fn waypoints<'t>(&self, task: &'t Task) -> impl Iterator<Item = &'a [f64]> + use<'a, 't> {
        let Self { cell, poses, .. } = *self;
        task.pose_names().filter_map(move |name| cell.resolve_pose(name, poses))
    }

    pub fn travel_seconds(&self, from: Option<&[f64]>, to: &[f64]) -> f64 {
        let seconds = to.iter().zip(&self.speeds).enumerate().map(|(joint, (to, speed))| {
            from.and_then(|from| from.get(joint)).map_or(TYPICAL_TRAVEL_DEGREES, |from| (to - from).abs()) / speed
        });
        seconds.fold(0.0, f64::max)
    }

    /// Estimates the step's time if the arm starts from `at`, and moves `at` on to the step's last named pose.
    pub fn seconds(&self, task: &'a Task, at: &mut Option<&'a [f64]>) -> f64 {
        if let Some(step) = task.step.as_arm_move() {
            let typical = || TYPICAL_TRAVEL_DEGREES / self.cell.arm_settings.as_ref().map_or(1.0, |arm| arm.speed);
            return step.seconds(self.cell, at.replace(step.end())).unwrap_or_else(typical);
        }
        if let Some(step) = task.step.as_call() {
            let Some(stops) = step.stops(self.poses) else { return step.seconds() };
            let typical = |(joint, to): (usize, &f64)| {
                to + TYPICAL_TRAVEL_DEGREES / in_degrees_or_mm(1.0, self.cell.slides(joint))
            };
            let from = at.replace(stops[stops.len() - 1]).map(<[f64]>::to_vec);
            let is_guess = from.is_none();
            let from = from.unwrap_or_else(|| stops[0].iter().enumerate().map(typical).collect());
            let ways = if is_guess { vec![stops[0].to_vec()] } else { step.ways(self.cell, &from, stops[0]) };
            let times = step.arrival_times(self.cell, &from, &ways, &stops);
            return times.and_then(|times| times.last().copied()).unwrap_or(step.seconds());
        }
        let travel: f64 = self.waypoints(task).map(|pose| self.travel_seconds(at.replace(pose), pose)).sum();
        travel + task.step.work_seconds()
    }
}
