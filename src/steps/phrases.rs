//! The offline planner turns clauses such as "wait 5 s" into steps. This file matches them.
//!
//! Each family of steps brings its own clauses. A clause must match whole, so "don't pick sample 3" is not understood,
//! rather than misunderstood.

use std::{ops::RangeInclusive, sync::OnceLock};

use regex::{Captures, Regex};
use serde_json::Value;

use super::{beambot, declared, flow};
use crate::{cell::Cell, text};

/// What one clause asks for.
#[derive(Debug)]
pub struct Phrase(pub(super) Meaning);

#[derive(Debug)]
pub(super) enum Meaning {
    Step(Value),
    /// Its steps depend on the clauses before it, such as on the tool that they leave fitted.
    Beambot(beambot::Action),
}

/// Why understood clauses give no steps, in words for the operator.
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
    pub start_tool: String,
    pub tasks: Vec<Value>,
}

impl Phrase {
    pub fn understand(clause: &str, cell: &Cell) -> Option<Self> {
        let step = declared::understand(clause, cell).or_else(|| flow::PHRASES.understand(clause));
        step.map(Meaning::Step).or_else(|| beambot::understand(clause, cell).map(Meaning::Beambot)).map(Self)
    }

    pub fn is_declared(clause: &str, cell: &Cell) -> bool {
        declared::understand(clause, cell).is_some()
    }

    /// Whether the phrases can be done for each of several samples. That needs their first pick to name no tag.
    pub fn suit_any_sample(phrases: &[Self]) -> bool {
        beambot::suit_any_sample(phrases)
    }
}

/// Turns the phrases into steps. `samples` are the tags to do all of them for, one after another. If the `fitted` tool
/// is not known, the first one that a step needs is taken to be fitted.
pub fn steps_for(
    phrases: &[Phrase],
    samples: Option<RangeInclusive<u32>>,
    cell: &Cell,
    fitted: Option<&str>,
) -> Result<Built, PhraseError> {
    beambot::build(phrases, samples, cell, fitted)
}

/// A list in Markdown of the clauses that are understood in this cell.
pub fn phrase_help(cell: &Cell) -> String {
    let own: String = declared::examples(cell).map(|example| format!("- `{example}`\n")).collect();
    format!("{own}{}{}", beambot::help(cell), flow::HELP)
}

/// Whole requests that are understood in this cell.
pub fn example_requests(cell: &Cell) -> Vec<String> {
    beambot::examples(cell).into_iter().chain(declared::examples(cell).take(4)).collect()
}

/// A pattern for a clause, and the function that reads a match. The pattern can use NUMBER, WAY and WELL.
pub(super) type Rule<T> = (&'static str, fn(&Captures) -> Option<T>);

pub(super) struct Rules<T: 'static> {
    rules: &'static [Rule<T>],
    patterns: OnceLock<Vec<Regex>>,
}

impl<T> Rules<T> {
    pub const fn new(rules: &'static [Rule<T>]) -> Self {
        Self { rules, patterns: OnceLock::new() }
    }

    pub fn understand(&self, clause: &str) -> Option<T> {
        let compile = |(pattern, _): &Rule<T>| {
            let pattern = pattern
                .replace("NUMBER", r"[0-9]*\.?[0-9]+")
                .replace("WAY", "forwards?|backwards?|back|left|right|up|down")
                .replace("WELL", "[a-z][1-9][0-9]?");
            Regex::new(&format!("(?i)^(?:please )?(?:{pattern})(?: please)?$")).expect("a fixed pattern")
        };
        let patterns = self.patterns.get_or_init(|| self.rules.iter().map(compile).collect());
        patterns.iter().zip(self.rules).find_map(|(pattern, (_, read))| read(&pattern.captures(clause)?))
    }
}

/// The number that the group `n` matched, with its decimal point moved by `shift` places.
pub(super) fn number(found: &Captures, shift: i32) -> Option<f64> {
    Some(text::shift_decimal(found.name("n")?.as_str().parse().ok()?, shift))
}
