//! The queue along its estimated time: where the arm is at any moment, as far as that is known.

use std::sync::Arc;

use crate::queue::Plan;

pub struct Timeline {
    pub plan: Arc<Plan>,
    /// When each step ends.
    ends: Vec<f64>,
    pub tool_changes: Vec<f64>,
}

pub struct Moment {
    pub step: usize,
    /// None once the camera or the dock has decided where the arm is.
    pub joints: Option<Vec<f64>>,
    /// The cell's planner may take another way than the one shown.
    pub is_guess: bool,
}

impl Timeline {
    pub fn new(plan: Arc<Plan>) -> Self {
        let ends = plan.steps.iter().scan(0.0, |time, step| Some(*time + step.seconds).inspect(|end| *time = *end));
        let ends: Vec<f64> = ends.collect();
        let changes = plan.steps.iter().zip(&ends).filter(|(step, _)| step.task.step.changes_tool());
        Self { tool_changes: changes.map(|(_, end)| *end).collect(), ends, plan }
    }

    pub fn length(&self) -> f64 {
        self.ends.last().copied().unwrap_or(0.0)
    }

    pub fn start_of(&self, step: usize) -> f64 {
        step.checked_sub(1).and_then(|before| self.ends.get(before)).copied().unwrap_or(0.0)
    }

    pub fn at(&self, time: f64) -> Option<Moment> {
        let step = self.ends.partition_point(|end| *end < time).min(self.ends.len().checked_sub(1)?);
        let (preview, seconds) = (&self.plan.steps[step].preview, self.plan.steps[step].seconds);
        let start = step.checked_sub(1).and_then(|before| self.plan.steps[before].preview.end.as_ref());
        let points: Vec<_> = start.into_iter().chain(&preview.path).collect();
        // A step that ends somewhere unknown spends its last part there.
        let known_share = if preview.end.is_some() { 1.0 } else { 0.7 };
        let share = ((time - self.start_of(step)) / seconds.max(1e-9)).clamp(0.0, 1.0) / known_share;
        let joints = points.len().checked_sub(1).filter(|_| share <= 1.0).map(|last| {
            let along = share * last as f64;
            let (from, to) = (points[along as usize], points[last.min(along as usize + 1)]);
            from.iter().zip(to.iter()).map(|(from, to)| from + (to - from) * along.fract()).collect()
        });
        Some(Moment { step, joints, is_guess: !preview.is_straight && points.len() > 1 && share < 1.0 })
    }
}
