//! This file makes the records of the jobs that wait, and of those that were removed before they began.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::Connection;

use super::{
    Owner,
    story::{Log, removal_in_words},
    time,
};
use crate::{
    messages::{CellAndLink, Entry, GivenValue, SampleRecord},
    supervisor::store::jobs,
};

pub(super) fn add(
    db: &Connection,
    log: &Log,
    span: RangeInclusive<Timestamp>,
    records: &mut Vec<(Owner, SampleRecord)>,
) -> rusqlite::Result<()> {
    let mut owners = db.prepare("SELECT cell, link FROM job_lists")?;
    for owner in owners.query_map([], |row| Owner::try_from(row))? {
        let owner = owner?;
        let list = jobs::read(db, &CellAndLink { cell: owner.0.clone(), link: owner.1.clone() })?;
        for job in list.jobs.iter().filter(|job| job.is_waiting() && !job.details.runs_once()) {
            let notes =
                Vec::from_iter(job.details.notes.iter().map(|(heading, note)| format!("{heading}: {note}"))).join("\n");
            let (id, values, events) = (list.name_of(job), GivenValue::of_job(&list, job), log.of_job(job.id));

            records.push((owner.clone(), SampleRecord { id, values, notes, events, ..SampleRecord::default() }));
        }
    }
    for line in log.removals.values().filter(|line| span.contains(&time(&line.at))) {
        let Entry::JobRemoved { cell, link, job, name, values, why, by } = line.entry.clone() else { continue };
        let (why, events) = (Some(removal_in_words(&why, &by)), log.of_job(job));
        records.push(((cell, link), SampleRecord { id: name, values, why, events, ..SampleRecord::default() }));
    }
    Ok(())
}
