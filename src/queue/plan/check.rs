//! The checker goes through the steps of a plan in turn.
//!
//! Each step makes the checks that are particular to its kind. This file adds those that apply to every kind.

use std::collections::HashSet;

use super::{check_poses::PoseChecker, expand::Expanded};
use crate::{
    cell::Cell,
    queue::Queue,
    steps::{Check, Grip, HeldItems, Problem, Remedy, Runs, Step},
};

pub struct Checker<'a> {
    cell: &'a Cell,
    queue: &'a Queue,
    pub poses: PoseChecker<'a>,
    pub problems: Vec<Problem>,
    said_once: HashSet<&'static str>,

    /// The gaps in the checks that have been reported. Each is reported once, if a move has the tool that it concerns.
    gaps_told: HashSet<&'a str>,
}

impl<'a> Checker<'a> {
    pub fn new(cell: &'a Cell, queue: &'a Queue) -> Self {
        Self {
            cell,
            queue,
            poses: PoseChecker::new(cell, queue),
            problems: Vec::new(),
            said_once: HashSet::new(),

            gaps_told: HashSet::new(),
        }
    }

    pub fn start_tool(&mut self) {
        let tool = self.queue.start_tool_in(self.cell);
        let problem = match tool {
            _ if self.cell.tools.contains_key(tool) => return,
            "" => {
                Problem::error("missing-field", "The queue needs start_gripper, the tool that is fitted at its start.")
            }
            _ => Problem::error("unknown-tool", format!("The cell has no tool \"{tool}\" to start with.")),
        };
        let remedy = |meant: &str| Remedy::SetStartTool(meant.to_owned());
        self.problems.push(problem.suggesting(tool, self.cell.tools.keys().map(String::as_str), remedy));
    }

    /// Checks one step. `before` and `after` are its neighbours among the steps that go to the cell.
    pub fn step(
        &mut self,
        step: &Expanded,
        held: &HeldItems,
        [before, after]: [Option<&dyn Step>; 2],
        may_have_tip: &mut bool,
    ) {
        for called in step.begins.iter().filter(|called| *called.start_tool != *held.tool) {
            let (name, expected, fitted) = (&called.name, &called.start_tool, &held.tool);
            let message =
                format!("The protocol {name} is written to start with {expected}, but {fitted} is fitted here.");
            self.problems.push(Problem::error("wrong-tool", message));
        }
        self.poses.check(&step.task, &mut self.problems);
        if step.task.moves_arm() {
            let untold = self.cell.unchecked_with(&held.tool).iter().filter(|gap| self.gaps_told.insert(gap));
            self.problems.extend(untold.map(|gap| Problem::note("unchecked", gap)));
        }
        let is_by_hand = matches!(step.task.step.runs(), Runs::AsQuestion(_));
        let is_plain_move = (step.role.is_none() || step.visit.is_some())
            && (step.task.step.tip_move().is_some() || step.task.step.uses_camera());
        let may_have_fetched_tip = held.tip != Grip::Holding && (*may_have_tip || is_by_hand || is_plain_move);
        *may_have_tip = may_have_fetched_tip;
        let Self { cell, poses, problems, said_once, .. } = self;
        let mut check =
            Check { cell, held, may_have_fetched_tip, poses: &poses.used, before, after, problems, said_once };
        if let Some(role) = step.role {
            (role.check)(&mut check);
        }
        step.task.step.check(&mut check);
    }
}
