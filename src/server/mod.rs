//! The server lets clients in other processes reach a host, over a WebSocket. `docs/integrator/serving.md` is its
//! manual.
//!
//! `admission` decides which clients are admitted, and `connection` serves each of them. `mcp` is different: it is a
//! client of a server, and offers cellpilot's tools to an outside agent.

mod admission;
mod connection;
mod handshake;
mod mailbox;
mod mcp;
mod tokens;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use mailbox::Mailbox;
pub use mcp::serve_mcp;
pub use tokens::{Token, TokenError, TokenFile};
use tokio::{net::TcpListener, runtime::Runtime, sync::watch};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tokio_util::sync::CancellationToken;

use self::admission::Admission;
use crate::{
    files::FileError,
    host::Host,
    project::ServeSettings,
    wire::{DEFAULT_PORT, SharedFrames},
};

/// A revoked token's connections end within this time.
const TOKEN_CHECK_PERIOD: Duration = Duration::from_millis(250);
/// When the server closes, its clients have this long to take their last messages.
const FAREWELL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: std::io::Error },
    #[error(
        "other computers can reach {address}, so it needs a TLS certificate and its key. Pass --certificate and --key, or set them under [serve]"
    )]
    NeedsTls { address: SocketAddr },
    #[error("TLS needs both a certificate and its key")]
    HalfOfTls,
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Tokens(#[from] TokenError),
}

/// A socket that is bound, but that admits nobody yet. Binding early reports a wrong address before the robot is
/// connected.
pub struct Listening {
    socket: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    pub url: String,
}

/// A running server. Dropping it ends its connections.
pub struct Server {
    pub url: String,
    closing: CancellationToken,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

/// What all the connections share.
struct Shared {
    host: Arc<Host>,
    admission: Admission,
    frames: Arc<SharedFrames>,
    valid_tokens: watch::Sender<Vec<Token>>,
    closing: CancellationToken,
}

impl Listening {
    pub fn bind(settings: &ServeSettings) -> Result<Self, ServeError> {
        let address = settings.listen.clone().unwrap_or(format!("127.0.0.1:{DEFAULT_PORT}"));
        let failed = |cause| ServeError::Listen { address: address.clone(), cause };
        let tls = match (&settings.certificate, &settings.key) {
            (Some(certificate), Some(key)) => Some(acceptor(certificate, key)?),
            (None, None) => None,
            _ => return Err(ServeError::HalfOfTls),
        };
        let places: Vec<SocketAddr> = address.to_socket_addrs().map_err(failed)?.collect();
        if let Some(&address) = places.iter().find(|place| tls.is_none() && !place.ip().is_loopback()) {
            return Err(ServeError::NeedsTls { address });
        }
        let socket = std::net::TcpListener::bind(&places[..]).map_err(failed)?;
        socket.set_nonblocking(true).map_err(failed)?;
        let url = format!("{}://{}", if tls.is_some() { "wss" } else { "ws" }, socket.local_addr().map_err(failed)?);
        Ok(Self { socket, tls, url })
    }

    /// Admits the holders of the tokens in the data folder `home`.
    pub fn serve(self, host: Arc<Host>, home: PathBuf) -> Result<Server, ServeError> {
        let Self { socket, tls, url } = self;
        let failed = |cause| ServeError::Listen { address: url.clone(), cause };
        let (tokens, closing) = (TokenFile::of(&home), CancellationToken::new());
        let valid_tokens = watch::Sender::new(tokens.list()?);
        let shared = Arc::new(Shared {
            host,
            admission: Admission::new(tls, tokens),
            frames: Arc::default(),
            valid_tokens,
            closing: closing.clone(),
        });
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(4)
            .enable_all()
            .build()
            .map_err(failed)?;
        let socket = runtime.block_on(async { TcpListener::from_std(socket) }).map_err(failed)?;
        runtime.spawn(closing.clone().run_until_cancelled_owned(accept(socket, shared.clone())));
        runtime.spawn(closing.clone().run_until_cancelled_owned(follow_tokens(shared.clone())));
        Ok(Server { url, closing, shared, runtime: Some(runtime) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closing.cancel();
        if let Some(runtime) = self.runtime.take() {
            // Each connection holds a receiver until it has sent its last messages, so this waits for all of them.
            runtime.block_on(async { _ = tokio::time::timeout(FAREWELL, self.shared.valid_tokens.closed()).await });
            runtime.shutdown_timeout(FAREWELL);
        }
    }
}

async fn accept(socket: TcpListener, shared: Arc<Shared>) {
    loop {
        match socket.accept().await {
            Ok((stream, from)) => _ = tokio::spawn(handshake::receive(stream, from, shared.clone())),
            Err(error) => {
                tracing::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn follow_tokens(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(TOKEN_CHECK_PERIOD).await;
        _ = shared.read_tokens();
    }
}

impl Shared {
    /// While the file cannot be read nobody new gets in, but those who are connected stay, and can still press Stop.
    fn read_tokens(&self) -> Result<Vec<Token>, TokenError> {
        let mut read = Ok(Vec::new());
        // The file is read under the channel's lock, so that an older reading never replaces a newer one.
        self.valid_tokens.send_if_modified(|known| {
            read = self.admission.tokens.list();
            read.as_ref().is_ok_and(|tokens| std::mem::replace(known, tokens.clone()) != *tokens)
        });
        read
    }
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor, FileError> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain
        .map_err(|error| FileError::new(certificate, format!("it holds no certificate in PEM format: {error}")))?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .map_err(|error| FileError::new(key, format!("it holds no key in PEM format: {error}")))?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(
        config.map_err(|error| FileError::new(certificate, format!("it cannot be used with the key: {error}")))?,
    )
    .into())
}
