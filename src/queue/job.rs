//! A job in the list is a protocol with its own values. This file makes a job's plan, and sums that plan up.
//!
//! Only the summary is kept while a job waits, so a long list does not hold all its steps in memory.

use super::Follows;
use std::{collections::BTreeSet, hash::BuildHasher, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChosenWell, Digest, Finding, Plan, Queue, RunId, Scope, Target, Values};
use crate::{
    deck::{Deck, Fault, Footprint, Place},
    schedule::Work,
    steps::{ProtocolPart, Runs, Severity},
    text,
};

/// The most jobs that may wait, and the most rows that a sheet may have.
pub const MAX_JOBS: usize = 10_000;

/// What sets a job apart from the others of its protocol. A stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobDetails {
    /// The sample's name, which is empty if it has none.
    pub sample: String,
    pub values: Values,
    /// The sheet's other columns, each with its heading.
    pub notes: Vec<(String, String)>,
    /// The part of the protocol that it runs. None stands for all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<ProtocolPart>,
}

impl JobDetails {
    /// Whether it is a set-up or a clean-up, and so for no sample.
    pub fn runs_once(&self) -> bool {
        matches!(self.part, Some(ProtocolPart::SetUp | ProtocolPart::CleanUp))
    }

    /// The name of its sample, or of its part. It is empty if it has neither.
    pub fn name(&self) -> &str {
        match self.part {
            Some(ProtocolPart::SetUp) => "Set-up",
            Some(ProtocolPart::CleanUp) => "Clean-up",
            Some(ProtocolPart::Main) | None => &self.sample,
        }
    }
}

/// The summary of a job's plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobCheck {
    pub follows: Follows,
    pub leaves: Follows,
    pub footprint: Arc<Footprint>,
    pub wells: Vec<ChosenWell>,
    /// This is None if the plan has errors or no steps.
    pub digest: Option<Digest>,
    pub findings: Vec<Finding>,
    pub steps: usize,
    pub seconds: f64,
    /// How many seconds into the job its first question comes, if it asks one.
    pub question_after: Option<f64>,
    /// Whether it waits for a signal, whose time `seconds` leaves out.
    pub waits_for_signal: bool,
    /// Jobs of a protocol share this hash if their steps differ only in values. A value can also choose the steps, as
    /// it does in `disabled` or in a call's `protocol`, and then the steps of one job do not show those of another.
    pub shape: u64,
    /// This is set if the job can overlap with others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<Arc<Work>>,
    /// Why it cannot, as a clause, if it has steps that would allow it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_alone: Option<String>,
    /// The run of which it is the rest, and the number of the step with which that goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continues: Option<(RunId, String)>,
}

/// All that a job's plan depends on, besides its protocol, its values and the cell.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct JobStart {
    pub follows: Follows,
    pub deck: Arc<Deck>,
    /// The wells that it keeps, and those that other jobs keep.
    pub wells: Vec<ChosenWell>,
    pub reserved_wells: Arc<[ChosenWell]>,
    pub taken_places: Vec<Place>,
}

impl JobCheck {
    /// The wells that were chosen for the job, which its values do not tell.
    pub fn wells_in_words(&self) -> Option<String> {
        let wells = text::list(self.wells.iter().map(|chosen| chosen.well));
        (!self.wells.is_empty()).then(|| text::capped(format!("next wells {wells}"), 200))
    }

    pub fn continues_in_words(&self) -> Option<String> {
        self.continues.as_ref().map(|(run, step)| format!("the rest of run {run}, from step {step}"))
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    /// Whether the job can run as it is written: now, or once a person has put the deck and its ledger right.
    pub fn is_sound(&self) -> bool {
        self.steps > 0 && self.errors().all(|error| Fault::CODES.contains(&&*error.code))
    }

    /// The inputs from which the same plan can be made again.
    pub fn start(&self) -> JobStart {
        let (follows, deck) = (self.follows.clone(), self.footprint.before.clone());
        JobStart { follows, deck, wells: self.wells.clone(), ..JobStart::default() }
    }
}

impl Target {
    pub fn job_plan(&self, protocol: &Queue, job: &JobDetails, start: JobStart) -> Plan {
        let JobStart { follows, deck, wells, reserved_wells, taken_places } = start;
        let sample = (!job.sample.is_empty()).then(|| text::capped(job.sample.clone(), 190).into());
        let scope = Scope { follows: Some(follows), sample, wells, reserved_wells, taken_places, ..Scope::default() };
        Plan::new(Arc::new(protocol.of_job(job)), Self { deck, ..self.clone() }, scope)
    }

    /// Makes the plans of several jobs of one protocol, each after the one before it. They are made one at a time.
    pub fn job_plans<'a>(&'a self, protocol: &'a Queue, jobs: &'a [JobDetails]) -> impl Iterator<Item = Plan> + 'a {
        jobs.iter().scan(JobStart { deck: self.deck.clone(), ..JobStart::default() }, move |start, job| {
            let plan = self.job_plan(protocol, job, start.clone());
            start.follows = plan.leaves();
            plan.footprint.leave_on(Arc::make_mut(&mut start.deck));
            Some(plan)
        })
    }
}

impl Plan {
    /// What the next job finds if this plan runs to its end.
    pub fn leaves(&self) -> Follows {
        let (held, before) = (self.held_before(self.steps.len()), self.scope.follows.clone().unwrap_or_default());
        if self.steps.is_empty() {
            return before;
        }
        let mut known = self.final_joints.iter().flatten().cloned().peekable();
        Follows {
            tool: Some(held.tool.to_string()),
            sample: held.sample,
            tip: held.tip,
            joints: known.next_if(|_| !self.final_joints.contains(&None)),
            other_joints: known.collect(),
            is_after_break: before.is_after_break && !self.steps.iter().any(|step| step.task.moves_arm()),
        }
    }

    pub fn job_check(&self) -> JobCheck {
        let question = self.steps.iter().position(|step| matches!(step.task.step.runs(), Runs::AsQuestion(_)));
        JobCheck {
            follows: self.scope.follows.clone().unwrap_or_default(),
            leaves: self.leaves(),
            footprint: self.footprint.clone(),
            wells: self.wells.clone(),
            digest: self.digest,
            // A fix edits the draft. A job is separate from the draft, so its findings offer no fix.
            findings: self.findings.iter().map(|finding| Finding { fix: None, ..finding.clone() }).collect(),
            steps: self.steps.len(),
            seconds: self.seconds(0..self.steps.len()),
            question_after: question
                .map(|step| (self.seconds(0..self.steps.len()) - self.seconds(step..self.steps.len())).max(0.0)),
            waits_for_signal: self.steps.iter().any(|step| matches!(step.task.step.runs(), Runs::AsWaitUntil(_))),
            shape: self.shape(),
            work: self.work(None).map(Arc::new),
            why_alone: self.why_alone().cloned(),
            continues: self.continued().filter(|_| !self.steps.is_empty()).map(|run| (run.id, self.number(0))),
        }
    }

    pub fn shape(&self) -> u64 {
        let written = self.steps.iter().map(|step| match &step.in_repeat {
            Some(inner) => (step.row, &*inner.path, inner.protocol.as_deref(), inner.written.kind_name()),
            None => (step.row, &[][..], None, step.task.kind_name()),
        });
        foldhash::fast::FixedState::default()
            .hash_one((written.collect::<BTreeSet<_>>(), self.continued().map(|run| run.id)))
    }
}
