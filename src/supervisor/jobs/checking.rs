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
        events::{Effect, JobWork, Lane, PlannedJob, Work, WorkResult},
        outbox::Outbox,
        runner::Runner,
        turns::Starting,
    },
    text,
};

/// Each run measures new step times, which change only the estimates. The next jobs are estimated again, until their
/// steps add up to this number.
const MOST_STEPS_RETIMED: usize = 10_000;
/// At most this many jobs are estimated again after a run. Otherwise every job of a long list would be planned again
/// after every run. The first runs improve the estimates most, so this limit does not apply after the 1st, 2nd, 4th,
/// 8th and so on.
const MOST_JOBS_RETIMED: usize = 10;

#[derive(Default)]
pub struct Checking {
    /// The ticket of the latest work. A result with any other ticket is stale.
    ticket: u64,
    under_way: Option<Task>,
    is_needed: bool,
    /// The target that the jobs are to be checked against, and whether some were checked against an earlier target.
    target: Option<Target>,
    pub are_outdated: bool,
    runs_timed: u32,
    jobs_to_retime: usize,
}

#[derive(Clone, Copy)]
enum Task {
    PlanNext,
    CheckAll,
    Retime { jobs: usize },
}

impl Checking {
    /// Drops the work that is under way. It is begun again if it is still needed.
    pub fn drop_work(&mut self) {
        self.ticket += 1;
        match self.under_way.take() {
            Some(Task::Retime { jobs }) => self.jobs_to_retime = self.jobs_to_retime.max(jobs),
            Some(Task::PlanNext | Task::CheckAll) | None => {}
        }
    }

    /// Has every job checked, since something that they depend on has changed.
    pub fn start_over(&mut self) {
        self.drop_work();
        self.is_needed = true;
    }

    /// Whether every job's check is up to date, and no work is under way.
    pub fn is_at_rest(&self) -> bool {
        !self.is_needed && !self.are_outdated && self.under_way.is_none()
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
        self.checking.under_way.is_some()
    }

    /// After a panic the same work would only panic again, so the list waits for its next change.
    pub fn give_up_checking(&mut self) {
        self.checking.drop_work();
        self.checking.jobs_to_retime = 0;
        self.checking.is_needed = false;
        self.checking.are_outdated = true;
    }

    /// Notes that work has finished. Returns false if the list has changed since it began, so that its result is stale.
    pub fn finish_work(&mut self, ticket: u64) -> bool {
        let is_latest = ticket == self.checking.ticket;
        if let Some(Task::CheckAll) = self.checking.under_way.take_if(|_| is_latest) {
            self.checking.is_needed = false;
            self.checking.are_outdated = false;
        }
        is_latest
    }

    /// Stores new checks, each given with its job's index. A job's approval is withdrawn if it does not cover the new
    /// check.
    pub fn take_checks(&mut self, checks: Vec<(usize, Arc<JobCheck>)>, out: &mut Outbox) {
        let mut withdrawn = Vec::new();
        for (index, check) in checks {
            let id = self.list.jobs[index].id;
            let seen = self.approvals.get(&id).map(|approval| approval.seen());
            if let Some(seen) = seen.filter(|seen| !seen.covers(check.digest, &check.findings)) {
                // A plan with an error has no digest.
                let sends_other = check.digest.is_some_and(|digest| digest != seen.digest);
                withdrawn.push(if sends_other {
                    "what would be sent has changed"
                } else {
                    "the checks have a new finding"
                });
                self.approvals.remove(&id);
            }
            let is_approved = self.approvals.contains_key(&id);
            self.list_mut().jobs.change(index, |job| (job.check, job.is_approved) = (Some(check), is_approved));
        }
        // Just after a run broke off, its report is the one thing to read. Each job still says that it needs approval.
        if !(withdrawn.is_empty() || (self.list.halt.is_some() && self.left.is_after_break)) {
            let jobs = text::count(withdrawn.len(), "job");
            let why = Vec::from_iter(BTreeSet::from_iter(withdrawn)).join(", or ");
            out.notify(format!("The approval of {jobs} is withdrawn, because {why}."));
        }
    }

    /// Adds measured step times to the draft's cell. Only the next jobs are then checked again, not the whole list.
    pub fn learn_step_times(&mut self, times: &[(i64, f64)], draft: &mut Draft) {
        // Any other change to the cell must still outdate every check.
        self.checking.aim_at(draft.target());
        draft.cell_mut().learn_step_times(times);
        self.checking.target = Some(draft.target().clone());
        self.checking.runs_timed += 1;
        let jobs = if self.checking.runs_timed.is_power_of_two() { usize::MAX } else { MOST_JOBS_RETIMED };
        self.checking.jobs_to_retime = self.checking.jobs_to_retime.max(jobs);
    }

    /// Begins the work that the list needs. If the turn of a job has come, its plan goes before the check of the rest.
    pub fn begin_work(&mut self, next: Option<Starting>, runner: &Runner, target: &Target, out: &mut Outbox) {
        self.checking.aim_at(target);
        let Self { list, checking, left, deck, .. } = self;
        let task = match checking {
            Checking { under_way: Some(_), .. } => return,
            _ if next.is_some() => Task::PlanNext,
            Checking { is_needed: true, .. } => Task::CheckAll,
            Checking { jobs_to_retime: 0, .. } => return,
            _ => Task::Retime { jobs: std::mem::take(&mut checking.jobs_to_retime) },
        };
        if list.in_line().next().is_none() && !list.jobs.has_passed_held_job() {
            return checking.is_needed = false;
        }
        checking.under_way = Some(task);
        let (list, target, are_outdated) = (list.clone(), target.clone(), checking.are_outdated);
        let start = JobStart { follows: left.clone(), deck: deck.clone(), ..JobStart::default() };
        let live = Vec::from_iter(runner.live_runs().iter().map(|run| run.plan.clone()));
        let joints = runner.cell().live_joints().map(<[f64]>::to_vec);
        let work = move || match (next, task) {
            (Some(Starting { job, taken_places }), _) => {
                let wells = job.check.as_ref().map(|check| check.wells.clone()).unwrap_or_default();
                let plan = list.plan_from(&job, &target, JobStart { wells, taken_places, ..start });
                let is_clear = live.is_empty() || plan.can_take_turns_with(&live, joints.as_deref());
                JobWork::Planned(PlannedJob { id: job.id, shape: plan.shape(), plan: Arc::new(plan), is_clear })
            }
            (None, Task::Retime { jobs }) => JobWork::Checked(retime(&list, &target, jobs)),
            (None, Task::CheckAll | Task::PlanNext) => JobWork::Checked(check_all(&list, &target, start, are_outdated)),
        };
        let task = Box::new(|| WorkResult::Jobs(work()));
        out.push(Effect::Work(Work { lane: Lane::Jobs, ticket: checking.ticket, task }));
    }
}

/// Makes the plans of the next jobs again, each from where its last check began.
fn retime(list: &JobList, target: &Target, most_jobs: usize) -> Vec<(usize, Arc<JobCheck>)> {
    let (mut checks, mut steps) = (Vec::new(), 0);
    for (index, job) in list.jobs.in_line().take(most_jobs) {
        let Some(old) = job.check.as_ref().filter(|check| check.digest.is_some()) else { continue };
        // Which samples and wells a job touches does not depend on time.
        let new = list.plan_of(job, target).job_check();
        checks.push((index, Arc::new(JobCheck { footprint: old.footprint.clone(), ..new })));
        steps += old.steps;
        if steps >= MOST_STEPS_RETIMED {
            break;
        }
    }
    checks
}

/// Returns the checks that are new. Unless all `are_outdated`, a job keeps its check if what it follows is unchanged.
fn check_all(list: &JobList, target: &Target, mut start: JobStart, are_outdated: bool) -> Vec<(usize, Arc<JobCheck>)> {
    let waiting = || list.jobs.iter().enumerate().filter(|(_, job)| job.is_waiting());
    // An approved job keeps its wells, so that a skip or a reorder does not change what the others send.
    let kept_wells =
        |job: &'_ Job| job.check.iter().filter(|_| job.is_approved).flat_map(|it| it.wells.clone()).collect::<Vec<_>>();
    start.reserved_wells = waiting().flat_map(|(_, job)| kept_wells(job)).collect();
    let checks = waiting().filter_map(|(index, job)| {
        let holds = |check: &Arc<JobCheck>| {
            job.rest.is_none() && check.follows == start.follows && check.footprint.fits(&start.deck)
        };
        let check = job.check.clone().filter(|check| !are_outdated && holds(check)).unwrap_or_else(|| {
            let mut wells = kept_wells(job);
            let is_taken = |it: &ChosenWell| {
                let relied_on = job.check.as_ref().map(|check| check.footprint.before.well(&it.rack, it.well));
                relied_on == Some(WellState::Unused) && start.deck.well(&it.rack, it.well) != WellState::Unused
            };
            wells.truncate(wells.iter().position(is_taken).unwrap_or(wells.len()));
            let start = JobStart { wells, ..start.clone() };
            Arc::new(list.plan_from(job, target, start).job_check())
        });
        // A held job does not affect the jobs after it. Nor does a job whose steps cannot all be followed.
        if !job.is_held && check.is_sound() {
            start.follows = check.leaves.clone();
            let (footprint, deck) = (&check.footprint, Arc::make_mut(&mut start.deck));
            match job.rest {
                Some(_) => footprint.leave_parts_on(&footprint.changed_parts(), deck, &target.cell.stations),
                None => footprint.leave_on(deck),
            }
        }
        job.check.as_ref().is_none_or(|old| !Arc::ptr_eq(old, &check)).then_some((index, check))
    });
    checks.collect()
}
