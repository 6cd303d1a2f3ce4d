//! Every test, in one binary so that it links once.

mod agent;
mod agent_window;
mod camera;
mod chats;
mod checks;
mod cli;
mod continuing;
mod declared;
#[cfg(feature = "ros")]
mod declared_ros;
mod descriptions;
mod docs;
mod doubt;
#[cfg(feature = "ros")]
mod doubt_ros;
mod editing;
mod editor;
mod gate;
mod history;
mod honoured;
mod inner_steps;
mod installation;
mod invariants;
mod jobs;
mod jobs_agent;
mod jobs_cli;
#[cfg(feature = "ros")]
mod jobs_ros;
mod jobs_window;
mod joints;
mod keyboard;
mod layers;
mod limits;
mod mcp;
mod motion;
mod offline;
mod poses;
mod posing;
mod proposals;
mod protocols;
mod providers;
mod queue_format;
mod races;
mod recovery;
mod released;
mod repeats;
mod roles;
#[cfg(feature = "ros")]
mod ros;
mod ros_mcp;
mod runs;
mod sheets;
mod site;
mod support;
mod thinking;
mod unchecked;
mod waits;
mod window;
