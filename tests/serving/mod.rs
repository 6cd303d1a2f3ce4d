//! The server, its roles and permits, and the clients that connect to it.

pub mod admission;
pub mod cli;
pub mod control;
pub mod permits;
pub mod python;
pub mod roles;
#[cfg(feature = "ros")]
pub mod ros;
pub mod window;
pub mod wire;
