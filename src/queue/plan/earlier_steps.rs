//! A wait can count from an earlier step, and a test reads an earlier step's output. This file finds that step.

use foldhash::HashMap;

use super::expand::Expanded;
use crate::steps::{Problem, Runs};

/// A step's row, and its offset among that row's steps.
pub type RowAndOffset = (usize, usize);

/// The latest step with some name. After a fork, there may be one for each way.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Latest {
    pub places: Vec<RowAndOffset>,
    /// Whether no way lacks such a step.
    pub is_on_every_way: bool,
}

impl Latest {
    /// The error for a step that counts from this name, if some way lacks it.
    pub fn lack_of(&self, name: &str) -> Problem {
        let way = if self.places.is_empty() { "No" } else { "On one of the ways here, no" };
        Problem::error("unknown-mark", format!("{way} earlier step has the mark or the type \"{name}\" to count from."))
    }
}

#[derive(Clone, Default)]
struct ByName(HashMap<String, Latest>);

impl ByName {
    fn note(&mut self, name: &str, place: RowAndOffset) {
        let latest = match self.0.get_mut(name) {
            Some(latest) => latest,
            None => self.0.entry(name.to_owned()).or_default(),
        };
        latest.places.clear();
        latest.places.push(place);
        latest.is_on_every_way = true;
    }

    fn join(&mut self, other: Self) {
        for (name, latest) in &mut self.0 {
            latest.is_on_every_way &= other.0.get(name).is_some_and(|it| it.is_on_every_way);
        }
        for (name, Latest { places, .. }) in other.0 {
            let own = &mut self.0.entry(name).or_default().places;
            if *own != places {
                own.extend(places);
                own.sort();
                own.dedup();
            }
        }
    }
}

/// Where each mark, each kind of step and each output was last seen, in the whole queue.
#[derive(Clone, Default)]
pub struct EarlierSteps {
    marks: ByName,
    kinds: ByName,
    outputs: ByName,
}

impl EarlierSteps {
    fn named(&self, name: &str) -> Option<&Latest> {
        self.marks.0.get(name).or(self.kinds.0.get(name))
    }

    /// The step from which this one's deadline counts. It must not have been passed yet.
    pub fn origin_of_deadline(&self, step: &Expanded) -> Latest {
        step.deadline.as_ref().and_then(|within| self.named(&within.since)).cloned().unwrap_or_default()
    }

    /// Notes a step. If it is a wait that names an earlier step, or a test of an output, this returns that earlier step.
    pub fn pass(&mut self, step: &Expanded, place: RowAndOffset) -> Latest {
        let latest = match step.task.step.runs() {
            Runs::AsWait { since: Some(name), .. } => self.named(name),
            _ => step.task.step.tested_value().and_then(|test| self.outputs.0.get(&test.value)),
        };
        let latest = latest.cloned().unwrap_or_default();
        step.task.step.output_names().for_each(|name| self.outputs.note(name, place));
        for task in std::iter::once(&step.task).chain(&step.ends) {
            self.kinds.note(task.kind_name(), place);
            task.mark.iter().for_each(|mark| self.marks.note(mark, place));
        }
        latest
    }

    pub fn join(&mut self, other: Self) {
        self.marks.join(other.marks);
        self.kinds.join(other.kinds);
        self.outputs.join(other.outputs);
    }
}
