//! This file chooses the well for each step that asks for the next unused one.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    cell::{Cell, GridSize, Well},
    deck::{Deck, Name, WellState},
};

/// The well that was chosen for one step. A stored format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ChosenWell {
    pub rack: Name,
    pub well: Well,
    /// The rack had no unused well left, so the choice began again at its first.
    pub needs_refill: bool,
}

pub struct WellChooser<'a> {
    deck: &'a Deck,
    /// The choices to make again, in order.
    fixed: &'a [ChosenWell],
    /// Wells that other jobs are approved for.
    reserved: &'a [ChosenWell],
    pub racks: RacksInPlan,
    pub chosen: Vec<ChosenWell>,
    /// Whether the row will run. One that is left out uses up no well.
    pub is_in_scope: bool,
}

pub type RacksInPlan = HashMap<Name, RackInPlan>;

#[derive(Clone, Default)]
pub struct RackInPlan {
    taken: BTreeSet<Well>,
    is_refilled: bool,
}

impl<'a> WellChooser<'a> {
    pub fn new(deck: &'a Deck, fixed: &'a [ChosenWell], reserved: &'a [ChosenWell]) -> Self {
        Self { deck, fixed, reserved, racks: HashMap::new(), chosen: Vec::new(), is_in_scope: true }
    }

    /// Notes a well that a step of the plan uses.
    pub fn take(&mut self, rack: &Name, well: Well) {
        if self.is_in_scope {
            self.racks.entry(rack.clone()).or_default().taken.insert(well);
        }
    }

    /// After a fork, a well counts as taken if either branch takes it, and a rack as refilled only if both refill it.
    pub fn join(&mut self, mut other: RacksInPlan) {
        for (name, rack) in &mut self.racks {
            rack.is_refilled &= other.get(name).is_some_and(|it| it.is_refilled);
        }
        other.drain().for_each(|(name, rack)| self.racks.entry(name).or_default().taken.extend(rack.taken));
    }

    /// Returns None if the cell has no such rack, or the rack has no wells.
    pub fn next(&mut self, rack: &str, cell: &Cell) -> Option<ChosenWell> {
        let fixed = self.fixed.get(self.chosen.len()).filter(|fixed| *fixed.rack == *rack).cloned();
        let chosen = fixed.or_else(|| self.first_unused(rack, *cell.grids.get(rack)?))?;
        if chosen.needs_refill && self.is_in_scope {
            self.racks.insert(chosen.rack.clone(), RackInPlan { taken: BTreeSet::new(), is_refilled: true });
        }
        self.chosen.push(chosen.clone());
        Some(chosen)
    }

    fn first_unused(&self, rack: &str, grid: GridSize) -> Option<ChosenWell> {
        let in_plan = self.racks.get(rack);
        let is_unused = |well: &Well| {
            let is_full = in_plan.is_some_and(|it| it.is_refilled) || self.deck.well(rack, *well) == WellState::Unused;
            is_full && in_plan.is_none_or(|it| !it.taken.contains(well))
        };
        let is_free = |well: &Well| self.reserved.iter().all(|other| (&*other.rack, other.well) != (rack, *well));
        let unused = grid.wells().filter(is_unused).find(is_free).or_else(|| grid.wells().find(is_unused));
        Some(ChosenWell { rack: rack.into(), well: unused.or(grid.wells().next())?, needs_refill: unused.is_none() })
    }
}
