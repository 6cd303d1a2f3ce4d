//! This module stores the runs' pictures, and bounds the space that they take.

use rusqlite::{Connection, params};

use crate::queue::RunId;

pub(super) const MOST_BYTES: i64 = 2 << 30;

/// Stores a picture, and removes the oldest until all fit into `most_bytes`. A step that is tried again keeps its last.
pub(super) fn add(db: &Connection, run: RunId, step: usize, png: &[u8], most_bytes: i64) -> rusqlite::Result<()> {
    db.execute("INSERT OR REPLACE INTO images VALUES (?, ?, ?, ?)", params![run, step as i64, png, png.len() as i64])?;
    let too_old = "DELETE FROM images WHERE (run, step) IN (SELECT run, step FROM
        (SELECT run, step, sum(bytes) OVER (ORDER BY run DESC, step DESC) AS with_newer FROM images WHERE bytes IS NOT NULL)
        WHERE with_newer > ?)";
    db.execute(too_old, [most_bytes]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::{super::*, *};

    #[test]
    fn the_oldest_pictures_make_room_except_those_of_earlier_releases() {
        let (mut db, _) = connect(":memory:".as_ref()).unwrap();
        migrate(&mut db, ":memory:".as_ref()).unwrap();
        db.execute_batch("PRAGMA foreign_keys = OFF; INSERT INTO images VALUES (1, 1, zeroblob(500), NULL)").unwrap();
        [(2, 1), (2, 2), (3, 1), (3, 1)]
            .into_iter()
            .for_each(|(run, step)| add(&db, run, step, &[0; 40], 100).unwrap());
        let kept = "SELECT group_concat(run || '.' || step, ' ') FROM (SELECT * FROM images ORDER BY run, step)";
        assert_eq!(db.query_row(kept, [], |row| row.get::<_, String>(0)).unwrap(), "1.1 2.2 3.1");
    }
}
