//! This file tells a language model about the orchestrator's steps, and the tools, racks and stations that they use.

use serde_json::{Value, json};

use super::aim::offset_fields;
use crate::cell::{Cell, VisionTarget};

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
