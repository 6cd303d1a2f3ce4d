//! This module reads and writes the ledger of a cell and link.

use rusqlite::{Connection, OptionalExtension, params};

use super::runs::json;
use crate::messages::{CellAndLink, Ledger};

pub(super) fn read(db: &Connection, of: &CellAndLink) -> rusqlite::Result<Ledger> {
    let query = "SELECT ledger FROM ledgers WHERE cell = ? AND link = ?";
    Ok(db.query_row(query, [&of.cell, &of.link], |row| json(row, 0)).optional()?.unwrap_or_default())
}

pub(super) fn write(db: &Connection, of: &CellAndLink, ledger: &Ledger) -> rusqlite::Result<()> {
    let values = params![of.cell, of.link, serde_json::json!(ledger).to_string()];
    db.prepare_cached("INSERT OR REPLACE INTO ledgers VALUES (?, ?, ?)")?.execute(values).map(drop)
}
