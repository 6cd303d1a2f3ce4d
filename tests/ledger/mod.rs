//! Where the samples are, what is in doubt, and which cell a ledger belongs to.

pub mod deck;
pub mod deck_guards;
pub mod deck_window;
pub mod doubt;
#[cfg(feature = "ros")]
pub mod doubt_ros;
pub mod identity;
#[cfg(feature = "ros")]
pub mod identity_ros;
pub mod night;
#[cfg(feature = "ros")]
pub mod night_ros;
