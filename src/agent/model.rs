//! This module chooses what answers the agent's requests: the model in the settings, a model whose key is in the
//! environment, or the offline planner.

use std::{sync::Arc, time::Duration};

use genai::{adapter::AdapterKind, chat::ChatMessage};

use super::{
    ModelEvent, ModelRequest, offline,
    provider::{ModelError, Remote},
};
use crate::{
    cell::Cell,
    project::{ModelSettings, ModelSettingsError, Provider},
};

/// A reasoning model, or a local one that reads a long prompt, can be silent for minutes.
const USUAL_SILENCE_SECONDS: u32 = 600;

#[derive(Debug, Clone)]
pub enum Model {
    Offline,
    Remote(Remote),
}

struct Defaults {
    adapter: AdapterKind,
    key_variable: Option<&'static str>,
    model: Option<&'static str>,
}

fn defaults(provider: Provider) -> Option<Defaults> {
    let (adapter, key_variable, model) = match provider {
        Provider::Anthropic => (AdapterKind::Anthropic, Some("ANTHROPIC_API_KEY"), Some("claude-opus-5")),
        Provider::OpenAi => (AdapterKind::OpenAI, Some("OPENAI_API_KEY"), Some("gpt-5.4")),
        Provider::Gemini => (AdapterKind::Gemini, Some("GEMINI_API_KEY"), Some("gemini-3.8-flash")),
        Provider::Bedrock => (AdapterKind::BedrockApi, Some("AWS_BEARER_TOKEN_BEDROCK"), None),
        Provider::Ollama => (AdapterKind::Ollama, None, None),
        Provider::Offline => return None,
    };
    Some(Defaults { adapter, key_variable, model })
}

pub fn key_in_environment(variable: &str) -> Option<String> {
    std::env::var(variable).ok()
}

impl Model {
    pub fn choose(
        settings: Option<&ModelSettings>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelSettingsError> {
        let key = |variable: &str| env(variable).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let has_key = |provider: &Provider| defaults(*provider).and_then(|known| key(known.key_variable?)).is_some();
        let settings = settings.cloned().unwrap_or_else(|| {
            let provider = [Provider::Anthropic, Provider::OpenAi, Provider::Gemini].into_iter().find(has_key);
            ModelSettings::usual_for(provider.unwrap_or(Provider::Offline))
        });
        let Some(defaults) = defaults(settings.provider) else { return Ok(Self::Offline) };

        settings.check()?;
        let name = settings.name.or(defaults.model.map(str::to_owned)).ok_or(ModelSettingsError::NoName)?;
        // The provider's own key goes to another server only when the settings name it.
        let usual_variable = defaults.key_variable.filter(|_| settings.base_url.is_none());
        // Without an API key, Bedrock uses the AWS credentials. Like a key, they go to another server only if the
        // settings name a profile.
        let lacks_key =
            settings.api_key_env.is_none() && usual_variable.is_some_and(|variable| key(variable).is_none());
        let is_signed = settings.provider == Provider::Bedrock && (lacks_key || settings.aws_profile.is_some());
        let key_variable = settings.api_key_env.or(usual_variable.map(str::to_owned)).filter(|_| !is_signed);
        Ok(Self::Remote(Remote {
            adapter: if is_signed { AdapterKind::BedrockSigv4 } else { defaults.adapter },
            aws_profile: settings.aws_profile,
            max_tokens: settings.max_tokens.map(Into::into),
            silence: Duration::from_secs(settings.silence_seconds.map_or(USUAL_SILENCE_SECONDS, Into::into).into()),
            name,
            base_url: settings.base_url.map(|url| format!("{}/", url.trim_end_matches('/'))),
            key: key_variable.as_deref().and_then(key),
            key_variable,
            client: Default::default(),
        }))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Offline => "offline planner",
            Self::Remote(remote) => &remote.name,
        }
    }

    pub fn is_offline(&self) -> bool {
        matches!(self, Self::Offline)
    }

    /// Sends one short request, and blocks until it is answered.
    pub fn probe(&self, cell: Arc<Cell>) -> Result<String, ModelError> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let Self::Remote(remote) = self else { return Ok("The offline planner needs no connection.".into()) };
        let messages = vec![ChatMessage::user("Reply with the word OK.")];
        let request = ModelRequest {
            system: "This is a connection test.".into(),
            messages,
            tools: Vec::new(),
            listed: Vec::new(),
            cell,
        };
        // genai blocks a thread while it fetches AWS's credentials, which a runtime of one thread forbids.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| ModelError::NoClient { cause: error.to_string() })?;
        let reply = runtime.block_on(async { tokio::time::timeout(PATIENCE, remote.answer(&request, &|_| {})).await });
        reply.map_err(|_| ModelError::Silent { seconds: PATIENCE.as_secs() })??;
        Ok(format!("{} answered.", remote.name))
    }

    /// Answers a request through `tell`. The last event is always `Done` or `Failed`.
    pub async fn answer(&self, request: ModelRequest, tell: impl Fn(ModelEvent)) {
        let reply = match self {
            Self::Offline => Ok(offline::answer(&request, &tell)),
            Self::Remote(remote) => remote.answer(&request, &tell).await,
        };
        tell(reply.map_or_else(|error| ModelEvent::Failed(error.to_string()), ModelEvent::Done));
    }
}
