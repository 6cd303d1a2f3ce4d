//! The step `vision_scan` looks for tags from several poses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::ignored;
use crate::steps::{
    Problem, Runs, Step,
    built_in::BuiltIn,
    field::{PoseName, Seconds},
    problem::missing_field,
    words::Title,
};

/// Look for tags from several poses. What it sees is not used by later steps.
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

impl BuiltIn for VisionScan {
    const NAME: &str = "vision_scan";
    const TITLE: &str = "Scan";
    const CAN_RECOVER: bool = true;
}

impl Step for VisionScan {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        Title::new("Scan", "for tags", &[])
    }

    fn problems(&self) -> Vec<Problem> {
        if self.scan_positions.is_empty() {
            return vec![missing_field("A scan", "a pose in scan_positions")];
        }
        let message = "No later step uses what this scan sees. Each one looks for its tag again.";
        vec![Problem::warning(ignored::CODE, message)]
    }

    fn work_seconds(&self) -> f64 {
        self.scan_positions.len() as f64 * f64::from(self.scans_per_position.unwrap_or(3))
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn uses_camera(&self) -> bool {
        true
    }
}
