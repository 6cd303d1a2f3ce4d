//! A finding is an error or a warning about a row or the whole queue. Its code is stable, since programs match on it.

use std::{borrow::Cow, collections::HashSet, ops::RangeBounds, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    queue::{Edit, PlannedStep, Queue, Row},
    steps::{ELSE, Problem, Remedy, Severity, THEN, placeholder_name},
    text, visible,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The row, from 1, or None for the queue as a whole.
    #[serde(rename = "step")]
    pub row: Option<usize>,
    pub severity: Severity,
    pub code: Cow<'static, str>,
    pub message: String,
    /// Acknowledging this warning confirms something about the physical cell, which `--yes` cannot do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_person: bool,
    /// It is a fact about the whole cell, which a person acknowledges once and not with every approval.
    #[serde(rename = "note", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_note: bool,
    #[serde(skip)]
    pub fix: Option<(String, Edit)>,
}

impl Finding {
    /// Whether it was among the findings that an approver was shown.
    pub fn is_among(&self, seen: &[Self]) -> bool {
        seen.iter().any(|other| (other.row, &other.message) == (self.row, &self.message))
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.row {
            Some(row) => write!(formatter, "Step {row}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// Names a branch from the outermost `if` inward, as in "then → else".
pub fn branch_name(branches: &[bool]) -> String {
    Vec::from_iter(branches.iter().map(|holds| if *holds { THEN } else { ELSE })).join(" → ")
}

/// Nobody reads more findings than this, and a repeat can raise the same few a hundred thousand times.
const MAX_FINDINGS: usize = 1000;
/// A message can quote a name of any length.
const MAX_MESSAGE_BYTES: usize = 2000;

/// Collects problems as findings: it gives each its row, and drops duplicates.
pub struct Findings<'a> {
    queue: &'a Queue,
    /// The queue's rows with the parameters filled in.
    rows: &'a [Arc<Row>],
    /// Rows that lack a parameter's value. Their findings would only repeat the error that says so.
    pub unfilled: HashSet<usize>,
    list: Vec<Finding>,
    seen: HashSet<(Option<usize>, String)>,
}

impl<'a> Findings<'a> {
    pub fn new(queue: &'a Queue, rows: &'a [Arc<Row>]) -> Self {
        Self { queue, rows, unfilled: HashSet::new(), list: Vec::new(), seen: HashSet::new() }
    }

    pub fn add(&mut self, row: Option<usize>, problems: &mut Vec<Problem>) {
        for Problem { severity, code, message, needs_person, is_note, fix } in problems.drain(..) {
            let row = row.filter(|_| !is_note);
            let is_wanted = self.list.len() < MAX_FINDINGS && row.is_none_or(|row| !self.unfilled.contains(&row));
            if is_wanted && self.seen.insert((row, message.clone())) {
                let fix = fix.and_then(|fix| Some((fix.0, self.edit_for(row, fix.1)?)));
                let message = visible::in_row(&text::capped(message, MAX_MESSAGE_BYTES));
                self.list.push(Finding {
                    row: row.map(|row| row + 1),
                    severity,
                    code: code.into(),
                    message,
                    needs_person,
                    is_note,
                    fix,
                });
            }
        }
    }

    pub fn add_for(&mut self, step: &PlannedStep, problem: Problem) {
        self.add_within(step.row, step.within.as_deref(), &mut vec![problem]);
    }

    /// Adds the problems of a step, and names the branch that it is in.
    pub fn add_within(&mut self, row: usize, branches: Option<&[bool]>, problems: &mut Vec<Problem>) {
        if let Some(branches) = branches {
            let name = branch_name(branches);
            problems
                .iter_mut()
                .filter(|problem| !problem.is_note)
                .for_each(|problem| problem.message = format!("In its {name} branch: {}", problem.message));
        }
        self.add(Some(row), problems);
    }

    /// Removes these rows' warnings that have these codes, because a later check has better information.
    pub fn retract(&mut self, rows: impl RangeBounds<usize>, codes: &[&str]) {
        let is_meant = |it: &Finding| it.severity == Severity::Warning && codes.contains(&&*it.code);
        self.list.retain(|finding| finding.row.is_none_or(|row| !rows.contains(&(row - 1))) || !is_meant(finding));
    }

    pub fn has_error(&self) -> bool {
        self.list.iter().any(|finding| finding.severity == Severity::Error)
    }

    fn edit_for(&self, row: Option<usize>, remedy: Remedy) -> Option<Edit> {
        // Within a repeat or a call the faulty step is not the row, so a change to the row would miss it.
        let own = row.filter(|row| !self.rows[*row].holds_steps());
        let is_parameter = |field: &String| {
            own.is_some_and(|row| self.queue.rows[row].raw.get(field).and_then(placeholder_name).is_some())
        };
        let id = |row: usize| self.queue.rows.get(row).map(|row| row.id);
        Some(match remedy {
            Remedy::SetStartTool(tool) => Edit::SetStartTool(tool),
            Remedy::UseRegistryPose(name) => Edit::UseRegistryPose(name),
            Remedy::Set(fields) if self.queue.is_protocol() && fields.iter().any(|(name, _)| is_parameter(name)) => {
                return None;
            }
            Remedy::Set(fields) => Edit::SetFields { rows: [id(own?)?].into(), fields },
            Remedy::InsertBefore(step) => Edit::Insert { before: id(own?), steps: vec![step] },
            Remedy::InsertAfter(step) => Edit::Insert { before: id(own? + 1), steps: vec![step] },
        })
    }

    pub fn finish(mut self) -> Vec<Finding> {
        // Reaching the limit is an error, since a finding that is left out could be an error.
        if self.list.len() >= MAX_FINDINGS {
            let message = format!("There are {MAX_FINDINGS} findings or more. Mend these to see the rest.");
            self.list.push(Finding {
                row: None,
                severity: Severity::Error,
                code: "too-many-findings".into(),
                message,
                needs_person: false,
                is_note: false,
                fix: None,
            });
        }
        self.list.sort_by_key(|finding| (finding.row, finding.severity == Severity::Warning));
        self.list
    }
}
