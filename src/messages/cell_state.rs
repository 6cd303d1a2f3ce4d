//! This module holds what the cell last said about itself, and works out whether that allows a goal to be sent.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ledger, Refusal, age::Age};
use crate::{
    cell::Cell,
    image::Image,
    project::{Declaration, Verdict},
    queue::Plan,
    text,
};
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

    /// Whether a person has said that another tool is fitted than the cell believes.
    pub fn tool_is_declared(&self) -> bool {
        self.tool().is_some() && self.tool() != self.reported_tool.as_deref()
    }

    pub fn needs_tool_confirmed(&self) -> bool {
        self.tool().is_none()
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

    pub fn live_signal(&self, name: &str) -> Option<f64> {
        self.signals.get(name).filter(|reading| reading.stale_since.is_none()).map(|reading| reading.value)
    }

    /// Each interlock's name, with the reason why it lets no goal leave, if it does not. A signal that scales the speed is
    /// one of them while it holds the robot or cannot be right.
    pub fn interlocks<'a>(&'a self, cell: &'a Cell) -> impl Iterator<Item = (&'a str, Option<Refusal>)> {
        cell.signals.iter().filter_map(|(name, signal)| {
            let (last, name_of) = (self.signals.get(name).map(|reading| reading.value), || name.clone());
            let reading = || text::quantity(last.unwrap_or_default(), &signal.unit);
            let refusal = match (last.map(|value| signal.verdict(value)), self.live_signal(name)) {
                // A robot that was last known to be held is not taken to be free because its driver has gone silent.
                (Some(Verdict::Held), _) => Some(Refusal::SpeedIsZero { name: name_of() }),
                (Some(Verdict::OutOfRange), _) => {
                    Some(Refusal::SpeedOutOfRange { name: name_of(), reading: reading() })
                }
                _ if signal.interlock.is_none() => return None,
                (_, None) => Some(Refusal::InterlockStale { name: name_of() }),
                (Some(Verdict::NotMet), _) => Some(Refusal::InterlockOpen { name: name_of(), reading: reading() }),
                _ => None,
            };
            Some((name.as_str(), refusal))
        })
    }

    pub fn interlocks_hold(&self, cell: &Cell) -> Result<(), Refusal> {
        self.interlocks(cell).find_map(|(_, refusal)| refusal).map_or(Ok(()), Err)
    }

    /// The share of full speed at which the robot is known to run.
    pub fn share_of_speed(&self, cell: &Cell) -> f64 {
        let shares = cell.signals.iter().filter_map(|(name, signal)| signal.share_of_speed(self.live_signal(name)?));
        shares.fold(1.0, f64::min)
    }

    /// Says why there are no live joints.
    pub fn lack_of_joints(&self) -> Refusal {
        self.disputed_joint().map_or(Refusal::NoJoints, |joint| Refusal::TwoJointSources(joint.to_owned()))
    }

    pub fn is_settled(&self) -> Result<(), Refusal> {
        if self.ledger.doubts.is_empty() { Ok(()) } else { Err(Refusal::InDoubt(self.ledger.doubts.clone())) }
    }

    /// Whether a person could truly say that the arm is at rest, as far as the cell tells.
    pub fn can_be_settled(&self) -> Result<(), Refusal> {
        match self.link {
            LinkState::Ready if self.busy => Err(Refusal::Busy),
            LinkState::Ready if self.goal_unanswered => Err(Refusal::Unanswered),
            _ => Ok(()),
        }
    }

    /// Whether all that the cell tells shows that no goal is moving the arm.
    pub fn is_at_rest(&self) -> Result<(), Refusal> {
        self.is_settled()?;
        self.servers.values().try_for_each(is_ready)?;
        self.is_free()
    }

    pub fn is_free(&self) -> Result<(), Refusal> {
        is_ready(&self.link)?;
        if self.app_has_panicked {
            Err(Refusal::Panicked)
        } else if self.busy {
            Err(Refusal::Busy)
        } else if self.goal_unanswered {
            Err(Refusal::Unanswered)
        } else {
            Ok(())
        }
    }

    /// Whether a run could start. `vouched` is whether the operator's confirmation stands in for a cell that does not
    /// know its tool.
    pub fn admits(&self, plan: &Plan, vouched: bool) -> Result<(), Refusal> {
        self.is_settled()?;
        if self.journal_is_failing {
            return Err(Refusal::NoJournal);
        }
        self.admits_tool(plan.start_tool(), vouched)?;
        self.interlocks_hold(&plan.target.cell)?;
        plan.declared.iter().try_for_each(|declaration| self.serves(declaration))
    }

    pub fn admits_tool(&self, expected: &str, vouched: bool) -> Result<(), Refusal> {
        self.is_free()?;
        // A cell forgets its tool when it restarts, and the ledger does not.
        match self.tool().or(self.ledger.tool.as_deref()) {
            Some(fitted) if fitted != expected => {
                Err(Refusal::WrongTool { fitted: fitted.to_owned(), expected: expected.to_owned() })
            }
            _ if self.needs_tool_confirmed() && !vouched => Err(Refusal::UnknownTool { expected: expected.to_owned() }),
            _ => Ok(()),
        }
    }

    pub fn serves(&self, declaration: &Declaration) -> Result<(), Refusal> {
        is_ready(self.server(Some(declaration.server())))?;
        if declaration.needs_joints() && self.live_joints().is_none() { Err(self.lack_of_joints()) } else { Ok(()) }
    }
}

fn is_ready(server: &LinkState) -> Result<(), Refusal> {
    match server {
        LinkState::Ready => Ok(()),
        LinkState::Connecting => Err(Refusal::Connecting),
        LinkState::Absent(why) | LinkState::Duplicate(why) | LinkState::Lost(why) => Err(Refusal::NoLink(why.clone())),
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

#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Joints {
    /// A sliding joint's value is in metres.
    pub degrees: Vec<f64>,
    /// When the last reading came, once it is too old to trust.
    #[serde_as(as = "Option<Age>")]
    pub stale_since: Option<Instant>,
    /// The name of a joint for which two publishers give different positions. None of the readings counts then.
    pub disputed: Option<String>,
}

#[serde_as]
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalReading {
    pub value: f64,
    /// When the reading came, once it is too old to trust.
    #[serde_as(as = "Option<Age>")]
    pub stale_since: Option<Instant>,
}

/// A camera frame, and when it arrived.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Shot {
    pub image: Arc<Image>,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub at: Instant,
}

impl Shot {
    pub fn now(image: Image) -> Self {
        Self { image: Arc::new(image), at: Instant::now() }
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
}
