//! A `Pulse` tells when the other end of a connection was last heard. Each end pings the other, so silence means loss.
//!
//! It goes by bytes and not by messages, because a large message can take long on a slow link that is alive.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpStream, tcp::OwnedReadHalf},
    time::{Instant, sleep_until},
};

pub const PING_PERIOD: Duration = Duration::from_millis(250);
/// A client considers the server lost after this much silence.
pub const SERVER_SILENCE: Duration = Duration::from_millis(1500);
/// After this much silence, the client may already consider the server lost. It counts from the last ping that it
/// heard, which may be two periods before the server's silence began.
const SUSPECT_SILENCE: Duration = SERVER_SILENCE.saturating_sub(PING_PERIOD.saturating_mul(2));
/// Messages that were delayed by a silence are assumed to arrive within this time after it ends.
const BACKLOG: Duration = Duration::from_secs(1);

/// A connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Times>>);

struct Times {
    heard: Instant,
    silence_ended: Option<Instant>,
}

struct Listening {
    socket: OwnedReadHalf,
    pulse: Pulse,
}

impl Pulse {
    pub fn watch(socket: TcpStream) -> (Self, Box<dyn Stream>) {
        // Stop is a small message, which must not wait to share a packet.
        _ = socket.set_nodelay(true);
        let pulse = Self(Arc::new(Mutex::new(Times { heard: Instant::now(), silence_ended: None })));
        let (socket, writer) = socket.into_split();
        (pulse.clone(), Box::new(tokio::io::join(Listening { socket, pulse }, writer)))
    }

    /// Waits for `reading`. Returns None if no byte comes for as long as `patience`.
    pub async fn unless_silent<T>(&self, patience: Duration, reading: impl Future<Output = T>) -> Option<T> {
        let silence = async {
            let mut since = Instant::now();
            loop {
                sleep_until(since + patience).await;
                let heard = self.0.lock().heard;
                if heard <= std::mem::replace(&mut since, heard) {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            read = reading => Some(read),
            () = silence => None,
        }
    }

    /// Whether what arrives now may have been sent by a client that has since told its user that the server is lost.
    pub fn is_catching_up(&self) -> bool {
        self.0.lock().silence_ended.is_some_and(|ended| ended.elapsed() < BACKLOG)
    }
}

impl AsyncRead for Listening {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let result = Pin::new(&mut self.socket).poll_read(context, buffer);
        if result.is_ready() {
            let (mut times, now) = (self.pulse.0.lock(), Instant::now());
            if now - std::mem::replace(&mut times.heard, now) > SUSPECT_SILENCE {
                times.silence_ended = Some(now);
            }
        }
        result
    }
}
