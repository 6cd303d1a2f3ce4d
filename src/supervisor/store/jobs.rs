//! This module stores the list of jobs. What became of each job is not stored with the list, but read from the runs.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::{Connection, OptionalExtension, Row, params, types::Type};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;
use crate::{
    messages::{Attempt, CellAndLink, Job, JobId, JobList, JobProtocol, Origin},
    queue::{JobDetails, Queue, StepCount},
};

/// A stored format, as are the two below.
#[derive(Default, Serialize, Deserialize)]
struct StoredList {
    protocols: BTreeMap<u64, StoredProtocol>,
    jobs: Vec<StoredJob>,
}

#[derive(Serialize, Deserialize)]
struct StoredProtocol {
    /// The queue file.
    queue: Value,
    origin: Origin,
}

#[derive(Serialize, Deserialize)]
struct StoredJob {
    id: JobId,
    protocol: JobId,
    details: Arc<JobDetails>,
    is_held: bool,
    #[serde(default)]
    is_alone: bool,
    #[serde(default)]
    has_older_protocol: bool,
}

pub(super) fn write(db: &Connection, of: &CellAndLink, list: &JobList, last_id: u64) -> rusqlite::Result<()> {
    let protocol = |it: &JobProtocol| StoredProtocol { queue: it.queue.to_json(), origin: it.origin.clone() };
    let job = |it: &Job| StoredJob {
        id: it.id,
        protocol: it.protocol,
        details: it.details.clone(),
        is_held: it.is_held,
        is_alone: it.is_alone,
        has_older_protocol: it.has_older_protocol,
    };
    let kept = || list.jobs.iter().filter(|job| job.submitted.is_none());
    let used: std::collections::BTreeSet<_> = kept().map(|job| job.protocol).collect();
    let stored = StoredList {
        protocols: used.into_iter().map(|id| (id.0, protocol(&list.protocols[&id]))).collect(),
        jobs: kept().map(job).collect(),
    };
    let values = params![of.cell, of.link, serde_json::to_string(&stored).expect("plain data"), last_id as i64];
    db.execute("INSERT OR REPLACE INTO job_lists VALUES (?, ?, ?, ?)", values).map(drop)
}

pub(super) fn read(db: &Connection, of: &CellAndLink) -> rusqlite::Result<JobList> {
    let stored = db
        .query_row("SELECT list FROM job_lists WHERE cell = ? AND link = ?", [&of.cell, &of.link], |row| json(row, 0));
    let StoredList { protocols, jobs } = stored.optional()?.unwrap_or_default();
    let mut list = JobList::default();
    for (id, StoredProtocol { queue, origin }) in protocols {
        let queue = Queue::parse(&queue.to_string())
            .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))?;
        list.protocols.insert(JobId(id), Arc::new(JobProtocol { queue, origin }));
    }
    let mut latest = db.prepare(
        "SELECT id, json_quote(outcome), completed, total, not_taken, deviations <> '[]' FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1",
    )?;
    let job = |StoredJob { id, protocol, details, is_held, is_alone, has_older_protocol }| {
        let attempt = latest.query_row([id.0 as i64], attempt).optional()?;
        Ok(Job { is_held, is_alone, has_older_protocol, attempt, ..Job::new(id, protocol, details) })
    };
    list.jobs = jobs.into_iter().map(job).collect::<rusqlite::Result<Vec<_>>>()?.into();
    Ok(list)
}

/// Keeps every waiting job from running until a person releases it.
pub(super) fn hold_waiting(db: &Connection, of: &CellAndLink) -> rusqlite::Result<()> {
    let mut list = read(db, of)?;
    list.jobs.edit(|jobs| jobs.iter_mut().filter(|job| job.is_waiting()).for_each(|job| job.is_held = true));
    write(db, of, &list, newest(db)?)
}

fn attempt(row: &Row) -> rusqlite::Result<Attempt> {
    let StepCount { completed, total } = super::runs::count(row)?;
    Ok(Attempt { run: row.get(0)?, outcome: json(row, 1)?, completed, total, has_deviated: row.get(5)? })
}

/// The highest id that a stored job has had, on any cell or link.
pub(super) fn newest(db: &Connection) -> rusqlite::Result<u64> {
    let query = "SELECT max((SELECT coalesce(max(job), 0) FROM runs WHERE job IS NOT NULL),
        (SELECT coalesce(max(last_id), 0) FROM job_lists))";
    db.query_row(query, [], |row| row.get::<_, i64>(0)).map(|id| id as u64)
}
