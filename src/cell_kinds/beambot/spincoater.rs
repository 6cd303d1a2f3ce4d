//! The steps `pick_spincoater` and `place_spincoater` take a sample off the spin coater's chuck, or put one on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    tools::{self, VACUUM},
    vision::why_no_press,
};
use crate::{
    cell::Cell,
    deck::{Handling, Place},
    steps::{
        Check, Grip, GripTest, HandlingContext, HeldItems, RawStep, Runs, SimulatedFailure, Step, World,
        built_in::BuiltIn,
        field::{Metres, PoseName},
        form::Layout,
        words::Title,
    },
};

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

/// Take the sample off the spin coater. Needs the epick tool.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PickSpincoater {
    #[schemars(extend("default" = "spincoater_place"))]
    pub pickup_pose: Option<PoseName>,
    #[serde(flatten)]
    pub coater: Spincoater,
}

/// Put the held sample on the spin coater. Needs the epick tool.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PlaceSpincoater {
    #[schemars(extend("default" = "spincoater_place"))]
    pub place_pose: Option<PoseName>,
    #[serde(flatten)]
    pub coater: Spincoater,
}

/// The spin coater's place in the ledger.
pub fn chuck() -> Place {
    "spin coater".into()
}

impl BuiltIn for PickSpincoater {
    const NAME: &str = "pick_spincoater";
    const TITLE: &str = "Pick from spin coater";
    const CAN_RECOVER: bool = true;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["scan_pose", "pickup_pose", "forward_distance"])
    }
}

impl Step for PickSpincoater {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        Title::new("Pick sample", "from the spin coater", &[])
    }

    fn grip_test(&self) -> Option<GripTest> {
        Some(GripTest::Keeps)
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        (field == "release").then_some("a pick always grips").or(why_no_press(field, self.coater.forward_distance))
    }

    fn check(&self, check: &mut Check) {
        if tools::needs(check, VACUUM) {
            tools::check_pick(check);
        }
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        held.sample = Grip::Holding;
    }

    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        vec![Handling::Takes { from: chuck(), name: None }]
    }

    fn work_seconds(&self) -> f64 {
        5.0
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn uses_camera(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        world.needs(VACUUM)?;
        world.pick(None)
    }
}

impl BuiltIn for PlaceSpincoater {
    const NAME: &str = "place_spincoater";
    const TITLE: &str = "Place on spin coater";
    const CAN_RECOVER: bool = true;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["scan_pose", "place_pose", "forward_distance"])
    }
}

impl Step for PlaceSpincoater {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        Title::new("Place sample", "on the spin coater", &[])
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        let of_release = (field == "release").then_some("a place always lets go of the sample");
        of_release.or(why_no_press(field, self.coater.forward_distance))
    }

    fn check(&self, check: &mut Check) {
        if tools::needs(check, VACUUM) {
            tools::check_place(check);
        }
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        held.sample = Grip::Empty;
    }

    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        vec![Handling::Puts(chuck())]
    }

    fn work_seconds(&self) -> f64 {
        5.0
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn uses_camera(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        world.needs(VACUUM)?;
        world.place(None)
    }
}
