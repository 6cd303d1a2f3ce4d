//! This file reads what a person typed, in a sheet's cell, in a form or after `--set`, as the value of a parameter.

use serde_json::Value;

use super::{
    durations::{self, Duration},
    numbers::{self, DecimalMark},
};
use crate::{
    cell::Cell,
    deck::Place,
    project::{Parameter, ParameterKind, convert_typed_unit, convert_unit},
    queue::{Queue, ValueError, accept_value},
    text,
};

/// Why a text is not a valid value for a parameter. The message follows the parameter's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum TypedError {
    #[error(transparent)]
    Refused(#[from] ValueError),
    #[error("is {text}, which could mean {decimal} or {thousands}. Write {decimal:.4} or {thousands}")]
    Ambiguous { text: String, decimal: f64, thousands: f64 },
    #[error("is \"{text}\", but must be a number{}", if unit.is_empty() { " with no unit".into() } else { format!(" in {unit}") })]
    WrongUnit { text: String, unit: String },
    #[error("is \"{name}\", but there is no such {what}{}", meant.as_ref().map(|it| format!(". Did you mean {it}?")).unwrap_or_default())]
    Unknown { name: String, what: &'static str, meant: Option<String> },
    #[error(
        "is {text}, which could be hours and minutes, or minutes and seconds. Write {text}:00 or 0:{text}, or put (h:mm) or (mm:ss) in the heading"
    )]
    AmbiguousTime { text: String },
    #[error("is blank where other rows are ticked, which could mean no, or its default of yes. Write which")]
    BlankAmongTicks,
    #[error("is \"{text}\", but its heading asks for {pattern}")]
    NotAsHeading { text: String, pattern: String },
    #[error("is blank, and has no default")]
    Blank,
}

/// How the numbers of one column are written.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Notation<'a> {
    pub mark: DecimalMark,
    /// The unit that the heading names, if it names one.
    pub unit: Option<&'a str>,
}

pub fn read_typed(text: &str, parameter: &Parameter, protocol: &Queue, cell: &Cell) -> Result<Value, TypedError> {
    read_cell(text.trim(), parameter, Notation::default(), protocol, cell)
}

pub(super) fn read_cell(
    text: &str,
    parameter: &Parameter,
    notation: Notation,
    protocol: &Queue,
    cell: &Cell,
) -> Result<Value, TypedError> {
    let value = match parameter.kind {
        _ if text.is_empty() => return Err(TypedError::Blank),
        ParameterKind::Number | ParameterKind::Integer => number(text, &parameter.unit, notation)?,
        ParameterKind::Flag => yes_or_no(text).map_or_else(|| text.into(), Value::from),
        ParameterKind::Choice => among(text, parameter.choices.iter()).unwrap_or(text).into(),
        ParameterKind::Tool => name_of("tool", text, cell.tools.keys())?,
        ParameterKind::Pose => {
            let own = protocol.poses.keys().filter(|pose| !cell.poses.contains_key(*pose));
            name_of("pose", text, cell.poses.keys().chain(own).chain(cell.planner_states.keys()))?
        }
        ParameterKind::Place => {
            let place = accept_value(parameter, &text.into())?;
            let names = Vec::from_iter(Place::names_in(cell));
            let named = place.as_str().unwrap_or(text);
            if Place::find(named, cell).is_some() { place } else { name_of("place", named, names.iter())? }
        }
        ParameterKind::Text | ParameterKind::Well | ParameterKind::Poses => text.into(),
    };
    Ok(accept_value(parameter, &value)?)
}

/// Reads what is typed in a form's field for a number in `unit`, as in "1,5" or "2 min".
pub fn read_number(text: &str, unit: &str) -> Option<f64> {
    number(text.trim(), unit, Notation::default()).ok()?.as_f64()
}

pub(super) fn yes_or_no(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" | "1.0" | "1,0" | "x" | "✓" | "✔" | "☑" | "ja" | "wahr" | "oui" | "vrai" => {
            Some(true)
        }
        "no" | "n" | "false" | "0" | "0.0" | "0,0" | "☐" | "nein" | "falsch" | "non" | "faux" => Some(false),
        _ => None,
    }
}

/// Text that is not a number is passed on as it is, so that the parameter refuses it with its own message.
fn number(text: &str, wanted: &str, notation: Notation) -> Result<Value, TypedError> {
    let shown = || text::capped(text.into(), 60);
    let wrong_unit = |_| TypedError::WrongUnit { text: shown(), unit: wanted.into() };
    let pattern = notation.unit.filter(|unit| durations::is_pattern(unit));
    let not_as_heading = pattern.map(|pattern| TypedError::NotAsHeading { text: shown(), pattern: pattern.into() });
    let Some((written, unit)) = numbers::split(text).filter(|(_, unit)| !unit.contains(':')) else {
        return match durations::read(text, notation.unit).filter(|_| convert_unit(1.0, "s", wanted).is_ok()) {
            Some(Duration::Seconds(seconds)) => convert_unit(seconds, "s", wanted).map(Value::from).map_err(wrong_unit),
            Some(Duration::Either) => Err(TypedError::AmbiguousTime { text: shown() }),
            None => not_as_heading.map_or(Ok(text.into()), Err),
        };
    };
    let ambiguous = |(decimal, thousands)| TypedError::Ambiguous { text: shown(), decimal, thousands };
    let number = written.resolve(notation.mark).map_err(ambiguous)?;
    not_as_heading.filter(|_| unit.is_empty()).map_or(Ok(()), Err)?;
    let unit = Some(unit).filter(|unit| !unit.is_empty()).or(notation.unit).unwrap_or(wanted);
    convert_typed_unit(number, unit, wanted).map(Value::from).map_err(wrong_unit)
}

/// Finds the name that equals `text`. Failing that, it finds the only name that differs just in case or in how a number
/// is written, such as 4.0 and 4.
fn among<'a>(text: &str, names: impl Iterator<Item = &'a String> + Clone) -> Option<&'a str> {
    let (lowered, number) = (text.to_lowercase(), text.replace(',', ".").parse::<f64>().ok());
    let mut alike = names
        .clone()
        .filter(|name| name.to_lowercase() == lowered || (number.is_some() && name.parse().ok() == number));
    let only = alike.next().filter(|_| alike.next().is_none());
    names.into_iter().find(|name| *name == text).or(only).map(String::as_str)
}

fn name_of<'a>(
    what: &'static str,
    text: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<Value, TypedError> {
    among(text, names.clone()).map(Value::from).ok_or_else(|| TypedError::Unknown {
        name: text::capped(text.into(), 60),
        what,
        meant: text::closest(text, names.map(String::as_str)).map(str::to_owned),
    })
}
