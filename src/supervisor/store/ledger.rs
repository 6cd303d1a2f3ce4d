//! This module reads and writes the ledger of a cell and link, and the history of its samples.

use rusqlite::{Connection, OptionalExtension, params};

use super::json;
use crate::{
    messages::{CellAndLink, Ledger, SampleMove},
    queue::RunId,
};

/// Selects the moves of the sample `?3` of the cell `?1` and the link `?2`, but not those of an earlier sample with the
/// same name.
const OF_SAMPLE: &str = "cell = ?1 AND link = ?2 AND sample = ?3
    AND id >= (SELECT max(id) FROM sample_moves WHERE cell = ?1 AND link = ?2 AND sample = ?3 AND is_first)";

pub(super) fn read(db: &Connection, of: &CellAndLink) -> rusqlite::Result<Ledger> {
    let query = "SELECT ledger FROM ledgers WHERE cell = ? AND link = ?";
    Ok(db.query_row(query, [&of.cell, &of.link], |row| json(row, 0)).optional()?.unwrap_or_default())
}

pub(super) fn write(db: &Connection, of: &CellAndLink, ledger: &Ledger) -> rusqlite::Result<()> {
    let values = params![of.cell, of.link, serde_json::json!(ledger).to_string()];
    db.prepare_cached("INSERT OR REPLACE INTO ledgers VALUES (?, ?, ?)")?.execute(values).map(drop)
}

pub(super) fn add_moves(
    db: &Connection,
    of: &CellAndLink,
    run: Option<RunId>,
    moves: &[SampleMove],
) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO sample_moves VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    moves.iter().try_for_each(|SampleMove { sample, at, place, is_first, planned_seconds }| {
        insert.execute(params![of.cell, of.link, sample, at, place, is_first, run, planned_seconds]).map(drop)
    })
}

/// A sample keeps its history under its new name.
pub(super) fn rename(db: &Connection, of: &CellAndLink, sample: &str, to: &str) -> rusqlite::Result<()> {
    // A run that has moved the sample is found by that move. Any other is found only by the name.
    let runs = format!("UPDATE runs SET sample = ?4 WHERE sample = ?3 AND cell = ?1 AND link = ?2
         AND NOT EXISTS (SELECT 1 FROM sample_moves WHERE run = runs.id)
         AND unixepoch(started_at, 'subsec') >= (SELECT min(unixepoch(at, 'subsec')) FROM sample_moves WHERE {OF_SAMPLE})");
    db.execute(&runs, params![of.cell, of.link, sample, to])?;
    db.execute(&format!("UPDATE sample_moves SET sample = ?4 WHERE {OF_SAMPLE}"), params![of.cell, of.link, sample, to])
        .map(drop)
}

/// The latest moves of each of the ledger's samples, oldest first.
pub(super) fn moves(db: &Connection, of: &CellAndLink, ledger: &Ledger) -> rusqlite::Result<Vec<SampleMove>> {
    let latest = format!("SELECT * FROM sample_moves WHERE {OF_SAMPLE} ORDER BY id DESC LIMIT 100");
    let (mut query, mut moves) = (db.prepare(&format!("SELECT * FROM ({latest}) ORDER BY id"))?, Vec::new());
    for sample in ledger.samples.keys() {
        moves.extend(query.query_map(params![of.cell, of.link, sample], read_move)?.collect::<Result<Vec<_>, _>>()?);
    }
    Ok(moves)
}

pub(super) fn read_move(row: &rusqlite::Row) -> rusqlite::Result<SampleMove> {
    Ok(SampleMove {
        sample: row.get("sample")?,
        at: row.get("at")?,
        place: row.get("place")?,
        is_first: row.get("is_first")?,
        planned_seconds: row.get("planned_seconds")?,
    })
}
