//! These files read the queue and the sheet that a command is given.

pub mod columns;
pub mod filling;
