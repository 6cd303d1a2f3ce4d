//! A parameter is a value that a declared step or a protocol takes. This file holds its type and limits, and checks
//! that they agree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, thiserror::Error)]
pub enum ParameterFault {
    #[error("has a reserved name")]
    ReservedName,
    #[error("has a type that only a protocol's parameter can have")]
    OnlyForProtocols,
    #[error("has a type that only a declared step's parameter can have")]
    OnlyForSteps,
    #[error("needs a min and a max, in that order and within ±1e15")]
    NoRange,
    #[error("is no number, so it takes no min, max or unit")]
    NoNumber,
    #[error("must list choices, none of them empty, if and only if its type is \"choice\"")]
    WrongChoices,
    #[error("is no place, so it takes no station")]
    NoPlace,
    #[error("has a default that it would refuse")]
    UnfitDefault,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub kind: ParameterKind,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub unit: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    #[serde(default)]
    pub choices: Vec<String>,
    /// The station whose places a `place` parameter takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub station: Option<String>,
    /// A parameter with no default is required.
    pub default: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ParameterKind {
    Number,
    Integer,
    Choice,
    Flag,
    Text,
    Pose,
    /// A list of poses, which only a declared step can take.
    Poses,
    Tool,
    Well,
    Place,
}

impl ParameterKind {
    pub fn is_pose(self) -> bool {
        matches!(self, Self::Pose | Self::Poses)
    }
}

impl Parameter {
    pub fn range(&self) -> (f64, f64) {
        self.min.zip(self.max).unwrap_or_default()
    }

    pub fn check(&self) -> Result<(), ParameterFault> {
        use ParameterKind::*;
        // A float can hold every whole number up to this exactly.
        const LARGEST: f64 = 1e15;
        let (is_numeric, (min, max)) = (matches!(self.kind, Number | Integer), self.range());
        let has_range = self.min.and(self.max).is_some() && -LARGEST <= min && min <= max && max <= LARGEST;
        let fits = |value: &Value| match self.kind {
            Number => value.as_f64().is_some_and(|number| (min..=max).contains(&number)),
            Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0 && (min..=max).contains(&number)),
            Choice => self.choices.iter().any(|choice| value == choice),
            Flag => value.is_boolean(),
            Text => value.is_string(),
            Poses => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
            Pose | Tool | Well | Place => value.as_str().is_some_and(|name| !name.is_empty()),
        };
        if is_numeric && !has_range {
            Err(ParameterFault::NoRange)
        } else if !is_numeric && (self.min.or(self.max).is_some() || !self.unit.is_empty()) {
            Err(ParameterFault::NoNumber)
        } else if (self.kind == Choice) == self.choices.is_empty() || self.choices.contains(&String::new()) {
            Err(ParameterFault::WrongChoices)
        } else if self.station.is_some() && self.kind != Place {
            Err(ParameterFault::NoPlace)
        } else if !self.default.as_ref().is_none_or(fits) {
            Err(ParameterFault::UnfitDefault)
        } else {
            Ok(())
        }
    }

    /// The values to test a message with: both ends of a range, every choice, or a stand-in for a text or a pose.
    pub(super) fn extremes(&self, joints: usize) -> Vec<Value> {
        let (min, max) = self.range();
        match self.kind {
            ParameterKind::Number => vec![json!(min), json!(max)],
            ParameterKind::Integer => vec![json!(min.ceil() as i64), json!(max.floor() as i64)],
            ParameterKind::Choice => self.choices.iter().map(|choice| json!(choice)).collect(),
            ParameterKind::Flag => vec![json!(false), json!(true)],
            ParameterKind::Text | ParameterKind::Tool | ParameterKind::Well | ParameterKind::Place => vec![json!("")],
            ParameterKind::Pose => vec![json!(vec![0.0; joints])],
            ParameterKind::Poses => vec![json!([vec![0.0; joints]])],
        }
    }
}
