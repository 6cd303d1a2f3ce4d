//! The list of jobs, and the sheets that fill it.

pub mod agent;
mod calm_window;
pub mod cli;
pub mod halted_lists;
pub mod list;
pub mod night_window;
pub mod overlap;
#[cfg(feature = "ros")]
pub mod ros;
pub mod set_ups;
pub mod sheets;
mod versions;
pub mod window;
