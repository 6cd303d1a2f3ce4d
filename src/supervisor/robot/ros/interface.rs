//! This module checks messages against the real ROS types,
//! since r2r panics on a wrong type and ignores a misspelt field.
//!
//! The types are read from the description that ROS 2 installs beside each interface.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::error::RosError;
use crate::{files, project::Declaration, text};

/// In `type_description_interfaces/FieldType`, each run of this many ids is a single value, an array, or a bounded or
/// unbounded list of the same types.
const IDS_PER_SHAPE: u8 = 48;

pub struct Interface {
    types: HashMap<String, Vec<Field>>,
    request: String,
    reply: String,
}

#[derive(Deserialize)]
struct DescriptionFile {
    type_description_msg: Descriptions,
}

#[derive(Deserialize)]
struct Descriptions {
    referenced_type_descriptions: Vec<Description>,
}

#[derive(Deserialize)]
struct Description {
    type_name: String,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    #[serde(rename = "type")]
    kind: FieldType,
}

#[derive(Deserialize)]
struct FieldType {
    type_id: u8,
    capacity: usize,
    string_capacity: usize,
    nested_type_name: String,
}

/// Explains why r2r made no client, and what to do about it.
pub fn client_error(error: r2r::Error, server: &str, interface: &str) -> RosError {
    let r2r::Error::InvalidMessageType { .. } = error else {
        return RosError::Client { server: server.into(), cause: error };
    };
    RosError::NotInBuild {
        interface: interface.into(),
        package: interface.split('/').next().unwrap_or_default().into(),
    }
}

fn wrong_value(path: &str, expected: String, value: impl ToString) -> RosError {
    RosError::WrongValue { path: path.into(), expected, value: value.to_string() }
}

impl Interface {
    /// Loads a declaration's interface. Fails unless every message that the declaration can make fits the interface,
    /// and the reply has every field that the declaration reads.
    pub fn checked(declaration: &Declaration, joints: &[String]) -> Result<Self, RosError> {
        let interface = Self::load(&declaration.interface, declaration.is_service())?;
        declaration.extreme_messages(joints)?.iter().try_for_each(|message| interface.check(message))?;
        for wanted in declaration.ways_to_succeed() {
            interface.fields(&interface.reply, wanted, "success")?;
        }
        if let Some(field) = &declaration.error_field {
            interface.fields(&interface.reply, &serde_json::json!({field: ""}), "error_field")?;
        }
        Ok(interface)
    }

    fn load(name: &str, is_service: bool) -> Result<Self, RosError> {
        let missing = || RosError::NoDescription { interface: name.into() };
        let file =
            files::in_ros_shares(&format!("{name}.json")).into_iter().find(|file| file.exists()).ok_or_else(missing)?;
        let file: DescriptionFile = files::read_with(&file, files::parse_json)?;
        let types =
            file.type_description_msg.referenced_type_descriptions.into_iter().map(|it| (it.type_name, it.fields));
        let [request, reply] = if is_service { ["Request", "Response"] } else { ["Goal", "Result"] };
        Ok(Self { types: types.collect(), request: format!("{name}_{request}"), reply: format!("{name}_{reply}") })
    }

    pub fn check(&self, message: &Value) -> Result<(), RosError> {
        self.fields(&self.request, message, "message")
    }

    fn fields(&self, type_name: &str, value: &Value, path: &str) -> Result<(), RosError> {
        let known = self.types.get(type_name).ok_or_else(|| RosError::UnknownType { type_name: type_name.into() })?;
        let given = value.as_object().ok_or_else(|| wrong_value(path, format!("a table of {type_name}"), value))?;
        given.iter().try_for_each(|(name, value)| {
            let names = || text::list(known.iter().map(|field| &field.name));
            let field = known.iter().find(|field| field.name == *name);
            let field = field.ok_or_else(|| RosError::UnknownField {
                path: format!("{path}.{name}"),
                type_name: type_name.into(),
                fields: names(),
            })?;
            self.field(&field.kind, value, &format!("{path}.{name}"))
        })
    }

    fn field(&self, kind: &FieldType, value: &Value, path: &str) -> Result<(), RosError> {
        let (lengths, expected) = match kind.type_id / IDS_PER_SHAPE {
            0 => return self.single(kind, value, path),
            1 => (kind.capacity..=kind.capacity, format!("a list of {}", kind.capacity)),
            2 => (0..=kind.capacity, format!("a list of at most {}", kind.capacity)),
            _ => (0..=usize::MAX, "a list".into()),
        };
        let items = value.as_array().filter(|items| lengths.contains(&items.len()));
        let items = items.ok_or_else(|| wrong_value(path, expected, value))?;
        items.iter().try_for_each(|item| self.single(kind, item, path))
    }

    fn single(&self, kind: &FieldType, value: &Value, path: &str) -> Result<(), RosError> {
        let whole = |bits: u32, is_signed: bool| {
            let low = if is_signed { -(1_i128 << (bits - 1)) } else { 0 };
            let (high, number) = (low + (1 << bits) - 1, value.as_number().and_then(|number| number.as_i128()));
            (number.is_some_and(|number| (low..=high).contains(&number)), format!("a whole number, {low} to {high}"))
        };
        let is_short = |text: &str| kind.string_capacity == 0 || text.len() <= kind.string_capacity;
        let (fits, expected) = match kind.type_id % IDS_PER_SHAPE {
            1 => return self.fields(&kind.nested_type_name, value, path),
            id @ 2..=9 => whole(8 << (id / 2 - 1), id % 2 == 0),
            10 => (value.as_f64().is_some_and(|number| (number as f32).is_finite()), "a number".into()),
            11 | 12 => (value.is_number(), "a number".into()),
            13 | 16 => whole(8, false),
            14 => whole(16, false),
            15 => (value.is_boolean(), "true or false".into()),
            _ => (value.as_str().is_some_and(|text| is_short(text) && !text.contains('\0')), "text that fits".into()),
        };
        if fits { Ok(()) } else { Err(wrong_value(path, expected, text::capped(value.to_string(), 60))) }
    }
}
