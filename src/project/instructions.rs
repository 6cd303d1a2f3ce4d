//! A project instructs its agent through `AGENTS.md`, `CLAUDE.md` and skills. This file reads them.

use std::{fs, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files;

/// A larger file is refused rather than cut short, so the model gets each file whole or not at all.
const MAX_BYTES: usize = 50_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Instructions {
    pub files: Vec<Instruction>,
    pub skills: Vec<Instruction>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Instruction {
    pub name: String,
    /// When to use the skill. It is empty for a file that is not a skill.
    pub description: String,
    /// The instruction's text, or why it cannot be used.
    pub text: Result<String, InstructionError>,
}

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error, JsonSchema)]
pub enum InstructionError {
    #[error("{cause}")]
    Unreadable { cause: String },
    #[error("is larger than the limit of {} kB", MAX_BYTES / 1000)]
    TooLarge,
    #[error("does not begin with a description between two lines of ---")]
    NoDescription,
}

impl Instructions {
    pub fn load(project: &Path) -> Self {
        let present = ["AGENTS.md", "CLAUDE.md"].into_iter().filter(|name| project.join(name).exists());
        let files = present.map(|name| Instruction {
            name: name.into(),
            description: String::new(),
            text: read(&project.join(name)),
        });
        let mut folders: Vec<_> = fs::read_dir(project.join(".agents/skills"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        folders.retain(|folder| folder.join("SKILL.md").exists());
        folders.sort();
        Self { files: files.collect(), skills: folders.iter().map(|folder| skill(folder)).collect() }
    }
}

fn read(path: &Path) -> Result<String, InstructionError> {
    let text = files::read_text(path).map_err(|error| InstructionError::Unreadable { cause: error.cause })?;
    if text.len() > MAX_BYTES { Err(InstructionError::TooLarge) } else { Ok(text.replace("\r\n", "\n")) }
}

/// Reads a skill. It takes the name of its folder, which is unique.
fn skill(folder: &Path) -> Instruction {
    #[derive(Deserialize)]
    struct FrontMatter {
        description: String,
    }
    let parsed = read(&folder.join("SKILL.md")).and_then(|text| {
        let parts = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let (front, body) = parts.ok_or(InstructionError::NoDescription)?;
        let front: FrontMatter =
            files::parse_yaml(front).map_err(|error| InstructionError::Unreadable { cause: error.to_string() })?;
        Ok((front.description, body.trim().to_owned()))
    });
    Instruction {
        name: folder.file_name().unwrap_or_default().to_string_lossy().into(),
        description: parsed.as_ref().map(|(description, _)| description.trim().to_owned()).unwrap_or_default(),
        text: parsed.map(|(_, body)| body),
    }
}
