//! The offline planner understands a clause for each declared step: the step's title and its values, in any order.

use serde_json::{Value, json};

use crate::{
    cell::Cell,
    project::{Declaration, Parameter, ParameterKind},
    text,
};

const FILLERS: [&str; 7] = ["the", "to", "at", "with", "of", "set", "please"];

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| !FILLERS.contains(&word.to_lowercase().as_str())).collect()
}

/// The step that the clause stands for, if exactly one declared step accounts for all of its words.
pub fn understand(clause: &str, cell: &Cell) -> Option<Value> {
    let mut steps = cell.declared.values().filter_map(|declaration| read(clause, declaration, cell));
    steps.next().filter(|_| steps.next().is_none())
}

fn read(clause: &str, declaration: &Declaration, cell: &Cell) -> Option<Value> {
    let mut rest = words(clause);
    for word in words(&declaration.title) {
        rest.remove(rest.iter().position(|own| own.eq_ignore_ascii_case(word))?);
    }
    let mut step = json!({"task_type": declaration.name});
    for (name, parameter) in &declaration.parameters {
        if let Some((at, (length, value))) =
            (0..rest.len()).find_map(|at| Some((at, value(&rest[at..], parameter, cell)?)))
        {
            step[name] = value;
            rest.drain(at..at + length);
        }
    }
    rest.is_empty().then_some(step)
}

/// The value that `words` begin with, and how many words it takes. A number must come with its unit.
fn value(words: &[&str], parameter: &Parameter, cell: &Cell) -> Option<(usize, Value)> {
    let is_said = |name: &&String| name.eq_ignore_ascii_case(words[0]);
    match parameter.kind {
        ParameterKind::Pose => Some((1, json!(cell.poses.keys().find(is_said)?))),
        ParameterKind::Choice => Some((1, json!(parameter.choices.iter().find(is_said)?))),
        ParameterKind::Flag => {
            Some((1, json!(["off", "on"].iter().position(|it| it.eq_ignore_ascii_case(words[0]))? == 1)))
        }
        ParameterKind::Number | ParameterKind::Integer => (1..=words.len().min(2)).find_map(|length| {
            let spoken = words[..length].join(" ");
            let number: serde_json::Number = spoken.strip_suffix(&parameter.unit)?.trim().parse().ok()?;
            Some((length, number.into()))
        }),
        ParameterKind::Poses
        | ParameterKind::Text
        | ParameterKind::Tool
        | ParameterKind::Well
        | ParameterKind::Place => None,
    }
}

/// An example clause for each declared step.
pub fn examples(cell: &Cell) -> impl Iterator<Item = String> {
    cell.declared.values().filter_map(|declaration| {
        let required = declaration.parameters.values().filter(|parameter| parameter.default.is_none());
        let values = required.map(|parameter| match parameter.kind {
            ParameterKind::Pose => cell.poses.keys().next().cloned(),
            ParameterKind::Choice => parameter.choices.first().cloned(),
            ParameterKind::Flag => Some("on".into()),
            ParameterKind::Poses
            | ParameterKind::Text
            | ParameterKind::Tool
            | ParameterKind::Well
            | ParameterKind::Place => None,
            _ => Some(format!("{} {}", parameter.range().1, parameter.unit)),
        });
        let values = values.collect::<Option<Vec<_>>>()?.join(" ");
        Some(text::capitalised(format!("{} {values}", declaration.title).trim()))
    })
}
