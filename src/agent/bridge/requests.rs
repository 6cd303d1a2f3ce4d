//! This module handles what the operator types: a request that begins a turn, an answer, or a chat command.

use std::time::Instant;

use super::{
    Agent,
    worker::{Duty, Worker},
};
use crate::{
    chat::{COMMANDS, ChatCommand, ChatItem, Transcript, wants_thinking},
    messages::{Origin, Refusal},
    project::Chain,
};

impl Agent {
    pub(super) fn say(&mut self, text: &str, now: Instant) -> Result<(), Refusal> {
        match ChatCommand::parse(text) {
            Some(Ok(command)) => self.chat_command(command, now)?,
            Some(Err(unknown)) => self.note(unknown.to_string()),
            None if text.trim().is_empty() => return Err(Refusal::EmptyRequest),
            None if self.answer_question(None, text.trim(), now) => {}
            None => self.request(text.trim(), "", now)?,
        }
        Ok(())
    }

    /// Begins a turn. `attachment` goes to the model with the request, but is not shown in the chat.
    pub(super) fn request(&mut self, text: &str, attachment: &str, now: Instant) -> Result<(), Refusal> {
        if self.is_talking() {
            return Err(Refusal::AgentBusy);
        }

        self.chat.transcript.show(ChatItem::Request(text.to_owned()));
        let duty = Duty::Talk { has_thought: false };
        let note = format!("{}\n{}[From the operator]", self.state_note(&duty, now), self.examples(&duty, text));
        self.chat.conversation.request(&note, format!("{text}\n\n{attachment}").trim_end());
        let thinks = std::mem::take(&mut self.thinks_next)
            || self.state.settings.chains.default_mode == Chain::Thinking
            || wants_thinking(text);
        if !self.is_busy() {
            self.thoughts = Transcript::default();
        }
        let origin = self.origin(text);
        if thinks && self.is_free_to_think() {
            self.start_thinking(origin, now)
        } else {
            self.start_worker(Duty::Talk { has_thought: false }, origin, now)
        }
        Ok(())
    }

    fn origin(&self, request: &str) -> Origin {
        Origin { proposed_by: format!("the agent ({})", self.model.name()), request: Some(request.to_owned()) }
    }

    /// Asks the model again after its error. Calls that had run are not run again.
    pub(super) fn retry_turn(&mut self, now: Instant) {
        let items = self.chat.transcript.items.clone();
        let request =
            items.iter().rev().find_map(|item| if let ChatItem::Request(text) = &**item { Some(text) } else { None });
        let has_failed = items.last().is_some_and(|item| matches!(**item, ChatItem::Error(_)));
        if let Some(request) = request.filter(|_| has_failed && !self.is_talking()) {
            self.note("Trying again.");
            self.start_worker(Duty::Talk { has_thought: true }, self.origin(request), now);
        }
    }

    /// Ends the agent's turn, in both the talking chain and the thinking chain.
    pub(super) fn end_turn(&mut self, why: &str) {
        if self.is_busy() {
            self.discard_thinking(why);
            self.dismiss_workers(Worker::talks, why);
            self.note(why);
            self.save_chat();
        }
    }

    fn chat_command(&mut self, command: ChatCommand, now: Instant) -> Result<(), Refusal> {
        let (transcript, is_thinking) = (&mut self.chat.transcript, self.thinking.is_some());
        match command {
            // The supervisor carries out these two commands itself.
            // It passes on `Mode` only if the mode does not change.
            ChatCommand::New => {}
            ChatCommand::Mode(_) => self.note(self.state.mode.explained()),

            ChatCommand::Tools => _ = transcript.show(ChatItem::Tools),
            ChatCommand::Help => {
                let lines: String = COMMANDS.iter().map(|(name, help)| format!("\n- `/{name}` {help}")).collect();
                transcript.show(ChatItem::Reply(format!("Commands begin with / or a colon.\n{lines}")));
            }
            ChatCommand::Think(_) if self.model.is_offline() => {
                self.note("The offline planner does not think. Set up a model under Settings.")
            }
            ChatCommand::Think(_) if is_thinking => {
                self.note("The agent is thinking already. /talk or /stop ends that.")
            }
            ChatCommand::Think(request) => {
                self.thinks_next = true;
                match request {
                    Some(request) => self.request(&request, "", now)?,
                    None => self.note("The next request will be thought through first."),
                }
            }
            ChatCommand::Talk if is_thinking => self.end_thinking_early("the operator asked for it", now),
            ChatCommand::Talk => {
                self.thinks_next = false;
                self.note("The agent is not thinking, so it has nothing to present.");
            }
            ChatCommand::Status => self.note(self.status(now)),
            ChatCommand::Stop => {
                self.discard_thinking("The operator discarded the thinking.");
                let done = if is_thinking { "The thinking is discarded." } else { "The agent is not thinking." };
                let robot = " The robot is still running: /stop does not stop it. Press Stop or Esc for that.";
                self.note(format!("{done}{}", if self.state.live_run().is_some() { robot } else { "" }));
            }
        }
        Ok(())
    }
}
