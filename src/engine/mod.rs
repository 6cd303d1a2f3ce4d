//! One loop that owns the state. The window and the command line send it [`Command`]s and read
//! [`Snapshot`]s. It runs on its own threads and needs no frames.

mod agent;
mod core;
mod desk;
mod messages;
mod pose_watch;
mod recorder;
mod shell;
mod unfinished;

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
};

use crossbeam_channel::Sender;
pub use desk::AgentChange;
pub use messages::{Command, Effect, Event, Input, Prompt, PromptKind, Snapshot};
use parking_lot::Mutex;
use shell::Shell;

pub use self::{
    agent::ThinkingStatus,
    core::{Core, Past, Setup},
};
use crate::{
    agent::{Chat, Model},
    project::{Instructions, Project, ServerConfig},
    queue::{Link, Queue, Target},
    robot::{self, Events, Robot, Simulator},
    store::{CellAndLink, History, Store, StoreError, project_key},
    tools::{McpServers, Mode, Registry},
};

pub struct Config {
    pub project: Project,
    pub target: Target,
    pub mode: Mode,
    pub model: Model,
    pub servers: Vec<(String, ServerConfig)>,
    /// Without one, nothing can be run.
    pub store: Option<Store>,
    /// Whether the queue and the chat are saved as they change, and return at the next start.
    pub keeps_draft: bool,
    pub simulator_tool: Option<String>,
    pub simulator_speed: f64,
    /// It is sent the JSON of each goal that the simulator receives.
    pub simulator_log: Option<Sender<String>>,
}

/// Dropping it cancels a running goal, records the run as unknown, and ends every thread and server.
pub struct Engine {
    commands: Mutex<Option<Sender<Command>>>,
    commands_sent: AtomicU64,
    inputs: Sender<Input>,
    snapshot: Arc<Mutex<Arc<Snapshot>>>,
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Held by the loop's thread until it ends.
    alive: Weak<()>,
}

impl Engine {
    pub fn start(mut config: Config, listener: impl Fn(Event) + Send + 'static) -> Result<Self, String> {
        let past = recall(&mut config).map_err(|error| error.to_string())?;
        let Config {
            project,
            target,
            mode,
            model,
            servers,
            store,
            keeps_draft,
            simulator_tool,
            simulator_speed,
            simulator_log,
        } = config;
        let (inputs, input_inbox) = crossbeam_channel::unbounded();
        let robot_events: Events = Arc::new({
            let inputs = inputs.clone();
            move |event| _ = inputs.send(Input::Robot(event))
        });
        let (robot, clock_speed): (Box<dyn Robot>, f64) = match target.link {
            Link::Ros { .. } => (robot::connect_ros(&target.cell, &project.settings.ros, robot_events)?, 1.0),
            Link::Simulator => (
                Box::new(Simulator::start(
                    target.cell.clone(),
                    simulator_tool,
                    simulator_speed,
                    simulator_log,
                    robot_events,
                )),
                simulator_speed,
            ),
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;

        let pose_watch = target.cell.poses_path.clone().map(|path| pose_watch::spawn(path, inputs.clone()));
        let core = Core::new(Setup {
            tools: Registry::new(servers.iter().map(|(key, _)| key.clone()), &target.cell),
            target,
            settings: project.settings.clone(),
            mode,
            model: model.clone(),

            instructions: Instructions::load(&project.folder),
            chats_of: keeps_draft.then(|| project_key(&project.folder)),
            clock_speed,
            past,
        });
        let snapshot = Arc::new(Mutex::new(Arc::new(core.snapshot())));
        let server_events = Arc::new({
            let inputs = inputs.clone();
            move |server: &str, event| _ = inputs.send(Input::Server(server.to_owned(), event))
        });
        let mut shell = Shell {
            core,
            robot: Some(robot),
            model,
            servers: McpServers::new(servers, &project.folder, server_events),
            runtime,
            recorder: Some(recorder::spawn(store, inputs.clone())),
            keeps_draft,
            project: Arc::new(project),
            pose_watch,
            inputs: inputs.clone(),
            last_goal: None,
            snapshot: snapshot.clone(),
            listener: Box::new(listener),
            agent_work: Default::default(),
        };
        // The simulator has reported already; the first command should find it connected. The tick starts the servers.
        input_inbox.try_iter().chain([Input::Tick]).for_each(|input| shell.handle(input));
        let (commands, command_inbox) = crossbeam_channel::unbounded();
        let held = Arc::new(());
        let alive = Arc::downgrade(&held);
        let thread = thread::spawn(move || {
            let listener = shell.run(&command_inbox, &input_inbox);
            drop(held);
            listener(Event::Changed);
        });
        Ok(Self {
            commands: Some(commands).into(),
            commands_sent: AtomicU64::new(0),
            inputs,
            snapshot,
            thread: Some(thread).into(),
            alive,
        })
    }

    /// From now on, a panic on any thread stops a run in progress.
    pub fn stop_on_panic(&self) {
        let inputs = self.inputs.clone();
        crate::panics::on_panic(move || _ = inputs.send(Input::Panicked));
    }

    pub fn send(&self, command: Command) {
        self.commands_sent.fetch_add(1, Ordering::Relaxed);
        if let Some(commands) = &*self.commands.lock() {
            _ = commands.send(command);
        }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().clone()
    }

    /// The snapshot, if it reflects every command sent so far.
    pub fn settled(&self) -> Option<Arc<Snapshot>> {
        Some(self.snapshot()).filter(|snapshot| snapshot.commands_handled == self.commands_sent.load(Ordering::Relaxed))
    }

    /// False once it has closed, or after a panic in the loop. The snapshot is then no longer true.
    pub fn is_alive(&self) -> bool {
        self.alive.strong_count() > 0
    }

    /// Closes it, and returns the last snapshot.
    pub fn close(&self) -> Arc<Snapshot> {
        self.commands.lock().take();
        // Locked throughout, so that a second caller waits for the end too.
        let mut thread = self.thread.lock();
        _ = thread.take().map(JoinHandle::join);
        self.snapshot()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.close();
    }
}

fn recall(config: &mut Config) -> Result<Past, StoreError> {
    let place = CellAndLink::of(&config.target);
    let Some(store) = &mut config.store else {
        // Nothing can run without a store, so a database that cannot be read is no reason to refuse.
        let cell = History::open(&config.project.home).and_then(|history| history.recall(&place));
        return Ok(Past { cell: cell.unwrap_or_default(), ..Past::default() });
    };
    let draft = if config.keeps_draft { store.draft(&config.target.cell.path)? } else { None };
    let (chat, next_chat) = store.last_chat(&project_key(&config.project.folder))?;
    let chat = chat.filter(|_| config.keeps_draft).map(|chat| Chat::restore(&chat));
    Ok(Past {
        chat: chat.and_then(|chat| chat.inspect_err(|cause| tracing::warn!("{cause}")).ok()),
        next_chat,
        cell: store.recall(&place)?,
        draft: draft
            .and_then(|text| Queue::parse(&text).inspect_err(|cause| tracing::warn!("the saved draft: {cause}")).ok()),
    })
}
