//! This module lists, reads, saves, renames and deletes the saved queues in the library's folders.
//!
//! Clients name a queue, and the name is looked up in the folder's listing. So no name can lead out of the folder.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use walkdir::WalkDir;

use crate::{
    files::{self, FileError},
    messages::{QueueSummary, Refusal, SavedQueue},
    queue::{Library, Plan, Queue, Scope, Target},
    sheet::Sheet,
};

/// How deep to look for queues: enough for a site's `runs/` and `tasks/`, but not for a whole workspace.
const DEPTH: usize = 3;

/// Gives each queue's name and path. If several folders have a name, each of those queues gets its folder's name in
/// front, so that a call of the bare name cannot run the wrong one.
pub(super) fn names_and_paths(folders: &[PathBuf]) -> Result<Vec<(String, PathBuf)>, FileError> {
    let listings = folders.iter().map(|folder| in_folder(folder)).collect::<Result<Vec<_>, _>>()?;
    let mut counts = HashMap::<&str, usize>::new();
    listings.iter().flatten().for_each(|(name, _)| *counts.entry(name).or_default() += 1);
    let mut all = IndexMap::new();
    for (folder, listing) in folders.iter().zip(&listings) {
        let qualified = |name: &str| format!("{}/{name}", folder.file_name().unwrap_or_default().to_string_lossy());
        for (name, path) in listing {
            let mut name = if counts[name.as_str()] > 1 { qualified(name) } else { name.clone() };
            while all.contains_key(&name) {
                name = qualified(&name);
            }
            all.insert(name, path.clone());
        }
    }
    Ok(all.into_iter().collect())
}

/// The queues are sorted by name. A folder that does not exist yet is empty.
fn in_folder(folder: &Path) -> Result<Vec<(String, PathBuf)>, FileError> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let walk = WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter();
    let mut saved = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let path = entry.map_err(|error| FileError::new(folder, error))?.into_path();
        if path.is_file() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            // A name has slashes on every system, since a protocol that calls another may be used on any.
            let name = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
            let name = name.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            saved.push((name, path));
        }
    }
    Ok(saved)
}

/// Reads the text of every saved queue, for steps to call. A folder that cannot be listed has none.
pub fn read_library(folders: &[PathBuf]) -> Library {
    let saved = names_and_paths(folders).inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
    saved.into_iter().map(|(name, path)| (name, files::read_text(&path).map_err(|error| error.cause))).collect()
}

pub fn list(folders: &[PathBuf], target: &Target) -> Result<Vec<SavedQueue>, FileError> {
    let summary = |path: &Path| {
        let queue = read(path)?;
        let plan = Plan::new(Arc::new(queue.clone()), target.clone(), Scope::default());
        Ok(QueueSummary {
            rows: queue.rows.len(),
            steps: plan.digest.map(|_| plan.steps.len()),
            parameters: queue.parameters().unwrap_or_default().into_keys().collect(),
            sheet: sheet_beside(path).filter(|_| queue.is_protocol()),
            run_name: queue.name,
            start_tool: queue.start_tool,
        })
    };
    let saved = names_and_paths(folders)?.into_iter();
    Ok(saved.map(|(name, path)| SavedQueue { name, summary: summary(&path), path }).collect())
}

pub fn find(folders: &[PathBuf], name: &str) -> Result<PathBuf, Refusal> {
    let found = names_and_paths(folders)?.into_iter().find(|(own, _)| own == name);
    found.map(|(_, path)| path).ok_or_else(|| Refusal::NoSuchQueue { name: name.into() })
}

pub fn read(path: &Path) -> Result<Queue, FileError> {
    files::read_with(path, Queue::parse)
}

fn sheet_beside(queue: &Path) -> Option<PathBuf> {
    ["xlsx", "csv", "tsv"].into_iter().map(|extension| queue.with_extension(extension)).find(|sheet| sheet.is_file())
}

pub fn read_sheet(queue: &Path) -> Result<Sheet, FileError> {
    Sheet::read(&sheet_beside(queue).ok_or_else(|| FileError::new(queue, "no sheet of the same name lies beside it"))?)
}

/// The name of a new queue's file. On Windows a colon would name another drive.
fn file_name(stem: &str, place: &Path) -> Result<String, FileError> {
    if stem.is_empty() || stem.starts_with('.') || stem.contains(['/', '\\', ':']) {
        return Err(FileError::new(place, "a name cannot be empty, begin with a dot or hold a slash or a colon"));
    }
    // What is written to such a name goes to a device, whatever its extension.
    let device = regex::Regex::new(r"(?i)^(con|prn|aux|nul|(com|lpt)\d) *(\.|$)").expect("a fixed pattern");
    if cfg!(windows) && device.is_match(stem) {
        return Err(FileError::new(place, format!("Windows keeps the name {stem} for a device")));
    }
    Ok(format!("{stem}.json"))
}

/// Saves over the queue of this name, or as a new file at the top of the first folder. Returns the path.
pub fn save(folders: &[PathBuf], name: &str, queue: &Queue, replaces: bool) -> Result<PathBuf, FileError> {
    let path = find(folders, name).or_else(|_| file_name(name, &folders[0]).map(|file| folders[0].join(file)))?;
    if path.exists() && !replaces {
        return Err(FileError::new(&path, "a queue of this name exists"));
    }
    files::write_atomically(&path, queue.to_text()).map(|()| path)
}

/// Renames a queue within its folder, never over another file, and returns the new path.
pub fn rename(path: &Path, stem: &str) -> Result<PathBuf, FileError> {
    let new = path.with_file_name(file_name(stem, path)?);
    if new.exists() {
        return Err(FileError::new(&new, "a queue of this name exists"));
    }
    fs::rename(path, &new).map(|()| new).map_err(|error| FileError::new(path, error))
}

pub fn delete(path: PathBuf) -> Result<PathBuf, FileError> {
    fs::remove_file(&path).map_err(|error| FileError::new(&path, error)).map(|()| path)
}

/// Names whatever uses a pose: the cell's settings, the queue of `plan`, and the saved queues.
pub fn users_of(pose: &str, plan: &Plan, folders: &[PathBuf]) -> Result<Vec<String>, FileError> {
    let (mut queues, mut unread) = (vec![(plan.queue.clone(), "the open queue".to_owned())], Vec::new());
    for (name, path) in names_and_paths(folders)? {
        match read(&path) {
            Ok(queue) => queues.push((Arc::new(queue), name)),
            Err(_) => unread.push(format!("perhaps {name} (which cannot be read)")),
        }
    }
    let mut users = Vec::from_iter(plan.target.cell.relies_on(pose).then(|| "the cell's own settings".to_owned()));
    for (queue, name) in queues.into_iter().filter(|(queue, _)| plan.poses_of(queue).contains_key(pose)) {
        users.push(if queue.poses.contains_key(pose) { format!("{name} (which has its own copy)") } else { name });
    }
    Ok([users, unread].concat())
}
