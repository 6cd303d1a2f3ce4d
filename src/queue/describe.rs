//! This file puts a plan's rows and steps into words.
//!
//! Each step gives its own wording. This file supplies its surroundings, and adds what only the plan knows.

use super::{CountsFrom, Link, Plan, PlannedStep, Queue, Values, show_value};
use crate::{
    cell::Cell,
    project::ParameterKind,
    steps::{Surroundings, Task, Wording},
    text,
};

/// Puts a row into words. `row` is an index into the queue's rows.
pub fn describe_row(row: usize, plan: &Plan) -> Wording {
    let (cell, steps, written) = (&plan.target.cell, plan.steps_of(row), &plan.rows[row]);
    let task = written.task_in(cell).unwrap_or_else(|| Task::broken(&written.raw, cell));
    let mut wording =
        task.wording(&plan.surroundings(plan.steps[steps.clone()].first().filter(|_| !written.expands())));
    if written.is_repeat() {
        wording.details.extend(plan.dropped_steps(row));
    } else if !written.expands() {
        wording.details.extend(steps.into_iter().find_map(|step| start_of_wait(step, plan)));
    } else if let Some(first) = steps.into_iter().find(|step| plan.steps[*step].joins_next) {
        wording.details.extend(shared_goal(first, plan));
    }
    wording
}

/// Puts a step into words. `step` is an index into the plan's steps.
pub fn describe_step(step: usize, plan: &Plan) -> Wording {
    let mut wording = plan.steps[step].task.wording(&plan.surroundings(Some(&plan.steps[step])));
    let PlannedStep { task, on_failure, .. } = &plan.steps[step];
    // A part of a rack step has that step's rule.
    wording.details.extend(on_failure.as_ref().filter(|_| task.on_failure.is_none()).map(|rule| rule.in_words()));
    wording.details.extend(start_of_wait(step, plan));
    wording.details.extend(shared_goal(step, plan));
    wording
}

/// Puts each value of a job into words, as in "anneal 90 s". A pose comes with its angles.
pub fn describe_values(protocol: &Queue, values: &Values, cell: &Cell) -> Vec<String> {
    let parameters = protocol.parameters().unwrap_or_default();
    let described = parameters.iter().filter_map(|(name, parameter)| {
        let value = values.get(name).or(parameter.default.as_ref())?;
        let pose = value.as_str().filter(|_| parameter.kind == ParameterKind::Pose);
        let angles = pose.and_then(|pose| protocol.poses.get(pose).or(cell.poses.get(pose)));
        let angles = angles.map(|angles| format!(" ({})", text::degrees(angles))).unwrap_or_default();
        Some(format!("{name} {}{angles}", show_value(parameter, value)))
    });
    described.collect()
}

fn start_of_wait(step: usize, plan: &Plan) -> Option<String> {
    Some(match plan.steps[step].counts_from? {
        CountsFrom::Step(origin) => format!("counts from the end of step {}", plan.number(origin)),
        CountsFrom::Earlier(milliseconds) => {
            let time = text::local_time(&jiff::Timestamp::from_millisecond(milliseconds).ok()?.to_string());
            format!("has counted since {time}, and takes only what is left")
        }
    })
}

/// If this is the first of several steps that go to the cell together, says which they are and what that
/// means for Stop.
fn shared_goal(step: usize, plan: &Plan) -> Option<String> {
    let joins_next = |step: usize| plan.steps[step].joins_next;
    if !joins_next(step) || step.checked_sub(1).is_some_and(joins_next) {
        return None;
    }
    let last = step + plan.steps[step..].iter().take_while(|step| step.joins_next).count();
    let unfused = plan.steps[step..=last].iter().find(|step| !step.task.step.fuses()).and_then(|step| step.role);
    let exception = unfused.map(|role| format!(", or just before or after {}", role.break_in_motion));
    let (first, last, exception) = (plan.number(step), plan.number(last), exception.unwrap_or_default());
    Some(format!("steps {first} to {last} are one goal: Stop holds only after them{exception}"))
}

impl Plan {
    /// The surroundings in which to word a task. `step` is the task's place in the plan, if it has one, and tells the
    /// fitted tool and how the joints turn.
    pub(super) fn surroundings<'a>(&'a self, step: Option<&'a PlannedStep>) -> Surroundings<'a> {
        Surroundings {
            cell: &self.target.cell,
            own_poses: &self.queue.poses,
            used_poses: &self.poses,
            is_simulator: self.target.link == Link::Simulator,
            tool: step.map(|step| &*step.held.tool),
            turns: step.and_then(|step| step.preview.turns.as_deref()),
        }
    }
}
