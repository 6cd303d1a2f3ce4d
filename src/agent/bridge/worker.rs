//! A worker is one loop with the model: it asks the model, runs the model's calls in order, and asks again. The talking
//! chain, the thinking chain and each sub-agent are workers. While a worker is being advanced, it is taken out of the
//! agent's list and held by value.

use super::{Agent, AgentEffect};
use crate::{
    agent::{ModelEvent, ModelRequest, Reply, system_prompt, unspoken::warning_on_last_turn},
    chat::{ChatItem, Conversation, OpenCall, Transcript},
    messages::{Origin, Prompt, PromptKind},
    project::Chain,
    queue::RunId,
    tools::{Caller, LocalTool, Situation, ToolOutput, decide, listed_tools},
};
use std::{collections::VecDeque, time::Instant};

const MAX_ROUNDS: u32 = 25;
const MAX_SUBAGENT_ROUNDS: u32 = 8;
/// A small model can try the same faulty call for minutes on end.
const MAX_FAILED_ROUNDS: usize = 4;

pub(super) struct Worker {
    pub id: u64,
    pub duty: Duty,
    pub origin: Origin,
    pub rounds: u32,
    /// The calls in the model's last reply. The first has begun, and the rest wait their turn.
    pub calls: VecDeque<OpenCall>,
    pub awaiting: Awaiting,
    /// Whether the operator has allowed the call that has begun.
    pub is_permitted: bool,
    /// The calls and errors of the round so far, or None if one of its calls has succeeded.
    round_errors: Option<String>,
    /// The same for each of the latest rounds in which every call failed.
    failed_rounds: Vec<String>,
    /// The model has this worker's request, and has not begun its reply.
    pub is_being_read: bool,
    /// The count of the operator's edits when a call last read the queue, until that result is sent to the model.
    pub edits_in_results: Option<u64>,
    /// The positions in the transcripts at which the worker's reply, reasoning and call are being shown.
    reply: Option<usize>,
    reasoning: Option<usize>,
    card: Option<usize>,
}

pub(super) enum Duty {
    /// The worker speaks in the chat's own conversation.
    Talk {
        has_thought: bool,
    },
    Think(Conversation),
    Subagent {
        question: usize,
        conversation: Conversation,
    },
    /// The worker makes one call for an outside agent, and never asks a model.
    Outside {
        call: u64,
    },
}

pub(super) enum Awaiting {
    Model(u64),
    Operator(Prompt),
    Tool(u64),
    /// The worker has sent the supervisor a command for this tool.
    Supervisor(u64, LocalTool),
    /// The worker needs the draft's plan, which is being checked.
    Check,
    Run(RunId),
    Subagents,
}

pub(super) enum Called {
    Done(ToolOutput),
    Waits(Awaiting),
}

impl Worker {
    /// Takes note of the round that has just ended, and says whether another would be in vain.
    fn is_stuck(&mut self) -> bool {
        let Some(errors) = self.round_errors.take() else {
            self.failed_rounds.clear();
            return false;
        };
        let is_repeated = self.failed_rounds.contains(&errors);
        self.failed_rounds.push(errors);
        is_repeated || self.failed_rounds.len() >= MAX_FAILED_ROUNDS
    }

    pub fn talks(&self) -> bool {
        matches!(self.duty, Duty::Talk { .. })
    }
}

impl Agent {
    fn conversation<'a>(&'a mut self, duty: &'a mut Duty) -> &'a mut Conversation {
        match duty {
            Duty::Talk { .. } | Duty::Outside { .. } => &mut self.chat.conversation,
            Duty::Think(conversation) | Duty::Subagent { conversation, .. } => conversation,
        }
    }

    fn transcript(&mut self, duty: &Duty) -> &mut Transcript {
        if matches!(duty, Duty::Talk { .. }) { &mut self.chat.transcript } else { &mut self.thoughts }
    }

    fn finish_call(&mut self, worker: &mut Worker, output: ToolOutput) {
        let call = worker.calls.pop_front().expect("the call that was made");
        self.conversation(&mut worker.duty).result(&call, &output);
        let earlier = worker.round_errors.take().filter(|_| output.is_error);
        worker.round_errors = earlier.map(|errors| format!("{errors}{} {} {}", call.tool, call.arguments, output.text));
        if let Some(card) = worker.card.take() {
            self.transcript(&worker.duty).finish_call(card, output);
        }
    }

    pub(super) fn situation(&self, duty: &Duty) -> Situation<'_> {
        let (chain, caller) = match duty {
            Duty::Talk { .. } => (Chain::Talking, Caller::Main),
            Duty::Think(_) => (Chain::Thinking, Caller::Main),
            Duty::Outside { .. } => (Chain::Talking, Caller::Outside),
            Duty::Subagent { .. } => (Chain::Thinking, Caller::Subagent),
        };
        Situation { mode: self.state.mode, chain, caller, settings: &self.state.settings, choices: &self.chat.choices }
    }

    pub(super) fn start_worker(&mut self, duty: Duty, origin: Origin, now: Instant) {
        let worker = self.new_worker(duty, origin);
        self.ask_model(worker, now);
    }

    pub(super) fn new_worker(&mut self, duty: Duty, origin: Origin) -> Worker {
        Worker {
            id: self.new_id(),
            duty,
            origin,
            rounds: 0,
            calls: VecDeque::new(),
            awaiting: Awaiting::Subagents,
            is_permitted: false,
            round_errors: None,
            failed_rounds: Vec::new(),
            is_being_read: false,
            edits_in_results: None,
            reply: None,
            reasoning: None,
            card: None,
        }
    }

    fn ask_model(&mut self, mut worker: Worker, now: Instant) {
        let chains = self.state.settings.chains.clone();
        if worker.talks() {
            self.edits_read = worker.edits_in_results.take().unwrap_or(self.edits_read);
            self.save_chat();
        }
        let is_long = chains.auto_thinking_threshold > 0 && worker.rounds >= chains.auto_thinking_threshold;
        match worker.duty {
            Duty::Talk { has_thought: false } if is_long && self.is_free_to_think() => {
                return self.start_thinking(worker.origin, now);
            }
            Duty::Talk { .. } if worker.rounds == MAX_ROUNDS => {
                return self.finish(
                    worker,
                    Err(format!("The agent was stopped after {MAX_ROUNDS} rounds of tool calls.")),
                    now,
                );
            }
            Duty::Think(_) if worker.rounds >= chains.max_thinking_turns => {
                return self.end_thinking_early("it ran out of turns", now);
            }
            Duty::Subagent { .. } if worker.rounds == MAX_SUBAGENT_ROUNDS => {
                return self.finish(worker, Err("It ran out of turns.".into()), now);
            }
            _ => {}
        }
        let (id, messages) = (self.new_id(), self.conversation(&mut worker.duty).messages());
        let (situation, mut target) = (self.situation(&worker.duty), self.state.plan.target.clone());
        // The prompt and the tools name the library's protocols, which the project may have withheld.
        if !self.may_read(&Duty::Talk { has_thought: false }, LocalTool::ListProtocols) {
            target.library = Default::default();
        }
        let request = ModelRequest {
            system: system_prompt(&target, &self.instructions, &self.chat.choices),
            listed: listed_tools(&self.tools, &situation, &target),
            messages,
            tools: self.tools.tools.iter().filter(|tool| decide(&situation, tool).is_offered()).cloned().collect(),
            cell: target.cell.clone(),
        };
        self.effects.push(AgentEffect::AskModel(id, request));
        self.workers.push(Worker {
            rounds: worker.rounds + 1,
            is_being_read: true,
            awaiting: Awaiting::Model(id),
            reply: None,
            reasoning: None,
            ..worker
        });
    }

    pub(super) fn model_event(&mut self, id: u64, event: ModelEvent, now: Instant) {
        let Some(mut worker) = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Model(own) if own == id))
        else {
            return;
        };
        worker.is_being_read = matches!(event, ModelEvent::Retrying(_));
        match event {
            ModelEvent::Began => {}
            ModelEvent::Text(text) => self.transcript(&worker.duty).stream(&mut worker.reply, &text),
            ModelEvent::Reasoning(text) => self.thoughts.stream(&mut worker.reasoning, &text),
            ModelEvent::Retrying(why) => {
                // The next try begins its reply anew, below the note.
                worker.reply = None;
                worker.reasoning = None;
                self.transcript(&worker.duty).show(ChatItem::Note(why));
            }
            ModelEvent::Failed(error) => return self.finish(worker, Err(error), now),
            ModelEvent::Done(reply) => return self.take_reply(worker, reply, now),
        }
        self.workers.push(worker);
    }

    fn take_reply(&mut self, mut worker: Worker, reply: Reply, now: Instant) {
        let text = reply.message.content.joined_texts().unwrap_or_default();
        self.chat.tokens += reply.tokens;
        self.journal_thoughts(worker.reasoning.into_iter().chain(worker.reply.filter(|_| !worker.talks())));
        worker.calls = self.conversation(&mut worker.duty).reply(reply.message).into();
        if worker.calls.is_empty() {
            return self.finish(worker, Ok(text), now);
        }
        worker.round_errors = Some(String::new());
        let called = self.begin_call(&mut worker, now);
        self.carry_on(worker, called, now);
    }

    fn begin_call(&mut self, worker: &mut Worker, now: Instant) -> Called {
        worker.card = Some(self.transcript(&worker.duty).begin_call(&worker.calls[0]));
        worker.is_permitted = false;
        self.call(worker, now)
    }

    /// Takes the outcome of the first call, and makes the next calls until one has to wait.
    pub(super) fn carry_on(&mut self, mut worker: Worker, mut called: Called, now: Instant) {
        loop {
            match called {
                Called::Waits(awaiting) => {
                    // The operator may approve the queue without ever answering.
                    if worker.talks() && matches!(awaiting, Awaiting::Operator(_)) {
                        self.warn_of_unspoken();
                    }
                    return self.workers.push(Worker { awaiting, ..worker });
                }
                Called::Done(output) if let Duty::Outside { call } = worker.duty => {
                    return self.return_to_outsider(&worker, call, output);
                }
                Called::Done(output) => self.finish_call(&mut worker, output),
            }
            if worker.calls.is_empty() {
                self.conversation(&mut worker.duty).close_round();
                if worker.is_stuck() {
                    return self.finish(
                        worker,
                        Err("The model's calls kept failing, so its turn was ended. Try other words.".into()),
                        now,
                    );
                }
                return self.ask_model(worker, now);
            }
            called = self.begin_call(&mut worker, now);
        }
    }

    /// Compares the turn's proposals with the operator's words. The offline planner only copies from those.
    pub(super) fn warn_of_unspoken(&mut self) {
        let transcript = &mut self.chat.transcript;
        if !self.model.is_offline()
            && let Some(warning) = warning_on_last_turn(&transcript.items, &self.state.plan.target)
        {
            transcript.show(ChatItem::Warning(warning));
        }
    }

    /// Ends a worker. `end` is its last reply, or its error.
    fn finish(&mut self, worker: Worker, end: Result<String, String>, now: Instant) {
        if worker.talks() {
            self.warn_of_unspoken();
        }
        match (worker.duty, end) {
            (Duty::Subagent { question, .. }, end) => return self.subagent_reports(question, end, now),
            (Duty::Think(_), Ok(conclusion)) => return self.conclude(conclusion, now),
            (Duty::Talk { .. } | Duty::Outside { .. }, Ok(_)) => {}
            (duty, Err(error)) => {
                self.thinking.take_if(|_| matches!(duty, Duty::Think(_)));
                self.chat.transcript.show(ChatItem::Error(error));
            }
        }
        self.save_chat();
    }

    /// Ends the chosen workers. Every open call gets a result, or the provider would reject the next request.
    pub(super) fn dismiss_workers(&mut self, is_dismissed: impl Fn(&Worker) -> bool, why: &str) {
        while let Some(mut worker) = self.take_worker(&is_dismissed) {
            if let Awaiting::Model(id) | Awaiting::Tool(id) = worker.awaiting {
                self.effects.push(AgentEffect::Abort(id));
            }
            const NOT_RUN: &str = "The call was not run.";
            let mut fate = match worker.awaiting {
                Awaiting::Run(_) => "The run had started; get_cell tells how it ended.",
                Awaiting::Tool(_) | Awaiting::Supervisor(..) => "The call had been sent; its result is not known.",
                Awaiting::Operator(Prompt { kind: PromptKind::Change(_), .. }) => {
                    "The change is made only if the operator had accepted it."
                }
                _ => NOT_RUN,
            };
            while !worker.calls.is_empty() {
                let output = ToolOutput::error(format!("{why} {}", std::mem::replace(&mut fate, NOT_RUN)));
                self.finish_call(&mut worker, ToolOutput { summary: why.into(), ..output });
            }
            self.conversation(&mut worker.duty).close_round();
        }
    }
}
