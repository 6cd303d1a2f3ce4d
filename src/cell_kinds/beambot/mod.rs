//! This folder holds all that cellpilot knows of the beambot orchestrator: its steps, racks and tool changes, its keys
//! of the cell file, its error texts and its ROS interface. Comments here also call the orchestrator "the server".
//!
//! The rules here follow the server's own code.

mod aim;
mod cell_file;
mod end_effector;
mod errors;
mod ignored;
mod move_to;
mod orchestrator;

mod pipettor;
mod prompt;
mod rack;
mod ready;
mod simulated;
mod spincoater;
mod tool_exchange;
mod tools;
mod transfer;
mod vision;
mod vision_move;
mod vision_scan;
mod vision_task;

use serde::Deserialize;
use serde_json::Value;

use super::interface::{CellKind, Diagnosis, Orchestrator};
use crate::{
    cell::{Cell, Direction, Well},
    deck::Place,
    files::FileError,
    project::Settings,
    steps::{Field, FieldChanges, Problem, RawStep, StepKind, StepPart, Task, built_in::Family},
};

/// The detector that a step uses unless it names another.
const MARKER: &str = "marker";

static FAMILY: Family = Family { is_in: |cell| cell.has_orchestrator, adjust, ignored_values: ignored::warnings };

pub struct Beambot;

impl CellKind for Beambot {
    fn read_own_keys(&self, cell: &mut Cell, text: &str, settings: &Settings) -> Result<(), FileError> {
        cell_file::read(cell, text, settings)
    }

    fn step_kinds(&self) -> Vec<StepKind> {
        vec![
            FAMILY.kind::<move_to::MoveTo>(),
            FAMILY.kind::<transfer::PickSample>(),
            FAMILY.kind::<transfer::PlaceSample>(),
            FAMILY.kind::<end_effector::EndEffector>(),
            FAMILY.kind::<tool_exchange::ToolExchange>(),
            FAMILY.kind::<pipettor::Pipettor>(),
            FAMILY.kind::<rack::PickupTip>(),
            FAMILY.kind::<rack::PickupVial>(),
            FAMILY.kind::<vision_move::VisionMoveTo>(),
            FAMILY.kind::<vision_scan::VisionScan>(),
            FAMILY.kind::<spincoater::PickSpincoater>(),
            FAMILY.kind::<spincoater::PlaceSpincoater>(),
            FAMILY.kind::<vision_task::VisionTask>(),
        ]
    }

    fn orchestrator(&self) -> Option<&'static dyn Orchestrator> {
        Some(&orchestrator::MtcServer)
    }

    fn diagnose(&self, error: &str) -> Diagnosis {
        errors::diagnose(error)
    }

    fn simulated_errors(&self) -> &'static [&'static str] {
        errors::SIMULATED_ERRORS
    }

    fn own_places(&self) -> Vec<Place> {
        vec![spincoater::chuck()]
    }

    fn takes_tips(&self, tool: &str) -> bool {
        tools::takes_tips(tool)
    }

    fn move_to_pose(&self, _: &Cell, pose: &str) -> Option<RawStep> {
        Some(move_to::joint_move_to(pose))
    }

    fn visit(&self, cell: &Cell, place: &Place, takes: bool) -> Result<Vec<StepPart>, Problem> {
        ready::visit(cell, place, takes).map(|task| vec![StepPart::of_errand(task)])
    }

    fn jog_directions(&self) -> (Direction, &'static str) {
        (Direction::Backward, "These are the tool's directions. Forward is the way that it points.")
    }

    fn jog(&self, _: &Cell, direction: Direction, metres: f64) -> Option<RawStep> {
        Some(ready::straight_move(direction, metres))
    }

    fn grip(&self, cell: &Cell, tool: &str, closes: bool) -> Option<RawStep> {
        let tool = cell.tools.get(tool)?;
        if closes { tool.grasp() } else { tool.release() }.map(ready::set_tool)
    }

    fn transfers(&self, cell: &Cell) -> Vec<RawStep> {
        ready::transfers(cell).collect()
    }

    fn for_each_sample(&self, cell: &Cell, steps: Vec<RawStep>) -> Option<RawStep> {
        ready::for_each_sample(steps, cell)
    }

    fn complete_proposed(&self, cell: &Cell, step: &RawStep) -> Option<RawStep> {
        let mut step = (!cell.vision_targets.is_empty()).then(|| step.clone())?;
        aim::aim_at_target(&mut step, cell);
        Some(step)
    }

    fn chosen_well<'a>(&self, step: &'a RawStep) -> (Option<&'a str>, Option<Well>) {
        (rack::chosen_rack(step), rack::chosen_well(step))
    }

    fn choose_well(&self, label: Value) -> FieldChanges {
        rack::well_fields(label)
    }

    fn prompt(&self) -> &'static str {
        include_str!("prompt.md")
    }

    fn facts_for_model(&self, cell: &Cell) -> Vec<(&'static str, Value)> {
        prompt::facts(cell)
    }

    fn tool_change(&self, cell: &Cell, fitted: &str, wanted: &str) -> Result<Vec<RawStep>, String> {
        ready::tool_change(cell, fitted, wanted)
    }

    fn fault_in_proposed(&self, cell: &Cell, task: &Task, written: &RawStep) -> Option<String> {
        prompt::fault_in_proposed(cell, task, written)
    }
}

/// Adjusts the fields that mean the same in every step that has them.
fn adjust(field: &mut Field) {
    match field.name.as_str() {
        "detection_type" | "marker_dictionary" | "sample_index" | "release" => field.is_always_ignored = true,
        "tag_id" => field.default_needs_person = true,
        "volume_pct" => field.warns_if_blank = true,
        "forward_distance" => {
            field.warns_if_blank = true;
            field.shows_default = true;
        }
        "z_offset" => {
            field.hint = Some("Up is positive, in base_link. 0 or blank takes the tool's default.");
            field.own_words = Some(vision::height);
        }
        "direction" | "offset_direction" => {
            field.choice_words = Some(|value| Some(Direction::deserialize(value).ok()?.to_string()));
        }
        _ => {}
    }
}
