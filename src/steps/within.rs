//! A step's `within` is its deadline: the step is not sent if more than this time has passed since an earlier one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Problem;
use crate::{project::WEEK_SECONDS, visible};

pub const TOO_LATE: &str = "TOO_LATE";

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object of since and seconds")]
pub struct Within {
    /// The mark or the kind of the earlier step from whose end the time counts.
    pub since: String,
    pub seconds: f64,
}

impl Within {
    pub fn read(written: &Value) -> Result<Self, Problem> {
        let within: Self = serde_path_to_error::deserialize(written)
            .map_err(|error| Problem::error("wrong-type", format!("within: {error}.")))?;
        if within.seconds > 0.0 && within.seconds <= WEEK_SECONDS {
            return Ok(within);
        }
        let message = format!("within has {} seconds, but that must be above 0 and at most a week.", within.seconds);
        Err(Problem::error("out-of-range", message))
    }

    /// The schema has no descriptions, since it is repeated in every kind of step.
    pub fn schema() -> Value {
        json!({"type": "object", "properties": {"since": {"type": "string"}, "seconds": {"type": "number"}}})
    }

    pub fn in_words(&self) -> String {
        visible::in_row(&format!("begins within {} s of “{}”, or not at all", self.seconds, self.since))
    }
}
