//! This file connects a client to a server in another process, and connects again when the connection is lost.
//!
//! Each connection has its own queue of commands, which is dropped with it. So no command is ever sent twice, or late.
//! One thread moves the bytes and another reads the messages, so that Stop never waits while a long plan is made.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_tungstenite::tungstenite::Message;

use super::{
    Client, Listener,
    dial::{Address, ConnectError, Socket, Wants},
};
use crate::{
    files,
    messages::{Command, Refusal, Request, SendUpdate, Update},
    queue::Digest,
    wire::{Decoder, Frame, MAX_REQUEST_BYTES, PING_PERIOD, Pulse, SERVER_SILENCE},
};

const RETRY_PERIOD: Duration = Duration::from_millis(700);
/// A client that is this many messages behind would show the past as the present. It starts afresh instead.
const MOST_UNREAD: usize = 1000;

/// What a client does when its connection is lost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnLoss {
    Reconnect,
    Close,
}

struct Remote {
    address: Address,
    /// The file that keeps this server's geometry.
    cache: PathBuf,
    requests: UnboundedReceiver<Request>,
    updates: Arc<Mutex<Updates>>,
}

struct Updates {
    send: SendUpdate,
    /// How many connections have been lost. A message from a lost connection is dropped, even if it is still being
    /// decoded.
    losses: u64,
}

impl Client {
    /// Connects to a server, and returns once its state has arrived. `home` is the data folder.
    pub fn connect_to(
        address: &Address,
        home: &Path,
        on_loss: OnLoss,
        listener: Listener,
    ) -> Result<Self, ConnectError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| address.unreachable(error))?;
        let cache = home.join("meshes").join(format!("{:.16}.json", Digest::of(&address.url)));
        let decoder = decoder_with(&cache);
        let first = runtime.block_on(address.dial(Wants::State { known_geometry: decoder.newest_geometry.clone() }))?;
        let open = |send| {
            let (sender, requests) = unbounded_channel();
            let updates = Arc::new(Mutex::new(Updates { send, losses: 0 }));
            let remote = Remote { address: address.clone(), cache, requests, updates };
            thread::spawn(move || runtime.block_on(remote.run(first, decoder, on_loss)));
            Box::new(move |request| _ = sender.send(request)) as _
        };
        let client = Self::connect(open, listener).map_err(|refusal| address.unreachable(refusal))?;
        Ok(Self { url: Some(address.url.clone()), ..client })
    }
}

impl Address {
    /// Sends Stop, and returns when the server has taken it. It does not wait for the state and the meshes first.
    pub fn stop(&self) -> Result<(), ConnectError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| self.unreachable(error))?;
        runtime.block_on(async {
            let (mut socket, pulse) = self.dial(Wants::OnlyAnswers).await?;
            let stop = written(&Request { id: 0, command: Command::Stop }).map_err(|error| self.unreachable(error))?;
            socket.send(Message::text(stop)).await.map_err(|error| self.unreachable(error))?;
            while let Some(Some(Ok(message))) = pulse.unless_silent(SERVER_SILENCE, socket.next()).await {
                if let Message::Text(frame) = message
                    && let Ok(Some(Update::Answer { result: Ok(_), .. })) = Decoder::default().decode(&frame)
                {
                    return Ok(());
                }
            }
            Err(self.unreachable("it did not answer Stop"))
        })
    }
}

/// A decoder that knows the geometry in the cache. If the file is missing or damaged, the server sends it again.
fn decoder_with(cache: &Path) -> Decoder {
    let mut decoder = Decoder::default();
    _ = decoder.decode(&fs::read_to_string(cache).unwrap_or_default());
    decoder
}

impl Remote {
    async fn run(mut self, mut connection: (Socket, Pulse), mut decoder: Decoder, on_loss: OnLoss) {
        while let Some(why) = self.converse(connection, decoder).await {
            self.report_loss(why);
            if on_loss == OnLoss::Close {
                break;
            }
            decoder = decoder_with(&self.cache);
            let Some(next) = self.reconnect(&decoder).await else { break };
            connection = next;
        }
        (self.updates.lock().send)(Update::Closed);
    }

    fn report_loss(&self, why: String) {
        let mut updates = self.updates.lock();
        updates.losses += 1;
        (updates.send)(Update::Lost(why));
    }

    /// Returns None if the client has been dropped meanwhile.
    async fn reconnect(&mut self, decoder: &Decoder) -> Option<(Socket, Pulse)> {
        while !self.requests.is_closed() {
            tokio::time::sleep(RETRY_PERIOD).await;
            match self.address.dial(Wants::State { known_geometry: decoder.newest_geometry.clone() }).await {
                Ok(connection) => {
                    // These requests are dropped, since the client has already been told that they were lost.
                    while self.requests.try_recv().is_ok() {}
                    return Some(connection);
                }
                Err(error) => self.report_loss(format!("{error}")),
            }
        }
        None
    }

    /// Serves one connection. Returns why it was lost, or None if the client has been dropped.
    async fn converse(&mut self, (socket, pulse): (Socket, Pulse), decoder: Decoder) -> Option<String> {
        let (mut outgoing, mut incoming) = socket.split();
        let (frames, unread) = crossbeam_channel::bounded(MOST_UNREAD);
        let (updates, cache) = (self.updates.clone(), self.cache.clone());
        let losses = updates.lock().losses;
        let mut decoding = tokio::task::spawn_blocking(move || decode_all(unread, decoder, &cache, &updates, losses));
        let reading = async move {
            loop {
                match pulse.unless_silent(SERVER_SILENCE, incoming.next()).await {
                    None => return (false, "The server has stopped answering.".to_owned()),
                    Some(Some(Ok(Message::Text(frame)))) if frames.try_send(frame.clone()).is_err() => {
                        return (false, "This computer could not keep up with the server.".into());
                    }
                    Some(Some(Ok(Message::Close(Some(close))))) => return (true, close.reason.to_string()),
                    Some(Some(Ok(_))) => {}
                    Some(Some(Err(_)) | None) => return (false, "The connection to the server broke.".into()),
                }
            }
        };
        let writing = async {
            let mut pings = tokio::time::interval(PING_PERIOD);
            pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                let message = tokio::select! {
                    request = self.requests.recv() => match request.map(|request| written(&request).map_err(|why| (request.id, why))) {
                        None => return drop(outgoing.close().await),
                        Some(Ok(text)) => Message::text(text),
                        Some(Err((id, why))) => {
                            (self.updates.lock().send)(Update::Answer { id, result: Err(why) });
                            continue;
                        }
                    },
                    _ = pings.tick() => Message::Ping(Default::default()),
                };
                if outgoing.send(message).await.is_err() {
                    // The reading half reports the loss, since its error is more informative.
                    std::future::pending::<()>().await;
                }
            }
        };
        let (is_orderly, why) = tokio::select! {
            biased;
            fault = &mut decoding => return Some(fault.ok().flatten().unwrap_or("This client had an internal error.".into())),
            end = reading => end,
            () = writing => return None,
        };
        if is_orderly {
            // The server's last state tells how the run ended.
            _ = tokio::time::timeout(Duration::from_millis(400), decoding).await;
        }
        Some(why)
    }
}

fn written(request: &Request) -> Result<String, Refusal> {
    let text = serde_json::to_string(request).map_err(|error| Refusal::Malformed { cause: error.to_string() })?;
    let too_large =
        || Refusal::Malformed { cause: format!("it is larger than the limit of {} MiB", MAX_REQUEST_BYTES >> 20) };
    Some(text).filter(|text| text.len() <= MAX_REQUEST_BYTES).ok_or_else(too_large)
}

/// Hands on the updates of one connection. Returns what was wrong, if a message could not be used.
fn decode_all(
    frames: crossbeam_channel::Receiver<Frame>,
    mut decoder: Decoder,
    cache: &Path,
    updates: &Mutex<Updates>,
    losses: u64,
) -> Option<String> {
    for frame in frames {
        let geometry = decoder.newest_geometry.clone();
        let update = match decoder.decode(&frame) {
            Ok(update) => update,
            Err(error) => return Some(error.to_string()),
        };
        if geometry != decoder.newest_geometry
            && let Err(error) = files::write_atomically(cache, frame.as_str())
        {
            tracing::info!("the server's meshes are not kept: {error}");
        }
        let mut updates = updates.lock();
        if updates.losses != losses {
            break;
        }
        update.into_iter().for_each(&mut updates.send);
    }
    None
}
