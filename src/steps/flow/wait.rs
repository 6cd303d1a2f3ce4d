//! The step `wait` lets time pass, as while a sample anneals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_with::skip_serializing_none;

use crate::steps::{RawStep, Runs, Step, built_in::BuiltIn, field::Seconds, form::Layout, words::Title};

/// Wait. Runs in the app; the cell is sent nothing.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Wait {
    #[schemars(title = "time")]
    pub seconds: Seconds,
    /// Count from the end of the latest earlier step that has this `mark` or `task_type`.
    #[schemars(title = "count from", extend("x-kind" = "earlier step"))]
    pub since: Option<String>,
}

impl BuiltIn for Wait {
    const NAME: &str = "wait";
    const TITLE: &str = "Wait";
    const IS_SENT: bool = false;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["seconds", "since"])
    }
}

impl Step for Wait {
    fn runs(&self) -> Runs<'_> {
        Runs::AsWait { seconds: self.seconds.0, since: self.since.as_deref() }
    }

    fn title(&self) -> Title {
        let object = match &self.since {
            Some(step) => format!("until {} s after “{step}”", self.seconds.0),
            None => format!("{} s", self.seconds.0),
        };
        Title::new("Wait", object, &["seconds", "since"])
    }

    fn work_seconds(&self) -> f64 {
        self.seconds.0
    }
}
