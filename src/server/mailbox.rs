//! A mailbox holds what waits to be sent to one client. The supervisor never waits for it, and a slow client gets the
//! newest state in place of those that it missed.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    messages::{Refusal, Update},
    wire::Frame,
};

const MOST_QUEUED: usize = 500;
/// A state keeps its plan and its chat in memory, so it costs far more than another message. The limit leaves room for
/// a state before the answer to each request that a client may have open.
const MOST_STATES: usize = 100;
const MOST_ENTRIES: usize = 10_000;

pub enum Outgoing {
    Update(Box<Update>),
    Ready(Frame),
}

impl Outgoing {
    fn is_state(&self) -> bool {
        matches!(self, Self::Update(update) if matches!(**update, Update::State { .. }))
    }
}

#[derive(Default)]
pub struct Mailbox {
    queued: Mutex<VecDeque<Outgoing>>,
    arrived: Notify,
    /// This is notified when the client has fallen too far behind. What does not fit is dropped.
    pub overflowed: Notify,
}

impl Mailbox {
    pub fn post(&self, mut update: Update) {
        let mut queued = self.queued.lock();
        // States of different runs are not merged, since a client reads journal entries together with the run that they
        // belong to.
        if let Some(Outgoing::Update(last)) = queued.back_mut()
            && let Update::State { snapshot: old, recorded: earlier, is_only_camera: was_only_camera } = &mut **last
            && let Update::State { snapshot, recorded, is_only_camera } = &mut update
            && old.runs().map(|run| run.id).eq(snapshot.runs().map(|run| run.id))
        {
            std::mem::swap(old, snapshot);
            *was_only_camera &= *is_only_camera;
            return if earlier.len() < MOST_ENTRIES { earlier.append(recorded) } else { self.overflowed.notify_one() };
        }
        self.add(&mut queued, Outgoing::Update(Box::new(update)));
    }

    /// Refuses a request that never reached the supervisor.
    pub fn refuse(&self, id: Option<u64>, refusal: Refusal) {
        self.add(&mut self.queued.lock(), Outgoing::Ready(crate::wire::refusal(id, refusal)));
    }

    fn add(&self, queued: &mut VecDeque<Outgoing>, outgoing: Outgoing) {
        let has_too_many_states =
            outgoing.is_state() && queued.iter().filter(|it| it.is_state()).count() >= MOST_STATES;
        if has_too_many_states || queued.len() >= MOST_QUEUED {
            return self.overflowed.notify_one();
        }
        queued.push_back(outgoing);
        self.arrived.notify_one();
    }

    pub fn try_take(&self) -> Option<Outgoing> {
        self.queued.lock().pop_front()
    }

    pub async fn wait_for_message(&self) {
        while self.queued.lock().is_empty() {
            self.arrived.notified().await;
        }
    }
}
