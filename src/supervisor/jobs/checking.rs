//! This file checks each waiting job against what the jobs before it leave, on a worker thread of its own.
//!
//! A job is checked again only if its values, the cell or what it follows has changed, so moving one job is quick.

use std::{collections::BTreeSet, sync::Arc};

use super::Jobs;
use crate::{
    deck::WellState,
    messages::{Job, JobList},
    queue::{ChosenWell, JobCheck, JobStart, Target},
    supervisor::{
        draft::Draft,
        events::{Effect, JobWork, Lane, Work, WorkResult},
        outbox::Outbox,
    },
    text,
};

/// Each run measures new times, which change only the estimates. They reach the jobs that make up this many of the next
/// steps. Otherwise every job of a long list would be planned again after every other.
const MOST_STEPS_RETIMED: usize = 10_000;

#[derive(Default)]
pub struct Checking {
    /// The ticket of the latest work. A result with any other ticket is stale.
    ticket: u64,
    is_under_way: bool,
    is_needed: bool,
    /// The target that the jobs are to be checked against, and whether some checks are of an earlier one.
    target: Option<Target>,
    pub are_outdated: bool,
    has_new_times: bool,
}

impl Checking {
    /// Drops the work that is under way, since what it was given has changed.
    pub fn start_over(&mut self) {
        self.ticket += 1;
        self.is_under_way = false;
        self.is_needed = true;
    }

    fn aim_at(&mut self, new: &Target) {
        let is_same = self.target.as_ref().is_some_and(|old| {
            Arc::ptr_eq(&old.cell, &new.cell)
                && Arc::ptr_eq(&old.unfinished, &new.unfinished)
                && Arc::ptr_eq(&old.library, &new.library)
        });
        if !is_same {
            self.target = Some(new.clone());
            self.are_outdated = true;
            self.start_over();
        }
    }
}

impl Jobs {
    pub fn is_being_checked(&self) -> bool {
        self.checking.is_under_way
    }

    /// After a panic the same work would only panic again, so the list waits for its next change.
    pub fn give_up_checking(&mut self) {
        self.checking.is_under_way = false;
        self.checking.is_needed = false;
    }

    /// Notes that work has finished. Returns false if the list has changed since it began, so that its result is stale.
    pub fn finish_work(&mut self, ticket: u64) -> bool {
        let is_latest = ticket == self.checking.ticket;
        self.checking.is_under_way &= !is_latest;
        is_latest
    }

    /// Takes in new checks, and withdraws each approval that does not cover its job's.
    pub fn take_checks(&mut self, checks: Vec<Arc<JobCheck>>, out: &mut Outbox) {
        let (list, mut withdrawn) = (Arc::make_mut(&mut self.list), Vec::new());
        for (job, check) in list.jobs.iter_mut().filter(|job| job.is_waiting()).zip(checks) {
            let seen = self.approvals.get(&job.id).map(|approval| approval.seen());
            if let Some(seen) = seen.filter(|seen| !seen.covers(check.digest, &check.findings)) {
                // A plan with an error has no digest.
                let sends_other = check.digest.is_some_and(|digest| digest != seen.digest);
                withdrawn.push(if sends_other {
                    "what would be sent has changed"
                } else {
                    "the checks have a new finding"
                });
                self.approvals.remove(&job.id);
            }
            job.check = Some(check);
        }
        self.checking.is_needed = false;
        self.checking.are_outdated = false;
        self.checking.has_new_times = false;
        self.show_approvals();
        if !withdrawn.is_empty() {
            let jobs = text::count(withdrawn.len(), "job");
            let why = Vec::from_iter(BTreeSet::from_iter(withdrawn)).join(", or ");
            out.notify(format!("The approval of {jobs} is withdrawn, because {why}."));
        }
    }

    /// Has the draft's cell learn how long steps took, in a way that outdates only the checks of the next jobs.
    pub fn learn_step_times(&mut self, times: &[(i64, f64)], draft: &mut Draft) {
        // Any other change to the cell must still outdate every check.
        self.checking.aim_at(draft.target());
        draft.cell_mut().learn_step_times(times);
        self.checking.target = Some(draft.target().clone());
        self.checking.has_new_times = true;
        self.checking.start_over();
    }

    /// Begins the work that the list needs. If the turn of a job has come, its plan goes before the check of the rest.
    pub fn begin_work(&mut self, next: Option<Job>, target: &Target, out: &mut Outbox) {
        self.checking.aim_at(target);
        let Self { list, checking, left, deck, .. } = self;
        if checking.is_under_way || (next.is_none() && !checking.is_needed) {
            return;
        }
        if !list.jobs.iter().any(|job| job.is_waiting()) {
            return checking.is_needed = false;
        }
        checking.is_under_way = true;
        let (list, target) = (list.clone(), target.clone());
        let start = JobStart { follows: left.clone(), deck: deck.clone(), ..JobStart::default() };
        let outdated_steps = match checking {
            Checking { are_outdated: true, .. } => usize::MAX,
            Checking { has_new_times: true, .. } => MOST_STEPS_RETIMED,
            _ => 0,
        };
        let task = move || match next {
            Some(job) => {
                let wells = job.check.as_ref().map(|check| check.wells.clone()).unwrap_or_default();
                let plan = target.job_plan(&list.protocol_of(&job).queue, &job.details, JobStart { wells, ..start });
                let shape = plan.shape();
                JobWork::Planned(job.id, Arc::new(plan), shape)
            }
            None => JobWork::Checked(check_all(&list, &target, start, outdated_steps)),
        };
        let task = Box::new(|| WorkResult::Jobs(task()));
        out.push(Effect::Work(Work { lane: Lane::Jobs, ticket: checking.ticket, task }));
    }
}

/// The jobs that make up the first `outdated_steps` are checked again, even if what they follow is unchanged.
fn check_all(list: &JobList, target: &Target, mut start: JobStart, mut outdated_steps: usize) -> Vec<Arc<JobCheck>> {
    let waiting = list.jobs.iter().filter(|job| job.is_waiting());
    // An approved job keeps its wells, so that a skip or a reorder does not change what the others send.
    let kept_wells =
        |job: &'_ Job| job.check.iter().filter(|_| job.is_approved).flat_map(|it| it.wells.clone()).collect::<Vec<_>>();
    start.reserved_wells = waiting.clone().flat_map(kept_wells).collect();
    let checks = waiting.map(|job| {
        let holds = |check: &Arc<JobCheck>| check.follows == start.follows && check.footprint.fits(&start.deck);
        let check = job.check.clone().filter(|check| outdated_steps == 0 && holds(check)).unwrap_or_else(|| {
            let mut wells = kept_wells(job);
            let is_taken = |it: &ChosenWell| {
                let relied_on = job.check.as_ref().map(|check| check.footprint.before.well(&it.rack, it.well));
                relied_on == Some(WellState::Unused) && start.deck.well(&it.rack, it.well) != WellState::Unused
            };
            wells.truncate(wells.iter().position(is_taken).unwrap_or(wells.len()));
            let start = JobStart { wells, ..start.clone() };
            Arc::new(target.job_plan(&list.protocol_of(job).queue, &job.details, start).job_check())
        });
        outdated_steps = outdated_steps.saturating_sub(check.steps);
        // A job that is held leaves nothing. Nor does one whose steps cannot all be followed.
        if !job.is_held && check.is_sound() {
            start.follows = check.leaves.clone();
            check.footprint.leave_on(Arc::make_mut(&mut start.deck));
        }
        check
    });
    checks.collect()
}
