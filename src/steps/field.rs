//! A `Field` says what kind of value one of a step's fields takes, and how it is shown.
//!
//! The fields of a built-in kind are read off its JSON schema, in which `x-kind` marks the values that need more than
//! their JSON type.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Surroundings;
use crate::text;

/// A step as a queue file holds it.
pub type RawStep = Map<String, Value>;

/// Any step may carry these four fields, which are for the operator and cellpilot. They are never sent.
pub const COMMENT: &str = "comment";
pub const DISABLED: &str = "disabled";
/// A name by which a later wait can count from the end of this step.
pub const MARK: &str = "mark";
pub const WITHIN: &str = "within";
pub const ON_FAILURE: &str = "on_failure";

pub fn is_disabled(raw: &RawStep) -> bool {
    given(raw, DISABLED) == Some(&Value::Bool(true))
}

/// New values by field name. Null removes a field.
pub type FieldChanges = Vec<(String, Value)>;

/// Whether a value counts as left out. The site's old GUI saves an empty text for such a field.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// The value of a field, unless it is left out or blank.
pub fn given<'a>(step: &'a RawStep, name: &str) -> Option<&'a Value> {
    written(step, name).filter(|value| !is_blank(value))
}

/// The value of a field, even a blank one. A step has few fields, so searching them is quicker than hashing the name.
pub fn written<'a>(step: &'a RawStep, name: &str) -> Option<&'a Value> {
    step.iter().find_map(|(key, value)| (key == name).then_some(value))
}

#[derive(Debug, Default)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: FieldKind,
    pub required: bool,
    /// What the cell uses when the field is left out.
    pub default: Option<Value>,
    /// A line that the form shows under the field.
    pub hint: Option<&'static str>,
    /// The cell never reads this field. It is accepted from old files, but neither the form nor the model
    /// is offered it.
    pub is_always_ignored: bool,
    /// The input of another field sets this one too, so the form leaves it out.
    pub is_set_by_another: bool,
    /// The pose may also be one of the planner's own states.
    pub takes_planner_states: bool,
    /// The text may be written as a number, or as true or false.
    pub takes_numbers_and_flags: bool,
    /// Its default moves the arm, so the row shows it even if the field is left out.
    pub shows_default: bool,
    /// Whether a blank gets a warning, since it is more likely a lost value than a request for the default.
    pub warns_if_blank: bool,
    /// The default decides where the arm goes, so leaving the field out gets a warning that only a person can
    /// acknowledge.
    pub default_needs_person: bool,
    /// The cell expects an empty text here. It would read any other blank as a value, so no other is sent.
    pub sends_blank: bool,
    /// Gives the field's detail in a row, in place of its label and value.
    pub own_words: Option<OwnWords>,
    /// Gives a choice in words, where its name would mislead.
    pub choice_words: Option<fn(&Value) -> Option<String>>,
}

type OwnWords = fn(Option<&Value>, &Surroundings) -> Option<String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum FieldKind {
    #[default]
    Text,
    Flag,
    Choice(Vec<String>),
    Integer {
        min: f64,
        max: f64,
    },
    Number {
        min: f64,
        max: f64,
        unit: Unit,
    },
    Pose,
    Poses,
    /// A station, or one of its places.
    Place,
    Tool,
    ToolState,
    Well {
        rack: &'static str,
    },
    Cartesian,
    Colour,
    Object,
    Values,
    Steps,
    /// The name of a protocol in the library.
    Protocol,
    /// Values for the parameters of the protocol that another field names.
    Arguments,
    Signal,
    /// The name of an output or a signal.
    Output,
    /// The fields of a `check`.
    Test,
    /// The mark or the `task_type` of an earlier step.
    EarlierStep,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unit {
    Metres,
    Millimetres,
    Fraction,
    Seconds,
    Degrees,
    /// A declared parameter's unit, which is the same in the file and on the screen.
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
        text::quantity(text::shift_decimal(value, places), suffix)
    }

    /// The unit that a value has in a file.
    pub fn in_file(&self) -> &str {
        match self {
            Self::Metres => "m",
            Self::Fraction => "fraction",
            _ => self.on_screen().1,
        }
    }
}

impl Field {
    /// Whether `value` is the default, written out. `1` and `1.0` are the same.
    pub fn is_default(&self, value: &Value) -> bool {
        self.default.as_ref().is_some_and(|default| {
            default == value || default.as_f64().is_some_and(|number| value.as_f64() == Some(number))
        })
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "pose"))]
pub struct PoseName(pub String);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "tool"))]
pub struct ToolName(pub String);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "place"))]
pub struct PlaceName(pub String);

// The range catches millimetres given as metres.
#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "metres", "minimum" = -1, "maximum" = 1))]
pub struct Metres(pub f64);

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "fraction", "minimum" = 0, "maximum" = 1))]
pub struct Fraction(pub f64);

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "seconds", "minimum" = 0, "maximum" = 604_800))]
pub struct Seconds(pub f64);

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Colour {
    pub r: f64,
    pub g: f64,
    pub b: f64,
}

pub fn fields_in(schema: &Value) -> Vec<Field> {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        label: schema.get("title").map_or_else(|| name.replace('_', " "), text::plain),
        kind: read_kind(schema),
        required: is_required(name),
        default: schema.get("default").cloned(),
        ..Field::default()
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

fn read_kind(schema: &Value) -> FieldKind {
    let min = schema["minimum"].as_f64().unwrap_or(0.0);
    // The cell's messages hold 32-bit signed integers.
    let max = schema["maximum"].as_f64().unwrap_or(i32::MAX.into());
    let number = |unit| FieldKind::Number { min, max, unit };
    if let Some(choices) = schema["enum"].as_array() {
        return FieldKind::Choice(choices.iter().map(text::plain).collect());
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
        "place" => FieldKind::Place,
        "tool" => FieldKind::Tool,
        "state" => FieldKind::ToolState,
        "cartesian" => FieldKind::Cartesian,
        "colour" => FieldKind::Colour,
        "values" => FieldKind::Values,
        "steps" => FieldKind::Steps,
        "protocol" => FieldKind::Protocol,
        "arguments" => FieldKind::Arguments,
        "signal" => FieldKind::Signal,
        "output" => FieldKind::Output,
        "test" => FieldKind::Test,
        "reading" => number(Unit::Declared("".into())),
        "earlier step" => FieldKind::EarlierStep,
        _ => unreachable!("a step field needs an x-kind: {schema}"),
    }
}
