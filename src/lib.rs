//! cellpilot: an operator console for robot cells. See `docs/architecture.md` for the code map.

// In order: a module uses only those above it.
mod text;

mod visible;

mod panics;

mod files;

mod image;

mod project;

mod cell;

mod motion;

mod steps;

mod queue;

mod store;

mod robot;

mod runner;

mod tools;

mod agent;

mod engine;

mod ui;

mod cli;

pub use cli::main;

/// For the crate's own tests and benchmarks. It can change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::{
        agent::*,
        cell::*,
        engine::*,
        files::*,
        image::*,
        motion::*,
        panics::install_hook,
        project::*,
        queue::*,
        robot::*,
        runner::*,
        steps::*,
        store::*,
        text::*,
        tools::{
            Caller, Choice, Choices, Decision, Group, ListedTool, LocalGroup, LocalTool, McpEvent, Mode, Registry,
            ServerStatus, Situation, ToolOutput, decide,
        },
        ui::Window,
        visible::*,
    };
}
