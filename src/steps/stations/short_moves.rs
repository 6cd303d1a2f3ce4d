//! These steps move the arm or the gripper once. The manual controls are made of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Errand, visit::TRIAL_GAP_METRES};
use crate::{
    cell::Direction,
    steps::{
        Problem, RawStep, Runs, Step, Surroundings,
        built_in::BuiltIn,
        field::{Metres, PlaceName, PoseName},
        words::Title,
    },
    text,
};

/// Move the arm to a named pose.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Move {
    pose: PoseName,
}

impl BuiltIn for Move {
    const NAME: &str = "move";
    const TITLE: &str = "Go to";
    const IS_SENT: bool = false;
}

impl Step for Move {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::MoveTo(&self.pose.0))
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, &self.pose.0, &["pose"])
    }
}

/// Move the tool along a straight line, without turning it. An earlier step must say where the arm is.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Shift {
    /// In base_link: forward is x, left is y and up is z.
    direction: Direction,
    /// In metres.
    distance: Metres,
}

pub fn shift_step(direction: Direction, metres: f64) -> RawStep {
    let step = json!({"task_type": Shift::NAME, "direction": direction, "distance": metres});
    step.as_object().cloned().unwrap_or_default()
}

impl BuiltIn for Shift {
    const NAME: &str = "shift";
    const TITLE: &str = "Shift";
    const IS_SENT: bool = false;
}

impl Step for Shift {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::Shift(self.direction.in_base() * self.distance.0))
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, text::way(self.direction.in_base() * self.distance.0), &["direction", "distance"])
    }

    fn remark(&self, surroundings: &Surroundings) -> Option<String> {
        let speed = surroundings.cell.arm_settings.as_ref()?.line_speed;
        Some(format!("a straight line in base_link, at up to {speed} mm/s"))
    }

    fn problems(&self) -> Vec<Problem> {
        let message = "distance must be above 0. To go the other way, give the opposite direction.";
        Vec::from_iter((self.distance.0 <= 0.0).then(|| Problem::error("out-of-range", message)))
    }
}

/// Approach a place slowly and stop just short of it, to see that it is taught well.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct TryPlace {
    place: PlaceName,
}

pub fn trial_step(place: &str) -> RawStep {
    json!({"task_type": TryPlace::NAME, "place": place}).as_object().cloned().unwrap_or_default()
}

impl BuiltIn for TryPlace {
    const NAME: &str = "try_place";
    const TITLE: &str = "Try";
    const IS_SENT: bool = false;
}

impl Step for TryPlace {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::Try(&self.place.0))
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, &self.place.0, &["place"])
    }

    fn lead(&self) -> Option<String> {
        Some(format!("approaches slowly, and stops {} short of it", text::millimetres(TRIAL_GAP_METRES)))
    }
}

/// Close the gripper where the arm is. To take a sample from a place, use `pick`.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Grip {}

/// Open the gripper where the arm is. To leave a sample at a place, use `place`.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Release {}

impl BuiltIn for Grip {
    const NAME: &str = "grip";
    const TITLE: &str = "Close the gripper";
    const IS_SENT: bool = false;
}

impl Step for Grip {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::WorkGripper { closes: true })
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, "", &[])
    }
}

impl BuiltIn for Release {
    const NAME: &str = "release";
    const TITLE: &str = "Open the gripper";
    const IS_SENT: bool = false;
}

impl Step for Release {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::WorkGripper { closes: false })
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, "", &[])
    }
}
