//! The expander turns a queue's rows into the plain steps that will run.
//!
//! A repeat is unrolled, a call is replaced by its protocol's steps, and a step that has parts is replaced by them. The
//! number of steps and their total size are limited.

mod call;
mod errands;
mod wells;

use errands::Errands;
pub use errands::{RowFacts, Visit};
pub use wells::ChosenWell;
use wells::WellChooser;

use crate::{
    cell::{Cell, Well},
    deck::Handling,
    queue::{Library, Queue, Row, Scope, Target},
    steps::{
        Errand, HeldItems, MAX_STEPS, OnFailure, Parsed, PartRole, Problem, RawStep, Repeat, Round, Runs, StepPart,
        Task, Then, TooManySteps, fewest_steps, is_disabled, stray_placeholders,
    },
};
use std::{collections::HashMap, sync::Arc};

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
    pub visit: Option<Arc<Visit>>,
    /// The repeats, calls and rack steps that end with it.
    pub ends: Vec<Arc<Task>>,
    /// The called protocols that begin with it.
    pub begins: Vec<Arc<call::Called>>,
}

/// Where in a repeat an expanded step comes from.
#[derive(Debug, Clone)]
pub struct InRepeat {
    /// The index in the repeat's `tasks`, followed by those in any repeats within it.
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
            visit: None,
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
    /// Each step's parts are kept by its JSON, since a long queue has the same few again and again.
    parts: HashMap<(Box<str>, Option<Well>), Parts>,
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
            dropped: Vec::new(),
            values_left: MAX_STEPS * VALUES_PER_STEP,
            parts: HashMap::new(),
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
        if row.is_repeat() && fewest_steps(&row.raw) > MAX_STEPS {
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
        let first = self.steps.len();
        match task.step.runs() {
            Runs::AsRounds(repeat) => {
                self.spend(0, task.json.get().len())?;
                self.repeat(repeat)?;
            }
            Runs::AsProtocol(call) => self.call(raw, call)?,
            _ => self.add_step(raw, &task)?,
        }
        if let Some(last) = self.steps[first..].last_mut().filter(|last| !Arc::ptr_eq(&last.task, &task)) {
            last.ends.push(task.clone());
        }
        Ok(())
    }

    fn add_step(&mut self, raw: &RawStep, task: &Arc<Task>) -> Result<(), TooManySteps> {
        let first = self.steps.len();
        match task.step.runs() {
            Runs::AsErrand(errand) => self.add_errand(raw, task, errand),
            Runs::AsParts => self.add_parts(raw, task),
            _ => self.steps.push(Expanded::written(task.clone())),
        }
        if !matches!(task.step.runs(), Runs::AsErrand(_)) {
            self.errands.pass(&self.steps[first..]);
        }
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

    fn add_errand(&mut self, raw: &RawStep, task: &Task, errand: Errand) {
        match self.errands.parts(errand, &mut self.problems) {
            Ok(parts) => {
                let is_sensed = self.cell.has_orchestrator || self.cell.holding().is_some();
                if task.on_failure.is_some() && !is_sensed {
                    let message = "on_failure never applies, since [gripper] has no holding to notice an empty pick.";
                    self.problems.push(Problem::warning("not-honoured", message));
                }
                self.steps.extend(parts.into_iter().map(|part| part.under_rule_of(task)));
            }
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
        let Some(lists) = &repeat.for_each else {
            let (first, spent, bytes) = (self.steps.len(), self.spent, self.bytes);
            let choices = self.wells.chosen.len() + self.errands.count;
            self.round(1, &repeat.tasks)?;
            // Rounds that take the next well, or have an errand, may differ from each other, so they cannot be copied.
            if self.wells.chosen.len() + self.errands.count > choices {
                return (2..=repeat.rounds()).try_for_each(|number| self.round(number, &repeat.tasks));
            }
            let round = first..self.steps.len();
            let more = repeat.rounds() - 1;
            self.spend((self.spent - spent).saturating_mul(more), (self.bytes - bytes).saturating_mul(more))?;
            for number in 2..=repeat.rounds() {
                self.steps.extend_from_within(round.clone());
                self.errands.pass(&self.steps[round.clone()]);
                self.number_round(number, self.steps.len() - round.len());
            }
            return Ok(());
        };
        let mut used = vec![false; lists.len()];
        for round in 0..repeat.rounds() {
            let number = round + 1;
            self.rounds.push(number);
            let values = lists.iter().map(|(name, values)| (name.as_str(), &values[round])).collect();
            let mut round = Round { values, used, budget: &mut self.values_left };
            let steps: Vec<RawStep> = repeat.tasks.iter().map(|step| round.step(step)).collect::<Result<_, _>>()?;
            used = round.used;
            self.round(number, &steps)?;
            self.rounds.pop();
        }
        let unused = lists.keys().zip(used).filter(|(_, is_used)| !is_used);
        self.problems.extend(unused.map(|(name, _)| {
            Problem::warning("unused-list", format!("No step uses ${name}, so its values change nothing."))
        }));
        Ok(())
    }

    fn round(&mut self, number: usize, steps: &[RawStep]) -> Result<(), TooManySteps> {
        let first = self.steps.len();
        self.body(steps).map(|()| self.number_round(number, first))
    }

    fn number_round(&mut self, number: usize, first: usize) {
        if self.path.is_empty() {
            self.steps[first..].iter_mut().flat_map(|step| &mut step.in_repeat).for_each(|it| it.round = number);
        }
    }

    fn body(&mut self, steps: &[RawStep]) -> Result<(), TooManySteps> {
        for (index, step) in steps.iter().enumerate() {
            let first = self.problems.len();
            self.path.push(index);
            if is_disabled(step) {
                self.dropped.push(Dropped { path: self.path.as_slice().into(), rounds: self.rounds.clone() });
                self.spend(1, 0)?;
            } else {
                self.problems.extend(stray_placeholders(step));
                self.parsed(step, &Task::parse(step, self.cell))?;
            }
            self.path.pop();
            for problem in &mut self.problems[first..] {
                problem.message = format!("In its step {}: {}", index + 1, problem.message);
            }
        }
        Ok(())
    }
}
