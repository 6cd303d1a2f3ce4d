//! Every test, in one binary so that it links once.

mod agent;
mod agent_window;
mod camera;
mod chats;
mod checks;
mod cli;
mod declared;
#[cfg(feature = "ros")]
mod declared_ros;
mod descriptions;
mod docs;
mod editing;
mod editor;
mod gate;
mod history;
mod installation;
mod invariants;
mod keyboard;
mod layers;
mod mcp;
mod motion;
mod offline;
mod poses;
mod proposals;
mod providers;
mod queue_format;
mod released;
mod repeats;
#[cfg(feature = "ros")]
mod ros;
mod ros_mcp;
mod runs;
mod site;
mod support;
mod thinking;
mod window;
