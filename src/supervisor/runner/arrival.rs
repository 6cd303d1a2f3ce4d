//! After a goal reports success, the run waits here until the cell bears that out.
//!
//! A trajectory controller with no goal tolerance reports success when its time is up, wherever the arm is by then, and a
//! tool can close on nothing. So the report alone does not make the step done.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{GripReading, Outcome, StepState},
    project::Holding,
};

/// How long the cell has to bear a success out. An arm lags a little behind its trajectory, and a vacuum has to build up.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// A slow simulator gets longer, but a paused one must not keep the run from ending.
const SLOWEST_SETTLING: f64 = 0.05;
/// A fast simulator gets less time, but still needs a moment to report.
const FASTEST_SETTLING: f64 = 4.0;

impl Run {
    /// Whether the step under way is a move that cellpilot sends itself, to joints that it knows.
    pub(super) fn is_move_to_joints(&self) -> bool {
        self.task().step.server().is_some_and(|server| server.needs_joints())
    }

    /// The goal of these steps has reported success.
    pub(super) fn take_success(
        &mut self,
        steps: Range<usize>,
        reply: Option<&Value>,
        shared: &mut Shared,
        now: Instant,
    ) {
        let last = steps.end - 1;
        let is_tested = self.progress.plan.steps[last].task.step.grip_test().is_some();
        let by_stalling = matches!(self.progress.plan.target.cell.holding(), Some(Holding::Stalled(_)));
        let by_sensor = self.grip_reading(shared) != GripReading::NoSensor;
        if is_tested && by_sensor {
            self.complete_up_to(last, shared, now);
            self.progress.current = last..steps.end;
        }
        if is_tested && by_stalling && reply.is_none_or(|reply| reply["stalled"] != true) {
            self.gripper_is_empty(shared, now);
        } else if self.is_move_to_joints() || (is_tested && by_sensor) {
            let rate = (shared.clock_rate() * shared.clock_speed.max(1.0))
                .clamp(SLOWEST_SETTLING, if is_tested { FASTEST_SETTLING } else { 1.0 });
            self.phase = Phase::Arriving { until: now + SETTLING_TIME.div_f64(rate) };
            self.check_arrival(shared, now);
        } else {
            self.arrive(steps.end, shared, now);
        }
    }

    fn arrive(&mut self, end: usize, shared: &mut Shared, now: Instant) {
        if self.jog.is_some() {
            return self.ask_again(shared, now);
        }
        self.complete_up_to(end, shared, now);
        let task = &self.progress.plan.steps[end - 1].task;
        self.go_on_after_goal(
            task.step.as_call().is_some() && !task.moves_arm() && !self.is_backing_out(),
            shared,
            now,
        );
    }

    pub(super) fn check_arrival(&mut self, shared: &mut Shared, now: Instant) {
        let has_arrived = if self.is_move_to_joints() {
            self.why_not_arrived(shared).is_none()
        } else {
            self.grip_reading(shared) == GripReading::Holding
        };
        if has_arrived {
            self.arrive(self.progress.completed + 1, shared, now);
        }
    }

    /// Fails the step if the run is still waiting for the cell to bear it out, and otherwise does nothing.
    pub(super) fn fail_to_arrive(&mut self, shared: &mut Shared, now: Instant) {
        let Phase::Arriving { until } = self.phase else { return };
        let why = match self.grip_reading(shared) {
            _ if self.is_move_to_joints() => self.why_not_arrived(shared),
            GripReading::Empty if now >= until => return self.gripper_is_empty(shared, now),
            _ => Some("The gripper has closed, but its sensor did not say whether it holds anything.".into()),
        };
        self.close_steps(self.progress.current.clone(), StepState::Failed, shared, now);
        self.end(Outcome::Failed, why, shared, now);
    }

    fn why_not_arrived(&self, shared: &Shared) -> Option<String> {
        let (step, plan, call) = (&self.task().step, &self.progress.plan, self.sent.as_ref()?);
        let (cell, reported) = (&plan.target.cell, format!("{} reported success", call.server));
        let Some(joints) = shared.cell.live_joints().filter(|_| !shared.cell.joints_predate_result) else {
            return Some(format!("{reported}, but the arm was not seen to arrive. {}", shared.cell.lack_of_joints()));
        };
        let Some(step) = step.as_call() else {
            return step.as_arm_move()?.miss(cell, call, joints).map(|miss| format!("{reported}, but {miss}."));
        };
        let (joint, gap) = step.miss(cell, &plan.poses, joints)?;
        let (gap, joint, pose) = (cell.rounded_value(joint, gap, 2), &cell.joints[joint], step.target_name()?);
        Some(format!("{reported}, but {joint} stands {gap} from {pose}, which is outside the step's tolerance."))
    }
}
