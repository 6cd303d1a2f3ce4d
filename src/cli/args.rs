//! This file defines the command line's arguments. Their doc comments are the help text.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::{messages::Role, queue::RunId};

/// An operator console for robot cells: an agent proposes, you approve, the robot runs it.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit status: 0 fine; 1 errors found, or a run that did not succeed; 2 unusable input.\nROS 2's own arguments may follow --ros-args, as in: --ros-args -r __ns:=/cell_2"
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
    /// Work with the server at this URL. The token is read from CELLPILOT_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub connect: Option<String>,
    /// With --connect, trust the CA in this PEM file, in place of the system's
    #[arg(long, global = true, value_name = "FILE", env = "CELLPILOT_CA")]
    pub ca: Option<PathBuf>,
    /// With --connect, take control from the operator who holds it
    #[arg(long, global = true)]
    pub take_control: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Run the simulator's clock N times as fast. No effect with --ros
    #[arg(long, global = true, value_name = "N", default_value = "1", value_parser = speed)]
    pub sim_speed: f64,
    /// The values that an output has on the simulator, in turn, or the one that a signal has
    #[arg(long, global = true, value_name = "NAME=VALUE,...", conflicts_with_all = ["ros", "connect"])]
    pub simulate: Vec<String>,
    /// Let no job begin before the last has ended, even where a protocol allows that
    #[arg(long, global = true)]
    pub one_at_a_time: bool,
    /// Show a failure to start in a window too, for launchers that have no terminal
    #[arg(long)]
    pub errors_in_window: bool,
}

#[derive(Debug, Subcommand)]
pub enum Headless {
    /// Draft a project in a folder. With --ros it is drafted from the live graph, and no goal is sent
    Init {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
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
        /// Run the rest of an unfinished run, as a new plan to approve, and then the jobs that were added with it. Jobs that broke off together are named together, as in 4,5
        #[arg(long = "continue", value_name = "RUN", value_delimiter = ',', conflicts_with_all = ["queue", "set", "sheet"])]
        continues: Vec<RunId>,
        /// With --continue, leave out the step at which that run broke off. Of several runs, --skip=5 chooses which
        #[arg(long, value_name = "RUN", num_args = 0..=1, require_equals = true, value_delimiter = ',', conflicts_with = "queue")]
        skip: Option<Vec<RunId>>,
        /// Approve without asking. This acknowledges the warnings, except those that only a person can
        #[arg(long)]
        yes: bool,
        /// With --connect, approve it as unattended, start it and leave it running
        #[arg(long)]
        unattended: bool,
    },
    /// List the jobs, or deal with those that wait
    Jobs {
        #[command(subcommand)]
        change: Option<JobsChange>,
    },
    /// Copy the database to a new file. This works while a window or a server is running
    Backup { file: PathBuf },
    /// Run the supervisor and the agent without a window, for clients to connect to. SIGTERM is Stop
    Serve {
        /// The address and port [default: 127.0.0.1:7447]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<String>,
        /// The TLS certificate as a PEM file. Without one, only this computer can connect
        #[arg(long, value_name = "FILE", requires = "key")]
        certificate: Option<PathBuf>,
        /// The certificate's private key as a PEM file
        #[arg(long, value_name = "FILE", requires = "certificate")]
        key: Option<PathBuf>,
    },
    /// Make, list or revoke the tokens that let clients connect to this computer's server
    Token {
        #[command(subcommand)]
        change: TokenChange,
    },
    /// Stop a server's run. Any token may. Needs --connect
    Stop,
    /// Give, list or end the permits of a server. Needs --connect
    Permit {
        #[command(subcommand)]
        change: PermitChange,
    },
    /// Offer a server's tools to an outside agent, as an MCP server on standard input and output. Needs --connect
    Mcp,
    /// Print the JSON schema of the messages between a server and its clients
    Schema,
    /// Show the tool, the samples, the used wells, the doubts and the unfinished runs. Without --ros, the simulator's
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
        #[command(flatten)]
        columns: ColumnFlags,
    },
    /// Score the configured model on a file of requests and their right answers, on the simulator
    Eval { file: PathBuf },
    /// List each tool and whether the agent may use it
    Tools,
    /// Check the settings, the cell, the model, the MCP servers and the link. Sends the model one short request
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the hand-over report: a page and a CSV in the current folder, or the page alone if the output is redirected
    Report {
        /// A date and a time as in "2026-03-01 18:00", a time of day as in 18:00, or how long ago as in 12h
        #[arg(long, value_name = "TIME")]
        since: String,
        /// The end of the span, if it is not now
        #[arg(long, value_name = "TIME")]
        until: Option<String>,
        /// Print the report as CSV
        #[arg(long)]
        csv: bool,
    },
    /// Say what happened to each sample, on every cell
    Samples {
        /// A date and a time as in "2026-03-01 18:00", a time of day as in 18:00, or how long ago as in 12h
        #[arg(long, value_name = "TIME")]
        since: Option<String>,
        /// Print the samples as CSV
        #[arg(long)]
        csv: bool,
    },
    /// List past runs, or show one
    History {
        #[arg(id = "run_id", value_name = "RUN")]
        run: Option<RunId>,
        /// List only runs that hold this text, such as a sample's name
        #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", conflicts_with = "run_id")]
        search: String,
        /// Print the run as CSV
        #[arg(long, requires = "run_id")]
        csv: bool,
        /// Save the run's joints, signals, steps and pictures as an MCAP file
        #[arg(long, value_name = "FILE", requires = "run_id", conflicts_with = "csv")]
        mcap: Option<PathBuf>,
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
    #[command(flatten)]
    pub columns: ColumnFlags,
}

/// What a sheet's columns are for.
#[derive(Debug, clap::Args)]
pub struct ColumnFlags {
    /// Let a column of the sheet fill a parameter, or name the job with HEADING=sample
    #[arg(long, value_name = "HEADING=NAME", requires = "sheet")]
    pub map: Vec<String>,
    /// Keep a column of the sheet as a note
    #[arg(long, value_name = "HEADING", requires = "sheet")]
    pub note: Vec<String>,
    /// Make jobs only of the rows that say yes in a column, or of the others with HEADING=no
    #[arg(long, value_name = "HEADING[=no]", requires = "sheet")]
    pub only: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum JobsChange {
    /// Approve the waiting jobs and run them
    Run {
        /// Approve without asking. This acknowledges the warnings, except those that only a person can
        #[arg(long)]
        yes: bool,
    },
    /// Run the clean-up of a list that has halted, ahead of its other jobs
    CleanUp {
        /// Approve without asking. This acknowledges the warnings, except those that only a person can
        #[arg(long)]
        yes: bool,
    },
    /// Remove every job that is not running
    Clear {
        /// The reason to record for the jobs that have not begun
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Have the waiting jobs use the registry's poses, where their own copies differ
    UpdatePoses,
}

#[derive(Debug, Subcommand)]
pub enum LedgerChange {
    /// Say that you have looked at the cell, which tool is fitted, and that the arm is at rest
    Settle {
        /// The fitted tool, or none for a bare wrist
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
    },
    /// Say where a sample is
    Put {
        sample: String,
        /// "gripper", a tag as in "tag 7", a station with one place, or a pose
        place: String,
    },
    /// Say that a sample has left the cell
    Remove { sample: String },
    /// Give a sample another name
    Rename { sample: String, to: String },
    /// Say that a place, or every place of a station, is empty
    Clear { place: String },
    /// Say that a place, or every place of a station, has been loaded with new samples
    Restock { place: String },
    /// Say that every well of a rack is unused
    Refill { rack: String },
    /// Say whether one well is used
    Well {
        rack: String,
        /// A label such as A4
        well: String,
        #[arg(value_parser = ["used", "unused"])]
        state: String,
    },
    /// Say that every sample is where the ledger has it, after a step that the ledger could not follow
    Confirm,
    /// Say whether a tip is on the fitted tool
    Tip {
        #[arg(value_parser = ["on", "off"])]
        state: String,
    },
    /// Stop offering an unfinished run, and stop warning of plans that repeat its steps
    GiveUp {
        #[arg(id = "run_id", value_name = "RUN")]
        run: RunId,
    },
}

#[derive(Debug, Subcommand)]
pub enum TokenChange {
    /// Make a token and print it. It is never shown again
    Add {
        /// What the journal calls whoever uses the token
        name: String,
        /// viewer, proposer or operator
        #[arg(long, value_parser = role)]
        role: Role,
    },
    /// List the tokens' names and roles
    List,
    /// Delete a token, and end its connections
    Revoke { name: String },
}

#[derive(Debug, Subcommand)]
pub enum PermitChange {
    /// Approve a saved protocol in advance, for one client
    Add(NewPermit),
    /// List the live permits
    List,
    /// End a permit
    End { number: u64 },
}

#[derive(Debug, clap::Args)]
pub struct NewPermit {
    /// The protocol's name in the server's library
    pub protocol: String,
    /// The name of the token that may run it
    #[arg(long, value_name = "NAME")]
    pub client: String,
    /// Narrow a parameter, as in tag=1..10 or mode=fast,slow. Repeat it for each parameter
    #[arg(long, value_name = "NAME=BOUNDS")]
    pub bound: Vec<String>,
    /// How many runs it allows
    #[arg(long, value_name = "N")]
    pub runs: u32,
    /// How long it lasts, as in 8h or 90m
    #[arg(long = "for", value_name = "TIME")]
    pub lasts: jiff::SignedDuration,
    /// Give it without asking, warnings included
    #[arg(long)]
    pub yes: bool,
}

fn role(text: &str) -> Result<Role, &'static str> {
    Role::ALL.into_iter().find(|role| role.name() == text).ok_or("it must be viewer, proposer or operator")
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|speed| (0.01..=1e9).contains(speed)).ok_or("it must be a number from 0.01 to 1e9")
}
