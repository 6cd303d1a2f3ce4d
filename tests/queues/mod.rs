//! Reading, editing, expanding and checking queues.

pub mod aiming;
pub mod branches;
pub mod checks;
pub mod deadlines;
pub mod editing;
pub mod format;
pub mod honoured;
pub mod inner_steps;
pub mod limits;
pub mod protocols;
pub mod repeats;
pub mod rows;
pub mod unchecked;
