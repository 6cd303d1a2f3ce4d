//! A step's `on_failure` says what the run may do by itself if that step fails: try it again, and then halt or skip to
//! the next job. The operator approves the rule together with the step.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{NOTHING_GRIPPED, ON_FAILURE, Problem, Step};
use crate::text;

/// The error of a declared step that is `safe_to_retry`, and whose server has reported a failure.
pub const STEP_FAILED: &str = "STEP_FAILED";
const MOST_RETRIES: u32 = 10;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OnFailure {
    /// The errors that the rule applies to. Each is one of the step's harmless errors.
    pub errors: Vec<&'static str>,
    pub retries: u32,
    pub then: Then,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Then {
    #[default]
    Halt,
    SkipJob,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    errors: Option<Vec<String>>,
    /// It is a float because some programs save 2 as 2.0.
    #[serde(default)]
    retries: f64,
    #[serde(default)]
    then: Then,
}

impl OnFailure {
    /// Reads the rule of `step`. A rule that lists no errors applies to all the step's harmless ones.
    pub fn read(written: &Value, step: &dyn Step) -> Result<Self, Problem> {
        let removable = |message: String| {
            Problem::error("cannot-recover", message).with_value("Remove the rule", ON_FAILURE, Value::Null)
        };
        let wrong_type =
            |cause: &dyn ToString| Problem::error("wrong-type", format!("on_failure: {}.", cause.to_string()));
        if !written.is_object() {
            return Err(wrong_type(&"it must be an object of errors, retries and then"));
        }
        let Written { errors, retries, then } =
            serde_path_to_error::deserialize(written).map_err(|error| wrong_type(&error))?;
        if retries.fract() != 0.0 || !(0.0..=f64::from(MOST_RETRIES)).contains(&retries) {
            let message = format!("on_failure has {retries} retries, but may have 0 to {MOST_RETRIES}.");
            return Err(Problem::error("out-of-range", message));
        }
        let harmless = step.harmless_errors();
        if harmless.is_empty() {
            return Err(removable("on_failure cannot apply here: any failure of this step needs a person.".into()));
        }
        if let Some(error) = errors.iter().flatten().find(|error| !harmless.contains(&error.as_str())) {
            let allowed = text::list(harmless);
            return Err(removable(format!(
                "After {error}, a person must look at the cell, so on_failure cannot name it. It can name {allowed}."
            )));
        }
        // The orchestrator leaves its vacuum on after an empty pick, so a rule for its own step has to name that error.
        let is_implied = |error: &str| error != NOTHING_GRIPPED || !step.is_orchestrated();
        let is_named =
            |error: &&str| errors.as_ref().map_or(is_implied(error), |named| named.iter().any(|name| name == error));
        let errors: Vec<_> = harmless.iter().copied().filter(is_named).collect();
        if errors.is_empty() {
            return Err(removable("on_failure lists no errors, so it would never apply.".into()));
        }
        Ok(Self { errors, retries: retries as u32, then })
    }

    /// The schema has no descriptions, since it is repeated in many kinds of step. The system prompt explains the rule.
    pub fn schema() -> Value {
        let properties = json!({
            "errors": {"type": "array", "items": {"type": "string"}},
            "retries": {"type": "integer"},
            "then": {"type": "string", "enum": [Then::Halt, Then::SkipJob]},
        });
        json!({"type": "object", "properties": properties})
    }

    /// Whether the error text holds one of the rule's errors.
    pub fn names(&self, error: &str) -> bool {
        self.errors.iter().any(|name| error.contains(name))
    }

    pub fn in_words(&self) -> String {
        let retries = match self.retries {
            0 => String::new(),
            1 => "try once more, then ".into(),
            count => format!("try {count} more times, then "),
        };
        let then = if self.then == Then::SkipJob { "skip to the next job" } else { "halt" };
        format!("on {}: {retries}{then}", self.errors.join(" or "))
    }
}
