//! A timeline says when each job should have the arm and each place, from now on. The window draws it, and the command
//! line sums it up. `time_left` says how long the samples that are in stations may stay.

mod time_left;

use std::{sync::Arc, time::Instant};

use indexmap::IndexMap;
pub use time_left::{next_deadline, samples_in_stations, times_left};

use crate::{
    cell::Cell,
    deck::{Name, Place},
    messages::{JobId, Snapshot},
    queue::{JobCheck, JobDetails},
    schedule::{Moment, Span, Usage, Work, forecast},
    text,
};

/// All times are seconds of the cell's clock.
#[derive(Debug, Default)]
pub struct Timeline {
    pub arm: Lane,
    /// The places that the jobs borrow.
    pub places: IndexMap<Name, Lane>,
    /// When each job should end, in the order in which they were given.
    pub ends: Vec<f64>,
    pub seconds: f64,
    pub seconds_one_at_a_time: f64,
    /// Whether any job works while another rests.
    pub has_overlap: bool,
}

#[derive(Debug, Default)]
pub struct Lane {
    pub bars: Vec<Bar>,
    /// Each deadline, with the index of its job.
    pub deadlines: Vec<(usize, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bar {
    /// The index of its job.
    pub job: usize,
    pub start: f64,
    pub end: f64,
}

/// A job as a timeline needs it.
#[derive(Clone)]
pub struct TimedJob {
    /// This is None for a job that runs alone.
    pub work: Option<Arc<Work>>,
    pub seconds: f64,
    pub has_begun: bool,
}

impl TimedJob {
    pub fn of(job: &JobDetails, check: &JobCheck, is_alone: bool) -> Self {
        Self {
            work: check.work.clone().filter(|_| !is_alone && !job.runs_once()),
            seconds: check.seconds,
            has_begun: false,
        }
    }

    /// The live runs, and then the jobs that are in line and have been checked.
    pub fn all_in(state: &Snapshot, now: Instant) -> IndexMap<JobId, Self> {
        let live = state.live_runs().into_iter().map(|run| {
            let seconds = run.remaining_seconds(now) * run.clock_speed;
            (run.job, Self { work: run.work_left(now).map(Arc::new), seconds, has_begun: true })
        });
        let waiting = state.jobs.in_line().filter_map(|job| {
            Some((
                job.id,
                Self { work: job.work().cloned(), seconds: job.check.as_ref()?.seconds, has_begun: job.rest.is_some() },
            ))
        });
        live.chain(waiting).collect()
    }
}

/// A sentence for each sample that is where it cannot stay, with the time that it has left.
pub fn samples_at_risk(state: &Snapshot) -> Vec<String> {
    samples_in_stations(&state.cell.ledger, &state.plan.target.unfinished, &state.live_runs(), Instant::now())
}

impl Timeline {
    pub fn of(jobs: &[TimedJob], cell: &Cell) -> Self {
        let mut timeline = Self { seconds_one_at_a_time: jobs.iter().map(|job| job.seconds).sum(), ..Self::default() };
        for group in jobs.chunk_by(|one, next| one.work.is_some() && next.work.is_some()) {
            let works = Vec::from_iter(group.iter().filter_map(|job| job.work.as_deref()));
            if works.is_empty() {
                let (job, start) = (timeline.ends.len(), timeline.seconds);
                timeline.seconds += group[0].seconds;
                timeline.arm.bars.push(Bar { job, start, end: timeline.seconds });
                timeline.ends.push(timeline.seconds);
                continue;
            }
            let (forecast, start) =
                (forecast(&works, group.iter().take_while(|job| job.has_begun).count()), timeline.seconds);
            for ((work, starts), places) in works.iter().zip(&forecast.starts).zip(&forecast.places) {
                timeline.add(work, start, starts, places, cell);
            }
        }
        timeline.places.sort_keys();
        timeline
    }

    fn add(&mut self, work: &Work, origin: f64, starts: &[f64], places: &[Name], cell: &Cell) {
        let (job, time) =
            (self.ends.len(), |it: Moment| origin + it.stretch.map_or(0.0, |stretch| starts[stretch]) + it.seconds);
        let bars = work.stretches.iter().zip(starts).map(|(it, start)| Bar {
            job,
            start: origin + start,
            end: origin + start + it.time.expected,
        });
        self.arm.bars.extend(bars);
        let end = self.arm.bars.last().map_or(origin, |bar| bar.end);
        self.has_overlap |= origin + starts[0] < self.seconds - 1e-3;
        self.seconds = self.seconds.max(end);
        self.ends.push(end);
        let is_place = |name: &Name| Place::from(&**name).is_in(cell, &[]) && !name.starts_with("server ");
        let borrowed = Vec::from_iter(
            work.claims.iter().zip(places).filter(|(claim, name)| claim.usage == Usage::Borrows && is_place(name)),
        );
        for (claim, name) in &borrowed {
            let bars = &mut self.places.entry(Name::clone(name)).or_default().bars;
            for (start, end) in claim.spans.iter().map(|span| (time(span.from), time(span.to))) {
                match bars.last_mut().filter(|last| last.job == job && start <= last.end + 1e-3) {
                    Some(last) => last.end = last.end.max(end),
                    None => bars.push(Bar { job, start, end }),
                }
            }
        }
        // A deadline is drawn at the place where the sample rests as it begins to count.
        for deadline in &work.deadlines {
            let rests_there =
                |span: &Span| span.from.stretch == deadline.stretch && span.to.stretch != deadline.stretch;
            let place = borrowed.iter().find(|(claim, _)| claim.spans.iter().any(rests_there));
            let lane = place.and_then(|(_, name)| self.places.get_mut(*name)).unwrap_or(&mut self.arm);
            lane.deadlines.push((job, time(*deadline)));
        }
    }

    /// What an approver is told of the overlap. It is None if there is none.
    pub fn overlap_in_words(&self) -> Option<String> {
        let saved = text::duration((self.seconds_one_at_a_time - self.seconds).max(0.0));
        self.has_overlap.then(|| {
            format!(
                "The jobs will overlap: while one sample rests, the arm works for others. That saves about {saved}."
            )
        })
    }
}

/// Says why jobs that have rests will run one at a time all the same.
pub fn why_no_overlap<'a>(checks: impl IntoIterator<Item = &'a JobCheck>) -> Option<String> {
    let reasons = Vec::from_iter(checks.into_iter().filter_map(|check| check.why_alone.as_ref()));
    Some(format!(
        "{} cannot overlap with others. For the first, that is because {}.",
        text::count(reasons.len(), "job"),
        reasons.first()?
    ))
}
