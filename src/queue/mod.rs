//! This module reads, edits, expands and checks queues of steps. Nothing here does any I/O or names a kind of step.
//!
//! A [`Queue`] in `document` holds rows as the user wrote them. A [`Plan`] in `plan` is those rows expanded and checked
//! for a cell. `protocol` fills in a queue's parameters, and `library` holds the queues that a step can call. The other
//! files work on a finished plan.

mod describe;
mod differences;
mod document;
mod inner_edits;
mod job;
mod library;
mod manual;
mod parts;
mod permit;
mod phases;
mod plan;
mod protocol;
mod rounds;
mod step_count;
mod transfer;

pub use describe::{
    describe_new_step, describe_row, describe_row_briefly, describe_step, describe_values, describe_written,
};
pub use document::{ColumnRole, ColumnRoles, Edit, Queue, Row, RowId, Values, is_same_heading, set_fields};
pub use inner_edits::{InnerPlace, WrittenStep};
pub use job::{JobCheck, JobDetails, JobStart, MAX_JOBS};
pub use library::Library;

pub use permit::{Bound, Bounds, Case, Coverage, NotCovered, PermitError, read_bounds};
pub use plan::{
    Branch, CannotContinue, ChosenWell, CountsFrom, Deadline, DeadlineKind, Decision, Digest, Finding, Follows, Link,
    Offset, Plan, PlannedStep, Scope, Target, UnderWay, Unfinished, WaitClock, branch_name,
};
pub use protocol::{Parameters, ProtocolError, ValueError, accept_value, parameter_for, show_value};
pub use rounds::FoldedStep;
pub use step_count::StepCount;

pub type RunId = i64;
