//! Reads past runs and chats. It never disturbs a live run.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OptionalExtension, Row, params, types::Type};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    ChatId, ChatSummary, Entry, RunId, StepState, Store, StoreError, StoredChat, chats, connect, database_path,
    try_lock,
};
use crate::{image::Image, queue::Target, text};

#[derive(Debug, Clone, Serialize)]
pub struct RunSummary {
    pub id: RunId,
    /// An `Outcome`'s name, or `running`.
    pub outcome: String,
    pub completed: usize,
    pub total: usize,
    pub name: Option<String>,
    pub request: Option<String>,
    pub started_at: String,
    pub ended_at: Option<String>,
    pub error: Option<String>,
    pub link: String,
    pub cell: String,
    pub proposed_by: String,
    pub approved_by: String,
    pub approved_at: String,
    pub digest: String,
    pub notes: String,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct StepRecord {
    pub number: String,
    pub title: String,
    pub state: StepState,
    pub started_at: Option<String>,
    pub seconds: Option<f64>,
    pub error: Option<String>,
    pub detected_position: Vec<Option<f64>>,
    pub detected_orientation: Vec<Option<f64>>,
    /// The exact goal, on the first step that it held.
    pub goal: Option<Value>,
    /// Of a declared step.
    pub reply: Option<Value>,
    /// If a picture was kept with it, how old that was.
    pub image_age_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct JournalLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunRecord {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub warnings: Vec<String>,
    pub queue: Value,
    pub steps: Vec<StepRecord>,
    pub journal: Vec<JournalLine>,
}

impl RunSummary {
    pub fn title(&self) -> &str {
        let title = self.request.as_deref().or(self.name.as_deref()).unwrap_or(&self.proposed_by);
        title.lines().next().unwrap_or_default()
    }
}

impl RunRecord {
    /// Labelled, for showing above the steps.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let run = &self.summary;
        let facts = [
            ("Cell", format!("{} ({})", run.cell, run.link)),
            ("Request", run.request.clone().unwrap_or_default()),
            ("Proposed by", run.proposed_by.clone()),
            ("Approved by", format!("{} at {}", run.approved_by, text::local_time(&run.approved_at))),
            ("Digest", run.digest.clone()),
            ("Warnings", self.warnings.join(" ")),
            ("Error", run.error.clone().unwrap_or_default()),
            ("Notes", run.notes.clone()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}

pub struct History {
    /// None before the first run.
    connection: Option<Connection>,
    path: PathBuf,
}

impl History {
    /// For a process that has no `Store`: if no other has one either, runs cut short are closed first.
    pub fn open_alone(home: &Path) -> Result<Self, StoreError> {
        if database_path(home).exists()
            && let Some(lock) = try_lock(home)?
        {
            Store::with_lock(home, lock)?;
        }
        Self::open(home)
    }

    pub fn open(home: &Path) -> Result<Self, StoreError> {
        let path = database_path(home);
        Ok(Self { connection: path.exists().then(|| connect(&path)).transpose()?, path })
    }

    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let Some(connection) = &self.connection else { return Ok(T::default()) };
        let read = connection.unchecked_transaction().and_then(|snapshot| query(&snapshot));
        read.map_err(|error| StoreError::from_sqlite(&self.path, &error))
    }

    /// Newest first. `search` is plain text, matched against the run's words and its steps'.
    pub fn runs(&self, search: &str, limit: u32) -> Result<Vec<RunSummary>, StoreError> {
        let matching = "SELECT * FROM runs WHERE ?1 = ''
            OR instr(lower(concat_ws(' ', id, name, request, outcome, error, notes, approved_by, link)), lower(?1))
            OR instr(lower((SELECT steps FROM plans WHERE run = id)), lower(?1))
            ORDER BY id DESC LIMIT ?2";
        self.read(|db| db.prepare(matching)?.query_map(params![search.trim(), limit], summary)?.collect())
    }

    pub fn chats(&self, project: &str) -> Result<Vec<ChatSummary>, StoreError> {
        self.read(|db| chats::list(db, project))
    }

    pub fn chat(&self, id: ChatId) -> Result<Option<StoredChat>, StoreError> {
        self.read(|db| chats::read(db, id))
    }

    pub fn image(&self, run: RunId, step: usize) -> Result<Image, String> {
        let query = "SELECT png FROM images WHERE run = ? AND step = ?";
        let png: Result<Vec<u8>, _> = self.read(|db| db.query_row(query, [run, step as i64], |row| row.get(0)));
        Image::from_png(&png.map_err(|error| error.to_string())?)
    }

    /// The newest ones, so that start-up does not slow down as the history grows.
    pub fn step_times(&self, target: &Target) -> Result<HashMap<i64, f64>, StoreError> {
        let newest =
            "SELECT step, seconds FROM step_times WHERE +cell = ? AND link = ? ORDER BY rowid DESC LIMIT 20000";
        let place = params![target.cell.name, target.link.name()];
        self.read(|db| db.prepare(newest)?.query_map(place, |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }

    pub fn run(&self, id: RunId) -> Result<Option<RunRecord>, StoreError> {
        self.read(|db| read_run(db, id))
    }
}

fn summary(row: &Row) -> rusqlite::Result<RunSummary> {
    Ok(RunSummary {
        id: row.get("id")?,
        outcome: row.get::<_, Option<String>>("outcome")?.unwrap_or_else(|| "running".into()),
        completed: row.get::<_, u32>("completed")? as usize,
        total: row.get::<_, u32>("total")? as usize,
        name: row.get("name")?,
        request: row.get("request")?,
        started_at: row.get("started_at")?,
        ended_at: row.get("ended_at")?,
        error: row.get("error")?,
        link: row.get("link")?,
        cell: row.get("cell")?,
        proposed_by: row.get("proposed_by")?,
        approved_by: row.get("approved_by")?,
        approved_at: row.get("approved_at")?,
        digest: row.get("digest")?,
        notes: row.get("notes")?,
    })
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

pub(super) fn read_run(db: &Connection, id: RunId) -> rusqlite::Result<Option<RunRecord>> {
    let Some(summary) = db.query_row("SELECT * FROM runs WHERE id = ?", [id], summary).optional()? else {
        return Ok(None);
    };
    let (queue, titles, warnings) =
        db.query_row("SELECT queue, steps, warnings FROM plans WHERE run = ?", [id], |row| {
            Ok((json(row, 0)?, json(row, 1)?, json(row, 2)?))
        })?;
    let journal = db
        .prepare("SELECT at, entry FROM journal WHERE run = ? ORDER BY id")?
        .query_map([id], |row| Ok(JournalLine { at: row.get(0)?, entry: json(row, 1)? }))?
        .collect::<Result<Vec<_>, _>>()?;
    Ok(Some(RunRecord { summary, warnings, queue, steps: replay(titles, &journal), journal }))
}

fn replay(titles: Vec<(String, String)>, journal: &[JournalLine]) -> Vec<StepRecord> {
    let mut steps: Vec<_> =
        titles.into_iter().map(|(number, title)| StepRecord { number, title, ..Default::default() }).collect();
    let settle = |steps: &mut [StepRecord], state| {
        steps.iter_mut().filter(|step| step.state == StepState::Running).for_each(|step| step.state = state);
    };
    for JournalLine { at, entry } in journal {
        let from = |step: &usize| step.saturating_sub(1).min(steps.len());
        match entry {
            Entry::Sending { step, count, goal } => {
                let first = from(step);
                for (index, step) in steps[first..].iter_mut().take(*count).enumerate() {
                    (step.state, step.goal) = (StepState::Running, (index == 0).then(|| goal.clone()));
                }
            }
            Entry::NotSent { .. } | Entry::Rejected { .. } => settle(&mut steps, StepState::NotRun),
            Entry::StepStarted { step } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    (step.state, step.started_at) = (StepState::Running, Some(at.clone()));
                }
            }
            Entry::StepEnded { step, state, seconds } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    (step.state, step.seconds) = (*state, *seconds);
                }
            }
            Entry::ImageKept { step, age_seconds } => {
                if let Some(step) = steps.get_mut(step.wrapping_sub(1)) {
                    step.image_age_seconds = Some(*age_seconds);
                }
            }
            Entry::Result { step, error, completed_steps, detected_position, detected_orientation, reply, .. } => {
                let first = from(step);
                let tasks = steps
                    .get(first)
                    .and_then(|step| step.goal.as_ref()?["tasks"].as_array().cloned())
                    .unwrap_or_default();
                // A batch has one result: its error is of the step it reached, its pose of the last step that looked.
                let reached = usize::try_from(*completed_steps).unwrap_or(0).min(tasks.len().saturating_sub(1));
                let looked =
                    tasks.iter().take(if error.is_empty() { tasks.len() } else { reached }).rposition(uses_camera);
                if let Some(step) = steps.get_mut(first + reached) {
                    step.reply.clone_from(reply);
                    step.error = Some(error.clone()).filter(|error| !error.is_empty());
                }
                if let Some(step) = steps.get_mut(first + looked.unwrap_or(reached)) {
                    step.detected_position.clone_from(detected_position);
                    step.detected_orientation.clone_from(detected_orientation);
                }
            }
            Entry::Ended { outcome: super::Outcome::Unknown, .. } => settle(&mut steps, StepState::Unknown),
            Entry::Ended { .. } => settle(&mut steps, StepState::NotRun),
            _ => {}
        }
    }
    steps
}

fn uses_camera(task: &Value) -> bool {
    let kind = task["task_type"].as_str().unwrap_or_default();
    ["vision_", "pick_", "place_"].iter().any(|start| kind.starts_with(start)) && task["use_vision"] != false
}
