//! This module talks to an orchestrator through its action, its pause and resume services, and its topics. The cell's
//! kind gives their names and reads their messages.

use super::{goals::GoalReader, native::resolve_name};
use serde_json::Value;
use std::time::Duration;

use futures::{
    StreamExt,
    future::BoxFuture,
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{Node, QosProfile, std_msgs::msg::String as Text};

use super::{
    endpoints::{TriggerClient, latched, subscribe},
    error::RosError,
    presence::Graph,
    servers::ActionServer,
};
use crate::{
    cell_kinds::Orchestrator,
    messages::LinkState,
    project::RosNames,
    supervisor::robot::{Events, GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent},
};

const SERVICE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct OrchestratorClient {
    orchestrator: &'static dyn Orchestrator,
    pub tool_topic: String,
    pub server: ActionServer,
    was_ready: bool,
    tools: BoxStream<'static, Text>,
    states: BoxStream<'static, Text>,
    pause: TriggerClient,
    resume: TriggerClient,
    replies: FuturesUnordered<BoxFuture<'static, Result<(), RosError>>>,
}

impl OrchestratorClient {
    pub fn new(node: &mut Node, orchestrator: &'static dyn Orchestrator, names: &RosNames) -> Result<Self, RosError> {
        let names = orchestrator.names(names);
        Ok(Self {
            orchestrator,
            was_ready: false,
            server: ActionServer::new(node, &names.action, names.action_type)?,
            tools: subscribe(node, &names.tool_topic, latched())?,
            states: subscribe(node, &names.state_topic, QosProfile::default())?,
            pause: TriggerClient::new(node, &names.pause_service)?,
            resume: TriggerClient::new(node, &names.resume_service)?,
            replies: FuturesUnordered::new(),
            tool_topic: resolve_name(node, &names.tool_topic)?,
        })
    }

    pub fn send(&mut self, id: GoalId, json: &str) -> Result<(), RosError> {
        self.server.goals.send(id, self.orchestrator.goal(json), Box::new(self.orchestrator))
    }

    pub fn hold(&mut self, is_held: bool) {
        self.replies.push(if is_held { &self.pause } else { &self.resume }.call(SERVICE_TIMEOUT));
    }

    pub async fn next(&mut self) -> Option<RobotEvent> {
        tokio::select! {
            biased;
            Some(tool) = self.tools.next() => {
                self.server.presence.tool_heard = true;
                Some(RobotEvent::Tool(self.orchestrator.read_tool(tool.data)))
            }
            news = self.server.next() => news,
            Some(state) = self.states.next() => Some(RobotEvent::Holding(self.orchestrator.is_holding(&state.data))),
            Some(reply) = self.replies.next() => reply.err().map(|error| RobotEvent::ServiceFailed(error.to_string())),
        }
    }

    pub fn look(&mut self, graph: Graph, events: &Events) -> LinkState {
        if self.server.presence.graph.tool_published && !graph.tool_published {
            self.server.presence.tool_heard = false;
            events(RobotEvent::Tool(None));
        }
        self.server.read_graph(graph);
        let state = self.server.presence.state();
        // After a reload, the supervisor still has the tool that the earlier link reported.
        if state == LinkState::Ready
            && !std::mem::replace(&mut self.was_ready, true)
            && !self.server.presence.tool_heard
        {
            events(RobotEvent::Tool(None));
        }
        state
    }
}

impl GoalReader for &'static dyn Orchestrator {
    fn feedback(&mut self, feedback: &Value) -> Option<GoalEvent> {
        Some(GoalEvent::Feedback { step: self.read_feedback(feedback)? })
    }

    fn result(&self, status: GoalStatus, result: Value) -> GoalResult {
        self.read_result(result).map_or_else(GoalResult::default, |result| GoalResult {
            status,
            success: result.success,
            error_message: result.error,
            completed_steps: result.completed_steps,
            detection: Some(result.detection),
            ..GoalResult::default()
        })
    }
}
