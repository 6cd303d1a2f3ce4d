//! A form holds what a person chooses for a new step or signal, and writes its table of `cellpilot.toml`.

use serde_json::Value;

use crate::{
    cell_kinds::is_reserved,
    messages::GraphEntry,
    project::{Endpoint, TRAJECTORY_ACTION},
};

pub struct NewStep {
    pub entry: GraphEntry,
    pub name: String,
    pub description: String,
    pub fields: Vec<StepField>,
    pub timeout_seconds: String,
    pub moves_arm: bool,
}

pub struct StepField {
    /// Its place in the message, with dots for nesting.
    pub path: String,
    pub default: Value,
    pub choice: FieldChoice,
}

/// Each holds what was typed.
pub enum FieldChoice {
    Fixed(String),
    /// The queue gives the value. Only a number has the three texts.
    Parameter {
        min: String,
        max: String,
        unit: String,
    },
}

impl FieldChoice {
    pub fn fixed(value: &Value) -> Self {
        let in_toml = || toml::Value::try_from(value).map_or_else(|_| "nan".into(), |value| value.to_string());
        Self::Fixed(value.as_str().map_or_else(in_toml, str::to_owned))
    }

    pub fn parameter() -> Self {
        Self::Parameter { min: String::new(), max: String::new(), unit: String::new() }
    }
}

pub struct NewSignal {
    pub entry: GraphEntry,
    pub name: String,
    pub field: String,
    pub unit: String,
    pub stale_seconds: String,
    /// The value that allows motion. It is empty if the signal is no interlock.
    pub interlock: String,
}

/// Writes a value as TOML, on one line.
pub(super) fn in_toml(value: impl Into<Value>) -> String {
    // JSON's numbers, strings and lists are TOML too, and the settings have no other use for a table.
    value.into().to_string().replace('\u{7f}', "\\u007f")
}

/// Writes what a person has typed for a number, a flag or a list. A word may be a constant's name, and is quoted.
fn typed_in_toml(typed: &str) -> String {
    match typed.trim() {
        flag if ["true", "false"].contains(&&*flag.to_lowercase()) => flag.to_lowercase(),
        value if value.parse::<toml_edit::Value>().is_ok() => value.into(),
        word => in_toml(word),
    }
}

/// Each field that holds no fields of its own, with its path.
fn leaves(message: &Value) -> Vec<(String, &Value)> {
    let fields = message.as_object().into_iter().flatten();
    let leaves_of = |(name, value)| match value {
        &Value::Object(_) => leaves(value).into_iter().map(|(path, leaf)| (format!("{name}.{path}"), leaf)).collect(),
        _ => vec![(String::clone(name), value)],
    };
    fields.flat_map(leaves_of).collect()
}

/// Makes a name of the last two parts of a ROS name, as `oven_bake` of `/lab/oven/bake`.
fn name_for(entry: &GraphEntry, is_taken: impl Fn(&str) -> bool) -> String {
    let parts: Vec<&str> = entry.name.split('/').filter(|part| !part.is_empty()).collect();
    let name = parts[parts.len().saturating_sub(2)..].join("_");
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name) && !is_reserved(name)).unwrap_or_default()
}

impl NewStep {
    /// Every field begins with its default. Fails if the entry's type could not be loaded.
    pub fn new(entry: &GraphEntry, is_taken: impl Fn(&str) -> bool) -> Result<Self, String> {
        let field = |(path, default): (String, &Value)| StepField {
            path,
            choice: FieldChoice::fixed(default),
            default: default.clone(),
        };
        let (message, _) = entry.defaults.as_ref()?;
        let verb = if entry.kind == Endpoint::Topic { "Publish to" } else { "Call" };
        Ok(Self {
            name: name_for(entry, is_taken),
            description: format!("{verb} {}.", entry.name),
            fields: leaves(message)
                .into_iter()
                .filter(|(path, _)| !path.contains("header.stamp."))
                .map(field)
                .collect(),
            timeout_seconds: if entry.kind == Endpoint::Action { "60" } else { "10" }.into(),
            moves_arm: entry.type_name == TRAJECTORY_ACTION || entry.type_name.starts_with("moveit_msgs/action/"),
            entry: entry.clone(),
        })
    }

    pub fn to_toml(&self) -> String {
        let mut lines = vec![
            format!("[steps.{}]", toml_edit::Key::new(self.name.trim())),
            format!("description = {}", in_toml(self.description.trim())),
            format!("{} = {}", self.entry.kind.name(), in_toml(&*self.entry.name)),
            format!("type = {}", in_toml(&*self.entry.type_name)),
        ];
        lines.extend(self.moves_arm.then(|| "moves_arm = true".into()));
        lines.extend(self.fields.iter().filter_map(StepField::parameter_line));
        lines.extend(self.fields.iter().map(StepField::message_line));
        if let Ok((_, reply @ Value::Object(_))) = &self.entry.defaults {
            lines.push(format!("success = {}", self.usual_success().unwrap_or("{}")));
            let reasons = ["message", "error_message", "error_string"];
            lines.extend(
                reasons.into_iter().find(|it| reply[it].is_string()).map(|it| format!("error_field = {}", in_toml(it))),
            );
            lines.push(format!("timeout_seconds = {}", typed_in_toml(&self.timeout_seconds)));
        }
        lines.join("\n") + "\n"
    }

    /// Most types that can fail say so as `std_srvs` does, or as a trajectory controller does.
    fn usual_success(&self) -> Option<&'static str> {
        let (_, reply) = self.entry.defaults.as_ref().ok()?;
        let of_trajectory = (self.entry.type_name == TRAJECTORY_ACTION).then_some("{ error_code = 0 }");
        of_trajectory.or(reply["success"].is_boolean().then_some("{ success = true }"))
    }

    /// The fields of the reply, if none of them was taken to say whether the step has succeeded.
    pub fn unread_reply(&self) -> Vec<String> {
        let reply = self.entry.defaults.iter().filter(|_| self.usual_success().is_none());
        reply.flat_map(|(_, reply)| leaves(reply)).map(|(path, _)| path).collect()
    }
}

impl StepField {
    fn parameter_name(&self) -> String {
        self.path.replace('.', "_")
    }

    fn parameter_line(&self) -> Option<String> {
        let FieldChoice::Parameter { min, max, unit } = &self.choice else { return None };
        let keys = match &self.default {
            Value::Number(number) => {
                let kind = if number.is_f64() { "number" } else { "integer" };
                let unit =
                    if unit.trim().is_empty() { String::new() } else { format!(", unit = {}", in_toml(unit.trim())) };
                let bounds = [("min", min), ("max", max)].into_iter().filter(|(_, typed)| !typed.trim().is_empty());
                let bounds: String = bounds.map(|(key, typed)| format!(", {key} = {}", typed_in_toml(typed))).collect();
                format!("type = \"{kind}\"{unit}{bounds}")
            }
            Value::Bool(_) => "type = \"flag\"".into(),
            _ => "type = \"text\"".into(),
        };
        Some(format!("parameters.{} = {{ {keys} }}", self.parameter_name()))
    }

    fn message_line(&self) -> String {
        let value = match &self.choice {
            FieldChoice::Parameter { .. } => format!("{{ from = {} }}", in_toml(self.parameter_name())),
            FieldChoice::Fixed(typed) if self.default.is_string() => in_toml(&**typed),
            FieldChoice::Fixed(typed) => typed_in_toml(typed),
        };
        format!("message.{} = {value}", self.path)
    }
}

impl NewSignal {
    /// Fails if the topic's type could not be loaded, or has no field that can be a signal.
    pub fn new(entry: &GraphEntry, is_taken: impl Fn(&str) -> bool) -> Result<Self, String> {
        entry.defaults.as_ref()?;
        let field = Self::fields_of(entry).into_iter().next();
        Ok(Self {
            name: name_for(entry, is_taken),
            field: field.ok_or_else(|| format!("{} has no number, flag or text", entry.type_name))?,
            unit: String::new(),
            stale_seconds: "3".into(),
            interlock: String::new(),
            entry: entry.clone(),
        })
    }

    pub fn fields_of(entry: &GraphEntry) -> Vec<String> {
        let fields = entry.defaults.iter().flat_map(|(message, _)| leaves(message));
        fields.filter(|(path, value)| !value.is_array() && !path.starts_with("header.")).map(|(path, _)| path).collect()
    }

    pub fn to_toml(&self) -> String {
        let is_latched = self.entry.publishers.iter().all(|it| it.is_latched && it.is_reliable);
        let (unit, interlock) = (self.unit.trim(), self.interlock.trim());
        let lines = [
            Some(format!("[signals.{}]", toml_edit::Key::new(self.name.trim()))),
            Some(format!("topic = {}", in_toml(&*self.entry.name))),
            Some(format!("type = {}", in_toml(&*self.entry.type_name))),
            Some(format!("field = {}", in_toml(&*self.field))),
            (!unit.is_empty()).then(|| format!("unit = {}", in_toml(unit))),
            Some(format!("stale_seconds = {}", typed_in_toml(&self.stale_seconds))),
            is_latched.then(|| "latched = true".into()),
            (!interlock.is_empty()).then(|| format!("interlock = {{ equals = {} }}", typed_in_toml(interlock))),
        ];
        lines.into_iter().flatten().map(|line| line + "\n").collect()
    }
}
