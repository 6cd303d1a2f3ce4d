//! The command line opens the window, or runs one command without a window.
//!
//! A command starts a supervisor or connects to a server's, and is its client through `console`. `output` keeps quoted
//! text from passing for cellpilot's own. The exit status is 0 if all was fine, 1 for errors found or a run that did
//! not succeed, and 2 for unusable input.

mod args;
mod commands;
mod console;
mod input;
mod output;
mod running;

use std::{
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use clap::{CommandFactory, Parser};

use self::{
    args::{Args, Headless},
    commands::{
        ask, check, doctor, eval, history, init, jobs, ledger, permit, preview, report, samples, serve, stop, token,
        tools, window,
    },
    console::{
        Approving, Console,
        backend::{Backend, History, Remote},
    },
    input::{
        columns,
        filling::{Input, read_input},
    },
    output::{hints, logging, print_data, tell, terminal},
    running::{continue_jobs, run, run_jobs, submit},
};
use crate::{
    agent::OutsideAgent,
    client::OnLoss,
    files::{self, FileError},
    host::{Config, LinkError, back_up},
    messages::{NewJobs, Origin, Role},
    project::{self, ServeSettings},
    queue::{Queue, RunId},
    server,
    sheet::remember_columns,
    tools::Mode,
    ui, wire,
};

/// Input that a command cannot work with. Its exit status is 2.
type Unusable = Box<dyn std::error::Error>;
/// A command's result: true (exit status 0) if all was fine, and false (exit status 1) if not.
type CommandResult = Result<bool, Unusable>;

/// Runs cellpilot with the process's arguments.
pub fn main() -> ExitCode {
    let args = Args::parse_from(crate::project::own_and_ros_arguments().0);
    let shows_errors = args.command.is_none() && (terminal::leave_for_window() || args.errors_in_window);
    let status = match dispatch(&args) {
        Ok(is_fine) => {
            let is_whole = output_is_whole(&args);
            if is_fine && is_whole { 0 } else { 1 }
        }
        Err(error) => {
            tell(format_args!("error: {error}"));
            tracing::error!(target: "exit", "{error}");
            if shows_errors {
                ui::show_failure(error.to_string());
            }
            2
        }
    };
    crate::host::leave_graph(status);
    ExitCode::from(status)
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

fn dispatch(args: &Args) -> CommandResult {
    let home = project::data_folder().ok_or("there is no home folder; set CELLPILOT_HOME")?;
    if !matches!(args.command, Some(Headless::Completions { .. })) {
        logging::start(&home);
        crate::panics::install_hook();
    }
    let remote = Remote::named_in(args, &home)?;
    if let Some(remote) = &remote {
        hints::SERVER.get_or_init(|| remote.address.url.clone());
    }
    hints::note_file_flags(args.project.as_deref(), args.cell.as_deref());
    if args.ros && !cfg!(feature = "ros") {
        return Err(LinkError::RosNotBuilt.into());
    }
    let config = || base_config(args, &home);
    let or_own = |config: &dyn Fn() -> Result<Config, FileError>| match remote.clone() {
        Some(remote) => Ok(Backend::Server(remote)),
        None => config().map(|config| Backend::Own(Box::new(config))),
    };
    let (backend, with_agent) = (|| or_own(&config), || or_own(&|| config()?.with_agent()));
    let history = || remote.as_ref().map_or(Ok(History::Folder(home.clone())), |it| it.look().map(History::Server));
    let server = || remote.clone().ok_or("this command is for a server. Name it with --connect URL");
    let Some(command) = &args.command else {
        return if args.json {
            Err("--json needs a command, such as check or run".into())
        } else {
            window::open(with_agent()?, args)
        };
    };
    match command {
        Headless::Init { .. } | Headless::Serve { .. } | Headless::Token { .. } | Headless::Backup { .. }
            if remote.is_some() =>
        {
            Err("this command is for the server's own computer, so it cannot go with --connect".into())
        }
        Headless::Init { folder } => init::init(folder, args.ros, args.json),
        Headless::Check { queue, filling } => {
            let target = backend()?.described_target()?;
            check::check(target.clone(), read_input(queue, filling, &target.cell)?, args.one_at_a_time, args.json)
        }
        Headless::Preview { queue, filling } => {
            let target = backend()?.described_target()?;
            preview::preview(target.clone(), read_input(queue, filling, &target.cell)?, args.one_at_a_time, args.json)
        }
        Headless::Run { unattended: true, .. } if remote.is_none() => {
            Err("--unattended needs --connect, since only a server's run outlives this command".into())
        }
        Headless::Run { queue, filling, continues, skip, yes, unattended } => {
            let approving = Approving { yes: *yes, is_unattended: *unattended, one_at_a_time: args.one_at_a_time };
            if let Some(run) = skip.iter().flatten().find(|run| !continues.contains(run)) {
                return Err(format!("--skip names run {run}, and --continue does not").into());
            }
            if continues.len() > 1 && skip.as_ref().is_some_and(Vec::is_empty) {
                return Err("say which runs skip their step, as in --skip=4,5".into());
            }
            let skips = |run: &RunId| skip.as_ref().is_some_and(|runs| runs.is_empty() || runs.contains(run));
            let rests = Vec::from_iter(continues.iter().map(|run| (*run, skips(run))));
            start_run(backend()?, queue.as_deref(), filling, &rests, approving, args.json)
        }
        Headless::Serve { listen, certificate, key } => {
            let flags = ServeSettings { listen: listen.clone(), certificate: certificate.clone(), key: key.clone() };
            serve::serve(config()?.with_agent()?, flags)
        }
        Headless::Jobs { change } => jobs::jobs(backend()?, change.as_ref(), args.one_at_a_time, args.json),
        Headless::Backup { file } => {
            back_up(&home, file)?;
            if args.json {
                print_data(serde_json::json!({"file": file.to_string_lossy()}));
            }
            tell(format_args!("Saved {}", file.display()));
            Ok(true)
        }
        Headless::Token { change } => token::token(&home, change, args.json),
        Headless::Stop => stop::stop(server()?, args.json),
        Headless::Permit { change } => permit::permit(server()?, change, args.json),
        Headless::Mcp => mcp(&server()?),
        Headless::Schema => {
            print_data(format_args!("{:#}", wire::schema()));
            Ok(true)
        }
        Headless::Ledger { change: None } => {
            let backend = backend()?;
            ledger::show(&backend.history()?, &backend.target()?, args.json)
        }
        Headless::Ledger { change: Some(change) } => ledger::change(backend()?, change, args.json),
        Headless::Ask { text, sheet, columns } => {
            let sheet = sheet.as_deref().map(|path| columns::read_sheet(path, columns)).transpose()?;
            ask::ask(with_agent()?, text, sheet, mode(args), args.json)
        }
        Headless::Eval { .. } if args.ros || remote.is_some() => {
            Err("eval uses this computer's model and the simulator, so it cannot go with --ros or --connect".into())
        }
        Headless::Eval { file } => eval::eval(|| config()?.with_agent(), file, args.json),
        Headless::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "cellpilot", &mut script);
            Ok(std::io::stdout().write_all(&script).is_ok())
        }
        Headless::Report { since, until, csv } => report::report(&history()?, since, until.as_deref(), *csv, args.json),
        Headless::Samples { since, csv } => samples::samples(&history()?, since.as_deref(), *csv, args.json),
        Headless::Doctor => doctor::doctor(with_agent().map_err(Into::into), args.json),
        Headless::Tools => tools::tools(backend()?, args.json),
        Headless::History { run: Some(run), mcap: Some(file), .. } => {
            history::export(&history()?, *run, file, args.json)
        }
        Headless::History { run: Some(run), csv, .. } => history::show(&history()?, *run, args.json, *csv),
        Headless::History { run: None, search, .. } => history::list(&history()?, search, args.json),
    }
}

/// Starts the kind of `run` that fits the flags and the token. `rests` names the runs to continue, each with whether to skip
/// a step.
fn start_run(
    mut backend: Backend,
    path: Option<&Path>,
    filling: &args::Filling,
    rests: &[(RunId, bool)],
    approving: Approving,
    as_json: bool,
) -> CommandResult {
    let target = backend.target()?;
    let input = path.map(|path| read_input(path, filling, &target.cell)).transpose()?;
    if let Some((path, input)) = path.zip(input.as_ref()).filter(|(_, input)| !input.roles.is_empty()) {
        match remember_columns(path, input.roles.clone()) {
            Ok(()) => tell(format_args!("{} remembers these columns for the next sheet.", path.display())),
            Err(error) => tell(format_args!("The columns are not remembered: {error}")),
        }
    }
    if let Some(setup) = backend.setup() {
        setup.keeps_journal = true;
        // A continued run sets no tool: the simulator is told later what that run had done, and so which tool is
        // fitted.
        setup.simulator_tool = input.as_ref().map(|input| input.queue.start_tool.clone());
    }
    let console = Console::start(backend, as_json)?;
    let source = path.map(|path| format!("the file {}", path.display())).unwrap_or_default();
    match (input, &filling.sheet) {
        (Some(input), _) if console.client.me().role == Role::Proposer => {
            if approving.yes || approving.is_unattended {
                tell("A proposer's token approves nothing, so --yes and --unattended have no effect.");
            }
            submit::submit(console, input, as_json)
        }
        (Some(Input { queue, jobs: Some(jobs), .. }), Some(sheet)) => {
            let origin = Origin { proposed_by: format!("{source}, with the sheet {}", sheet.display()), request: None };
            run_jobs::run_sheet(console, NewJobs { protocol: queue, origin, jobs }, approving, as_json)
        }
        (Some(Input { queue, .. }), _) => {
            run::run(console, run::What::Queue { queue: queue.into(), source }, approving, as_json)
        }
        (None, _) => {
            let state = console.client.snapshot();
            let together = state.jobs.broken_together(&state.plan.target.unfinished);
            match *rests {
                [(run, skips)] if together.iter().all(|it| it.id != run) => {
                    run::run(console, run::What::RestOf { run, skips }, approving, as_json)
                }
                _ if let Some((run, _)) = rests.iter().find(|(run, _)| together.iter().all(|it| it.id != *run)) => {
                    Err(format!("run {run} is not one of several jobs that broke off together, so it cannot be named with others")
                        .into())
                }
                _ => continue_jobs::continue_together(console, rests, approving, as_json),
            }
        }
    }
}

fn mcp(remote: &Remote) -> CommandResult {
    let agent = OutsideAgent::connect(|listener| remote.connect(OnLoss::Reconnect, listener))?;
    // An operator's token in an agent's settings could be read by the agent, and used to approve.
    if agent.client.me().role != Role::Proposer {
        return Err(
            "an outside agent needs a proposer's token. Make one with: cellpilot token add NAME --role proposer".into(),
        );
    }
    server::serve_mcp(agent).map(|()| true)
}

fn mode(args: &Args) -> Mode {
    if args.run { Mode::Run } else { Mode::Plan }
}

fn read_queue(path: &Path) -> Result<Queue, FileError> {
    files::read_with(path, Queue::parse)
}

fn base_config(args: &Args, home: &Path) -> Result<Config, FileError> {
    let mut config = Config::load(home, args.project.as_deref(), args.cell.as_deref(), args.ros)?;
    config.supervisor.simulator_speed = args.sim_speed;
    config.supervisor.mode = mode(args);
    for typed in &args.simulate {
        let (cell, file) =
            (std::sync::Arc::make_mut(&mut config.supervisor.target.cell), config.supervisor.project.settings_file());
        let read = cell.read_simulated_values(typed);
        cell.rehearsed.extend([read.map_err(|cause| FileError::new(&file, format!("--simulate {typed}: {cause}")))?]);
    }
    Ok(config)
}
