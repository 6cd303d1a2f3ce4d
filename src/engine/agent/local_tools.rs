//! What the local tools do, once the gate has let a call through.

use std::time::Instant;

use serde_json::{Map, Value, json};

use super::{
    calls::refuse,
    execute::run_facts,
    worker::{Called, Worker},
};
use crate::{
    agent::cell_facts,
    engine::{Core, Effect, PromptKind},
    queue::{Finding, Queue, Row, Scope},
    robot::LinkState,
    runner::{Progress, Refusal},
    steps::Severity,
    text,
    tools::{LocalTool, MAX_RESULT_BYTES, Mode, Proposal, Reading, ToolOutput},
};

const MOST_CHOICES: usize = 12;
const MOST_ROWS_LISTED: usize = 300;
const MOST_FINDINGS_LISTED: usize = 50;

impl Core {
    pub(super) fn local_tool(
        &mut self,
        worker: &mut Worker,
        tool: LocalTool,
        arguments: Map<String, Value>,
        now: Instant,
    ) -> Called {
        let text = |name: &str| arguments.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let mut read = |reading| self.await_effect(|id| Effect::Read(id, reading));
        Called::Done(match tool {
            LocalTool::ListSavedQueues => return read(Reading::Library { name: None }),
            LocalTool::ReadSavedQueue => return read(Reading::Library { name: Some(text("name")) }),
            LocalTool::SearchHistory => {
                return read(Reading::History {
                    search: text("text"),
                    run: arguments.get("run").and_then(Value::as_i64),
                });
            }
            LocalTool::AskSubagents => return self.ask_subagents(worker, arguments.get("questions"), now),
            LocalTool::AskUser if text("question").is_empty() => return refuse("question is missing."),
            LocalTool::AskUser => {
                let choices = arguments.get("choices").and_then(Value::as_array).into_iter().flatten().map(text::plain);
                return self.ask_operator(
                    tool.name(),
                    text("question"),
                    PromptKind::Question(choices.take(MOST_CHOICES).collect()),
                );
            }
            LocalTool::GetCell => self.get_cell(),
            LocalTool::GetCurrentTasks => {
                self.agent.knows_a_queue = true;
                worker.edits_in_results = Some(self.agent.operator_edits);
                ToolOutput::new(self.queue_facts().to_string(), text::count(self.desk.plan.queue.rows.len(), "step"))
            }
            LocalTool::ProposeTasks | LocalTool::CheckDraft => match Proposal::parse(arguments) {
                Ok(draft) if tool == LocalTool::CheckDraft => self.check_draft(draft),
                Ok(proposal) => self.change_queue(worker, Some(proposal)),
                Err(cause) => ToolOutput::error(format!("The arguments are wrong: {cause}.")),
            },
            LocalTool::ClearProposedTasks => self.change_queue(worker, None),
            LocalTool::LoadSkill => self.load_skill(&text("name")),
            LocalTool::EnterPlanMode => {
                self.set_mode(Mode::Plan, now);
                ToolOutput::new(json!({"mode": self.mode.name()}).to_string(), "now in Plan mode")
            }
            LocalTool::ExecuteQueue => unreachable!("it needs the gate's decision, so `call` handles it"),
        })
    }

    fn load_skill(&self, name: &str) -> ToolOutput {
        let is_ticked = !self.agent.chat.choices.unticked_skills.contains(name);
        let text = self
            .agent
            .instructions
            .skills
            .iter()
            .find(|skill| skill.name == name && is_ticked)
            .and_then(|skill| skill.text.clone().ok());
        text.map_or_else(
            || ToolOutput::error(format!("This chat has no skill \"{name}\".")),
            |text| ToolOutput::new(text, name),
        )
    }

    fn check_draft(&self, draft: Proposal) -> ToolOutput {
        if self.runner.is_running() {
            return ToolOutput::error("Drafts are not checked during a run, so that nothing can delay Stop.");
        }
        let mut queue = Queue::default();
        queue.start_tool = draft.start_gripper.as_deref().or(self.runner.cell().tool()).unwrap_or_default().to_owned();
        (queue.rows, queue.poses) = (draft.tasks.into_iter().map(Row::new).collect(), draft.poses.unwrap_or_default());
        let plan = self.desk.plan.of(queue);
        let result = json!({"steps": plan.steps.len(), "seconds": plan.seconds(0..plan.steps.len()).round(), "findings": listed(&plan.findings)});
        ToolOutput::new(result.to_string(), text::count(plan.findings.len(), "finding"))
    }

    fn get_cell(&self) -> ToolOutput {
        let (target, state) = (&self.desk.plan.target, self.runner.cell());
        let mut facts = cell_facts(&target.cell);
        let live = [
            ("link", json!(target.link.name())),
            ("connected", json!(state.link == LinkState::Ready)),
            ("fitted_tool", json!(state.tool())),
            ("joints_deg", json!(state.live_joints())),
            ("doubts", json!(state.ledger.doubts)),
            ("run", json!(self.runner.progress().map(run_facts))),
        ];
        facts.extend(live.map(|(key, value)| (key.to_owned(), value)));
        let tool = match state.tool() {
            _ if !target.cell.has_tools() => text::count(target.cell.declared.len(), "step type"),
            tool => tool.map_or("tool unknown".into(), |tool| format!("{tool} fitted")),
        };
        ToolOutput::new(
            Value::Object(facts).to_string(),
            format!("{tool}, {}", text::count(target.cell.poses.len(), "pose")),
        )
    }

    fn queue_facts(&self) -> Value {
        let plan = &self.desk.plan;
        let rows = &plan.queue.rows;
        let has_rows = !rows.is_empty();
        let mut facts = json!({
            "rows": rows.len(),
            "approved": self.desk.approval.is_some(),
            "running": self.runner.is_running(),
            "start_gripper": has_rows.then_some(&plan.queue.start_tool),
            "end_gripper": has_rows.then(|| &plan.held_before(plan.steps.len()).tool),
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
        facts
    }

    fn is_readable_whole(&self) -> bool {
        self.desk.plan.queue.rows.len() <= MOST_ROWS_LISTED && self.queue_facts().to_string().len() <= MAX_RESULT_BYTES
    }

    /// With no proposal, clears it.
    fn change_queue(&mut self, worker: &mut Worker, proposal: Option<Proposal>) -> ToolOutput {
        let replaces = proposal.as_ref().is_none_or(|proposal| proposal.replace != Some(false));
        let is_at_stake = !self.desk.plan.queue.rows.is_empty() && !self.runner.is_running();
        let alters_rows = replaces
            || proposal.as_ref().is_some_and(|it| {
                it.poses.as_ref().is_some_and(|poses| !poses.is_empty())
                    || it.start_gripper.as_ref().is_some_and(|tool| *tool != self.desk.plan.queue.start_tool)
            });
        self.agent.knows_a_queue = true;
        if replaces && is_at_stake && proposal.is_some() && !self.is_readable_whole() {
            return ToolOutput::error(
                "The queue is too long for you to read whole, so replacing it could lose rows. Append to it, or ask the operator to edit or clear it.",
            );
        }
        if alters_rows && is_at_stake && self.agent.edits_read != self.agent.operator_edits {
            worker.edits_in_results = Some(self.agent.operator_edits);
            let error = "The operator has edited the queue since you last read it, so it is unchanged. Keep their edits, or ask.";
            let result = json!({"error": error, "queue_now": self.queue_facts()});
            return ToolOutput {
                is_error: true,
                ..ToolOutput::new(result.to_string(), "It had not read your edits, so the queue is unchanged.")
            };
        }
        let (turn, origin) = (worker.id, worker.origin.clone());
        let fitted_tool = self.runner.cell().tool().map(str::to_owned);
        let had_scope = self.desk.plan.scope != Scope::default();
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
        let queue = &self.desk.plan.queue;
        let could_repeat = |run: &Progress| {
            run.completed < run.total()
                && run.plan.steps[..run.completed]
                    .first()
                    .is_some_and(|step| queue.position(run.plan.queue.rows[step.row].id).is_some())
        };
        if !self.runner.progress().is_some_and(could_repeat) {
            self.runner.forget_last_run();
        }
        if had_scope && self.desk.plan.scope == Scope::default() && !queue.rows.is_empty() {
            self.notice =
                Some("The agent changed the queue, so all of it would run now, not the part you chose.".into());
        }

        let plan = &self.desk.plan;
        let mut result = json!({"rows": plan.queue.rows.len(), "approved": false, "findings": listed(&plan.findings)});
        if let Err(refusal @ (Refusal::WrongTool { .. } | Refusal::InDoubt(_))) = self.runner.cell().admits(plan, true)
            && !plan.steps.is_empty()
        {
            result["cannot_run_yet"] = json!(refusal.to_string());
        }
        let warnings = Some(plan.findings.len()).filter(|count| *count > 0).map(|count| text::count(count, "warning"));
        let rows = format!("{} queued", text::count(plan.queue.rows.len(), "step"));
        ToolOutput::new(result.to_string(), text::list([rows].into_iter().chain(warnings)))
    }
}

fn listed(findings: &[Finding]) -> Vec<&Finding> {
    let mut findings: Vec<_> = findings.iter().collect();
    findings.sort_by_key(|finding| finding.severity == Severity::Warning);
    findings.truncate(MOST_FINDINGS_LISTED);
    findings
}
