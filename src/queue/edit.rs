//! The changes that can be made to a queue.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{Queue, RawStep, Row, RowId};

/// Rows are named by id, so an edit made from an outdated view never lands on another row.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// At the end when `before` is none.
    Insert {
        before: Option<RowId>,
        steps: Vec<RawStep>,
    },
    /// Null removes a field.
    SetFields {
        rows: BTreeSet<RowId>,
        fields: Vec<(String, Value)>,
    },
    Remove(BTreeSet<RowId>),
    SetStartTool(String),
    /// Forgets the queue's own copy of a pose.
    UseRegistryPose(String),
}

impl Queue {
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Insert { before, steps } => self.insert(before, steps.into_iter().map(Row::new)),
            Edit::SetFields { rows, fields } => {
                for row in self.rows.iter_mut().filter(|row| rows.contains(&row.id)) {
                    let mut raw = row.raw.clone();
                    for (name, value) in fields.iter().cloned() {
                        if value.is_null() {
                            raw.shift_remove(&name)
                        } else {
                            raw.insert(name, value)
                        };
                    }
                    *row = Row::with_id(row.id, raw);
                }
            }
            Edit::Remove(rows) => self.rows.retain(|row| !rows.contains(&row.id)),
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
