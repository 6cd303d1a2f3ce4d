//! Turns rack macros and repeats into the plain steps that will run.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};

use super::{
    COMMENT, Queue, RawStep, Repeat, Row, Step, Task, WellChoice, document::is_disabled, finding::Problem,
    substitute::Round, task::Parsed,
};
use crate::cell::{Cell, RackKind};

pub const MAX_STEPS: usize = 100_000;
/// Of all the expanded steps' JSON together. The digest, the journal and the goals each hold all of it.
pub const MAX_EXPANDED_BYTES: usize = 32 << 20;
const VALUES_PER_STEP: usize = 20;

#[derive(Debug, Clone)]
pub struct Expanded {
    pub task: Arc<Task>,
    pub origin: Origin,
    /// It goes to the cell in one goal with the step after it.
    pub joins_next: bool,
    pub in_repeat: Option<InRepeat>,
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
}

/// A step of a repeat that is disabled in one round.
#[derive(Debug, Clone)]
pub struct Dropped {
    pub path: Arc<[usize]>,
    /// From 1, for each `for_each` around the step.
    pub rounds: Vec<usize>,
}

impl Expanded {
    fn written(task: Arc<Task>) -> Self {
        Self { task, origin: Origin::Written, joins_next: false, in_repeat: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Written out by the user, in a row or in a repeat.
    Written,
    Rack(RackKind),
    /// The rack move that presses a tip onto the pipettor.
    SeatsTip,
}

pub struct TooManySteps;

pub struct Expander<'a> {
    cell: &'a Cell,
    /// Counts faulty and disabled steps too, so that no nesting of repeats takes long.
    spent: usize,
    bytes: usize,
    /// Every goal carries the queue's name, so that counts toward the size of each step.
    bytes_per_step: usize,
    /// Where the expander is, as in `InRepeat` and `Dropped`.
    path: Vec<usize>,
    rounds: Vec<usize>,
    values_left: usize,
    /// By the macro's JSON: a long queue visits the same few wells again and again.
    macros: HashMap<Box<str>, Result<Vec<Expanded>, Vec<Problem>>>,
    pub steps: Vec<Expanded>,
    pub problems: Vec<Problem>,
    pub dropped: Vec<Dropped>,
}

impl<'a> Expander<'a> {
    pub fn new(cell: &'a Cell, queue: &Queue) -> Self {
        Self {
            cell,
            spent: 0,
            bytes: 0,
            bytes_per_step: queue.name.as_ref().map_or(0, String::len),
            path: Vec::new(),
            rounds: Vec::new(),
            dropped: Vec::new(),
            values_left: MAX_STEPS * VALUES_PER_STEP,
            macros: HashMap::new(),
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
        if let Step::Repeat(repeat) = &task.step {
            self.spend(0, task.json.get().len())?;
            return self.repeat(repeat);
        }
        let first = self.steps.len();
        match task.step.rack_macro() {
            Some((kind, well)) => {
                let expansion = self.macros.entry(task.json.get().into());
                match expansion.or_insert_with(|| rack_macro(self.cell, kind, well, &task.step)) {
                    Ok(steps) => self.steps.extend_from_slice(steps),
                    Err(problems) => {
                        self.problems.extend_from_slice(problems);
                        self.steps.push(Expanded::written(Task::broken(raw, self.cell)));
                    }
                }
            }
            None => self.steps.push(Expanded::written(task.clone())),
        }
        if !self.path.is_empty() {
            let path: Arc<[usize]> = self.path.as_slice().into();
            for (part, step) in self.steps[first..].iter_mut().enumerate() {
                step.in_repeat = Some(InRepeat { path: path.clone(), written: task.clone(), part });
            }
        }
        let bytes = self.steps[first..].iter().map(|step| step.task.json.get().len()).sum();
        self.spend(self.steps.len() - first, bytes)
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<(), TooManySteps> {
        let Some(lists) = &repeat.for_each else {
            let (first, spent, bytes) = (self.steps.len(), self.spent, self.bytes);
            self.body(&repeat.tasks)?;
            let round = first..self.steps.len();
            let more = repeat.rounds() - 1;
            self.spend((self.spent - spent).saturating_mul(more), (self.bytes - bytes).saturating_mul(more))?;
            (1..repeat.rounds()).for_each(|_| self.steps.extend_from_within(round.clone()));
            return Ok(());
        };
        let mut used = vec![false; lists.len()];
        for round in 0..repeat.rounds() {
            self.rounds.push(round + 1);
            let values = lists.iter().map(|(name, values)| (name.as_str(), &values[round])).collect();
            let mut round = Round { values, used, budget: &mut self.values_left };
            let steps: Vec<RawStep> = repeat.tasks.iter().map(|step| round.step(step)).collect::<Result<_, _>>()?;
            used = round.used;
            self.body(&steps)?;
            self.rounds.pop();
        }
        let unused = lists.keys().zip(used).filter(|(_, is_used)| !is_used);
        self.problems.extend(unused.map(|(name, _)| {
            Problem::warning("unused-list", format!("No step uses ${name}, so its values change nothing."))
        }));
        Ok(())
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

fn fewest_steps(raw: &RawStep) -> usize {
    let Some(body) = raw.get("tasks").and_then(Value::as_array).filter(|_| !is_disabled(raw)) else { return 1 };
    let values = raw.get("for_each").and_then(|lists| lists.as_object()?.values().next()?.as_array());
    let rounds = values.map(Vec::len).or(raw.get("count").and_then(Value::as_f64).map(|count| count as usize));
    let round = body.iter().filter_map(Value::as_object).map(fewest_steps).fold(0, usize::saturating_add);
    round.saturating_mul(rounds.unwrap_or(1))
}

fn stray_placeholders(step: &RawStep) -> impl Iterator<Item = Problem> {
    let fields = step.iter().filter(|(name, _)| !["message", COMMENT].contains(&name.as_str()));
    let strays = fields.filter_map(|(_, value)| value.as_str()).filter(|text| text.starts_with('$'));
    strays.map(|text| Problem::error("unknown-list", format!("No for_each has a list for {text}.")))
}

fn rack_macro(cell: &Cell, kind: RackKind, choice: &WellChoice, step: &Step) -> Result<Vec<Expanded>, Vec<Problem>> {
    let unusable =
        |why: &str| vec![Problem::error("no-rack", format!("The cell's {} is unusable: {why}.", kind.key()))];
    let rack = cell.rack(kind).ok_or_else(|| unusable("the cell file does not describe it"))?;
    let well = choice.well().expect("checked when the step was parsed");
    if well.row >= rack.rows() || well.col >= rack.cols() {
        let message = format!("{well} is outside the {}, which runs from A1 to {}.", kind.key(), rack.last_well());
        return Err(vec![Problem::error("well-outside-rack", message)]);
    }

    let mut steps = vec![
        json!({"task_type": "moveto", "target": rack.scan_pose}),
        json!({"task_type": "vision_moveto", "tag_id": rack.marker_id}),
    ];
    let first_move = steps.len();
    for entry in &rack.moves {
        steps.extend(rack.resolve(*entry, well).map_err(|why| unusable(&why))?.map(|(direction, distance)| {
            json!({
                "task_type": "moveto", "target": "", "planning_type": "cartesian",
                "direction": direction, "distance": distance,
            })
        }));
    }
    let retreat = steps.len() - 1;
    if let Step::PickupVial(vial) = step
        && let Some(operation) = vial.pipettor_operation
    {
        steps.insert(retreat, json!({"task_type": "pipettor", "operation": operation, "volume_pct": vial.volume()}));
    }
    let expanded = steps.iter().filter_map(Value::as_object).enumerate().map(|(index, raw)| {
        let origin = if kind == RackKind::Tips && index + 1 == retreat { Origin::SeatsTip } else { Origin::Rack(kind) };
        let task = Task::parse(raw, cell).map_err(|problems| unusable(problems[0].message.trim_end_matches('.')))?;
        // The cell plans all the moves of one goal before it makes any, so it never presses without a way back.
        let joins_next = (first_move..steps.len() - 1).contains(&index);
        Ok(Expanded { task, origin, joins_next, in_repeat: None })
    });
    expanded.collect()
}
