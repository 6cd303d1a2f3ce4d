//! The command line: opens the window, or runs one headless command on the same engine.

mod args;
mod ask;
mod check;
mod console;
mod doctor;
mod history;
mod ledger;
mod logging;
mod output;
mod preview;
mod run;
mod terminal;
mod tools;

use std::{
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
    sync::Arc,
};

use args::{Args, Headless, LedgerChange};
use clap::{CommandFactory, Parser};
use output::tell;

use crate::{
    agent::Model,
    cell::Cell,
    engine::Config,
    files::{self, FileError},
    project::{self, Project},
    queue::{Link, Queue, Target},
    robot,
    store::{CellAndLink, History, Store},
    tools::{Mode, check_tool_names},
    ui,
};

/// Input that a command cannot work with. Its exit status is 2.
type Unusable = Box<dyn std::error::Error>;
/// Whether all was fine.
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

/// Output that is cut off is a failure. A reader that went away knows that, and the status of a run is its outcome.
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
        return Err(robot::ROS_NOT_BUILT.into());
    }
    let config = || base_config(args, &home);
    match &args.command {
        None if args.json => Err("--json needs a command, such as check or run".into()),
        None => window(config()?, args.queue.as_deref()),
        Some(Headless::Check { queue }) => check::check(config()?.target, read_queue(queue)?, args.json),
        Some(Headless::Preview { queue }) => preview::preview(config()?.target, read_queue(queue)?, args.json),
        Some(Headless::Run { queue, continues, skip, yes }) => {
            let what = match (queue, continues) {
                (Some(path), _) => run::What::File(path),
                (None, run) => {
                    run::What::RestOf { run: run.ok_or("name a queue, or a run to continue")?, skips: *skip }
                }
            };
            run::run(config()?, what, *yes, args.json)
        }
        Some(Headless::Ledger { change: None }) => ledger::show(&home, &config()?.target, args.json),
        Some(Headless::Ledger { change: Some(LedgerChange::Settle { tool }) }) => {
            ledger::settle(config()?, tool.as_deref(), args.json)
        }
        Some(Headless::Ledger { change: Some(LedgerChange::GiveUp { run }) }) => {
            ledger::give_up(config()?, *run, args.json)
        }
        Some(Headless::Ask { text }) => ask::ask(with_agent(config()?)?, text, args.json),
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

fn base_config(args: &Args, home: &Path) -> Result<Config, FileError> {
    let project = Project::open(home, args.project.as_deref())?;
    let settings = &project.settings;
    let cell = Arc::new(Cell::load(&project.cell_file(args.cell.as_deref())?, settings)?);
    check_tool_names(settings)
        .and_then(|()| check_declared_names(&cell))
        .map_err(|cause| FileError::new(&project.settings_file(), cause))?;
    let link = match args.ros {
        true => Link::Ros { domain: robot::ros_domain(), action: settings.ros.action.clone() },
        false => Link::Simulator,
    };
    let mut target = Target { cell, link, dispatch: settings.dispatch, unfinished: [].into() };
    // Whatever is wrong with the database, the commands that need it refuse to start. The others make do without it.
    let recall = |history: History| Ok((history.step_times(&target)?, history.recall(&CellAndLink::of(&target))?));
    match History::open_alone(home).and_then(recall) {
        Ok((times, recalled)) => {
            Arc::make_mut(&mut target.cell).step_times = times;
            target.unfinished = recalled.unfinished.into();
        }
        Err(error) => tracing::warn!("earlier runs are not taken into account: {error}"),
    }
    Ok(Config {
        simulator_tool: target.cell.simulator_tool.clone(),
        simulator_speed: args.sim_speed,
        simulator_log: None,
        target,
        mode: if args.run { Mode::Run } else { Mode::Plan },
        model: Model::Offline,
        servers: Vec::new(),
        store: None,
        keeps_draft: false,
        project,
    })
}

fn check_declared_names(cell: &Cell) -> Result<(), String> {
    let taken = cell.declared.keys().find(|name| crate::steps::is_built_in(name));
    taken.map_or(Ok(()), |name| Err(format!("[steps.{name}]: a built-in step has this name")))
}

fn with_agent(config: Config) -> Result<Config, FileError> {
    let model = Model::choose(config.project.settings.model.as_ref(), |name| std::env::var(name).ok())
        .map_err(|cause| FileError::new(&config.project.settings_file(), cause))?;
    Ok(Config { model, servers: config.project.mcp_servers()?, ..config })
}

fn read_queue(path: &Path) -> Result<Queue, FileError> {
    files::read_with(path, Queue::parse)
}

fn window(config: Config, queue: Option<&Path>) -> Verdict {
    let mut config = with_agent(config)?;
    let opened = queue.map(|path| read_queue(path).map(|queue| (path.to_owned(), queue))).transpose()?;
    if let Some((_, queue)) =
        opened.as_ref().filter(|(_, queue)| config.target.cell.tools.contains_key(&queue.start_tool))
    {
        config.simulator_tool = Some(queue.start_tool.clone());
    }
    config.store = Some(Store::open(&config.project.home)?);
    ui::run(Config { keeps_draft: true, ..config }, opened)?;
    Ok(true)
}
