//! cellpilot's own model is given a short list of tools, which is the same in every turn, mode and chain, so that its
//! server can cache the prompt. It reaches the other tools through `use_tool`, and the rarer steps through `help`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Caller, LocalTool, Mode, Registry, Situation, Source, Tool,
    arguments::{described, directions, list_of, object, one_of},
    decide,
};
use crate::{
    cell::Cell,
    cell_kinds::{step_kind, step_kinds},
    deck::Place,
    project::Chain,
    queue::Target,
    steps::FieldKind,
    text,
};

/// The listed tool that calls any other by its name. The gate decides on that other tool.
pub const USE_TOOL: &str = "use_tool";
/// A step that stands for the cell's own steps of a tool change.
pub const CHANGE_TOOL: &str = "change_tool";

const LISTED: [LocalTool; 7] = [
    LocalTool::ProposeTasks,
    LocalTool::EditTasks,
    LocalTool::ProposeJobs,
    LocalTool::ChangeJobs,
    LocalTool::GetSamples,
    LocalTool::AskUser,
    LocalTool::Help,
];
const MOST_DECLARED_STEPS: usize = 8;

#[derive(Debug, Clone)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// The tools that the list has, or that `use_tool` names. The gate offers them all when talking in Plan mode.
pub fn usual_tools<'a>(registry: &'a Registry, situation: &Situation) -> Vec<&'a Tool> {
    let talking = Situation { chain: Chain::Talking, caller: Caller::Main, ..*situation };
    let is_usual = |tool: &&Tool| {
        [Mode::Plan, situation.mode].iter().all(|&mode| decide(&Situation { mode, ..talking }, tool).is_offered())
    };
    registry.tools.iter().map(Arc::as_ref).filter(is_usual).collect()
}

pub fn listed_tools(registry: &Registry, situation: &Situation, target: &Target) -> Vec<ToolSchema> {
    let (listed, further): (Vec<_>, Vec<_>) = usual_tools(registry, situation)
        .into_iter()
        .partition(|tool| !matches!(tool.source, Source::Local(it) if !LISTED.contains(&it)));
    let further = text::list(further.iter().map(|tool| &tool.offered_as));
    let use_tool = ToolSchema {
        name: USE_TOOL.into(),
        description: format!("Call a further tool, whose arguments help gives: {further}."),
        schema: object(json!({"name": {"type": "string"}, "arguments": {"type": "object"}}), &["name"]),
    };
    listed.iter().map(|tool| briefly(tool, target)).chain([use_tool]).collect()
}

fn briefly(tool: &Tool, target: &Target) -> ToolSchema {
    let mut schema = tool.schema.clone();
    match tool.source {
        Source::Local(LocalTool::ProposeTasks) => {
            let replace = schema["properties"]["replace"].take();
            schema["properties"] = json!({"tasks": list_of(usual_steps(&target.cell)), "replace": replace});
        }
        Source::Local(LocalTool::ProposeJobs) => {
            schema["properties"]["protocol"] = one_of(target.library.protocols().map(|(name, _)| name));
            schema["properties"].as_object_mut().map(|all| all.shift_remove("values"));
        }
        _ => {}
    }
    ToolSchema { name: tool.offered_as.clone(), description: tool.description.clone(), schema }
}

fn step(name: &str, fields: Value, optional: &[&str]) -> (String, Value) {
    let mut properties = json!({"task_type": one_of([name])});
    fields.as_object().into_iter().flatten().for_each(|(field, schema)| properties[field] = schema.clone());
    let names = properties.as_object().into_iter().flatten().map(|(field, _)| field.as_str());
    let required = Vec::from_iter(names.filter(|field| !optional.contains(field)));
    (name.into(), object(properties.clone(), &required))
}

/// Whether a built-in step or a shorthand has its usual fields here. A declared step may have taken its name.
pub fn has_usual_step(name: &str, cell: &Cell) -> bool {
    match cell.declared.get(name) {
        Some(_) => name == "move" && cell.arm_settings.is_some(),
        None => step_kind(name, cell).is_some() || (cell.has_orchestrator && ["shift", CHANGE_TOOL].contains(&name)),
    }
}

/// The steps that most requests need, each with only its usual fields, and a last shape for all the rest.
fn usual_steps(cell: &Cell) -> Value {
    let (places, text) = (one_of(Place::names_in(cell)), json!({"type": "string"}));
    let (with_unit, steps) = (described("string", "With its unit."), list_of(json!({"type": "object"})));
    let number = json!({"type": "number"});
    let frame = one_of(["room", "tool"]);
    let test = json!({"value": one_of(cell.outputs().map(|(name, _)| name)), "at_least": number, "at_most": number, "then": steps, "else": steps});
    let signal = json!({"signal": one_of(cell.signals.keys().map(String::as_str)), "at_least": number, "at_most": number, "timeout": with_unit});
    let has_stations = !cell.stations.is_empty();
    let built_in = [
        has_stations.then(|| step("transfer", json!({"from": places, "to": places}), &[])),
        has_stations.then(|| step("pick", json!({"from": text}), &[])),
        has_stations.then(|| step("place", json!({"to": text}), &[])),
        Some(step("move", json!({"pose": one_of(cell.poses.keys().map(String::as_str))}), &[])),
        Some(step("shift", json!({"direction": directions(), "distance": with_unit, "frame": frame}), &[])),
        Some(step("wait", json!({"seconds": with_unit}), &[])),
        Some(step("confirm", json!({"message": text}), &[])),
        Some(step("repeat", json!({"count": {"type": "integer"}, "tasks": steps}), &[])),
        Some(step("wait_until", signal, &["at_least", "at_most"])),
        (!cell.has_orchestrator).then(|| step("if", test, &["at_least", "at_most", "else"])),
        cell.has_tools()
            .then(|| step(CHANGE_TOOL, json!({"tool": one_of(cell.tools.keys().map(String::as_str))}), &[])),
    ];
    let mut usual = Vec::from_iter(built_in.into_iter().flatten().filter(|(name, _)| has_usual_step(name, cell)));
    let kinds = step_kinds(cell);
    let declared = kinds.iter().filter(|kind| cell.declared.contains_key(&kind.name));
    let declared = Vec::from_iter(declared.filter(|kind| usual.iter().all(|(name, _)| *name != kind.name)));
    for kind in declared.into_iter().take(MOST_DECLARED_STEPS) {
        let full = kind.schema();
        let field = |field: &crate::steps::Field| match &field.kind {
            FieldKind::Number { min, max, unit } if !unit.in_file().is_empty() => {
                described("string", &format!("With its unit. From {min} to {max} {}.", unit.in_file()))
            }
            _ => full["properties"][&field.name].clone(),
        };
        let optional = Vec::from_iter(kind.fields.iter().filter(|it| !it.required).map(|it| it.name.as_str()));
        let (name, mut schema) =
            step(&kind.name, kind.fields.iter().map(|it| (&it.name, field(it))).collect(), &optional);
        schema["description"] = kind.description.as_str().into();
        usual.push((name, schema));
    }
    let rarer = kinds.iter().map(|kind| kind.name.as_str()).filter(|name| usual.iter().all(|(own, _)| own != name));
    let description = format!("A rarer step, whose fields help gives: {}.", text::list(rarer));
    // A server that holds the model to the schema would turn a place that the cell lacks into one that it has. This
    // shape lets any step through, so that the checks can name the fault.
    let mut rarer = object(json!({"task_type": text}), &["task_type"]);
    rarer["description"] = description.into();
    rarer["additionalProperties"] = true.into();
    json!({"anyOf": Vec::from_iter(usual.into_iter().map(|(_, schema)| schema).chain([rarer]))})
}
