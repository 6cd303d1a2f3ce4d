//! A call's way through the gate, and what it may wait for: the operator, a server, a run.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::{
    execute::{awaiting_run, run_output},
    worker::{Awaiting, Called, Role, Worker},
};
use crate::{
    engine::{Core, Effect, Prompt, PromptKind},
    runner::{Progress, Refusal},
    store::RunId,
    tools::{Decision, LocalTool, Source, ToolOutput, decide},
};

pub(super) fn refuse(why: impl Into<String>) -> Called {
    Called::Done(ToolOutput::error(why))
}

impl Core {
    /// Puts the worker's first call to the gate as things stand now, whatever the model was offered.
    pub(super) fn call(&mut self, worker: &mut Worker, is_permitted: bool, now: Instant) -> Called {
        let call = worker.calls[0].clone();
        let Some(tool) = self.agent.tools.find(&call.fn_name).cloned() else {
            return refuse(format!("There is no tool {}.", call.fn_name));
        };
        let arguments = match call.fn_arguments {
            Value::Object(arguments) => arguments,
            blank if blank.is_null() || blank == "" => Map::new(),
            _ => return refuse("The arguments are not a complete JSON object."),
        };
        match (decide(&self.situation(&worker.role), &tool), &tool.source) {
            (Decision::Deny(why), _) => refuse(format!("Refused. {why}")),
            (decision, Source::Local(LocalTool::ExecuteQueue)) => self.execute_queue(&decision, now),
            (Decision::Ask(reason), _) if !is_permitted => {
                self.ask_operator(&tool.offered_as, reason, PromptKind::Call(arguments.into()))
            }
            (_, Source::Local(tool)) => self.local_tool(worker, *tool, arguments, now),
            (_, Source::Mcp { server, .. } | Source::Unusable { server, .. }) => {
                let patience = Duration::from_secs(
                    self.settings.mcp.get(server).cloned().unwrap_or_default().timeout_seconds.into(),
                );
                let (server, tool) = (server.clone(), tool.name.clone());
                self.await_effect(|id| Effect::CallServer { id, server, tool, arguments, patience })
            }
        }
    }

    pub(super) fn await_effect(&mut self, effect: impl FnOnce(u64) -> Effect) -> Called {
        let id = self.agent.new_id();
        self.effects.push(effect(id));
        Called::Waits(Awaiting::Tool(id))
    }

    pub(super) fn ask_operator(&mut self, tool: &str, text: String, kind: PromptKind) -> Called {
        Called::Waits(Awaiting::Operator(Prompt { id: self.agent.new_id(), tool: tool.into(), text, kind }))
    }

    fn take_asker(&mut self, is_it: impl Fn(&Prompt) -> bool) -> Option<Worker> {
        self.agent.take_worker(|worker| matches!(&worker.awaiting, Awaiting::Operator(prompt) if is_it(prompt)))
    }

    pub(in crate::engine) fn permit(&mut self, id: u64, allow: bool, now: Instant) {
        let fits = |prompt: &Prompt| prompt.id == id && (!allow || matches!(prompt.kind, PromptKind::Call(_)));
        if let Some(mut worker) = self.take_asker(fits) {
            let called = if allow {
                self.call(&mut worker, true, now)
            } else {
                refuse("The operator did not allow it. Nothing was done.")
            };
            self.carry_on(worker, called, now);
        }
    }

    /// False if the agent has no question open.
    pub(in crate::engine) fn answer_question(&mut self, id: Option<u64>, answer: &str, now: Instant) -> bool {
        let Some(worker) = self
            .take_asker(|prompt| matches!(prompt.kind, PromptKind::Question(_)) && id.is_none_or(|id| id == prompt.id))
        else {
            return false;
        };
        self.carry_on(worker, Called::Done(ToolOutput::new(json!({"answer": answer}).to_string(), answer)), now);
        true
    }

    /// A call that is waiting for the operator falls as soon as the gate would refuse it.
    pub(in crate::engine) fn gate_prompt_again(&mut self, now: Instant) {
        let Some(prompt) = self.agent.prompt() else { return };
        let situation = self.situation(&Role::Talk { has_thought: false });
        if !self.agent.tools.find(&prompt.tool).is_some_and(|tool| decide(&situation, tool).is_offered())
            && let Some(mut worker) = self.take_asker(|_| true)
        {
            let refusal = self.call(&mut worker, false, now);
            self.carry_on(worker, refusal, now);
        }
    }

    pub(in crate::engine) fn tool_done(&mut self, id: u64, output: ToolOutput, now: Instant) {
        if let Some(worker) =
            self.agent.take_worker(|worker| matches!(worker.awaiting, Awaiting::Tool(own) if own == id))
        {
            self.carry_on(worker, Called::Done(output), now);
        }
    }

    /// The operator has tried to start the queue that the agent was asking about.
    pub(in crate::engine) fn answer_queue_prompt(&mut self, started: &Result<RunId, Refusal>, now: Instant) {
        if let Some(worker) = self.take_asker(|prompt| prompt.kind == PromptKind::Queue) {
            self.carry_on(worker, awaiting_run(started), now);
        }
    }

    pub(in crate::engine) fn report_run(&mut self, run: &Progress, now: Instant) {
        if let Some(worker) =
            self.agent.take_worker(|worker| matches!(worker.awaiting, Awaiting::Run(id) if id == run.id))
        {
            self.carry_on(worker, Called::Done(run_output(run)), now);
        }
    }
}
