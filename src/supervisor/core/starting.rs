//! Every run begins in `start_run`, whoever asks. The draft, a manual control, a job of the list and a script's job
//! differ only in where their approval comes from.

use crate::steps::Severity;
use std::{sync::Arc, time::Instant};

use super::{Core, consequences::Event};
use crate::{
    messages::{Consent, Job, JobSource, JobsConsent, ManualStep, Origin, Refusal},
    motion::widest_move,
    queue::{Plan, RunId, describe_row},
    supervisor::{
        approval::{AboutJob, Approval, ApprovedJob, Approver, Seen},
        events::PlannedJob,
        jobs::Surroundings,
        runner::Sharing,
    },
};

/// The joints of an arm at rest vary by fewer degrees or millimetres than this.
const JITTER: f64 = 0.05;

/// Where a job's approval comes from.
enum ApprovedAs<'a> {
    /// The draft has been approved. The rest of an unfinished run is approved as the draft too.
    Draft,
    /// The press of a manual control approves its one step.
    Manual { seen: Seen, by: &'a str },
    /// The job was approved as it waited in the list.
    Listed(&'a Job),
    /// A permit may cover the script's job, whose plan has this shape.
    Permitted(&'a Job, u64),
}

impl Core {
    /// Starts a run of the plan. If the cell does not admit it, no approval and no run of a permit is used up.
    fn start_run(&mut self, plan: Arc<Plan>, approved_as: ApprovedAs, now: Instant) -> Result<RunId, Refusal> {
        let (is_of_list, tool_confirmed) = match approved_as {
            ApprovedAs::Draft => (false, self.approval.waiting().is_some_and(|job| job.approved.tool_confirmed())),
            ApprovedAs::Manual { .. } => (false, false),
            ApprovedAs::Listed(_) => (true, self.jobs.is_tool_confirmed(plan.start_tool())),
            ApprovedAs::Permitted(..) => (true, false),
        };
        let sharing = match approved_as {
            ApprovedAs::Listed(job) if job.rest.is_some() => Sharing::FromTheStart,
            ApprovedAs::Listed(job) if job.may_overlap() => Sharing::AtRests,
            _ => Sharing::Alone,
        };
        let may_join = sharing != Sharing::Alone && plan.rests().is_some() && self.runner.is_arm_free();
        if (self.runner.is_running() && !may_join) || (self.jobs.list().runs_on && !is_of_list) {
            return Err(Refusal::Running);
        }
        plan.continued().map_or(Ok(()), |run| self.jobs.require_no_clean_up_since(run.id))?;
        match self.runner.cell().admits(&plan, tool_confirmed) {
            // Another job may have the first turn, and change the tool or leave the station. Each step is checked as it is sent.
            Err(Refusal::WrongTool { .. } | Refusal::InsideStation { .. }) if sharing == Sharing::FromTheStart => {}
            // The cell can report a new tool just after the result of the change. The run waits a moment for that.
            Err(Refusal::WrongTool { .. } | Refusal::UnknownTool { .. })
                if matches!(approved_as, ApprovedAs::Listed(_)) && self.jobs.knows_tool() => {}
            admitted => admitted?,
        }
        let job = self.use_approval(plan, approved_as, tool_confirmed)?;
        let run = self.runner.start(job, sharing, now);
        self.jobs.run_begins(&run);
        if sharing == Sharing::FromTheStart {
            self.predict_deck();
        }
        self.submissions.tell_of_run(&run, &mut self.out);
        self.react_to(Event::RunBegan);
        Ok(run.id)
    }

    fn use_approval(
        &mut self,
        plan: Arc<Plan>,
        approved_as: ApprovedAs,
        tool_confirmed: bool,
    ) -> Result<ApprovedJob, Refusal> {
        let (job, approved) = match approved_as {
            ApprovedAs::Draft => {
                let mut job = self.approval.take().ok_or(Refusal::NotApproved)?;
                self.draft.forget_agent_change();
                // The rest of one of the list's jobs goes by that job's name.
                if let Some(listed) = self.jobs.job_continued_by(&plan) {
                    job.about = AboutJob { title: listed.title, notes: listed.notes, ..job.about };
                }
                return Ok(job);
            }
            ApprovedAs::Manual { seen, by } => {
                let request = Some(format!("Manual: {}", describe_row(0, &plan).title()));
                let approval = Approval::give(seen, &plan.findings, Approver::person(by, false), false)?;
                let approved = approval.apply_to(plan, tool_confirmed).ok_or(Refusal::ManualStepChanged)?;
                let origin = Origin { proposed_by: by.into(), request };
                let about = AboutJob::of_queue(self.jobs.new_id(), JobSource::Manual, origin, approved.plan());
                return Ok(ApprovedJob { about, approved });
            }
            ApprovedAs::Listed(job) => {
                (job, self.jobs.take_approval(job.id).and_then(|approval| approval.apply_to(plan, tool_confirmed)))
            }
            ApprovedAs::Permitted(job, shape) => {
                (job, self.submissions.use_permit(job.id, &plan, shape, &mut self.permits))
            }
        };
        let list = self.jobs.list();
        let approved = approved.ok_or_else(|| Refusal::JobNotApproved { name: list.name_of(job) })?;
        Ok(ApprovedJob { about: self.jobs.about(job), approved })
    }

    pub(super) fn approve_draft(&mut self, consent: Consent, name: &str, now: Instant) -> Result<(), Refusal> {
        self.require_rest()?;
        let answers_agent = consent.for_prompt.is_some_and(|prompt| self.agent.is_asking_to_run(prompt));
        let by = Approver::person(name, consent.is_yes_flag);
        let is_by_person = !consent.is_yes_flag;
        self.approval.approve(&self.draft, consent, by, self.jobs.new_id())?;
        let plan = self.draft.plan();
        self.runner.acknowledge_notes(plan.findings.iter().filter(|_| is_by_person), &plan.target.cell);
        self.runner.forget_last_run();
        if answers_agent {
            self.run_for_operator(now)?;
        }
        Ok(())
    }

    pub(super) fn approve_jobs(&mut self, consent: JobsConsent, by: &str) -> Result<(), Refusal> {
        let read = foldhash::HashSet::from_iter(consent.jobs.iter().map(|job| job.id).filter(|_| !consent.is_yes_flag));
        self.jobs.approve(consent, by)?;
        let checks = self.jobs.list().jobs.iter().filter(|job| read.contains(&job.id)).flat_map(|job| &job.check);
        self.runner.acknowledge_notes(checks.flat_map(|check| &check.findings), &self.draft.plan().target.cell);
        Ok(())
    }

    pub(super) fn start_draft(&mut self, now: Instant) -> Result<RunId, Refusal> {
        self.require_rest()?;
        let plan = self.approval.waiting().ok_or(Refusal::NotApproved)?.approved.plan().clone();
        self.start_run(plan, ApprovedAs::Draft, now)
    }

    pub(super) fn run_for_operator(&mut self, now: Instant) -> Result<RunId, Refusal> {
        let started = self.start_draft(now);
        self.agent.note_operators_run(&started, &mut self.out);
        started
    }

    pub(super) fn run_then_jobs(&mut self, now: Instant) -> Result<RunId, Refusal> {
        self.jobs.require_approved_job()?;
        let run = self.run_for_operator(now)?;
        // If the run has already ended, it has failed, and no job may follow it.
        if self.runner.is_running() {
            self.run_jobs()?;
        }
        Ok(run)
    }

    /// The plan is made here on the loop, so that no Stop can come between the press and the run. Planning one step is
    /// quick.
    pub(super) fn start_manual(&mut self, manual: ManualStep, by: &str, now: Instant) -> Result<RunId, Refusal> {
        self.require_rest()?;
        let (ManualStep { step, digest, findings, from }, cell) = (manual, self.runner.cell());
        let tool = cell.tool().ok_or(Refusal::ManualNeedsTool)?;
        // Live joints jitter, so a line that is solved from them is never quite the one that the operator saw.
        let sliding = &self.draft.target().cell.sliding;
        let is_there = |from: &&[f64]| {
            cell.live_joints().is_some_and(|live| {
                live.len() == from.len()
                    && from.iter().all(|it| it.is_finite())
                    && widest_move(from, live, sliding) <= JITTER
            })
        };
        let joints = from.as_deref().filter(is_there).or(cell.live_joints());
        let plan = self.draft.target().manual_plan(&step, tool, joints).ok_or(Refusal::NotOneStep)?;
        self.start_run(Arc::new(plan), ApprovedAs::Manual { seen: Seen { digest, findings }, by }, now)
    }

    /// Sets the list going. Its first job starts once it has been planned, and once a live run has succeeded.
    pub(super) fn run_jobs(&mut self) -> Result<(), Refusal> {
        self.jobs.require_every_rest(&self.draft.target().unfinished)?;
        self.jobs.require_approved_job()?;
        match self.runner.progress().filter(|run| run.ending.is_none()) {
            Some(run) if run.stopping => return Err(Refusal::Stopping),
            Some(_) => {}
            None => self.runner.cell().is_settled().and(self.runner.cell().is_free())?,
        }
        self.jobs.run_on();
        Ok(())
    }

    /// The job to start now, if no run is live and the list runs on or a permit may cover that job. It halts the list
    /// if the next job cannot start.
    pub(super) fn job_whose_turn_it_is(&mut self) -> Option<Job> {
        if self.runner.cell().tool().is_some() {
            self.jobs.forget_confirmed_tool();
        }
        if self.runner.is_running() {
            return None;
        }
        if self.jobs.list().runs_on
            && let Some(next) = self.jobs.next()
        {
            let Some(why) = &self.why_list_cannot_go_on(next) else { return Some(next.clone()) };
            self.react_to(Event::NextJobCannotStart { why });
        }
        self.jobs.follow_idle_cell();
        if self.submissions.is_empty() {
            return None;
        }
        self.jobs.next().filter(|job| !job.is_approved && self.may_run_under_permit(job)).cloned()
    }

    pub(super) fn may_run_under_permit(&self, job: &Job) -> bool {
        let (cell, state) = (&self.draft.target().cell, self.runner.cell());
        let around = Surroundings { permits: &self.permits, cell, state, is_at_work: self.is_at_work() };
        self.submissions.may_run_under_permit(job, self.jobs.list(), &around)
    }

    /// Starts the job whose turn it is, now that its plan has been made.
    pub(super) fn start_listed(&mut self, PlannedJob { id, plan, shape, is_clear }: PlannedJob, now: Instant) {
        let next = self.job_whose_turn_it_is().or_else(|| Some(self.job_to_join()?.job));
        let Some(job) = next.filter(|job| job.id == id).and_then(|job| self.jobs.list().get(job.id).cloned()) else {
            return;
        };
        if self.runner.is_running() && job.rest.is_none() && !self.may_join(&job, &plan, is_clear, now) {
            return;
        }
        let error = plan.findings.iter().find(|finding| finding.severity == Severity::Error).map(ToString::to_string);
        let approved_as = if job.is_approved { ApprovedAs::Listed(&job) } else { ApprovedAs::Permitted(&job, shape) };
        let why = &match self.start_run(plan, approved_as, now) {
            Ok(_) => return,
            Err(refusal) if !job.is_approved => return self.submissions.leave_to_operator(id, &refusal.to_string()),
            Err(Refusal::JobNotApproved { name }) if let Some(error) = error => format!("{name} cannot start. {error}"),
            Err(Refusal::JobNotApproved { name }) => {
                format!("{name} has changed or has a new finding, so it needs approval again.")
            }
            Err(refusal) => format!("{} cannot start. {refusal}", self.jobs.list().name_of(&job)),
        };
        self.react_to(Event::NextJobCannotStart { why });
    }
}
