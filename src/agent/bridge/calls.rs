//! This module passes each tool call through the gate, which allows it, refuses it or asks the operator. It also
//! resumes a call once the operator, the supervisor or an MCP server has answered.

use super::{
    Agent, AgentEffect,
    worker::{Awaiting, Called, Duty, Worker},
};
use crate::{
    cell_kinds::step_kind,
    messages::{Answer, Command, Prompt, PromptKind, Refusal},
    text,
    tools::{Decision, LocalTool, Source, ToolOutput, decide, has_usual_step},
};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

pub(super) fn wrong_arguments(cause: impl std::fmt::Display) -> ToolOutput {
    ToolOutput::error(format!("The arguments are wrong: {cause}."))
}

pub(super) fn refuse(why: impl Into<String>) -> Called {
    Called::Done(ToolOutput::error(why))
}

impl Agent {
    /// Checks the worker's first call against the gate. The gate's present decision counts, even if the tool was
    /// offered to the model earlier.
    pub(super) fn call(&mut self, worker: &mut Worker, now: Instant) -> Called {
        let call = &worker.calls[0];
        let Some(tool) = self.tools.find(&call.tool).cloned() else {
            let cell = &self.state.plan.target.cell;
            let is_step = step_kind(&call.tool, cell).is_some() || has_usual_step(&call.tool, cell);
            let cure = if is_step { " It is a step, which goes in the tasks of propose_tasks." } else { "" };
            return refuse(format!("There is no tool {}.{cure}", call.tool));
        };
        let arguments = match &*call.arguments {
            Value::Object(arguments) => arguments.clone(),
            blank if blank.is_null() || blank == "" => Map::new(),
            _ => return refuse("The arguments are not a complete JSON object."),
        };
        match (decide(&self.situation(&worker.duty), &tool), &tool.source) {
            (Decision::Deny(why), _) => refuse(format!("Refused. {why}")),
            // The supervisor decides whether a run needs the operator.
            (_, Source::Local(LocalTool::ExecuteQueue)) => self.execute_queue(),
            (Decision::Ask(reason), _) if !worker.is_permitted => {
                self.ask_operator(&tool.offered_as, reason, PromptKind::Call(arguments.into()))
            }
            (_, Source::Local(_)) if let Some(fault) = tool.fault_in(&arguments) => {
                Called::Done(wrong_arguments(fault))
            }
            (_, Source::Local(tool)) => self.local_tool(worker, *tool, arguments, now),
            (_, Source::Mcp { server, .. } | Source::Unusable { server, .. }) => {
                let patience = Duration::from_secs(
                    self.state.settings.mcp.get(server).cloned().unwrap_or_default().timeout_seconds.into(),
                );
                let (server, tool) = (server.clone(), tool.name.clone());
                let id = self.new_id();
                self.effects.push(AgentEffect::CallServer { id, server, tool, arguments, patience });
                Called::Waits(Awaiting::Tool(id))
            }
        }
    }

    pub(super) fn ask_operator(&mut self, tool: &str, text: String, kind: PromptKind) -> Called {
        Called::Waits(Awaiting::Operator(Prompt { id: self.new_id(), tool: tool.into(), text, kind }))
    }

    /// Sends a command on behalf of a local tool, whose call then waits for the answer.
    pub(super) fn ask_supervisor(&mut self, tool: LocalTool, command: Command) -> Called {
        let id = self.new_id();
        self.effects.push(AgentEffect::Ask(id, command));
        Called::Waits(Awaiting::Supervisor(id, tool))
    }

    pub(super) fn answered(&mut self, id: u64, result: Result<Answer, Refusal>, now: Instant) {
        let asked = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Supervisor(own, _) if own == id));
        if let Some(mut worker) = asked
            && let Awaiting::Supervisor(_, tool) = worker.awaiting
        {
            let called = match result {
                // The operator changed the queue while the call was on its way, so it is judged again.
                Err(Refusal::OutdatedRevision) => self.call(&mut worker, now),
                result => {
                    // An outside agent's own proposal raises the draft's revision, and that must not count as an unread
                    // edit.
                    self.edits_read += u64::from(self.is_outsider && tool == LocalTool::ProposeTasks && result.is_ok());
                    self.take_answer(&worker, tool, result)
                }
            };
            self.carry_on(worker, called, now);
        }
    }

    /// Makes the calls that were waiting for the draft to be checked, and says whether there were any.
    pub(super) fn resume_after_check(&mut self, now: Instant) -> bool {
        let mut has_resumed = false;
        while !self.state.draft.is_checking
            && let Some(mut worker) = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Check))
        {
            let called = self.call(&mut worker, now);
            self.carry_on(worker, called, now);
            has_resumed = true;
        }
        has_resumed
    }

    pub(super) fn take_asker(&mut self, is_it: impl Fn(&Prompt) -> bool) -> Option<Worker> {
        self.take_worker(|worker| matches!(&worker.awaiting, Awaiting::Operator(prompt) if is_it(prompt)))
    }

    pub(super) fn allow_tool(&mut self, id: u64, allow: bool, now: Instant) {
        let fits = |prompt: &Prompt| {
            prompt.id == id && (!allow || matches!(prompt.kind, PromptKind::Call(_) | PromptKind::Change(_)))
        };
        if let Some(mut worker) = self.take_asker(fits) {
            worker.is_permitted = allow;
            let called = if allow
                && let Awaiting::Operator(Prompt { kind: PromptKind::Change(change), .. }) = &worker.awaiting
            {
                // The card goes away, so the call's summary keeps what was accepted.
                let summary = text::capped(format!("accepted: {}", change.lines.join(" ")), 300);
                Called::Done(ToolOutput::new(json!({"accepted": true}).to_string(), summary))
            } else if allow {
                self.call(&mut worker, now)
            } else {
                refuse("The operator did not allow it. Nothing was done.")
            };
            self.carry_on(worker, called, now);
        }
    }

    /// Answers the agent's open question, or says why its change failed. Returns false if there is no such question.
    pub(super) fn answer_question(&mut self, id: Option<u64>, answer: &str, now: Instant) -> bool {
        if let Some(worker) =
            self.take_asker(|prompt| matches!(prompt.kind, PromptKind::Change(_)) && id == Some(prompt.id))
        {
            self.carry_on(worker, refuse(answer), now);
            return true;
        }
        let Some(worker) = self
            .take_asker(|prompt| matches!(prompt.kind, PromptKind::Question(_)) && id.is_none_or(|id| id == prompt.id))
        else {
            return false;
        };
        self.carry_on(worker, Called::Done(ToolOutput::new(json!({"answer": answer}).to_string(), answer)), now);
        true
    }

    /// Refuses the call that is waiting for the operator, if the gate would no longer offer its tool.
    pub(super) fn gate_prompt_again(&mut self, now: Instant) {
        let Some(prompt) = self.prompt() else { return };
        let situation = self.situation(&Duty::Talk { has_thought: false });
        if !self.tools.find(&prompt.tool).is_some_and(|tool| decide(&situation, tool).is_offered())
            && let Some(mut worker) = self.take_asker(|_| true)
        {
            let refusal = self.call(&mut worker, now);
            self.carry_on(worker, refusal, now);
        }
    }

    pub(super) fn tool_done(&mut self, id: u64, output: ToolOutput, now: Instant) {
        if let Some(worker) = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Tool(own) if own == id)) {
            self.carry_on(worker, Called::Done(output), now);
        }
    }
}
