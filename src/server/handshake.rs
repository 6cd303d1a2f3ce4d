//! This module takes a new socket through TLS and the WebSocket handshake, and hands it on if it is admitted.

use super::admission::{Refused, admit};
use super::{Shared, connection};
use crate::wire::{MAX_REQUEST_BYTES, PROTOCOL, Pulse, Stream};
use std::{net::SocketAddr, sync::Arc, time::Duration};
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    time::{Instant, timeout, timeout_at},
};
use tokio_tungstenite::{
    accept_hdr_async_with_config,
    tungstenite::{
        Error,
        handshake::server::{ErrorResponse, Request, Response, write_response},
        http::{HeaderValue, StatusCode, header},
        protocol::WebSocketConfig,
    },
};

const TIME_TO_AUTHENTICATE: Duration = Duration::from_secs(5);

/// Takes a new connection through TLS and the WebSocket handshake, and then serves it.
pub(super) async fn receive(socket: TcpStream, from: SocketAddr, shared: Arc<Shared>) {
    let deadline = Instant::now() + TIME_TO_AUTHENTICATE;
    let (pulse, mut stream) = Pulse::watch(socket);
    let must_go = shared.admission.add_unauthenticated(from);
    let waiting = must_go.clone().drop_guard();
    if let Some(tls) = &shared.admission.tls {
        let Some(Ok(Ok(secured))) = must_go.run_until_cancelled(timeout_at(deadline, tls.accept(stream))).await else {
            return;
        };
        stream = Box::new(secured);
    }
    let mut admitted = None;
    let check = |request: &Request, mut response: Response| {
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(PROTOCOL));
        match admit(request, &shared) {
            Ok(client) => admitted = Some(client),
            Err((status, why)) => {
                tracing::info!("refused {from}: {why}");
                return Err(error_response((status, why)));
            }
        }
        Ok(response)
    };
    let limits = WebSocketConfig::default().read_buffer_size(8 << 10).write_buffer_size(0);
    let limits = limits.max_message_size(Some(MAX_REQUEST_BYTES)).max_frame_size(Some(MAX_REQUEST_BYTES));
    let handshake = timeout_at(deadline, accept_hdr_async_with_config(&mut stream, check, Some(limits)));
    let refusal = match must_go.run_until_cancelled(handshake).await {
        Some(Ok(Ok(socket))) => {
            drop(waiting);
            let client = admitted.expect("the handshake succeeds only for an admitted client");
            tracing::info!("{} connected from {from}", client.token.name);
            return connection::serve(socket, &pulse, client, &shared).await;
        }
        None => (StatusCode::SERVICE_UNAVAILABLE, "No token came, and newer connections needed the room.".into()),
        Some(Ok(Err(Error::Http(_)))) => return,
        Some(Ok(Err(_))) => (StatusCode::BAD_REQUEST, "This is a cellpilot server. It speaks only WebSocket.".into()),
        Some(Err(_)) => {
            (StatusCode::REQUEST_TIMEOUT, format!("No token came within {} s.", TIME_TO_AUTHENTICATE.as_secs()))
        }
    };
    refuse(&mut stream, refusal).await;
}

fn error_response((status, why): Refused) -> ErrorResponse {
    let mut response = ErrorResponse::new(None);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response.headers_mut().insert(header::CONTENT_LENGTH, why.len().into());
    response.map(|_| Some(why))
}

/// Answers a connection whose handshake never came as far as `admit`.
async fn refuse(stream: &mut Box<dyn Stream>, refusal: Refused) {
    let (response, mut bytes) = (error_response(refusal), Vec::new());
    write_response(&mut bytes, &response).expect("the headers are ASCII");
    bytes.extend(response.body().iter().flat_map(|body| body.bytes()));
    _ = timeout(Duration::from_secs(1), async { stream.write_all(&bytes).await.and(stream.shutdown().await) }).await;
}
