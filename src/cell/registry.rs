//! The pose registry is a YAML file of named poses, which is read and edited here. Operators keep notes in it and the
//! robot side writes to it too, so a change touches only its own lines of the file as it is at that moment.

use std::{ops::Range, path::Path, sync::LazyLock};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Poses;
use crate::files::{self, FileError};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum PoseEdit {
    /// Adds a pose, and is refused if the name is taken.
    Add(String, Vec<f64>),
    Set(String, Vec<f64>),
    Rename {
        from: String,
        to: String,
    },
    Delete(String),
    /// Changes nothing, and is refused if the pose has other values by now.
    Expect(String, Vec<f64>),
}

#[derive(Debug, thiserror::Error)]
pub enum PosesError {
    #[error(transparent)]
    Syntax(#[from] files::SyntaxError),
    #[error("the pose {name} holds a value that is not a number")]
    NotANumber { name: String },
    #[error("it has no pose {name}")]
    Missing { name: String },
    #[error("it already has a pose {name}")]
    Taken { name: String },
    #[error("the pose {name} has changed since it was shown")]
    Changed { name: String },
    #[error("its layout is not one pose after another, so it has to be edited by hand")]
    UnusualLayout,
}

pub fn read_poses(path: &Path) -> Result<Poses, FileError> {
    files::read_with(path, parse_poses)
}

pub fn parse_poses(text: &str) -> Result<Poses, PosesError> {
    let poses = files::parse_yaml::<Option<Poses>>(text)?.unwrap_or_default();
    match poses.iter().find(|(_, values)| !values.iter().all(|value| value.is_finite())) {
        Some((name, _)) => Err(PosesError::NotANumber { name: name.clone() }),
        None => Ok(poses),
    }
}

/// Applies the edits to the file. If any of them is refused, nothing is written.
pub fn edit_poses(path: &Path, edits: &[PoseEdit]) -> Result<(), FileError> {
    let text = files::read_with(path, |text| edits.iter().try_fold(text.to_owned(), |text, edit| apply(&text, edit)))?;
    files::write_atomically(path, &text)
}

fn apply(text: &str, edit: &PoseEdit) -> Result<String, PosesError> {
    let mut expected = parse_poses(text)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    // An empty registry is written as `{}`. That has to be removed before a pose can be added.
    let mut text = if expected.is_empty() { text.replacen("{}", "", 1) } else { text.to_owned() };
    let entries = entries(&text);
    let find = |poses: &Poses, name: &str| {
        let index = poses.get_index_of(name).ok_or_else(|| PosesError::Missing { name: name.into() })?;
        entries.get(index).map(|entry| (index, entry.clone())).ok_or(PosesError::UnusualLayout)
    };
    match edit {
        PoseEdit::Expect(name, values) if expected.get(name) == Some(values) => {}
        PoseEdit::Expect(name, _) => return Err(PosesError::Changed { name: name.clone() }),
        PoseEdit::Add(name, _) | PoseEdit::Rename { to: name, .. } if expected.contains_key(name) => {
            return Err(PosesError::Taken { name: name.clone() });
        }
        PoseEdit::Set(name, values) if expected.contains_key(name) => {
            let (_, entry) = find(&expected, name)?;
            text.replace_range(entry.clone(), &with_values(&text[entry], values, newline));
            expected[name] = values.clone();
        }
        PoseEdit::Add(name, values) | PoseEdit::Set(name, values) => {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
            text += &format!("{gap}{}: {}{newline}", key(name), flow_list(values));
            expected.insert(name.clone(), values.clone());
        }
        PoseEdit::Rename { from, to } => {
            let (index, entry) = find(&expected, from)?;
            text.replace_range(entry.start..entry.start + key_length(&text[entry]), &key(to));
            let values = expected.shift_remove(from).unwrap_or_default();
            expected.shift_insert(index, to.clone(), values);
        }
        PoseEdit::Delete(name) => {
            text.replace_range(find(&expected, name)?.1, "");
            expected.shift_remove(name);
        }
    }
    // Anchors and other YAML could make a line mean more than it seems to, so the result is read back.
    if parse_poses(&text).is_ok_and(|written| written.iter().eq(&expected)) {
        Ok(text)
    } else {
        Err(PosesError::UnusualLayout)
    }
}

/// The lines of each pose, without the comments and blank lines between poses.
fn entries(text: &str) -> Vec<Range<usize>> {
    let (mut entries, mut end) = (Vec::<Range<usize>>::new(), 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let is_filler = line.trim().is_empty() || line.trim_start().starts_with('#') || line.starts_with("---");
        match entries.last_mut() {
            _ if is_filler => {}
            Some(entry) if line.starts_with([' ', '\t', '-', ']']) => entry.end = end,
            _ => entries.push(end - line.len()..end),
        }
    }
    entries
}

fn key_length(entry: &str) -> usize {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^("(\\.|[^"])*"|'[^']*'|[^:]*)"#).expect("a fixed pattern"));
    KEY.find(entry).map_or(0, |key| key.end())
}

/// Replaces only the numbers if it can, which keeps the layout and any comment on a single joint.
fn with_values(entry: &str, values: &[f64], newline: &str) -> String {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"#[^\r\n]*|[-+]?\.?[0-9][0-9.]*([eE][-+]?[0-9]+)?").expect("a fixed pattern"));
    let (key, rest) = entry.split_at(key_length(entry));
    let (comments, numbers): (Vec<_>, Vec<_>) =
        TOKEN.find_iter(rest).partition(|token| token.as_str().starts_with('#'));
    if numbers.len() != values.len() {
        let comments: String = comments.iter().map(|comment| format!(" {}", comment.as_str())).collect();
        return format!("{key}: {}{comments}{newline}", flow_list(values));
    }
    let mut rest = rest.to_owned();
    for (old, new) in numbers.iter().zip(values).rev().filter(|(old, new)| old.as_str().parse() != Ok(**new)) {
        rest.replace_range(old.range(), &number(*new));
    }
    format!("{key}{rest}")
}

/// Writes a number with a point and without an exponent, so that PyYAML reads it as a float.
fn number(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.1}") } else { value.to_string() }
}

fn flow_list(values: &[f64]) -> String {
    format!("[{}]", crate::text::list(values.iter().map(|value| number(*value))))
}

fn key(name: &str) -> String {
    const NOT_TEXT: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && !NOT_TEXT.contains(&name.to_lowercase().as_str());
    if is_plain { name.to_owned() } else { serde_json::json!(name).to_string() }
}
