//! cellpilot is an operator console for robot cells. `docs/contributor/architecture.md` has the code map.

// The order matters: a module uses only those above it.
mod text;

mod visible;

mod clock;
mod panics;

mod files;

mod image;

mod project;

mod cell;

mod motion;

mod deck;

mod schedule;

mod steps;

mod cell_kinds;

mod queue;

mod sheet;

mod tools;

mod chat;

mod messages;

mod timeline;

mod setup;

mod wire;

mod report;

mod supervisor;

mod client;

mod agent;

mod host;

mod server;

mod ui;

mod cli;

pub use cli::main;

/// This is for the crate's own tests and benchmarks. It can change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub mod schedule {
        pub use crate::schedule::*;
    }

    pub use crate::{
        agent::*,
        cell::*,
        cell_kinds::*,
        chat::*,
        client::*,
        clock::*,
        deck::*,
        files::*,
        host::*,
        image::*,
        messages::*,
        motion::*,
        panics::install_hook,
        project::*,
        queue::*,
        report::*,
        server::*,
        setup::*,
        sheet::*,
        steps::*,
        supervisor::internals::*,
        text::*,
        timeline::samples_at_risk,
        tools::{
            Caller, Choice, Choices, Decision, Group, ListedTool, LocalGroup, LocalTool, McpEvent, Mode, Proposal,
            Registry, RowEdit, ServerStatus, Situation, ToolOutput, decide,
        },
        ui::Window,
        visible::*,
        wire::*,
    };
}
