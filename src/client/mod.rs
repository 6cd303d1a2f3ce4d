//! A client is one end of a connection to the supervisor. It sends commands, and keeps a copy of the state.
//!
//! The window, the command line and the agent each hold a [`Client`], and have no other way to the supervisor.

mod accepting;
mod dial;
#[cfg(feature = "internals")]
mod json;
mod remote;

use crate::queue::RunId;
use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

pub use dial::{Address, ConnectError};
#[cfg(feature = "internals")]
pub use json::through_json;
use parking_lot::{Condvar, Mutex};
pub use remote::OnLoss;

use crate::messages::{
    Answer, Command, Entry, ForAgent, JobNews, Peer, Refusal, Request, SendRequest, SendUpdate, Snapshot, Update,
};

/// What a client tells its listener. The listener is called on the connection's thread, so it must not block.
#[derive(Debug, Clone)]
pub enum Event {
    Changed(Arc<Snapshot>),
    /// There is a new snapshot in which only the camera frame changed.
    CameraChanged,
    /// An entry of the journal, with its run.
    Recorded(Entry, Option<RunId>),
    /// A command that was sent with `send` has been answered.
    Answered,
    /// Such a command was refused for a reason that the snapshot's notice does not show.
    Refused(Refusal),
    ForAgent(ForAgent),
    Job(JobNews),
    /// The connection to a server has broken. `Client::loss` says why, until it is back.
    Lost,
    Closed,
}

pub type Listener = Box<dyn Fn(Event) + Send>;
type OnAnswer = Box<dyn FnOnce(Result<Answer, Refusal>) + Send>;

pub struct Client {
    send_request: SendRequest,
    requests_made: AtomicU64,
    shared: Arc<Shared>,
    /// The server's URL, or None if the supervisor is in this process.
    pub url: Option<String>,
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
    me: Option<Peer>,
    /// Why the snapshot is stale, while the connection to a server is lost.
    loss: Option<String>,
    /// How often a connection has been made. What was fetched over an earlier one may be outdated.
    connections: u64,
    is_closed: bool,
}

#[derive(Default)]
struct Requests {
    /// The requests that have no answer yet. A request that was sent with `send` has no callback.
    open: HashMap<u64, Option<OnAnswer>>,
    /// Why no request can be sent, while none can.
    barred: Option<Refusal>,
}

impl Client {
    /// Connects through `open`, and returns once the first snapshot has arrived.
    pub fn connect(open: impl FnOnce(SendUpdate) -> SendRequest, listener: Listener) -> Result<Self, Refusal> {
        let shared = Arc::new(Shared::default());
        let receiver = shared.clone();
        let send_request = open(Box::new(move |update| receiver.take(update, &listener)));
        let mut state = shared.state.lock();
        shared
            .state_changed
            .wait_while(&mut state, |state| state.snapshot.is_none() && !state.is_closed && state.loss.is_none());
        state.snapshot.as_ref().ok_or_else(|| state.loss.clone().map_or(Refusal::Closed, Refusal::NoLink))?;
        drop(state);
        Ok(Self { send_request, requests_made: AtomicU64::new(0), shared, url: None })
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
        self.answer(command)?.try_into()
    }

    pub fn answer(&self, command: Command) -> Result<Answer, Refusal> {
        let (sender, answer) = crossbeam_channel::bounded(1);
        self.send_then(command, move |result| _ = sender.send(result));
        answer.recv().map_err(|_| Refusal::Closed)?
    }

    fn request(&self, command: Command, then: Option<OnAnswer>) {
        let id = self.requests_made.fetch_add(1, Ordering::Relaxed);
        let mut requests = self.shared.requests.lock();
        if let Some(refusal) = requests.barred.clone() {
            drop(requests);
            return then.into_iter().for_each(|then| then(Err(refusal.clone())));
        }
        requests.open.insert(id, then);
        drop(requests);
        (self.send_request)(Request { id, command });
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.shared.state.lock().snapshot.clone().expect("`connect` waited for one")
    }

    /// This client, as the supervisor knows it.
    pub fn me(&self) -> Peer {
        self.shared.state.lock().me.clone().expect("it comes before the first snapshot")
    }

    /// Says why the connection to the server is lost, for as long as it is. The snapshot is stale meanwhile.
    pub fn loss(&self) -> Option<String> {
        self.shared.state.lock().loss.clone()
    }

    /// Says where to look when ROS nodes do not hear each other. A server's ROS settings are not this computer's.
    pub fn ros_network_settings(&self) -> String {
        let at_server = |_| "`cellpilot doctor --ros` at the server tells more".into();
        self.url.as_ref().map_or_else(crate::project::ros_network_settings, at_server)
    }

    pub fn connections_made(&self) -> u64 {
        self.shared.state.lock().connections
    }

    /// Returns the snapshot if it shows the immediate effects of every command sent with `send`, and None until then.
    pub fn settled(&self) -> Option<Arc<Snapshot>> {
        let is_answered = self.shared.requests.lock().open.values().all(Option::is_some);
        Some(self.snapshot()).filter(|snapshot| is_answered && !snapshot.is_catching_up)
    }

    /// Waits for `settled`. If the connection ends first, it returns the last snapshot.
    pub fn wait_until_settled(&self) -> Arc<Snapshot> {
        while self.settled().is_none() && self.is_alive() && self.loss().is_none() {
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
            Update::Welcome(me) => self.state.lock().me = Some(me),
            Update::State { snapshot: new, recorded, is_only_camera } => {
                self.requests.lock().barred = None;
                // The lock is held here,
                // so that a reader sees the snapshot and its journal entries together or not at all.
                let mut state = self.state.lock();
                let is_back = state.loss.take().is_some();
                state.connections += u64::from(is_back);
                state.snapshot = Some(new.clone());
                recorded.into_iter().map(|(run, entry)| Event::Recorded(entry, run)).for_each(listener);
                drop(state);
                self.state_changed.notify_all();
                listener(if is_only_camera && !is_back { Event::CameraChanged } else { Event::Changed(new) });
            }
            Update::Answer { id, result } => {
                let then = self.requests.lock().open.get_mut(&id).and_then(Option::take);
                // The listener hears of a refusal before `settled` can say that all is answered.
                if let (None, Err(refusal)) = (&then, &result)
                    && refusal.is_private()
                {
                    listener(Event::Refused(refusal.clone()));
                }
                self.requests.lock().open.remove(&id);
                match then {
                    Some(then) => then(result),
                    None => listener(Event::Answered),
                }
            }
            Update::ForAgent(message) => listener(Event::ForAgent(message)),
            Update::Job(news) => listener(Event::Job(news)),
            Update::Lost(why) => {
                self.state.lock().loss = Some(why);
                if self.bar_requests(Refusal::NotSent, &Refusal::AnswerLost) {
                    listener(Event::Refused(Refusal::AnswerLost));
                }
                self.state_changed.notify_all();
                listener(Event::Lost);
            }
            Update::Closed => {
                self.bar_requests(Refusal::Closed, &Refusal::Closed);
                self.state.lock().is_closed = true;
                self.state_changed.notify_all();
                listener(Event::Closed);
            }
        }
    }

    /// Refuses further requests, and ends the open ones. Returns whether one of those had no callback.
    fn bar_requests(&self, for_new: Refusal, for_open: &Refusal) -> bool {
        let barred = Requests { open: HashMap::new(), barred: Some(for_new) };
        let unanswered = std::mem::replace(&mut *self.requests.lock(), barred).open;
        let has_untold = unanswered.values().any(Option::is_none);
        unanswered.into_values().flatten().for_each(|then| then(Err(for_open.clone())));
        has_untold
    }
}
