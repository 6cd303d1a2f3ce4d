//! A worker thread checks and previews plans, so that the supervisor's loop is always free for Stop.

use std::{sync::Arc, thread, time::Duration};

use crossbeam_channel::{RecvTimeoutError, Sender};

use crate::{
    queue::Plan,
    supervisor::events::{Input, Work, WorkResult},
};

const TIDY_PERIOD: Duration = Duration::from_secs(1);

/// Starts the worker thread, which runs until the returned sender is dropped.
pub fn spawn(inputs: Sender<Input>) -> Sender<Work> {
    let (sender, inbox) = crossbeam_channel::unbounded::<Work>();
    thread::spawn(move || {
        // Freeing a long plan takes a while, so this thread keeps the last reference to each, and frees it off the
        // loop.
        let mut made: Vec<Arc<Plan>> = Vec::new();
        loop {
            let first = if made.len() > 1 { inbox.recv_timeout(TIDY_PERIOD) } else { inbox.recv().map_err(Into::into) };
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            // Only the latest work matters, as after several quick edits.
            if let Some(result) = first.into_iter().chain(inbox.try_iter()).last().map(Work::run) {
                if let Input::Worked(_, WorkResult::Checked(plan)) = &result {
                    made.push(plan.clone());
                }
                _ = inputs.send(result);
            }
            made.retain(|plan| Arc::strong_count(plan) > 1);
        }
    });
    sender
}
