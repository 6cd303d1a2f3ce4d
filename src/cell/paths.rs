//! These functions find the files that a cell file names.

use std::path::{Path, PathBuf};

use crate::files::FileError;

/// The ROS workspace: the nearest folder above the cell file that holds `src`.
pub(super) fn workspace(cell_file: &Path) -> Option<PathBuf> {
    cell_file.canonicalize().ok()?.ancestors().skip(1).find(|folder| folder.join("src").is_dir()).map(Path::to_owned)
}

/// Looks for the file `name` beside the cell file, then at the workspace root.
pub(super) fn locate(cell_file: &Path, key: &str, name: &Path) -> Result<PathBuf, FileError> {
    let mut candidates: Vec<PathBuf> = [cell_file.parent(), workspace(cell_file).as_deref()]
        .into_iter()
        .flatten()
        .map(|folder| folder.join(name))
        .collect();
    candidates.dedup();
    candidates.iter().find(|candidate| candidate.exists()).cloned().ok_or_else(|| {
        let tried = crate::text::list(candidates.iter().map(|candidate| candidate.display()));
        FileError::new(cell_file, format!("{key} names {}, which does not exist (tried {tried})", name.display()))
    })
}
