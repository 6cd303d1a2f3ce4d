//! The recorder writes to the store on its own thread, so that neither Stop nor anything else waits for the disk.
//!
//! What cannot be written is kept and tried again, so the record is whole once the disk is mended. A write that the
//! database can never take is dropped and reported, so that it holds up no other.

use crate::{
    messages::{Answer, Entry, Refusal},
    supervisor::{
        events::{Asker, Input},
        robot::GoalId,
        store::{Store, StoreError, Write},
    },
};
use std::{
    thread::{self, JoinHandle},
    time::Duration,
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use jiff::Timestamp;

const RETRY_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Batch {
    pub writes: Vec<(Timestamp, Write)>,
    /// Goals that wait for these writes.
    pub goals: Vec<GoalId>,
    /// Answers that wait for them.
    pub answers: Vec<(Asker, Answer)>,
    /// A reader who waits for all the writes so far. It goes on when this is dropped.
    pub reader: Option<Sender<()>>,
}

/// Starts the recorder, which runs until every sender of batches is gone. Without a store, no goal is ever sent.
pub fn spawn(store: Option<Store>, inputs: Sender<Input>) -> (Sender<Batch>, JoinHandle<()>) {
    let (batches, inbox) = crossbeam_channel::unbounded::<Batch>();
    let thread = thread::spawn(move || match store {
        Some(store) => Recorder { store, inputs, unwritten: Vec::new(), failure: None }.serve(&inbox),
        None => {
            for mut batch in inbox {
                if !batch.goals.is_empty() {
                    _ = inputs.send(Input::StoreFailed("this command has no journal".into()));
                }
                batch.answer(None, &inputs);
            }
        }
    });
    (batches, thread)
}

impl Batch {
    /// Sends the answers, or refusals if there is a failure.
    fn answer(&mut self, failure: Option<&StoreError>, inputs: &Sender<Input>) {
        for (asker, answer) in self.answers.drain(..) {
            let result = failure.map_or(Ok(answer), |error| Err(Refusal::NotStored { cause: error.to_string() }));
            _ = inputs.send(Input::LateAnswer(asker, result));
        }
    }
}

struct Recorder {
    store: Store,
    inputs: Sender<Input>,
    unwritten: Vec<Batch>,
    /// Why the last attempt failed, if it did.
    failure: Option<String>,
}

impl Recorder {
    fn serve(&mut self, inbox: &Receiver<Batch>) {
        loop {
            let first = match self.failure {
                Some(_) => inbox.recv_timeout(RETRY_PERIOD),
                None => inbox.recv().map_err(RecvTimeoutError::from),
            };
            let is_closing = matches!(first, Err(RecvTimeoutError::Disconnected));
            // All that has piled up goes into one commit, since each commit waits for the disk.
            self.unwritten.extend(first.into_iter().chain(inbox.try_iter()));
            match self.commit() {
                Ok(()) => self.release(),
                Err(error) => self.hold_back(&error),
            }
            if is_closing {
                return;
            }
        }
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        let writes: Vec<_> = self.unwritten.iter().flat_map(|batch| &batch.writes).collect();
        match self.store.write(writes.iter().copied()) {
            Ok(()) => {
                let written = self.unwritten.iter_mut().flat_map(|batch| batch.writes.drain(..));
                announce(written.map(|(_, write)| write), &self.inputs);
            }
            Err(StoreError::Rejected(..)) => self.write_one_by_one()?,
            Err(error) => return Err(error),
        }
        self.store.update_mark()
    }

    fn write_one_by_one(&mut self) -> Result<(), StoreError> {
        for index in 0..self.unwritten.len() {
            while let Some(write) = self.unwritten[index].writes.first() {
                let rejection = match self.store.write([write]) {
                    Err(error @ StoreError::Rejected(..)) => Some(error),
                    other => other.map(|()| None)?,
                };
                let (_, write) = self.unwritten[index].writes.remove(0);
                let Some(error) = rejection else {
                    announce([write], &self.inputs);
                    continue;
                };
                tracing::error!("a write was dropped: {error}");
                self.unwritten[index].answer(Some(&error), &self.inputs);
                // A run whose record has a gap must not go on.
                if !matches!(
                    write,
                    Write::Chat(_) | Write::Recording(..) | Write::Draft { .. } | Write::Entry(_, Entry::Notes { .. })
                ) {
                    self.fail(&error);
                }
            }
        }
        Ok(())
    }

    /// Releases the goals, answers and readers that were waiting for the writes.
    fn release(&mut self) {
        if self.failure.take().is_some() {
            self.store.set_behind(false);
            [Input::StoreMended, Input::HistoryChanged].into_iter().for_each(|input| _ = self.inputs.send(input));
        }
        for mut batch in self.unwritten.drain(..) {
            batch.goals.iter().for_each(|goal| _ = self.inputs.send(Input::Stored(*goal)));
            batch.answer(None, &self.inputs);
            drop(batch.reader);
        }
    }

    /// Keeps the writes for another try. Whatever was waiting for them is told of the failure at once.
    fn hold_back(&mut self, error: &StoreError) {
        self.fail(error);
        self.unwritten.iter_mut().for_each(|batch| batch.answer(Some(error), &self.inputs));
        let writes = self.unwritten.drain(..).flat_map(|batch| batch.writes).collect();
        self.unwritten.push(Batch { writes, ..Batch::default() });
    }

    /// The goals that wait are never sent, because the run has halted by the time that a retry succeeds.
    fn fail(&mut self, error: &StoreError) {
        self.unwritten.iter_mut().for_each(|batch| batch.goals.clear());
        self.store.set_behind(true);
        let error = error.to_string();
        if self.failure.replace(error.clone()).as_ref() != Some(&error) {
            tracing::info!("the journal was not written: {error}");
            _ = self.inputs.send(Input::StoreFailed(error));
        }
    }
}

fn announce(written: impl IntoIterator<Item = Write>, inputs: &Sender<Input>) {
    let changes_history = |write: &Write| {
        matches!(
            write,
            Write::Begin(_)
                | Write::Chat(_)
                | Write::Entry(
                    _,
                    Entry::Ended { .. }
                        | Entry::Corrected { .. }
                        | Entry::Notes { .. }
                        | Entry::Deviated { .. }
                        | Entry::Overstayed { .. }
                )
                | Write::Jobs { .. }
                | Write::SampleMoves(..)
        )
    };
    if written.into_iter().inspect(log).filter(changes_history).count() > 0 {
        _ = inputs.send(Input::HistoryChanged);
    }
}

/// Logs only the outline of a run. The journal has the rest.
fn log(write: &Write) {
    match write {
        Write::Begin(run) => tracing::info!("run {} began, on the {} link", run.id, run.plan.target.link.name()),
        Write::Entry(run, entry @ (Entry::StopRequested { .. } | Entry::Ended { .. })) => {
            tracing::info!(run, "{}", serde_json::json!(entry))
        }
        _ => {}
    }
}
