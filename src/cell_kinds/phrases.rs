//! The offline planner and the palette turn clauses such as "wait 5 s" into steps. Each family of steps brings its own.

use serde_json::{Value, json};

use crate::{
    cell::Cell,
    deck::Place,
    steps::{declared, flow},
};

/// What one clause asks for.
#[derive(Debug)]
pub enum Phrase {
    Step(Value),
    /// A clause that the cell's kind understands. Its steps can depend on the clauses before it, such as on the tool
    /// that they leave fitted.
    OfCellKind(String),
}

/// Why clauses that were understood still give no steps, in words for the operator.
#[derive(Debug, thiserror::Error)]
pub enum PhraseError {
    #[error("That tool is fitted already, so there is nothing to queue.")]
    NothingToDo,
    #[error("I do not know where to pick it up. Name a tag.")]
    NoPlaceToPick,
    #[error("I do not know where it came from. Name a tag.")]
    NoPlaceToReturn,
    #[error("The cell does not know which tool is fitted. Declare it in the Cell tab first.")]
    UnknownTool,
    #[error("This cell has no tool that grips.")]
    NoGripper,
    #[error("The cell has no dock for a tool called {tool}.")]
    NoDock { tool: String },
}

pub struct Built {
    /// This is None in a cell without tools.
    pub start_tool: Option<String>,
    pub tasks: Vec<Value>,
}

impl Phrase {
    pub fn understand(clause: &str, cell: &Cell) -> Option<Self> {
        let step = declared::understand(clause, cell)
            .or_else(|| flow::PHRASES.understand(clause))
            .or_else(|| transfer(clause, cell));
        step.map(Self::Step).or_else(|| cell.kind().understands(clause).then(|| Self::OfCellKind(clause.into())))
    }

    pub fn is_declared(clause: &str, cell: &Cell) -> bool {
        declared::understand(clause, cell).is_some()
    }
}

/// Reads a clause such as "transfer rack B3 to the balance", or "move it to the shaker".
fn transfer(clause: &str, cell: &Cell) -> Option<Value> {
    super::step_kind("transfer", cell).filter(|_| !cell.declared.contains_key("transfer"))?;
    let clause = clause.to_lowercase();
    let (verb, rest) = clause.split_once(' ')?;
    let (from, to) = rest.rsplit_once(" to ").filter(|_| ["transfer", "move", "take"].contains(&verb))?;
    let named = |words: &str| {
        Place::names_in(cell).find(|name| name.eq_ignore_ascii_case(words.trim().trim_start_matches("the ")))
    };
    match from {
        "it" => Some(json!({"task_type": "transfer", "to": named(to)?})),
        from => Some(json!({"task_type": "transfer", "from": named(from)?, "to": named(to)?})),
    }
}

/// A request for a transfer, if a plain arm has the stations for one.
fn transfer_example(cell: &Cell) -> Option<String> {
    let taught = |is_stocked| cell.stations.iter().find(|it| it.stocked == is_stocked && !it.taught_poses().is_empty());
    let from = taught(true)?.place_name(0);
    Some(format!("Transfer {from} to {}, then move it to {from}", taught(false)?.name))
}

/// A list in Markdown of the clauses that are understood in this cell.
pub fn phrase_help(cell: &Cell) -> String {
    let own: String = transfer_example(cell)
        .into_iter()
        .chain(declared::examples(cell))
        .map(|example| format!("- `{example}`\n"))
        .collect();
    format!("{own}{}{}", cell.kind().phrase_help(), flow::HELP)
}

/// Whole requests that are understood in this cell.
pub fn example_requests(cell: &Cell) -> Vec<String> {
    cell.kind()
        .example_requests(cell)
        .into_iter()
        .chain(transfer_example(cell))
        .chain(declared::examples(cell).take(4))
        .collect()
}
