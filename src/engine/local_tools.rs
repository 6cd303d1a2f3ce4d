//! What the local tools do, once the gate has let a call through.

use std::time::Instant;

use serde_json::{Map, Value, json};

use super::{
    Core, Effect,
    turn::{Awaiting, Called},
};
use crate::{
    agent::cell_facts,
    queue::{Approver, Consent, Finding, Scope, Severity},
    robot::LinkState,
    runner::{Progress, Refusal, advice},
    store::{Outcome, RunId},
    text,
    tools::{Decision, LocalTool, Proposal, ToolOutput},
};

const MOST_ROWS_LISTED: usize = 300;
const MOST_FINDINGS_LISTED: usize = 50;

impl Core {
    pub(super) fn local_tool(&mut self, tool: LocalTool, arguments: Map<String, Value>) -> Called {
        Called::Done(match tool {
            LocalTool::GetCell => self.get_cell(),
            LocalTool::GetCurrentTasks => self.get_current_tasks(),
            LocalTool::ProposeTasks => match Proposal::parse(arguments) {
                Ok(proposal) => self.change_queue(Some(proposal)),
                Err(cause) => ToolOutput::error(format!("The arguments are wrong: {cause}.")),
            },
            LocalTool::ClearProposedTasks => self.change_queue(None),
            LocalTool::ListSavedQueues => return self.read_library(None),
            LocalTool::ReadSavedQueue => {
                return self.read_library(Some(arguments.get("name").and_then(Value::as_str).unwrap_or_default()));
            }
            LocalTool::ExecuteQueue => unreachable!("it needs the gate's decision, so `call` handles it"),
        })
    }

    fn read_library(&mut self, name: Option<&str>) -> Called {
        let id = self.new_id();
        self.effects.push(Effect::ReadLibrary { id, name: name.map(str::to_owned) });
        Called::Waits(Awaiting::Tool(id))
    }

    fn get_cell(&self) -> ToolOutput {
        let (target, state) = (&self.desk.plan.target, self.runner.cell());
        let mut facts = cell_facts(&target.cell);
        let joints = state.joints.as_ref().filter(|joints| joints.stale_since.is_none());
        let live = [
            ("link", json!(target.link.name())),
            ("connected", json!(state.link == LinkState::Ready)),
            ("fitted_tool", json!(state.tool())),
            ("joints_deg", json!(joints.map(|joints| &joints.degrees))),
            ("run", json!(self.runner.progress().map(run_facts))),
        ];
        facts.extend(live.map(|(key, value)| (key.to_owned(), value)));
        let tool = state.tool().map_or("tool unknown".into(), |tool| format!("{tool} fitted"));
        ToolOutput::new(
            Value::Object(facts).to_string(),
            format!("{tool}, {}", text::count(target.cell.poses.len(), "pose")),
        )
    }

    fn get_current_tasks(&self) -> ToolOutput {
        let plan = &self.desk.plan;
        let rows = &plan.queue.rows;
        let has_rows = !rows.is_empty();
        let mut facts = json!({
            "rows": rows.len(),
            "approved": self.desk.approval.is_some(),
            "running": self.runner.is_running(),
            "start_gripper": has_rows.then_some(&plan.queue.start_tool),
            "end_gripper": has_rows.then(|| &plan.hand_before(plan.steps.len()).tool),
            "findings": listed(&plan.findings),
            "poses": plan.poses,
        });
        if plan.scope != Scope::default() {
            facts["note"] = json!(format!("The operator chose to run only {}.", text::count(plan.steps.len(), "step")));
        }
        if rows.len() > MOST_ROWS_LISTED {
            facts["rows_not_listed"] = json!(rows.len() - MOST_ROWS_LISTED);
        }
        facts["tasks"] = rows.iter().take(MOST_ROWS_LISTED).map(|row| json!(row.raw)).collect();
        ToolOutput::new(facts.to_string(), text::count(rows.len(), "step"))
    }

    /// With no proposal, clears it.
    fn change_queue(&mut self, proposal: Option<Proposal>) -> ToolOutput {
        let (turn, origin) = self.turn.as_ref().map(|turn| (turn.id, turn.origin.clone())).expect("within a turn");
        let fitted_tool = self.runner.cell().tool().map(str::to_owned);
        let desk = match self.unlocked_desk() {
            Ok(desk) => desk,
            Err(locked) => return ToolOutput::error(locked),
        };
        let changed = match proposal {
            Some(proposal) => desk.propose(proposal, fitted_tool.as_deref(), turn, origin),
            None => {
                desk.clear_for_agent(turn, origin);
                Ok(())
            }
        };
        if let Err(findings) = changed {
            let errors =
                text::count(findings.iter().filter(|finding| finding.severity == Severity::Error).count(), "error");
            let result = json!({"error": format!("The proposal has {errors}, so the queue is unchanged."), "findings": listed(&findings)});
            return ToolOutput {
                is_error: true,
                ..ToolOutput::new(result.to_string(), format!("{errors}, queue unchanged"))
            };
        }
        self.runner.forget_last_run();

        let plan = &self.desk.plan;
        let mut result = json!({"rows": plan.queue.rows.len(), "approved": false, "findings": listed(&plan.findings)});
        if let Err(refusal @ Refusal::WrongTool { .. }) = self.runner.cell().admits(plan.start_tool(), true)
            && !plan.steps.is_empty()
        {
            result["cannot_run_yet"] = json!(refusal.to_string());
        }
        let warnings = Some(plan.findings.len()).filter(|count| *count > 0).map(|count| text::count(count, "warning"));
        let rows = format!("{} queued", text::count(plan.queue.rows.len(), "step"));
        ToolOutput::new(result.to_string(), text::list([rows].into_iter().chain(warnings)))
    }

    pub(super) fn execute_queue(&mut self, decision: &Decision, now: Instant) -> Called {
        let refuse = |why: String| Called::Done(ToolOutput::error(why));
        let (plan, cell) = (self.desk.plan.clone(), self.runner.cell());
        let Some(digest) = plan.digest else {
            return refuse(
                if plan.queue.rows.is_empty() { "The queue is empty." } else { "The queue has errors." }.into(),
            );
        };
        if let Err(refusal) =
            if self.runner.is_running() { Err(Refusal::Running) } else { cell.admits(plan.start_tool(), true) }
        {
            return refuse(refusal.to_string());
        }

        let tool_is_settled =
            !cell.needs_tool_confirmed() || self.desk.approval.as_ref().is_some_and(|it| it.consent().tool_confirmed);
        let reason = match decision {
            _ if self.must_ask => "After a stop or a failure, the operator decides.",
            _ if !tool_is_settled => "The cell does not know its tool, so the operator must confirm it.",
            _ if self.desk.approval.is_some() => return awaiting_run(&self.start_run(now)),
            Decision::Allow(_) if plan.findings.is_empty() => {
                let consent = Consent { by: Approver::Setting, digest, warnings: 0, tool_confirmed: false };
                return match self.desk.approve(consent) {
                    Ok(()) => awaiting_run(&self.start_run(now)),
                    Err(why) => refuse(why.into()),
                };
            }
            Decision::Allow(_) => "The queue has warnings to acknowledge.",
            _ => "Nothing moves until you approve it.",
        };
        self.ask_operator(LocalTool::ExecuteQueue.name(), Map::new(), reason.into())
    }
}

fn listed(findings: &[Finding]) -> Vec<&Finding> {
    let mut findings: Vec<_> = findings.iter().collect();
    findings.sort_by_key(|finding| finding.severity == Severity::Warning);
    findings.truncate(MOST_FINDINGS_LISTED);
    findings
}

pub(super) fn awaiting_run(started: &Result<RunId, Refusal>) -> Called {
    match started {
        Ok(run) => Called::Waits(Awaiting::Run(*run)),
        Err(refusal) => Called::Done(ToolOutput::error(refusal.to_string())),
    }
}

fn run_facts(run: &Progress) -> Value {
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
