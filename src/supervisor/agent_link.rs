//! This module holds what the supervisor knows of the agent: what it may do, what it has been told, and what it last
//! reported.
//!
//! The mode, the settings and the chat's choices are kept here, so that the supervisor need not take the agent's word
//! for them. The agent runs on its own thread, so it may send something that the operator has overruled meanwhile. To
//! detect that, both sides count the messages that the agent is sent.

use std::{collections::HashSet, sync::Arc};

use super::{
    events::Effect,
    outbox::Outbox,
    store::{ChatWrite, Write},
};
use crate::{
    chat::{Chat, ChatId, ChatItem},
    messages::{AgentReport, AgentState, ClientId, Entry, ForAgent, Peer, PromptKind, Refusal},
    project::{Chain, Settings},
    queue::RunId,
    sheet::Sheet,
    tools::{Caller, Choice, Choices, Decision, LocalTool, Mode, Situation, Tool, decide},
};

/// What clients are shown of the agent.
#[derive(Clone)]
pub struct Shown {
    pub mode: Mode,
    pub settings: Arc<Settings>,
    pub choices: Arc<Choices>,
    pub state: Arc<AgentState>,
    /// The sheet that the operator lets the agent read.
    pub sheet: Option<Arc<Sheet>>,
}

pub struct AgentLink {
    shown: Shown,
    /// After a stop or a failure on this cell and link, the agent starts nothing until the operator has started a run.
    must_ask: bool,
    /// The prompt under which the agent is asking the operator to run the queue.
    run_request: Option<u64>,
    /// The agent's connection, while it has one.
    client: Option<ClientId>,
    told: u64,
    heard: u64,
    /// How many messages the agent had been sent when its turn was last ended.
    turn_ended_at: u64,
    /// The project that chats are saved under, if they are saved.
    chats_of: Option<String>,
    /// The chat from the last start, until the agent has connected.
    saved_chat: Option<Box<Chat>>,
    chat_id: Option<ChatId>,
    next_chat: ChatId,
    /// The chats that were deleted. The agent saves a chat as it leaves it, and that must not bring one of these back.
    deleted_chats: HashSet<ChatId>,
}

impl AgentLink {
    pub fn new(
        settings: Settings,
        mode: Mode,
        chats_of: Option<String>,
        saved_chat: Option<Chat>,
        next_chat: ChatId,
    ) -> Self {
        let settings = Arc::new(settings);
        Self {
            shown: Shown { mode, settings, choices: Arc::default(), state: Arc::default(), sheet: None },
            must_ask: false,
            run_request: None,
            client: None,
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

    pub fn shown(&self) -> &Shown {
        &self.shown
    }

    pub fn client(&self) -> Option<ClientId> {
        self.client
    }

    /// Whether this client is cellpilot's own agent.
    pub fn is(&self, peer: &Peer) -> bool {
        self.client == Some(peer.id)
    }

    pub fn connect(&mut self, client: ClientId, out: &mut Outbox) {
        self.client = Some(client);
        let chat = self.saved_chat.take();
        self.open_chat(chat, out);
    }

    /// The screen must not show an agent at work that is gone, or its broken turn as finished.
    pub fn disconnect(&mut self) {
        self.client = None;
        self.run_request = None;
        let mut state = AgentState::clone(&self.shown.state);
        Arc::make_mut(&mut state.chat).push(Arc::new(ChatItem::Error(Refusal::NoAgent.to_string())));
        self.shown.state =
            Arc::new(AgentState { is_busy: false, is_talking: false, prompt: None, thinking: None, ..state });
    }

    pub fn tell(&mut self, message: ForAgent, out: &mut Outbox) {
        if let Some(client) = self.client {
            self.told += 1;
            out.push(Effect::TellAgent(client, message));
        }
    }

    pub fn take_report(&mut self, report: AgentReport, out: &mut Outbox) {
        self.shown.state = Arc::new(report.state);
        self.heard = report.heard;
        if let Some(refusal) = report.refusal {
            out.notify(refusal);
        }
        for text in report.thoughts_to_journal {
            out.record(Entry::Thought { text });
        }
        for chat in report.chats_to_save {
            if let Some(project) = self.chats_of.clone().filter(|_| !self.deleted_chats.contains(&chat.id)) {
                out.write(Write::Chat(ChatWrite::Save { project, chat }));
            }
        }
    }

    pub fn is_behind(&self) -> bool {
        self.client.is_some() && self.heard < self.told
    }

    pub fn end_turn(&mut self, why: &str, out: &mut Outbox) {
        self.tell(ForAgent::EndTurn { why: why.into() }, out);
        self.turn_ended_at = self.told;
        self.run_request = None;
    }

    /// Whether the agent has yet to learn that its turn was ended. What arrives from it meanwhile belongs to that turn.
    pub fn missed_end_of_turn(&self) -> bool {
        self.heard < self.turn_ended_at
    }

    /// Asks the gate about a tool, as things stand now. The gate does not look at a tool's schema.
    pub fn gate(&self, tool: LocalTool, caller: Caller) -> Decision {
        let Shown { mode, settings, choices, .. } = &self.shown;
        decide(
            &Situation { mode: *mode, chain: Chain::Talking, caller, settings, choices },
            &Tool::local(tool, serde_json::Value::Null),
        )
    }

    pub fn awaits_accepting(&self) -> bool {
        self.shown.state.prompt.as_ref().is_some_and(|prompt| matches!(prompt.kind, PromptKind::Change(_)))
    }

    pub fn must_ask(&self) -> bool {
        self.must_ask
    }

    pub fn require_asking(&mut self) {
        self.must_ask = true;
    }

    pub fn open_run_request(&mut self, prompt: u64) {
        self.run_request = Some(prompt);
    }

    pub fn is_asking_to_run(&self, prompt: u64) -> bool {
        self.run_request == Some(prompt)
    }

    /// The operator has pressed Run, which also answers the agent if it was asking for that.
    pub fn note_operators_run(&mut self, started: &Result<RunId, Refusal>, out: &mut Outbox) {
        self.must_ask &= started.is_err();
        if self.run_request.take().is_some() {
            self.tell(ForAgent::RunDecided(started.clone()), out);
        }
    }

    pub fn answer_prompt(&mut self, prompt: u64, allow: bool, out: &mut Outbox) {
        self.run_request.take_if(|open| *open == prompt && !allow);
        self.tell(ForAgent::AllowTool { prompt, allow }, out);
    }

    pub fn drop_forbidden_request(&mut self) {
        if self.run_request.is_some() && !self.gate(LocalTool::ExecuteQueue, Caller::Main).is_offered() {
            self.run_request = None;
        }
    }

    pub fn set_mode(&mut self, mode: Mode, by: &str, out: &mut Outbox) {
        if std::mem::replace(&mut self.shown.mode, mode) != mode {
            out.record(Entry::ModeChanged { mode: mode.name().into(), by: by.into() });
            self.tell(ForAgent::ModeChanged(mode), out);
        }
    }

    pub fn choose(&mut self, choice: Choice, out: &mut Outbox) {
        Arc::make_mut(&mut self.shown.choices).apply(choice.clone());
        self.tell(ForAgent::Choose(choice), out);
    }

    pub fn use_settings(&mut self, settings: Settings, out: &mut Outbox) {
        self.shown.settings = Arc::new(settings);
        self.tell(ForAgent::SettingsChanged, out);
    }

    pub fn attach_sheet(&mut self, sheet: Option<Arc<Sheet>>) {
        self.shown.sheet = sheet;
    }

    pub fn is_in_chat(&self, id: ChatId) -> bool {
        self.chat_id == Some(id)
    }

    /// Opens this chat, or starts a new one if None. The mode does not belong to a chat, so it stays as it is.
    pub fn open_chat(&mut self, chat: Option<Box<Chat>>, out: &mut Outbox) {
        let is_new = chat.is_none();
        let chat = chat.unwrap_or_else(|| Box::new(Chat::new(self.next_chat)));
        self.chat_id = Some(chat.id);
        self.next_chat = self.next_chat.max(chat.id.saturating_add(1));
        self.shown.choices = chat.choices.clone();
        self.tell(ForAgent::OpenChat { chat, is_new }, out);
    }

    pub fn delete_chat(&mut self, id: ChatId, out: &mut Outbox) {
        self.deleted_chats.insert(id);
        out.write(Write::Chat(ChatWrite::Delete(id)));
    }
}
