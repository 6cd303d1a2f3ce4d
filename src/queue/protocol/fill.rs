//! This file puts a protocol's values in place of its placeholders, such as `$tag`.
//!
//! A number is converted from its parameter's unit to the unit of the field that it goes into. Otherwise a sheet could
//! say 5 min where the robot waits 5 s.

use crate::steps::WITHIN;
use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::{Parameters, Values, accept_value};
use crate::{
    cell::Cell,
    cell_kinds::step_kind,
    project::convert_unit,
    queue::{Library, Queue, Row},
    steps::{
        COMMENT, CheckValue, FieldKind, Problem, RawStep, STEP_LISTS, given, placeholder_name,
        with_placeholders_in_text,
    },
    text,
};

pub struct Filled {
    /// The rows with their values. A row without placeholders is the protocol's own.
    pub rows: Vec<Arc<Row>>,
    /// Each problem, with the index of its row if it has one.
    pub problems: Vec<(Option<usize>, Problem)>,
    /// The rows that still hold a placeholder, because its value is missing or refused. An error says so already.
    pub unfilled: HashSet<usize>,
}

pub fn fill(protocol: &Queue, given_values: &Values, cell: &Cell, library: &Library) -> Filled {
    let mut filled = Filled { rows: protocol.rows.clone(), problems: Vec::new(), unfilled: HashSet::new() };
    let parameters = match protocol.parameters() {
        Ok(parameters) => parameters,
        Err(error) => {
            filled.unfilled = (0..filled.rows.len()).filter(|row| has_placeholder(&filled.rows[*row].raw)).collect();
            // A queue without placeholders may use the key `parameters` for something else, so it gets only a warning.
            let problem = if filled.unfilled.is_empty() { Problem::warning } else { Problem::error };
            filled.problems.push((None, problem("bad-parameter", error.to_string())));
            return filled;
        }
    };
    let (values, problems) = accept_all(&parameters, given_values);
    filled.problems.extend(problems.into_iter().map(|problem| (None, problem)));
    if parameters.is_empty() {
        return filled;
    }
    let (used, problems) = (HashSet::new(), Vec::new());
    let mut filler = Filler { cell, library, parameters: &parameters, values: &values, used, problems, is_whole: true };
    for (index, row) in filled.rows.iter_mut().enumerate().filter(|(_, row)| !row.disabled && has_placeholder(&row.raw))
    {
        let mut step = row.raw.clone();
        filler.step(&mut step, &[]);
        *row = Row::with_id(row.id, step);
        filled.problems.extend(filler.problems.drain(..).map(|problem| (Some(index), problem)));
        if !std::mem::replace(&mut filler.is_whole, true) {
            filled.unfilled.insert(index);
        }
    }
    // A `sample` parameter names the job, so it counts as used.
    for name in parameters.keys().filter(|name| !filler.used.contains(name.as_str()) && *name != "sample") {
        let message = format!("No step uses ${name}, so its value changes nothing.");
        filled.problems.push((None, Problem::warning("unused-parameter", message)));
    }
    filled
}

/// Returns the values that can be used, defaults included, and an error for each that cannot.
fn accept_all(parameters: &Parameters, given_values: &Values) -> (Values, Vec<Problem>) {
    let unknown = given_values.keys().filter(|name| !parameters.contains_key(*name));
    let mut problems: Vec<_> = unknown.map(|name| unknown_parameter(name, parameters)).collect();
    let mut values = Values::new();
    for (name, parameter) in parameters {
        match given(given_values, name).or(parameter.default.as_ref()).map(|value| accept_value(parameter, value)) {
            Some(Ok(value)) => _ = values.insert(name.clone(), value),
            Some(Err(error)) => problems.push(Problem::error("bad-value", format!("{name} {error}."))),
            None => problems.push(Problem::error("missing-value", format!("The parameter {name} needs a value."))),
        }
    }
    (values, problems)
}

fn unknown_parameter(name: &str, parameters: &Parameters) -> Problem {
    let meant = text::closest(name, parameters.keys().map(String::as_str));
    let hint = meant.map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default();
    Problem::error("unknown-parameter", format!("There is no parameter \"{name}\".{hint}"))
}

fn has_placeholder(step: &RawStep) -> bool {
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::String(text) => text.contains('$'),
            Value::Array(items) => items.iter().any(holds_one),
            Value::Object(fields) => fields.values().any(holds_one),
            _ => false,
        }
    }
    step.values().any(holds_one)
}

/// What the place of a placeholder says about a number's unit.
enum Wanted {
    Unit(String),
    AsGiven,
    /// A repeat's list can feed any field, so there is no telling which unit is right.
    NoUnit,
    /// It goes to a parameter of a called protocol that has no unit.
    Unitless,
}

struct Filler<'a> {
    cell: &'a Cell,
    library: &'a Library,
    parameters: &'a Parameters,
    values: &'a Values,
    used: HashSet<&'a str>,
    problems: Vec<Problem>,
    /// Whether every placeholder of the row has had a value so far.
    is_whole: bool,
}

impl<'a> Filler<'a> {
    /// `hidden` are the names that the repeats around the step use for their own lists.
    fn step(&mut self, step: &mut RawStep, hidden: &[String]) {
        // The kind of step, or the protocol or signal that it names, decides the units, and can be a parameter itself.
        let mut names = RawStep::new();
        for (field, value) in step.iter().filter(|(_, value)| value.is_string()) {
            let known = placeholder_name(value).filter(|name| !hidden.iter().any(|own| own == name));
            names.insert(field.clone(), known.and_then(|name| self.values.get(name)).unwrap_or(value).clone());
        }
        let lists = step.get("for_each").and_then(Value::as_object).into_iter().flat_map(|lists| lists.keys());
        let hidden_in_body: Vec<String> = lists.chain(hidden).cloned().collect();
        for (field, value) in step {
            match (field.as_str(), value) {
                ("message" | COMMENT, Value::String(text)) => *text = self.text(text, hidden),
                ("until", Value::Object(test)) if names.get("task_type").is_some_and(|it| it == "repeat") => {
                    *test = CheckValue::step_with(test);
                    self.step(test, &hidden_in_body);
                    test.shift_remove("task_type");
                }
                (list, Value::Array(steps)) if STEP_LISTS.contains(&list) && steps.iter().any(Value::is_object) => {
                    steps.iter_mut().filter_map(Value::as_object_mut).for_each(|it| self.step(it, &hidden_in_body))
                }
                (_, value) => self.value(value, hidden, &names, (field, "", 0)),
            }
        }
    }

    fn text(&mut self, text: &str, hidden: &[String]) -> String {
        with_placeholders_in_text(text, |name| {
            let (name, _) = self.parameters.get_key_value(name).filter(|(name, _)| !hidden.contains(name))?;
            self.used.insert(name);
            self.values.get(name)
        })
    }

    /// `place` is the step's field, and within it the key and the index at which `value` lies.
    fn value(&mut self, value: &mut Value, hidden: &[String], names: &RawStep, place: (&str, &str, usize)) {
        let (field, key, index) = place;
        match value {
            Value::Array(items) => {
                items.iter_mut().zip(0..).for_each(|(item, index)| self.value(item, hidden, names, (field, key, index)))
            }
            Value::Object(parts) => {
                parts.iter_mut().for_each(|(key, part)| self.value(part, hidden, names, (field, key, index)))
            }
            _ => {
                let Some(name) = placeholder_name(value).filter(|name| !hidden.iter().any(|own| own == name)) else {
                    return;
                };
                match self.value_of(name, names, place) {
                    Some(given) => *value = given,
                    None => self.is_whole = false,
                }
            }
        }
    }

    fn value_of(&mut self, name: &str, names: &RawStep, place: (&str, &str, usize)) -> Option<Value> {
        let Some((name, parameter)) = self.parameters.get_key_value(name) else {
            self.problems.push(unknown_parameter(name, self.parameters));
            return None;
        };
        self.used.insert(name);
        let (value, unit) = (self.values.get(name)?, &parameter.unit);
        let Some(number) = value.as_f64().filter(|_| !unit.is_empty()) else { return Some(value.clone()) };
        let message = match self.wanted(names, place) {
            Wanted::AsGiven => return Some(value.clone()),
            Wanted::NoUnit => format!("${name} is in {unit}, so it cannot stand in a list. Put it in the step itself."),
            Wanted::Unitless => {
                format!("${name} is in {unit}, but {} of the called protocol has no unit. Give it one.", place.1)
            }
            Wanted::Unit(wanted) => match convert_unit(number, unit, &wanted) {
                Ok(converted) => return Some(converted.into()),
                Err(error) => format!("${name} does not fit {}: {error}.", place.0),
            },
        };
        self.problems.push(Problem::error("wrong-unit", message));
        None
    }

    fn wanted(&self, names: &RawStep, (field, key, index): (&str, &str, usize)) -> Wanted {
        let name_in = |field: &str| names.get(field).and_then(Value::as_str).unwrap_or_default();
        // Where a repeat's list chooses the kind or the protocol, the unit differs from round to round.
        let Some(kind) = step_kind(name_in("task_type"), self.cell) else { return Wanted::NoUnit };
        let unit = match kind.field(field).map(|field| &field.kind) {
            None if field == WITHIN => Some("s".into()),
            Some(FieldKind::Values) => return Wanted::NoUnit,
            Some(FieldKind::Arguments) => {
                let naming = kind.fields.iter().find(|field| field.kind == FieldKind::Protocol);
                let name = naming.map_or("", |field| name_in(&field.name));
                if name.starts_with('$') {
                    return Wanted::NoUnit;
                }
                let called = self.library.get(name).ok().and_then(|called| called.parameters().ok());
                match called.and_then(|parameters| Some(parameters.get(key)?.unit.clone())) {
                    Some(unit) if unit.is_empty() => return Wanted::Unitless,
                    unit => unit,
                }
            }
            _ => kind.unit_of(self.cell, names, field, index),
        };
        unit.map_or(Wanted::AsGiven, Wanted::Unit)
    }
}
