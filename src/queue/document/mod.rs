//! A `Queue` holds steps as its file has them. Opening and saving loses nothing, unknown fields included.

mod edit;
mod sheet_columns;
mod untaught;

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

pub use edit::{Edit, set_fields};
use indexmap::IndexMap;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

pub use sheet_columns::{ColumnRole, ColumnRoles, SHEET_COLUMNS, is_same_heading};
pub use untaught::UNTAUGHT_POSES;

use crate::{
    cell::{Cell, NO_TOOL, Poses},
    cell_kinds::ParsedRow,
    files,
    steps::{COMMENT, MAX_STEPS, Parsed, Problem, ProtocolPart, RawStep, Runs, Task, is_disabled},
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
/// Below these sizes, a second core would cost more time than it saves.
const LONG_FILE_BYTES: usize = 200_000;
const MANY_ROWS: usize = 300;

/// Identifies a row, and stays with it through edits and moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct RowId(u64);

impl std::fmt::Display for RowId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::str::FromStr for RowId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "SentRow")]
pub struct Row {
    pub id: RowId,
    pub raw: RawStep,
    /// The outside agent that wrote the row, until someone else changes it. A file does not keep this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Arc<str>>,
    #[serde(skip)]
    reading: ParsedRow,
    #[serde(skip)]
    pub disabled: bool,
}

/// A row as it comes in a message. The rest of it follows from its step.
#[derive(Deserialize, JsonSchema)]
struct SentRow {
    id: RowId,
    raw: RawStep,
    author: Option<Arc<str>>,
}

impl From<SentRow> for Row {
    fn from(SentRow { id, raw, author }: SentRow) -> Self {
        Self { id, author, reading: ParsedRow::of(&raw), disabled: is_disabled(&raw), raw }
    }
}

/// Each process counts from a random number, so that rows made by different processes do not share an id.
fn reserve_ids(count: u64) -> u64 {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(()) >> 12));
    NEXT.fetch_add(count, Ordering::Relaxed)
}

/// Gives each step a new id and passes both to `make`, on all the cores if there are many steps.
fn numbered<S: Send, T: Send>(steps: Vec<S>, make: impl Fn(RowId, S) -> T + Sync) -> Vec<T> {
    let first = reserve_ids(steps.len() as u64);
    let make = |(index, step)| make(RowId(first + index as u64), step);
    if steps.len() < MANY_ROWS {
        steps.into_iter().enumerate().map(make).collect()
    } else {
        steps.into_par_iter().enumerate().map(make).collect()
    }
}

impl Row {
    pub fn new(raw: RawStep) -> Arc<Self> {
        Self::with_id(RowId(reserve_ids(1)), raw)
    }

    /// Makes a row of each step.
    pub fn all(steps: Vec<RawStep>) -> Vec<Arc<Self>> {
        numbered(steps, Self::with_id)
    }

    pub(super) fn with_id(id: RowId, raw: RawStep) -> Arc<Self> {
        Arc::new(SentRow { id, raw, author: None }.into())
    }

    pub fn written_by(&self, author: Arc<str>) -> Arc<Self> {
        Arc::new(SentRow { id: self.id, raw: self.raw.clone(), author: Some(author) }.into())
    }

    pub fn task_in(&self, cell: &Cell) -> Option<Arc<Task>> {
        self.parsed_in(cell).ok()
    }

    pub(super) fn parsed_in(&self, cell: &Cell) -> Parsed {
        self.reading.in_cell(&self.raw, cell)
    }

    pub fn is_repeat(&self) -> bool {
        self.reading.built_in().is_some_and(|step| matches!(step.runs(), Runs::AsRounds(_)))
    }

    /// Whether other steps are written within it.
    pub fn has_body(&self) -> bool {
        self.reading
            .built_in()
            .is_some_and(|step| matches!(step.runs(), Runs::AsRounds(_) | Runs::AsBranches(_) | Runs::AsGroup(..)))
    }

    /// Whether it is a named group of steps, or calls a protocol.
    pub fn is_phase(&self) -> bool {
        self.reading.built_in().is_some_and(|step| matches!(step.runs(), Runs::AsGroup(..) | Runs::AsProtocol(_)))
    }

    pub fn part(&self) -> ProtocolPart {
        match self.reading.built_in().map(|step| step.runs()) {
            Some(Runs::AsGroup(_, part)) => part,
            _ => ProtocolPart::Main,
        }
    }

    /// Whether other steps run in its place.
    pub fn expands(&self) -> bool {
        self.reading
            .built_in()
            .is_some_and(|step| self.holds_steps() || matches!(step.runs(), Runs::AsParts | Runs::AsErrand(_)))
    }

    /// Whether it names what to do at a station, and leaves the moves to the cell's kind.
    pub fn is_errand(&self) -> bool {
        self.reading.built_in().is_some_and(|step| matches!(step.runs(), Runs::AsErrand(_)))
    }

    /// Whether its steps are written elsewhere than in the row's own fields: in its body, or in another
    /// protocol.
    pub(super) fn holds_steps(&self) -> bool {
        self.has_body() || self.reading.built_in().is_some_and(|step| matches!(step.runs(), Runs::AsProtocol(_)))
    }

    pub fn comment(&self) -> Option<&str> {
        self.raw.get(COMMENT)?.as_str().filter(|comment| !comment.is_empty())
    }
}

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
