//! During an `align` step the operator may jog the tool. Each jog is a goal like any other, and the step then asks again.

use std::time::Instant;

use glam::DVec3;

use super::{Shared, phase::Phase, run::Run};
use crate::{
    messages::{Entry, Jog, Outcome, Refusal},
    queue::RunId,
};

pub(super) fn not_asking() -> Refusal {
    Refusal::NoJog { why: "The run is not waiting at that step, or the last jog is still under way.".into() }
}

impl Run {
    pub(super) fn jog(
        &mut self,
        question: (RunId, usize),
        jog: Jog,
        by: &str,
        shared: &mut Shared,
        now: Instant,
    ) -> Result<(), Refusal> {
        let (step, jogged) = (self.progress.completed, DVec3::from(self.progress.jogged));
        if !matches!(self.phase, Phase::Asking) || question != (self.progress.id, step) {
            return Err(not_asking());
        }
        if self.progress.pausing {
            return Err(Refusal::NoJog { why: "The run is paused. Resume it first.".into() });
        }
        shared.cell.interlocks_hold(&self.progress.plan.target.cell)?;
        let approved = self.job.approved.jog(step, jog, jogged, shared.cell.live_joints())?;
        self.jog = Some(approved.task().clone());
        let goal = self.admitted(shared).and_then(|()| {
            let goal = approved.goal(shared.cell.live_joints(), shared.cell_time(now));
            goal.map_err(|cause| Refusal::NoJog { why: crate::text::capitalised(&format!("{cause}.")) })
        });
        let goal = goal.inspect_err(|_| self.jog = None)?;
        self.progress.jogged = (jogged + jog.by()).into();
        self.record(
            shared,
            Entry::Jogged { step: step + 1, direction: jog.direction.to_string(), metres: jog.metres, by: by.into() },
        );
        self.record_goal(goal, step..step + 1, shared);
        Ok(())
    }

    /// The jog is over.
    pub(super) fn ask_again(&mut self, shared: &mut Shared, now: Instant) {
        self.jog = None;
        self.enter(Phase::Asking);
        if self.progress.stopping {
            self.end(Outcome::Stopped, None, shared, now);
        } else if let Some(reason) = self.halted.take() {
            self.end(Outcome::Failed, Some(reason), shared, now);
        }
    }
}
