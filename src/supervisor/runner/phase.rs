//! These types describe the phases that a run passes through with each step, and the run's active goal.

use std::{ops::Range, sync::Arc, time::Instant};

use crate::{
    project::Declaration,
    supervisor::{approval::Goal, robot::GoalId},
};

pub(super) enum Phase {
    AwaitingCell {
        until: Instant,
    },
    /// The goal is being written to the journal. `from` is the joints that a declared move was timed and checked from.
    Recording {
        id: GoalId,
        goal: Goal,
        steps: Range<usize>,
        from: Option<Vec<f64>>,
    },
    Active(ActiveGoal),
    /// The goal has succeeded, and the joints or the gripper have yet to bear that out.
    Arriving {
        until: Instant,
    },
    Waiting {
        until: Instant,
    },
    AwaitingSignal {
        until: Instant,
    },
    /// A test waits for the answer to this request for a reading.
    AwaitingValue {
        request: u64,
        until: Instant,
    },
    /// The step began at `since`, which was `cell_time` by the cell's clock.
    AwaitingPicture {
        since: Instant,
        cell_time: jiff::Timestamp,
        until: Instant,
    },
    /// A step is done. The run goes on once the signals have been read for its record, or at this time.
    Reading {
        until: Instant,
    },
    /// A rest is over, and the run waits for the arm.
    AwaitingTurn,
    Asking,
    Paused,
    Idle,
}

#[derive(Clone)]
pub(super) struct ActiveGoal {
    pub id: GoalId,
    pub steps: Range<usize>,
    /// The time by which the cell must accept the goal. It is None once the goal is accepted, and for a service.
    pub accept_by: Option<Instant>,
    /// The declaration, if the goal is a declared step, with the time by which the step must end.
    pub declared: Option<(Arc<Declaration>, Instant)>,
    /// The share of full speed for which that time is set.
    pub pace: f64,
    pub is_overdue: bool,
    pub held_since: Option<Instant>,
    pub pause_sent: bool,
}

impl ActiveGoal {
    /// A step that publishes counts as one too, since it is neither accepted nor cancelled.
    pub fn is_service(&self) -> bool {
        self.declared.as_ref().is_some_and(|(declaration, _)| !declaration.is_action())
    }

    pub fn is_at_station(&self) -> bool {
        self.declared.as_ref().is_some_and(|(declaration, _)| declaration.station.is_some())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.accept_by.or(self.declared.as_ref().map(|(_, due)| *due))
    }

    pub fn server(&self) -> Option<&str> {
        self.declared.as_ref().map(|(declaration, _)| declaration.server())
    }
}

/// A pause that the operator may not expect, and that needs a person's attention.
#[derive(Clone, Copy)]
pub struct PauseAlert {
    /// The number of the pause with which it began.
    pub pause: u32,
    pub title: &'static str,
}
