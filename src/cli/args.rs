//! This file defines the command line's arguments. Their doc comments are the help text.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::queue::RunId;

/// An operator console for robot cells: an agent proposes, you approve, the robot runs it.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit status: 0 fine; 1 errors found, or a run that did not succeed; 2 unusable input."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Headless>,
    /// A queue file to open in the window
    pub queue: Option<PathBuf>,
    /// Start the agent in Run mode. This starts no motion
    #[arg(long, global = true)]
    pub run: bool,
    /// The folder with cellpilot.toml, .mcp.json and queues/
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The cell file
    #[arg(long, global = true, value_name = "FILE")]
    pub cell: Option<PathBuf>,
    /// Drive the real cell over ROS 2 instead of the simulator
    #[arg(long, global = true)]
    pub ros: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Run the simulator's clock N times as fast. No effect with --ros
    #[arg(long, global = true, value_name = "N", default_value = "1", value_parser = speed)]
    pub sim_speed: f64,
    /// Show a failure to start in a window too, for launchers that have no terminal
    #[arg(long)]
    pub errors_in_window: bool,
}

#[derive(Debug, Subcommand)]
pub enum Headless {
    /// Print a queue's findings and its exact goal
    Check {
        queue: PathBuf,
        #[command(flatten)]
        filling: Filling,
    },
    /// Print where each step ends and how long it takes
    Preview {
        queue: PathBuf,
        #[command(flatten)]
        filling: Filling,
    },
    /// Approve a queue and run it. Ctrl-C is Stop; Ctrl-Z pauses and resumes
    Run {
        #[arg(required_unless_present = "continues")]
        queue: Option<PathBuf>,
        #[command(flatten)]
        filling: Filling,
        /// Run the rest of an unfinished run, as a new plan to approve
        #[arg(long = "continue", value_name = "RUN", conflicts_with_all = ["queue", "set", "sheet"])]
        continues: Option<RunId>,
        /// With --continue, leave out the step at which that run broke off
        #[arg(long, conflicts_with = "queue")]
        skip: bool,
        /// Approve without asking, warnings included
        #[arg(long)]
        yes: bool,
    },
    /// Show the fitted tool, what is in doubt and the unfinished runs. Without --ros, those of the simulator
    Ledger {
        #[command(subcommand)]
        change: Option<LedgerChange>,
    },
    /// Give the agent one request, on an empty queue
    Ask {
        text: String,
        /// Attach a sheet for the agent to read
        #[arg(long, value_name = "FILE")]
        sheet: Option<PathBuf>,
    },
    /// List each tool and whether the agent may use it
    Tools,
    /// Check the settings, the cell, the model, the MCP servers and the link. Sends the model one short request
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// List past runs, or show one
    History {
        #[arg(id = "run_id", value_name = "RUN")]
        run: Option<RunId>,
        /// List only runs that hold this text
        #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", conflicts_with = "run_id")]
        search: String,
        /// Print the run as CSV
        #[arg(long, requires = "run_id")]
        csv: bool,
    },
}

/// The values for a protocol's parameters.
#[derive(Debug, clap::Args)]
pub struct Filling {
    /// Give a parameter its value. Repeat it for each parameter
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Make a job of each row of a CSV, TSV or .xlsx file
    #[arg(long, value_name = "FILE")]
    pub sheet: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub enum LedgerChange {
    /// Say that you have looked at the cell, which tool is fitted, and that the arm is at rest
    Settle {
        /// The fitted tool, or none for a bare wrist
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
    },
    /// Stop offering an unfinished run, and stop warning of plans that repeat its steps
    GiveUp {
        #[arg(id = "run_id", value_name = "RUN")]
        run: RunId,
    },
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|speed| (0.01..=1e9).contains(speed)).ok_or("it must be a number from 0.01 to 1e9")
}
