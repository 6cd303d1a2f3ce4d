//! After a declared move reports success, the run waits here until the live joints stand at the move's pose.
//!
//! A trajectory controller with no goal tolerance reports success when its time is up, wherever the arm is by then. So
//! the controller's report alone does not make the step done.

use std::time::{Duration, Instant};

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Outcome, StepState},
    steps::DeclaredStep,
};

/// How long the arm has to arrive, since an arm lags a little behind its trajectory.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// A slow simulator gets longer, but a paused one must not keep the run from ending.
const SLOWEST_SETTLING: f64 = 0.05;

impl Run {
    /// The step under way, if it is a declared move to a pose.
    pub(super) fn declared_move(&self) -> Option<&DeclaredStep> {
        let step = self.progress.plan.steps.get(self.progress.completed)?.task.step.as_call();
        step.filter(|step| step.target_name().is_some())
    }

    pub(super) fn await_arrival(&mut self, shared: &Shared, now: Instant) {
        self.phase = Phase::Arriving { until: now + SETTLING_TIME.div_f64(shared.clock_rate().max(SLOWEST_SETTLING)) };
    }

    pub(super) fn check_arrival(&mut self, shared: &mut Shared, now: Instant) {
        if self.why_not_arrived(shared).is_none() {
            self.complete_up_to(self.progress.completed + 1, shared, now);
            self.phase = Phase::Idle;
            self.advance(shared, now);
        }
    }

    /// Fails the run if it is still waiting for the arm to arrive, and otherwise does nothing.
    pub(super) fn fail_to_arrive(&mut self, shared: &mut Shared, now: Instant) {
        if matches!(self.phase, Phase::Arriving { .. }) {
            let why = self.why_not_arrived(shared);
            self.close_steps(self.progress.current.clone(), StepState::Failed, shared, now);
            self.end(Outcome::Failed, why, shared, now);
        }
    }

    fn why_not_arrived(&self, shared: &Shared) -> Option<String> {
        let (step, plan) = (self.declared_move()?, &self.progress.plan);
        let reported = format!("{} reported success", step.declaration.server());
        let Some(joints) = shared.cell.live_joints().filter(|_| !shared.cell.joints_predate_result) else {
            return Some(format!("{reported}, but the arm was not seen to arrive. {}", shared.cell.lack_of_joints()));
        };
        let (joint, gap) = step.miss(&plan.target.cell, &plan.poses, joints)?;
        let gap = plan.target.cell.rounded_value(joint, gap, 2);
        let (joint, pose) = (&plan.target.cell.joints[joint], step.target_name()?);
        Some(format!("{reported}, but {joint} stands {gap} from {pose}, which is outside the step's tolerance."))
    }
}
