//! cellpilot does these steps itself: waiting, asking, testing values, and running the steps that they hold.
//!
//! The cell is sent nothing for them, so they need no server.

mod branch;
mod call;
mod check_value;
mod confirm;
mod group;
mod inner_steps;
mod picture;
mod placeholders;
mod repeat;
mod value_list;
mod wait;
mod wait_until;

pub use branch::{If, Test};
pub use call::CallProtocol;
pub use check_value::{CHECK_FAILED, CheckValue};
pub use group::ProtocolPart;
pub use inner_steps::{BODY, ELSE, STEP_LISTS, THEN, fewest_steps, inner_steps, list_with, step_at};
pub use picture::NO_PICTURE;
pub use placeholders::{Round, TooManySteps, placeholder_name, stray_placeholders, with_placeholders_in_text};
pub use repeat::Repeat;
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

static WITH_VALUES: Family = Family { is_in: |cell| cell.values().next().is_some(), ..FAMILY };

pub fn kinds() -> Vec<StepKind> {
    vec![
        IN_EVERY_CELL.kind::<wait::Wait>(),
        WITH_SIGNALS.kind::<WaitUntil>(),
        WITH_VALUES.kind::<CheckValue>(),
        WITH_VALUES.kind::<If>(),
        IN_EVERY_CELL.kind::<picture::Picture>(),
        IN_EVERY_CELL.kind::<confirm::Confirm>(),
        IN_EVERY_CELL.kind::<Repeat>(),
        IN_EVERY_CELL.kind::<CallProtocol>(),
        IN_EVERY_CELL.kind::<group::Phase>(),
        IN_EVERY_CELL.kind::<group::SetUp>(),
        IN_EVERY_CELL.kind::<group::CleanUp>(),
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
