//! The job's sample is the one that it takes from a place which a parameter names. This file finds the steps that do so.

use serde_json::Value;

use crate::{
    queue::Library,
    steps::{COMMENT, DISABLED, ON_FAILURE, RawStep, WITHIN, inner_steps, placeholder_name},
};

/// These fields do not say where a step takes its sample from.
const OTHER_FIELDS: [&str; 5] = ["to", DISABLED, ON_FAILURE, WITHIN, COMMENT];

/// `written` is a row before its parameters were filled in, and `path` leads to a step within it.
pub fn takes_by_parameter(written: &RawStep, path: &[usize], library: &Library) -> bool {
    // Within a called protocol, only those of its parameters count to which the call has passed one of its own.
    let (mut step, mut passed_on) = (written, None::<Vec<&str>>);
    for index in path {
        let called = step.get("protocol").and_then(|name| library.get(name.as_str()?).ok());
        if called.is_some() {
            let given = step.get("with").and_then(Value::as_object).into_iter().flatten();
            let varying = given.filter(|(_, value)| varies(value, passed_on.as_deref()));
            passed_on = Some(varying.map(|(name, _)| name.as_str()).collect());
        }
        let inner = called.map_or_else(|| inner_steps(step).nth(*index), |it| it.rows.get(*index).map(|row| &row.raw));
        // There is no such step if a parameter chooses the protocol.
        let Some(inner) = inner else { return true };
        step = inner;
    }
    step.iter().any(|(field, value)| !OTHER_FIELDS.contains(&field.as_str()) && varies(value, passed_on.as_deref()))
}

fn varies(value: &Value, among: Option<&[&str]>) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| varies(item, among)),
        Value::Object(fields) => fields.values().any(|field| varies(field, among)),
        _ => placeholder_name(value).is_some_and(|name| among.is_none_or(|names| names.contains(&name))),
    }
}
