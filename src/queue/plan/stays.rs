//! This file says how long a plan means a sample to stay where a step puts it.

use super::Plan;
use crate::{deck::Place, steps::Runs};

/// Looking further ahead would slow down a long queue that leaves its samples where it puts them.
const MOST_STEPS_AHEAD: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub struct PlannedStay {
    pub seconds: f64,
    /// Whether it has a wait, and nothing whose length is left open. Only then is a longer stay not what was approved.
    pub is_timed: bool,
}

impl Plan {
    /// Returns None unless a later step takes a sample from the place again.
    pub fn stay_after(&self, step: usize, place: &Place) -> Option<PlannedStay> {
        let (mut seconds, mut has_wait, mut is_open) = (0.0, false, false);
        for later in self.longest_way(self.steps[step].next.beyond).take(MOST_STEPS_AHEAD).map(|it| &self.steps[it]) {
            seconds += later.seconds;
            if later.takes_from(place) {
                return Some(PlannedStay { seconds, is_timed: has_wait && !is_open });
            }
            has_wait |= matches!(later.task.step.runs(), Runs::AsWait { .. });
            is_open |= later.is_rest()
                || later.fork.is_some()
                || matches!(later.task.step.runs(), Runs::AsQuestion(_) | Runs::AsWaitUntil(_));
        }
        None
    }
}
