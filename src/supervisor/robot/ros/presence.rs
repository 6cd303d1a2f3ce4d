//! This module decides from the ROS graph whether exactly one action server is there and fully discovered.

use std::time::{Duration, Instant};

use crate::{messages::LinkState, project::ros_network_settings};

/// How long discovery is given. It exceeds Fast DDS's 3 s between announcements, so that a second server is found even
/// if its first announcement was missed.
pub const DISCOVERY: Duration = Duration::from_millis(3500);
pub const PATIENCE: Duration = Duration::from_secs(6);

/// The full names that are looked up in the graph.
pub struct WatchedNames {
    pub actions: Vec<String>,
    pub tool_topic: Option<String>,
    pub joints_topic: String,
}

#[derive(Default)]
pub struct Graph {
    /// The ids of the publishers of the action's status topic: one for each server.
    pub servers: Vec<Vec<u8>>,
    pub tool_published: bool,
}

pub struct Presence {
    pub action: String,
    started: Instant,
    pub graph: Graph,
    /// The server that goals go to, and when it appeared.
    server: Option<(Vec<u8>, Instant)>,
    has_left: bool,
    pub services_matched: bool,
    pub tool_heard: bool,
}

impl Presence {
    pub fn new(action: &str) -> Self {
        Self {
            action: action.to_owned(),
            started: Instant::now(),
            graph: Graph::default(),
            server: None,
            has_left: false,
            services_matched: false,
            tool_heard: false,
        }
    }

    pub fn has_server(&self) -> bool {
        self.server.is_some()
    }

    /// Takes a new graph. Returns true if the server has left, even if a restarted one has taken its place.
    pub fn update(&mut self, graph: Graph) -> bool {
        let left = self.server.take_if(|(id, _)| !graph.servers.contains(id)).is_some();
        self.has_left |= left;
        self.services_matched &= !left;
        if !left && self.server.is_none() {
            self.server = graph.servers.first().map(|id| (id.clone(), Instant::now()));
        }
        self.graph = graph;
        left
    }

    pub fn state(&self) -> LinkState {
        let Some((_, appeared)) = &self.server else {
            return if self.has_left || self.started.elapsed() > PATIENCE {
                self.absent()
            } else {
                LinkState::Connecting
            };
        };
        if self.graph.servers.len() > 1 {
            return LinkState::Duplicate(format!(
                "{} servers offer the action {}. One may be a killed server, which lingers for about 20 s.",
                self.graph.servers.len(),
                self.action,
            ));
        }
        let tool_wait = if self.graph.tool_published { PATIENCE } else { DISCOVERY };
        let is_settled = self.started.elapsed() > DISCOVERY && (self.tool_heard || appeared.elapsed() > tool_wait);
        if self.services_matched && is_settled {
            LinkState::Ready
        } else if !self.services_matched && appeared.elapsed() > PATIENCE {
            self.absent()
        } else {
            LinkState::Connecting
        }
    }

    fn absent(&self) -> LinkState {
        let what = if self.has_left { "has left" } else { "was not found" };
        LinkState::Absent(format!("The action server {} {what} ({}).", self.action, ros_network_settings()))
    }
}
