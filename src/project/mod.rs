//! A project is a folder that holds a site's settings, MCP servers, agent instructions and saved queues. This module
//! reads it. If no project folder is named, a copy of the demo project in the data folder is used.

mod declaration;
mod devices;
mod instructions;
mod mcp_config;
mod parameter;
mod settings;
mod settings_edit;
mod signal;
mod station_edit;
mod units;
mod webhook;

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

pub use declaration::{
    ARM_SERVER, DETECTION_OUTPUTS, Declaration, Endpoint, Inputs, MessageError, Output, TRAJECTORY_ACTION,
    WEEK_SECONDS, named_declarations,
};
pub use devices::{ArmSettings, GRIPPER_ACTION, GripperSettings, Holding, PARALLEL_GRIPPER_ACTION, StationMove};
use include_dir::{Dir, include_dir};
pub use instructions::{Instruction, Instructions};
pub use mcp_config::ServerConfig;
pub use parameter::{Parameter, ParameterFault, ParameterKind};
pub use settings::*;
pub use settings_edit::{SettingChange, edit_settings};
pub use signal::{Interlock, Signal, SignalState};
pub use station_edit::StationEdit;
pub use units::{UnitError, convert as convert_unit, convert_typed as convert_typed_unit, is_unit};
pub use webhook::{Webhook, WebhookFormat};

use crate::files::{self, FileError};

const SETTINGS_FILE: &str = "cellpilot.toml";
const CELL_FILE: &str = "cell.yaml";
static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

#[derive(Debug, Clone)]
pub struct Project {
    pub home: PathBuf,
    pub folder: PathBuf,
    pub settings: Settings,
    /// Whether somebody chose the folder. Otherwise it is the copy of the demo.
    pub is_named: bool,
}

/// `CELLPILOT_HOME`, or the platform's data folder. On Windows it is the one that does not roam, since SQLite is not
/// safe on a network drive.
pub fn data_folder() -> Option<PathBuf> {
    path_from_env("CELLPILOT_HOME").or_else(|| {
        directories::ProjectDirs::from("", "", "cellpilot").map(|folders| folders.data_local_dir().to_owned())
    })
}

fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Project {
    /// Opens the project in `folder`, or the demo project if None. The working directory is never a default, because a
    /// project's `.mcp.json` starts programs.
    pub fn open(home: &Path, folder: Option<&Path>) -> Result<Self, FileError> {
        let is_named = folder.is_some();
        let folder = match folder {
            Some(folder) if folder.is_dir() => folder.to_owned(),
            Some(folder) => return Err(FileError::new(folder, "there is no such project folder")),
            None => demo_copy(home)?,
        };
        let file = folder.join(SETTINGS_FILE);
        let settings = if file.exists() { files::read_with(&file, Settings::parse)? } else { Settings::default() };
        // The library's first folder is made when a queue is saved.
        if let Some(lacking) = settings.queues.iter().flatten().skip(1).find(|it| !folder.join(it).is_dir()) {
            return Err(FileError::new(&file, format!("queues names {}, which is no folder", lacking.display())));
        }
        Ok(Self { home: home.to_owned(), folder, settings, is_named })
    }

    /// The demo cell stands in only on the simulator. Its poses would send a real arm to places that nobody has
    /// checked.
    pub fn cell_file(&self, flag: Option<&Path>, is_real: bool) -> Result<PathBuf, FileError> {
        let own = Some(self.folder.join(CELL_FILE))
            .filter(|file| self.is_named && file.exists() && self.settings_file().exists());
        let chosen = flag
            .map(Path::to_owned)
            .or_else(|| self.settings.cell.as_ref().map(|file| self.folder.join(file)))
            .or_else(|| path_from_env("BEAMBOT_BEAMLINE_CONFIG").filter(|_| self.settings.has_orchestrator()))
            .or(own);
        let cause = match chosen {
            Some(file) => return Ok(file),
            None if !self.settings.has_orchestrator() => "with orchestrator = false, cell must name a cell file",
            None if is_real => {
                "no cell file is named, and the demo cell is only for the simulator. With --ros, set cell in this file, or pass --project or --cell"
            }
            None => return Ok(demo_copy(&self.home)?.join(CELL_FILE)),
        };
        Err(FileError::new(&self.settings_file(), cause))
    }

    /// The folder in which a real cell's doubts are kept, so that every login sees them. It is the project's folder. If
    /// no project was named it is the cell file's folder, since each login has its own copy of the demo project.
    pub fn folder_for_ledger_copy<'a>(&'a self, cell_file: &'a Path) -> &'a Path {
        cell_file.parent().filter(|_| !self.is_named).unwrap_or(&self.folder)
    }

    pub fn settings_file(&self) -> PathBuf {
        self.folder.join(SETTINGS_FILE)
    }

    /// The library's folders. There is at least one, and new queues are saved in the first.
    pub fn queue_folders(&self) -> Vec<PathBuf> {
        match self.settings.queues.as_deref() {
            None | Some([]) => vec![self.folder.join("queues")],
            Some(folders) => folders.iter().map(|folder| self.folder.join(folder)).collect(),
        }
    }

    /// The settings under `[serve]`, with their files found from the project's folder.
    pub fn serve_settings(&self) -> ServeSettings {
        let ServeSettings { listen, certificate, key } = self.settings.serve.clone();
        let [certificate, key] = [certificate, key].map(|file| Some(self.folder.join(file?)));
        ServeSettings { listen, certificate, key }
    }

    pub fn mcp_servers(&self) -> Result<Vec<(String, ServerConfig)>, FileError> {
        let file = self.folder.join(".mcp.json");
        let servers = if file.exists() { files::read_with(&file, mcp_config::parse)? } else { Vec::new() };
        match self.settings.mcp.keys().find(|key| servers.iter().all(|(known, _)| known != *key)) {
            Some(key) => {
                Err(FileError::new(&self.settings_file(), format!("[mcp.{key}] names no server of .mcp.json")))
            }
            None => Ok(servers.into_iter().filter(|(_, server)| !server.disabled).collect()),
        }
    }
}

fn demo_copy(home: &Path) -> Result<PathBuf, FileError> {
    let folder = home.join("project");
    let create = || {
        fs::create_dir_all(home)?;
        // The copy is moved into place whole, so that another instance never reads half a project.
        let staging = tempfile::tempdir_in(home)?;
        DEMO.extract(staging.path())?;
        fs::rename(staging.path(), &folder)
    };
    if !folder.is_dir()
        && let Err(error) = create()
        && !folder.is_dir()
    {
        return Err(FileError::new(&folder, format!("cannot be created: {error}")));
    }
    Ok(folder)
}

/// The name that the journal gives the operator.
pub fn account() -> String {
    whoami::username().unwrap_or_else(|_| "the operator".into())
}

pub fn ros_domain() -> String {
    std::env::var("ROS_DOMAIN_ID").ok().filter(|id| !id.is_empty()).unwrap_or_else(|| "0".into())
}

/// Splits the process's arguments into cellpilot's own, and those from `--ros-args` to `--` or the end.
pub fn own_and_ros_arguments() -> (Vec<OsString>, Vec<OsString>) {
    let mut is_for_ros = false;
    env::args_os().partition(|word| {
        let was_for_ros = is_for_ros;
        is_for_ros = word == "--ros-args" || (is_for_ros && word != "--");
        !is_for_ros && !was_for_ros
    })
}

/// The arguments that are for ROS, without the words that set them apart.
pub fn ros_arguments() -> Vec<String> {
    let words = own_and_ros_arguments().1.into_iter().filter(|word| word != "--ros-args" && word != "--");
    words.map(|word| word.to_string_lossy().into()).collect()
}

/// The two settings that most often keep ROS nodes from hearing each other.
pub fn ros_network_settings() -> String {
    let middleware = std::env::var("RMW_IMPLEMENTATION").unwrap_or_else(|_| "the default".into());
    format!("ROS_DOMAIN_ID is {}, the middleware is {middleware}", ros_domain())
}
