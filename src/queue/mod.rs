//! Queues of steps: reading, editing, expanding, checking and approving them. Pure.
//!
//! A [`Queue`] holds rows as the user wrote them. A [`Plan`] is what they come to in a cell. An
//! [`Approved`] plan is the only source of a [`Goal`], and a robot accepts nothing else.

mod approval;
mod check;
mod check_poses;
mod declared;
mod describe;
mod document;
mod edit;
mod estimate;
mod expand;
mod fields;
mod finding;
mod hand;
mod ignored;
mod plan;
mod preview;
mod reach;
mod repeat_edits;
mod rounds;
mod scope;
mod step;
mod substitute;
mod task;
mod timing;
mod transfer;
mod unfinished;
mod validate;
mod value_list;

pub use approval::{Approved, Approver, Consent, Goal};
pub use declared::{Call, DeclaredStep};
pub use describe::{Wording, describe_row, describe_step};
pub use document::{Queue, RawStep, Row, RowId, joint_move_to};
pub use edit::{Edit, FieldChanges, set_fields};
pub use estimate::Estimator;
pub use expand::MAX_STEPS;
pub use fields::{Field, FieldKind, StepType, Unit, check_declared_names, step_schema, step_type, step_types};
pub use finding::{Finding, Severity};
pub use hand::{Grip, Hand};
pub use plan::{Digest, Link, Plan, PlannedStep, Target};
pub use reach::{Reach, reach};
pub use repeat_edits::WrittenStep;
pub use rounds::FoldedStep;
pub use scope::{Continuation, Scope};
pub use step::*;
pub use task::{COMMENT, DISABLED, Task};
pub use unfinished::{CannotContinue, RunId, Unfinished};
pub use validate::is_blank;
pub use value_list::{parse_values, show_values};
