//! This module replaces an action's r2r client from time to time, so that a long night does not fill the memory.
//!
//! r2r keeps about 0.4 kB for every goal that a client has sent, and frees a client only with its node. So each later
//! client has a node of its own. The old client sends the goals until the new one has found the server.

use std::{
    sync::{Arc, Weak},
    thread::{self, JoinHandle},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use futures::FutureExt;
use r2r::{ActionClientUntyped, Context, Node};

use super::{
    GRAPH_PERIOD,
    error::{RosError, client_error},
    presence::DISCOVERY,
    work_with,
};

const GOALS_PER_CLIENT: usize = 1000;

/// A client's own node keeps spinning for as long as a clone of its lease exists.
#[derive(Clone, Default)]
pub struct Lease(Arc<()>);

pub struct ActionClient {
    action: String,
    interface: String,
    client: ActionClientUntyped,
    lease: Lease,
    goals_sent: usize,
    /// The client that is to take over. It arrives once it is ready.
    successor: Option<(Receiver<ActionClientUntyped>, Lease)>,
}

impl ActionClient {
    /// The first client is on the main node, and most runs of cellpilot never need another.
    pub fn new(node: &mut Node, action: &str, interface: &str) -> Result<Self, RosError> {
        let client = node.create_action_client_untyped(action, interface);
        Ok(Self {
            action: action.into(),
            interface: interface.into(),
            client: client.map_err(|error| client_error(error, action, interface))?,
            lease: Lease::default(),
            goals_sent: 0,
            successor: None,
        })
    }

    pub fn current(&self) -> &ActionClientUntyped {
        &self.client
    }

    /// The client to send one goal with. Keep the lease until that goal is over, or its result may never come.
    pub fn for_next_goal(&mut self) -> (&ActionClientUntyped, Lease) {
        self.goals_sent += 1;
        (&self.client, self.lease.clone())
    }

    /// Starts a successor when one is due, and changes to it once it is ready. Call this while the server is there.
    pub fn renew(&mut self, nodes: &mut ClientNodes) {
        if self.goals_sent < GOALS_PER_CLIENT {
            return;
        }
        let (ready, lease) = self.successor.get_or_insert_with(|| nodes.start(&self.action, &self.interface));
        match ready.try_recv() {
            Ok(client) => {
                self.client = client;
                self.lease = lease.clone();
            }
            Err(TryRecvError::Empty) => return,
            // No successor could be made. The present client still works, so it stays in use until the next one is due.
            Err(TryRecvError::Disconnected) => {}
        }
        self.successor = None;
        self.goals_sent = 0;
    }

    /// Gives up the successor, because the server that it found has left.
    pub fn server_left(&mut self) {
        self.successor = None;
    }
}

/// The nodes of the later clients. Each is made, spun and dropped by a thread of its own, which leaves the driver free.
/// r2r holds one lock while it makes or drops a node, so the other nodes hear nothing for that moment.
pub struct ClientNodes {
    main_node: String,
    started: usize,
    /// Each thread returns the text of r2r's panic, if there was one.
    threads: Vec<JoinHandle<Option<String>>>,
}

impl ClientNodes {
    pub fn beside(main_node: &Node) -> Result<Self, RosError> {
        Ok(Self { main_node: main_node.name()?, started: 0, threads: Vec::new() })
    }

    fn start(&mut self, action: &str, interface: &str) -> (Receiver<ActionClientUntyped>, Lease) {
        self.started += 1;
        let name = format!("{}_goals_{}", self.main_node, self.started);
        let (action, interface) = (action.to_owned(), interface.to_owned());
        let (ready, receiver) = crossbeam_channel::bounded(1);
        let lease = Lease::default();
        let leased = Arc::downgrade(&lease.0);
        self.threads.push(thread::spawn(move || {
            let warn = |cause: &r2r::Error| tracing::warn!("the client of {action} was not renewed: {cause}");
            let node = Context::create().and_then(|it| Node::create(it, &name, "")).inspect_err(warn).ok()?;
            work_with(node, |node| _ = serve_client(node, &action, &interface, &ready, &leased).inspect_err(warn)).err()
        }));
        (receiver, lease)
    }

    /// Returns the text of a panic that has ended one of the threads since the last call.
    pub fn take_panic(&mut self) -> Option<String> {
        self.threads.extract_if(.., |thread| thread.is_finished()).find_map(|thread| thread.join().ok()?)
    }
}

impl Drop for ClientNodes {
    // A process that exits while a node spins dies of a segfault. Every lease must have been dropped by now.
    fn drop(&mut self) {
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

/// Makes a client, hands it over when it is ready, and spins its node until the lease ends.
fn serve_client(
    node: &mut Node,
    action: &str,
    interface: &str,
    ready: &Sender<ActionClientUntyped>,
    lease: &Weak<()>,
) -> r2r::Result<()> {
    let client = node.create_action_client_untyped(action, interface)?;
    let mut available = Node::is_available(&client)?.boxed();
    let mut spin_until = |is_done: &mut dyn FnMut() -> bool| {
        while lease.strong_count() > 0 && !is_done() {
            node.spin_once(GRAPH_PERIOD);
        }
    };
    let mut answer = None;
    spin_until(&mut || {
        answer = (&mut available).now_or_never();
        answer.is_some()
    });
    answer.transpose()?;
    // The server must discover the client too, or its replies would be lost.
    let found = Instant::now();
    spin_until(&mut || found.elapsed() > DISCOVERY);
    _ = ready.send(client);
    spin_until(&mut || false);
    Ok(())
}
