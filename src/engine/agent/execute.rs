//! `execute_queue`: when it may start a run, when it must ask, and what it reports.

use std::time::Instant;

use serde_json::{Value, json};

use super::{
    calls::refuse,
    worker::{Awaiting, Called},
};
use crate::{
    engine::{Core, PromptKind},
    queue::{Approver, Consent},
    runner::{Progress, Refusal},
    steps::advice,
    store::{Outcome, RunId},
    tools::{Decision, LocalTool, ToolOutput},
};

impl Core {
    pub(super) fn execute_queue(&mut self, decision: &Decision, now: Instant) -> Called {
        let (plan, cell) = (self.desk.plan.clone(), self.runner.cell());
        let Some(digest) = plan.digest else {
            return refuse(if plan.queue.rows.is_empty() { "The queue is empty." } else { "The queue has errors." });
        };
        if let Err(refusal) = if self.runner.is_running() { Err(Refusal::Running) } else { cell.admits(&plan, true) } {
            return refuse(refusal.to_string());
        }

        let tool_is_settled =
            !cell.needs_tool_confirmed() || self.desk.approval.as_ref().is_some_and(|it| it.consent().tool_confirmed);
        let reason = match decision {
            _ if self.must_ask => "After a stop or a failure, the operator decides.",
            _ if !tool_is_settled => "The cell does not know its tool, so the operator must confirm it.",
            _ if self.desk.approval.is_some() => return awaiting_run(&self.start_run(now)),
            Decision::Allow(_) if !self.desk.is_agents_alone => {
                "The agent did not write all of this queue, so the operator decides."
            }
            Decision::Allow(why) if plan.findings.is_empty() => {
                let consent = Consent {
                    by: Approver::Setting(why.clone()),
                    digest,
                    warnings: 0,
                    tool_confirmed: false,
                    for_prompt: None,
                };
                return match self.desk.approve(consent) {
                    Ok(()) => awaiting_run(&self.start_run(now)),
                    Err(why) => refuse(why),
                };
            }
            Decision::Allow(_) => "The queue has warnings to acknowledge.",
            _ => "Nothing moves until you approve it.",
        };
        self.ask_operator(LocalTool::ExecuteQueue.name(), reason.into(), PromptKind::Queue)
    }
}

pub(super) fn awaiting_run(started: &Result<RunId, Refusal>) -> Called {
    match started {
        Ok(run) => Called::Waits(Awaiting::Run(*run)),
        Err(refusal) => Called::Done(ToolOutput::error(refusal.to_string())),
    }
}

pub(super) fn run_facts(run: &Progress) -> Value {
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_deref());
    json!({
        "outcome": run.ending.as_ref().map_or("running", |ending| ending.outcome.name()),
        "completed": run.completed,
        "total": run.total(),
        "error": error,
        "advice": error.and_then(advice),
    })
}

pub(super) fn run_output(run: &Progress) -> ToolOutput {
    let outcome = run.ending.as_ref().map_or(Outcome::Unknown, |ending| ending.outcome);
    let summary = format!("{}, {} of {} steps", outcome.name(), run.completed, run.total());
    ToolOutput { is_error: outcome != Outcome::Succeeded, ..ToolOutput::new(run_facts(run).to_string(), summary) }
}
