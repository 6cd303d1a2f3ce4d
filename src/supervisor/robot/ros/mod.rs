//! This module reaches a real cell over ROS 2, through r2r. One thread spins the node and watches the graph. Another
//! runs the `driver`, so that a request never waits for a spin to time out.

mod declared;
mod driver;
mod endpoints;
mod error;
mod goals;
mod interface;

mod media;
mod orchestrator;
mod presence;
mod servers;
mod signals;

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use driver::{Driver, Graphs};
use error::RosError;
use media::Media;
use presence::Graph;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::{Events, Robot, RobotEvent, RobotRequest};
use crate::{cell::Cell, messages::LinkState, project::RosNames, supervisor::StartError};

const GRAPH_PERIOD: Duration = Duration::from_millis(100);

pub struct RosRobot {
    requests: Option<UnboundedSender<RobotRequest>>,
    closing: Arc<AtomicBool>,
    threads: Option<(JoinHandle<()>, JoinHandle<Option<r2r::Node>>)>,
}

impl RosRobot {
    pub fn start(cell: &Cell, names: &RosNames, events: Events) -> Result<Self, StartError> {
        let create = || {
            let name = format!("cellpilot_{}", std::process::id());
            let context = r2r::Context::create()?;
            let mut node = r2r::Node::create(context, &name, "")?;
            let media = Media::new(&mut node, cell, names)?;
            Driver::new(&mut node, cell, names, events.clone()).map(|driver| (node, driver, media))
        };
        let (node, mut driver, media) = catch_unwind(AssertUnwindSafe(create))
            .unwrap_or_else(|panic| Err(RosError::Panic { text: panic_text(&panic) }))
            .map_err(|cause| StartError::Ros { cause: cause.to_string() })?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        runtime.spawn(media.run(events.clone()));

        let (requests, inbox) = unbounded_channel();
        let (graphs, graph_inbox) = unbounded_channel();
        let closing = Arc::new(AtomicBool::new(false));
        let (actions, tool_topic) = (driver.action_names(), names.tool_topic.clone());
        let drive = thread::spawn(move || {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| runtime.block_on(driver.run(inbox, graph_inbox)))) {
                events(RobotEvent::Link(lost(&panic_text(&panic))));
                driver.cancel_own_goals();
            }
        });
        let spin = thread::spawn({
            let closing = closing.clone();
            move || spin(node, &actions, &tool_topic, &graphs, &closing)
        });
        Ok(Self { requests: Some(requests), closing, threads: Some((drive, spin)) })
    }
}

impl Robot for RosRobot {
    fn request(&self, request: RobotRequest) {
        if let Some(requests) = &self.requests {
            _ = requests.send(request);
        }
    }
}

impl Drop for RosRobot {
    // A process that exits while the node spins dies of a segfault.
    fn drop(&mut self) {
        self.requests.take();
        if let Some((drive, spin)) = self.threads.take() {
            _ = drive.join();
            self.closing.store(true, Ordering::Relaxed);
            _ = spin.join();
        }
    }
}

/// Spins the node until `closing` is set, and returns it if it can be dropped. r2r panics on replies that it does not
/// know, which poisons locks that the node's drop would take. The node then stays alive, so cancels still leave.
fn spin(
    mut node: r2r::Node,
    actions: &[String],
    tool_topic: &str,
    graphs: &UnboundedSender<Graphs>,
    closing: &AtomicBool,
) -> Option<r2r::Node> {
    let spun = catch_unwind(AssertUnwindSafe(|| {
        let mut next_look = Instant::now();
        while !closing.load(Ordering::Relaxed) {
            node.spin_once(GRAPH_PERIOD);
            if Instant::now() >= next_look {
                next_look = Instant::now() + GRAPH_PERIOD;
                if let Some(seen) = look_at_graph(&node, actions, tool_topic) {
                    _ = graphs.send(Ok(seen));
                }
            }
        }
    }));
    let Err(panic) = spun else { return Some(node) };
    _ = graphs.send(Err(panic_text(&panic)));
    std::mem::forget(node);
    None
}

fn look_at_graph(node: &r2r::Node, actions: &[String], tool_topic: &str) -> Option<Vec<Graph>> {
    let publishers =
        |topic: &str| node.get_publishers_info_by_topic(&format!("/{}", topic.trim_start_matches('/')), false).ok();
    let tool_published = !publishers(tool_topic)?.is_empty();
    let graph = |action| {
        let servers = publishers(&format!("{action}/_action/status"))?;
        Some(Graph { servers: servers.iter().map(|server| server.endpoint_gid.to_vec()).collect(), tool_published })
    };
    actions.iter().map(graph).collect()
}

fn panic_text(panic: &Box<dyn Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic").to_owned()
}

fn lost(cause: &str) -> LinkState {
    LinkState::Lost(format!("The ROS link broke ({cause}). Restart cellpilot to connect again."))
}
