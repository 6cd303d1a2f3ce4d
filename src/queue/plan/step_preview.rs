//! A `StepPreview` is what is known before a run of where one step takes the arm, and of what it touches.

use crate::{
    cell::{Arm, Cell},
    motion::{Contact, contacts, frames},
    steps::Problem,
};
use std::sync::Arc;

/// Solving a move takes up to a millisecond, and the plan is made again on every edit.
pub(super) const MAX_SOLVED_MOVES: usize = 2000;

pub type Angles = Arc<[f64]>;

#[derive(Debug, Clone, Default)]
pub struct StepPreview {
    /// Joints that the step is known to pass through, in order.
    pub path: Vec<Angles>,
    /// Whether `path` is the exact path. Otherwise the cell's planner chooses how to move between its points.
    pub is_straight: bool,
    pub end: Option<Angles>,
    pub tip: Option<[f64; 3]>,
    pub contacts: Vec<Contact>,
    /// Each continuous joint that turns, and by how many degrees. It is set only for a declared move whose
    /// way is known.
    pub turns: Option<Vec<(usize, f64)>>,
    pub(super) problems: Vec<Problem>,
}

impl StepPreview {
    /// Adds the preview of the same step from another start. What the two disagree on is not known.
    pub(super) fn join(&mut self, other: &Self) {
        self.problems.extend_from_slice(&other.problems);
        self.contacts.extend_from_slice(&other.contacts);
        self.is_straight &= other.is_straight;
        self.turns.take_if(|turns| Some(&*turns) != other.turns.as_ref());
        if self.path != other.path {
            self.path = Vec::from_iter(self.end.clone().filter(|_| self.end == other.end));
        }
        if self.end != other.end {
            (self.end, self.tip) = (None, None);
        }
    }

    pub(super) fn check(&mut self, cell: &Cell, arm: &Arm, joints: &[f64], place: &str) {
        contacts(arm, &frames(arm, joints), &cell.scene).into_iter().for_each(|it| self.note_contact(it, place));
    }

    /// Records a contact, and warns of the first link to touch each obstacle.
    pub(super) fn note_contact(&mut self, contact: Contact, place: &str) {
        if self.contacts.iter().all(|known| known.obstacle != contact.obstacle) {
            let message = format!("{place}, {} touches {}.", contact.link, contact.obstacle);
            self.problems.push(Problem::warning("collision", message));
        }
        if !self.contacts.contains(&contact) {
            self.contacts.push(contact);
        }
    }
}
