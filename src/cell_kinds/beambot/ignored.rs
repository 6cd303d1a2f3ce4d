//! The orchestrator takes some values without complaint and then ignores them. This file warns of those.
//!
//! Each step says in `why_ignored` which of its fields the server will not read. A row leaves those out, and any
//! that asks for something gets the finding `not-honoured`.

use serde_json::{Value, json};

use super::{MARKER, spincoater::PlaceSpincoater};
use crate::{
    motion::{TipMove, TipTarget},
    steps::{Field, Problem, RawStep, Remedy, Step, StepKind, built_in::BuiltIn, given},
    text,
};

pub const CODE: &str = "not-honoured";

/// Warns of each ignored value that matters. `sent` holds the step's fields as they go to the cell.
pub fn warnings(kind: &StepKind, step: &dyn Step, sent: &RawStep) -> Vec<Problem> {
    let warning = |field: &Field| {
        let reason = step.why_ignored(&field.name)?;
        let value = given(sent, &field.name).filter(|value| !is_harmless(kind, step, field, value, sent))?;
        let problem = ignored(&field.name, value, reason);
        Some(if field.name == "detection_type" && !sent.contains_key("detector") && step.uses_camera() {
            let moved = vec![("detector".into(), value.clone()), (field.name.clone(), Value::Null)];
            problem.with_fix("Use it as the detector", Remedy::Set(moved))
        } else {
            problem
        })
    };
    kind.fields.iter().filter_map(warning).collect()
}

pub fn ignored(field: &str, value: &Value, reason: &str) -> Problem {
    let message = format!("The cell ignores {field} {}: {reason}.", text::capped(value.to_string(), 60));
    Problem::warning(CODE, message).with_value("Remove it", field, Value::Null)
}

/// Whether an ignored value asks for what happens anyway, is one that the site's old GUI writes into every such step,
/// or has a finding of its own.
fn is_harmless(kind: &StepKind, step: &dyn Step, field: &Field, value: &Value, sent: &RawStep) -> bool {
    match field.name.as_str() {
        "release" => *value == (kind.name == PlaceSpincoater::NAME),
        "sample_index" => false,
        "marker_dictionary" | "direction" | "distance" => true,
        "detection_type" => sent.get("detector").map_or(*value == MARKER, |detector| detector == value),
        // A distance that is not 0 gets the finding, and one finding is enough for the pair.
        "offset_direction" => sent.get("offset_distance").and_then(Value::as_f64).is_some_and(|it| it != 0.0),
        "target" => matches!(step.tip_move(), Some(TipMove { target: TipTarget::Relative(_), .. })),
        "volume_pct" => *value == 0.5 || *value == 0.0,
        "led_color" => *value == json!({"r": 0.0, "g": 1.0, "b": 0.0}),
        _ => field.is_default(value) || value.as_f64() == Some(0.0) || *value == false || *value == json!([]),
    }
}
