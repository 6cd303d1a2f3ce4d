//! The step `vision_task` puts a move together from the server's own detectors, goal computers and actions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    MARKER,
    vision::{Vision, why_no_press},
};
use crate::{
    cell::Cell,
    deck::Handling,
    steps::{
        Check, Field, Grip, HandlingContext, HeldItems, RawStep, Runs, SimulatedFailure, Step, World,
        built_in::BuiltIn,
        field::{Metres, PoseName},
        form::Layout,
        words::Title,
    },
};

/// A vision move put together from the cell's own detectors and actions.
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

impl BuiltIn for VisionTask {
    const NAME: &str = "vision_task";
    const TITLE: &str = "Vision task";
    const CAN_RECOVER: bool = true;

    /// This is the one step that has no preset detector, so `detection_type` can count.
    fn adjust(field: &mut Field) {
        field.is_always_ignored &= field.name != "detection_type";
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["detector", "goal_computer", "terminal_action", "tag_id", "scan_pose"])
    }
}

impl Step for VisionTask {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        if self.reads("tag_id") {
            Title::new(Self::TITLE, format!("at tag {}", self.vision.tag()), &["tag_id"])
        } else {
            Title::new(Self::TITLE, "", &[])
        }
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        let computer = self.goal_computer.as_deref().unwrap_or("approach_pose");
        let places_approach = field.contains("offset") && field != "k_offset";
        match field {
            "detection_type" if self.detector.is_some() => Some("detector comes first"),
            "pre_open" if self.scan_pose.is_none() => Some("the tool is opened only on the way to a scan_pose"),
            "target_pose" | "k_offset" | "forward_distance" if computer == "approach_pose" => {
                Some("only the goal_computer j6_snap reads it")
            }
            _ if computer == "j6_snap" && (places_approach || field == "retreat_pose") => {
                Some("the goal_computer j6_snap does not read it")
            }
            _ => {
                let detector = self.detector.as_deref().or(self.vision.detection_type.as_deref());
                self.vision
                    .why_ignored(detector.unwrap_or(MARKER), field)
                    .or(why_no_press(field, self.forward_distance))
            }
        }
    }

    fn check(&self, check: &mut Check) {
        self.vision.check_dictionary(self, check);
    }

    /// Its terminal action may grip or release.
    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        held.sample = Grip::Unknown;
    }

    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        let opens = self.pre_open == Some(true) && self.scan_pose.is_some();
        Vec::from_iter((opens || self.terminal_action.is_some()).then_some(Handling::LosesTrack))
    }

    fn work_seconds(&self) -> f64 {
        4.0
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn uses_camera(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        world.see(self.vision.tag())
    }
}
