//! The expander turns a queue's rows into the plain steps that will run.
//!
//! A repeat is unrolled, a call is replaced by its protocol's steps, an `if` by its test and both branches, and a step that has parts by them. The
//! number of steps and their total size are limited.

mod branches;
mod by_parameter;
mod call;
mod errands;
mod prediction;
mod wells;

use super::Fork;
use errands::Errands;
pub use errands::{RowFacts, Visit};
pub use wells::ChosenWell;
use wells::WellChooser;

use crate::{
    cell::{Cell, Well},
    deck::Handling,
    queue::{Library, Queue, Row, Scope, Target},
    steps::{
        Errand, HeldItems, MAX_STEPS, OnFailure, Parsed, PartRole, Problem, ProtocolPart, RawStep, Repeat, Round, Runs,
        StepPart, Task, Then, TooManySteps, Within, fewest_steps, is_disabled, stray_placeholders,
    },
};
use std::{collections::HashMap, ops::Range, sync::Arc};

/// The limit on all the expanded steps' JSON together. The digest, the journal and the goals each hold all of it.
pub const MAX_EXPANDED_BYTES: usize = 32 << 20;
const VALUES_PER_STEP: usize = 20;

#[derive(Debug, Clone)]
pub struct Expanded {
    pub task: Arc<Task>,
    /// The step's role, if it is a part of the step that was written.
    pub role: Option<&'static PartRole>,
    /// It goes to the cell in one goal with the step after it.
    pub joins_next: bool,
    pub in_repeat: Option<InRepeat>,
    /// What it does to the deck as a part of the step that was written.
    pub handling: Option<Arc<Handling>>,
    pub on_failure: Option<Arc<OnFailure>>,
    pub deadline: Option<Arc<Within>>,
    pub visit: Option<Arc<Visit>>,
    /// The branches that follow, if it is a test.
    pub fork: Option<Box<Fork>>,
    /// The branches of the `if` steps around it, from the outermost. True stands for `then`.
    pub within: Option<Arc<[bool]>>,
    /// It begins one of several picks, which runs only if a branch has put the sample at its place.
    pub is_where_sample_is: bool,
    /// A parameter names the place from which it takes a sample, if it takes one.
    pub takes_by_parameter: bool,
    /// The repeats, calls and rack steps that end with it.
    pub ends: Vec<Arc<Task>>,
    /// The called protocols that begin with it.
    pub begins: Vec<Arc<call::Called>>,
}

/// Where in a repeat, a branch or a group an expanded step comes from.
#[derive(Debug, Clone)]
pub struct InRepeat {
    /// Its index among the row's inner steps, followed by those in any steps within that one.
    pub path: Arc<[usize]>,
    /// The step that is written there, with this round's values filled in.
    pub written: Arc<Task>,
    /// Its place among the steps that the written one expands to. Only a rack step has more than one.
    pub part: usize,
    /// The innermost called protocol that it is written in.
    pub protocol: Option<Arc<str>>,
    /// The round of the row's own repeat, counting from 1. It is 0 if the row is a call.
    pub round: usize,
}

/// A step of a repeat that is disabled in one round.
#[derive(Debug, Clone)]
pub struct Dropped {
    pub path: Arc<[usize]>,
    /// The number of the round, from 1, in each `for_each` around the step.
    pub rounds: Vec<usize>,
}

impl Expanded {
    fn written(task: Arc<Task>) -> Self {
        let on_failure = task.on_failure.clone();
        Self {
            task,
            role: None,
            joins_next: false,
            in_repeat: None,
            handling: None,
            on_failure,
            deadline: None,
            visit: None,
            fork: None,
            within: None,
            is_where_sample_is: false,
            takes_by_parameter: false,
            ends: Vec::new(),
            begins: Vec::new(),
        }
    }

    fn part(StepPart { task, role, joins_next, handling }: StepPart) -> Self {
        Self { role: Some(role), joins_next, handling: handling.map(Arc::new), ..Self::written(task) }
    }

    /// Gives a part as much of the whole step's rule as names ways in which the part can fail.
    fn under_rule_of(self, whole: &Task) -> Self {
        // A sample is in the gripper as it is placed, so the job cannot be skipped then.
        let can_apply =
            |rule: &&Arc<OnFailure>| rule.then != Then::SkipJob || self.visit.as_ref().is_none_or(|it| it.takes);
        let narrowed = whole.on_failure.as_ref().filter(can_apply).map(|rule| {
            let errors = rule.errors.iter().copied().filter(|error| self.task.step.harmless_errors().contains(error));
            OnFailure { errors: errors.collect(), ..**rule }
        });
        Self { on_failure: narrowed.filter(|rule| !rule.errors.is_empty()).map(Arc::new), ..self }
    }

    /// Changes what is on the wrist, as the step will.
    pub fn apply(&self, held: &mut HeldItems, cell: &Cell) {
        match self.role.and_then(|role| role.apply) {
            Some(apply) => apply(held),
            None => self.task.step.apply(held, cell),
        }
    }
}

type Parts = Result<Vec<Expanded>, Problem>;

pub struct Expander<'a> {
    cell: &'a Cell,
    library: &'a Library,
    queue: &'a Queue,
    /// The protocols whose calls are being expanded, outermost first.
    calling: Vec<(Arc<str>, &'a Arc<Queue>)>,
    /// The number of steps so far. Faulty and disabled steps count too, so that nested repeats cannot take long to
    /// expand.
    spent: usize,
    bytes: usize,
    /// Every goal carries the queue's name, so that counts toward the size of each step.
    bytes_per_step: usize,
    /// Where the expander is, as in `InRepeat` and `Dropped`.
    path: Vec<usize>,
    rounds: Vec<usize>,
    values_left: usize,
    within: Option<Arc<[bool]>>,
    /// How many forks there have been.
    forks: usize,
    /// Each step's parts are kept by its JSON, since a long queue has the same few again and again.
    parts: HashMap<(Box<str>, Option<Well>), Parts>,
    /// The row as it is written, if parameters have been filled into it.
    pub unfilled_row: Option<&'a RawStep>,
    pub wells: WellChooser<'a>,
    pub errands: Errands<'a>,
    pub steps: Vec<Expanded>,
    pub problems: Vec<Problem>,
    pub dropped: Vec<Dropped>,
}

impl<'a> Expander<'a> {
    pub fn new(target: &'a Target, queue: &'a Queue, scope: &'a Scope) -> Self {
        Self {
            cell: &target.cell,
            library: &target.library,
            queue,
            calling: Vec::new(),
            spent: 0,
            bytes: 0,
            bytes_per_step: queue.name.as_ref().map_or(0, String::len),
            path: Vec::new(),
            rounds: Vec::new(),
            within: None,
            forks: 0,
            dropped: Vec::new(),
            values_left: MAX_STEPS * VALUES_PER_STEP,
            parts: HashMap::new(),
            unfilled_row: None,
            wells: WellChooser::new(&target.deck, &scope.wells, &scope.reserved_wells),
            errands: Errands::new(target, queue, scope),
            steps: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Adds the row's steps to `steps`, and what is wrong with it to `problems`.
    pub fn row(&mut self, row: &Row) -> Result<(), TooManySteps> {
        if row.disabled {
            return Ok(());
        }
        if row.has_body() && fewest_steps(&row.raw) > MAX_STEPS {
            return Err(TooManySteps);
        }
        self.parsed(&row.raw, &row.parsed_in(self.cell))
    }

    fn spend(&mut self, steps: usize, bytes: usize) -> Result<(), TooManySteps> {
        self.spent = self.spent.saturating_add(steps);
        self.bytes = self.bytes.saturating_add(bytes);
        let bytes = self.bytes.saturating_add(self.spent.saturating_mul(self.bytes_per_step));
        if self.spent > MAX_STEPS || bytes > MAX_EXPANDED_BYTES { Err(TooManySteps) } else { Ok(()) }
    }

    fn parsed(&mut self, raw: &RawStep, parsed: &Parsed) -> Result<(), TooManySteps> {
        let task = match parsed {
            Ok(task) => task.clone(),
            Err(problems) => {
                self.problems.extend_from_slice(problems);
                Task::broken(raw, self.cell)
            }
        };
        self.problems.extend_from_slice(&task.warnings);
        let (first, forks) = (self.steps.len(), self.forks);
        match task.step.runs() {
            Runs::AsRounds(repeat) => {
                self.spend(0, task.json.get().len())?;
                self.repeat(repeat)?;
            }
            Runs::AsProtocol(call) => self.call(raw, call)?,
            Runs::AsBranches(step) => self.branches(&task, step)?,
            Runs::AsGroup(steps, part) => {
                if part != ProtocolPart::Main && !self.path.is_empty() {
                    let message =
                        "A set-up or a clean-up cannot stand within another step, or in a protocol that is called.";
                    self.problems.push(Problem::error("misplaced-step", message));
                }
                self.body(steps, 0, "")?;
            }
            _ => self.add_step(raw, &task)?,
        }
        if let Some((within, step)) = task.within.as_ref().zip(self.steps.get_mut(first))
            && step.deadline.replace(within.clone()).is_some()
        {
            self.problems.push(Problem::error(
                "deadline",
                "This step and the first one within it both have a within. Keep one.",
            ));
        }
        if self.forks > forks {
            self.note_end_on_every_way(first, &task);
        } else if let Some(last) = self.steps[first..].last_mut().filter(|last| !Arc::ptr_eq(&last.task, &task)) {
            last.ends.push(task.clone());
        }
        Ok(())
    }

    fn add_step(&mut self, raw: &RawStep, task: &Arc<Task>) -> Result<(), TooManySteps> {
        let first = self.steps.len();
        let by_parameter =
            self.unfilled_row.is_some_and(|row| by_parameter::takes_by_parameter(row, &self.path, self.library));
        self.errands.row.takes_by_parameter = by_parameter;
        match task.step.runs() {
            Runs::AsErrand(errand) => self.add_errand(raw, task, errand)?,
            Runs::AsParts => self.add_parts(raw, task),
            Runs::AsCall(step) if let Some(station) = &step.declaration.station => {
                let at_place = self.errands.place_of_sample(station).map(|place| task.at_place(step, place));
                let task = at_place.unwrap_or_else(|problem| {
                    self.problems.push(problem);
                    Task::broken(raw, self.cell)
                });
                self.steps.push(Expanded::written(task));
            }
            _ => self.steps.push(Expanded::written(task.clone())),
        }
        if !matches!(task.step.runs(), Runs::AsErrand(_)) {
            self.errands.pass(&self.steps[first..]);
        }
        self.errands.row.takes_by_parameter = false;
        self.steps[first..].iter_mut().for_each(|step| step.takes_by_parameter = by_parameter);
        self.finish_steps(first, task)
    }

    /// Notes where the steps from `first` on are written, and counts them toward the limits.
    fn finish_steps(&mut self, first: usize, task: &Arc<Task>) -> Result<(), TooManySteps> {
        self.steps[first..].iter_mut().for_each(|step| step.within.clone_from(&self.within));
        if !self.path.is_empty() {
            let path: Arc<[usize]> = self.path.as_slice().into();
            for (part, step) in self.steps[first..].iter_mut().enumerate() {
                let protocol = self.calling.last().map(|(name, _)| name.clone());
                step.in_repeat = Some(InRepeat { path: path.clone(), written: task.clone(), part, protocol, round: 0 });
            }
        }
        let bytes = self.steps[first..].iter().map(|step| step.task.json.get().len()).sum();
        self.spend(self.steps.len() - first, bytes)
    }

    fn add_errand(&mut self, raw: &RawStep, task: &Task, errand: Errand) -> Result<(), TooManySteps> {
        let is_sensed = self.cell.has_orchestrator || self.cell.holding().is_some();
        if task.on_failure.is_some() && !is_sensed {
            let message = "on_failure never applies, since [gripper] has no holding to notice an empty pick.";
            self.problems.push(Problem::warning("not-honoured", message));
        }
        match errand {
            Errand::Carry { from: Some(from), to } if self.errands.depends_on_branch(from) => {
                self.pick_wherever(raw, task, from)?;
                if to.is_some() {
                    self.add_parts_of_errand(raw, task, Errand::Carry { from: None, to });
                }
            }
            _ => self.add_parts_of_errand(raw, task, errand),
        }
        Ok(())
    }

    fn add_parts_of_errand(&mut self, raw: &RawStep, task: &Task, errand: Errand) {
        match self.errands.parts(errand, &mut self.problems) {
            Ok(parts) => self.steps.extend(parts.into_iter().map(|part| part.under_rule_of(task))),
            Err(problem) => {
                self.problems.push(problem);
                self.steps.push(Expanded::written(Task::broken(raw, self.cell)));
            }
        }
    }

    fn add_parts(&mut self, raw: &RawStep, task: &Task) {
        let next = task.step.wants_next_well().and_then(|rack| self.wells.next(rack, self.cell));
        let (first, next_well) = (self.steps.len(), next.as_ref().map(|next| next.well));
        let parts = self
            .parts
            .entry((task.json.get().into(), next_well))
            .or_insert_with(|| Ok(task.step.parts(self.cell, next_well)?.into_iter().map(Expanded::part).collect()));
        match parts {
            Ok(parts) => self.steps.extend(parts.iter().map(|part| part.clone().under_rule_of(task))),
            Err(problem) => {
                self.problems.push(problem.clone());
                self.steps.push(Expanded::written(Task::broken(raw, self.cell)));
            }
        }
        for handling in self.steps[first..].iter().flat_map(|part| &part.handling) {
            if let Handling::Uses { rack, well, .. } = &**handling {
                self.wells.take(rack, *well);
            }
        }
        // The run waits for the refill before the arm goes to the rack.
        if let Some(ChosenWell { rack, well, needs_refill: true }) = next {
            self.steps[first].handling = Some(Arc::new(Handling::AwaitsRefill { rack, well }));
        }
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<(), TooManySteps> {
        let (first, spent, bytes) = (self.steps.len(), self.spent, self.bytes);
        let choices = |this: &Self| this.wells.chosen.len() + this.errands.count + this.forks;
        let (choices_before, lists) = (choices(self), repeat.for_each.clone().unwrap_or_default());
        let (mut used, mut exits) = (vec![false; lists.len()], Vec::new());
        for number in 1..=repeat.rounds() {
            let start = self.steps.len();
            let until = if lists.is_empty() {
                self.body(&repeat.tasks, 0, "")?;
                repeat.until.clone()
            } else {
                let values = lists.iter().map(|(name, values)| (name.as_str(), &values[number - 1])).collect();
                let mut round = Round { values, used, budget: &mut self.values_left };
                let steps: Vec<RawStep> = repeat.tasks.iter().map(|step| round.step(step)).collect::<Result<_, _>>()?;
                let until = repeat.until.as_ref().map(|test| round.step(test)).transpose()?;
                used = round.used;
                self.rounds.push(number);
                self.body(&steps, 0, "")?;
                self.rounds.pop();
                until
            };
            if let Some(test) = until.and_then(|test| self.read_until(&test)).filter(|_| number < repeat.rounds()) {
                exits.push(self.exit_of_repeat(test, repeat.tasks.len())?);
            }
            self.number_round(number, start);
            // Rounds that take the next well, or have an errand or a fork, may differ from each other, so they cannot be copied.
            if lists.is_empty() && choices(self) == choices_before {
                let more = repeat.rounds() - 1;
                self.spend((self.spent - spent).saturating_mul(more), (self.bytes - bytes).saturating_mul(more))?;
                self.copy_round(first..self.steps.len(), repeat.rounds());
                break;
            }
        }
        exits.into_iter().rev().for_each(|exit| self.end_fork(exit));
        let unused = lists.keys().zip(used).filter(|(_, is_used)| !is_used);
        self.problems.extend(unused.map(|(name, _)| {
            Problem::warning("unused-list", format!("No step uses ${name}, so its values change nothing."))
        }));
        Ok(())
    }

    fn copy_round(&mut self, round: Range<usize>, rounds: usize) {
        for number in 2..=rounds {
            self.steps.extend_from_within(round.clone());
            self.errands.pass(&self.steps[round.clone()]);
            self.number_round(number, self.steps.len() - round.len());
        }
    }

    fn number_round(&mut self, number: usize, first: usize) {
        if self.path.is_empty() {
            self.steps[first..].iter_mut().flat_map(|step| &mut step.in_repeat).for_each(|it| it.round = number);
        }
    }

    /// Expands one list of inner steps. `earlier` counts those in the lists before it, and `branch` is its name in an `if`.
    fn body(&mut self, steps: &[RawStep], earlier: usize, branch: &str) -> Result<(), TooManySteps> {
        for (index, step) in steps.iter().enumerate() {
            let first = self.problems.len();
            self.path.push(earlier + index);
            if is_disabled(step) {
                self.dropped.push(Dropped { path: self.path.as_slice().into(), rounds: self.rounds.clone() });
                self.spend(1, 0)?;
            } else {
                self.problems.extend(stray_placeholders(step));
                self.parsed(step, &Task::parse(step, self.cell))?;
            }
            self.path.pop();
            for problem in &mut self.problems[first..] {
                let place = if branch.is_empty() {
                    format!("its step {}", index + 1)
                } else {
                    format!("step {} of its {branch} branch", index + 1)
                };
                problem.message = format!("In {place}: {}", problem.message);
            }
        }
        Ok(())
    }
}
