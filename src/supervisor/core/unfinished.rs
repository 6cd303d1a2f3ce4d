//! This module keeps the list of runs that broke off, and turns the rest of such a run into the plan to approve.

use super::Core;
use crate::{
    deck::Deck,
    messages::{Entry, Outcome, Progress, Refusal},
    queue::{CannotContinue, Link, Plan, PlannedStep, Queue, RunId, Scope, Unfinished, describe_step},
    supervisor::{
        events::{RestOfRun, WorkFn, WorkResult},
        robot::{EarlierSteps, RobotEvent, RobotRequest},
        store::Write,
    },
};
use std::{sync::Arc, time::Instant};

impl Core {
    fn find_unfinished(&self, id: RunId) -> Result<Unfinished, CannotContinue> {
        self.draft.target().unfinished.iter().find(|run| run.id == id).cloned().ok_or(CannotContinue::NotUnfinished(id))
    }

    fn goes_on_in_list(&self, id: RunId) -> bool {
        self.jobs.list().broken_together(&self.draft.target().unfinished).iter().any(|run| run.id == id)
    }

    /// Returns the last run, unless it was a job of the list or used other parameter values than the draft has.
    /// Comparing rows is not enough, since all jobs of a protocol share them.
    fn last_run_of_draft(&self) -> Option<&Progress> {
        self.runner
            .last_queue_run()
            .filter(|last| !last.is_of_list && last.plan.queue.values == self.draft.queue().values)
    }

    pub(super) fn update_unfinished(&mut self, run: &Progress, outcome: Outcome) {
        let mut unfinished = self.draft.target().unfinished.to_vec();
        if run.is_manual() {
            unfinished.iter_mut().for_each(|earlier| earlier.arm_was_moved |= run.moves_arm_by_hand());
            return self.draft.set_unfinished(unfinished);
        }
        unfinished.retain(|earlier| run.plan.scope.continues.is_none_or(|it| it.run != earlier.id));
        if outcome == Outcome::Skipped {
            // The operator approved leaving out the rest of this job, so nothing of it is left to continue.
        } else if run.completed < run.total() {
            let (clocks, deadline_clocks) = self.runner.clocks(run.id);
            unfinished.push(Unfinished {
                id: run.id,
                title: self.runner.title(run.id).to_owned(),
                clocks,
                deadline_clocks,
                outputs: run.outputs.clone(),
                decisions: run.decisions.clone(),
                deviations: run.deviations.clone(),
                completed: run.completed,
                next_step: format!(
                    "{} ({})",
                    run.plan.number(run.completed),
                    describe_step(run.completed, &run.plan).title()
                ),
                begun: run.begun(),
                is_unknown: outcome == Outcome::Unknown,
                arm_was_moved: false,
                outline: Arc::new(run.plan.outline()),
                queue: run.plan.queue.to_json().to_string().into(),
            });
        } else if !unfinished.is_empty() {
            let outline = run.plan.outline();
            for finished in unfinished.extract_if(.., |earlier| {
                earlier.is_finished_by(&outline) && !self.jobs.list().is_in_line_again(earlier.id)
            }) {
                self.out.write(Write::Entry(Some(finished.id), Entry::TakenOver { by_run: run.id }));
            }
        }
        self.draft.set_unfinished(unfinished);
        // A continued plan assumes what the arm holds, and that assumption is out of date once the plan has run.
        let scope = self.draft.scope();
        let has_run = outcome == Outcome::Succeeded && *scope == run.plan.scope;
        let scope = if has_run {
            Scope::default()
        } else {
            Scope {
                continues: None,
                sample: None,
                wells: Vec::new(),
                places: Vec::new(),
                decisions: Vec::new(),
                ..scope.clone()
            }
        };
        if scope != *self.draft.scope() {
            self.draft.set_scope(scope);
        }
    }

    /// Makes the rest of an unfinished run the draft. With `skips`, the step at which it broke off is left out.
    /// Returns the work that makes the run's plan again, if that is needed.
    pub(super) fn continue_run(&mut self, id: RunId, skips: bool) -> Result<Option<WorkFn>, Refusal> {
        self.require_rest()?;
        let run = self.find_unfinished(id)?;
        self.jobs.require_no_clean_up_since(id)?;
        // While the run's rows are still in the draft, the operator's edits to them are kept.
        if let Some(last) = self.last_run_of_draft().filter(|last| last.id == id) {
            let scope = run.rest(&last.plan, skips)?;
            if scope.start_in(self.draft.queue()).is_some() {
                self.draft.set_scope(scope);
                self.draft.count_as_edit();
                return Ok(None);
            }
        }
        let (target, draft) = (self.draft.target().clone(), self.draft.queue().clone());
        // Of jobs that go on together, only the one that had the arm tells where that is.
        let is_new_simulator =
            target.link == Link::Simulator && !self.runner.has_run() && !(self.goes_on_in_list(id) && run.is_resting());
        let (tool_left_fitted, deck) = (self.runner.tool_left_fitted().map(str::to_owned), target.deck.clone());
        let rest = move || {
            let plan = run.replan(&target)?;
            Ok(Box::new(RestOfRun {
                id,
                skips,
                scope: run.rest(&plan, skips)?,
                earlier: is_new_simulator.then(|| earlier_steps(&run, &plan, tool_left_fitted, deck)),
                replaces_other: !draft.rows.is_empty() && draft.to_json() != plan.queue.to_json(),
                queue: Queue::clone(&plan.queue),
            }))
        };
        Ok(Some(Box::new(|| WorkResult::Continued(rest()))))
    }

    pub(super) fn take_rest_of_run(
        &mut self,
        RestOfRun { id, skips, queue, scope, earlier, replaces_other }: RestOfRun,
        now: Instant,
    ) {
        if let Some(earlier) = earlier {
            // The simulator will report this tool too, but a Run that follows at once must not see the previous tool.
            self.runner.robot_event(RobotEvent::Tool(Some(earlier.tool.clone())), now);
            self.out.ask_robot(RobotRequest::Recall(earlier));
        }
        if self.goes_on_in_list(id) {
            return self.jobs.return_to_line(id, skips, &self.draft.target().unfinished);
        }
        self.draft.load_rest(queue, scope, format!("the rest of run {id}"), replaces_other);
        self.draft.count_as_edit();
        // After the rest of a job of the list, the earlier queue comes back by itself.
        if replaces_other && self.jobs.list().job_of_run(id).is_none() {
            self.out
                .notify(format!("The queue of run {id} has replaced the one that was here. Undo brings that back."));
        }
    }

    /// Turns "Run from here" into a continuation, if the queue's run has just broken off. The plan is then checked
    /// against what that run left in the gripper.
    pub(super) fn as_continuation(&self, scope: Scope) -> Scope {
        let scope = Scope {
            only: scope.only,
            from: scope.from,
            counted_in: scope.counted_in,
            is_one_step: scope.is_one_step,
            ..Scope::default()
        };
        let continued = self.last_run_of_draft().and_then(|last| {
            let run = self.find_unfinished(last.id).ok()?;
            let start = scope.start_in(&last.plan.queue).filter(|_| scope.from.is_some() && scope.only.is_none())?;
            let broke_off_at = &last.plan.steps[last.completed];
            let continues = Some(run.continuation(&last.plan, start == (broke_off_at.row, broke_off_at.offset)));
            // Steps that are done again from an earlier row need wells of their own.
            let keeps_choices = start.0 >= broke_off_at.row;
            let scope = Scope { continues, ..scope.clone() };
            Some(if keeps_choices { run.with_its_choices(scope) } else { Scope { decisions: run.decisions, ..scope } })
        });
        continued.unwrap_or(scope)
    }

    pub(super) fn give_up(&mut self, id: RunId, by: &str) -> Result<(), Refusal> {
        self.require_rest()?;
        self.find_unfinished(id)?;
        self.jobs.leave_broken(|run| run == id);
        self.out.write(Write::Entry(Some(id), Entry::GivenUp { by: by.into() }));
        self.draft.set_unfinished(self.draft.target().unfinished.iter().filter(|run| run.id != id).cloned().collect());
        if self.draft.scope().continues.is_some_and(|it| it.run == id) {
            self.draft.set_scope(Scope::default());
            if self.jobs.list().job_of_run(id).is_some() {
                self.draft.put_away_rest(&self.draft.queue().clone());
            }
        }
        if self.runner.progress().is_some_and(|last| last.id == id) {
            self.runner.forget_last_run();
        }
        Ok(())
    }
}

fn earlier_steps(run: &Unfinished, plan: &Plan, tool_left_fitted: Option<String>, deck: Arc<Deck>) -> EarlierSteps {
    let tool = &plan.held_before(run.completed).tool;
    // After a tool change that broke off, the plan cannot tell which tool is fitted.
    let tool_left_fitted = tool_left_fitted.filter(|_| *tool != plan.held_after(run.completed..run.begun).tool);
    let whole = Plan::new(plan.queue.clone(), plan.target.clone(), run.with_its_choices(Scope::default()));
    let completed: Vec<_> = run.completed_in(&whole).collect();
    let last_known = |step: &&PlannedStep| step.preview.end.clone().or(step.preview.path.last().cloned());
    EarlierSteps {
        deck,
        start_tool: whole.start_tool().to_owned(),
        completed: completed.iter().map(|step| step.task.clone()).collect(),
        tool: tool_left_fitted.unwrap_or_else(|| tool.to_string()),
        joints: completed.iter().rev().find_map(last_known).map(|joints| joints.to_vec()),
    }
}
