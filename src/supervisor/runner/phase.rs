//! The phases that a run passes through with each step, and the goal that it has with the cell in one of them.

use std::{ops::Range, sync::Arc, time::Instant};

use crate::{
    project::Declaration,
    supervisor::{approval::Goal, robot::GoalId},
};

pub(super) enum Phase {
    AwaitingCell {
        until: Instant,
    },
    /// `from` is the joints that a declared move was timed and checked from.
    Recording {
        id: GoalId,
        goal: Goal,
        steps: Range<usize>,
        from: Option<Vec<f64>>,
    },
    Active(ActiveGoal),
    Arriving {
        until: Instant,
    },
    Waiting {
        until: Instant,
    },
    Asking,
    Paused,
    Idle,
}

#[derive(Clone)]
pub(super) struct ActiveGoal {
    pub id: GoalId,
    pub steps: Range<usize>,
    /// None once accepted.
    pub accept_by: Option<Instant>,
    /// Of a declared step, with the time by which it must end.
    pub declared: Option<(Arc<Declaration>, Instant)>,
    pub is_overdue: bool,
    pub held_since: Option<Instant>,
    pub pause_sent: bool,
}

impl ActiveGoal {
    pub fn is_service(&self) -> bool {
        self.declared.as_ref().is_some_and(|(declaration, _)| declaration.is_service())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.accept_by.or(self.declared.as_ref().map(|(_, due)| *due))
    }

    pub fn server(&self) -> Option<&str> {
        self.declared.as_ref().map(|(declaration, _)| declaration.server())
    }
}
