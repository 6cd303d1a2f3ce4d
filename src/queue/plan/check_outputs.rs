//! This file sees that each test will have its value: from a signal, or from the very step that the queue has before it.

use super::{Plan, PlannedStep, earlier_steps::Latest, finding::Findings};
use crate::steps::{CheckValue, Problem};

impl Plan {
    /// `sources` has, for each step, the latest step before it that gives the output which it tests.
    pub(super) fn check_outputs<'a>(
        &self,
        sources: impl Iterator<Item = &'a Latest>,
        readable: usize,
        findings: &mut Findings,
    ) {
        for (index, (step, source)) in self.steps.iter().zip(sources).enumerate() {
            let test = step.task.step.tested_value();
            let problem = test.and_then(|test| self.fault_of_test(step, test, source, index < readable));
            problem.into_iter().for_each(|problem| findings.add_for(step, problem));
        }
    }

    /// `is_known` says whether all the steps before this one could be read.
    fn fault_of_test(&self, step: &PlannedStep, test: &CheckValue, source: &Latest, is_known: bool) -> Option<Problem> {
        let (cell, name) = (&self.target.cell, &test.value);
        let unknown = |message: String| Problem::error("unknown-output", message);
        let Some(unit) = cell.unit_of_value(name) else {
            let problem = unknown(format!("The cell has no output or signal \"{name}\"."));
            return Some(problem.suggesting_for("value", name, cell.values().map(|(own, _)| own)));
        };
        let kept = self.continued().into_iter().flat_map(|run| &run.outputs).filter(|it| it.name == *name);
        let is_there = |place| self.step_at(place).is_some() || kept.clone().any(|it| it.origin == place);
        Some(match test.wanted_text() {
            Some(text) if !unit.is_empty() => {
                Problem::error("wrong-type", format!("{name} is a number in {unit}, so it never equals \"{text}\"."))
            }
            _ if cell.signals.contains_key(name) || !(is_known || source.is_on_every_way) => return None,
            _ if source.places.is_empty() => unknown(format!("No earlier step gives {name}.")),
            _ if !source.is_on_every_way => unknown(format!("On one of the ways here, no earlier step gives {name}.")),
            _ if !source.places.iter().copied().all(is_there) => {
                unknown(format!("The step that gives {name} is left out."))
            }
            _ if step.on_failure.as_ref().is_some_and(|rule| rule.retries > 0) => Problem::error(
                "cannot-recover",
                format!("A retry would test the same {name} again. To measure again, use a repeat with until."),
            ),
            _ => return None,
        })
    }
}
