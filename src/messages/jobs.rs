//! These types describe the list of jobs as clients see it, and the changes that they can ask for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, JobId, JobLine, JobRest, Outcome, SeenJob};
use crate::{
    cell::Cell,
    queue::{CannotContinue, Finding, JobDetails, JobStart, Plan, Queue, RunId, Scope, Target, Unfinished},
    steps::{Problem, ProtocolPart},
    text,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct JobList {
    /// The jobs in the order in which they run. Those that have ended stay until they are cleared.
    pub jobs: JobLine,
    /// The protocols of the jobs. Jobs that were added together share one, under the id of the first of them.
    pub protocols: BTreeMap<JobId, Arc<JobProtocol>>,
    /// Whether the next approved job starts when no run is live. Only an operator's `RunJobs` sets this.
    pub runs_on: bool,
    /// Why the list last came to a halt before its end.
    pub halt: Option<String>,
}

/// A job's own copy of its protocol, which later edits of the draft or the file leave alone.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobProtocol {
    pub queue: Queue,
    pub origin: Origin,
}

/// Jobs to add to the end of the list, all of one protocol.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewJobs {
    pub protocol: Queue,
    pub origin: Origin,
    pub jobs: Vec<JobDetails>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum JobEdit {
    /// Gives a waiting job other values, which withdraws its approval.
    Change(JobId, JobDetails),
    /// Moves a waiting job to just before another, or to the end if that is None.
    Move {
        job: JobId,
        before: Option<JobId>,
    },
    Hold(JobId, bool),
    /// Moves a waiting clean-up to the front. Jobs of its protocol that still wait get a new set-up and clean-up, which need
    /// approval.
    CleanUpNext(JobId),
    /// Removes these jobs. It is refused whole if one of them is running.
    Remove(Vec<JobId>),
    /// Does the same, and records why those that had not begun will not run.
    RemoveBecause {
        jobs: Vec<JobId>,
        why: String,
    },
    /// Removes jobs that the sender has just added and will not run. No sample is recorded as not run.
    TakeBack(Vec<JobId>),
    /// Puts back jobs of the latest removal. They need approval again.
    Restore(Vec<JobId>),
    Withdraw(Vec<JobId>),
    /// Has every waiting job use the registry's values for these poses, instead of its protocol's own copy.
    UseRegistryPoses(Vec<String>),
    /// Gives the waiting jobs of a protocol this version of it, which withdraws their approvals.
    UseProtocol {
        of: JobId,
        version: Box<JobProtocol>,
    },
}

/// What an operator saw of some jobs and agreed to. The supervisor approves all of them or none.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobsConsent {
    pub jobs: Vec<SeenJob>,
    /// The operator vouches that this tool is fitted. This counts only while the cell does not know its tool.
    pub confirmed_tool: Option<String>,
    pub is_yes_flag: bool,
    /// The jobs may go on if the connection of the operator in control is lost.
    #[serde(default)]
    pub is_unattended: bool,
    /// The jobs do not overlap, even where their protocol allows it.
    #[serde(default)]
    pub one_at_a_time: bool,
}

impl JobList {
    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(self.jobs.index_of(|job| job.id == id)?)
    }

    /// The jobs that are waiting and not held, in order.
    pub fn in_line(&self) -> impl Iterator<Item = &Job> {
        self.jobs.in_line().map(|(_, job)| job)
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.jobs.iter().filter(|job| job.attempt.is_some_and(|it| it.outcome == Some(outcome))).count()
    }

    /// Says how the jobs have gone, as in "24 jobs: 22 succeeded, 1 skipped, 1 not run."
    pub fn tally(&self) -> String {
        let count = |standing| (self.jobs.iter().filter(|job| job.standing() == standing).count(), standing);
        let waiting = (self.jobs.iter().filter(|job| job.is_waiting()).count(), "not run");
        let counts = ["succeeded", "deviated", "skipped", "stopped", "failed", "unknown"]
            .map(count)
            .into_iter()
            .chain([waiting]);
        let counts = counts.filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
        format!("{}: {}.", text::count(self.jobs.len(), "job"), text::list(counts))
    }

    pub fn protocol_of(&self, job: &Job) -> &Arc<JobProtocol> {
        &self.protocols[&job.protocol]
    }

    /// The job's sample, or else its protocol's name or its id.
    pub fn name_of(&self, job: &Job) -> String {
        let protocol = &self.protocol_of(job).queue;
        let name = match &protocol.name {
            _ if !job.details.name().is_empty() => job.details.name().to_owned(),
            Some(name) if !protocol.is_protocol() => name.clone(),
            _ => format!("Job {}", job.id.0),
        };
        text::capped(name, 120)
    }

    /// The protocols that have a waiting job, leaving out those that scripts have submitted.
    pub fn waiting_protocols(&self) -> BTreeSet<JobId> {
        self.jobs.iter().filter(|job| job.is_waiting() && job.submitted.is_none()).map(|job| job.protocol).collect()
    }

    /// The jobs of this protocol that could take a new version of it. The rest of a run keeps the steps that it began with.
    pub fn not_begun_of(&self, protocol: JobId) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(move |job| {
            job.protocol == protocol && job.is_waiting() && job.rest.is_none() && job.submitted.is_none()
        })
    }

    /// The poses for which a waiting job's own copy differs from the registry's values.
    pub fn outdated_poses(&self, cell: &Cell) -> BTreeSet<&str> {
        let differs = |finding: &Finding| finding.code == "pose-differs";
        let warned = self.jobs.iter().filter(|job| job.is_waiting() && job.submitted.is_none());
        let warned = warned.filter(|job| job.check.as_ref().is_some_and(|check| check.findings.iter().any(differs)));
        let protocols: BTreeSet<JobId> = warned.map(|job| job.protocol).collect();
        let copies = protocols.into_iter().flat_map(|id| &self.protocols[&id].queue.poses);
        let outdated = copies.filter(|(name, copy)| cell.poses.get(*name).is_some_and(|taught| taught != *copy));
        outdated.map(|(name, _)| name.as_str()).collect()
    }

    /// The clean-up that waits for a protocol whose work has begun, while the list is not running.
    pub fn clean_up_to_offer(&self) -> Option<&Job> {
        let last_begun =
            self.jobs.iter().filter(|job| !job.is_waiting()).max_by_key(|job| job.attempt.map(|it| it.run))?;
        let is_its_clean_up = |job: &&Job| {
            job.is_waiting() && job.protocol == last_begun.protocol && job.details.part == Some(ProtocolPart::CleanUp)
        };
        self.jobs.iter().find(is_its_clean_up).filter(|_| !self.runs_on)
    }

    /// The job whose latest run this is.
    pub fn job_of_run(&self, run: RunId) -> Option<&Job> {
        self.jobs.get(self.index_of_run(run)?)
    }

    pub fn index_of_run(&self, run: RunId) -> Option<usize> {
        self.jobs.index_of(|job| {
            job.attempt.into_iter().chain(job.rest.map(|it| it.attempt)).any(|attempt| attempt.run == run)
        })
    }

    /// Whether the rest of this run is in the list.
    pub fn is_in_line_again(&self, run: RunId) -> bool {
        self.job_of_run(run).is_some_and(|job| job.rest.is_some())
    }

    /// Those of these runs that could overlap, and whose jobs are still in the list.
    pub fn overlapped<'a>(&self, unfinished: &'a [Unfinished]) -> Vec<&'a Unfinished> {
        unfinished.iter().filter(|run| run.has_overlapped() && self.job_of_run(run.id).is_some()).collect()
    }

    /// The runs that go on together, as jobs of the list. A single one goes on as the draft instead.
    pub fn broken_together<'a>(&self, unfinished: &'a [Unfinished]) -> Vec<&'a Unfinished> {
        let runs = self.overlapped(unfinished);
        if runs.len() > 1 || runs.iter().any(|run| self.is_in_line_again(run.id)) { runs } else { Vec::new() }
    }

    /// Whether the clean-up of this run's job has been begun since. The rest of a job would find the cell as that has left it,
    /// and the rest of a set-up would have none to follow.
    pub fn is_cleaned_up(&self, run: RunId) -> bool {
        let is_clean_up = |job: &Job| job.details.part == Some(ProtocolPart::CleanUp);
        self.job_of_run(run).filter(|job| !is_clean_up(job)).is_some_and(|job| {
            self.jobs.iter().any(|it| it.protocol == job.protocol && is_clean_up(it) && !it.is_waiting())
        })
    }

    /// Makes the job's plan, as it was last checked.
    pub fn plan_of(&self, job: &Job, target: &Target) -> Plan {
        let start = job.check.as_ref().map(|check| check.start()).unwrap_or_default();
        self.plan_from(job, target, start)
    }

    /// The rest of a run starts from the target's deck, since it runs among the others and not after them.
    pub fn plan_from(&self, job: &Job, target: &Target, start: JobStart) -> Plan {
        let protocol = &self.protocol_of(job).queue;
        let Some(JobRest { attempt, skips }) = job.rest else { return target.job_plan(protocol, &job.details, start) };
        let (own, others): (Vec<_>, Vec<_>) =
            self.overlapped(&target.unfinished).into_iter().partition(|run| run.id == attempt.run);
        let run = own.first().ok_or(CannotContinue::NotUnfinished(attempt.run));
        run.and_then(|run| run.rest_among(&others, skips, target)).unwrap_or_else(|why| {
            let problem = Problem::error("cannot-continue", why.to_string());
            Plan::with_error(Arc::new(protocol.of_job(&job.details)), target.clone(), Scope::default(), problem)
        })
    }
}

/// Where a queue came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub proposed_by: String,
    pub request: Option<String>,
}
