//! A worker is one model's loop: ask it, run its calls in order, ask again. Talking, thinking and
//! each sub-agent are workers. One that is being advanced is held by value, outside the agent's list.

use std::{collections::VecDeque, time::Instant};

use super::Agent;
use crate::{
    agent::{ChatItem, Conversation, ModelEvent, ModelRequest, Reply, ToolCall, Transcript, system_prompt},
    engine::{Core, Effect, Prompt},
    project::Chain,
    store::{Origin, RunId},
    tools::{Caller, Situation, ToolOutput, decide},
};

const MAX_ROUNDS: u32 = 25;
const MAX_SUBAGENT_ROUNDS: u32 = 8;

pub(super) struct Worker {
    pub id: u64,
    pub role: Role,
    pub origin: Origin,
    pub rounds: u32,
    /// The first has begun; the rest wait their turn.
    pub calls: VecDeque<ToolCall>,
    pub awaiting: Awaiting,
    /// The operator's edits as of a reading of the queue that the model has yet to be sent.
    pub edits_in_results: Option<u64>,
    /// Where in their transcripts its reply, reasoning and call are being shown.
    reply: Option<usize>,
    reasoning: Option<usize>,
    card: Option<usize>,
}

pub(super) enum Role {
    /// It speaks in the chat's own conversation.
    Talk {
        has_thought: bool,
    },
    Think(Conversation),
    Subagent {
        question: usize,
        conversation: Conversation,
    },
}

pub(super) enum Awaiting {
    Model(u64),
    Operator(Prompt),
    Tool(u64),
    Run(RunId),
    Subagents,
}

pub(super) enum Called {
    Done(ToolOutput),
    Waits(Awaiting),
}

impl Worker {
    pub fn talks(&self) -> bool {
        matches!(self.role, Role::Talk { .. })
    }
}

impl Agent {
    fn conversation<'a>(&'a mut self, role: &'a mut Role) -> &'a mut Conversation {
        match role {
            Role::Talk { .. } => &mut self.chat.conversation,
            Role::Think(conversation) | Role::Subagent { conversation, .. } => conversation,
        }
    }

    fn transcript(&mut self, role: &Role) -> &mut Transcript {
        if matches!(role, Role::Talk { .. }) { &mut self.chat.transcript } else { &mut self.thoughts }
    }

    fn finish_call(&mut self, worker: &mut Worker, output: ToolOutput) {
        let call = worker.calls.pop_front().expect("the call that was made");
        self.conversation(&mut worker.role).result(&call, &output);
        if let Some(card) = worker.card.take() {
            self.transcript(&worker.role).finish_call(card, output);
        }
    }
}

impl Core {
    pub(super) fn situation(&self, role: &Role) -> Situation<'_> {
        let (chain, caller) = match role {
            Role::Talk { .. } => (Chain::Talking, Caller::Main),
            Role::Think(_) => (Chain::Thinking, Caller::Main),
            Role::Subagent { .. } => (Chain::Thinking, Caller::Subagent),
        };
        Situation { mode: self.mode, chain, caller, settings: &self.settings, choices: &self.agent.chat.choices }
    }

    pub(super) fn start_worker(&mut self, role: Role, origin: Origin, now: Instant) {
        let worker = Worker {
            id: self.agent.new_id(),
            role,
            origin,
            rounds: 0,
            calls: VecDeque::new(),
            awaiting: Awaiting::Subagents,
            edits_in_results: None,
            reply: None,
            reasoning: None,
            card: None,
        };
        self.ask_model(worker, now);
    }

    fn ask_model(&mut self, mut worker: Worker, now: Instant) {
        let chains = self.settings.chains.clone();
        if worker.talks() {
            self.agent.edits_read = worker.edits_in_results.take().unwrap_or(self.agent.edits_read);
            self.save_chat();
        }
        let is_long = chains.auto_thinking_threshold > 0 && worker.rounds >= chains.auto_thinking_threshold;
        match worker.role {
            Role::Talk { has_thought: false } if is_long && self.agent.is_free_to_think() => {
                return self.start_thinking(worker.origin, now);
            }
            Role::Talk { .. } if worker.rounds == MAX_ROUNDS => {
                return self.finish(
                    worker,
                    Err(format!("The agent was stopped after {MAX_ROUNDS} rounds of tool calls.")),
                    now,
                );
            }
            Role::Think(_) if worker.rounds >= chains.max_thinking_turns => {
                return self.surface("it ran out of turns", now);
            }
            Role::Subagent { .. } if worker.rounds == MAX_SUBAGENT_ROUNDS => {
                return self.finish(worker, Err("It ran out of turns.".into()), now);
            }
            _ => {}
        }
        let (id, messages) = (self.agent.new_id(), self.agent.conversation(&mut worker.role).messages());
        let (situation, target) = (self.situation(&worker.role), &self.desk.plan.target);
        let request = ModelRequest {
            system: system_prompt(&situation, target, &self.agent.instructions),
            messages,
            tools: self
                .agent
                .tools
                .tools
                .iter()
                .filter(|tool| decide(&situation, tool).is_offered())
                .cloned()
                .collect(),
            cell: target.cell.clone(),
        };
        self.effects.push(Effect::AskModel(id, request));
        self.agent.workers.push(Worker {
            rounds: worker.rounds + 1,
            awaiting: Awaiting::Model(id),
            reply: None,
            reasoning: None,
            ..worker
        });
    }

    pub(in crate::engine) fn model_event(&mut self, id: u64, event: ModelEvent, now: Instant) {
        let Some(mut worker) =
            self.agent.take_worker(|worker| matches!(worker.awaiting, Awaiting::Model(own) if own == id))
        else {
            return;
        };
        match event {
            ModelEvent::Text(text) => self.agent.transcript(&worker.role).stream(&mut worker.reply, &text),
            ModelEvent::Reasoning(text) => self.agent.thoughts.stream(&mut worker.reasoning, &text),
            ModelEvent::Retrying(why) => _ = self.agent.transcript(&worker.role).show(ChatItem::Note(why)),
            ModelEvent::Failed(error) => return self.finish(worker, Err(error), now),
            ModelEvent::Done(reply) => return self.take_reply(worker, reply, now),
        }
        self.agent.workers.push(worker);
    }

    fn take_reply(&mut self, mut worker: Worker, reply: Reply, now: Instant) {
        let text = reply.message.content.joined_texts().unwrap_or_default();
        self.agent.chat.tokens += reply.tokens;
        self.journal_thoughts(worker.reasoning.into_iter().chain(worker.reply.filter(|_| !worker.talks())));
        worker.calls = self.agent.conversation(&mut worker.role).reply(reply.message).into();
        if worker.calls.is_empty() {
            return self.finish(worker, Ok(text), now);
        }
        let called = self.begin_call(&mut worker, now);
        self.carry_on(worker, called, now);
    }

    fn begin_call(&mut self, worker: &mut Worker, now: Instant) -> Called {
        let call = &worker.calls[0];
        worker.card = Some(self.agent.transcript(&worker.role).begin_call(&call.fn_name, &call.fn_arguments));
        self.call(worker, false, now)
    }

    /// Takes what came of the first call, and goes on to the next, until one has to wait.
    pub(super) fn carry_on(&mut self, mut worker: Worker, mut called: Called, now: Instant) {
        loop {
            match called {
                Called::Waits(awaiting) => return self.agent.workers.push(Worker { awaiting, ..worker }),
                Called::Done(output) => self.agent.finish_call(&mut worker, output),
            }
            if worker.calls.is_empty() {
                self.agent.conversation(&mut worker.role).close_round();
                return self.ask_model(worker, now);
            }
            called = self.begin_call(&mut worker, now);
        }
    }

    /// `end` is its last words, or its error.
    fn finish(&mut self, worker: Worker, end: Result<String, String>, now: Instant) {
        match (worker.role, end) {
            (Role::Subagent { question, .. }, end) => return self.subagent_reports(question, end, now),
            (Role::Think(_), Ok(conclusion)) => return self.conclude(conclusion, now),
            (Role::Talk { .. }, Ok(_)) => {}
            (role, Err(error)) => {
                self.agent.thinking.take_if(|_| matches!(role, Role::Think(_)));
                self.agent.chat.transcript.show(ChatItem::Error(error));
            }
        }
        self.save_chat();
    }

    /// Every open call gets a result, or the provider would reject the next request.
    pub(super) fn dismiss_workers(&mut self, is_dismissed: impl Fn(&Worker) -> bool, why: &str) {
        while let Some(mut worker) = self.agent.take_worker(&is_dismissed) {
            if let Awaiting::Model(id) | Awaiting::Tool(id) = worker.awaiting {
                self.effects.push(Effect::Abort(id));
            }
            const NOT_RUN: &str = "The call was not run.";
            let mut fate = match worker.awaiting {
                Awaiting::Run(_) => "The run had started; get_cell tells how it ended.",
                Awaiting::Tool(_) => "The call had been sent; its result is not known.",
                _ => NOT_RUN,
            };
            while !worker.calls.is_empty() {
                let output = ToolOutput::error(format!("{why} {}", std::mem::replace(&mut fate, NOT_RUN)));
                self.agent.finish_call(&mut worker, ToolOutput { summary: why.into(), ..output });
            }
            self.agent.conversation(&mut worker.role).close_round();
        }
    }
}
