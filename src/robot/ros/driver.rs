//! The loop between the node's streams and the engine. It drains them at once, since r2r drops
//! what does not fit in ten messages.

use std::time::{Duration, Instant};

use futures::{
    FutureExt, StreamExt, TryFutureExt,
    future::{BoxFuture, OptionFuture},
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{
    Node, QosProfile, action_msgs::msg::GoalStatusArray, sensor_msgs::msg::JointState, std_msgs::msg::String as Text,
};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    endpoints::{TriggerClient, latched, subscribe},
    goals::Goals,
    joints::JointFeed,
    lost,
    presence::{Graph, Presence},
};
use crate::{
    cell::Cell,
    project::RosNames,
    robot::{Events, LinkState, Request, RobotEvent},
};

const SERVICE_TIMEOUT: Duration = Duration::from_secs(3);
const CAPTURE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long closing waits for a late acceptance in order to cancel it.
const LINGER: Duration = Duration::from_secs(10);

pub struct Driver {
    events: Events,
    goals: Goals,
    presence: Presence,
    matching: Option<BoxFuture<'static, bool>>,
    joints: JointFeed,
    joint_states: BoxStream<'static, JointState>,
    tools: BoxStream<'static, Text>,
    states: BoxStream<'static, Text>,
    statuses: BoxStream<'static, GoalStatusArray>,
    pause: TriggerClient,
    resume: TriggerClient,
    capture: TriggerClient,
    service_replies: FuturesUnordered<BoxFuture<'static, Result<(), RobotEvent>>>,
    link: LinkState,
    busy: bool,
}

impl Driver {
    pub fn new(node: &mut Node, cell: &Cell, names: &RosNames, events: Events) -> Result<Self, String> {
        Ok(Self {
            events,
            goals: Goals::new(node, &names.action)?,
            presence: Presence::new(&names.action),
            matching: None,
            joints: JointFeed::new(&cell.joints),
            // A best-effort reader hears reliable publishers too.
            joint_states: subscribe(node, &names.joint_states_topic, QosProfile::sensor_data())?,
            tools: subscribe(node, &names.tool_topic, latched())?,
            states: subscribe(node, &names.state_topic, QosProfile::default())?,
            statuses: subscribe(node, &format!("{}/_action/status", names.action), latched())?,
            pause: TriggerClient::new(node, &names.pause_service)?,
            capture: TriggerClient::new(node, &names.capture_service)?,
            resume: TriggerClient::new(node, &names.resume_service)?,
            service_replies: FuturesUnordered::new(),
            link: LinkState::Connecting,
            busy: false,
        })
    }

    pub async fn run(
        mut self,
        mut requests: UnboundedReceiver<Request>,
        mut graphs: UnboundedReceiver<Result<Graph, String>>,
    ) {
        let mut closing: Option<Instant> = None;
        let mut clock = tokio::time::interval(Duration::from_millis(250));
        while closing
            .is_none_or(|since| self.goals.owes_cancel() && self.presence.has_server() && since.elapsed() < LINGER)
        {
            tokio::select! {
                biased;
                request = requests.recv(), if closing.is_none() => match request {
                    Some(request) => self.request(request),
                    None => closing = Some(Instant::now()),
                },
                Some(tool) = self.tools.next() => {
                    self.presence.tool_heard = true;
                    (self.events)(RobotEvent::Tool(Some(tool.data).filter(|tool| !["", "unknown"].contains(&tool.as_str()))));
                }
                news = self.goals.next() => {
                    // First, so that the runner never takes its own finished goal for another client's.
                    self.report_busy();
                    news.into_iter().for_each(&*self.events);
                }
                Some(statuses) = self.statuses.next() => {
                    self.goals.read_statuses(statuses);
                    self.report_busy();
                }
                Some(state) = self.states.next() => (self.events)(RobotEvent::Holding(state.data == "PAUSED")),
                Some(reply) = self.service_replies.next() => reply.unwrap_or_else(&*self.events),
                Some(matched) = OptionFuture::from(self.matching.as_mut()) => {
                    (self.presence.services_matched, self.matching) = (matched, None);
                }
                Some(graph) = graphs.recv() => match graph {
                    Ok(graph) => self.read_graph(graph),
                    Err(panic) => self.report_link(lost(&panic)),
                },
                Some(message) = self.joint_states.next() => self.joints.read(&message),
                _ = clock.tick() => {}
            }
            self.joints.news().into_iter().for_each(|joints| (self.events)(RobotEvent::Joints(joints)));
        }
    }

    fn request(&mut self, request: Request) {
        match request {
            // Once r2r has panicked, the action client's lock is poisoned.
            Request::Send(..) if matches!(self.link, LinkState::Lost(_)) => {}
            Request::Send(id, goal) => self.goals.send(id, goal.json()),
            Request::Cancel(id) => self.goals.cancel(id),
            Request::CancelAll => self.goals.cancel_all(),
            Request::Pause | Request::Resume => {
                let service = if matches!(request, Request::Pause) { &self.pause } else { &self.resume };
                self.service_replies.push(service.call(SERVICE_TIMEOUT).map_err(RobotEvent::ServiceFailed).boxed());
            }
            Request::Capture => {
                let failed = |why| RobotEvent::CameraFailed(format!("The camera took no picture: {why}."));
                self.service_replies.push(self.capture.call(CAPTURE_TIMEOUT).map_err(failed).boxed());
            }
            Request::ToolChangedByHand(_) | Request::FailNextStep(_) => {}
        }
    }

    fn read_graph(&mut self, graph: Graph) {
        if self.presence.graph.tool_published && !graph.tool_published {
            self.presence.tool_heard = false;
            (self.events)(RobotEvent::Tool(None));
        }
        if self.presence.update(graph) {
            self.goals.server_left();
            self.matching = None;
        }
        if self.presence.has_server() && !self.presence.services_matched && self.matching.is_none() {
            self.matching = self.goals.matched();
        }
        self.report_link(self.presence.state());
        self.report_busy();
    }

    fn report_link(&mut self, link: LinkState) {
        if link != self.link {
            self.link = link.clone();
            (self.events)(RobotEvent::Link(link));
        }
    }

    fn report_busy(&mut self) {
        if self.goals.is_server_busy() != self.busy {
            self.busy = !self.busy;
            (self.events)(RobotEvent::Busy(self.busy));
        }
    }
}
