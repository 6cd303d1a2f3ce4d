//! The folder of saved queues.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{
    files::{self, FileError},
    queue::Queue,
};

/// Enough for a site's `runs/` and `tasks/`, without wandering through a whole workspace.
const DEPTH: usize = 3;

#[derive(Debug, Clone)]
pub struct SavedQueue {
    /// Its path within the library, without `.json`.
    pub name: String,
    pub path: PathBuf,
}

/// By name. A folder that does not exist yet is empty.
pub fn saved_queues(folder: &Path) -> Result<Vec<SavedQueue>, FileError> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let walk = WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter();
    let mut saved = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let path = entry.map_err(|error| FileError::new(folder, error))?.into_path();
        if path.is_file() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            let name = path.strip_prefix(folder).unwrap_or(&path).with_extension("").to_string_lossy().into_owned();
            saved.push(SavedQueue { name, path });
        }
    }
    Ok(saved)
}

impl SavedQueue {
    pub fn read(&self) -> Result<Queue, FileError> {
        files::read_with(&self.path, Queue::parse)
    }

    /// Within its folder, and never over another file. Returns the new path.
    pub fn rename(&self, stem: &str) -> Result<PathBuf, FileError> {
        if stem.is_empty() || stem.starts_with('.') || stem.contains(['/', '\\']) {
            return Err(FileError::new(&self.path, "a name cannot be empty, begin with a dot or hold a slash"));
        }
        let new = self.path.with_file_name(format!("{stem}.json"));
        if new.exists() {
            return Err(FileError::new(&new, "a queue of this name exists"));
        }
        fs::rename(&self.path, &new).map(|()| new).map_err(|error| FileError::new(&self.path, error))
    }

    pub fn delete(&self) -> Result<(), FileError> {
        fs::remove_file(&self.path).map_err(|error| FileError::new(&self.path, error))
    }
}
