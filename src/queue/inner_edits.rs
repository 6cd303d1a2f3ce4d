//! These edits change the steps that are written inside a repeat, a branch or a group. Each applies in every round.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Edit, Plan, Row, RowId};
use crate::steps::{DISABLED, RawStep, Runs, STEP_LISTS, list_with, step_at};

/// A place in one of the lists of steps within a row.
#[derive(Debug, Clone)]
pub struct InnerPlace {
    row: Arc<Row>,
    /// The list and the index at each level, from the row inward.
    path: Vec<(&'static str, usize)>,
}

#[derive(Debug, Clone)]
pub struct WrittenStep {
    pub place: InnerPlace,
    /// The step with the values of the chosen round filled in.
    pub filled_in: RawStep,
}

impl Plan {
    /// Finds where this step of the plan is written within its row. Returns None if it is the row itself, if a placeholder
    /// stands for it, or if it is one of several parts. `is_whole` says that it stands for all the parts of an errand.
    pub fn written_step(&self, step: usize, is_whole: bool) -> Option<WrittenStep> {
        let planned = &self.steps[step];
        let written = &planned.in_repeat.as_ref()?.written;
        let is_itself = Arc::ptr_eq(written, &planned.task) || matches!(written.step.runs(), Runs::AsBranches(_));
        let place = self
            .inner_place(step)
            .filter(|it| !it.path.is_empty() && (is_whole || is_itself || planned.is_broken()))?;
        Some(WrittenStep { place, filled_in: written.values() })
    }

    /// The place just before the written step that this one comes from.
    fn inner_place(&self, step: usize) -> Option<InnerPlace> {
        let row = &self.queue.rows[self.steps[step].row];
        let path = self.steps[step].in_repeat.as_ref().map_or(&[][..], |it| &it.path);
        step_at(&row.raw, path)?;
        let path = (0..path.len()).map(|depth| list_with(step_at(&row.raw, &path[..depth])?, path[depth]));
        Some(InnerPlace { row: row.clone(), path: path.collect::<Option<_>>()? })
    }

    /// The place at the top of one list of the `if` whose test this step is.
    pub fn top_of_branch(&self, test: usize, list: &'static str) -> Option<InnerPlace> {
        let mut place = self.inner_place(test)?;
        place.path.push((list, 0));
        Some(place)
    }
}

impl InnerPlace {
    pub fn after(mut self) -> Self {
        self.path.last_mut().into_iter().for_each(|(_, index)| *index += 1);
        self
    }

    pub fn row(&self) -> RowId {
        self.row.id
    }

    pub fn with_steps(&self, new: Vec<RawStep>) -> Edit {
        self.change(|steps, index| _ = steps.splice(index..index, new.into_iter().map(Value::Object)))
    }

    /// Makes the edit that `change` describes. `change` is given the list, and this place's index in it.
    fn change(&self, change: impl FnOnce(&mut Vec<Value>, usize)) -> Edit {
        let mut row = Value::Object(self.row.raw.clone());
        let (list, index) = self.list_in(&mut row);
        change(list, index);
        self.edit_to(row)
    }

    fn list_in<'a>(&self, row: &'a mut Value) -> (&'a mut Vec<Value>, usize) {
        let (&(name, index), outer) = self.path.split_last().expect("an inner place has a path");
        let list = &mut outer.iter().fold(row, |step, (name, index)| &mut step[*name][*index])[name];
        // An `if` may lack one of its lists.
        if !list.is_array() {
            *list = json!([]);
        }
        (list.as_array_mut().expect("it has just been made one"), index)
    }

    fn edit_to(&self, mut row: Value) -> Edit {
        let fields = STEP_LISTS.into_iter().filter_map(|name| Some((name.to_owned(), row.get_mut(name)?.take())));
        Edit::SetFields { rows: [self.row.id].into(), fields: fields.collect() }
    }
}

impl WrittenStep {
    /// The step as it is written, with its placeholders.
    pub fn raw(&self) -> RawStep {
        let (&(name, index), inner) = self.place.path.split_first().expect("an inner place has a path");
        let step = inner.iter().fold(&self.place.row.raw[name][index], |step, (name, index)| &step[*name][*index]);
        step.as_object().cloned().unwrap_or_default()
    }

    pub fn removed(&self) -> Edit {
        self.place.change(|steps, index| _ = steps.remove(index))
    }

    pub fn disabled(&self) -> Edit {
        self.place.change(|steps, index| steps[index][DISABLED] = true.into())
    }

    pub fn duplicated(&self) -> Edit {
        self.place.with_steps(vec![self.raw()])
    }

    /// Returns None if the step would stay where it is, or go into itself.
    pub fn moved_to(&self, to: &InnerPlace) -> Option<Edit> {
        let from = &self.place;
        if to.row.id != from.row.id {
            return Some(Edit::All(vec![self.removed(), to.with_steps(vec![self.raw()])]));
        }
        if to.path.starts_with(&from.path) || to.path == from.clone().after().path {
            return None;
        }
        let (mut row, mut to) = (Value::Object(from.row.raw.clone()), to.clone());
        let (list, index) = from.list_in(&mut row);
        let (step, depth) = (list.remove(index), from.path.len() - 1);
        // What came after the step in its list has moved up.
        if to.path.starts_with(&from.path[..depth])
            && let Some((name, later)) = to.path.get_mut(depth)
        {
            *later -= usize::from(*name == from.path[depth].0 && *later > index);
        }
        let (list, index) = to.list_in(&mut row);
        list.insert(index, step);
        Some(to.edit_to(row))
    }
}
