//! This module pauses and resumes a run. Each cause of a pause gives it a new number, and Resume names the number that
//! it answers. So nobody can resume a run without having been shown every cause of its pause.

use std::time::Instant;

use super::{
    Shared,
    phase::{PauseAlert, Phase},
    run::Run,
};
use crate::{
    messages::{Entry, Pause, Refusal},
    supervisor::robot::RobotRequest,
};

impl Run {
    /// `why` is None for a person's own Pause.
    pub(super) fn pause(&mut self, by: &str, why: Option<String>, shared: &mut Shared) {
        if self.progress.stopping || (self.progress.pausing && why.is_none()) {
            return;
        }
        self.progress.pausing = true;
        if let Some(why) = &why {
            self.note_cause(why.clone());
        }
        self.record(shared, Entry::PauseRequested { by: by.into(), why });
        if matches!(self.phase, Phase::AwaitingTurn) {
            self.await_turn(shared);
        }
        self.pause_active_goal(shared);
    }

    pub(super) fn note_cause(&mut self, why: String) {
        let Pause { number, why: known, .. } = &mut self.progress.pause;
        *number += 1;
        *known = Some(why);
    }

    /// Sets the run's alarm, unless the run is already paused or stopping. Someone who has paused the run and then
    /// opens the door needs no alert.
    pub(super) fn sound_alarm(&mut self, title: &'static str) {
        if !matches!(self.phase, Phase::Paused) && !self.progress.stopping {
            self.alarm.get_or_insert(PauseAlert { pause: self.progress.pause.number, title });
        }
    }

    pub(super) fn forget_causes(&mut self) {
        self.progress.pause = Pause { number: self.progress.pause.number, ..Pause::default() };
        self.alarm = None;
    }

    /// Somebody may be in the cell, so the run does not go on by itself when the interlock is met again.
    pub(super) fn pause_for_interlock(&mut self, shared: &mut Shared) {
        let cell = self.progress.plan.target.cell.clone();
        let open = shared.cell.interlocks(&cell).filter_map(|(name, refusal)| Some((name.to_owned(), refusal?)));
        let open: Vec<_> = open.collect();
        let known = std::mem::replace(&mut self.open_interlocks, open.iter().map(|(name, _)| name.clone()).collect());
        let Some((_, refusal)) = open.iter().find(|(name, _)| !known.contains(name)) else { return };
        let (by, title) = match refusal {
            Refusal::SpeedIsZero { .. } => ("the robot's controller", "The robot is held"),
            _ => ("an interlock", "Paused by an interlock"),
        };
        self.pause(by, Some(format!("{refusal} Resume only when the cell is clear.")), shared);
        self.sound_alarm(title);
    }

    /// Pauses the run if the ledger says that its next steps would not find what they need, as when a rack has run out.
    pub(super) fn pause_for_ledger(&mut self, shared: &mut Shared) {
        let plan = self.progress.plan.clone();
        if let Some((fault, why)) = plan.fault_ahead(self.progress.completed, &shared.cell.ledger.deck) {
            self.pause("the ledger", Some(why), shared);
            self.progress.pause.remedy = fault.remedy(&plan.target.cell.stations);
            self.sound_alarm("Waiting for someone at the cell");
        }
    }

    /// Takes back the question of a run that waits for the ledger, once a correction has answered it.
    pub(super) fn review_remedy(&mut self, shared: &Shared) {
        let run = &mut self.progress;
        let is_mended = |_: &mut _| run.plan.fault_ahead(run.completed, &shared.cell.ledger.deck).is_none();
        if run.pause.remedy.take_if(is_mended).is_some() {
            run.pause.why = Some("The ledger has been corrected. Resume only when the cell is clear.".into());
        }
    }

    /// `answered` is the number of the pause that the sender saw, or None if they only take back a person's Pause.
    pub(super) fn resume(
        &mut self,
        answered: Option<u32>,
        by: &str,
        shared: &mut Shared,
        now: Instant,
    ) -> Result<(), Refusal> {
        if !self.progress.can_resume() {
            return Ok(());
        }
        if let Some(why) = self.progress.pause.why.clone().filter(|_| answered != Some(self.progress.pause.number)) {
            return Err(Refusal::OtherPause { why });
        }
        // The interlocks must be met first. Otherwise the arm would start to move later, when somebody shuts the door.
        shared.cell.interlocks_hold(&self.progress.plan.target.cell)?;
        self.forget_causes();
        self.progress.pausing = false;
        self.record(shared, Entry::Resumed { by: by.into() });
        match self.phase {
            Phase::Paused => {
                self.enter(Phase::Idle);
                self.advance(shared, now)
            }
            Phase::AwaitingTurn => self.await_turn(shared),
            Phase::Active(_) if shared.cell.holding => shared.ask(RobotRequest::Resume),
            _ => {}
        }
        Ok(())
    }
}
