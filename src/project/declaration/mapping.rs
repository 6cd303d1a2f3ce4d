//! A template turns a declared step's values into a ROS message. Each value fills a whole field, and is never inserted
//! into a text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    ARM_JOINTS, Declaration, LIVE_JOINTS, NOW, PLACE_INDEX, ParameterKind, ROLL_PITCH_YAW, TRAVEL_TIME,
    error::{DeclarationError, MessageError, ValueFault},
    units::convert,
};
use crate::text;

/// The unit that stands for a `builtin_interfaces/Duration`.
const DURATION: &str = "duration";

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Value", untagged)]
pub enum Template {
    Fixed(Value),
    List(Vec<Template>),
    Fields(IndexMap<String, Template>),
    From(Source),
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub from: String,

    unit: Option<String>,
    /// A number is sent as `scale` times its value in `unit`, plus `offset`.
    scale: Option<f64>,

    offset: Option<f64>,
    /// What each choice is sent as.
    values: Option<Map<String, Value>>,
    /// The template to fill for each of the arm's joints, or each pose of a list. Within it, a source gives the value
    /// for that joint or pose.
    each: Option<Box<Template>>,
    /// The three angles of `roll_pitch_yaw`.
    of: Option<Vec<Template>>,
}

/// The indices of the current joint and pose in the enclosing `each` sources.
#[derive(Clone, Copy, Default)]
struct Within {
    joint: Option<usize>,
    pose: Option<usize>,
}

/// What fills a template.
pub struct Inputs<'a> {
    /// Every parameter's value. A pose is given as its joints' values.
    pub values: Map<String, Value>,
    /// This is None until a plan has found where the sample is.
    pub place_index: Option<usize>,
    pub joints: &'a [String],
    pub sliding: &'a [bool],
    /// The live joints, the seconds to each pose, and the time of day. These are known only as the step is sent. Until then, their
    /// fields in the message hold the `Source`.
    pub live_joints: Option<&'a [f64]>,
    pub arrival_times: Option<Vec<f64>>,
    pub now: Option<jiff::Timestamp>,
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
    fn leaves<'a>(&'a self, field: &'a str) -> Vec<(&'a str, &'a Self)> {
        match self {
            Self::List(items) => items.iter().flat_map(|item| item.leaves(field)).collect(),
            Self::Fields(fields) => fields.iter().flat_map(|(name, part)| part.leaves(name)).collect(),
            Self::From(Source { each: Some(each), .. }) => each.leaves(field),
            Self::From(Source { of: Some(angles), .. }) => {
                angles.iter().zip(["roll", "pitch", "yaw"]).flat_map(|(angle, name)| angle.leaves(name)).collect()
            }
            leaf => vec![(field, leaf)],
        }
    }

    /// The leaves, each with its field's name. Where two fields have one name, as a twist's `x`, their parents' come first.
    fn labelled_leaves(&self) -> Vec<(String, &Self)> {
        let Self::Fields(fields) = self else {
            return self.leaves("").into_iter().map(|(field, leaf)| (field.to_owned(), leaf)).collect();
        };
        let parts = Vec::from_iter(fields.iter().map(|(name, part)| (name, part.labelled_leaves())));
        let is_shared =
            |label: &str| parts.iter().filter(|(_, leaves)| leaves.iter().any(|(own, _)| own == label)).count() > 1;
        let labelled = |name: &String, label: &str| match label {
            "" => name.clone(),
            label if is_shared(label) => format!("{name}.{label}"),
            label => label.to_owned(),
        };
        parts
            .iter()
            .flat_map(|(name, leaves)| leaves.iter().map(|(label, leaf)| (labelled(name, label), *leaf)))
            .collect()
    }

    /// Drops the stamp `now` from every `JointTrajectory`. A controller starts a trajectory at its stamp, and at once if that is
    /// zero. If this computer's clock were behind the controller's, it would hurry to catch up.
    pub(super) fn start_trajectories_on_arrival(&mut self) -> Result<(), DeclarationError> {
        match self {
            Self::Fields(fields) => {
                let is_trajectory = fields.contains_key("joint_names") && fields.contains_key("points");
                if let Some(Self::Fields(header)) = fields.get_mut("header").filter(|_| is_trajectory) {
                    let is_harmless = |(_, leaf): (&str, &Self)| match leaf {
                        Self::From(source) => source.from == NOW,
                        leaf => matches!(leaf, Self::Fixed(number) if number.as_f64() == Some(0.0)),
                    };
                    if header.shift_remove("stamp").is_some_and(|stamp| !stamp.leaves("").into_iter().all(is_harmless))
                    {
                        return Err(DeclarationError::TrajectoryStamp);
                    }
                }
                fields.values_mut().try_for_each(Self::start_trajectories_on_arrival)
            }
            Self::List(items) => items.iter_mut().try_for_each(Self::start_trajectories_on_arrival),
            Self::Fixed(_) | Self::From(_) => Ok(()),
        }
    }

    /// The names of the sources whose values go into the message.
    pub(super) fn sources(&self) -> Vec<&str> {
        let leaves = self.leaves("").into_iter();
        leaves.filter_map(|(_, leaf)| if let Self::From(it) = leaf { Some(it.from.as_str()) } else { None }).collect()
    }
}

impl Declaration {
    pub fn message(&self, inputs: &Inputs) -> Result<Value, MessageError> {
        self.fill(&self.message, inputs, Within::default())
    }

    /// The message's fields in few words, without the joints' names and the poses, which a row shows anyway.
    pub fn message_in_words(&self, inputs: &Inputs) -> String {
        text::list(self.message.labelled_leaves().into_iter().filter_map(|(field, leaf)| match leaf {
            Template::From(source) if source.from == ARM_JOINTS => None,
            Template::From(source) if source.from == TRAVEL_TIME => Some(format!("{field} from the live joints")),
            Template::From(source) if self.is_built_in(source, LIVE_JOINTS) => {
                Some(format!("{field} where the arm is"))
            }
            Template::From(source) if self.is_built_in(source, PLACE_INDEX) && inputs.place_index.is_none() => {
                Some(format!("{field} by the sample's place"))
            }
            Template::From(source) if self.is_built_in(source, NOW) => Some(format!("{field} as it is sent")),
            Template::From(source) if self.parameters.get(&source.from)?.kind.is_pose() => None,
            _ => Some(format!("{field} = {}", text::in_words(&self.fill(leaf, inputs, Within::default()).ok()?))),
        }))
    }

    fn is_built_in(&self, source: &Source, name: &str) -> bool {
        source.from == name && !self.parameters.contains_key(name)
    }

    fn fill(&self, template: &Template, inputs: &Inputs, within: Within) -> Result<Value, MessageError> {
        let source = match template {
            Template::Fixed(value) => return Ok(value.clone()),
            Template::List(items) => return items.iter().map(|item| self.fill(item, inputs, within)).collect(),
            Template::Fields(fields) => {
                return fields
                    .iter()
                    .map(|(name, part)| Ok((name.clone(), self.fill(part, inputs, within)?)))
                    .collect();
            }
            Template::From(source) => source,
        };
        let failed = |fault| MessageError { from: source.from.clone(), fault };
        let is_poses = self.parameters.get(&source.from).is_some_and(|it| it.kind == ParameterKind::Poses);
        let has_other_keys =
            source.unit.is_some() || source.scale.or(source.offset).is_some() || source.values.is_some();
        match (&source.each, &source.of) {
            (None, _) if self.is_built_in(source, ROLL_PITCH_YAW) && !has_other_keys => {
                if !source.of.iter().flatten().all(has_no_unit_of_its_own) {
                    return Err(failed(ValueFault::NoAngles));
                }
                let angles = source.of.iter().flatten().map(|angle| self.fill(&in_radians(angle), inputs, within));
                quaternion(&angles.collect::<Result<Vec<_>, _>>()?).ok_or(failed(ValueFault::NoAngles))
            }
            (None, None) => self.take(source, inputs, within).map_err(failed),
            (Some(each), None) if source.from == ARM_JOINTS && !has_other_keys => (0..inputs.joints.len())
                .map(|it| self.fill(each, inputs, Within { joint: Some(it), ..within }))
                .collect(),
            (Some(each), None) if is_poses && !has_other_keys => {
                let count = inputs.values[&source.from].as_array().map_or(0, Vec::len);
                (0..count).map(|it| self.fill(each, inputs, Within { pose: Some(it), ..within })).collect()
            }
            _ => Err(failed(ValueFault::NoList)),
        }
    }

    fn take(&self, source: &Source, inputs: &Inputs, within: Within) -> Result<Value, ValueFault> {
        let value = self.converted(source, inputs, within)?;
        if source.scale.or(source.offset).is_none() {
            return Ok(value);
        }
        // Scaling a pose or the travel time would make the arm's move differ from the one that was checked.
        let kind = self.parameters.get(&source.from).map(|parameter| parameter.kind);
        let is_number = matches!(kind, Some(ParameterKind::Number | ParameterKind::Integer))
            || self.is_built_in(source, PLACE_INDEX);
        if is_number && value.is_object() && kind.is_none() {
            return Ok(value);
        }
        let number = value.as_f64().filter(|_| is_number).ok_or(ValueFault::NotScalable)?;
        let scaled = number * source.scale.unwrap_or(1.0) + source.offset.unwrap_or(0.0);
        if source.scale == Some(0.0) || !scaled.is_finite() {
            return Err(ValueFault::UnusableScale);
        }
        let stays_whole = value.is_i64() && scaled == scaled as i64 as f64;
        Ok(if stays_whole { json!(scaled as i64) } else { json!(scaled) })
    }

    fn converted(&self, source: &Source, inputs: &Inputs, within: Within) -> Result<Value, ValueFault> {
        let unit = source.unit.as_deref();
        let rule = || json!(Source { scale: None, offset: None, values: None, ..source.clone() });
        let part = |all: Vec<Value>| within.joint.map_or_else(|| json!(all), |joint| json!(all.get(joint)));
        // The unit is that of the angles. A sliding joint always goes out in metres.
        let joints_in = |unit: &str, values: Vec<f64>| {
            let sent = |(joint, value): (usize, f64)| {
                if inputs.sliding.get(joint) == Some(&true) { Ok(json!(value)) } else { in_unit(value, "deg", unit) }
            };
            Ok(part(values.into_iter().enumerate().map(sent).collect::<Result<_, _>>()?))
        };
        if self.is_built_in(source, LIVE_JOINTS) {
            return inputs
                .live_joints
                .map_or_else(|| Ok(rule()), |live| joints_in(unit.unwrap_or("rad"), live.to_vec()));
        } else if source.from == ARM_JOINTS {
            return Ok(part(inputs.joints.iter().map(|name| json!(name)).collect()));
        } else if source.from == TRAVEL_TIME {
            let time = inputs.arrival_times.as_ref().and_then(|all| within.pose.map_or(all.last(), |it| all.get(it)));
            return time.map_or_else(|| Ok(rule()), |seconds| in_unit(*seconds, "s", unit.unwrap_or(DURATION)));
        } else if self.is_built_in(source, PLACE_INDEX) {
            self.station.as_ref().ok_or(ValueFault::NoStation)?;
            return Ok(inputs.place_index.map_or_else(rule, Value::from));
        } else if self.is_built_in(source, NOW) {
            return Ok(inputs
                .now
                .map_or_else(rule, |now| json!({"sec": now.as_second(), "nanosec": now.subsec_nanosecond()})));
        }
        let (parameter, value) =
            self.parameters.get(&source.from).zip(inputs.values.get(&source.from)).ok_or(ValueFault::NoParameter)?;
        match (parameter.kind, unit, &source.values) {
            (ParameterKind::Pose | ParameterKind::Poses, None, None) => Err(ValueFault::PoseWithoutUnit),
            (_, None, None) => Ok(value.clone()),
            (kind @ (ParameterKind::Pose | ParameterKind::Poses), Some(unit), None) => {
                let pose = if kind == ParameterKind::Pose {
                    value
                } else {
                    &value[within.pose.ok_or(ValueFault::NeedsEach)?]
                };
                joints_in(unit, pose.as_array().into_iter().flatten().filter_map(Value::as_f64).collect())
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

/// An angle is converted from its parameter's unit to radians. A scale or an offset would apply after that, in radians,
/// which is not the unit that the row shows.
fn has_no_unit_of_its_own(angle: &Template) -> bool {
    let Template::From(Source { unit, scale, offset, .. }) = angle else { return true };
    unit.as_ref().map_or(scale.or(*offset).is_none(), |unit| unit == "rad")
}

fn in_radians(angle: &Template) -> Template {
    match angle {
        Template::From(source) => Template::From(Source { unit: Some("rad".into()), ..source.clone() }),
        other => other.clone(),
    }
}

/// Makes a `geometry_msgs/Quaternion` of turns about the fixed x, y and z axes, in that order.
fn quaternion(angles: &[Value]) -> Option<Value> {
    let [roll, pitch, yaw] = angles else { return None };
    let turn = glam::DQuat::from_euler(glam::EulerRot::ZYX, yaw.as_f64()?, pitch.as_f64()?, roll.as_f64()?);
    // Sines differ in their last bit between systems, and a window must get the same digest as its server.
    let [x, y, z, w] = turn.to_array().map(|part| (part * 1e12).round() / 1e12 + 0.0);
    Some(json!({"x": x, "y": y, "z": z, "w": w}))
}

fn in_unit(value: f64, from: &str, to: &str) -> Result<Value, ValueFault> {
    if to != DURATION {
        return Ok(convert(value, from, to)?.into());
    }
    let time = std::time::Duration::try_from_secs_f64(convert(value, from, "s")?)?;
    Ok(json!({"sec": time.as_secs(), "nanosec": time.subsec_nanos()}))
}
