//! This module decides who may send a command, and keeps track of which operator is in control.
//!
//! An operator gets control by sending a command while nobody holds it, so a lone window never has to ask.

use std::sync::Arc;

use super::{core::Core, store::Write};
use crate::{
    messages::{CellAndLink, ClientId, Command, Control, Entry, Peer, ProjectChange, Refusal, Role},
    project::{ModelSettings, SettingChange},
    text, visible,
};

impl Core {
    fn control_mut(&mut self) -> &mut Control {
        Arc::make_mut(&mut self.control)
    }

    pub(super) fn is_agent(&self, peer: &Peer) -> bool {
        Some(peer.id) == self.agent.client
    }

    pub(super) fn client_joins(&mut self, peer: Peer) {
        if peer.role == Role::Proposer && !peer.is_remote && self.agent.client.is_none() {
            self.greet_agent(peer.id);
        } else {
            self.control_mut().clients.push(peer);
        }
    }

    pub(super) fn client_leaves(&mut self, peer: &Peer) {
        if self.is_agent(peer) {
            return self.agent.leaves();
        }
        let control = self.control_mut();
        control.clients.retain(|client| client.id != peer.id);
        control.asked_by.retain(|client| client.id != peer.id);
        self.camera.set_watching(peer.id, false);
        self.drop_submissions_of(peer);
        if peer.is_remote {
            self.drop_commands_of(peer, Refusal::Closed);
        }
        if self.control.is_held_by(peer) {
            self.control_mut().holder = None;
            if peer.is_remote {
                self.lose_holder(&peer.name);
            }
        }
    }

    /// Nobody is watching any more, so only what was approved as unattended goes on. `turns` holds back the next job.
    fn lose_holder(&mut self, name: &str) {
        self.record_control(format!("The connection of {name} ended, and nobody is in control."));
        if self.runner.live_approval().is_some_and(|approved| !approved.is_unattended()) {
            self.runner.pause("cellpilot", Some(format!("The connection of {name} was lost.")));
            self.alert_of_lost_holder(name);
        }
    }

    fn drop_commands_of(&mut self, peer: &Peer, refusal: Refusal) {
        self.refuse_waiting(|asker, _| asker.peer.id == peer.id, refusal.clone());
        self.drop_work(|asker| asker.peer.id == peer.id, refusal);
    }

    /// Sees that the client may send this command. If it needs control and nobody holds that, the sender gets it.
    pub(super) fn admit(&mut self, peer: &Peer, command: &Command) -> Result<(), Refusal> {
        if !peer.role.may_send(command) || (matches!(command, Command::Report(_)) && !self.is_agent(peer)) {
            return Err(Refusal::NotAllowed { role: peer.role });
        }
        if peer.role == Role::Operator && command.needs_control() {
            if let Some(holder) = self.control.other_holder(peer) {
                return Err(Refusal::NotInControl { holder: holder.name.to_string() });
            }
            self.take_control(peer);
        }
        if peer.is_remote && self.reaches_outside_project(command) { Err(Refusal::OnlyAtServer) } else { Ok(()) }
    }

    /// A setting can name a path, or an address to which the server would send a key from its environment.
    fn reaches_outside_project(&self, command: &Command) -> bool {
        let reach = |model: Option<&ModelSettings>| {
            model.map(|it| [&it.base_url, &it.api_key_env, &it.aws_profile].map(Clone::clone)).unwrap_or_default()
        };
        let own @ [base_url, api_key_env, _] = &reach(self.agent.settings.model.as_ref());
        let is_safe = |(keys, value): &SettingChange| match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["tools", _] | ["mcp", _, "permission"] | ["model", "provider" | "name"] => true,
            ["model"] => value.is_none() && own.iter().all(Option::is_none),
            ["model", "base_url"] => value == base_url,
            ["model", "api_key_env"] => value == api_key_env,
            _ => false,
        };
        match command {
            Command::Close => true,
            Command::ChangeProject(ProjectChange::Settings(changes)) => !changes.iter().all(is_safe),
            Command::TestModel { settings, .. } => reach(settings.as_ref()) != *own,
            _ => false,
        }
    }

    pub(super) fn rename(&mut self, peer: &Peer, name: &str) -> Result<(), Refusal> {
        if peer.is_remote {
            return Err(Refusal::NameIsTheTokens);
        }
        let name: Arc<str> = visible::in_row(&text::capped(name.trim().into(), 60)).into();
        let Control { holder, asked_by, clients } = self.control_mut();
        let own = clients.iter_mut().chain(asked_by).chain(holder).filter(|it| it.id == peer.id && !name.is_empty());
        own.for_each(|own| own.name = name.clone());
        Ok(())
    }

    pub(super) fn ask_for_control(&mut self, peer: &Peer) {
        if self.control.other_holder(peer).is_none() {
            self.take_control(peer);
        } else if !self.control.asked_by.contains(peer) {
            self.control_mut().asked_by.push(peer.clone());
            self.write(Write::Entry(None, Entry::ControlAskedFor { by: peer.name.to_string() }));
        }
    }

    pub(super) fn take_control(&mut self, peer: &Peer) {
        match self.control.holder.clone() {
            Some(holder) if holder.id == peer.id => {}
            Some(holder) => self.hand_over(peer, format!("{} took control from {}.", peer.name, holder.name)),
            None if peer.is_remote => self.hand_over(peer, format!("{} took control, which nobody held.", peer.name)),
            // The window that hosts the supervisor begins in control, which is no event worth recording.
            None => self.control_mut().holder = Some(peer.clone()),
        }
    }

    pub(super) fn give_control(&mut self, to: ClientId, yes: bool, by: &str) {
        let asker = self.control_mut().asked_by.extract_if(.., |peer| peer.id == to).next();
        if let Some(asker) = asker.filter(|_| yes) {
            self.hand_over(&asker, format!("{by} gave control to {}.", asker.name));
        }
    }

    fn hand_over(&mut self, to: &Peer, how: String) {
        self.control_mut().asked_by.retain(|peer| peer.id != to.id);
        if let Some(former) = self.control_mut().holder.replace(to.clone()) {
            self.drop_commands_of(&former, Refusal::NotInControl { holder: to.name.to_string() });
        }
        self.record_control(how);
    }

    fn record_control(&mut self, how: String) {
        let CellAndLink { cell, link } = CellAndLink::of(self.draft.target());
        let holder = self.control.holder.as_ref().map(|holder| holder.name.to_string());
        self.write(Write::Entry(None, Entry::ControlChanged { cell, link, holder, how }));
    }
}
