//! This file expands a `call` step into the steps of the protocol that it names.

use std::sync::Arc;

use super::{Expanded, Expander};
use crate::{
    queue::{Queue, protocol::fill},
    steps::{CallProtocol, Problem, RawStep, Task, TooManySteps},
};

/// Nobody could follow calls that are nested deeper than this.
const MAX_DEPTH: usize = 16;

/// A protocol that begins at some step of a plan, and the tool that it is written to start with.
#[derive(Debug)]
pub struct Called {
    pub name: String,
    pub start_tool: String,
}

impl<'a> Expander<'a> {
    pub(super) fn call(&mut self, raw: &RawStep, call: &CallProtocol) -> Result<(), TooManySteps> {
        let name = &call.protocol;
        let protocol = match self.find(name) {
            Ok(protocol) => protocol,
            Err(problem) => {
                self.problems.push(problem);
                self.steps.push(Expanded::written(Task::broken(raw, self.cell)));
                return self.spend(1, 0);
            }
        };
        // Rows that give no step count toward the limit too, so that nested calls cannot take long to expand.
        let idle_rows = protocol.rows.iter().filter(|row| row.disabled).count();
        self.spend(idle_rows + usize::from(protocol.rows.len() == idle_rows), 0)?;
        let filled = fill(protocol, &call.with.clone().unwrap_or_default(), self.cell, self.library);
        let (first_step, first_problem) = (self.steps.len(), self.problems.len());
        self.problems.extend(filled.problems.into_iter().map(|(_, problem)| problem));
        self.say_where(first_problem, &format!("In {name}"));

        self.calling.push((name.as_str().into(), protocol));
        for (index, row) in filled.rows.iter().enumerate() {
            let first = self.problems.len();
            self.path.push(index);
            self.row(row)?;
            self.path.pop();
            if filled.unfilled.contains(&index) {
                self.problems.truncate(first);
            }
            self.say_where(first, &format!("In step {} of {name}", index + 1));
        }
        self.calling.pop();

        self.problems.extend(self.own_pose(name, protocol, first_step));
        if let Some(first) = self.steps.get_mut(first_step).filter(|_| !protocol.start_tool.is_empty()) {
            first.begins.push(Arc::new(Called { name: name.clone(), start_tool: protocol.start_tool.clone() }));
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Result<&'a Arc<Queue>, Problem> {
        let protocol = self.library.get(name).map_err(|error| Problem::error("unknown-protocol", error.to_string()))?;
        let is_called = self.calling.iter().any(|(_, calling)| Arc::ptr_eq(calling, protocol));
        if !is_called && self.calling.len() < MAX_DEPTH {
            return Ok(protocol);
        }
        let chain: Vec<&str> = self.calling.iter().map(|(name, _)| &**name).chain([name]).collect();
        let fault = if is_called { "go round in a circle".into() } else { format!("are more than {MAX_DEPTH} deep") };
        Err(Problem::error("call-cycle", format!("These calls {fault}: {}.", chain.join(" → "))))
    }

    fn say_where(&mut self, first_problem: usize, place: &str) {
        for problem in &mut self.problems[first_problem..] {
            problem.message = format!("{place}: {}", problem.message);
        }
    }

    /// A plan has one value for each pose name. So a called protocol must not rely on a copy that differs from it.
    fn own_pose(&self, name: &str, protocol: &Queue, first_step: usize) -> Option<Problem> {
        let in_plan = |pose: &str| self.queue.poses.get(pose).or(self.cell.poses.get(pose));
        let mut used = self.steps[first_step..].iter().flat_map(|step| step.task.pose_names());
        let pose = used.find(|pose| protocol.poses.get(*pose).is_some_and(|own| Some(own) != in_plan(pose)))?;
        let message = format!(
            "The protocol {name} has its own values for the pose {pose}, which a call would not use. \
             Put them in the registry, or take them out of that file."
        );
        Some(Problem::error("called-pose", message))
    }
}
