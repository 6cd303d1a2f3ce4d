//! With no command, cellpilot opens the window: on a supervisor of its own, or on a server's.

use std::sync::Arc;

use crate::{
    cli::{CommandResult, args::Args, console::backend::Backend, read_queue},
    client::OnLoss,
    host::Host,
    messages::{Command, Role},
    project::{self, Project, Settings},
    tools::Mode,
    ui::{self, Supervised},
};

pub fn open(backend: Backend, args: &Args) -> CommandResult {
    let opened = args.queue.as_ref().map(|path| read_queue(path).map(|queue| (path.clone(), queue))).transpose()?;
    match backend {
        Backend::Own(mut config) => {
            let setup = &mut config.supervisor;
            if let Some((_, queue)) =
                opened.as_ref().filter(|(_, it)| setup.target.cell.tools.contains_key(&it.start_tool))
            {
                setup.simulator_tool = Some(queue.start_tool.clone());
            }
            setup.keeps_journal = true;
            setup.keeps_draft = true;
            let project = setup.project.clone();
            // The host is dropped even if a panic ends the window, so a goal is cancelled before the process is gone.
            let host = Arc::new(Host::start(*config)?);
            host.stop_on_panic();
            let connect = |listener| Ok(host.connect(Role::Operator, &project::account(), listener)?);
            let shown = ui::run(connect, Supervised::Here(host.clone()), project, opened);
            host.close();
            shown?;
        }
        Backend::Server(remote) => {
            // The real project is on the server. This local one only sets the folder in which file dialogs open.
            let folder = args.project.clone().unwrap_or_else(|| ".".into());
            let mut settings = Settings::default();
            settings.queues = Some(vec![".".into()]);
            let connect = |listener| {
                let client = remote.connect(OnLoss::Reconnect, listener)?;
                let commands = [
                    remote.takes_control.then_some(Command::TakeControl),
                    args.run.then_some(Command::SetMode(Mode::Run)),
                ];
                commands.into_iter().flatten().for_each(|command| client.send(command));
                Ok(client)
            };
            let project = Project { home: remote.home.clone(), folder, settings, is_named: true };
            ui::run(connect, Supervised::AtServer { ca: args.ca.clone() }, project, opened)?;
        }
    }
    Ok(true)
}
