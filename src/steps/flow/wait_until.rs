//! The step `wait_until` holds the run until a signal of the cell is within a bound, as while a hotplate warms up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::{
    cell::Cell,
    steps::{
        Check, Problem, RawStep, Runs, Step, Surroundings, Task, Wording, built_in::BuiltIn, field::Seconds,
        form::Layout, problem::missing_field, words::Title,
    },
    text,
};

/// The error of a wait whose signal was live, and still outside the bound, when the time ran out.
pub const NOT_REACHED: &str = "NOT_REACHED";

/// Wait until a signal of the cell is within a bound. Fails after `timeout`. The cell is sent nothing.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct WaitUntil {
    #[schemars(extend("x-kind" = "signal"))]
    pub signal: String,
    /// In the signal's unit. Give this, `at_most`, or both.
    #[schemars(extend("x-kind" = "reading", "minimum" = -1e15, "maximum" = 1e15))]
    pub at_least: Option<f64>,
    #[schemars(extend("x-kind" = "reading", "minimum" = -1e15, "maximum" = 1e15))]
    pub at_most: Option<f64>,
    /// A text or the name of a constant, in place of the two bounds.
    pub equals: Option<String>,
    pub timeout: Seconds,
}

impl WaitUntil {
    /// The value within the bound that is nearest to `value`.
    pub fn nearest(&self, value: f64) -> f64 {
        value.max(self.at_least.unwrap_or(value)).min(self.at_most.unwrap_or(f64::INFINITY))
    }

    pub fn is_met_by(&self, number: Option<f64>, text: Option<&str>) -> bool {
        self.equals
            .as_deref()
            .map_or(number.is_some_and(|number| self.nearest(number) == number), |wanted| Some(wanted) == text)
    }

    pub fn timeout_seconds(&self) -> f64 {
        self.timeout.0
    }

    fn titled(&self, unit: &str) -> Title {
        let show = |number: f64| text::quantity(number, unit);
        let bound = match (self.at_least, self.at_most) {
            _ if let Some(text) = &self.equals => text.clone(),
            (Some(least), Some(most)) => format!("{} to {}", show(least), show(most)),
            (Some(least), None) => format!("{} or above", show(least)),
            (None, most) => format!("{} or below", show(most.unwrap_or_default())),
        };
        Title::new("Wait until", format!("{} is {bound}", self.signal), &["signal", "at_least", "at_most", "equals"])
    }
}

impl BuiltIn for WaitUntil {
    const NAME: &str = "wait_until";
    const TITLE: &str = "Wait for a signal";
    const CAN_RECOVER: bool = true;
    const IS_SENT: bool = false;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["signal", "at_least", "at_most", "equals", "timeout"])
    }

    fn first_values(cell: &Cell, _: &str) -> Value {
        json!({"signal": cell.signals.keys().next()})
    }

    fn unit_of(cell: &Cell, step: &RawStep, field: &str) -> Option<String> {
        let signal = cell.signals.get(step.get("signal")?.as_str()?)?;
        ["at_least", "at_most"].contains(&field).then(|| signal.unit.clone())
    }
}

impl Step for WaitUntil {
    fn runs(&self) -> Runs<'_> {
        Runs::AsWaitUntil(self)
    }

    fn title(&self) -> Title {
        self.titled("")
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        let unit = surroundings.cell.signals.get(&self.signal).map_or("", |signal| &signal.unit);
        Wording::new(&self.titled(unit), &[format!("fails after {} s", self.timeout.0)])
    }

    fn problems(&self) -> Vec<Problem> {
        match (self.at_least, self.at_most) {
            (None, None) if self.equals.is_none() => vec![missing_field(Self::NAME, "at_least, at_most or equals")],
            (Some(_), _) | (_, Some(_)) if self.equals.is_some() => {
                vec![Problem::error("out-of-range", "Give equals or a bound, not both.")]
            }
            (Some(least), Some(most)) if least > most => {
                vec![Problem::error("out-of-range", "at_least is above at_most, so no value could end the wait.")]
            }
            _ => Vec::new(),
        }
    }

    fn check(&self, check: &mut Check) {
        if !check.cell.signals.contains_key(&self.signal) {
            let problem = Problem::error("unknown-signal", format!("The cell has no signal \"{}\".", self.signal));
            let known = check.cell.signals.keys().map(String::as_str);
            check.problems.push(problem.suggesting_for("signal", &self.signal, known));
        }
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        &[NOT_REACHED]
    }
}
