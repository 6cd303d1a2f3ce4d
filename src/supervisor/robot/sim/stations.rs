//! A step at a station leaves the arm free, so the simulator runs any number of those beside the arm's goal.

use crate::steps::NOTHING_GRIPPED;
use std::time::Instant;

use super::Server;
use crate::supervisor::{
    approval::Goal,
    robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent},
};

pub(super) struct StationGoal {
    id: GoalId,
    pub ends: Instant,
    can_be_cancelled: bool,
    result: GoalResult,
}

impl Server {
    pub(super) fn begin_at_station(&mut self, id: GoalId, goal: &Goal) {
        let (Some(step), Some(call)) = (goal.task().and_then(|task| task.step.as_call()), goal.call()) else { return };
        (self.events)(RobotEvent::Goal(id, GoalEvent::Accepted));
        let result = match self.next_failure.take_if(|error| error != NOTHING_GRIPPED) {
            Some(error_message) => GoalResult { status: GoalStatus::Aborted, error_message, ..GoalResult::default() },
            None => GoalResult {
                status: GoalStatus::Succeeded,
                success: true,
                completed_steps: 1,
                outputs: self.outputs(call),
                ..GoalResult::default()
            },
        };
        let (ends, can_be_cancelled) = (Instant::now() + self.real_time(step.seconds()), call.declaration.is_action());
        self.station_goals.push(StationGoal {
            id,
            ends,
            can_be_cancelled,
            result: GoalResult { reply: self.reply(call), ..result },
        });
        self.report();
    }

    /// Cancels this goal, or all of them if it is None.
    pub(super) fn cancel_at_stations(&mut self, id: Option<GoalId>) {
        for goal in
            self.station_goals.iter_mut().filter(|goal| goal.can_be_cancelled && id.is_none_or(|id| id == goal.id))
        {
            (goal.ends, goal.result) =
                (Instant::now(), GoalResult { status: GoalStatus::Canceled, ..GoalResult::default() });
        }
        self.finish_at_stations();
    }

    pub(super) fn finish_at_stations(&mut self) {
        for StationGoal { id, result, .. } in self.station_goals.extract_if(.., |goal| goal.ends <= Instant::now()) {
            (self.events)(RobotEvent::Goal(id, GoalEvent::Finished(result)));
        }
    }

    pub(super) fn next_end_at_station(&self) -> Option<Instant> {
        self.station_goals.iter().map(|goal| goal.ends).min()
    }
}
