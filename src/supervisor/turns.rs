//! This part asks the scheduler who gets the arm, while jobs overlap and the arm is free.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    deck::Place,
    messages::{Activity, Job, JobId, Progress},
    queue::{Plan, RunId},
    schedule::{Choice, Scheduler, Work},
};

/// While a job is being planned, the choice is made again this often, since a rest may end meanwhile.
const WHILE_PLANNING: Duration = Duration::from_millis(200);
/// A job whose plan turned out not to fit is tried again after this time.
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Turns {
    scheduler: Scheduler<JobId>,
    /// The last choice holds until this changes, or until `review_at`.
    chosen_for: Option<Situation>,
    review_at: Option<Instant>,
    starting: Option<Starting>,
    no_start_before: Option<Instant>,
}

/// Each live run with its step and whether it is ready, and each waiting job with the address of its work.
type Situation = (Vec<(RunId, usize, bool)>, Vec<(JobId, usize)>);

/// A job whose turn it is to start.
#[derive(Clone)]
pub struct Starting {
    pub job: Job,
    /// The places that its plan must not choose.
    pub taken_places: Vec<Place>,
}

impl Turns {
    pub fn deadline(&self) -> Option<Instant> {
        self.review_at
    }

    pub fn starting(&self) -> Option<&Starting> {
        self.starting.as_ref()
    }

    pub fn forget_choice(&mut self) {
        (self.chosen_for, self.review_at, self.starting) = (None, None, None);
    }

    /// Returns the job that is to go on now, if there is one. `waiting` are the next jobs, as far as they may overlap.
    pub fn choose(&mut self, runs: &[&Progress], waiting: &[&Job], now: Instant) -> Option<JobId> {
        // A job that broke off with the arm may be holding its sample.
        if let Some(run) = runs.iter().find(|run| run.owes_rest_of_stretch()) {
            return Some(run.job);
        }
        self.no_start_before.take_if(|time| *time <= now);
        let works = works_of(waiting.iter().copied().filter(|_| self.no_start_before.is_none()));
        let situation = Some((
            runs.iter().map(|run| (run.id, run.completed, run.activity == Activity::AwaitingTurn)).collect(),
            works.iter().map(|(job, work)| (*job, std::ptr::from_ref(*work) as usize)).collect(),
        ));
        if self.chosen_for == situation && self.review_at.is_none_or(|time| now < time) {
            return None;
        }
        self.forget_choice();
        match self.ask(runs, &works, now)? {
            Choice::Resume(job) => return Some(job),
            Choice::Wait(seconds) => {
                let time = now + Duration::from_secs_f64(seconds / runs[0].clock_speed).max(Duration::from_millis(1));
                self.review_at = Some(self.no_start_before.map_or(time, |retry| retry.min(time)));
            }
            Choice::Start(start) => {
                let offered = works[0].1.claims.iter().flat_map(|claim| &claim.places);
                let taken_places =
                    offered.filter(|place| !start.places.contains(place)).map(|place| Place::from(&**place));
                self.starting = Some(Starting { job: waiting[0].clone(), taken_places: taken_places.collect() });
                self.review_at = Some(now + WHILE_PLANNING);
            }
        }
        self.chosen_for = situation;
        None
    }

    /// Whether the first waiting job may start now with this plan. If so, its stretches and places are reserved for it.
    pub fn admit(&mut self, plan: &Arc<Plan>, runs: &[&Progress], waiting: &[&Job], now: Instant) -> bool {
        let Some((job, work)) = waiting.first().zip(plan.work(None)) else { return false };
        let work = work.at(&Vec::from_iter(work.claims.iter().map(|claim| claim.places[0].clone())));
        let works = Vec::from_iter([(job.id, &work)].into_iter().chain(works_of(waiting[1..].iter().copied())));
        // The plan can differ a little from the one that was checked, which may tip the choice that looks further ahead.
        for works in [&works[..], &works[..1]] {
            if let Some(Choice::Start(start)) = self.ask(runs, works, now) {
                self.scheduler.begin(start);
                self.forget_choice();
                return true;
            }
        }
        false
    }

    pub fn put_off_start(&mut self, now: Instant) {
        self.no_start_before = Some(now + RETRY_AFTER);
        self.forget_choice();
    }

    fn ask(&mut self, runs: &[&Progress], waiting: &[(JobId, &Work)], now: Instant) -> Option<Choice<JobId>> {
        let left = Vec::from_iter(runs.iter().filter_map(|run| Some((run.job, run.work_left(now)?))));
        self.scheduler.choose(&Vec::from_iter(left.iter().map(|(job, work)| (*job, work))), waiting)
    }
}

fn works_of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Vec<(JobId, &'a Work)> {
    jobs.map_while(|job| Some((job.id, &**job.work()?))).collect()
}
