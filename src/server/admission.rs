//! This file decides who gets in. A connection has a few seconds to show a valid token, and is told why if it may not
//! stay. Nothing of the cell is reachable before that.

use std::{cmp::Reverse, collections::HashMap, net::SocketAddr};

use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::{
    handshake::server::Request,
    http::{StatusCode, header},
};

use tokio_util::sync::CancellationToken;

use super::{
    Shared,
    tokens::{Token, TokenFile},
};
use crate::{
    messages::Role,
    wire::{GEOMETRY_HEADER, PROTOCOL, STATE_HEADER},
};

const MOST_UNAUTHENTICATED: usize = 256;
const MOST_CONNECTIONS: usize = 128;
/// This limit keeps one runaway script from using up the connections that operators need.
const MOST_FOR_ONE_TOKEN: usize = 32;

pub struct Admission {
    pub tls: Option<TlsAcceptor>,
    pub tokens: TokenFile,
    /// The connections that have yet to show a token, oldest first.
    unauthenticated: Mutex<Vec<(SocketAddr, CancellationToken)>>,
    /// The token's name for each connection that has been admitted.
    inside: Mutex<Vec<String>>,
}

/// A client that has been admitted. Dropping it frees its connection slot.
pub struct Admitted<'a> {
    admission: &'a Admission,
    pub token: Token,
    pub wants_state: bool,
    pub cached_geometry: Option<String>,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        self.admission.inside.lock().extract_if(.., |name| *name == self.token.name).next();
    }
}

pub type Refused = (StatusCode, String);

impl Admission {
    pub fn new(tls: Option<TlsAcceptor>, tokens: TokenFile) -> Self {
        Self { tls, tokens, unauthenticated: Mutex::default(), inside: Mutex::default() }
    }

    /// Registers a connection that has yet to authenticate. If too many are waiting, one is dropped to make room, since
    /// the new one may be someone who wants to press Stop. That one is the oldest from the computer that has the most
    /// waiting. Returns a token that is cancelled if the new connection is later dropped in the same way.
    pub fn add_unauthenticated(&self, from: SocketAddr) -> CancellationToken {
        let (mut waiting, must_go) = (self.unauthenticated.lock(), CancellationToken::new());
        waiting.retain(|(_, is_over)| !is_over.is_cancelled());
        if waiting.len() >= MOST_UNAUTHENTICATED {
            let mut counts = HashMap::<_, usize>::new();
            waiting.iter().for_each(|(address, _)| *counts.entry(address.ip()).or_default() += 1);
            let oldest = waiting.iter().min_by_key(|(address, _)| Reverse(counts[&address.ip()]));
            oldest.iter().for_each(|(_, must_go)| must_go.cancel());
        }
        waiting.push((from, must_go.clone()));
        must_go
    }

    fn take_slot(&self, token: &Token) -> Result<(), Refused> {
        let mut inside = self.inside.lock();
        if inside.iter().filter(|name| **name == token.name).count() >= MOST_FOR_ONE_TOKEN {
            return Err((
                StatusCode::TOO_MANY_REQUESTS,
                format!("This token has {MOST_FOR_ONE_TOKEN} connections, which is the limit."),
            ));
        }
        // An operator always gets in, since that may be to press Stop.
        if inside.len() >= MOST_CONNECTIONS && token.role != Role::Operator {
            return Err((
                StatusCode::SERVICE_UNAVAILABLE,
                format!("The server has {MOST_CONNECTIONS} connections, which is the limit."),
            ));
        }
        inside.push(token.name.clone());
        Ok(())
    }
}

pub(super) fn admit<'a>(request: &Request, shared: &'a Shared) -> Result<Admitted<'a>, Refused> {
    let headers = request.headers();
    let field = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // Any web page may open a WebSocket to this computer. Only browsers send this header, and they always do.
    if headers.contains_key(header::ORIGIN) {
        return Err((StatusCode::FORBIDDEN, "Web pages may not connect. A program must send no Origin header.".into()));
    }
    let tokens = shared.read_tokens().map_err(|error| {
        tracing::warn!("nobody can connect: {error}");
        (StatusCode::INTERNAL_SERVER_ERROR, "The server cannot read its tokens. Its log says why.".to_owned())
    })?;
    let secret = field("authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    let token = tokens.into_iter().find(|token| token.has_secret(secret));
    let token = token.ok_or((StatusCode::UNAUTHORIZED, "The token is missing, wrong or revoked.".to_owned()))?;
    if !field("sec-websocket-protocol").is_some_and(|offered| offered.split(',').any(|it| it.trim() == PROTOCOL)) {
        return Err((StatusCode::BAD_REQUEST, format!("This server speaks the WebSocket subprotocol {PROTOCOL}.")));
    }
    shared.admission.take_slot(&token)?;
    let (wants_state, cached_geometry) =
        (field(STATE_HEADER) != Some("none"), field(GEOMETRY_HEADER).map(str::to_owned));
    Ok(Admitted { admission: &shared.admission, token, wants_state, cached_geometry })
}
