//! This module takes a step from "next" to "sent": it checks that the step may go from where the arm is, has the goal
//! recorded, and sends it once that is on the disk.

use std::{ops::Range, sync::Arc, time::Instant};

use super::{
    Shared,
    phase::Phase,
    run::{Run, not_sent},
};
use crate::{
    messages::{Entry, Outcome, Refusal},
    motion::{Contact, widest_move},
    steps::Task,
    supervisor::{
        approval::Goal,
        events::Effect,
        robot::{GoalId, RobotRequest},
    },
};

/// An arm that is still settling moves fewer degrees or millimetres than this while a goal is written to the disk.
const DRIFT: f64 = 2.0;

impl Run {
    /// The step that is under way or next, or the jog that is carried out during it.
    pub(super) fn task(&self) -> &Arc<Task> {
        self.jog.as_ref().unwrap_or(&self.progress.plan.steps[self.progress.completed].task)
    }

    pub(super) fn admitted(&self, shared: &Shared) -> Result<(), Refusal> {
        shared.cell.admits_tool(&self.progress.plan.held_before(self.progress.completed).tool, self.vouched)?;
        match self.task().step.server() {
            Some(server) if server.needs_joints() && shared.cell.joints_predate_result => Err(Refusal::NoJoints),
            server => server.map_or(Ok(()), |server| shared.cell.serves(server)),
        }
    }

    /// Why the next step must not be sent while the arm has these joints.
    fn why_not_from(&self, joints: Option<&[f64]>) -> Option<String> {
        let (plan, step) = (&self.progress.plan, self.progress.completed);
        if let Some(Contact { link, obstacle }) = joints.and_then(|joints| plan.unapproved_contact(step, joints)) {
            Some(format!("From where the arm is, {link} would touch {obstacle} on the way. Nothing more was sent."))
        } else if let Some(why) = joints.and_then(|joints| plan.sweep_from(step, joints)) {
            Some(format!("{why} Nothing more was sent."))
        } else {
            self.task().step.why_not_from(&plan.target.cell, joints).map(|why| format!("Nothing more was sent: {why}."))
        }
    }

    pub(super) fn record_next_goal(&mut self, shared: &mut Shared, now: Instant) {
        let joints = shared.cell.live_joints();
        if let Some(why) = self.why_not_from(joints) {
            return self.end(Outcome::Failed, Some(why), shared, now);
        }
        let steps = self.as_far_as_grip_allows(self.progress.plan.goal_from(self.progress.completed), shared);
        if self.has_nothing_to_put(shared) {
            return self.lose_sample(shared, now);
        }
        match self.job.approved.goal(steps.clone(), joints, shared.cell_time(now)) {
            Ok(goal) => self.record_goal(goal, steps, shared),
            Err(cause) => self.end(Outcome::Failed, Some(format!("Nothing more was sent: {cause}.")), shared, now),
        }
    }

    pub(super) fn record_goal(&mut self, goal: Goal, steps: Range<usize>, shared: &mut Shared) {
        let from = shared.cell.live_joints().filter(|_| self.is_move_to_joints()).map(<[f64]>::to_vec);
        if from.is_some() {
            // The joints of an arm at rest are seldom read. `stored` needs a fresh reading, in case the arm has just
            // begun to move.
            shared.ask(RobotRequest::ReadJoints);
        }
        shared.goals_made += 1;
        let id = GoalId(shared.goals_made);
        let json = serde_json::from_str(goal.json()).expect("a goal is JSON");
        self.record(shared, Entry::Sending { step: steps.start + 1, count: steps.len(), goal: json });
        self.name_sample(steps.clone(), shared);
        self.prepare_for_crash(steps.clone(), shared);
        shared.effects.push(Effect::Flush(id));
        self.enter(Phase::Recording { id, goal, steps, from });
    }

    pub(super) fn stored(&mut self, stored: GoalId, shared: &mut Shared, now: Instant) {
        if !matches!(self.phase, Phase::Recording { id, .. } if id == stored) {
            return;
        }
        if let Err(refusal) = self.admitted(shared) {
            return self.halt(not_sent(refusal), shared, now);
        }
        if let (Phase::Recording { from: Some(from), .. }, Some(joints)) = (&self.phase, shared.cell.live_joints())
            && widest_move(from, joints, &self.progress.plan.target.cell.sliding) > DRIFT
        {
            return self.halt(
                "The arm moved while the next move was being recorded. Nothing more was sent.".into(),
                shared,
                now,
            );
        }
        self.pause_for_interlock(shared);
        if !self.progress.pausing && self.fail_if_too_late(shared, now) {
            return;
        }
        let Phase::Recording { id, goal, steps, .. } = std::mem::replace(&mut self.phase, Phase::Idle) else { return };
        if self.progress.pausing {
            self.record(shared, Entry::NotSent { step: steps.start + 1 });
            return if self.jog.is_some() { self.ask_again(shared, now) } else { self.advance(shared, now) };
        }
        self.sent = goal.call().cloned();
        shared.ask(RobotRequest::Send(id, goal));
        self.send(id, steps, shared, now);
    }
}
