//! This module lists what can go wrong in setting up the ROS node, or in sending through it.

use super::native::TypeError;
use crate::supervisor::robot::interface::InterfaceError;

#[derive(Debug, thiserror::Error)]
pub enum RosError {
    #[error(transparent)]
    Node(#[from] r2r::Error),
    #[error(transparent)]
    Threads(#[from] std::io::Error),
    #[error("{text}")]
    Panic { text: String },
    /// `kind` is topic, service or action.
    #[error("the {kind} {name}: {cause}")]
    Endpoint { kind: &'static str, name: String, cause: r2r::Error },
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error(transparent)]
    Interface(#[from] InterfaceError),

    #[error("[steps.{step}]: {cause}")]
    InStep { step: String, cause: Box<RosError> },
    #[error("[signals.{signal}]: {cause}")]
    InSignal { signal: String, cause: Box<RosError> },
    #[error("its interlock names {name}, which is no constant for {field}. The type has: {known}")]
    NoConstant { name: String, field: String, known: String },
    #[error("there is no orchestrator")]
    NoOrchestrator,
    #[error("it did not answer")]
    NoAnswer,
    #[error("{message}")]
    Refused { message: String },
}
