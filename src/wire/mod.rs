//! This module writes the messages as JSON for a socket, and reads them back. `docs/reference/messages.md` describes
//! the format.
//!
//! A client's messages are plain [`Request`]s. A server's are [`ServerMessage`]s, in which the state arrives whole at
//! first and then as changes. The server and the client share `pulse`, which notices a connection that has gone silent.

mod changes;
mod decoder;
mod encoder;
mod pieces;
mod plans;
mod pulse;
mod requests;

use std::sync::Arc;

pub use decoder::Decoder;
pub use encoder::{Encoder, SharedFrames};
pub use pulse::{PING_PERIOD, Pulse, SERVER_SILENCE, Stream};
pub use requests::read_request;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    cell::CellGeometry,
    image::Image,
    messages::{Answer, JobNews, Peer, Refusal, Request},
};

/// The WebSocket subprotocol, which names the format's version.
pub const PROTOCOL: &str = "cellpilot.v1";
pub const DEFAULT_PORT: u16 = 7447;
/// A client that needs only answers and news of its jobs sends this header with the value `none`.
pub const STATE_HEADER: &str = "cellpilot-state";
/// This header names the geometry that the client has from an earlier connection.
pub const GEOMETRY_HEADER: &str = "cellpilot-geometry";
/// The largest queue file fits into a request of this size.
pub const MAX_REQUEST_BYTES: usize = 24 << 20;

/// The text of one message. It is cheap to clone.
pub type Frame = tokio_tungstenite::tungstenite::Utf8Bytes;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum ServerMessage {
    Welcome {
        you: Peer,
        version: String,
    },
    /// The meshes of the arm and the scene. They come before the first state that refers to them.
    Geometry(CellGeometry),
    /// The camera's newest picture. It comes before the state that says when it was taken.
    Picture(Arc<Image>),
    State(Box<changes::Changes>),
    /// `id` is None if the request was too broken for its id to be read.
    Answer {
        id: Option<u64>,
        result: Result<Answer, Refusal>,
        /// A refusal in words, for a client that has no words of its own for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        why: Option<String>,
    },
    Job(JobNews),
}

impl ServerMessage {
    fn answer(id: Option<u64>, result: Result<Answer, Refusal>) -> Self {
        Self::Answer { id, why: result.as_ref().err().map(Refusal::to_string), result }
    }

    fn frame(&self) -> Frame {
        // Only a path that is not UTF-8 can make this fail.
        let failure = |error: serde_json::Error| {
            let id = if let Self::Answer { id, .. } = self { *id } else { None };
            refusal(id, Refusal::Malformed { cause: error.to_string() })
        };
        serde_json::to_string(self).map_or_else(failure, Frame::from)
    }
}

pub fn refusal(id: Option<u64>, refusal: Refusal) -> Frame {
    ServerMessage::answer(id, Err(refusal)).frame()
}

/// A geometry is known by the hash of its message.
fn geometry_id(frame: &str) -> String {
    hex::encode(Sha256::digest(frame))
}

/// The JSON schema of every message. It has no descriptions, so that it changes only when the format does.
pub fn schema() -> Value {
    let strip = |schema: &mut schemars::Schema| _ = schema.remove("description");
    let settings = schemars::generate::SchemaSettings::draft2020_12();
    let mut generator = settings.with_transform(schemars::transform::RecursiveTransform(strip)).into_generator();
    let either = [generator.subschema_for::<Request>(), generator.subschema_for::<ServerMessage>()];
    let mut definitions = generator.take_definitions(true);
    definitions.sort_keys();
    json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": PROTOCOL, "anyOf": either, "$defs": definitions})
}
