//! This module handles an agent's requests that bear on motion: a change to the draft, new jobs, and a run.
//!
//! An outside agent passes the same gate as cellpilot's own. It is named by its token, whatever it says of itself.

use std::time::Instant;

use super::Core;
use crate::{
    messages::{Answer, Consent, NewJobs, Origin, Peer, Progress, Refusal},
    queue::Scope,
    supervisor::{
        approval::Approver,
        draft::{Draft, ProposedIn},
        events::{WorkFn, WorkResult},
    },
    tools::{Caller, Decision, LocalTool, Proposal},
};

impl Core {
    fn pass_gate(&self, tool: LocalTool, peer: &Peer) -> Result<Decision, Refusal> {
        match self.agent.gate(tool, if self.agent.is(peer) { Caller::Main } else { Caller::Outside }) {
            Decision::Deny(reason) => Err(Refusal::Gate { reason }),
            decision => Ok(decision),
        }
    }

    fn true_origin(&self, claimed: Origin, peer: &Peer) -> Origin {
        if self.agent.is(peer) { claimed } else { Origin { proposed_by: peer.name.to_string(), request: None } }
    }

    /// Returns the work that tries the proposal on a copy of the draft.
    pub(super) fn propose(
        &mut self,
        proposal: Option<Proposal>,
        revision: u64,
        turn: u64,
        origin: Origin,
        peer: &Peer,
    ) -> Result<WorkFn, Refusal> {
        let tool = proposal.as_ref().map_or(LocalTool::ClearProposedTasks, Proposal::tool);
        self.pass_gate(tool, peer)?;
        let turn = ProposedIn {
            id: turn,
            origin: self.true_origin(origin, peer),
            outsider: (!self.agent.is(peer)).then(|| peer.name.clone()),
        };
        let mut draft = Box::new(self.draft.clone());
        if revision != draft.revision() {
            return Err(Refusal::OutdatedRevision);
        }
        let fitted_tool = self.runner.cell().tool().map(str::to_owned);
        Ok(Box::new(move || {
            WorkResult::Proposed(draft.propose(proposal, fitted_tool.as_deref(), turn).map(|()| draft))
        }))
    }

    pub(super) fn propose_jobs(&mut self, jobs: NewJobs, peer: &Peer) -> Result<usize, Refusal> {
        self.pass_gate(LocalTool::ProposeJobs, peer)?;
        self.jobs.add(NewJobs { origin: self.true_origin(jobs.origin, peer), ..jobs })
    }

    pub(super) fn take_proposal(&mut self, proposed: Draft) {
        let had_scope = *self.draft.scope() != Scope::default();
        self.draft.replace_with(proposed);
        let queue = self.draft.queue();
        // The last run's result stays on screen if the run broke off and the queue still has a step that it completed,
        // since running the queue would repeat that step.
        let could_repeat = |run: &Progress| {
            let first_done = run.plan.steps[..run.completed].first().map(|step| run.plan.queue.rows[step.row].id);
            run.completed < run.total() && first_done.is_some_and(|row| queue.position(row).is_some())
        };
        if !self.runner.progress().is_some_and(|run| run.is_of_list || could_repeat(run)) {
            self.runner.forget_last_run();
        }
        if had_scope && *self.draft.scope() == Scope::default() && !queue.rows.is_empty() {
            self.out.notify("The agent changed the queue, so all of it would run now, not the part you chose.");
        }
    }

    /// Starts the run if the operator has approved the plan, or has allowed runs of what the agent wrote.
    pub(super) fn request_run(&mut self, prompt: u64, peer: &Peer, now: Instant) -> Result<Answer, Refusal> {
        let decision = self.pass_gate(LocalTool::ExecuteQueue, peer)?;
        let (plan, cell) = (self.draft.plan(), self.runner.cell());
        let digest =
            plan.digest.ok_or(if plan.queue.rows.is_empty() { Refusal::EmptyQueue } else { Refusal::HasErrors })?;
        self.require_rest()?;
        cell.admits(plan, true)?;
        let job = self.approval.waiting();
        let tool_is_settled = cell.tool().is_some() || job.is_some_and(|job| job.approved.tool_confirmed());
        let reason = match decision {
            _ if self.agent.must_ask() => "After a stop or a failure, the operator decides.",
            _ if !tool_is_settled => "The cell does not know its tool, so the operator must confirm it.",
            _ if !self.clients.is_anyone_in_control() => "No operator is in control, so nothing starts.",
            _ if job.is_some() => return self.start_draft(now).map(Answer::RunStarted),
            _ if !self.agent.is(peer) => "Nothing moves until the operator approves it.",
            Decision::Allow(_) if !self.draft.is_agents_alone() => {
                "The agent did not write all of this queue, so the operator decides."
            }
            // This run would move the arm between two jobs that were approved to follow one another.
            Decision::Allow(_) if self.jobs.list().jobs.iter().any(|job| job.is_approved) => {
                "Approved jobs are waiting, so the operator decides."
            }
            Decision::Allow(why) if plan.findings.is_empty() => {
                let consent = Consent {
                    digest,
                    findings: Vec::new(),
                    tool_confirmed: false,
                    for_prompt: None,
                    is_yes_flag: false,
                    is_unattended: false,
                };
                self.approval.approve(&self.draft, consent, Approver::Setting(why), self.jobs.new_id())?;
                return self.start_draft(now).map(Answer::RunStarted);
            }
            Decision::Allow(_) => "The queue has warnings to acknowledge.",
            _ => "Nothing moves until you approve it.",
        };
        if self.agent.is(peer) {
            self.agent.open_run_request(prompt);
        }
        Ok(Answer::OperatorDecides(reason.into()))
    }
}
