//! This file keeps the process on the ROS graph from its first node to its end.
//!
//! DDS destroys a participant along with its last node. If another node is being discovered just then, a Fast DDS that was
//! built for an old C library spins for good. So no participant is destroyed before the end, where a hang can be cut short.

use std::{thread, time::Duration};

use parking_lot::Mutex;
use r2r::{Context, Node};

use super::native::{GraphNode, Services};

const LONGEST_LEAVING: Duration = Duration::from_secs(5);

/// This node does nothing but outlive the others.
static IDLE_NODE: Mutex<Option<Node>> = Mutex::new(None);
static LISTENER: Mutex<Option<GraphNode>> = Mutex::new(None);

/// The names of this process's nodes begin with this.
pub fn own_name() -> String {
    format!("cellpilot_{}", std::process::id())
}

/// Makes a node whose name is this process's, followed by `suffix`.
pub fn new_node(suffix: &str) -> r2r::Result<Node> {
    let create = |suffix| Node::create(Context::create()?, &(own_name() + suffix), "");
    let mut idle = IDLE_NODE.lock();
    if idle.is_none() {
        *idle = Some(create("_idle")?);
    }
    create(suffix)
}

/// Each node that has been heard of, with its services. Listening begins with the first call.
pub fn known_nodes() -> r2r::Result<Vec<(String, Services)>> {
    match &mut *LISTENER.lock() {
        Some(listener) => listener.nodes(),
        empty => empty.insert(GraphNode::new(&format!("_{}_graph", own_name()))?).nodes(),
    }
}

/// Takes the process off the graph, and must be the last thing that it does. If that hangs, it ends with `status` at once.
pub fn leave_graph(status: u8) {
    let (done, left) = crossbeam_channel::bounded(1);
    thread::spawn(move || {
        drop((LISTENER.lock().take(), IDLE_NODE.lock().take()));
        _ = done.send(());
    });
    if left.recv_timeout(LONGEST_LEAVING).is_err() {
        // An ordinary exit would run the destructors of Fast DDS, which wait for the same lock.
        signal_hook::low_level::exit(status.into());
    }
}
