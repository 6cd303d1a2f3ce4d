//! The step `vision_moveto` finds a tag with the camera, and moves to it or only reports it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    rack::TIP_RACK,
    tools::{PIPETTOR, takes_tips},
    vision::Vision,
};
use crate::{
    cell::Cell,
    motion::TipTarget,
    steps::{
        Check, Grip, HeldItems, Near, RawStep, Runs, SimulatedFailure, Step, World, built_in::BuiltIn, field::PoseName,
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
    const CAN_RECOVER: bool = true;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["tag_id", "z_offset", "detect_only", "detector"])
    }
}

impl Step for VisionMoveTo {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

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
        let has_gripper = check.cell.tools.get(&*check.held.tool).is_some_and(|tool| tool.grasp().is_some());
        let goes_straight_on = |next: &dyn Step| matches!(next.tip_move().map(|it| it.target), Some(TipTarget::Relative(by)) if by.x > 0.0);
        let is_for_sample =
            has_gripper && check.after.is_some_and(|next| next.grips_or_releases() || goes_straight_on(next));
        if self.moves_arm() && self.reads("tag_id") && is_for_sample {
            self.vision.check_aim(self.detector.as_deref(), check.before.and_then(|step| step.end_pose()), check);
        }
    }

    /// Sites also fetch tips with plain moves from the rack's tag, so there may be a tip on after this.
    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        if held.tip == Grip::Empty && takes_tips(&held.tool) {
            held.tip = Grip::Unknown;
        }
    }

    /// Sites use a sideways offset to aim at the sample beside a tag, so a small one still counts as being at the tag's
    /// place. It does not if the station has other places that it could reach. An offset along the tool is always kept.
    fn approaches(&self, cell: &Cell) -> Option<Near<'static>> {
        const MOST_METRES_FROM_TAG: f64 = 0.1;
        let offset = self.vision.offset_direction.zip(self.vision.offset_distance);
        let offset = offset.map(|(direction, metres)| direction.axis() * metres.0.max(0.0)).unwrap_or_default();
        let tag = self.vision.tag();
        let has_neighbours = cell.station_at(tag).is_some_and(|station| station.tags.len() > 1);
        let is_aim = !has_neighbours && offset.length() <= MOST_METRES_FROM_TAG;
        let miss = if is_aim { offset.with_y(0.0).with_z(0.0) } else { offset };
        (self.moves_arm() && self.reads("tag_id") && cell.rack_marked_by(tag).is_none()).then_some(Near::Tag(tag, miss))
    }

    fn moves_arm(&self) -> bool {
        self.detect_only != Some(true)
    }

    fn aims_at(&self) -> Option<(u32, Option<f64>)> {
        self.vision.aim(self.detector.as_deref()).filter(|_| self.moves_arm())
    }

    fn work_seconds(&self) -> f64 {
        2.5
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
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
