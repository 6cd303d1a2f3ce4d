//! The step `check` fails unless an output or a signal has a value that it allows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::{
    cell::Cell,
    project::Output,
    steps::{
        Field, Problem, RawStep, Runs, Step, Surroundings, Task, Wording, built_in::BuiltIn, form::Layout,
        problem::missing_field, words::Title,
    },
    text,
};

/// The error of a check whose value is known, and is not allowed.
pub const CHECK_FAILED: &str = "CHECK_FAILED";

/// Fail unless an output of an earlier step, or a signal, is within a bound.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct CheckValue {
    /// The name of the output or the signal.
    #[schemars(extend("x-kind" = "output"))]
    pub value: String,
    #[schemars(extend("x-kind" = "reading", "minimum" = -1e15, "maximum" = 1e15))]
    at_least: Option<f64>,
    #[schemars(extend("x-kind" = "reading", "minimum" = -1e15, "maximum" = 1e15))]
    at_most: Option<f64>,
    /// A text, a constant's name, a number, or true or false.
    equals: Option<String>,
}

impl CheckValue {
    /// Returns None if the value is missing, or is a text where a number is needed.
    pub fn allows(&self, output: &Output) -> Option<bool> {
        let Some(wanted) = &self.equals else {
            let bounds = self.at_least.unwrap_or(f64::MIN)..=self.at_most.unwrap_or(f64::MAX);
            return Some(bounds.contains(&output.number()?));
        };
        let as_number = wanted.parse().ok().or(wanted.parse::<bool>().ok().map(f64::from));
        match (as_number.zip(output.number()), output.value.as_str()) {
            (Some((wanted, number)), _) => Some(wanted == number),
            // A text that is compared with a number is no reading, so it must not count as another value.
            (None, words) => Some(words? == wanted).filter(|is_equal| *is_equal || as_number.is_none()),
        }
    }

    /// What it allows, as in "9.5 g to 10.5 g".
    pub fn bound_in_words(&self, unit: &str) -> String {
        let show = |number: f64| text::quantity(number, unit);
        match (self.at_least, self.at_most) {
            _ if let Some(wanted) = &self.equals => wanted.clone(),
            (Some(least), Some(most)) => format!("{} to {}", show(least), show(most)),
            (Some(least), None) => format!("{} or above", show(least)),
            (None, most) => format!("{} or below", show(most.unwrap_or_default())),
        }
    }

    /// The test as a clause, such as "mass is 9.5 g to 10.5 g". Only the cell knows the unit.
    pub fn in_words(&self, cell: Option<&Cell>) -> String {
        let unit = cell.and_then(|cell| cell.unit_of_value(&self.value)).unwrap_or_default();
        text::capped(format!("{} is {}", self.value, self.bound_in_words(unit)), 500)
    }

    /// The text that it compares with, unless that stands for a number.
    pub fn wanted_text(&self) -> Option<&str> {
        self.equals.as_deref().filter(|wanted| wanted.parse::<f64>().is_err() && wanted.parse::<bool>().is_err())
    }

    /// What is wrong with the test. `step` is the type of the step that has it.
    pub(super) fn fault(&self, step: &str) -> Option<Problem> {
        Some(match (self.at_least, self.at_most, &self.equals) {
            (None, None, None) => missing_field(step, "at_least, at_most or equals"),
            (Some(_), _, Some(_)) | (_, Some(_), Some(_)) => {
                Problem::error("out-of-range", "Give equals or a bound, not both.")
            }
            (Some(least), Some(most), _) if least > most => {
                Problem::error("out-of-range", "at_least is above at_most, so no value could pass.")
            }
            _ => return None,
        })
    }

    /// A `check` step with the fields of a repeat's `until`, so that they can be read and edited like any other.
    pub fn step_with(fields: &RawStep) -> RawStep {
        fields.clone().into_iter().chain([("task_type".into(), Self::NAME.into())]).collect()
    }

    fn titled(&self, cell: Option<&Cell>) -> Title {
        Title::new("Check", format!("that {}", self.in_words(cell)), &["value", "at_least", "at_most", "equals"])
    }
}

impl BuiltIn for CheckValue {
    const NAME: &str = "check";
    const TITLE: &str = "Check a value";
    const CAN_RECOVER: bool = true;
    const IS_SENT: bool = false;
    const REFUSES_UNKNOWN_FIELDS: bool = true;

    fn first_values(cell: &Cell, _: &str) -> Value {
        json!({"value": cell.values().next().map(|(name, _)| name)})
    }

    fn adjust(field: &mut Field) {
        field.takes_numbers_and_flags = field.name == "equals";
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["value", "at_least", "at_most", "equals"])
    }

    fn unit_of(cell: &Cell, step: &RawStep, field: &str) -> Option<String> {
        let unit = cell.unit_of_value(step.get("value")?.as_str()?)?;
        ["at_least", "at_most"].contains(&field).then(|| unit.into())
    }
}

impl Step for CheckValue {
    fn runs(&self) -> Runs<'_> {
        Runs::AsCheck(self)
    }

    fn title(&self) -> Title {
        self.titled(None)
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        Wording::new(&self.titled(Some(surroundings.cell)), &[])
    }

    fn problems(&self) -> Vec<Problem> {
        Vec::from_iter(self.fault(Self::NAME))
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        &[CHECK_FAILED]
    }
}
