//! This file checks the poses that a plan's steps name. It also collects their values, which go out with the goals.

use super::Plan;
use crate::{
    cell::{Cell, Poses, in_degrees_or_mm},
    motion::pose_as_moved,
    queue::Queue,
    steps::{Field, FieldKind, Problem, RawStep, Remedy, Severity, Task},
    text,
    visible::Appearance,
};

pub struct PoseChecker<'a> {
    cell: &'a Cell,
    queue: &'a Queue,
    /// The values of every pose used so far.
    pub used: Poses,
    has_warned_of_radians: bool,
}

impl<'a> PoseChecker<'a> {
    pub fn new(cell: &'a Cell, queue: &'a Queue) -> Self {
        Self { cell, queue, used: Poses::default(), has_warned_of_radians: false }
    }

    /// A pose that exists is checked only where it is first used.
    pub fn check(&mut self, task: &Task, problems: &mut Vec<Problem>) {
        for (field, name) in task.poses.iter().map(|(field, name)| (*field, name.as_str())) {
            if self.used.contains_key(name) {
                continue;
            }
            let field = &task.known_fields()[field];
            match self.queue.poses.get(name).or(self.cell.poses.get(name)) {
                Some(values) => {
                    let moved = pose_as_moved(self.cell, name, values);
                    let message =
                        || format!("The pose {name} has moved with its station, to where the arm cannot reach.");
                    problems.extend(moved.is_none().then(|| Problem::error("unreachable", message())));
                    self.used.insert(name.into(), moved.unwrap_or_else(|| values.clone()));
                    problems.extend(self.values(name, values));
                    problems.extend(self.untaught(name, values));
                    problems.extend(self.lookalike(field, name));
                    problems.extend(self.radians(name, values));
                }
                None if field.takes_planner_states && self.cell.planner_states.contains_key(name) => {}
                None => problems.push(self.unknown(field, name)),
            }
        }
    }

    fn unknown(&self, field: &Field, name: &str) -> Problem {
        let (registry, own) = (&self.cell.poses, &self.queue.poses);
        let known = registry.keys().chain(own.keys().filter(|name| !registry.contains_key(*name)));
        let problem = Problem::error("unknown-pose", format!("There is no pose \"{name}\"."));
        let problem = problem.suggesting_for(&field.name, name, known.map(String::as_str));
        // The fix sets a whole field, and this one is a list.
        if field.kind == FieldKind::Poses { Problem { fix: None, ..problem } } else { problem }
    }

    fn values(&self, name: &str, values: &[f64]) -> Option<Problem> {
        let cell = self.cell;
        let (usual, source, fix) = match cell.poses.get(name) {
            Some(registry) => (Some(registry), "the registry", "Use the registry's pose"),
            None => (cell.planner_states.get(name), "the planner's", "Use the planner's state"),
        };
        let problem = if values.len() == cell.joints.len() {
            let gaps =
                values.iter().zip(usual.filter(|usual| *usual != values)?).map(|(own, usual)| (own - usual).abs());
            let gaps = gaps.enumerate().map(|(joint, gap)| in_degrees_or_mm(gap, cell.slides(joint)));
            let (gap, joint) = gaps.zip(1..).fold((0.0, 1), |widest, gap| if gap.0 > widest.0 { gap } else { widest });
            let gap =
                if gap < 0.01 { "less than 0.01".to_owned() } else { ((gap * 100.0).round() / 100.0).to_string() };
            let unit = cell.step_unit(joint - 1);
            let differs = format!(
                "The queue's copy of {name} differs from {source} by {gap}{unit} in joint {joint}. The arm will go to the copy."
            );
            Problem::warning("pose-differs", differs)
        } else {
            let (has, needs) = (text::count(values.len(), "value"), text::count(cell.joints.len(), "joint"));
            Problem::error("pose-length", format!("The pose {name} has {has}, but the arm has {needs}."))
        };
        let is_a_copy = usual.is_some() && self.queue.poses.contains_key(name);
        Some(if is_a_copy { problem.with_fix(fix, Remedy::UseRegistryPose(name.into())) } else { problem })
    }

    fn untaught(&self, name: &str, values: &[f64]) -> Option<Problem> {
        let is_untaught = self.queue.is_untaught(name) && self.cell.poses.values().all(|taught| taught != values);
        let message =
            || format!("The pose {name} came with the agent's proposal, and nobody has taught it on the arm.");
        is_untaught.then(|| Problem::warning("untaught-pose", message()).for_a_person())
    }

    /// Warns of a name that a reader would take for one of the cell's own poses, though it is another pose.
    fn lookalike(&self, field: &Field, name: &str) -> Option<Problem> {
        let Cell { poses, planner_states, .. } = self.cell;
        let is_the_cells = poses.contains_key(name) || planner_states.contains_key(name);
        if is_the_cells && name.chars().all(|letter| letter.is_ascii_graphic()) {
            return None;
        }
        let appearance = Appearance::of(name);
        let mut others = poses.keys().chain(planner_states.keys()).filter(|other| *other != name);
        let meant = others.find(|other| Appearance::of(other).is_like(&appearance))?;
        let message = format!("The pose \"{}\" only looks like {meant}. It is another pose.", name.escape_default());
        let problem = Problem::warning("lookalike-pose", message);
        Some(if field.kind == FieldKind::Poses {
            problem
        } else {
            problem.with_value(format!("Use {meant}"), &field.name, &**meant)
        })
    }

    fn radians(&mut self, name: &str, values: &[f64]) -> Option<Problem> {
        let is_the_registrys = self.cell.poses.get(name).is_some_and(|registry| registry == values);
        let (poses, whose) = if is_the_registrys {
            (&self.cell.poses, "the pose registry")
        } else {
            (&self.queue.poses, "the queue's own poses")
        };
        if self.has_warned_of_radians || !self.cell.look_like_radians(poses) {
            return None;
        }
        self.has_warned_of_radians = true;
        let message =
            format!("Every angle in {whose} is within ±6.28, which looks like radians. They are read as degrees.");
        Some(Problem::warning("radians", message).for_a_person())
    }
}

impl Plan {
    /// The first error that a new step would have wherever it was put in this plan's queue.
    pub fn fault_of_new_step(&self, step: &RawStep) -> Option<String> {
        let (cell, mut problems) = (&self.target.cell, Vec::new());
        match Task::parse(step, cell) {
            Ok(task) => {
                PoseChecker::new(cell, &self.queue).check(&task, &mut problems);
                problems.extend(task.step.parts(cell, None).err().filter(|_| task.step.wants_next_well().is_none()));
            }
            Err(faults) => problems = faults,
        }
        problems.into_iter().find(|problem| problem.severity == Severity::Error).map(|error| error.message)
    }
}
