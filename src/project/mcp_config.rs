//! This file reads `.mcp.json`, whose format other MCP clients share. Keys that only they use are ignored.

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use crate::files::{self, SyntaxError};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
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
