//! The orchestrator ties some steps to certain tools. These checks see that the right tool is fitted and
//! holds the right thing.

use crate::{
    cell::NO_TOOL,
    steps::{Check, Grip, HeldItems, Problem},
};

/// The server knows these two tools by exactly these names.
pub const PIPETTOR: &str = "pipettor";
pub const VACUUM: &str = "epick";

pub fn takes_tips(tool: &str) -> bool {
    tool == PIPETTOR
}

/// Whether `tool` is fitted. If it is not, the step gets an error.
pub fn needs(check: &mut Check, tool: &str) -> bool {
    let is_fitted = &*check.held.tool == tool;
    if !is_fitted {
        wrong_tool(check, tool);
    }
    is_fitted
}

/// Whether the fitted tool can grip. If it cannot, the step gets an error.
pub fn needs_gripper(check: &mut Check) -> bool {
    let grips = check.cell.tools.get(&*check.held.tool).is_some_and(|tool| tool.states().next().is_some());
    if !grips {
        wrong_tool(check, "a tool that grips");
    }
    grips
}

fn wrong_tool(check: &mut Check, needed: &str) {
    // A tool that the cell does not know is reported where it is named, not at each step after.
    let fitted = match &*check.held.tool {
        NO_TOOL => "no tool",
        tool if check.cell.tools.contains_key(tool) => tool,
        _ => return,
    };
    check.error("wrong-tool", format!("This step needs {needed}, but {fitted} is fitted here."));
}

/// Whether the cell has the tool that `field` names. If it has not, the step gets an error.
pub fn is_known(check: &mut Check, field: &str, name: &str) -> bool {
    let tools = check.cell.tools.keys().map(String::as_str).filter(|tool| *tool != NO_TOOL);
    let is_known = tools.clone().any(|tool| tool == name);
    if !is_known {
        let problem = Problem::error("unknown-tool", format!("The cell has no tool \"{name}\"."));
        check.problems.push(problem.suggesting_for(field, name, tools));
    }
    is_known
}

pub fn check_pick(check: &mut Check) {
    match check.held.sample {
        Grip::Holding => {
            check.warn("already-holding", "The tool is already holding a sample, which this pick would drop.")
        }
        Grip::InDoubt => {
            check.warn("already-holding", "The tool may still be holding a sample, which this pick would drop.")
        }
        Grip::Empty | Grip::Unknown => {}
    }
}

pub fn check_place(check: &mut Check) {
    match check.held.sample {
        Grip::Empty => check.warn("nothing-held", "The tool holds nothing to place here."),
        Grip::InDoubt => check.warn("nothing-held", "The tool may hold nothing to place here."),
        Grip::Holding | Grip::Unknown => {}
    }
}

impl HeldItems {
    /// Whether the tool holds what it can hold: a tip for the pipettor, and a sample for any other.
    pub fn load(&self) -> Grip {
        if &*self.tool == PIPETTOR { self.tip } else { self.sample }
    }

    /// What the tool holds, in words that follow "Holding:".
    pub fn in_words(&self) -> &'static str {
        let is_pipettor = &*self.tool == PIPETTOR;
        match self.load() {
            _ if &*self.tool == NO_TOOL => "nothing",
            Grip::Holding if is_pipettor => "a tip",
            Grip::Holding => "a sample",
            Grip::Empty => "nothing",
            Grip::InDoubt if is_pipettor => "perhaps a tip",
            Grip::InDoubt => "perhaps a sample",
            Grip::Unknown => "whatever it held before the run",
        }
    }
}
