//! This file follows the jobs that scripts submit. It says which of them may be tried against a permit, and tells each
//! script what has become of its jobs.
//!
//! A permitted job starts by itself when it is first in line. That does not set the list going, so no other job follows
//! it unasked.

use std::{collections::BTreeMap, sync::Arc};

use super::Jobs;
use crate::{
    cell::Cell,
    messages::{
        AlertKind, CellState, Job, JobEdit, JobId, JobList, JobNews, NewJobs, Origin, Peer, Progress, Refusal,
        Submission, Submitted, SubmittedState,
    },
    queue::{Digest, JobDetails, Plan},
    supervisor::{alerts::AlertTracker, approval::Approved, events::Effect, outbox::Outbox, permits::PermitBook},
};

const MOST_OPEN: usize = 100;

/// The submitted jobs that have not ended.
#[derive(Default)]
pub struct Submissions {
    open: BTreeMap<JobId, OpenJob>,
}

struct OpenJob {
    by: Peer,
    /// The content digest of its protocol.
    protocol: Digest,
    /// Why no permit will start the job, once that has been decided. It then needs an operator's approval.
    declined: Option<String>,
    has_been_told: bool,
}

/// What decides, apart from the list, whether a submitted job can start.
pub struct Surroundings<'a> {
    pub permits: &'a PermitBook,
    pub cell: &'a Cell,
    pub state: &'a CellState,
    pub is_at_work: bool,
}

impl Surroundings<'_> {
    /// Says why the cell cannot start the job now.
    fn obstacle_in_cell(&self, job: &Job, list: &JobList) -> Option<Refusal> {
        self.state.admits_tool(list.protocol_of(job).queue.start_tool_in(self.cell), false).err()
    }
}

impl Submissions {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn submit(&mut self, submission: Submission, by: &Peer, jobs: &mut Jobs) -> Result<JobId, Refusal> {
        if self.open.values().filter(|open| open.by.name == by.name).count() >= MOST_OPEN {
            return Err(Refusal::TooManySubmitted { most: MOST_OPEN });
        }
        let (mut protocol, digest) = submission.file.into_parts();
        let values = std::mem::take(&mut protocol.values).into_iter().chain(submission.values).collect();
        let details = JobDetails { sample: submission.sample, values, ..JobDetails::default() };
        let origin = Origin { proposed_by: by.name.to_string(), request: None };
        // A permit covers the whole protocol, so the job has its own set-up and clean-up.
        jobs.add_as_they_are(NewJobs { protocol, origin, jobs: vec![details] })?;
        let id = jobs.last_id();
        jobs.mark_submitted(id, Submitted { by: by.name.clone(), why_it_waits: None });
        self.open.insert(id, OpenJob { by: by.clone(), protocol: digest, declined: None, has_been_told: false });
        Ok(id)
    }

    pub fn retract(&mut self, id: JobId, by: &Peer, jobs: &mut Jobs, out: &mut Outbox) -> Result<(), Refusal> {
        self.open.get(&id).filter(|open| open.by.id == by.id).ok_or(Refusal::JobNotWaiting)?;
        self.remove(id, "Its sender took it back.", &by.name, jobs, out)
    }

    /// Removes a waiting job, records why, and tells its script.
    fn remove(&mut self, id: JobId, why: &str, by: &str, jobs: &mut Jobs, out: &mut Outbox) -> Result<(), Refusal> {
        jobs.edit_and_record(JobEdit::RemoveBecause { jobs: vec![id], why: why.into() }, by, out)?;
        self.tell(id, SubmittedState::Dropped { why: why.into() }, out);
        Ok(())
    }

    /// A script that has gone would not know that the robot moves, so its waiting jobs go too.
    pub fn drop_those_of(&mut self, peer: &Peer, jobs: &mut Jobs, out: &mut Outbox) {
        let own: Vec<JobId> = self.open.iter().filter(|(_, it)| it.by.id == peer.id).map(|(id, _)| *id).collect();
        let why = format!("The connection of {}, which had submitted it, ended.", peer.name);
        own.into_iter().for_each(|id| _ = self.remove(id, &why, "cellpilot", jobs, out));
    }

    /// Checks an operator's edit of the list before it is applied.
    pub fn guard(&mut self, edit: &JobEdit) -> Result<(), Refusal> {
        match edit {
            // A script would take a changed job's success for that of the job which it sent.
            JobEdit::Change(id, _) if let Some(open) = self.open.get(id) => {
                return Err(Refusal::JobIsSubmitted { by: open.by.name.to_string() });
            }
            // An operator who withdraws an approval does not expect a permit to start the job.
            JobEdit::Withdraw(ids) => {
                for (_, open) in self.open.iter_mut().filter(|(id, _)| ids.contains(id)) {
                    open.declined = Some("An operator has withdrawn its approval.".into());
                }
            }
            JobEdit::Change(..)
            | JobEdit::Move { .. }
            | JobEdit::CleanUpNext(_)
            | JobEdit::Hold(..)
            | JobEdit::Remove(_)
            | JobEdit::RemoveBecause { .. }
            | JobEdit::TakeBack(_)
            | JobEdit::Restore(_)
            | JobEdit::UseRegistryPoses(_)
            | JobEdit::UseProtocol { .. } => {}
        }
        Ok(())
    }

    /// Says why a waiting job cannot be tried against a permit now.
    fn obstacle_to_permit(&self, job: &Job, open: &OpenJob, list: &JobList, around: &Surroundings) -> Option<String> {
        let needs_person = |other: &Job| {
            let is_permitted =
                |open: &OpenJob| open.declined.is_none() && around.permits.has_one_for(&open.by.name, other.id);
            !self.open.get(&other.id).is_some_and(is_permitted)
        };
        Some(match &open.declined {
            _ if job.is_held => "An operator is holding it.".into(),
            Some(why) => why.clone(),
            _ if !around.permits.has_one_for(&open.by.name, job.id) => {
                format!("{} has no permit for it, so it waits for an operator's approval.", open.by.name)
            }
            _ if around.is_at_work => return None,
            _ if list.in_line().take_while(|it| it.id != job.id).any(needs_person) => {
                "Other jobs are ahead of it.".into()
            }
            _ => return None,
        })
    }

    /// Whether this job, which is first in line, is to be planned and tried against the permits.
    pub fn may_run_under_permit(&self, job: &Job, list: &JobList, around: &Surroundings) -> bool {
        self.open.get(&job.id).is_some_and(|open| {
            self.obstacle_to_permit(job, open, list, around).is_none() && around.obstacle_in_cell(job, list).is_none()
        })
    }

    /// Uses one run of a permit that covers the job's plan. If none does, the job is left to an operator.
    pub fn use_permit(
        &mut self,
        id: JobId,
        plan: &Arc<Plan>,
        shape: u64,
        permits: &mut PermitBook,
    ) -> Option<Approved> {
        let open = self.open.get(&id)?;
        let approved = permits.approve(&open.by.name, id, open.protocol, plan, shape);
        approved.map_err(|why| self.leave_to_operator(id, &why.to_string())).ok()
    }

    /// Records that no permit will start this job. If that was decided earlier, the first reason is kept.
    pub fn leave_to_operator(&mut self, id: JobId, why: &str) {
        if let Some(open) = self.open.get_mut(&id) {
            open.declined.get_or_insert_with(|| format!("It waits for an operator's approval. {why}"));
        }
    }

    /// Tells the script, if the run is of its job, that the run has begun or ended.
    pub fn tell_of_run(&mut self, run: &Progress, out: &mut Outbox) {
        let digest = run.plan.digest.map(|digest| digest.to_string()).unwrap_or_default();
        let state = match run.ending.clone() {
            None => SubmittedState::Running { run: run.id, digest },
            Some(end) => {
                let (outcome, completed, total) = (end.outcome, run.count().completed, run.count().total);
                SubmittedState::Ended {
                    run: run.id,
                    digest,
                    outcome,
                    completed,
                    total,
                    error: end.error,
                    outputs: run.outputs.clone(),
                }
            }
        };
        self.tell(run.job, state, out);
    }

    /// Tells the scripts why their jobs wait, and drops the jobs that could never be approved.
    pub fn follow(&mut self, jobs: &mut Jobs, around: &Surroundings, alerts: &mut AlertTracker, out: &mut Outbox) {
        if self.open.is_empty() {
            return;
        }
        let list = jobs.list().clone();
        let listed: BTreeMap<_, _> =
            list.jobs.iter().filter(|job| job.submitted.is_some()).map(|job| (job.id, job)).collect();
        for id in self.open.keys().copied().collect::<Vec<_>>() {
            match listed.get(&id) {
                None => self.tell(id, SubmittedState::Dropped { why: "An operator removed it.".into() }, out),
                Some(job) if job.is_waiting() => self.follow_waiting(job, jobs, around, alerts, out),
                Some(_) => {}
            }
        }
    }

    fn follow_waiting(
        &mut self,
        job: &Job,
        jobs: &mut Jobs,
        around: &Surroundings,
        alerts: &mut AlertTracker,
        out: &mut Outbox,
    ) {
        let Some(check) = &job.check else { return };
        let errors = check.errors().take(5).map(ToString::to_string).collect::<Vec<_>>().join(" ");
        if !check.is_sound() {
            let why = if errors.is_empty() { Refusal::NoSteps.to_string() } else { format!("It has errors. {errors}") };
            _ = self.remove(job.id, &why, "cellpilot", jobs, out);
            return;
        }
        let (open, list) = (&self.open[&job.id], jobs.list());
        let needs_person = Some(errors)
            .filter(|errors| !errors.is_empty())
            .or_else(|| self.obstacle_to_permit(job, open, list, around).filter(|_| !job.is_approved || job.is_held));
        let in_cell = around.obstacle_in_cell(job, list).filter(|_| !around.is_at_work);
        let why: Option<Arc<str>> = needs_person.or(in_cell.map(|refusal| refusal.to_string())).map(Into::into);
        let shown = Submitted { by: open.by.name.clone(), why_it_waits: why.clone() };
        if job.submitted.as_deref() != Some(&shown) {
            if let Some(why) = why {
                if !open.has_been_told {
                    let what = format!("{} has submitted {}.", shown.by, list.name_of(job));
                    alerts.raise(AlertKind::NeedsPerson, "A job is waiting", [what, why.to_string()], out);
                }
                self.tell(job.id, SubmittedState::Waiting { why }, out);
            }
            jobs.mark_submitted(job.id, shown);
        }
    }

    fn tell(&mut self, job: JobId, state: SubmittedState, out: &mut Outbox) {
        let Some(open) = self.open.get_mut(&job) else { return };
        open.has_been_told = true;
        let is_last = matches!(state, SubmittedState::Ended { .. } | SubmittedState::Dropped { .. });
        out.push(Effect::TellSubmitter(open.by.id, JobNews { job, link: out.cell_and_link().link, state }));
        if is_last {
            self.open.remove(&job);
        }
    }
}
