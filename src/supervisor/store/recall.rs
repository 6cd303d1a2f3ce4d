//! This module recalls what cellpilot takes over from its earlier starts: the ledger, and the runs that broke off.

use super::{
    jobs, json, ledger,
    replay::sent_step_is,
    runs::{self, append},
};
use crate::{
    clock::Uptime,
    messages::{CellAndLink, Entry, Ledger, LedgerReport, Outcome, RunRecord, StepState},
    project::Output,
    queue::{RunId, Unfinished, WaitClock},
};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

/// What the store remembers of one cell on one link.
#[derive(Debug, Clone, Default)]
pub struct Recalled {
    pub ledger: Ledger,
    /// The runs that broke off, oldest first.
    pub unfinished: Vec<Unfinished>,
    pub last_run_broke_off: bool,
    /// The newest run's id, on any cell or link. It is 0 before the first.
    pub newest_run: RunId,
    /// The highest id that a job has had, on any cell or link.
    pub newest_job: u64,
}

pub(super) fn recall(db: &Connection, of: &CellAndLink) -> rusqlite::Result<Recalled> {
    let place = [&of.cell, &of.link];
    // This asks whether the last run failed or was stopped. A Stop during the last step counts, although that run
    // succeeds. A manual control counts too, since a person has then been at the cell.
    let last = "SELECT outcome IS NOT 'succeeded'
            OR EXISTS (SELECT 1 FROM journal WHERE run = runs.id AND entry ->> 'event' IN ('stop_requested', 'manual'))
        FROM runs WHERE cell = ? AND link = ? ORDER BY id DESC LIMIT 1";
    // CROSS makes SQLite begin with the few unfinished runs, and not with all the runs of the cell.
    let unfinished = "SELECT outline, queue, runs.*
        FROM unfinished CROSS JOIN runs ON id = unfinished.run
        JOIN plans ON plans.run = id WHERE cell = ? AND link = ? AND outcome IS NOT NULL ORDER BY id";
    Ok(Recalled {
        ledger: ledger::read(db, of)?,
        unfinished: db
            .prepare(unfinished)?
            .query_map(place, |row| read_unfinished(db, row))?
            .collect::<Result<_, _>>()?,
        last_run_broke_off: db.query_row(last, place, |row| row.get(0)).optional()?.unwrap_or(false),
        newest_job: jobs::newest(db)?,
        newest_run: db.query_row("SELECT coalesce(max(id), 0) FROM runs", [], |row| row.get(0))?,
    })
}

fn read_unfinished(db: &Connection, row: &Row) -> rusqlite::Result<Unfinished> {
    let run = runs::summary(row)?;
    let (not_taken, after_last_done) = (runs::not_taken(row)?, row.get::<_, u32>("completed")? as usize);
    let completed = (after_last_done..).find(|step| !not_taken.iter().any(|it| it.contains(step))).unwrap_or_default();
    let next_step = "SELECT concat(steps ->> ?1 ->> 0, ' (', steps ->> ?1 ->> 1, ')') FROM plans WHERE run = ?2";
    let decisions =
        "SELECT entry -> 'decision' FROM journal WHERE run = ? AND entry ->> 'event' = 'branched' ORDER BY id";
    let clocks = "SELECT (entry ->> 'step') - 1, entry ->> 'since', coalesce(entry -> 'uptime', 'null') FROM journal
        WHERE run = ? AND entry ->> 'event' = ? AND entry ->> 'step' > ? ORDER BY id";
    let clock = |row: &Row| {
        let uptime: Option<Uptime> = json(row, 2)?;
        let has_restarted = uptime.and_then(Uptime::elapsed).is_none();
        let since: i64 = row.get(1)?;
        // The uptime may be that of another computer, so it counts only as far as the time of day agrees with it.
        let by_time_of_day = Timestamp::now().as_millisecond().saturating_sub(since) as f64 / 1e3;
        let seconds_since_restart =
            has_restarted.then(|| Uptime::now().since_start().as_secs_f64().min(by_time_of_day));
        Ok(WaitClock { step: row.get::<_, u32>(0)? as usize, since, uptime, seconds_since_restart })
    };
    let clocks_of = |event: &str| -> rusqlite::Result<Vec<WaitClock>> {
        db.prepare_cached(clocks)?.query_map(params![run.id, event, completed as i64], clock)?.collect()
    };
    let moved = "SELECT EXISTS (SELECT 1 FROM runs JOIN journal ON run = runs.id
        WHERE runs.id > ? AND cell = ? AND link = ? AND total = 1 AND entry ->> 'event' = 'manual' AND entry ->> 'moves_arm')";
    let mut outputs = Vec::new();
    let mut returned = db.prepare_cached(
        "SELECT entry -> 'outputs' FROM journal WHERE run = ? AND entry ->> 'event' = 'outputs' ORDER BY id",
    )?;
    for newer in returned.query_map([run.id], |row| json::<Vec<Output>>(row, 0))? {
        Output::merge(&mut outputs, &newer?);
    }
    Ok(Unfinished {
        outputs,
        arm_was_moved: db.prepare_cached(moved)?.query_row(params![run.id, run.cell_id, run.link], |row| row.get(0))?,
        clocks: clocks_of("wait_counts")?,
        deadline_clocks: clocks_of("deadline_counts")?,
        id: run.id,
        deviations: run.deviations.clone(),
        title: run.title().to_owned(),
        completed,
        decisions: db.prepare_cached(decisions)?.query_map([run.id], |row| json(row, 0))?.collect::<Result<_, _>>()?,
        next_step: db.prepare_cached(next_step)?.query_row([completed as i64, run.id], |row| row.get(0))?,
        begun: completed.max(row.get::<_, u32>("begun")? as usize),
        is_unknown: run.outcome == Outcome::Unknown.name(),
        outline: json(row, 0)?,
        queue: row.get::<_, String>(1)?.into(),
    })
}

/// Ends every open run as unknown. The caller holds the lock, so no run is live and an open one was cut short.
pub(super) fn close_open_runs(db: &Connection) -> rusqlite::Result<()> {
    let mut open = db.prepare("SELECT id FROM runs WHERE outcome IS NULL")?;
    for id in open.query_map([], |row| row.get(0))?.collect::<Result<Vec<RunId>, _>>()? {
        let Some(run) = runs::read_run(db, id)? else { continue };
        let running: Vec<_> = run.steps.iter().filter(|step| step.state == StepState::Running).collect();
        let during = match running[..] {
            [] => "between steps".to_owned(),
            [step] => format!("during step {} ({})", step.number, step.title),
            [first, .., last] => format!("during steps {} ({}) to {}", first.number, first.title, last.number),
        };
        let why = format!("cellpilot ended unexpectedly {during}. What the arm did after that is not known.");
        put_in_doubt(db, &run, &why)?;

        let (completed, total) = (run.summary.completed, run.summary.total);
        let ended = Entry::Ended { outcome: Outcome::Unknown, completed, total, error: Some(why) };
        append(db, Some(id), &ended, Timestamp::now())?;
        let begun = run.steps.iter().rposition(|step| step.state.was_begun()).map_or(0, |last| last + 1);
        db.execute("UPDATE runs SET begun = ?, ended_at = NULL WHERE id = ?", params![begun as i64, id])?;
    }
    Ok(())
}

fn put_in_doubt(db: &Connection, run: &RunRecord, why: &str) -> rusqlite::Result<()> {
    let of = CellAndLink { cell: run.summary.cell_id.clone(), link: run.summary.link.clone() };
    let mut ledger = ledger::read(db, &of)?;
    ledger.doubt_outcome(run.summary.id, why);
    let last_goal = run.steps.iter().enumerate().rev().find_map(|(first, step)| Some((first, step.goal.as_ref()?)));
    if let Some((first, goal)) = last_goal {
        let tasks = goal["tasks"].as_array().into_iter().flatten().zip(&run.steps[first..]);
        let mut running = tasks.filter(|(_, step)| step.state == StepState::Running);
        if running.any(|(task, _)| sent_step_is(task, |step| step.changes_tool())) {
            ledger.doubt_tool(run.summary.id);
        }
    }
    if let Some(in_doubt) = ledger.if_cut_short.take() {
        // A sample that may have reached the hotplate has been there since the crash, and not since this start.
        let at = run.journal.last().and_then(|line| line.at.parse().ok()).unwrap_or_else(Timestamp::now);
        let moves = ledger.change_deck_at(at, None, &ledger.stations.clone(), |deck| deck.clone_from(&in_doubt));
        ledger.deck_doubts_are_seen = false;
        ledger::add_moves(db, &of, Some(run.summary.id), &moves)?;
    }
    ledger::write(db, &of, &ledger)
}

pub(super) fn ledger_report(db: &Connection, of: &CellAndLink) -> rusqlite::Result<LedgerReport> {
    let Recalled { ledger, unfinished, .. } = recall(db, of)?;
    Ok(LedgerReport { moves: ledger::moves(db, of, &ledger)?, ledger, unfinished })
}
