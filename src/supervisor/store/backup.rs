//! A backup is a whole database in one file. A plain copy of `cellpilot.db` is not a backup, since the latest commits
//! are in its `-wal` file for as long as a cellpilot has it open.

use std::{fs, path::Path};

use rusqlite::Connection;

use super::{StoreError, connect, database_path};

pub fn back_up_folder(home: &Path, to: &Path) -> Result<(), StoreError> {
    let path = database_path(home);
    if !path.exists() {
        return Err(StoreError::Other(path, "there is no database yet".into()));
    }
    if to.exists() {
        return Err(StoreError::Other(to.to_owned(), "it exists already. Choose a new file".into()));
    }
    back_up(&connect(&path)?.0, to)
}

/// Backs up the database before a migration, so that the user can go back to the older cellpilot.
pub(super) fn before_migration(db: &Connection, home: &Path, format: usize) -> Result<(), StoreError> {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    back_up(db, &home.join("backups").join(format!("cellpilot-format-{format}-{time}.db")))
}

/// The file appears only once it is whole.
fn back_up(db: &Connection, to: &Path) -> Result<(), StoreError> {
    let failed =
        |error: std::io::Error| StoreError::Other(to.to_owned(), format!("the backup cannot be written: {error}"));
    let to = std::path::absolute(to).map_err(failed)?;
    let folder = to.parent().unwrap_or(&to);
    let staged = fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).map_err(failed)?;
    db.execute("VACUUM INTO ?", [staged.path().to_string_lossy()]).map_err(|error| {
        match StoreError::from_sqlite(&to, &error) {
            StoreError::Damaged(_) => StoreError::Damaged(db.path().unwrap_or_default().into()),
            other => other,
        }
    })?;
    staged.as_file().sync_all().map_err(failed)?;
    staged.persist(&to).map(drop).map_err(|error| failed(error.error))
}
