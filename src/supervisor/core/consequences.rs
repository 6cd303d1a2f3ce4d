//! This file says what each event does to the approvals, the permits, the list of jobs, the agent, and the commands
//! that wait in line. A new event does not compile until it has its row in `consequences_of`.
//!
//! Two lists of conditions follow the table. They are looked at after every input, so they need no event. Apart from
//! all these, a permit ends when it runs out or is ended by hand, and an approval is withdrawn when its content
//! changes.

use super::{
    Core,
    rules::{Action, Kind, Order},
};
use crate::{
    deck::DeckPart,
    messages::{ClientId, Job, LinkState, Outcome, Progress, Refusal},
    supervisor::{clients::Handover, events::Asker},
};

/// An event that has consequences beyond the live run. The runner is told first, and stops, pauses or ends the live run
/// by itself. A `name` field is the name of the run's job.
pub enum Event<'a> {
    /// The string is the person's name.
    Person(Action, &'a str),
    /// Pause was pressed between two jobs. A Pause during a run only pauses that run, so it is not an event.
    PauseBetweenJobs,
    /// A person has corrected the ledger. The function says whether that has changed a part of the deck.
    LedgerCorrected(&'a dyn Fn(&DeckPart) -> bool),

    /// A run has begun. If it is not a job of the list, `why_no_permit_holds` then ends the permits.
    RunBegan,
    RunFailed {
        name: &'a str,
    },
    RunStopped {
        name: &'a str,
    },
    OutcomeUnknown {
        name: &'a str,
    },
    /// A step has failed, and the approved `on_failure` has left out the rest of the job.
    JobSkipped,
    TooManySkips(usize),
    PauseInLastStep {
        name: &'a str,
    },
    /// Something would have ended the run, had it not reached its last step first.
    TroubleInLastStep {
        why: &'a str,
    },
    NextJobCannotStart {
        why: &'a str,
    },

    DescriptionChanged,
    CheckOfListPanicked,
    /// Somebody may have gone into the cell. A live run pauses. Between two jobs, `why_list_cannot_go_on` halts the
    /// list.
    InterlockOpen,
    JournalFailed,
    Panicked,
    Closing,

    SettingsChanged,
    SettingsReloaded,
    StationChanged,
    ChatLeft,
    ControlMoved(&'a Handover),
    ConnectionEnded(ClientId),
}

/// A run uses up its approval as it begins, so these are the approvals that still wait. A job whose run broke off has none
/// left, and its rest must be approved anew. If a run leaves the cell otherwise than was foreseen, the waiting jobs are
/// checked again, and each keeps its approval unless it would now send something else or has a new finding.
enum Approvals<'a> {
    Stay,
    /// The draft's approval is withdrawn, since it was for the cell as it stood before.
    OfDraftEnds,
    /// The jobs' approvals are withdrawn too, since a digest does not cover what a signal or a constant means.
    AllEnd,
    /// An approval is withdrawn if it relied on a part of the deck that has changed.
    EndFor(&'a dyn Fn(&DeckPart) -> bool),
}

enum Permits {
    Stay,
    End,
    /// They end through `why_no_permit_holds`. That also raises an alert, since nobody may be there to see it.
    Lapse,
}

enum List {
    /// It stays as it is, running or at rest.
    Stays,
    /// No approved job starts until an operator runs the list again. A permit that stays can still start a script's
    /// job.
    Halts,
    /// It halts if a job is waiting.
    HaltsIfMore,
    /// The list is not running. Its next job no longer assumes that the gripper holds what the last run left in it.
    ForgetsHeld,
}

enum Agent {
    GoesOn,
    /// It starts no run by itself until the operator has started one.
    MustAsk,
    /// Its turn ends, and what it has asked for is refused if it has not been done yet.
    TurnEnds,
    /// Both `TurnEnds` and `MustAsk` apply.
    Stops,
}

/// What becomes of the commands that wait in line.
enum Waiting<'a> {
    Stay,
    /// The commands that `rules` marks with `Starts` are refused. A waiting Resume is harmless, since a stopped run
    /// ignores it.
    NoneStarts,
    /// Those that need a check or would start motion are refused, so that the edits behind them are still saved.
    OnlyEdits,
    /// Those of the operator who has lost control are refused.
    OfFormerEnd(&'a Handover),
    /// Those of this client are refused.
    EndFor(ClientId),
}

/// The table of consequences. A manual control does not halt the list, since it is accepted only while the list is not
/// running. Its run also causes a `RunBegan`.
#[rustfmt::skip]
fn consequences_of<'a>(event: &Event<'a>) -> (Approvals<'a>, Permits, List, Agent, Waiting<'a>) {
    use {Action::*, Event::*};
    match *event {
        Person(Stop, _)           => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::Stops,    Waiting::NoneStarts),
        Person(StopAfterJob, _)   => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::GoesOn,   Waiting::Stay),
        Person(ManualControl, _)  => (Approvals::OfDraftEnds,   Permits::End,   List::Stays,       Agent::MustAsk,  Waiting::Stay),
        Person(DeclareTool, _)    => (Approvals::Stay,          Permits::End,   List::ForgetsHeld, Agent::GoesOn,   Waiting::Stay),
        Person(Settle, _)         => (Approvals::Stay,          Permits::End,   List::ForgetsHeld, Agent::GoesOn,   Waiting::Stay),
        Person(Diagnose, _)       => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::MustAsk,  Waiting::Stay),
        Person(Interrupt, _)      => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::TurnEnds, Waiting::Stay),
        PauseBetweenJobs          => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::GoesOn,   Waiting::Stay),
        LedgerCorrected(parts)    => (Approvals::EndFor(parts), Permits::Stay,  List::Stays,       Agent::GoesOn,   Waiting::Stay),

        RunBegan                  => (Approvals::OfDraftEnds,   Permits::Stay,  List::Stays,       Agent::GoesOn,   Waiting::Stay),
        RunFailed { .. }          => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::MustAsk,  Waiting::Stay),
        RunStopped { .. }         => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::MustAsk,  Waiting::Stay),
        OutcomeUnknown { .. }     => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::MustAsk,  Waiting::Stay),
        JobSkipped                => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::MustAsk,  Waiting::Stay),
        TooManySkips(_)           => (Approvals::Stay,          Permits::End,   List::HaltsIfMore, Agent::GoesOn,   Waiting::Stay),
        PauseInLastStep { .. }    => (Approvals::Stay,          Permits::End,   List::HaltsIfMore, Agent::GoesOn,   Waiting::Stay),
        TroubleInLastStep { .. }  => (Approvals::Stay,          Permits::End,   List::HaltsIfMore, Agent::GoesOn,   Waiting::Stay),
        NextJobCannotStart { .. } => (Approvals::Stay,          Permits::Stay,  List::Halts,       Agent::GoesOn,   Waiting::Stay),

        InterlockOpen             => (Approvals::Stay,          Permits::Lapse, List::Stays,       Agent::MustAsk,  Waiting::Stay),
        DescriptionChanged        => (Approvals::Stay,          Permits::End,   List::Stays,       Agent::GoesOn,   Waiting::Stay),
        JournalFailed             => (Approvals::Stay,          Permits::Lapse, List::Halts,       Agent::GoesOn,   Waiting::Stay),
        CheckOfListPanicked       => (Approvals::Stay,          Permits::Stay,  List::Halts,       Agent::GoesOn,   Waiting::Stay),
        Panicked                  => (Approvals::Stay,          Permits::Lapse, List::Halts,       Agent::Stops,    Waiting::Stay),
        Closing                   => (Approvals::Stay,          Permits::End,   List::Halts,       Agent::Stops,    Waiting::OnlyEdits),

        SettingsChanged           => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::TurnEnds, Waiting::Stay),
        SettingsReloaded          => (Approvals::AllEnd,        Permits::End,   List::Stays,       Agent::TurnEnds, Waiting::Stay),
        StationChanged            => (Approvals::Stay,          Permits::End,   List::Stays,       Agent::TurnEnds, Waiting::Stay),
        ChatLeft                  => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::TurnEnds, Waiting::Stay),
        ControlMoved(handover)    => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::GoesOn,   Waiting::OfFormerEnd(handover)),
        ConnectionEnded(client)   => (Approvals::Stay,          Permits::Stay,  List::Stays,       Agent::GoesOn,   Waiting::EndFor(client)),
    }
}

impl Event<'_> {
    /// The reason that the journal, the list, the permits and the agent are given.
    fn in_words(&self) -> String {
        use {Action::*, Event::*};
        match *self {
            Person(Stop, _) => "Stop was pressed.".into(),
            Person(StopAfterJob, by) => format!("{by} chose to stop after the job that was running."),
            Person(ManualControl, _) => "A manual control was used.".into(),
            Person(DeclareTool, _) => "The tool was changed by hand.".into(),
            Person(Settle, _) => "A person has been at the cell to settle it.".into(),
            Person(Diagnose, _) => "The operator asked what went wrong.".into(),
            Person(Interrupt, _) => "The operator interrupted the agent.".into(),
            PauseBetweenJobs => "Pause was pressed between two jobs.".into(),
            LedgerCorrected(_) => "The ledger was corrected.".into(),
            RunBegan => "A run has begun.".into(),
            RunFailed { name } => format!("{name} failed."),
            RunStopped { name } => format!("{name} was stopped."),
            OutcomeUnknown { name } => format!("The outcome of {name} is unknown."),
            JobSkipped => "A job was skipped.".into(),
            TooManySkips(count) => format!("{count} jobs in a row were skipped. Look at the cell."),
            PauseInLastStep { name } => {
                format!("Pause came during the last step of {name}, so the next job was not started.")
            }
            TroubleInLastStep { why } | NextJobCannotStart { why } => why.into(),
            InterlockOpen => "An interlock is open.".into(),
            DescriptionChanged => "The robot's description has changed.".into(),
            JournalFailed => "The journal could not be written.".into(),
            CheckOfListPanicked | Panicked => Refusal::Panicked.to_string(),
            Closing => "cellpilot was closed.".into(),
            SettingsChanged => "The settings changed.".into(),
            SettingsReloaded => "The settings were reloaded.".into(),
            StationChanged => "A station was changed.".into(),
            ChatLeft => "The operator left this chat.".into(),
            ControlMoved(handover) => format!("{} is now in control.", handover.to),
            ConnectionEnded(_) => "The connection has ended.".into(),
        }
    }
}

impl Core {
    /// While this returns a reason, all permits are ended and no new one is given.
    pub(super) fn why_no_permit_holds(&self) -> Option<String> {
        let (state, cell) = (self.runner.cell(), &self.draft.target().cell);
        let doubts = [state.ledger.doubts.clone(), state.ledger.deck_doubts(&cell.stations)].concat();
        Some(match doubts.first() {
            Some(doubt) => format!("Something is in doubt. {doubt}"),
            None if state.app_has_panicked => Refusal::Panicked.to_string(),
            None if state.journal_is_failing => "The journal cannot be written.".into(),
            None if state.link != LinkState::Ready => "The cell is not connected.".into(),
            None if let Err(refusal) = state.interlocks_hold(cell) => refusal.to_string(),
            // A job must not start by itself after a run that the operator started by hand.
            None if self.runner.is_running() && self.runner.progress().is_some_and(|run| !run.is_of_list) => {
                "A run from the queue has begun.".into()
            }
            None if state.busy && !self.runner.is_running() => "Another program is moving the robot.".into(),
            None => return None,
        })
    }

    /// If this gives a reason between two jobs, the list halts. `next` is the job that would start.
    pub(super) fn why_list_cannot_go_on(&self, next: &Job) -> Option<String> {
        let state = self.runner.cell();
        // Another program's goal would leave the arm where the next job does not expect it. An interlock that opens for
        // a moment means that somebody may have gone in.
        if let Err(refusal) = state.is_free().and_then(|()| state.interlocks_hold(&self.draft.target().cell)) {
            return Some(refusal.to_string());
        }
        match self.jobs.approval(next.id) {
            _ if let Some(why) = self.jobs.lack_of_set_up(next) => Some(why),
            Some(approval) if approval.is_unattended() || self.clients.is_anyone_in_control() => None,
            Some(_) => Some("Nobody is in control, and the next job was not approved as unattended.".into()),
            None if self.may_run_under_permit(next) => None,
            None if let Some(error) = next.check.as_ref().and_then(|check| check.errors().next()) => {
                Some(format!("{} cannot start. {error}", self.jobs.list().name_of(next)))
            }
            None => Some(Refusal::JobNotApproved { name: self.jobs.list().name_of(next) }.to_string()),
        }
    }

    /// Reacts to the end of a run. A clean success causes no event, so the next job follows it.
    pub(super) fn react_to_end_of(&mut self, run: &Progress, outcome: Outcome) {
        let list = self.jobs.list();
        let name = &list.get(run.job).map_or(format!("Run {}", run.id), |job| list.name_of(job));
        match outcome {
            Outcome::Failed => return self.react_to(Event::RunFailed { name }),
            Outcome::Stopped => return self.react_to(Event::RunStopped { name }),
            Outcome::Unknown => return self.react_to(Event::OutcomeUnknown { name }),
            Outcome::Skipped => self.react_to(Event::JobSkipped),
            Outcome::Succeeded => {}
        }
        if let Some(count) = self.jobs.too_many_skips() {
            self.react_to(Event::TooManySkips(count));
        } else if run.pausing {
            self.react_to(Event::PauseInLastStep { name });
        } else if let Some(why) = &self.runner.why_nothing_may_follow(run.id).map(str::to_owned) {
            self.react_to(Event::TroubleInLastStep { why });
        }
    }

    /// Carries out the event's row of the table.
    pub(super) fn react_to(&mut self, event: Event) {
        let is_change_of_project = matches!(event, Event::StationChanged | Event::SettingsReloaded);
        let ((approvals, permits, list, agent, waiting), why) = (consequences_of(&event), event.in_words());
        match approvals {
            Approvals::Stay => {}
            Approvals::OfDraftEnds => self.approval.withdraw(),
            Approvals::AllEnd => {
                self.approval.withdraw();
                self.jobs.withdraw_all();
            }
            Approvals::EndFor(has_changed) => self.withdraw_approvals_relying_on(has_changed),
        }
        match list {
            List::Stays => {}
            List::Halts => self.jobs.halt(&why, &mut self.out),
            List::HaltsIfMore => self.jobs.halt_unless_done(&why, &mut self.out),
            List::ForgetsHeld => self.jobs.forget_what_is_held(),
        }
        match permits {
            Permits::Stay | Permits::Lapse => {}
            Permits::End => self.permits.end_all(&why, &mut self.out),
        }
        match agent {
            Agent::GoesOn => {}
            // The operator has accepted the agent's own change, and the agent is about to be told so.
            Agent::TurnEnds | Agent::Stops if is_change_of_project && self.agent.awaits_accepting() => {
                self.agent.require_asking()
            }
            Agent::MustAsk => self.agent.require_asking(),
            Agent::TurnEnds => self.end_agents_turn(&why),
            Agent::Stops => {
                self.agent.require_asking();
                self.end_agents_turn(&why);
            }
        }
        let (refused, refusal) = match waiting {
            Waiting::Stay => return,
            Waiting::NoneStarts => {
                (self.pending.take_waiting(|rule| rule.kind == Kind::Starts), Refusal::StoppedWhileChecking)
            }
            Waiting::OnlyEdits => {
                let mut refused =
                    self.pending.take_waiting(|it| it.kind == Kind::Starts || it.order == Order::AfterCheck);
                refused.extend(self.pending.drop_work());
                (refused, Refusal::Closed)
            }
            Waiting::OfFormerEnd(Handover { from, to }) => {
                (self.pending.take_those_of(*from), Refusal::NotInControl { holder: to.to_string() })
            }
            Waiting::EndFor(client) => (self.pending.take_those_of(client), Refusal::Closed),
        };
        self.refuse(refused, refusal);
    }

    fn end_agents_turn(&mut self, why: &str) {
        self.agent.end_turn(why, &mut self.out);
        if let Some(agent) = self.agent.client() {
            let refused = self.pending.take_those_of(agent);
            self.refuse(refused, Refusal::TurnEnded);
        }
    }

    fn refuse(&mut self, askers: Vec<Asker>, refusal: Refusal) {
        askers.into_iter().for_each(|asker| self.clients.answer(asker, Err(refusal.clone()), &mut self.out));
    }
}
