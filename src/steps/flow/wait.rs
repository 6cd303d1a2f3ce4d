//! The step `wait` lets time pass, as while a sample anneals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::steps::{Runs, Step, built_in::BuiltIn, field::Seconds, words::Title};

/// Wait. Runs in the app; the cell is sent nothing.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Wait {
    #[schemars(title = "time")]
    pub seconds: Seconds,
}

impl BuiltIn for Wait {
    const NAME: &str = "wait";
    const TITLE: &str = "Wait";
    const IS_SENT: bool = false;
}

impl Step for Wait {
    fn runs(&self) -> Runs<'_> {
        Runs::AsWait { seconds: self.seconds.0 }
    }

    fn title(&self) -> Title {
        Title::new("Wait", format!("{} s", self.seconds.0), &["seconds"])
    }

    fn work_seconds(&self) -> f64 {
        self.seconds.0
    }
}
