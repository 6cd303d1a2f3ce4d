//! While jobs overlap, this module gives the free arm to one of them, or has the next job planned and started.

use std::{sync::Arc, time::Instant};

use super::Core;
use crate::{deck::Handling, messages::Job, queue::Plan, schedule::LOOKAHEAD, supervisor::turns::Starting};

impl Core {
    /// The jobs that may start beside the live runs, in their order. The list halts at any other only once no run is live,
    /// so that an operator has until then to approve it.
    fn jobs_that_may_join(&self) -> Vec<Job> {
        let may_join = |job: &&Job| job.is_approved && job.work().is_some();
        let jobs = Vec::from_iter(self.jobs.list().in_line().take(LOOKAHEAD + 1).take_while(may_join).cloned());
        let may_go_on =
            self.jobs.list().runs_on && jobs.first().is_some_and(|next| self.why_list_cannot_go_on(next).is_none());
        if may_go_on { jobs } else { Vec::new() }
    }

    /// Gives a live run its turn, if that has come, and says whether anything has changed.
    pub(super) fn give_turn(&mut self, now: Instant) -> bool {
        if !self.runner.is_arm_free() {
            self.turns.forget_choice();
            return false;
        }
        // Jobs that broke off together all begin before any moves, since each must know of the others' places.
        if let Some(next) = self.jobs.next().filter(|job| job.rest.is_some()) {
            let why =
                self.why_list_cannot_go_on(next).or((!self.jobs.list().runs_on).then(|| "The list has halted.".into()));
            self.turns.forget_choice();
            return why.map(|why| self.runner.halt_all(&why, now)).is_some();
        }
        let waiting = self.jobs_that_may_join();
        let job = self.turns.choose(&self.runner.live_runs(), &Vec::from_iter(&waiting), now);
        job.is_some_and(|job| self.runner.give_turn(job, now))
    }

    /// The job to plan now, so that it can start beside the live runs.
    pub(super) fn job_to_join(&self) -> Option<Starting> {
        let rest = self.jobs.next().filter(|job| job.rest.is_some() && self.runner.is_arm_free());
        rest.map(|job| Starting { job: job.clone(), taken_places: Vec::new() }).or(self.turns.starting().cloned())
    }

    /// Whether the job may start beside the live runs with this plan. `is_clear` is whether its moves to and from theirs
    /// touch nothing. If not, it waits, and at worst starts when they have ended.
    pub(super) fn may_join(&mut self, job: &Job, plan: &Arc<Plan>, is_clear: bool, now: Instant) -> bool {
        let is_covered = self.jobs.approval(job.id).is_some_and(|it| it.seen().covers(plan.digest, &plan.findings));
        let is_admitted = is_clear && is_covered && self.runner.cell().admits(plan, false).is_ok() && {
            let waiting = self.jobs_that_may_join();
            waiting.first().is_some_and(|first| first.id == job.id)
                && self.turns.admit(plan, &self.runner.live_runs(), &Vec::from_iter(&waiting), now)
        };
        if !is_admitted {
            self.turns.put_off_start(now);
        }
        is_admitted
    }

    /// Tells the list what the live runs will leave, now that the ledger has more of the truth than their plans had.
    pub(super) fn predict_deck(&mut self) {
        let mut deck = self.runner.cell().ledger.deck.clone();
        for run in self.runner.live_runs() {
            let to_come = run.plan.reachable_from(run.completed).flat_map(|step| &run.plan.steps[step].handlings);
            let parts = to_come.flat_map(Handling::parts).collect();
            run.plan.footprint.leave_parts_on(&parts, Arc::make_mut(&mut deck), &run.plan.target.cell.stations);
        }
        self.jobs.set_deck(deck);
    }
}
