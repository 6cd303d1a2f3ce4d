//! Rough step times from the joint distances, and the joint poses that each step passes through.

use super::{Motion, Step, Task};
use crate::cell::{Cell, Poses};

/// Where no description gives a joint's own.
const FULL_SPEED_DEGREES_PER_SECOND: f64 = 180.0;
const STRAIGHT_METRES_PER_SECOND: f64 = 0.05;
/// For a move whose start is not known.
const TYPICAL_TRAVEL_DEGREES: f64 = 60.0;

pub struct Estimator<'a> {
    cell: &'a Cell,
    poses: &'a Poses,
    /// Of each joint, in degrees a second, after the cell's scaling.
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
        task.poses.iter().filter_map(move |(_, name)| cell.resolve_pose(name, poses))
    }

    pub fn travel_seconds(&self, from: Option<&[f64]>, to: &[f64]) -> f64 {
        let seconds = to.iter().zip(&self.speeds).enumerate().map(|(joint, (to, speed))| {
            from.and_then(|from| from.get(joint)).map_or(TYPICAL_TRAVEL_DEGREES, |from| (to - from).abs()) / speed
        });
        seconds.fold(0.0, f64::max)
    }

    /// The time that a step takes apart from travel between named poses.
    pub fn work_seconds(step: &Step) -> f64 {
        match step {
            Step::MoveTo(step) => match step.motion() {
                Some(Motion::Relative(_, metres)) => 0.5 + metres.abs() / STRAIGHT_METRES_PER_SECOND,
                Some(Motion::Cartesian(_)) => 3.0,
                _ => 0.5,
            },
            Step::EndEffector(_) => 1.0,
            Step::Pipettor(_) => 1.5,
            Step::VisionMoveTo(_) => 2.5,
            Step::VisionScan(scan) => {
                scan.scan_positions.len() as f64 * f64::from(scan.scans_per_position.unwrap_or(3))
            }
            Step::PickSample(_) | Step::PlaceSample(_) | Step::VisionTask(_) => 4.0,
            Step::PickSpincoater(_) | Step::PlaceSpincoater(_) | Step::ToolExchange(_) => 5.0,
            Step::Declared(step) => step.declaration.seconds,
            Step::Wait(wait) => wait.seconds.0,
            Step::Confirm(_) | Step::PickupTip(_) | Step::PickupVial(_) | Step::Repeat(_) | Step::Broken => 0.0,
        }
    }

    /// Moves `at` on to the last named pose of the step.
    pub fn seconds(&self, task: &Task, at: &mut Option<&'a [f64]>) -> f64 {
        if let Step::Declared(step) = &task.step {
            let Some(to) = step.target_name().and_then(|pose| self.poses.get(pose)) else {
                return step.declaration.seconds;
            };
            let widest = at.replace(to).map_or(TYPICAL_TRAVEL_DEGREES, |from| step.widest_turn(self.cell, from, to));
            return step.travel_seconds(widest).unwrap_or(step.declaration.seconds);
        }
        let travel: f64 = self.waypoints(task).map(|pose| self.travel_seconds(at.replace(pose), pose)).sum();
        travel + Self::work_seconds(&task.step)
    }
}
