//! This module keeps track of who is connected, and of which operator is in control.
//!
//! An operator gets control by sending a command while nobody holds it, so a lone window never has to ask.

use std::sync::Arc;

use super::{
    events::{Asker, Effect},
    outbox::Outbox,
};
use crate::{
    messages::{Answer, CellAndLink, ClientId, Control, Entry, Peer, Refusal, Role},
    text, visible,
};

#[derive(Default)]
pub struct Clients {
    control: Arc<Control>,
    /// How many commands of the operator in control have been answered.
    commands_handled: u64,
}

/// Control has gone from one operator to another.
pub struct Handover {
    pub from: ClientId,
    pub to: Arc<str>,
}

impl Clients {
    pub fn control(&self) -> &Arc<Control> {
        &self.control
    }

    fn control_mut(&mut self) -> &mut Control {
        Arc::make_mut(&mut self.control)
    }

    pub fn commands_handled(&self) -> u64 {
        self.commands_handled
    }

    pub fn is_anyone_in_control(&self) -> bool {
        self.control.holder.is_some()
    }

    /// Whether this is the operator in control, or an operator while nobody is.
    pub fn speaks_for_operator(&self, peer: &Peer) -> bool {
        peer.role == Role::Operator && self.control.other_holder(peer).is_none()
    }

    /// A connection keeps the name that it began with, although its client may have set another since.
    pub fn present_name(&self, peer: &Peer) -> Arc<str> {
        self.control.clients.iter().find(|client| client.id == peer.id).unwrap_or(peer).name.clone()
    }

    pub fn add(&mut self, peer: Peer) {
        self.control_mut().clients.push(peer);
    }

    /// Returns whether the client was in control.
    pub fn remove(&mut self, peer: &Peer, out: &mut Outbox) -> bool {
        let control = self.control_mut();
        control.clients.retain(|client| client.id != peer.id);
        control.asked_by.retain(|client| client.id != peer.id);
        let was_in_control = control.holder.take_if(|holder| holder.id == peer.id).is_some();
        if was_in_control && peer.is_remote {
            self.record(format!("The connection of {} ended, and nobody is in control.", peer.name), out);
        }
        was_in_control
    }

    pub fn rename(&mut self, peer: &Peer, name: &str) -> Result<(), Refusal> {
        if peer.is_remote {
            return Err(Refusal::NameIsTheTokens);
        }
        let name: Arc<str> = visible::in_row(&text::capped(name.trim().into(), 60)).into();
        let Control { holder, asked_by, clients } = self.control_mut();
        let own = clients.iter_mut().chain(asked_by).chain(holder).filter(|it| it.id == peer.id && !name.is_empty());
        own.for_each(|own| own.name = name.clone());
        Ok(())
    }

    /// Gives this operator control, unless another holds it.
    pub fn require_control(&mut self, peer: &Peer, out: &mut Outbox) -> Result<(), Refusal> {
        if let Some(holder) = self.control.other_holder(peer) {
            return Err(Refusal::NotInControl { holder: holder.name.to_string() });
        }
        self.take_control(peer, out);
        Ok(())
    }

    pub fn ask_for_control(&mut self, peer: &Peer, out: &mut Outbox) {
        if self.require_control(peer, out).is_err() && !self.control.asked_by.contains(peer) {
            self.control_mut().asked_by.push(peer.clone());
            out.record(Entry::ControlAskedFor { by: peer.name.to_string() });
        }
    }

    pub fn take_control(&mut self, peer: &Peer, out: &mut Outbox) -> Option<Handover> {
        let how = match &self.control.holder {
            Some(holder) if holder.id == peer.id => return None,
            Some(holder) => format!("{} took control from {}.", peer.name, holder.name),
            None if peer.is_remote => format!("{} took control, which nobody held.", peer.name),
            // The window that hosts the supervisor starts in control. That is not worth a journal entry.
            None => {
                self.control_mut().holder = Some(peer.clone());
                return None;
            }
        };
        self.hand_over(peer, how, out)
    }

    pub fn give_control(&mut self, to: ClientId, yes: bool, by: &str, out: &mut Outbox) -> Option<Handover> {
        let asker = self.control_mut().asked_by.extract_if(.., |peer| peer.id == to).next().filter(|_| yes)?;
        self.hand_over(&asker, format!("{by} gave control to {}.", asker.name), out)
    }

    fn hand_over(&mut self, to: &Peer, how: String, out: &mut Outbox) -> Option<Handover> {
        self.control_mut().asked_by.retain(|peer| peer.id != to.id);
        let former = self.control_mut().holder.replace(to.clone());
        self.record(how, out);
        former.map(|former| Handover { from: former.id, to: to.name.clone() })
    }

    fn record(&self, how: String, out: &mut Outbox) {
        let CellAndLink { cell, link } = out.cell_and_link();
        let holder = self.control.holder.as_ref().map(|holder| holder.name.to_string());
        out.record(Entry::ControlChanged { cell, link, holder, how });
    }

    /// Answers a command. If the operator in control is refused, the reason is also shown as the notice.
    pub fn answer(&mut self, asker: Asker, result: Result<Answer, Refusal>, out: &mut Outbox) {
        if self.speaks_for_operator(&asker.peer) {
            self.commands_handled += 1;
            if let Some(refusal) = result.as_ref().err().filter(|refusal| !refusal.is_private()) {
                out.notify(refusal);
            }
        }
        out.push(Effect::Answer(asker, result));
    }

    pub fn answer_once_stored(&mut self, asker: Asker, answer: Answer, out: &mut Outbox) {
        self.commands_handled += u64::from(self.speaks_for_operator(&asker.peer));
        out.push(Effect::AnswerOnceStored(asker, answer));
    }
}
