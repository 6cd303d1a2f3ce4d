//! This module keeps the list of jobs: their order, their approvals and their checks.
//!
//! This file holds the list and its edits. `checking` checks each job against what those before it leave, `turns`
//! follows their runs, and `submissions` keeps scripts informed of the jobs that they sent. The list is stored; its
//! approvals are not, so a restart runs nothing.

mod checking;
mod edit_log;
mod rests;
mod set_ups;
mod submissions;
mod turns;
mod versions;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use self::checking::Checking;
pub use self::submissions::{Submissions, Surroundings};
use super::approval::{Approval, Approver, Seen};
use crate::{
    deck::{Deck, DeckPart},
    messages::{Job, JobEdit, JobId, JobList, JobProtocol, JobsConsent, NewJobs, Refusal, SeenJob, Submitted},
    queue::{Follows, JobDetails, MAX_JOBS, RunId},
    steps::ProtocolPart,
};

/// Adding jobs clears away the oldest that have ended, down to this many. The history keeps their runs.
const MOST_ENDED_KEPT: usize = 1000;

pub struct Jobs {
    list: Arc<JobList>,
    approvals: HashMap<JobId, Approval>,
    last_id: u64,
    /// Whether the list has changed in a way that the store must be told of.
    is_unsaved: bool,
    checking: Checking,
    /// What the last run left, or what the live one will leave.
    left: Follows,
    deck: Arc<Deck>,
    /// The tool that an approver vouched for. That lasts until a run begins or the cell names its tool.
    confirmed_tool: Option<String>,
    skips_in_a_row: usize,
    /// The run that `RunJobsAfter` may name. It is the latest run, until something happens that would halt a running
    /// list.
    may_follow: Option<RunId>,
    removed: Vec<edit_log::RemovedJob>,
}

impl Jobs {
    /// `last_id` is the highest id that any job has had.
    pub fn new(list: JobList, last_id: u64) -> Self {
        Self {
            list: Arc::new(list),
            approvals: HashMap::new(),
            last_id,
            is_unsaved: false,
            checking: Checking::default(),
            left: Follows::default(),
            deck: Arc::default(),
            confirmed_tool: None,
            skips_in_a_row: 0,
            may_follow: None,
            removed: Vec::new(),
        }
    }

    pub fn list(&self) -> &Arc<JobList> {
        &self.list
    }

    fn list_mut(&mut self) -> &mut JobList {
        Arc::make_mut(&mut self.list)
    }

    pub fn new_id(&mut self) -> JobId {
        self.last_id += 1;
        JobId(self.last_id)
    }

    pub fn last_id(&self) -> JobId {
        JobId(self.last_id)
    }

    fn mark_submitted(&mut self, id: JobId, submitted: Submitted) {
        _ = self.change_waiting(id, |job| job.submitted = Some(Arc::new(submitted)));
    }

    /// Returns the list and the last id, if they have changed since they were last returned.
    pub fn take_unsaved(&mut self) -> Option<(Arc<JobList>, u64)> {
        std::mem::take(&mut self.is_unsaved).then(|| (self.list.clone(), self.last_id))
    }

    /// Adds all the jobs or none, and returns how many. They wait for their check, and then for an operator's approval.
    pub fn add(&mut self, mut new: NewJobs) -> Result<usize, Refusal> {
        let jobs = new.protocol.with_set_up_and_clean_up(std::mem::take(&mut new.jobs));
        self.add_as_they_are(NewJobs { jobs: jobs.map_err(|why| Refusal::UnfitJobs { why: why.to_string() })?, ..new })
    }

    fn add_as_they_are(&mut self, NewJobs { mut protocol, origin, mut jobs }: NewJobs) -> Result<usize, Refusal> {
        let waiting = self.list.jobs.iter().filter(|job| job.is_waiting()).count();
        if waiting + jobs.iter().filter(|job| !job.runs_once()).count() > MAX_JOBS {
            return Err(Refusal::TooManyJobs);
        }
        protocol.values.clear();
        let protocol = JobProtocol { queue: protocol, origin };
        let joined = set_ups::protocol_to_join(&self.list, &protocol, &jobs);
        jobs.retain(|job| joined.is_none() || !job.runs_once());
        let first = joined.unwrap_or(JobId(self.last_id + 1));
        let jobs: Vec<Job> =
            jobs.into_iter().map(|details| Job::new(self.new_id(), first, Arc::new(details))).collect();
        let count = jobs.len();
        let list = self.list_mut();
        let too_many = (list.jobs.len() - waiting).saturating_sub(MOST_ENDED_KEPT);
        list.jobs.edit(|listed| {
            listed.extract_if(.., |job| !job.is_waiting() && !job.is_running()).take(too_many).for_each(drop);
            let clean_up =
                listed.pop_if(|job| job.protocol == first && job.details.part == Some(ProtocolPart::CleanUp));
            listed.extend(jobs.into_iter().chain(clean_up));
        });
        list.protocols.entry(first).or_insert(Arc::new(protocol));
        self.edited();
        Ok(count)
    }

    pub fn edit(&mut self, edit: JobEdit) -> Result<(), Refusal> {
        if let JobEdit::Change(id, _) | JobEdit::Hold(id, _) | JobEdit::Move { job: id, .. } = &edit
            && self.list.get(*id).is_some_and(|job| job.rest.is_some())
        {
            return Err(Refusal::JobNotWaiting);
        }
        match edit {
            JobEdit::Change(id, details) => {
                // A new name or note changes nothing that is sent.
                let has_new_values = self.list.get(id).is_some_and(|job| job.details.values != details.values);
                self.change_waiting(id, |job| {
                    job.details = Arc::new(JobDetails { part: job.details.part, ..details });
                    job.check.take_if(|_| has_new_values);
                })?;
                if has_new_values {
                    self.approvals.remove(&id);
                }
                self.checking.are_outdated = true;
            }
            JobEdit::Move { job, before } => {
                let from = self.index_of_waiting(job)?;
                let jobs = &self.list.jobs;
                let to = before.map_or(Some(jobs.len()), |before| jobs.iter().position(|job| job.id == before));
                let to = to.ok_or(Refusal::JobNotWaiting)?;
                self.list_mut().jobs.edit(|jobs| {
                    let moved = jobs.remove(from);
                    let room = set_ups::room_for(&moved, jobs);
                    jobs.insert((to - usize::from(from < to)).min(*room.end()).max(*room.start()), moved);
                });
            }
            JobEdit::Hold(id, is_held) => self.change_waiting(id, |job| job.is_held = is_held)?,
            JobEdit::CleanUpNext(id) => self.clean_up_next(id)?,
            JobEdit::Restore(ids) => self.restore(&ids)?,
            JobEdit::Remove(mut ids) | JobEdit::TakeBack(mut ids) | JobEdit::RemoveBecause { jobs: mut ids, .. } => {
                ids.sort();
                let is_named = |job: &Job| ids.binary_search(&job.id).is_ok();
                if self.list.jobs.iter().any(|job| job.is_running() && is_named(job)) {
                    return Err(Refusal::JobNotWaiting);
                }
                self.list_mut().jobs.edit(|jobs| jobs.retain(|job| !is_named(job)));
                ids.iter().for_each(|id| _ = self.approvals.remove(id));
            }
            JobEdit::Withdraw(ids) => ids.iter().for_each(|id| _ = self.approvals.remove(id)),
            JobEdit::UseRegistryPoses(names) => self.use_registry_poses(&names),
            JobEdit::UseProtocol { of, version } => self.use_protocol(of, *version)?,
        }
        self.edited();
        Ok(())
    }

    pub fn approve(&mut self, consent: JobsConsent, name: &str) -> Result<(), Refusal> {
        let by = Approver::person(name, consent.is_yes_flag);
        let jobs: HashMap<JobId, &Job> = self.list.jobs.iter().map(|job| (job.id, job)).collect();
        let approvals = consent.jobs.into_iter().map(|SeenJob { id, digest, findings }| {
            let seen = Seen { digest, findings };
            let check = jobs.get(&id).filter(|job| job.is_waiting()).and_then(|job| job.check.as_ref());
            let check = check.filter(|check| seen.covers(check.digest, &check.findings));
            let findings = &check.ok_or(Refusal::JobsChangedWhileApproving)?.findings;
            Ok((id, Approval::give(seen, findings, by.clone(), consent.is_unattended)?))
        });
        let approvals: Vec<_> = approvals.collect::<Result<_, Refusal>>()?;
        let approved: foldhash::HashSet<JobId> = approvals.iter().map(|(id, _)| *id).collect();
        self.is_unsaved |=
            self.list.jobs.iter().any(|job| approved.contains(&job.id) && job.is_alone != consent.one_at_a_time);
        self.list_mut().jobs.edit(|jobs| {
            jobs.iter_mut()
                .filter(|job| approved.contains(&job.id))
                .for_each(|job| job.is_alone = consent.one_at_a_time)
        });
        self.approvals.extend(approvals);
        self.confirmed_tool = consent.confirmed_tool.or(self.confirmed_tool.take());
        self.list_mut().halt = None;
        self.show_approvals();
        Ok(())
    }

    /// Withdraws the approval of the first job that uses each changed part of the deck, and returns how many were
    /// withdrawn. Later jobs keep theirs, since they find that part as the first job leaves it, whatever the ledger
    /// says now.
    pub fn withdraw_relying_on(&mut self, has_changed: impl Fn(&DeckPart) -> bool) -> usize {
        let (approved, mut passed) = (self.approvals.len(), BTreeSet::new());
        for job in self.list.jobs.iter().filter(|job| job.is_waiting()) {
            let parts = job.check.iter().flat_map(|check| &check.footprint.parts);
            let met: Vec<_> = parts.filter(|part| has_changed(part) && !passed.contains(part)).collect();
            if !met.is_empty() {
                self.approvals.remove(&job.id);
            }
            passed.extend(met.into_iter().filter(|_| !job.is_held));
        }
        self.checking.are_outdated = true;
        self.checking.start_over();
        self.show_approvals();
        approved - self.approvals.len()
    }

    pub fn withdraw_all(&mut self) {
        self.approvals.clear();
        self.show_approvals();
    }

    fn index_of_waiting(&self, id: JobId) -> Result<usize, Refusal> {
        self.list.jobs.index_of(|job| job.id == id && job.is_waiting()).ok_or(Refusal::JobNotWaiting)
    }

    fn change_waiting(&mut self, id: JobId, change: impl FnOnce(&mut Job)) -> Result<(), Refusal> {
        let index = self.index_of_waiting(id)?;
        self.list_mut().jobs.change(index, change);
        Ok(())
    }

    fn edited(&mut self) {
        self.put_rests_first();
        let list = self.list_mut();
        let used: foldhash::HashSet<JobId> = list.jobs.iter().map(|job| job.protocol).collect();
        list.protocols.retain(|id, _| used.contains(id));
        list.halt.take_if(|_| list.jobs.is_empty());
        self.is_unsaved = true;
        self.show_approvals();
        self.checking.start_over();
    }

    fn show_approvals(&mut self) {
        let is_approved = |job: &Job| self.approvals.contains_key(&job.id);
        if self.list.jobs.iter().any(|job| job.is_approved != is_approved(job)) {
            Arc::make_mut(&mut self.list)
                .jobs
                .edit(|jobs| jobs.iter_mut().for_each(|job| job.is_approved = is_approved(job)));
        }
    }
}
