//! Checks of a step against the cell, and against what is on the wrist when its turn comes.

use serde_json::json;

use super::{
    DeclaredStep, Edit, EndEffector, Exchange, Grip, Hand, Motion, Pipetting, Queue, Step, Task, ToolExchange,
    expand::{Expanded, Origin},
    finding::{Problem, Remedy},
};
use crate::{
    cell::{Cell, NO_TOOL, PIPETTOR, Poses, VACUUM},
    text,
};

pub struct Checker<'a> {
    cell: &'a Cell,
    queue: &'a Queue,
    /// The values of every pose used so far.
    pub poses: Poses,
    pub problems: Vec<Problem>,
    has_warned_unchecked: bool,
}

impl<'a> Checker<'a> {
    pub fn new(cell: &'a Cell, queue: &'a Queue) -> Self {
        Self { cell, queue, poses: Poses::default(), problems: Vec::new(), has_warned_unchecked: false }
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
        for (field, name) in &step.task.poses {
            self.pose(&step.task, field, name);
        }
        if step.origin != Origin::Written {
            self.needs(PIPETTOR, hand);
        }
        if step.origin == Origin::SeatsTip && hand.tip == Grip::Holding {
            self.warn("already-holding", "The pipettor already has a tip on. Eject it first.");
        }
        match &step.task.step {
            Step::EndEffector(effector) => self.end_effector(effector, hand),
            Step::ToolExchange(exchange) => {
                self.exchange(exchange, hand);
                self.procedure(exchange, before, after);
            }
            Step::Pipettor(pipettor) => {
                let needs_tip = matches!(pipettor.operation, Pipetting::Suck | Pipetting::Expel);
                if self.needs(PIPETTOR, hand) && needs_tip && hand.tip == Grip::Empty {
                    self.warn("no-tip", "The pipettor has no tip on here.");
                }
            }
            Step::Declared(declared) => self.declared(declared, !step.task.poses.is_empty(), hand),
            Step::PickSample(_) if self.needs_gripper(hand) => self.picks(hand),
            Step::PlaceSample(_) if self.needs_gripper(hand) => self.places(hand),
            Step::PickSpincoater(_) if self.needs(VACUUM, hand) => self.picks(hand),
            Step::PlaceSpincoater(_) if self.needs(VACUUM, hand) => self.places(hand),
            _ => {}
        }
    }

    fn declared(&mut self, step: &DeclaredStep, sends_pose: bool, hand: &Hand) {
        let (cell, arm) = (self.cell, self.cell.arm(&hand.tool));
        let unmapped = step.call(cell, &self.poses, None).err();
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

    fn pose(&mut self, task: &Task, field: &str, name: &str) {
        if self.poses.contains_key(name) {
            return;
        }
        let Self { cell, queue, .. } = *self;
        let (own, registry) = (queue.poses.get(name), cell.poses.get(name));
        let (usual, source) =
            registry.map_or((cell.planner_states.get(name), "the planner's"), |_| (registry, "the registry"));
        let Some(values) = own.or(registry) else {
            if matches!(task.step, Step::MoveTo(_)) && cell.planner_states.contains_key(name) {
                return;
            }
            let known = cell.poses.keys().chain(queue.poses.keys().filter(|name| !cell.poses.contains_key(*name)));
            let mut problem = Problem::error("unknown-pose", format!("There is no pose \"{name}\".")).suggesting_for(
                field,
                name,
                known.map(String::as_str),
            );
            if field == "scan_positions" {
                problem.fix = None;
            }
            return self.problems.push(problem);
        };
        self.poses.insert(name.to_owned(), values.clone());

        let problem = if values.len() != cell.joints.len() {
            let (has, needs) = (text::count(values.len(), "value"), text::count(cell.joints.len(), "joint"));
            Problem::error("pose-length", format!("The pose {name} has {has}, but the arm has {needs}."))
        } else if let Some(usual) = usual.filter(|usual| *usual != values) {
            let gaps = values.iter().zip(usual).map(|(own, usual)| (own - usual).abs());
            let (gap, joint) = gaps.zip(1..).fold((0.0, 1), |widest, gap| if gap.0 > widest.0 { gap } else { widest });
            let gap =
                if gap < 0.01 { "less than 0.01".to_owned() } else { ((gap * 100.0).round() / 100.0).to_string() };
            let differs = format!("The queue's copy of {name} differs from {source} by {gap}° in joint {joint}.");
            Problem::warning("pose-differs", differs)
        } else {
            return;
        };
        self.problems.push(match own.and(usual) {
            Some(_) => problem.with_fix(
                if registry.is_some() { "Use the registry's pose" } else { "Use the planner's state" },
                Remedy::Queue(Edit::UseRegistryPose(name.into())),
            ),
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
        if hand.sample == Grip::Holding {
            self.warn("already-holding", "The tool is already holding a sample, which this pick would drop.");
        }
    }

    fn places(&mut self, hand: &Hand) {
        if hand.sample == Grip::Empty {
            self.warn("nothing-held", "The tool holds nothing to place here.");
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
            Exchange::Dock if hand.sample == Grip::Holding || hand.tip == Grip::Holding => {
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
