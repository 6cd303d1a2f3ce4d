//! This module wraps a connection so that every message is written as JSON and read back.
//!
//! The tests use it to show that clients share nothing with the supervisor but messages.

use serde::{Serialize, de::DeserializeOwned};

use crate::messages::{SendRequest, SendUpdate};

/// Wraps the connection that `open` makes.
pub fn through_json(open: impl FnOnce(SendUpdate) -> SendRequest, mut send_update: SendUpdate) -> SendRequest {
    let send_request = open(Box::new(move |update| send_update(there_and_back(&update))));
    Box::new(move |request| send_request(there_and_back(&request)))
}

fn there_and_back<T: Serialize + DeserializeOwned>(message: &T) -> T {
    let text = serde_json::to_string(message).expect("a message can be written");
    tracing::debug!("{} bytes of JSON", text.len());
    serde_json::from_str(&text).expect("a message can be read back")
}
