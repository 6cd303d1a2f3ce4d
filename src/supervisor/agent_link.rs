//! This module holds what the supervisor knows of the agent: what it may do, what it has been told,
//! and what it last reported.
//!
//! The mode, the settings and the chat's choices are kept here, so that the supervisor need not take the agent's word
//! for them. The agent runs on its own thread, so it may send something that the operator has overruled meanwhile. To
//! detect that, both sides count the messages that the agent is sent.

use crate::{
    cell::Cell,
    chat::{Chat, ChatId},
    messages::AgentState,
    project::{Chain, Settings},
    tools::{Caller, Choices, Decision, LocalTool, Mode, Situation, Tool, decide},
};
use std::{collections::HashSet, sync::Arc};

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
    pub is_connected: bool,
    pub told: u64,
    pub heard: u64,
    /// How many messages the agent had been sent when its turn was last ended.
    pub turn_ended_at: u64,
    /// The project that chats are saved under, if they are saved.
    pub chats_of: Option<String>,
    /// The chat from the last start, until the agent has connected.
    pub saved_chat: Option<Box<Chat>>,
    pub chat_id: Option<ChatId>,
    pub next_chat: ChatId,
    /// The chats that were deleted. The agent saves a chat as it leaves it, and that must not bring one of these back.
    pub deleted_chats: HashSet<ChatId>,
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

    /// Notes that the agent has disconnected, and clears its state so that no client shows it still at work.
    pub fn leaves(&mut self) {
        self.is_connected = false;
        self.run_request = None;
        let state = AgentState::clone(&self.state);
        self.state = Arc::new(AgentState { is_busy: false, is_talking: false, prompt: None, thinking: None, ..state });
    }
}
