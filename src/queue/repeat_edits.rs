//! These edits change one step that is written inside a repeat. Each applies to that step in every round.

use super::{Edit, Plan, Row};
use crate::steps::{DISABLED, RawStep, Repeat};
use std::sync::Arc;

use serde_json::Value;

pub struct WrittenStep {
    row: Arc<Row>,
    /// The index in the repeat's `tasks`, followed by those in any repeats within it.
    path: Arc<[usize]>,
    /// The step with the values of the chosen round filled in.
    pub filled_in: RawStep,
}

impl Plan {
    /// Finds where this step of the plan is written in a repeat. Returns None if it is in no repeat, if a placeholder
    /// stands for it, or if it is one of a rack step's moves.
    pub fn written_step(&self, step: usize) -> Option<WrittenStep> {
        let (step, row) = (&self.steps[step], &self.queue.rows[self.steps[step].row]);
        let place =
            step.in_repeat.as_ref().filter(|place| Arc::ptr_eq(&place.written, &step.task) || step.is_broken())?;
        Repeat::step_at(&row.raw, &place.path)?;
        Some(WrittenStep { row: row.clone(), path: place.path.clone(), filled_in: step.task.values() })
    }
}

impl WrittenStep {
    pub fn removed(&self) -> Edit {
        self.change(|steps, index| _ = steps.remove(index))
    }

    pub fn disabled(&self) -> Edit {
        self.change(|steps, index| steps[index][DISABLED] = true.into())
    }

    pub fn duplicated(&self) -> Edit {
        self.change(|steps, index| steps.insert(index, steps[index].clone()))
    }

    pub fn followed_by(&self, new: Vec<RawStep>) -> Edit {
        self.change(|steps, index| _ = steps.splice(index + 1..index + 1, new.into_iter().map(Value::Object)))
    }

    /// Makes the edit that `change` describes. `change` is given the list that holds the step, and the
    /// step's index in it.
    fn change(&self, change: impl FnOnce(&mut Vec<Value>, usize)) -> Edit {
        let mut tasks = self.row.raw[Repeat::BODY].clone();
        let (index, outer) = self.path.split_last().expect("a step in a repeat has a path");
        let list = outer.iter().fold(&mut tasks, |list, index| &mut list[*index][Repeat::BODY]);
        change(list.as_array_mut().expect("`step_at` found the step in this list"), *index);
        Edit::SetFields { rows: [self.row.id].into(), fields: vec![(Repeat::BODY.into(), tasks)] }
    }
}
