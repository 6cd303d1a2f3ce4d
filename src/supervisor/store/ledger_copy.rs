//! A copy is a file in the project that holds a copy of a real cell's ledger. While a run is live, it holds the ledger
//! as it would be if that run's end were never known. So a doubt outlasts the database, and reaches every login and
//! data folder that opens the project.
//!
//! Each commit that bears on the ledger has a revision. A database whose revision is behind the copy's has missed
//! something, and takes the copy's ledger.

use std::{
    fs::{self, File, TryLockError},
    io::{Seek, Write as _},
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{StoreError, Write, cells::canonical, jobs, ledger};
use crate::{
    cell::Cell,
    deck::{Name, WellState, Whereabouts},
    files::{self, FileError},
    messages::{CellAndLink, Entry, Ledger, Sample, SampleMove},
    queue::{Digest, Link, Plan, RunId},
    text,
};

const FOLDER: &str = ".cellpilot";

/// This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct LedgerCopy {
    pub id: String,
    /// The cell file, from the project's folder if it lies within that, and the cell's name.
    cell_file: PathBuf,
    name: String,
    /// The data folder whose history has the latest revision.
    home: PathBuf,
    revision: i64,
    ledger: Ledger,
    #[serde(skip)]
    path: PathBuf,
}

fn cell_file_in(project: &Path, cell: &Cell) -> PathBuf {
    let file = canonical(&cell.path);
    file.strip_prefix(canonical(project)).unwrap_or(&file).to_owned()
}

fn path_for(project: &Path, cell: &Cell) -> PathBuf {
    let file = cell_file_in(project, cell).to_string_lossy().replace('\\', "/");
    project.join(FOLDER).join(format!("{:.16}.json", Digest::of(&file)))
}

/// The lock file also holds the latest revision. That is written at every goal, and rewriting the copy so often would
/// be too slow.
fn lock_path(copy: &Path) -> PathBuf {
    copy.with_extension("lock")
}

impl LedgerCopy {
    /// Finds the cell's copy, even if its file has been moved or renamed.
    pub fn find(project: &Path, cell: &Cell) -> Result<Option<Self>, StoreError> {
        let own = path_for(project, cell);
        if own.try_exists().map_err(|error| StoreError::Other(own.clone(), error.to_string()))? {
            return Self::read(&own).map(Some);
        }
        let is_inside = cell_file_in(project, cell).is_relative();
        let has_moved = |copy: &Self| {
            !project.join(&copy.cell_file).exists()
                && (copy.name == cell.name || (is_inside && copy.cell_file.is_relative()))
        };
        let others = fs::read_dir(project.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
        let others = others.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        Ok(others.filter_map(|path| Self::read(&path).ok()).find(has_moved))
    }

    fn read(path: &Path) -> Result<Self, StoreError> {
        let copy: Self = files::read_with(path, files::parse_json).map_err(StoreError::UnreadableMark)?;
        let latest = fs::read_to_string(lock_path(path)).ok().and_then(|text| text.trim().parse().ok());
        Ok(Self { revision: copy.revision.max(latest.unwrap_or(0)), path: path.to_owned(), ..copy })
    }

    /// Gives the database the copy's ledger, if the database has missed a revision.
    pub fn bring_up_to_date(&self, db: &Connection, cell: &str, home: &Path) -> rusqlite::Result<()> {
        let query =
            "SELECT max(revision) FILTER (WHERE id = ?1), count(*) FILTER (WHERE id <> ?1) FROM marks WHERE cell = ?2";
        let (seen, other_marks): (Option<i64>, i64) =
            db.query_row(query, [&self.id, cell], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if seen >= Some(self.revision) {
            return Ok(());
        }
        let of = CellAndLink { cell: cell.into(), link: Link::ROS.into() };
        let (own, mut taken) = (ledger::read(db, &of)?, self.ledger.clone());
        // The database's own doubts are kept if the copy cannot know them: if they are from before the database used
        // this copy, or from another project.
        if seen.is_none() || other_marks > 0 {
            taken.doubts.extend(own.doubts.iter().filter(|doubt| !self.ledger.doubts.contains(doubt)).cloned());
            keep_what_differs(&own, &mut taken);
        }
        if seen.is_some() && self.home == canonical(home) {
            taken.doubts.push(LOST_RECORDS.into());
            jobs::hold_waiting(db, &of)?;
            // Only a run that was cut short has no time of its end.
            let cut_short = "UPDATE runs SET begun = total WHERE cell = ?1 AND link = ?2 AND outcome = 'unknown' AND (id = (SELECT
                max(id) FROM runs WHERE cell = ?1 AND link = ?2) OR (ended_at IS NULL AND id IN (SELECT run FROM unfinished)))";
            db.execute(cut_short, [&of.cell, &of.link])?;
        }
        let moved = taken.samples.iter().filter(|(name, sample)| own.samples.get(*name) != Some(sample));
        let moves = moved.map(|(name, sample)| SampleMove {
            sample: name.clone(),
            at: Timestamp::from_millisecond(sample.since).unwrap_or_default().to_string(),
            place: sample.whereabouts.in_words(&taken.stations),
            is_first: !own.samples.contains_key(name),
            planned_seconds: None,
        });
        ledger::add_moves(db, &of, None, &moves.collect::<Vec<_>>())?;
        ledger::write(db, &of, &taken)?;
        note_revision(db, &self.id, cell, self.revision)
    }
}

/// Neither ledger is known to be the later, so a person has to look. The database's own samples stay on the list.
fn keep_what_differs(own: &Ledger, taken: &mut Ledger) {
    let is_elsewhere = |(name, sample): &(&Name, &Sample)| {
        let is_same = taken.samples.get(*name).is_some_and(|other| other.whereabouts == sample.whereabouts);
        !is_same && sample.whereabouts != Whereabouts::Unknown
    };
    let samples = own.samples.iter().filter(is_elsewhere);
    let samples = samples.map(|(name, sample)| format!("{name} is {}", sample.whereabouts.in_words(&own.stations)));
    let racks = own.deck.racks().filter_map(|rack| {
        let spent = own.deck.wells(rack, WellState::Used).chain(own.deck.wells(rack, WellState::InDoubt));
        let wells = text::list(spent.filter(|well| taken.deck.well(rack, *well) == WellState::Unused));
        (!wells.is_empty()).then(|| format!("the {rack} may lack {wells}"))
    });
    let differences: Vec<String> = samples.chain(racks).collect();
    if !differences.is_empty() {
        let said = text::capped(differences.join("; "), 2000);
        taken.doubts.push(format!("The project's ledger has replaced this data folder's, which said otherwise: {said}. Compare the deck with the cell."));
    }
    for (name, sample) in own.samples.iter() {
        let unplaced = || Sample { whereabouts: Whereabouts::Unknown, ..sample.clone() };
        Arc::make_mut(&mut taken.samples).entry(name.clone()).or_insert_with(unplaced);
    }
    if own.tool_in_doubt {
        (taken.tool, taken.declared, taken.tool_in_doubt) = (None, None, true);
    }
}

const LOST_RECORDS: &str = "The history has lost its latest records, as after damage or a restore. Steps and jobs that it \
                            shows as not run may have run, so any waiting jobs are held.";

fn note_revision(db: &Connection, copy: &str, cell: &str, revision: i64) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)")?.execute(params![copy, cell, revision]).map(drop)
}

/// Keeps a copy in step with the store's writes. It holds a lock, so only one cellpilot at a time runs a project's
/// cell.
pub(super) struct CopyWriter {
    copy: LedgerCopy,
    lock: File,
    cell: String,
    ledger: Ledger,
    live_runs: Vec<(RunId, Arc<Plan>)>,
    is_saved: bool,
    revision_in_lock: i64,
}

/// Takes the lock of a cell's copy.
pub(super) fn lock(project: &Path, cell: &Cell) -> Result<File, StoreError> {
    let path = lock_path(&path_for(project, cell));
    let failed = |error| StoreError::UnwritableMark(FileError::new(&path, error));
    fs::create_dir_all(project.join(FOLDER)).map_err(failed)?;
    let ignore = path.with_file_name(".gitignore");
    if !ignore.exists() {
        fs::write(ignore, "*\n").map_err(failed)?;
    }
    let file = File::options().create(true).write(true).truncate(false).open(&path).map_err(failed)?;
    #[cfg(unix)]
    share_like(project, [(&project.join(FOLDER), 0o2777), (&path, 0o666)]);
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::CellInUse(project.to_owned())),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

/// Gives each path the group of `folder`, and those of its permissions that are in the mask. So whoever may write to a
/// project may write its copy, whatever the umask. Only a file's owner can do this. A failure is ignored, since the
/// owner has then already done it.
#[cfg(unix)]
fn share_like(folder: &Path, paths: [(&Path, u32); 2]) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let Ok(folder) = fs::metadata(folder) else { return };
    for (path, mask) in paths {
        if chown(path, None, Some(folder.gid())).is_ok() {
            _ = fs::set_permissions(path, fs::Permissions::from_mode((folder.mode() | 0o700) & mask));
        }
    }
}

impl CopyWriter {
    /// `found` is the cell's copy, if it has one. The database is up to date with it.
    pub fn new(
        found: Option<LedgerCopy>,
        lock: File,
        db: &Connection,
        folders: [&Path; 2],
        cell: &Cell,
        id: &str,
    ) -> rusqlite::Result<Self> {
        let [home, project] = folders;
        let ledger = ledger::read(db, &CellAndLink { cell: id.into(), link: Link::ROS.into() })?;
        let new_id = || format!("{:.32}", Digest::of(&(Timestamp::now().to_string(), getrandom::u64().ok())));
        let (mark_id, path) = found.map_or_else(|| (new_id(), path_for(project, cell)), |copy| (copy.id, copy.path));
        let query = "SELECT coalesce(max(revision), 0) + 1 FROM marks WHERE id = ?";
        let revision = db.query_row(query, [&mark_id], |row| row.get(0))?;
        note_revision(db, &mark_id, id, revision)?;
        let (cell_file, name, home) = (cell_file_in(project, cell), cell.name.clone(), canonical(home));
        let copy = LedgerCopy { id: mark_id, cell_file, name, home, revision, ledger: ledger.clone(), path };
        Ok(Self { copy, lock, cell: id.into(), ledger, live_runs: Vec::new(), is_saved: false, revision_in_lock: 0 })
    }

    /// Renames the copy's file to match the present name of the cell file.
    pub fn move_into_place(&mut self, project: &Path, cell: &Cell) -> Result<(), StoreError> {
        let (old, new) = (self.copy.path.clone(), path_for(project, cell));
        if old != new {
            fs::rename(&old, &new).map_err(|error| StoreError::UnwritableMark(FileError::new(&old, error)))?;
        }
        self.copy.path = new;
        Ok(())
    }

    pub fn is_concerned_by(write: &Write) -> bool {
        matches!(
            write,
            Write::Begin(_) | Write::Ledger(..) | Write::Entry(_, Entry::Sending { .. } | Entry::Ended { .. })
        )
    }

    /// Adds the next revision to a commit. Once that has succeeded, `follow` must be told of its writes.
    pub fn note_next_revision(&self, db: &Connection) -> rusqlite::Result<()> {
        note_revision(db, &self.copy.id, &self.cell, self.copy.revision + 1)
    }

    pub fn follow<'a>(&mut self, writes: impl Iterator<Item = &'a Write>) {
        self.copy.revision += 1;
        let mut has_begun = false;
        for write in writes {
            match write {
                Write::Ledger(_, ledger) => self.ledger.clone_from(ledger),
                Write::Begin(run) => {
                    self.live_runs.push((run.id, run.plan.clone()));
                    has_begun = true;
                }
                Write::Entry(run, Entry::Ended { .. }) => self.live_runs.retain(|(id, _)| Some(*id) != *run),
                _ => {}
            }
        }
        if !has_begun && !self.live_runs.is_empty() {
            return;
        }
        let with_run =
            |ledger, (run, plan): &(RunId, Arc<Plan>)| with_unknown_end(&ledger, *run, plan, &self.copy.home);
        self.copy.ledger = self.live_runs.iter().fold(self.ledger.clone(), with_run);
        self.is_saved = false;
    }

    pub fn save(&mut self) -> Result<(), StoreError> {
        if !self.is_saved {
            let text = serde_json::to_string(&self.copy).map_err(|error| FileError::new(&self.copy.path, error));
            text.and_then(|text| files::write_atomically(&self.copy.path, text)).map_err(StoreError::UnwritableMark)?;
            self.is_saved = true;
        }
        if self.revision_in_lock != self.copy.revision {
            let written =
                self.lock.rewind().and_then(|()| self.lock.write_all(format!("{:20}", self.copy.revision).as_bytes()));
            written.map_err(|error| StoreError::UnwritableMark(FileError::new(&lock_path(&self.copy.path), error)))?;
            self.revision_in_lock = self.copy.revision;
        }
        Ok(())
    }
}

/// Returns the ledger to assume if the run has begun and nothing more is ever learnt of it.
fn with_unknown_end(ledger: &Ledger, run: RunId, plan: &Arc<Plan>, home: &Path) -> Ledger {
    let mut ledger = Ledger { if_cut_short: None, deck_doubts_are_seen: false, ..ledger.clone() };
    let why = format!("It was begun with the data folder {}, and its end has not been recorded.", home.display());
    ledger.doubt_outcome(run, &why);
    if plan.steps.iter().any(|step| step.task.step.changes_tool()) {
        ledger.doubt_tool(run);
    }
    ledger.change_deck(&plan.target.cell.stations, |deck| deck.doubt(plan.handlings(0..plan.steps.len())));
    ledger
}
