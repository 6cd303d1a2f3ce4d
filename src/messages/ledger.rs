//! The ledger records what a cell is believed to hold, and what is in doubt.
//!
//! Each cell has one ledger for the simulator and one for the real robot. Nothing runs while the tool or the arm is in
//! doubt, and only a person can settle that.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    cell::Station,
    clock::Uptime,
    deck::{Deck, Name, Whereabouts},
    queue::Target,
};

/// The ledger of one cell on one link. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ledger {
    /// The fitted tool, as last given by the cell, a completed step or a person.
    pub tool: Option<String>,
    /// A tool change broke off, so the tool that the cell reports is no longer trusted.
    pub tool_in_doubt: bool,
    /// This is set while `tool` is what a person declared.
    pub declared: Option<Declared>,
    /// What is in doubt, in whole sentences for the person who has to settle it.
    pub doubts: Vec<String>,
    pub deck: Arc<Deck>,
    /// The deck to assume if cellpilot exits before the result of the active goal arrives.
    pub if_cut_short: Option<Arc<Deck>>,
    /// The samples on the deck, and those whose place is no longer known.
    pub samples: Arc<BTreeMap<Name, Sample>>,
    /// The cell's stations as they were at the last change, for a reader that has no cell file.
    pub stations: Arc<[Station]>,
    /// A person has settled the cell since the deck last came into doubt.
    pub deck_doubts_are_seen: bool,
    /// The notes about the cell that a person has acknowledged.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub acknowledged_notes: Arc<BTreeSet<String>>,
}

/// A sample that the ledger lists. This is a stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub whereabouts: Whereabouts,
    /// When it came there, in milliseconds since 1970.
    pub since: i64,
    /// The same moment by the uptime clock, which is not affected when the time of day is set.
    #[serde(default)]
    pub uptime: Option<Uptime>,
    /// Whether an alert has been raised because it has stayed there too long.
    #[serde(default)]
    pub has_overstayed: bool,
    /// The planned length of its stay in milliseconds, if waits of a fixed length time that stay.
    #[serde(default)]
    pub timed_stay: Option<u64>,
}

/// Marks a tool that a person declared. The cell only remembers what it was last told, so the declaration overrides it
/// until the cell reports something new.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declared {
    /// The tool that the cell reported when the person made the declaration.
    pub reported: Option<String>,
}

/// What a ledger belongs to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CellAndLink {
    /// The cell's id.
    pub cell: String,
    pub link: String,
}

impl CellAndLink {
    pub fn of(target: &Target) -> Self {
        Self { cell: target.cell.id.clone(), link: target.link.name().into() }
    }
}
