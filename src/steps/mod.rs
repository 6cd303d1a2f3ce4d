//! This module defines what a kind of step is, and holds the three families of them.
//!
//! A [`StepKind`] gives a step's fields and reads one from a queue. The [`Step`] that it reads answers every other
//! question: its words, its checks, where the arm ends, and how the simulator acts it out. The families are private,
//! so other code has to ask a step and cannot tell which kind it is.
//!
//! - `flow` steps are done by cellpilot itself.
//! - `declared` steps call any action or service that the settings name.
//! - `beambot` steps go to that orchestrator.

mod beambot;
mod built_in;
mod check;
mod declared;
mod estimate;
mod field;
mod flow;
mod form;
mod held;
mod kind;
mod on_failure;
mod phrases;
mod problem;
mod ready;
mod step;
mod surroundings;
mod task;
mod validate;
mod words;
mod world;

pub use beambot::{
    NEXT_WELL, REHEARSALS, advice, aim_at_target, chosen_rack, chosen_well, for_each_sample, joint_move_to,
    loses_sample, may_be_moving, places_of_steps, prompt_facts, prompt_section, takes_tips, well_fields,
};
pub use check::Check;
pub use declared::{Call, CallError, DeclaredStep, Sending};
pub use estimate::Estimator;
pub use field::{Field, FieldChanges, FieldKind, RawStep, Unit, given, is_blank};
pub use flow::{
    CallProtocol, NOT_REACHED, Repeat, Round, TooManySteps, WaitUntil, fewest_steps, parse_values, placeholder_name,
    show_values, stray_placeholders, with_placeholders_in_text,
};
pub use form::Ways;
pub use held::{AtDeck, Grip, HeldItems, Near};
pub use kind::{StepKind, is_reserved, step_kind, step_kinds, step_schema};
pub use on_failure::{OnFailure, Then};
pub use phrases::{Phrase, example_requests, phrase_help, steps_for};
pub use problem::{Problem, Remedy, Severity};
pub use ready::{grip, jog, move_to_pose, ready_steps};
pub use step::{PartRole, Runs, Step};
pub use surroundings::Surroundings;
pub use task::{COMMENT, DISABLED, MARK, ON_FAILURE, Parsed, Reading, Task, is_disabled};
pub use words::Wording;
pub use world::{SimulatedFailure, World};

/// The most steps that a queue may hold or expand to.
pub const MAX_STEPS: usize = 100_000;
