//! The step `picture` keeps a camera frame with the run's record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::steps::{Field, Runs, Step, built_in::BuiltIn, field::Seconds, words::Title};

/// The error of a `picture` step to which no new frame came in time.
pub const NO_PICTURE: &str = "NO_PICTURE";
const USUAL_TIMEOUT: f64 = 15.0;

/// Keep a new frame of the camera. The next confirm step shows it.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Picture {
    timeout: Option<Seconds>,
}

impl BuiltIn for Picture {
    const NAME: &str = "picture";
    const TITLE: &str = "Take a picture";
    const IS_SENT: bool = false;
    const CAN_RECOVER: bool = true;

    fn adjust(field: &mut Field) {
        field.default = Some(USUAL_TIMEOUT.into());
    }
}

impl Step for Picture {
    fn runs(&self) -> Runs<'_> {
        Runs::AsPicture { timeout_seconds: self.timeout.map_or(USUAL_TIMEOUT, |it| it.0) }
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, "", &[])
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        &[NO_PICTURE]
    }
}
