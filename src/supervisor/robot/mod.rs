//! This module puts the simulator and the real robot behind one small trait. Requests go in and events come out,
//! and neither blocks.

#![cfg_attr(not(any(feature = "ros", feature = "internals")), expect(dead_code, reason = "some faults only ROS has"))]

mod interface;
mod joint_feed;
#[cfg(feature = "ros")]
mod ros;
mod sim;

use super::approval::Goal;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    cell::Cell,
    cell_kinds::Detection,
    deck::Deck,
    messages::{GripReading, Joints, LinkState, Shot, SignalReading, SimulatedState},
    project::{Declaration, Output, PARALLEL_GRIPPER_ACTION, RosNames, Settings},
    steps::WaitUntil,
};
use std::{collections::BTreeMap, sync::Arc, time::Instant};

pub use sim::{EarlierSteps, Simulator};
#[cfg(feature = "internals")]
pub use {interface::Interface, joint_feed::JointFeed};

/// Dropping a robot lets its pending cancel requests leave, then joins its threads.
pub trait Robot: Send {
    fn request(&self, request: RobotRequest);
}

pub type Events = Arc<dyn Fn(RobotEvent) + Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GoalId(pub u64);

#[derive(Debug)]
pub enum RobotRequest {
    Send(GoalId, Goal),
    /// Cancels a goal. The request is held until the goal is accepted, however late that is.
    Cancel(GoalId),
    /// Cancels every goal on every server, whoever sent it.
    CancelAll,
    /// Cancels every goal on the named declared action, or on the orchestrator if None.
    CancelAllAt(Option<String>),
    Pause,
    Resume,
    Capture,
    /// Asks for the joints at once, if they have changed. The simulator always reports them at once, and ignores this.
    ReadJoints,
    /// Asks for `SignalIsFresh` once a reading of this signal has come after the request, which has this number.
    ReadSignal(String, u64),
    /// Says whether the camera's frames are of use. The simulator makes one only on request, and ignores this.
    WantFrames(bool),
    /// This request and those below it are for the simulator. A real cell ignores them.
    AwaitSignal(WaitUntil),
    Recall(EarlierSteps),
    ToolChangedByHand(String),
    /// A person has corrected the ledger, so the simulated cell changes to match.
    Rearrange {
        before: Arc<Deck>,
        after: Arc<Deck>,
    },
    FailNextStep(Option<String>),
    /// Gives an output or a signal these values.
    Simulate(String, Vec<Value>),
}

#[derive(Debug, Clone)]
pub enum RobotEvent {
    /// The robot has been replaced, and the events after this one are the new one's.
    NewLink,
    Link(LinkState),
    /// The state of each declared step's action or service, by its name.
    Servers(BTreeMap<String, LinkState>),
    /// The tool that the cell believes is fitted, or None if it does not know.
    Tool(Option<String>),
    /// The server has a goal without a result, which may be ours.
    Busy(bool),
    /// The server is holding a goal between steps.
    Holding(bool),
    /// The server refused a request to pause, resume or cancel all goals, or never answered it.
    ServiceFailed(String),
    /// A reading of the joints. The first reading after a goal's result is either newer than that result, or marked
    /// stale.
    Joints(Joints),
    /// A signal has a new value, has gone stale, or is live again.
    Signal(String, SignalReading),
    /// The signal's last `Signal` event is newer than the request of this number.
    SignalIsFresh(String, u64),
    Grip(GripReading),
    Shot(Shot),
    /// The camera gave no usable frame. The string is what to tell the operator.
    CameraFailed(String),
    /// The cell with the geometry that the robot has published.
    Described(Arc<Cell>),
    /// The time of a physics simulator, or None once that has gone.
    Clock(Option<CellClock>),
    Simulated(SimulatedState),
    Goal(GoalId, GoalEvent),
}

/// A reading of `/clock`.
#[derive(Debug, Clone, Copy)]
pub struct CellClock {
    pub seconds: f64,
    pub at: Instant,
    /// How many of its seconds pass in one real second.
    pub rate: f64,
}

impl CellClock {
    pub fn time_at(self, now: Instant) -> Option<Timestamp> {
        let seconds = self.seconds + now.saturating_duration_since(self.at).as_secs_f64() * self.rate;
        Timestamp::from_nanosecond((seconds * 1e9) as i128).ok()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum GoalEvent {
    Accepted,
    /// The goal will never run, for this reason.
    Rejected(String),
    /// The goal has reached a step. `step` counts from 1 within the goal, and is 0 while the planner starts.
    Feedback {
        step: usize,
    },
    /// The feedback of a declared action, in words.
    Reported(String),
    CancelRefused,
    Finished(GoalResult),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GoalResult {
    pub status: GoalStatus,
    pub success: bool,
    pub error_message: String,
    pub completed_steps: i32,
    /// Only an orchestrator's result has this.
    pub detection: Option<Detection>,
    /// The server's reply as it came, if the goal was a declared step.
    pub reply: Option<Value>,
    /// The declared step's outputs, which have no origin yet.
    pub outputs: Vec<Output>,
}

impl GoalResult {
    /// `named` is the reply with its constants' names, for the reason of a failure.
    pub fn of_call(declaration: &Declaration, status: GoalStatus, reply: Value, named: &Value) -> Self {
        let success = status == GoalStatus::Succeeded && declaration.is_success(&reply);
        // A whole reply can be long: MoveIt's holds two trajectories.
        let reason = match declaration.error_field.as_ref().map(|field| (field, &reply[field])) {
            Some((_, Value::String(words))) if !words.is_empty() => words.clone(),
            Some((field, code @ (Value::Object(_) | Value::Number(_)))) if *code == named[field] => {
                format!("its {field} is {code}")
            }
            Some((field, code @ (Value::Object(_) | Value::Number(_)))) => {
                format!("its {field} is {code} ({})", crate::text::plain(&named[field]))
            }
            _ => crate::text::capped(format!("it replied {reply}"), 500),
        };
        let error_message = match status {
            GoalStatus::Aborted => format!("{} aborted the goal: {reason}", declaration.server()),
            GoalStatus::Succeeded if !success => format!("{} did not succeed: {reason}", declaration.server()),
            _ => String::new(),
        };
        let outputs = declaration.outputs.iter().map(|(name, output)| output.read(name, &reply, named)).collect();
        Self {
            status,
            success,
            error_message,
            completed_steps: success.into(),
            reply: Some(reply),
            outputs,
            detection: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum GoalStatus {
    Succeeded,
    Aborted,
    Canceled,
    #[default]
    Unknown,
}

#[cfg(all(feature = "ros", feature = "internals"))]
pub use ros::native::{deserialize_message, serialize_message};
#[cfg(feature = "ros")]
pub use ros::{check_types, leave_graph, read_description, survey};

/// Asks the real cell which of the two types its gripper's action has, unless the settings say.
pub fn find_gripper_type(settings: &mut Settings) {
    #[cfg(feature = "ros")]
    let type_of = |action: &String| ros::action_type(action).ok()?;
    #[cfg(not(feature = "ros"))]
    let type_of = |_: &String| None::<String>;
    if let Some(gripper) = settings.gripper.as_mut().filter(|gripper| gripper.interface.is_none()) {
        gripper.interface = gripper.action.as_ref().and_then(type_of).filter(|name| name == PARALLEL_GRIPPER_ACTION);
    }
}

#[cfg(not(feature = "ros"))]
pub fn survey(_: &[String], _: &RosNames) -> Result<crate::messages::RosGraph, LinkError> {
    Err(LinkError::RosNotBuilt)
}

#[cfg(not(feature = "ros"))]
pub fn leave_graph(_: u8) {}

#[cfg(not(feature = "ros"))]
pub fn check_types(_: &Cell) -> Result<(), LinkError> {
    Err(LinkError::RosNotBuilt)
}

#[cfg(not(feature = "ros"))]
pub fn read_description(_: &RosNames) -> Result<Option<String>, LinkError> {
    Err(LinkError::RosNotBuilt)
}

#[cfg(feature = "ros")]
pub fn connect_ros(cell: &Cell, names: &RosNames, events: Events) -> Result<Box<dyn Robot>, LinkError> {
    Ok(Box::new(ros::RosRobot::start(cell, names, events)?))
}

#[cfg(not(feature = "ros"))]
pub fn connect_ros(_: &Cell, _: &RosNames, _: Events) -> Result<Box<dyn Robot>, LinkError> {
    Err(LinkError::RosNotBuilt)
}

/// Why the link to a real cell could not be started.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(
        "this build has no ROS 2 support. Install the package for your ROS 2, or source ROS 2 and build with: cargo build --release --features ros"
    )]
    RosNotBuilt,
    #[cfg(feature = "ros")]
    #[error("{cause}")]
    UnfitType { cause: String },
    #[cfg(feature = "ros")]
    #[error("ROS 2 did not start: {cause}")]
    Ros { cause: String },
}
