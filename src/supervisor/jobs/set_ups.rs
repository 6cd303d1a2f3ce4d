//! This file keeps a protocol's jobs between its set-up and its clean-up.
//!
//! Jobs that share a protocol's id in the list have at most one set-up and one clean-up.

use std::{ops::RangeInclusive, sync::Arc};

use super::Jobs;
use crate::{
    messages::{Job, JobId, JobList, JobProtocol, Outcome, Refusal},
    queue::{JobDetails, RunId},
    steps::ProtocolPart,
};

fn is_part(job: &Job, protocol: JobId, part: ProtocolPart) -> bool {
    job.protocol == protocol && job.details.part == Some(part)
}

/// The indices to which the job may move among `others`, which are the list's jobs without it.
pub(super) fn room_for(job: &Job, others: &[Job]) -> RangeInclusive<usize> {
    let waiting =
        |part| others.iter().enumerate().filter(move |(_, it)| it.is_waiting() && is_part(it, job.protocol, part));
    let after = |parts: &[ProtocolPart]| {
        parts.iter().flat_map(|part| waiting(*part)).map(|(index, _)| index + 1).max().unwrap_or(0)
    };
    let before = |parts: &[ProtocolPart]| {
        parts.iter().flat_map(|part| waiting(*part)).map(|(index, _)| index).min().unwrap_or(others.len())
    };
    use ProtocolPart::*;
    match job.details.part {
        Some(SetUp) => 0..=before(&[Main, CleanUp]),
        Some(Main) => after(&[SetUp])..=before(&[CleanUp]),
        Some(CleanUp) => after(&[SetUp, Main])..=others.len(),
        None => 0..=others.len(),
    }
}

/// The protocol whose set-up and clean-up these new jobs can share: that of the jobs at the list's end, if it is the same
/// and its clean-up still waits.
pub(super) fn protocol_to_join(list: &JobList, new: &JobProtocol, jobs: &[JobDetails]) -> Option<JobId> {
    let last = list.jobs.back().filter(|job| job.is_waiting() && job.details.part.is_some())?;
    let (old, mut once) = (list.protocol_of(last), jobs.iter().filter(|job| job.runs_once()));
    let is_listed = |details: &JobDetails| {
        let is_it = |job: &Job| job.protocol == last.protocol && *job.details == *details;
        list.jobs.iter().any(|job| is_it(job) && (job.is_waiting() || details.part == Some(ProtocolPart::SetUp)))
    };
    let is_same = old.queue.content_digest() == new.queue.content_digest() && old.origin == new.origin;
    (is_same && jobs.iter().any(|job| !job.runs_once()) && once.all(is_listed)).then_some(last.protocol)
}

impl Jobs {
    /// Says why a job must not start, if its protocol's set-up is not in effect. A held job can be passed over, so the
    /// order alone does not tell.
    pub fn lack_of_set_up(&self, job: &Job) -> Option<String> {
        let protocol = &self.list.protocol_of(job).queue;
        protocol.row_of(ProtocolPart::SetUp).filter(|_| job.details.part == Some(ProtocolPart::Main))?;
        let own = |part| self.list.jobs.iter().find(|it| is_part(it, job.protocol, part));
        let name = self.list.name_of(job);
        if own(ProtocolPart::CleanUp).is_some_and(|it| !it.is_waiting()) {
            return Some(format!(
                "The clean-up of {name} has run. Add a copy of the job, which comes with a new set-up."
            ));
        }
        let undone =
            own(ProtocolPart::SetUp).filter(|it| it.attempt.and_then(|it| it.outcome) != Some(Outcome::Succeeded));
        undone.map(|_| {
            format!(
                "The set-up of {name} has not succeeded. Finish it, or remove it from the list if it is not needed."
            )
        })
    }

    pub fn require_no_clean_up_since(&self, run: RunId) -> Result<(), Refusal> {
        let job = self.list.job_of_run(run).filter(|_| self.list.is_cleaned_up(run));
        job.map_or(Ok(()), |job| Err(Refusal::CleanedUp { name: self.list.name_of(job) }))
    }

    pub(super) fn clean_up_next(&mut self, id: JobId) -> Result<(), Refusal> {
        self.index_of_waiting(id)?;
        self.leave_broken(|_| true);
        let index = self.index_of_waiting(id)?;
        let clean_up =
            Some(self.list.jobs[index].clone()).filter(|job| job.details.part == Some(ProtocolPart::CleanUp));
        let clean_up = clean_up.ok_or(Refusal::JobNotWaiting)?;
        let is_left = |job: &Job| job.is_waiting() && job.protocol == clean_up.protocol && job.id != id;
        let left = self.list.jobs.iter().filter(|job| is_left(job) && !job.details.runs_once());
        let protocol = self.list.protocol_of(&clean_up).clone();
        let details =
            protocol.queue.with_set_up_and_clean_up(left.map(|job| JobDetails::clone(&job.details)).collect());
        let details = details.map_err(|why| Refusal::UnfitJobs { why: why.to_string() })?;
        let group = JobId(self.last_id + 1);
        let added = Vec::from_iter(
            details.into_iter().filter(JobDetails::runs_once).map(|it| Job::new(self.new_id(), group, Arc::new(it))),
        );
        let list = self.list_mut();
        list.protocols.insert(group, protocol);
        list.jobs.edit(|jobs| {
            jobs.retain(|job| job.id != id && !(is_left(job) && job.details.runs_once()));
            jobs.iter_mut().filter(|job| is_left(job)).for_each(|job| job.protocol = group);
            for job in added {
                let room = room_for(&job, jobs);
                jobs.insert(
                    if job.details.part == Some(ProtocolPart::SetUp) { *room.end() } else { *room.start() },
                    job,
                );
            }
            jobs.insert(
                jobs.iter().position(Job::is_waiting).unwrap_or(jobs.len()),
                Job { is_held: false, ..clean_up.clone() },
            );
        });
        Ok(())
    }
}
