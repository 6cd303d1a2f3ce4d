//! This module reaches a real cell over ROS 2, through r2r. One thread spins the node and watches the graph. Another
//! runs the `driver`, so that a request never waits for a spin to time out.
//!
//! r2r panics on replies that it does not know. The link is then built again, with a new node.

mod action_client;
mod declared;
mod driver;
mod endpoints;
mod error;
mod goals;
mod joint_states;
mod life_signs;
mod media;
mod orchestrator;
mod presence;
mod servers;
mod signals;

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use driver::{Driver, Graphs};
use error::RosError;
use media::{CameraSwitch, Media};
use presence::Graph;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Events, Robot, RobotEvent, RobotRequest};
use crate::{cell::Cell, messages::LinkState, panics, project::RosNames, supervisor::robot::LinkError};

const GRAPH_PERIOD: Duration = Duration::from_millis(100);
/// Rebuilds are limited, because a node that has panicked can never be freed.
const MOST_REBUILDS: usize = 10;

pub struct RosRobot {
    requests: Option<UnboundedSender<RobotRequest>>,
    thread: Option<JoinHandle<()>>,
    wants_frames: Arc<AtomicBool>,
}

/// One node, and all that is made with it.
struct Connection {
    node: r2r::Node,
    driver: Driver,
    media: Media,
    camera: CameraSwitch,
    runtime: tokio::runtime::Runtime,
}

/// All that is needed to make a connection.
struct Plans {
    cell: Cell,
    names: RosNames,
    events: Events,
    wants_frames: Arc<AtomicBool>,
}

impl RosRobot {
    pub fn start(cell: &Cell, names: &RosNames, events: Events) -> Result<Self, LinkError> {
        let wants_frames = Arc::new(AtomicBool::new(true));
        let plans = Plans { cell: cell.clone(), names: names.clone(), events, wants_frames: wants_frames.clone() };
        let first = plans.connect(0).map_err(|cause| LinkError::Ros { cause: cause.to_string() })?;
        let (requests, inbox) = unbounded_channel();
        Ok(Self {
            wants_frames,
            requests: Some(requests),
            thread: Some(thread::spawn(move || plans.keep_up(first, inbox))),
        })
    }
}

impl Robot for RosRobot {
    fn request(&self, request: RobotRequest) {
        if let RobotRequest::WantFrames(is_wanted) = request {
            self.wants_frames.store(is_wanted, Ordering::Relaxed);
        } else if let Some(requests) = &self.requests {
            _ = requests.send(request);
        }
    }
}

impl Drop for RosRobot {
    // A process that exits while the node spins dies of a segfault.
    fn drop(&mut self) {
        self.requests.take();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Plans {
    fn connect(&self, rebuilds: usize) -> Result<Connection, RosError> {
        let create = || {
            let name = format!("cellpilot_{}{}", std::process::id(), "_again".repeat(rebuilds));
            let context = r2r::Context::create()?;
            let mut node = r2r::Node::create(context.clone(), &name, "")?;
            let joints_node = r2r::Node::create(context, &format!("{name}_joints"), "")?;
            let (media, camera) = Media::new(&mut node, &self.cell, &self.names, self.wants_frames.clone())?;
            let driver = Driver::new(&mut node, joints_node, &self.cell, &self.names, self.events.clone())?;
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
            Ok(Connection { node, driver, media, camera, runtime })
        };
        panics::survive(AssertUnwindSafe(create)).unwrap_or_else(|text| Err(RosError::Panic { text }))
    }

    fn keep_up(&self, mut connection: Connection, mut requests: UnboundedReceiver<RobotRequest>) {
        for rebuilds in 1.. {
            let may_rebuild = rebuilds <= MOST_REBUILDS;
            self.serve(connection, &mut requests, may_rebuild);
            if requests.is_closed() || !may_rebuild {
                return;
            }
            connection = match self.connect(rebuilds) {
                Ok(connection) => connection,
                Err(cause) => return (self.events)(RobotEvent::Link(lost(&cause.to_string(), false))),
            };
            // Requests for the broken connection are dropped, since they belong to a run that has ended.
            while requests.try_recv().is_ok() {}
            // A new driver reports only changes from these initial states, so the supervisor is reset to them.
            let fresh = [RobotEvent::Link(LinkState::Connecting), RobotEvent::Busy(false)];
            fresh.into_iter().for_each(&*self.events);
        }
    }

    /// Returns when cellpilot closes, or when the connection has broken.
    fn serve(&self, connection: Connection, requests: &mut UnboundedReceiver<RobotRequest>, may_rebuild: bool) {
        let Connection { node, mut driver, media, camera, runtime } = connection;
        runtime.spawn(media.run(self.events.clone()));
        let (graphs, graph_inbox) = unbounded_channel();
        let (closing, watched, tool_topic) = (Arc::new(AtomicBool::new(false)), driver.watched(), driver.tool_topic());
        let spinning = thread::spawn({
            let closing = closing.clone();
            move || spin(node, camera, &watched, tool_topic.as_deref(), &graphs, &closing)
        });
        let drive = AssertUnwindSafe(|| runtime.block_on(driver.run(requests, graph_inbox, may_rebuild)));
        if let Err(panic) = panics::survive(drive) {
            (self.events)(RobotEvent::Link(lost(&panic, may_rebuild)));
            _ = panics::survive(AssertUnwindSafe(|| driver.cancel_own_goals()));
            thread::sleep(GRAPH_PERIOD * 5);
        }
        drop((runtime, driver));
        closing.store(true, Ordering::Relaxed);
        let node = spinning.join();
        _ = panics::survive(AssertUnwindSafe(|| drop(node)));
    }
}

/// Does `work` with the node and returns the node, or else the text of r2r's panic. A panic poisons locks that the
/// node's drop would take, so the node then stays alive for good, and cancels still leave.
fn work_with(mut node: r2r::Node, work: impl FnOnce(&mut r2r::Node)) -> Result<r2r::Node, String> {
    match panics::survive(AssertUnwindSafe(|| work(&mut node))) {
        Ok(()) => Ok(node),
        Err(panic) => {
            std::mem::forget(node);
            Err(panic)
        }
    }
}

/// Spins the node until `closing` is set, and returns it if it can be dropped.
fn spin(
    node: r2r::Node,
    mut camera: CameraSwitch,
    watched: &[String],
    tool_topic: Option<&str>,
    graphs: &UnboundedSender<Graphs>,
    closing: &AtomicBool,
) -> Option<r2r::Node> {
    let spun = work_with(node, |node| {
        let mut next_look = Instant::now();
        while !closing.load(Ordering::Relaxed) {
            node.spin_once(next_look.saturating_duration_since(Instant::now()));
            if Instant::now() >= next_look {
                next_look = Instant::now() + GRAPH_PERIOD;
                camera.follow(node);
                if let Some(seen) = look_at_graph(node, watched, tool_topic) {
                    _ = graphs.send(Ok(seen));
                }
            }
        }
    });
    spun.map_err(|panic| _ = graphs.send(Err(panic))).ok()
}

fn look_at_graph(node: &r2r::Node, watched: &[String], tool_topic: Option<&str>) -> Option<Vec<Graph>> {
    let publishers =
        |topic: &str| node.get_publishers_info_by_topic(&format!("/{}", topic.trim_start_matches('/')), false).ok();
    let tool_published = tool_topic.map_or(Some(false), |topic| Some(!publishers(topic)?.is_empty()))?;
    let graph = |action| {
        let servers = publishers(&format!("{action}/_action/status"))?;
        Some(Graph { servers: servers.iter().map(|server| server.endpoint_gid.to_vec()).collect(), tool_published })
    };
    watched.iter().map(graph).collect()
}

fn lost(cause: &str, is_rebuilt: bool) -> LinkState {
    let what_next = if is_rebuilt { "It is being connected again" } else { "Restart cellpilot to connect again" };
    LinkState::Lost(format!("The ROS link broke ({cause}). {what_next}."))
}
