//! A [`Plan`] is a queue that has been expanded and checked for a cell. Making one expands the rows in scope into
//! steps, then checks, previews and times each step. A plan without errors gets a digest of all that would be sent,
//! which is what an approval covers.

mod check;
mod check_deck;
mod check_outputs;
mod check_poses;
mod check_skips;
mod check_tags;
mod deadlines;
mod earlier_steps;
mod expand;
mod finding;
mod forks;
mod overlapped;
mod preview;
mod rests;
mod samples_met;
mod scope;
mod selection;
mod stays;
mod step_preview;
mod timing;
mod unfinished;
mod waits;
mod walk;
mod ways;
mod work;

use self::{
    selection::{Selection, select},
    step_preview::StepPreview,
    walk::{Walked, walk},
};
use std::{fmt, ops::Range, panic::AssertUnwindSafe, sync::Arc};

pub use deadlines::{Deadline, DeadlineKind};
pub use expand::ChosenWell;
pub(super) use expand::Expander;
pub use finding::{Finding, branch_name};
pub use forks::{Branch, Decider, Decision, Fork, MAX_FORKS, Next};
use schemars::JsonSchema;
pub use scope::{Continuation, Follows, Scope};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest as _, Sha256};
pub use unfinished::{CannotContinue, Unfinished, WaitClock};
pub use waits::CountsFrom;
pub use work::{Offset, UnderWay};

use self::{
    check::Checker,
    expand::{Dropped, InRepeat, Visit},
    finding::Findings,
    rests::{Rests, WhyAlone},
};
use super::{
    Library, Queue, Row,
    protocol::{Filled, fill},
};
use crate::{
    cell::{Cell, Poses, QuickMap},
    deck::{Deck, Footprint, Handling, Place},
    panics,
    project::{Declaration, Dispatch},
    steps::{Call, HeldItems, OnFailure, PartRole, Problem, Sending, Severity, Task, Within},
};

/// For a plan with fewer steps, a second core would cost more time than it saves.
const MANY_STEPS: usize = 5000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Link {
    Simulator,
    Ros {
        domain: String,
        action: String,
        /// What follows `--ros-args`. A namespace or a remapping decides which server a name stands for.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        arguments: Vec<String>,
    },
}

impl Link {
    /// The name of the link to a real robot.
    pub const ROS: &str = "ros";

    pub fn in_words(&self) -> &'static str {
        if *self == Self::Simulator { "the simulator" } else { "the real robot" }
    }

    pub fn name(&self) -> &'static str {
        if *self == Self::Simulator { "simulator" } else { Self::ROS }
    }
}

/// Where a plan will run.
#[derive(Debug, Clone)]
pub struct Target {
    pub cell: Arc<Cell>,
    pub link: Link,
    pub dispatch: Dispatch,
    /// The runs on this cell and link that broke off, oldest first.
    pub unfinished: Arc<[Unfinished]>,
    /// The saved queues that a step can call.
    pub library: Arc<Library>,
    /// Where the samples are and which wells are used, as the plan begins.
    pub deck: Arc<Deck>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Digest(
    #[serde(with = "InHex")]
    #[schemars(with = "String")]
    [u8; 32],
);

serde_with::serde_conv!(InHex, [u8; 32], hex::encode, |text: String| <[u8; 32] as hex::FromHex>::from_hex(text));

impl Digest {
    pub fn of(content: &impl Serialize) -> Self {
        Self(Sha256::digest(serde_json::to_vec(content).expect("plain data")).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&hex::encode(self.0))
    }
}

#[derive(Debug, Clone)]
pub struct PlannedStep {
    /// An index into the queue's rows.
    pub row: usize,
    /// Its place among the steps that the row expands to.
    pub offset: usize,
    pub task: Arc<Task>,
    /// These two repeat what the task says, so that a pass over a long plan need not visit every task.
    is_broken: bool,
    runs_in_app: bool,
    /// It goes to the cell in one goal with the step after it.
    pub joins_next: bool,
    /// The step's role, if it is a part of the step that was written.
    pub role: Option<&'static PartRole>,
    pub in_repeat: Option<InRepeat>,
    pub on_failure: Option<Arc<OnFailure>>,
    pub deadline: Option<Arc<Within>>,
    /// The pick or the place that it is a part of.
    pub visit: Option<Arc<Visit>>,
    /// The branches that follow, if it is a test.
    pub fork: Option<Box<Fork>>,
    /// The branches of the `if` steps around it, from the outermost. True stands for `then`.
    pub within: Option<Arc<[bool]>>,
    pub next: Next,
    /// For a test, whether the rest of the plan takes longer if it holds.
    pub is_longer_if_holds: bool,
    /// It begins one of several picks, which runs only if a branch has put the sample at its place.
    is_where_sample_is: bool,
    /// A parameter names the place from which it takes a sample, if it takes one.
    takes_by_parameter: bool,
    pub counts_from: CountsFrom,
    /// What is on the wrist as the step begins.
    pub held: HeldItems,
    /// What the step does to the deck.
    pub handlings: Box<[Handling]>,
    pub seconds: f64,
    /// Whether `seconds` is what it took last time, and not an estimate.
    pub is_measured: bool,
    /// The key under which the step's measured time is kept. It depends on this step, the one before it, and the poses
    /// that it goes between.
    pub timing_key: Option<i64>,
    pub preview: Arc<StepPreview>,
}

impl PlannedStep {
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }
}

#[derive(Debug)]
pub struct Plan {
    pub queue: Arc<Queue>,
    /// The queue's rows with its parameters filled in. They are the queue's own rows wherever nothing was filled in.
    pub rows: Arc<[Arc<Row>]>,
    pub target: Target,
    pub scope: Scope,
    pub steps: Vec<PlannedStep>,
    pub poses: Poses,
    /// The findings, in the order of the rows.
    pub findings: Vec<Finding>,
    /// The digest, which is None if the plan has errors or no steps.
    pub digest: Option<Digest>,
    /// The declarations of the servers that the plan calls, each once.
    pub declared: Vec<Arc<Declaration>>,
    /// The wells of the queue's steps that ask for the next one, in order.
    pub wells: Vec<ChosenWell>,
    /// The places that were chosen for the steps that name a whole station or no place, in order.
    pub places: Vec<Place>,
    /// The branches that lead to the first step.
    pub earlier_decisions: Vec<Decision>,
    pub footprint: Arc<Footprint>,
    /// The deadlines, in the order of their steps.
    pub deadlines: Vec<Deadline>,
    deadline_origins: foldhash::HashSet<usize>,
    rests: Option<Result<Rests, WhyAlone>>,
    final_held: HeldItems,
    /// Where the arm may end. None stands for a place that is not known.
    pub(super) final_joints: Vec<Option<Vec<f64>>>,
    /// Steps that are disabled in some round of a repeat, each with its row.
    pub(super) dropped: Vec<(usize, Dropped)>,
    /// A hash that is equal for queues whose rows expand to the same steps, whatever the scope.
    pub(super) queue_key: i64,
}

/// The form of a goal's `full_json`, which is also the site's queue format.
#[derive(Serialize)]
pub struct GoalJson<'a> {
    /// Only an orchestrator is told which tool to expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_gripper: Option<&'a str>,
    poses: QuickMap<&'a str, &'a [f64]>,
    tasks: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_name: Option<&'a str>,
    /// A call for each declared step among the tasks. The orchestrator is never sent a declared step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
}

impl Plan {
    /// A panic in a check gives a plan with an error. Otherwise a stored draft could crash cellpilot at every start.
    pub fn new(queue: Arc<Queue>, target: Target, scope: Scope) -> Self {
        let check = AssertUnwindSafe(|| Self::checked(queue.clone(), target.clone(), scope.clone()));
        panics::survive(check).unwrap_or_else(|cause| {
            tracing::error!("a queue could not be checked: {cause}");
            let message = format!("cellpilot could not check this queue, because of an error of its own: {cause}.");
            Self::with_error(queue, target, scope, Problem::error("internal-error", message))
        })
    }

    /// A plan with no steps, and this one finding.
    pub fn with_error(queue: Arc<Queue>, target: Target, scope: Scope, problem: Problem) -> Self {
        let mut findings = Findings::new(&queue, &queue.rows);
        findings.add(None, &mut vec![problem]);
        Self {
            findings: findings.finish(),
            rows: queue.rows.as_slice().into(),
            final_held: HeldItems::with_tool(&queue.start_tool),
            final_joints: Vec::new(),
            queue,
            target,
            scope,
            steps: Vec::new(),
            poses: Poses::default(),
            digest: None,
            declared: Vec::new(),
            wells: Vec::new(),
            places: Vec::new(),
            earlier_decisions: Vec::new(),
            footprint: Arc::default(),
            deadlines: Vec::new(),
            deadline_origins: Default::default(),
            rests: None,
            dropped: Vec::new(),
            queue_key: 0,
        }
    }

    fn checked(queue: Arc<Queue>, target: Target, scope: Scope) -> Self {
        let cell = target.cell.clone();
        let Filled { rows, problems, unfilled } = fill(&queue, &queue.values, &cell, &target.library);
        let rows = Arc::<[_]>::from(rows);
        let mut findings = Findings::new(&queue, &rows);
        problems.into_iter().for_each(|(row, problem)| findings.add(row, &mut vec![problem]));
        findings.unfilled = unfilled;
        let mut checker = Checker::new(&cell, &queue);
        if !queue.rows.is_empty() {
            checker.start_tool();
            checker.problems.extend(queue.misspelt_keys());
            findings.add(None, &mut checker.problems);
        }
        let selection = select(&queue, &rows, &target, &scope, &mut findings);
        let Walked { steps, declared, has_links, final_held, final_joints } =
            walk(&selection, &target, &scope, &mut checker, &mut findings);
        let Selection { candidates, wells, places, decisions, dropped, queue_key, .. } = selection;
        let poses = checker.poses.used;

        let mut plan = Self {
            queue: queue.clone(),
            rows: rows.clone(),
            target,
            scope,
            steps,
            poses,
            findings: Vec::new(),
            declared,
            digest: None,
            wells,
            places,
            earlier_decisions: decisions,
            footprint: Arc::default(),
            deadlines: Vec::new(),
            deadline_origins: Default::default(),
            rests: None,
            final_held,
            final_joints,
            dropped,
            queue_key,
        };
        if has_links {
            // A step that could not be read may hold a mark or give an output, so no later step is blamed for lacking one.
            let readable = plan.steps.iter().take_while(|step| !step.is_broken()).count();
            plan.link_waits(candidates.iter().map(|it| &it.since), readable, &mut findings);
            plan.check_outputs(candidates.iter().map(|it| &it.since), readable, &mut findings);
            plan.link_deadlines(candidates.iter().map(|it| &it.deadline_since), readable, &mut findings);
        }
        plan.check_skips(&mut findings);
        plan.name_sample();
        let can_be_sent = !findings.has_error() && !plan.steps.is_empty();
        let mut check_deck = || plan.check_deck(&mut findings);
        let hash = || {
            drop(candidates);
            can_be_sent.then(|| plan.hash())
        };
        let (timings, (footprint, digest)) = if plan.steps.len() < MANY_STEPS {
            (plan.timings(), (check_deck(), hash()))
        } else {
            rayon::join(|| plan.timings(), || rayon::join(check_deck, hash))
        };
        plan.set_times(timings);
        plan.check_deadlines(&mut findings);
        plan.footprint = Arc::new(footprint);
        plan.check_samples_met(&mut findings);
        if !plan.scope.is_manual {
            findings.add(None, &mut plan.repetitions());
        }
        plan.findings = findings.finish();
        plan.digest = digest.filter(|_| plan.count(Severity::Error) == 0);
        plan.rests = plan.find_rests();
        plan
    }

    /// Where a place is chosen among a station's, the digest covers all of them and not the choice. So an approval holds
    /// whichever is free when the job's turn comes.
    fn hash(&self) -> Digest {
        let Target { cell, link, dispatch, .. } = &self.target;
        let has_rule = |(_, step): &(usize, &PlannedStep)| {
            step.on_failure.is_some() || step.fork.is_some() || step.counts_from != CountsFrom::default()
        };
        let with_rules = self.steps.iter().enumerate().filter(has_rule);
        let rules = Vec::from_iter(with_rules.map(|(index, it)| (index, &it.on_failure, &it.counts_from, &it.fork)));
        let among = |step: usize| {
            self.steps[step].visit.as_ref().and_then(|it| Some((step, it.takes, it.among.as_ref()?.content)))
        };
        let chosen = Vec::from_iter((0..self.steps.len()).filter_map(among));
        // A step at a station sends the index of the place that was chosen.
        let at_chosen = |step: &usize| {
            self.steps[*step].task.step.as_call().and_then(|it| it.place.as_ref()).is_some_and(|it| it.is_chosen)
        };
        let at_stations =
            Vec::from_iter((0..self.steps.len()).filter(at_chosen).map(|step| (step, &self.steps[step].task.json)));
        let fixed = (0..self.steps.len()).filter(|step| among(*step).is_none() && !at_chosen(step));
        let goal = self.goal_json_of(0, fixed, self.poses.iter());
        let devices =
            (&cell.arm_settings, &cell.gripper, Vec::from_iter(self.declared.iter().filter(|_| !chosen.is_empty())));
        Digest::of(&(
            &cell.name,
            &cell.joints,
            &cell.tools,
            link,
            dispatch,
            goal,
            (rules, &self.deadlines),
            (chosen, at_stations),
            devices,
        ))
    }

    /// Whether an approver would see no difference between the two plans.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.digest == other.digest && self.places == other.places && self.findings == other.findings
    }

    pub fn goal_json(&self, steps: Range<usize>) -> GoalJson<'_> {
        let used = self.steps[steps.clone()].iter().flat_map(|step| step.task.pose_names());
        self.goal_json_of(steps.start, steps, used.filter_map(|name| self.poses.get_key_value(name)))
    }

    fn goal_json_of<'a>(
        &'a self,
        first: usize,
        steps: impl Iterator<Item = usize>,
        poses: impl Iterator<Item = (&'a String, &'a Vec<f64>)>,
    ) -> GoalJson<'a> {
        let mut calls = Vec::new();
        let task = |step: usize| {
            calls.extend(self.call(step, None));
            &*self.steps[step].task.json
        };
        GoalJson {
            start_gripper: self.target.cell.kind().orchestrator().map(|_| &*self.held_before(first).tool),
            poses: poses.map(|(name, values)| (name.as_str(), values.as_slice())).collect(),
            tasks: steps.map(task).collect(),
            run_name: self.queue.name.as_deref(),
            calls,
        }
    }

    /// The steps that go to the cell in the goal that begins with `first`.
    pub fn goal_from(&self, first: usize) -> Range<usize> {
        let rest = self.steps[first..].iter();
        let count = match self.target.dispatch {
            Dispatch::Step => 1 + rest.take_while(|step| step.joins_next).count(),
            // A step with `on_failure` goes alone, so that a failed goal can only be that step's.
            Dispatch::Batch => {
                let joins = |(nth, step): &(usize, &PlannedStep)| {
                    let awaits_refill = matches!(step.handlings[..], [Handling::AwaitsRefill { .. }, ..]);
                    let follows_on = || {
                        let is_timed = step.deadline.is_some() || self.starts_deadline(first + nth - 1);
                        !awaits_refill && !is_timed && self.step_after(first..first + nth) == first + nth
                    };
                    step.task.step.is_orchestrated() && step.on_failure.is_none() && (*nth == 0 || follows_on())
                };
                rest.enumerate().take_while(joins).count().max(1)
            }
        };
        first..first + count
    }

    /// The call that this step makes, if it is a declared step. `start` is the live joints, once the step
    /// is being sent.
    pub fn call(&self, step: usize, start: Option<&[f64]>) -> Option<Call> {
        self.steps[step].task.step.call(&self.target.cell, &self.poses, Sending { joints: start, now: None })?.ok()
    }

    /// Whether the row has steps within it that have numbers of their own.
    pub fn has_inner_steps(&self, row: usize) -> bool {
        let has_several = || self.steps[self.steps_of(row)].iter().any(|step| step.offset > 0);
        self.rows[row].expands() && (self.rows[row].holds_steps() || has_several())
    }

    /// Whether a parameter was filled into this step's row.
    pub(super) fn has_parameter(&self, step: usize) -> bool {
        let row = self.steps[step].row;
        !Arc::ptr_eq(&self.rows[row], &self.queue.rows[row])
    }

    /// What is on the wrist as this step begins. If `step` is one past the last, it is what is held at the end.
    pub fn held_before(&self, step: usize) -> &HeldItems {
        self.steps.get(step).map_or(&self.final_held, |step| &step.held)
    }

    pub fn start_tool(&self) -> &str {
        &self.held_before(0).tool
    }

    /// A clause that names the start tool, to follow a description of the plan. It is empty in a cell without tools.
    pub fn starting_with(&self) -> String {
        let has_tools = self.target.cell.has_tools();
        if has_tools { format!(", starting with the tool {}", self.start_tool()) } else { String::new() }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The step of this row and offset, if it is in the plan.
    pub fn step_at(&self, place: (usize, usize)) -> Option<usize> {
        self.steps.binary_search_by_key(&place, |step| (step.row, step.offset)).ok()
    }

    pub fn steps_of(&self, row: usize) -> Range<usize> {
        self.steps.partition_point(|step| step.row < row)..self.steps.partition_point(|step| step.row <= row)
    }

    pub fn findings_of(&self, row: Option<usize>) -> &[Finding] {
        let number = row.map(|row| row + 1);
        let first = self.findings.partition_point(|finding| finding.row < number);
        &self.findings[first..self.findings.partition_point(|finding| finding.row <= number)]
    }

    /// The number that the operator sees: "3", or "3.2" within a row that expands.
    pub fn number(&self, step: usize) -> String {
        let PlannedStep { row, offset, .. } = self.steps[step];
        if self.has_inner_steps(row) { format!("{}.{}", row + 1, offset + 1) } else { (row + 1).to_string() }
    }

    /// The same scope, begun at one of this plan's steps.
    pub fn scope_from(&self, step: usize) -> Option<Scope> {
        let step = self.steps.get(step)?;
        let start = Scope::starting_at(&self.queue.rows[step.row], step.offset);
        Some(Scope { only: self.scope.only.clone(), is_one_step: self.scope.is_one_step, ..start })
    }
}
