//! A project can declare its own kinds of step under `[steps]`, each for one ROS 2 action or service. This module reads
//! and checks those declarations, and builds their messages. `steps::declared` turns them into kinds of step.

mod error;
mod mapping;
mod output;

pub use error::{DeclarationError, MessageError};
use indexmap::IndexMap;
pub use mapping::Inputs;
use mapping::Template;
pub use output::{DETECTION_OUTPUTS, DeclaredOutput, Output};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Parameter, ParameterFault, ParameterKind, units};
use crate::text;

/// Sources that every mapping has, besides the parameters.
const ARM_JOINTS: &str = "arm_joints";
const TRAVEL_TIME: &str = "travel_time";
/// A parameter may have one of these three names, and then replaces the source of that name.
const NOW: &str = "now";
const LIVE_JOINTS: &str = "live_joints";
const ROLL_PITCH_YAW: &str = "roll_pitch_yaw";
/// The index of the sample's place, from 0, in the message of a step that has a station.
const PLACE_INDEX: &str = "place_index";
/// Names that no parameter may have: the first two sources, and the fields that mean something to a queue.
const RESERVED: [&str; 7] = [ARM_JOINTS, TRAVEL_TIME, "task_type", "comment", "disabled", "tasks", "for_each"];
pub const TRAJECTORY_ACTION: &str = "control_msgs/action/FollowJointTrajectory";
/// The name of the declaration that stands for `[arm]`. No declared step can have it.
pub const ARM_SERVER: &str = "[arm]";
pub const WEEK_SECONDS: f64 = 604_800.0;

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// The declaration's key under `[steps]`.
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub title: String,
    pub description: String,
    action: Option<String>,
    service: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    topic: Option<String>,
    #[serde(rename = "type")]
    pub interface: String,
    #[serde(default)]
    pub parameters: IndexMap<String, Parameter>,
    #[serde(default)]
    message: Template,
    /// Fields of the reply and the values that mean success. It can also be a list of such tables, of which any may
    /// match.
    #[serde(default)]
    pub success: Value,
    /// The field of the reply that says why it failed.
    pub error_field: Option<String>,
    #[serde(default)]
    pub timeout_seconds: f64,
    /// How long the step takes in the simulator and in estimates.
    #[serde(default)]
    seconds: StepTime,
    /// The station at which it works on the job's sample, and leaves the arm free.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub station: Option<String>,
    pub joint_target: Option<JointTarget>,
    /// Whether the step leaves the arm somewhere that cellpilot cannot tell.
    #[serde(default)]
    pub moves_arm: bool,
    #[serde(default)]
    pub effects: Effects,
    #[serde(default)]
    pub outputs: IndexMap<String, DeclaredOutput>,
    /// Whether a failure of the step leaves nothing in doubt, so that `on_failure` may apply to it.
    #[serde(default)]
    pub safe_to_retry: bool,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "seconds must be a number, or { from = PARAMETER }")]
enum StepTime {
    Fixed(f64),
    From { from: String },
}

impl Default for StepTime {
    fn default() -> Self {
        Self::Fixed(1.0)
    }
}

/// What a declared step is sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Endpoint {
    Action,
    Service,
    Topic,
}

impl Endpoint {
    /// Its key in a declaration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Action => "action",
            Self::Service => "service",
            Self::Topic => "topic",
        }
    }

    /// The types of what is sent to one of this type, and of the reply.
    pub fn message_types(self, interface: &str) -> (String, Option<String>) {
        let part = |part| format!("{interface}_{part}");
        match self {
            Self::Action => (part("Goal"), Some(part("Result"))),
            Self::Service => (part("Request"), Some(part("Response"))),
            Self::Topic => (interface.into(), None),
        }
    }
}

/// What the step does to the ledger. `$name` in any of these texts stands for the value of that parameter.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    /// The place from which it takes a sample, and the place where it then puts the one that it holds.
    pub takes: Option<String>,
    pub puts: Option<String>,
    pub uses: Option<UsedWell>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UsedWell {
    pub rack: String,
    pub well: String,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JointTarget {
    /// The parameters that give the pose, and the joints' top speed.
    pub pose: String,
    speed: Option<String>,
    /// The parameter that gives the top speed of the joints that slide.
    slide_speed: Option<String>,
    /// Whether the move bypasses any planner, so that the line in joint space is the real path.
    #[serde(default)]
    pub straight: bool,
    /// How near the pose each joint must stand afterwards for the step to count as done.
    #[serde(default = "one")]
    pub tolerance_degrees: f64,
    #[serde(default = "one")]
    pub tolerance_mm: f64,
    /// Whether the controller turns a continuous joint the shorter way round.
    shorter_way: Option<bool>,
}

/// Reads a table of declarations, and gives each its key as its name.
pub fn named_declarations<
    'de,
    D: serde::Deserializer<'de>,
    T: From<Declaration>,
    S: std::hash::BuildHasher + Default,
>(
    deserializer: D,
) -> Result<IndexMap<String, T, S>, D::Error> {
    let table = IndexMap::<String, Declaration>::deserialize(deserializer)?;
    Ok(table.into_iter().map(|(name, step)| (name.clone(), Declaration { name, ..step }.into())).collect())
}

fn one() -> f64 {
    1.0
}

fn is_usable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl Declaration {
    pub fn endpoint(&self) -> Endpoint {
        match (&self.service, &self.topic) {
            (Some(_), _) => Endpoint::Service,
            (_, Some(_)) => Endpoint::Topic,
            (None, None) => Endpoint::Action,
        }
    }

    /// Only an action says whether it accepts a goal, and only an action can be cancelled.
    pub fn is_action(&self) -> bool {
        self.endpoint() == Endpoint::Action
    }

    /// The name of its action, service or topic.
    pub fn server(&self) -> &str {
        self.action.as_deref().or(self.service.as_deref()).or(self.topic.as_deref()).unwrap_or_default()
    }

    pub fn message_types(&self) -> (String, Option<String>) {
        self.endpoint().message_types(&self.interface)
    }

    /// Whether the step can be sent only while the joints are known. They are needed to see that the arm has arrived.
    pub fn needs_joints(&self) -> bool {
        self.joint_target.is_some() || self.name == ARM_SERVER
    }

    /// Whether its controller turns a continuous joint the shorter way round. None if that is not known.
    pub fn takes_shorter_way(&self) -> Option<bool> {
        // ros2_control's trajectory controller does so for the joints that the URDF calls continuous. It goes by the first
        // point, so after the live joints it takes every value as it is written.
        if self.message.sources().contains(&LIVE_JOINTS) {
            return Some(false);
        }
        let is_trajectory = self.interface == TRAJECTORY_ACTION;
        self.joint_target.as_ref()?.shorter_way.or(is_trajectory.then_some(true))
    }

    /// Whether it goes straight to a trajectory controller with joint values that cellpilot does not know.
    pub fn sends_unchecked_trajectory(&self) -> bool {
        self.interface == TRAJECTORY_ACTION && self.joint_target.is_none()
    }

    /// Whether cellpilot, and not a planner, times or checks the path to the pose.
    pub fn way_matters(&self) -> bool {
        self.joint_target
            .as_ref()
            .is_some_and(|target| target.straight || target.speed.is_some() || target.slide_speed.is_some())
    }

    /// The top speed that the step's values give the joints that turn, in deg/s, or those that slide, in m/s.
    pub fn top_speed(&self, values: &Map<String, Value>, slides: bool) -> Option<f64> {
        let target = self.joint_target.as_ref()?;
        let (name, unit) =
            if slides { (target.slide_speed.as_ref()?, "m/s") } else { (target.speed.as_ref()?, "deg/s") };
        units::convert(values.get(name)?.as_f64()?, &self.parameters.get(name)?.unit, unit).ok()
    }

    /// How long the step takes with these values.
    pub fn seconds(&self, values: &Map<String, Value>) -> f64 {
        match &self.seconds {
            StepTime::Fixed(seconds) => *seconds,
            StepTime::From { from } => {
                self.in_seconds(from, values.get(from).and_then(Value::as_f64).unwrap_or(0.0)).unwrap_or(0.0)
            }
        }
    }

    fn in_seconds(&self, parameter: &str, value: f64) -> Option<f64> {
        let is_number = |it: &&Parameter| matches!(it.kind, ParameterKind::Number | ParameterKind::Integer);
        units::convert(value, &self.parameters.get(parameter).filter(is_number)?.unit, "s").ok()
    }

    pub fn ways_to_succeed(&self) -> &[Value] {
        self.success.as_array().map_or(std::slice::from_ref(&self.success), Vec::as_slice)
    }

    pub fn is_success(&self, reply: &Value) -> bool {
        fn holds(reply: &Value, wanted: &Value) -> bool {
            match wanted {
                Value::Object(fields) => fields.iter().all(|(name, wanted)| holds(&reply[name], wanted)),
                Value::Number(number) => reply.as_f64() == number.as_f64(),
                _ => reply == wanted,
            }
        }
        self.ways_to_succeed().iter().any(|wanted| holds(reply, wanted))
    }

    /// Messages that between them hold every extreme value of every parameter.
    pub fn extreme_messages(&self, joints: &[String]) -> Result<Vec<Value>, MessageError> {
        let extremes: Vec<_> = self.parameters.iter().map(|(name, it)| (name, it.extremes(joints.len()))).collect();
        let message = |round: usize| {
            let values = extremes.iter().map(|(name, values)| (name.to_string(), values[round % values.len()].clone()));
            let (arrival_times, now) = (Some(vec![1.0]), Some(jiff::Timestamp::UNIX_EPOCH));
            self.message(&Inputs {
                values: values.collect(),
                place_index: Some(0),
                joints,
                sliding: &[],
                live_joints: Some(&vec![0.0; joints.len()]),
                arrival_times,
                now,
            })
        };
        (0..extremes.iter().map(|(_, values)| values.len()).max().unwrap_or(1)).map(message).collect()
    }

    /// Gives the declaration a title if it has none, and makes every check that needs no ROS.
    pub(super) fn complete(&mut self, name: &str) -> Result<(), DeclarationError> {
        if self.title.is_empty() {
            self.title = text::capitalised(&name.replace('_', " "));
        }
        if !is_usable_name(name) {
            return Err(DeclarationError::UnusableName);
        }
        if self.endpoint() == Endpoint::Topic {
            let is_motion = ["trajectory_msgs/", "geometry_msgs/msg/Twist", "control_msgs/msg/JointJog"];
            let sends_motion = is_motion.iter().any(|start| self.interface.starts_with(start))
                || self.parameters.values().any(|it| it.kind.is_pose());
            if !self.success.is_null()
                || self.error_field.is_some()
                || self.joint_target.is_some()
                || self.moves_arm
                || sends_motion
            {
                return Err(DeclarationError::UnfitForTopic);
            }
            self.success = Value::Object(Map::new());
            self.timeout_seconds = self.timeout_seconds.max(1.0);
        }
        self.check_call()?;
        self.moves_arm |= self.sends_unchecked_trajectory();
        self.message.start_trajectories_on_arrival()?;
        for (name, parameter) in &self.parameters {
            let checked = match parameter.kind {
                _ if RESERVED.contains(&name.as_str()) => Err(ParameterFault::ReservedName),
                ParameterKind::Tool | ParameterKind::Well | ParameterKind::Place => {
                    Err(ParameterFault::OnlyForProtocols)
                }
                _ => parameter.check(),
            };
            checked.map_err(|fault| DeclarationError::Parameter { name: name.clone(), fault })?;
        }
        self.check_sources()?;
        self.check_effects()?;
        self.check_outputs()?;
        self.extreme_messages(&["joint".into()])?;
        Ok(())
    }

    fn names_in_effects(&self) -> impl Iterator<Item = &str> {
        let Effects { takes, puts, uses } = &self.effects;
        let texts = takes.iter().chain(puts).chain(uses.iter().flat_map(|used| [&used.rack, &used.well]));
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let after_dollars = texts.flat_map(|text| text.split('$').skip(1));
        after_dollars.filter_map(move |rest| rest.split(|letter| !is_in_name(letter)).next())
    }

    fn check_effects(&self) -> Result<(), DeclarationError> {
        match self.names_in_effects().find(|name| !self.parameters.contains_key(*name)) {
            Some(name) => Err(DeclarationError::UnknownInEffects { name: name.into() }),
            None => Ok(()),
        }
    }

    pub fn fields_of_outputs(&self) -> Vec<(String, String)> {
        self.outputs.iter().map(|(name, output)| (name.clone(), output.field.clone())).collect()
    }

    fn check_outputs(&self) -> Result<(), DeclarationError> {
        let Effects { takes, puts, uses } = &self.effects;
        let changes_cell =
            self.moves_arm || self.joint_target.is_some() || takes.is_some() || puts.is_some() || uses.is_some();
        let is_unusable = |name: &&String| {
            self.endpoint() == Endpoint::Topic || !is_usable_name(name) || DETECTION_OUTPUTS.contains(&name.as_str())
        };
        match self.outputs.keys().find(is_unusable) {
            Some(name) => Err(DeclarationError::UnusableOutput { name: name.clone() }),
            None if self.safe_to_retry && changes_cell => Err(DeclarationError::NotSafeToRetry),
            None if self.station.is_some() && changes_cell => Err(DeclarationError::UnfitForStation),
            None => Ok(()),
        }
    }

    fn check_call(&self) -> Result<(), DeclarationError> {
        let kind = match self.endpoint() {
            Endpoint::Action => "action",
            Endpoint::Service => "srv",
            Endpoint::Topic => "msg",
        };
        let is_time = |seconds: f64| (0.0..=WEEK_SECONDS).contains(&seconds);
        let ways = self.ways_to_succeed();
        if [&self.action, &self.service, &self.topic].into_iter().flatten().count() != 1 {
            Err(DeclarationError::NoSingleServer)
        } else if !matches!(self.interface.split('/').collect::<Vec<_>>()[..], [_, own, _] if own == kind) {
            Err(DeclarationError::MalformedType { kind })
        } else if !matches!(self.message, Template::Fields(_)) {
            Err(DeclarationError::MalformedMessage)
        } else if ways.is_empty() || !ways.iter().all(Value::is_object) {
            Err(DeclarationError::MalformedSuccess)
        } else if !is_time(self.timeout_seconds)
            || self.timeout_seconds == 0.0
            || !match &self.seconds {
                StepTime::Fixed(seconds) => is_time(*seconds),
                StepTime::From { from } => {
                    self.parameters.get(from).map(Parameter::range).is_some_and(|(least, most)| {
                        [least, most].into_iter().all(|it| self.in_seconds(from, it).is_some_and(is_time))
                    })
                }
            }
        {
            Err(DeclarationError::UnusableTime)
        } else {
            Ok(())
        }
    }

    /// Checks that every parameter affects the message or the ledger, since the operator is shown them all, and that the pose which
    /// is previewed is the one that is sent.
    fn check_sources(&self) -> Result<(), DeclarationError> {
        let sources = self.message.sources();
        let is_sent = |name: &str| sources.contains(&name);
        let speed = self.joint_target.as_ref().and_then(|target| target.speed.as_ref());
        let slide_speed = self.joint_target.as_ref().and_then(|target| target.slide_speed.as_ref());
        let counts = |name: &String| {
            is_sent(name)
                || (self.names_in_effects().any(|own| own == name) && !self.parameters[name].kind.is_pose())
                || ([speed, slide_speed].contains(&Some(name)) && is_sent(TRAVEL_TIME))
        };
        if let Some(name) = self.parameters.keys().find(|name| !counts(name)) {
            return Err(DeclarationError::UnusedParameter { name: name.clone() });
        }
        let is_pose = |name: &String| self.parameters.get(name).is_some_and(|it| it.kind.is_pose());
        let is_speed = |name: &String, unit: &str| {
            let slowest = self.parameters.get(name).map(|it| units::convert(it.range().0, &it.unit, unit));
            slowest.is_some_and(|slowest| slowest.is_ok_and(|slowest| slowest >= 0.01))
        };
        let tolerances = self.joint_target.iter().flat_map(|target| [target.tolerance_degrees, target.tolerance_mm]);
        if !self.joint_target.as_ref().is_none_or(|target| is_pose(&target.pose)) {
            Err(DeclarationError::TargetIsNoPose)
        } else if is_sent(LIVE_JOINTS) && !self.parameters.contains_key(LIVE_JOINTS) && self.joint_target.is_none() {
            Err(DeclarationError::LiveJointsWithoutTarget)
        } else if tolerances.into_iter().any(|tolerance| !(0.001..=360.0).contains(&tolerance)) {
            Err(DeclarationError::UnusableTolerance)
        } else if self.way_matters() && self.parameters.keys().filter(|name| is_pose(name)).count() > 1 {
            Err(DeclarationError::SeveralPoses)
        } else if !slide_speed.is_none_or(|name| is_speed(name, "mm/s")) {
            Err(DeclarationError::UnusableSlideSpeed)
        } else if !speed.map_or(slide_speed.is_some() || !is_sent(TRAVEL_TIME), |name| is_speed(name, "deg/s")) {
            Err(DeclarationError::UnusableSpeed)
        } else {
            Ok(())
        }
    }
}
