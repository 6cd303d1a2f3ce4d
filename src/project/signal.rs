//! A signal is a number that the cell publishes, such as a hotplate's temperature. A project declares each one under
//! `[signals]`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WEEK_SECONDS;

#[derive(Debug, Clone, Deserialize, Serialize)]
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
    #[serde(default)]
    pub simulated: SimulatedSignal,
}

/// How the simulator acts a signal out.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulatedSignal {
    pub start: f64,
    /// How fast it moves toward the bound that a step waits for. If None, it is there at once.
    pub per_second: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SignalError {
    #[error("its type must be of the form package/msg/Name")]
    MalformedType,
    #[error("stale_seconds must be positive, and at most a week")]
    UnusableAge,
    #[error("simulated.start must be a finite number, and simulated.per_second must not be negative")]
    UnusableSimulation,
}

fn data() -> String {
    "data".into()
}

impl Signal {
    pub(super) fn check(&self) -> Result<(), SignalError> {
        let SimulatedSignal { start, per_second } = self.simulated;
        if !matches!(self.interface.split('/').collect::<Vec<_>>()[..], [_, "msg", _]) {
            Err(SignalError::MalformedType)
        } else if !(self.stale_seconds > 0.0 && self.stale_seconds <= WEEK_SECONDS) {
            Err(SignalError::UnusableAge)
        } else if !start.is_finite() || per_second.is_some_and(|rate| !(rate >= 0.0 && rate.is_finite())) {
            Err(SignalError::UnusableSimulation)
        } else {
            Ok(())
        }
    }

    /// Takes the signal's value out of a message. True is 1 and false is 0. A value that is no number gives None.
    pub fn value_in(&self, message: &Value) -> Option<f64> {
        let field = message.pointer(&format!("/{}", self.field.replace('.', "/")))?;
        field.as_f64().or(field.as_bool().map(f64::from))
    }
}
