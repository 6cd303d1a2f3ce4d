//! This module reads a ROS type from the IDL file that every ROS 2 installs beside it. It checks the settings against the
//! type before anything is sent, and knows the type's constants, which its compiled libraries do not hold.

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
    #[error("{path} is no number, flag or text in {type_name}, which has {fields}")]
    NoValue { path: String, type_name: String, fields: String },
    #[error(transparent)]
    Message(#[from] MessageError),
}

/// Returns the paths at which a file may be, given its path within a ROS `share` folder.
pub type Shares<'a> = &'a dyn Fn(&str) -> Vec<PathBuf>;

pub struct Interface {
    /// The fields of each message type, by a name such as `std_msgs/msg/Header`.
    types: HashMap<String, Vec<Field>>,
    /// The numeric constants of each message type.
    constants: HashMap<String, Vec<Constant>>,
}

struct Constant {
    name: String,
    item: String,
    value: Value,
}

struct Field {
    name: String,
    /// The type of one item, as IDL spells it.
    item: String,
    /// How many items it may have, if it is a list.
    lengths: Option<RangeInclusive<usize>>,
}

pub fn wrong_value(path: &str, expected: String, value: impl ToString) -> InterfaceError {
    InterfaceError::WrongValue { path: path.into(), expected, value: text::capped(value.to_string(), 60) }
}

/// Reads the structs of an IDL file, as `rosidl_adapter` writes one, each with its constants.
fn structs_in(idl: &str) -> Vec<(String, Vec<Field>, Vec<Constant>)> {
    static PATTERNS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
        let patterns = [
            r#"(?s)"(\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/"#,
            r"@\w+\s*(\([^)]*\))?",
            r"typedef\s+([^;]+?)\s+(\w+)(?:\[(\d+)\])?\s*;",
            r"struct\s+(\w+)\s*\{([^}]*)\}",
            r"\s*(?:sequence\s*<\s*([^;]+?)\s*(?:,\s*(\d+)\s*)?>|([^;]+?))\s+(\w+)(?:\[(\d+)\])?\s*;",
            r"module\s+(\w+)_Constants\s*\{([^}]*)\}",
            r"const\s+([^;=]+?)\s+(\w+)\s*=\s*([^;]+);",
        ];
        patterns.map(|pattern| Regex::new(pattern).expect("a fixed pattern"))
    });
    let [remarks, annotations, alias, structure, member, module, constant] = &*PATTERNS;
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
    let constants = |structure: &str| {
        let own = module.captures_iter(&idl).filter(|found| found[1] == *structure);
        let read = |found: regex::Captures| {
            let value = Value::Number(found[3].trim().parse().ok()?);
            Some(Constant { name: found[2].into(), item: found[1].into(), value })
        };
        own.flat_map(|found| Vec::from_iter(constant.captures_iter(&found[2]).filter_map(read))).collect()
    };
    let read =
        |it: regex::Captures| (it[1].to_owned(), member.captures_iter(&it[2]).map(field).collect(), constants(&it[1]));
    structure.captures_iter(&idl).map(read).collect()
}

impl Interface {
    pub fn of(name: &str, shares: Shares) -> Result<Self, InterfaceError> {
        let mut interface = Self { types: HashMap::new(), constants: HashMap::new() };
        interface.load(name, shares).map(|()| interface)
    }

    /// Loads a declaration's interface. Fails unless every message that the declaration can make fits the interface,
    /// and the reply has every field that the declaration reads.
    pub fn checked(declaration: &Declaration, joints: &[String], shares: Shares) -> Result<Self, InterfaceError> {
        let (interface, (request, reply)) = (Self::of(&declaration.interface, shares)?, declaration.message_types());
        for message in declaration.extreme_messages(joints)? {
            interface.with_numbers(&request, &message, "message")?;
        }
        let Some(reply) = reply else { return Ok(interface) };
        for wanted in declaration.ways_to_succeed() {
            interface.with_numbers(&reply, wanted, "success")?;
        }
        for output in declaration.outputs.values() {
            interface.constants_at(&reply, &output.field, false)?;
        }
        if let Some(field) = &declaration.error_field {
            // The field may be of any type, such as a text or a code.
            interface.field_named(&reply, field, &format!("error_field.{field}"))?;
        }
        Ok(interface)
    }

    fn load(&mut self, name: &str, shares: Shares) -> Result<(), InterfaceError> {
        let file = shares(&format!("{name}.idl")).into_iter().find(|file| file.exists());
        let structs = structs_in(&files::read_text(&file.ok_or_else(|| InterfaceError::NoFile(name.into()))?)?);
        let used: Vec<String> =
            structs.iter().flat_map(|(_, fields, _)| fields).map(|field| field.item.clone()).collect();
        let folder = name.rsplit_once('/').unwrap_or_default().0;
        self.types.entry(name.into()).or_default();
        for (own, fields, constants) in structs {
            self.types.insert(format!("{folder}/{own}"), fields);
            self.constants.insert(format!("{folder}/{own}"), constants);
        }
        for other in used.iter().filter(|item| item.contains('/')) {
            if !self.types.contains_key(other) {
                self.load(other, shares)?;
            }
        }
        Ok(())
    }

    fn fields_of(&self, type_name: &str) -> Result<&[Field], InterfaceError> {
        self.types.get(type_name).map(Vec::as_slice).ok_or_else(|| InterfaceError::UnknownType(type_name.into()))
    }

    fn field_named(&self, type_name: &str, name: &str, path: &str) -> Result<&Field, InterfaceError> {
        let known = self.fields_of(type_name)?;
        known.iter().find(|field| field.name == name).ok_or_else(|| {
            let fields = text::list(known.iter().map(|field| &field.name));
            InterfaceError::UnknownField { path: path.into(), type_name: type_name.into(), fields }
        })
    }

    /// The constants that a user may write for this field, which are those of its message that have its type.
    fn constants_for<'a>(&'a self, type_name: &str, field: &'a Field) -> impl Iterator<Item = &'a Constant> {
        self.constants.get(type_name).into_iter().flatten().filter(|constant| constant.item == field.item)
    }

    /// The constants that name this field's values. A type does not say which field its constants are for, so they count
    /// only if they begin with the field's name, or if no other field could be meant. With `is_named`, the user has
    /// said that this field is meant.
    fn names_for<'a>(&'a self, type_name: &str, field: &'a Field, is_named: bool) -> Vec<&'a Constant> {
        const CODES: [&str; 7] = ["state", "status", "mode", "code", "type", "level", "result"];
        let is_named_after =
            |constant: &Constant, field: &Field| constant.name.starts_with(&format!("{}_", field.name.to_uppercase()));
        let is_code = |field: &Field| field.name.rsplit('_').next().is_some_and(|word| CODES.contains(&word));
        let rivals =
            || self.types[type_name].iter().filter(|other| other.item == field.item && other.name != field.name);
        let (own, others): (Vec<_>, Vec<_>) =
            self.constants_for(type_name, field).partition(|it| is_named_after(it, field));
        let is_whole = !["float", "double"].contains(&field.item.as_str());
        let is_meant =
            own.is_empty() && (is_named || (is_whole && rivals().all(|rival| is_code(field) && !is_code(rival))));
        // A limit such as MAX_SPEED is no name of a value.
        let is_name = |it: &&Constant| {
            !it.name.split('_').any(|word| ["MAX", "MIN"].contains(&word))
                && !rivals().any(|rival| is_named_after(it, rival))
        };
        if is_meant { others.into_iter().filter(is_name).collect() } else { own }
    }

    /// Follows a signal's path to a number, a flag or a text. It returns None for a text, and else the field's constants.
    /// With `is_named`, the user has said that the field's values have names.
    pub fn constants_at(
        &self,
        type_name: &str,
        path: &str,
        is_named: bool,
    ) -> Result<Option<Vec<(String, f64)>>, InterfaceError> {
        let (mut within, mut names) = (type_name, path.split('.'));
        while let Some(Ok(field)) = names.next().map(|name| self.field_named(within, name, path)) {
            if field.lengths.is_some() && names.next().is_none_or(|index| index.parse::<usize>().is_err()) {
                break;
            } else if field.item.contains('/') {
                within = &field.item;
            } else if names.next().is_none() {
                let constants = self.names_for(within, field, is_named);
                let constants = constants.into_iter().filter_map(|it| Some((it.name.clone(), it.value.as_f64()?)));
                return Ok((!field.item.contains("string")).then(|| constants.collect()));
            } else {
                break;
            }
        }
        let fields = text::list(self.fields_of(type_name)?.iter().map(|field| &field.name));
        Err(InterfaceError::NoValue { path: path.into(), type_name: type_name.into(), fields })
    }

    /// The message for a person to read, with each number that has a name replaced by that.
    pub fn with_names(&self, type_name: &str, message: &Value) -> Value {
        let named = |(name, value): (&String, &Value)| {
            let shown = match self.field_named(type_name, name, name) {
                Ok(field) if field.lengths.is_some() => None,
                Ok(field) if field.item.contains('/') => Some(self.with_names(&field.item, value)),
                Ok(field) => self
                    .names_for(type_name, field, false)
                    .iter()
                    .find(|it| it.value == *value)
                    .map(|it| it.name.as_str().into()),
                Err(_) => None,
            };
            (name.clone(), shown.unwrap_or_else(|| value.clone()))
        };
        message.as_object().map_or(message.clone(), |fields| fields.iter().map(named).collect())
    }

    /// Sees that the fields fit the type, and returns them with each constant's name replaced by its number.
    pub fn with_numbers(&self, type_name: &str, value: &Value, path: &str) -> Result<Value, InterfaceError> {
        let given = value.as_object().ok_or_else(|| wrong_value(path, format!("a table of {type_name}"), value))?;
        let field = |(name, value): (&String, &Value)| {
            let path = format!("{path}.{name}");
            Ok((name.clone(), self.field(type_name, self.field_named(type_name, name, &path)?, value, &path)?))
        };
        given.iter().map(field).collect()
    }

    fn field(&self, type_name: &str, field: &Field, value: &Value, path: &str) -> Result<Value, InterfaceError> {
        let Some(lengths) = &field.lengths else { return self.single(type_name, field, value, path) };
        let expected = || match (*lengths.start(), *lengths.end()) {
            (_, usize::MAX) => "a list".into(),
            (0, most) => format!("a list of at most {most}"),
            (exactly, _) => format!("a list of {exactly}"),
        };
        let items = value.as_array().filter(|items| lengths.contains(&items.len()));
        let items = items.ok_or_else(|| wrong_value(path, expected(), value))?;
        items.iter().map(|item| self.single(type_name, field, item, path)).collect()
    }

    fn single(&self, type_name: &str, field: &Field, value: &Value, path: &str) -> Result<Value, InterfaceError> {
        let (item, constants) = (field.item.as_str(), || self.constants_for(type_name, field));
        if let Some(constant) = constants().find(|constant| *value == *constant.name) {
            return Ok(constant.value.clone());
        }
        let whole = |bits: u32, is_signed: bool| {
            let low = if is_signed { -(1_i128 << (bits - 1)) } else { 0 };
            let (high, number) = (low + (1 << bits) - 1, value.as_number().and_then(|number| number.as_i128()));
            (number.is_some_and(|number| (low..=high).contains(&number)), format!("a whole number, {low} to {high}"))
        };
        let (fits, expected) = match item {
            _ if item.contains('/') => return self.with_numbers(item, value, path),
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
        let names = text::list(constants().map(|constant| &constant.name));
        let expected = if names.is_empty() { expected } else { format!("{expected}, or one of {names}") };
        if fits { Ok(value.clone()) } else { Err(wrong_value(path, expected, value)) }
    }
}
