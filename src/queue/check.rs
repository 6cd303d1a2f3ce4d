//! Checks of a step against the cell, and against what is on the wrist when its turn comes.

use std::collections::HashSet;

use serde_json::json;

use super::{
    DeclaredStep, Edit, EndEffector, Exchange, Grip, Hand, Motion, Pipetting, Queue, Step, ToolExchange, Transfer,
    check_poses::PoseChecker,
    expand::{Expanded, Origin},
    finding::{Problem, Remedy},
    ignored,
};
use crate::cell::{Cell, NO_TOOL, PIPETTOR, VACUUM};

pub struct Checker<'a> {
    cell: &'a Cell,
    queue: &'a Queue,
    pub poses: PoseChecker<'a>,
    pub problems: Vec<Problem>,
    has_warned_unchecked: bool,
    /// What cannot be checked is said once, at the first move that it concerns.
    gaps_told: HashSet<&'a str>,
}

impl<'a> Checker<'a> {
    pub fn new(cell: &'a Cell, queue: &'a Queue) -> Self {
        Self {
            cell,
            queue,
            poses: PoseChecker::new(cell, queue),
            problems: Vec::new(),
            has_warned_unchecked: false,
            gaps_told: HashSet::new(),
        }
    }

    fn tool_names(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.cell.tools.keys().map(String::as_str)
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
        let remedy = |meant: &str| Remedy::Queue(Edit::SetStartTool(meant.to_owned()));
        self.problems.push(problem.suggesting(tool, self.tool_names(), remedy));
    }

    /// `before` and `after` are its neighbours among the steps that move the cell.
    pub fn step(&mut self, step: &Expanded, hand: &Hand, before: Option<&Step>, after: Option<&Step>) {
        self.poses.check(&step.task, &mut self.problems);
        self.problems.extend(ignored::dictionary_warning(&step.task.step, self.cell));
        if step.task.moves_arm() {
            let untold = self.cell.unchecked_with(&hand.tool).iter().filter(|gap| self.gaps_told.insert(gap));
            self.problems.extend(untold.map(|gap| Problem::warning("unchecked", gap)));
        }
        if step.origin != Origin::Written {
            self.needs(PIPETTOR, hand);
        }
        match (step.origin, hand.tip) {
            (Origin::SeatsTip, Grip::Holding) => {
                self.warn("already-holding", "The pipettor already has a tip on. Eject it first.")
            }
            (Origin::SeatsTip, Grip::InDoubt) => self.warn("already-holding", "The pipettor may still have a tip on."),
            _ => {}
        }
        match &step.task.step {
            Step::EndEffector(effector) => self.end_effector(effector, hand),
            Step::ToolExchange(exchange) => {
                self.exchange(exchange, hand);
                self.procedure(exchange, before, after);
            }
            Step::Pipettor(pipettor) => {
                let needs_tip = matches!(pipettor.operation, Pipetting::Suck | Pipetting::Expel);
                match (self.needs(PIPETTOR, hand) && needs_tip).then_some(hand.tip) {
                    Some(Grip::Empty) => self.warn("no-tip", "The pipettor has no tip on here."),
                    Some(Grip::InDoubt) => self.warn("no-tip", "The pipettor may have no tip on here."),
                    _ => {}
                }
            }
            Step::Declared(declared) => self.declared(declared, !step.task.poses.is_empty(), hand),
            Step::PickSample(pick) if self.needs_gripper(hand) => {
                self.picks(hand);
                self.scan_pose(pick, "does not open the tool first, and does not retreat");
            }
            Step::PlaceSample(place) if self.needs_gripper(hand) => {
                self.places(hand);
                self.scan_pose(place, "and does not retreat");
            }
            Step::PickSpincoater(_) if self.needs(VACUUM, hand) => self.picks(hand),
            Step::PlaceSpincoater(_) if self.needs(VACUUM, hand) => self.places(hand),
            _ => {}
        }
    }

    fn declared(&mut self, step: &DeclaredStep, sends_pose: bool, hand: &Hand) {
        let (cell, arm) = (self.cell, self.cell.arm(&hand.tool));
        let unmapped = step.call(cell, &self.poses.used, None).err();
        self.problems.extend(unmapped.map(|cause| Problem::error("out-of-range", format!("{cause}."))));

        let drives = arm.iter().flat_map(|arm| &arm.links).filter_map(|link| link.drive.as_ref());
        if let Some(joint) =
            drives.filter(|drive| sends_pose && drive.slides && !drive.mimics).find_map(|drive| drive.joint)
        {
            let message = format!("{} slides, and a pose can hold only angles.", cell.joints[joint]);
            self.problems.push(Problem::error("sliding-joint", message));
        }
        let slowest = arm.and_then(|arm| arm.speeds.iter().flatten().copied().reduce(f64::min));
        if let Some((_, limit)) =
            step.declaration.top_speed(&step.values).zip(slowest).filter(|(speed, limit)| speed > limit)
        {
            self.warn(
                "too-fast",
                &format!("The speed is above the {limit:.0} deg/s that the arm's slowest joint allows."),
            );
        }
        let lacking = if arm.is_none() { "robot description" } else { "scene" };
        if step.is_straight()
            && !(arm.is_some() && cell.has_scene)
            && cell.unchecked_with(&hand.tool).is_empty()
            && !std::mem::replace(&mut self.has_warned_unchecked, true)
        {
            self.warn(
                "unchecked",
                &format!(
                    "No planner guards this move or those like it, and there is no {lacking} to check them against."
                ),
            );
        }
    }

    fn warn(&mut self, code: &'static str, message: &str) {
        self.problems.push(Problem::warning(code, message));
    }

    fn scan_pose(&mut self, step: &Transfer, omissions: &str) {
        let Some(tag) = step.tag().filter(|_| step.scan_pose.is_none()) else { return };
        let message = format!("Without a scan_pose, the cell looks from wherever the arm is, {omissions}.");
        let problem = Problem::warning("no-scan-pose", message);
        self.problems.push(match self.cell.scan_pose_for(tag) {
            Some(pose) => problem.with_value(format!("Scan from {pose}"), "scan_pose", pose),
            None => problem,
        });
    }

    fn wrong_tool(&mut self, needed: &str, hand: &Hand) {
        // A tool that the cell does not know is reported where it is named, not at each step after.
        let fitted = match &*hand.tool {
            NO_TOOL => "no tool",
            tool if self.cell.tools.contains_key(tool) => tool,
            _ => return,
        };
        let message = format!("This step needs {needed}, but {fitted} is fitted here.");
        self.problems.push(Problem::error("wrong-tool", message));
    }

    fn needs(&mut self, tool: &str, hand: &Hand) -> bool {
        let is_fitted = &*hand.tool == tool;
        if !is_fitted {
            self.wrong_tool(tool, hand);
        }
        is_fitted
    }

    fn needs_gripper(&mut self, hand: &Hand) -> bool {
        let grips = self.cell.tools.get(&*hand.tool).is_some_and(|tool| tool.states().next().is_some());
        if !grips {
            self.wrong_tool("a tool that grips", hand);
        }
        grips
    }

    fn known_tool(&mut self, field: &str, name: &str) -> bool {
        let is_known = name != NO_TOOL && self.cell.tools.contains_key(name);
        if !is_known {
            let problem = Problem::error("unknown-tool", format!("The cell has no tool \"{name}\"."));
            self.problems.push(problem.suggesting_for(field, name, self.tool_names().filter(|tool| *tool != NO_TOOL)));
        }
        is_known
    }

    fn picks(&mut self, hand: &Hand) {
        match hand.sample {
            Grip::Holding => {
                self.warn("already-holding", "The tool is already holding a sample, which this pick would drop.")
            }
            Grip::InDoubt => {
                self.warn("already-holding", "The tool may still be holding a sample, which this pick would drop.")
            }
            Grip::Empty | Grip::Unknown => {}
        }
    }

    fn places(&mut self, hand: &Hand) {
        match hand.sample {
            Grip::Empty => self.warn("nothing-held", "The tool holds nothing to place here."),
            Grip::InDoubt => self.warn("nothing-held", "The tool may hold nothing to place here."),
            Grip::Holding | Grip::Unknown => {}
        }
    }

    fn end_effector(&mut self, step: &EndEffector, hand: &Hand) {
        let named = step.end_effector_type.as_ref();
        let is_fitted =
            named.is_none_or(|tool| self.known_tool("end_effector_type", &tool.0) && self.needs(&tool.0, hand));
        if !(is_fitted && self.needs_gripper(hand)) {
            return;
        }
        let states: Vec<&str> = self.cell.tools[&*hand.tool].states().collect();
        let action = step.end_effector_action.as_str();
        if !states.contains(&action) {
            let problem = Problem::error("unknown-state", format!("{} has no state \"{action}\".", hand.tool));
            self.problems.push(problem.suggesting_for("end_effector_action", action, states.into_iter()));
        }
    }

    fn exchange(&mut self, step: &ToolExchange, hand: &Hand) {
        let tool = step.gripper.0.as_str();
        if !self.known_tool("gripper", tool) {
            return;
        }
        let fitted = if &*hand.tool == NO_TOOL { "no tool" } else { &hand.tool };
        match step.operation {
            Exchange::Dock if fitted != tool => {
                let message = format!("{tool} cannot be docked: {fitted} is fitted here.");
                self.problems.push(Problem::error("not-fitted", message));
            }
            Exchange::Load if &*hand.tool != NO_TOOL => {
                let message = format!("{tool} cannot be loaded: {fitted} is still fitted here. Dock it first.");
                self.problems.push(Problem::error("wrist-full", message));
            }
            Exchange::Dock
                if [hand.sample, hand.tip].iter().any(|grip| matches!(grip, Grip::Holding | Grip::InDoubt)) =>
            {
                self.warn("exchange-while-holding", &format!("{tool} is docked while it holds {}.", hand.load()));
            }
            _ => {}
        }
        if let Some(dock) = self.cell.tools[tool].dock_number.filter(|dock| *dock != step.dock_number) {
            let message = format!("The step uses dock {} for {tool}, but the cell file says {dock}.", step.dock_number);
            let problem = Problem::warning("dock-differs", message);
            self.problems.push(problem.with_value(format!("Use dock {dock}"), "dock_number", dock));
        }
    }

    fn procedure(&mut self, step: &ToolExchange, before: Option<&Step>, after: Option<&Step>) {
        let (verb, approach) = match step.operation {
            Exchange::Dock => ("docks", &self.cell.procedure.dock_approach),
            Exchange::Load => ("loads", &self.cell.procedure.load_approach),
        };
        if let Some(approach) = self.cell.in_registry(approach).filter(|pose| *pose != step.approach_pose.0) {
            let message = format!("The site {verb} from {approach}, not from {}.", step.approach_pose.0);
            let problem = Problem::warning("procedure", message);
            self.problems.push(problem.with_value(format!("Use {approach}"), "approach_pose", approach));
        }

        let Some(safe) = self.cell.tool_change_pose() else { return };
        let is_safe = |neighbour: Option<&Step>| match neighbour {
            Some(Step::ToolExchange(_)) => true,
            Some(Step::MoveTo(step)) => matches!(step.motion(), Some(Motion::Named(pose)) if pose == safe),
            _ => false,
        };
        let sides = [(before, "before", Remedy::InsertBefore as fn(_) -> _), (after, "after", Remedy::InsertAfter)];
        for (_, side, remedy) in sides.into_iter().filter(|(neighbour, ..)| !is_safe(*neighbour)) {
            let visit = [("task_type".into(), json!("moveto")), ("target".into(), json!(safe))].into_iter().collect();
            let problem = Problem::warning("procedure", format!("The site moves to {safe} {side} a tool change."));
            self.problems.push(problem.with_fix("Add the move", remedy(visit)));
        }
    }
}
