//! This module turns a plan into an approved job, which is the only way to make the robot move.
//!
//! Only this module makes an [`Approved`] plan, only an approved plan makes a [`Goal`], and a robot runs nothing but
//! goals. The draft's approval holds its plan. A waiting job's [`JobApproval`] holds only the digest and the warnings
//! that were seen, and becomes an approved plan when the job's turn comes, if the plan still has just those. A
//! [`Permit`] makes an approved plan of each plan that it covers, until its runs are used.

use std::{ops::Range, sync::Arc};

use jiff::Timestamp;

use super::draft::Draft;
use crate::{
    messages::{Consent, Job, JobId, LivePermit, Origin, PermitConsent, Refusal, SeenJob},
    queue::{Coverage, Digest, Finding, NotCovered, Plan},
    steps::{Call, CallError, Sending, Severity},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approver {
    /// A person approved, in the window or at a prompt. The string is the name of their account.
    Operator(String),
    YesFlag(String),
    /// `execute_queue` is set to Allow. The string is the gate's reason, which says where that is set.
    Setting(String),
    Permit {
        id: u64,
        given_by: String,
    },
}

impl std::fmt::Display for Approver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Operator(account) => formatter.write_str(account),
            Self::YesFlag(account) => write!(formatter, "{account}, with --yes"),
            Self::Permit { id, given_by } => write!(formatter, "{given_by}, by permit {id}"),
            Self::Setting(reason) => {
                write!(formatter, "the permission of execute_queue ({})", reason.trim_end_matches('.'))
            }
        }
    }
}

impl Approver {
    pub fn person(name: &str, is_yes_flag: bool) -> Self {
        if is_yes_flag { Self::YesFlag(name.into()) } else { Self::Operator(name.into()) }
    }

    fn may_acknowledge(&self, findings: &[Finding]) -> Result<(), Refusal> {
        let beyond = findings.iter().find(|finding| finding.needs_person && matches!(self, Self::YesFlag(_)));
        beyond.map_or(Ok(()), |finding| Err(Refusal::NeedsPerson { finding: finding.to_string() }))
    }
}

/// A job that is about to run.
#[derive(Debug)]
pub struct ApprovedJob {
    pub id: JobId,
    pub origin: Origin,
    pub approved: Approved,
    /// This is None for the draft's job, unless that continues a job of the list.
    pub in_list: Option<ListedJob>,
}

/// What the history keeps of a job of the list, beyond its plan.
#[derive(Debug, Clone)]
pub struct ListedJob {
    pub id: JobId,
    pub title: String,
    pub notes: String,
    /// Whether the run is the rest of the job. That runs as the draft, and not as a turn of the list.
    pub is_continued: bool,
}

/// The approval of one job that waits in the list. It cannot be cloned, so it allows one run.
#[derive(Debug)]
pub struct JobApproval {
    seen: SeenJob,
    by: Approver,
    at: Timestamp,
    pub is_unattended: bool,
}

impl JobApproval {
    /// Approves the job, if its last check is what the approver saw.
    pub fn give(job: &Job, seen: SeenJob, by: Approver, is_unattended: bool) -> Result<Self, Refusal> {
        let approval = Self { seen, by, at: Timestamp::now(), is_unattended };
        let is_as_seen = job.check.as_ref().is_some_and(|check| approval.covers(check.digest, &check.findings));
        if !(is_as_seen && job.is_waiting()) {
            return Err(Refusal::JobsChangedWhileApproving);
        }
        approval.by.may_acknowledge(&approval.seen.findings).map(|()| approval)
    }

    /// Approves a manual control, which is used at once. Its operator stays with it.
    pub fn of_manual_step(seen: SeenJob, by: Approver) -> Self {
        Self { seen, by, at: Timestamp::now(), is_unattended: false }
    }

    /// Whether a plan sends just what was approved, and has no finding that the approver did not see.
    pub fn covers(&self, digest: Option<Digest>, findings: &[Finding]) -> bool {
        digest == Some(self.seen.digest) && findings.iter().all(|finding| finding.is_among(&self.seen.findings))
    }

    /// Uses the approval up. Returns None if it does not cover the plan.
    pub fn apply_to(self, plan: Arc<Plan>, tool_confirmed: bool) -> Option<Approved> {
        let is_covered = self.covers(plan.digest, &plan.findings);
        let Self { seen, by, at, is_unattended } = self;
        is_covered.then_some(Approved { plan, digest: seen.digest, by, at, tool_confirmed, is_unattended })
    }
}

/// An approval given in advance. It cannot be cloned, so it allows no more runs than it says.
pub struct Permit {
    facts: LivePermit,
    coverage: Coverage,
    at: Timestamp,
}

impl Permit {
    /// Gives the permit, if it covers just what the approver saw.
    pub fn give(id: u64, consent: PermitConsent, coverage: Coverage, by: &str) -> Result<Self, Refusal> {
        let PermitConsent { terms, digest, findings } = consent;
        let words = |findings: &[Finding]| findings.iter().map(Finding::to_string).collect::<Vec<_>>();
        if digest != coverage.digest || words(&findings) != words(&coverage.example.findings) {
            return Err(Refusal::PermitChanged);
        }
        let (bounds, runs_left) = (coverage.bounds_in_words(), terms.runs);
        let facts = LivePermit { id, terms, bounds, digest, runs_left, given_by: by.into() };
        Ok(Self { facts, coverage, at: Timestamp::now() })
    }

    pub fn facts(&self) -> &LivePermit {
        &self.facts
    }

    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Uses one of the permit's runs. `protocol` is the content digest of the plan's queue.
    pub fn apply_to(&mut self, protocol: Digest, plan: &Arc<Plan>, shape: u64) -> Result<Approved, NotCovered> {
        self.coverage.covers(protocol, plan, shape)?;
        let digest = plan.digest.ok_or(NotCovered::OtherSteps)?;
        self.facts.runs_left = self.facts.runs_left.checked_sub(1).ok_or(NotCovered::OtherProtocol)?;
        let by = Approver::Permit { id: self.facts.id, given_by: self.facts.given_by.clone() };
        Ok(Approved { plan: plan.clone(), digest, by, at: self.at, tool_confirmed: false, is_unattended: true })
    }
}

/// Holds the draft's job from its approval until its run begins.
#[derive(Default)]
pub struct DraftApproval {
    waiting: Option<ApprovedJob>,
    /// The revision of the draft that the job was made from.
    revision: u64,
}

/// The plan is no longer the one that was approved.
pub struct Withdrawn;

impl DraftApproval {
    pub fn waiting(&self) -> Option<&ApprovedJob> {
        self.waiting.as_ref()
    }

    /// Makes a job of the draft's plan, if that is the plan which the approver saw.
    pub fn approve(&mut self, draft: &Draft, consent: &Consent, by: Approver, id: JobId) -> Result<(), Refusal> {
        assert!(draft.is_checked());
        let plan = draft.plan().clone();
        let digest =
            plan.digest.ok_or(if plan.count(Severity::Error) > 0 { Refusal::HasErrors } else { Refusal::NoSteps })?;
        if digest != consent.digest || !plan.findings.iter().all(|finding| finding.is_among(&consent.findings)) {
            return Err(Refusal::ChangedWhileApproving);
        }
        by.may_acknowledge(&plan.findings)?;
        let Consent { tool_confirmed, is_unattended, .. } = *consent;
        let approved = Approved { plan, digest, by, at: Timestamp::now(), tool_confirmed, is_unattended };
        self.waiting = Some(ApprovedJob { id, origin: draft.origin().clone(), approved, in_list: None });
        self.revision = draft.revision();
        Ok(())
    }

    /// Hands the job over to its run.
    pub fn take(&mut self) -> Option<ApprovedJob> {
        self.waiting.take()
    }

    pub fn withdraw(&mut self) {
        self.waiting = None;
    }

    /// Any change to the draft withdraws the job that was made from it.
    pub fn withdraw_unless_from(&mut self, revision: u64) {
        self.waiting.take_if(|_| self.revision != revision);
    }

    /// Takes the plan as it is after a change to the cell. The job stays if its approver would see no difference.
    pub fn carry_over_to(&mut self, plan: &Arc<Plan>) -> Result<(), Withdrawn> {
        if self.waiting.take_if(|job| !plan.is_equivalent_to(&job.approved.plan)).is_some() {
            return Err(Withdrawn);
        }
        if let Some(job) = &mut self.waiting {
            job.approved.plan = plan.clone();
        }
        Ok(())
    }
}

/// An approved plan. It cannot be cloned, and a run consumes it, so one approval allows one run.
#[derive(Debug)]
pub struct Approved {
    plan: Arc<Plan>,
    digest: Digest,
    by: Approver,
    at: Timestamp,
    tool_confirmed: bool,
    is_unattended: bool,
}

impl Approved {
    /// Whether the run may go on with no operator in control.
    pub fn is_unattended(&self) -> bool {
        self.is_unattended
    }
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn by(&self) -> &Approver {
        &self.by
    }

    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// Whether the approver vouched that the start tool is fitted.
    pub fn tool_confirmed(&self) -> bool {
        self.tool_confirmed
    }

    /// Makes the goal for these steps. `joints` are the arm's live joints, which decide a declared step's travel time
    /// by the rule that was approved.
    pub fn goal(&self, steps: Range<usize>, joints: Option<&[f64]>) -> Result<Goal, CallError> {
        let Plan { target, poses, steps: planned, .. } = &*self.plan;
        let call = match &planned[steps.clone()] {
            [only] if let Some(step) = only.task.step.as_call() => {
                assert!(joints.is_some() || !step.declaration.needs_joints());
                Some(step.call(&target.cell, poses, Sending { joints, now: Some(Timestamp::now()) })?)
            }
            several => {
                assert!(several.iter().all(|step| step.task.step.is_orchestrated()));
                None
            }
        };
        let mut json = self.plan.goal_json(steps);
        json.calls = Vec::from_iter(call.clone());
        Ok(Goal { json: serde_json::to_string(&json).expect("plain data"), call: call.map(Box::new) })
    }
}

/// Some steps of an approved plan for the orchestrator, or one declared step.
#[derive(Debug)]
pub struct Goal {
    json: String,
    call: Option<Box<Call>>,
}

impl Goal {
    /// Returns the goal as JSON. The orchestrator gets this as `full_json`, and the journal records it for every goal.
    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn call(&self) -> Option<&Call> {
        self.call.as_deref()
    }
}
