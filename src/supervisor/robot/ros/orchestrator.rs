//! This module talks to the orchestrator, which is the server of the built-in steps. It uses the orchestrator's action,
//! its pause and resume services, and its topics.

use std::time::Duration;

use futures::{
    StreamExt,
    future::BoxFuture,
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{Node, QosProfile, std_msgs::msg::String as Text};
use serde_json::json;

use super::{
    endpoints::{TriggerClient, latched, subscribe},
    error::RosError,
    presence::Graph,
    servers::ActionServer,
};
use crate::{
    messages::LinkState,
    project::RosNames,
    supervisor::robot::{Events, GoalId, GoalResult, RobotEvent},
};

/// The type is looked up by name, so that the crate also builds against a ROS 2 that lacks it.
const ACTION_TYPE: &str = "beambot_interfaces/action/MTCExecution";
const SERVICE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Orchestrator {
    pub server: ActionServer,
    tools: BoxStream<'static, Text>,
    states: BoxStream<'static, Text>,
    pause: TriggerClient,
    resume: TriggerClient,
    replies: FuturesUnordered<BoxFuture<'static, Result<(), RosError>>>,
}

impl Orchestrator {
    pub fn new(node: &mut Node, names: &RosNames) -> Result<Self, RosError> {
        Ok(Self {
            server: ActionServer::new(node, &names.action, ACTION_TYPE)?,
            tools: subscribe(node, &names.tool_topic, latched())?,
            states: subscribe(node, &names.state_topic, QosProfile::default())?,
            pause: TriggerClient::new(node, &names.pause_service)?,
            resume: TriggerClient::new(node, &names.resume_service)?,
            replies: FuturesUnordered::new(),
        })
    }

    pub fn send(&mut self, id: GoalId, full_json: &str) {
        self.server.goals.send(id, json!({"full_json": full_json, "dry_run": false}), |status, fields| {
            serde_json::from_value(fields).map(|result| GoalResult { status, ..result }).unwrap_or_default()
        });
    }

    pub fn hold(&mut self, is_held: bool) {
        self.replies.push(if is_held { &self.pause } else { &self.resume }.call(SERVICE_TIMEOUT));
    }

    pub async fn next(&mut self) -> Option<RobotEvent> {
        tokio::select! {
            biased;
            Some(tool) = self.tools.next() => {
                self.server.presence.tool_heard = true;
                Some(RobotEvent::Tool(Some(tool.data).filter(|tool| !["", "unknown"].contains(&tool.as_str()))))
            }
            news = self.server.next() => news,
            Some(state) = self.states.next() => Some(RobotEvent::Holding(state.data == "PAUSED")),
            Some(reply) = self.replies.next() => reply.err().map(|error| RobotEvent::ServiceFailed(error.to_string())),
        }
    }

    pub fn look(&mut self, graph: Graph, events: &Events) -> LinkState {
        if self.server.presence.graph.tool_published && !graph.tool_published {
            self.server.presence.tool_heard = false;
            events(RobotEvent::Tool(None));
        }
        self.server.read_graph(graph);
        self.server.presence.state()
    }
}
