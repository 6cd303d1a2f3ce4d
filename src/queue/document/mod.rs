//! A `Queue` holds steps as its file has them. Opening and saving loses nothing, unknown fields included.

mod edit;
mod row;
mod sheet_columns;
mod untaught;

use std::{borrow::Cow, sync::Arc};

pub use edit::{Edit, set_fields};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

use row::numbered;
pub use row::{Row, RowId};
pub use sheet_columns::{ColumnRole, ColumnRoles, SHEET_COLUMNS, is_same_heading};
pub use untaught::UNTAUGHT_POSES;

use crate::{
    cell::{Cell, NO_TOOL, Poses},
    files,
    steps::{MAX_STEPS, Problem, RawStep},
    text,
};

const KEYS: [&str; 8] = [
    "start_gripper",
    "tasks",
    "poses",
    "run_name",
    "parameters",
    "parameter_values",
    SHEET_COLUMNS,
    untaught::UNTAUGHT_POSES,
];
/// Below this size, a second core would cost more time than it saves.
const LONG_FILE_BYTES: usize = 200_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Queue {
    pub name: Option<String>,
    pub start_tool: String,
    pub rows: Vec<Arc<Row>>,
    /// The queue's own poses, which win over the registry's.
    pub poses: Poses,
    /// The parameters as the file has them, so that a faulty one is not lost. `parameters` reads them.
    pub written_parameters: Arc<Value>,
    /// The values that have been given for the parameters.
    pub values: Values,
    /// The file's keys in their order, with the values of those that cellpilot does not know.
    layout: Arc<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a map")]
struct QueueFile<Step> {
    start_gripper: Option<String>,
    tasks: Vec<Step>,
    poses: Option<Poses>,
    run_name: Option<String>,
    #[serde(default)]
    parameters: Value,
    parameter_values: Option<Values>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Why a text is not a valid queue.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    #[error(transparent)]
    Syntax(#[from] files::SyntaxError),
    #[error("it has {steps} steps; the limit is {MAX_STEPS}")]
    TooManySteps { steps: usize },
    #[error("it is larger than the limit of {} MiB", files::MAX_FILE_BYTES >> 20)]
    TooLarge,
}

impl Queue {
    /// Reads a queue file, and fails only if the text is not a queue at all. A faulty step becomes a row with findings.
    pub fn parse(text: &str) -> Result<Self, QueueError> {
        let (read_queue, read_keys) = (|| Self::parse_values(text), || files::json_keys(text));
        let (queue, keys) =
            if text.len() > LONG_FILE_BYTES { rayon::join(read_queue, read_keys) } else { (read_queue(), read_keys()) };
        let (keys, queue) = (keys?, queue?);
        let with_value = |key: Cow<str>| (key.to_string(), queue.layout.get(&*key).cloned().unwrap_or_default());
        Ok(Self { layout: Arc::new(keys.into_iter().map(with_value).collect()), ..queue })
    }

    /// Reads all but the order of the keys. The steps are first cut out as texts, so that all the cores can parse them.
    fn parse_values(text: &str) -> Result<Self, QueueError> {
        let file: QueueFile<&RawValue> = files::parse_json_again(text)?;
        if file.tasks.len() > MAX_STEPS {
            return Err(QueueError::TooManySteps { steps: file.tasks.len() });
        }
        let rows = numbered(file.tasks, |id, step| Some(Row::with_id(id, serde_json::from_str(step.get()).ok()?)));
        let rows = match rows.into_iter().collect() {
            Some(rows) => rows,
            // Only a reading of the whole text can say on which line the fault is.
            None => Row::all(files::parse_json_again::<QueueFile<RawStep>>(text)?.tasks),
        };
        Ok(Self {
            name: file.run_name,
            start_tool: file.start_gripper.unwrap_or_default(),
            rows,
            poses: file.poses.unwrap_or_default(),
            written_parameters: file.parameters.into(),
            values: file.parameter_values.unwrap_or_default(),
            layout: file.unknown.into(),
        })
    }

    pub fn to_json(&self) -> Value {
        json!(self.as_file())
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(&self.as_file()).expect("plain data") + "\n"
    }

    /// What the queue's file holds. The steps are borrowed, since the draft is stored after every edit and can be long.
    pub fn as_file(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Entry<'a> {
            Steps(Vec<&'a RawStep>),
            Other(Value),
        }
        let mut file = Map::clone(&self.layout);
        if self.start_tool.is_empty() {
            file.shift_remove("start_gripper");
        } else {
            file.insert("start_gripper".into(), json!(self.start_tool));
        }
        if self.written_parameters.is_null() {
            file.shift_remove("parameters");
        } else {
            file.insert("parameters".into(), json!(self.written_parameters));
        }
        if self.values.is_empty() {
            file.shift_remove("parameter_values");
        } else {
            file.insert("parameter_values".into(), json!(self.values));
        }
        if !self.poses.is_empty() || file.contains_key("poses") {
            file.insert("poses".into(), json!(self.poses));
        }
        file.insert("tasks".into(), Value::Null);
        match &self.name {
            Some(name) => file.insert("run_name".into(), json!(name)),
            None => file.shift_remove("run_name"),
        };
        let mut file: IndexMap<_, _> = file.into_iter().map(|(key, value)| (key, Entry::Other(value))).collect();
        file["tasks"] = Entry::Steps(self.rows.iter().map(|row| &row.raw).collect());
        file
    }

    /// Warns of each unknown key that looks like a misspelling of a known one. Other unknown keys are harmless.
    pub(super) fn misspelt_keys(&self) -> impl Iterator<Item = Problem> {
        self.layout.keys().filter(|key| !KEYS.contains(&key.as_str())).filter_map(|key| {
            let meant = text::closest(key, KEYS)?;
            Some(Problem::warning("unknown-field", format!("The queue's \"{key}\" is ignored. Did you mean {meant}?")))
        })
    }

    /// The tool that the queue starts with. A queue for a cell without tools need not name one.
    pub fn start_tool_in(&self, cell: &Cell) -> &str {
        if self.start_tool.is_empty() && !cell.has_tools() { NO_TOOL } else { &self.start_tool }
    }

    pub fn position(&self, row: RowId) -> Option<usize> {
        self.rows.iter().position(|candidate| candidate.id == row)
    }
}

/// Values by parameter name, each in its parameter's unit.
pub type Values = Map<String, Value>;
