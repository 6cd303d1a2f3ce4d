//! The step `confirm` holds the run until the operator has answered a question.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    steps::{Runs, Step, built_in::BuiltIn, words::Title},
    text,
};

/// A longer question would push the other rows out of sight.
const MOST_BYTES_QUOTED: usize = 1000;

/// Hold until the operator answers a question. Runs in the app; the cell is sent nothing.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Confirm {
    /// The question, such as "Return the sample to the rack?".
    pub message: String,
}

impl BuiltIn for Confirm {
    const NAME: &str = "confirm";
    const TITLE: &str = "Ask the operator";
    const IS_SENT: bool = false;
}

impl Step for Confirm {
    fn runs(&self) -> Runs<'_> {
        Runs::AsQuestion(&self.message)
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, "", &["message"])
    }

    fn lead(&self) -> Option<String> {
        Some(format!("“{}”", text::capped(self.message.clone(), MOST_BYTES_QUOTED)))
    }
}
