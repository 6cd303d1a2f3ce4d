//! This module reads, edits, expands and checks queues of steps. Nothing here does any I/O or names a kind of step.
//!
//! A [`Queue`] in `document` holds rows as the user wrote them. A [`Plan`] in `plan` is what they come to in a cell.
//! The other files work on a finished plan.

mod describe;
mod document;
mod plan;
mod repeat_edits;
mod rounds;
mod transfer;
mod unfinished;

pub use describe::{describe_row, describe_step};
pub use document::{Edit, Queue, Row, RowId, set_fields};
pub use plan::{Continuation, Digest, Finding, Link, Plan, PlannedStep, Scope, Target};
pub use repeat_edits::WrittenStep;
pub use rounds::FoldedStep;
pub use unfinished::{CannotContinue, Unfinished};

pub type RunId = i64;
