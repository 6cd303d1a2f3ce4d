//! This module reaches a real cell over ROS 2, through r2r. One thread spins the node and watches the graph. Another
//! runs the `driver`, so that a request never waits for a spin to time out.
mod declared;
mod discovery;
mod driver;
mod endpoints;
mod error;
mod goals;
mod grip_sensor;
mod joint_states;
mod life_signs;
mod media;
pub mod native;
mod orchestrator;
mod participant;
mod presence;
mod servers;
mod signals;
mod simulated_clock;
mod survey;

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use driver::{Driver, Graphs, Look};
use error::RosError;
use media::{CameraSwitch, Media};
pub use participant::leave_graph;
use participant::new_node;
use presence::{Graph, WatchedNames};
pub use survey::{action_type, read_description, survey};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Events, Robot, RobotEvent, RobotRequest};
use crate::{cell::Cell, messages::LinkState, panics, project::RosNames, supervisor::robot::LinkError};

const GRAPH_PERIOD: Duration = Duration::from_millis(100);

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

impl RosRobot {
    pub fn start(cell: &Cell, names: &RosNames, events: Events) -> Result<Self, LinkError> {
        let wants_frames = Arc::new(AtomicBool::new(true));
        let connection = starting(|| Connection::new(cell, names, &events, &wants_frames))?;
        let (requests, inbox) = unbounded_channel();
        let thread = thread::spawn(move || connection.serve(inbox, &events));
        Ok(Self { wants_frames, requests: Some(requests), thread: Some(thread) })
    }
}

/// Fails unless each of the cell's steps and signals fits a type that can be loaded. It starts no node.
pub fn check_types(cell: &Cell) -> Result<(), LinkError> {
    let checked = declared::check_types(cell).and_then(|()| signals::check_types(cell));
    checked.map_err(|cause| LinkError::UnfitType { cause: cause.to_string() })
}

/// r2r panics if ROS cannot start, as it does on a wrong `--ros-args`.
fn starting<T>(start: impl FnOnce() -> Result<T, RosError>) -> Result<T, LinkError> {
    let started = panics::survive(AssertUnwindSafe(start)).unwrap_or_else(|text| Err(RosError::Panic { text }));
    started.map_err(|cause| LinkError::Ros { cause: cause.to_string() })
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

impl Connection {
    fn new(cell: &Cell, names: &RosNames, events: &Events, wants_frames: &Arc<AtomicBool>) -> Result<Self, RosError> {
        let (mut node, joints_node) = (new_node("")?, new_node("_joints")?);
        let (media, camera) = Media::new(&mut node, cell, names, wants_frames.clone())?;
        let driver = Driver::new(&mut node, joints_node, cell, names, events.clone())?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        Ok(Self { node, driver, media, camera, runtime })
    }

    /// Returns when the robot is dropped, or after a panic.
    fn serve(self, mut requests: UnboundedReceiver<RobotRequest>, events: &Events) {
        let Self { node, mut driver, media, camera, runtime } = self;
        runtime.spawn(media.run(events.clone()));
        let (graphs, graph_inbox) = unbounded_channel();
        let (closing, watched) = (Arc::new(AtomicBool::new(false)), driver.watched());
        let spinning = thread::spawn({
            let closing = closing.clone();
            move || spin(node, camera, &watched, &graphs, &closing)
        });
        let drive = AssertUnwindSafe(|| runtime.block_on(driver.run(&mut requests, graph_inbox)));
        if let Err(panic) = panics::survive(drive) {
            events(RobotEvent::Link(lost(&panic)));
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
    watched: &WatchedNames,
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
                if let Some(seen) = look_at_graph(node, watched) {
                    _ = graphs.send(Ok(seen));
                }
            }
        }
    });
    spun.map_err(|panic| _ = graphs.send(Err(panic))).ok()
}

fn look_at_graph(node: &r2r::Node, watched: &WatchedNames) -> Option<Look> {
    let publishers = |topic: &str| node.get_publishers_info_by_topic(topic, false).ok();
    let tool_published =
        watched.tool_topic.as_ref().map_or(Some(false), |topic| Some(!publishers(topic)?.is_empty()))?;
    let graph = |action| {
        let servers = publishers(&format!("{action}/_action/status"))?;
        Some(Graph { servers: servers.iter().map(|server| server.endpoint_gid.to_vec()).collect(), tool_published })
    };
    let actions = watched.actions.iter().map(graph).collect::<Option<_>>()?;
    Some(Look { actions, joint_publishers: publishers(&watched.joints_topic)?.len() })
}

fn lost(cause: &str) -> LinkState {
    LinkState::Lost(format!(
        "The ROS link broke ({cause}). Reload the settings, or restart cellpilot, to connect again."
    ))
}
