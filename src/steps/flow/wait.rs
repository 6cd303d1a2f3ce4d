//! The step `wait` lets time pass, as while a sample anneals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_with::skip_serializing_none;

use crate::steps::{Problem, RawStep, Runs, Step, built_in::BuiltIn, field::Seconds, form::Layout, words::Title};

/// Wait. Runs in the app; the cell is sent nothing.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Wait {
    #[schemars(title = "time")]
    pub seconds: Seconds,
    /// Count from the end of the latest earlier step that has this `mark` or `task_type`.
    #[schemars(title = "count from", extend("x-kind" = "earlier step"))]
    pub since: Option<String>,
    /// It may last up to this long, so that other jobs can use the arm meanwhile.
    #[schemars(title = "at most")]
    pub at_most: Option<Seconds>,
}

impl BuiltIn for Wait {
    const NAME: &str = "wait";
    const TITLE: &str = "Wait";
    const IS_SENT: bool = false;

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["seconds", "since", "at_most"])
    }
}

impl Step for Wait {
    fn runs(&self) -> Runs<'_> {
        Runs::AsWait { seconds: self.seconds.0, since: self.since.as_deref(), at_most: self.at_most.map(|it| it.0) }
    }

    fn title(&self) -> Title {
        let object = match &self.since {
            Some(step) => format!("until {} s after “{step}”", self.seconds.0),
            None => format!("{} s", self.seconds.0),
        };
        Title::new("Wait", object, &["seconds", "since"])
    }

    fn problems(&self) -> Vec<Problem> {
        let too_short = self.at_most.filter(|at_most| at_most.0 < self.seconds.0);
        let message = |at_most: Seconds| {
            format!("at_most is {} s, which is less than the wait's {} s.", at_most.0, self.seconds.0)
        };
        Vec::from_iter(too_short.map(|at_most| Problem::error("out-of-range", message(at_most))))
    }

    fn work_seconds(&self) -> f64 {
        self.seconds.0
    }
}
