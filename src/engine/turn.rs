//! The agent's turn: ask the model, put each of its calls to the gate and run it, ask again.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde_json::{Map, Value};

use super::{Core, Effect, Prompt, local_tools};
use crate::{
    agent::{ChatItem, ModelEvent, ModelRequest, ToolCall, system_prompt},
    runner::{Progress, Refusal},
    store::{Origin, RunId},
    tools::{Decision, LocalTool, Source, ToolOutput, decide},
};

const MAX_ROUNDS: usize = 25;

pub(super) struct Turn {
    pub id: u64,
    pub origin: Origin,
    rounds: usize,
    /// The first has begun; the rest wait their turn.
    calls: VecDeque<ToolCall>,
    awaiting: Awaiting,
}

pub(super) enum Awaiting {
    Model(u64),
    Operator(Prompt),
    Tool(u64),
    Run(RunId),
}

pub(super) enum Called {
    Done(ToolOutput),
    Waits(Awaiting),
}

impl Turn {
    pub fn prompt(&self) -> Option<&Prompt> {
        if let Awaiting::Operator(prompt) = &self.awaiting { Some(prompt) } else { None }
    }
}

impl Core {
    pub(super) fn new_id(&mut self) -> u64 {
        self.ids_made += 1;
        self.ids_made
    }

    fn awaiting(&self) -> Option<&Awaiting> {
        self.turn.as_ref().map(|turn| &turn.awaiting)
    }

    pub(super) fn say(&mut self, text: &str) -> Result<(), &'static str> {
        if self.turn.is_some() {
            return Err("The agent is still working on the last request.");
        }
        if text.trim().is_empty() {
            return Err("The request is empty.");
        }
        self.chat.request(text.trim());
        let origin =
            Origin { proposed_by: format!("the agent ({})", self.model_name), request: Some(text.trim().into()) };
        self.turn =
            Some(Turn { id: self.new_id(), origin, rounds: 0, calls: VecDeque::new(), awaiting: Awaiting::Model(0) });
        self.ask_model();
        Ok(())
    }

    fn ask_model(&mut self) {
        let id = self.new_id();
        let Some(turn) = &mut self.turn else { return };
        if turn.rounds == MAX_ROUNDS {
            return self.fail_turn(format!("The agent was stopped after {MAX_ROUNDS} rounds of tool calls."));
        }
        (turn.rounds, turn.awaiting) = (turn.rounds + 1, Awaiting::Model(id));
        let target = &self.desk.plan.target;
        let offered = self.tools.tools.iter().filter(|tool| decide(self.mode, tool, &self.settings).is_offered());
        let request = ModelRequest {
            system: system_prompt(self.mode, target),
            messages: self.chat.messages(),
            tools: offered.cloned().collect(),
            cell: target.cell.clone(),
        };
        self.effects.push(Effect::AskModel(id, request));
    }

    fn fail_turn(&mut self, error: String) {
        self.turn = None;
        self.chat.show(ChatItem::Error(error));
    }

    /// Every open call gets a result, or the provider would reject the next request.
    pub(super) fn end_turn(&mut self, why: &str) {
        let Some(turn) = self.turn.take() else { return };
        self.effects.push(Effect::AbortAgentWork);
        let first = match turn.awaiting {
            Awaiting::Run(_) => "The run had started; get_cell tells how it ended.",
            Awaiting::Tool(_) => "The call had been sent; its result is not known.",
            _ => "The call was not run.",
        };
        for (index, call) in turn.calls.iter().enumerate() {
            let fate = if index == 0 { first } else { "The call was not run." };
            self.chat
                .finish_call(call, ToolOutput { summary: why.into(), ..ToolOutput::error(format!("{why} {fate}")) });
        }
        self.chat.close_round();
        self.chat.show(ChatItem::Note(why.into()));
    }

    pub(super) fn model_event(&mut self, id: u64, event: ModelEvent, now: Instant) {
        let Some(turn) = self.turn.as_mut().filter(|turn| matches!(turn.awaiting, Awaiting::Model(own) if own == id))
        else {
            return;
        };
        match event {
            ModelEvent::Text(text) => self.chat.stream(&text),
            ModelEvent::Retrying(why) => self.chat.show(ChatItem::Note(why)),
            ModelEvent::Failed(error) => self.fail_turn(error),
            ModelEvent::Done(reply) => {
                turn.calls = self.chat.reply(reply).into();
                let Some(first) = turn.calls.front() else { return self.turn = None };
                self.chat.begin_call(first);
                let called = self.call(false, now);
                self.carry_on(called, now);
            }
        }
    }

    /// Takes what came of the first call, and goes on to the next, until one has to wait.
    fn carry_on(&mut self, mut called: Called, now: Instant) {
        while let Some(turn) = &mut self.turn {
            match called {
                Called::Waits(awaiting) => return turn.awaiting = awaiting,
                Called::Done(output) => {
                    self.chat.finish_call(&turn.calls.pop_front().expect("the call that was made"), output)
                }
            }
            let Some(next) = turn.calls.front() else {
                self.chat.close_round();
                return self.ask_model();
            };
            self.chat.begin_call(next);
            called = self.call(false, now);
        }
    }

    /// Puts the first call to the gate as things stand now, whatever the model was offered.
    fn call(&mut self, is_permitted: bool, now: Instant) -> Called {
        let refuse = |why: String| Called::Done(ToolOutput::error(why));
        let call = self.turn.as_ref().and_then(|turn| turn.calls.front()).expect("a call is due").clone();
        let Some(tool) = self.tools.find(&call.fn_name).cloned() else {
            return refuse(format!("There is no tool {}.", call.fn_name));
        };
        let arguments = match call.fn_arguments {
            Value::Object(arguments) => arguments,
            blank if blank.is_null() || blank == "" => Map::new(),
            _ => return refuse("The arguments are not a complete JSON object.".into()),
        };
        match (decide(self.mode, &tool, &self.settings), &tool.source) {
            (Decision::Deny(why), _) => refuse(format!("Refused. {why}")),
            (decision, Source::Local(LocalTool::ExecuteQueue)) => self.execute_queue(&decision, now),
            (Decision::Ask(reason), _) if !is_permitted => self.ask_operator(&tool.offered_as, arguments, reason),
            (_, Source::Local(tool)) => self.local_tool(*tool, arguments),
            (_, Source::Mcp { server, .. } | Source::Unusable { server, .. }) => {
                let id = self.new_id();
                let patience = self.settings.mcp.get(server).cloned().unwrap_or_default().timeout_seconds;
                let (server, tool, patience) =
                    (server.clone(), tool.name.clone(), Duration::from_secs(patience.into()));
                self.effects.push(Effect::CallServer { id, server, tool, arguments, patience });
                Called::Waits(Awaiting::Tool(id))
            }
        }
    }

    pub(super) fn ask_operator(&mut self, tool: &str, arguments: Map<String, Value>, reason: String) -> Called {
        let is_for_queue = tool == LocalTool::ExecuteQueue.name();
        let prompt = Prompt { id: self.new_id(), tool: tool.into(), arguments: arguments.into(), reason, is_for_queue };
        Called::Waits(Awaiting::Operator(prompt))
    }

    pub(super) fn permit(&mut self, id: u64, allow: bool, now: Instant) {
        let Some(prompt) = self.turn.as_ref().and_then(Turn::prompt).filter(|prompt| prompt.id == id) else { return };
        let called = match (allow, prompt.is_for_queue) {
            (true, true) => return,
            (true, false) => self.call(true, now),
            (false, _) => Called::Done(ToolOutput::error("The operator did not allow it. Nothing was done.")),
        };
        self.carry_on(called, now);
    }

    /// A call that is waiting for the operator falls as soon as the gate would refuse it.
    pub(super) fn gate_prompt_again(&mut self, now: Instant) {
        let Some(prompt) = self.turn.as_ref().and_then(Turn::prompt) else { return };
        if !self.tools.find(&prompt.tool).is_some_and(|tool| decide(self.mode, tool, &self.settings).is_offered()) {
            let refusal = self.call(false, now);
            self.carry_on(refusal, now);
        }
    }

    pub(super) fn tool_done(&mut self, id: u64, output: ToolOutput, now: Instant) {
        if matches!(self.awaiting(), Some(Awaiting::Tool(own)) if *own == id) {
            self.carry_on(Called::Done(output), now);
        }
    }

    /// The operator has tried to start the queue that the agent was asking about.
    pub(super) fn answer_queue_prompt(&mut self, started: &Result<RunId, Refusal>, now: Instant) {
        if matches!(self.awaiting(), Some(Awaiting::Operator(prompt)) if prompt.is_for_queue) {
            self.carry_on(local_tools::awaiting_run(started), now);
        }
    }

    pub(super) fn report_run(&mut self, run: &Progress, now: Instant) {
        if matches!(self.awaiting(), Some(Awaiting::Run(id)) if *id == run.id) {
            self.carry_on(Called::Done(local_tools::run_output(run)), now);
        }
    }
}
