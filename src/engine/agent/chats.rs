//! Switching and saving chats, and keeping the MCP servers in step with a chat's choices.

use std::{sync::Arc, time::Instant};

use crate::{
    agent::{Chat, Transcript},
    engine::{Core, Effect},
    store::{ChatId, ChatWrite, Write},
    tools::{Choice, Group, McpEvent, ServerStatus},
};

impl Core {
    pub(in crate::engine) fn save_chat(&mut self) {
        if let Some(project) = self.chats_of.clone()
            && let Some(chat) = self.agent.chat.take_changes()
        {
            self.write(Write::Chat(ChatWrite::Save { project, chat }));
        }
    }

    /// With none, a new one. The mode is not part of a chat, and stays.
    pub(in crate::engine) fn open_chat(&mut self, chat: Option<Chat>) {
        if chat.as_ref().is_some_and(|chat| chat.id == self.agent.chat.id) {
            return;
        }
        self.end_turn("The operator left this chat.");
        let agent = &mut self.agent;
        // What another chat's model read, this one has not.
        agent.knows_a_queue = chat.is_some();
        agent.operator_edits += u64::from(chat.is_some() || self.desk.holds_operators_work());
        agent.chat = chat.unwrap_or_else(|| Chat::new(agent.next_chat));
        agent.next_chat = agent.next_chat.max(agent.chat.id + 1);
        (agent.thoughts, agent.thinks_next) = (Transcript::default(), false);
        self.settle_servers(true);
    }

    pub(in crate::engine) fn delete_chat(&mut self, id: ChatId) {
        if id == self.agent.chat.id {
            self.open_chat(None);
        }
        self.write(Write::Chat(ChatWrite::Delete(id)));
    }

    pub(in crate::engine) fn choose(&mut self, choice: Choice, now: Instant) {
        Arc::make_mut(&mut self.agent.chat.choices).apply(choice);
        self.save_chat();
        self.settle_servers(false);
        self.gate_prompt_again(now);
    }

    fn is_off(&self, server: &str) -> bool {
        self.agent.chat.choices.is_off(&Group::Server(server.to_owned()), &self.settings)
    }

    /// Stops the servers that are Off, and perhaps starts the stopped ones that are not.
    pub(in crate::engine) fn settle_servers(&mut self, starts_others: bool) {
        for (server, status) in self.agent.tools.servers.clone() {
            if self.is_off(&server) && status != ServerStatus::Stopped {
                Arc::make_mut(&mut self.agent.tools).set_status(&server, ServerStatus::Stopped);
                self.effects.push(Effect::StopServer(server));
            } else if starts_others && status == ServerStatus::Stopped {
                self.start_server(&server);
            }
        }
    }

    pub(in crate::engine) fn start_server(&mut self, server: &str) {
        if !self.is_off(server) && self.agent.tools.servers.get(server).is_some_and(|status| !status.is_running()) {
            Arc::make_mut(&mut self.agent.tools).set_status(server, ServerStatus::Starting);
            self.effects.push(Effect::StartServer(server.to_owned()));
        }
    }

    pub(in crate::engine) fn server_event(&mut self, server: &str, event: McpEvent, now: Instant) {
        if self.agent.tools.servers.get(server).is_some_and(ServerStatus::is_running) {
            Arc::make_mut(&mut self.agent.tools).update(server, event);
            self.gate_prompt_again(now);
        }
    }
}
