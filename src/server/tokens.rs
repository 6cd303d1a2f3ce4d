//! A token gives a connection its name and its role. Only its hash is stored, in `tokens.json` in the data folder.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    files::{self, FileError},
    messages::Role,
};

const LONGEST_NAME: usize = 40;

/// A stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub made_at: String,
    sha256: String,
}

impl Token {
    /// A token is 256 random bits, so its hash needs no salt, and the time of this comparison gives nothing away.
    pub(super) fn has_secret(&self, secret: &str) -> bool {
        self.sha256 == hex::encode(Sha256::digest(secret))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("a token's name must be 1 to {LONGEST_NAME} letters, digits, or any of . _ - @")]
    UnusableName,
    #[error("there is a token named {0} already. Revoke it first, or choose another name")]
    Taken(String),
    #[error("there is no token named {0}. `cellpilot token list` gives the names")]
    Missing(String),
    #[error("the system gave no random numbers: {0}")]
    NoRandomness(getrandom::Error),
}

pub struct TokenFile {
    path: PathBuf,
}

impl TokenFile {
    pub fn of(home: &Path) -> Self {
        Self { path: home.join("tokens.json") }
    }

    pub fn list(&self) -> Result<Vec<Token>, TokenError> {
        Ok(if self.path.exists() { files::read_with(&self.path, files::parse_json)? } else { Vec::new() })
    }

    /// Returns the new token, which can never be read again.
    pub fn add(&self, name: &str, role: Role) -> Result<String, TokenError> {
        // Without spaces, no name can pass for the journal's own words, such as "the agent".
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "._-@".contains(letter));
        if !is_plain || !(1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Err(TokenError::UnusableName);
        }
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(TokenError::NoRandomness)?;
        let secret = format!("cp_{}", hex::encode(bytes));
        self.change(|tokens| {
            if let Some(taken) = tokens.iter().find(|token| token.name.to_lowercase() == name.to_lowercase()) {
                return Err(TokenError::Taken(taken.name.clone()));
            }
            let (made_at, sha256) = (jiff::Timestamp::now().to_string(), hex::encode(Sha256::digest(&secret)));
            tokens.push(Token { name: name.into(), role, made_at, sha256 });
            Ok(())
        })?;
        Ok(secret)
    }

    pub fn revoke(&self, name: &str) -> Result<(), TokenError> {
        self.change(|tokens| {
            let place = tokens.iter().position(|token| token.name == name);
            place.map(|place| drop(tokens.remove(place))).ok_or_else(|| TokenError::Missing(name.into()))
        })
    }

    /// The lock keeps two commands from undoing each other's change, which could bring a revoked token back.
    fn change(&self, edit: impl FnOnce(&mut Vec<Token>) -> Result<(), TokenError>) -> Result<(), TokenError> {
        let lock = self.path.with_extension("lock");
        let opened = lock.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&lock));
        let _held = opened.and_then(|file| file.lock().map(|()| file)).map_err(|error| FileError::new(&lock, error))?;
        let mut tokens = self.list()?;
        edit(&mut tokens)?;
        Ok(files::write_atomically(&self.path, format!("{:#}\n", serde_json::json!(tokens)))?)
    }
}
