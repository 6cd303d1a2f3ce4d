//! This file works out the exact call that a declared step stands for, and the way and the time that its move takes.

use crate::{
    cell::{Cell, Poses, in_degrees_or_mm},
    deck::Place,
    motion::{LineError, TimedPoint, shorter_way},
    project::{Declaration, Inputs, MessageError, ParameterKind, WEEK_SECONDS},
    steps::RawStep,
};
use std::{sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};

/// A controller eases in and out along a cubic, whose top speed is this much above its mean.
const EASING: f64 = 1.5;
const SHORTEST_TRAVEL_SECONDS: f64 = 0.5;
/// Within this many degrees of half a turn, the joint's jitter decides which way is the shorter.
const TIE_DEGREES: f64 = 1.0;

#[derive(Debug, Clone)]
pub struct DeclaredStep {
    pub declaration: Arc<Declaration>,
    /// The value of every parameter, defaults included.
    pub values: RawStep,
    /// Where the sample is, if the step has a station. A plan fills this in.
    pub place: Option<WorkedPlace>,
}

#[derive(Debug, Clone)]
pub struct WorkedPlace {
    pub place: Place,
    pub index: usize,
    /// Whether another deck could have led to another place of the station.
    pub is_chosen: bool,
}

/// The values that are known only when a step is sent. The default has none, and gives the call as it is approved.
#[derive(Clone, Copy, Default)]
pub struct Sending<'a> {
    pub joints: Option<&'a [f64]>,
    pub now: Option<jiff::Timestamp>,
}

/// What a declared step sends, and how its reply is read.
#[derive(Debug, Clone, Serialize)]
pub struct Call {
    pub server: String,
    #[serde(rename = "type")]
    interface: String,
    pub message: Value,
    success: Value,
    /// The declared timeout plus any travel time.
    timeout_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance_degrees: Option<f64>,
    /// These two are set only for an arm with a sliding joint. The speeds are those that time the move.
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance_mm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_speeds: Option<Vec<Option<f64>>>,
    /// The reply's field for each output. A check depends on it, so an approval covers it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outputs: Vec<(String, String)>,
    #[serde(skip)]
    pub declaration: Arc<Declaration>,
    /// The trajectory in the message, if cellpilot has solved it.
    #[serde(skip)]
    pub path: Vec<TimedPoint>,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("the move would take more than a week, so its pose or the live joints must be wrong")]
    TooSlow,
    #[error("{gap} from {of}")]
    NotThere { gap: String, of: &'static str },
    #[error("from where the tool is, the line {0}")]
    Line(#[from] LineError),
    #[error("the move cannot be timed, since {joint} has no velocity limit in the description. Give the step a {key}")]
    NoSpeed { joint: String, key: &'static str },
}

impl Call {
    pub(in crate::steps) fn of_path(
        server: &Arc<Declaration>,
        message: Value,
        path: Vec<TimedPoint>,
    ) -> Result<Self, CallError> {
        let seconds = Some(path.last().map_or(0.0, |point| point.seconds)).filter(|seconds| *seconds <= WEEK_SECONDS);
        Ok(Self {
            server: server.server().to_owned(),
            interface: server.interface.clone(),
            message,
            success: server.success.clone(),
            timeout_seconds: server.timeout_seconds + seconds.ok_or(CallError::TooSlow)?,
            tolerance_degrees: None,
            tolerance_mm: None,
            top_speeds: None,
            outputs: server.fields_of_outputs(),
            declaration: server.clone(),
            path,
        })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_seconds)
    }
}

impl DeclaredStep {
    pub fn seconds(&self) -> f64 {
        self.declaration.seconds(&self.values)
    }

    /// The names of the poses that the arm passes through, in order. It ends at the last.
    pub fn waypoints(&self) -> impl Iterator<Item = &str> {
        let given = self.declaration.joint_target.iter().map(|target| &self.values[&target.pose]);
        given.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice)).filter_map(Value::as_str)
    }

    pub fn target_name(&self) -> Option<&str> {
        self.waypoints().last()
    }

    /// The values of the waypoints. It is None if there is none, or if one is not known.
    pub fn stops<'a>(&self, poses: &'a Poses) -> Option<Vec<&'a [f64]>> {
        let stops: Option<Vec<_>> = self.waypoints().map(|name| poses.get(name).map(Vec::as_slice)).collect();
        stops.filter(|stops| !stops.is_empty())
    }

    pub fn is_straight(&self) -> bool {
        self.declaration.joint_target.as_ref().is_some_and(|target| target.straight)
    }

    /// Each way that the controller may take to the pose `to`, as the joint values that it would end at.
    ///
    /// A continuous joint can go either way round. There are two ways where it is not known which it will take.
    pub fn ways(&self, cell: &Cell, from: &[f64], to: &[f64]) -> Vec<Vec<f64>> {
        let wraps = |joint: usize| cell.may_wrap(joint);
        let shorter = shorter_way(from, to, wraps);
        let mut ways = match (self.declaration.takes_shorter_way(), cell.any_arm()) {
            (Some(false), _) => vec![to.to_vec()],
            (Some(true), Some(_)) => {
                let other_side = |(joint, (from, end)): (usize, (&f64, &f64))| {
                    let is_tie = wraps(joint) && (end - from).abs() > 180.0 - TIE_DEGREES;
                    if is_tie { end - 360_f64.copysign(end - from) } else { *end }
                };
                let other = from.iter().zip(&shorter).enumerate().map(other_side).collect();
                vec![shorter, other]
            }
            _ => vec![to.to_vec(), shorter],
        };
        ways.dedup();
        ways
    }

    /// The joint that stands furthest from the step's pose, and how far, if that is more than the step allows.
    pub fn miss(&self, cell: &Cell, poses: &Poses, joints: &[f64]) -> Option<(usize, f64)> {
        let allowed = self.declaration.joint_target.as_ref()?;
        let tolerance = |joint| if cell.slides(joint) { allowed.tolerance_mm } else { allowed.tolerance_degrees };
        let wraps = |joint: usize| cell.may_wrap(joint);
        let target = shorter_way(joints, poses.get(self.target_name()?)?, wraps);
        let gaps = joints.iter().zip(target).map(|(at, target)| (at - target).abs()).enumerate();
        let share = |(joint, gap): &(usize, f64)| in_degrees_or_mm(*gap, cell.slides(*joint)) / tolerance(*joint);
        gaps.filter(|gap| share(gap) > 1.0).max_by(|a, b| share(a).total_cmp(&share(b)))
    }

    /// Each joint's top speed, in its own unit per second. It is None if the step does not time its move.
    ///
    /// If the step gives a speed for only one kind of joint, the others keep to the cell's share of their limits.
    pub fn top_speeds(&self, cell: &Cell) -> Option<Vec<Option<f64>>> {
        let given = |slides| self.declaration.top_speed(&self.values, slides);
        let usual = |joint: usize| Some(cell.any_arm()?.speeds[joint]? * cell.velocity_scaling);
        given(false).or(given(true))?;
        Some((0..cell.joints.len()).map(|joint| given(cell.slides(joint)).or_else(|| usual(joint))).collect())
    }

    /// The seconds from the start at which the arm is at each stop, if no joint is to pass its top speed.
    ///
    /// `ways` lead to the first stop. Where it is not known which is taken, the longer counts, so that the limit holds
    /// for both. A controller takes the later stops as they are written.
    pub fn arrival_times(&self, cell: &Cell, from: &[f64], ways: &[Vec<f64>], stops: &[&[f64]]) -> Option<Vec<f64>> {
        let speeds = self.top_speeds(cell)?.into_iter().collect::<Option<Vec<f64>>>()?;
        let leg = |from: &[f64], to: &[f64]| {
            let each = from.iter().zip(to).zip(&speeds).map(|((from, to), speed)| EASING * (to - from).abs() / speed);
            ((each.fold(0.0, f64::max) * 1e3).ceil() / 1e3).max(SHORTEST_TRAVEL_SECONDS)
        };
        let mut times = vec![ways.iter().map(|way| leg(from, way)).fold(0.0, f64::max)];
        stops.array_windows().for_each(|[from, to]| times.push(times[times.len() - 1] + leg(from, to)));
        Some(times)
    }

    pub fn inputs<'a>(&self, cell: &'a Cell, poses: &Poses, sending: Sending<'a>) -> Inputs<'a> {
        let joints_of = |name: &Value| json!(name.as_str().and_then(|pose| poses.get(pose)));
        let value = |(name, value): (&String, &Value)| match self.declaration.parameters[name].kind {
            ParameterKind::Pose => (name.clone(), joints_of(value)),
            ParameterKind::Poses => (name.clone(), value.as_array().into_iter().flatten().map(joints_of).collect()),
            _ => (name.clone(), value.clone()),
        };
        let times = |(from, stops): (&[f64], Vec<&[f64]>)| {
            self.arrival_times(cell, from, &self.ways(cell, from, stops[0]), &stops)
        };
        Inputs {
            values: self.values.iter().map(value).collect(),
            place_index: self.place.as_ref().map(|place| place.index),
            joints: &cell.joints,
            sliding: &cell.sliding,
            live_joints: sending.joints,
            arrival_times: sending.joints.zip(self.stops(poses)).and_then(times),
            now: sending.now,
        }
    }

    /// Builds the call. Where `sending` lacks a value, the message holds the template's source in its place.
    pub fn call(&self, cell: &Cell, poses: &Poses, sending: Sending) -> Result<Call, CallError> {
        let (has_slides, top_speeds) = (cell.sliding.contains(&true), self.top_speeds(cell));
        if let Some(joint) = top_speeds.iter().flatten().position(Option::is_none) {
            let key = if cell.slides(joint) { "slide_speed" } else { "speed" };
            return Err(CallError::NoSpeed { joint: cell.joints[joint].clone(), key });
        }
        let (declaration, inputs) = (self.declaration.clone(), self.inputs(cell, poses, sending));
        let travel_seconds = inputs.arrival_times.iter().flatten().last().copied().unwrap_or(0.0);
        if travel_seconds > WEEK_SECONDS {
            return Err(CallError::TooSlow);
        }
        Ok(Call {
            server: declaration.server().to_owned(),
            interface: declaration.interface.clone(),
            message: declaration.message(&inputs)?,
            success: declaration.success.clone(),
            timeout_seconds: declaration.timeout_seconds + travel_seconds,
            tolerance_mm: declaration.joint_target.as_ref().filter(|_| has_slides).map(|target| target.tolerance_mm),
            top_speeds: top_speeds.filter(|_| has_slides),
            tolerance_degrees: declaration.joint_target.as_ref().map(|target| target.tolerance_degrees),
            outputs: declaration.fields_of_outputs(),
            declaration,
            path: Vec::new(),
        })
    }
}
