//! Runs, and what happens when they pause, fail or are stopped.

pub mod alerts;
pub mod branches;
pub mod clock;
pub mod continuing;
#[cfg(all(feature = "ros", unix))]
pub mod guards_ros;
pub mod manual;
pub mod other_clients;
pub mod outcomes;
pub mod outputs;
#[cfg(feature = "ros")]
pub mod outputs_ros;
pub mod pictures;
pub mod races;
pub mod recovery;
#[cfg(feature = "ros")]
pub mod ros;
pub mod waits;
