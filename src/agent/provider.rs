//! This module talks to a language model through genai. It streams the reply, applies timeouts, retries when the server
//! is busy, and refuses a reply that was cut off.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::{StreamExt, future::OptionFuture};
use genai::{
    Client, ModelIden, ServiceTarget, WebConfig,
    adapter::AdapterKind,
    chat::{
        ChatMessage, ChatOptions, ChatRequest, ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd, Tool,
        ToolCall,
    },
    resolver::{AuthData, Endpoint},
};
use serde_json::Value;

use super::{
    ModelEvent, ModelRequest, Reply, Tokens,
    reply_stream::{ReplyStream, TooLong},
};
use crate::text;

const RETRY_SECONDS: [u64; 3] = [1, 4, 15];
const LONGEST_RETRY_AFTER: u64 = 60;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A reasoning or local model can be silent for minutes.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("The model needs a key. Set {variable} and start cellpilot again.")]
    NoKey { variable: String },
    #[error("The model's server refused the key ({status}). Check {variable}.")]
    KeyRefused { status: String, variable: String },
    #[error("The model's server wants a key ({status}). Name its variable as api_key_env under [model].")]
    KeyWanted { status: String },
    #[error("{cause}")]
    NoClient { cause: String },
    #[error("The model did not answer within {seconds} s.")]
    Silent { seconds: u64 },
    #[error("The model's reply broke off. Nothing in it was acted on.")]
    BrokeOff,
    #[error("The model's reply was cut off ({why}). Nothing in it was acted on.")]
    CutOff { why: String },
    #[error(transparent)]
    TooLong(#[from] TooLong),
    #[error("The model failed: {cause}")]
    Failed { cause: String },
}

#[derive(Clone)]
pub struct Remote {
    pub(super) adapter: AdapterKind,
    pub(super) name: String,
    pub(super) base_url: Option<String>,
    pub(super) key_variable: Option<String>,
    pub(super) key: Option<String>,
    /// The client is built at the first request, since loading certificates would slow the start.
    pub(super) client: Arc<OnceLock<Result<Client, String>>>,
}

// `Debug` is written by hand, so that the key cannot reach a log.
impl std::fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Remote {
    pub(super) async fn answer(&self, request: &ModelRequest, tell: &impl Fn(ModelEvent)) -> Result<Reply, ModelError> {
        if let (Some(variable), None, None) = (&self.key_variable, &self.key, &self.base_url) {
            return Err(ModelError::NoKey { variable: variable.clone() });
        }
        let client = self.client.get_or_init(|| {
            let web = WebConfig { read_timeout: Some(SILENCE_TIMEOUT), ..WebConfig::default() };
            Client::builder()
                .with_web_config(web.with_connect_timeout(CONNECT_TIMEOUT))
                .build()
                .map_err(|error| error.to_string())
        });
        let client = client.as_ref().map_err(|cause| ModelError::NoClient { cause: cause.clone() })?;
        let mut pauses = RETRY_SECONDS.into_iter();
        loop {
            let error = match self.stream(client, request, tell).await {
                Ok(reply) => return reply,
                Err(error) => error,
            };
            let cause = http_cause(&error);
            let busy = cause.status().filter(|status| status.as_u16() == 429 || status.is_server_error());
            let Some((status, pause)) = busy.zip(pauses.next()) else { return Err(self.explain(cause)) };
            let asked = cause.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
            let pause = asked.unwrap_or(pause).min(LONGEST_RETRY_AFTER);
            tell(ModelEvent::Retrying(format!(
                "The model's server answered {}. Trying again in {pause} s.",
                status.as_u16()
            )));
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
    }

    async fn stream(
        &self,
        client: &Client,
        request: &ModelRequest,
        tell: &impl Fn(ModelEvent),
    ) -> genai::Result<Result<Reply, ModelError>> {
        // Naming the adapter matters: genai takes a model name that it does not know for Ollama's.
        let model = ModelIden::new(self.adapter, self.name.as_str());
        let endpoint = match &self.base_url {
            Some(url) => Endpoint::from_owned(url.as_str()),
            None => client.resolve_service_target(model.clone()).await?.endpoint,
        };
        let auth = AuthData::from_single(self.key.as_deref().unwrap_or("none"));
        let tools = request.tools.iter().map(|tool| {
            Tool::new(tool.offered_as.as_str()).with_description(&tool.description).with_schema(tool.schema.clone())
        });
        let mut chat = ChatRequest::new(request.messages.clone()).with_system(&request.system);
        chat.tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
        let options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_usage(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);

        let stream =
            client.exec_chat_stream(ServiceTarget { endpoint, auth, model }, chat, Some(&options)).await?.stream;
        let mut reply = ReplyStream::new(tell);
        let read = self.read(stream, &mut reply).await;
        reply.show();
        read
    }

    async fn read(
        &self,
        mut stream: ChatStream,
        reply: &mut ReplyStream<'_, impl Fn(ModelEvent)>,
    ) -> genai::Result<Result<Reply, ModelError>> {
        let mut fragments = Vec::new();
        loop {
            let next = tokio::select! {
                biased;
                Some(()) = OptionFuture::from(reply.due().map(tokio::time::sleep_until)) => {
                    reply.show();
                    continue;
                }
                // genai keeps reading for as long as bytes come, even if they never make up an event.
                next = tokio::time::timeout(SILENCE_TIMEOUT, stream.next()) => next,
            };
            let Ok(Some(event)) = next else { break };
            let event = event?;
            if let Err(too_long) = reply.add(&event) {
                return Ok(Err(too_long.into()));
            }
            match event {
                ChatStreamEvent::ToolCallChunk(chunk) if self.adapter == AdapterKind::OpenAI => {
                    keep_latest(&mut fragments, chunk.tool_call);
                }
                // Only OpenAI's format can mark the end of a whole reply without giving a stop reason.
                ChatStreamEvent::End(end)
                    if end.captured_stop_reason.is_none() && self.adapter != AdapterKind::OpenAI =>
                {
                    break;
                }
                ChatStreamEvent::End(end) => return Ok(whole_reply(end, fragments)),
                _ => {}
            }
        }
        Ok(Err(ModelError::BrokeOff))
    }

    fn explain(&self, error: &genai::Error) -> ModelError {
        let cause = match (error, &self.key_variable) {
            (genai::Error::HttpError { status, .. }, Some(variable)) if [401, 403].contains(&status.as_u16()) => {
                return ModelError::KeyRefused { status: status.to_string(), variable: variable.clone() };
            }
            (genai::Error::HttpError { status, .. }, None) if [401, 403].contains(&status.as_u16()) => {
                return ModelError::KeyWanted { status: status.to_string() };
            }
            (genai::Error::HttpError { status, body, .. }, _) => format!("its server answered {status}: {body}"),
            (genai::Error::WebStream { error, .. }, _) => {
                let causes = std::iter::successors(Some(&**error as &dyn std::error::Error), |cause| cause.source());
                causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
            }
            (other, _) => other.to_string(),
        };
        let cause = self.key.as_ref().map_or(cause.clone(), |key| cause.replace(key, "[key]"));
        ModelError::Failed { cause: text::capped(cause, 600) }
    }
}

fn http_cause(error: &genai::Error) -> &genai::Error {
    match error {
        genai::Error::WebStream { error: inner, .. } => inner.downcast_ref().unwrap_or(error),
        _ => error,
    }
}

fn keep_latest(calls: &mut Vec<ToolCall>, call: ToolCall) {
    match calls.iter_mut().find(|earlier| earlier.call_id == call.call_id) {
        Some(earlier) => *earlier = call,
        None => calls.push(call),
    }
}

fn whole_reply(end: StreamEnd, fragments: Vec<ToolCall>) -> Result<Reply, ModelError> {
    // genai delivers a call that was cut off like any other.
    if let Some(StopReason::MaxTokens(why) | StopReason::ContentFilter(why) | StopReason::Other(why)) =
        &end.captured_stop_reason
    {
        return Err(ModelError::CutOff { why: why.clone() });
    }
    let mut content = end.captured_content.unwrap_or_default();
    if fragments.len() > content.tool_calls().len() {
        let others = content.into_iter().filter(|part| !matches!(part, ContentPart::ToolCall(_)));
        content = others.chain(separate(fragments).into_iter().map(ContentPart::from)).collect();
    }
    let reasoning = end
        .captured_reasoning_content
        .filter(|_| content.contains_tool_call() && !content.contains_reasoning_content());
    let usage = end.captured_usage.unwrap_or_default();
    let [input, output] =
        [usage.prompt_tokens, usage.completion_tokens].map(|count| count.unwrap_or(0).unsigned_abs().into());
    Ok(Reply {
        message: ChatMessage::assistant(content).with_reasoning_content(reasoning),
        tokens: Tokens { input, output },
    })
}

/// Some servers give every call the index 0. genai then runs their arguments together, so each
/// id's arguments are what was added since the id before it.
fn separate(mut calls: Vec<ToolCall>) -> Vec<ToolCall> {
    let mut so_far = String::new();
    for call in &mut calls {
        let joined = call.fn_arguments.as_str().unwrap_or_default().to_owned();
        let own = joined.strip_prefix(&so_far).unwrap_or(&joined);
        call.fn_arguments = serde_json::from_str(own).unwrap_or_else(|_| Value::from(own));
        so_far = joined;
    }
    calls
}
