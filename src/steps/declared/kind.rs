//! This file turns a declaration into a kind of step: its fields, its schema, and how such a step is read.

use std::sync::Arc;

use serde_json::{Value, json};

use super::DeclaredStep;
use crate::{
    cell::Cell,
    project::{Declaration, Parameter, ParameterKind},
    steps::{
        Field, FieldKind, Problem, RawStep, StepKind, Unit,
        form::Layout,
        given,
        kind::{Definition, ParsedStep},
        problem::has_error,
        validate::{self, UnknownField},
    },
};

pub fn kind(declaration: &Arc<Declaration>) -> Arc<StepKind> {
    Arc::new(StepKind {
        can_recover: declaration.safe_to_retry,
        name: declaration.name.clone(),
        title: declaration.title.clone(),
        description: declaration.description.clone(),
        fields: declaration.parameters.iter().map(field).collect(),
        definition: Box::new(declaration.clone()),
    })
}

fn field((name, parameter): (&String, &Parameter)) -> Field {
    let (min, max) = parameter.range();
    let mut label = name.replace('_', " ");
    if parameter.kind == ParameterKind::Integer && !parameter.unit.is_empty() {
        label += &format!(" in {}", parameter.unit);
    }
    let kind = match parameter.kind {
        ParameterKind::Number => FieldKind::Number { min, max, unit: Unit::Declared(parameter.unit.as_str().into()) },
        ParameterKind::Integer => FieldKind::Integer { min, max },
        ParameterKind::Choice => FieldKind::Choice(parameter.choices.clone()),
        ParameterKind::Flag => FieldKind::Flag,
        ParameterKind::Text | ParameterKind::Tool | ParameterKind::Well | ParameterKind::Place => FieldKind::Text,
        ParameterKind::Pose => FieldKind::Pose,
        ParameterKind::Poses => FieldKind::Poses,
    };
    let default = parameter.default.clone();
    Field { name: name.clone(), label, kind, required: default.is_none(), default, ..Field::default() }
}

impl Definition for Arc<Declaration> {
    fn is_in(&self, cell: &Cell) -> bool {
        cell.declared.contains_key(&self.name)
    }

    fn read(&self, kind: &StepKind, raw: &RawStep) -> Result<ParsedStep, Vec<Problem>> {
        // A default goes through the same reading as a value, so that the two give one digest.
        let mut whole = raw.clone();
        for field in kind.fields.iter().filter(|field| given(raw, &field.name).is_none()) {
            whole.extend(field.default.clone().map(|default| (field.name.clone(), default)));
        }
        let (known, problems) = validate::fields(kind, &whole, UnknownField::IsAnError);
        if has_error(&problems) {
            return Err(problems);
        }
        let mut values: RawStep = kind.fields.iter().map(|field| (field.name.clone(), "".into())).collect();
        values.extend(known.into_iter().map(|(name, value)| (name.to_owned(), value)));
        let sent = [("task_type".to_owned(), kind.name.clone().into())].into_iter().chain(values.clone()).collect();
        Ok(ParsedStep {
            step: Box::new(DeclaredStep { declaration: self.clone(), values, place: None }),
            sent,
            warnings: problems,
        })
    }

    fn schema(&self) -> Value {
        let properties = self.parameters.iter().map(|(name, parameter)| (name, parameter_schema(parameter)));
        json!({"properties": Value::from_iter(properties)})
    }

    fn unit_of(&self, _: &Cell, _: &RawStep, field: &str) -> Option<String> {
        Some(self.parameters.get(field)?.unit.clone())
    }

    fn layout(&self, _: &RawStep) -> Layout {
        Layout { shows_all: true, ..Layout::showing(&[]) }
    }
}

fn parameter_schema(parameter: &Parameter) -> Value {
    let (min, max) = parameter.range();
    let unit = if parameter.unit.is_empty() { String::new() } else { format!("In {}.", parameter.unit) };
    let (mut schema, hint) = match parameter.kind {
        ParameterKind::Number => (json!({"type": "number", "minimum": min, "maximum": max}), unit),
        ParameterKind::Integer => (json!({"type": "integer", "minimum": min, "maximum": max}), unit),
        ParameterKind::Choice => (json!({"type": "string", "enum": parameter.choices}), unit),
        ParameterKind::Flag => (json!({"type": "boolean"}), unit),
        ParameterKind::Text | ParameterKind::Tool | ParameterKind::Well | ParameterKind::Place => {
            (json!({"type": "string"}), unit)
        }
        ParameterKind::Pose => (json!({"type": "string"}), "A pose name.".into()),
        ParameterKind::Poses => (json!({"type": "array", "items": {"type": "string"}}), "Pose names, in order.".into()),
    };
    schema["description"] = json!(format!("{} {hint}", parameter.description).trim());
    if let Some(default) = &parameter.default {
        schema["default"] = default.clone();
    }
    schema
}
