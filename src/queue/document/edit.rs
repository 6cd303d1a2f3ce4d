//! An `Edit` is a change to a queue. This file lists the edits and applies them.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Queue, Row, RowId};
use crate::steps::{FieldChanges, RawStep};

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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    /// Forgets the queue's own copy of a pose.
    UseRegistryPose(String),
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
            Edit::All(edits) => edits.into_iter().for_each(|edit| self.apply(edit)),
            Edit::SetStartTool(tool) => self.start_tool = tool,
            Edit::UseRegistryPose(name) => _ = self.poses.shift_remove(&name),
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
        for step in steps {
            self.rows.push(match unmatched.iter().take(LOOK_AHEAD).position(|row| row.raw == step) {
                Some(index) => {
                    let kept = unmatched[index].clone();
                    unmatched = &unmatched[index + 1..];
                    kept
                }
                None => Row::new(step),
            });
        }
    }
}
