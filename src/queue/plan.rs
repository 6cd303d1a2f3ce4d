//! What a queue comes to in a cell: its expanded steps, pose values, findings and digest.

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
    ops::Range,
    sync::Arc,
};

use serde::Serialize;
use serde_json::value::RawValue;
use sha2::{Digest as _, Sha256};

use super::{
    Call, Edit, Estimator, Finding, Hand, MAX_STEPS, Motion, Queue, RawStep, RowId, Severity, Step, Task,
    check::Checker,
    expand::{Expanded, Expander},
    finding::{Problem, Remedy},
    preview::{Previewer, StepPreview},
};
use crate::{
    cell::{Cell, Poses},
    project::{Declaration, Dispatch},
};

/// Nobody reads more, and a repeat can raise the same few a hundred thousand times.
const MAX_FINDINGS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Link {
    Simulator,
    Ros { domain: String, action: String },
}

impl Link {
    pub fn name(&self) -> &'static str {
        if *self == Self::Simulator { "simulator" } else { "ros" }
    }
}

/// Where a plan will run.
#[derive(Debug, Clone)]
pub struct Target {
    pub cell: Arc<Cell>,
    pub link: Link,
    pub dispatch: Dispatch,
}

/// The part of a queue to run. The default is all of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub only: Option<BTreeSet<RowId>>,
    /// A row, and how many of its expanded steps to leave out.
    pub from: Option<(RowId, usize)>,
    /// That row as it was when its steps were counted.
    pub counted_in: Option<RawStep>,
}

impl Scope {
    /// The index of the row to start in, and the offset. None if that step is gone.
    pub fn start_in(&self, queue: &Queue) -> Option<(usize, usize)> {
        let Some((row, offset)) = self.from else { return Some((0, 0)) };
        let index = queue.position(row)?;
        self.counted_in.as_ref().is_none_or(|raw| *raw == queue.rows[index].raw).then_some((index, offset))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digest([u8; 32]);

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
    /// As the step begins.
    pub hand: Hand,
    pub seconds: f64,
    /// Whether `seconds` is what it took last time, and not an estimate.
    pub is_measured: bool,
    /// The same for the same step after the same step, since its time depends on where it starts.
    pub timing_key: Option<i64>,
    pub preview: Arc<StepPreview>,
}

#[derive(Debug)]
pub struct Plan {
    pub queue: Arc<Queue>,
    pub target: Target,
    pub scope: Scope,
    pub steps: Vec<PlannedStep>,
    pub poses: Poses,
    /// In the order of the rows.
    pub findings: Vec<Finding>,
    /// Absent when there are errors, or no steps.
    pub digest: Option<Digest>,
    /// The declared types that it uses, each once.
    pub declared: Vec<Arc<Declaration>>,
    final_hand: Hand,
}

/// The form of a goal's `full_json`, which is also the site's queue format.
#[derive(Serialize)]
pub struct GoalJson<'a> {
    start_gripper: &'a str,
    poses: indexmap::IndexMap<&'a str, &'a [f64]>,
    tasks: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_name: Option<&'a str>,
    /// One for each declared step among the tasks. The orchestrator is sent none of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<Call>,
}

struct Candidate {
    row: usize,
    offset: usize,
    step: Expanded,
    /// The tool that would be fitted here if the whole queue ran.
    usual_tool: Arc<str>,
}

impl Plan {
    pub fn new(queue: Arc<Queue>, target: Target, scope: Scope) -> Self {
        let cell = target.cell.clone();
        let mut findings = Findings { queue: &queue, list: Vec::new(), seen: HashSet::new() };
        let mut checker = Checker::new(&cell, &queue);
        if !queue.rows.is_empty() {
            checker.start_tool();
            checker.problems.extend(queue.misspelt_keys());
            findings.add(None, &mut checker.problems);
        }
        let (mut hand, candidates) = select(&queue, &cell, &scope, &mut findings);

        // Waits and questions do not separate a tool change from its safe pose.
        let moving: Vec<&Step> =
            candidates.iter().map(|it| &it.step.task.step).filter(|it| !it.runs_in_app()).collect();
        let (mut moved, mut previewer) = (0_usize, Previewer::new(&cell));
        let mut steps = Vec::with_capacity(candidates.len());
        for Candidate { row, offset, step, usual_tool } in &candidates {
            let before = moved.checked_sub(1).map(|index| moving[index]);
            checker.step(step, &hand, before, moving.get(moved + 1).copied());
            if scope != Scope::default() {
                checker.problems.extend(partial_run_risk(&step.task.step, moved, &hand, usual_tool));
            }
            let preview = previewer.step(&step.task, &hand.tool, &checker.poses);
            checker.problems.extend_from_slice(&preview.problems);
            findings.add(Some(*row), &mut checker.problems);
            steps.push(PlannedStep {
                row: *row,
                offset: *offset,
                task: step.task.clone(),
                hand: hand.clone(),
                seconds: 0.0,
                is_measured: false,
                timing_key: None,
                preview,
            });
            hand.advance(&cell, step);
            moved += usize::from(!step.task.step.runs_in_app());
        }

        let poses = checker.poses;
        time(&mut steps, &cell, &poses);
        let findings = findings.finish();
        let is_used = |name: &String| steps.iter().any(|step| step.task.kind.name == *name);
        let declared = cell.declared.values().filter(|it| is_used(&it.name)).cloned().collect();
        let mut plan = Self { queue, target, scope, steps, poses, findings, declared, digest: None, final_hand: hand };
        plan.digest = (plan.count(Severity::Error) == 0 && !plan.steps.is_empty()).then(|| plan.hash());
        plan
    }

    fn hash(&self) -> Digest {
        let Target { cell, link, dispatch } = &self.target;
        let content = (&cell.name, &cell.joints, &cell.tools, link, dispatch, self.goal_json(0..self.steps.len()));
        Digest(Sha256::digest(serde_json::to_vec(&content).expect("plain data")).into())
    }

    /// Whether an approver would see no difference.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.digest == other.digest && self.findings == other.findings
    }

    pub fn goal_json(&self, steps: Range<usize>) -> GoalJson<'_> {
        let tasks = || self.steps[steps.clone()].iter().map(|step| &step.task);
        let used = tasks().flat_map(|task| &task.poses).filter_map(|(_, name)| self.poses.get_key_value(name));
        GoalJson {
            start_gripper: &self.hand_before(steps.start).tool,
            poses: used.map(|(name, values)| (name.as_str(), values.as_slice())).collect(),
            tasks: tasks().map(|task| &*task.json).collect(),
            run_name: self.queue.name.as_deref(),
            calls: steps.clone().filter_map(|step| self.call(step, None)).collect(),
        }
    }

    /// If it is a declared step. `start` is the live joints, once it is being sent.
    pub fn call(&self, step: usize, start: Option<&[f64]>) -> Option<Call> {
        self.steps[step].task.step.declared()?.call(&self.target.cell, &self.poses, start).ok()
    }

    /// With `step` one past the last, the hand at the end.
    pub fn hand_before(&self, step: usize) -> &Hand {
        self.steps.get(step).map_or(&self.final_hand, |step| &step.hand)
    }

    pub fn start_tool(&self) -> &str {
        &self.hand_before(0).tool
    }

    /// To follow a description of the plan. Empty in a cell without tools.
    pub fn starting_with(&self) -> String {
        let has_tools = self.target.cell.has_orchestrator;
        if has_tools { format!(", starting with the tool {}", self.start_tool()) } else { String::new() }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub fn seconds(&self, steps: Range<usize>) -> f64 {
        self.steps[steps].iter().map(|step| step.seconds).sum()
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
        if self.queue.rows[row].expands() { format!("{}.{}", row + 1, offset + 1) } else { (row + 1).to_string() }
    }

    /// The same scope, begun at one of this plan's steps.
    pub fn scope_from(&self, step: usize) -> Option<Scope> {
        let step = self.steps.get(step)?;
        let row = &self.queue.rows[step.row];
        let counted_in = (step.offset > 0).then(|| row.raw.clone());
        Some(Scope { only: self.scope.only.clone(), from: Some((row.id, step.offset)), counted_in })
    }
}

fn time(steps: &mut [PlannedStep], cell: &Cell, poses: &Poses) {
    let (estimator, mut at, mut before) = (Estimator::new(cell, poses), None, 0_i64);
    for step in steps {
        let estimate = estimator.seconds(&step.task, &mut at);
        if !step.task.step.runs_in_app() {
            let own = step.task.fingerprint;
            step.timing_key = Some(std::mem::replace(&mut before, own).rotate_left(1) ^ own);
        }
        let measured = step.timing_key.and_then(|key| cell.step_times.get(&key));
        (step.seconds, step.is_measured) = (measured.copied().unwrap_or(estimate), measured.is_some());
    }
}

/// Expands the queue and keeps the steps in scope. Returns the hand before the first of them too.
fn select(queue: &Queue, cell: &Cell, scope: &Scope, findings: &mut Findings) -> (Hand, Vec<Candidate>) {
    let mut usual = Hand::with_tool(queue.start_tool_in(cell));
    let Some(from) = scope.start_in(queue) else {
        findings.add(
            None,
            &mut vec![Problem::error(
                "scope-gone",
                "The step to start from is no longer in the queue, or its row has changed.",
            )],
        );
        return (usual, Vec::new());
    };
    let mut expander = Expander::new(cell);
    let mut start: Option<Hand> = None;
    let mut candidates = Vec::with_capacity(queue.rows.len());
    for (index, row) in queue.rows.iter().enumerate() {
        if expander.row(row).is_err() {
            let message =
                format!("The queue expands to more than {MAX_STEPS} steps, or as much data, which is the limit.");
            findings.add(Some(index), &mut vec![Problem::error("too-many-steps", message)]);
            return (Hand::with_tool(queue.start_tool_in(cell)), Vec::new());
        }
        let is_chosen = scope.only.as_ref().is_none_or(|only| only.contains(&row.id));
        if is_chosen && index >= from.0 {
            findings.add(Some(index), &mut expander.problems);
        }
        expander.problems.clear();
        for (offset, step) in expander.steps.drain(..).enumerate() {
            let usual_tool = usual.tool.clone();
            let start = is_chosen.then(|| start.get_or_insert_with(|| usual.clone()));
            usual.advance(cell, &step);
            match start {
                Some(start) if (index, offset) < from => start.advance(cell, &step),
                Some(_) => candidates.push(Candidate { row: index, offset, step, usual_tool }),
                None => {}
            }
        }
    }
    // Steps that are left out may not have happened, so nothing is assumed about what is held.
    (Hand::with_tool(start.as_ref().map_or(queue.start_tool_in(cell), |hand| &hand.tool)), candidates)
}

fn partial_run_risk(step: &Step, moved: usize, hand: &Hand, usual_tool: &str) -> Option<Problem> {
    if &*hand.tool != usual_tool && !step.runs_in_app() {
        let message = format!("A tool change is left out: this step runs with {}, not {usual_tool}.", hand.tool);
        return Some(Problem::warning("skips-tool-change", message));
    }
    let is_relative = matches!(step, Step::MoveTo(step) if matches!(step.motion(), Some(Motion::Relative(..))));
    let message = "The run begins with a relative move, made in full from wherever the arm is now.";
    (moved == 0 && is_relative).then(|| Problem::warning("relative-start", message))
}

struct Findings<'a> {
    queue: &'a Queue,
    list: Vec<Finding>,
    seen: HashSet<(Option<usize>, String)>,
}

impl Findings<'_> {
    fn add(&mut self, row: Option<usize>, problems: &mut Vec<Problem>) {
        for Problem { severity, code, message, fix } in problems.drain(..) {
            if self.list.len() < MAX_FINDINGS && self.seen.insert((row, message.clone())) {
                let fix = fix.and_then(|fix| Some((fix.0, self.edit_for(row, fix.1)?)));
                self.list.push(Finding { row: row.map(|row| row + 1), severity, code, message, fix });
            }
        }
    }

    fn edit_for(&self, row: Option<usize>, remedy: Remedy) -> Option<Edit> {
        // Within a repeat the faulty step is not the row, so a change to the row would miss it.
        let own = row.filter(|row| !self.queue.rows[*row].is_repeat());
        let id = |row: usize| self.queue.rows.get(row).map(|row| row.id);
        Some(match remedy {
            Remedy::Queue(edit) => edit,
            Remedy::Set(fields) => Edit::SetFields { rows: [id(own?)?].into(), fields },
            Remedy::InsertBefore(step) => Edit::Insert { before: id(own?), steps: vec![step] },
            Remedy::InsertAfter(step) => Edit::Insert { before: id(own? + 1), steps: vec![step] },
        })
    }

    fn finish(mut self) -> Vec<Finding> {
        // An error, since what goes unlisted could be one.
        if self.list.len() >= MAX_FINDINGS {
            let message = format!("There are {MAX_FINDINGS} findings or more. Mend these to see the rest.");
            self.list.push(Finding {
                row: None,
                severity: Severity::Error,
                code: "too-many-findings",
                message,
                fix: None,
            });
        }
        self.list.sort_by_key(|finding| (finding.row, finding.severity == Severity::Warning));
        self.list
    }
}
