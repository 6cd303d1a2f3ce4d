//! A folded repeat shows each of its steps once, with what differs from round to round. This file works that out.
//!
//! A folded repeat is approved like any other row, so it must not hide a value that the cell will be sent.

use super::Plan;
use crate::{
    steps::{COMMENT, DISABLED, FieldKind, RawStep, Runs, Task, show_values, step_at},
    text, visible,
};
use std::{ops::Range, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

/// Past these limits, the row says that there is more and asks to be unfolded.
const MOST_ROUNDS_COMPARED: usize = 1000;
const MOST_BYTES_LISTED: usize = 1500;

#[derive(Debug, Clone)]
pub struct FoldedStep {
    /// Indices into the plan's steps. There are several for an errand, which is shown without its parts.
    pub steps: Range<usize>,
    /// What differs in the other rounds, if anything does.
    pub differences: Option<String>,
}

impl Plan {
    /// The steps that stand for a folded repeat: the first time that each of its written steps runs.
    pub fn folded(&self, row: usize) -> Vec<FoldedStep> {
        let mut shown: Vec<FoldedStep> = Vec::new();
        // For each written step, its place in `shown` and what it is in every round.
        let mut rounds: IndexMap<&[usize], (usize, Vec<&Arc<Task>>)> = IndexMap::new();
        let mut is_first_time = true;
        for step in self.steps_of(row) {
            let Some(place) = &self.steps[step].in_repeat else { continue };
            if place.part == 0 {
                let (_, tasks) = rounds.entry(&place.path).or_insert((shown.len(), Vec::new()));
                is_first_time = tasks.is_empty();
                tasks.push(&place.written);
            }
            let is_later_part = place.part > 0 && matches!(place.written.step.runs(), Runs::AsErrand(_));
            match shown.last_mut() {
                _ if !is_first_time => {}
                Some(errand) if is_later_part => errand.steps.end = step + 1,
                _ => shown.push(FoldedStep { steps: step..step + 1, differences: None }),
            }
        }
        for (index, tasks) in rounds.values() {
            // Only a repeat's own row says how often it runs.
            let times = (tasks.len() > 1 && !self.rows[row].is_repeat()).then(|| format!("{} times", tasks.len()));
            shown[*index].differences = self.differences(tasks).or(times);
        }
        shown
    }

    /// The heading of this step's round, the round's number and the number of rounds, if the step's row is a repeat.
    pub fn round_of(&self, step: usize) -> Option<(String, usize, usize)> {
        let step = self.steps.get(step)?;
        let (round, task) = (step.in_repeat.as_ref()?.round, self.rows[step.row].task_in(&self.target.cell)?);
        let Runs::AsRounds(repeat) = task.step.runs() else { return None };
        (round > 0).then(|| (visible::in_row(&repeat.heading(round)), round, repeat.rounds()))
    }

    /// The comment on a step within a repeat.
    pub fn inner_comment(&self, step: usize) -> Option<&str> {
        let place = self.steps[step].in_repeat.as_ref().filter(|place| place.part == 0 && place.protocol.is_none())?;
        step_at(&self.rows[self.steps[step].row].raw, &place.path)?.get(COMMENT)?.as_str()
    }

    fn differences(&self, tasks: &[&Arc<Task>]) -> Option<String> {
        let mut distinct = tasks.to_vec();
        let same_rules = |a: &Task, b: &Task| a.on_failure == b.on_failure && a.mark == b.mark;
        distinct.dedup_by(|a, b| a.fingerprint == b.fingerprint && same_rules(a, b));
        if distinct.len() == 1 {
            return None;
        }
        let compared = &tasks[..tasks.len().min(MOST_ROUNDS_COMPARED)];
        let mut listed =
            if compared.iter().all(|task| task.kind_name() == tasks[0].kind_name() && same_rules(task, tasks[0])) {
                self.differing_fields(compared)
            } else {
                let wordings = compared.iter().map(|task| task.wording(&self.surroundings(None, true)));
                wordings.map(|it| format!("{} ({})", it.title(), it.detail())).collect::<Vec<_>>().join("; ")
            };
        if listed.is_empty() && compared.len() == tasks.len() {
            return None;
        }
        if listed.len() > MOST_BYTES_LISTED || compared.len() < tasks.len() {
            listed.truncate(listed.floor_char_boundary(MOST_BYTES_LISTED));
            listed += " … Unfold the repeat to see the rest";
        }
        Some(visible::in_row(&format!("By round: {listed}")))
    }

    fn differing_fields(&self, tasks: &[&Arc<Task>]) -> String {
        let rounds: Vec<RawStep> = tasks.iter().map(|task| task.values()).collect();
        let names: IndexSet<&String> = rounds.iter().flat_map(RawStep::keys).collect();
        // The steps of a branch have lines of their own.
        let names = names.into_iter().filter(|name| tasks[0].field(name).is_none_or(|it| it.kind != FieldKind::Steps));
        let differing = names.filter(|name| rounds.iter().any(|it| it.get(*name) != rounds[0].get(*name)));
        let lists = differing.map(|name| {
            let field = tasks[0].field(name);
            let in_words = |round: &RawStep| match round.get(name) {
                None => "not set".into(),
                // Whole numbers stay numbers, so that a run of them is shown as a range.
                Some(value)
                    if value.is_u64() && field.is_none_or(|it| !matches!(it.kind, FieldKind::Number { .. })) =>
                {
                    value.clone()
                }
                Some(Value::String(words)) if field.is_some_and(|it| it.kind == FieldKind::Text) => {
                    format!("“{words}”").into()
                }
                Some(value) => field
                    .and_then(|it| it.value_in_words(value, &self.surroundings(None, true)))
                    .map_or(value.clone(), Value::from),
            };
            let values: Vec<Value> = rounds.iter().map(in_words).collect();
            format!("{} {}", field.map_or(name, |field| &field.label), show_values(&values))
        });
        lists.collect::<Vec<_>>().join(" · ")
    }

    /// A sentence for each written step of a repeat that is disabled, in all of its rounds or in some.
    pub fn dropped_steps(&self, row: usize) -> Vec<String> {
        let first = self.dropped.partition_point(|(own, _)| *own < row);
        let mut by_step: IndexMap<&[usize], Vec<&[usize]>> = IndexMap::new();
        for (_, dropped) in self.dropped[first..].iter().take_while(|(own, _)| *own == row) {
            by_step.entry(&dropped.path).or_default().push(&dropped.rounds);
        }
        let dotted = |numbers: &[usize], add: usize| {
            numbers.iter().map(|it| (it + add).to_string()).collect::<Vec<_>>().join(".")
        };
        let sentence = |(path, rounds): (&[usize], Vec<&[usize]>)| {
            let written = step_at(&self.queue.rows[row].raw, path);
            if written.is_some_and(|step| step.get(DISABLED) == Some(&Value::Bool(true))) {
                return format!("its step {} is disabled", dotted(path, 1));
            }
            let number =
                |round: &&[usize]| if let [only] = round { Value::from(*only) } else { dotted(round, 0).into() };
            let numbers = text::capped(show_values(&rounds.iter().map(number).collect::<Vec<_>>()), MOST_BYTES_LISTED);
            let noun = if rounds.len() == 1 { "round" } else { "rounds" };
            format!("its step {} is left out in {noun} {numbers}", dotted(path, 1))
        };
        by_step.into_iter().map(sentence).collect()
    }
}
