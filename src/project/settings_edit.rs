//! This file changes values in `cellpilot.toml`, and leaves its comments and layout as they are.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Settings;
use crate::files::{self, FileError};

/// A key's path, and its new text. None removes the key.
pub type SettingChange = (Vec<String>, Option<String>);

/// Applies the changes to the file. Nothing is written unless `accept` approves the new settings.
pub fn edit_settings(
    path: &Path,
    changes: &[SettingChange],
    accept: impl FnOnce(&Settings) -> Result<(), FileError>,
) -> Result<Settings, FileError> {
    let parse = |text: &str| Settings::parse(text).map_err(|error| FileError::new(path, error));
    let old = if path.exists() { files::read_text(path)? } else { String::new() };
    parse(&old)?;
    let mut document = old.parse::<DocumentMut>().map_err(|error| FileError::new(path, error.message()))?;
    changes.iter().for_each(|(keys, value)| set(document.as_table_mut(), keys, value.as_deref()));
    let text = document.to_string();
    let settings = parse(&text)?;
    accept(&settings)?;
    files::write_atomically(path, &text).map(|()| settings)
}

fn set(table: &mut dyn TableLike, keys: &[String], value: Option<&str>) {
    match (keys, value) {
        ([], _) => {}
        ([key], None) => _ = table.remove(key),
        ([key], Some(text)) => match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                let comments = old.decor().clone();
                *old = text.into();
                *old.decor_mut() = comments;
            }
            None => _ = table.insert(key, toml_edit::value(text)),
        },
        ([key, rest @ ..], _) => {
            if value.is_some() && !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }
            if let Some(inner) = table.get_mut(key).and_then(Item::as_table_like_mut) {
                set(inner, rest, value);
            }
        }
    }
}
