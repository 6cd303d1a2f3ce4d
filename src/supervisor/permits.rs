//! This module gives permits and ends them. `jobs/submissions.rs` decides when a job is tried against one.
//!
//! Permits are not stored, so a restart ends them all.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    approval::{Approved, Permit},
    events::PermitRequest,
    outbox::Outbox,
};
use crate::{
    messages::{
        CellAndLink, Entry, JobId, LONGEST_PERMIT_DAYS, LivePermit, MOST_PERMITTED_RUNS, PermitConsent, Permits,
        Refusal,
    },
    queue::{Coverage, Digest, NotCovered, Plan, Target},
};

const MOST_LIVE: usize = 8;

#[derive(Default)]
pub struct PermitBook {
    live: Vec<Kept>,
    shown: Arc<Permits>,
    given: u64,
    /// How often all permits have been ended at once. A permit that was being checked meanwhile is not given.
    times_all_ended: u64,
}

struct Kept {
    permit: Permit,
    deadline: Instant,
    /// The newest job when the permit was given. Only later jobs run under the permit, so giving it starts no motion.
    after: JobId,
}

impl Kept {
    fn is_for(&self, client: &str, job: JobId) -> bool {
        self.permit.facts().terms.client == client && job > self.after
    }
}

impl PermitBook {
    pub fn shown(&self) -> &Arc<Permits> {
        &self.shown
    }

    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.live.iter().map(|kept| kept.deadline).min()
    }

    pub fn has_one_for(&self, client: &str, job: JobId) -> bool {
        self.live.iter().any(|kept| kept.is_for(client, job))
    }

    /// Uses one run of a permit that covers the plan. If none does, the error is from the permit that came closest.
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

    /// Returns the work that finds out what a permit would cover. It plans the protocol, so it must run off the loop.
    pub fn check(
        &self,
        consent: PermitConsent,
        by: &str,
        target: &Target,
    ) -> impl FnOnce() -> Result<Box<PermitRequest>, Refusal> + use<> {
        let (target, by, times_all_ended) = (target.clone(), by.to_owned(), self.times_all_ended);
        move || {
            let coverage = Coverage::of(&consent.terms.protocol, &consent.terms.bounds, &target)?;
            Ok(Box::new(PermitRequest { consent, coverage, by, times_all_ended }))
        }
    }

    /// Gives a permit for the jobs that come after `newest_job`.
    pub fn give(
        &mut self,
        PermitRequest { consent, coverage, by, times_all_ended }: PermitRequest,
        target: &Target,
        newest_job: JobId,
        now: Instant,
        out: &mut Outbox,
    ) -> Result<(), Refusal> {
        let terms = &consent.terms;
        let seconds = (terms.until.as_millisecond() - Timestamp::now().as_millisecond()) as f64 / 1e3;
        let is_in_time = seconds > 0.0 && seconds <= (LONGEST_PERMIT_DAYS * 86_400) as f64;
        if terms.client.is_empty() || !(1..=MOST_PERMITTED_RUNS).contains(&terms.runs) || !is_in_time {
            return Err(Refusal::PermitOutOfLimits);
        }
        if self.live.len() >= MOST_LIVE {
            return Err(Refusal::NoPermitNow { why: format!("{MOST_LIVE} permits are live. End one first.") });
        }
        if times_all_ended != self.times_all_ended || coverage.change_in(target).is_some() {
            return Err(Refusal::PermitChanged);
        }
        let warnings = consent.findings.iter().map(ToString::to_string).collect();
        let permit = Permit::give(self.given + 1, consent, coverage, &by)?;
        let (CellAndLink { cell, link }, facts) = (out.cell_and_link(), permit.facts());
        let (terms, digest) = (facts.in_words(), facts.digest.to_string());
        out.record(Entry::PermitGiven { cell, link, permit: facts.id, by, terms, digest, warnings });
        self.given += 1;
        self.live.push(Kept { permit, deadline: now + Duration::from_secs_f64(seconds), after: newest_job });
        Arc::make_mut(&mut self.shown).last_end = None;
        self.show();
        Ok(())
    }

    pub fn end(&mut self, id: u64, by: &str, out: &mut Outbox) -> Result<(), Refusal> {
        let ended = self.end_where(|kept| (kept.permit.facts().id == id).then(|| format!("{by} ended it.")), out);
        if ended.is_empty() { Err(Refusal::NoSuchPermit { id }) } else { Ok(()) }
    }

    pub fn end_all(&mut self, why: &str, out: &mut Outbox) {
        self.times_all_ended += 1;
        self.end_where(|_| Some(why.into()), out);
    }

    /// Ends the permits that have run out or whose grounds have changed, and all of them if there is `trouble`. Returns
    /// a sentence for each.
    pub fn review(&mut self, trouble: Option<String>, target: &Target, now: Instant, out: &mut Outbox) -> Vec<String> {
        let why = |Kept { permit, deadline, .. }: &Kept| match permit.facts() {
            LivePermit { runs_left: 0, .. } => Some("All its runs are used.".into()),
            // The loop's own clock stands still while the computer sleeps.
            facts if *deadline <= now || facts.terms.until <= Timestamp::now() => Some("Its time is up.".into()),
            _ => trouble.clone().or_else(|| Some(format!("{} has changed.", permit.coverage().change_in(target)?))),
        };
        self.end_where(why, out)
    }

    /// Returns a sentence for each permit that it ended.
    fn end_where(&mut self, why: impl Fn(&Kept) -> Option<String>, out: &mut Outbox) -> Vec<String> {
        let mut ended = Vec::new();
        self.live.retain(|kept| {
            let Some(why) = why(kept) else { return true };
            let (CellAndLink { cell, link }, facts) = (out.cell_and_link(), kept.permit.facts());
            let why = format!("The permit of {} for {} has ended. {why}", facts.terms.client, facts.terms.protocol);
            out.record(Entry::PermitEnded { cell, link, permit: facts.id, why: why.clone() });
            ended.push(why);
            false
        });
        if let Some(why) = ended.last() {
            Arc::make_mut(&mut self.shown).last_end = Some(why.clone());
            self.show();
        }
        ended
    }
}
