//! The agent's side of the engine: the chat, and the workers that talk, think and answer in it.

mod calls;
mod chats;
mod execute;
mod local_tools;
mod thinking;
mod worker;

use std::{sync::Arc, time::Instant};

pub use thinking::ThinkingStatus;
use thinking::{Conclusion, Thinking};
use worker::{Awaiting, Role, Worker};

use super::{Core, Prompt};
use crate::{
    agent::{COMMANDS, Chat, ChatCommand, ChatItem, Model, Transcript, wants_thinking},
    project::{Chain, Instructions},
    store::{ChatId, Origin},
    tools::Registry,
};

pub struct Agent {
    pub chat: Chat,
    pub tools: Arc<Registry>,
    pub instructions: Arc<Instructions>,
    model_name: String,
    /// The offline planner cannot.
    can_think: bool,
    /// What the Thinking pane shows.
    pub thoughts: Transcript,
    workers: Vec<Worker>,
    thinking: Option<Thinking>,
    /// Waits for the talking chain to be free.
    conclusion: Option<Conclusion>,
    thinks_next: bool,
    /// The operator's edits to the queue so far, and how many of them the agent has read.
    pub operator_edits: u64,
    edits_read: u64,
    /// The model has read or proposed one in this chat.
    pub knows_a_queue: bool,
    next_chat: ChatId,
    ids_made: u64,
}

impl Agent {
    pub fn new(
        tools: Registry,
        instructions: Instructions,
        model: &Model,
        last_chat: Option<Chat>,
        next_chat: ChatId,
    ) -> Self {
        Self {
            knows_a_queue: last_chat.is_some(),
            chat: last_chat.unwrap_or_else(|| Chat::new(next_chat)),
            tools: Arc::new(tools),
            instructions: Arc::new(instructions),
            model_name: model.name().to_owned(),
            can_think: !model.is_offline(),
            thoughts: Transcript::default(),
            workers: Vec::new(),
            thinking: None,
            conclusion: None,
            thinks_next: false,
            operator_edits: 0,
            edits_read: 0,
            next_chat: next_chat + 1,
            ids_made: 0,
        }
    }

    pub fn use_model(&mut self, model: &Model) {
        (self.model_name, self.can_think) = (model.name().to_owned(), !model.is_offline());
    }

    fn new_id(&mut self) -> u64 {
        self.ids_made += 1;
        self.ids_made
    }

    fn take_worker(&mut self, is_it: impl Fn(&Worker) -> bool) -> Option<Worker> {
        self.workers.iter().position(is_it).map(|index| self.workers.remove(index))
    }

    pub fn is_busy(&self) -> bool {
        !self.workers.is_empty() || self.conclusion.is_some()
    }

    pub fn is_talking(&self) -> bool {
        self.workers.iter().any(Worker::talks)
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        self.workers
            .iter()
            .find_map(|worker| if let Awaiting::Operator(prompt) = &worker.awaiting { Some(prompt) } else { None })
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.chat.transcript.show(ChatItem::Note(text.into()));
    }

    fn origin(&self, request: &str) -> Origin {
        Origin { proposed_by: format!("the agent ({})", self.model_name), request: Some(request.to_owned()) }
    }
}

impl Core {
    pub(super) fn say(&mut self, text: &str, now: Instant) -> Result<(), String> {
        match ChatCommand::parse(text) {
            Some(Ok(command)) => self.chat_command(command, now)?,
            Some(Err(unknown)) => self.agent.note(unknown),
            None if text.trim().is_empty() => return Err("The request is empty.".into()),
            None if self.answer_question(None, text.trim(), now) => {}
            None => self.request(text.trim(), "", now)?,
        }
        Ok(())
    }

    /// `attachment` goes to the model with the request, and is not shown.
    pub(super) fn request(&mut self, text: &str, attachment: &str, now: Instant) -> Result<(), String> {
        if self.agent.is_talking() {
            return Err("The agent is still working on the last request.".into());
        }
        let agent = &mut self.agent;
        agent.chat.transcript.show(ChatItem::Request(text.to_owned()));
        agent.chat.conversation.request(format!("{text}\n\n{attachment}").trim_end());
        let thinks = std::mem::take(&mut agent.thinks_next)
            || self.settings.chains.default_mode == Chain::Thinking
            || wants_thinking(text);
        if !agent.is_busy() {
            agent.thoughts = Transcript::default();
        }
        let origin = agent.origin(text);
        if thinks && agent.is_free_to_think() {
            self.start_thinking(origin, now)
        } else {
            self.start_worker(Role::Talk { has_thought: false }, origin, now)
        }
        Ok(())
    }

    /// Asks the model again after its error. Calls that had run are not run again.
    pub(super) fn retry_turn(&mut self, now: Instant) {
        let items = self.agent.chat.transcript.items.clone();
        let request =
            items.iter().rev().find_map(|item| if let ChatItem::Request(text) = &**item { Some(text) } else { None });
        let has_failed = items.last().is_some_and(|item| matches!(**item, ChatItem::Error(_)));
        if let Some(request) = request.filter(|_| has_failed && !self.agent.is_talking()) {
            self.agent.note("Trying again.");
            self.start_worker(Role::Talk { has_thought: true }, self.agent.origin(request), now);
        }
    }

    /// Talking and thinking alike.
    pub(super) fn end_turn(&mut self, why: &str) {
        if self.agent.is_busy() {
            self.discard_thinking(why);
            self.dismiss_workers(Worker::talks, why);
            self.agent.note(why);
            self.save_chat();
        }
    }

    fn chat_command(&mut self, command: ChatCommand, now: Instant) -> Result<(), String> {
        let (transcript, is_thinking) = (&mut self.agent.chat.transcript, self.agent.thinking.is_some());
        match command {
            ChatCommand::Mode(Some(mode)) if mode != self.mode => self.set_mode(mode, now),
            ChatCommand::Mode(_) => self.agent.note(self.mode.explained()),
            ChatCommand::New => self.open_chat(None),
            ChatCommand::Tools => _ = transcript.show(ChatItem::Tools),
            ChatCommand::Help => {
                let lines: String = COMMANDS.iter().map(|(name, help)| format!("\n- `/{name}` {help}")).collect();
                transcript.show(ChatItem::Reply(format!("Commands begin with / or a colon.\n{lines}")));
            }
            ChatCommand::Think(_) if !self.agent.can_think => {
                self.agent.note("The offline planner does not think. Set up a model under Settings.")
            }
            ChatCommand::Think(_) if is_thinking => {
                self.agent.note("The agent is thinking already. /talk or /stop ends that.")
            }
            ChatCommand::Think(request) => {
                self.agent.thinks_next = true;
                match request {
                    Some(request) => self.request(&request, "", now)?,
                    None => self.agent.note("The next request will be thought through first."),
                }
            }
            ChatCommand::Talk if is_thinking => self.surface("the operator asked for it", now),
            ChatCommand::Talk => {
                self.agent.thinks_next = false;
                self.agent.note("The agent is not thinking, so it has nothing to present.");
            }
            ChatCommand::Status => self.agent.note(self.agent.status(now)),
            ChatCommand::Stop => {
                self.discard_thinking("The operator discarded the thinking.");
                let done = if is_thinking { "The thinking is discarded." } else { "The agent is not thinking." };
                let robot = " The robot is still running: /stop does not stop it. Press Stop or Esc for that.";
                self.agent.note(format!("{done}{}", if self.runner.is_running() { robot } else { "" }));
            }
        }
        Ok(())
    }
}
