//! The oracle's judgement of what the robot receives.

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::{Oracle, Run, SentGoal, widest_gap};
use crate::invariants::expected::{ExpectedStep, expected_goal};

/// The example's own.
const SPEED_DEGREES_PER_SECOND: f64 = 30.0;

impl Oracle {
    pub fn robot_receives(&mut self, request: RobotRequest) {
        match request {
            RobotRequest::Send(id, goal) => self.goal_arrives(id, &goal),
            RobotRequest::Resume => {
                self.require(self.live().is_some_and(|run| !run.stopped), "nothing releases the cell after Stop");
                self.require(
                    self.live().is_some_and(|run| !run.paused),
                    "nothing releases the cell while the run is paused",
                );
                self.seen.push("resume");
            }
            RobotRequest::Recall(earlier) => {
                self.require(!self.app.is_real, "only the simulator is told what it did earlier");
                // The simulator fits this tool and reports it, before it takes any later request.
                self.hears_cell(&RobotEvent::Tool(Some(earlier.tool)));
            }
            _ => {}
        }
    }

    fn goal_arrives(&mut self, id: GoalId, goal: &Goal) {
        let is_retry = self.may_retry();
        self.goals.pop_if(|_| is_retry);
        self.seen.extend(is_retry.then_some("retry"));
        let run = self.run.as_mut().unwrap();
        run.retries = if is_retry { run.retries + 1 } else { 0 };
        let was_hot = std::mem::replace(&mut run.was_hot, self.app.is_hot) || is_retry;
        let job = run.job;
        self.memory_mut().begun_jobs.extend(job);
        let (run, received): (_, Value) = (self.run.as_ref().unwrap(), serde_json::from_str(goal.json()).unwrap());
        self.require(!run.is_over && !run.stopped, "no goal after Stop, or after the end");
        self.require(!run.paused && !run.journal_failed, "no goal while paused, or after the journal failed");
        self.require(self.app.door_is_shut, "no goal while an interlock is open or stale");
        self.require(
            run.door_opened.is_none(),
            "after an interlock has opened, only a Resume that names that pause lets a goal go",
        );
        self.require(self.app.link_ready && !self.app.busy, "a goal goes only to one free server");
        let is_done = |goal: &SentGoal| goal.succeeded && goal.reported_done == goal.steps.len();
        self.require(self.goals.last().is_none_or(is_done), "a goal follows only a success");

        let after = self.goals.last().map_or(0, |goal| goal.steps.end);
        let first = run.way(after..run.steps.len()).find(|step| !run.steps[*step].stays_in_app()).unwrap();
        let tests = Vec::from_iter(run.way(after..first).filter(|step| run.steps[*step].is("if")));
        self.require(
            tests.iter().all(|step| run.tests_made.contains(step)),
            "no goal of a branch before a value has chosen it",
        );
        let mut questions = run.way(after..first).filter(|step| run.steps[*step].is("confirm"));
        self.require(questions.all(|step| run.said_yes_to.contains(&step)), "questions hold the run");
        let awaits_signal = run.way(after..first).any(|step| run.steps[step].is("wait_until"));
        self.require(was_hot || !awaits_signal, "only a live reading within its bound ends a wait for a signal");
        self.require(self.durable.get(&(run.id, first)) == Some(&received), "record, then send");
        self.judge_tool(run, &run.steps[first]);

        let rest =
            (first..run.steps.len()).take_while(|step| !run.not_taken.contains(step)).map(|step| &run.steps[step]);
        let count = match self.app.dispatch {
            Dispatch::Step => (1 + rest.take_while(|step| step.needs_next).count()).min(run.steps.len() - first),
            Dispatch::Batch => rest
                .take_while(|step| !step.stays_in_app() && !step.is_declared() && step.rule.is_null())
                .count()
                .max(1),
        };
        let steps = &run.steps[first..first + count];
        let kind = match goal.call() {
            Some(call) => self.judge_call(call, &steps[0]),
            None => {
                let mut expected = expected_goal(steps);
                if run.is_manual {
                    expected["run_name"] = json!("Manual control");
                }
                self.require(received == expected, "a goal is the next approved steps, and none twice");
                let several = if self.app.dispatch == Dispatch::Step { "rack moves" } else { "batch" };
                if count > 1 { several } else { "goal" }
            }
        };
        self.goals.push(SentGoal {
            id,
            target: steps[0].target(),
            steps: first..first + count,
            reported_done: 0,
            is_answered: false,
            was_rejected: false,
            succeeded: false,
            cancelled: false,
            error: None,
        });
        self.seen.extend(awaits_signal.then_some("signal"));
        self.seen.extend(tests.first().map(|_| "goal after a test"));
        self.app.unanswered = Some(id);
        self.memory_mut().last_goal_led_to_trouble = true;
        self.seen.push(kind);
    }

    fn judge_tool(&self, run: &Run, step: &ExpectedStep) {
        let is_fitted = match (&self.memory().declared, &self.app.reported_tool) {
            (Some((declared, _)), _) => *declared == run.steps[0].tool_before,
            (None, Some(reported)) => *reported == step.tool_before,
            (None, None) => run.confirms_tool,
        };
        self.require(is_fitted || self.memory().tool_is_uncertain, "the tool is the fitted one");
    }

    fn judge_call(&self, call: &Call, step: &ExpectedStep) -> &'static str {
        let Some(target) = step.target() else {
            let is_right =
                call.server == "/door/set_open" && call.message == json!({"data": step.task["state"] == "open"});
            self.require(step.is("door") && is_right, "a call is the next approved step");
            return "service";
        };
        let point = &call.message["trajectory"]["points"][0];
        let sent: Vec<f64> = serde_json::from_value(point["positions"].clone()).unwrap();
        let radians: Vec<f64> = target.iter().map(|degrees| degrees.to_radians()).collect();
        self.require(sent.len() == 6 && widest_gap(&sent, &radians) < 1e-12, "a trajectory ends at the approved pose");
        self.require(self.app.joints.is_some(), "a move is sent only from live joints");
        let time = ["sec", "nanosec"].map(|part| point["time_from_start"][part].as_f64().unwrap());
        // The arm may drift by two degrees while the goal is being recorded.
        let degrees = widest_gap(self.app.joints.as_ref().unwrap(), &target) - 2.0;
        self.require(
            1.5 * degrees / (time[0] + time[1] / 1e9) <= SPEED_DEGREES_PER_SECOND + 1e-6,
            "the speed limit holds",
        );
        "declared move"
    }
}
