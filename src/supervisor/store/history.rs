//! This module reads past runs and chats. It never disturbs a live run.

use indexmap::IndexMap;

use super::{
    MIGRATIONS, Recalled, Store, StoreError, behind_path, chats, connect, database_path, find_ledger_copy, jobs,
    recall, recognise, recordings, report,
    runs::{read_run, summary},
    samples, try_lock,
};
use crate::{
    cell::Cell,
    chat::{ChatId, ChatSummary, StoredChat},
    image::Image,
    messages::{CellAndLink, JobList, LedgerReport, Recording, Refusal, Report, RunRecord, RunSummary, SampleRecord},
    queue::{RunId, Target},
};
use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

pub struct History {
    /// This is None if the database does not exist yet.
    connection: Option<Connection>,
    path: PathBuf,
    home: PathBuf,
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

    /// Opens the history as `open_alone` does, and finds the id of the target's cell in it.
    pub fn open_for_cell(home: &Path, project: &Path, target: &Target) -> Result<(Self, String), StoreError> {
        // The copy is read first. It is written after each commit, so the database of a running cellpilot then never
        // appears older than its copy.
        let copy = find_ledger_copy(project, target)?;
        if copy.is_some() && !database_path(home).exists() {
            Store::open(home)?;
        }
        let mut history = Self::open_alone(home)?;
        history.require_up_to_date()?;
        let Some(connection) = &mut history.connection else { return Ok((history, target.cell.id.clone())) };
        let id = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|db| {
            let id = recognise(&db, home, target, copy.as_ref())?;
            db.commit().map(|()| id)
        });
        let id = id.map_err(|error| StoreError::from_sqlite(&history.path, &error))?;
        Ok((history, id))
    }

    pub fn open(home: &Path) -> Result<Self, StoreError> {
        let path = database_path(home);
        match path.exists().then(|| connect(&path)).transpose()? {
            // Only the holder of the lock can migrate the database. It is still in an old format, so an older cellpilot
            // holds the lock.
            Some((_, format)) if (1..MIGRATIONS.len()).contains(&format) => Err(StoreError::InUse(home.to_owned())),
            opened => {
                let connection = opened.filter(|(_, format)| *format > 0).map(|(connection, _)| connection);
                Ok(Self { connection, path, home: home.to_owned() })
            }
        }
    }

    fn require_up_to_date(&self) -> Result<(), StoreError> {
        let lock = File::open(behind_path(&self.home)).map(|file| file.try_lock_shared());
        if matches!(lock, Ok(Err(TryLockError::WouldBlock))) {
            Err(StoreError::Behind(self.home.clone()))
        } else {
            Ok(())
        }
    }

    /// Runs the query, but fails if the writer has records that it could not write yet.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.require_up_to_date()?;
        self.read_as_written(query)
    }

    fn read_as_written<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let Some(connection) = &self.connection else { return Ok(T::default()) };
        let read = connection.unchecked_transaction().and_then(|snapshot| query(&snapshot));
        read.map_err(|error| StoreError::from_sqlite(&self.path, &error))
    }

    /// Lists the runs of one cell or of all, newest first. `search` is plain text, matched against the words of each
    /// run, its steps and the samples that it moved.
    pub fn runs_of(&self, cell: Option<&str>, search: &str, limit: u32) -> Result<Vec<RunSummary>, StoreError> {
        let matching = "SELECT * FROM runs WHERE (?3 IS NULL OR cell = ?3) AND (?1 = ''
            OR instr(lower(concat_ws(' ', id, name, sample, request, outcome, error, notes, approved_by, link)), lower(?1))
            OR instr(lower((SELECT steps FROM plans WHERE run = id)), lower(?1))
            OR EXISTS (SELECT 1 FROM sample_moves WHERE run = runs.id AND instr(lower(sample_moves.sample), lower(?1))))
            ORDER BY id DESC LIMIT ?2";
        self.read(|db| db.prepare(matching)?.query_map(params![search.trim(), limit, cell], summary)?.collect())
    }

    pub fn recall(&self, of: &CellAndLink) -> Result<Recalled, StoreError> {
        self.read(|db| recall::recall(db, of))
    }

    pub fn jobs(&self, of: &CellAndLink) -> Result<JobList, StoreError> {
        self.read(|db| jobs::read(db, of))
    }

    pub fn ledger(&self, of: &CellAndLink) -> Result<LedgerReport, StoreError> {
        self.read(|db| recall::ledger_report(db, of))
    }

    fn runs_within(&self, since: Timestamp, until: Timestamp, most: usize) -> Result<Vec<RunId>, Refusal> {
        let runs = self.read(|db| report::runs_within(db, since, until, most))?;
        if runs.len() > most { Err(Refusal::TooManyRuns { most }) } else { Ok(runs) }
    }

    pub fn samples(&self, since: Timestamp) -> Result<Vec<SampleRecord>, Refusal> {
        let runs = self.runs_within(since, Timestamp::now(), samples::MOST_RUNS)?;
        let records = self.read(|db| samples::read(db, &runs, since..=Timestamp::MAX))?;
        Ok(records.into_iter().map(|(_, record)| record).collect())
    }

    pub fn newest_samples(
        &self,
        of: &CellAndLink,
        since: Timestamp,
        most_runs: u32,
    ) -> Result<Vec<SampleRecord>, Refusal> {
        let runs = self.read(|db| samples::newest_runs(db, of, since, most_runs.min(samples::MOST_RUNS as u32 + 1)))?;
        if runs.len() > samples::MOST_RUNS {
            return Err(Refusal::TooManyRuns { most: samples::MOST_RUNS });
        }
        let records = self.read(|db| samples::read(db, &runs, since..=Timestamp::MAX))?;
        let is_own = |(cell, link): &(String, String)| *cell == of.cell && *link == of.link;
        Ok(records.into_iter().filter(|(owner, _)| is_own(owner)).map(|(_, record)| record).collect())
    }

    pub fn recording(&self, run: RunId) -> Result<Recording, StoreError> {
        self.read(|db| recordings::read(db, run))
    }

    pub fn report(&self, since: Timestamp, until: Timestamp) -> Result<Report, Refusal> {
        let runs = self.runs_within(since, until, report::MOST_RUNS)?;
        let content = self.read(|db| report::read(db, &runs, since, until))?;
        Ok(Report {
            since: since.to_string(),
            until: until.to_string(),
            made_at: Timestamp::now().to_string(),
            ..content
        })
    }

    /// Reads every page and index, which takes a while in a long history. Other reads touch only a few.
    pub fn check_pages(&self) -> Result<(), StoreError> {
        let verdict: Option<String> =
            self.read(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict.is_none_or(|verdict| verdict == "ok") { Ok(()) } else { Err(StoreError::Damaged(self.path.clone())) }
    }

    pub fn chats(&self, project: &str) -> Result<Vec<ChatSummary>, StoreError> {
        self.read_as_written(|db| chats::list(db, project))
    }

    pub fn chat(&self, id: ChatId) -> Result<Option<StoredChat>, StoreError> {
        self.read_as_written(|db| chats::read(db, id))
    }

    pub fn image(&self, run: RunId, step: usize) -> Result<Image, StoreError> {
        let query = "SELECT png FROM images WHERE run = ? AND step = ?";
        let png: Option<Vec<u8>> =
            self.read(|db| db.query_row(query, [run, step as i64], |row| row.get(0)).optional())?;
        let png = png.ok_or(StoreError::NoPicture)?;
        Image::from_file(&png).map_err(|error| StoreError::Other(self.path.clone(), error.to_string()))
    }

    /// Reads the step times. Only the newest are read, so that start-up does not slow down as the history grows.
    pub fn step_times(&self, target: &Target) -> Result<IndexMap<i64, f64>, StoreError> {
        let newest = "SELECT step, seconds FROM
            (SELECT rowid AS age, * FROM step_times WHERE +cell = ? AND link = ? ORDER BY rowid DESC LIMIT ?)
            ORDER BY age";
        let place = params![target.cell.id, target.link.name(), Cell::MOST_STEP_TIMES as i64];
        self.read(|db| db.prepare(newest)?.query_map(place, |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }

    pub fn run(&self, id: RunId) -> Result<Option<RunRecord>, StoreError> {
        self.read(|db| read_run(db, id))
    }
}
