//! An `ArmMove` is a move that cellpilot has solved itself, and sends to the controller that `[arm]` names.
//!
//! Its joint values are fixed when it is planned. Only its times are worked out as it is sent, from the live joints.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, json};

use crate::{
    cell::{Arm, Cell, JointLine, in_degrees_or_mm},
    motion::{TimedPoint, shorter_way, solve_line, timed, tool_frame, widest_move},
    project::{ArmSettings, Declaration},
    steps::{Call, CallError, Check, Runs, Step, Surroundings, Task, Wording, words::Title},
    text,
};

/// Joints that are further than this from a line's, in degrees or millimetres, hold the arm in another way.
const SAME_POSTURE: f64 = 3.0;

#[derive(Debug)]
pub struct ArmMove {
    pub(super) server: Arc<Declaration>,
    pub(super) settings: ArmSettings,
    pub(super) title: (&'static str, String),
    /// The points of a line, or else the one end of a move in joint space.
    pub points: JointLine,
    /// The top speed along a line, in mm/s.
    pub(super) line_speed: f64,
    /// If the operator may have jogged before it, a line begins where the tool is, up to this many metres from its start.
    pub leeway: f64,
}

fn distance(arm: &Arm, from: &[f64], to: &[f64]) -> f64 {
    tool_frame(arm, from).translation.distance(tool_frame(arm, to).translation)
}

/// How far the tool stands from where it is with the joints `wanted`, in words, if that is more than `[arm]` allows.
/// `slack` multiplies the tolerance.
pub(super) fn gap(cell: &Cell, joints: &[f64], wanted: &[f64], slack: f64) -> Option<String> {
    let (arm, settings) = cell.any_arm().zip(cell.arm_settings.as_ref())?;
    let wanted = shorter_way(joints, wanted, |joint| cell.may_wrap(joint));
    let (millimetres, widest) = (distance(arm, joints, &wanted) * 1e3, widest_move(joints, &wanted, &cell.sliding));
    if millimetres > settings.tolerance_mm * slack {
        Some(format!("the tool stands {millimetres:.1} mm"))
    } else {
        (widest > SAME_POSTURE.max(settings.tolerance_mm * slack)).then(|| format!("a joint stands {widest:.1}°"))
    }
}

impl ArmMove {
    pub fn is_line(&self) -> bool {
        self.points.len() > 1
    }

    pub fn end(&self) -> &[f64] {
        &self.points[self.points.len() - 1]
    }

    /// The joints that the arm passes through from `live`, which come first. A line that was stopped part way goes on
    /// from there.
    pub fn way_from(&self, cell: &Cell, live: &[f64]) -> Result<Vec<Vec<f64>>, CallError> {
        let Some(arm) = cell.any_arm().filter(|_| self.is_line()) else {
            return Ok(vec![live.to_vec(), self.end().to_vec()]);
        };
        // A driver may report a continuous joint with whole turns added or taken off.
        let start = shorter_way(live, &self.points[0], |joint| cell.may_wrap(joint));
        let turned = |point: &Vec<f64>| {
            Vec::from_iter((0..point.len()).map(|joint| point[joint] + (start[joint] - self.points[0][joint])))
        };
        let points = Vec::from_iter(self.points.iter().map(turned));
        let [first, last, tool] = [&start[..], self.end(), live].map(|joints| tool_frame(arm, joints).translation);
        let off_line = |gap| CallError::NotThere { gap, of: "the line that was approved" };
        if self.leeway > 0.0 {
            let is_near = tool.distance(first) <= self.leeway + 2.0 * self.settings.tolerance_mm / 1e3;
            let gap = gap(cell, live, &start, 2.0).filter(|_| !is_near);
            return gap.map_or_else(|| Ok(solve_line(arm, live, last - first)?), |gap| Err(off_line(gap)));
        }
        let segments = (points.len() - 1) as f64;
        let along = ((tool - first).dot(last - first) / last.distance_squared(first)).clamp(0.0, 1.0) * segments;
        let segment = (along as usize).min(points.len() - 2);
        let nearest = points[segment]
            .iter()
            .zip(&points[segment + 1])
            .map(|(from, to)| from + (to - from) * (along - segment as f64));
        // The step before this one counted as done within the tolerance, and the arm may have settled since.
        if let Some(gap) = gap(cell, live, &Vec::from_iter(nearest), 2.0) {
            return Err(off_line(gap));
        }
        let next = ((along + 1.5) as usize).min(points.len() - 1);
        Ok([live.to_vec()].into_iter().chain(points.into_iter().skip(next)).collect())
    }

    fn timed(&self, cell: &Cell, way: &[Vec<f64>]) -> Vec<TimedPoint> {
        let top_speed = |joint| if cell.slides(joint) { self.settings.line_speed / 1e3 } else { self.settings.speed };
        let least_seconds = |from: &[f64], to: &[f64]| {
            let of_tool =
                cell.any_arm().filter(|_| self.is_line()).map(|arm| distance(arm, from, to) * 1e3 / self.line_speed);
            (0..from.len())
                .map(|joint| (to[joint] - from[joint]).abs() / top_speed(joint))
                .chain(of_tool)
                .fold(0.0, f64::max)
        };
        timed(&Vec::from_iter(way.iter().map(Vec::as_slice)), least_seconds)
    }

    /// How long it takes. A move in joint space needs to know where it starts for that.
    pub fn seconds(&self, cell: &Cell, from: Option<&[f64]>) -> Option<f64> {
        let way = if self.is_line() {
            Cow::Borrowed(&*self.points)
        } else {
            vec![from?.to_vec(), self.end().to_vec()].into()
        };
        Some(self.timed(cell, &way).last()?.seconds)
    }

    /// Without the live joints, this is the call as it is approved.
    pub fn call(&self, cell: &Cell, live: Option<&[f64]>) -> Result<Call, CallError> {
        let in_si = |values: &[f64]| {
            Value::from_iter(
                values.iter().enumerate().map(|(joint, it)| if cell.slides(joint) { *it } else { it.to_radians() }),
            )
        };
        let path = match live {
            Some(live) => self.timed(cell, &self.way_from(cell, live)?),
            None if self.is_line() => self.timed(cell, &self.points),
            None => Vec::new(),
        };
        let point = |point: &TimedPoint| {
            let nanoseconds = (point.seconds * 1e9).round() as u64;
            let time = json!({"sec": nanoseconds / 1_000_000_000, "nanosec": nanoseconds % 1_000_000_000});
            json!({"positions": in_si(&point.joints), "velocities": in_si(&point.speeds), "time_from_start": time})
        };
        let points = match &path[..] {
            [] => {
                json!([{"positions": {"from": "live_joints"}}, {"positions": in_si(self.end()), "time_from_start": {"from": "travel_time"}}])
            }
            path => path.iter().map(point).collect(),
        };
        Call::of_path(&self.server, json!({"trajectory": {"joint_names": cell.joints, "points": points}}), path)
    }

    /// Says how far the arm is from the end of the call's path, if it has not arrived there.
    pub fn miss(&self, cell: &Cell, call: &Call, joints: &[f64]) -> Option<String> {
        gap(cell, joints, &call.path.last()?.joints, 1.0).map(|gap| format!("{gap} from the end of the move"))
    }

    pub(super) fn into_task(self) -> Arc<Task> {
        let ArmSettings { speed, tolerance_mm, .. } = self.settings;
        let purpose = format!("{} {}", self.title.0, self.title.1);
        let sent = json!({
            "task_type": if self.is_line() { "line" } else { "joint_move" }, "title": purpose, "joints": self.end(),
            "speed": speed, "line_speed": self.line_speed, "tolerance_mm": tolerance_mm, "leeway": self.leeway,
        });
        Task::of_part(Box::new(self), sent, &purpose)
    }
}

impl Step for ArmMove {
    fn runs(&self) -> Runs<'_> {
        Runs::AsArmMove(self)
    }

    fn server(&self) -> Option<&Arc<Declaration>> {
        Some(&self.server)
    }

    fn title(&self) -> Title {
        Title::new(self.title.0, &self.title.1, &[])
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        let cell = surroundings.cell;
        let how = match cell.any_arm().filter(|_| self.is_line()) {
            Some(arm) => {
                let by = tool_frame(arm, self.end()).translation - tool_frame(arm, &self.points[0]).translation;
                format!("a straight line {}, at up to {} mm/s", text::way((by * 1e5).round() / 1e5), self.line_speed)
            }
            None => format!("straight in joint space, with no planner, at up to {} deg/s", self.settings.speed),
        };
        let end = text::list(self.end().iter().enumerate().map(|(joint, value)| cell.rounded_value(joint, *value, 2)));
        let end = (!surroundings.is_brief).then(|| format!("ends at about {end}"));
        let leeway =
            (self.leeway > 0.0).then(|| "it is solved again from where the operator has jogged the tool".to_owned());
        Wording::new(&self.title(), &Vec::from_iter([Some(how), end, leeway].into_iter().flatten()))
    }

    fn check(&self, check: &mut Check) {
        let cell = check.cell;
        for (joint, limit) in cell.any_arm().iter().flat_map(|arm| arm.speeds.iter().enumerate()) {
            let (speed, key) = if cell.slides(joint) {
                (self.settings.line_speed, "line_speed")
            } else {
                (self.settings.speed, "speed")
            };
            if let Some(limit) = limit.map(|it| in_degrees_or_mm(it, cell.slides(joint))).filter(|limit| speed > *limit)
                && check.said_once.insert("too-fast")
            {
                check.error(
                    "too-fast",
                    format!(
                        "The {key} under [arm] is above the {limit:.0}{}/s that {} allows.",
                        cell.step_unit(joint),
                        cell.joints[joint]
                    ),
                );
            }
        }
        if !cell.has_scene && check.said_once.insert("unchecked") {
            check.warn(
                "unchecked",
                "No planner guards this move or those like it, and there is no scene to check them against.",
            );
        }
    }
}
