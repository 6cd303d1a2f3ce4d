//! These errors say what is wrong with a declared step. Each text follows the step's name in a message about the
//! settings file.

use crate::project::{ParameterFault, UnitError};

#[derive(Debug, thiserror::Error)]
pub enum DeclarationError {
    #[error("its name must be letters, digits and underscores")]
    UnusableName,
    #[error(
        "its output {name} needs an action or a service, and a name of letters, digits and underscores that is not that of a detection"
    )]
    UnusableOutput { name: String },
    #[error(
        "a step that moves the arm or has effects leaves those in doubt if it fails, so it cannot be safe_to_retry"
    )]
    NotSafeToRetry,
    #[error("a step with a station leaves the arm free, so it cannot move the arm or have effects")]
    UnfitForStation,
    #[error("it needs one of action, service and topic")]
    NoSingleServer,
    #[error(
        "a topic gives no reply and cannot be stopped, so its step can have no success or error_field, and may not move the robot"
    )]
    UnfitForTopic,
    #[error("live_joints needs a joint_target")]
    LiveJointsWithoutTarget,
    #[error(
        "a trajectory's header.stamp is the time at which it starts, and one in the past would speed the move up. Leave it out"
    )]
    TrajectoryStamp,
    #[error("its type must be of the form package/{kind}/Name")]
    MalformedType { kind: &'static str },
    #[error("another step gives {server} another type")]
    TwoTypes { server: String },
    #[error("message must be a table of fields")]
    MalformedMessage,
    #[error("success must be a table of the reply's fields, or a list of such tables")]
    MalformedSuccess,
    #[error(
        "timeout_seconds and seconds must be positive, and at most a week. A parameter that gives seconds needs a unit of time, and such a min and max"
    )]
    UnusableTime,
    #[error("the parameter {name} {fault}")]
    Parameter { name: String, fault: ParameterFault },
    #[error("neither its message nor its effects use the parameter {name}")]
    UnusedParameter { name: String },
    #[error("its effects name ${name}, which is not one of its parameters")]
    UnknownInEffects { name: String },
    #[error("joint_target.pose must name a parameter of the type \"pose\" or \"poses\"")]
    TargetIsNoPose,
    #[error("joint_target.tolerance_degrees and tolerance_mm must be 0.001 to 360")]
    UnusableTolerance,
    #[error("a move with a speed, or a straight one, can have only one pose. For several, use the type \"poses\"")]
    SeveralPoses,
    #[error("joint_target.speed must name a number in deg/s or rad/s whose min is at least 0.01 deg/s")]
    UnusableSpeed,
    #[error("joint_target.slide_speed must name a number in mm/s or m/s whose min is at least 0.01 mm/s")]
    UnusableSlideSpeed,
    #[error("in its message, {0}")]
    Message(#[from] MessageError),
}

/// Why a value cannot be put into the message.
#[derive(Debug, thiserror::Error)]
#[error("{from}: {fault}")]
pub struct MessageError {
    pub from: String,
    pub fault: ValueFault,
}

#[derive(Debug, thiserror::Error)]
pub enum ValueFault {
    #[error("it is no parameter")]
    NoParameter,
    #[error("only a step with a station has that")]
    NoStation,
    #[error("say its unit, \"rad\" or \"deg\"")]
    PoseWithoutUnit,
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    NoDuration(#[from] std::time::TryFromFloatSecsError),
    #[error("values has nothing for {value}")]
    Unmapped { value: serde_json::Value },
    #[error("only a number or a pose takes a unit, and only a choice or a flag takes values")]
    UnfitKey,
    #[error("only arm_joints or a list of poses takes each, and only roll_pitch_yaw takes of")]
    NoList,
    #[error("a list of poses needs each, which says what every pose becomes")]
    NeedsEach,
    #[error("it needs of = [ROLL, PITCH, YAW], each a number in radians or a parameter. Any unit there must be rad")]
    NoAngles,
    #[error("only a plain number takes a scale or an offset")]
    NotScalable,
    #[error("its scale must not be 0, and must give a finite number")]
    UnusableScale,
}
