//! This file works out the parameter that can stand for a step's field, so that one click makes a protocol.

use serde_json::{Value, json};

use crate::{steps::FieldKind, text};

/// The parameter for a field of this kind, as a file holds it. A number has the unit that the screen shows, and `value`
/// becomes the default, so the step does the same as before. Returns None for a field that holds several values.
pub fn parameter_for(kind: &FieldKind, value: Option<&Value>) -> Option<Value> {
    let mut default = value.cloned();
    let mut parameter = match kind {
        FieldKind::Number { min, max, unit } => {
            let (places, unit) = unit.on_screen();
            let on_screen = |number: f64| text::shift_decimal(number, places);
            default = value.and_then(Value::as_f64).map(|number| on_screen(number).into());
            json!({"type": "number", "unit": unit, "min": on_screen(*min), "max": on_screen(*max)})
        }
        FieldKind::Integer { min, max } => json!({"type": "integer", "min": *min as i64, "max": *max as i64}),
        FieldKind::Choice(choices) => json!({"type": "choice", "choices": choices}),
        FieldKind::Flag => json!({"type": "flag"}),
        FieldKind::Pose => json!({"type": "pose"}),
        FieldKind::Place => json!({"type": "place"}),
        FieldKind::Tool => json!({"type": "tool"}),
        FieldKind::Well { .. } => json!({"type": "well"}),
        FieldKind::Text
        | FieldKind::ToolState
        | FieldKind::Protocol
        | FieldKind::Signal
        | FieldKind::Output
        | FieldKind::EarlierStep => {
            json!({"type": "text"})
        }
        FieldKind::Poses | FieldKind::Cartesian | FieldKind::Colour | FieldKind::Object => return None,
        FieldKind::Values | FieldKind::Steps | FieldKind::Arguments | FieldKind::Test => return None,
    };
    // A value that the field would refuse must not spoil the parameter too.
    let read = serde_json::from_value(parameter.clone()).ok()?;
    if let Some(default) = default.and_then(|value| super::accept_value(&read, &value).ok()) {
        parameter["default"] = default;
    }
    Some(parameter)
}
