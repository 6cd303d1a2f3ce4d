//! A `World` records what is where in the simulated cell.
//!
//! The simulator moves the arm, and each step then makes its own changes here.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use glam::{DAffine3, DVec3};

use super::{Near, Task};
use crate::{
    cell::{Arm, Cell, NO_TOOL, SAMPLE_METRES},
    deck::{Deck, Place, Slot},
    motion::{frames, solve},
};

pub struct World {
    pub cell: Arc<Cell>,
    pub joints: Vec<f64>,
    pub tool: Option<String>,
    pub held: Option<Carried>,
    /// The tags whose place has no sample.
    vacant: BTreeSet<u32>,
    /// The tags that are in doubt, or where the ledger and the cell file's stock disagree. The earlier simulator's
    /// state is gone, so neither can be confirmed, and the first pick or place there succeeds.
    unsettled: BTreeSet<u32>,
    /// Whether each taught place has a sample, if a step or a person has said.
    is_filled: BTreeMap<Place, bool>,
    /// The tag that the arm has gone to.
    near: Option<Near<'static>>,
}

/// A thing on the tool.
pub struct Carried {
    pub name: String,
    pub is_sample: bool,
}

/// Why a simulated step failed, in the words that the real cell would use.
#[derive(Debug)]
pub struct SimulatedFailure {
    pub error: String,
}

impl World {
    pub fn new(cell: Arc<Cell>, tool: Option<String>) -> Self {
        let home = cell.poses.get("home").or(cell.poses.values().next()).filter(|pose| pose.len() == cell.joints.len());
        let empty_stations = cell.stations.iter().filter(|station| !station.stocked);
        Self {
            joints: home.cloned().unwrap_or_else(|| vec![0.0; cell.joints.len()]),
            vacant: empty_stations.flat_map(|station| station.tags.iter().copied()).collect(),
            unsettled: BTreeSet::new(),
            is_filled: BTreeMap::new(),
            near: None,
            held: None,
            tool: if cell.has_tools() { tool } else { Some(NO_TOOL.into()) },
            cell,
        }
    }

    /// Places the samples of a new simulator where the ledger has them.
    pub fn begin_from(&mut self, deck: &Deck) {
        let stock = self.vacant.clone();
        self.rearrange(&Deck::default(), deck);
        let in_doubt = deck.places().filter_map(|place| match place {
            (Place::Tag(tag), Slot::Maybe(_)) => Some(*tag),
            _ => None,
        });
        self.unsettled = stock.symmetric_difference(&self.vacant).copied().chain(in_doubt).collect();
    }

    /// Applies a person's correction to the simulated cell. The correction changed the ledger from `before` to `after`.
    pub fn rearrange(&mut self, before: &Deck, after: &Deck) {
        let places = before.places().chain(after.places()).map(|(place, _)| (place, after.at(place)));
        for (place, slot) in places.filter(|(place, slot)| before.at(place) != *slot) {
            match (place, slot) {
                (Place::Tag(tag), Slot::Empty | Slot::Has(_) | Slot::Unknown) => {
                    _ = self.mark_vacant(*tag, *slot == Slot::Empty)
                }
                (Place::Named(_), slot) => _ = self.is_filled.insert(place.clone(), *slot != Slot::Empty),
                (Place::Gripper, Slot::Has(name)) => {
                    self.held = Some(Carried { name: name.to_string(), is_sample: true })
                }
                (Place::Gripper, Slot::Empty) => _ = self.held.take_if(|held| held.is_sample),
                _ => {}
            }
        }
    }

    /// Takes the sample from a tag, or puts one there. Returns false if the tag was like that already.
    pub fn mark_vacant(&mut self, tag: u32, is_vacant: bool) -> bool {
        let has_changed = if is_vacant { self.vacant.insert(tag) } else { self.vacant.remove(&tag) };
        // The samples in a bin are not counted here.
        let holds_many = Place::Tag(tag).capacity(&self.cell.stations) > 1;
        self.unsettled.remove(&tag) || has_changed || holds_many
    }

    /// Closes the gripper at a taught place. A place of which nothing has been said has a sample, as the ledger assumes.
    pub fn take_from(&mut self, place: &Place) {
        let holds_many = place.capacity(&self.cell.stations) > 1;
        let was_filled = self.is_filled.insert(place.clone(), holds_many) != Some(false);
        self.held = (was_filled || place.is_supply(&self.cell.stations))
            .then(|| Carried { name: "a sample".into(), is_sample: true });
    }

    pub fn put_at(&mut self, place: &Place) {
        if self.held.take().is_some() {
            self.is_filled.insert(place.clone(), true);
        }
    }

    /// Acts out a step, once the arm has arrived.
    pub fn act_out(&mut self, task: &Task) -> Result<(), SimulatedFailure> {
        task.step.simulate(self)?;
        self.near = match task.leaves_near(self.near, &self.cell) {
            Some(Near::Tag(tag, moved)) => Some(Near::Tag(tag, moved)),
            _ => None,
        };
        Ok(())
    }

    /// The tag at which the tool would grip or release.
    pub fn tag_in_reach(&self) -> Option<u32> {
        if let Place::Tag(tag) = self.near?.place()? { Some(tag) } else { None }
    }

    /// The places of the samples that are not on the tool.
    pub fn samples(&self) -> Vec<DVec3> {
        let tags = self.cell.stations.iter().flat_map(|station| &station.tags);
        tags.filter(|tag| !self.vacant.contains(tag)).filter_map(|tag| self.cell.sample_place(*tag)).collect()
    }

    pub fn arm(&self) -> Option<&Arm> {
        self.cell.arm(self.fitted())
    }

    /// The joints that put the tip on the sample at this tag, if the cell file says where that sample lies.
    pub fn touchdown(&self, tag: u32) -> Option<Vec<f64>> {
        let (arm, place) = (self.arm()?, self.cell.sample_place(tag)?);
        let now = frames(arm, &self.joints)[arm.tip?];
        solve(arm, arm.tip?, DAffine3 { translation: place + DVec3::Z * SAMPLE_METRES, ..now }, &self.joints)
    }

    pub fn fit(&mut self, tool: &str) {
        self.held.take_if(|_| self.tool.as_deref() != Some(tool));
        self.tool = Some(tool.to_owned());
    }

    pub fn fitted(&self) -> &str {
        self.tool.as_deref().unwrap_or(NO_TOOL)
    }
}
