//! A conversation is the history that a model is sent. Every tool call in it has a result before the next request.

use std::sync::Arc;

use genai::chat::{Binary, ChatMessage, ChatRole, ContentPart, ToolCall, ToolResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tools::ToolOutput;

/// The limit on the history. It is roughly 80,000 tokens, which leaves room in every current model.
const HISTORY_BYTES: usize = 300_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Conversation {
    #[schemars(with = "Vec<serde_json::Value>")]
    history: Vec<ChatMessage>,
    /// The results of the last reply's calls, kept here until every call has one.
    #[schemars(with = "Vec<serde_json::Value>")]
    results: Vec<ToolResponse>,
    #[schemars(with = "Vec<serde_json::Value>")]
    images: Vec<ContentPart>,
}

/// A call of the model's that has no result yet.
pub struct OpenCall {
    pub id: String,
    pub tool: String,
    /// These can hold a whole queue, so the call's card in the transcript shares them.
    pub arguments: Arc<Value>,
}

impl Conversation {
    pub(super) fn restored(history: Vec<ChatMessage>) -> Self {
        Self { history, ..Self::default() }
    }

    pub fn request(&mut self, text: &str) {
        self.history.push(ChatMessage::user(text));
    }

    /// Adds the model's reply and returns its calls, each of which must get a result before `close_round`.
    pub fn reply(&mut self, mut message: ChatMessage) -> Vec<OpenCall> {
        let open = |call: &ToolCall| OpenCall {
            id: call.call_id.clone(),
            tool: call.fn_name.clone(),
            arguments: call.fn_arguments.clone().into(),
        };
        let calls = message.content.tool_calls().into_iter().map(open).collect();
        // Providers reject a history whose arguments are not an object, and one with an empty reply.
        for part in message.content.iter_mut() {
            if let ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = json!({});
            }
        }
        if message.content.contains_tool_call() || !message.content.is_text_empty() {
            self.history.push(message);
        }
        calls
    }

    pub fn result(&mut self, call: &OpenCall, output: &ToolOutput) {
        self.results.push(ToolResponse::new(&call.id, &output.text).with_fn_name(&call.tool));
        self.images
            .extend(output.images.iter().map(|(kind, data)| Binary::from_base64(kind, data.as_str(), None).into()));
    }

    pub fn close_round(&mut self) {
        if !self.results.is_empty() {
            self.history.push(std::mem::take(&mut self.results).into());
        }
        // A tool result can hold only text, so images follow in a message of their own.
        if !self.images.is_empty() {
            self.images.push("These images are from the tool results above.".into());
            self.history.push(ChatMessage::user(std::mem::take(&mut self.images)));
        }
    }

    /// The messages to send. If the history is too long, the oldest turns are forgotten whole, so that no call loses
    /// its result. The present turn always stays.
    pub fn messages(&mut self) -> Vec<ChatMessage> {
        let starts_turn = |message: &ChatMessage| message.role == ChatRole::User && message.content.is_text_only();
        let mut size: usize = self.history.iter().map(ChatMessage::size).sum();
        while size > HISTORY_BYTES
            && let Some(second_turn) = self.history.iter().skip(1).position(starts_turn)
        {
            size -= self.history.drain(..=second_turn).map(|message| message.size()).sum::<usize>();
        }
        self.history.clone()
    }

    /// The history to store. It leaves out calls that still lack their results, images and the provider's reasoning.
    pub(super) fn to_store(&self) -> Vec<ChatMessage> {
        let is_open = self.history.last().is_some_and(|last| last.content.contains_tool_call());
        let kept = self.history[..self.history.len() - usize::from(is_open)].iter().map(|message| {
            let parts = message.content.iter().filter_map(|part| match part.clone() {
                ContentPart::ToolCall(call) => Some(ToolCall { thought_signatures: None, ..call }.into()),
                part @ (ContentPart::Text(_) | ContentPart::ToolResponse(_)) => Some(part),
                _ => None,
            });
            ChatMessage::new(message.role.clone(), parts.collect::<Vec<ContentPart>>())
        });
        kept.collect()
    }
}
