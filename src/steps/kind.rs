//! A kind of step has a name and fields. It reads a step from a queue, and tells the form and the model what it takes.

use std::fmt;

use serde_json::{Value, json};

use super::{
    COMMENT, DISABLED, Field, FieldChanges, FieldKind, MARK, ON_FAILURE, OnFailure, Problem, RawStep, Step, WITHIN,
    Within, form::Layout,
};
use crate::cell::Cell;

pub struct StepKind {
    /// The `task_type` of such a step.
    pub name: String,
    pub title: String,
    pub description: String,
    pub fields: Vec<Field>,
    /// Whether such a step can have an `on_failure`.
    pub can_recover: bool,
    pub definition: Box<dyn Definition>,
}

/// What a kind does beyond listing its fields. The built-in kinds share one implementation, and so do the declared.
pub trait Definition: Send + Sync {
    fn is_in(&self, cell: &Cell) -> bool;
    fn read(&self, kind: &StepKind, raw: &RawStep) -> Result<ParsedStep, Vec<Problem>>;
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
pub struct ParsedStep {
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
    pub fn schema(&self) -> Value {
        let mut schema = self.definition.schema();
        let mut properties = json!({"task_type": {"type": "string", "enum": [self.name]}});
        for field in self.fields.iter().filter(|field| !field.is_always_ignored) {
            properties[&field.name] = schema["properties"][&field.name].take();
        }
        // A model whose output is held to the schema would otherwise drop these from a row that it writes back.
        properties[MARK] = json!({"type": "string"});
        properties[COMMENT] = json!({"type": "string"});
        properties[DISABLED] = json!({"type": "boolean"});
        if self.field(WITHIN).is_none() {
            properties[WITHIN] = Within::schema();
        }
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
