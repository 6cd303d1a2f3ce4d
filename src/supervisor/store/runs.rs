//! This module reads a run from the database. It also adds entries to the journal, and updates the run's row to match.

use super::json;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::json;
use std::ops::Range;

use super::{ledger, replay::replay};
use crate::{
    deck::Correction,
    messages::{CellAndLink, Entry, JobId, JournalLine, Outcome, RunRecord, RunSummary, StepState},
    queue::{RunId, StepCount},
};

/// Every list of runs reads these. The journal has any further ones.
const MOST_DEVIATIONS: i64 = 100;

/// The steps of the branches that a run did not take.
pub(super) fn not_taken(row: &Row) -> rusqlite::Result<Vec<Range<usize>>> {
    json(row, row.as_ref().column_index("not_taken")?)
}

pub(super) fn count(row: &Row) -> rusqlite::Result<StepCount> {
    Ok(StepCount::without(
        row.get::<_, u32>("completed")? as usize,
        row.get::<_, u32>("total")? as usize,
        not_taken(row)?,
    ))
}

pub(super) fn summary(row: &Row) -> rusqlite::Result<RunSummary> {
    let StepCount { completed, total } = count(row)?;
    Ok(RunSummary {
        id: row.get("id")?,
        outcome: row.get::<_, Option<String>>("outcome")?.unwrap_or_else(|| "running".into()),
        completed,
        total,
        name: row.get("name")?,
        request: row.get("request")?,
        started_at: row.get("started_at")?,
        ended_at: row.get("ended_at")?,
        error: row.get("error")?,
        link: row.get("link")?,
        cell: row.get::<_, Option<String>>("cell_name")?.map_or_else(|| row.get("cell"), Ok)?,
        cell_id: row.get("cell")?,
        proposed_by: row.get("proposed_by")?,
        approved_by: row.get("approved_by")?,
        approved_at: row.get("approved_at")?,
        digest: row.get("digest")?,
        notes: row.get("notes")?,
        sample: row.get("sample")?,
        job: row.get::<_, Option<i64>>("job")?.map(|id| JobId(id as u64)),
        source: row.get("source")?,
        deviations: json(row, row.as_ref().column_index("deviations")?)?,
    })
}

pub(super) fn read_run(db: &Connection, id: RunId) -> rusqlite::Result<Option<RunRecord>> {
    let read = |row: &Row| Ok((summary(row)?, row.get("has_detections")?));
    let Some((summary, has_detections)) = db.query_row("SELECT * FROM runs WHERE id = ?", [id], read).optional()?
    else {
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
    Ok(Some(RunRecord { summary, warnings, queue, steps: replay(titles, &journal), journal, has_detections }))
}

pub(super) fn append(db: &Connection, run: Option<RunId>, entry: &Entry, at: Timestamp) -> rusqlite::Result<()> {
    let values = params![run, at.to_string(), json!(entry).to_string()];
    db.prepare_cached("INSERT INTO journal (run, at, entry) VALUES (?, ?, ?)")?.execute(values)?;
    match entry {
        Entry::StepEnded { step, state: StepState::Done, .. } => {
            db.prepare_cached("UPDATE runs SET completed = ? WHERE id = ?")?.execute(params![*step as i64, run])?
        }
        Entry::StepEnded { step, state, .. } if *state != StepState::NotRun => {
            db.prepare_cached("UPDATE runs SET begun = ? WHERE id = ?")?.execute(params![*step as i64, run])?
        }
        Entry::Branched { not_taken, .. } if !not_taken.is_empty() => {
            let add = "UPDATE runs SET not_taken = json_insert(not_taken, '$[#]', json(?)) WHERE id = ?";
            db.prepare_cached(add)?.execute(params![json!(not_taken).to_string(), run])?
        }
        Entry::BackedOut { step } => {
            db.execute("UPDATE runs SET completed = ?1 - 1, begun = 0 WHERE id = ?2", params![*step as i64, run])?
        }
        Entry::Ended { outcome, error, .. } => db.execute(
            "UPDATE runs SET outcome = ?, error = ?, ended_at = ? WHERE id = ?",
            params![outcome.name(), error, at.to_string(), run],
        )?,
        Entry::Deviated { what } => {
            let add = "UPDATE runs SET deviations = json_insert(deviations, '$[#]', ?) WHERE id = ? AND json_array_length(deviations) < ?";
            db.execute(add, params![what, run, MOST_DEVIATIONS])?
        }
        Entry::Notes { text, .. } => db.execute("UPDATE runs SET notes = ? WHERE id = ?", params![text, run])?,
        Entry::Corrected { cell, link, correction: Correction::Rename { sample, to }, .. } => {
            return ledger::rename(db, &CellAndLink { cell: cell.clone(), link: link.clone() }, sample, to);
        }
        _ => 0,
    };
    let is_finished = matches!(entry, Entry::Ended { completed, total, outcome, .. } if completed == total || *outcome == Outcome::Skipped);
    if is_finished || matches!(entry, Entry::TakenOver { .. } | Entry::GivenUp { .. } | Entry::Manual { .. }) {
        db.execute("DELETE FROM unfinished WHERE run = ?", [run])?;
    }
    Ok(())
}
