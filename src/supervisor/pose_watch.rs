//! This module notices when the pose registry's file changes, whoever changed it.

use super::events::Input;
use crate::cell::read_poses;
use std::{fs, path::PathBuf, thread, time::Duration};

use crossbeam_channel::{RecvTimeoutError, Sender};

/// The file is polled, since sites keep it on network disks, which send no notifications.
const PERIOD: Duration = Duration::from_millis(200);

/// Watches the file until the returned sender is dropped.
pub fn spawn(path: PathBuf, inputs: Sender<Input>) -> Sender<()> {
    let (guard, closed) = crossbeam_channel::bounded(0);
    thread::spawn(move || {
        let stamp = || Some(fs::metadata(&path).ok().map(|file| (file.modified().ok(), file.len())));
        let (mut read, mut seen) = (None, None);
        while closed.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
            // The robot's software writes the file in place, so the file is read only once it has stopped changing.
            if std::mem::replace(&mut seen, stamp()) == seen && read != seen {
                read = seen;
                _ = inputs.send(Input::Poses(read_poses(&path)));
            }
        }
    });
    guard
}
