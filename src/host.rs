//! The host runs a supervisor and its agent in this process, and connects clients to them.
//!
//! It is the only way to reach a supervisor, so every client has a role. It also reads the files that the supervisor
//! and the agent start from.

use std::{path::Path, sync::Arc, thread::JoinHandle};

use parking_lot::Mutex;

pub use crate::supervisor::{
    LinkError, Setup, StartError, back_up, leave_graph, read_description, read_history_alone, survey,
};
use crate::{
    agent::{self, AgentSetup, Model},
    cell::Cell,
    cell_kinds::check_step_names,
    client::{Client, Listener},
    files::FileError,
    messages::{Refusal, Role, SendRequest, SendUpdate},
    project::{Project, ServerConfig, ros_arguments, ros_domain},
    queue::{Link, Target},
    supervisor::{Supervisor, read_library, recall_target},
    tools::{Mode, check_tool_names},
};

pub struct Config {
    pub supervisor: Setup,
    /// Why the ledger could not be read. The target then has no ledger, so no plan may be checked against it.
    pub history_error: Option<Refusal>,
    pub model: Model,
    pub servers: Vec<(String, ServerConfig)>,
    /// Whether every message is sent through JSON and back.
    #[cfg(feature = "internals")]
    pub through_json: bool,
}

impl Config {
    /// Reads the project and the cell. The result keeps no journal, and its agent is the offline planner.
    pub fn load(home: &Path, project: Option<&Path>, cell: Option<&Path>, is_real: bool) -> Result<Self, FileError> {
        let mut project = Project::open(home, project)?;
        if is_real {
            crate::supervisor::find_gripper_type(&mut project.settings);
        }
        let (settings, file) = (&project.settings, project.settings_file());
        let cell = Arc::new(Cell::load(&project.cell_file(cell, is_real)?, settings)?);
        check_tool_names(settings).map_err(|error| FileError::new(&file, error))?;
        check_step_names(settings).map_err(|error| FileError::new(&file, error))?;
        let link = if is_real {
            let action = cell.kind().orchestrator().map(|it| it.names(&settings.ros).action);
            Link::Ros { domain: ros_domain(), action: action.unwrap_or_default(), arguments: ros_arguments() }
        } else {
            Link::Simulator
        };
        let library = Arc::new(read_library(&project.queue_folders()));
        let mut target =
            Target { cell, link, dispatch: settings.dispatch, unfinished: [].into(), library, deck: Arc::default() };
        let history_error = recall_target(&project, &mut target).err().map(Refusal::from);
        let supervisor = Setup {
            simulator_tool: target.cell.simulator_tool.clone(),
            simulator_speed: 1.0,
            simulator_log: None,
            project,
            target,
            mode: Mode::Plan,
            keeps_journal: false,
            keeps_draft: false,
        };
        Ok(Self {
            supervisor,
            history_error,
            model: Model::Offline,
            servers: Vec::new(),
            #[cfg(feature = "internals")]
            through_json: std::env::var_os("CELLPILOT_THROUGH_JSON").is_some(),
        })
    }

    /// Gives the agent the project's model and MCP servers.
    pub fn with_agent(self) -> Result<Self, FileError> {
        let project = &self.supervisor.project;
        let model = Model::choose(project.settings.model.as_ref(), agent::key_in_environment)
            .map_err(|error| FileError::new(&project.settings_file(), error))?;
        Ok(Self { model, servers: project.mcp_servers()?, ..self })
    }
}

/// A running supervisor and its agent. Dropping the host ends both, and the agent's MCP servers too.
pub struct Host {
    supervisor: Supervisor,
    agent: Mutex<Option<JoinHandle<()>>>,
    #[cfg(feature = "internals")]
    through_json: bool,
}

impl Host {
    pub fn start(config: Config) -> Result<Self, StartError> {
        let setup = AgentSetup {
            folder: config.supervisor.project.folder.clone(),
            model: config.model,
            servers: config.servers,
        };
        let host = Self {
            supervisor: Supervisor::start(config.supervisor)?,
            agent: None.into(),
            #[cfg(feature = "internals")]
            through_json: config.through_json,
        };
        let agent = agent::start_agent(setup, |listener| host.connect(Role::Proposer, "the agent", listener))?;
        *host.agent.lock() = Some(agent);
        Ok(host)
    }

    /// Connects a client with this role. `name` is what the journal calls the client.
    pub fn connect(&self, role: Role, name: &str, listener: Listener) -> Result<Client, Refusal> {
        let open = |send_update| self.supervisor.connect(role, name, false, send_update);
        #[cfg(feature = "internals")]
        if self.through_json {
            return Client::connect(|send_update| crate::client::through_json(open, send_update), listener);
        }
        Client::connect(open, listener)
    }

    /// Connects a client of the server, whose token gives its name and role.
    pub fn connect_remote(&self, role: Role, name: &str, send_update: SendUpdate) -> SendRequest {
        self.supervisor.connect(role, name, true, send_update)
    }

    /// From now on, a panic on any thread stops a run in progress.
    pub fn stop_on_panic(&self) {
        self.supervisor.stop_on_panic();
    }

    /// Ends the supervisor and the agent. Returns when the journal is written and every MCP server has ended.
    pub fn close(&self) {
        self.supervisor.close();
        _ = self.agent.lock().take().map(JoinHandle::join);
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.close();
    }
}
