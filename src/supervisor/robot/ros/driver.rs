//! The driver is the loop between the node's streams and the supervisor. It drains the streams at once, since r2r drops
//! what does not fit in ten messages.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures::{
    StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::FuturesUnordered,
};
use r2r::Node;
use tokio::{sync::mpsc::UnboundedReceiver, time::MissedTickBehavior};

use super::{
    declared::DeclaredServers,
    endpoints::TriggerClient,
    error::RosError,
    grip_sensor::GripFeed,
    joint_states::{COLLECTING_PERIOD, JointStates},
    lost,
    native::resolve_name,
    orchestrator::OrchestratorClient,
    presence::{Graph, WatchedNames},
    servers::ActionServer,
    signals::Signals,
    simulated_clock::SimulatedClock,
};
use crate::{
    cell::{Cell, NO_TOOL},
    messages::LinkState,
    project::RosNames,
    supervisor::{
        approval::Goal,
        robot::{Events, GoalEvent, GoalId, RobotEvent, RobotRequest, joint_feed::JointFeed},
    },
};

const CAPTURE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long closing waits for a late acceptance in order to cancel it.
const LINGER: Duration = Duration::from_secs(10);

/// What the graph shows: a `Graph` for each watched action, and how many publish joint states.
pub struct Look {
    pub actions: Vec<Graph>,
    pub joint_publishers: usize,
}

/// The error is the reason why the node no longer spins.
pub type Graphs = Result<Look, String>;

pub struct Driver {
    events: Events,
    orchestrator: Option<OrchestratorClient>,
    declared: DeclaredServers,
    joints: JointFeed,
    joint_states: JointStates,
    signals: Signals,
    capture: TriggerClient,
    captures: FuturesUnordered<BoxFuture<'static, Result<(), RosError>>>,
    link: LinkState,
    servers: BTreeMap<String, LinkState>,
    /// Whether every server has been found or given up on since the start.
    has_settled: bool,
    busy: bool,
    clock: SimulatedClock,
    grip: Option<GripFeed>,
    joints_topic: String,
}

impl Driver {
    pub fn new(
        node: &mut Node,
        mut joints_node: Node,
        cell: &Cell,
        names: &RosNames,
        events: Events,
    ) -> Result<Self, RosError> {
        let orchestrator = cell.kind().orchestrator();
        if orchestrator.is_none() {
            events(RobotEvent::Tool(Some(NO_TOOL.into())));
        }
        Ok(Self {
            events,
            orchestrator: orchestrator.map(|it| OrchestratorClient::new(node, it, names)).transpose()?,
            declared: DeclaredServers::new(node, cell)?,
            joints: JointFeed::new(&cell.joints, &cell.sliding),
            clock: SimulatedClock::new(&mut joints_node)?,
            grip: orchestrator.and_then(|it| GripFeed::new(&mut joints_node, it.grip_sensor())),
            joints_topic: resolve_name(node, &names.joint_states_topic)?,
            joint_states: JointStates::new(joints_node, &names.joint_states_topic)?,
            signals: Signals::new(node, cell)?,
            capture: TriggerClient::new(node, &names.capture_service)?,
            captures: FuturesUnordered::new(),
            link: LinkState::Connecting,
            servers: BTreeMap::new(),
            has_settled: false,
            busy: false,
        })
    }

    fn actions(&mut self) -> impl Iterator<Item = &mut ActionServer> {
        self.orchestrator.iter_mut().map(|it| &mut it.server).chain(self.declared.actions.values_mut())
    }

    pub fn watched(&mut self) -> WatchedNames {
        WatchedNames {
            actions: self.actions().map(|server| server.presence.action.clone()).collect(),
            tool_topic: self.orchestrator.as_ref().map(|it| it.tool_topic.clone()),
            joints_topic: self.joints_topic.clone(),
        }
    }

    /// Runs until cellpilot closes.
    pub async fn run(&mut self, requests: &mut UnboundedReceiver<RobotRequest>, mut graphs: UnboundedReceiver<Graphs>) {
        let mut closing: Option<Instant> = None;
        let mut clock = tokio::time::interval(Duration::from_millis(250));
        let mut fast_clock = tokio::time::interval(COLLECTING_PERIOD);
        fast_clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let owes_cancel = |server: &mut ActionServer| server.goals.owes_cancel() && server.presence.has_server();
        while closing.is_none_or(|since| self.actions().any(owes_cancel) && since.elapsed() < LINGER) {
            tokio::select! {
                biased;
                request = requests.recv(), if closing.is_none() => match request {
                    Some(request) => self.request(request),
                    None => closing = Some(Instant::now()),
                },
                Some(news) = OptionFuture::from(self.orchestrator.as_mut().map(OrchestratorClient::next)) => self.tell(news),
                news = self.declared.next() => self.tell(news),
                Some(Err(why)) = self.captures.next() => {
                    (self.events)(RobotEvent::CameraFailed(format!("The camera took no picture: {why}.")));
                }
                Some(graphs) = graphs.recv() => match graphs {
                    Ok(Look { actions, joint_publishers }) => {
                        // The joints go first, so that a run which starts once the link is ready can have them.
                        self.joints.set_publishers(joint_publishers);
                        self.read_joints();
                        self.clock.news(Instant::now()).into_iter().for_each(&*self.events);
                        self.read_graphs(actions);
                    }
                    Err(panic) => self.report_link(lost(&panic)),
                },
                _ = fast_clock.tick(), if self.joints.wants_readings_at_once(Instant::now()) => self.read_joints(),
                _ = clock.tick() => self.read_joints(),
                Some((index, value)) = self.signals.values.next() => self.signals.read(index, &value, Instant::now()),
                Some(index) = self.signals.signs.recv() => self.signals.renew(index, Instant::now()),
            }
            self.signals.news(Instant::now()).for_each(&*self.events);
        }
    }

    /// Cancels the goals that cellpilot sent. This is called after `run` has panicked.
    pub fn cancel_own_goals(&mut self) {
        self.actions().for_each(|server| server.goals.cancel_own());
    }

    fn request(&mut self, request: RobotRequest) {
        match request {
            // No reply would be heard, since the node no longer spins.
            RobotRequest::Send(..) if matches!(self.link, LinkState::Lost(_)) => {}
            RobotRequest::Send(id, goal) => self.send(id, &goal),
            RobotRequest::Cancel(id) => self.actions().for_each(|server| server.goals.cancel(id)),
            RobotRequest::CancelAll => self.actions().for_each(ActionServer::cancel_all),
            RobotRequest::CancelAllAt(None) => self.orchestrator.iter_mut().for_each(|it| it.server.goals.cancel_all()),
            RobotRequest::CancelAllAt(Some(name)) => {
                self.declared.actions.get_mut(&name).into_iter().for_each(|it| it.goals.cancel_all())
            }
            RobotRequest::Pause => self.orchestrator.iter_mut().for_each(|it| it.hold(true)),
            RobotRequest::Resume => self.orchestrator.iter_mut().for_each(|it| it.hold(false)),
            RobotRequest::ReadJoints => self.read_joints(),
            RobotRequest::ReadSignal(name, request) => self.signals.ask_for_fresh(&name, request),
            RobotRequest::Capture => self.captures.push(self.capture.call(CAPTURE_TIMEOUT)),
            RobotRequest::Recall(_) | RobotRequest::ToolChangedByHand(_) | RobotRequest::FailNextStep(_) => {}
            RobotRequest::AwaitSignal(_)
            | RobotRequest::Rearrange { .. }
            | RobotRequest::WantFrames(_)
            | RobotRequest::Simulate(..) => {}
        }
    }

    fn send(&mut self, id: GoalId, goal: &Goal) {
        let sent = match goal.call() {
            Some(call) => self.declared.send(id, call),
            None => self
                .orchestrator
                .as_mut()
                .ok_or(RosError::NoOrchestrator)
                .and_then(|it| it.send(id, goal.json()))
                .map(|()| None),
        };
        match sent {
            Ok(None) => {}
            Ok(Some(result)) => self.tell(Some(RobotEvent::Goal(id, GoalEvent::Finished(result)))),
            Err(cause) => {
                (self.events)(RobotEvent::Goal(id, GoalEvent::Rejected(format!("it could not be sent: {cause}"))))
            }
        }
    }

    /// Passes on an event. `Busy` goes first, so that the runner never takes its finished goal for another client's.
    fn tell(&mut self, news: Option<RobotEvent>) {
        let is_busy = self.actions().any(|server| server.goals.is_server_busy());
        if std::mem::replace(&mut self.busy, is_busy) != is_busy {
            (self.events)(RobotEvent::Busy(is_busy));
        }
        if matches!(news, Some(RobotEvent::Goal(_, GoalEvent::Finished(_)))) {
            // The joint states that are waiting were read before the result.
            self.read_joints();
            self.joints.renew(Instant::now());
        }
        news.into_iter().for_each(&*self.events);
    }

    fn read_joints(&mut self) {
        for message in self.joint_states.waiting() {
            self.joints.read(&message.name, &message.position, Instant::now());
        }
        self.grip.as_mut().and_then(|grip| grip.news(Instant::now())).into_iter().for_each(&*self.events);
        self.joints.news(Instant::now()).into_iter().for_each(|joints| (self.events)(RobotEvent::Joints(joints)));
    }

    fn read_graphs(&mut self, graphs: Vec<Graph>) {
        let mut graphs = graphs.into_iter();
        let own = self.orchestrator.as_mut().map(|it| it.look(graphs.next().unwrap_or_default(), &self.events));
        let servers = self.declared.look(graphs);
        self.has_settled |= servers.values().all(|server| *server != LinkState::Connecting);
        // Without an orchestrator, the cell counts as connected if any of its servers is.
        let best = servers.values().find(|server| **server == LinkState::Ready).or(servers.values().next());
        let link = own.or(best.cloned()).or(Some(LinkState::Ready)).filter(|_| self.has_settled).unwrap_or_default();
        if servers != self.servers {
            self.servers = servers.clone();
            (self.events)(RobotEvent::Servers(servers));
        }
        self.report_link(link);
        self.tell(None);
    }

    fn report_link(&mut self, link: LinkState) {
        if link != self.link {
            self.link = link.clone();
            (self.events)(RobotEvent::Link(link));
        }
    }
}
