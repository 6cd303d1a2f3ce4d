//! A conversation is the history that a model is sent. Every tool call in it has a result before the next request.

use std::sync::Arc;

use genai::chat::{Binary, ChatMessage, ChatRole, ContentPart, ToolCall, ToolResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tools::{ToolOutput, USE_TOOL};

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
    /// The name in the model's reply, which is `use_tool` if the call was made through that.
    pub called_as: String,
    /// These can hold a whole queue, so the call's card in the transcript shares them.
    pub arguments: Arc<Value>,
}

impl Conversation {
    pub(super) fn restored(history: Vec<ChatMessage>) -> Self {
        Self { history, ..Self::default() }
    }

    /// Adds what the operator has typed, after cellpilot's own note on how things stand.
    pub fn request(&mut self, note: &str, text: &str) {
        self.history.push(ChatMessage::user(vec![ContentPart::from(note), text.into()]));
    }

    /// Adds words of cellpilot's own. Providers have no role for them within a chat, so they must say whose they are.
    pub fn note(&mut self, note: &str) {
        self.history.push(ChatMessage::user(note));
    }

    /// Adds the model's reply and returns its calls, each of which must get a result before `close_round`.
    pub fn reply(&mut self, mut message: ChatMessage) -> Vec<OpenCall> {
        let open = |call: &ToolCall| {
            let (tool, arguments) = match call.fn_arguments["name"].as_str().filter(|_| call.fn_name == USE_TOOL) {
                Some(tool) => (tool, &call.fn_arguments["arguments"]),
                None => (&*call.fn_name, &call.fn_arguments),
            };
            OpenCall {
                id: call.call_id.clone(),
                tool: tool.into(),
                called_as: call.fn_name.clone(),
                arguments: arguments.clone().into(),
            }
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
        self.results.push(ToolResponse::new(&call.id, &output.text).with_fn_name(&call.called_as));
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
