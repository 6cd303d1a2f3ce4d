//! An `Edit` is a change to a queue. This file lists the edits and applies them.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_json::{Value, json};

use super::{ColumnRoles, Queue, Row, RowId};
use crate::steps::{FieldChanges, RawStep, with_placeholders_in_text};

pub fn set_fields(step: &mut RawStep, fields: FieldChanges) {
    for (name, value) in fields {
        if value.is_null() {
            step.shift_remove(&name)
        } else {
            step.insert(name, value)
        };
    }
}

/// Rows are named by id, so an edit made from an outdated view never lands on another row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Edit {
    /// Inserts steps before a row, or at the end if `before` is None.
    Insert {
        before: Option<RowId>,
        steps: Vec<RawStep>,
    },
    SetFields {
        rows: BTreeSet<RowId>,
        fields: FieldChanges,
    },
    Remove(BTreeSet<RowId>),
    Move {
        rows: BTreeSet<RowId>,
        before: Option<RowId>,
    },
    SetName(String),
    SetStartTool(String),
    SetPose(String, Vec<f64>),
    /// The same, for values that a model gave.
    SetUntaughtPose(String, Vec<f64>),
    /// Forgets the queue's own copy of a pose.
    UseRegistryPose(String),
    /// Declares or changes a parameter, given as a file holds it. Null removes the parameter and its value.
    SetParameter(String, Value),
    /// Renames a parameter, and every placeholder that stands for it.
    RenameParameter {
        from: String,
        to: String,
    },
    /// Gives a parameter its value. Null takes the value away.
    SetValue(String, Value),
    /// Adds to what the protocol knows of sheets' columns.
    RememberColumns(ColumnRoles),
    /// Several edits that are undone as one.
    All(Vec<Edit>),
}

impl Queue {
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Insert { before, steps } => self.insert(before, steps.into_iter().map(Row::new)),
            Edit::SetFields { rows, fields } => {
                for row in self.rows.iter_mut().filter(|row| rows.contains(&row.id)) {
                    let mut raw = row.raw.clone();
                    set_fields(&mut raw, fields.clone());
                    *row = Row::with_id(row.id, raw);
                }
            }
            Edit::Remove(rows) => self.rows.retain(|row| !rows.contains(&row.id)),
            Edit::Move { rows, before } => {
                let later = &self.rows[before.and_then(|row| self.position(row)).unwrap_or(self.rows.len())..];
                let before = later.iter().map(|row| row.id).find(|row| !rows.contains(row));
                let moved: Vec<_> = self.rows.extract_if(.., |row| rows.contains(&row.id)).collect();
                self.insert(before, moved);
            }
            Edit::SetName(name) => self.name = Some(name).filter(|name| !name.is_empty()),
            Edit::SetPose(name, values) => _ = self.poses.insert(name, values),
            Edit::SetUntaughtPose(name, values) => self.set_untaught_pose(name, values),
            Edit::All(edits) => edits.into_iter().for_each(|edit| self.apply(edit)),
            Edit::SetStartTool(tool) => self.start_tool = tool,
            Edit::UseRegistryPose(name) => _ = self.poses.shift_remove(&name),
            Edit::SetValue(name, value) => set_fields(&mut self.values, vec![(name, value)]),
            Edit::SetParameter(name, parameter) => {
                if parameter.is_null() {
                    self.values.shift_remove(&name);
                }
                let mut all = self.written_parameters.as_object().cloned().unwrap_or_default();
                set_fields(&mut all, vec![(name, parameter)]);
                self.written_parameters = Arc::new(if all.is_empty() { Value::Null } else { all.into() });
            }
            Edit::RememberColumns(roles) => self.remember_column_roles(roles),
            Edit::RenameParameter { from, to } => self.rename_parameter(&from, &to),
        }
    }

    /// A repeat's list of the same name is renamed too, so its placeholders keep their meaning.
    fn rename_parameter(&mut self, from: &str, to: &str) {
        fn rename_key(fields: &mut RawStep, from: &str, to: &str) {
            let renamed = |(name, value): (String, Value)| (if name == from { to.to_owned() } else { name }, value);
            *fields = std::mem::take(fields).into_iter().map(renamed).collect();
        }
        fn rename_within(value: &mut Value, from: &str, to: &str) {
            match value {
                Value::String(text) => {
                    let placeholder = json!(format!("${to}"));
                    *text = with_placeholders_in_text(text, |name| (name == from).then_some(&placeholder));
                }
                Value::Array(items) => items.iter_mut().for_each(|item| rename_within(item, from, to)),
                Value::Object(fields) => {
                    let lists = fields.get_mut("for_each").and_then(Value::as_object_mut);
                    lists.into_iter().for_each(|lists| rename_key(lists, from, to));
                    fields.values_mut().for_each(|field| rename_within(field, from, to));
                }
                _ => {}
            }
        }
        let all = Arc::make_mut(&mut self.written_parameters).as_object_mut();
        let Some(all) = all.filter(|all| !all.contains_key(to)) else { return };
        rename_key(all, from, to);
        rename_key(&mut self.values, from, to);
        for row in &mut self.rows {
            let mut step = Value::Object(row.raw.clone());
            rename_within(&mut step, from, to);
            if let Value::Object(step) = step
                && step != row.raw
            {
                *row = Row::with_id(row.id, step);
            }
        }
    }

    fn insert(&mut self, before: Option<RowId>, rows: impl IntoIterator<Item = Arc<Row>>) {
        let at = before.and_then(|row| self.position(row)).unwrap_or(self.rows.len());
        self.rows.splice(at..at, rows);
    }

    /// Replaces every row. Those that come back unchanged keep their ids, so only real changes show as such.
    pub fn replace_rows(&mut self, steps: Vec<RawStep>) {
        const LOOK_AHEAD: usize = 32;
        let old = std::mem::take(&mut self.rows);
        let mut unmatched = old.as_slice();
        self.rows = Row::all(steps);
        for new in &mut self.rows {
            if let Some(index) = unmatched.iter().take(LOOK_AHEAD).position(|row| row.raw == new.raw) {
                *new = unmatched[index].clone();
                unmatched = &unmatched[index + 1..];
            }
        }
    }
}
