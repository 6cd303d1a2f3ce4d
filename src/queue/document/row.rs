//! A `Row` is one step of a queue as its file has it, with an id and the task that was read from it.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    cell::Cell,
    cell_kinds::ParsedRow,
    steps::{COMMENT, Parsed, ProtocolPart, RawStep, Runs, Step, Task, is_disabled},
};

/// For fewer rows, a second core would cost more time than it saves.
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
    #[serde(skip)]
    form: Form,
}

/// What runs in a row's place. The row keeps this, since the window and the check ask it of every row of a long queue.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Form {
    #[default]
    OneStep,
    Parts,
    Errand,
    Repeat,
    Branches,
    Group(ProtocolPart),
    Call,
}

impl Form {
    fn of(step: &dyn Step) -> Self {
        match step.runs() {
            Runs::AsParts => Self::Parts,
            Runs::AsErrand(_) => Self::Errand,
            Runs::AsRounds(_) => Self::Repeat,
            Runs::AsBranches(_) => Self::Branches,
            Runs::AsGroup(_, part) => Self::Group(part),
            Runs::AsProtocol(_) => Self::Call,
            _ => Self::OneStep,
        }
    }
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
        let reading = ParsedRow::of(&raw);
        let form = reading.built_in().map(Form::of).unwrap_or_default();
        Self { id, author, reading, disabled: is_disabled(&raw), form, raw }
    }
}

/// Each process counts from a random number, so that rows made by different processes do not share an id.
fn reserve_ids(count: u64) -> u64 {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(()) >> 12));
    NEXT.fetch_add(count, Ordering::Relaxed)
}

/// Gives each step a new id and passes both to `make`, on all the cores if there are many steps.
pub(super) fn numbered<S: Send, T: Send>(steps: Vec<S>, make: impl Fn(RowId, S) -> T + Sync) -> Vec<T> {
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

    pub(in crate::queue) fn with_id(id: RowId, raw: RawStep) -> Arc<Self> {
        Arc::new(SentRow { id, raw, author: None }.into())
    }

    pub fn written_by(&self, author: Arc<str>) -> Arc<Self> {
        Arc::new(SentRow { id: self.id, raw: self.raw.clone(), author: Some(author) }.into())
    }

    pub fn task_in(&self, cell: &Cell) -> Option<Arc<Task>> {
        self.parsed_in(cell).ok()
    }

    pub(in crate::queue) fn parsed_in(&self, cell: &Cell) -> Parsed {
        self.reading.in_cell(&self.raw, cell)
    }

    pub fn is_repeat(&self) -> bool {
        self.form == Form::Repeat
    }

    /// Whether other steps are written within it.
    pub fn has_body(&self) -> bool {
        matches!(self.form, Form::Repeat | Form::Branches | Form::Group(_))
    }

    /// Whether it is a named group of steps, or calls a protocol.
    pub fn is_phase(&self) -> bool {
        matches!(self.form, Form::Group(_) | Form::Call)
    }

    pub fn part(&self) -> ProtocolPart {
        if let Form::Group(part) = self.form { part } else { ProtocolPart::Main }
    }

    /// Whether other steps run in its place.
    pub fn expands(&self) -> bool {
        self.form != Form::OneStep
    }

    /// Whether it names what to do at a station, and leaves the moves to the cell's kind.
    pub fn is_errand(&self) -> bool {
        self.form == Form::Errand
    }

    /// Whether its steps are written elsewhere than in the row's own fields: in its body, or in another protocol.
    pub(in crate::queue) fn holds_steps(&self) -> bool {
        self.has_body() || self.form == Form::Call
    }

    pub fn comment(&self) -> Option<&str> {
        self.raw.get(COMMENT)?.as_str().filter(|comment| !comment.is_empty())
    }
}
