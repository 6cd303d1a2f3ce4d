//! The supervisor's side of the agent: what it may do, what it has been told, and what it last reported.
//!
//! The mode, the settings and the chat's choices are kept here, so that the supervisor need not take the agent's word
//! for them. The agent runs beside the supervisor, so it may send something that the operator has overruled meanwhile.
//! Both sides therefore count the messages for the agent.

use std::{collections::HashSet, sync::Arc};

use super::{
    core::Core,
    events::Effect,
    store::{ChatWrite, Write},
};
use crate::{
    cell::Cell,
    chat::{Chat, ChatCommand, ChatId},
    messages::{AgentReport, AgentState, Entry, ForAgent, Refusal, Role},
    project::{Chain, Settings},
    tools::{Caller, Choice, Choices, Decision, LocalTool, Mode, Situation, Tool, decide},
};

pub struct AgentLink {
    pub mode: Mode,
    pub settings: Arc<Settings>,
    pub choices: Arc<Choices>,
    pub state: Arc<AgentState>,
    /// After a stop or a failure on this cell and link, the agent starts nothing until the operator has started a run.
    pub must_ask: bool,
    /// The prompt under which the agent is asking the operator to run the queue.
    pub run_request: Option<u64>,
    execute_queue: Tool,
    is_connected: bool,
    told: u64,
    heard: u64,
    /// How many messages it had been told when its turn was last ended.
    turn_ended_at: u64,
    /// The project that chats are saved under, if they are saved.
    chats_of: Option<String>,
    /// The chat from the last start, until the agent has connected.
    saved_chat: Option<Box<Chat>>,
    chat_id: Option<ChatId>,
    next_chat: ChatId,
    /// The agent saves a chat as it leaves it, which must not bring a deleted one back.
    deleted_chats: HashSet<ChatId>,
}

impl AgentLink {
    pub fn new(
        cell: &Cell,
        settings: Settings,
        mode: Mode,
        chats_of: Option<String>,
        saved_chat: Option<Chat>,
        next_chat: ChatId,
    ) -> Self {
        Self {
            mode,
            settings: Arc::new(settings),
            choices: Arc::default(),
            state: Arc::default(),
            must_ask: false,
            run_request: None,
            execute_queue: Tool::local(LocalTool::ExecuteQueue, cell),
            is_connected: false,
            told: 0,
            heard: 0,
            turn_ended_at: 0,
            chats_of,
            saved_chat: saved_chat.map(Box::new),
            chat_id: None,
            next_chat,
            deleted_chats: HashSet::new(),
        }
    }

    pub fn is_behind(&self) -> bool {
        self.is_connected && self.heard < self.told
    }

    /// Whether what the agent sends now was sent before it heard that its turn had been ended.
    pub fn missed_end_of_turn(&self) -> bool {
        self.heard < self.turn_ended_at
    }

    /// Asks the gate about `execute_queue`, as things stand now.
    pub fn may_run(&self) -> Decision {
        let Self { mode, settings, choices, .. } = self;
        decide(
            &Situation { mode: *mode, chain: Chain::Talking, caller: Caller::Main, settings, choices },
            &self.execute_queue,
        )
    }

    pub fn drop_forbidden_request(&mut self) {
        if self.run_request.is_some() && !self.may_run().is_offered() {
            self.run_request = None;
        }
    }

    /// The screen must not show an agent at work that is gone.
    pub fn leaves(&mut self) {
        self.is_connected = false;
        self.run_request = None;
        let state = AgentState::clone(&self.state);
        self.state = Arc::new(AgentState { is_busy: false, is_talking: false, prompt: None, thinking: None, ..state });
    }
}

impl Core {
    pub(super) fn greet_agent(&mut self) {
        self.agent.is_connected = true;
        let chat = self.agent.saved_chat.take();
        self.switch_to(chat);
    }

    pub(super) fn tell_agent(&mut self, message: ForAgent) {
        if self.agent.is_connected {
            self.agent.told += 1;
            self.effects.push(Effect::TellAgent(message));
        }
    }

    /// Ends the agent's turn, and drops whatever it has asked for that has not been done yet.
    pub(super) fn end_turn(&mut self, why: &str) {
        self.tell_agent(ForAgent::EndTurn { why: why.into() });
        self.agent.turn_ended_at = self.agent.told;
        self.agent.run_request = None;
        self.refuse_waiting(|asker, _| asker.peer.role == Role::Proposer, Refusal::TurnEnded);
        if let Some(asker) = self.in_progress.take_if(|asker| asker.peer.role == Role::Proposer) {
            self.ticket += 1;
            self.answer(asker, Err(Refusal::TurnEnded));
        }
    }

    pub(super) fn take_report(&mut self, report: AgentReport) {
        self.agent.state = Arc::new(report.state);
        self.agent.heard = report.heard;
        if let Some(refusal) = report.refusal {
            self.notice = Some(refusal.to_string());
        }
        for text in report.thoughts_to_journal {
            self.write(Write::Entry(None, Entry::Thought { text }));
        }
        for chat in report.chats_to_save {
            if let Some(project) = self.agent.chats_of.clone().filter(|_| !self.agent.deleted_chats.contains(&chat.id))
            {
                self.write(Write::Chat(ChatWrite::Save { project, chat }));
            }
        }
    }

    /// The chat commands that change what the agent may do are the operator's, so they are carried out here.
    pub(super) fn say(&mut self, text: String) {
        match ChatCommand::parse(&text) {
            Some(Ok(ChatCommand::Mode(Some(mode)))) if mode != self.agent.mode => self.set_mode(mode),
            Some(Ok(ChatCommand::New)) => self.open_chat(None),
            _ => self.tell_agent(ForAgent::Say(text)),
        }
    }

    pub(super) fn set_mode(&mut self, mode: Mode) {
        if std::mem::replace(&mut self.agent.mode, mode) != mode {
            self.write(Write::Entry(None, Entry::ModeChanged { mode: mode.name().into() }));
            self.tell_agent(ForAgent::ModeChanged(mode));
        }
    }

    pub(super) fn choose(&mut self, choice: Choice) {
        Arc::make_mut(&mut self.agent.choices).apply(choice.clone());
        self.tell_agent(ForAgent::Choose(choice));
    }

    pub(super) fn use_settings(&mut self, settings: Settings) {
        self.end_turn("The settings changed.");
        self.agent.settings = Arc::new(settings);
        self.tell_agent(ForAgent::SettingsChanged);
    }

    /// Opens this chat, or starts a new one if None. The mode is no part of a chat, and stays.
    pub(super) fn open_chat(&mut self, chat: Option<Box<Chat>>) {
        if chat.as_ref().is_none_or(|chat| Some(chat.id) != self.agent.chat_id) {
            self.end_turn("The operator left this chat.");
            self.switch_to(chat);
        }
    }

    fn switch_to(&mut self, chat: Option<Box<Chat>>) {
        let is_new = chat.is_none();
        let chat = chat.unwrap_or_else(|| Box::new(Chat::new(self.agent.next_chat)));
        self.agent.chat_id = Some(chat.id);
        self.agent.next_chat = self.agent.next_chat.max(chat.id + 1);
        self.agent.choices = chat.choices.clone();
        self.tell_agent(ForAgent::OpenChat { chat, is_new });
    }

    pub(super) fn delete_chat(&mut self, id: ChatId) {
        if Some(id) == self.agent.chat_id {
            self.open_chat(None);
        }
        self.agent.deleted_chats.insert(id);
        self.write(Write::Chat(ChatWrite::Delete(id)));
    }
}
