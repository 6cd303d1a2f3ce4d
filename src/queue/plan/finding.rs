//! A finding is an error or a warning about a row or the whole queue. Its code is stable, since programs match on it.

use std::{borrow::Cow, collections::HashSet};

use serde::{Deserialize, Serialize};

use crate::{
    queue::{Edit, Queue},
    steps::{Problem, Remedy, Severity},
    text, visible,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The row, from 1, or None for the queue as a whole.
    #[serde(rename = "step")]
    pub row: Option<usize>,
    pub severity: Severity,
    pub code: Cow<'static, str>,
    pub message: String,
    #[serde(skip)]
    pub fix: Option<(String, Edit)>,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.row {
            Some(row) => write!(formatter, "Step {row}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// Nobody reads more findings than this, and a repeat can raise the same few a hundred thousand times.
const MAX_FINDINGS: usize = 1000;
/// A message can quote a name of any length.
const MAX_MESSAGE_BYTES: usize = 2000;

/// Collects problems as findings: it gives each its row, and drops duplicates.
pub struct Findings<'a> {
    queue: &'a Queue,
    list: Vec<Finding>,
    seen: HashSet<(Option<usize>, String)>,
}

impl<'a> Findings<'a> {
    pub fn new(queue: &'a Queue) -> Self {
        Self { queue, list: Vec::new(), seen: HashSet::new() }
    }

    pub fn add(&mut self, row: Option<usize>, problems: &mut Vec<Problem>) {
        for Problem { severity, code, message, fix } in problems.drain(..) {
            if self.list.len() < MAX_FINDINGS && self.seen.insert((row, message.clone())) {
                let fix = fix.and_then(|fix| Some((fix.0, self.edit_for(row, fix.1)?)));
                let message = visible::in_row(&text::capped(message, MAX_MESSAGE_BYTES));
                self.list.push(Finding { row: row.map(|row| row + 1), severity, code: code.into(), message, fix });
            }
        }
    }

    fn edit_for(&self, row: Option<usize>, remedy: Remedy) -> Option<Edit> {
        // Within a repeat the faulty step is not the row, so a change to the row would miss it.
        let own = row.filter(|row| !self.queue.rows[*row].is_repeat());
        let id = |row: usize| self.queue.rows.get(row).map(|row| row.id);
        Some(match remedy {
            Remedy::SetStartTool(tool) => Edit::SetStartTool(tool),
            Remedy::UseRegistryPose(name) => Edit::UseRegistryPose(name),
            Remedy::Set(fields) => Edit::SetFields { rows: [id(own?)?].into(), fields },
            Remedy::InsertBefore(step) => Edit::Insert { before: id(own?), steps: vec![step] },
            Remedy::InsertAfter(step) => Edit::Insert { before: id(own? + 1), steps: vec![step] },
        })
    }

    pub fn finish(mut self) -> Vec<Finding> {
        // Reaching the limit is an error, since a finding that goes unlisted could be one.
        if self.list.len() >= MAX_FINDINGS {
            let message = format!("There are {MAX_FINDINGS} findings or more. Mend these to see the rest.");
            self.list.push(Finding {
                row: None,
                severity: Severity::Error,
                code: "too-many-findings".into(),
                message,
                fix: None,
            });
        }
        self.list.sort_by_key(|finding| (finding.row, finding.severity == Severity::Warning));
        self.list
    }
}
