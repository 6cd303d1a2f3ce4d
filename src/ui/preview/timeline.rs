//! `Timeline` lays one way through a plan along its estimated times, and says where the arm is at any moment, if that is
//! known.

use std::{collections::HashMap, sync::Arc};

use crate::{
    queue::{Branch, Plan},
    steps::{Runs, Test},
};

pub struct Timeline {
    pub plan: Arc<Plan>,
    /// The steps of the way. The others take no time.
    pub way: Vec<usize>,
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
    /// `choices` says which branch to take, by the fork's number. The first is taken at any other `if`, and no repeat ends early.
    pub fn new(plan: Arc<Plan>, choices: &HashMap<usize, bool>) -> Self {
        let mut taken = Vec::new();
        let holds = |test: usize| {
            let (fork, is_if) = (plan.steps[test].fork.as_ref().map_or(0, |fork| fork.number), is_if(&plan, test));
            let holds = plan
                .settled_outcome(test, |branch| taken.contains(&branch))
                .or(choices.get(&fork).copied())
                .unwrap_or(is_if);
            taken.push(Branch { fork, holds });
            holds
        };
        let (way, mut ends) = (Vec::from_iter(plan.way(0, holds)), Vec::<f64>::new());
        for step in &way {
            let start = ends.last().copied().unwrap_or(0.0);
            ends.resize(*step, start);
            ends.push(start + plan.steps[*step].seconds);
        }
        let changes = way
            .iter()
            .filter(|step| plan.steps[**step].held.tool != plan.held_before(plan.steps[**step].next.if_holds).tool);
        Self { tool_changes: changes.map(|step| ends[*step]).collect(), ends, way, plan }
    }

    pub fn has(&self, step: usize) -> bool {
        self.way.binary_search(&step).is_ok()
    }

    /// The last step of the way that is not after this one.
    pub fn latest_up_to(&self, step: usize) -> Option<usize> {
        self.way[..self.way.partition_point(|own| *own <= step)].last().copied()
    }

    pub fn length(&self) -> f64 {
        self.ends.last().copied().unwrap_or(0.0)
    }

    pub fn start_of(&self, step: usize) -> f64 {
        step.min(self.ends.len()).checked_sub(1).and_then(|before| self.ends.get(before)).copied().unwrap_or(0.0)
    }

    pub fn at(&self, time: f64) -> Option<Moment> {
        let step = self.ends.partition_point(|end| *end < time).min(self.ends.len().checked_sub(1)?);
        let (preview, seconds) = (&self.plan.steps[step].preview, self.plan.steps[step].seconds);
        let start =
            step.checked_sub(1).and_then(|before| self.plan.steps[self.latest_up_to(before)?].preview.end.as_ref());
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

pub fn is_if(plan: &Plan, step: usize) -> bool {
    matches!(plan.steps[step].task.step.runs(), Runs::AsTest(Test::If(_)))
}
