//! This file lists the kinds of step that a cell has, reads a step by its kind, and builds the schema in which the
//! model is offered them.

use std::sync::{Arc, LazyLock, OnceLock};

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::ALL;
use crate::{
    cell::Cell,
    project::Settings,
    steps::{Parsed, Problem, RawStep, Step, StepKind, Task, declared, flow, given, stations},
};

static BUILT_IN: LazyLock<Vec<Arc<StepKind>>> = LazyLock::new(|| {
    stations::kinds()
        .into_iter()
        .chain(ALL.iter().flat_map(|kind| kind.step_kinds()))
        .chain(flow::kinds())
        .map(Arc::new)
        .collect()
});

fn built_in_kind(name: &str) -> Option<&'static Arc<StepKind>> {
    BUILT_IN.iter().find(|kind| kind.name == name)
}

/// Whether this name is forbidden for declared steps. Projects may already have steps with the other built-in names, and
/// such a step takes the built-in one's place.
pub fn is_reserved(name: &str) -> bool {
    let is_of_stations = || stations::kinds().iter().any(|kind| kind.name == name);
    let replaceable = ["call", "wait_until", "check", "if", "picture", "phase", "set_up", "clean_up"];
    built_in_kind(name).is_some() && !replaceable.contains(&name) && !is_of_stations()
}

/// The kinds that this cell has, with its declared ones first.
pub fn step_kinds(cell: &Cell) -> Vec<Arc<StepKind>> {
    let built_in = BUILT_IN.iter().filter(|kind| kind.definition.is_in(cell)).cloned();
    cell.declared.values().map(declared::kind).chain(built_in).collect()
}

pub fn step_kind(name: &str, cell: &Cell) -> Option<Arc<StepKind>> {
    let built_in = || built_in_kind(name).filter(|kind| kind.definition.is_in(cell)).cloned();
    cell.declared.get(name).map(declared::kind).or_else(built_in)
}

/// The schema of one step, in the keywords that every model provider accepts.
pub fn step_schema(cell: &Cell) -> Value {
    let kinds: Vec<Value> = step_kinds(cell).iter().map(|kind| kind.schema()).collect();
    let mut schema = schemars::json_schema!({ "anyOf": kinds });
    RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["x-kind", "title", "format"] {
            schema.remove(keyword);
        }
        // llama.cpp refuses `true`, which stands for any value.
        if let Some(items @ Value::Bool(true)) = schema.get_mut("items") {
            *items = json!({"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]});
        }
    })
    .transform(&mut schema);
    schema.to_value()
}

impl Task {
    /// Reads a step of any kind that this cell has.
    pub fn parse(raw: &RawStep, cell: &Cell) -> Parsed {
        Self::of_kind(kind_of(raw, cell).map_err(|problem| vec![problem])?, raw)
    }

    /// Stands in a plan for a step with errors, so that the step keeps its place and number.
    pub fn broken(raw: &RawStep, cell: &Cell) -> Arc<Self> {
        let name = raw.get("task_type").and_then(Value::as_str).unwrap_or("Step");
        Self::with_errors(raw, step_kind(name, cell).map_or(name.to_owned(), |kind| kind.title.clone()))
    }
}

fn kind_of(raw: &RawStep, cell: &Cell) -> Result<Arc<StepKind>, Problem> {
    match raw.get("task_type") {
        Some(Value::String(name)) => step_kind(name, cell).ok_or_else(|| {
            if !cell.has_orchestrator && stations::kinds().iter().any(|kind| kind.name == *name) {
                let cure = "Steps at stations need [arm] and [gripper] in cellpilot.toml.";
                return Problem::error("unknown-type", format!("There is no step type \"{name}\". {cure}"));
            }
            let kinds = step_kinds(cell);
            let known = kinds.iter().map(|kind| kind.name.as_str());
            Problem::error("unknown-type", format!("There is no step type \"{name}\".")).suggesting_for(
                "task_type",
                name,
                known,
            )
        }),
        Some(other) => Err(Problem::error("wrong-type", format!("task_type must be text, not {other}."))),
        None => Err(Problem::error("missing-field", "The step has no task_type.")),
    }
}

/// Caches a row's parsed task, so that a long queue is not parsed again at every edit.
#[derive(Debug)]
pub struct ParsedRow {
    built_in: Option<(&'static StepKind, Parsed)>,
    /// A declared step can be read only once the cell is known.
    declared: OnceLock<Arc<Task>>,
}

impl ParsedRow {
    pub fn of(raw: &RawStep) -> Self {
        let kind = given(raw, "task_type").and_then(Value::as_str).and_then(built_in_kind);
        Self { built_in: kind.map(|kind| (&**kind, Task::of_kind(kind.clone(), raw))), declared: OnceLock::new() }
    }

    /// The step, if it is of a built-in kind and has no errors.
    pub fn built_in(&self) -> Option<&dyn Step> {
        Some(&*self.built_in.as_ref()?.1.as_ref().ok()?.step)
    }

    /// The row's task in this cell. `raw` must be the step that this reading was made from.
    pub fn in_cell(&self, raw: &RawStep, cell: &Cell) -> Parsed {
        if let Some((_, parsed)) = self.built_in.as_ref().filter(|(kind, _)| kind.definition.is_in(cell)) {
            return parsed.clone();
        }
        let is_of_cell = |task: &&Arc<Task>| {
            let both = task.step.as_call().zip(cell.declared.get(task.kind_name()));
            both.is_some_and(|(step, declaration)| Arc::ptr_eq(&step.declaration, declaration))
        };
        match self.declared.get().filter(is_of_cell) {
            Some(task) => Ok(task.clone()),
            None => Task::parse(raw, cell).inspect(|task| _ = self.declared.set(task.clone())),
        }
    }
}

pub fn check_step_names(settings: &Settings) -> Result<(), String> {
    if let Some(name) =
        settings.steps.values().flat_map(|step| step.outputs.keys()).find(|name| settings.signals.contains_key(*name))
    {
        return Err(format!("[signals.{name}]: an output has this name, so a check could mean either"));
    }
    let outputs = || settings.steps.values().flat_map(|step| &step.outputs);
    if let Some((name, _)) =
        outputs().find(|(name, one)| outputs().any(|(own, other)| own == *name && one.unit != other.unit))
    {
        return Err(format!("two steps have the output {name}, in different units"));
    }
    let taken = settings.steps.keys().find(|name| is_reserved(name));
    taken.map_or(Ok(()), |name| Err(format!("[steps.{name}]: a built-in step has this name")))
}
