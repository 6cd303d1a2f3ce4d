//! A [`Store`] is the one writer of a data folder. It holds a lock on the folder to keep other writers out.

use super::{
    MIGRATIONS, Recalled, StoreError, backup, behind_path, chats, connect, database_path, find_ledger_copy, jobs,
    ledger,
    ledger_copy::{self, CopyWriter},
    migrate, pictures,
    recall::{close_open_runs, recall},
    recognise, recordings,
    runs::append,
    try_lock,
};
use super::{NewRun, Write};
use crate::{
    chat::{ChatId, StoredChat},
    clock::Uptime,
    messages::{CellAndLink, JobList},
    queue::{Link, Target, describe_step},
};
use std::{
    fs::File,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde_json::json;

pub struct Store {
    connection: Connection,
    path: PathBuf,
    /// The data folder's lock, and the file that tells readers of unwritten records. A store in memory has neither.
    locks: Option<(File, File)>,
    is_behind: bool,
    /// This is set for a real cell.
    copy_writer: Option<CopyWriter>,
}

impl Store {
    pub fn open(home: &Path) -> Result<Self, StoreError> {
        // The lock is tried several times, because a reader holds it for a moment when it finds no writer.
        for _ in 0..20 {
            if let Some(lock) = try_lock(home)? {
                return Self::with_lock(home, lock);
            }
            thread::sleep(Duration::from_millis(50));
        }
        Err(StoreError::InUse(home.to_owned()))
    }

    pub(super) fn with_lock(home: &Path, lock: File) -> Result<Self, StoreError> {
        let (path, behind) = (database_path(home), behind_path(home));
        let is_new = !path.exists();
        let (mut connection, format) = connect(&path)?;
        if (1..MIGRATIONS.len()).contains(&format) {
            backup::before_migration(&connection, home, format)?;
        }
        // Half a new database would look like a damaged one at the next start.
        migrate(&mut connection, &path).inspect_err(|_| _ = is_new.then(|| std::fs::remove_file(&path)))?;
        let behind = File::create(&behind).map_err(|error| StoreError::Other(behind, error.to_string()))?;
        let mut store = Self { connection, path, locks: Some((lock, behind)), is_behind: false, copy_writer: None };
        store.close_open_runs()?;
        Ok(store)
    }

    /// Opens a store in memory, for tests that restart too often to wait for a disk.
    #[cfg(feature = "internals")]
    pub fn in_memory() -> Result<Self, StoreError> {
        let path = PathBuf::from(":memory:");
        let (mut connection, _) = connect(&path)?;
        migrate(&mut connection, &path)?;
        Ok(Self { connection, path, locks: None, is_behind: false, copy_writer: None })
    }

    /// Makes this the store of the target's cell, and returns the cell's id. For a real cell it keeps the project's
    /// copy from now on.
    pub fn claim_cell(&mut self, project: &Path, target: &Target) -> Result<String, StoreError> {
        let home = self.path.parent().unwrap_or(&self.path).to_owned();
        let lock = (target.link != Link::Simulator).then(|| ledger_copy::lock(project, &target.cell)).transpose()?;
        let copy = find_ledger_copy(project, target)?;
        let (id, copy_writer) = self.transaction(|db| {
            let id = recognise(db, &home, target, copy.as_ref())?;
            let copy_writer =
                lock.map(|lock| CopyWriter::new(copy, lock, db, [&home, project], &target.cell, &id)).transpose()?;
            Ok((id, copy_writer))
        })?;
        self.copy_writer = copy_writer;
        self.copy_writer.iter_mut().try_for_each(|copy_writer| copy_writer.move_into_place(project, &target.cell))?;
        self.update_mark().map(|()| id)
    }

    /// Brings the project's copy in step with what has been written. No goal may leave before this has succeeded.
    pub fn update_mark(&mut self) -> Result<(), StoreError> {
        self.copy_writer.as_mut().map_or(Ok(()), CopyWriter::save)
    }

    /// Tells the readers in every process whether there are records that could not be written.
    pub fn set_behind(&mut self, is_behind: bool) {
        if std::mem::replace(&mut self.is_behind, is_behind) == is_behind {
            return;
        }
        let told =
            self.locks.iter().try_for_each(|(_, behind)| if is_behind { behind.lock() } else { behind.unlock() });
        told.unwrap_or_else(|error| tracing::warn!("readers cannot be told of unwritten records: {error}"));
    }

    /// Records every run that has not ended as unknown, and puts its cell in doubt.
    pub fn close_open_runs(&mut self) -> Result<(), StoreError> {
        self.transaction(close_open_runs)
    }

    fn transaction<T>(&mut self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let done = self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        done.map_err(|error| StoreError::from_sqlite(&self.path, &error))
    }

    pub fn recall(&mut self, of: &CellAndLink) -> Result<Recalled, StoreError> {
        self.transaction(|db| recall(db, of))
    }

    pub fn jobs(&mut self, of: &CellAndLink) -> Result<JobList, StoreError> {
        self.transaction(|db| jobs::read(db, of))
    }

    pub fn draft(&mut self, cell: &Path) -> Result<Option<String>, StoreError> {
        let key = cell.to_string_lossy();
        self.transaction(|db| {
            db.query_row("SELECT queue FROM drafts WHERE cell = ?", [key], |row| row.get(0)).optional()
        })
    }

    /// The project's most recently used chat, and an id that no chat has.
    pub fn last_chat(&mut self, project: &str) -> Result<(Option<StoredChat>, ChatId), StoreError> {
        self.transaction(|db| {
            let last = chats::list(db, project)?.first().map(|chat| chats::read(db, chat.id)).transpose()?.flatten();
            Ok((last, db.query_row("SELECT coalesce(max(id), 0) + 1 FROM chats", [], |row| row.get(0))?))
        })
    }

    /// Makes all the writes or none of them. They are on the disk when this returns.
    pub fn write<'a>(&mut self, writes: impl IntoIterator<Item = &'a (Timestamp, Write)>) -> Result<(), StoreError> {
        let writes = Vec::from_iter(writes);
        if writes.is_empty() {
            return Ok(());
        }
        let mut copy_writer =
            self.copy_writer.take_if(|_| writes.iter().any(|(_, write)| CopyWriter::is_concerned_by(write)));
        let written = self.commit(&writes, copy_writer.as_ref());
        if let Some(copy_writer) = copy_writer.as_mut().filter(|_| written.is_ok()) {
            copy_writer.follow(writes.iter().map(|(_, write)| write));
        }
        self.copy_writer = self.copy_writer.take().or(copy_writer);
        written
    }

    fn commit(&mut self, writes: &[&(Timestamp, Write)], copy_writer: Option<&CopyWriter>) -> Result<(), StoreError> {
        let last_draft = writes.iter().rposition(|(_, write)| matches!(write, Write::Draft { .. }));
        let last_list = writes.iter().rposition(|(_, write)| matches!(write, Write::Jobs { .. }));
        self.transaction(|db| {
            copy_writer.map_or(Ok(()), |copy_writer| copy_writer.note_next_revision(db))?;
            writes.iter().enumerate().try_for_each(|(index, (at, write))| match write {
                Write::Begin(run) => begin(db, run, *at),
                Write::Entry(run, entry) => append(db, *run, entry, *at),
                Write::Draft { .. } if Some(index) != last_draft => Ok(()),
                Write::Draft { cell, queue } => {
                    let text = serde_json::to_string(&queue.as_file()).expect("plain data");
                    let values = params![cell.to_string_lossy(), text];
                    db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", values).map(drop)
                }
                Write::Image { run, step, image } => {
                    pictures::add(db, *run, *step, &image.to_png(), pictures::MOST_BYTES)
                }
                Write::StepTimes(Target { cell, link, .. }, times) => times.iter().try_for_each(|(step, seconds)| {
                    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO step_times VALUES (?, ?, ?, ?)")?;
                    insert.execute(params![cell.id, link.name(), step, seconds]).map(drop)
                }),
                Write::Jobs { .. } if Some(index) != last_list => Ok(()),
                Write::Jobs { of, list, last_id } => jobs::write(db, of, list, *last_id),
                Write::Recording(runs, piece) => recordings::add(db, runs, piece, recordings::MOST_BYTES),
                Write::Chat(write) => chats::write(db, write, *at),
                Write::Ledger(of, ledger) => ledger::write(db, of, ledger),
                Write::SampleMoves(of, run, moves) => ledger::add_moves(db, of, *run, moves),
            })
        })
    }
}

fn begin(
    db: &Connection,
    NewRun { id, plan, job, approved_by, approved_at }: &NewRun,
    at: Timestamp,
) -> rusqlite::Result<()> {
    let (uptime, cell) = (Uptime::now(), &plan.target.cell);
    // The rest of a run is another attempt at that run's job.
    db.execute(
        "INSERT INTO runs (id, started_at, name, request, proposed_by, approved_by, approved_at, digest, cell, link, total,
                           notes, sample, cell_name, boot, booted_at, source, has_detections, job)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce((SELECT job FROM runs WHERE id = ?), ?))",
        params![
            id,
            at.to_string(),
            job.title,
            job.origin.request,
            job.origin.proposed_by,
            approved_by,
            approved_at.to_string(),
            plan.digest.map(|digest| digest.to_string()),
            cell.id,
            plan.target.link.name(),
            plan.steps.len() as i64,
            job.notes,
            plan.sample(),
            cell.name,
            uptime.boot,
            uptime.started_at(),
            job.source.name(),
            cell.kind().orchestrator().is_some(),
            plan.continued().map(|run| run.id),
            job.id.0 as i64,
        ],
    )?;
    db.execute(
        "INSERT INTO unfinished VALUES (?, ?)",
        params![id, serde_json::to_string(&plan.outline()).expect("plain data")],
    )?;
    let steps = (0..plan.steps.len()).map(|step| (plan.number(step), describe_step(step, plan).title()));
    let warnings: Vec<String> = plan.findings.iter().map(ToString::to_string).collect();
    let texts = [plan.queue.to_json(), json!(steps.collect::<Vec<_>>()), json!(warnings)].map(|json| json.to_string());
    db.execute("INSERT INTO plans VALUES (?, ?, ?, ?)", params![id, texts[0], texts[1], texts[2]]).map(drop)
}
