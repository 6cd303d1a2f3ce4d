//! Each of these types follows one action server, one service or one topic's subscribers for the driver.

use super::{
    goals::GoalReader,
    native::{Publisher, ServiceClient, resolve_name},
};
use serde_json::Value;
use std::time::{Duration, Instant};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{Node, action_msgs::msg::GoalStatusArray};

use super::{
    endpoints::{latched, subscribe},
    error::RosError,
    goals::Goals,
    presence::{DISCOVERY, Graph, PATIENCE, Presence},
};
use crate::{
    messages::LinkState,
    project::ros_network_settings,
    supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent},
};

/// A service that is silent for this long has gone, since one that is there says so within one spin of the node.
const SERVICE_GONE_AFTER: Duration = Duration::from_secs(2);

pub struct ActionServer {
    pub goals: Goals,
    pub presence: Presence,
    statuses: BoxStream<'static, GoalStatusArray>,
    matching: Option<BoxFuture<'static, bool>>,
    /// When Stop asked for all goals to be cancelled, if the server had yet to be discovered then.
    early_stop: Option<Instant>,
}

impl ActionServer {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        let name = &resolve_name(node, name).map_err(|cause| RosError::Endpoint {
            kind: "action",
            name: name.into(),
            cause,
        })?;
        Ok(Self {
            goals: Goals::new(node, name, interface)?,
            presence: Presence::new(name),
            statuses: subscribe(node, &format!("{name}/_action/status"), latched())?,
            matching: None,
            early_stop: None,
        })
    }

    /// Waits for news from the server. Returns None for a change that concerns none of cellpilot's goals.
    pub async fn next(&mut self) -> Option<RobotEvent> {
        tokio::select! {
            biased;
            news = self.goals.next() => return news,
            Some(statuses) = self.statuses.next() => self.goals.read_statuses(statuses),
            Some(matched) = OptionFuture::from(self.matching.as_mut()) => {
                self.presence.services_matched = matched;
                self.matching = None;
                if matched && self.early_stop.take().is_some_and(|at| at.elapsed() < PATIENCE) {
                    self.goals.cancel_all();
                }
            }
        }
        None
    }

    /// A request to a server that has yet to be discovered is lost, so it is sent again if that happens soon.
    pub fn cancel_all(&mut self) {
        self.goals.cancel_all();
        self.early_stop = (!self.presence.services_matched).then(Instant::now);
    }

    pub fn read_graph(&mut self, graph: Graph) {
        self.goals.give_up_lost_results();
        if self.presence.update(graph) {
            self.goals.server_left();
            self.matching = None;
        }
        if self.presence.has_server() && !self.presence.services_matched && self.matching.is_none() {
            self.matching = self.goals.matched();
        }
    }
}

pub struct Service {
    name: String,
    client: ServiceClient,
    replies: FuturesUnordered<BoxFuture<'static, RobotEvent>>,
    /// The latest check for the service, and when it began. r2r never says that a service has gone, so it is repeated.
    asked: (Instant, BoxFuture<'static, bool>),
    was_found: bool,
}

impl Service {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        let client = ServiceClient::new(node, name, interface)?;
        Ok(Self {
            name: name.into(),
            asked: (Instant::now(), client.found()),
            client,
            replies: FuturesUnordered::new(),
            was_found: false,
        })
    }

    pub fn call(&mut self, id: GoalId, request: Value, reader: Box<dyn GoalReader>) -> Result<(), RosError> {
        let result = self.client.call(request)?.map(move |reply| {
            reply.map_or_else(|_| GoalResult::default(), |reply| reader.result(GoalStatus::Succeeded, reply))
        });
        self.replies.push(result.map(move |result| RobotEvent::Goal(id, GoalEvent::Finished(result))).boxed());
        Ok(())
    }

    pub async fn next(&mut self) -> Option<RobotEvent> {
        if self.replies.is_empty() { std::future::pending().await } else { self.replies.next().await }
    }

    pub fn look(&mut self) -> LinkState {
        if let Some(is_there) = (&mut self.asked.1).now_or_never() {
            self.was_found = self.was_found || is_there;
            self.asked = (Instant::now(), self.client.found());
        }
        let absent =
            |what| LinkState::Absent(format!("The service {} {what} ({}).", self.name, ros_network_settings()));
        match (self.was_found, self.asked.0.elapsed()) {
            (true, silence) if silence > SERVICE_GONE_AFTER => absent("has left"),
            (true, _) => LinkState::Ready,
            (false, silence) if silence > PATIENCE => absent("was not found"),
            (false, _) => LinkState::Connecting,
        }
    }
}

pub struct Topic {
    name: String,
    pub publisher: Publisher,
    /// How many of the subscribers are cellpilot's own signals.
    own_readers: usize,
    started: Instant,
}

impl Topic {
    pub fn new(node: &mut Node, name: &str, interface: &str, own_readers: usize) -> Result<Self, RosError> {
        Ok(Self {
            name: name.into(),
            own_readers,
            publisher: Publisher::new(node, name, interface)?,
            started: Instant::now(),
        })
    }

    /// A message that nobody listens for would be lost without a word. A subscriber must have had time to find the
    /// publisher too.
    pub fn look(&self) -> LinkState {
        match (self.publisher.subscribers() > self.own_readers, self.started.elapsed()) {
            (true, age) if age > DISCOVERY => LinkState::Ready,
            (false, age) if age > PATIENCE => LinkState::Absent(format!(
                "Nothing subscribes to {} with a QoS that hears a reliable, volatile publisher ({}).",
                self.name,
                ros_network_settings()
            )),
            _ => LinkState::Connecting,
        }
    }
}
