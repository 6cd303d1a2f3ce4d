//! The steps `pick_sample` and `place_sample` take or leave a sample, by its tag or at fixed poses.
//!
//! They have the same fields and differ in little else, so they are one type.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{aim, spincoater, tools, vision::Vision};
use crate::{
    cell::Cell,
    deck::{Handling, Place},
    steps::{
        Check, FieldChanges, Grip, GripTest, HandlingContext, HeldItems, Problem, RawStep, Runs, SimulatedFailure,
        Step, World, built_in::BuiltIn, field::PoseName, form::Layout, problem::missing_field, words::Title,
    },
};

pub type PickSample = Transfer<true>;
pub type PlaceSample = Transfer<false>;

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[schemars(description = description(PICKS))]
pub struct Transfer<const PICKS: bool> {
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

const fn description(picks: bool) -> &'static str {
    if picks {
        "Pick up a sample, found by its tag or at fixed poses."
    } else {
        "Put down the held sample, by a tag or at fixed poses."
    }
}

impl<const PICKS: bool> BuiltIn for Transfer<PICKS> {
    const NAME: &str = if PICKS { "pick_sample" } else { "place_sample" };
    const TITLE: &str = if PICKS { "Pick sample" } else { "Place sample" };
    const CAN_RECOVER: bool = true;

    fn layout(step: &RawStep) -> Layout {
        Layout::showing(if step.get("use_vision") == Some(&json!(false)) {
            &["use_vision", "approach_pose", "target_pose"]
        } else {
            &["use_vision", "tag_id", "scan_pose", "z_offset", "detector"]
        })
    }

    fn implied(cell: &Cell, step: &RawStep, field: &str, value: &Value) -> FieldChanges {
        let tag = value.as_u64().filter(|_| field == "tag_id").and_then(|tag| u32::try_from(tag).ok());
        tag.map(|tag| aim::implied_by_tag(cell, step, tag)).unwrap_or_default()
    }
}

impl<const PICKS: bool> Step for Transfer<PICKS> {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        match (self.tag(), &self.target_pose) {
            // The spin coater's detectors do not use a tag.
            (Some(_), _) if !self.reads("tag_id") => {
                let object = if PICKS { "where the detector finds it" } else { "where the detector finds its place" };
                Title::new(Self::TITLE, object, &[])
            }
            (None, Some(pose)) => Title::new(Self::TITLE, format!("at {}", pose.0), &["use_vision", "target_pose"]),
            (tag, _) => {
                Title::new(Self::TITLE, format!("at tag {}", tag.unwrap_or_default()), &["use_vision", "tag_id"])
            }
        }
    }

    fn lead(&self) -> Option<String> {
        self.tag_without_scan_pose().map(|_| "looks from where the arm is, and does not retreat".into())
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        match (field, self.tag()) {
            ("use_vision" | "constraints", _) => None,
            ("approach_pose" | "target_pose", tag) => tag.map(|_| "the step goes by its tag"),
            (_, None) => Some("use_vision is false"),
            _ => self.vision.why_ignored_with_preset(self.detector.as_deref(), field),
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let poses = [("approach_pose", &self.approach_pose), ("target_pose", &self.target_pose)];
        let missing = poses.into_iter().filter(|(_, pose)| pose.is_none() && self.tag().is_none());
        missing.map(|(field, _)| missing_field("Without vision, the step", field)).collect()
    }

    fn check(&self, check: &mut Check) {
        self.vision.check_dictionary(self, check);
        if !tools::needs_gripper(check) {
            return;
        }
        if PICKS {
            tools::check_pick(check)
        } else {
            tools::check_place(check)
        }
        if self.tag().is_some() && self.reads("tag_id") {
            let scan_pose = self.scan_pose.as_ref().map(|pose| pose.0.as_str());
            self.vision.check_aim(self.detector.as_deref(), scan_pose, check);
            scan_pose.into_iter().for_each(|pose| self.vision.check_scan_pose(pose, check));
        }
        let Some(tag) = self.tag_without_scan_pose() else { return };
        let omissions =
            if PICKS { "does not open the tool first, and does not retreat" } else { "and does not retreat" };
        let message = format!("Without a scan_pose, the cell looks from wherever the arm is, {omissions}.");
        let problem = Problem::warning("no-scan-pose", message);
        check.problems.push(match check.cell.scan_pose_for(tag) {
            Some(pose) => problem.with_value(format!("Scan from {pose}"), "scan_pose", pose),
            None => problem,
        });
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        held.sample = if PICKS { Grip::Holding } else { Grip::Empty };
    }

    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        let place = match (self.tag(), &self.target_pose) {
            (Some(tag), _) if self.reads("tag_id") => Place::Tag(tag),
            (None, Some(pose)) => Place::Named(pose.0.as_str().into()),
            _ => spincoater::chuck(),
        };
        vec![if PICKS { Handling::Takes { from: place, name: None } } else { Handling::Puts(place) }]
    }

    fn guesses_its_place(&self, cell: &Cell) -> bool {
        self.tag().is_some() && self.reads("tag_id") && self.vision.uses_general_offset(cell)
    }

    fn aims_at(&self) -> Option<(u32, Option<f64>)> {
        self.tag().and(self.vision.aim(self.detector.as_deref()))
    }

    fn work_seconds(&self) -> f64 {
        4.0
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        match (self.uses_camera(), PICKS) {
            (true, true) => super::errors::NOT_PICKED,
            (true, false) => super::errors::NOT_DETECTED,
            (false, _) => &[],
        }
    }

    fn grip_test(&self) -> Option<GripTest> {
        PICKS.then_some(if self.uses_camera() { GripTest::Finds } else { GripTest::Keeps })
    }

    fn uses_camera(&self) -> bool {
        self.tag().is_some()
    }

    fn sample_tag(&self) -> Option<u32> {
        self.tag()
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        if PICKS { world.pick(self.tag()) } else { world.place(self.tag()) }
    }
}

impl<const PICKS: bool> Transfer<PICKS> {
    /// The tag that the step looks for. It is None if the step uses fixed poses.
    fn tag(&self) -> Option<u32> {
        self.use_vision.unwrap_or(true).then(|| self.vision.tag())
    }

    fn tag_without_scan_pose(&self) -> Option<u32> {
        self.tag().filter(|_| self.scan_pose.is_none())
    }
}
