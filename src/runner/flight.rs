//! A goal from the moment it leaves until its result arrives, or can no longer be expected.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    Activity, CANCEL_REFUSED, Shared, request_refused,
    run::{Phase, Run},
};
use crate::{
    project::Declaration,
    robot::{GoalEvent, GoalId, GoalResult, GoalStatus, LinkState, Request},
    steps::Call,
    store::{Entry, Outcome, StepState},
};

/// The only timeout of a built-in step. Once accepted, it may be silent for minutes.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(5);
/// For the result of a goal that was cancelled for its timeout.
const OVERDUE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Flight {
    pub id: GoalId,
    steps: Range<usize>,
    /// None once accepted.
    accept_by: Option<Instant>,
    /// Of a declared step, with the time by which it must end.
    declared: Option<(Arc<Declaration>, Instant)>,
    is_overdue: bool,
    held_since: Option<Instant>,
    pause_sent: bool,
}

impl Flight {
    pub fn is_service(&self) -> bool {
        self.declared.as_ref().is_some_and(|(declaration, _)| declaration.is_service())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.accept_by.or(self.declared.as_ref().map(|(_, due)| *due))
    }

    fn server(&self) -> Option<&str> {
        self.declared.as_ref().map(|(declaration, _)| declaration.server())
    }
}

impl Run {
    fn flight(&self) -> Option<Flight> {
        if let Phase::InFlight(flight) = &self.phase { Some(flight.clone()) } else { None }
    }

    pub(super) fn take_off(
        &mut self,
        id: GoalId,
        steps: Range<usize>,
        call: Option<Call>,
        shared: &mut Shared,
        now: Instant,
    ) {
        self.begin_steps(self.fused_group(steps.clone()), shared, now);
        let slowness = shared.clock_speed.min(1.0);
        let declared = call.map(|call| (call.declaration.clone(), now + call.timeout().div_f64(slowness)));
        let mut flight =
            Flight { id, steps, accept_by: None, declared, is_overdue: false, held_since: None, pause_sent: false };
        match flight.is_service() {
            true => self.progress.activity = Activity::Moving,
            false => flight.accept_by = Some(now + ACCEPT_TIMEOUT),
        }
        self.phase = Phase::InFlight(flight);
    }

    pub(super) fn flight_is_late(&mut self, shared: &mut Shared, now: Instant) {
        let Some(flight) = self.flight() else { return };
        let Some((declaration, _)) = flight.declared.clone().filter(|_| flight.accept_by.is_none()) else {
            return self.give_up("The cell did not say whether it accepted the goal.", shared, now);
        };
        let late =
            format!("{} did not finish within its timeout of {} s.", declaration.server(), declaration.timeout_seconds);
        if flight.is_service() || flight.is_overdue {
            return self.give_up(&late, shared, now);
        }
        shared.ask(Request::Cancel(flight.id));
        self.progress.trouble = Some(format!("{late} It is being cancelled."));
        self.record(shared, Entry::TimedOut { step: flight.steps.start + 1 });
        self.halted = Some(late);
        self.phase = Phase::InFlight(Flight {
            declared: Some((declaration, now + OVERDUE_TIMEOUT)),
            is_overdue: true,
            ..flight
        });
    }

    /// The steps at the front of `steps` that the cell runs as one motion.
    fn fused_group(&self, steps: Range<usize>) -> Range<usize> {
        let fused = self.progress.plan.steps[steps.clone()].iter().take_while(|step| step.task.step.fuses()).count();
        steps.start..steps.end.min(steps.start + fused.max(1))
    }

    pub(super) fn goal_event(&mut self, id: GoalId, event: GoalEvent, shared: &mut Shared, now: Instant) {
        let Some(flight) = self.flight().filter(|flight| flight.id == id) else { return };
        let first = flight.steps.start;
        match event {
            GoalEvent::Accepted => {
                self.phase = Phase::InFlight(Flight { accept_by: None, ..flight });
                self.progress.activity = if shared.cell.holding { Activity::Paused } else { Activity::Moving };
                self.record(shared, Entry::Accepted { step: first + 1 });
                self.pause_in_flight(shared);
            }
            GoalEvent::Rejected(why) => {
                self.record(shared, Entry::Rejected { step: first + 1 });
                self.close_steps(self.progress.current.clone(), StepState::NotRun, shared, now);
                self.end(Outcome::Failed, Some(format!("The cell rejected the goal: {why}.")), shared, now);
            }
            GoalEvent::Feedback { step } => {
                let reached = first.saturating_add(step).saturating_sub(1);
                if reached >= self.progress.current.end && flight.steps.contains(&reached) {
                    self.complete_up_to(reached, shared, now);
                    self.begin_steps(self.fused_group(reached..flight.steps.end), shared, now);
                    if self.progress.stopping {
                        self.ask_cell_to_hold(shared);
                    }
                }
            }
            GoalEvent::CancelRefused => {
                self.progress.trouble = Some(CANCEL_REFUSED.into());
                self.record(shared, Entry::CancelRefused);
                self.ask_cell_to_hold(shared);
            }
            GoalEvent::Finished(result) => self.land(&flight, result, shared, now),
        }
    }

    fn land(&mut self, flight: &Flight, result: GoalResult, shared: &mut Shared, now: Instant) {
        let steps = flight.steps.clone();
        self.record(shared, result_entry(steps.start, &result));
        shared.cell.holding = false;
        let (outcome, state, most_done) = match result.status {
            GoalStatus::Succeeded if result.success && self.declared_move().is_some() => {
                return self.await_arrival(now);
            }
            GoalStatus::Succeeded if result.success => {
                self.complete_up_to(steps.end, shared, now);
                self.phase = Phase::Idle;
                return self.advance(shared, now);
            }
            GoalStatus::Succeeded | GoalStatus::Aborted => (Outcome::Failed, StepState::Failed, steps.len() - 1),
            GoalStatus::Canceled if flight.is_overdue => (Outcome::Failed, StepState::Failed, 0),
            // Only the orchestrator counts completed steps.
            GoalStatus::Canceled if flight.declared.is_some() => (Outcome::Stopped, StepState::Stopped, 0),
            GoalStatus::Canceled => (Outcome::Stopped, StepState::Stopped, steps.len()),
            GoalStatus::Unknown => {
                return self.give_up("The cell's result does not say how the goal ended.", shared, now);
            }
        };
        let done = usize::try_from(result.completed_steps).ok().filter(|done| *done <= most_done).unwrap_or(0);
        self.complete_up_to(steps.start + done, shared, now);
        let unfinished = self.fused_group(self.progress.completed..steps.end);
        // A cancel seen between groups leaves the next one untouched.
        if outcome == Outcome::Failed || self.progress.broke_off_mid_step() {
            let end = unfinished.end.max(self.progress.current.end);
            self.progress.current = unfinished.start..end;
            self.close_steps(unfinished.start..end, state, shared, now);
        }
        let error = match outcome {
            Outcome::Stopped => (!self.progress.stopping).then(|| "Someone else cancelled the goal.".to_owned()),
            _ if flight.is_overdue => self.halted.take(),
            _ if result.error_message.is_empty() => Some("The cell reported a failure, with no reason.".to_owned()),
            _ => Some(result.error_message),
        };
        self.end(outcome, error, shared, now);
    }

    /// No result can be expected. The goal may be running, so it is cancelled, now or on a late acceptance.
    pub(super) fn give_up(&mut self, why: &str, shared: &mut Shared, now: Instant) {
        let Some(flight) = self.flight() else { return };
        shared.ask(Request::Cancel(flight.id));
        if flight.accept_by.is_some() || flight.is_service() {
            shared.ask(Request::CancelAllAt(flight.server().map(str::to_owned)));
            shared.cell.goal_unanswered = !matches!(shared.cell.server(flight.server()), LinkState::Absent(_));
            shared.cell.unanswered_by = flight.server().map(str::to_owned);
        }
        shared.abandoned.push((flight.id, self.progress.id, flight.steps.start));
        self.progress.current = self.progress.completed..flight.steps.end;
        self.close_steps(self.progress.current.clone(), StepState::Unknown, shared, now);
        let risk = match flight.declared {
            _ if flight.accept_by.is_some() => "The cell could still start the goal.",
            Some(_) => "The step may still be under way.",
            None => "The arm may still be moving.",
        };
        self.end(Outcome::Unknown, Some(format!("{why} {risk}")), shared, now);
    }

    pub(super) fn pause_in_flight(&mut self, shared: &mut Shared) {
        if self.progress.pausing {
            self.ask_cell_to_hold(shared);
        }
    }

    /// Also the last resort when a batch goes on after Stop. In its last group the cell would hold
    /// not this goal but the next, so there it is not asked.
    fn ask_cell_to_hold(&mut self, shared: &mut Shared) {
        let Some(flight) = self.flight().filter(|flight| flight.accept_by.is_none() && !flight.pause_sent) else {
            return;
        };
        if self.progress.current.end < flight.steps.end && !shared.cell.holding {
            (self.phase, self.pause_armed) = (Phase::InFlight(Flight { pause_sent: true, ..flight }), true);
            shared.ask(Request::Pause);
        }
    }

    pub(super) fn request_refused(&mut self, why: String, shared: &mut Shared) {
        (self.pause_armed, self.progress.trouble) = (false, Some(request_refused(&why)));
        self.record(shared, Entry::RequestRefused { why });
    }

    pub(super) fn cell_changed_in_flight(&mut self, shared: &mut Shared, now: Instant) {
        let Some(flight) = self.flight() else { return };
        if let LinkState::Absent(why) | LinkState::Lost(why) = shared.cell.server(flight.server()).clone() {
            return self.give_up(&why, shared, now);
        }
        match (shared.cell.holding, flight.held_since) {
            (true, None) => {
                self.phase = Phase::InFlight(Flight { held_since: Some(now), pause_sent: false, ..flight });
                self.progress.activity = Activity::Paused;
                // A pause of our own that the operator has since withdrawn. Anyone else's waits for Resume.
                if std::mem::take(&mut self.pause_armed) && !self.progress.pausing && !self.progress.stopping {
                    shared.ask(Request::Resume);
                } else {
                    self.record(shared, Entry::Paused);
                }
            }
            (false, Some(since)) => {
                self.phase = Phase::InFlight(Flight { held_since: None, ..flight });
                self.progress.activity = Activity::Moving;
                // Time spent held is no part of a step's time.
                for step in &mut Arc::make_mut(&mut self.progress.steps)[self.progress.current.clone()] {
                    step.started = step.started.map(|started| started + (now - since.max(started)));
                }
                self.pause_in_flight(shared);
            }
            _ => {}
        }
    }
}

pub(super) fn result_entry(first_step: usize, result: &GoalResult) -> Entry {
    Entry::Result {
        step: first_step + 1,
        status: format!("{:?}", result.status).to_lowercase(),
        success: result.success,
        error: result.error_message.clone(),
        completed_steps: result.completed_steps,
        detected_position: result.detected_position.clone(),
        detected_orientation: result.detected_orientation.clone(),
        reply: result.reply.clone(),
    }
}
