//! This file writes the orchestrator's steps for the palette and the manual controls.

use serde_json::{Value, json};

use super::{
    aim::{TAG_OFFSETS, aim_at_target},
    move_to::joint_move_to,
};
use crate::{
    cell::{Cell, Direction, NO_TOOL},
    deck::Place,
    steps::{Problem, RawStep, Task},
    text,
};
use std::sync::Arc;

fn step(fields: Value) -> RawStep {
    fields
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, it)| !it.is_null())
        .map(|(name, it)| (name.clone(), it.clone()))
        .collect()
}

pub fn straight_move(direction: Direction, metres: f64) -> RawStep {
    step(json!({"task_type": "moveto", "planning_type": "cartesian", "direction": direction, "distance": metres}))
}

pub fn set_tool(state: &str) -> RawStep {
    step(json!({"task_type": "end_effector", "end_effector_action": state}))
}

/// Docks one tool and loads the other, and keeps clear of the docks before and after.
pub fn tool_change(cell: &Cell, fitted: &str, wanted: &str) -> Result<Vec<RawStep>, String> {
    if fitted == wanted {
        return Ok(Vec::new());
    }
    let clear = cell.tool_change_pose().map(joint_move_to);
    let mut steps = Vec::from_iter(clear.clone());
    let exchanges = [("dock", fitted, &cell.procedure.dock_approach), ("load", wanted, &cell.procedure.load_approach)];
    for (operation, tool, approach) in exchanges.into_iter().filter(|(_, tool, _)| *tool != NO_TOOL) {
        let dock = cell.tools.get(tool).and_then(|tool| tool.dock_number);
        let dock = dock
            .ok_or_else(|| format!("There is no dock for {tool}. The tools are: {}.", text::list(cell.tools.keys())))?;
        steps.push(step(json!({
            "task_type": "tool_exchange", "operation": operation, "gripper": tool,
            "dock_number": dock, "approach_pose": approach,
        })));
    }
    steps.extend(clear);
    Ok(steps)
}

/// A pick or a place at a tag, from the scan pose and with the offset that the cell file gives for it.
pub fn transfer_at(kind: &str, tag: u32, cell: &Cell) -> RawStep {
    let mut transfer = step(json!({"task_type": kind, "tag_id": tag, "scan_pose": cell.scan_pose_for(tag)}));
    aim_at_target(&mut transfer, cell);
    transfer
}

/// The orchestrator's pick or place at a station's tag. The station's own offset, if it has one, replaces the vision target's.
pub fn visit(cell: &Cell, place: &Place, takes: bool) -> Result<Arc<Task>, Problem> {
    let untaught = |lacks: &str| {
        Problem::error(
            "untaught-place",
            format!("The camera cannot find {}, since it has no {lacks}.", place.label(&cell.stations)),
        )
    };
    let Place::Tag(tag) = *place else { return Err(untaught("tag")) };
    cell.scan_pose_for(tag).ok_or_else(|| untaught("scan_pose"))?;
    let mut step = transfer_at(if takes { "pick_sample" } else { "place_sample" }, tag, cell);
    if let Some(offset) = cell.station_at(tag).and_then(|station| station.offset_mm) {
        step.extend(
            TAG_OFFSETS.into_iter().zip(offset).map(|(name, mm)| (name.to_owned(), json!(text::shift_decimal(mm, -3)))),
        );
    }
    Task::parse(&step, cell).map_err(|mut problems| problems.swap_remove(0))
}

/// A pick and a place at the first tag of each station, and at each tag that has a vision target of its own.
pub fn transfers(cell: &Cell) -> impl Iterator<Item = RawStep> {
    let of_stations = cell.stations.iter().filter_map(|station| station.tags.first().copied());
    let of_targets = cell.vision_targets.iter().filter(|it| !it.is_for_any_sample()).filter_map(|it| it.marker_id);
    let tags = of_stations.chain(of_targets.filter(|tag| cell.station_at(*tag).is_none()));
    tags.flat_map(|tag| ["pick_sample", "place_sample"].map(|kind| transfer_at(kind, tag, cell)))
}

/// Wraps steps that handle one sample in a repeat over samples. The first tag whose station has several tags becomes
/// `$tag`. That tag is the repeat's only value until the operator lists the others.
pub fn for_each_sample(mut steps: Vec<RawStep>, cell: &Cell) -> Option<RawStep> {
    let is_in_rack =
        |tag: &u64| u32::try_from(*tag).ok().and_then(|tag| cell.station_at(tag)).is_some_and(|it| it.tags.len() > 1);
    let tag = steps.iter().filter_map(|step| step.get("tag_id")?.as_u64()).find(is_in_rack)?;
    for own in steps.iter_mut().filter_map(|step| step.get_mut("tag_id")).filter(|own| **own == tag) {
        *own = "$tag".into();
    }
    Some(step(json!({"task_type": "repeat", "for_each": {"tag": [tag]}, "tasks": steps})))
}
