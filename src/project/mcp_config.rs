//! This file reads `.mcp.json`, whose format other MCP clients share. Keys that only they use are ignored.

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::files::{self, SyntaxError};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    #[serde(rename = "type")]
    pub transport: Option<String>,
    pub disabled: bool,
    pub command: Option<String>,
    pub args: Vec<String>,
    /// The folder that the server starts in, relative to the project's folder.
    pub cwd: Option<String>,
    pub env: IndexMap<String, String>,
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
}

impl ServerConfig {
    /// Fills in `${NAME}` and `${NAME:-default}`. Any other use of `$` is meant for a shell, and stays.
    ///
    /// The error lists the variables that are not set and have no default.
    pub fn with_variables(mut self, value_of: impl Fn(&str) -> Option<String>) -> Result<Self, Vec<String>> {
        // A default that holds a `$` needs a shell too.
        let variable = Regex::new(r"\$\{([A-Za-z_]\w*)(?::-([^}$]*))?\}").expect("a fixed pattern");
        let mut unset = Vec::new();
        let texts = [&mut self.command, &mut self.cwd, &mut self.url].into_iter().flatten().chain(&mut self.args);
        for text in texts.chain(self.env.values_mut()).chain(self.headers.values_mut()) {
            let filled = variable.replace_all(text, |found: &Captures| {
                let default = found.get(2).map(|default| default.as_str().to_owned());
                let value = value_of(&found[1]).filter(|value| !value.is_empty() || default.is_none()).or(default);
                unset.extend(value.is_none().then(|| found[1].to_owned()));
                value.unwrap_or_default()
            });
            *text = filled.into_owned();
        }
        if unset.is_empty() { Ok(self) } else { Err(unset) }
    }
}

pub fn parse(text: &str) -> Result<Vec<(String, ServerConfig)>, SyntaxError> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with \"mcpServers\"")]
    struct File {
        #[serde(rename = "mcpServers", default)]
        servers: IndexMap<String, ServerConfig>,
    }
    // serde's error quotes a misplaced string, which here could be an API key.
    let unquoted = |error: SyntaxError| {
        let quoted = Regex::new(r#"string ".*", expected"#).expect("a fixed pattern");
        SyntaxError::Invalid { cause: quoted.replace(&error.to_string(), "text, expected").into_owned() }
    };
    Ok(files::parse_json::<File>(text).map_err(unquoted)?.servers.into_iter().collect())
}
