//! The one door to motion. Only this module makes an [`Approved`], and only that makes a [`Goal`].

use super::{Digest, Plan};
use crate::steps::{Call, Severity};
use std::{ops::Range, sync::Arc};

use jiff::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approver {
    /// In the window or at a prompt. Holds the name of the account.
    Operator(String),
    YesFlag(String),
    /// `execute_queue` is set to Allow. Holds the gate's reason, which says where.
    Setting(String),
}

impl std::fmt::Display for Approver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Operator(account) => formatter.write_str(account),
            Self::YesFlag(account) => write!(formatter, "{account}, with --yes"),
            Self::Setting(reason) => {
                write!(formatter, "the permission of execute_queue ({})", reason.trim_end_matches('.'))
            }
        }
    }
}

/// What an approver saw and agreed to.
#[derive(Debug, Clone)]
pub struct Consent {
    pub by: Approver,
    pub digest: Digest,
    pub warnings: usize,
    /// They vouch that the start tool is fitted, where the cell does not know.
    pub tool_confirmed: bool,
    /// The agent's request to run that they saw. Only a yes to it starts the run.
    pub for_prompt: Option<u64>,
}

/// Not `Clone`: a run consumes it, so one approval is one run.
#[derive(Debug)]
pub struct Approved {
    plan: Arc<Plan>,
    consent: Consent,
    at: Timestamp,
}

impl Approved {
    pub fn new(plan: Arc<Plan>, consent: Consent) -> Result<Self, &'static str> {
        match plan.digest {
            None if plan.count(Severity::Error) > 0 => Err("The queue has errors."),
            None => Err("There are no steps to run."),
            Some(digest) if digest != consent.digest || plan.count(Severity::Warning) != consent.warnings => {
                Err("The queue changed while you were approving it. Look at it again.")
            }
            Some(_) => Ok(Self { plan, consent, at: Timestamp::now() }),
        }
    }

    /// The same approval for a plan made afresh, if nothing that was approved has changed.
    pub fn carried_over_to(self, plan: &Arc<Plan>) -> Option<Self> {
        plan.is_equivalent_to(&self.plan).then(|| Self { plan: plan.clone(), ..self })
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn consent(&self) -> &Consent {
        &self.consent
    }

    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// `joints` are the live ones. They decide a declared step's travel time, by the rule that was approved.
    pub fn goal(&self, steps: Range<usize>, joints: Option<&[f64]>) -> Result<Goal, String> {
        let Plan { target, poses, steps: planned, .. } = &*self.plan;
        let call = match &planned[steps.clone()] {
            [only] if let Some(step) = only.task.step.as_call() => {
                assert!(joints.is_some() || !step.declaration.needs_joints());
                Some(step.call(&target.cell, poses, joints)?)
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
    /// The orchestrator's `full_json`, and the journal's record of either kind.
    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn call(&self) -> Option<&Call> {
        self.call.as_deref()
    }
}
