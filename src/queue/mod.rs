//! This module reads, edits, expands and checks queues of steps. Nothing here does any I/O or names a kind of step.
//!
//! A [`Queue`] in `document` holds rows as the user wrote them. A [`Plan`] in `plan` is what they come to in a cell.
//! `protocol` fills in a queue's parameters, and `library` holds the queues that a step can call. The other files work
//! on a finished plan.

mod describe;
mod document;
mod job;
mod library;
mod manual;
mod permit;
mod plan;
mod protocol;
mod repeat_edits;
mod rounds;
mod transfer;
mod unfinished;

pub use describe::{
    describe_new_step, describe_row, describe_row_briefly, describe_step, describe_step_briefly, describe_values,
};
pub use document::{ColumnRole, ColumnRoles, Edit, Queue, Row, RowId, is_same_heading, set_fields};
pub use job::{Follows, JobCheck, JobDetails, JobStart, MAX_JOBS};
pub use library::Library;
pub use permit::{Bound, Bounds, Case, Coverage, NotCovered, PermitError, read_bounds};
pub use plan::{ChosenWell, Continuation, CountsFrom, Digest, Finding, Link, Plan, PlannedStep, Scope, Target};
pub use protocol::{Parameters, ProtocolError, ValueError, Values, accept_value, parameter_for, show_value};
pub use repeat_edits::WrittenStep;
pub use rounds::FoldedStep;
pub use unfinished::{CannotContinue, Unfinished, WaitClock};

pub type RunId = i64;
