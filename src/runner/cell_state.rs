//! What the cell last said about itself, and whether that lets a goal go out.

use std::{collections::BTreeMap, time::Instant};

use crate::{
    project::Declaration,
    queue::Plan,
    robot::{Joints, LinkState, RobotEvent, Shot, SimulatedState},
    store::Ledger,
};

#[derive(Debug, Clone, Default)]
pub struct CellState {
    pub link: LinkState,
    /// Of declared steps, by the action's or service's name.
    pub servers: BTreeMap<String, LinkState>,
    pub reported_tool: Option<String>,
    pub ledger: Ledger,
    /// A goal was given up before the cell accepted or rejected it, so it could still start.
    pub goal_unanswered: bool,
    /// The declared server that it went to, if not to the orchestrator.
    pub(super) unanswered_by: Option<String>,
    pub(super) app_has_panicked: bool,
    pub(super) journal_is_failing: bool,
    pub busy: bool,
    pub holding: bool,
    pub joints: Option<Joints>,
    /// No reading has come since the last goal ended, so they may be from before its motion.
    pub(super) joints_predate_result: bool,
    pub shot: Option<Shot>,
    /// Why there is no newer one.
    pub camera_trouble: Option<String>,
    pub simulated: Option<SimulatedState>,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("The queue is not approved.")]
    NotApproved,
    #[error("cellpilot had an internal error, which is in its log. Restart it to run anything.")]
    Panicked,
    #[error("A run is in progress.")]
    Running,
    #[error("Nothing can run until a person has looked at the cell and settled this. {}", .0.join(" "))]
    InDoubt(Vec<String>),
    #[error("Nothing can run until the journal can be written again.")]
    NoJournal,
    #[error("Still looking for the cell.")]
    Connecting,
    #[error("{0}")]
    NoLink(String),
    #[error("The cell is busy with a goal that is not from this run. Wait for it, or cancel it with Stop.")]
    Busy,
    #[error("The cell has not answered the last goal, and could still start it. Wait, or restart the cell's server.")]
    Unanswered,
    #[error("The arm's joints are not live, so a move from where it is cannot be timed or checked.")]
    NoJoints,
    #[error(
        "Two sources publish different positions for {0}, so the arm's joints are not known. Stop the stray one, which is often a joint_state_publisher."
    )]
    TwoJointSources(String),
    #[error("The fitted tool is {fitted}, but the queue expects {expected}.")]
    WrongTool { fitted: String, expected: String },
    #[error("The cell does not know which tool is fitted. Approve again, confirming that it is {expected}.")]
    UnknownTool { expected: String },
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

    pub(super) fn update(&mut self, event: RobotEvent, now: Instant) {
        match event {
            RobotEvent::Link(link) => {
                self.holding &= matches!(link, LinkState::Ready | LinkState::Duplicate(_));
                if let (LinkState::Lost(_), Some(joints)) = (&link, &mut self.joints) {
                    joints.stale_since.get_or_insert(now);
                }
                self.link = link;
            }
            RobotEvent::Servers(servers) => self.servers = servers,
            RobotEvent::Tool(tool) => {
                self.ledger.hear_from_cell(tool.as_deref(), tool != self.reported_tool);
                self.reported_tool = tool;
            }
            RobotEvent::Busy(busy) => self.busy = busy,
            RobotEvent::Holding(holding) => self.holding = holding,
            RobotEvent::Joints(joints) => (self.joints, self.joints_predate_result) = (Some(joints), false),
            RobotEvent::Simulated(state) => self.simulated = Some(state),
            RobotEvent::Shot(shot) => (self.shot, self.camera_trouble) = (Some(shot), None),
            RobotEvent::CameraFailed(why) => self.camera_trouble = Some(why),
            RobotEvent::Described(_) | RobotEvent::Goal(..) | RobotEvent::ServiceFailed(_) => {}
        }
        self.goal_unanswered &= !matches!(self.server(self.unanswered_by.as_deref()), LinkState::Absent(_));
    }

    /// A declared one, or else the orchestrator. The simulator serves them all.
    pub(super) fn server(&self, name: Option<&str>) -> &LinkState {
        let declared = name.and_then(|name| self.servers.get(name));
        declared.filter(|_| !matches!(self.link, LinkState::Lost(_))).unwrap_or(&self.link)
    }

    pub fn live_joints(&self) -> Option<&[f64]> {
        let is_live = |joints: &&Joints| joints.stale_since.is_none() && joints.disputed.is_none();
        self.joints.as_ref().filter(is_live).map(|joints| &joints.degrees[..])
    }

    /// Why there are no live joints.
    pub(super) fn lack_of_joints(&self) -> Refusal {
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

    pub(super) fn is_free(&self) -> Result<(), Refusal> {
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
        plan.declared.iter().try_for_each(|declaration| self.serves(declaration))
    }

    pub(super) fn admits_tool(&self, expected: &str, vouched: bool) -> Result<(), Refusal> {
        self.is_free()?;
        match self.tool() {
            Some(fitted) if fitted != expected => {
                Err(Refusal::WrongTool { fitted: fitted.to_owned(), expected: expected.to_owned() })
            }
            _ if self.needs_tool_confirmed() && !vouched => Err(Refusal::UnknownTool { expected: expected.to_owned() }),
            _ => Ok(()),
        }
    }

    pub(super) fn serves(&self, declaration: &Declaration) -> Result<(), Refusal> {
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
