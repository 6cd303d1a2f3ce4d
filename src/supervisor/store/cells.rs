//! This module tells which of the database's cells a cell file describes, so that a cell keeps its ledger when it is
//! renamed or moved, and two cells never share one by chance.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, params};

use crate::{cell::Cell, queue::Digest};

struct Known {
    id: String,
    name: String,
    files: Vec<PathBuf>,
    marks: Vec<String>,
}

pub(super) fn canonical(path: &Path) -> PathBuf {
    std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn all(db: &Connection) -> rusqlite::Result<Vec<Known>> {
    let column = |query: &str, id: &str| -> rusqlite::Result<Vec<String>> {
        db.prepare_cached(query)?.query_map([id], |row| row.get(0))?.collect()
    };
    let known = |row: &rusqlite::Row| {
        let id: String = row.get(0)?;
        let files = column("SELECT file FROM cell_files WHERE cell = ?", &id)?.into_iter().map(PathBuf::from).collect();
        Ok(Known { files, marks: column("SELECT id FROM marks WHERE cell = ?", &id)?, id, name: row.get(1)? })
    };
    db.prepare("SELECT id, name FROM cells ORDER BY rowid DESC")?.query_map([], known)?.collect()
}

/// Returns the cell's id, and notes its present name and file. `mark` is the id of the mark that its project keeps.
pub(super) fn identify(db: &Connection, cell: &Cell, mark: Option<&str>) -> rusqlite::Result<String> {
    let (known, file) = (all(db)?, canonical(&cell.path));
    // Two files that both exist describe one cell only if somebody has given them the same name.
    let may_be = |other: &&Known| {
        (cell.is_named() && other.name == cell.name) || other.files.iter().all(|it| *it == file || !it.exists())
    };
    // If the database knows the real cell by this file and this mark alone, its runs and jobs belong to this file, even
    // if the cell has been renamed.
    let is_its_own = |other: &&Known| other.files.contains(&file) && mark.is_some_and(|mark| other.marks == [mark]);
    let candidates = || known.iter().filter(may_be);
    let by_file = known.iter().find(is_its_own).or_else(|| candidates().find(|other| other.files.contains(&file)));
    let by_mark = || candidates().find(|other| other.marks.iter().any(|own| Some(own.as_str()) == mark));
    // A cell stored in format 6 has no file recorded until it is first opened. Many cell files have the same file name.
    // So a cell that has its own name takes over what is stored under its file's name only if a draft shows that this
    // file was in use.
    let is_old_name_its_own =
        file.file_stem().is_none_or(|stem| *stem != *cell.name_in_format_6) || has_draft(db, &file)?;
    let by_old_name = || {
        known.iter().find(|other| is_old_name_its_own && other.name == cell.name_in_format_6 && other.files.is_empty())
    };
    // A real cell that has moved is recognised by its mark. So if the stored cell has a mark, a matching default name
    // is not enough.
    let by_name = || candidates().find(|other| other.name == cell.name && (cell.is_named() || other.marks.is_empty()));
    let id = match by_file.or_else(by_mark).or_else(by_name).or_else(by_old_name) {
        Some(same) => same.id.clone(),
        None if known.iter().all(|other| other.id != cell.name) => cell.name.clone(),
        None => format!("{} {:.8}", cell.name, Digest::of(&(file.to_string_lossy(), known.len()))),
    };
    if id != cell.name_in_format_6 && known.iter().all(|other| other.id != id) {
        inherit_shared_ledgers(db, &cell.name_in_format_6, &id)?;
    }
    db.execute(
        "INSERT INTO cells VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2 WHERE name <> ?2",
        [&id, &cell.name],
    )?;
    db.execute(
        "INSERT INTO cell_files VALUES (?1, ?2) ON CONFLICT DO UPDATE SET cell = ?2 WHERE cell <> ?2",
        params![file.to_string_lossy(), id],
    )?;
    Ok(id)
}

fn has_draft(db: &Connection, file: &Path) -> rusqlite::Result<bool> {
    let mut query = db.prepare("SELECT cell FROM drafts")?;
    let files: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(files.iter().any(|other| canonical(Path::new(other)) == file))
}

/// Up to format 6, cells with the same name shared a ledger. This cell gets a copy of it, unless a run in a later
/// format has changed it since. Only such runs have a `boot`.
fn inherit_shared_ledgers(db: &Connection, name: &str, id: &str) -> rusqlite::Result<()> {
    let copy = "INSERT OR IGNORE INTO ledgers SELECT ?2, link, ledger FROM ledgers WHERE cell = ?1
        AND (SELECT count(*) > 0 AND count(boot) = 0 FROM runs WHERE runs.cell = ?1 AND runs.link = ledgers.link)";
    db.execute(copy, [name, id]).map(drop)
}

/// The name that the cell last had.
pub(super) fn name(db: &Connection, id: &str) -> rusqlite::Result<String> {
    let name = db.query_row("SELECT name FROM cells WHERE id = ?", [id], |row| row.get(0)).optional()?;
    Ok(name.unwrap_or_else(|| id.to_owned()))
}
