//! Every test, in one binary so that it links once.

mod agent;
mod checks;
mod cli;
mod docs;
mod editing;
mod editor;
mod gate;
mod history;
mod invariants;
mod mcp;
mod offline;
mod poses;
mod queue_format;
#[cfg(feature = "ros")]
mod ros;
mod ros_mcp;
mod runs;
mod site;
mod support;
mod window;
