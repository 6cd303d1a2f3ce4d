//! The step `tool_exchange` docks the fitted tool or loads another.
//!
//! Its checks also compare a queue with the site's procedure: the poses to approach from, and the one to pass through.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tools;
use crate::{
    cell::{Cell, NO_TOOL},
    deck::Handling,
    steps::{
        Check, FieldChanges, Grip, HandlingContext, HeldItems, Problem, RawStep, Remedy, Runs, SimulatedFailure, Step,
        World,
        built_in::BuiltIn,
        field::{PoseName, ToolName},
        words::Title,
    },
};

/// Dock the fitted tool, or load a tool onto the bare wrist.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct ToolExchange {
    pub operation: Exchange,
    #[schemars(title = "tool")]
    pub gripper: ToolName,
    /// The tool's dock, as the cell gives it.
    #[schemars(title = "dock", range(max = 99))]
    pub dock_number: u32,
    pub approach_pose: PoseName,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Exchange {
    Dock,
    Load,
}

impl Exchange {
    /// The pose from which the site docks or loads a tool, if the registry has it.
    fn usual_approach(self, cell: &Cell) -> Option<&str> {
        cell.in_registry(if self == Self::Dock { &cell.procedure.dock_approach } else { &cell.procedure.load_approach })
    }
}

impl BuiltIn for ToolExchange {
    const NAME: &str = "tool_exchange";
    const TITLE: &str = "Tool change";

    fn first_values(cell: &Cell, fitted_tool: &str) -> Value {
        if fitted_tool == NO_TOOL {
            return json!({"operation": "load", "approach_pose": Exchange::Load.usual_approach(cell)});
        }
        json!({
            "operation": "dock",
            "gripper": fitted_tool,
            "dock_number": cell.tools.get(fitted_tool).and_then(|tool| tool.dock_number),
            "approach_pose": Exchange::Dock.usual_approach(cell),
        })
    }

    fn implied(cell: &Cell, _: &RawStep, field: &str, value: &Value) -> FieldChanges {
        let implied = || match field {
            "gripper" => Some(("dock_number", json!(cell.tools.get(value.as_str()?)?.dock_number?))),
            "operation" => Some(("approach_pose", json!(Exchange::deserialize(value).ok()?.usual_approach(cell)?))),
            _ => None,
        };
        Vec::from_iter(implied().map(|(name, value)| (name.to_owned(), value)))
    }
}

impl Step for ToolExchange {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        let (verb, way) = if self.operation == Exchange::Dock { ("Dock", "in") } else { ("Load", "from") };
        let object = format!("{} {way} dock {}", self.gripper.0, self.dock_number);
        Title::new(verb, object, &["operation", "gripper", "dock_number"])
    }

    fn check(&self, check: &mut Check) {
        if tools::is_known(check, "gripper", &self.gripper.0) {
            self.check_wrist(check);
            self.check_dock(check);
        }
        self.check_procedure(check);
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        *held = HeldItems { tool: self.tools().1.into(), sample: Grip::Empty, tip: Grip::Empty };
    }

    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        vec![Handling::Releases(None)]
    }

    fn work_seconds(&self) -> f64 {
        5.0
    }

    fn changes_tool(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        let (before, after) = self.tools();
        world.needs(before)?;
        world.fit(after);
        Ok(())
    }
}

impl ToolExchange {
    /// The tool that is fitted before the step, and the one after it.
    fn tools(&self) -> (&str, &str) {
        if self.operation == Exchange::Dock { (&self.gripper.0, NO_TOOL) } else { (NO_TOOL, &self.gripper.0) }
    }

    fn check_wrist(&self, check: &mut Check) {
        let (tool, held) = (self.gripper.0.as_str(), check.held);
        let fitted = if &*held.tool == NO_TOOL { "no tool" } else { &held.tool };
        let may_hold = matches!(held.load(), Grip::Holding | Grip::InDoubt);
        match self.operation {
            Exchange::Dock if fitted != tool => {
                check.error("not-fitted", format!("{tool} cannot be docked: {fitted} is fitted here."));
            }
            Exchange::Load if &*held.tool != NO_TOOL => {
                let message = format!("{tool} cannot be loaded: {fitted} is still fitted here. Dock it first.");
                check.error("wrist-full", message);
            }
            Exchange::Dock if held.tip == Grip::InDoubt => check.tip_is_in_doubt(),
            Exchange::Dock if may_hold => {
                check.warn("exchange-while-holding", format!("{tool} is docked while it holds {}.", held.in_words()));
            }
            _ => {}
        }
    }

    fn check_dock(&self, check: &mut Check) {
        let (tool, own) = (self.gripper.0.as_str(), self.dock_number);
        if let Some(dock) = check.cell.tools[tool].dock_number.filter(|dock| *dock != own) {
            let message = format!("The step uses dock {own} for {tool}, but the cell file says {dock}.");
            let problem = Problem::warning("dock-differs", message);
            check.problems.push(problem.with_value(format!("Use dock {dock}"), "dock_number", dock));
        }
    }

    fn check_procedure(&self, check: &mut Check) {
        if let Some(approach) = self.operation.usual_approach(check.cell).filter(|pose| *pose != self.approach_pose.0) {
            let verb = if self.operation == Exchange::Dock { "docks" } else { "loads" };
            let message = format!(
                "The site's procedure {verb} from {approach}, but this step approaches from {}.",
                self.approach_pose.0
            );
            let problem = Problem::warning("procedure", message);
            check.problems.push(problem.with_value(format!("Use {approach}"), "approach_pose", approach));
        }
        let Some(safe) = check.cell.tool_change_pose() else { return };
        let is_safe =
            |step: &dyn Step| step.changes_tool() || (step.is_orchestrated() && step.end_pose() == Some(safe));
        let sides =
            [(check.before, "before", Remedy::InsertBefore as fn(_) -> _), (check.after, "after", Remedy::InsertAfter)];
        for (_, side, remedy) in sides.into_iter().filter(|(neighbour, ..)| !neighbour.is_some_and(is_safe)) {
            let visit = [("task_type".into(), json!("moveto")), ("target".into(), json!(safe))].into_iter().collect();
            let problem = Problem::warning(
                "procedure",
                format!("The site's procedure needs a move to {safe} {side} a tool change, and there is none."),
            );
            check.problems.push(problem.with_fix("Add the move", remedy(visit)));
        }
    }
}
