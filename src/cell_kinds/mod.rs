//! A kind of cell holds what is particular to one family of cells: built-in steps, keys of the cell file, error texts,
//! and a server. The rest of cellpilot asks [`Cell::kind`], and has no code for any particular site.
//!
//! - `plain` is a cell with only the steps that its settings declare.
//! - `beambot` is a cell behind that orchestrator.

mod beambot;
mod catalog;
mod interface;
mod phrases;
mod plain;

use std::path::Path;

pub use catalog::{ParsedRow, check_step_names, is_reserved, step_kind, step_kinds, step_schema};
pub use interface::{CellKind, Detection, Diagnosis, GripSensor, Orchestrator, OrchestratorNames, OrchestratorResult};
pub use phrases::{Phrase, example_requests, phrase_help};

use crate::{
    cell::Cell,
    files::{self, FileError},
    project::Settings,
    steps::{NOTHING_GRIPPED, RawStep, Step},
};

static ALL: [&dyn CellKind; 2] = [&plain::Plain, &beambot::Beambot];

impl Cell {
    pub fn kind(&self) -> &'static dyn CellKind {
        if self.has_orchestrator { &beambot::Beambot } else { &plain::Plain }
    }

    /// Reads the cell file, and the files that it names.
    pub fn load(path: &Path, settings: &Settings) -> Result<Self, FileError> {
        let text = files::read_text(path)?;
        let mut cell = Self::with_common_keys(path, &text, settings)?;
        cell.kind().read_own_keys(&mut cell, &text, settings)?;
        cell.finish_loading()
    }

    /// Whether this error text names a harmless error of the step, and no other fault beside it.
    pub fn is_harmless(&self, step: &dyn Step, error: &str) -> bool {
        let harmless = step.harmless_errors();
        harmless.iter().any(|name| error.contains(name))
            && self.kind().diagnose(error).faults.iter().all(|fault| harmless.contains(fault))
    }

    /// The errors that the simulator offers to fail with.
    pub fn simulated_errors(&self) -> impl Iterator<Item = &'static str> {
        let can_tell = self.has_orchestrator || self.holding().is_some();
        self.kind().simulated_errors().iter().copied().chain(can_tell.then_some(NOTHING_GRIPPED))
    }

    /// Whether `holding`, or else the orchestrator's own sensor, is about this tool.
    pub fn senses_grip_of(&self, tool: &str) -> bool {
        self.kind().orchestrator().is_none_or(|it| it.grip_sensor().tool == tool)
    }

    /// Every step that needs no form while this tool is fitted. The palette offers them.
    pub fn ready_steps(&self, tool: &str) -> Vec<RawStep> {
        let kind = self.kind();
        let of_tool = [true, false].into_iter().filter_map(|closes| kind.grip(self, tool, closes));
        let moves = self.poses.keys().filter_map(|pose| kind.move_to_pose(self, pose));
        kind.transfers(self).into_iter().chain(of_tool).chain(moves).collect()
    }
}
