//! cellpilot does these steps itself: waiting, asking the operator, repeating other steps and calling a protocol.
//!
//! The cell is sent nothing for them, so they need no server.

mod call;
mod confirm;
mod placeholders;
mod repeat;
mod value_list;
mod wait;
mod wait_until;

pub use call::CallProtocol;
pub use placeholders::{Round, TooManySteps, placeholder_name, stray_placeholders, with_placeholders_in_text};
pub use repeat::{Repeat, fewest_steps};
use serde_json::{Value, json};
pub use value_list::{parse_values, show_values};
pub use wait_until::{NOT_REACHED, WaitUntil};

use super::{
    StepKind,
    built_in::Family,
    patterns::{Rules, number},
};

pub(super) const FAMILY: Family = Family { is_in: |_| true, adjust: |_| {}, ignored_values: |_, _, _| Vec::new() };

static IN_EVERY_CELL: Family = FAMILY;

static WITH_SIGNALS: Family = Family { is_in: |cell| !cell.signals.is_empty(), ..FAMILY };

pub fn kinds() -> Vec<StepKind> {
    vec![
        IN_EVERY_CELL.kind::<wait::Wait>(),
        WITH_SIGNALS.kind::<WaitUntil>(),
        IN_EVERY_CELL.kind::<confirm::Confirm>(),
        IN_EVERY_CELL.kind::<Repeat>(),
        IN_EVERY_CELL.kind::<CallProtocol>(),
    ]
}

pub const HELP: &str = "- `wait 90 s`, `ask me \"Ready?\"`\n";

pub static PHRASES: Rules<Value> = Rules::new(&[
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
