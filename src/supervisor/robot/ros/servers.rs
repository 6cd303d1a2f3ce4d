//! Each of these types follows one action server or one service for the driver.

use std::time::{Duration, Instant};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{ClientUntyped, Node, QosProfile, action_msgs::msg::GoalStatusArray};

use super::{
    endpoints::{latched, subscribe},
    error::RosError,
    error::client_error,
    goals::Goals,
    presence::{Graph, PATIENCE, Presence},
};
use crate::{
    messages::LinkState,
    project::ros_network_settings,
    steps::Call,
    supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent},
};

/// A service that is silent for this long has gone, since one that is there says so within one spin of the node.
const SERVICE_GONE_AFTER: Duration = Duration::from_secs(2);

pub struct ActionServer {
    pub goals: Goals,
    pub presence: Presence,
    statuses: BoxStream<'static, GoalStatusArray>,
    matching: Option<BoxFuture<'static, bool>>,
}

impl ActionServer {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        Ok(Self {
            goals: Goals::new(node, name, interface)?,
            presence: Presence::new(name),
            statuses: subscribe(node, &format!("{name}/_action/status"), latched())?,
            matching: None,
        })
    }

    /// Waits for news from the server. Returns None for a change that concerns none of cellpilot's goals.
    pub async fn next(&mut self) -> Option<RobotEvent> {
        tokio::select! {
            biased;
            news = self.goals.next() => return news,
            Some(statuses) = self.statuses.next() => self.goals.read_statuses(statuses),
            Some(matched) = OptionFuture::from(self.matching.as_mut()) => {
                self.presence.services_matched = matched; self.matching = None;
            }
        }
        None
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
    client: ClientUntyped,
    replies: FuturesUnordered<BoxFuture<'static, RobotEvent>>,
    /// The latest check for the service, and when it began. r2r never says that a service has gone, so it is repeated.
    asked: (Instant, BoxFuture<'static, bool>),
    was_found: bool,
}

impl Service {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        let client = node.create_client_untyped(name, interface, QosProfile::services_default());
        let client = client.map_err(|error| client_error(error, name, interface))?;
        Ok(Self { name: name.into(), asked: ask(&client), client, replies: FuturesUnordered::new(), was_found: false })
    }

    pub fn call(&mut self, id: GoalId, call: Call) {
        let reply = self.client.request(call.message);
        let event = async move {
            match reply {
                Ok(reply) => GoalEvent::Finished(match reply.await {
                    Ok(Ok(reply)) => GoalResult::of_call(&call.declaration, GoalStatus::Succeeded, reply),
                    _ => GoalResult::default(),
                }),
                Err(error) => GoalEvent::Rejected(format!("it could not be sent: {error}")),
            }
        };
        self.replies.push(event.map(move |event| RobotEvent::Goal(id, event)).boxed());
    }

    pub async fn next(&mut self) -> Option<RobotEvent> {
        if self.replies.is_empty() { std::future::pending().await } else { self.replies.next().await }
    }

    pub fn look(&mut self) -> LinkState {
        if let Some(is_there) = (&mut self.asked.1).now_or_never() {
            self.was_found = self.was_found || is_there;
            self.asked = ask(&self.client);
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

fn ask(client: &ClientUntyped) -> (Instant, BoxFuture<'static, bool>) {
    let answer = Node::is_available(client);
    (Instant::now(), async move { OptionFuture::from(answer.ok()).await.is_some_and(|it| it.is_ok()) }.boxed())
}
