//! The supervisor owns the draft, the jobs, the run and the robot. Nothing else can make the robot move.
//!
//! Its `core` decides everything and does no I/O, and its `shell` carries out the core's effects. The other modules are
//! the parts of the core, each of which owns its state. Every module here is private, so a client can name neither an
//! approval nor a robot. All that it can do is [`Supervisor::connect`] and send messages.

mod agent_link;
mod alerts;
mod approval;
mod camera;
mod clients;
mod core;
mod draft;
mod events;
mod jobs;
mod ledger;
mod outbox;
mod permits;
mod readiness;
mod robot;
mod runner;
mod shell;
mod store;
mod turns;

use std::{
    sync::atomic::{AtomicU64, Ordering},
    thread::JoinHandle,
};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
pub use robot::{LinkError, find_gripper_type, leave_graph, read_description, survey};
pub use shell::{Setup, StartError, back_up, read_history_alone, read_library, recall_target};

use self::{events::Input, shell::Connection};
use crate::messages::{ClientId, Command, Peer, Request, Role, SendRequest, SendUpdate};

/// The tests drive the core without the shell, and look into the store.
#[cfg(feature = "internals")]
pub mod internals {
    #[cfg(feature = "ros")]
    pub use super::robot::{deserialize_message, serialize_message};
    pub use super::{
        approval::{AboutJob, Goal},
        core::{Core, CoreSetup, Past, may_send},
        events::*,
        robot::{CellClock, GoalEvent, GoalId, GoalResult, GoalStatus, Interface, JointFeed, RobotEvent, RobotRequest},
        shell::{Sampler, read_library},
        store::*,
    };
}

/// A running supervisor. Dropping it cancels an active goal, records the run as unknown, and ends its threads.
pub struct Supervisor {
    /// The loop takes the inputs on this channel before any others.
    urgent: Sender<Input>,
    inputs: Sender<Input>,
    connections: Sender<Connection>,
    connections_made: AtomicU64,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Supervisor {
    /// Connects a client. `name` is what the journal calls that client.
    pub fn connect(&self, role: Role, name: &str, is_remote: bool, send_update: SendUpdate) -> SendRequest {
        let id = ClientId(self.connections_made.fetch_add(1, Ordering::Relaxed));
        let peer = Peer { id, role, name: name.into(), is_remote };
        _ = self.connections.send(Connection::new(peer.clone(), send_update));
        let end = ClientEnd { peer, urgent: self.urgent.clone(), inputs: self.inputs.clone() };
        Box::new(move |request| end.send(request))
    }

    /// From now on, a panic on any thread stops a run in progress.
    pub fn stop_on_panic(&self) {
        let urgent = self.urgent.clone();
        crate::panics::on_panic(move || _ = urgent.send(Input::Panicked));
    }

    /// Ends the supervisor, and waits until the journal is written.
    pub fn close(&self) {
        _ = self.urgent.send(Input::Closing);
        // The lock is held throughout, so that a second caller waits for the end too.
        let mut thread = self.thread.lock();
        _ = thread.take().map(JoinHandle::join);
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.close();
    }
}

struct ClientEnd {
    peer: Peer,
    urgent: Sender<Input>,
    inputs: Sender<Input>,
}

impl ClientEnd {
    /// All of an operator's commands are urgent, and not only Stop. Otherwise a Stop could overtake the Run before it.
    fn send(&self, request: Request) {
        let is_urgent = self.peer.role == Role::Operator || matches!(request.command, Command::Stop);
        _ = if is_urgent { &self.urgent } else { &self.inputs }.send(Input::Request(self.peer.clone(), request));
    }
}

impl Drop for ClientEnd {
    fn drop(&mut self) {
        _ = self.inputs.send(Input::Left(self.peer.clone()));
    }
}
