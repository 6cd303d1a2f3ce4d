//! An output is a named value that a step returns, such as a mass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{text, visible};

/// The outputs of a step that uses the orchestrator's camera. They are in metres.
pub const DETECTION_OUTPUTS: [&str; 3] = ["detected_x", "detected_y", "detected_z"];
const LONGEST_TEXT: usize = 200;

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclaredOutput {
    /// The field of the reply, with dots for nesting and numbers for places in a list.
    pub field: String,
    #[serde(default)]
    pub unit: String,
    /// The values that it has on the simulator, in turn.
    #[serde(default)]
    pub simulated: Vec<Value>,
}

/// The journal has these, so this is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Output {
    pub name: String,
    /// A number, true or false, a text or a constant's name. It is null if the reply had none, or not a number.
    pub value: Value,
    /// The number for which a constant's name stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constant: Option<f64>,
    #[serde(default)]
    pub unit: String,
    /// The row of the queue that returned it, and the step's offset in that row. Both count from 0.
    pub origin: (usize, usize),
}

impl DeclaredOutput {
    /// `named` is the reply with its constants' names.
    pub fn read(&self, name: &str, reply: &Value, named: &Value) -> Output {
        let pointer = format!("/{}", self.field.replace('.', "/"));
        let output = Output::new(name, named.pointer(&pointer).unwrap_or(&Value::Null), &self.unit);
        Output {
            constant: reply.pointer(&pointer).and_then(Value::as_f64).filter(|_| output.value.is_string()),
            ..output
        }
    }
}

impl Output {
    pub fn new(name: &str, value: &Value, unit: &str) -> Self {
        let value = match value {
            Value::String(words) => text::capped(words.clone(), LONGEST_TEXT).into(),
            Value::Array(_) | Value::Object(_) => Value::Null,
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        };
        Self { name: name.into(), value, unit: unit.into(), ..Self::default() }
    }

    /// True is 1 and false is 0.
    pub fn number(&self) -> Option<f64> {
        self.value.as_f64().or(self.value.as_bool().map(f64::from)).or(self.constant)
    }

    /// A number is given to six digits. The journal has it in full.
    pub fn value_in_words(&self) -> String {
        match &self.value {
            Value::Null => "not known".into(),
            value if let Some(number) = value.as_f64() => text::quantity(text::to_six_digits(number), &self.unit),
            value => visible::in_row(&text::plain(value)),
        }
    }

    pub fn in_words(&self) -> String {
        format!("{} {}", self.name.replace('_', " "), self.value_in_words())
    }

    /// Keeps the latest output of each name.
    pub fn merge(latest: &mut Vec<Self>, newer: &[Self]) {
        latest.retain(|old| newer.iter().all(|new| new.name != old.name));
        latest.extend_from_slice(newer);
    }

    /// An object of the values by their names.
    pub fn as_data(outputs: &[Self]) -> Value {
        Value::Object(outputs.iter().map(|output| (output.name.clone(), output.value.clone())).collect())
    }
}
