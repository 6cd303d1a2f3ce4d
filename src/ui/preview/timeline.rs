//! `Timeline` lays a plan's steps along their estimated times, and says where the arm is at any moment, if that is
//! known.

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
    /// The arm's joint angles. None where they cannot be predicted, because the camera or the dock decides them.
    pub joints: Option<Vec<f64>>,
    /// True if the cell's planner may take another path than the one shown.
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
        // If a step ends at an unknown position, its known path takes only the first part of its time.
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
