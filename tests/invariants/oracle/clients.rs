//! The oracle's judgement of who may command, of what a lost connection means, and of permits.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use cellpilot::internals::*;

use super::Oracle;
use crate::{
    invariants::{
        Happening,
        expected::{ExpectedStep, expected_steps},
        setup,
    },
    support::rig::job_for,
};

/// The dice's permits last this long, and are for the protocol `tour` with the tags 1 to 3.
pub const PERMIT_SECONDS: i64 = 40;

#[derive(Default)]
pub struct Clients {
    holder: Option<Peer>,
    asked_by: Vec<Peer>,
    permits: HashMap<u64, Permit>,
    /// The permit that the present input may give.
    offered: Option<Permit>,
    /// Who submitted each job, and who is submitting one now.
    submitters: HashMap<JobId, Peer>,
    submitting: Option<Peer>,
}

struct Permit {
    client: String,
    runs_left: u32,
    ends: Instant,
    /// The steps for each tag that it allows, as they were when it was given.
    steps: Vec<Vec<ExpectedStep>>,
    findings: Vec<Finding>,
    earlier_jobs: Vec<JobId>,
}

impl Oracle {
    pub fn holder(&self) -> Option<&Peer> {
        self.app.clients.holder.as_ref()
    }

    fn permitted_steps(&self) -> Vec<Vec<ExpectedStep>> {
        let steps =
            |tag| expected_steps(&setup::tour().with_values(job_for(tag).values), &Scope::default(), &self.app.files);
        (1..=3).map(steps).collect()
    }

    /// Returns whether the command counts. If it does not, nothing at all may change.
    pub fn hears_sender(&mut self, sender: &Peer, command: &Command) -> bool {
        let clients = &mut self.app.clients;
        let is_others = clients.holder.as_ref().is_some_and(|holder| holder.id != sender.id);
        match (sender.role, command) {
            (_, Command::Stop) | (Role::Proposer, Command::Retract(_) | Command::SetMode(Mode::Plan)) => {}
            (Role::Proposer, Command::Submit(_)) => clients.submitting = Some(sender.clone()),
            (Role::Proposer | Role::Viewer, _) | (_, Command::Submit(_) | Command::Retract(_)) => return false,
            (_, Command::AskForControl) if is_others => clients.asked_by.push(sender.clone()),
            _ if is_others && !matches!(command, Command::TakeControl) => return false,
            _ => {
                clients.asked_by.retain(|peer| peer.id != sender.id);
                clients.holder = Some(sender.clone());
                if let Command::GiveControl { to, yes } = command {
                    let asker = clients.asked_by.extract_if(.., |peer| peer.id == *to).last();
                    clients.holder = asker.filter(|_| *yes).or(clients.holder.take());
                }
            }
        }
        true
    }

    pub fn clients_hear(&mut self, input: &Happening, screen: &Snapshot, now: Instant) {
        let steps = (!self.app.clients.permits.is_empty()).then(|| self.permitted_steps());
        self.app.clients.permits.retain(|_, permit| permit.ends > now && Some(&permit.steps) == steps.as_ref());
        match input {
            Happening::Command(Command::Stop | Command::StopAfterJob)
            | Happening::Panicked
            | Happening::StoreFailed(_) => self.end_permits(),
            Happening::Robot(RobotEvent::Link(link)) if *link != LinkState::Ready => self.end_permits(),
            Happening::Robot(RobotEvent::Busy(true)) if self.in_flight().is_none() && screen.live_run().is_none() => {
                self.end_permits()
            }
            Happening::Command(Command::EndPermit(id)) => _ = self.app.clients.permits.remove(id),
            Happening::Command(Command::GivePermit(consent)) => {
                let PermitConsent { terms, digest, findings } = PermitConsent::clone(consent);
                let is_as_seen = Coverage::of("tour", &terms.bounds, &screen.plan.target).unwrap().digest == digest;
                self.app.clients.offered = is_as_seen.then(|| Permit {
                    client: terms.client,
                    runs_left: terms.runs,
                    ends: now + Duration::from_secs(PERMIT_SECONDS as u64),
                    steps: self.permitted_steps(),
                    findings,
                    earlier_jobs: screen.jobs.jobs.iter().map(|job| job.id).collect(),
                });
            }
            Happening::Lost(peer) => {
                let clients = &mut self.app.clients;
                clients.asked_by.retain(|asker| asker.id != peer.id);
                clients.submitters.retain(|_, submitter| submitter.id != peer.id);
                if clients.holder.take_if(|holder| holder.id == peer.id).is_some() {
                    self.run_loses_its_operator();
                }
            }
            _ => {}
        }
    }

    pub(super) fn end_permits(&mut self) {
        self.app.clients.permits.clear();
    }

    pub(super) fn permitted_job_begins(&mut self, number: u64, id: JobId, plan: &Plan, steps: &[ExpectedStep]) {
        let clients = &self.app.clients;
        let (permit, submitter) =
            (clients.permits.get(&number), clients.submitters.get(&id).or(clients.submitting.as_ref()));
        self.require(permit.is_some_and(|permit| permit.runs_left > 0), "a permit that has ended starts nothing");
        let permit = permit.unwrap();
        self.require(
            submitter.is_some_and(|it| *it.name == permit.client),
            "a permit is for one client, who is still there",
        );
        self.require(!permit.earlier_jobs.contains(&id), "a permit starts no job that was waiting before it");
        self.require(permit.steps.iter().any(|it| it == steps), "a permit runs its own protocol, within its bounds");
        self.require(plan.findings.iter().all(|it| permit.findings.contains(it)), "a permit covers no new finding");
        self.require(!self.memory().begun_jobs.contains(&id), "no job begins twice, even across a restart");
        self.app.clients.permits.get_mut(&number).unwrap().runs_left -= 1;
        self.seen.push("run by permit");
    }

    pub(super) fn reads_clients(&mut self, before: &Snapshot, after: &Snapshot) {
        let clients = &mut self.app.clients;
        let new_job = after.jobs.jobs.iter().last().filter(|job| before.jobs.get(job.id).is_none());
        clients.submitters.extend(new_job.map(|job| job.id).zip(clients.submitting.take()));
        let new_permit = after.permits.live.last().filter(|new| before.permits.live.iter().all(|old| old.id != new.id));
        clients.permits.extend(new_permit.map(|permit| permit.id).zip(clients.offered.take()));
        clients.permits.retain(|id, _| after.permits.live.iter().any(|shown| shown.id == *id));
        self.seen.extend((after.permits.live.len() < before.permits.live.len()).then_some("permit ended"));

        let permits = &self.app.clients.permits;
        let holds = |shown: &LivePermit| permits.get(&shown.id).is_some_and(|it| it.runs_left == shown.runs_left);
        self.require(
            after.permits.live.iter().all(holds),
            "a permit is shown only while it holds, with the runs it has left",
        );
        self.require(permits.is_empty() || !self.memory().is_in_doubt, "no permit holds in doubt");
        self.require(after.control.holder.as_ref() == self.holder(), "the screen says who is in control");
    }
}
