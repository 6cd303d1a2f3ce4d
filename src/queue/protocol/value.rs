//! This file judges a value that is given for a parameter, and puts it into words.

use serde_json::Value;

use crate::{
    cell::{NEXT_WELL, Station, Well},
    project::{Parameter, ParameterKind},
    text,
};

const MAX_TEXT_BYTES: usize = 1000;

/// Why a parameter refuses a value. The text follows the parameter's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ValueError {
    #[error("must be {expected}, not {given}")]
    WrongType { expected: String, given: String },
    #[error("is {given}, but must be {min} to {max}")]
    OutOfRange { given: String, min: f64, max: String },
    #[error("is longer than the limit of {MAX_TEXT_BYTES} bytes")]
    TooLong,
}

/// Returns the value in its one standard form, so that 4.0 and 4, or "a1" and "A1", give the same plan.
pub fn accept_value(parameter: &Parameter, value: &Value) -> Result<Value, ValueError> {
    let wrong = |expected: &str| ValueError::WrongType {
        expected: expected.into(),
        given: text::capped(value.to_string(), 60),
    };
    let in_range = |number: f64| {
        let ((min, max), unit) = (parameter.range(), &parameter.unit);
        let outside =
            || ValueError::OutOfRange { given: text::quantity(number, unit), min, max: text::quantity(max, unit) };
        (min..=max).contains(&number).then_some(number).ok_or_else(outside)
    };
    match (parameter.kind, value) {
        (_, Value::String(text)) if text.len() > MAX_TEXT_BYTES => Err(ValueError::TooLong),
        (ParameterKind::Number, _) => in_range(value.as_f64().ok_or_else(|| wrong("a number"))?).map(Value::from),
        (ParameterKind::Integer, _) => {
            let whole = value.as_f64().filter(|number| number.fract() == 0.0).ok_or_else(|| wrong("a whole number"))?;
            in_range(whole).map(|number| Value::from(number as i64))
        }
        (ParameterKind::Choice, Value::String(choice)) if parameter.choices.contains(choice) => Ok(value.clone()),
        (ParameterKind::Choice, _) => Err(wrong(&format!("one of {}", text::list(&parameter.choices)))),
        (ParameterKind::Flag, Value::Bool(_)) => Ok(value.clone()),
        (ParameterKind::Flag, _) => Err(wrong("yes or no")),
        (ParameterKind::Well, Value::String(text)) if text.trim().eq_ignore_ascii_case(NEXT_WELL) => {
            Ok(NEXT_WELL.into())
        }
        (ParameterKind::Well, _) => {
            let well = value.as_str().and_then(Well::from_label).ok_or_else(|| wrong("a well such as A1"))?;
            Ok(well.to_string().into())
        }
        (ParameterKind::Place, _) if let Some(station) = &parameter.station => {
            let written = if value.is_u64() { Some(value.to_string()) } else { value.as_str().map(str::to_owned) };
            let place = written.and_then(|written| Station::place_named(station, &written));
            place.map(Value::from).ok_or_else(|| wrong(&format!("a place of the {station}, such as B3 or 2")))
        }
        (_, Value::String(_)) => Ok(value.clone()),
        _ => Err(wrong("text")),
    }
}

pub fn show_value(parameter: &Parameter, value: &Value) -> String {
    match (value.as_f64(), value.as_bool()) {
        (Some(number), _) => text::quantity(number, &parameter.unit),
        (_, Some(flag)) => if flag { "yes" } else { "no" }.into(),
        _ => text::plain(value),
    }
}
