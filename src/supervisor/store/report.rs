//! This module gathers the hand-over report from the runs, the journal, the ledgers and the lists of jobs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::{cells, jobs, json, ledger, runs::read_run};
use crate::{
    clock::Uptime,
    messages::{
        CellAndLink, CellReport, Entry, GivenValue, Job, LedgerReport, Report, ReportedRun, ReportedStep, RunEvent,
        RunRecord, RunSummary, StepRecord, StepState, WaitingJob,
    },
    queue::{Link, RunId},
    text,
};

/// These limits keep the page to a size that a browser opens and a mail server takes.
pub(super) const MOST_RUNS: usize = 2000;
const MOST_PLAIN_STEPS: usize = 100;
const MOST_PICTURE_BYTES: usize = 20 << 20;

/// A clock change smaller than this is a routine correction, and is ignored.
const LEAST_JUMP_SECONDS: f64 = 30.0;

/// The runs that were live at some time in the span. A run that was cut short counts as live until the next start.
///
/// The clock may have been set since a run. So a run counts if it is in the span by its recorded times or by the
/// present clock, and so does every run between two that count.
pub(super) fn runs_within(
    db: &Connection,
    since: Timestamp,
    until: Timestamp,
    most: usize,
) -> rusqlite::Result<Vec<RunId>> {
    let query = "WITH timed AS (
            SELECT id, unixepoch(started_at, 'subsec') AS began, iif(boot = ?4, (?5 - booted_at) / 1e3, 0) AS jump,
                   iif(outcome IS NULL, 1e18, unixepoch(coalesce(ended_at,
                       (SELECT max(at) FROM journal WHERE run = runs.id AND entry ->> 'event' = 'ended')), 'subsec')) AS ended
            FROM runs),
        span AS (SELECT min(id) AS first, max(id) AS last FROM timed
            WHERE (min(began, ended) <= ?2 AND ?1 <= max(began, ended)) OR began > ?6
               OR (abs(jump) >= ?7 AND began + jump <= ?2 AND ?1 <= ended + jump))
        SELECT id FROM runs, span WHERE id BETWEEN first AND last ORDER BY id LIMIT ?3";
    let uptime = Uptime::now();
    let values = params![
        seconds(since),
        seconds(until),
        most as i64 + 1,
        uptime.boot,
        uptime.started_at(),
        future_from(until),
        LEAST_JUMP_SECONDS
    ];
    db.prepare(query)?.query_map(values, |row| row.get(0))?.collect()
}

fn seconds(time: Timestamp) -> f64 {
    // SQLite rounds the times that it reads to the millisecond.
    (time.as_duration().as_secs_f64() * 1e3).round() / 1e3
}

/// A record with a time in the future was made before the clock was set back, so a span that runs up to now includes
/// it.
fn future_from(until: Timestamp) -> f64 {
    let now = seconds(Timestamp::now());
    if seconds(until) > now - LEAST_JUMP_SECONDS { now } else { f64::MAX }
}

/// Says so if the clock has been set since this run.
fn clock_jump(db: &Connection, run: &RunSummary) -> rusqlite::Result<Option<RunEvent>> {
    let uptime = Uptime::now();
    let query = "SELECT iif(boot = ?, (? - booted_at) / 1e3, 0) FROM runs WHERE id = ?";
    let jump: f64 = db.query_row(query, params![uptime.boot, uptime.started_at(), run.id], |row| row.get(0))?;
    let (way, time) = (if jump > 0.0 { "forward" } else { "back" }, text::duration(jump.abs().round()));
    let words =
        format!("The clock has been set {way} by {time} since this run began. Its times are as they were recorded.");
    Ok((jump.abs() >= LEAST_JUMP_SECONDS).then(|| RunEvent { at: run.started_at.clone(), words }))
}

pub(super) fn read(db: &Connection, runs: &[RunId], since: Timestamp, until: Timestamp) -> rusqlite::Result<Report> {
    let (mut cells, mut picture_room) = (BTreeMap::<(String, String), CellReport>::new(), MOST_PICTURE_BYTES);
    for id in runs {
        let Some(record) = read_run(db, *id)? else { continue };
        let cell = cells.entry((record.summary.cell_id.clone(), record.summary.link.clone())).or_default();
        cell.runs.push(reported(db, record, &mut picture_room)?);
    }
    let events = "SELECT at, entry FROM journal WHERE run IS NULL AND entry ->> 'cell' <> ''
        AND (unixepoch(at, 'subsec') BETWEEN ? AND ? OR unixepoch(at, 'subsec') > ?) ORDER BY id";
    let mut events = db.prepare(events)?;
    for line in events
        .query_map([seconds(since), seconds(until), future_from(until)], |row| Ok((row.get(0)?, json(row, 1)?)))?
    {
        let (at, entry) = line?;
        if let Some((of, words)) = event_in_words(entry) {
            cells.entry(of).or_default().events.push(RunEvent { at, words });
        }
    }
    for (of, record) in super::samples::read(db, runs, since..=until)? {
        cells.entry(of).or_default().records.push(record);
    }
    let mut known = db.prepare("SELECT cell, link FROM ledgers UNION SELECT cell, link FROM job_lists")?;
    for of in known.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
        cells.entry(of?).or_default();
    }
    let mut report = Report::default();
    for ((cell, link), past) in cells {
        let cell = with_present(db, CellReport { cell, link, ..past })?;
        let is_open = !(cell.doubts.is_empty() && cell.unfinished.is_empty() && cell.waiting.is_empty());
        // Samples that an old rehearsal left on the simulator are of no concern to the next shift.
        let is_real = cell.link != Link::Simulator.name();
        if !cell.runs.is_empty()
            || !cell.records.is_empty()
            || !cell.events.is_empty()
            || is_open
            || (is_real && !cell.samples.is_empty())
        {
            report.cells.push(CellReport { cell: cells::name(db, &cell.cell)?, ..cell });
        }
    }
    report.cells.sort_by_key(|cell| cell.link == Link::Simulator.name());
    Ok(report)
}

fn event_in_words(entry: Entry) -> Option<((String, String), String)> {
    Some(match entry {
        Entry::Corrected { cell, link, correction, by } => ((cell, link), correction.as_made_by(&by)),
        Entry::Settled { cell, link, by, .. } => {
            ((cell, link), format!("{by} looked at the cell, and settled its doubts."))
        }
        Entry::ToolDeclared { cell, link, tool, by, .. } => {
            ((cell, link), format!("{by} said that the tool is {tool}."))
        }
        Entry::ListHalted { cell, link, why, waiting } => {
            let next =
                if waiting.is_empty() { String::new() } else { format!(" Next in line: {}.", text::list(waiting)) };
            ((cell, link), format!("The list halted. {why}{next}"))
        }
        Entry::ControlChanged { cell, link, how, .. } => ((cell, link), how),
        Entry::PermitGiven { cell, link, permit, by, terms, .. } => {
            ((cell, link), format!("{by} gave permit {permit}: {terms}"))
        }
        Entry::Overstayed { cell, link, why, .. } | Entry::PermitEnded { cell, link, why, .. } => ((cell, link), why),
        _ => return None,
    })
}

fn with_present(db: &Connection, past: CellReport) -> rusqlite::Result<CellReport> {
    let of = CellAndLink { cell: past.cell.clone(), link: past.link.clone() };
    let (LedgerReport { ledger, unfinished, moves }, list) =
        (super::recall::ledger_report(db, &of)?, jobs::read(db, &of)?);
    let latest_moves: BTreeMap<_, _> = moves.into_iter().map(|it| (it.sample.clone(), it)).collect();
    let unfinished = unfinished.iter().map(|run| {
        let steps = run.count();
        format!("Run {} ({}) is unfinished: {steps}. Next is step {}.", run.id, run.title, run.next_step)
    });
    let waiting = |job: &Job| {
        let protocol = &list.protocol_of(job).queue;
        let notes = job.details.notes.iter().map(|(heading, note)| format!("{heading}: {note}"));
        WaitingJob {
            name: list.name_of(job),
            protocol: protocol.name.clone(),
            is_held: job.is_held,
            values: GivenValue::of_job(&list, job),
            notes: notes.collect::<Vec<_>>().join("\n"),
        }
    };
    Ok(CellReport {
        doubts: [ledger.doubts.clone(), ledger.deck_doubts(&ledger.stations), ledger.overstays(&ledger.stations)]
            .concat(),
        samples: latest_moves.into_values().collect(),
        unfinished: unfinished.collect(),
        waiting: list.jobs.iter().filter(|job| job.is_waiting()).map(waiting).collect(),
        ..past
    })
}

fn reported(db: &Connection, record: RunRecord, picture_room: &mut usize) -> rusqlite::Result<ReportedRun> {
    let (id, mut steps, mut signals) = (record.summary.id, Vec::new(), BTreeMap::new());
    let begun = record.steps.iter().zip(1_i64..).filter(|(step, _)| step.state.was_begun());
    for (step, count) in begun.clone() {
        for (name, value) in step.signals.iter().filter_map(|(name, value)| Some((name, value.as_f64()?))) {
            let (lowest, highest) = signals.entry(name.clone()).or_insert((value, value));
            *lowest = value.min(*lowest);
            *highest = value.max(*highest);
        }
        let png = picture(db, id, count, step, picture_room)?;
        if steps.len() < MOST_PLAIN_STEPS || step.state != StepState::Done || png.is_some() {
            let StepRecord { number, title, state, started_at, seconds, waited_seconds, signals, .. } = step.clone();
            let seconds = waited_seconds.or(seconds);
            steps.push(ReportedStep { number, title, state, started_at, seconds, signals, png });
        }
    }
    let signal_units = record.journal.iter().find_map(|line| match &line.entry {
        Entry::Started { signal_units, .. } => Some(signal_units.clone()),
        _ => None,
    });
    let mut moves = db.prepare_cached("SELECT * FROM sample_moves WHERE run = ? ORDER BY id")?;
    Ok(ReportedRun {
        continues: record.continues(),
        notes_by: record.notes_by(),
        values: GivenValue::all_in(&record.queue),
        outputs: record.outputs(),
        events: record.events().into_iter().chain(clock_jump(db, &record.summary)?).collect(),
        moves: moves.query_map([id], ledger::read_move)?.collect::<Result<_, _>>()?,
        signals,
        signal_units: signal_units.unwrap_or_default(),
        longest_wait_seconds: record.steps.iter().filter_map(|step| step.waited_seconds).reduce(f64::max),
        pictures: record.steps.iter().filter(|step| step.image_age_seconds.is_some()).count(),
        steps_left_out: begun.count() - steps.len(),
        steps,
        warnings: record.warnings,
        summary: record.summary,
    })
}

/// Reads the step's picture, if it has one that fits into `room`, which then shrinks by as many bytes.
fn picture(
    db: &Connection,
    run: RunId,
    count: i64,
    step: &StepRecord,
    room: &mut usize,
) -> rusqlite::Result<Option<Vec<u8>>> {
    if step.image_age_seconds.is_none() {
        return Ok(None);
    }
    let query = "SELECT png FROM images WHERE run = ? AND step = ? AND length(png) <= ?";
    let png: Option<Vec<u8>> = db.query_row(query, [run, count, *room as i64], |row| row.get(0)).optional()?;
    *room -= png.as_ref().map_or(0, Vec::len);
    Ok(png)
}
