//! Providers differ in what they accept, beyond what genai evens out. This file shapes a request for each, and tells
//! which errors within a stream are worth another try.

use genai::{
    adapter::AdapterKind,
    chat::{CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ContentPart, Tool},
};
use serde_json::{Value, json};

use super::{ModelRequest, provider::Remote};

/// Every Claude model from 3.7 on can write this much. genai gives those that it does not know only 4,096 tokens.
const CLAUDE_TOKENS: u32 = 32_000;

impl Remote {
    pub(super) fn is_bedrock(&self) -> bool {
        matches!(self.adapter, AdapterKind::BedrockApi | AdapterKind::BedrockSigv4)
    }

    /// In OpenAI's format, `frames` joins the pieces of each call, so genai is not asked to do it too.
    pub(super) fn joins_calls_itself(&self) -> bool {
        self.adapter == AdapterKind::OpenAI
    }

    pub(super) fn shape(&self, request: &ModelRequest) -> (ChatRequest, ChatOptions) {
        let mut options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_usage(true)
            .with_capture_tool_calls(!self.joins_calls_itself())
            .with_capture_reasoning_content(true);
        options.max_tokens = self.max_tokens;
        let mut messages = request.messages.clone();
        match self.adapter {
            AdapterKind::Ollama => messages = one_result_each(messages),
            // The tools and the system prompt are cached, and then the chat so far.
            AdapterKind::Anthropic => {
                options.cache_control = Some(CacheControl::Ephemeral);
                let last = messages.pop().map(|last| last.with_options(CacheControl::Ephemeral));
                let system = ChatMessage::system(&request.system).with_options(CacheControl::Ephemeral);
                messages = [system].into_iter().chain(messages).chain(last).collect();
            }
            AdapterKind::OpenAI => {
                // Without a key, genai turns the newer models' own caching off. Other servers may refuse the field.
                options.prompt_cache_key = self.base_url.is_none().then(|| "cellpilot".into());
                options.extra_body = with_signatures(&request.system, &messages).map(|all| json!({"messages": all}));
            }
            _ if self.is_bedrock() => {
                messages = taking_turns(messages);
                let is_older = self.name.contains("claude-3") && !self.name.contains("claude-3-7");
                options.max_tokens =
                    self.max_tokens.or((self.name.contains("claude") && !is_older).then_some(CLAUDE_TOKENS));
            }
            _ => {}
        }
        let tools = request.listed.iter().map(|tool| {
            Tool::new(tool.name.as_str()).with_description(&tool.description).with_schema(as_one_object(&tool.schema))
        });
        let mut chat = ChatRequest::new(messages);
        chat.system = (self.adapter != AdapterKind::Anthropic).then(|| request.system.clone());
        chat.tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
        (chat, options)
    }
}

/// Anthropic and OpenAI refuse the whole request if a tool's schema has alternatives at its top. Their properties are
/// offered side by side, and the alternatives themselves go into the description. The tool's server still checks each
/// call.
fn as_one_object(schema: &Value) -> Value {
    let Some(mut object) = schema.as_object().cloned() else { return schema.clone() };
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(branches) = object.shift_remove(keyword) else { continue };
        let mut properties = object.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        for branch in branches.as_array().into_iter().flatten() {
            let referred = branch["$ref"].as_str().and_then(|path| schema.pointer(path.strip_prefix('#')?));
            for (name, property) in referred.unwrap_or(branch)["properties"].as_object().into_iter().flatten() {
                let known = properties.entry(name).or_insert_with(|| property.clone());
                if known != property {
                    *known = json!({if keyword == "allOf" { "allOf" } else { "anyOf" }: [known.take(), property]});
                }
            }
        }
        let said = object.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{said} The arguments must also meet {}", json!({keyword: branches}));
        object.insert("description".into(), description.trim().into());
        object.insert("properties".into(), properties.into());
    }
    object.into()
}

/// Splits the tool results into a message each, since Ollama accepts only one result in a message.
fn one_result_each(messages: Vec<ChatMessage>) -> Vec<ChatMessage> {
    let split = |message: ChatMessage| match message.role {
        ChatRole::Tool => {
            message.content.into_iter().map(|result| ChatMessage::new(ChatRole::Tool, vec![result])).collect()
        }
        _ => vec![message],
    };
    messages.into_iter().flat_map(split).collect()
}

/// Bedrock wants the user and the model to take turns, and counts results as the user's. A turn that failed or was
/// stopped leaves two of the user's messages in a row.
fn taking_turns(messages: Vec<ChatMessage>) -> Vec<ChatMessage> {
    let turns = messages.chunk_by(|one, next| (one.role == ChatRole::Assistant) == (next.role == ChatRole::Assistant));
    let joined = |turn: &[ChatMessage]| {
        let role = if turn[0].role == ChatRole::Assistant { ChatRole::Assistant } else { ChatRole::User };
        ChatMessage::new(role, turn.iter().flat_map(|message| message.content.iter().cloned()).collect::<Vec<_>>())
    };
    turns.map(joined).collect()
}

/// Writes the messages in OpenAI's format, if a call has one of Gemini's thought signatures. Gemini refuses a call that
/// comes back without its signature, and genai leaves them out.
fn with_signatures(system: &str, messages: &[ChatMessage]) -> Option<Vec<Value>> {
    messages.iter().flat_map(|message| message.content.tool_calls()).find(|call| call.thought_signatures.is_some())?;
    let mut written = vec![json!({"role": "system", "content": system})];
    for message in messages {
        let (mut content, mut calls) = (Vec::new(), Vec::new());
        for part in message.content.iter() {
            match part {
                ContentPart::Text(text) => content.push(json!({"type": "text", "text": text})),
                ContentPart::Binary(image) => {
                    content.push(json!({"type": "image_url", "image_url": {"url": image.clone().into_url()}}))
                }
                ContentPart::ToolResponse(result) => {
                    written.push(json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content}))
                }
                ContentPart::ToolCall(call) => {
                    let function = json!({"name": call.fn_name, "arguments": call.fn_arguments.to_string()});
                    let mut own = json!({"type": "function", "id": call.call_id, "function": function});
                    if let Some([signature]) = call.thought_signatures.as_deref() {
                        own["extra_content"] = json!({"google": {"thought_signature": signature}});
                    }
                    calls.push(own);
                }
                _ => {}
            }
        }
        let text = message.content.joined_texts().unwrap_or_default();
        written.extend(match message.role {
            ChatRole::Tool => None,
            ChatRole::Assistant if calls.is_empty() => Some(json!({"role": "assistant", "content": text})),
            ChatRole::Assistant => Some(json!({"role": "assistant", "content": text, "tool_calls": calls})),
            ChatRole::User | ChatRole::System => Some(json!({"role": "user", "content": content})),
        });
    }
    Some(written)
}
