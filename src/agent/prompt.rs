//! This module builds the system prompt from the loaded cell. Whatever changes from turn to turn is in the state note.

use serde_json::{Map, Value, json};

use crate::{
    cell::{Cell, Station},
    project::{Instructions, Parameter, ParameterKind},
    queue::{Link, Queue, Target, show_value},
    text,
    tools::Choices,
};

const COMMON: &str = include_str!("../../assets/prompts/common.md");
const MOST_PROTOCOLS: usize = 12;

pub fn system_prompt(target: &Target, instructions: &Instructions, choices: &Choices) -> String {
    let mut prompt = format!("{COMMON}\n{}\n{}\n", include_str!("../../assets/prompts/chat.md"), this_cell(target));
    let stations = text::list(target.cell.stations.iter().map(places_of));
    prompt.extend((!stations.is_empty()).then(|| format!("Places: {stations}.\n")));
    let protocols =
        Vec::from_iter(target.library.protocols().map(|(name, it)| format!("- {name}: {}\n", parameters_of(it))));
    match protocols.len() {
        0 => {}
        1..=MOST_PROTOCOLS => prompt += &format!("Saved protocols, for propose_jobs:\n{}", protocols.concat()),
        count => prompt += &format!("There are {count} saved protocols, which list_protocols gives.\n"),
    }
    prompt.extend((!choices.agent_files_off).then(|| project_files(instructions)));
    let skills =
        instructions.skills.iter().filter(|skill| skill.text.is_ok() && !choices.unticked_skills.contains(&skill.name));
    let skills: String = skills.map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect();
    prompt.extend((!skills.is_empty()).then(|| format!("\n## Skills, which load_skill reads\n{skills}")));
    prompt
}

/// An outside agent gets no state note, and has every step's schema at once.
pub fn outside_prompt(target: &Target, instructions: &Instructions) -> String {
    let (own, built_in) = (include_str!("../../assets/prompts/outside.md"), target.cell.kind().prompt());
    let facts = Value::Object(cell_facts(&target.cell));
    format!("{COMMON}\n{built_in}\n{own}\n{}\n{facts}\n{}", this_cell(target), project_files(instructions))
}

fn this_cell(target: &Target) -> String {
    let robot = if target.link == Link::Simulator { "a simulator" } else { "real hardware" };
    format!("## {}\nThe robot is {robot}.", target.cell.name)
}

fn project_files(instructions: &Instructions) -> String {
    let texts = instructions.files.iter().filter_map(|file| Some((&file.name, file.text.as_ref().ok()?)));
    texts.map(|(name, text)| format!("\n## The project's {name}\n{text}")).collect()
}

fn places_of(station: &Station) -> String {
    match station.size() {
        1 => station.place_name(0),
        size => format!("{} to {}", station.place_name(0), station.label(size - 1)),
    }
}

fn parameters_of(protocol: &Queue) -> String {
    let in_words = |(name, it): (&String, &Parameter)| {
        let range = it.min.zip(it.max).map(|(min, max)| format!("{min} to {}", text::quantity(max, &it.unit)));
        let place =
            it.station.as_ref().filter(|_| it.kind == ParameterKind::Place).map(|it| format!("a place of {it}"));
        let default = it.default.as_ref().map(|value| format!("default {}", show_value(it, value)));
        let facts = [Some(it.description.clone()), Some(it.choices.join(" or ")), range, place, default];
        format!("{name} ({})", text::list(facts.into_iter().flatten().filter(|fact| !fact.is_empty())))
    };
    text::list(protocol.parameters().unwrap_or_default().iter().map(in_words))
}

/// Returns the facts about a cell that do not change while the robot works.
pub fn cell_facts(cell: &Cell) -> Map<String, Value> {
    let own_steps = cell.declared.iter().map(|(name, step)| {
        (name.clone(), json!({"description": step.description, "can_be_stopped": step.is_action()}))
    });
    let of_any_cell = [
        ("name", json!(cell.name)),
        ("joints", json!(cell.joints)),
        ("poses", json!(cell.poses)),
        ("own_steps", Value::Object(own_steps.collect())),
        ("signals", cell.signals.iter().map(|(name, signal)| (name, json!({"unit": signal.unit}))).collect()),
    ];
    let sliding = (0..cell.joints.len()).filter(|joint| cell.slides(*joint)).map(|joint| &cell.joints[joint]);
    let sliding = cell.sliding.contains(&true).then(|| ("joints_in_metres", json!(sliding.collect::<Vec<_>>())));
    let places = |it: &Station| (it.name.clone(), json!(places_of(it)));
    let places =
        (!cell.stations.is_empty()).then(|| ("places", Value::Object(cell.stations.iter().map(places).collect())));
    let outputs = cell
        .outputs()
        .next()
        .map(|_| ("outputs", cell.outputs().map(|(name, unit)| (name, json!({"unit": unit}))).collect()));
    of_any_cell
        .into_iter()
        .chain(places)
        .chain(outputs)
        .chain(sliding)
        .chain(cell.kind().facts_for_model(cell))
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}
