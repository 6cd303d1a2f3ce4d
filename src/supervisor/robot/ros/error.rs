//! This module lists what can go wrong in setting up the ROS node, or in sending through it.

use crate::{files::FileError, project::MessageError};

#[derive(Debug, thiserror::Error)]
pub enum RosError {
    #[error(transparent)]
    Node(#[from] r2r::Error),
    #[error("{text}")]
    Panic { text: String },
    /// `kind` is topic, service or action.
    #[error("the {kind} {name}: {cause}")]
    Endpoint { kind: &'static str, name: String, cause: r2r::Error },
    #[error("{server}: {cause}")]
    Client { server: String, cause: r2r::Error },
    #[error(
        "this build lacks {interface}. Check the name; source the workspace that holds it; add {package} and the \
         packages that it uses to IDL_PACKAGE_FILTER, in .cargo/config.toml or the environment; then build again"
    )]
    NotInBuild { interface: String, package: String },
    #[error("share/{interface}.json is not in AMENT_PREFIX_PATH. Source its workspace, in ROS 2 Iron or later")]
    NoDescription { interface: String },
    #[error(transparent)]
    Description(#[from] FileError),
    #[error("{type_name} is not described")]
    UnknownType { type_name: String },
    #[error("{path} is no field of {type_name}, which has {fields}")]
    UnknownField { path: String, type_name: String, fields: String },
    #[error("{path} must be {expected}, not {value}")]
    WrongValue { path: String, expected: String, value: String },
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("[steps.{step}]: {cause}")]
    InStep { step: String, cause: Box<RosError> },
    #[error("[signals.{signal}]: {cause}")]
    InSignal { signal: String, cause: Box<RosError> },
    #[error("{path} is no number or flag in {type_name}, which has {fields}")]
    NoNumber { path: String, type_name: String, fields: String },
    #[error("there is no orchestrator")]
    NoOrchestrator,
    #[error("it did not answer")]
    NoAnswer,
    #[error("{message}")]
    Refused { message: String },
}
