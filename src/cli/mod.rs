//! The command line opens the window, or runs one command without a window. Each such command has its own file here.
//!
//! A command that needs the supervisor starts it and talks to it as a client, through `console`. `output` keeps quoted
//! text from passing for cellpilot's own. The exit status is 0 if all was fine, 1 for errors found or a run that did
//! not succeed, and 2 for unusable input.

mod args;
mod ask;
mod check;
mod console;
mod doctor;
mod filling;
mod hints;
mod history;
mod job_listing;
mod ledger;
mod logging;
mod output;
mod preview;
mod run;
mod run_jobs;
mod terminal;
mod tools;

use crate::{
    files::{self, FileError},
    host::{Config, Host, StartError},
    messages::Role,
    project,
    queue::Queue,
    sheet::Sheet,
    tools::Mode,
    ui,
};
use std::{
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use args::{Args, Headless, LedgerChange};
use clap::{CommandFactory, Parser};
use filling::{Input, read_input};
use output::tell;

/// Input that a command cannot work with. Its exit status is 2.
type Unusable = Box<dyn std::error::Error>;
/// A command's result: true (exit status 0) if all was fine, and false (exit status 1) if not.
type Verdict = Result<bool, Unusable>;

/// Runs cellpilot with the process's arguments.
pub fn main() -> ExitCode {
    let args = Args::parse();
    match dispatch(&args) {
        Ok(is_fine) => {
            let is_whole = output_is_whole(&args);
            if is_fine && is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(error) => {
            tell(format_args!("error: {error}"));
            tracing::error!(target: "exit", "{error}");
            if args.errors_in_window && args.command.is_none() {
                ui::show_failure(error.to_string());
            }
            ExitCode::from(2)
        }
    }
}

/// Returns false if standard output was cut off. A broken pipe gets no message, since the reader chose to leave, and it
/// does not fail `run`, whose exit status must be the run's outcome.
fn output_is_whole(args: &Args) -> bool {
    match output::failure() {
        None => true,
        Some(error) if error.kind() == ErrorKind::BrokenPipe => matches!(args.command, Some(Headless::Run { .. })),
        Some(error) => {
            tell(format_args!("error: the output is cut off: {error}"));
            false
        }
    }
}

fn dispatch(args: &Args) -> Verdict {
    let home = project::data_folder().ok_or("there is no home folder; set CELLPILOT_HOME")?;
    if !matches!(args.command, Some(Headless::Completions { .. })) {
        logging::start(&home);
        crate::panics::install_hook();
    }
    if args.ros && !cfg!(feature = "ros") {
        return Err(StartError::RosNotBuilt.into());
    }
    let config = || base_config(args, &home);
    match &args.command {
        None if args.json => Err("--json needs a command, such as check or run".into()),
        None => window(config()?, args.queue.as_deref()),
        Some(Headless::Check { queue, filling }) => {
            let target = config()?.supervisor.target;
            check::check(target.clone(), read_input(queue, filling, &target.cell)?, args.json)
        }
        Some(Headless::Preview { queue, filling }) => {
            let target = config()?.supervisor.target;
            preview::preview(target.clone(), read_input(queue, filling, &target.cell)?, args.json)
        }
        Some(Headless::Run { queue: Some(path), filling, yes, .. }) => {
            let (config, source) = (config()?, format!("the file {}", path.display()));
            match (read_input(path, filling, &config.supervisor.target.cell)?, &filling.sheet) {
                (Input { queue, jobs: Some(jobs) }, Some(sheet)) => {
                    let source = format!("{source}, with the sheet {}", sheet.display());
                    run_jobs::run_jobs(config, queue, jobs, source, *yes, args.json)
                }
                (Input { queue, .. }, _) => {
                    run::run(config, run::What::Queue { queue: queue.into(), source }, *yes, args.json)
                }
            }
        }
        Some(Headless::Run { queue: None, continues, skip, yes, .. }) => {
            let run = continues.ok_or("name a queue, or a run to continue")?;
            run::run(config()?, run::What::RestOf { run, skips: *skip }, *yes, args.json)
        }
        Some(Headless::Ledger { change: None }) => ledger::show(&home, &config()?.supervisor.target, args.json),
        Some(Headless::Ledger { change: Some(LedgerChange::Settle { tool }) }) => {
            ledger::settle(config()?, tool.as_deref(), args.json)
        }
        Some(Headless::Ledger { change: Some(LedgerChange::GiveUp { run }) }) => {
            ledger::give_up(config()?, *run, args.json)
        }
        Some(Headless::Ask { text, sheet }) => {
            ask::ask(config()?.with_agent()?, text, sheet.as_deref().map(Sheet::read).transpose()?, args.json)
        }
        Some(Headless::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "cellpilot", &mut script);
            Ok(std::io::stdout().write_all(&script).is_ok())
        }
        Some(Headless::Doctor) => doctor::doctor(config(), args.json),
        Some(Headless::Tools) => tools::tools(config()?, args.json),
        Some(Headless::History { run: Some(run), csv, .. }) => history::show(&home, *run, args.json, *csv),
        Some(Headless::History { run: None, search, .. }) => history::list(&home, search, args.json),
    }
}

fn read_queue(path: &Path) -> Result<Queue, FileError> {
    files::read_with(path, Queue::parse)
}

fn base_config(args: &Args, home: &Path) -> Result<Config, FileError> {
    let mut config = Config::load(home, args.project.as_deref(), args.cell.as_deref(), args.ros)?;
    config.supervisor.simulator_speed = args.sim_speed;
    config.supervisor.mode = if args.run { Mode::Run } else { Mode::Plan };
    Ok(config)
}

fn window(config: Config, queue: Option<&Path>) -> Verdict {
    let mut config = config.with_agent()?;
    let setup = &mut config.supervisor;
    let opened = queue.map(|path| read_queue(path).map(|queue| (path.to_owned(), queue))).transpose()?;
    if let Some((_, queue)) =
        opened.as_ref().filter(|(_, queue)| setup.target.cell.tools.contains_key(&queue.start_tool))
    {
        setup.simulator_tool = Some(queue.start_tool.clone());
    }
    setup.keeps_journal = true;
    setup.keeps_draft = true;
    let project = setup.project.clone();
    // The host is dropped even if a panic ends the window, so a goal is cancelled before the process is gone.
    let host = Host::start(config)?;
    host.stop_on_panic();
    ui::run(|listener| host.connect(Role::Operator, &project::account(), listener), project, opened)?;
    Ok(true)
}
