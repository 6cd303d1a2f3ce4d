//! This file works out the exact call that a declared step stands for, and the way and the time that its move takes.

use crate::{
    cell::{Cell, Poses},
    motion::{shorter_way, widest_turn},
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
    #[serde(skip)]
    pub declaration: Arc<Declaration>,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("the move would take more than a week, so its pose or the live joints must be wrong")]
    TooSlow,
}

impl Call {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_seconds)
    }
}

impl DeclaredStep {
    pub fn target_name(&self) -> Option<&str> {
        self.values[&self.declaration.joint_target.as_ref()?.pose].as_str()
    }

    pub fn is_straight(&self) -> bool {
        self.declaration.joint_target.as_ref().is_some_and(|target| target.straight)
    }

    /// Each way that the controller may take to the pose `to`, as the joint values that it would end at.
    ///
    /// A continuous joint can go either way round. There are two ways where it is not known which it will take.
    pub fn ways(&self, cell: &Cell, from: &[f64], to: &[f64]) -> Vec<Vec<f64>> {
        let wraps = |joint: usize| cell.is_continuous(joint).unwrap_or(true);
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

    /// The angle, in degrees, of the joint that turns furthest. Where the way is not known, the longer counts, so that
    /// the speed limit holds for both.
    pub fn widest_turn(&self, cell: &Cell, from: &[f64], to: &[f64]) -> f64 {
        self.ways(cell, from, to).iter().map(|end| widest_turn(from, end)).fold(0.0, f64::max)
    }

    /// The joint that stands furthest from the step's pose, and how far, if that is more than the step allows.
    pub fn miss(&self, cell: &Cell, poses: &Poses, joints: &[f64]) -> Option<(usize, f64)> {
        let tolerance = self.declaration.joint_target.as_ref()?.tolerance_degrees;
        let wraps = |joint: usize| cell.is_continuous(joint).unwrap_or(true);
        let target = shorter_way(joints, poses.get(self.target_name()?)?, wraps);
        let gaps = joints.iter().zip(target).map(|(at, target)| (at - target).abs()).enumerate();
        gaps.filter(|(_, gap)| *gap > tolerance).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The time that the move needs for its widest turn to stay within the step's speed. None if the step has no speed.
    pub fn travel_seconds(&self, widest_degrees: f64) -> Option<f64> {
        let seconds = EASING * widest_degrees / self.declaration.top_speed(&self.values)?;
        Some(((seconds * 1e3).ceil() / 1e3).max(SHORTEST_TRAVEL_SECONDS))
    }

    pub(super) fn inputs<'a>(&self, cell: &'a Cell, poses: &Poses, start: Option<&[f64]>) -> Inputs<'a> {
        let value = |(name, value): (&String, &Value)| match self.declaration.parameters[name].kind {
            ParameterKind::Pose => (name.clone(), json!(value.as_str().and_then(|pose| poses.get(pose)))),
            _ => (name.clone(), value.clone()),
        };
        let way = start.zip(self.target_name().and_then(|pose| poses.get(pose)));
        let travel_seconds = way.and_then(|(from, to)| self.travel_seconds(self.widest_turn(cell, from, to)));
        Inputs { values: self.values.iter().map(value).collect(), joints: &cell.joints, travel_seconds }
    }

    /// Builds the call. `start` is the joints that the arm starts from. If it is None, the message holds the rule for
    /// the travel time in place of a value.
    pub fn call(&self, cell: &Cell, poses: &Poses, start: Option<&[f64]>) -> Result<Call, CallError> {
        let (declaration, inputs) = (self.declaration.clone(), self.inputs(cell, poses, start));
        if inputs.travel_seconds.is_some_and(|seconds| seconds > WEEK_SECONDS) {
            return Err(CallError::TooSlow);
        }
        Ok(Call {
            server: declaration.server().to_owned(),
            interface: declaration.interface.clone(),
            message: declaration.message(&inputs)?,
            success: declaration.success.clone(),
            timeout_seconds: declaration.timeout_seconds + inputs.travel_seconds.unwrap_or(0.0),
            tolerance_degrees: declaration.joint_target.as_ref().map(|target| target.tolerance_degrees),
            declaration,
        })
    }
}
