//! This file checks each waiting job against what the jobs before it leave, on a worker thread of its own.
//!
//! A job is checked again only if its values, the cell or what it follows has changed, so moving one job is quick.

use std::sync::Arc;

use super::Jobs;
use crate::{
    messages::{JobId, JobList},
    queue::{Follows, JobCheck, Plan, Target},
    supervisor::{
        core::Core,
        events::{Effect, Lane, Work, WorkResult},
    },
};

#[derive(Default)]
pub struct Checking {
    /// The ticket of the latest work. A result with any other ticket is stale.
    ticket: u64,
    is_under_way: bool,
    pub is_needed: bool,
    /// The target that the jobs are to be checked against, and whether some checks are of an earlier one.
    target: Option<Target>,
    are_outdated: bool,
}

/// The result of work on the list.
#[derive(Debug)]
pub enum JobWork {
    /// A check for each waiting job, in the list's order.
    Checked(Vec<Arc<JobCheck>>),
    /// The plan of the job whose turn has come.
    Planned(JobId, Arc<Plan>),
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

    fn take_checks(&mut self, checks: Vec<Arc<JobCheck>>) -> usize {
        let (list, approved) = (Arc::make_mut(&mut self.list), self.approvals.len());
        for (job, check) in list.jobs.iter_mut().filter(|job| job.is_waiting()).zip(checks) {
            if self.approvals.get(&job.id).is_some_and(|approval| !approval.covers(check.digest, &check.findings)) {
                self.approvals.remove(&job.id);
            }
            job.check = Some(check);
        }
        self.checking.is_needed = false;
        self.checking.are_outdated = false;
        self.show_approvals();
        approved - self.approvals.len()
    }
}

impl Core {
    /// Begins the work that the list needs. When a job's turn has come, its plan goes before the check of the rest.
    pub(in crate::supervisor) fn work_on_jobs(&mut self) {
        self.jobs.checking.aim_at(self.draft.target());
        let next = self.job_whose_turn_it_is();
        let Jobs { list, checking, left, .. } = &mut self.jobs;
        if checking.is_under_way || (next.is_none() && !checking.is_needed) {
            return;
        }
        if !list.jobs.iter().any(|job| job.is_waiting()) {
            return checking.is_needed = false;
        }
        checking.is_under_way = true;
        let (list, target, follows) = (list.clone(), self.draft.target().clone(), left.clone());
        let are_outdated = checking.are_outdated;
        let task = move || match next {
            Some(job) => {
                let plan = target.job_plan(&list.protocol_of(&job).queue, &job.details.values, follows);
                JobWork::Planned(job.id, Arc::new(plan))
            }
            None => JobWork::Checked(check_all(&list, &target, follows, are_outdated)),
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
            JobWork::Planned(id, plan) => self.start_job(id, plan, now),
            JobWork::Checked(checks) => {
                if let withdrawn @ 1.. = self.jobs.take_checks(checks) {
                    let jobs = crate::text::count(withdrawn, "job");
                    let why = "what would be sent has changed, or there is a new finding";
                    self.notice = Some(format!("The approval of {jobs} is withdrawn, because {why}."));
                }
            }
        }
    }
}

fn check_all(list: &JobList, target: &Target, mut follows: Follows, are_outdated: bool) -> Vec<Arc<JobCheck>> {
    let waiting = list.jobs.iter().filter(|job| job.is_waiting());
    let checks = waiting.map(|job| {
        let known = job.check.clone().filter(|check| !are_outdated && check.follows == follows);
        let check = known.unwrap_or_else(|| {
            Arc::new(target.job_plan(&list.protocol_of(job).queue, &job.details.values, follows.clone()).job_check())
        });
        // A job that is held leaves nothing. Nor does one with errors, whose steps cannot all be followed.
        if !job.is_held && check.digest.is_some() {
            follows = check.leaves.clone();
        }
        check
    });
    checks.collect()
}
