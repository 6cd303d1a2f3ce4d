//! This file puts steps into plain words.
//!
//! A title gives the values of some fields. Every other field that the cell reads is listed after it, so a value cannot
//! be sent without being shown.

use super::{Field, FieldKind, RawStep, Surroundings, Task, given};
use crate::{text, visible};
use std::borrow::Cow;

use serde_json::Value;

pub struct Title {
    pub verb: Cow<'static, str>,
    pub object: String,
    /// The fields whose values the title or the lead gives.
    pub fields: &'static [&'static str],
}

impl Title {
    pub fn new(verb: impl Into<Cow<'static, str>>, object: impl Into<String>, fields: &'static [&'static str]) -> Self {
        Self { verb: verb.into(), object: object.into(), fields }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Wording {
    pub verb: String,
    pub object: String,
    pub details: Vec<String>,
}

impl Wording {
    /// Escapes every part. Names and messages come from files and models, so nothing in them may break out of the row.
    pub fn new(Title { verb, object, .. }: &Title, details: &[String]) -> Self {
        let details = details.iter().map(|detail| visible::in_row(detail)).collect();
        Self { verb: visible::in_row(verb), object: visible::in_row(object), details }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.verb, self.object).trim_end().to_owned()
    }

    pub fn detail(&self) -> String {
        self.details.join(" · ")
    }
}

pub fn usual_wording(task: &Task, surroundings: &Surroundings) -> Wording {
    let (step, sent) = (&task.step, task.values());
    let mut title = step.title();
    if let Some((before, tag)) = title.object.rsplit_once("tag ").filter(|_| title.fields.contains(&"tag_id"))
        && let Some(station) = tag.parse().ok().and_then(|tag| surroundings.cell.station_at(tag))
    {
        title.object = format!("{before}{} (tag {tag})", station.name);
    }
    let mut details = Vec::from_iter(step.lead());
    for field in task.known_fields().iter().filter(|field| step.reads(&field.name)) {
        let moves_by_default = field.kind == FieldKind::Pose || field.shows_default;
        let value = given(&sent, &field.name).or(field.default.as_ref().filter(|_| moves_by_default));
        if !title.fields.contains(&field.name.as_str()) {
            details.extend(match field.own_words {
                Some(own_words) => own_words(value, surroundings),
                None => value.and_then(|value| field.detail(value, surroundings)),
            });
        } else if field.kind == FieldKind::Pose {
            details.extend(value.and_then(Value::as_str).and_then(|name| surroundings.pose_values(name)));
        }
    }
    details.extend(step.remark(surroundings));
    details.extend(unknown_fields(task, &sent));
    Wording::new(&title, &details)
}

pub fn unknown_fields<'a>(task: &'a Task, sent: &'a RawStep) -> impl Iterator<Item = String> + 'a {
    let unknown = sent.iter().filter(|(name, _)| *name != "task_type" && task.field(name).is_none());
    unknown.map(|(name, value)| format!("{name} {}", text::in_words(value)))
}

impl Field {
    pub fn detail(&self, value: &Value, surroundings: &Surroundings) -> Option<String> {
        Some(format!("{} {}", self.label, self.value_in_words(value, surroundings)?))
    }

    /// Writes a value with its unit, or a pose with its angles. Returns None for a value that does not fit the field.
    pub fn value_in_words(&self, value: &Value, surroundings: &Surroundings) -> Option<String> {
        let pose = |name: &Value| {
            let name = name.as_str()?;
            Some(surroundings.pose_values(name).map_or(name.to_owned(), |values| format!("{name} ({values})")))
        };
        Some(match &self.kind {
            FieldKind::Cartesian => {
                let numbers = value.as_array()?.iter().filter_map(Value::as_f64).enumerate();
                let numbers =
                    numbers.map(|(index, it)| if index < 3 { text::millimetres(it) } else { format!("{it}°") });
                format!("({})", text::list(numbers))
            }
            FieldKind::Number { unit, .. } => unit.show(value.as_f64()?),
            FieldKind::Pose => pose(value)?,
            FieldKind::Poses => text::list(value.as_array().filter(|names| !names.is_empty())?.iter().filter_map(pose)),
            FieldKind::Flag => (if value == true { "yes" } else { "no" }).to_owned(),
            FieldKind::Colour => format!("red {}, green {}, blue {}", value["r"], value["g"], value["b"]),
            _ if value.is_object() || value.is_array() => text::in_words(value),
            _ => self.choice_words.and_then(|words| words(value)).unwrap_or_else(|| text::plain(value)),
        })
    }
}
