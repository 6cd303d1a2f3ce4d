//! The values that the cell's server takes without complaint and then ignores.
//!
//! A row shows only what the server reads, and any other value gets the finding `not-honoured`. These rules follow the
//! server's own code: its presets for the vision steps, its detectors and its goal computers.

use serde_json::{Value, json};

use super::{
    Field, Metres, Motion, MoveTo, Pipetting, RawStep, Step, StepType, Vision, VisionTask,
    finding::{Problem, Remedy},
    validate::is_blank,
};
use crate::{cell::Cell, text};

const CODE: &str = "not-honoured";
const MARKER: &str = "marker";

/// Whether the cell looks at this field, given the step's other fields.
pub(super) fn is_read(step: &Step, field: &str) -> bool {
    why_ignored(step, field).is_none()
}

impl StepType {
    /// Such a field is read from old files, but neither the form nor the model is offered it.
    pub fn always_ignores(&self, field: &Field) -> bool {
        let is_preset = field.name == "detection_type" && self.name != "vision_task";
        !self.is_declared
            && (is_preset || ["marker_dictionary", "sample_index", "release"].contains(&field.name.as_str()))
    }
}

/// The reason as a clause, or None if the cell reads the field.
fn why_ignored(step: &Step, field: &str) -> Option<&'static str> {
    match step {
        Step::MoveTo(step) => in_move(step, field),
        Step::PickSample(step) | Step::PlaceSample(step) => match (field, step.tag()) {
            ("use_vision" | "constraints", _) => None,
            ("approach_pose" | "target_pose", tag) => tag.map(|_| "the step goes by its tag"),
            (_, None) => Some("use_vision is false"),
            _ => in_preset(&step.vision, step.detector.as_deref(), field),
        },
        Step::VisionMoveTo(step) => in_preset(&step.vision, step.detector.as_deref(), field),
        Step::VisionTask(step) => in_vision_task(step, field),
        Step::PickSpincoater(_) => (field == "release").then_some("a pick always grips"),
        Step::PlaceSpincoater(_) => (field == "release").then_some("a place always lets go of the sample"),
        Step::Pipettor(step) => match (field, step.operation) {
            ("volume_pct", Pipetting::EjectTip | Pipetting::SetLed) => Some("only SUCK and EXPEL take a volume"),
            ("led_color", operation) if operation != Pipetting::SetLed => Some("only SET_LED takes a colour"),
            _ => None,
        },
        Step::PickupVial(step) if field == "volume_pct" && step.pipettor_operation.is_none() => {
            Some("the step has no pipettor_operation")
        }
        _ => None,
    }
    .or_else(|| not_above_zero(step, field))
}

fn in_move(step: &MoveTo, field: &str) -> Option<&'static str> {
    let (its_fields, reason): (&[&str], _) = match step.motion()? {
        Motion::Relative(..) => (&["direction", "distance"], "the direction and distance come first"),
        Motion::Cartesian(_) => (&["cartesian_target", "frame_id"], "cartesian_target comes first"),
        Motion::Named(_) => (&["target"], "the move goes to a pose"),
    };
    let is_place = ["target", "direction", "distance", "cartesian_target", "frame_id"].contains(&field);
    (is_place && !its_fields.contains(&field)).then_some(reason)
}

/// The server gives these steps a detector before it looks at `detection_type`, so that field never counts.
fn in_preset(vision: &Vision, detector: Option<&str>, field: &str) -> Option<&'static str> {
    if field == "detection_type" {
        return Some("this step reads detector instead");
    }
    in_vision(vision, detector.unwrap_or(MARKER), field)
}

fn in_vision_task(step: &VisionTask, field: &str) -> Option<&'static str> {
    let computer = step.goal_computer.as_deref().unwrap_or("approach_pose");
    let places_approach = field.contains("offset") && field != "k_offset";
    match field {
        "detection_type" if step.detector.is_some() => Some("detector comes first"),
        "pre_open" if step.scan_pose.is_none() => Some("the tool is opened only on the way to a scan_pose"),
        "target_pose" | "k_offset" | "forward_distance" if computer == "approach_pose" => {
            Some("only the goal_computer j6_snap reads it")
        }
        _ if computer == "j6_snap" && (places_approach || field == "retreat_pose") => {
            Some("the goal_computer j6_snap does not read it")
        }
        _ => {
            let detector = step.detector.as_deref().or(step.vision.detection_type.as_deref());
            in_vision(&step.vision, detector.unwrap_or(MARKER), field)
        }
    }
}

fn in_vision(vision: &Vision, detector: &str, field: &str) -> Option<&'static str> {
    let is_for_coater = ["spincoater_sample", "spincoater_pocket"].contains(&detector);
    match field {
        "marker_dictionary" => Some("the camera uses the dictionary in the cell file"),
        "sample_index" => Some("no detector reads it"),
        "tag_id" | "timeout" if is_for_coater => Some("the spin coater's detectors do not read it"),
        "strategy" | "edge_inset_mm" if detector == MARKER || is_for_coater => {
            Some("only the detector sample_roi reads it")
        }
        "scan_positions" if detector == "sample_roi" || is_for_coater => Some("only the detector marker reads it"),
        "offset_distance" if vision.offset_direction.is_none() => Some("it needs an offset_direction"),
        "offset_distance" if !is_positive(vision.offset_distance) => {
            Some("it counts only if it is above 0. Use the opposite direction")
        }
        "offset_direction" if !is_positive(vision.offset_distance) => Some("it needs an offset_distance above 0"),
        _ => None,
    }
}

fn is_positive(length: Option<Metres>) -> bool {
    length.is_some_and(|Metres(metres)| metres > 0.0)
}

fn not_above_zero(step: &Step, field: &str) -> Option<&'static str> {
    let press = match step {
        Step::PickSpincoater(step) => step.coater.forward_distance,
        Step::PlaceSpincoater(step) => step.coater.forward_distance,
        Step::VisionTask(step) => step.forward_distance,
        _ => None,
    };
    let is_ignored = field == "forward_distance" && press.is_some_and(|Metres(metres)| metres < 0.0);
    is_ignored.then_some("it counts only if it is above 0, so the arm does not press at all")
}

/// The findings for one step. `sent` holds its fields as they go to the cell.
pub(super) fn warnings(kind: &StepType, step: &Step, sent: &RawStep) -> Vec<Problem> {
    if matches!(step, Step::VisionScan(_)) {
        let message = "The cell keeps what this scan sees apart from its other steps, so no later step uses it.";
        return vec![Problem::warning(CODE, message)];
    }
    let warning = |field: &Field| {
        let value = sent.get(&field.name).filter(|value| !is_blank(value))?;
        let reason = why_ignored(step, &field.name).filter(|_| !is_harmless(step, field, value, sent))?;
        let problem = Problem::warning(CODE, message(&field.name, value, reason));
        Some(if field.name == "detection_type" && !sent.contains_key("detector") && reads_tags(step) {
            let moved = vec![("detector".into(), value.clone()), (field.name.clone(), Value::Null)];
            problem.with_fix("Use it as the detector", Remedy::Set(moved))
        } else {
            problem.with_value("Remove it", &field.name, Value::Null)
        })
    };
    kind.fields.iter().filter_map(warning).collect()
}

/// `marker_dictionary` is apart from the rest, since only the cell file tells whether it asks for anything else.
pub(super) fn dictionary_warning(step: &Step, cell: &Cell) -> Option<Problem> {
    let asked = vision_of(step)?.marker_dictionary.as_ref().filter(|it| cell.marker_dictionary.as_ref() != Some(it))?;
    let message = message("marker_dictionary", &json!(asked), why_ignored(step, "marker_dictionary")?);
    Some(Problem::warning(CODE, message).with_value("Remove it", "marker_dictionary", Value::Null))
}

fn message(field: &str, value: &Value, reason: &str) -> String {
    format!("The cell ignores {field} {}: {reason}.", text::capped(value.to_string(), 60))
}

fn vision_of(step: &Step) -> Option<&Vision> {
    match step {
        Step::PickSample(step) | Step::PlaceSample(step) => Some(&step.vision),
        Step::VisionMoveTo(step) => Some(&step.vision),
        Step::VisionTask(step) => Some(&step.vision),
        _ => None,
    }
}

fn reads_tags(step: &Step) -> bool {
    !matches!(step, Step::PickSample(step) | Step::PlaceSample(step) if step.tag().is_none())
}

/// Whether an ignored value asks for what happens anyway, is one that the site's old GUI writes into every such step,
/// or has a finding of its own.
fn is_harmless(step: &Step, field: &Field, value: &Value, sent: &RawStep) -> bool {
    match (field.name.as_str(), step) {
        ("release", _) => *value == matches!(step, Step::PlaceSpincoater(_)),
        ("sample_index", _) => false,
        ("marker_dictionary" | "direction" | "distance", _) => true,
        ("detection_type", _) => sent.get("detector").map_or(*value == MARKER, |detector| detector == value),
        // A distance that is not 0 gets the finding, and one finding is enough for the pair.
        ("offset_direction", _) => sent.get("offset_distance").and_then(Value::as_f64).is_some_and(|it| it != 0.0),
        ("target", Step::MoveTo(step)) => matches!(step.motion(), Some(Motion::Relative(..))),
        ("volume_pct", _) => *value == 0.5 || *value == 0.0,
        ("led_color", _) => *value == json!({"r": 0.0, "g": 1.0, "b": 0.0}),
        _ => field.is_default(value) || value.as_f64() == Some(0.0) || *value == false || *value == json!([]),
    }
}
