//! Stations: their places, the steps that name them, the grip, and teaching them.

mod gripping;
mod lines;
mod places;
#[cfg(feature = "ros")]
mod ros;
mod teaching;
