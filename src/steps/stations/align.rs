//! The step `align` holds the run while the operator jogs the tool, within a limit that is approved with the step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    steps::{RawStep, Runs, Step, built_in::BuiltIn, form::Layout, words::Title},
    text,
};

const USUAL_LIMIT_METRES: f64 = 0.005;

/// Hold while the operator jogs the tool into place.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Align {
    /// What to line up.
    message: String,
    /// How far the tool may be jogged from where it stands, in metres.
    #[schemars(extend("x-kind" = "metres", "minimum" = 0, "maximum" = 0.02, "default" = USUAL_LIMIT_METRES))]
    limit: Option<f64>,
}

impl BuiltIn for Align {
    const NAME: &str = "align";
    const TITLE: &str = "Align by hand";
    const IS_SENT: bool = false;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["message", "limit"])
    }
}

impl Step for Align {
    fn runs(&self) -> Runs<'_> {
        Runs::AsQuestion(&self.message)
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, "", &["message", "limit"])
    }

    fn lead(&self) -> Option<String> {
        let limit = text::millimetres(self.jog_limit()?);
        Some(format!("“{}” · the operator may jog up to {limit}", text::capped(self.message.clone(), 1000)))
    }

    fn jog_limit(&self) -> Option<f64> {
        Some(self.limit.unwrap_or(USUAL_LIMIT_METRES))
    }
}
