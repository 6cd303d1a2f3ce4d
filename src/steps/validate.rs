//! These checks of a step's fields are the same for every kind. They cover the fields' names, types and ranges.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    COMMENT, DISABLED, Field, FieldKind, MARK, ON_FAILURE, Problem, RawStep, Remedy, Severity, Step, StepKind, Unit,
    WITHIN,
    field::{Colour, written},
    given, is_blank,
    problem::missing_field,
};
use crate::text;

/// What becomes of a field that a kind of step does not have.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownField {
    IsSent,
    HasNoEffect,
    /// The field is refused, since it would otherwise be dropped and a default sent in its place.
    IsAnError,
}

/// Returns the known, given fields in a form that the step's Rust type can read, and the problems found.
pub fn fields<'a>(kind: &StepKind, raw: &'a RawStep, unknown: UnknownField) -> (Vec<(&'a str, Value)>, Vec<Problem>) {
    let mut known = Vec::with_capacity(raw.len());
    let mut problems = Vec::new();
    for (name, value) in raw.iter().filter(|(_, value)| !is_blank(value)) {
        let checked = match (name.as_str(), kind.field(name)) {
            (_, Some(field)) => read(field, value),
            ("task_type", _) => continue,
            (DISABLED, _) if !value.is_boolean() => Err(wrong_type(name, "true or false", value)),
            (MARK, _) if !value.is_string() => Err(wrong_type(name, "a name", value)),
            (COMMENT | DISABLED | MARK | ON_FAILURE | WITHIN, _) => continue,
            _ => Err(unknown_field(kind, raw, name, unknown)),
        };
        match checked {
            Ok(value) => known.push((name.as_str(), value)),
            Err(problem) => problems.push(problem),
        }
    }
    let missing = kind.fields.iter().filter(|field| field.required && given(raw, &field.name).is_none());
    problems.extend(missing.map(|field| missing_field(&kind.name, &field.name)));
    (known, problems)
}

/// Warns where a blank, which counts as left out, is more likely a lost value than a request for the default.
pub fn blanks<'a>(kind: &'a StepKind, step: &'a dyn Step, raw: &'a RawStep) -> impl Iterator<Item = Problem> + 'a {
    let is_lost = |field: &&Field| match written(raw, &field.name) {
        Some(value) => is_blank(value) && (field.warns_if_blank || field.default_needs_person),
        None => field.default_needs_person,
    };
    kind.fields.iter().filter(is_lost).filter(|field| step.reads(&field.name)).filter_map(|field| {
        let (name, default) = (&field.name, field.default.clone()?);
        let is = if raw.contains_key(name) { "is blank" } else { "is missing" };
        let problem = Problem::warning("blank-field", format!("{name} {is}, so the default of {default} applies."));
        Some(Problem { needs_person: field.default_needs_person, ..problem }.with_value(
            format!("Use {default}"),
            name,
            default,
        ))
    })
}

fn unknown_field(kind: &StepKind, raw: &RawStep, name: &str, fate: UnknownField) -> Problem {
    let mut problem = Problem::warning("unknown-field", format!("{} has no field \"{name}\".", kind.name));
    if fate == UnknownField::IsAnError {
        problem.severity = Severity::Error;
    }
    let known = kind.fields.iter().map(|field| field.name.as_str()).chain([COMMENT, DISABLED, ON_FAILURE, WITHIN]);
    let Some(meant) = text::closest(name, known.filter(|known| !raw.contains_key(*known))) else {
        problem.message += match fate {
            UnknownField::IsSent => " It is sent as it is.",
            UnknownField::HasNoEffect => " It has no effect.",
            UnknownField::IsAnError => "",
        };
        return problem.with_value("Remove it", name, Value::Null);
    };
    // A limit that is misspelt would otherwise just not apply.
    if [WITHIN, "at_most", "until"].contains(&meant) {
        problem.severity = Severity::Error;
    }
    problem.message += &format!(" Did you mean {meant}?");
    let rename = vec![(meant.to_owned(), raw[name].clone()), (name.to_owned(), Value::Null)];
    problem.with_fix(format!("Use {meant}"), Remedy::Set(rename))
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
        FieldKind::Text if field.takes_numbers_and_flags && (value.is_number() || value.is_boolean()) => {
            return Ok(value.to_string().into());
        }
        FieldKind::Text | FieldKind::Well { .. } => (value.is_string(), "text"),
        FieldKind::Pose | FieldKind::Place | FieldKind::Tool | FieldKind::ToolState => (value.is_string(), "a name"),
        FieldKind::Protocol | FieldKind::Signal | FieldKind::Output | FieldKind::EarlierStep => {
            (value.is_string(), "a name")
        }
        FieldKind::Flag => (value.is_boolean(), "true or false"),
        FieldKind::Poses => (all(Value::is_string), "a list of pose names"),
        FieldKind::Cartesian => (all(Value::is_number), "a list of 3 or 6 numbers"),
        FieldKind::Colour => (value.is_object() && Colour::deserialize(value).is_ok(), "an object of r, g and b"),
        FieldKind::Object | FieldKind::Arguments | FieldKind::Test => (value.is_object(), "an object"),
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
