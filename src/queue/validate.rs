//! Checks of one step that need no cell: its fields' names, types and ranges, and how they combine.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Colour, Field, FieldKind, Metres, Motion, MoveTo, Pipetting, RawStep, Repeat, Severity, Step, StepType, Unit,
    WellChoice,
    finding::{Problem, Remedy},
    ignored::is_read,
    task::{COMMENT, DISABLED},
};
use crate::{cell::Well, text};

/// No cell reaches further, so a larger coordinate was meant as millimetres.
const FARTHEST_METRES: f64 = 5.0;
const WIDEST_DEGREES: f64 = 360.0;

/// The old GUI saves an empty text for a field that was left out.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// Returns the known, given fields in a form that the step's type can read, and what is wrong.
pub fn fields(kind: &StepType, raw: &RawStep) -> (Value, Vec<Problem>) {
    let mut known = RawStep::new();
    let mut problems = Vec::new();
    for (name, value) in raw.iter().filter(|(_, value)| !is_blank(value)) {
        let checked = match (name.as_str(), kind.field(name)) {
            (_, Some(field)) => read(field, value),
            ("task_type", _) => Ok(value.clone()),
            (DISABLED, _) if !value.is_boolean() => Err(wrong_type(name, "true or false", value)),
            (COMMENT | DISABLED, _) => continue,
            _ => Err(unknown_field(kind, raw, name)),
        };
        match checked {
            Ok(value) => _ = known.insert(name.clone(), value),
            Err(problem) => problems.push(problem),
        }
    }
    let missing = kind.fields.iter().filter(|field| field.required && raw.get(&field.name).is_none_or(is_blank));
    problems.extend(missing.map(|field| missing_field(&kind.name, &field.name)));
    (Value::Object(known), problems)
}

/// A blank counts as left out. For these fields that is more likely a lost value than a wish for the default.
pub fn blanks<'a>(kind: &'a StepType, step: &'a Step, raw: &'a RawStep) -> impl Iterator<Item = Problem> + 'a {
    let blank =
        ["tag_id", "volume_pct", "forward_distance"].into_iter().filter(|name| raw.get(*name).is_some_and(is_blank));
    blank.filter(|name| is_read(step, name)).filter_map(|name| {
        let default = kind.field(name)?.default.clone()?;
        let problem = Problem::warning("blank-field", format!("{name} is blank, so the default of {default} applies."));
        Some(problem.with_value(format!("Use {default}"), name, default))
    })
}

fn unknown_field(kind: &StepType, raw: &RawStep, name: &str) -> Problem {
    let mut problem = Problem::warning("unknown-field", format!("{} has no field \"{name}\".", kind.name));
    if kind.is_declared {
        // It would be dropped, and a default sent in its place.
        problem.severity = Severity::Error;
    }
    let known = kind.fields.iter().map(|field| field.name.as_str()).chain([COMMENT, DISABLED]);
    let Some(meant) = text::closest(name, known.filter(|known| !raw.contains_key(*known))) else {
        let is_sent = !kind.is_declared
            && !["pickup_tip", "pickup_vial", "repeat", "wait", "confirm"].contains(&kind.name.as_str());
        problem.message += if is_sent { " It is sent as it is." } else { " It has no effect." };
        return problem.with_value("Remove it", name, Value::Null);
    };
    problem.message += &format!(" Did you mean {meant}?");
    let rename = vec![(meant.to_owned(), raw[name].clone()), (name.to_owned(), Value::Null)];
    problem.with_fix(format!("Use {meant}"), Remedy::Set(rename))
}

fn missing_field(what: &str, field: &str) -> Problem {
    Problem::error("missing-field", format!("{what} needs {field}."))
}

fn wrong_type(name: &str, expected: &str, value: &Value) -> Problem {
    Problem::error("wrong-type", format!("{name} must be {expected}, not {}.", text::capped(value.to_string(), 60)))
}

fn read(field: &Field, value: &Value) -> Result<Value, Problem> {
    let name = &field.name;
    let all = |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
    let (fits, expected) = match &field.kind {
        FieldKind::Integer { min, max } => return number(name, value, (*min, *max), None).map(|n| json!(n as i64)),
        FieldKind::Number { min, max, unit } => return number(name, value, (*min, *max), Some(unit)).map(Value::from),
        FieldKind::Choice(choices) => return choice(name, value, choices).map(|()| value.clone()),
        FieldKind::Text | FieldKind::Well => (value.is_string(), "text"),
        FieldKind::Pose | FieldKind::Tool | FieldKind::ToolState => (value.is_string(), "a name"),
        FieldKind::Flag => (value.is_boolean(), "true or false"),
        FieldKind::Poses => (all(Value::is_string), "a list of pose names"),
        FieldKind::Cartesian => (all(Value::is_number), "a list of 3 or 6 numbers"),
        FieldKind::Colour => (value.is_object() && Colour::deserialize(value).is_ok(), "an object of r, g and b"),
        FieldKind::Object => (value.is_object(), "an object"),
        FieldKind::Steps => (all(Value::is_object), "a list of steps"),
        FieldKind::Values => {
            (value.as_object().is_some_and(|lists| lists.values().all(Value::is_array)), "lists of values by name")
        }
    };
    if fits { Ok(value.clone()) } else { Err(wrong_type(name, expected, value)) }
}

fn number(name: &str, value: &Value, (min, max): (f64, f64), unit: Option<&Unit>) -> Result<f64, Problem> {
    let Some(number) = value.as_f64().filter(|number| unit.is_some() || number.fract() == 0.0) else {
        let problem = wrong_type(name, if unit.is_some() { "a number" } else { "a whole number" }, value);
        return Err(match value.as_str().and_then(|text| text.trim().parse::<serde_json::Number>().ok()) {
            Some(number) => problem.with_value(format!("Use the number {number}"), name, number),
            None => problem,
        });
    };
    if (min..=max).contains(&number) {
        return Ok(number);
    }
    let meaning = match unit {
        Some(Unit::Declared(unit)) if !unit.is_empty() => &format!(" ({unit})"),
        Some(Unit::Metres) => " (metres)",
        Some(Unit::Fraction) => " (a fraction)",
        Some(Unit::Seconds) => " (seconds)",
        _ => "",
    };
    let mut problem =
        Problem::error("out-of-range", format!("{name} is {value}, but must be {min} to {max}{meaning}."));
    if let Some(unit) = unit
        && let meant = text::shift_decimal(number, -unit.on_screen().0)
        && (min..=max).contains(&meant)
    {
        problem.message += &format!(" Did you mean {meant}, which is {}?", unit.show(meant));
        problem = problem.with_value(format!("Use {}", unit.show(meant)), name, meant);
    }
    Err(problem)
}

fn choice(name: &str, value: &Value, choices: &[String]) -> Result<(), Problem> {
    let word = value.as_str().ok_or_else(|| wrong_type(name, "text", value))?;
    if choices.iter().any(|choice| choice == word) {
        return Ok(());
    }
    let code = if name.ends_with("direction") { "unknown-direction" } else { "unknown-value" };
    let problem = Problem::error(code, format!("There is no {name} \"{word}\"."));
    Err(problem.suggesting_for(name, word, choices.iter().map(String::as_str)))
}

pub fn combination(step: &Step, problems: &mut Vec<Problem>) {
    let mut need = |given: bool, what: &str, field: &str| problems.extend((!given).then(|| missing_field(what, field)));
    match step {
        Step::MoveTo(step) => move_to(step, problems),
        Step::PickSample(step) | Step::PlaceSample(step) if step.tag().is_none() => {
            need(step.approach_pose.is_some(), "Without vision, the step", "approach_pose");
            need(step.target_pose.is_some(), "Without vision, the step", "target_pose");
        }

        Step::VisionScan(step) => need(!step.scan_positions.is_empty(), "A scan", "a pose in scan_positions"),
        Step::Pipettor(step) => {
            match step.operation {
                Pipetting::Suck | Pipetting::Expel => need(step.volume_pct.is_some(), "Pipetting", "volume_pct"),
                Pipetting::SetLed => need(step.led_color.is_some(), "SET_LED", "led_color"),
                Pipetting::EjectTip => {}
            }
            if step.led_color.is_some_and(|Colour { r, g, b }| ![r, g, b].iter().all(|part| (0.0..=1.0).contains(part)))
            {
                problems.push(Problem::error("out-of-range", "Each part of led_color must be 0 to 1."));
            }
        }

        Step::PickupTip(choice) => problems.extend(well(choice)),
        Step::PickupVial(step) => problems.extend(well(&step.well)),
        Step::Repeat(step) => problems.extend(repeat(step)),
        _ => {}
    }
}

fn move_to(step: &MoveTo, problems: &mut Vec<Problem>) {
    let Some(motion) = step.motion() else {
        let needs = "a target, a cartesian_target, or a direction with a distance";
        return problems.push(Problem::error("empty-move", format!("The move has nothing to do. It needs {needs}.")));
    };
    let instead = match motion {
        Motion::Relative(..) => return,
        Motion::Named(pose) => pose,
        Motion::Cartesian(place) => {
            problems.extend(cartesian(place));
            "its cartesian_target"
        }
    };
    let half_given = match (step.direction, step.distance) {
        (Some(direction), _) => format!("\"{direction}\" has no distance"),
        (None, Some(Metres(distance))) if distance != 0.0 => "The distance has no direction".to_owned(),
        _ => return,
    };
    let clear = Remedy::Set(vec![("direction".into(), Value::Null), ("distance".into(), Value::Null)]);
    let message = format!("{half_given}, so the arm moves to {instead} instead.");
    problems.push(Problem::warning("falls-through", message).with_fix(format!("Move to {instead}"), clear));
}

fn cartesian(place: &[f64]) -> Option<Problem> {
    if ![3, 6].contains(&place.len()) {
        let message = format!("cartesian_target has {}; it needs 3 or 6.", text::count(place.len(), "number"));
        return Some(Problem::error("wrong-length", message));
    }
    if let Some(wide) = place[3..].iter().find(|degrees| degrees.abs() > WIDEST_DEGREES) {
        let message = format!("cartesian_target holds the angle {wide}, but each must be within ±{WIDEST_DEGREES}°.");
        return Some(Problem::error("out-of-range", message));
    }
    let far = place[..3].iter().find(|metres| metres.abs() > FARTHEST_METRES)?;
    let message = format!("cartesian_target holds {far}, which is more than {FARTHEST_METRES} m. It is in metres.");
    Some(Problem::error("out-of-range", message))
}

fn well(choice: &WellChoice) -> Option<Problem> {
    let Some(label) = &choice.position else {
        return choice.well().is_none().then(|| missing_field("The step", "position, or row and col"));
    };
    let Some(well) = Well::from_label(label) else {
        return Some(Problem::error("unknown-value", format!("position must be a label such as A4, not \"{label}\".")));
    };
    let numbered = Well { row: choice.row.unwrap_or(well.row), col: choice.col.unwrap_or(well.col) };
    (numbered != well).then(|| {
        let message = format!("position says {well}, but row and col say {numbered} (they count from 0).");
        let remedy = Remedy::Set(vec![("row".into(), well.row.into()), ("col".into(), well.col.into())]);
        Problem::error("well-conflict", message).with_fix(format!("Use {well}"), remedy)
    })
}

fn repeat(step: &Repeat) -> Option<Problem> {
    match (&step.for_each, step.count) {
        _ if step.tasks.is_empty() => Some(missing_field("repeat", "a step in tasks")),
        (None, None) => Some(missing_field("repeat", "count or for_each")),
        (Some(_), Some(_)) => Some(Problem::error("repeat-conflict", "Give count or for_each, not both.")),
        (Some(_), None) if step.rounds() == 0 => Some(missing_field("repeat", "a value in for_each")),
        (Some(lists), None) if lists.values().any(|list| list.len() != step.rounds()) => {
            Some(Problem::error("wrong-length", "The lists in for_each must be equally long."))
        }
        _ => None,
    }
}
