//! The step types. Their doc comments and attributes are the one source of the agent's schema, the
//! field checks and the wording of rows (see `fields`).

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{DeclaredStep, RawStep};
use crate::cell::{Direction, RackKind, Well};

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "task_type", rename_all = "snake_case")]
pub enum Step {
    /// Move the arm: by `direction` and `distance`, else to `cartesian_target`, else to the pose `target`.
    #[serde(rename = "moveto")]
    #[schemars(title = "Move")]
    MoveTo(MoveTo),
    /// Pick up a sample, found by its tag or at fixed poses.
    #[schemars(title = "Pick sample")]
    PickSample(Transfer),
    /// Put down the held sample, by a tag or at fixed poses.
    #[schemars(title = "Place sample")]
    PlaceSample(Transfer),
    /// Grip or release with the fitted tool.
    #[schemars(title = "Grip or release")]
    EndEffector(EndEffector),
    /// Dock the fitted tool, or load a tool onto the bare wrist.
    #[schemars(title = "Tool change")]
    ToolExchange(ToolExchange),
    /// Work the pipettor where the arm is. Needs the pipettor tool.
    #[schemars(title = "Pipette")]
    Pipettor(Pipettor),
    /// Fit a tip from the tip rack. Needs the pipettor tool.
    #[schemars(title = "Pick up tip")]
    PickupTip(WellChoice),
    /// Dip into a vial of the vial rack, and optionally pipette there. Needs the pipettor tool.
    #[schemars(title = "Go to vial")]
    PickupVial(PickupVial),
    /// Find a tag with the camera and move to it.
    #[serde(rename = "vision_moveto")]
    #[schemars(title = "Move to tag")]
    VisionMoveTo(VisionMoveTo),
    /// Look for tags from several poses. What it sees is not used by later steps.
    #[schemars(title = "Scan")]
    VisionScan(VisionScan),
    /// Take the sample off the spin coater. Needs the epick tool.
    #[schemars(title = "Pick from spin coater")]
    PickSpincoater(PickSpincoater),
    /// Put the held sample on the spin coater. Needs the epick tool.
    #[schemars(title = "Place on spin coater")]
    PlaceSpincoater(PlaceSpincoater),
    /// A vision move put together from the cell's own detectors and actions.
    #[schemars(title = "Vision task")]
    VisionTask(Box<VisionTask>),
    /// Wait. Runs in the app; the cell is sent nothing.
    #[schemars(title = "Wait")]
    Wait(Wait),
    /// Hold until the operator answers a question. Runs in the app; the cell is sent nothing.
    #[schemars(title = "Ask the operator")]
    Confirm(Confirm),
    /// Run `tasks` several times: `count` times, or once for each value in `for_each`.
    #[schemars(title = "Repeat")]
    Repeat(Repeat),
    #[serde(skip)]
    Declared(DeclaredStep),
    /// Stands in for a step with errors, so that it keeps its place and number. No plan that has one can be approved.
    #[serde(skip)]
    Broken,
}

impl Step {
    pub fn runs_in_app(&self) -> bool {
        matches!(self, Self::Wait(_) | Self::Confirm(_))
    }

    pub fn declared(&self) -> Option<&DeclaredStep> {
        if let Self::Declared(step) = self { Some(step) } else { None }
    }

    /// Whether the orchestrator runs it.
    pub fn is_orchestrated(&self) -> bool {
        !self.runs_in_app() && !matches!(self, Self::Declared(_) | Self::Repeat(_) | Self::Broken)
    }

    /// The cell's planner joins neighbours of these types into one motion that it will not interrupt.
    pub fn fuses(&self) -> bool {
        matches!(self, Self::MoveTo(_) | Self::EndEffector(_))
    }

    pub fn rack_macro(&self) -> Option<(RackKind, &WellChoice)> {
        match self {
            Self::PickupTip(well) => Some((RackKind::Tips, well)),
            Self::PickupVial(vial) => Some((RackKind::Vials, &vial.well)),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "pose"))]
pub struct PoseName(pub String);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "tool"))]
pub struct ToolName(pub String);

// The range catches millimetres given as metres.
#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "metres", "minimum" = -1, "maximum" = 1))]
pub struct Metres(pub f64);

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "fraction", "minimum" = 0, "maximum" = 1))]
pub struct Fraction(pub f64);

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kind" = "seconds", "minimum" = 0, "maximum" = 604_800))]
pub struct Seconds(pub f64);

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct MoveTo {
    /// A pose name.
    #[schemars(title = "pose")]
    pub target: Option<PoseName>,
    /// Only `pilz` and `cartesian` give a straight line. Left out, the cell chooses.
    #[schemars(title = "planner")]
    pub planning_type: Option<Planner>,
    /// In the flange frame: forward is along the tool.
    pub direction: Option<Direction>,
    /// Metres.
    pub distance: Option<Metres>,
    /// The tool tip's x, y, z in metres, optionally followed by roll, pitch, yaw in degrees.
    #[schemars(title = "position", extend("x-kind" = "cartesian"))]
    pub cartesian_target: Option<Vec<f64>>,
    /// The frame of `cartesian_target`.
    #[schemars(title = "frame", extend("default" = "base_link"))]
    pub frame_id: Option<String>,
    /// Path constraints, passed to the planner as they are.
    pub constraints: Option<RawStep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Planner {
    Joint,
    Cartesian,
    Pilz,
    PilzPtp,
    Auto,
}

#[derive(Debug, Clone, Copy)]
pub enum Motion<'a> {
    Relative(Direction, f64),
    Cartesian(&'a [f64]),
    Named(&'a str),
}

impl MoveTo {
    /// With any other planner, even a relative move may be a curve.
    pub fn must_be_straight(&self) -> bool {
        matches!(self.planning_type, Some(Planner::Cartesian | Planner::Pilz))
    }

    /// What the cell makes of the fields: the first match wins.
    pub fn motion(&self) -> Option<Motion<'_>> {
        match (self.direction, self.distance, &self.cartesian_target, &self.target) {
            (Some(direction), Some(Metres(distance)), ..) if distance != 0.0 => {
                Some(Motion::Relative(direction, distance))
            }
            (.., Some(place), _) if !place.is_empty() => Some(Motion::Cartesian(place)),
            (.., Some(PoseName(name))) => Some(Motion::Named(name)),
            _ => None,
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct EndEffector {
    /// One of the fitted tool's states.
    #[schemars(title = "state", extend("x-kind" = "state"))]
    pub end_effector_action: String,
    /// Left out, the fitted tool.
    #[schemars(title = "tool")]
    pub end_effector_type: Option<ToolName>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct ToolExchange {
    pub operation: Exchange,
    #[schemars(title = "tool")]
    pub gripper: ToolName,
    /// The tool's dock, as the cell gives it.
    #[schemars(title = "dock", range(max = 99))]
    pub dock_number: u32,
    pub approach_pose: PoseName,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Exchange {
    Dock,
    Load,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Pipettor {
    pub operation: Pipetting,
    /// A fraction of the full stroke, 0 to 1. Needed for SUCK and EXPEL.
    #[schemars(title = "volume")]
    pub volume_pct: Option<Fraction>,
    /// Each part 0 to 1. Needed for SET_LED.
    #[schemars(title = "LED colour", extend("x-kind" = "colour"))]
    pub led_color: Option<Colour>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Pipetting {
    Suck,
    Expel,
    EjectTip,
    SetLed,
}

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Colour {
    pub r: f64,
    pub g: f64,
    pub b: f64,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Vision {
    #[schemars(title = "tag", extend("default" = 0))]
    pub tag_id: Option<u32>,
    /// Metres added to the target's height in base_link: negative is lower. 0 or left out means the tool's own offset.
    #[schemars(title = "height offset")]
    pub z_offset: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset x")]
    pub marker_offset_x: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset y")]
    pub marker_offset_y: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset z")]
    pub marker_offset_z: Option<Metres>,
    pub offset_direction: Option<Direction>,
    /// Metres along `offset_direction`. It counts only if it is above 0.
    pub offset_distance: Option<Metres>,
    /// An older name for `detector`.
    #[schemars(title = "detection")]
    pub detection_type: Option<String>,
    /// Ignored by the cell.
    #[schemars(title = "dictionary")]
    pub marker_dictionary: Option<String>,
    /// Seconds.
    #[schemars(extend("default" = 10))]
    pub timeout: Option<Seconds>,
    /// Seconds to let the arm settle before the picture.
    #[schemars(extend("default" = 1, "maximum" = 10))]
    pub settle_time: Option<Seconds>,
    /// Where to grip, such as `farthest_edge`. Only for the detector `sample_roi`.
    pub strategy: Option<String>,
    /// Millimetres. Only for the detector `sample_roi`.
    #[schemars(title = "edge inset", extend("x-kind" = "millimetres"), range(min = 0, max = 1000))]
    pub edge_inset_mm: Option<f64>,
    /// Ignored by the cell.
    pub sample_index: Option<u32>,
}

impl Vision {
    pub fn tag(&self) -> u32 {
        self.tag_id.unwrap_or(0)
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct VisionMoveTo {
    #[serde(flatten)]
    pub vision: Vision,
    /// Report where the tag is, without moving to it.
    #[schemars(extend("default" = false))]
    pub detect_only: Option<bool>,
    /// Poses to look from.
    #[schemars(title = "scan from")]
    pub scan_positions: Option<Vec<PoseName>>,
    /// `marker`, or `sample_roi` to find the sample beside the tag.
    #[schemars(extend("default" = "marker"))]
    pub detector: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Transfer {
    /// True: find `tag_id` from `scan_pose`. False: go by `approach_pose` and `target_pose`.
    #[schemars(extend("default" = true))]
    pub use_vision: Option<bool>,
    /// The pose from which the camera sees the tag. Without it, the arm neither moves to look nor retreats.
    #[schemars(title = "scan from")]
    pub scan_pose: Option<PoseName>,
    #[serde(flatten)]
    pub vision: Vision,
    pub approach_pose: Option<PoseName>,
    pub target_pose: Option<PoseName>,
    /// Path constraints, passed to the planner as they are.
    pub constraints: Option<RawStep>,
    /// `marker`, or `sample_roi` to find the sample beside the tag.
    #[schemars(extend("default" = "marker"))]
    pub detector: Option<String>,
}

impl Transfer {
    pub fn tag(&self) -> Option<u32> {
        self.use_vision.unwrap_or(true).then(|| self.vision.tag())
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct VisionScan {
    /// Poses to look from.
    #[schemars(title = "scan from")]
    pub scan_positions: Vec<PoseName>,
    #[schemars(range(min = 1, max = 100), extend("default" = 3))]
    pub scans_per_position: Option<u32>,
    /// Seconds.
    #[schemars(extend("default" = 10))]
    pub timeout: Option<Seconds>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Spincoater {
    #[schemars(title = "scan from", extend("default" = "spincoater_scan"))]
    pub scan_pose: Option<PoseName>,
    /// Metres to press toward the chuck. It counts only if it is above 0.
    #[schemars(extend("default" = 0.003))]
    pub forward_distance: Option<Metres>,
    /// Degrees added to the detected angle.
    #[schemars(extend("x-kind" = "degrees", "default" = 0), range(min = -360, max = 360))]
    pub k_offset: Option<f64>,
    /// Ignored by the cell: a pick always grips, and a place always releases.
    pub release: Option<bool>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PickSpincoater {
    #[schemars(extend("default" = "spincoater_place"))]
    pub pickup_pose: Option<PoseName>,
    #[serde(flatten)]
    pub coater: Spincoater,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PlaceSpincoater {
    #[schemars(extend("default" = "spincoater_place"))]
    pub place_pose: Option<PoseName>,
    #[serde(flatten)]
    pub coater: Spincoater,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct VisionTask {
    pub detector: Option<String>,
    pub goal_computer: Option<String>,
    pub terminal_action: Option<String>,
    /// Open the tool before the move to `scan_pose`.
    pub pre_open: Option<bool>,
    #[schemars(title = "scan from")]
    pub scan_pose: Option<PoseName>,
    pub target_pose: Option<PoseName>,
    pub retreat_pose: Option<PoseName>,
    /// Metres. It counts only if it is above 0.
    pub forward_distance: Option<Metres>,
    /// Degrees added to the detected angle.
    #[schemars(extend("x-kind" = "degrees"), range(min = -360, max = 360))]
    pub k_offset: Option<f64>,
    #[serde(flatten)]
    pub vision: Vision,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct WellChoice {
    /// A label such as `A4`. Give this, or `row` and `col`.
    #[schemars(title = "well", extend("x-kind" = "well"))]
    pub position: Option<String>,
    /// From 0.
    pub row: Option<u32>,
    /// From 0.
    pub col: Option<u32>,
}

impl WellChoice {
    pub fn well(&self) -> Option<Well> {
        match (self.row, self.col) {
            (Some(row), Some(col)) => Some(Well { row, col }),
            _ => Well::from_label(self.position.as_deref()?),
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PickupVial {
    #[serde(flatten)]
    pub well: WellChoice,
    /// What to do in the vial.
    #[schemars(title = "operation")]
    pub pipettor_operation: Option<VialPipetting>,
    /// A fraction of the full stroke, 0 to 1.
    #[schemars(title = "volume", extend("default" = 0.5))]
    pub volume_pct: Option<Fraction>,
}

impl PickupVial {
    pub fn volume(&self) -> f64 {
        self.volume_pct.map_or(0.5, |Fraction(volume)| volume)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum VialPipetting {
    Suck,
    Expel,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Wait {
    #[schemars(title = "time")]
    pub seconds: Seconds,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Confirm {
    /// The question, such as "Return the sample to the rack?".
    pub message: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Repeat {
    #[schemars(range(min = 1))]
    pub count: Option<u32>,
    /// Lists of equal length by name, such as {"tag": [1, 2, 3]}. In `tasks`, the value "$tag" stands for each in turn.
    #[schemars(extend("x-kind" = "values"))]
    pub for_each: Option<IndexMap<String, Vec<Value>>>,
    /// Steps of any type.
    #[schemars(extend("x-kind" = "steps"))]
    pub tasks: Vec<RawStep>,
}

impl Repeat {
    pub fn rounds(&self) -> usize {
        match (&self.for_each, self.count) {
            (Some(lists), _) => lists.values().next().map_or(0, Vec::len),
            (None, count) => count.unwrap_or(0) as usize,
        }
    }
}
