//! This folder holds what cellpilot knows of the beambot orchestrator: its steps, its racks and tool changes, and its
//! error texts. Comments here also call the orchestrator "the server".
//!
//! The rules here follow the server's own code. Its link over ROS 2 is `supervisor/robot/ros/orchestrator.rs`.

mod aim;
mod end_effector;
mod errors;
mod ignored;
mod move_to;
mod phrase_steps;
mod phrases;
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

pub use aim::aim_at_target;
pub(super) use errors::{NOT_DETECTED, names_only};
pub use errors::{REHEARSALS, advice, loses_sample, may_be_moving};
pub use move_to::joint_move_to;
pub(super) use phrase_steps::build;
pub(super) use phrases::{Action, examples, help, suit_any_sample, understand};
pub use prompt::{prompt_facts, prompt_section};
pub use rack::{NEXT_WELL, chosen_rack, chosen_well, well_fields};
pub use ready::for_each_sample;
pub(super) use ready::{set_tool, straight_move, transfers};
use serde::Deserialize;
pub use spincoater::places_of_steps;
pub use tools::takes_tips;

use super::{Field, StepKind, built_in::Family};
use crate::cell::{Cell, Direction};

/// The detector that a step uses unless it names another.
const MARKER: &str = "marker";

static FAMILY: Family = Family { is_in, adjust, ignored_values: ignored::warnings };

/// The kinds in the order in which the palette and the model's schema list them.
pub(super) fn kinds() -> Vec<StepKind> {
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

fn is_in(cell: &Cell) -> bool {
    cell.has_orchestrator
}

/// Adjusts the fields that mean the same in every step that has them.
fn adjust(field: &mut Field) {
    match field.name.as_str() {
        "detection_type" | "marker_dictionary" | "sample_index" | "release" => field.is_always_ignored = true,
        "tag_id" => field.is_never_guessed = true,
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
