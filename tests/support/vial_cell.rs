//! A project for the demo's balance, shaker and lamp, whose types cellpilot is built without.

use serde_json::{Value, json};

use super::Sandbox;

const SETTINGS: &str = r#"cell = "cell.yaml"
orchestrator = false

[steps.weigh]
description = "Weigh the vial."
service = "balance/read"
type = "vial_cell_msgs/srv/Weigh"
success = { state = "STABLE" }
error_field = "state"
timeout_seconds = 10

[steps.shake]
description = "Shake the vial."
action = "shaker/run"
type = "vial_cell_msgs/action/Shake"
parameters.time = { type = "number", unit = "s", min = 0, max = 600 }
message = { slot = 1, seconds = { from = "time" }, mode = "LINEAR" }
success = {}
timeout_seconds = 700

[steps.lamp]
description = "Turn the lamp red."
topic = "lamp/colour"
type = "std_msgs/msg/ColorRGBA"
message.r = 0.5

[signals.shaker]
topic = "shaker/status"
type = "vial_cell_msgs/msg/ShakerStatus"
field = "state"
stale_seconds = 3
interlock.equals = ["IDLE", "SHAKING"]

[signals.program]
topic = "shaker/status"
type = "vial_cell_msgs/msg/ShakerStatus"
field = "program"
stale_seconds = 4
"#;

/// The project, with each of `changes` made in its settings.
pub fn vial_cell(changes: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_settings(SETTINGS);
    sandbox.write("cell.yaml", "name: Vial cell");
    changes.iter().for_each(|(from, to)| sandbox.edit("cellpilot.toml", from, to));
    sandbox
}

pub fn step(name: &str) -> Value {
    json!({"task_type": name})
}

pub fn shake(seconds: f64) -> Value {
    json!({"task_type": "shake", "time": seconds})
}

/// The change to the settings with which `weigh` gives outputs.
pub const WITH_OUTPUTS: (&str, &str) = (
    "error_field = \"state\"",
    "error_field = 'state'\noutputs.mass = { field = 'grams', unit = 'g', simulated = [10.0, 7.5] }\noutputs.state.field = 'state'",
);

pub fn check(value: &str, test: &str, bound: impl Into<Value>) -> Value {
    json!({"task_type": "check", "value": value, test: bound.into()})
}

pub fn if_at_least(value: &str, bound: f64, then: &[Value], otherwise: &[Value]) -> Value {
    json!({"task_type": "if", "value": value, "at_least": bound, "then": then, "else": otherwise})
}

pub fn if_heavy(then: &[Value], otherwise: &[Value]) -> Value {
    if_at_least("mass", 9.5, then, otherwise)
}

pub fn group(kind: &str, tasks: &[Value]) -> Value {
    json!({"task_type": kind, "tasks": tasks})
}
