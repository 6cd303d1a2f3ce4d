//! This module works out from a run's journal what became of each of its steps.

use serde_json::Value;

use crate::{
    cell_kinds::ParsedRow,
    messages::{Entry, JournalLine, Outcome, StepRecord, StepState},
    steps::Step,
};

pub(super) fn replay(titles: Vec<(String, String)>, journal: &[JournalLine]) -> Vec<StepRecord> {
    let mut steps: Vec<_> =
        titles.into_iter().map(|(number, title)| StepRecord { number, title, ..Default::default() }).collect();
    let settle = |steps: &mut [StepRecord], state| {
        steps.iter_mut().filter(|step| step.state == StepState::Running).for_each(|step| step.state = state);
    };
    for JournalLine { at, entry } in journal {
        let from = |step: &usize| step.saturating_sub(1).min(steps.len());
        match entry {
            Entry::Sending { step, count, goal } => {
                let first = from(step);
                for (index, step) in steps[first..].iter_mut().take(*count).enumerate() {
                    step.state = StepState::Running;
                    step.goal = (index == 0).then(|| goal.clone());
                }
            }
            Entry::NotSent { .. } | Entry::Rejected { .. } => settle(&mut steps, StepState::NotRun),
            Entry::StepStarted { step } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    step.state = StepState::Running;
                    step.started_at = Some(at.clone());
                }
            }
            Entry::Retrying { step, retry, .. } => {
                steps.get_mut(step.wrapping_sub(1)).into_iter().for_each(|step| step.retries = *retry)
            }
            Entry::Outputs { step, outputs } => {
                steps.get_mut(step.wrapping_sub(1)).into_iter().for_each(|step| step.outputs.clone_from(outputs))
            }
            Entry::Waited { step, seconds } => {
                steps.get_mut(step.wrapping_sub(1)).into_iter().for_each(|step| step.waited_seconds = Some(*seconds))
            }
            Entry::StepEnded { step, state, seconds, signals } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    step.state = *state;
                    step.seconds = *seconds;
                    step.signals.clone_from(signals);
                }
            }
            Entry::SignalRead { steps: counts, signal, value, .. } => {
                for count in counts {
                    steps
                        .get_mut(count.wrapping_sub(1))
                        .into_iter()
                        .for_each(|step| _ = step.signals.insert(signal.clone(), value.clone()));
                }
            }
            Entry::Branched { step, decision, not_taken } => {
                steps.get_mut(step.wrapping_sub(1)).into_iter().for_each(|step| step.decision = Some(decision.clone()));
                steps
                    .get_mut(not_taken.clone())
                    .into_iter()
                    .flatten()
                    .for_each(|step| step.state = StepState::NotTaken);
            }
            Entry::ImageKept { step, age_seconds } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    step.image_age_seconds = Some(*age_seconds);
                }
            }
            Entry::Result { step, error, completed_steps, detected_position, detected_orientation, reply, .. } => {
                let first = from(step);
                let tasks = steps
                    .get(first)
                    .and_then(|step| step.goal.as_ref()?["tasks"].as_array().cloned())
                    .unwrap_or_default();
                // A batch has one result. Its error belongs to the step that it reached, and its pose to the last step
                // that used the camera.
                let reached = usize::try_from(*completed_steps).unwrap_or(0).min(tasks.len().saturating_sub(1));
                let looked = tasks
                    .iter()
                    .take(if error.is_empty() { tasks.len() } else { reached })
                    .rposition(|task| sent_step_is(task, |step| step.uses_camera()));
                if let Some(step) = steps.get_mut(first + reached) {
                    step.reply.clone_from(reply);
                    step.error = Some(error.clone()).filter(|error| !error.is_empty());
                }
                if let Some(step) = steps.get_mut(first + looked.unwrap_or(reached)) {
                    step.detected_position = detected_position.clone().unwrap_or_default();
                    step.detected_orientation = detected_orientation.clone().unwrap_or_default();
                }
            }
            Entry::Ended { outcome: Outcome::Unknown, .. } => settle(&mut steps, StepState::Unknown),
            Entry::Ended { .. } => settle(&mut steps, StepState::NotRun),
            _ => {}
        }
    }
    steps
}

/// Parses a step from a goal in the journal, and puts `question` to it. Returns false unless the step is built in.
pub(super) fn sent_step_is(task: &Value, question: impl Fn(&dyn Step) -> bool) -> bool {
    task.as_object().is_some_and(|task| ParsedRow::of(task).built_in().is_some_and(question))
}
