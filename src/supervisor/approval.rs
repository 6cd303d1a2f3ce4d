//! This module turns a plan into an approved job, which is the only way to make the robot move.
//!
//! Only this module makes an [`Approved`] plan, only an approved plan makes a [`Goal`], and a robot runs nothing but
//! goals. An [`Approval`] holds what its approver has [`Seen`], and approves a plan only if it contains nothing beyond
//! that. A [`Permit`] makes an approved plan of each plan that it covers, until its runs are used.

use glam::DVec3;
use std::{ops::Range, sync::Arc};

use jiff::Timestamp;

use super::draft::Draft;
use crate::{
    messages::{Consent, JobId, JobSource, Jog, LivePermit, Origin, PermitConsent, Refusal},
    queue::{Coverage, Digest, Finding, NotCovered, Plan},
    steps::{Call, CallError, Sending, Severity, Task},
    text,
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
    pub about: AboutJob,
    pub approved: Approved,
}

/// What the history keeps of a job, beyond its plan. It is the same for every source.
#[derive(Debug, Clone)]
pub struct AboutJob {
    pub id: JobId,
    pub source: JobSource,
    pub origin: Origin,
    pub title: Option<String>,
    pub notes: String,
}

impl AboutJob {
    /// Describes a job that takes its name from its queue, and has no notes.
    pub fn of_queue(id: JobId, source: JobSource, origin: Origin, plan: &Plan) -> Self {
        Self { id, source, origin, title: plan.queue.name.clone(), notes: String::new() }
    }
}

/// What an approver saw: the digest of all that may be sent, and the findings that were on screen.
#[derive(Debug)]
pub struct Seen {
    pub digest: Digest,
    pub findings: Vec<Finding>,
}

impl Seen {
    /// Whether a plan sends just what was seen, and has no finding that was not. A plan with an error has no digest.
    pub fn covers(&self, digest: Option<Digest>, findings: &[Finding]) -> bool {
        digest == Some(self.digest) && findings.iter().all(|finding| finding.is_among(&self.findings))
    }
}

/// The approval of one job. It cannot be cloned, so it allows one run.
#[derive(Debug)]
pub struct Approval {
    seen: Seen,
    by: Approver,
    at: Timestamp,
    is_unattended: bool,
}

impl Approval {
    /// `findings` must be the supervisor's own. A client's copy of a finding could omit that only a person may
    /// acknowledge it.
    pub fn give(seen: Seen, findings: &[Finding], by: Approver, is_unattended: bool) -> Result<Self, Refusal> {
        by.may_acknowledge(findings)?;
        Ok(Self { seen, by, at: Timestamp::now(), is_unattended })
    }

    pub fn seen(&self) -> &Seen {
        &self.seen
    }

    /// Whether the job may run with no operator in control.
    pub fn is_unattended(&self) -> bool {
        self.is_unattended
    }

    /// Uses the approval up. Returns None if it does not cover the plan.
    pub fn apply_to(self, plan: Arc<Plan>, tool_confirmed: bool) -> Option<Approved> {
        self.seen.covers(plan.digest, &plan.findings).then_some(Approved { plan, approval: self, tool_confirmed })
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
        // The journal records the warnings in the consent, so the permit is also refused if one of them has
        // disappeared.
        let example = &coverage.example.findings;
        if findings.len() != example.len() || !(Seen { digest, findings }).covers(Some(coverage.digest), example) {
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
        let seen = Seen { digest, findings: plan.findings.clone() };
        let approval = Approval { seen, by, at: self.at, is_unattended: true };
        Ok(Approved { plan: plan.clone(), approval, tool_confirmed: false })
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
    pub fn approve(&mut self, draft: &Draft, consent: Consent, by: Approver, id: JobId) -> Result<(), Refusal> {
        assert!(draft.is_checked());
        let plan = draft.plan().clone();
        if plan.digest.is_none() {
            return Err(if plan.count(Severity::Error) > 0 { Refusal::HasErrors } else { Refusal::NoSteps });
        }
        let Consent { digest, findings, tool_confirmed, is_unattended, .. } = consent;
        let approval = Approval::give(Seen { digest, findings }, &plan.findings, by, is_unattended)?;
        let approved = approval.apply_to(plan, tool_confirmed).ok_or(Refusal::ChangedWhileApproving)?;
        let source = if draft.plan().continued().is_some() { JobSource::Continuation } else { JobSource::Draft };
        let about = AboutJob::of_queue(id, source, draft.origin().clone(), draft.plan());
        self.waiting = Some(ApprovedJob { about, approved });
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

    /// Updates the job's plan after a change to the cell. The job stays approved if its approver would see no
    /// difference.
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
    approval: Approval,
    tool_confirmed: bool,
}

impl Approved {
    /// Whether the run may go on with no operator in control.
    pub fn is_unattended(&self) -> bool {
        self.approval.is_unattended
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn digest(&self) -> Digest {
        self.approval.seen.digest
    }

    pub fn by(&self) -> &Approver {
        &self.approval.by
    }

    pub fn at(&self) -> Timestamp {
        self.approval.at
    }

    /// Whether the approver vouched that the start tool is fitted.
    pub fn tool_confirmed(&self) -> bool {
        self.tool_confirmed
    }

    /// Makes the goal for these steps. `joints` are the arm's live joints, which decide a declared step's travel time
    /// by the rule that was approved.
    pub fn goal(&self, steps: Range<usize>, joints: Option<&[f64]>, now: Timestamp) -> Result<Goal, CallError> {
        Goal::of(&self.plan, steps, joints, now)
    }

    /// Makes a jog for the `align` step at `step`. `jogged` is the sum of that step's jogs so far, and the approved limit
    /// holds for the new sum.
    pub fn jog(&self, step: usize, jog: Jog, jogged: DVec3, joints: Option<&[f64]>) -> Result<ApprovedJog, Refusal> {
        let (plan, refusal) = (&self.plan, |why: String| Refusal::NoJog { why });
        let limit = plan.steps[step].task.step.jog_limit().ok_or_else(|| refusal("This step allows no jog.".into()))?;
        if !(jog.metres > 0.0 && (jogged + jog.by()).length() <= limit + 1e-9) {
            return Err(refusal(format!("It must stay within {} of where the step began.", text::millimetres(limit))));
        }
        let (cell, tool) = (&plan.target.cell, &plan.steps[step].held.tool);
        let own = cell
            .kind()
            .jog(cell, jog.direction.as_word(), jog.metres)
            .and_then(|raw| plan.target.manual_plan(&raw, tool, joints));
        let own = own.ok_or_else(|| refusal("The cell has no step that jogs.".into()))?;
        let shown =
            plan.steps[..step].iter().rfind(|it| it.task.moves_arm()).map_or(&[][..], |it| &it.preview.contacts);
        let is_new_contact =
            own.steps.iter().flat_map(|it| &it.preview.contacts).any(|contact| !shown.contains(contact));
        match own
            .findings
            .iter()
            .find(|it| it.severity == Severity::Error || (is_new_contact && it.code == "collision"))
        {
            Some(finding) => Err(refusal(finding.message.clone())),
            None => Ok(ApprovedJog(own)),
        }
    }
}

/// One jog that an approved `align` step allows.
pub struct ApprovedJog(Plan);

impl ApprovedJog {
    pub fn task(&self) -> &Arc<Task> {
        &self.0.steps[0].task
    }

    pub fn goal(&self, joints: Option<&[f64]>, now: Timestamp) -> Result<Goal, CallError> {
        Goal::of(&self.0, 0..1, joints, now)
    }
}

/// Some steps of an approved plan for the orchestrator, or one step that cellpilot sends itself.
#[derive(Debug)]
pub struct Goal {
    json: String,
    call: Option<Box<(Call, Arc<Task>)>>,
}

impl Goal {
    fn of(plan: &Plan, steps: Range<usize>, joints: Option<&[f64]>, now: Timestamp) -> Result<Self, CallError> {
        let call = match &plan.steps[steps.clone()] {
            [only] if let Some(server) = only.task.step.server() => {
                assert!(joints.is_some() || !server.needs_joints());
                let call = only.task.step.call(&plan.target.cell, &plan.poses, Sending { joints, now: Some(now) });
                Some((call.expect("a step with a server makes a call")?, only.task.clone()))
            }
            several => {
                assert!(several.iter().all(|step| step.task.step.is_orchestrated()));
                None
            }
        };
        let mut json = plan.goal_json(steps);
        json.calls = call.iter().map(|(call, _)| call.clone()).collect();
        Ok(Self { json: serde_json::to_string(&json).expect("plain data"), call: call.map(Box::new) })
    }

    /// Returns the goal as JSON. An orchestrator is sent this, and the journal records it for every goal.
    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn call(&self) -> Option<&Call> {
        self.call.as_deref().map(|(call, _)| call)
    }

    pub fn is_at_station(&self) -> bool {
        self.call().is_some_and(|call| call.declaration.station.is_some())
    }

    /// The step that makes the call, for the simulator to act out.
    pub fn task(&self) -> Option<&Task> {
        self.call.as_deref().map(|(_, task)| &**task)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warning(row: usize, message: &str, needs_person: bool) -> Finding {
        Finding {
            row: Some(row),
            severity: Severity::Warning,
            code: "test".into(),
            message: message.into(),
            needs_person,
            is_note: false,
            fix: None,
        }
    }

    #[test]
    fn what_was_seen_covers_only_the_same_digest_with_no_other_finding() {
        let (digest, findings) = (Digest::of(&1), vec![warning(1, "Slow.", false)]);
        let seen = Seen { digest, findings: findings.clone() };
        assert!(seen.covers(Some(digest), &findings) && seen.covers(Some(digest), &[]));
        assert!(!seen.covers(Some(Digest::of(&2)), &findings) && !seen.covers(None, &findings));
        assert!(!seen.covers(Some(digest), &[warning(2, "Slow.", false)]));
        assert!(!seen.covers(Some(digest), &[warning(1, "Fast.", false)]));
    }

    #[test]
    fn the_yes_flag_is_refused_even_if_the_clients_copy_of_a_finding_needs_no_person() {
        let give = |is_yes_flag| {
            let seen = Seen { digest: Digest::of(&1), findings: vec![warning(1, "Look.", false)] };
            Approval::give(seen, &[warning(1, "Look.", true)], Approver::person("operator", is_yes_flag), false)
        };
        assert!(matches!(give(true), Err(Refusal::NeedsPerson { .. })));
        assert!(give(false).is_ok());
    }
}
