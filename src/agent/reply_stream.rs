//! This module follows a reply as it arrives. It counts the reply's size and holds the text that waits to be shown.
//!
//! A model can stream without end, and far faster than anyone reads. Each piece that is shown becomes a report to the
//! supervisor and a new state for every client, so the reply is capped and is passed on in batches.

use std::{collections::HashMap, time::Duration};

use genai::chat::ChatStreamEvent;
use serde_json::Value;
use tokio::time::Instant;

use super::ModelEvent;

/// This limit is several times what current models can write in one reply.
const MAX_REPLY_BYTES: usize = 2 << 20;
const MAX_CALLS: usize = 64;
const SHORTEST_GAP: Duration = Duration::from_millis(40);

#[derive(Debug, thiserror::Error)]
pub enum TooLong {
    #[error("The model's reply passed the limit of {} MiB, and was cut off. Nothing in it was acted on.", MAX_REPLY_BYTES >> 20)]
    Bytes,
    #[error(
        "The model's reply passed the limit of {MAX_CALLS} tool calls, and was cut off. Nothing in it was acted on."
    )]
    Calls,
}

pub struct ReplyStream<'a, F> {
    tell: &'a F,
    bytes: usize,
    has_begun: bool,
    /// The size of each call's arguments so far, by its id.
    calls: HashMap<String, usize>,
    /// Whether a call's chunk holds only the new piece of its arguments. `check` counts such calls.
    gets_calls_in_pieces: bool,
    reasoning: String,
    text: String,
    next_showing: Instant,
}

impl<'a, F: Fn(ModelEvent)> ReplyStream<'a, F> {
    pub fn new(tell: &'a F, gets_calls_in_pieces: bool) -> Self {
        let (reasoning, text) = Default::default();
        Self {
            tell,
            bytes: 0,
            has_begun: false,
            calls: HashMap::new(),
            gets_calls_in_pieces,
            reasoning,
            text,
            next_showing: Instant::now(),
        }
    }

    pub fn add(&mut self, event: &ChatStreamEvent) -> Result<(), TooLong> {
        let added = match event {
            ChatStreamEvent::Chunk(chunk) => {
                self.text += &chunk.content;
                chunk.content.len()
            }
            ChatStreamEvent::ReasoningChunk(chunk) => {
                self.reasoning += &chunk.content;
                chunk.content.len()
            }
            ChatStreamEvent::ThoughtSignatureChunk(chunk) => chunk.content.len(),
            ChatStreamEvent::ToolCallChunk(chunk) if self.gets_calls_in_pieces => {
                chunk.tool_call.fn_arguments.as_str().map_or(0, str::len)
            }
            ChatStreamEvent::ToolCallChunk(chunk) => {
                let call = &chunk.tool_call;
                let known = self.calls.entry(call.call_id.clone()).or_default();
                match &call.fn_arguments {
                    // When arguments come as text, each chunk holds all the text so far, not only the new part.
                    Value::String(so_far) => so_far.len().saturating_sub(std::mem::replace(known, so_far.len())),
                    whole => whole.to_string().len(),
                }
            }
            _ => 0,
        };
        let is_of_reply = added > 0 || matches!(event, ChatStreamEvent::ToolCallChunk(_));
        if is_of_reply && !std::mem::replace(&mut self.has_begun, true) {
            (self.tell)(ModelEvent::Began);
        }
        // An empty event counts too, so that an endless stream of them comes to an end.
        self.bytes += added.max(1);
        if self.bytes > MAX_REPLY_BYTES {
            return Err(TooLong::Bytes);
        }
        if self.calls.len() > MAX_CALLS { Err(TooLong::Calls) } else { Ok(()) }
    }

    /// Applies the same limits to calls that genai does not report.
    pub fn check(frames: &super::frames::Frames) -> Result<(), TooLong> {
        match (frames.bytes, frames.count()) {
            (..=MAX_REPLY_BYTES, ..=MAX_CALLS) => Ok(()),
            (..=MAX_REPLY_BYTES, _) => Err(TooLong::Calls),
            _ => Err(TooLong::Bytes),
        }
    }

    /// Says when `show` next has something to do.
    pub fn due(&self) -> Option<Instant> {
        (!self.text.is_empty() || !self.reasoning.is_empty()).then_some(self.next_showing)
    }

    pub fn show(&mut self) {
        if !self.reasoning.is_empty() {
            (self.tell)(ModelEvent::Reasoning(std::mem::take(&mut self.reasoning)));
        }
        if !self.text.is_empty() {
            (self.tell)(ModelEvent::Text(std::mem::take(&mut self.text)));
        }
        self.next_showing = Instant::now() + SHORTEST_GAP;
    }
}
