//! This module holds the tools with which the model reads, checks and changes the queue.
//!
//! The model may replace the operator's work only once it has read that work, and has read all of it.

use serde_json::{Value, json};

use super::{
    Agent,
    calls::refuse,
    paging::page,
    worker::{Called, Worker},
};
use crate::{
    messages::{Command, Refusal},
    queue::{Finding, Queue, Row, Scope},
    steps::Severity,
    text,
    tools::{LocalTool, MAX_RESULT_BYTES, Proposal, ToolOutput},
};

const MOST_FINDINGS_LISTED: usize = 50;

impl Agent {
    pub(super) fn get_current_tasks(&mut self, worker: &mut Worker, from: usize) -> ToolOutput {
        self.knows_a_queue = true;
        worker.edits_in_results = Some(self.operator_edits);
        ToolOutput::new(self.queue_facts(from).to_string(), text::count(self.state.plan.queue.rows.len(), "step"))
    }

    pub(super) fn check_draft(&self, draft: Proposal) -> ToolOutput {
        let mut queue = Queue::default();
        queue.start_tool = draft.start_gripper.as_deref().or(self.state.cell.tool()).unwrap_or_default().to_owned();
        queue.rows = draft.tasks.into_iter().map(Row::new).collect();
        queue.poses = draft.poses.unwrap_or_default();
        let plan = self.state.plan.of(queue);
        let result = json!({"steps": plan.steps.len(), "seconds": plan.seconds(0..plan.steps.len()).round(), "findings": listed(&plan.findings)});
        ToolOutput::new(result.to_string(), text::count(plan.findings.len(), "finding"))
    }

    /// `from` is the first row to list, counting from 1.
    fn queue_facts(&mut self, from: usize) -> Value {
        let plan = self.state.plan.clone();
        let rows = &plan.queue.rows;
        let has_rows = !rows.is_empty();
        let mut facts = json!({
            "rows": rows.len(),
            "approved": self.state.is_approved(),
            "running": self.state.live_run().is_some(),
            "findings": listed(&plan.findings),
            "poses": plan.poses,
        });
        if has_rows && plan.target.cell.has_tools() {
            facts["start_gripper"] = json!(plan.queue.start_tool);
            facts["end_gripper"] = json!(plan.held_before(plan.steps.len()).tool);
        }
        if plan.scope != Scope::default() {
            facts["note"] = json!(format!("The operator chose to run only {}.", text::count(plan.steps.len(), "step")));
        }
        if plan.queue.is_protocol() {
            facts["parameters"] = json!(plan.queue.written_parameters);
            facts["parameter_values"] = json!(plan.queue.values);
        }
        let (tasks, next) = page(rows, from, |row| json!(row.raw));
        if tasks.len() < rows.len() {
            facts["rows_not_listed"] = json!(rows.len() - tasks.len());
            facts["next_page_from"] = json!(next);
        }
        facts["ids"] = rows.iter().skip(from - 1).take(tasks.len()).map(|row| self.short_id(row.id)).collect();
        facts["tasks"] = tasks.into();
        facts
    }

    fn is_readable_whole(&mut self) -> bool {
        let facts = self.queue_facts(1);
        facts["rows_not_listed"].is_null() && facts.to_string().len() <= MAX_RESULT_BYTES
    }

    /// Sends the supervisor a proposal, or asks it to empty the queue if `proposal` is None.
    pub(super) fn change_queue(&mut self, worker: &mut Worker, proposal: Option<Proposal>) -> Called {
        let queue = self.state.plan.queue.clone();
        let replaces = proposal.as_ref().is_none_or(|proposal| proposal.replace != Some(false));
        let is_at_stake = !queue.rows.is_empty();
        let alters_rows = replaces
            || proposal.as_ref().is_some_and(|it| {
                !it.edits.is_empty()
                    || it.poses.as_ref().is_some_and(|poses| !poses.is_empty())
                    || it.start_gripper.as_ref().is_some_and(|tool| *tool != queue.start_tool)
            });
        self.knows_a_queue = true;
        if replaces && is_at_stake && proposal.is_some() && !self.is_readable_whole() {
            return refuse(
                "The queue is too long for you to read whole, so replacing it could lose rows. Change its rows with edit_tasks, or append to it.",
            );
        }
        let edits_listed_rows =
            proposal.as_ref().is_some_and(|it| !it.edits.is_empty()) && self.edits_in_note == Some(self.operator_edits);
        if alters_rows && is_at_stake && self.edits_read != self.operator_edits && !edits_listed_rows {
            worker.edits_in_results = Some(self.operator_edits);
            let error = "The operator has edited the queue since you last read it, so it is unchanged. Keep their edits, or ask.";
            let result = json!({"error": error, "queue_now": self.queue_facts(1)});
            return Called::Done(failure(&result, "It had not read your edits, so the queue is unchanged."));
        }
        let command = Command::Propose {
            proposal,
            revision: self.state.draft.revision,
            turn: worker.id,
            origin: worker.origin.clone(),
        };
        self.ask_supervisor(LocalTool::ProposeTasks, command)
    }

    /// Tells the model how the queue stands after its proposal.
    pub(super) fn queue_changed(&self) -> ToolOutput {
        let plan = &self.state.plan;
        let mut result = json!({"rows": plan.queue.rows.len(), "approved": false, "findings": listed(&plan.findings)});
        if let Some(refusal @ (Refusal::WrongTool { .. } | Refusal::InDoubt(_))) = &self.state.readiness.against_draft
            && !plan.steps.is_empty()
        {
            result["cannot_run_yet"] = json!(refusal.to_string());
        }
        let warnings = Some(plan.findings.len()).filter(|count| *count > 0).map(|count| text::count(count, "warning"));
        let rows = format!("{} queued", text::count(plan.queue.rows.len(), "step"));
        ToolOutput::new(result.to_string(), text::list([rows].into_iter().chain(warnings)))
    }
}

pub(super) fn faulty_proposal(findings: &[Finding]) -> ToolOutput {
    let errors = text::count(findings.iter().filter(|finding| finding.severity == Severity::Error).count(), "error");
    let error = format!("The proposal has {errors}, so the queue is unchanged.");
    failure(&json!({"error": error, "findings": listed(findings)}), &format!("{errors}, queue unchanged"))
}

pub(super) fn failure(result: &Value, summary: &str) -> ToolOutput {
    ToolOutput { is_error: true, ..ToolOutput::new(result.to_string(), summary) }
}

fn listed(findings: &[Finding]) -> Vec<&Finding> {
    let mut findings: Vec<_> = findings.iter().collect();
    findings.sort_by_key(|finding| finding.severity == Severity::Warning);
    findings.truncate(MOST_FINDINGS_LISTED);
    findings
}
