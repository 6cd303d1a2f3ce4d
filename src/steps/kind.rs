//! This file lists the kinds of step that a cell has, and builds the schema in which the model is offered them.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::{
    COMMENT, DISABLED, Field, FieldChanges, FieldKind, MARK, ON_FAILURE, OnFailure, Problem, RawStep, Step, beambot,
    declared, flow, form::Layout,
};
use crate::cell::Cell;

pub struct StepKind {
    /// The `task_type` of such a step.
    pub name: String,
    pub title: String,
    pub description: String,
    pub fields: Vec<Field>,
    /// Whether such a step can have an `on_failure`.
    pub(super) can_recover: bool,
    pub(super) definition: Box<dyn Definition>,
}

/// What a kind does beyond listing its fields. The built-in kinds share one implementation, and so do the declared.
pub(super) trait Definition: Send + Sync {
    fn is_in(&self, cell: &Cell) -> bool;
    fn read(&self, kind: &StepKind, raw: &RawStep) -> Result<Read, Vec<Problem>>;
    /// The schema of the fields, for the model.
    fn schema(&self) -> Value;
    fn layout(&self, step: &RawStep) -> Layout;
    fn unit_of(&self, cell: &Cell, step: &RawStep, field: &str) -> Option<String>;

    fn first_values(&self, _: &Cell, _fitted_tool: &str) -> Value {
        json!({})
    }

    fn implied(&self, _: &Cell, _step: &RawStep, _field: &str, _value: &Value) -> FieldChanges {
        Vec::new()
    }
}

/// A step that was read without errors.
pub(super) struct Read {
    pub step: Box<dyn Step>,
    /// Its fields just as they go to the cell.
    pub sent: RawStep,
    pub warnings: Vec<Problem>,
}

impl StepKind {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn layout(&self, step: &RawStep) -> Layout {
        self.definition.layout(step)
    }

    /// The unit that a number has in this field of `step`, as a file holds it. `part` is the number's place in a list.
    pub fn unit_of(&self, cell: &Cell, step: &RawStep, field: &str, part: usize) -> Option<String> {
        let unit = self.definition.unit_of(cell, step, field).or_else(|| match &self.field(field)?.kind {
            FieldKind::Number { unit, .. } => Some(unit.in_file().into()),
            FieldKind::Cartesian => Some(if part < 3 { "m" } else { "deg" }.into()),
            FieldKind::Colour => Some("fraction".into()),
            _ => None,
        });
        unit.filter(|unit| !unit.is_empty())
    }

    /// A new step of this kind. It guesses no place or distance, so it may have errors until it is filled in.
    pub fn new_step(&self, cell: &Cell, fitted_tool: &str) -> RawStep {
        let mut step = RawStep::from_iter([("task_type".to_owned(), json!(self.name))]);
        if let Value::Object(values) = self.definition.first_values(cell, fitted_tool) {
            step.extend(values.into_iter().filter(|(_, value)| !value.is_null()));
        }
        step
    }

    /// What else a change to a field implies, such as a tool's dock.
    pub fn implied(&self, cell: &Cell, step: &RawStep, field: &str, value: &Value) -> FieldChanges {
        self.definition.implied(cell, step, field, value)
    }

    /// The schema of such a step, without the fields that the cell always ignores.
    fn schema(&self) -> Value {
        let mut schema = self.definition.schema();
        let mut properties = json!({"task_type": {"type": "string", "enum": [self.name]}});
        for field in self.fields.iter().filter(|field| !field.is_always_ignored) {
            properties[&field.name] = schema["properties"][&field.name].take();
        }
        // A model whose output is held to the schema would otherwise drop these from a row that it writes back.
        properties[MARK] = json!({"type": "string"});
        properties[COMMENT] = json!({"type": "string"});
        properties[DISABLED] = json!({"type": "boolean"});
        if self.can_recover {
            properties[ON_FAILURE] = OnFailure::schema();
        }
        let required = self.fields.iter().filter(|field| field.required).map(|field| field.name.as_str());
        let required: Vec<_> = ["task_type"].into_iter().chain(required).collect();
        json!({"type": "object", "description": self.description, "properties": properties, "required": required})
    }
}

impl fmt::Debug for StepKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

static BUILT_IN: LazyLock<Vec<Arc<StepKind>>> =
    LazyLock::new(|| beambot::kinds().into_iter().chain(flow::kinds()).map(Arc::new).collect());

pub(super) fn built_in_kind(name: &str) -> Option<&'static Arc<StepKind>> {
    BUILT_IN.iter().find(|kind| kind.name == name)
}

/// Whether no declared step may have this name. Projects could declare `call` and `wait_until` before those were built
/// in, so a declared step of such a name takes the built-in one's place.
pub fn is_reserved(name: &str) -> bool {
    built_in_kind(name).is_some() && !["call", "wait_until"].contains(&name)
}

/// The kinds that this cell has, with its declared ones first.
pub fn step_kinds(cell: &Cell) -> Vec<Arc<StepKind>> {
    let built_in = BUILT_IN.iter().filter(|kind| kind.definition.is_in(cell)).cloned();
    cell.declared.values().map(declared::kind).chain(built_in).collect()
}

pub fn step_kind(name: &str, cell: &Cell) -> Option<Arc<StepKind>> {
    let built_in = || built_in_kind(name).filter(|kind| kind.definition.is_in(cell)).cloned();
    cell.declared.get(name).map(declared::kind).or_else(built_in)
}

/// The schema of one step, in the keywords that every model provider accepts.
pub fn step_schema(cell: &Cell) -> Value {
    let kinds: Vec<Value> = step_kinds(cell).iter().map(|kind| kind.schema()).collect();
    let mut schema = schemars::json_schema!({ "anyOf": kinds });
    RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["x-kind", "title", "format"] {
            schema.remove(keyword);
        }
        // llama.cpp refuses `true`, which stands for any value.
        if let Some(items @ Value::Bool(true)) = schema.get_mut("items") {
            *items = json!({"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]});
        }
    })
    .transform(&mut schema);
    schema.to_value()
}
