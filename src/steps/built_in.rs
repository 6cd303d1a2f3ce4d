//! This file makes a built-in kind of step out of a Rust type.
//!
//! The kind's fields are read off the type's JSON schema. The type's doc comments and attributes are thus the one
//! source of the form, the field checks, the row and the model's schema.

use super::WITHIN;
use std::marker::PhantomData;

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde::{
    Serialize,
    de::{DeserializeOwned, value::MapDeserializer},
};
use serde_json::{Value, json};

use super::{
    COMMENT, DISABLED, Field, FieldChanges, MARK, ON_FAILURE, Problem, RawStep, Step, StepKind, field,
    form::Layout,
    is_blank,
    kind::{Definition, ParsedStep},
    problem::has_error,
    validate::{self, UnknownField},
};
use crate::cell::Cell;

/// To add a kind of step, implement this and `Step`, and list the type in its family's `kinds`.
pub trait BuiltIn: Step + DeserializeOwned + Serialize + JsonSchema + 'static {
    const NAME: &str;
    const TITLE: &str;
    /// Whether the cell gets the step itself, and with it any field that cellpilot does not know.
    const IS_SENT: bool = true;
    /// Whether an unknown field is an error. A misspelt bound or branch must not pass for one that was left out.
    const REFUSES_UNKNOWN_FIELDS: bool = false;
    /// Whether such a step can have harmless errors, and so an `on_failure`.
    const CAN_RECOVER: bool = false;

    /// Sets the properties of a field that its schema cannot express.
    fn adjust(_: &mut Field) {}

    /// Chooses the fields that the form shows at first. `step` is as written, and may have errors.
    fn layout(_step: &RawStep) -> Layout {
        Layout::showing(&[])
    }

    /// The values of a new step. They must guess no place or distance.
    fn first_values(_: &Cell, _fitted_tool: &str) -> Value {
        json!({})
    }

    /// The unit of a field whose unit depends on the cell or on another field.
    fn unit_of(_: &Cell, _step: &RawStep, _field: &str) -> Option<String> {
        None
    }

    /// The other fields that should change when the operator sets this one, with their new values.
    fn implied(_: &Cell, _step: &RawStep, _field: &str, _value: &Value) -> FieldChanges {
        Vec::new()
    }
}

/// What the built-in kinds of one family have in common.
pub struct Family {
    pub is_in: fn(&Cell) -> bool,
    /// Adjusts each field of every kind, before the kind's own `BuiltIn::adjust` does.
    pub adjust: fn(&mut Field),
    /// Warns of the values that the cell will ignore, given the fields as they are sent.
    pub ignored_values: fn(&StepKind, &dyn Step, &RawStep) -> Vec<Problem>,
}

impl Family {
    pub fn kind<T: BuiltIn>(&'static self) -> StepKind {
        let definition = Box::new(Typed::<T>(self, PhantomData));
        let schema = definition.schema();
        let mut fields = field::fields_in(&schema);
        for field in &mut fields {
            (self.adjust)(field);
            T::adjust(field);
        }
        let description = schema["description"].as_str().unwrap_or_default().to_owned();
        StepKind {
            name: T::NAME.into(),
            title: T::TITLE.into(),
            description,
            fields,
            can_recover: T::CAN_RECOVER,
            definition,
        }
    }
}

struct Typed<T>(&'static Family, PhantomData<T>);

impl<T: BuiltIn> Definition for Typed<T> {
    fn is_in(&self, cell: &Cell) -> bool {
        (self.0.is_in)(cell) && !cell.declared.contains_key(T::NAME)
    }

    fn read(&self, kind: &StepKind, raw: &RawStep) -> Result<ParsedStep, Vec<Problem>> {
        let unknown = match (T::REFUSES_UNKNOWN_FIELDS, T::IS_SENT) {
            (true, _) => UnknownField::IsAnError,
            (false, true) => UnknownField::IsSent,
            (false, false) => UnknownField::HasNoEffect,
        };
        let (known, mut problems) = validate::fields(kind, raw, unknown);
        if has_error(&problems) {
            return Err(problems);
        }
        let malformed = |error: serde_json::Error| vec![Problem::error("wrong-type", error.to_string())];
        // This reads only maps, so a step that wraps another struct needs `#[serde(transparent)]`.
        let step = T::deserialize(MapDeserializer::new(known.into_iter())).map_err(malformed)?;
        problems.extend(step.problems());
        problems.extend(validate::blanks(kind, &step, raw));
        if has_error(&problems) {
            return Err(problems);
        }
        // The fields are written back from the typed step, so that key order and `1` for `1.0` change nothing.
        let sent = fields_to_send(kind, serde_json::to_value(&step).map_err(malformed)?, raw);
        problems.extend((self.0.ignored_values)(kind, &step, &sent));
        Ok(ParsedStep { step: Box::new(step), sent, warnings: problems })
    }

    fn schema(&self) -> Value {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let mut schema = settings.into_generator().subschema_for::<T>();
        RecursiveTransform(drop_null).transform(&mut schema);
        schema.to_value()
    }

    fn unit_of(&self, cell: &Cell, step: &RawStep, field: &str) -> Option<String> {
        T::unit_of(cell, step, field)
    }

    fn layout(&self, step: &RawStep) -> Layout {
        T::layout(step)
    }

    fn first_values(&self, cell: &Cell, fitted_tool: &str) -> Value {
        T::first_values(cell, fitted_tool)
    }

    fn implied(&self, cell: &Cell, step: &RawStep, field: &str, value: &Value) -> FieldChanges {
        T::implied(cell, step, field, value)
    }
}

/// Builds the fields to send: `task_type`, then the typed fields, then those of `raw` that pass through as they are.
fn fields_to_send(kind: &StepKind, typed: Value, raw: &RawStep) -> RawStep {
    let Value::Object(mut sent) = typed else { unreachable!("a step is an object") };
    sent.shift_insert(0, "task_type".into(), kind.name.as_str().into());
    let passes_through = |name: &str, value: &Value| match kind.field(name) {
        Some(field) => field.sends_blank && *value == "",
        None => !is_blank(value) && !["task_type", COMMENT, DISABLED, MARK, ON_FAILURE, WITHIN].contains(&name),
    };
    let mut others: Vec<_> = raw.iter().filter(|(name, value)| passes_through(name, value)).collect();
    others.sort_by_key(|(name, _)| *name);
    sent.extend(others.into_iter().map(|(name, value)| (name.clone(), value.clone())));
    sent
}

/// Takes null out of a schema: an optional field is to be left out, not set to null.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types.iter().find(|name| *name != "null").cloned().unwrap_or_default());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}
