//! This file checks each waiting job against what the jobs before it leave, on a worker thread of its own.
//!
//! A job is checked again only if its values, the cell or what it follows has changed, so moving one job is quick.

use std::{collections::BTreeSet, sync::Arc};

use super::Jobs;
use crate::{
    deck::WellState,
    messages::{Job, JobId, JobList},
    queue::{ChosenWell, JobCheck, JobStart, Plan, Target},
    supervisor::{
        core::Core,
        events::{Effect, Lane, Work, WorkResult},
    },
};

/// Each run measures new times, which change only the estimates. They reach the jobs that make up this many of the next
/// steps. Otherwise every job of a long list would be planned again after every other.
const MOST_STEPS_RETIMED: usize = 10_000;

#[derive(Default)]
pub struct Checking {
    /// The ticket of the latest work. A result with any other ticket is stale.
    ticket: u64,
    is_under_way: bool,
    pub is_needed: bool,
    /// The target that the jobs are to be checked against, and whether some checks are of an earlier one.
    target: Option<Target>,
    pub are_outdated: bool,
    has_new_times: bool,
}

/// The result of work on the list.
#[derive(Debug)]
pub enum JobWork {
    /// A check for each waiting job, in the list's order.
    Checked(Vec<Arc<JobCheck>>),
    /// The plan of the job whose turn has come, and that plan's shape.
    Planned(JobId, Arc<Plan>, u64),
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

    /// Returns the reason for each approval that the new checks withdraw.
    fn take_checks(&mut self, checks: Vec<Arc<JobCheck>>) -> Vec<&'static str> {
        let (list, mut withdrawn) = (Arc::make_mut(&mut self.list), Vec::new());
        for (job, check) in list.jobs.iter_mut().filter(|job| job.is_waiting()).zip(checks) {
            if let Some(approval) = self.approvals.get(&job.id).filter(|it| !it.covers(check.digest, &check.findings)) {
                // A plan with an error has no digest.
                let sends_other = check.digest.is_some() && !approval.covers(check.digest, &[]);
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
        withdrawn
    }
}

impl Core {
    pub(in crate::supervisor) fn learn_step_times(&mut self, times: &[(i64, f64)]) {
        let checking = &mut self.jobs.checking;
        // Any other change to the cell must still outdate every check.
        checking.aim_at(self.draft.target());
        self.draft.cell_mut().learn_step_times(times);
        checking.target = Some(self.draft.target().clone());
        checking.has_new_times = true;
        checking.start_over();
    }

    /// Begins the work that the list needs. When a job's turn has come, its plan goes before the check of the rest.
    pub(in crate::supervisor) fn work_on_jobs(&mut self) {
        self.jobs.checking.aim_at(self.draft.target());
        let next = self.job_whose_turn_it_is();
        let Jobs { list, checking, left, deck, .. } = &mut self.jobs;
        if checking.is_under_way || (next.is_none() && !checking.is_needed) {
            return;
        }
        if !list.jobs.iter().any(|job| job.is_waiting()) {
            return checking.is_needed = false;
        }
        checking.is_under_way = true;
        let (list, target) = (list.clone(), self.draft.target().clone());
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
        self.effects.push(Effect::Work(Work { lane: Lane::Jobs, ticket: checking.ticket, task }));
    }

    pub(in crate::supervisor) fn take_job_work(&mut self, ticket: u64, work: JobWork, now: std::time::Instant) {
        if ticket != self.jobs.checking.ticket {
            return;
        }
        self.jobs.checking.is_under_way = false;
        match work {
            JobWork::Planned(id, plan, shape) => self.start_job(id, plan, shape, now),
            JobWork::Checked(checks) => {
                let withdrawn = self.jobs.take_checks(checks);
                if !withdrawn.is_empty() {
                    let why = Vec::from_iter(BTreeSet::from_iter(withdrawn.iter().copied())).join(", or ");
                    let jobs = crate::text::count(withdrawn.len(), "job");
                    self.notice = Some(format!("The approval of {jobs} is withdrawn, because {why}."));
                }
            }
        }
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
