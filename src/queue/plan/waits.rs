//! A wait counts from its own start, from the end of an earlier step, or from a moment in the run that the plan
//! continues. This file works out which.

use serde::Serialize;

use super::{Plan, earlier_steps::Latest, finding::Findings};
use crate::steps::{Problem, Runs};

/// A wait counts from the last of these that the run passes, and otherwise from its own start.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct CountsFrom {
    /// A moment in an earlier run, in milliseconds since 1970.
    pub earlier: Option<i64>,
    /// The ends of these steps of the plan. There are several only after a fork.
    pub steps: Vec<usize>,
}

impl Plan {
    /// Works out what each wait counts from. `named` has, for each step, the earlier step that it names.
    pub(super) fn link_waits<'a>(
        &mut self,
        named: impl Iterator<Item = &'a Latest>,
        readable: usize,
        findings: &mut Findings,
    ) {
        for (index, named) in named.enumerate() {
            let Runs::AsWait { since: name, seconds, .. } = self.steps[index].task.step.runs() else { continue };
            let steps = Vec::from_iter(named.places.iter().filter_map(|place| self.step_at(*place)));
            // A plain wait counts from the step before it, so it starts afresh if that step is done again.
            let is_left_out = steps.len() < named.places.len();
            let goes_on = is_left_out || (index == 0 && name.is_none());
            let earlier = self.continued().filter(|_| goes_on).and_then(|run| run.clock_of(&self.steps[index]));
            let problem = match name {
                Some(name) if !named.is_on_every_way => (index < readable).then(|| named.lack_of(name)),
                Some(_) if is_left_out && earlier.is_none() => {
                    let message = "The step that this wait counts from is left out, so it waits its whole time.";
                    Some(Problem::warning("waits-in-full", message))
                }
                _ if earlier.and_then(|clock| clock.seconds_since_restart).is_some_and(|least| least < seconds) => {
                    let message = "This wait began before a restart, so only the time of day tells how much of it is left. Check that this computer's clock is right, and has not been set since.";
                    Some(Problem::warning("clock-unchecked", message).for_a_person())
                }
                _ => None,
            };
            problem.into_iter().for_each(|problem| findings.add_for(&self.steps[index], problem));
            self.steps[index].counts_from = CountsFrom { earlier: earlier.map(|clock| clock.since), steps };
        }
    }
}
