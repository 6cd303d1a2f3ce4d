//! The step `end_effector` grips or releases by setting one of the fitted tool's states.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{simulated::fail, tools};
use crate::{
    cell::Cell,
    deck::{Handling, Place},
    steps::{
        Check, Grip, HandlingContext, HeldItems, Near, Problem, Runs, SimulatedFailure, Step, World, built_in::BuiltIn,
        field::ToolName, words::Title,
    },
};

/// Grip or release with the fitted tool.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct EndEffector {
    /// One of the fitted tool's states.
    #[schemars(title = "state", extend("x-kind" = "state"))]
    pub end_effector_action: String,
    /// Left out, the fitted tool.
    #[schemars(title = "tool")]
    pub end_effector_type: Option<ToolName>,
}

impl BuiltIn for EndEffector {
    const NAME: &str = "end_effector";
    const TITLE: &str = "Grip or release";

    fn first_values(cell: &Cell, fitted_tool: &str) -> Value {
        json!({"end_effector_action": cell.tools.get(fitted_tool).and_then(|tool| tool.grasp())})
    }
}

impl Step for EndEffector {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        Title::new("Set tool", format!("to {}", self.end_effector_action), &["end_effector_action"])
    }

    fn check(&self, check: &mut Check) {
        let named = self.end_effector_type.as_ref();
        let is_fitted = named.is_none_or(|ToolName(tool)| {
            tools::is_known(check, "end_effector_type", tool) && tools::needs(check, tool)
        });
        if !(is_fitted && tools::needs_gripper(check)) {
            return;
        }
        let (tool, action) = (&*check.held.tool, self.end_effector_action.as_str());
        let states: Vec<&str> = check.cell.tools[tool].states().collect();
        if !states.contains(&action) {
            let problem = Problem::error("unknown-state", format!("{tool} has no state \"{action}\"."));
            check.problems.push(problem.suggesting_for("end_effector_action", action, states.into_iter()));
        }
    }

    fn apply(&self, held: &mut HeldItems, cell: &Cell) {
        let action = Some(self.end_effector_action.as_str());
        held.sample = match cell.tools.get(&*held.tool) {
            Some(tool) if tool.grasp() == action => Grip::Holding,
            Some(tool) if tool.release() == action => Grip::Empty,
            _ => Grip::Unknown,
        };
    }

    /// Closing the tool at a tag counts as a pick, since sites also pick that way. At a named pose it does not, since
    /// the tool may close there for any reason.
    fn handlings(&self, at: &HandlingContext) -> Vec<Handling> {
        // The cell refuses a state that the tool lacks, and the checks say so.
        let tool = at.cell.tools.get(&*at.held.tool);
        if !tool.is_some_and(|tool| tool.states().any(|state| state == self.end_effector_action)) {
            return Vec::new();
        }
        let mut held = at.held.clone();
        self.apply(&mut held, at.cell);
        vec![match (held.sample, at.near.and_then(Near::place)) {
            (Grip::Holding, Some(from @ Place::Tag(_))) if at.held.sample != Grip::Holding => {
                Handling::Takes { from, name: None }
            }
            (Grip::Holding, place) => Handling::Grasps(place),
            (Grip::Empty, place) => Handling::Releases(place),
            _ => Handling::LosesTrack,
        }]
    }

    fn moves_arm(&self) -> bool {
        false
    }

    fn work_seconds(&self) -> f64 {
        1.0
    }

    fn grips_or_releases(&self) -> bool {
        true
    }

    fn fuses(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        let state = self.end_effector_action.as_str();
        let tool = world.cell.tools.get(world.fitted()).filter(|tool| tool.states().any(|known| known == state));
        let Some(tool) = tool else { return fail(format!("PLANNING_FAILED: {} has no state {state}", world.fitted())) };
        if tool.grasp() == Some(state) {
            world.grasp()
        } else {
            world.release()
        }
        Ok(())
    }
}
