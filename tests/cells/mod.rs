//! Cell files, robot descriptions, poses, declared steps and signals.

pub mod camera;
pub mod declared;
#[cfg(feature = "ros")]
pub mod declared_ros;
pub mod descriptions;
#[cfg(feature = "ros")]
pub mod devices_ros;
#[cfg(feature = "ros")]
pub mod from_graph_ros;
pub mod interlocks;
pub mod joints;
pub mod mappings;
pub mod motion;
pub mod other_arms;
pub mod poses;
pub mod reloading;
#[cfg(feature = "ros")]
pub mod runtime_types;
pub mod site;
