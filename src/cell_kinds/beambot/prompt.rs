//! This file tells a language model about the orchestrator's steps, and the tools, racks and stations that they use.

use serde_json::{Value, json};

use super::aim::offset_fields;
use crate::{
    cell::{Cell, VisionTarget},
    steps::{RawStep, Task, given},
};

pub fn facts(cell: &Cell) -> Vec<(&'static str, Value)> {
    let tools = cell.tools.iter().map(|(name, tool)| {
        (name, json!({"dock_number": tool.dock_number, "grasp": tool.grasp(), "release": tool.release()}))
    });
    let racks = cell.racks.iter().map(|(name, rack)| (name, format!("A1 to {}", rack.last_well())));
    let stations = cell.stations.iter().map(|it| json!({"name": it.name, "tags": it.tags, "scan_pose": it.scan_pose}));
    let target = |it: &VisionTarget| {
        let tag = if it.is_for_any_sample() { json!("any sample's") } else { json!(it.marker_id) };
        let fields = [("tag_id".to_owned(), tag), ("scan_pose".into(), json!(it.scan_pose))];
        (it.name.clone(), Value::from_iter(fields.into_iter().chain(offset_fields(it))))
    };
    let tool_change = json!({
        "move_before_and_after_to": cell.tool_change_pose(),
        "dock_from": cell.in_registry(&cell.procedure.dock_approach),
        "load_from": cell.in_registry(&cell.procedure.load_approach),
    });
    vec![
        ("tools", Value::from_iter(tools)),
        ("planner_states", Value::from_iter(cell.planner_states.keys().cloned())),
        ("racks", Value::from_iter(racks)),
        ("stations", Value::from_iter(stations)),
        ("vision_targets", cell.vision_targets.iter().map(target).collect()),
        ("tool_change", tool_change),
    ]
}

/// Refuses a value that the cell would ignore, such as a second destination, and a pick that would not find its sample.
pub fn fault_in_proposed(cell: &Cell, task: &Task, written: &RawStep) -> Option<String> {
    let is_ignored = |name: &&String| task.step.why_ignored(name).is_some() && given(written, name).is_some();
    if let Some(name) = written.keys().filter(|_| task.kind_name() == "moveto").find(is_ignored) {
        return Some(format!(
            "A move has one destination, and this one would ignore {name}. Use move with a pose, or shift with a direction."
        ));
    }
    if let Some(ignored) = task.warnings.iter().find(|it| it.code == super::ignored::CODE) {
        return Some(format!("{} Leave it out.", ignored.message));
    }
    let is_scan_pose = |pose: &Value| cell.stations.iter().any(|it| it.scan_pose.as_deref() == pose.as_str());
    let is_blind = match task.step.sample_tag() {
        Some(_) => given(written, "scan_pose").is_none() || given(written, "tag_id").is_none(),
        None => given(written, "target_pose").is_some_and(is_scan_pose),
    };
    (is_blind && ["pick_sample", "place_sample"].contains(&task.kind_name())).then(|| {
        "It would not look for the sample's place. Use pick, place or transfer, or give tag_id and its scan_pose."
            .into()
    })
}
