//! This module defines what a kind of step is, and holds the families that belong to no one kind of cell.
//!
//! A [`StepKind`] gives a step's fields and reads one from a queue. The [`Step`] that it reads answers every other
//! question: its words, its checks, where the arm ends, and how the simulator acts it out. Other code has to ask a
//! step, and cannot tell which kind it is.
//!
//! - `flow` steps are done by cellpilot itself.
//! - `stations` steps carry samples between places, with any arm.
//! - `declared` steps call any action or service that the settings name.
//!
//! A kind of cell can add more families. It builds them with the modules here that are visible to the whole crate.

pub(crate) mod built_in;
mod check;
pub(crate) mod declared;
mod estimate;
pub(crate) mod field;
pub(crate) mod flow;
pub(crate) mod form;
mod held;
mod kind;
mod on_failure;
pub(crate) mod patterns;
pub(crate) mod problem;
pub(crate) mod stations;
pub(crate) mod step;
mod surroundings;
mod task;
mod validate;
mod within;
pub(crate) mod words;
pub(crate) mod world;

pub use check::Check;
pub use declared::{Call, CallError, DeclaredStep, Sending, WorkedPlace};
pub use estimate::Estimator;
pub use field::{
    COMMENT, DISABLED, Field, FieldChanges, FieldKind, MARK, ON_FAILURE, RawStep, Unit, WITHIN, given, is_blank,
    is_disabled,
};
pub use flow::{
    BODY, CHECK_FAILED, CallProtocol, CheckValue, ELSE, If, NO_PICTURE, NOT_REACHED, ProtocolPart, Repeat, Round,
    STEP_LISTS, THEN, Test, TooManySteps, WaitUntil, fewest_steps, inner_steps, list_with, parse_values,
    placeholder_name, show_values, step_at, stray_placeholders, with_placeholders_in_text,
};
pub use form::Ways;
pub use held::{Grip, HandlingContext, HeldItems, Near};
pub use kind::StepKind;
pub use on_failure::{OnFailure, STEP_FAILED, Then};
pub use problem::{Problem, Remedy, Severity};
pub use stations::{ArmMove, ArmStart, Errand, GripTest, NOTHING_GRIPPED, SAMPLE_LOST, for_each_place};
pub use step::{PartRole, Runs, Step, StepPart};
pub use surroundings::Surroundings;
pub use task::{Parsed, Task};
pub use within::{TOO_LATE, Within};
pub use words::Wording;
pub use world::{SimulatedFailure, World};

/// The most steps that a queue may hold or expand to.
pub const MAX_STEPS: usize = 100_000;
