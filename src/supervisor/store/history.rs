//! This module reads past runs and chats. It never disturbs a live run.

use super::{
    Recalled, Store, StoreError, chats, connect, database_path, recall,
    runs::{read_run, summary},
    try_lock,
};
use crate::{
    chat::{ChatId, ChatSummary, StoredChat},
    image::Image,
    messages::{CellAndLink, RunRecord, RunSummary},
    queue::{RunId, Target},
};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, params};

pub struct History {
    /// This is None if the database does not exist yet.
    connection: Option<Connection>,
    path: PathBuf,
}

impl History {
    /// Opens the history in a process that has no `Store`. If no other process has one either, it first closes the runs
    /// that were cut short.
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

    /// Lists runs, newest first. `search` is plain text, matched against the words of each run and its steps.
    pub fn runs(&self, search: &str, limit: u32) -> Result<Vec<RunSummary>, StoreError> {
        let matching = "SELECT * FROM runs WHERE ?1 = ''
            OR instr(lower(concat_ws(' ', id, name, request, outcome, error, notes, approved_by, link)), lower(?1))
            OR instr(lower((SELECT steps FROM plans WHERE run = id)), lower(?1))
            ORDER BY id DESC LIMIT ?2";
        self.read(|db| db.prepare(matching)?.query_map(params![search.trim(), limit], summary)?.collect())
    }

    pub fn recall(&self, of: &CellAndLink) -> Result<Recalled, StoreError> {
        self.read(|db| recall::recall(db, of))
    }

    /// Reads every page and index, which takes a while in a long history. Other reads touch only a few.
    pub fn check_pages(&self) -> Result<(), StoreError> {
        let verdict: Option<String> =
            self.read(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict.is_none_or(|verdict| verdict == "ok") { Ok(()) } else { Err(StoreError::Damaged(self.path.clone())) }
    }

    pub fn chats(&self, project: &str) -> Result<Vec<ChatSummary>, StoreError> {
        self.read(|db| chats::list(db, project))
    }

    pub fn chat(&self, id: ChatId) -> Result<Option<StoredChat>, StoreError> {
        self.read(|db| chats::read(db, id))
    }

    pub fn image(&self, run: RunId, step: usize) -> Result<Image, StoreError> {
        let query = "SELECT png FROM images WHERE run = ? AND step = ?";
        let png: Vec<u8> = self.read(|db| db.query_row(query, [run, step as i64], |row| row.get(0)))?;
        Image::from_png(&png).map_err(|error| StoreError::Other(self.path.clone(), error.to_string()))
    }

    /// Reads the step times. Only the newest are read, so that start-up does not slow down as the history grows.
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
