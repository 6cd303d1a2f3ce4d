//! A template turns a declared step's values into a ROS message. Values go into fields whole; no text is pasted.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    ARM_JOINTS, Declaration, ParameterKind, TRAVEL_TIME,
    error::{MessageError, ValueFault},
    units::convert,
};
use crate::text;

/// The unit that stands for a `builtin_interfaces/Duration`.
const DURATION: &str = "duration";

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(try_from = "Value", untagged)]
pub enum Template {
    Fixed(Value),
    List(Vec<Template>),
    Fields(IndexMap<String, Template>),
    From(Source),
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub from: String,

    unit: Option<String>,
    /// A number is sent as `scale` times its value in `unit`, plus `offset`.
    scale: Option<f64>,

    offset: Option<f64>,
    /// What each choice is sent as.
    values: Option<Map<String, Value>>,
}

/// What fills a template.
pub struct Inputs<'a> {
    /// Every parameter's value. A pose is given as its joint angles, in degrees.
    pub values: Map<String, Value>,
    pub joints: &'a [String],
    /// The travel time, which is known only as the step is sent. Until then, its field in the message holds
    /// the `Source`.
    pub travel_seconds: Option<f64>,
}

impl TryFrom<Value> for Template {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::Null => return Err("a message cannot hold nan or inf".into()),
            // TOML's nan and inf arrive as null, which would pass for a key that is left out.
            _ if ["scale", "offset"].iter().any(|key| value.get("from").and(value.get(key)) == Some(&Value::Null)) => {
                return Err("scale and offset cannot be nan or inf".into());
            }
            _ if value.get("from").is_some() => Self::From(serde_json::from_value(value).map_err(|it| it.to_string())?),
            Value::Object(fields) => {
                let fields = fields.into_iter().map(|(name, field)| Ok((name, field.try_into()?)));
                Self::Fields(fields.collect::<Result<_, String>>()?)
            }
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_null()) => {
                Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?)
            }
            fixed => Self::Fixed(fixed),
        })
    }
}

impl Default for Template {
    fn default() -> Self {
        Self::Fields(IndexMap::new())
    }
}

impl Template {
    /// Each fixed value and source, with the name of its field.
    pub(super) fn leaves<'a>(&'a self, field: &'a str) -> Vec<(&'a str, &'a Self)> {
        match self {
            Self::List(items) => items.iter().flat_map(|item| item.leaves(field)).collect(),
            Self::Fields(fields) => fields.iter().flat_map(|(name, part)| part.leaves(name)).collect(),
            leaf => vec![(field, leaf)],
        }
    }
}

impl Declaration {
    pub fn message(&self, inputs: &Inputs) -> Result<Value, MessageError> {
        self.fill(&self.message, inputs)
    }

    /// The message's fields in few words, without the joints' names and the poses, which a row shows anyway.
    pub fn message_in_words(&self, inputs: &Inputs) -> String {
        text::list(self.message.leaves("").into_iter().filter_map(|(field, leaf)| match leaf {
            Template::From(source) if source.from == ARM_JOINTS => None,
            Template::From(source) if source.from == TRAVEL_TIME => Some(format!("{field} from the live joints")),
            Template::From(source) if self.parameters[&source.from].kind == ParameterKind::Pose => None,
            _ => Some(format!("{field} = {}", self.fill(leaf, inputs).ok()?)),
        }))
    }

    fn fill(&self, template: &Template, inputs: &Inputs) -> Result<Value, MessageError> {
        match template {
            Template::Fixed(value) => Ok(value.clone()),
            Template::List(items) => items.iter().map(|item| self.fill(item, inputs)).collect(),
            Template::Fields(fields) => {
                fields.iter().map(|(name, part)| Ok((name.clone(), self.fill(part, inputs)?))).collect()
            }
            Template::From(source) => {
                self.take(source, inputs).map_err(|fault| MessageError { from: source.from.clone(), fault })
            }
        }
    }

    fn take(&self, source: &Source, inputs: &Inputs) -> Result<Value, ValueFault> {
        let value = self.converted(source, inputs)?;
        if source.scale.or(source.offset).is_none() {
            return Ok(value);
        }
        // Scaling a pose or the travel time would make the arm move otherwise than it was checked.
        let kind = self.parameters.get(&source.from).map(|parameter| parameter.kind);
        let is_number = matches!(kind, Some(ParameterKind::Number | ParameterKind::Integer));
        let number = value.as_f64().filter(|_| is_number).ok_or(ValueFault::NotScalable)?;
        let scaled = number * source.scale.unwrap_or(1.0) + source.offset.unwrap_or(0.0);
        if source.scale == Some(0.0) || !scaled.is_finite() {
            return Err(ValueFault::UnusableScale);
        }
        let stays_whole = value.is_i64() && scaled == scaled as i64 as f64;
        Ok(if stays_whole { json!(scaled as i64) } else { json!(scaled) })
    }

    fn converted(&self, source: &Source, inputs: &Inputs) -> Result<Value, ValueFault> {
        let unit = source.unit.as_deref();
        match (source.from.as_str(), inputs.travel_seconds) {
            (ARM_JOINTS, _) => return Ok(json!(inputs.joints)),
            (TRAVEL_TIME, Some(seconds)) => return in_unit(seconds, "s", unit.unwrap_or(DURATION)),
            (TRAVEL_TIME, None) => {
                return Ok(json!(Source { scale: None, offset: None, values: None, ..source.clone() }));
            }
            _ => {}
        }
        let (parameter, value) =
            self.parameters.get(&source.from).zip(inputs.values.get(&source.from)).ok_or(ValueFault::NoParameter)?;
        match (parameter.kind, unit, &source.values) {
            (ParameterKind::Pose, None, None) => Err(ValueFault::PoseWithoutUnit),
            (_, None, None) => Ok(value.clone()),
            (ParameterKind::Pose, Some(unit), None) => {
                let angles = value.as_array().into_iter().flatten().filter_map(Value::as_f64);
                angles.map(|degrees| in_unit(degrees, "deg", unit)).collect()
            }
            (kind @ (ParameterKind::Number | ParameterKind::Integer), Some(unit), None) => {
                let converted = in_unit(value.as_f64().unwrap_or_default(), &parameter.unit, unit)?;
                let whole = converted.as_f64().filter(|it| kind == ParameterKind::Integer && *it == *it as i64 as f64);
                Ok(whole.map_or(converted, |whole| json!(whole as i64)))
            }
            (ParameterKind::Choice | ParameterKind::Flag, None, Some(values)) => {
                values.get(&text::plain(value)).cloned().ok_or_else(|| ValueFault::Unmapped { value: value.clone() })
            }
            _ => Err(ValueFault::UnfitKey),
        }
    }
}

fn in_unit(value: f64, from: &str, to: &str) -> Result<Value, ValueFault> {
    if to != DURATION {
        return Ok(convert(value, from, to)?.into());
    }
    let time = std::time::Duration::try_from_secs_f64(convert(value, from, "s")?)?;
    Ok(json!({"sec": time.as_secs(), "nanosec": time.subsec_nanos()}))
}
