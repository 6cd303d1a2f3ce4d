//! The supervisor works out what the cell's state allows, so that every client shows the same reasons.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Refusal;
use crate::queue::Plan;

/// Each field holds the refusal that the supervisor would give now, or None if it would give none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Readiness {
    /// Something is in doubt, and a person has to settle it.
    pub doubt: Option<Refusal>,
    /// The cell is not connected, or has a goal that is not known to have ended.
    pub not_free: Option<Refusal>,
    /// What keeps a run from starting, whatever its steps and its tool.
    pub against_any_run: Option<Refusal>,
    /// This field and the next assume that, if the cell does not know its tool, the operator will confirm it.
    pub against_draft: Option<Refusal>,
    /// Why the cell cannot take the tool of the job that is first in line. It is None while the list runs.
    pub against_next_job: Option<Refusal>,
    /// What keeps a declared step from being sent, by the step's name.
    pub against_steps: BTreeMap<String, Refusal>,
    pub against_settling: Option<Refusal>,
    /// Why the arm is not known to be at rest.
    pub not_at_rest: Option<Refusal>,
    /// Whether an approver has to say which tool is fitted.
    pub needs_tool_confirmed: bool,
    /// Each interlock's name, with its refusal if it is not met. A signal that scales the speed is among them while it
    /// holds the robot or cannot be right.
    pub interlocks: Vec<(String, Option<Refusal>)>,
    /// The share of full speed at which the robot runs, if it is known to run below that.
    pub reduced_speed: Option<f64>,
}

impl Readiness {
    /// A server of an earlier release sends none. That must not read as all being well.
    pub fn not_sent() -> Self {
        let unknown =
            Some(Refusal::NoLink("The server is of an earlier release. Upgrade it to match this program.".into()));
        Self {
            doubt: None,
            not_free: unknown.clone(),
            against_any_run: unknown.clone(),
            against_draft: unknown.clone(),
            against_next_job: unknown.clone(),
            against_steps: BTreeMap::new(),
            against_settling: unknown.clone(),
            not_at_rest: unknown,
            needs_tool_confirmed: true,
            interlocks: Vec::new(),
            reduced_speed: None,
        }
    }

    /// Returns what keeps these steps from running, assuming that the right tool is fitted.
    pub fn against_steps_of(&self, plan: &Plan) -> Option<&Refusal> {
        self.against_any_run
            .as_ref()
            .or_else(|| plan.declared.iter().find_map(|step| self.against_steps.get(&step.name)))
    }

    pub fn is_held_by_controller(&self) -> bool {
        self.reduced_speed == Some(0.0)
    }
}
