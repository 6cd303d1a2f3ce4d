//! This module follows the active goal from when it is sent until its result arrives, or can no longer be expected.

use super::{
    Shared,
    phase::{ActiveGoal, Phase},
    run::Run,
};
use crate::{
    messages::{Activity, CANCEL_REFUSED, Entry, LinkState, Outcome, StepState, request_refused},
    steps::STEP_FAILED,
    supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotRequest},
};
use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

/// How long the cell has to accept a goal. Fast DDS notices a lost reply only at its next heartbeat, every 3 s, and
/// this allows for three of them. A built-in step has no other timeout, as it may be silent for minutes.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(10);
/// The cell has less time once Stop is pressed, since the arm may be moving on a goal that cannot be cancelled by its
/// id.
const ACCEPT_TIMEOUT_IF_STOPPED: Duration = Duration::from_secs(5);
/// How long to wait for the result of a goal that was cancelled because it overran its timeout.
const OVERDUE_TIMEOUT: Duration = Duration::from_secs(10);

/// The pace never goes below this. With the speed slider at zero the arm stands still, and the timeout nearly stops
/// too.
const SLOWEST_PACE: f64 = 1e-4;

/// A simulator's clock is shown if it runs at less than this share of real time.
const NOTABLY_SLOW: f64 = 0.9;

impl Run {
    fn active_goal(&self) -> Option<ActiveGoal> {
        if let Phase::Active(goal) = &self.phase { Some(goal.clone()) } else { None }
    }

    pub(super) fn has_goal_at_station(&self, id: GoalId) -> bool {
        matches!(&self.phase, Phase::Active(goal) if goal.id == id && goal.is_at_station())
    }

    pub(super) fn send(&mut self, id: GoalId, steps: Range<usize>, shared: &mut Shared, now: Instant) {
        if self.jog.is_none() {
            self.begin_steps(self.fused_group(steps.clone()), shared, now);
        }
        let slowness = shared.clock_speed.min(1.0);
        let declared =
            self.sent.as_ref().map(|call| (call.declaration.clone(), now + call.timeout().div_f64(slowness)));
        let mut goal = ActiveGoal {
            id,
            steps,
            accept_by: None,
            declared,
            pace: 1.0,
            is_overdue: false,
            held_since: None,
            pause_sent: false,
        };
        if goal.is_service() {
            self.progress.activity = Activity::Moving;
            self.let_go_of_arm(goal.steps.start);
        } else {
            goal.accept_by = Some(now + ACCEPT_TIMEOUT);
        }
        self.phase = Phase::Active(goal);
        self.follow_pace(shared, now);
    }

    /// Brings forward the time at which an unaccepted goal is given up. This is called at a run's first Stop.
    pub(super) fn shorten_wait_for_acceptance(&mut self) {
        if let Phase::Active(ActiveGoal { accept_by: Some(due), .. }) = &mut self.phase {
            *due -= ACCEPT_TIMEOUT - ACCEPT_TIMEOUT_IF_STOPPED;
        }
    }

    /// A move takes longer when the pendant's slider is down, and any step does when a simulator's clock is slow. What is
    /// left of the timeout is stretched to match.
    pub(super) fn follow_pace(&mut self, shared: &Shared, now: Instant) {
        // A paused simulator must not keep Stop from ending the run.
        let clock_rate = if self.progress.stopping { 1.0 } else { shared.clock_rate() };
        self.progress.slow_clock = Some(clock_rate).filter(|rate| *rate < NOTABLY_SLOW);
        let slider = shared.cell.share_of_speed(&self.progress.plan.target.cell);
        if let Phase::Active(ActiveGoal {
            declared: Some((declaration, due)), pace: known, is_overdue: false, ..
        }) = &mut self.phase
        {
            let moves_arm = declaration.needs_joints() || declaration.moves_arm;
            let pace = (clock_rate * if moves_arm { slider } else { 1.0 }).max(SLOWEST_PACE);
            if *known != pace {
                *due = now + due.saturating_duration_since(now).mul_f64(std::mem::replace(known, pace) / pace);
            }
        }
    }

    pub(super) fn goal_is_late(&mut self, shared: &mut Shared, now: Instant) {
        let Some(goal) = self.active_goal() else { return };
        let Some((declaration, _)) = goal.declared.clone().filter(|_| goal.accept_by.is_none()) else {
            return self.give_up("The cell did not say whether it accepted the goal.", shared, now);
        };
        let late =
            format!("{} did not finish within its timeout of {} s.", declaration.server(), declaration.timeout_seconds);
        if goal.is_service() || goal.is_overdue {
            return self.give_up(&late, shared, now);
        }
        shared.ask(RobotRequest::Cancel(goal.id));
        self.progress.trouble = Some(format!("{late} It is being cancelled."));
        self.record(shared, Entry::TimedOut { step: goal.steps.start + 1 });
        (self.halted, self.is_bystander) = (Some(late), false);
        self.phase = Phase::Active(ActiveGoal {
            declared: Some((declaration, now + OVERDUE_TIMEOUT)),
            is_overdue: true,
            ..goal
        });
    }

    /// The steps at the front of `steps` that the cell runs as one motion.
    fn fused_group(&self, steps: Range<usize>) -> Range<usize> {
        let fused = self.progress.plan.steps[steps.clone()].iter().take_while(|step| step.task.step.fuses()).count();
        steps.start..steps.end.min(steps.start + fused.max(1))
    }

    pub(super) fn goal_event(&mut self, id: GoalId, event: GoalEvent, shared: &mut Shared, now: Instant) {
        let Some(goal) = self.active_goal().filter(|goal| goal.id == id) else { return };
        let (first, is_at_station) = (goal.steps.start, goal.is_at_station());
        match event {
            GoalEvent::Accepted => {
                self.phase = Phase::Active(ActiveGoal { accept_by: None, ..goal });
                self.progress.activity =
                    if shared.cell.holding && !is_at_station { Activity::Paused } else { Activity::Moving };
                self.record(shared, Entry::Accepted { step: first + 1 });
                self.let_go_of_arm(first);
                self.pause_active_goal(shared);
            }
            GoalEvent::Rejected(why) => {
                self.record(shared, Entry::Rejected { step: first + 1 });
                self.close_steps(self.progress.current.clone(), StepState::NotRun, shared, now);
                self.end(Outcome::Failed, Some(format!("The cell rejected the goal: {why}.")), shared, now);
            }
            GoalEvent::Feedback { step } => {
                let reached = first.saturating_add(step).saturating_sub(1);
                if reached >= self.progress.current.end && goal.steps.contains(&reached) {
                    self.complete_up_to(reached, shared, now);
                    self.begin_steps(self.fused_group(reached..goal.steps.end), shared, now);
                    if self.progress.stopping {
                        self.ask_cell_to_hold(shared);
                    }
                }
            }
            GoalEvent::Reported(words) => self.progress.feedback = Some(words),
            GoalEvent::CancelRefused => {
                self.progress.trouble = Some(CANCEL_REFUSED.into());
                self.record(shared, Entry::CancelRefused);
                self.ask_cell_to_hold(shared);
            }
            GoalEvent::Finished(result) => self.finish(&goal, result, shared, now),
        }
    }

    fn finish(&mut self, goal: &ActiveGoal, result: GoalResult, shared: &mut Shared, now: Instant) {
        let steps = goal.steps.clone();
        self.record(shared, result_entry(steps.start, &result));
        shared.cell.holding &= goal.is_at_station();
        self.progress.feedback = None;
        if !self.progress.pausing {
            self.forget_causes();
        }
        self.is_bystander &= result.status == GoalStatus::Succeeded && result.success;
        let (outcome, state, most_done) = match result.status {
            GoalStatus::Succeeded if result.success => {
                self.keep_outputs(steps.clone(), &result, shared);
                return self.take_success(steps, result.reply.as_ref(), shared, now);
            }
            GoalStatus::Succeeded | GoalStatus::Aborted => (Outcome::Failed, StepState::Failed, steps.len() - 1),
            GoalStatus::Canceled if goal.is_overdue => (Outcome::Failed, StepState::Failed, 0),
            // Only the orchestrator counts completed steps.
            GoalStatus::Canceled if goal.declared.is_some() || self.jog.is_some() => {
                (Outcome::Stopped, StepState::Stopped, 0)
            }
            GoalStatus::Canceled => (Outcome::Stopped, StepState::Stopped, steps.len()),
            GoalStatus::Unknown => {
                return self.give_up("No result says how the goal ended.", shared, now);
            }
        };
        let done = usize::try_from(result.completed_steps).ok().filter(|done| *done <= most_done).unwrap_or(0);
        self.complete_up_to(steps.start + done, shared, now);
        let unfinished = self.fused_group(self.progress.completed..steps.end);
        // A cancel that the cell noticed between two groups leaves the next group untouched.
        if outcome == Outcome::Failed || self.progress.broke_off_mid_step() {
            let end = unfinished.end.max(self.progress.current.end);
            self.progress.current = unfinished.start..end;
            self.close_steps(unfinished.start..end, state, shared, now);
        }
        let kind = self.progress.plan.target.cell.kind();
        if outcome == Outcome::Failed && kind.diagnose(&result.error_message).may_be_moving {
            shared.cell.ledger.doubt_rest(self.progress.id);
        }
        let error = match outcome {
            Outcome::Stopped => (!self.progress.stopping).then(|| "Someone else cancelled the goal.".to_owned()),
            _ if goal.is_overdue => self.halted.take(),
            _ if result.error_message.is_empty() => Some("The cell reported a failure, with no reason.".to_owned()),
            _ => Some(result.error_message),
        };
        match error {
            Some(error) if outcome == Outcome::Failed && steps.len() == 1 && !goal.is_overdue => {
                let is_safe = self.task().step.harmless_errors().contains(&STEP_FAILED);
                let error = if is_safe { format!("{STEP_FAILED}: {error}") } else { error };
                self.step_failed(self.progress.completed, error, shared, now)
            }
            error => self.end(outcome, error, shared, now),
        }
    }

    /// Ends the run as unknown when no result can be expected. The goal may be running, so it is cancelled, at once or
    /// on a late acceptance.
    pub(super) fn give_up(&mut self, why: &str, shared: &mut Shared, now: Instant) {
        let Some(goal) = self.active_goal() else { return };
        shared.ask(RobotRequest::Cancel(goal.id));
        if goal.accept_by.is_some() || goal.is_service() {
            shared.ask(RobotRequest::CancelAllAt(goal.server().map(str::to_owned)));
            shared.cell.goal_unanswered = !matches!(shared.cell.server(goal.server()), LinkState::Absent(_));
            shared.cell.unanswered_by = goal.server().map(str::to_owned);
        }
        shared.abandoned.push((goal.id, self.progress.id, goal.steps.start));
        self.progress.current = self.progress.completed..goal.steps.end;
        self.close_steps(self.progress.current.clone(), StepState::Unknown, shared, now);
        let risk = match goal.declared {
            _ if goal.accept_by.is_some() => "The cell could still start the goal.",
            Some(_) => "The step may still be under way.",
            None => "The arm may still be moving.",
        };
        self.end(Outcome::Unknown, Some(format!("{why} {risk}")), shared, now);
    }

    pub(super) fn pause_active_goal(&mut self, shared: &mut Shared) {
        if self.progress.pausing {
            self.ask_cell_to_hold(shared);
        }
    }

    /// Asks the cell to pause the active goal. This is also the last resort when a batch goes on after Stop. The cell
    /// is not asked during the goal's last group, because it would then hold the next goal instead.
    fn ask_cell_to_hold(&mut self, shared: &mut Shared) {
        let Some(goal) = self.active_goal().filter(|goal| goal.accept_by.is_none() && !goal.pause_sent) else {
            return;
        };
        if self.progress.current.end < goal.steps.end && !shared.cell.holding {
            self.phase = Phase::Active(ActiveGoal { pause_sent: true, ..goal });
            self.pause_armed = true;
            shared.ask(RobotRequest::Pause);
        }
    }

    pub(super) fn request_refused(&mut self, why: String, shared: &mut Shared) {
        self.pause_armed = false;
        self.progress.trouble = Some(request_refused(&why));
        self.record(shared, Entry::RequestRefused { why });
    }

    pub(super) fn cell_changed_during_goal(&mut self, shared: &mut Shared, now: Instant) {
        self.follow_pace(shared, now);
        let Some(goal) = self.active_goal() else { return };
        if let LinkState::Absent(why) | LinkState::Lost(why) = shared.cell.server(goal.server()).clone() {
            return self.give_up(&why, shared, now);
        }
        match (shared.cell.holding && !goal.is_at_station(), goal.held_since) {
            (true, None) => {
                self.phase = Phase::Active(ActiveGoal { held_since: Some(now), pause_sent: false, ..goal });
                self.progress.activity = Activity::Paused;
                // cellpilot releases its own pause if the operator has since withdrawn it. Any other pause waits for
                // Resume.
                if std::mem::take(&mut self.pause_armed) && !self.progress.pausing && !self.progress.stopping {
                    shared.ask(RobotRequest::Resume);
                } else {
                    if !self.progress.pausing {
                        self.note_cause("The cell is holding the goal, and nobody pressed Pause here.".into());
                        self.sound_alarm("The cell is holding");
                    }
                    self.record(shared, Entry::Paused);
                }
            }
            (false, Some(since)) => {
                self.phase = Phase::Active(ActiveGoal { held_since: None, ..goal });
                self.progress.activity = Activity::Moving;
                if !self.progress.pausing {
                    self.forget_causes();
                }
                // The time for which the cell held the goal does not count towards a step's time.
                for step in &mut Arc::make_mut(&mut self.progress.steps)[self.progress.current.clone()] {
                    step.started = step.started.map(|started| started + (now - since.max(started)));
                }
                self.pause_active_goal(shared);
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
        detected_position: result.detection.as_ref().map(|it| it.position.clone()),
        detected_orientation: result.detection.as_ref().map(|it| it.orientation.clone()),
        reply: result.reply.clone(),
    }
}
