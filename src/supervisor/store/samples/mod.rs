//! This module makes each sample's record from the history. Nothing is stored for it, so earlier runs have records too.
//!
//! This file finds which runs and moves belong to one sample. A name may be used again, so the ledger decides: a sample
//! lasts from its first move until it leaves the cell. Where the ledger never saw the sample, each job has a record.

mod not_run;
mod stays;
mod story;

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
    rc::Rc,
};

use indexmap::IndexSet;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};

use self::story::{Log, Story};
use super::{cells, ledger, runs::read_run};
use crate::{
    messages::{CellAndLink, RunRecord, SampleMove, SampleRecord, TAKEN_OUT, UNLISTED},
    queue::RunId,
};

pub(super) const MOST_RUNS: usize = 20_000;

/// The id of a cell, and the name of its link.
type Owner = (String, String);

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// A sample of the ledger, by its name and the id of its first move.
    Sample(String, i64),
    /// A job whose sample the ledger does not have, by that name and its first run.
    Job(String, RunId),
}

/// The records of the samples of these runs, and then those of the jobs that wait or were removed within the span.
pub(super) fn read(
    db: &Connection,
    runs: &[RunId],
    span: RangeInclusive<Timestamp>,
) -> rusqlite::Result<Vec<(Owner, SampleRecord)>> {
    let mut subjects = IndexSet::new();
    for run in runs {
        subjects.extend(subjects_of(db, *run)?);
    }
    let (log, mut records, mut last_read) = (Log::read(db)?, Vec::new(), None::<Rc<RunRecord>>);
    let mut stations = HashMap::new();
    for (owner, subject) in subjects {
        let (name, moves, ids) = match subject {
            Subject::Job(name, run) => (name, Vec::new(), runs_of_same_job(db, run)?),
            Subject::Sample(name, first) => {
                let (moves, runs) = life_of(db, &owner, &name, first)?;
                (name, moves, runs)
            }
        };
        let mut runs = Vec::new();
        for id in ids {
            // One long run may have moved many samples.
            if last_read.as_ref().is_none_or(|run| run.summary.id != id) {
                last_read = read_run(db, id)?.map(Rc::new);
            }
            runs.extend(last_read.clone().filter(|run| !story::is_manual(run)));
        }
        if !runs.is_empty() {
            if !stations.contains_key(&owner) {
                let of = CellAndLink { cell: owner.0.clone(), link: owner.1.clone() };
                stations.insert(owner.clone(), ledger::read(db, &of)?.stations);
            }
            let others = moves_of_others(db, &name, &runs)?;
            let record = Story { name, owner: &owner, runs, moves, others }.tell(&log, &stations[&owner]);
            records.push((owner, record));
        }
    }
    not_run::add(db, &log, span, &mut records)?;
    for ((cell, link), record) in &mut records {
        (record.cell, record.link) = (cells::name(db, cell)?, link.clone());
    }
    Ok(records)
}

/// Those of a cell's newest runs that were live since this time, oldest first. Older runs are not even looked at.
pub(super) fn newest_runs(
    db: &Connection,
    of: &CellAndLink,
    since: Timestamp,
    most: u32,
) -> rusqlite::Result<Vec<RunId>> {
    let query = "SELECT id FROM (SELECT * FROM runs WHERE cell = ? AND link = ? ORDER BY id DESC LIMIT ?)
        WHERE outcome IS NULL OR unixepoch(coalesce(ended_at, started_at)) >= ?";
    Ok(Vec::from_iter(ids(db, query, params![of.cell, of.link, most, since.as_second()])?))
}

fn ids(db: &Connection, query: &str, values: impl Params) -> rusqlite::Result<BTreeSet<i64>> {
    db.prepare_cached(query)?.query_map(values, |row| row.get(0))?.collect()
}

fn runs_of_same_job(db: &Connection, run: RunId) -> rusqlite::Result<BTreeSet<RunId>> {
    ids(db, "SELECT ?1 UNION SELECT id FROM runs WHERE job = (SELECT job FROM runs WHERE id = ?1)", [run])
}

fn subjects_of(db: &Connection, run: RunId) -> rusqlite::Result<Vec<(Owner, Subject)>> {
    let mut query = db.prepare_cached("SELECT cell, link, sample, started_at FROM runs WHERE id = ?")?;
    let (cell, link, sample, began): (String, String, Option<String>, String) =
        query.query_row([run], |row| row.try_into())?;
    let first_move = |name: &str, until: i64| {
        let query = "SELECT coalesce(max(id), 0) FROM sample_moves WHERE cell = ? AND link = ? AND sample = ? AND is_first AND id <= ?";
        db.prepare_cached(query)?.query_row(params![cell, link, name, until], |row| row.get(0))
    };
    let (runs, mut moved) = (runs_of_same_job(db, run)?, Vec::<(String, i64)>::new());
    for run in &runs {
        let mut query =
            db.prepare_cached("SELECT sample, min(id) FROM sample_moves WHERE run = ? GROUP BY sample ORDER BY 2")?;
        moved.extend(query.query_map([run], |row| row.try_into())?.collect::<Result<Vec<_>, _>>()?);
    }
    let mut subjects = Vec::new();
    for (name, id) in &moved {
        subjects.push(Subject::Sample(name.clone(), first_move(name, *id)?));
    }
    if let Some(name) = sample.filter(|_| moved.is_empty()) {
        let query = "SELECT id, place FROM sample_moves WHERE cell = ? AND link = ? AND sample = ?
                     AND unixepoch(at, 'subsec') <= unixepoch(?, 'subsec') ORDER BY id DESC LIMIT 1";
        let latest: Option<(i64, String)> =
            db.prepare_cached(query)?.query_row([&cell, &link, &name, &began], |row| row.try_into()).optional()?;
        subjects.push(match latest.filter(|(_, place)| !has_left(place)) {
            Some((id, _)) => Subject::Sample(name.clone(), first_move(&name, id)?),
            None => Subject::Job(name, runs.first().copied().unwrap_or(run)),
        });
    }
    Ok(subjects.into_iter().map(|subject| ((cell.clone(), link.clone()), subject)).collect())
}

fn has_left(place: &str) -> bool {
    [TAKEN_OUT, UNLISTED].contains(&place)
}

/// A sample's moves. Its runs are those of the jobs that moved it, and those that named it while it was in the cell.
fn life_of(
    db: &Connection,
    (cell, link): &Owner,
    name: &str,
    first: i64,
) -> rusqlite::Result<(Vec<SampleMove>, BTreeSet<RunId>)> {
    let mut query = db.prepare_cached(
        "SELECT * FROM sample_moves WHERE cell = ? AND link = ? AND sample = ? AND id >= ? ORDER BY id",
    )?;
    let (mut moves, mut own, mut runs) = (Vec::new(), BTreeSet::<RunId>::new(), BTreeSet::new());
    for row in query.query_map(params![cell, link, name, first], |row| {
        Ok((ledger::read_move(row)?, row.get::<_, Option<RunId>>("run")?))
    })? {
        let (moved, run) = row?;
        if moved.is_first && !moves.is_empty() {
            break;
        }
        own.extend(run);
        moves.push(moved);
    }
    let named = "SELECT id FROM runs INDEXED BY runs_by_sample WHERE sample = ?1 AND cell = ?2 AND link = ?3
                 AND unixepoch(started_at, 'subsec') BETWEEN unixepoch(?4, 'subsec') AND coalesce(unixepoch(?5, 'subsec'), 1e18)
                 AND NOT EXISTS (SELECT 1 FROM sample_moves WHERE run = runs.id)";
    let (came, left) = (moves.first().map(|it| &it.at), moves.last().filter(|it| has_left(&it.place)).map(|it| &it.at));
    own.extend(ids(db, named, params![name, cell, link, came, left])?);
    for run in own {
        runs.extend(runs_of_same_job(db, run)?);
    }
    Ok((moves, runs))
}

/// When these runs moved each other sample, oldest first.
fn moves_of_others(db: &Connection, name: &str, runs: &[Rc<RunRecord>]) -> rusqlite::Result<Vec<Vec<Timestamp>>> {
    let mut query =
        db.prepare_cached("SELECT sample, at FROM sample_moves WHERE run = ? AND sample <> ? ORDER BY id")?;
    let mut times = HashMap::<String, Vec<Timestamp>>::new();
    for run in runs {
        for moved in query.query_map(params![run.summary.id, name], |row| <(String, String)>::try_from(row))? {
            let (sample, at) = moved?;
            times.entry(sample).or_default().push(time(&at));
        }
    }
    Ok(times.into_values().collect())
}

fn time(stored: &str) -> Timestamp {
    stored.parse().unwrap_or_default()
}
