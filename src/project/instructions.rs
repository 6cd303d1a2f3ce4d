//! A project instructs its agent through `AGENTS.md`, `CLAUDE.md` and skills. This file reads them.

use std::{collections::BTreeMap, fs, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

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
    /// A skill's supporting files, by their paths within its folder. Clients are not sent them.
    #[serde(skip)]
    pub files: BTreeMap<String, Result<String, InstructionError>>,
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
            files: BTreeMap::new(),
        });
        // Of two skills with one name, that under .agents is the later, and so is the one that stays.
        let entries = [".claude/skills", ".agents/skills"].into_iter().flat_map(|it| fs::read_dir(project.join(it)));
        let skills = entries.flatten().flatten().filter(|entry| entry.path().join("SKILL.md").exists());
        let folders = BTreeMap::from_iter(skills.map(|entry| (entry.file_name(), entry.path())));
        Self { files: files.collect(), skills: folders.values().map(|folder| skill(folder)).collect() }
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
        files: supporting_files(folder),
    }
}

/// Links and hidden files are left out, so that a skill cannot hand the model a file from elsewhere.
fn supporting_files(folder: &Path) -> BTreeMap<String, Result<String, InstructionError>> {
    const MOST_FILES: usize = 50;
    let walk = WalkDir::new(folder).min_depth(1).max_depth(3).sort_by_file_name().into_iter();
    let shown = walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.')).flatten();
    let named = |entry: DirEntry| {
        let name = entry.path().strip_prefix(folder).ok()?.to_string_lossy().replace('\\', "/");
        (name != "SKILL.md").then(|| (name, read(entry.path())))
    };
    shown.filter(|entry| entry.file_type().is_file()).filter_map(named).take(MOST_FILES).collect()
}
