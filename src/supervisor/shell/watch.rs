//! This module notices when the pose registry or a saved queue changes, whoever changed it.
//!
//! The files are polled, since sites keep them on network disks, which send no notifications.

use std::{
    borrow::Borrow,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use crossbeam_channel::{RecvTimeoutError, Sender};

use super::library;
use crate::{cell::read_poses, supervisor::events::Input};

/// Watches the registry until the returned sender is dropped.
pub fn poses(path: PathBuf, inputs: Sender<Input>) -> Sender<()> {
    spawn(path, Duration::from_millis(200), stamp, move |path| _ = inputs.send(Input::Poses(read_poses(path))))
}

/// Watches the library's folder until the returned sender is dropped.
pub fn library(folders: Vec<PathBuf>, inputs: Sender<Input>) -> Sender<()> {
    let stamps = |folders: &Vec<PathBuf>| {
        let files = library::names_and_paths(folders).unwrap_or_default();
        files.into_iter().map(|(name, path)| (name, stamp(&path))).collect::<Vec<_>>()
    };
    let read = move |folders: &Vec<PathBuf>| _ = inputs.send(Input::Library(library::read_library(folders)));
    spawn(folders, Duration::from_millis(500), stamps, read)
}

fn stamp(path: &Path) -> Option<(Option<SystemTime>, u64)> {
    fs::metadata(path).ok().map(|file| (file.modified().ok(), file.len()))
}

fn spawn<P: Borrow<Q> + Send + 'static, Q: ?Sized, S: Clone + PartialEq>(
    watched: P,
    period: Duration,
    stamp: impl Fn(&Q) -> S + Send + 'static,
    read: impl Fn(&Q) + Send + 'static,
) -> Sender<()> {
    let (guard, closed) = crossbeam_channel::bounded(0);
    thread::spawn(move || {
        let (mut last_read, mut seen) = (None, None);
        while closed.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            // Other programs write a file in place, so it is read only once it has stopped changing.
            if seen.replace(stamp(watched.borrow())) == seen && last_read != seen {
                last_read.clone_from(&seen);
                read(watched.borrow());
            }
        }
    });
    guard
}
