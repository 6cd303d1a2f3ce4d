//! This module follows the jobs that scripts submit. It starts one that a permit covers, and tells each script what has
//! become of its jobs.
//!
//! A permitted job starts by itself when it is first in line. That does not set the list going, so no other job follows
//! it unasked.

use std::{collections::BTreeMap, sync::Arc};

use super::{approval::Approved, core::Core, events::Effect};
use crate::{
    messages::{
        Job, JobEdit, JobId, JobNews, NewJobs, Origin, Peer, Progress, Refusal, Submission, Submitted, SubmittedState,
    },
    queue::{Digest, JobDetails, Plan},
};

const MOST_OPEN: usize = 100;

/// The submitted jobs that have not ended.
pub type Submissions = BTreeMap<JobId, OpenJob>;

pub struct OpenJob {
    by: Peer,
    /// The content digest of its protocol.
    protocol: Digest,
    /// Why it is for the operator to approve, once that is settled.
    declined: Option<String>,
    told: Option<SubmittedState>,
}

impl Core {
    pub(super) fn submit(&mut self, submission: Submission, by: &Peer) -> Result<JobId, Refusal> {
        if self.submissions.values().filter(|open| open.by.name == by.name).count() >= MOST_OPEN {
            return Err(Refusal::TooManySubmitted { most: MOST_OPEN });
        }
        let (mut protocol, digest) = submission.file.into_parts();
        let values = std::mem::take(&mut protocol.values).into_iter().chain(submission.values).collect();
        let jobs = vec![JobDetails { sample: submission.sample, values, notes: Vec::new() }];
        self.jobs.add(NewJobs {
            protocol,
            origin: Origin { proposed_by: by.name.to_string(), request: None },
            jobs,
        })?;
        let id = self.jobs.last_id();
        self.jobs.mark_submitted(id, Submitted { by: by.name.clone(), why_it_waits: None });
        self.submissions.insert(id, OpenJob { by: by.clone(), protocol: digest, declined: None, told: None });
        Ok(id)
    }

    pub(super) fn retract(&mut self, id: JobId, by: &Peer) -> Result<(), Refusal> {
        self.submissions.get(&id).filter(|open| open.by.id == by.id).ok_or(Refusal::JobNotWaiting)?;
        self.jobs.edit(JobEdit::Remove(vec![id]))?;
        self.tell_submitter(id, SubmittedState::Dropped { why: "Its sender took it back.".into() });
        Ok(())
    }

    /// A script that has gone would not know that the robot moves, so its waiting jobs go too.
    pub(super) fn drop_submissions_of(&mut self, peer: &Peer) {
        let own: Vec<JobId> =
            self.submissions.iter().filter(|(_, it)| it.by.id == peer.id).map(|(id, _)| *id).collect();
        own.into_iter().for_each(|id| _ = self.retract(id, peer));
    }

    /// A script would take a changed job's success for that of the job which it sent, so no change is allowed. An
    /// operator who withdraws an approval does not expect a permit to start the job.
    pub(super) fn guard_submitted(&mut self, edit: &JobEdit) -> Result<(), Refusal> {
        match edit {
            JobEdit::Change(id, _) if let Some(open) = self.submissions.get(id) => {
                return Err(Refusal::JobIsSubmitted { by: open.by.name.to_string() });
            }
            JobEdit::Withdraw(ids) => {
                for (_, open) in self.submissions.iter_mut().filter(|(id, _)| ids.contains(id)) {
                    open.declined = Some("An operator has withdrawn its approval.".into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Says why a waiting job cannot be tried against a permit now.
    fn obstacle_to_permit(&self, job: &Job, open: &OpenJob) -> Option<String> {
        let list = self.jobs.list();
        let needs_person = |other: &Job| {
            let is_permitted =
                |open: &OpenJob| open.declined.is_none() && self.permits.has_one_for(&open.by.name, other.id);
            !self.submissions.get(&other.id).is_some_and(is_permitted)
        };
        Some(match &open.declined {
            _ if job.is_held => "An operator is holding it.".into(),
            Some(why) => why.clone(),
            _ if !self.permits.has_one_for(&open.by.name, job.id) => {
                format!("{} has no permit for it, so it waits for an operator's approval.", open.by.name)
            }
            _ if self.is_at_work() => return None,
            _ if list.in_line().take_while(|it| it.id != job.id).any(needs_person) => {
                "Other jobs are ahead of it.".into()
            }
            _ => return None,
        })
    }

    /// Says why the cell cannot start the job now.
    fn obstacle_in_cell(&self, job: &Job) -> Option<Refusal> {
        let tool = self.jobs.list().protocol_of(job).queue.start_tool_in(&self.draft.target().cell);
        self.runner.cell().admits_tool(tool, false).err()
    }

    /// Whether this job, which is first in line, is to be planned and tried against the permits.
    pub(super) fn may_run_under_permit(&self, job: &Job) -> bool {
        let is_clear = |open| self.obstacle_to_permit(job, open).is_none() && self.obstacle_in_cell(job).is_none();
        self.submissions.get(&job.id).is_some_and(is_clear)
    }

    pub(super) fn approve_by_permit(&mut self, id: JobId, plan: &Arc<Plan>, shape: u64) -> Option<Approved> {
        let open = self.submissions.get_mut(&id)?;
        let approved = self.runner.cell().admits(plan, false).map_err(|refusal| refusal.to_string()).and_then(|()| {
            self.permits.approve(&open.by.name, id, open.protocol, plan, shape).map_err(|why| why.to_string())
        });
        approved.map_err(|why| open.declined = Some(format!("It waits for an operator's approval. {why}"))).ok()
    }

    pub(super) fn submitted_run_changes(&mut self, run: &Progress) {
        let digest = run.plan.digest.map(|digest| digest.to_string()).unwrap_or_default();
        let state = match run.ending.clone() {
            None => SubmittedState::Running { run: run.id, digest },
            Some(end) => {
                let (outcome, completed, total) = (end.outcome, run.completed, run.total());
                SubmittedState::Ended { run: run.id, digest, outcome, completed, total, error: end.error }
            }
        };
        self.tell_submitter(run.job, state);
    }

    /// Tells the scripts why their jobs wait, and drops the jobs that could never be approved.
    pub(super) fn follow_submissions(&mut self) {
        if self.submissions.is_empty() {
            return;
        }
        let list = self.jobs.list().clone();
        let listed: BTreeMap<_, _> =
            list.jobs.iter().filter(|job| job.submitted.is_some()).map(|job| (job.id, job)).collect();
        for id in self.submissions.keys().copied().collect::<Vec<_>>() {
            match listed.get(&id) {
                None => self.tell_submitter(id, SubmittedState::Dropped { why: "An operator removed it.".into() }),
                Some(job) if job.is_waiting() => self.follow_waiting(job),
                Some(_) => {}
            }
        }
    }

    fn follow_waiting(&mut self, job: &Job) {
        let Some(check) = &job.check else { return };
        let errors = check.errors().take(5).map(ToString::to_string).collect::<Vec<_>>().join(" ");
        if !check.is_sound() {
            let why = if errors.is_empty() { Refusal::NoSteps.to_string() } else { format!("It has errors. {errors}") };
            _ = self.jobs.edit(JobEdit::Remove(vec![job.id]));
            return self.tell_submitter(job.id, SubmittedState::Dropped { why });
        }
        let open = &self.submissions[&job.id];
        let (by, is_first_news) = (open.by.name.clone(), open.told.is_none());
        let needs_person = Some(errors)
            .filter(|errors| !errors.is_empty())
            .or_else(|| self.obstacle_to_permit(job, open).filter(|_| !job.is_approved || job.is_held));
        let in_cell = self.obstacle_in_cell(job).filter(|_| !self.is_at_work());
        let why: Option<Arc<str>> = needs_person.or(in_cell.map(|refusal| refusal.to_string())).map(Into::into);
        let shown = Submitted { by, why_it_waits: why.clone() };
        if job.submitted.as_deref() != Some(&shown) {
            if let Some(why) = why {
                if is_first_news {
                    self.alert_of_waiting_job(job, &shown.by, &why);
                }
                self.tell_submitter(job.id, SubmittedState::Waiting { why });
            }
            self.jobs.mark_submitted(job.id, shown);
        }
    }

    fn tell_submitter(&mut self, job: JobId, state: SubmittedState) {
        let Some(open) = self.submissions.get_mut(&job) else { return };
        open.told = Some(state.clone());
        let (client, is_last) =
            (open.by.id, matches!(state, SubmittedState::Ended { .. } | SubmittedState::Dropped { .. }));
        self.effects
            .push(Effect::TellSubmitter(client, JobNews { job, link: self.draft.target().link.name().into(), state }));
        if is_last {
            self.submissions.remove(&job);
        }
    }
}
