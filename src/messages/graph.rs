//! These types describe what a survey of the ROS graph has found. A survey sends no goal.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::project::Endpoint;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RosGraph {
    /// Every action, service and topic, by name. Those that make up an action, and those that every node has, are left out.
    pub entries: Vec<GraphEntry>,
    /// The full name of each name in the settings, with the namespace and any remapping applied.
    pub full_names: BTreeMap<String, String>,
    /// The joints that were heard on the joint states topic, in radians or metres.
    pub joints: Vec<(String, f64)>,
    /// The URDF that is published.
    pub description: Option<String>,
    /// The state of each of ros2_control's controllers, such as `active`, by the full name of its node.
    pub controller_states: BTreeMap<String, String>,
    /// The joints that the controller of a trajectory or gripper action says it has, by the action's name.
    pub controller_joints: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GraphEntry {
    pub kind: Endpoint,
    pub name: String,
    pub type_name: String,
    /// The publishers of a topic.
    pub publishers: Vec<TopicPublisher>,
    /// The default message and the default reply, or why the type cannot be loaded. A topic's reply is null.
    pub defaults: Result<(Value, Value), String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TopicPublisher {
    pub node: String,
    pub is_reliable: bool,
    /// Whether it keeps its last message for a reader that joins later.
    pub is_latched: bool,
}

impl RosGraph {
    /// Whether no other node offers anything.
    pub fn is_empty(&self) -> bool {
        self.entries.iter().all(|entry| entry.kind == Endpoint::Topic && entry.publishers.is_empty())
    }

    pub fn of_kind(&self, kind: Endpoint) -> impl Iterator<Item = &GraphEntry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }

    pub fn published_topics(&self) -> impl Iterator<Item = &GraphEntry> {
        self.entries.iter().filter(|entry| !entry.publishers.is_empty())
    }

    pub fn full_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.full_names.get(name).map_or(name, String::as_str)
    }
}

impl GraphEntry {
    /// The name without its last part. ros2_control names a controller's action after the controller's node in this way.
    pub fn parent(&self) -> &str {
        self.name.rsplit_once('/').unwrap_or_default().0
    }
}
