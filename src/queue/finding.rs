//! What the checks have to say. Codes are stable: programs match on them.

use serde::Serialize;
use serde_json::Value;

use super::{Edit, FieldChanges, RawStep};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Blocks approval.
    Error,
    /// Acknowledged by approval.
    Warning,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// The row, from 1; none for the queue as a whole.
    #[serde(rename = "step")]
    pub row: Option<usize>,
    pub severity: Severity,
    pub code: &'static str,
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

/// A finding that does not know its row yet.
#[derive(Debug, Clone)]
pub struct Problem {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub fix: Option<Box<(String, Remedy)>>,
}

#[derive(Debug, Clone)]
pub enum Remedy {
    Set(FieldChanges),
    InsertBefore(RawStep),
    InsertAfter(RawStep),
    Queue(Edit),
}

impl Problem {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, message: message.into(), fix: None }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn with_fix(self, label: impl Into<String>, remedy: Remedy) -> Self {
        Self { fix: Some(Box::new((label.into(), remedy))), ..self }
    }

    pub fn with_value(self, label: impl Into<String>, field: &str, value: impl Into<Value>) -> Self {
        self.with_fix(label, Remedy::Set(vec![(field.to_owned(), value.into())]))
    }

    /// Adds "Did you mean" with its fix, or else names what would do.
    pub fn suggesting<'a>(
        mut self,
        word: &str,
        known: impl Iterator<Item = &'a str> + Clone,
        remedy: impl FnOnce(&str) -> Remedy,
    ) -> Self {
        const MOST_LISTED: usize = 20;
        if let Some(meant) = text::closest(word, known.clone()) {
            self.message += &format!(" Did you mean {meant}?");
            return self.with_fix(format!("Use {meant}"), remedy(meant));
        }
        if (1..=MOST_LISTED).contains(&known.clone().count()) {
            self.message += &format!(" Known: {}.", text::list(known));
        }
        self
    }

    pub fn suggesting_for<'a>(self, field: &str, word: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        self.suggesting(word, known, |meant| Remedy::Set(vec![(field.to_owned(), meant.into())]))
    }
}
