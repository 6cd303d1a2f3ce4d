//! `cellpilot serve` runs the supervisor and the agent without a window, until a signal ends it.

use std::{
    io::ErrorKind,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    cli::{
        CommandResult,
        output::{print_data, tell},
    },
    host::{Config, Host, StartError},
    messages::{Command, Role},
    project::ServeSettings,
    server::{Listening, ServeError, TokenFile},
};

const LOOK_PERIOD: Duration = Duration::from_millis(100);
/// After Stop the cell has this long to end its goal. The systemd unit waits longer than this.
const STOP_PATIENCE: Duration = Duration::from_secs(60);

/// `flags` override the settings under `[serve]`. A failure that may be temporary gives exit status 1, after which a
/// service manager tries again.
pub fn serve(config: Config, flags: ServeSettings) -> CommandResult {
    serve_until_signal(config, flags).or_else(|error| {
        let is_port_taken = match error.downcast_ref() {
            Some(ServeError::Listen { cause, .. }) => cause.kind() != ErrorKind::InvalidInput,
            _ => false,
        };
        if !is_port_taken && !error.downcast_ref().is_some_and(StartError::may_pass) {
            return Err(error);
        }
        tell(format_args!("error: {error}"));
        Ok(false)
    })
}

fn serve_until_signal(mut config: Config, flags: ServeSettings) -> CommandResult {
    // A server runs for weeks and mostly rests, so freed memory goes back to the system at once.
    // SAFETY: The call only stores a number in the allocator's options, and no other thread has started.
    unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_purge_delay, 0) };
    let setup = &mut config.supervisor;
    let (home, settings) = (setup.project.home.clone(), setup.project.serve_settings());
    let listening = Listening::bind(&ServeSettings {
        listen: flags.listen.or(settings.listen),
        certificate: flags.certificate.or(settings.certificate),
        key: flags.key.or(settings.key),
    })?;
    setup.keeps_journal = true;
    setup.keeps_draft = true;
    let cell = format!("{} on {}", setup.target.cell.name, setup.target.link.in_words());

    let host = Arc::new(Host::start(config)?);
    host.stop_on_panic();
    let client = Arc::new(host.connect(Role::Viewer, "a signal to the server", Box::new(drop))?);
    let (signals, signalled) = crossbeam_channel::unbounded();
    let stopper = client.clone();
    ctrlc::set_handler(move || {
        // If the cell is busy while nothing runs here, the goal is another program's. Closing this server must not
        // cancel it.
        let state = stopper.snapshot();
        if state.is_at_work() || !state.cell.busy {
            _ = stopper.ask::<()>(Command::Stop);
        }
        _ = signals.send(());
    })?;
    let server = listening.serve(host.clone(), home.clone())?;
    print_data(json!({"url": server.url}));
    tell(format_args!("Serving {cell}."));
    if TokenFile::of(&home).list()?.is_empty() {
        tell("Nobody can connect yet. Make a token with: cellpilot token add NAME --role operator");
    }

    let mut told = 0;
    while client.is_alive() && signalled.recv_timeout(LOOK_PERIOD).is_err() {
        let alerts = client.snapshot().alerts.clone();
        alerts.after(told).for_each(|alert| tell(format_args!("{}: {}", alert.title, alert.detail)));
        told = alerts.newest_number();
    }
    if !client.is_alive() {
        tell("error: the supervisor has ended after an internal error, which is in the log");
        return Ok(false);
    }
    let (began, is_at_work) = (Instant::now(), || client.is_alive() && client.snapshot().is_at_work());
    if is_at_work() {
        tell("Stopping, and waiting for the cell's result. A second signal gives up waiting.");
    }
    while is_at_work() && began.elapsed() < STOP_PATIENCE && signalled.recv_timeout(LOOK_PERIOD).is_err() {}
    let has_given_up = is_at_work();
    if has_given_up {
        tell("The cell's result did not come, so the run is recorded as unknown.");
    }
    // The server goes last, so that its clients are told how the run ended.
    host.close();
    drop(server);
    Ok(!has_given_up && client.snapshot().store_error.is_none())
}
