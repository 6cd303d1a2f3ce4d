//! A wait counts from its own start, from the end of an earlier step, or from a moment in the run that the plan
//! continues. This file works out which.

use foldhash::HashMap;
use serde::Serialize;

use super::{Plan, expand::Expanded, finding::Findings};
use crate::steps::{Problem, Runs};

/// A step's row, and its offset among that row's steps.
pub type RowAndOffset = (usize, usize);

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum CountsFrom {
    /// The end of this step of the plan.
    Step(usize),
    /// A moment in an earlier run, in milliseconds since 1970.
    Earlier(i64),
}

/// Where each mark and each kind of step was last seen, in the whole queue.
#[derive(Default)]
pub struct EarlierSteps {
    marks: HashMap<String, RowAndOffset>,
    kinds: HashMap<String, RowAndOffset>,
}

impl EarlierSteps {
    /// Notes a step. If it is a wait that names an earlier step, this returns that step's place.
    pub fn pass(&mut self, step: &Expanded, place: RowAndOffset) -> Option<RowAndOffset> {
        fn note(places: &mut HashMap<String, RowAndOffset>, name: &str, place: RowAndOffset) {
            match places.get_mut(name) {
                Some(known) => *known = place,
                None => _ = places.insert(name.to_owned(), place),
            }
        }
        let since = match step.task.step.runs() {
            Runs::AsWait { since: Some(name), .. } => self.marks.get(name).or(self.kinds.get(name)).copied(),
            _ => None,
        };
        for task in std::iter::once(&step.task).chain(&step.ends) {
            note(&mut self.kinds, task.kind_name(), place);
            task.mark.iter().for_each(|mark| note(&mut self.marks, mark, place));
        }
        since
    }
}

impl Plan {
    /// Works out what each wait counts from. `since` has, for each step, the place of the earlier step that it names,
    /// if any.
    pub(super) fn link_waits(&mut self, since: impl Iterator<Item = Option<RowAndOffset>>, findings: &mut Findings) {
        for (index, since) in since.enumerate() {
            if let Runs::AsWait { since: name, seconds } = self.steps[index].task.step.runs() {
                let in_plan = |place| self.steps.binary_search_by_key(&place, |step| (step.row, step.offset)).ok();
                // A plain wait counts from the step before it, so it starts afresh if that step is done again.
                let goes_on = index == 0 || name.is_some();
                let earlier = self.continued().filter(|_| goes_on).and_then(|run| run.clock_of(&self.steps[index]));
                let in_plan = since.and_then(in_plan).map(CountsFrom::Step);
                let counts_from = in_plan.or(earlier.map(|clock| CountsFrom::Earlier(clock.since)));
                let is_unsure = in_plan.is_none()
                    && earlier.and_then(|clock| clock.seconds_since_restart).is_some_and(|least| least < seconds);
                let problem = match name.filter(|_| counts_from.is_none()) {
                    Some(name) if since.is_none() => {
                        let message = format!("No earlier step has the mark or the type \"{name}\" to count from.");
                        Some(Problem::error("unknown-mark", message))
                    }
                    Some(_) => {
                        let message = "The step that this wait counts from is left out, so it waits its whole time.";
                        Some(Problem::warning("waits-in-full", message))
                    }
                    None if is_unsure => {
                        let message = "This wait began before a restart, so only the time of day tells how much of it is left. Check that this computer's clock is right, and has not been set since.";
                        Some(Problem::warning("clock-unchecked", message).for_a_person())
                    }
                    None => None,
                };
                let step = &mut self.steps[index];
                findings.add(Some(step.row), &mut Vec::from_iter(problem));
                step.counts_from = counts_from;
            }
        }
    }
}
