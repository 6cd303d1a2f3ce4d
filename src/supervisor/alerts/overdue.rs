//! This file keeps the time for three alerts: a run that takes far longer than estimated, a sample that stays at a
//! station for too long, and a deadline that passes.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    cell::Cell,
    deck::Name,
    messages::{Activity, JobList, Ledger, Progress, Sample},
    queue::{DeadlineKind, RunId},
    timeline::times_left,
};

/// A run is late once its steps have taken this many times their estimates, and `SLACK` besides. Estimates are rough,
/// and people soon ignore an alert that is often false.
const TIMES_THE_ESTIMATE: f64 = 3.0;
const SLACK: Duration = Duration::from_secs(120);
/// A run that goes on just at a deadline needs a moment to do so, and that is no reason to call anyone.
const GRACE_SECONDS: f64 = 1.0;

/// Follows how long the cell takes over its steps. Waits, questions and pauses do not count.
#[derive(Default)]
pub struct Pace {
    run: RunId,
    motion: Option<Motion>,
    /// By how much the latest steps have overrun. Quick steps reduce it, but never below zero, so a step that hangs is
    /// noticed as quickly at the end of a long run as at its start.
    overrun: Duration,
}

struct Motion {
    steps: Range<usize>,
    since: Instant,
    allowed: Duration,
    is_late: bool,
}

impl Pace {
    pub fn deadline(&self) -> Option<Instant> {
        let motion = self.motion.as_ref().filter(|motion| !motion.is_late)?;
        motion.since.checked_add(motion.allowed.saturating_add(SLACK).saturating_sub(self.overrun))
    }

    pub fn is_late(&self) -> bool {
        self.motion.as_ref().is_some_and(|motion| motion.is_late)
    }

    /// Takes in the state of the live run. Returns true at the moment when it becomes late.
    pub fn follow(&mut self, run: Option<&Progress>, now: Instant) -> bool {
        if let Some(run) = run.filter(|run| run.id != self.run) {
            *self = Self { run: run.id, ..Self::default() };
        }
        let moving = run.filter(|run| run.activity == Activity::Moving && run.completed < run.total());
        if let Some(ended) = self.motion.take_if(|motion| moving.is_none_or(|run| run.current != motion.steps)) {
            let overrun = (self.overrun + now.saturating_duration_since(ended.since)).saturating_sub(ended.allowed);
            self.overrun = if ended.is_late { Duration::ZERO } else { overrun };
        }
        let Some(run) = moving else { return false };
        self.motion.get_or_insert_with(|| {
            let seconds = TIMES_THE_ESTIMATE * run.plan.seconds(run.current.clone()) / run.clock_speed;
            let allowed = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            Motion { steps: run.current.clone(), since: now, allowed, is_late: false }
        });
        let is_due = self.deadline().is_some_and(|deadline| deadline <= now);
        self.motion.iter_mut().for_each(|motion| motion.is_late |= is_due);
        is_due
    }
}

/// The stays that have yet to run out.
#[derive(Default)]
pub struct Stays {
    /// The ledger's samples as they were when `ends` was worked out.
    samples: Arc<BTreeMap<Name, Sample>>,
    /// When each stay runs out, with its sample and the words of its alert.
    ends: Vec<(Instant, Name, String)>,
}

impl Stays {
    pub fn deadline(&self) -> Option<Instant> {
        self.ends.iter().map(|(end, ..)| *end).min()
    }

    /// Returns each sample whose stay has just run out, with the words of its alert.
    pub fn newly_over(&mut self, ledger: &Ledger, cell: &Cell, now: Instant) -> Vec<(Name, String)> {
        if !Arc::ptr_eq(&self.samples, &ledger.samples) {
            self.samples = ledger.samples.clone();
            let ends = ledger.stays(&cell.stations).filter(|stay| !stay.sample.has_overstayed).filter_map(|stay| {
                let left = Duration::try_from_secs_f64(stay.seconds_left().max(0.0)).ok()?;
                Some((now.checked_add(left)?, stay.name.clone(), stay.overstay_in_words()))
            });
            self.ends = ends.collect();
        }
        self.ends.extract_if(.., |(end, ..)| *end <= now).map(|(_, sample, why)| (sample, why)).collect()
    }
}

/// The deadlines of the live runs' steps and waits. One can pass while a run is paused, with nobody watching.
#[derive(Default)]
pub struct StepDeadlines {
    /// Those that have yet to pass, each by its run and its step. One that passed before its run began is never among
    /// them, since the approver was warned of that.
    ahead: Vec<(RunId, usize)>,
    next: Option<Instant>,
}

impl StepDeadlines {
    pub fn deadline(&self) -> Option<Instant> {
        self.next
    }

    /// Returns a sentence for each deadline that has just passed.
    pub fn newly_passed<'a>(
        &mut self,
        runs: impl Iterator<Item = &'a Progress>,
        list: &JobList,
        now: Instant,
    ) -> Vec<String> {
        let (known, mut sentences) = (std::mem::take(self).ahead, Vec::new());
        let all = runs.filter(|run| run.ending.is_none()).flat_map(|run| times_left(run, now));
        // A stay has an alert of its own, which needs no run.
        for left in all.filter(|it| !matches!(it.deadline.kind, DeadlineKind::Stay(_))) {
            let key = (left.run.id, left.deadline.step);
            match Duration::try_from_secs_f64(left.seconds + GRACE_SECONDS).ok().filter(|it| !it.is_zero()) {
                Some(time) => {
                    self.ahead.push(key);
                    self.next = self.next.into_iter().chain(now.checked_add(time)).min();
                }
                None if left.seconds < 0.0 && known.contains(&key) => {
                    sentences.push(format!("{}.", left.in_words(list)))
                }
                None => {}
            }
        }
        sentences
    }
}
