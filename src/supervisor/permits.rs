//! This module gives permits and ends them. `submissions` decides when a job is tried against one.
//!
//! Permits are not stored, so a restart ends them all.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    approval::{Approved, Permit},
    core::Core,
    events::WorkResult,
    store::Write,
};
use crate::{
    messages::{
        CellAndLink, Entry, JobId, LONGEST_PERMIT_DAYS, LinkState, LivePermit, MOST_PERMITTED_RUNS, PermitConsent,
        Permits, Refusal,
    },
    queue::{Coverage, Digest, NotCovered, Plan},
};

const MOST_LIVE: usize = 8;

#[derive(Default)]
pub struct PermitBook {
    live: Vec<Kept>,
    pub shown: Arc<Permits>,
    given: u64,
    /// How often every permit has been ended. A permit that was being checked meanwhile is not given.
    sweeps: u64,
}

struct Kept {
    permit: Permit,
    deadline: Instant,
    /// The newest job when the permit was given. Only later ones run under it, so giving a permit moves nothing.
    after: JobId,
}

/// An operator's consent, with what the worker found that it covers.
#[derive(Debug)]
pub struct PermitRequest {
    consent: PermitConsent,
    coverage: Coverage,
    by: String,
    sweeps: u64,
}

impl Kept {
    fn is_for(&self, client: &str, job: JobId) -> bool {
        self.permit.facts().terms.client == client && job > self.after
    }
}

impl PermitBook {
    pub fn deadline(&self) -> Option<Instant> {
        self.live.iter().map(|kept| kept.deadline).min()
    }

    pub fn has_one_for(&self, client: &str, job: JobId) -> bool {
        self.live.iter().any(|kept| kept.is_for(client, job))
    }

    /// Uses one run of a permit that covers the plan. The error is that of the permit which came closest.
    pub fn approve(
        &mut self,
        client: &str,
        job: JobId,
        protocol: Digest,
        plan: &Arc<Plan>,
        shape: u64,
    ) -> Result<Approved, NotCovered> {
        let mut result = Err(NotCovered::OtherProtocol);
        for kept in self.live.iter_mut().filter(|kept| kept.is_for(client, job)) {
            match kept.permit.apply_to(protocol, plan, shape) {
                Err(NotCovered::OtherProtocol) => {}
                other => result = other,
            }
            if result.is_ok() {
                break;
            }
        }
        self.show();
        result
    }

    fn show(&mut self) {
        Arc::make_mut(&mut self.shown).live = self.live.iter().map(|kept| kept.permit.facts().clone()).collect();
    }
}

impl Core {
    /// Works out what the permit covers, on the worker thread.
    pub(super) fn check_permit(&mut self, consent: PermitConsent, by: &str) {
        let (target, by, sweeps) = (self.draft.target().clone(), by.to_owned(), self.permits.sweeps);
        self.begin_work(move || {
            let coverage = Coverage::of(&consent.terms.protocol, &consent.terms.bounds, &target).map_err(Refusal::from);
            WorkResult::Permit(coverage.map(|coverage| Box::new(PermitRequest { consent, coverage, by, sweeps })))
        });
    }

    pub(super) fn give_permit(&mut self, request: PermitRequest, now: Instant) -> Result<(), Refusal> {
        let PermitRequest { consent, coverage, by, sweeps } = request;
        let terms = &consent.terms;
        let seconds = (terms.until.as_millisecond() - Timestamp::now().as_millisecond()) as f64 / 1e3;
        let is_in_time = seconds > 0.0 && seconds <= (LONGEST_PERMIT_DAYS * 86_400) as f64;
        if terms.client.is_empty() || !(1..=MOST_PERMITTED_RUNS).contains(&terms.runs) || !is_in_time {
            return Err(Refusal::PermitOutOfLimits);
        }
        let is_full =
            (self.permits.live.len() >= MOST_LIVE).then(|| format!("{MOST_LIVE} permits are live. End one first."));
        if let Some(why) = self.why_no_permit_holds().or(is_full) {
            return Err(Refusal::NoPermitNow { why });
        }
        if sweeps != self.permits.sweeps || coverage.change_in(self.draft.target()).is_some() {
            return Err(Refusal::PermitChanged);
        }
        let warnings = consent.findings.iter().map(ToString::to_string).collect();
        let permit = Permit::give(self.permits.given + 1, consent, coverage, &by)?;
        let (CellAndLink { cell, link }, facts) = (CellAndLink::of(self.draft.target()), permit.facts());
        let (terms, digest) = (facts.in_words(), facts.digest.to_string());
        self.write(Write::Entry(
            None,
            Entry::PermitGiven { cell, link, permit: facts.id, by, terms, digest, warnings },
        ));
        self.permits.given += 1;
        self.permits.live.push(Kept {
            permit,
            deadline: now + Duration::from_secs_f64(seconds),
            after: self.jobs.last_id(),
        });
        Arc::make_mut(&mut self.permits.shown).last_end = None;
        self.permits.show();
        Ok(())
    }

    pub(super) fn end_permit(&mut self, id: u64, by: &str) -> Result<(), Refusal> {
        let ended = self.end_permits_where(|kept| (kept.permit.facts().id == id).then(|| format!("{by} ended it.")));
        if ended.is_empty() { Err(Refusal::NoSuchPermit { id }) } else { Ok(()) }
    }

    pub(super) fn end_permits(&mut self, why: impl ToString) {
        self.permits.sweeps += 1;
        self.end_permits_where(|_| Some(why.to_string()));
    }

    /// Ends the permits that have run out, or whose grounds have changed.
    pub(super) fn review_permits(&mut self, now: Instant) {
        if self.permits.live.is_empty() {
            return;
        }
        let (trouble, target) = (self.why_no_permit_holds(), self.draft.target().clone());
        let ended = self.end_permits_where(|Kept { permit, deadline, .. }| match permit.facts() {
            LivePermit { runs_left: 0, .. } => Some("All its runs are used.".into()),
            // The loop's own clock stands still while the computer sleeps.
            facts if *deadline <= now || facts.terms.until <= Timestamp::now() => Some("Its time is up.".into()),
            _ => trouble.clone().or_else(|| Some(format!("{} has changed.", permit.coverage().change_in(&target)?))),
        });
        ended.into_iter().for_each(|why| self.alert_of_ended_permit(why));
    }

    fn why_no_permit_holds(&self) -> Option<String> {
        let cell = self.runner.cell();
        let doubts = [cell.ledger.doubts.clone(), cell.ledger.deck_doubts(&self.draft.target().cell.stations)].concat();
        Some(match doubts.first() {
            Some(doubt) => format!("Something is in doubt. {doubt}"),
            _ if cell.app_has_panicked => Refusal::Panicked.to_string(),
            _ if cell.journal_is_failing => "The journal cannot be written.".into(),
            _ if cell.link != LinkState::Ready => "The cell is not connected.".into(),
            _ if let Err(refusal) = cell.interlocks_hold(&self.draft.target().cell) => refusal.to_string(),
            // No job may follow an operator's own run unasked.
            _ if self.runner.is_running() && self.runner.progress().is_some_and(|run| !run.is_of_list) => {
                "A run from the queue has begun.".into()
            }
            _ if cell.busy && !self.runner.is_running() => "Another program is moving the robot.".into(),

            _ => return None,
        })
    }

    /// Returns a sentence for each permit that it ended.
    fn end_permits_where(&mut self, why: impl Fn(&Kept) -> Option<String>) -> Vec<String> {
        let mut ended = Vec::new();
        for kept in std::mem::take(&mut self.permits.live) {
            let Some(why) = why(&kept) else {
                self.permits.live.push(kept);
                continue;
            };
            let (CellAndLink { cell, link }, facts) = (CellAndLink::of(self.draft.target()), kept.permit.facts());
            let why = format!("The permit of {} for {} has ended. {why}", facts.terms.client, facts.terms.protocol);
            self.write(Write::Entry(None, Entry::PermitEnded { cell, link, permit: facts.id, why: why.clone() }));
            ended.push(why);
        }
        if let Some(why) = ended.last() {
            Arc::make_mut(&mut self.permits.shown).last_end = Some(why.clone());
            self.permits.show();
        }
        ended
    }
}
