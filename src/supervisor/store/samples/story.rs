//! This file tells one sample's story from its runs, its moves, and what the journal has outside any run.

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexSet;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{Owner, stays, time};
use crate::{
    cell::Station,
    deck::Correction,
    messages::{Entry, GivenValue, JobId, JournalLine, RunEvent, RunRecord, SampleMove, SampleRecord, Verdict},
    project::Output,
    supervisor::store::json,
    text,
};

/// What the journal says of jobs and samples, outside any run.
#[derive(Default)]
pub(super) struct Log {
    of_jobs: HashMap<JobId, Vec<RunEvent>>,
    /// The corrections and the overstays. The flag is set for an overstay.
    of_samples: HashMap<(Owner, String), Vec<(RunEvent, bool)>>,
    /// The removals that have not been undone.
    pub removals: indexmap::IndexMap<JobId, JournalLine>,
}

impl Log {
    pub fn read(db: &Connection) -> rusqlite::Result<Self> {
        let query = "SELECT at, entry FROM journal WHERE run IS NULL
                     AND entry ->> 'event' IN ('job_changed', 'job_removed', 'job_restored', 'corrected', 'overstayed') ORDER BY id";
        let (mut query, mut log) = (db.prepare(query)?, Self::default());
        for line in query.query_map([], |row| Ok(JournalLine { at: row.get(0)?, entry: json(row, 1)? }))? {
            log.add(line?);
        }
        Ok(log)
    }

    fn add(&mut self, line: JournalLine) {
        let event = |words: String| RunEvent { at: line.at.clone(), words };
        let mut of_job = |job: &JobId, words| self.of_jobs.entry(*job).or_default().push(event(words));
        let mut of_sample = |cell: &str, link: &str, sample: &str, words, is_overstay| {
            self.of_samples
                .entry(((cell.into(), link.into()), sample.into()))
                .or_default()
                .push((event(words), is_overstay))
        };
        match &line.entry {
            Entry::JobChanged { job, what } => of_job(job, what.clone()),
            Entry::JobRemoved { job, why, by, .. } => {
                of_job(job, removal_in_words(why, by));
                self.removals.insert(*job, line.clone());
            }
            Entry::JobRestored { job, by } => {
                of_job(job, format!("{by} put the job back."));
                self.removals.shift_remove(job);
            }
            Entry::Corrected { cell, link, correction, by } if let Some(sample) = correction.sample_moved() => {
                of_sample(cell, link, sample, correction.as_made_by(by), false)
            }
            Entry::Corrected { cell, link, correction: Correction::Rename { sample, to }, .. } => {
                let key = |name: &str| ((cell.clone(), link.clone()), name.to_owned());
                let earlier = self.of_samples.get(&key(sample)).cloned().unwrap_or_default();
                self.of_samples.entry(key(to)).or_default().extend(earlier);
            }
            Entry::Overstayed { cell, link, sample, why } => of_sample(cell, link, sample, why.clone(), true),
            _ => {}
        }
    }

    pub fn of_job(&self, job: JobId) -> Vec<RunEvent> {
        self.of_jobs.get(&job).cloned().unwrap_or_default()
    }
}

pub(super) fn removal_in_words(why: &str, by: &str) -> String {
    if why.is_empty() {
        format!("{by} removed the job, and gave no reason.")
    } else {
        format!("{by} removed the job: {why}")
    }
}

pub(super) fn is_manual(run: &RunRecord) -> bool {
    run.journal.iter().take(3).any(|line| matches!(line.entry, Entry::Manual { .. }))
}

pub(super) struct Story<'a> {
    pub name: String,
    pub owner: &'a Owner,
    /// There is at least one, and the oldest is first.
    pub runs: Vec<Rc<RunRecord>>,
    pub moves: Vec<SampleMove>,
    /// When its runs moved each other sample, oldest first.
    pub others: Vec<Vec<Timestamp>>,
}

impl Story<'_> {
    pub fn tell(&self, log: &Log, stations: &[Station]) -> SampleRecord {
        let (last, mut outputs, mut pictures) = (&self.runs[self.runs.len() - 1], Vec::new(), Vec::new());
        for run in &self.runs {
            for line in run.journal.iter() {
                match &line.entry {
                    Entry::Outputs { step: 1.., outputs: newer } if self.is_at_hand(run, time(&line.at)) => {
                        Output::merge(&mut outputs, newer)
                    }
                    Entry::ImageKept { step, .. } if self.is_at_hand(run, time(&line.at)) => {
                        pictures.push((run.summary.id, *step))
                    }
                    _ => {}
                }
            }
        }
        pictures.dedup();
        let ((events, mut deviations), stays) =
            (self.events_and_deviations(log), stays::of(&self.moves, &self.runs, stations));
        // No alert is raised while cellpilot is closed.
        if let Some(stay) =
            stays.last().filter(|stay| !stay.is_over && !self.has_overstayed_since(log, time(&stay.since)))
        {
            let longest = stations.iter().find(|it| *it.name == *stay.station).and_then(|it| it.longest_stay_seconds);
            let in_words = |longest| {
                format!("It has been at {} for more than its longest stay of {}.", stay.place, text::duration(longest))
            };
            deviations.extend(longest.filter(|longest| stay.seconds > *longest).map(in_words));
        }
        let verdict = match last.summary.outcome.as_str() {
            "running" => Verdict::UnderWay,
            "skipped" => Verdict::Skipped,
            "succeeded" if deviations.is_empty() => Verdict::Done,
            "succeeded" => Verdict::Deviated,
            _ => Verdict::Failed,
        };
        let notes = IndexSet::<&str>::from_iter(self.runs.iter().flat_map(|run| run.summary.notes.lines()));
        SampleRecord {
            id: self.name.clone(),
            place: self.moves.last().map(|it| stays::label(&it.place).into()),
            verdict,
            why: matches!(verdict, Verdict::Failed | Verdict::Skipped).then(|| ending(last)),
            values: GivenValue::all_in(&last.queue),
            notes: Vec::from_iter(notes).join("\n"),
            outputs,
            stays,
            deviations,
            runs: self.runs.iter().map(|run| run.summary.id).collect(),
            events,
            pictures,
            ..SampleRecord::default()
        }
    }

    /// Whether what a run has measured at this time belongs to this sample. Of several, that is the one which was moved
    /// last. If another is between two of its moves too, only a job's own sample is taken to be meant.
    fn is_at_hand(&self, run: &RunRecord, at: Timestamp) -> bool {
        let is_named = run.summary.sample.as_ref() == Some(&self.name);
        let began = time(&run.summary.started_at);
        let own = self.moves.iter().map(|it| time(&it.at)).filter(|moved| *moved <= at).max();
        let is_rival = |moves: &Vec<Timestamp>| match moves.partition_point(|moved| *moved <= at) {
            0 => !is_named && own.is_none_or(|own| own < began),
            count => own <= Some(moves[count - 1]) || (!is_named && count < moves.len()),
        };
        !self.others.iter().any(is_rival)
    }

    fn has_overstayed_since(&self, log: &Log, since: Timestamp) -> bool {
        let mut events = log.of_samples.get(&(self.owner.clone(), self.name.clone())).into_iter().flatten();
        events.any(|(event, is_overstay)| *is_overstay && time(&event.at) >= since)
    }

    fn events_and_deviations(&self, log: &Log) -> (Vec<RunEvent>, Vec<String>) {
        let (first, last) = (&self.runs[0].summary, &self.runs[self.runs.len() - 1].summary);
        let jobs = IndexSet::<JobId>::from_iter(self.runs.iter().filter_map(|run| run.summary.job));
        let mut events = Vec::from_iter(jobs.into_iter().flat_map(|job| log.of_job(job)));
        let mut deviations = IndexSet::new();
        for run in &self.runs {
            let id = run.summary.id;
            events
                .extend(run.events().into_iter().map(|it| RunEvent { words: format!("Run {id}: {}", it.words), ..it }));
            deviations.extend(run.summary.deviations.iter().cloned());
            let is_continued = self.runs.iter().any(|later| later.continues() == Some(id));
            if id != last.id && !is_continued && !["succeeded", "running"].contains(&&*run.summary.outcome) {
                deviations.insert(format!("Run {id} did not reach its end, and was not continued."));
            }
        }
        let began = time(&first.started_at);
        let ended = last.ended_at.as_deref().filter(|_| last.outcome == "succeeded").map_or(Timestamp::MAX, time);
        let left = self.moves.last().filter(|it| super::has_left(&it.place)).map_or(Timestamp::MAX, |it| time(&it.at));
        for (event, is_overstay) in log.of_samples.get(&(self.owner.clone(), self.name.clone())).into_iter().flatten() {
            let at = time(&event.at);
            if (began..=left).contains(&at) && !self.moves.is_empty() {
                events.push(event.clone());
                // To move a sample by hand once it has had all its steps changes nothing that was approved.
                deviations.extend((*is_overstay || at < ended).then(|| event.words.clone()));
            }
        }
        events.sort_by_key(|event| time(&event.at));
        (events, deviations.into_iter().collect())
    }
}

fn ending(run: &RunRecord) -> String {
    let ended = run.journal.iter().rfind(|line| matches!(line.entry, Entry::Ended { .. }));
    let words = ended.and_then(|line| run.event_in_words(&line.entry)).unwrap_or_default();
    text::capped(format!("Run {}: {words}", run.summary.id), 600)
}
