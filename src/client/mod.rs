//! A client is one end of a connection to the supervisor. It sends commands, and keeps a copy of the state.
//!
//! The window, the command line and the agent each hold a [`Client`], and have no other way to the supervisor.

#[cfg(feature = "internals")]
mod json;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

#[cfg(feature = "internals")]
pub use json::through_json;
use parking_lot::{Condvar, Mutex};

use crate::messages::{Answer, Command, Entry, ForAgent, Refusal, Request, SendRequest, SendUpdate, Snapshot, Update};

/// What a client tells its listener. The listener is called on the connection's thread, so it must not block.
#[derive(Debug, Clone)]
pub enum Event {
    Changed(Arc<Snapshot>),
    /// There is a new snapshot in which only the camera frame changed.
    CameraChanged,
    Recorded(Entry),
    /// A command that was sent with `send` has been answered.
    Answered,
    ForAgent(ForAgent),
    Closed,
}

pub type Listener = Box<dyn Fn(Event) + Send>;
type OnAnswer = Box<dyn FnOnce(Result<Answer, Refusal>) + Send>;

pub struct Client {
    send_request: SendRequest,
    requests_made: AtomicU64,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// This is notified at each snapshot, and when the connection closes.
    state_changed: Condvar,
    /// This has a lock of its own, so that sending Stop never waits for a snapshot.
    requests: Mutex<Requests>,
}

#[derive(Default)]
struct State {
    snapshot: Option<Arc<Snapshot>>,
    is_closed: bool,
}

#[derive(Default)]
struct Requests {
    /// The requests that have no answer yet. A request that was sent with `send` has no callback.
    open: HashMap<u64, Option<OnAnswer>>,
    is_closed: bool,
}

impl Client {
    /// Connects through `open`, and returns once the first snapshot has arrived.
    pub fn connect(open: impl FnOnce(SendUpdate) -> SendRequest, listener: Listener) -> Result<Self, Refusal> {
        let shared = Arc::new(Shared::default());
        let receiver = shared.clone();
        let send_request = open(Box::new(move |update| receiver.take(update, &listener)));
        let mut state = shared.state.lock();
        shared.state_changed.wait_while(&mut state, |state| state.snapshot.is_none() && !state.is_closed);
        state.snapshot.as_ref().ok_or(Refusal::Closed)?;
        drop(state);
        Ok(Self { send_request, requests_made: AtomicU64::new(0), shared })
    }

    /// Sends a command without waiting. If it is refused, the snapshot's notice says why.
    pub fn send(&self, command: Command) {
        self.request(command, None);
    }

    /// Sends a command, and has `then` called with its answer on the connection's thread.
    pub fn send_then(&self, command: Command, then: impl FnOnce(Result<Answer, Refusal>) + Send + 'static) {
        self.request(command, Some(Box::new(then)));
    }

    /// Sends a command, and waits for the value in its answer.
    pub fn ask<T: TryFrom<Answer, Error = Refusal>>(&self, command: Command) -> Result<T, Refusal> {
        let (sender, answer) = crossbeam_channel::bounded(1);
        self.send_then(command, move |result| _ = sender.send(result));
        answer.recv().map_err(|_| Refusal::Closed)??.try_into()
    }

    fn request(&self, command: Command, then: Option<OnAnswer>) {
        let id = self.requests_made.fetch_add(1, Ordering::Relaxed);
        let mut requests = self.shared.requests.lock();
        if requests.is_closed {
            drop(requests);
            return then.into_iter().for_each(|then| then(Err(Refusal::Closed)));
        }
        requests.open.insert(id, then);
        drop(requests);
        (self.send_request)(Request { id, command });
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.shared.state.lock().snapshot.clone().expect("`connect` waited for one")
    }

    /// Returns the snapshot if it shows the immediate effects of every command sent with `send`, and None until then.
    pub fn settled(&self) -> Option<Arc<Snapshot>> {
        let is_answered = self.shared.requests.lock().open.values().all(Option::is_some);
        Some(self.snapshot()).filter(|snapshot| is_answered && !snapshot.is_catching_up)
    }

    /// Waits for `settled`. If the supervisor ends first, it returns the last snapshot.
    pub fn wait_until_settled(&self) -> Arc<Snapshot> {
        while self.settled().is_none() && self.is_alive() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        self.snapshot()
    }

    /// This is false once the supervisor has ended, after which the snapshot is no longer true.
    pub fn is_alive(&self) -> bool {
        !self.shared.state.lock().is_closed
    }

    /// Ends the supervisor, waits for that, and returns the last snapshot.
    pub fn close(&self) -> Arc<Snapshot> {
        self.send(Command::Close);
        self.shared.state_changed.wait_while(&mut self.shared.state.lock(), |state| !state.is_closed);
        self.snapshot()
    }
}

impl Shared {
    fn take(&self, update: Update, listener: &Listener) {
        match update {
            Update::State { changes, recorded, is_only_camera } => {
                let old = self.state.lock().snapshot.clone();
                let Some(new) = changes.apply_to(old.as_deref()).map(Arc::new) else { return };
                // The lock is held here,
                // so that a reader sees the snapshot and its journal entries together or not at all.
                let mut state = self.state.lock();
                state.snapshot = Some(new.clone());
                recorded.into_iter().map(Event::Recorded).for_each(listener);
                drop(state);
                self.state_changed.notify_all();
                listener(if is_only_camera { Event::CameraChanged } else { Event::Changed(new) });
            }
            Update::Answer { id, result } => {
                let waiting = self.requests.lock().open.remove(&id).flatten();
                match waiting {
                    Some(then) => then(result),
                    None => listener(Event::Answered),
                }
            }
            Update::ForAgent(message) => listener(Event::ForAgent(message)),
            Update::Closed => {
                let closed = Requests { open: HashMap::new(), is_closed: true };
                let unanswered = std::mem::replace(&mut *self.requests.lock(), closed).open;
                unanswered.into_values().flatten().for_each(|then| then(Err(Refusal::Closed)));
                self.state.lock().is_closed = true;
                self.state_changed.notify_all();
                listener(Event::Closed);
            }
        }
    }
}
