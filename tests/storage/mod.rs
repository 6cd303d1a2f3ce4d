//! The database, the history and the reports.

pub mod database;
pub mod history;
pub mod released;
mod replay;
pub mod report;
mod samples;
