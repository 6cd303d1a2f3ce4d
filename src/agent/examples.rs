//! A small model follows examples better than rules. This file writes a few with the cell's own names.

use serde_json::{Value, json};

use crate::{
    cell_kinds::step_kind,
    project::{Parameter, ParameterKind},
    queue::Target,
    text,
    tools::{CHANGE_TOOL, LocalTool},
};

fn call(tool: LocalTool, arguments: Value) -> String {
    format!(r#"{{"name": "{}", "arguments": {arguments}}}"#, tool.name())
}

fn steps(tasks: Value) -> String {
    call(LocalTool::ProposeTasks, json!({"tasks": tasks}))
}

pub fn examples(target: &Target) -> String {
    let of_any_cell = [
        ("Go a little higher.".into(), call(LocalTool::AskUser, json!({"question": "By how many mm?"}))),
        ("How did X-1 go?".into(), call(LocalTool::GetSamples, json!({"name": "X-1"}))),
        ("Is the queue approved?".into(), "No, not yet.".into()),
    ];
    let all = [with_stations(target), with_tools(target), with_protocol(target), of_any_cell.into()].concat();
    String::from_iter(all.iter().map(|(request, answer)| format!("\nOperator: {request}\nYou: {answer}\n")))
}

fn with_stations(target: &Target) -> Vec<(String, String)> {
    let cell = &target.cell;
    let rack = cell.stations.iter().find(|it| it.stocked && it.size() > 2 && step_kind("transfer", cell).is_some());
    let Some((rack, other)) = rack.zip(cell.stations.iter().find(|it| !it.stocked)) else { return Vec::new() };
    let (label, place, other) = (rack.label(2), rack.place_name(2), &other.name);
    let visit = json!([
        {"task_type": "transfer", "from": place, "to": other},
        {"task_type": "wait", "seconds": "2 min"},
        {"task_type": "transfer", "from": other, "to": place},
    ]);
    vec![
        (format!("{label} on the {other} for 2 min, then back."), steps(visit)),
        (format!("Take one to the {other}."), call(LocalTool::AskUser, json!({"question": "Which sample?"}))),
    ]
}

fn with_tools(target: &Target) -> Vec<(String, String)> {
    let example = |tool: &String| {
        let back = json!({"task_type": "shift", "direction": "backward", "distance": "4 mm", "frame": "tool"});
        (format!("Retreat 4 mm, and fit {tool}."), steps(json!([back, {"task_type": CHANGE_TOOL, "tool": tool}])))
    };
    Vec::from_iter(target.cell.tools.keys().last().filter(|_| target.cell.has_tools()).map(example))
}

fn with_protocol(target: &Target) -> Vec<(String, String)> {
    let Some((name, protocol)) = target.library.protocols().next() else { return Vec::new() };
    let value = |it: &Parameter| match (it.kind, &it.default) {
        (ParameterKind::Number, _) => Some(json!(text::quantity(it.max? / 2.0, &it.unit))),
        (ParameterKind::Integer, _) => Some(json!(it.min? as i64)),
        (_, default) => default.clone(),
    };
    let parameters = protocol.parameters().unwrap_or_default();
    let values = Vec::from_iter(parameters.iter().filter_map(|(name, it)| Some((name, value(it)?))).take(2));
    let Some((last, last_value)) = values.last() else { return Vec::new() };
    let spoken = text::list(values.iter().map(|(name, value)| format!("{name} {}", text::plain(value))));
    let jobs = json!({"protocol": name, "jobs": [{"values": Value::from_iter(values.clone())}]});
    let change = json!({"changes": [{"action": "set", "jobs": ["X-1"], "values": {*last: last_value}}]});
    vec![
        (format!("Run the protocol {name} with {spoken}."), call(LocalTool::ProposeJobs, jobs)),
        (format!("Give the job X-1 {} instead.", text::plain(last_value)), call(LocalTool::ChangeJobs, change)),
    ]
}
