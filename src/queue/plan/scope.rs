//! A `Scope` says which part of a queue runs, and what has gone before it.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decision, expand::ChosenWell};
use crate::{
    deck::{Name, Place},
    queue::{Queue, Row, RowId, RunId},
    steps::{Grip, RawStep},
};

/// What a job finds when its turn comes, because of the jobs before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Follows {
    /// This is None for the first job, whose tool is compared with the cell's when it starts.
    pub tool: Option<String>,
    pub sample: Grip,
    pub tip: Grip,
    pub joints: Option<Vec<f64>>,
    /// Where else the arm may be, if a branch decides that.
    #[serde(default)]
    pub other_joints: Vec<Vec<f64>>,
    /// The run before it did not reach its end, so the arm is not where that run would have left it.
    pub is_after_break: bool,
}

impl Default for Follows {
    fn default() -> Self {
        Self {
            tool: None,
            sample: Grip::Unknown,
            tip: Grip::Unknown,
            joints: None,
            other_joints: Vec::new(),
            is_after_break: false,
        }
    }
}

/// The part of a queue to run. The default is all of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    pub only: Option<BTreeSet<RowId>>,
    /// The row to start in, and how many of its expanded steps to leave out.
    pub from: Option<(RowId, usize)>,
    /// The row in `from` as it was when its steps were counted, so that a later change to it is noticed.
    pub counted_in: Option<RawStep>,
    /// Only the step at `from` runs.
    pub is_one_step: bool,
    /// The plan is a manual control's. Its operator is at the cell to put something right.
    #[serde(default)]
    pub is_manual: bool,
    pub continues: Option<Continuation>,
    /// What the jobs before it leave, if the plan is that of a job in the list.
    pub follows: Option<Follows>,
    /// The name of the job's sample.
    pub sample: Option<Name>,
    /// The wells that were chosen for "next" when the job was approved or the run began. The steps keep these wells.
    pub wells: Vec<ChosenWell>,
    /// The places that were chosen when the run began, for the steps that name a whole station or no place.
    #[serde(default)]
    pub places: Vec<Place>,
    /// The places that are not to be chosen, since other jobs have them when this one would.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taken_places: Vec<Place>,
    /// The branches that the run which this plan continues has taken.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// The wells that other jobs are approved for.
    pub reserved_wells: Arc<[ChosenWell]>,
}

/// The run that a plan continues, and what was held when that run broke off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Continuation {
    pub run: RunId,
    pub sample: Grip,
    pub tip: Grip,
}

impl Scope {
    /// From one of a row's expanded steps to the end of the queue.
    pub fn starting_at(row: &Row, offset: usize) -> Self {
        Self { from: Some((row.id, offset)), counted_in: (offset > 0).then(|| row.raw.clone()), ..Self::default() }
    }

    /// One of a row's expanded steps, and no other.
    pub fn one_step(row: &Row, offset: usize) -> Self {
        Self { only: Some([row.id].into()), is_one_step: true, ..Self::starting_at(row, offset) }
    }

    /// Whether steps of the queue are left out.
    pub fn is_partial(&self) -> bool {
        self.only.is_some() || self.from.is_some()
    }

    /// The index of the row to start in, and the offset. None if that step is gone.
    pub fn start_in(&self, queue: &Queue) -> Option<(usize, usize)> {
        let Some((row, offset)) = self.from else { return Some((0, 0)) };
        let index = queue.position(row)?;
        self.counted_in.as_ref().is_none_or(|raw| *raw == queue.rows[index].raw).then_some((index, offset))
    }
}
