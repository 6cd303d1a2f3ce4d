//! This module keeps what steps return, and carries out the steps that test a value: a `check`, and the test
//! that chooses a branch.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Entry, StepState},
    project::{DETECTION_OUTPUTS, Output},
    queue::{Branch, Decision},
    steps::CHECK_FAILED,
    supervisor::robot::GoalResult,
};

impl Run {
    pub(super) fn inherit_outputs_and_decisions(&mut self, shared: &mut Shared) {
        let plan = self.progress.plan.clone();
        for decision in &plan.earlier_decisions {
            self.progress.decisions.push(decision.clone());
            self.record(shared, Entry::Branched { step: 0, decision: decision.clone(), not_taken: 0..0 });
        }
        // A step that is to run again has no value until it has, even if it is then skipped.
        let outputs = plan.continued().into_iter().flat_map(|run| &run.outputs);
        self.progress.outputs = outputs.filter(|output| plan.step_at(output.origin).is_none()).cloned().collect();
        if !self.progress.outputs.is_empty() {
            self.record(shared, Entry::Outputs { step: 0, outputs: self.progress.outputs.clone() });
        }
    }

    /// The goal of these steps has succeeded. An orchestrator reports only what the last of them detected.
    pub(super) fn keep_outputs(&mut self, steps: Range<usize>, result: &GoalResult, shared: &mut Shared) {
        let planned = &self.progress.plan.steps;
        let (step, mut outputs) = match steps.clone().rfind(|step| planned[*step].task.step.uses_camera()) {
            Some(step) => {
                let along = |axis: usize| *result.detection.as_ref()?.position.get(axis)?;
                let output = |(axis, name): (usize, &str)| Output {
                    name: name.into(),
                    value: along(axis).into(),
                    unit: "m".into(),
                    ..Output::default()
                };
                (step, DETECTION_OUTPUTS.into_iter().enumerate().map(output).collect())
            }
            None => (steps.start, result.outputs.clone()),
        };
        outputs.iter_mut().for_each(|output| output.origin = (planned[step].row, planned[step].offset));
        // A missing value is news only if it must keep an older one from being tested.
        let is_news =
            |new: &Output| !new.value.is_null() || self.progress.outputs.iter().any(|old| old.name == new.name);
        if outputs.iter().any(is_news) {
            Output::merge(&mut self.progress.outputs, &outputs);
            self.record(shared, Entry::Outputs { step: step + 1, outputs });
        }
    }

    pub(super) fn begin_test(&mut self, shared: &mut Shared, now: Instant) {
        let (step, plan) = (self.progress.completed, self.progress.plan.clone());
        self.begin_steps(step..step + 1, shared, now);
        let Some(test) = plan.steps[step].task.step.tested_value() else {
            let holds =
                plan.settled_outcome(step, |branch| self.progress.decisions.iter().any(|it| it.branch == branch));
            return self.take_branch(
                holds.expect("a test without a value follows an earlier branch"),
                None,
                shared,
                now,
            );
        };
        match plan.target.cell.signals.get(&test.value) {
            Some(signal) => {
                let request = shared.ask_for_reading(&test.value);
                self.enter(Phase::AwaitingValue {
                    request,
                    until: now + Duration::from_secs_f64(signal.stale_seconds),
                });
            }
            None => self.judge(self.progress.outputs.iter().find(|it| it.name == test.value).cloned(), shared, now),
        }
    }

    /// A reading of this signal has come since this request.
    pub(super) fn signal_is_fresh(&mut self, name: &str, answered: u64, shared: &mut Shared, now: Instant) {
        self.go_on_if_read(shared, now);
        if matches!(self.phase, Phase::AwaitingValue { request, .. } if request == answered) {
            let unit = self.progress.plan.target.cell.unit_of_value(name).unwrap_or_default().to_owned();
            let reading = shared.cell.live_reading(name).map(|reading| Output {
                name: name.into(),
                value: reading.text.clone().map_or(reading.value.into(), Into::into),
                constant: reading.value.filter(|_| reading.text.is_some()),
                unit,
                origin: Default::default(),
            });
            self.judge(reading, shared, now);
        }
    }

    /// Ends the test that is under way. A value that cannot be tested chooses no branch and is not `CHECK_FAILED`, so the
    /// run halts.
    pub(super) fn judge(&mut self, value: Option<Output>, shared: &mut Shared, now: Instant) {
        let (step, task) = (self.progress.completed, self.task().clone());
        let Some(check) = task.step.tested_value() else { return };
        let error = match value.and_then(|value| Some((check.allows(&value)?, value))) {
            None => format!(
                "There is no value of {} that can be tested. It is missing, stale, or not of the kind that the test needs.",
                check.value
            ),
            Some((holds, value)) if self.progress.plan.steps[step].fork.is_some() => {
                return self.take_branch(holds, Some(value), shared, now);
            }
            Some((passed, value)) => {
                let error = format!(
                    "{CHECK_FAILED}: {} is {}, not {}.",
                    check.value,
                    value.value_in_words(),
                    check.bound_in_words(&value.unit)
                );
                self.record(shared, Entry::Checked { step: step + 1, value, passed });
                if passed {
                    // The step ends at the next tick, so that many checks in a row do not nest their calls.
                    return self.enter(Phase::Waiting { until: now });
                }
                error
            }
        };
        self.close_steps(step..step + 1, StepState::Failed, shared, now);
        self.step_failed(step, error, shared, now);
    }

    /// The choice and the end of the test's step are recorded together, so a run that breaks off has both or neither.
    fn take_branch(&mut self, holds: bool, value: Option<Output>, shared: &mut Shared, now: Instant) {
        let step = self.progress.completed;
        let fork = **self.progress.plan.steps[step].fork.as_ref().expect("only a test chooses a branch");
        let (decision, not_taken) =
            (Decision { branch: Branch { fork: fork.number, holds }, value }, fork.steps(step, !holds));
        Arc::make_mut(&mut self.progress.steps)[not_taken.clone()]
            .iter_mut()
            .for_each(|it| it.state = StepState::NotTaken);
        self.clocks.running.retain(|wait, _| !not_taken.contains(wait));
        self.progress.decisions.push(decision.clone());
        self.record(shared, Entry::Branched { step: step + 1, decision, not_taken });
        self.complete_up_to(step + 1, shared, now);
        // The run goes on at the next tick, so that many tests in a row do not nest their calls.
        self.progress.current = self.progress.completed..self.progress.completed;
        self.enter(Phase::Reading { until: now });
    }
}
