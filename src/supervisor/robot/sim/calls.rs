//! This module simulates the steps that cellpilot sends itself. Of those, only the arm's travel and the gripper are modelled.
//! Unlike the orchestrator's action, their actions end as soon as they are cancelled.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::{Alive, Server};
use crate::{
    cell::Poses,
    project::{GripperSettings, Output},
    steps::{Call, DeclaredStep, Task},
    supervisor::robot::{GoalResult, GoalStatus},
};

impl Server {
    pub(super) fn call(&mut self, task: &Task, call: &Call, poses: &Poses) -> Alive<GoalResult> {
        let has_arrived = match task.step.as_call() {
            Some(step) => self.pass_through_stops(step, poses)?,
            None => {
                let way = Vec::from_iter(call.path[1..].iter().map(|point| &point.joints[..]));
                self.glide(&way, call.path[way.len()].seconds, true)?
            }
        };
        let (status, error_message) = match has_arrived.then(|| self.finish(task)) {
            Some(Ok(())) => (GoalStatus::Succeeded, String::new()),
            Some(Err(failure)) => (GoalStatus::Aborted, failure.error),
            None => (GoalStatus::Canceled, String::new()),
        };
        self.report();
        // The run keeps the newest frame if this gripper has closed on nothing.
        if task.step.grip_test().is_some() && self.world.held.is_none() {
            self.photograph();
        }
        let (success, reply) = (status == GoalStatus::Succeeded, self.reply(call));
        ControlFlow::Continue(GoalResult {
            status,
            success,
            completed_steps: success.into(),
            error_message,
            reply,
            outputs: if success { self.outputs(call) } else { Vec::new() },
            ..GoalResult::default()
        })
    }

    pub(super) fn outputs(&mut self, call: &Call) -> Vec<Output> {
        call.declaration.outputs.keys().map(|name| self.cell.simulated_output(name, &mut self.outputs_given)).collect()
    }

    pub(super) fn reply(&self, call: &Call) -> Option<Value> {
        if call.declaration.name == GripperSettings::server_name(true) {
            Some(json!({"stalled": self.world.held.is_some(), "reached_goal": self.world.held.is_none()}))
        } else {
            (!call.declaration.needs_joints()).then(|| "not modelled".into())
        }
    }

    /// Returns false if the goal was cancelled on the way.
    fn pass_through_stops(&mut self, step: &DeclaredStep, poses: &Poses) -> Alive<bool> {
        let from = self.world.joints.clone();
        let stops = step.stops(poses).unwrap_or(vec![&from]);
        let ways = step.ways(&self.cell, &from, stops[0]);
        let evenly = (1..=stops.len()).map(|stop| step.seconds() * stop as f64 / stops.len() as f64);
        let times = step.arrival_times(&self.cell, &from, &ways, &stops).unwrap_or_else(|| evenly.collect());
        let mut passed = 0.0;
        for (index, (stop, time)) in stops.iter().zip(times).enumerate() {
            let (way, seconds) =
                (if index == 0 { &ways[0] } else { *stop }, time - std::mem::replace(&mut passed, time));
            if !self.glide(&[way], seconds, step.declaration.is_action())? {
                return ControlFlow::Continue(false);
            }
            self.world.joints = stop.to_vec();
        }
        ControlFlow::Continue(true)
    }
}
