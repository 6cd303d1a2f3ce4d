//! One chat: what the operator reads, and the history that the model is sent.

use std::sync::Arc;

use genai::chat::{Binary, ChatMessage, ChatRole, ContentPart, ToolCall, ToolResponse};
use serde_json::{Value, json};

use super::Reply;
use crate::tools::ToolOutput;

/// Roughly 80,000 tokens, which leaves room in every current model.
const HISTORY_BYTES: usize = 300_000;

#[derive(Debug, Clone, PartialEq)]
pub enum ChatItem {
    Request(String),
    Reply(String),
    Call(CallCard),
    Note(String),
    Error(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct CallCard {
    pub tool: String,
    pub arguments: Value,
    pub state: CallState,
    pub summary: String,
    pub result: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallState {
    Running,
    Done,
    Failed,
}

#[derive(Default)]
pub struct Chat {
    pub items: Arc<Vec<Arc<ChatItem>>>,
    history: Vec<ChatMessage>,
    /// Whether the last item is a reply that is still arriving.
    streaming: bool,
    open_card: Option<usize>,
    /// Of the last reply's calls, until all have one.
    results: Vec<ToolResponse>,
    images: Vec<ContentPart>,
}

impl Chat {
    pub fn show(&mut self, item: ChatItem) {
        self.streaming = false;
        Arc::make_mut(&mut self.items).push(Arc::new(item));
    }

    fn item_mut(&mut self, index: usize) -> &mut ChatItem {
        Arc::make_mut(&mut Arc::make_mut(&mut self.items)[index])
    }

    pub fn request(&mut self, text: &str) {
        self.show(ChatItem::Request(text.to_owned()));
        self.history.push(ChatMessage::user(text));
    }

    pub fn stream(&mut self, text: &str) {
        if !self.streaming {
            self.show(ChatItem::Reply(String::new()));
            self.streaming = true;
        }
        if let ChatItem::Reply(reply) = self.item_mut(self.items.len() - 1) {
            *reply += text;
        }
    }

    /// Returns its calls, each of which must get a result before `close_round`.
    pub fn reply(&mut self, Reply(mut message): Reply) -> Vec<ToolCall> {
        self.streaming = false;
        let calls = message.content.tool_calls().into_iter().cloned().collect();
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

    pub fn begin_call(&mut self, call: &ToolCall) {
        self.open_card = Some(self.items.len());
        self.show(ChatItem::Call(CallCard {
            tool: call.fn_name.clone(),
            arguments: call.fn_arguments.clone(),
            state: CallState::Running,
            summary: String::new(),
            result: String::new(),
        }));
    }

    pub fn finish_call(&mut self, call: &ToolCall, output: ToolOutput) {
        self.results.push(ToolResponse::from_tool_call(call, &output.text));
        let images = output.images.into_iter().map(|(kind, data)| Binary::from_base64(kind, data, None).into());
        self.images.extend(images);
        if let Some(ChatItem::Call(card)) = self.open_card.take().map(|index| self.item_mut(index)) {
            card.state = if output.is_error { CallState::Failed } else { CallState::Done };
            (card.summary, card.result) = (output.summary, output.text);
        }
    }

    pub fn close_round(&mut self) {
        self.streaming = false;
        if !self.results.is_empty() {
            self.history.push(std::mem::take(&mut self.results).into());
        }
        // A tool result can hold only text.
        if !self.images.is_empty() {
            self.images.push("These images are from the tool results above.".into());
            self.history.push(ChatMessage::user(std::mem::take(&mut self.images)));
        }
    }

    /// Forgets the oldest turns, whole, so that no call loses its result. The present turn always stays.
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
}
