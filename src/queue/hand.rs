//! What is on the wrist, followed from step to step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Exchange, Pipetting, Step,
    expand::{Expanded, Origin},
};
use crate::cell::{Cell, NO_TOOL};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grip {
    /// Sites split their work over several queues, so one may start with something held.
    Unknown,
    Empty,
    Holding,
    /// A step that takes or leaves something broke off part way, and is not being run again.
    InDoubt,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hand {
    pub tool: Arc<str>,
    pub sample: Grip,
    pub tip: Grip,
}

impl Hand {
    pub(super) fn with_tool(tool: &str) -> Self {
        Self { tool: tool.into(), sample: Grip::Unknown, tip: Grip::Unknown }
    }

    pub(super) fn advance(&mut self, cell: &Cell, step: &Expanded) {
        if step.origin == Origin::SeatsTip {
            self.tip = Grip::Holding;
        }
        match &step.task.step {
            Step::ToolExchange(exchange) => {
                let tool = if exchange.operation == Exchange::Load { &exchange.gripper.0 } else { NO_TOOL };
                *self = Self { tool: tool.into(), sample: Grip::Empty, tip: Grip::Empty };
            }
            Step::PickSample(_) | Step::PickSpincoater(_) => self.sample = Grip::Holding,
            Step::PlaceSample(_) | Step::PlaceSpincoater(_) => self.sample = Grip::Empty,
            Step::EndEffector(effector) => {
                let action = Some(effector.end_effector_action.as_str());
                self.sample = match cell.tools.get(&*self.tool) {
                    Some(tool) if tool.grasp() == action => Grip::Holding,
                    Some(tool) if tool.release() == action => Grip::Empty,
                    _ => Grip::Unknown,
                };
            }
            Step::Pipettor(pipettor) if pipettor.operation == Pipetting::EjectTip => self.tip = Grip::Empty,
            // Sites also fetch tips with plain moves from the rack's tag.
            Step::VisionMoveTo(_) if step.origin == Origin::Written && self.tip == Grip::Empty => {
                self.tip = Grip::Unknown;
            }
            Step::VisionTask(_) => self.sample = Grip::Unknown,
            _ => {}
        }
    }

    /// What it holds, in words that follow "Holding:".
    pub fn load(&self) -> &'static str {
        let is_pipettor = &*self.tool == crate::cell::PIPETTOR;
        match if is_pipettor { self.tip } else { self.sample } {
            _ if &*self.tool == NO_TOOL => "nothing",
            Grip::Holding if is_pipettor => "a tip",
            Grip::Holding => "a sample",
            Grip::Empty => "nothing",
            Grip::InDoubt if is_pipettor => "perhaps a tip",
            Grip::InDoubt => "perhaps a sample",
            Grip::Unknown => "whatever it held before the run",
        }
    }
}
