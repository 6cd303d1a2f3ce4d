//! cellpilot does these steps itself: waiting, asking the operator, and repeating other steps.
//!
//! The cell is sent nothing for them, so every cell has them.

mod confirm;
mod placeholders;
mod repeat;
mod value_list;
mod wait;

pub use placeholders::{Round, TooManySteps, stray_placeholders};
pub use repeat::{Repeat, fewest_steps};
use serde_json::{Value, json};
pub use value_list::{parse_values, show_values};

use super::{
    StepKind,
    built_in::Family,
    phrases::{Rules, number},
};

static FAMILY: Family = Family { is_in: |_| true, adjust: |_| {}, ignored_values: |_, _, _| Vec::new() };

pub(super) fn kinds() -> Vec<StepKind> {
    vec![FAMILY.kind::<wait::Wait>(), FAMILY.kind::<confirm::Confirm>(), FAMILY.kind::<Repeat>()]
}

pub(super) const HELP: &str = "- `wait 90 s`, `ask me \"Ready?\"`\n";

pub(super) static PHRASES: Rules<Value> = Rules::new(&[
    (r"wait (?:for )?(?<n>NUMBER) ?(?:s|secs?|seconds?)", |found| Some(wait(number(found, 0)?))),
    (r"wait (?:for )?(?<n>NUMBER) ?(?:mins?|minutes?)", |found| Some(wait(number(found, 0)? * 60.0))),
    (r#"ask(?: me)? ["“](?<text>.+)["”]"#, |found| Some(ask(&found["text"]))),
    (r"ask me|check with me|wait for me", |_| Some(ask("Continue?"))),
]);

fn wait(seconds: f64) -> Value {
    json!({"task_type": "wait", "seconds": seconds})
}

fn ask(message: &str) -> Value {
    json!({"task_type": "confirm", "message": message})
}
