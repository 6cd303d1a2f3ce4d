//! This module checks messages against the real ROS types, since r2r panics on a wrong type and ignores a misspelt
//! field.
//!
//! The types are read from the IDL files that every ROS 2 installs beside its interfaces.

use std::{collections::HashMap, ops::RangeInclusive, path::PathBuf, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::{
    files::{self, FileError},
    project::{Declaration, MessageError},
    text,
};

#[derive(Debug, thiserror::Error)]
pub enum InterfaceError {
    #[error("share/{0}.idl is not in AMENT_PREFIX_PATH. Source its workspace")]
    NoFile(String),
    #[error(transparent)]
    Unreadable(#[from] FileError),
    #[error("{0} is not described in its file")]
    UnknownType(String),
    #[error("{path} is no field of {type_name}, which has {fields}")]
    UnknownField { path: String, type_name: String, fields: String },
    #[error("{path} must be {expected}, not {value}")]
    WrongValue { path: String, expected: String, value: String },
    #[error(transparent)]
    Message(#[from] MessageError),
}

/// Returns the paths at which a file may be, given its path within a ROS `share` folder.
pub type Shares<'a> = &'a dyn Fn(&str) -> Vec<PathBuf>;

pub struct Interface {
    /// The fields of each message type, by a name such as `std_msgs/msg/Header`.
    types: HashMap<String, Vec<Field>>,
    request: String,
}

struct Field {
    name: String,
    /// The type of one item, as IDL spells it.
    item: String,
    /// How many items it may have, if it is a list.
    lengths: Option<RangeInclusive<usize>>,
}

fn wrong_value(path: &str, expected: String, value: impl ToString) -> InterfaceError {
    InterfaceError::WrongValue { path: path.into(), expected, value: text::capped(value.to_string(), 60) }
}

/// Reads the structs of an IDL file, as `rosidl_adapter` writes one.
fn structs_in(idl: &str) -> Vec<(String, Vec<Field>)> {
    static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        let patterns = [
            r#"(?s)"(\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/"#,
            r"@\w+\s*(\([^)]*\))?",
            r"typedef\s+([^;]+?)\s+(\w+)(?:\[(\d+)\])?\s*;",
            r"struct\s+(\w+)\s*\{([^}]*)\}",
            r"\s*(?:sequence\s*<\s*([^;]+?)\s*(?:,\s*(\d+)\s*)?>|([^;]+?))\s+(\w+)(?:\[(\d+)\])?\s*;",
        ];
        patterns.map(|pattern| Regex::new(pattern).expect("a fixed pattern"))
    });
    let [remarks, annotations, alias, structure, member] = &*PATTERNS;
    let idl = annotations.replace_all(&remarks.replace_all(idl, ""), "").into_owned();
    let number = |found: Option<regex::Match>| found?.as_str().parse::<usize>().ok();
    let aliases: Vec<_> = alias.captures_iter(&idl).collect();
    let field = |found: regex::Captures| {
        let mut item = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
        let mut length = number(found.get(5));
        // IDL writes an array as an alias, whose item type may be another alias. An alias is defined before its use, so
        // one pass in reverse resolves them all.
        for alias in aliases.iter().rev() {
            if alias[2] == *item {
                item = &alias[1];
                length = length.or(number(alias.get(3)));
            }
        }
        let sequence = found.get(1).map(|_| 0..=number(found.get(2)).unwrap_or(usize::MAX));
        Field { name: found[4].into(), item: item.replace("::", "/"), lengths: sequence.or(length.map(|it| it..=it)) }
    };
    structure
        .captures_iter(&idl)
        .map(|it| (it[1].to_owned(), member.captures_iter(&it[2]).map(field).collect()))
        .collect()
}

impl Interface {
    /// Loads a declaration's interface. Fails unless every message that the declaration can make fits the interface,
    /// and the reply has every field that the declaration reads.
    pub fn checked(declaration: &Declaration, joints: &[String], shares: Shares) -> Result<Self, InterfaceError> {
        let parts = if declaration.is_service() { ["Request", "Response"] } else { ["Goal", "Result"] };
        let [request, reply] = parts.map(|part| format!("{}_{part}", declaration.interface));
        let mut interface = Self { types: HashMap::new(), request };
        interface.load(&declaration.interface, shares)?;
        declaration.extreme_messages(joints)?.iter().try_for_each(|message| interface.check(message))?;
        for wanted in declaration.ways_to_succeed() {
            interface.fields(&reply, wanted, "success")?;
        }
        if let Some(field) = &declaration.error_field {
            // The field may be of any type, such as a text or a code.
            let outcome = interface.fields(&reply, &serde_json::json!({field: ""}), "error_field");
            if let Err(error @ InterfaceError::UnknownField { .. }) = outcome {
                return Err(error);
            }
        }
        Ok(interface)
    }

    fn load(&mut self, name: &str, shares: Shares) -> Result<(), InterfaceError> {
        let file = shares(&format!("{name}.idl")).into_iter().find(|file| file.exists());
        let structs = structs_in(&files::read_text(&file.ok_or_else(|| InterfaceError::NoFile(name.into()))?)?);
        let used: Vec<String> = structs.iter().flat_map(|(_, fields)| fields).map(|field| field.item.clone()).collect();
        let folder = name.rsplit_once('/').unwrap_or_default().0;
        self.types.entry(name.into()).or_default();
        self.types.extend(structs.into_iter().map(|(own, fields)| (format!("{folder}/{own}"), fields)));
        for other in used.iter().filter(|item| item.contains('/')) {
            if !self.types.contains_key(other) {
                self.load(other, shares)?;
            }
        }
        Ok(())
    }

    pub fn check(&self, message: &Value) -> Result<(), InterfaceError> {
        self.fields(&self.request, message, "message")
    }

    fn fields(&self, type_name: &str, value: &Value, path: &str) -> Result<(), InterfaceError> {
        let known = self.types.get(type_name).ok_or_else(|| InterfaceError::UnknownType(type_name.into()))?;
        let given = value.as_object().ok_or_else(|| wrong_value(path, format!("a table of {type_name}"), value))?;
        given.iter().try_for_each(|(name, value)| {
            let path = format!("{path}.{name}");
            let Some(field) = known.iter().find(|field| field.name == *name) else {
                let fields = text::list(known.iter().map(|field| &field.name));
                return Err(InterfaceError::UnknownField { path, type_name: type_name.into(), fields });
            };
            self.field(field, value, &path)
        })
    }

    fn field(&self, field: &Field, value: &Value, path: &str) -> Result<(), InterfaceError> {
        let Some(lengths) = &field.lengths else { return self.single(&field.item, value, path) };
        let expected = || match (*lengths.start(), *lengths.end()) {
            (_, usize::MAX) => "a list".into(),
            (0, most) => format!("a list of at most {most}"),
            (exactly, _) => format!("a list of {exactly}"),
        };
        let items = value.as_array().filter(|items| lengths.contains(&items.len()));
        let items = items.ok_or_else(|| wrong_value(path, expected(), value))?;
        items.iter().try_for_each(|item| self.single(&field.item, item, path))
    }

    fn single(&self, item: &str, value: &Value, path: &str) -> Result<(), InterfaceError> {
        let whole = |bits: u32, is_signed: bool| {
            let low = if is_signed { -(1_i128 << (bits - 1)) } else { 0 };
            let (high, number) = (low + (1 << bits) - 1, value.as_number().and_then(|number| number.as_i128()));
            (number.is_some_and(|number| (low..=high).contains(&number)), format!("a whole number, {low} to {high}"))
        };
        let (fits, expected) = match item {
            _ if item.contains('/') => return self.fields(item, value, path),
            _ if let Some((sign @ ("" | "u"), bits @ ("8" | "16" | "32" | "64"))) = item.split_once("int") => {
                whole(bits.parse().unwrap_or(8), sign.is_empty())
            }
            "short" | "unsigned short" | "wchar" => whole(16, item == "short"),
            "long" | "unsigned long" => whole(32, item == "long"),
            "long long" | "unsigned long long" => whole(64, item == "long long"),
            "octet" | "char" => whole(8, false),
            "float" => (value.as_f64().is_some_and(|number| (number as f32).is_finite()), "a number".into()),
            "double" | "long double" => (value.is_number(), "a number".into()),
            "boolean" => (value.is_boolean(), "true or false".into()),
            _ => {
                let longest = item.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(usize::MAX);
                (
                    value.as_str().is_some_and(|text| text.len() <= longest && !text.contains('\0')),
                    "text that fits".into(),
                )
            }
        };
        if fits { Ok(()) } else { Err(wrong_value(path, expected, value)) }
    }
}
