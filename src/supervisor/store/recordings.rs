//! This module stores the joints and the signals of the runs, and bounds the space that they take.

use rusqlite::{Connection, params};

use super::json;
use crate::{messages::Recording, queue::RunId};

pub(super) const MOST_BYTES: i64 = 1 << 30;
/// Of a run with more than this, only the end is read. That is about a day of motion.
const MOST_BYTES_READ: i64 = 64 << 20;

/// Stores a piece of these runs' recording, and removes the oldest pieces until all fit into `most_bytes`.
pub(super) fn add(db: &Connection, runs: &[RunId], piece: &Recording, most_bytes: i64) -> rusqlite::Result<()> {
    let text = serde_json::to_string(piece).expect("plain data");
    let insert = "INSERT INTO recordings SELECT NULL, coalesce(max(bytes_so_far), 0) + ?, ? FROM recordings
        RETURNING id, bytes_so_far";
    let (id, bytes_so_far): (i64, i64) =
        db.prepare_cached(insert)?.query_row(params![text.len() as i64, text], |row| row.try_into())?;
    for run in runs {
        db.prepare_cached("INSERT INTO recorded_runs VALUES (?, ?)")?.execute([*run, id])?;
    }
    db.prepare_cached("DELETE FROM recordings WHERE bytes_so_far <= ?")?.execute([bytes_so_far - most_bytes]).map(drop)
}

pub(super) fn read(db: &Connection, run: RunId) -> rusqlite::Result<Recording> {
    let query = "WITH own AS (SELECT * FROM recorded_runs JOIN recordings ON id = recording WHERE run = ?)
        SELECT piece FROM own WHERE bytes_so_far > (SELECT max(bytes_so_far) FROM own) - ? ORDER BY id";
    let mut whole = Recording::default();
    for piece in db.prepare(query)?.query_map([run, MOST_BYTES_READ], |row| json(row, 0))? {
        whole.append(piece?);
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use super::{super::*, *};
    use crate::messages::Series;

    #[test]
    fn runs_share_their_pieces_and_the_oldest_make_room() {
        let (mut db, _) = connect(":memory:".as_ref()).unwrap();
        migrate(&mut db, ":memory:".as_ref()).unwrap();
        let piece = |second: i64| Recording {
            joints: Series(vec![(second * 1000, Some(vec![second as f64]))]),
            ..Recording::default()
        };
        let room = 3 * serde_json::to_string(&piece(1)).unwrap().len() as i64;
        for (runs, second) in [(&[1][..], 1), (&[1], 2), (&[1, 2], 3), (&[2], 4)] {
            add(&db, runs, &piece(second), room).unwrap();
        }
        let times = |run| Vec::from_iter(read(&db, run).unwrap().joints.0.iter().map(|(at, _)| *at));
        assert_eq!([times(1), times(2), times(3)], [vec![2000, 3000], vec![3000, 4000], vec![]]);
    }
}
