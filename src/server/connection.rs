//! This file serves one client that has been admitted. Its commands and its updates travel apart, so a client that
//! reads nothing can still send Stop.

use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::{Sink, SinkExt, Stream, StreamExt};
use governor::{Quota, RateLimiter};
use tokio::{
    task::spawn_blocking,
    time::{MissedTickBehavior, interval, sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Error, Message,
        protocol::{
            CloseFrame,
            frame::{
                self,
                coding::{CloseCode, Data, OpCode},
            },
        },
    },
};

use super::{Mailbox, Shared, admission::Admitted, mailbox::Outgoing};
use crate::{
    messages::{Command, Refusal, Role, SendRequest, Update},
    wire::{self, Encoder, Frame, MAX_REQUEST_BYTES, PING_PERIOD, Pulse, read_request},
};

/// After this much silence an operator's connection is lost, which pauses an attended run.
const OPERATOR_SILENCE: Duration = Duration::from_secs(3);
/// A script may be busy for a while, and no run depends on its staying connected, so it is allowed a longer silence.
const OTHERS_SILENCE: Duration = Duration::from_secs(30);
const REQUESTS: Quota = Quota::per_second(NonZero::new(100).unwrap()).allow_burst(NonZero::new(200).unwrap());
const MOST_UNANSWERED: usize = 64;
/// A longer request is read on another thread, so that it holds up no other client. A viewer has no use for one.
const SHORT_REQUEST_BYTES: usize = 64 << 10;

/// Why a connection ends, as its client is told.
type Ending = (CloseCode, String);

struct Connection<'a> {
    role: Role,
    pulse: &'a Pulse,
    mailbox: Arc<Mailbox>,
    send_request: SendRequest,
    unanswered: AtomicUsize,
}

pub(super) async fn serve(
    socket: WebSocketStream<impl wire::Stream>,
    pulse: &Pulse,
    client: Admitted<'_>,
    shared: &Shared,
) {
    let (mailbox, wants_state) = (Arc::<Mailbox>::default(), client.wants_state);
    let inbox = mailbox.clone();
    let post = move |update| {
        if wants_state || !matches!(update, Update::State { .. }) {
            inbox.post(update);
        }
    };
    let (role, mut tokens) = (client.token.role, shared.valid_tokens.subscribe());
    let send_request = shared.host.connect_remote(role, &client.token.name, Box::new(post));
    // Wait for the supervisor's welcome. Otherwise the client's commands or its disconnection could reach the
    // supervisor before the news that it has connected.
    mailbox.wait_for_message().await;
    let connection = Connection { role, pulse, mailbox, send_request, unanswered: 0.into() };
    let encoder = Encoder::new(shared.frames.clone(), client.cached_geometry.clone());
    let (mut outgoing, mut incoming) = socket.split();
    let (code, why) = tokio::select! {
        biased;
        _ = async { tokens.wait_for(|valid| !valid.contains(&client.token)).await.map(drop) } => (CloseCode::Policy, "The token has been revoked.".into()),
        () = connection.mailbox.overflowed.notified() => (CloseCode::Again, "This client fell too far behind the server.".into()),
        ending = connection.read(&mut incoming) => ending,
        ending = connection.write(&mut outgoing, encoder, shared) => ending,
    };
    tracing::info!("{} left: {why}", client.token.name);
    drop((connection, client));
    let farewell = async {
        let mut socket = incoming.reunite(outgoing).ok()?;
        socket.close(Some(CloseFrame { code, reason: why.into() })).await.ok()?;
        // Closing a socket with unread bytes resets it, and the client might then never see the reason.
        tokio::io::copy(socket.get_mut(), &mut tokio::io::sink()).await.ok()
    };
    _ = timeout(Duration::from_secs(2), farewell).await;
    drop(tokens);
}

impl Connection<'_> {
    async fn read(&self, incoming: &mut (impl Stream<Item = Result<Message, Error>> + Unpin)) -> Ending {
        let patience = if self.role == Role::Operator { OPERATOR_SILENCE } else { OTHERS_SILENCE };
        let limiter = RateLimiter::direct(REQUESTS);
        loop {
            let message = match self.pulse.unless_silent(patience, incoming.next()).await {
                None => {
                    return (CloseCode::Away, format!("Nothing came from this client for {} s.", patience.as_secs()));
                }
                Some(Some(Err(Error::Capacity(_)))) => {
                    return (
                        CloseCode::Size,
                        format!("A message was larger than the limit of {} MiB.", MAX_REQUEST_BYTES >> 20),
                    );
                }
                Some(None | Some(Err(_) | Ok(Message::Close(_)))) => {
                    return (CloseCode::Normal, "The connection ended.".into());
                }
                Some(Some(Ok(message))) => message,
            };
            let is_too_fast = limiter.check().is_err();
            match message {
                Message::Text(frame) => self.take(frame, is_too_fast).await,
                Message::Binary(_) => self.mailbox.refuse(None, Refusal::Malformed { cause: "it must be text".into() }),
                _ => {}
            }
            if is_too_fast {
                // Stop is never refused, so a flood is also slowed down.
                sleep(Duration::from_millis(2)).await;
            }
        }
    }

    async fn take(&self, frame: Frame, is_too_fast: bool) {
        let is_late = self.role == Role::Operator && self.pulse.is_catching_up();
        let read = match frame.len() {
            ..=SHORT_REQUEST_BYTES => read_request(&frame),
            _ if self.role == Role::Viewer => Err((None, Refusal::NotAllowed { role: self.role })),
            _ => spawn_blocking(move || read_request(&frame)).await.unwrap_or(Err((None, Refusal::Panicked))),
        };
        match read {
            Err((id, refusal)) => self.mailbox.refuse(id, refusal),
            Ok(request) => {
                let is_too_fast = is_too_fast || self.unanswered.load(Ordering::Relaxed) >= MOST_UNANSWERED;
                let refusal = is_late.then_some(Refusal::Late).or(is_too_fast.then_some(Refusal::TooFast));
                if let Some(refusal) = refusal.filter(|_| !matches!(request.command, Command::Stop)) {
                    return self.mailbox.refuse(Some(request.id), refusal);
                }
                self.unanswered.fetch_add(1, Ordering::Relaxed);
                (self.send_request)(request);
            }
        }
    }

    async fn write(
        &self,
        outgoing: &mut (impl Sink<Message> + Unpin),
        mut encoder: Encoder,
        shared: &Shared,
    ) -> Ending {
        let closed = || (CloseCode::Away, "The server has closed.".to_owned());
        let mut pings = interval(PING_PERIOD);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let broken = || (CloseCode::Normal, "The connection ended.".to_owned());
        loop {
            let frames = match self.mailbox.try_take() {
                Some(Outgoing::Ready(frame)) => vec![frame],
                Some(Outgoing::Update(update)) if matches!(*update, Update::Closed) => return closed(),
                Some(Outgoing::Update(update)) => {
                    self.unanswered.fetch_sub(usize::from(matches!(*update, Update::Answer { .. })), Ordering::Relaxed);
                    let mut encoding = spawn_blocking(move || (encoder.encode(*update), encoder));
                    // A picture or a long queue takes a while to encode, and the client must not mistake that silence
                    // for a lost connection.
                    let encoded = loop {
                        tokio::select! {
                            encoded = &mut encoding => break encoded,
                            _ = pings.tick() => drop(outgoing.send(Message::Ping(Default::default())).await),
                        }
                    };
                    let Ok((frames, returned)) = encoded else {
                        return (CloseCode::Error, "The server had an internal error.".into());
                    };
                    encoder = returned;
                    frames
                }
                None => {
                    tokio::select! {
                        biased;
                        () = self.mailbox.wait_for_message() => {}
                        () = shared.closing.cancelled() => return closed(),
                        _ = pings.tick() => drop(outgoing.send(Message::Ping(Default::default())).await),
                    }
                    continue;
                }
            };
            for frame in frames {
                for piece in in_pieces(frame) {
                    if outgoing.send(piece).await.is_err() {
                        return broken();
                    }
                }
            }
        }
    }
}

/// A socket's buffer grows to its largest frame and never shrinks, so the meshes would cost megabytes for each client.
fn in_pieces(message: Frame) -> impl Iterator<Item = Message> {
    const PIECE_BYTES: usize = 32 << 10;
    let bytes = Bytes::from(message);
    (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| {
        let (end, kind) = (bytes.len().min(start + PIECE_BYTES), if start == 0 { Data::Text } else { Data::Continue });
        Message::Frame(frame::Frame::message(bytes.slice(start..end), OpCode::Data(kind), end == bytes.len()))
    })
}
