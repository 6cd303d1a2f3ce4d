//! These types mirror `cellpilot.toml`. Unknown keys are errors: a misspelt restriction must not pass for
//! no restriction.

use super::{
    ArmSettings, Declaration, GripperSettings, Signal, StationMove, Webhook, declaration::DeclarationError,
    signal::SignalError,
};
use std::{collections::BTreeMap, path::PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[serde_with::serde_as]
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub cell: Option<PathBuf>,
    /// The folders of the library. New queues are saved in the first.
    #[serde_as(as = "Option<serde_with::OneOrMany<_>>")]
    pub queues: Option<Vec<PathBuf>>,
    pub dispatch: Dispatch,
    orchestrator: Option<bool>,
    #[serde(deserialize_with = "super::named_declarations")]
    pub steps: IndexMap<String, Declaration>,
    pub signals: IndexMap<String, Signal>,
    pub arm: Option<ArmSettings>,
    pub gripper: Option<GripperSettings>,
    /// The stations that were added in the window. Each has the keys of a station in the cell file.
    pub stations: Vec<serde_json::Value>,
    pub station_moves: Vec<StationMove>,
    pub controls: Vec<OwnControl>,
    pub notify: Vec<Webhook>,
    pub model: Option<ModelSettings>,
    pub modes: Modes,
    pub tools: BTreeMap<String, Permission>,
    pub mcp: BTreeMap<String, ServerSettings>,
    pub ros: RosNames,
    pub procedure: Procedure,
    pub planner_states: IndexMap<String, Vec<f64>>,
    pub chains: Chains,
    pub serve: ServeSettings,
}

/// A button that a cell adds to the manual controls.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnControl {
    pub title: String,
    /// One step, written as in a queue.
    pub step: serde_json::Map<String, serde_json::Value>,
}

/// Where `cellpilot serve` and a sharing window listen.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServeSettings {
    pub listen: Option<String>,
    /// These two are PEM files.
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{cause} at line {line} column {column}")]
    Syntax { cause: String, line: usize, column: usize },
    #[error("[steps.{name}]: {cause}")]
    Step { name: String, cause: DeclarationError },
    #[error("[signals.{name}]: {cause}")]
    Signal { name: String, cause: SignalError },
    #[error("[tools] names \"{name}\", which is neither a local tool nor SERVER__TOOL")]
    UnknownTool { name: String },
    #[error("url_env under [[notify]] must be the name of a variable, not the URL itself")]
    NotAVariable,
    #[error("{0}")]
    Device(&'static str),
}

fn is_variable(name: &str) -> bool {
    name.len() <= 64 && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let mut settings: Self = toml::from_str(text).map_err(|error| {
            // The parser's own rendering quotes the line, which could hold an API key pasted in by mistake.
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
            SettingsError::Syntax { cause: error.message().into(), line: before.matches('\n').count() + 1, column }
        })?;
        settings.complete_steps()?;
        for (name, signal) in &settings.signals {
            signal.check().map_err(|cause| SettingsError::Signal { name: name.clone(), cause })?;
        }
        settings.check_devices().map_err(SettingsError::Device)?;
        if !settings.notify.iter().all(|webhook| is_variable(&webhook.url_env) && !webhook.url_env.is_empty()) {
            return Err(SettingsError::NotAVariable);
        }
        Ok(settings)
    }

    /// Whether the cell has an orchestrator, a server that runs built-in steps. This chooses the kind of cell.
    pub fn has_orchestrator(&self) -> bool {
        self.orchestrator.unwrap_or(true)
    }

    fn complete_steps(&mut self) -> Result<(), SettingsError> {
        let mut types = BTreeMap::new();
        for (name, step) in &mut self.steps {
            let in_step = |cause| SettingsError::Step { name: name.clone(), cause };
            step.complete(name).map_err(in_step)?;
            if types.insert(step.server().to_owned(), step.interface.clone()).is_some_and(|it| it != step.interface) {
                return Err(in_step(DeclarationError::TwoTypes { server: step.server().into() }));
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dispatch {
    #[default]
    Step,
    Batch,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub provider: Provider,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// The longest reply, in tokens.
    pub max_tokens: Option<std::num::NonZeroU32>,
    /// How long the server may send nothing, as it does while the model reads.
    pub silence_seconds: Option<std::num::NonZeroU32>,
    /// The profile in `~/.aws` with which Bedrock's requests are signed.
    pub aws_profile: Option<String>,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum ModelSettingsError {
    #[error("[model] needs a name for this provider")]
    NoName,
    #[error("base_url under [model] must start with http:// or https://")]
    NotAUrl,
    #[error("api_key_env under [model] must be the name of a variable, not the key itself")]
    NotAVariable,
}

impl ModelSettings {
    pub fn usual_for(provider: Provider) -> Self {
        Self {
            provider,
            name: None,
            base_url: None,
            api_key_env: None,
            max_tokens: None,
            silence_seconds: None,
            aws_profile: None,
        }
    }

    pub fn check(&self) -> Result<(), ModelSettingsError> {
        let is_url = |url: &String| url.starts_with("http://") || url.starts_with("https://");

        match self.provider {
            Provider::Offline => Ok(()),
            Provider::Bedrock | Provider::Ollama if self.name.is_none() => Err(ModelSettingsError::NoName),
            _ if !self.base_url.iter().all(is_url) => Err(ModelSettingsError::NotAUrl),
            _ if !self.api_key_env.as_deref().is_none_or(is_variable) => Err(ModelSettingsError::NotAVariable),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    Bedrock,
    OpenAi,
    Gemini,
    Ollama,
    Offline,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Modes {
    pub plan: ModeSettings,
    pub run: ModeSettings,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModeSettings {
    /// Tool names or globs. If it is left out, every tool is allowed.
    pub allowed_tools: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Off,
    Ask,
    Allow,
}

impl Permission {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Ask => "ask",
            Self::Allow => "allow",
        }
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub permission: Option<Permission>,
    pub read_only: Vec<String>,
    pub timeout_seconds: u32,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self { permission: None, read_only: Vec::new(), timeout_seconds: 120 }
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RosNames {
    /// These five are the orchestrator's. One that is left out has its usual name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_service: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_service: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_topic: Option<String>,
    pub joint_states_topic: String,
    pub image_topic: String,
    /// If it is left out, the topic's name decides, as it does in `image_transport`.
    pub image_is_compressed: Option<bool>,
    pub capture_service: String,
    pub description_topic: String,
}

impl Default for RosNames {
    fn default() -> Self {
        Self {
            action: None,
            pause_service: None,
            resume_service: None,
            joint_states_topic: "joint_states".into(),
            tool_topic: None,
            state_topic: None,
            image_topic: "/color/image_color".into(),
            image_is_compressed: None,
            capture_service: "/capture_2d".into(),
            description_topic: "robot_description".into(),
        }
    }
}

/// The poses that a site uses around a tool change. Each rule applies only if the registry has its pose.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Procedure {
    pub tool_change_pose: String,
    pub dock_approach: String,
    pub load_approach: String,
}

impl Default for Procedure {
    fn default() -> Self {
        Self {
            tool_change_pose: "safe_tool_exchange".into(),
            dock_approach: "dock_approach".into(),
            load_approach: "load_approach".into(),
        }
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Chains {
    pub default_mode: Chain,
    pub max_thinking_turns: u32,
    pub thinking_timeout_seconds: u32,
    /// How many rounds of tool calls a turn may take before it moves to thinking. 0 means never.
    pub auto_thinking_threshold: u32,
    pub journal_thoughts: bool,
    pub show_thoughts: bool,
}

impl Default for Chains {
    fn default() -> Self {
        Self {
            default_mode: Chain::Talking,
            max_thinking_turns: 12,
            thinking_timeout_seconds: 180,
            auto_thinking_threshold: 8,
            journal_thoughts: false,
            show_thoughts: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Chain {
    Talking,
    Thinking,
}
