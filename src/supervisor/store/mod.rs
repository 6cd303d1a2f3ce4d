//! The store is the SQLite database that keeps the runs, their journal, the ledgers, the jobs, the chats and the draft.
//!
//! One [`Store`] at a time may write to a data folder. Any number of [`History`] readers may look on.

mod backup;
mod cells;
mod chats;
mod history;
mod jobs;
mod ledger;
mod ledger_copy;
mod pictures;
mod recall;
mod recordings;
mod replay;
mod report;
mod runs;
mod samples;
mod writer;
mod writes;

use rusqlite::{Row, types::Type};
use serde::de::DeserializeOwned;
use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

pub use backup::back_up_folder;
pub use chats::{ChatWrite, project_key};
pub use history::History;
pub use recall::Recalled;
use rusqlite::{Connection, ErrorCode};
use rusqlite_migration::{M, Migrations};
pub use writer::Store;
pub use writes::{NewRun, Write};

use crate::{
    files::FileError,
    messages::Refusal,
    queue::{Link, Target},
};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1_runs.sql")),
    M::up(include_str!("migrations/2_chats.sql")),
    M::up(include_str!("migrations/3_images_and_times.sql")),
    M::up(include_str!("migrations/4_ledgers_and_unfinished_runs.sql")),
    M::up(include_str!("migrations/5_jobs.sql")),
    M::up(include_str!("migrations/6_sample_moves.sql")),
    M::up(include_str!("migrations/7_cell_ids.sql")),
    M::up(include_str!("migrations/8_job_of_every_run.sql")),
    M::up(include_str!("migrations/9_branches_and_picture_sizes.sql")),
    M::up(include_str!("migrations/10_deviations.sql")),
    M::up(include_str!("migrations/11_recordings.sql")),
];

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("The picture is no longer kept: the oldest make room for new ones.")]
    NoPicture,
    #[error("another cellpilot is using the data folder {}. Close it first", .0.display())]
    InUse(PathBuf),
    #[error("{}: the disk is full. Free some space; what was recorded is intact", .0.display())]
    DiskFull(PathBuf),
    #[error("{}: the database is damaged, and has been left as it is. Restore it from a backup, or move it away to start a new history", .0.display())]
    Damaged(PathBuf),
    #[error("{}: the database was written by a newer cellpilot, and has been left as it is", .0.display())]
    TooNew(PathBuf),
    #[error("{}: the history is out of date, since the cellpilot that runs the cell cannot write its latest records. Check the disk", .0.display())]
    Behind(PathBuf),
    /// Trying this write again would not help.
    #[error("{}: the database cannot take this record: {}", .0.display(), .1)]
    Rejected(PathBuf, String),
    #[error("a cellpilot with another data folder is running the cell of the project {}. Close it first, or connect to it", .0.display())]
    CellInUse(PathBuf),
    #[error(
        "{0}. This file tells whether the real cell is in doubt. If it cannot be restored, look at the cell, delete the file, and correct the ledger"
    )]
    UnreadableMark(FileError),
    #[error("{0}. A real cell's doubts are kept in its project, so whoever runs the cell must be able to write there")]
    UnwritableMark(FileError),
    #[error("{}: {}", .0.display(), .1)]
    Other(PathBuf, String),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::History { cause: error.to_string() }
    }
}

impl StoreError {
    fn from_sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        // cellpilot's own writes never violate its own triggers. Such a failure is caused by another program, and may
        // be temporary.
        let is_by_trigger =
            error.sqlite_error().is_some_and(|it| it.extended_code == rusqlite::ffi::SQLITE_CONSTRAINT_TRIGGER);
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull(path.to_owned()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(path.to_owned()),
            Some(ErrorCode::SystemIoFailure) => {
                Self::Other(path.to_owned(), format!("{error}. The disk may be full or failing"))
            }
            Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch) if !is_by_trigger => {
                Self::Rejected(path.to_owned(), error.to_string())
            }
            _ => Self::Other(path.to_owned(), error.to_string()),
        }
    }
}

fn database_path(home: &Path) -> PathBuf {
    home.join("cellpilot.db")
}

/// Opens the database, and returns its format version too.
fn connect(path: &Path) -> Result<(Connection, usize), StoreError> {
    // SQLite would take a file that has been cut to nothing for a new database, and all its doubts would be gone.
    if fs::metadata(path).is_ok_and(|file| file.len() == 0) {
        return Err(StoreError::Damaged(path.to_owned()));
    }
    let open = || {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok((connection, version))
    };
    match open().map_err(|error| StoreError::from_sqlite(path, &error))? {
        (_, version) if version as usize > MIGRATIONS.len() => Err(StoreError::TooNew(path.to_owned())),
        (connection, version) => Ok((connection, version as usize)),
    }
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<(), StoreError> {
    // FULL makes a commit survive a power cut, which "record, then send" relies on.
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
        .map_err(|error| StoreError::from_sqlite(path, &error))?;
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => StoreError::from_sqlite(path, &err),
        other => StoreError::Other(path.to_owned(), other.to_string()),
    })
}

/// Locks the data folder, or returns None if it is already locked. The lock lasts for as long as the file is open, and
/// the system frees it however the process ends.
fn try_lock(home: &Path) -> Result<Option<File>, StoreError> {
    let path = home.join("cellpilot.lock");
    let failed = |error: std::io::Error| StoreError::Other(path.clone(), error.to_string());
    let file = fs::create_dir_all(home).and_then(|()| File::create(&path)).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

/// The writer locks this file for as long as it has writes that the disk would not take. A lock needs no room on the
/// disk.
fn behind_path(home: &Path) -> PathBuf {
    home.join("cellpilot.behind")
}

/// Identifies the target's cell, and brings the real cell's ledger up to date with the project's copy.
fn recognise(
    db: &Connection,
    home: &Path,
    target: &Target,
    copy: Option<&ledger_copy::LedgerCopy>,
) -> rusqlite::Result<String> {
    let id = cells::identify(db, &target.cell, copy.map(|copy| copy.id.as_str()))?;
    copy.map_or(Ok(()), |copy| copy.bring_up_to_date(db, &id, home)).map(|()| id)
}

/// A copy is the real cell's, so one that cannot be read does not keep the simulator from running.
fn find_ledger_copy(project: &Path, target: &Target) -> Result<Option<ledger_copy::LedgerCopy>, StoreError> {
    ledger_copy::LedgerCopy::find(project, &target.cell)
        .or_else(|error| if target.link == Link::Simulator { Ok(None) } else { Err(error) })
}

/// Reads a column that holds JSON.
fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
