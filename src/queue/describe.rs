//! This file puts a plan's rows and steps into words.
//!
//! Each step gives its own wording. This file supplies its surroundings, and adds what only the plan knows.

use super::{Link, Plan, PlannedStep};
use crate::steps::{Surroundings, Task, Wording};

/// Puts a row into words. `row` is an index into the queue's rows.
pub fn describe_row(row: usize, plan: &Plan) -> Wording {
    let (cell, steps, written) = (&plan.target.cell, plan.steps_of(row), &plan.queue.rows[row]);
    let task = written.task_in(cell).unwrap_or_else(|| Task::broken(&written.raw, cell));
    let mut wording =
        task.wording(&plan.surroundings(plan.steps[steps.clone()].first().filter(|_| !written.expands())));
    if written.is_repeat() {
        wording.details.extend(plan.dropped_steps(row));
    } else if let Some(first) = steps.into_iter().find(|step| plan.steps[*step].joins_next) {
        wording.details.extend(shared_goal(first, plan));
    }
    wording
}

/// Puts a step into words. `step` is an index into the plan's steps.
pub fn describe_step(step: usize, plan: &Plan) -> Wording {
    let mut wording = plan.steps[step].task.wording(&plan.surroundings(Some(&plan.steps[step])));
    wording.details.extend(shared_goal(step, plan));
    wording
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
