//! Several runs can be live while their jobs overlap, and at most one of them has the arm. This module passes the arm from
//! one to another, and halts them all when one goes wrong.
//!
//! The run in front is the one that has the arm or had it last. A pause holds that run, and no other gets a turn meanwhile.

use std::time::Instant;

use super::{Runner, Shared, phase::Phase, run::Run};
use crate::{
    messages::{Activity, Entry, JobId, Outcome, Progress, StepState},
    supervisor::robot::GoalId,
    text,
};

/// How a run shares the arm.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sharing {
    Alone,
    /// It lets go of the arm at its rests.
    AtRests,
    /// It also waits for its first turn.
    FromTheStart,
}

impl Run {
    pub(super) fn is_live(&self) -> bool {
        self.progress.ending.is_none()
    }

    pub(super) fn has_goal(&self, id: GoalId) -> bool {
        matches!(&self.phase, Phase::Active(goal) if goal.id == id)
    }

    /// The step has begun. If it is a rest, other jobs may have the arm until this one is given a turn.
    pub(super) fn let_go_of_arm(&mut self, step: usize) {
        if self.progress.can_overlap && self.progress.plan.rests().is_some_and(|rests| rests.steps.contains(&step)) {
            (self.progress.is_resting, self.progress.rest) = (true, Some(step));
        }
    }

    pub(super) fn await_turn(&mut self, shared: &mut Shared) {
        if self.progress.pausing && self.progress.activity != Activity::Paused {
            self.record(shared, Entry::Paused);
        }
        self.enter(Phase::AwaitingTurn);
    }

    /// A wait lasts until its job's turn, so that its record has the whole rest.
    fn take_turn(&mut self, shared: &mut Shared, now: Instant) {
        (self.progress.is_resting, self.progress.rest, self.phase) = (false, None, Phase::Idle);
        if self.progress.steps[self.progress.completed].state == StepState::Running {
            self.finish_own_step(shared, now);
        } else {
            self.advance(shared, now);
        }
    }

    fn halt_for_other(&mut self, why: &str, shared: &mut Shared, now: Instant) {
        if self.is_live() && !self.progress.stopping && self.halted.is_none() {
            self.is_bystander = true;
            self.progress.trouble = Some(why.into());
            self.halt(why.into(), shared, now);
        }
    }

    fn has_gone_wrong(&self) -> bool {
        let is_as_approved = |outcome| matches!(outcome, Outcome::Succeeded | Outcome::Skipped);
        // A goal that has overrun its timeout has gone wrong before its result comes.
        !self.is_bystander
            && (self.halted.is_some() || self.progress.ending.as_ref().is_some_and(|end| !is_as_approved(end.outcome)))
    }
}

impl Runner {
    pub(super) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.run.iter().chain(&self.others)
    }

    /// The runs that are not in front. One that has ended stays here until the next begins.
    pub fn other_runs(&self) -> impl Iterator<Item = &Progress> {
        self.others.iter().map(|run| &run.progress)
    }

    /// The live runs, in the order in which they began.
    pub fn live_runs(&self) -> Vec<&Progress> {
        let mut live = Vec::from_iter(self.runs().filter(|run| run.is_live()).map(|run| &run.progress));
        live.sort_by_key(|run| run.id);
        live
    }

    /// Whether runs are live, and all are resting with nothing to hold them.
    pub fn is_arm_free(&self) -> bool {
        let is_at_rest = |run: &Run| {
            run.progress.is_resting
                && !run.progress.pausing
                && !run.progress.stopping
                && !run.is_bystander
                && run.halted.is_none()
        };
        self.is_running() && self.runs().filter(|run| run.is_live()).all(is_at_rest)
    }

    /// Returns false, and does nothing, unless the arm is free and this job's rest is over.
    pub fn give_turn(&mut self, job: JobId, now: Instant) -> bool {
        let is_it = |run: &Run| run.progress.job == job && matches!(run.phase, Phase::AwaitingTurn);
        if !self.is_arm_free() || !self.runs().any(is_it) {
            return false;
        }
        self.others.iter().position(is_it).into_iter().for_each(|index| self.bring_to_front(index));
        self.with_live_run(|run, shared| run.take_turn(shared, now));
        self.follow_endings(now);
        true
    }

    pub(super) fn bring_to_front(&mut self, index: usize) {
        self.run.iter_mut().for_each(|front| std::mem::swap(front, &mut self.others[index]));
    }

    pub(super) fn with_every_live_run(&mut self, mut act: impl FnMut(&mut Run, &mut Shared)) {
        self.run
            .iter_mut()
            .chain(&mut self.others)
            .filter(|run| run.is_live())
            .for_each(|run| act(run, &mut self.shared));
    }

    /// Sends nothing more for any job. A goal that is out at a station goes on to its result.
    pub fn halt_all(&mut self, why: &str, now: Instant) {
        self.with_every_live_run(|run, shared| run.halt_for_other(why, shared, now));
        self.choose_front();
    }

    /// Does what must follow whenever a run may have ended.
    pub(super) fn follow_endings(&mut self, now: Instant) {
        if self.others.is_empty() {
            return;
        }
        let cause = self.runs().find(|run| run.has_gone_wrong() && self.unreported_runs.contains(&run.progress.id));
        match cause.map(|run| text::capped(run.title().to_owned(), 120)) {
            Some(title) => self.halt_all(&format!("{title} has broken off, so the arm has halted for every job."), now),
            None => self.choose_front(),
        }
    }

    /// A live run is in front while there is one. After that, the one that went wrong is.
    fn choose_front(&mut self) {
        let Some(front) = self.run.as_ref().filter(|run| !run.is_live()) else { return };
        let pause = (front.progress.pausing && !front.progress.stopping).then(|| front.progress.pause.why.clone());
        let rank = |run: &Run| (run.is_live(), run.has_gone_wrong(), !run.progress.is_resting);
        let best = (0..self.others.len()).max_by_key(|index| rank(&self.others[*index]));
        if let Some(index) = best.filter(|it| {
            rank(&self.others[*it]) > rank(front) && (self.others[*it].is_live() || self.others[*it].has_gone_wrong())
        }) {
            self.bring_to_front(index);
            pause.into_iter().for_each(|why| self.pause("cellpilot", why));
        }
    }
}
