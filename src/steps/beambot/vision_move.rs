//! The step `vision_moveto` finds a tag with the camera, and moves to it or only reports it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{rack::TIP_RACK, tools::PIPETTOR, vision::Vision};
use crate::{
    cell::Cell,
    steps::{
        Check, Grip, HeldItems, RawStep, SimulatedFailure, Step, World, built_in::BuiltIn, field::PoseName,
        form::Layout, words::Title, world::Carried,
    },
};

/// Find a tag with the camera and move to it.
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

impl BuiltIn for VisionMoveTo {
    const NAME: &str = "vision_moveto";
    const TITLE: &str = "Move to tag";

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["tag_id", "z_offset", "detect_only", "detector"])
    }
}

impl Step for VisionMoveTo {
    fn title(&self) -> Title {
        let verb = if self.moves_arm() { "Find and move to" } else { "Look for" };
        let object =
            if self.reads("tag_id") { format!("tag {}", self.vision.tag()) } else { "what the detector finds".into() };
        Title::new(verb, object, &["tag_id", "detect_only"])
    }

    fn lead(&self) -> Option<String> {
        (!self.moves_arm()).then(|| "reports the place, and does not go there".into())
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        self.vision.why_ignored_with_preset(self.detector.as_deref(), field)
    }

    fn check(&self, check: &mut Check) {
        self.vision.check_dictionary(self, check);
    }

    /// Sites also fetch tips with plain moves from the rack's tag, so there may be a tip on after this.
    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        if held.tip == Grip::Empty {
            held.tip = Grip::Unknown;
        }
    }

    fn moves_arm(&self) -> bool {
        self.detect_only != Some(true)
    }

    fn work_seconds(&self) -> f64 {
        2.5
    }

    fn uses_camera(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        let tag = self.vision.tag();
        world.see(tag)?;
        let is_tip_rack = world.cell.racks.get(TIP_RACK).is_some_and(|rack| rack.marker_id == tag);
        if is_tip_rack && world.fitted() == PIPETTOR && self.moves_arm() {
            world.held = Some(Carried { name: "a tip".into(), is_sample: false });
        }
        Ok(())
    }
}
