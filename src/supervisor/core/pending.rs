//! This module holds the commands that cannot be answered yet: those that wait in line, and the one whose work is under
//! way off the loop. No other command may change the draft during that work.

use std::collections::VecDeque;

use super::rules::{Order, Rule, rule_of};
use crate::{
    messages::{ClientId, Command, Role},
    supervisor::{
        events::{Asker, Effect, Lane, Work, WorkFn, WorkResult},
        outbox::Outbox,
    },
};

#[derive(Default)]
pub struct Pending {
    line: VecDeque<(Asker, Command)>,
    /// Who waits for the work that is under way. Nobody waits for a mere check of the draft.
    working_for: Option<Asker>,
    /// The ticket of the latest work. A result with any other ticket is stale.
    ticket: u64,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.line.is_empty() && !self.is_working()
    }

    pub fn is_working(&self) -> bool {
        self.working_for.is_some()
    }

    /// Adds a command to the line. Operators go ahead of the agent, since they may be withdrawing or editing the very
    /// plan that the agent is waiting to run.
    pub fn join_line(&mut self, asker: Asker, command: Command) {
        let goes_first = |asker: &Asker| asker.peer.role == Role::Operator;
        let ahead = self.line.iter().take_while(|(earlier, _)| goes_first(earlier) || !goes_first(&asker)).count();
        self.line.insert(ahead, (asker, command));
    }

    /// Returns the command whose turn it is, unless it must wait on.
    pub fn take_next(&mut self, is_draft_checked: bool) -> Option<(Asker, Command)> {
        let is_free = !self.is_working();
        self.line
            .pop_front_if(|(_, command)| is_free && (is_draft_checked || rule_of(command).order != Order::AfterCheck))
    }

    /// Takes commands out of the line, and returns who must be told so.
    pub fn take_waiting(&mut self, is_taken: impl Fn(Rule) -> bool) -> Vec<Asker> {
        self.take_from_line(|_, command| is_taken(rule_of(command)))
    }

    /// Drops all that a client is waiting for.
    pub fn take_those_of(&mut self, client: ClientId) -> Vec<Asker> {
        let mut taken = self.take_from_line(|asker, _| asker.peer.id == client);
        if self.working_for.as_ref().is_some_and(|asker| asker.peer.id == client) {
            taken.extend(self.drop_work());
        }
        taken
    }

    fn take_from_line(&mut self, is_taken: impl Fn(&Asker, &Command) -> bool) -> Vec<Asker> {
        let (taken, kept) = self.line.drain(..).partition(|(asker, command)| is_taken(asker, command));
        self.line = kept;
        taken.into_iter().map(|(asker, _)| asker).collect()
    }

    pub fn begin_work(&mut self, task: impl FnOnce() -> WorkResult + Send + 'static, out: &mut Outbox) {
        self.ticket += 1;
        out.push(Effect::Work(Work { lane: Lane::Draft, ticket: self.ticket, task: Box::new(task) }));
    }

    pub fn begin_work_for(&mut self, asker: Asker, task: WorkFn, out: &mut Outbox) {
        self.begin_work(task, out);
        self.working_for = Some(asker);
    }

    pub fn is_latest_work(&self, ticket: u64) -> bool {
        ticket == self.ticket
    }

    /// Returns who waited for the work.
    pub fn finish_work(&mut self) -> Option<Asker> {
        self.working_for.take()
    }

    /// Makes the result of a command's work stale, and returns who waited for it.
    pub fn drop_work(&mut self) -> Option<Asker> {
        self.ticket += u64::from(self.is_working());
        self.finish_work()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::{CellAndLink, Peer};

    fn asker(id: u64, role: Role) -> Asker {
        Asker { peer: Peer { id: ClientId(id), role, name: "client".into(), is_remote: false }, id }
    }

    fn ids_in_turn(pending: &mut Pending, is_draft_checked: bool) -> Vec<u64> {
        std::iter::from_fn(|| pending.take_next(is_draft_checked)).map(|(asker, _)| asker.id).collect()
    }

    #[test]
    fn operators_go_first_and_otherwise_the_order_is_kept() {
        let mut pending = Pending::default();
        for (id, role) in (1..).zip([Role::Proposer, Role::Operator, Role::Proposer, Role::Operator]) {
            pending.join_line(asker(id, role), Command::Undo);
        }
        assert_eq!(ids_in_turn(&mut pending, true), [2, 4, 1, 3]);
    }

    #[test]
    fn an_edit_waits_behind_a_run_that_waits_for_the_check() {
        let mut pending = Pending::default();
        for (id, command) in (1..).zip([Command::Undo, Command::Run, Command::Redo]) {
            pending.join_line(asker(id, Role::Operator), command);
        }
        assert_eq!(ids_in_turn(&mut pending, false), [1]);
        assert_eq!(ids_in_turn(&mut pending, true), [2, 3]);
    }

    #[test]
    fn work_holds_the_line_and_is_stale_once_its_client_is_dropped() {
        let mut out = Outbox::new(CellAndLink { cell: "cell".into(), link: "simulator".into() });
        let mut pending = Pending::default();
        pending.begin_work_for(asker(1, Role::Proposer), Box::new(|| WorkResult::Panicked(Lane::Draft)), &mut out);
        pending.join_line(asker(2, Role::Operator), Command::Undo);
        let ticket = pending.ticket;
        assert!(pending.take_those_of(ClientId(3)).is_empty() && pending.is_latest_work(ticket));
        assert!(ids_in_turn(&mut pending, true).is_empty());

        assert_eq!(pending.take_those_of(ClientId(1)).len(), 1);
        assert!(!pending.is_latest_work(ticket));
        assert_eq!(ids_in_turn(&mut pending, true), [2]);
    }
}
