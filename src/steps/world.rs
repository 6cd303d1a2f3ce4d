//! A `World` records what is where in the simulated cell.
//!
//! The simulator moves the arm, and each step then makes its own changes here.

use std::{collections::BTreeSet, sync::Arc};

use glam::{DAffine3, DVec3};

use crate::{
    cell::{Arm, Cell, NO_TOOL, SAMPLE_METRES},
    motion::{frames, solve},
};

pub struct World {
    pub(super) cell: Arc<Cell>,
    pub joints: Vec<f64>,
    pub tool: Option<String>,
    pub held: Option<Carried>,
    /// The tags whose place has no sample.
    pub(super) vacant: BTreeSet<u32>,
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
            held: None,
            tool: if cell.has_tools() { tool } else { Some(NO_TOOL.into()) },
            cell,
        }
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

    pub(super) fn fitted(&self) -> &str {
        self.tool.as_deref().unwrap_or(NO_TOOL)
    }
}
