//! What the cell last said about itself, and whether that lets a goal go out.

use std::{collections::BTreeMap, time::Instant};

use crate::{
    project::Declaration,
    queue::Plan,
    robot::{Joints, LinkState, RobotEvent, Shot, SimulatedState},
};

#[derive(Debug, Clone, Default)]
pub struct CellState {
    pub link: LinkState,
    /// Of declared steps, by the action's or service's name.
    pub servers: BTreeMap<String, LinkState>,
    pub reported_tool: Option<String>,
    /// The operator's word. The cell only remembers what it was last told, so this wins until it says something new.
    pub declared_tool: Option<String>,
    /// A tool change broke off, so the cell's word for its tool is not enough.
    pub tool_in_doubt: bool,
    /// A goal was given up before the cell accepted or rejected it, so it could still start.
    pub goal_unanswered: bool,
    /// The declared server that it went to, if not to the orchestrator.
    pub(super) unanswered_by: Option<String>,
    pub(super) app_has_panicked: bool,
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
    #[error("The fitted tool is {fitted}, but the queue expects {expected}.")]
    WrongTool { fitted: String, expected: String },
    #[error("The cell does not know which tool is fitted. Approve again, confirming that it is {expected}.")]
    UnknownTool { expected: String },
}

impl CellState {
    pub fn tool(&self) -> Option<&str> {
        self.declared_tool.as_deref().or(self.reported_tool.as_deref())
    }

    pub fn needs_tool_confirmed(&self) -> bool {
        self.tool().is_none() || self.tool_in_doubt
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
                self.declared_tool.take_if(|_| tool != self.reported_tool);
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
        self.joints.as_ref().filter(|joints| joints.stale_since.is_none()).map(|joints| &joints.degrees[..])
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
        if declaration.needs_joints() && self.live_joints().is_none() { Err(Refusal::NoJoints) } else { Ok(()) }
    }
}

fn is_ready(server: &LinkState) -> Result<(), Refusal> {
    match server {
        LinkState::Ready => Ok(()),
        LinkState::Connecting => Err(Refusal::Connecting),
        LinkState::Absent(why) | LinkState::Duplicate(why) | LinkState::Lost(why) => Err(Refusal::NoLink(why.clone())),
    }
}
