//! The oracle's judgement of the list of jobs, and of the recovery that was approved in advance.

use std::collections::{HashMap, HashSet};

use cellpilot::internals::*;

use super::Oracle;
use crate::invariants::expected::{ExpectedStep, expected_steps};

/// What the operator has allowed the list. A restart forgets it.
#[derive(Default)]
pub struct ListRights {
    approvals: HashMap<JobId, (Vec<ExpectedStep>, Vec<Finding>)>,
    /// The operator has pressed "Run jobs", and nothing that must halt the list has happened since.
    pub may_run: bool,
    pub confirmed_tool: bool,
    /// The jobs whose latest approval is as unattended.
    pub unattended: HashMap<JobId, bool>,
    skips_in_a_row: usize,
    /// The jobs that are waiting and not held, in order, before the present input.
    in_line: Vec<JobId>,
}

/// The jobs for which the robot has been sent a goal. None of them may ever begin again.
pub type Begun = HashSet<JobId>;

impl Oracle {
    fn steps_of_job(&self, list: &JobList, job: &Job) -> Vec<ExpectedStep> {
        let queue = list.protocol_of(job).queue.with_values(job.details.values.clone());
        expected_steps(&queue, &Scope::default(), &self.app.files)
    }

    pub(super) fn list_hears(&mut self, command: &Command, screen: &Snapshot) {
        let list = &screen.jobs;
        match command {
            Command::ApproveJobs(consent) => {
                let is_as_seen = |seen: &SeenJob| {
                    let now = list.get(seen.id).and_then(Job::as_seen);
                    now.is_some_and(|now| {
                        now.digest == seen.digest && now.findings.iter().all(|it| seen.findings.contains(it))
                    })
                };
                if consent.jobs.iter().all(is_as_seen) {
                    for seen in &consent.jobs {
                        let steps = self.steps_of_job(list, list.get(seen.id).unwrap());
                        self.app.list.approvals.insert(seen.id, (steps, seen.findings.clone()));
                        self.app.list.unattended.insert(seen.id, consent.is_unattended);
                    }
                    self.app.list.confirmed_tool |= consent.confirmed_tool.is_some();
                }
            }
            Command::EditJobs(JobEdit::Withdraw(ids)) => self.app.list.approvals.retain(|id, _| !ids.contains(id)),
            Command::RunJobs | Command::RunThenJobs => {
                self.app.list.may_run = true;
                self.app.list.skips_in_a_row = 0;
            }
            Command::Stop | Command::StopAfterJob => self.app.list.may_run = false,
            _ => {}
        }
    }

    /// Returns whether the approver vouched for the tool.
    pub(super) fn job_begins(&mut self, id: JobId, plan: &Plan, steps: &[ExpectedStep]) -> bool {
        self.require(self.app.list.may_run, "the list runs only from the operator's word until something halts it");
        self.require(self.app.list.in_line.first() == Some(&id), "jobs run in the list's order, and none that is held");
        self.require(!self.memory().begun_jobs.contains(&id), "no job begins twice, even across a restart");
        let approval = self.app.list.approvals.remove(&id);
        let is_seen =
            |seen: &[Finding]| plan.findings.iter().all(|new| seen.iter().any(|it| it.message == new.message));
        self.require(
            approval.is_some_and(|(approved, seen)| approved == steps && is_seen(&seen)),
            "a job runs as it was approved, with no finding that its approver did not see",
        );
        self.seen.push(if self.run.as_ref().is_some_and(|run| run.job.is_some()) { "next job" } else { "job" });
        std::mem::take(&mut self.app.list.confirmed_tool)
    }

    pub(super) fn list_hears_of_end(&mut self, outcome: Outcome, was_paused: bool) {
        let list = &mut self.app.list;
        list.skips_in_a_row = if outcome == Outcome::Skipped { list.skips_in_a_row + 1 } else { 0 };
        list.may_run &=
            matches!(outcome, Outcome::Succeeded | Outcome::Skipped) && !was_paused && list.skips_in_a_row < 3;
    }

    pub(super) fn reads_list(&mut self, after: &Snapshot) {
        let list = &after.jobs;
        for job in list.jobs.iter().filter(|job| job.is_approved) {
            let (approval, check) = (self.app.list.approvals.get(&job.id), job.check.as_ref().unwrap());
            let holds = approval.is_some_and(|(steps, seen)| {
                *steps == self.steps_of_job(list, job) && check.findings.iter().all(|it| seen.contains(it))
            });
            self.require(holds && job.is_waiting(), "a job is shown as approved only while its approval holds");
        }
        let running: Vec<_> =
            list.jobs.iter().filter(|job| job.is_running()).map(|job| job.attempt.unwrap().run).collect();
        self.require(
            running.iter().all(|run| after.live_run().is_some_and(|live| live.id == *run)),
            "only a live job is shown running",
        );
        self.require(!list.runs_on || self.app.list.may_run, "the list is shown running only while it may");
        // A list that has halted stays so, whatever is approved later.
        self.app.list.may_run &= list.runs_on;
        self.app.list.in_line =
            list.jobs.iter().filter(|job| job.is_waiting() && !job.is_held).map(|job| job.id).collect();
    }
}

/// Whether a step's rule applies to this error. The dice's steps have rules only for a tag that was not detected.
pub fn rule_applies(step: &ExpectedStep, error: &str) -> bool {
    !step.rule.is_null() && error == "DETECTION_FAILED"
}
