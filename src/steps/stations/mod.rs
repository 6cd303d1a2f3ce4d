//! These steps speak of stations and places. Each says what it asks for as an `Errand`. The plan chooses the places, and
//! the cell's kind gives the parts that do it: for a plain arm, those of `arm_move` and `gripper_move`.

mod align;
mod arm_move;
mod carry;
mod gripper_move;
mod short_moves;
mod visit;

pub use arm_move::ArmMove;
pub use carry::for_each_place;
use glam::DVec3;
pub use short_moves::{shift_step, trial_step};
pub use visit::{gripper_part, shift_part, trial_parts, visit_parts};

use super::{PartRole, StepKind, built_in::Family, flow, step::StepPart};
use crate::cell::Cell;

/// The error of a pick that has closed on nothing, and backed out.
pub const NOTHING_GRIPPED: &str = "NOTHING_GRIPPED";
/// The error of a run whose gripper no longer holds its sample.
pub const SAMPLE_LOST: &str = "SAMPLE_LOST";

/// What a step asks for, before the plan has chosen its places.
#[derive(Debug, Clone, Copy)]
pub enum Errand<'a> {
    /// `from` is None if the step does not pick, and holds None if it picks wherever the job's sample is.
    Carry {
        from: Option<Option<&'a str>>,
        to: Option<&'a str>,
    },
    MoveTo(&'a str),
    /// A straight line, in metres in `base_link`.
    Shift(DVec3),
    Try(&'a str),
    WorkGripper {
        closes: bool,
    },
}

/// What is known of where the arm is as a step begins.
#[derive(Debug, Clone, Copy)]
pub struct ArmStart<'a> {
    pub joints: &'a [f64],
    /// The operator may have jogged the tool up to this many metres from there.
    pub leeway: f64,
}

/// What the gripper must report after a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GripTest {
    /// It has closed at a place. If it holds nothing, the sample was not picked.
    Finds,
    /// It should hold a sample by now. If it holds nothing, nobody knows where that is.
    Keeps,
}

static OF_ERRAND: PartRole = PartRole { check: |_| {}, apply: None, break_in_motion: "" };

impl StepPart {
    pub fn of_errand(task: std::sync::Arc<super::Task>) -> Self {
        Self { task, role: &OF_ERRAND, joins_next: false, handling: None }
    }
}

fn has_gripper(cell: &Cell) -> bool {
    cell.gripper.as_ref().is_some_and(|gripper| gripper.can_be_worked())
}

static WITH_ARM: Family = Family { is_in: |cell| cell.arm_settings.is_some(), ..flow::FAMILY };
static WITH_GRIPPER: Family = Family { is_in: has_gripper, ..flow::FAMILY };
static WITH_ORCHESTRATOR: Family = Family { is_in: |cell| cell.has_orchestrator, ..flow::FAMILY };
static WITH_ANY_ARM: Family =
    Family { is_in: |cell| cell.has_orchestrator || cell.arm_settings.is_some(), ..flow::FAMILY };
static CARRYING: Family = Family {
    is_in: |cell| cell.has_orchestrator || (cell.arm_settings.is_some() && has_gripper(cell)),
    ..flow::FAMILY
};

pub fn kinds() -> Vec<StepKind> {
    vec![
        CARRYING.kind::<carry::Transfer>(),
        CARRYING.kind::<carry::Pick>(),
        CARRYING.kind::<carry::PutDown>(),
        // With `[arm]`, `move` is a declared step.
        WITH_ORCHESTRATOR.kind::<short_moves::Move>(),
        WITH_ARM.kind::<short_moves::Shift>(),
        WITH_ARM.kind::<short_moves::TryPlace>(),
        WITH_GRIPPER.kind::<short_moves::Grip>(),
        WITH_GRIPPER.kind::<short_moves::Release>(),
        WITH_ANY_ARM.kind::<align::Align>(),
    ]
}
