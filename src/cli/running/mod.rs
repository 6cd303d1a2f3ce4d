//! These files get a queue or a sheet approved, and follow it to its end.

pub mod continue_jobs;
pub mod job_listing;
pub mod progress;
pub mod run;
pub mod run_jobs;
pub mod starting;
pub mod submit;
