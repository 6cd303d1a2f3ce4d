//! The step `if` holds two lists of steps, and a value decides which of them runs.
//!
//! The queue's expander puts a `Test` in its place, followed by the steps of both lists. The runner sees only those.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CheckValue, ELSE, THEN};
use crate::{
    cell::Cell,
    steps::{
        Field, Problem, RawStep, Runs, Step, Surroundings, Task, Wording, built_in::BuiltIn, form::Layout,
        problem::missing_field, words::Title,
    },
};

/// Run `then` if an output of an earlier step, or a signal, is within a bound, and `else` if it is not.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct If {
    #[serde(flatten)]
    pub test: CheckValue,
    /// Steps of any type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kind" = "steps"))]
    pub then: Vec<RawStep>,
    #[serde(default, rename = "else", skip_serializing_if = "Vec::is_empty")]
    #[schemars(title = "otherwise", extend("x-kind" = "steps"))]
    pub otherwise: Vec<RawStep>,
}

impl BuiltIn for If {
    const NAME: &str = "if";
    const TITLE: &str = "If";
    const IS_SENT: bool = false;
    const REFUSES_UNKNOWN_FIELDS: bool = true;

    fn adjust(field: &mut Field) {
        CheckValue::adjust(field);
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["value", "at_least", "at_most", "equals", THEN, ELSE])
    }

    fn unit_of(cell: &Cell, step: &RawStep, field: &str) -> Option<String> {
        CheckValue::unit_of(cell, step, field)
    }

    fn first_values(cell: &Cell, tool: &str) -> Value {
        CheckValue::first_values(cell, tool)
    }
}

impl Step for If {
    fn runs(&self) -> Runs<'_> {
        Runs::AsBranches(self)
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, self.test.in_words(None), &[])
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        Wording::new(&Title::new(Self::TITLE, self.test.in_words(Some(surroundings.cell)), &[]), &[])
    }

    fn problems(&self) -> Vec<Problem> {
        let is_empty = self.then.is_empty() && self.otherwise.is_empty();
        let lack = is_empty.then(|| missing_field(Self::NAME, "a step in then or else"));
        self.test.fault(Self::NAME).into_iter().chain(lack).collect()
    }
}

/// The step at which a run takes one of two ways.
#[derive(Debug, Clone)]
pub enum Test {
    If(CheckValue),
    /// If it holds, the later rounds of its repeat are left out.
    Repeat(CheckValue),
    /// An earlier branch has decided where the sample is. The test holds if that is this place.
    Place(String),
}

impl Test {
    pub fn value(&self) -> Option<&CheckValue> {
        match self {
            Self::If(test) | Self::Repeat(test) => Some(test),
            Self::Place(_) => None,
        }
    }

    /// The place is no part of the task's JSON, since an approval holds for any place that the plan may choose.
    pub fn into_task(self) -> Arc<Task> {
        let sent = json!({"task_type": If::NAME, "test": self.value()});
        let purpose = sent.to_string();
        Task::of_part(Box::new(self), sent, &purpose)
    }

    fn titled(&self, cell: Option<&Cell>) -> Title {
        match self {
            Self::If(test) => Title::new("If", test.in_words(cell), &[]),
            Self::Repeat(test) => Title::new("End the repeat", format!("if {}", test.in_words(cell)), &[]),
            Self::Place(place) => Title::new("If", format!("the sample was put at {place}"), &[]),
        }
    }
}

impl Step for Test {
    fn runs(&self) -> Runs<'_> {
        Runs::AsTest(self)
    }

    fn title(&self) -> Title {
        self.titled(None)
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        Wording::new(&self.titled(Some(surroundings.cell)), &[])
    }
}
