//! A phase is a named group of steps, such as Anneal. A protocol that is called is one too.

use super::Plan;
use crate::steps::step_at;

impl Plan {
    /// The name of the innermost phase around this step.
    pub fn phase_of(&self, step: usize) -> Option<&str> {
        let step = self.steps.get(step)?;
        let inner = step.in_repeat.as_ref()?;
        let around =
            (0..inner.path.len()).rev().filter_map(|depth| step_at(&self.rows[step.row].raw, &inner.path[..depth]));
        let mut phases = around.filter(|raw| raw.get("task_type").is_some_and(|kind| kind == "phase"));
        inner.protocol.as_deref().or_else(|| phases.next()?.get("name")?.as_str())
    }

    /// The estimated time of the steps from `next` on that are in the same phase as `step`.
    pub fn seconds_left_in_phase(&self, step: usize, next: usize) -> f64 {
        let phase = |step: usize| {
            (self.phase_of(step), self.steps[step].row, self.steps[step].in_repeat.as_ref().map(|it| it.round))
        };
        let own = phase(step);
        self.longest_way(next).take_while(|later| phase(*later) == own).map(|later| self.steps[later].seconds).sum()
    }
}
