//! A signal is a value that the cell publishes, such as a hotplate's temperature. A project declares each one under
//! `[signals]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WEEK_SECONDS;

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub topic: String,
    #[serde(rename = "type")]
    pub interface: String,
    /// The field of the message, with dots for nesting and numbers for places in a list, as in `position.2`.
    #[serde(default = "data")]
    pub field: String,
    #[serde(default)]
    pub unit: String,
    /// A reading that is older than this no longer counts.
    pub stale_seconds: f64,
    /// Its topic is published only when the value changes, so the last value counts while its publisher is there.
    #[serde(default)]
    pub latched: bool,
    /// The values that allow motion. No goal is sent at any other value, or while the signal is stale.
    pub interlock: Option<Interlock>,
    /// Whether the signal is the fraction of full speed at which the robot runs, as a pendant's slider sets it.
    #[serde(default)]
    pub scales_speed: bool,
    #[serde(default)]
    pub simulated: SimulatedSignal,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interlock {
    /// A number, true or false, a text or a constant's name, or a list of these, of which any one is allowed.
    equals: Option<Value>,
    at_least: Option<f64>,
    at_most: Option<f64>,
}

impl Interlock {
    fn listed(&self) -> impl Iterator<Item = &Value> {
        self.equals.iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
    }

    pub fn allows(&self, number: Option<f64>, text: Option<&str>) -> bool {
        let is_it = |listed: &Value| {
            listed.as_str().map_or(number.is_some() && as_number(listed) == number, |own| Some(own) == text)
        };
        (self.equals.is_none() || self.listed().any(is_it))
            && self.at_least.is_none_or(|bound| number.is_some_and(|number| number >= bound))
            && self.at_most.is_none_or(|bound| number.is_some_and(|number| number <= bound))
    }

    /// A value that it allows, if it has one.
    pub fn example(&self) -> Option<Value> {
        let bounds = self.at_least.into_iter().chain(self.at_most).map(Value::from);
        self.listed().cloned().chain(bounds).find(|it| !it.is_null() && self.allows(as_number(it), it.as_str()))
    }

    /// A number that it does not allow.
    pub fn counter_example(&self) -> Option<Value> {
        let beyond = self.at_least.map(|bound| bound - 1.0).into_iter().chain(self.at_most.map(|bound| bound + 1.0));
        [0.0, 1.0, -1.0].into_iter().chain(beyond).find(|number| !self.allows(Some(*number), None)).map(Value::from)
    }
}

/// True is 1 and false is 0.
fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

/// Whether a signal's value allows motion and, if it does not, the reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignalState {
    Allows,
    NotMet,
    /// The speed is scaled to zero. A Universal Robots driver says this during an emergency stop or a protective stop.
    Held,
    /// The value is not between zero and full speed, so the signal's unit must be wrong.
    OutOfRange,
}

/// How the simulator acts a signal out.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SimulatedSignal {
    /// A number or a text.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    start: Option<Value>,
    /// How fast it moves toward the bound that a step waits for. If None, it is there at once.
    pub per_second: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SignalError {
    #[error("its type must be of the form package/msg/Name")]
    MalformedType,
    #[error("stale_seconds must be positive, and at most a week")]
    UnusableAge,
    #[error("simulated.start must be a finite number or a text, and simulated.per_second must not be negative")]
    UnusableSimulation,
    #[error(
        "interlock needs equals, at_least or at_most, each a number, true or false, or for equals a text, and must allow some value"
    )]
    UnusableInterlock,
    #[error("a signal that scales the speed needs the unit \"%\" or \"fraction\"")]
    UnusableScaling,
}

/// TOML's nan and inf arrive as null, which must not pass for a key that is left out.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

fn data() -> String {
    "data".into()
}

impl Signal {
    pub(super) fn check(&self) -> Result<(), SignalError> {
        let SimulatedSignal { start, per_second } = &self.simulated;
        let is_value = |value: &Value| value.is_string() || as_number(value).is_some();
        if !matches!(self.interface.split('/').collect::<Vec<_>>()[..], [_, "msg", _]) {
            Err(SignalError::MalformedType)
        } else if !(self.stale_seconds > 0.0 && self.stale_seconds <= WEEK_SECONDS) {
            Err(SignalError::UnusableAge)
        } else if self.interlock.as_ref().is_some_and(|it| it.example().is_none() || !it.listed().all(is_value)) {
            Err(SignalError::UnusableInterlock)
        } else if self.scales_speed && self.share_of_speed(1.0).is_none() {
            Err(SignalError::UnusableScaling)
        } else if !start.iter().all(is_value) || per_second.is_some_and(|rate| !(rate >= 0.0 && rate.is_finite())) {
            Err(SignalError::UnusableSimulation)
        } else {
            Ok(())
        }
    }

    /// The share of full speed that this value stands for, if the signal scales the speed.
    pub fn share_of_speed(&self, value: f64) -> Option<f64> {
        self.scales_speed.then(|| super::convert_unit(value, &self.unit, "fraction").ok())?
    }

    pub fn state_at(&self, number: Option<f64>, text: Option<&str>) -> SignalState {
        /// A driver that sends 32-bit numbers can overshoot full speed by a rounding error.
        const FULL_SPEED: f64 = 1.0001;
        match number.and_then(|number| self.share_of_speed(number)) {
            Some(0.0) => SignalState::Held,
            Some(share) if !(0.0..=FULL_SPEED).contains(&share) => SignalState::OutOfRange,
            _ if self.interlock.as_ref().is_some_and(|interlock| !interlock.allows(number, text)) => {
                SignalState::NotMet
            }
            _ => SignalState::Allows,
        }
    }

    /// Unless the settings say otherwise, the simulator begins with every interlock met and at full speed.
    pub fn simulated_start(&self) -> Value {
        let full_speed = self.share_of_speed(1.0).map(|share| share.recip().into());
        self.simulated.start.clone().or_else(|| self.interlock.as_ref()?.example()).or(full_speed).unwrap_or(0.into())
    }

    /// The texts or constants' names that its interlock allows.
    pub fn texts_in_interlock(&self) -> Vec<&str> {
        self.interlock.iter().flat_map(Interlock::listed).filter_map(Value::as_str).collect()
    }

    /// The signal's field in a message, or null if a list is too short to have it.
    pub fn field_in<'a>(&self, message: &'a Value) -> &'a Value {
        message.pointer(&format!("/{}", self.field.replace('.', "/"))).unwrap_or(&Value::Null)
    }
}
