//! These steps only group others: a `phase` gives them a name, and `set_up` and `clean_up` have them run once for a whole
//! list of jobs. The queue's expander puts the inner steps in a group's place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::BODY;
use crate::{
    cell::Cell,
    steps::{Problem, RawStep, Runs, Step, built_in::BuiltIn, problem::missing_field, words::Title},
    text,
};

/// A named group of steps, such as "Anneal".
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Phase {
    name: String,
    #[schemars(extend("x-kind" = "steps"))]
    tasks: Vec<RawStep>,
}

/// Steps that run once, before a protocol's first job. It must be the first step.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct SetUp {
    #[schemars(extend("x-kind" = "steps"))]
    tasks: Vec<RawStep>,
}

/// Steps that run once, after a protocol's last job. It must be the last step.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct CleanUp {
    #[schemars(extend("x-kind" = "steps"))]
    tasks: Vec<RawStep>,
}

/// A part of a protocol. This is a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProtocolPart {
    SetUp,
    /// All but the set-up and the clean-up.
    Main,
    CleanUp,
}

fn lack_of_steps(name: &str, tasks: &[RawStep]) -> Vec<Problem> {
    Vec::from_iter(tasks.is_empty().then(|| missing_field(name, "a step in tasks")))
}

impl BuiltIn for Phase {
    const NAME: &str = "phase";
    const TITLE: &str = "Phase";
    const IS_SENT: bool = false;

    fn first_values(_: &Cell, _: &str) -> Value {
        json!({BODY: []})
    }
}

impl Step for Phase {
    fn runs(&self) -> Runs<'_> {
        Runs::AsGroup(&self.tasks, ProtocolPart::Main)
    }

    fn title(&self) -> Title {
        Title::new(text::capped(self.name.clone(), 120), "", &["name", BODY])
    }

    fn problems(&self) -> Vec<Problem> {
        lack_of_steps(Self::NAME, &self.tasks)
    }
}

impl BuiltIn for SetUp {
    const NAME: &str = "set_up";
    const TITLE: &str = "Set-up";
    const IS_SENT: bool = false;

    fn first_values(_: &Cell, _: &str) -> Value {
        json!({BODY: []})
    }
}

impl Step for SetUp {
    fn runs(&self) -> Runs<'_> {
        Runs::AsGroup(&self.tasks, ProtocolPart::SetUp)
    }

    fn title(&self) -> Title {
        Title::new("Set up", "once, before the first job", &[BODY])
    }

    fn problems(&self) -> Vec<Problem> {
        lack_of_steps(Self::NAME, &self.tasks)
    }
}

impl BuiltIn for CleanUp {
    const NAME: &str = "clean_up";
    const TITLE: &str = "Clean-up";
    const IS_SENT: bool = false;

    fn first_values(_: &Cell, _: &str) -> Value {
        json!({BODY: []})
    }
}

impl Step for CleanUp {
    fn runs(&self) -> Runs<'_> {
        Runs::AsGroup(&self.tasks, ProtocolPart::CleanUp)
    }

    fn title(&self) -> Title {
        Title::new("Clean up", "once, after the last job", &[BODY])
    }

    fn problems(&self) -> Vec<Problem> {
        lack_of_steps(Self::NAME, &self.tasks)
    }
}
