//! This module talks to a language model through genai. It streams the reply, applies timeouts, retries when the server
//! is busy, and refuses a reply that was cut off.

use serde_json::Value;
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::{StreamExt, future::OptionFuture};
use genai::{
    Client, ModelIden, ServiceTarget, WebConfig,
    adapter::AdapterKind,
    chat::{ChatMessage, ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd, ToolCall},
    resolver::{AuthData, Endpoint},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::{
    ModelEvent, ModelRequest, Reply, Tokens,
    frames::Frames,
    reply_stream::{ReplyStream, TooLong},
};
use crate::{text, tools::ToolSchema};

const RETRY_SECONDS: [u64; 3] = [1, 4, 15];
const LONGEST_RETRY_AFTER: u64 = 60;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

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
    #[error(
        "The model's server sent nothing for {seconds} s. If it is just slow, raise silence_seconds under [model]."
    )]
    FellSilent { seconds: u64 },
    #[error(
        "The model wrote a tool call as plain text, so nothing was done. Its server must parse tool calls: start \
llama-server with --jinja, and with a --chat-template-file that writes tools and their calls."
    )]
    CallAsText,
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
    pub(super) aws_profile: Option<String>,
    pub(super) max_tokens: Option<u32>,
    /// How long the server may send nothing.
    pub(super) silence: Duration,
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
            // This outlasts cellpilot's own limit, whose error names the setting.
            let web = WebConfig { read_timeout: Some(self.silence + CONNECT_TIMEOUT), ..WebConfig::default() };
            Client::builder()
                .with_web_config(web.with_connect_timeout(CONNECT_TIMEOUT))
                .build()
                .map_err(|error| error.to_string())
        });
        let client = client.as_ref().map_err(|cause| ModelError::NoClient { cause: cause.clone() })?;
        let mut pauses = RETRY_SECONDS.into_iter();
        loop {
            let error = match self.stream(client, request, tell).await {
                Ok(Ok(reply)) if has_call_as_text(&reply, request) => return Err(ModelError::CallAsText),
                Ok(reply) => return reply,
                Err(error) => error,
            };
            let cause = http_cause(&error);
            let busy = match cause {
                // genai drops the kind of a Bedrock error. All but one of the kinds that can occur in a stream are
                // temporary, so each is treated as temporary.
                genai::Error::ChatResponse { body, .. } if is_passing_fault(body) || self.is_bedrock() => {
                    Some("that it is busy".into())
                }
                _ => cause
                    .status()
                    .filter(|it| it.as_u16() == 429 || it.is_server_error())
                    .map(|it| it.as_u16().to_string()),
            };
            let Some((status, pause)) = busy.zip(pauses.next()) else { return Err(self.explain(cause)) };
            let asked = cause.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
            let pause = asked.unwrap_or(pause).min(LONGEST_RETRY_AFTER);
            tell(ModelEvent::Retrying(format!("The model's server answered {status}. Trying again in {pause} s.")));
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
    }

    async fn stream(
        &self,
        client: &Client,
        request: &ModelRequest,
        tell: &impl Fn(ModelEvent),
    ) -> genai::Result<Result<Reply, ModelError>> {
        // The adapter is named here, because genai assumes that any model name it does not know is Ollama's.
        let model = ModelIden::new(self.adapter, self.name.as_str());
        let endpoint = match &self.base_url {
            Some(url) => Endpoint::from_owned(url.as_str()),
            None => client.resolve_service_target(model.clone()).await?.endpoint,
        };
        let auth = match self.adapter {
            AdapterKind::BedrockSigv4 => self.aws_profile.as_deref().map_or(AuthData::None, AuthData::from_single),
            _ => AuthData::from_single(self.key.as_deref().unwrap_or("none")),
        };
        let ((chat, options), tap) = (self.shape(request), Arc::<Tap>::default());
        let options = options.with_raw_frame_fn({
            let tap = tap.clone();
            move |_, frame| tap.read(frame.data)
        });
        let target = ServiceTarget { endpoint, auth, model: model.clone() };
        let stream = client.exec_chat_stream(target, chat, Some(&options)).await?.stream;
        let mut reply = ReplyStream::new(tell, self.joins_calls_itself());
        let read = self.read(stream, &mut reply, &tap).await;
        reply.show();
        let error = tap.frames.lock().error.take();
        error.map_or(read, |body| Err(genai::Error::ChatResponse { model_iden: model, body }))
    }

    async fn read(
        &self,
        mut stream: ChatStream,
        reply: &mut ReplyStream<'_, impl Fn(ModelEvent)>,
        tap: &Tap,
    ) -> genai::Result<Result<Reply, ModelError>> {
        let mut last_event = Instant::now();
        loop {
            let next = tokio::select! {
                biased;
                Some(()) = OptionFuture::from(reply.due().map(tokio::time::sleep_until)) => {
                    reply.show();
                    continue;
                }
                () = tap.is_full.notified() => return Ok(Err(tap.check().err().map_or(ModelError::BrokeOff, Into::into))),
                // genai keeps reading for as long as bytes come, even if they never make up an event.
                next = tokio::time::timeout_at(last_event + self.silence, stream.next()) => next,
            };
            last_event = Instant::now();
            let event = match next {
                Ok(Some(event)) => event,
                Ok(None) => break,
                Err(_) => return Ok(Err(ModelError::FellSilent { seconds: self.silence.as_secs() })),
            };
            let event = event?;
            if let Err(too_long) = reply.add(&event).and(tap.check()) {
                return Ok(Err(too_long.into()));
            }
            match event {
                // Only OpenAI's format can mark the end of a whole reply without giving a stop reason.
                ChatStreamEvent::End(end)
                    if end.captured_stop_reason.is_none() && self.adapter != AdapterKind::OpenAI =>
                {
                    break;
                }
                ChatStreamEvent::End(end) => {
                    return Ok(whole_reply(end, std::mem::take(&mut *tap.frames.lock()).into_calls()));
                }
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
            (genai::Error::HttpError { status, .. }, None)
                if [401, 403].contains(&status.as_u16()) && self.adapter != AdapterKind::BedrockSigv4 =>
            {
                return ModelError::KeyWanted { status: status.to_string() };
            }
            (genai::Error::HttpError { status, body, .. }, _) => format!("its server answered {status}: {body}"),
            (genai::Error::ChatResponse { body, .. }, _) => format!("its server answered {body}"),
            (genai::Error::AdapterNotSupported { feature, .. }, _) if self.adapter == AdapterKind::BedrockSigv4 => {
                format!("{feature}. Sign in to AWS, or set AWS_BEARER_TOKEN_BEDROCK")
            }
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

/// Whether a reply without calls holds what looks like a call to one of the listed tools.
fn has_call_as_text(reply: &Reply, request: &ModelRequest) -> bool {
    let text = reply.message.content.joined_texts().unwrap_or_default();
    let text = String::from_iter(text.split_whitespace());
    let is_called = |tool: &ToolSchema| text.contains(&format!(r#"{{"name":"{}","#, tool.name));
    let is_written = text.contains("<tool_call>") || request.listed.iter().any(is_called);
    is_written && !reply.message.content.contains_tool_call()
}

fn http_cause(error: &genai::Error) -> &genai::Error {
    match error {
        genai::Error::WebStream { error: inner, .. } => inner.downcast_ref().unwrap_or(error),
        _ => error,
    }
}

/// Sees each frame of one reply before genai does.
#[derive(Default)]
struct Tap {
    frames: Mutex<Frames>,
    is_full: Notify,
}

impl Tap {
    fn check(&self) -> Result<(), TooLong> {
        ReplyStream::<fn(ModelEvent)>::check(&self.frames.lock())
    }

    fn read(&self, frame: &str) {
        if self.check().is_ok() { self.frames.lock().read(frame) } else { self.is_full.notify_one() }
    }
}

/// `calls` are those of a stream in OpenAI's format, which genai has not collected.
fn whole_reply(end: StreamEnd, calls: Vec<ToolCall>) -> Result<Reply, ModelError> {
    // genai does not mark a call that was cut off, so the stop reason has to be checked.
    if let Some(StopReason::MaxTokens(why) | StopReason::ContentFilter(why) | StopReason::Other(why)) =
        &end.captured_stop_reason
    {
        return Err(ModelError::CutOff { why: why.clone() });
    }
    let mut content = end.captured_content.unwrap_or_default();
    content.extend(calls.into_iter().map(ContentPart::from));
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

/// Whether an error that came within a stream says that the server is busy or has failed, as a status of 429 or 5xx
/// does.
fn is_passing_fault(body: &Value) -> bool {
    const TYPES: [&str; 5] = ["overloaded_error", "api_error", "rate_limit_error", "server_error", "unavailable_error"];
    let error = body.get("error").unwrap_or(body);
    let status = error["code"].as_u64().or(error["code"].as_str().and_then(|code| code.parse().ok()));
    status.is_some_and(|status| status == 429 || (500..600).contains(&status))
        || TYPES.iter().any(|kind| error["type"] == *kind)
        || error["code"] == "rate_limit_exceeded"
        || error.as_str().is_some_and(|words| ["busy", "overloaded"].iter().any(|word| words.contains(word)))
}
