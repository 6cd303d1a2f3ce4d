//! These are the entries that the journal records. They are a stored format, and `cellpilot run --json` prints them.

use std::{collections::BTreeMap, ops::Range};

use super::{GivenValue, JobId};
use crate::{
    clock::Uptime,
    deck::Correction,
    project::Output,
    queue::{Decision, RunId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    Stopped,
    /// A step failed, and its approved `on_failure` skipped the rest of the job.
    Skipped,
    Unknown,
}

impl Outcome {
    pub fn title(self) -> &'static str {
        match self {
            Self::Succeeded => "Run succeeded",
            Self::Failed => "Run failed",
            Self::Stopped => "Run stopped",
            Self::Skipped => "Job skipped",
            Self::Unknown => "Outcome unknown",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    #[default]
    NotRun,
    /// It is in a branch that the run did not take.
    NotTaken,
    Running,
    Done,
    Failed,
    Stopped,
    Unknown,
}

impl StepState {
    pub fn was_begun(self) -> bool {
        !matches!(self, Self::NotRun | Self::NotTaken)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::NotTaken => "not taken",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Unknown => "unknown",
        }
    }
}

/// One event in the journal. A `step` counts from 1 among the run's expanded steps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Started {
        run: RunId,
        total: usize,
        digest: String,
        tool_confirmed: bool,
        /// The unfinished run that this one continues.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continues: Option<RunId>,
        /// The steps of that run which this one leaves out, by their numbers and titles.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        skips: Option<String>,
        /// The unit of each of the cell's signals.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        signal_units: BTreeMap<String, String>,
        /// What followed `--ros-args`, such as a namespace.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        ros_arguments: Vec<String>,
    },
    /// A goal is about to be sent. This entry is on the disk before the goal leaves.
    Sending {
        step: usize,
        count: usize,
        goal: Value,
    },
    NotSent {
        step: usize,
    },
    Accepted {
        step: usize,
    },
    Rejected {
        step: usize,
    },
    /// The goal's result as the cell sent it. It is recorded even after the run was given up.
    Result {
        step: usize,
        status: String,
        success: bool,
        error: String,
        completed_steps: i32,
        /// Only an orchestrator's result has these two.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detected_position: Option<Vec<Option<f64>>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detected_orientation: Option<Vec<Option<f64>>>,
        /// The server's reply, if the goal was a declared step.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reply: Option<Value>,
    },
    StepStarted {
        step: usize,
    },
    /// A step has ended. Steps that the cell fused into one motion share one time, which the first of them carries.
    StepEnded {
        step: usize,
        state: StepState,
        seconds: Option<f64>,
        /// What the cell's signals read. It is null for one that had no live reading. After a step that went to the cell,
        /// the live ones follow as `signal_read`.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        signals: BTreeMap<String, Value>,
    },
    /// The first reading of a signal after the results of these steps. It may come after their run has ended.
    SignalRead {
        run: RunId,
        steps: Vec<usize>,
        signal: String,
        value: Value,
    },
    /// The step failed, and is tried again as its `on_failure` allows. `retry` counts from 1.
    Retrying {
        step: usize,
        retry: u32,
        error: String,
    },
    /// What a step has returned. `step` is 0 for those that the run has taken over from the one that it continues.
    Outputs {
        step: usize,
        outputs: Vec<Output>,
    },
    /// A `check` step has tested this value.
    Checked {
        step: usize,
        value: Output,
        passed: bool,
    },
    /// A test has chosen a branch. `step` is 0 for a choice that the run has taken over from the one that it continues.
    Branched {
        step: usize,
        decision: Decision,
        /// The steps of the other branch, as indices from 0.
        not_taken: Range<usize>,
    },
    /// A pick found nothing, and the arm has backed out. The run stands before this step again, where the pick began.
    BackedOut {
        step: usize,
    },
    /// The gripper no longer holds its sample. `step` is the one that was under way or next.
    SampleLost {
        step: usize,
    },
    /// The operator has jogged the tool during an `align` step.
    Jogged {
        step: usize,
        direction: String,
        metres: f64,
        by: String,
    },
    /// The time of a `wait` step counts from this moment, given in milliseconds since 1970.
    WaitCounts {
        step: usize,
        since: i64,
        /// The same moment by the uptime clock, which is not affected when the time of day is set.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uptime: Option<Uptime>,
    },
    /// The step's `within` counts from this moment.
    DeadlineCounts {
        step: usize,
        since: i64,
        uptime: Option<Uptime>,
    },
    /// The time that really passed, from when a wait began to count until the cell began its next step or the run
    /// ended.
    Waited {
        step: usize,
        seconds: f64,
    },
    /// The run's samples did not get what was approved. `what` is a whole sentence. A run repeats the deviations of the
    /// one that it continues.
    Deviated {
        what: String,
    },
    Answered {
        step: usize,
        yes: bool,
        #[serde(default)]
        by: String,
    },
    /// A camera frame was kept with a `picture` step, a `confirm` step or a step that failed.
    ImageKept {
        step: usize,
        age_seconds: f64,
    },
    /// A declared action overran its timeout, and is being cancelled.
    TimedOut {
        step: usize,
    },
    /// The step has taken far longer than estimated, and an alert was raised.
    RunningLate {
        step: usize,
    },
    /// `by` names the person or the program. It is empty in the records of earlier releases, here and elsewhere.
    StopRequested {
        #[serde(default)]
        by: String,
    },
    /// The preceding Stop came from cellpilot itself, after an internal error.
    Panicked,
    CancelRefused,
    RequestRefused {
        why: String,
    },
    PauseRequested {
        #[serde(default)]
        by: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        why: Option<String>,
    },
    Paused,
    Resumed {
        #[serde(default)]
        by: String,
    },
    /// Neither count includes the steps of a branch that was not taken.
    Ended {
        outcome: Outcome,
        completed: usize,
        total: usize,
        error: Option<String>,
    },
    /// This run is no longer unfinished: a later one continues it, or has done all that was left of it.
    TakenOver {
        by_run: RunId,
    },
    GivenUp {
        by: String,
    },
    /// A person looked at the cell, and said which tool is fitted and that the arm is at rest.
    Settled {
        cell: String,
        link: String,
        tool: String,
        doubts: Vec<String>,
        by: String,
    },
    ToolDeclared {
        #[serde(default)]
        cell: String,
        #[serde(default)]
        link: String,
        tool: String,
        reported: Option<String>,
        by: String,
    },
    /// A person corrected the ledger.
    Corrected {
        cell: String,
        link: String,
        correction: Correction,
        by: String,
    },
    /// The list of jobs came to a halt before its end.
    ListHalted {
        #[serde(default)]
        cell: String,
        #[serde(default)]
        link: String,
        why: String,
        /// The names of the first of the jobs that had not run.
        #[serde(default)]
        waiting: Vec<String>,
    },
    /// A person changed a waiting job. `what` is a whole sentence.
    JobChanged {
        job: JobId,
        what: String,
    },
    /// A person removed a job that had not begun. `why` is empty if they gave no reason.
    JobRemoved {
        cell: String,
        link: String,
        job: JobId,
        name: String,
        values: Vec<GivenValue>,
        why: String,
        by: String,
    },
    JobRestored {
        job: JobId,
        by: String,
    },
    /// A sample has stayed at a station for too long, and an alert was raised.
    Overstayed {
        cell: String,
        link: String,
        sample: String,
        why: String,
    },
    /// `holder` is None if nobody is in control any more. `how` is a whole sentence.
    ControlChanged {
        cell: String,
        link: String,
        holder: Option<String>,
        how: String,
    },
    ControlAskedFor {
        by: String,
    },
    PermitGiven {
        cell: String,
        link: String,
        permit: u64,
        by: String,
        terms: String,
        digest: String,
        /// The warnings that the operator acknowledged.
        warnings: Vec<String>,
    },
    PermitEnded {
        cell: String,
        link: String,
        permit: u64,
        why: String,
    },
    ModeChanged {
        mode: String,
        #[serde(default)]
        by: String,
    },
    Thought {
        text: String,
    },
    /// The run is a manual control's, so it is never continued.
    Manual {
        moves_arm: bool,
    },
    Notes {
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        by: String,
    },
}
