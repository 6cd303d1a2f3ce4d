//! What the window's form needs to know of a kind of step, beyond its fields.

use serde_json::{Value, json};

use super::{RawStep, StepKind};
use crate::cell::Cell;

/// Which of a step's fields the form shows before the operator asks for more.
pub struct Layout {
    pub ways: Option<Ways>,
    /// These follow the fields of the chosen way, in this order. Required and given fields are shown too.
    pub usual: &'static [&'static str],
    pub shows_all: bool,
    /// Whether the form has a button that shows the other fields.
    pub offers_more: bool,
}

/// The ways in which a step can go about its job, of which the operator chooses one.
pub struct Ways {
    pub label: &'static str,
    /// Each way's name, and the fields that belong to it.
    pub all: &'static [(&'static str, &'static [&'static str])],
    /// The way that the step's fields point to, if they point to any.
    pub given: Option<usize>,
}

impl Layout {
    pub(super) fn showing(usual: &'static [&'static str]) -> Self {
        Self { ways: None, usual, shows_all: false, offers_more: true }
    }
}

impl StepKind {
    pub fn layout(&self, step: &RawStep) -> Layout {
        self.definition.layout(step)
    }

    /// A new step of this kind. It guesses no place or distance, so it may have errors until it is filled in.
    pub fn new_step(&self, cell: &Cell, fitted_tool: &str) -> RawStep {
        let mut step = RawStep::from_iter([("task_type".to_owned(), json!(self.name))]);
        if let Value::Object(values) = self.definition.first_values(cell, fitted_tool) {
            step.extend(values.into_iter().filter(|(_, value)| !value.is_null()));
        }
        step
    }

    /// What else a change to a field implies, such as a tool's dock.
    pub fn implied(&self, cell: &Cell, step: &RawStep, field: &str, value: &Value) -> Option<(String, Value)> {
        self.definition.implied(cell, step, field, value).map(|(name, value)| (name.to_owned(), value))
    }
}
