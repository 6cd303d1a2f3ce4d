//! This module holds what the cell last said about itself.

use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ledger, age::Age};
use crate::{image::Image, text, visible};
use serde_with::serde_as;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CellState {
    pub link: LinkState,
    /// The state of each declared step's server, by the name of its action or service.
    pub servers: BTreeMap<String, LinkState>,
    pub reported_tool: Option<String>,
    pub ledger: Ledger,
    /// A goal was given up before the cell accepted or rejected it, so it could still start.
    pub goal_unanswered: bool,
    /// The declared server that the unanswered goal went to, or None for the orchestrator.
    pub unanswered_by: Option<String>,
    pub app_has_panicked: bool,
    pub journal_is_failing: bool,
    pub busy: bool,
    pub holding: bool,
    pub joints: Option<Joints>,
    /// No joint reading has come since the last goal ended, so `joints` may be from before that goal's motion.
    pub joints_predate_result: bool,
    /// The last reading of each signal that has had one, by the signal's name.
    pub signals: BTreeMap<String, SignalReading>,
    /// What the sensor of an orchestrator's tool says.
    #[serde(default)]
    pub grip_sensor: GripReading,
    pub shot: Option<Shot>,
    /// Why the camera has given no newer frame.
    pub camera_trouble: Option<String>,
    pub simulated: Option<SimulatedState>,
}

impl CellState {
    pub fn tool(&self) -> Option<&str> {
        let is_the_cells_word = self.ledger.declared.is_none() && !self.ledger.tool_in_doubt;
        if is_the_cells_word { &self.reported_tool } else { &self.ledger.tool }.as_deref()
    }

    /// Whether a person has declared a fitted tool that differs from the one that the cell reports.
    pub fn tool_is_declared(&self) -> bool {
        self.tool().is_some() && self.tool() != self.reported_tool.as_deref()
    }

    /// The name of a joint for which two publishers give different positions.
    pub fn disputed_joint(&self) -> Option<&str> {
        self.joints.as_ref()?.disputed.as_deref()
    }

    /// Returns the state of the named declared server, or else of the orchestrator. The simulator serves them all.
    pub fn server(&self, name: Option<&str>) -> &LinkState {
        let declared = name.and_then(|name| self.servers.get(name));
        declared.filter(|_| !matches!(self.link, LinkState::Lost(_))).unwrap_or(&self.link)
    }

    pub fn live_joints(&self) -> Option<&[f64]> {
        let is_live = |joints: &&Joints| joints.stale_since.is_none() && joints.disputed.is_none();
        self.joints.as_ref().filter(is_live).map(|joints| &joints.degrees[..])
    }

    /// The live joints, to be stored or shown. Four decimals are a tenth of a millimetre for a sliding joint.
    pub fn rounded_joints(&self) -> Option<Vec<f64>> {
        Some(self.live_joints()?.iter().map(|value| (value * 1e4).round() / 1e4).collect())
    }

    pub fn live_reading(&self, name: &str) -> Option<&SignalReading> {
        self.signals.get(name).filter(|reading| reading.stale_since.is_none())
    }

    pub fn live_signal(&self, name: &str) -> Option<f64> {
        self.live_reading(name)?.value
    }

    /// A live signal's number, or else its text, or else null.
    pub fn signal_as_json(&self, name: &str) -> Value {
        self.live_reading(name)
            .map_or(Value::Null, |reading| reading.value.map_or_else(|| reading.text.clone().into(), Value::from))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum LinkState {
    #[default]
    Connecting,
    Ready,
    /// This state and the next two hold what to tell the operator.
    Absent(String),
    Duplicate(String),
    Lost(String),
}

/// Whether the gripper holds something, as far as the cell tells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum GripReading {
    /// The cell has no sensor for that, or does not publish it.
    #[default]
    NoSensor,
    Unsure,
    Holding,
    Empty,
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Joints {
    /// A sliding joint's value is in metres.
    pub degrees: Vec<f64>,
    /// This is None while the reading is fresh. Once it is too old to trust, this is the time at which it came.
    #[serde_as(as = "Option<Age>")]
    pub stale_since: Option<Instant>,
    /// The name of a joint for which two publishers give different positions. None of the readings counts then.
    pub disputed: Option<String>,
}

#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalReading {
    /// This is None for a field that holds text.
    pub value: Option<f64>,
    /// The field's text, or the name that its type gives this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// This is None while the reading is fresh. Once it is too old to trust, this is the time at which it came.
    #[serde_as(as = "Option<Age>")]
    pub stale_since: Option<Instant>,
}

impl SignalReading {
    pub fn number(value: f64) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    /// A number is given to six digits. The journal has it in full.
    pub fn in_words(&self, unit: &str) -> String {
        match &self.text {
            Some(text) => visible::in_row(if text.is_empty() { "an empty text" } else { text }),
            None => text::quantity(text::to_six_digits(self.value.unwrap_or_default()), unit),
        }
    }
}

/// A camera frame, and when it arrived.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Shot {
    pub image: Arc<Image>,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub at: Instant,
    /// When the camera says that it took the frame, by the cell's clock. Clients are not told.
    #[serde(skip)]
    pub stamp: Option<jiff::Timestamp>,
}

impl Shot {
    pub fn now(image: Image) -> Self {
        Self { image: Arc::new(image), at: Instant::now(), stamp: None }
    }
}

/// What only a simulator can know.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SimulatedState {
    pub held: Option<String>,
    pub carries_sample: bool,
    /// The positions of the samples that the arm is not carrying.
    #[schemars(with = "Vec<[f64; 3]>")]
    pub samples: Vec<glam::DVec3>,
    pub next_failure: Option<String>,
    /// The values that a person has chosen for outputs and signals.
    #[serde(default)]
    pub rehearsed: indexmap::IndexMap<String, Vec<Value>>,
}
