//! The store's own thread, so that neither Stop nor anything else waits for the disk.

use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use jiff::Timestamp;

use super::Input;
use crate::{
    robot::GoalId,
    store::{Entry, Store, Write},
};

#[derive(Default)]
pub struct Batch {
    pub writes: Vec<(Timestamp, Write)>,
    /// Goals that wait for these writes.
    pub goals: Vec<GoalId>,
}

/// Runs until every sender of batches is gone. Without a store, a goal is never cleared to leave.
pub fn spawn(mut store: Option<Store>, inputs: Sender<Input>) -> (Sender<Batch>, JoinHandle<()>) {
    let (batches, inbox) = crossbeam_channel::unbounded::<Batch>();
    let thread = thread::spawn(move || {
        while let Ok(mut batch) = inbox.recv() {
            // One commit for all that has piled up, since each commit waits for the disk.
            for more in inbox.try_iter() {
                batch.writes.extend(more.writes);
                batch.goals.extend(more.goals);
            }
            let written = match &mut store {
                Some(store) => store.write(&batch.writes).map_err(|error| error.to_string()),
                None if batch.goals.is_empty() => continue,
                None => Err("this command has no journal".into()),
            };
            let changes_history = batch.writes.iter().any(|(_, write)| {
                matches!(
                    write,
                    Write::Begin(_) | Write::Chat(_) | Write::Entry(_, Entry::Ended { .. } | Entry::Notes { .. })
                )
            });
            let news: Vec<Input> = match written {
                Ok(()) => batch
                    .goals
                    .into_iter()
                    .map(Input::Stored)
                    .chain(changes_history.then_some(Input::HistoryChanged))
                    .collect(),
                Err(error) => {
                    tracing::info!("the journal was not written: {error}");
                    vec![Input::StoreFailed(error)]
                }
            };
            news.into_iter().for_each(|input| _ = inputs.send(input));
            batch.writes.iter().for_each(|(_, write)| log(write));
        }
    });
    (batches, thread)
}

/// Only the outline of a run. The journal has the rest.
fn log(write: &Write) {
    match write {
        Write::Begin(run) => tracing::info!("run {} began, on the {} link", run.id, run.plan.target.link.name()),
        Write::Entry(run, entry @ (Entry::StopRequested | Entry::Ended { .. })) => {
            tracing::info!(run, "{}", serde_json::json!(entry))
        }
        _ => {}
    }
}
