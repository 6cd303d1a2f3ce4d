//! The parts of the core do no I/O. They put what they want done, recorded or shown into the outbox.

use super::{events::Effect, robot::RobotRequest, store::Write};
use crate::messages::{CellAndLink, Entry};

pub struct Outbox {
    cell_and_link: CellAndLink,
    effects: Vec<Effect>,
    notice: Option<String>,
}

impl Outbox {
    pub fn new(cell_and_link: CellAndLink) -> Self {
        Self { cell_and_link, effects: Vec::new(), notice: None }
    }

    /// The cell and the link that the records are about.
    pub fn cell_and_link(&self) -> CellAndLink {
        self.cell_and_link.clone()
    }

    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn ask_robot(&mut self, request: RobotRequest) {
        self.push(Effect::Robot(request));
    }

    pub fn write(&mut self, write: Write) {
        self.push(Effect::Write(write));
    }

    /// Adds an entry that belongs to no run to the journal.
    pub fn record(&mut self, entry: Entry) {
        self.write(Write::Entry(None, entry));
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// Shows the operator a notice, in place of the one before. It stays until their next command.
    pub fn notify(&mut self, notice: impl ToString) {
        self.notice = Some(notice.to_string());
    }

    pub fn add_to_notice(&mut self, sentence: &str) {
        self.notice = Some(self.notice.take().map_or_else(|| sentence.into(), |notice| format!("{notice} {sentence}")));
    }

    pub fn clear_notice(&mut self) {
        self.notice = None;
    }
}
