//! A `Problem` says what a check found wrong with a step, and how it could be mended.
//!
//! A problem becomes a finding once the plan has given it a row. Codes are stable, since programs match on them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FieldChanges, RawStep};
use crate::{cell::Cell, deck::Place, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// An error blocks approval.
    Error,
    /// Approving a plan acknowledges its warnings.
    Warning,
}

/// A finding that does not know its row yet.
#[derive(Debug, Clone)]
pub struct Problem {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    /// Acknowledging this warning confirms something about the physical cell, which only a person can do.
    pub needs_person: bool,
    /// It is a fact about the whole cell, and not about this step.
    pub is_note: bool,
    pub fix: Option<Box<(String, Remedy)>>,
}

#[derive(Debug, Clone)]
pub enum Remedy {
    Set(FieldChanges),
    InsertBefore(RawStep),
    InsertAfter(RawStep),
    SetStartTool(String),
    UseRegistryPose(String),
}

impl Problem {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            needs_person: false,
            is_note: false,
            fix: None,
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn note(code: &'static str, message: impl Into<String>) -> Self {
        Self { is_note: true, ..Self::warning(code, message) }
    }

    pub fn for_a_person(self) -> Self {
        Self { needs_person: true, ..self }
    }

    pub fn with_fix(self, label: impl Into<String>, remedy: Remedy) -> Self {
        Self { fix: Some(Box::new((label.into(), remedy))), ..self }
    }

    pub fn with_value(self, label: impl Into<String>, field: &str, value: impl Into<Value>) -> Self {
        self.with_fix(label, Remedy::Set(vec![(field.to_owned(), value.into())]))
    }

    /// Adds "Did you mean" with its fix, or else lists the known names if they are few.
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

pub fn missing_field(what: &str, field: &str) -> Problem {
    Problem::error("missing-field", format!("{what} needs {field}."))
}

pub fn unknown_place(name: &str, cell: &Cell) -> Problem {
    let names = Vec::from_iter(Place::names_in(cell));
    let first_word = name.split(' ').next().unwrap_or_default();
    let hint = match cell.station_named(name).or(cell.station_named(first_word)).filter(|station| station.size() > 1) {
        Some(it) => format!(" The {} has {} to {}.", it.name, it.place_name(0), it.place_name(it.size() - 1)),
        None if let Some(meant) =
            names.iter().find(|own| own.to_lowercase().ends_with(&format!(" {}", name.to_lowercase()))) =>
        {
            format!(" Did you mean {meant}?")
        }
        None if let Some(meant) = text::closest(name, names.iter().map(String::as_str)) => {
            format!(" Did you mean {meant}?")
        }
        None if cell.stations.is_empty() => " The cell has no stations.".into(),
        None => format!(" The stations are {}.", text::list(cell.stations.iter().map(|station| &station.name))),
    };
    Problem::error("unknown-place", format!("There is no place \"{name}\".{hint}"))
}

pub fn has_error(problems: &[Problem]) -> bool {
    problems.iter().any(|problem| problem.severity == Severity::Error)
}
