//! Each step type's fields as a table, read off the schema that the types in `step` generate.

use std::sync::{Arc, LazyLock};

use schemars::{
    Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::{Step, declared};
use crate::{cell::Cell, text};

/// The built-in types that need no orchestrator.
const IN_EVERY_CELL: [&str; 3] = ["wait", "confirm", "repeat"];

#[derive(Debug)]
pub struct StepType {
    pub name: String,
    pub title: String,
    pub description: String,
    pub fields: Vec<Field>,
    pub is_declared: bool,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: FieldKind,
    pub required: bool,
    /// What the cell uses when the field is left out.
    pub default: Option<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FieldKind {
    Text,
    Flag,
    Choice(Vec<String>),
    Integer { min: f64, max: f64 },
    Number { min: f64, max: f64, unit: Unit },
    Pose,
    Poses,
    Tool,
    ToolState,
    Well,
    Cartesian,
    Colour,
    Object,
    Values,
    Steps,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unit {
    Metres,
    Millimetres,
    Fraction,
    Seconds,
    Degrees,
    /// The same in the file and on the screen.
    Declared(Arc<str>),
}

impl Unit {
    /// How far the decimal point moves from the file to the screen, and the unit there.
    pub fn on_screen(&self) -> (i32, &str) {
        match self {
            Self::Metres => (3, "mm"),
            Self::Millimetres => (0, "mm"),
            Self::Fraction => (2, "%"),
            Self::Seconds => (0, "s"),
            Self::Degrees => (0, "°"),
            Self::Declared(unit) => (0, unit),
        }
    }

    pub fn show(&self, value: f64) -> String {
        let (places, suffix) = self.on_screen();
        let gap = if ["", "%", "°"].contains(&suffix) { "" } else { " " };
        format!("{}{gap}{suffix}", text::shift_decimal(value, places))
    }
}

impl Field {
    /// Whether `value` is the default, written out. `1` and `1.0` are the same.
    pub(super) fn is_default(&self, value: &Value) -> bool {
        self.default.as_ref().is_some_and(|default| {
            default == value || default.as_f64().is_some_and(|number| value.as_f64() == Some(number))
        })
    }
}

impl StepType {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Step>();
    RecursiveTransform(drop_null).transform(&mut schema);
    schema.to_value()
});

static BUILT_IN: LazyLock<Vec<Arc<StepType>>> =
    LazyLock::new(|| built_in_schemas().map(|schema| Arc::new(read_type(schema))).collect());

fn built_in_schemas() -> impl Iterator<Item = &'static Value> {
    SCHEMA["oneOf"].as_array().into_iter().flatten()
}

pub(super) fn built_in_type(name: &str) -> Option<&'static Arc<StepType>> {
    BUILT_IN.iter().find(|kind| kind.name == name)
}

pub(super) fn is_offered(kind: &StepType, cell: &Cell) -> bool {
    cell.has_orchestrator || IN_EVERY_CELL.contains(&kind.name.as_str())
}

/// Those that this cell has, its own first.
pub fn step_types(cell: &Cell) -> Vec<Arc<StepType>> {
    let own = cell.declared.values().map(|declaration| Arc::new(declared::step_type_of(declaration)));
    own.chain(BUILT_IN.iter().filter(|kind| is_offered(kind, cell)).cloned()).collect()
}

pub fn step_type(name: &str, cell: &Cell) -> Option<Arc<StepType>> {
    let own = cell.declared.get(name).map(|declaration| Arc::new(declared::step_type_of(declaration)));
    own.or_else(|| built_in_type(name).filter(|kind| is_offered(kind, cell)).cloned())
}

pub fn check_declared_names(cell: &Cell) -> Result<(), String> {
    let taken = cell.declared.keys().find(|name| built_in_type(name).is_some());
    taken.map_or(Ok(()), |name| Err(format!("[steps.{name}]: a built-in step has this name")))
}

/// The schema of one step, in the keywords that every model provider accepts.
pub fn step_schema(cell: &Cell) -> Value {
    let built_in = built_in_schemas().zip(BUILT_IN.iter()).filter(|(_, kind)| is_offered(kind, cell));
    let own = cell.declared.values().map(|declaration| declared::schema_of(declaration));
    let types: Vec<Value> = own.chain(built_in.map(|(schema, kind)| without_ignored_fields(schema, kind))).collect();
    let mut schema = schemars::json_schema!({ "anyOf": types });
    RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["x-kind", "title", "format"] {
            schema.remove(keyword);
        }
        if let Some(only) = schema.remove("const") {
            schema.insert("enum".into(), json!([only]));
        }
    })
    .transform(&mut schema);
    schema.to_value()
}

fn without_ignored_fields(schema: &Value, kind: &StepType) -> Value {
    let mut schema = schema.clone();
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| !kind.field(name).is_some_and(|field| kind.always_ignores(field)));
    }
    schema
}

/// An optional field is left out, not null.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types.iter().find(|name| *name != "null").cloned().unwrap_or_default());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn read_type(schema: &Value) -> StepType {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    StepType {
        name: text_of(&schema["properties"]["task_type"]["const"]),
        title: text_of(&schema["title"]),
        description: text_of(&schema["description"]),
        is_declared: false,
        fields: properties
            .filter(|(name, _)| *name != "task_type")
            .map(|(name, schema)| Field {
                name: name.clone(),
                label: schema.get("title").map_or_else(|| name.replace('_', " "), text_of),
                kind: read_kind(schema),
                required: is_required(name),
                default: schema.get("default").cloned(),
            })
            .collect(),
    }
}

fn read_kind(schema: &Value) -> FieldKind {
    let min = schema["minimum"].as_f64().unwrap_or(0.0);
    // The cell's messages hold 32-bit signed integers.
    let max = schema["maximum"].as_f64().unwrap_or(i32::MAX.into());
    let number = |unit| FieldKind::Number { min, max, unit };
    if let Some(choices) = schema["enum"].as_array() {
        return FieldKind::Choice(choices.iter().map(text_of).collect());
    }
    match schema["x-kind"].as_str().or(schema["type"].as_str()).unwrap_or_default() {
        "metres" => number(Unit::Metres),
        "millimetres" => number(Unit::Millimetres),
        "fraction" => number(Unit::Fraction),
        "seconds" => number(Unit::Seconds),
        "degrees" => number(Unit::Degrees),
        "integer" => FieldKind::Integer { min, max },
        "boolean" => FieldKind::Flag,
        "string" => FieldKind::Text,
        "object" => FieldKind::Object,
        "pose" => FieldKind::Pose,
        "array" if schema["items"]["x-kind"] == "pose" => FieldKind::Poses,
        "tool" => FieldKind::Tool,
        "state" => FieldKind::ToolState,
        "well" => FieldKind::Well,
        "cartesian" => FieldKind::Cartesian,
        "colour" => FieldKind::Colour,
        "values" => FieldKind::Values,
        "steps" => FieldKind::Steps,
        _ => unreachable!("a step field needs an x-kind: {schema}"),
    }
}
