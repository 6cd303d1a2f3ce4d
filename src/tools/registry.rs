//! The registry lists every tool that exists at the moment, whether or not the gate lets it through.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Group, LocalGroup, LocalTool};
use crate::{
    cell::Cell,
    project::{Settings, SettingsError},
};

/// The longest tool name that every provider accepts.
const MAX_NAME: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    /// The name that the model uses.
    pub offered_as: String,
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Source {
    Local(LocalTool),
    Mcp { server: String, is_ros_mcp: bool, read_only: bool, destructive: bool },
    Unusable { server: String, why: String },
}

impl Tool {
    /// Finds an argument that is unknown or has the wrong type. It would otherwise be ignored, and the model would get
    /// the answer to a different question. A tool that takes no arguments is not checked, since it has only one answer.
    pub fn fault_in(&self, arguments: &serde_json::Map<String, Value>) -> Option<String> {
        let known = self.schema["properties"].as_object().filter(|known| !known.is_empty())?;
        arguments.iter().filter(|(_, value)| !value.is_null()).find_map(|(name, value)| {
            match known.get(name).map(|property| property["type"].as_str()) {
                None => Some(format!(
                    "there is no argument {name}. {} takes {}",
                    self.name,
                    crate::text::list(known.keys())
                )),
                Some(Some("integer")) if !value.is_i64() => Some(format!("{name} must be a whole number")),
                Some(Some("string")) if !value.is_string() => Some(format!("{name} must be text")),
                Some(_) => None,
            }
        })
    }

    pub fn local(tool: LocalTool, schema: Value) -> Self {
        Self {
            offered_as: tool.name().into(),
            name: tool.name().into(),
            description: tool.description().into(),
            schema,
            source: Source::Local(tool),
        }
    }

    pub fn group(&self) -> Group {
        match &self.source {
            Source::Local(tool) => Group::Local(tool.group()),
            Source::Mcp { server, .. } | Source::Unusable { server, .. } => Group::Server(server.clone()),
        }
    }

    pub fn server(&self) -> Option<&str> {
        match &self.source {
            Source::Local(_) => None,
            Source::Mcp { server, .. } | Source::Unusable { server, .. } => Some(server),
        }
    }
}

/// A tool as its server describes it.
#[derive(Debug, Clone, Default)]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub read_only: bool,
    pub destructive: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ServerStatus {
    Stopped,
    Starting,
    Ready,
    Failed(String),
}

#[derive(Debug, Clone)]
pub enum McpEvent {
    Listed { reported_name: String, tools: Vec<ListedTool> },
    Failed(String),
}

impl ServerStatus {
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Starting | Self::Ready)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Registry {
    pub servers: IndexMap<String, ServerStatus>,
    pub tools: Vec<Arc<Tool>>,
}

impl Registry {
    pub fn new(servers: impl IntoIterator<Item = String>, cell: &Cell) -> Self {
        let servers = servers.into_iter().map(|key| (key, ServerStatus::Stopped)).collect();
        Self { servers, tools: LocalTool::ALL.map(|tool| Arc::new(Tool::local(tool, tool.schema(cell)))).into() }
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> {
        LocalGroup::ALL.into_iter().map(Group::Local).chain(self.servers.keys().cloned().map(Group::Server))
    }

    pub fn find(&self, offered_as: &str) -> Option<&Arc<Tool>> {
        self.tools.iter().find(|tool| tool.offered_as == offered_as)
    }

    pub fn is_starting(&self) -> bool {
        self.servers.values().any(|status| *status == ServerStatus::Starting)
    }

    /// Sets the server's status, and forgets its tools.
    pub fn set_status(&mut self, server: &str, status: ServerStatus) {
        self.tools.retain(|tool| tool.server() != Some(server));
        self.servers.insert(server.to_owned(), status);
    }

    pub fn update(&mut self, server: &str, event: McpEvent) {
        match event {
            McpEvent::Failed(cause) => self.set_status(server, ServerStatus::Failed(cause)),
            McpEvent::Listed { reported_name, tools } => {
                self.set_status(server, ServerStatus::Ready);
                let is_ros_mcp = names_ros_mcp(server) || names_ros_mcp(&reported_name);
                self.tools.extend(tools.iter().map(|tool| Arc::new(from_server(server, is_ros_mcp, tool, &tools))));
                self.tools.sort_by_key(|tool| tool.server().map(|server| self.servers.get_index_of(server)));
            }
        }
    }
}

fn names_ros_mcp(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    ["rosmcp", "rosmcpserver"].contains(&letters.to_ascii_lowercase().as_str())
}

fn from_server(server: &str, is_ros_mcp: bool, tool: &ListedTool, siblings: &[ListedTool]) -> Tool {
    let unusable = |why: &str| Source::Unusable { server: server.to_owned(), why: why.to_owned() };
    let source = if tool.schema["type"] != "object" {
        unusable("Its input schema does not describe an object, which models require.")
    } else if siblings.iter().filter(|other| other.name == tool.name).count() > 1 {
        unusable("Its server lists two tools of this name.")
    } else {
        Source::Mcp { server: server.to_owned(), is_ros_mcp, read_only: tool.read_only, destructive: tool.destructive }
    };
    let ListedTool { name, description, schema, .. } = tool.clone();
    Tool { offered_as: offered_name(server, &name), name, description, schema, source }
}

/// The name that the model is offered: `SERVER__TOOL`. If a provider could refuse that name, or another tool could have
/// it too, it is made safe and given a hash.
fn offered_name(server: &str, tool: &str) -> String {
    let plain = format!("{server}__{tool}");
    let mut safe = plain.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if safe == plain && plain.len() <= MAX_NAME && plain.find("__") == Some(server.len()) {
        return plain;
    }
    let hash = hex::encode(&Sha256::digest(format!("{server}\0{tool}"))[..4]);
    safe.truncate(MAX_NAME - hash.len() - 1);
    format!("{safe}_{hash}")
}

/// Checks the names under `[tools]`, since a misspelt one would leave the tool that was meant unrestricted.
pub fn check_tool_names(settings: &Settings) -> Result<(), SettingsError> {
    let is_tool = |name: &str| {
        LocalTool::ALL.iter().any(|tool| tool.name() == name) || (name.contains("__") && !name.contains(['*', '?']))
    };
    let unknown = settings.tools.keys().find(|name| !is_tool(name));
    unknown.map_or(Ok(()), |name| Err(SettingsError::UnknownTool { name: name.clone() }))
}
