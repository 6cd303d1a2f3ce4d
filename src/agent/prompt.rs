//! This module builds the system prompt for each mode and chain from the loaded cell.

use serde_json::{Map, Value, json};

use crate::{
    cell::{Cell, Station},
    project::{Chain, Instructions},
    queue::{Link, Target},
    tools::{Caller, Mode, Situation},
};

pub fn system_prompt(situation: &Situation, target: &Target, instructions: &Instructions) -> String {
    let of_role = match (situation.caller, situation.chain, situation.mode) {
        (Caller::Subagent, ..) => include_str!("../../assets/prompts/subagent.md"),
        (Caller::Outside, ..) => include_str!("../../assets/prompts/outside.md"),
        (_, Chain::Thinking, _) => include_str!("../../assets/prompts/thinking.md"),
        (.., Mode::Plan) => include_str!("../../assets/prompts/plan.md"),
        (.., Mode::Run) => include_str!("../../assets/prompts/run.md"),
    };
    let robot = if target.link == Link::Simulator { "a simulator" } else { "real hardware" };
    let (common, facts) = (include_str!("../../assets/prompts/common.md"), Value::Object(cell_facts(&target.cell)));
    let built_in = target.cell.kind().prompt();
    let mut prompt = format!("{common}\n{built_in}\n{of_role}\n## This cell\n\nThe robot is {robot}.\n\n{facts}\n");

    let choices = situation.choices;
    for file in instructions.files.iter().filter(|_| !choices.agent_files_off) {
        prompt.extend(file.text.iter().map(|text| format!("\n## The project's {}\n\n{text}\n", file.name)));
    }
    let skills =
        instructions.skills.iter().filter(|skill| skill.text.is_ok() && !choices.unticked_skills.contains(&skill.name));
    let skills: String = skills.map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect();
    if !skills.is_empty() {
        prompt +=
            &format!("\n## Skills\n\nBefore a task that one of these fits, read it with `load_skill`.\n\n{skills}");
    }
    prompt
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
    let places = |it: &Station| {
        (
            it.name.clone(),
            json!(if it.size() == 1 {
                it.place_name(0)
            } else {
                format!("{} to {}", it.place_name(0), it.label(it.size() - 1))
            }),
        )
    };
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
