//! This module opens and saves chats, and starts or stops the MCP servers to match the open chat's choices.

use super::{Agent, AgentEffect};
use crate::{
    chat::{Chat, Transcript},
    tools::{Choice, Group, McpEvent, ServerStatus},
};
use std::{sync::Arc, time::Instant};

impl Agent {
    pub(super) fn save_chat(&mut self) {
        self.report.chats_to_save.extend(self.chat.take_changes());
    }

    pub(super) fn open_chat(&mut self, chat: Chat, is_new: bool) {
        // The model of this chat has not read the queue, even if the model of the previous chat had.
        let is_first = self.report.heard == 1;
        self.operator_edits += u64::from(!is_first && (!is_new || self.state.draft.holds_operators_work));
        self.knows_a_queue = !is_new;
        self.edits_in_note = None;
        self.chat = chat;
        self.thoughts = Transcript::default();
        self.thinks_next = false;
        self.sync_servers(true);
    }

    pub(super) fn choose(&mut self, choice: Choice, now: Instant) {
        Arc::make_mut(&mut self.chat.choices).apply(choice);
        self.save_chat();
        self.sync_servers(false);
        self.gate_prompt_again(now);
    }

    fn is_off(&self, server: &str) -> bool {
        self.chat.choices.is_off(&Group::Server(server.to_owned()), &self.state.settings)
    }

    /// Stops the servers that are set to Off. With `starts_others`, it also starts the other stopped servers.
    pub(super) fn sync_servers(&mut self, starts_others: bool) {
        for (server, status) in self.tools.servers.clone() {
            if self.is_off(&server) && status != ServerStatus::Stopped {
                Arc::make_mut(&mut self.tools).set_status(&server, ServerStatus::Stopped);
                self.effects.push(AgentEffect::StopServer(server));
            } else if starts_others && status == ServerStatus::Stopped {
                self.start_server(&server);
            }
        }
    }

    pub(super) fn start_server(&mut self, server: &str) {
        if !self.is_off(server) && self.tools.servers.get(server).is_some_and(|status| !status.is_running()) {
            Arc::make_mut(&mut self.tools).set_status(server, ServerStatus::Starting);
            self.effects.push(AgentEffect::StartServer(server.to_owned()));
        }
    }

    pub(super) fn server_event(&mut self, server: &str, event: McpEvent, now: Instant) {
        if self.tools.servers.get(server).is_some_and(ServerStatus::is_running) {
            Arc::make_mut(&mut self.tools).update(server, event);
            self.gate_prompt_again(now);
        }
    }
}
