//! These clocks hold the moments from which a run's waits count.

use crate::{
    clock::Uptime,
    queue::{Plan, WaitClock},
};
use jiff::Timestamp;
use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

/// The clocks of a run's waits.
#[derive(Default)]
pub struct Clocks {
    /// The waits that count from the end of a step, by that step.
    pub started_by: HashMap<usize, Vec<usize>>,
    /// The clock of each wait that has begun to count and whose time is not yet recorded.
    pub running: BTreeMap<usize, Clock>,
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub since: Timestamp,
    pub uptime: Uptime,
    pub before_run: Duration,
    pub in_run_since: Instant,
}

impl Clock {
    /// A clock that starts now, or that goes on from an earlier run's.
    pub fn started(earlier: Option<WaitClock>, now: Instant) -> Self {
        let before_run = earlier.map(WaitClock::elapsed).unwrap_or_default();
        Self {
            since: Timestamp::now() - before_run,
            uptime: Uptime::now().earlier_by(before_run),
            before_run,
            in_run_since: now,
        }
    }

    pub fn as_stored(&self, step: usize) -> WaitClock {
        WaitClock { step, since: self.since.as_millisecond(), uptime: Some(self.uptime), seconds_since_restart: None }
    }

    pub fn passed(&self, now: Instant) -> Duration {
        self.before_run + now.saturating_duration_since(self.in_run_since)
    }
}

impl Clocks {
    pub fn of(plan: &Plan) -> Self {
        let mut clocks = Self::default();
        for (wait, step) in plan.steps.iter().enumerate() {
            for origin in &step.counts_from.steps {
                clocks.started_by.entry(*origin).or_default().push(wait);
            }
        }
        clocks
    }

    pub fn all(&self) -> impl Iterator<Item = WaitClock> {
        self.running.iter().map(|(step, clock)| clock.as_stored(*step))
    }
}
