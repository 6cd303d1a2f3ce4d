//! Keeps the list of runs that broke off, and turns the rest of one into the plan to approve.

use std::sync::Arc;

use super::{Core, Effect};
use crate::{
    queue::{CannotContinue, Link, Plan, PlannedStep, Queue, Scope, Unfinished, describe_step},
    robot::{EarlierSteps, Request},
    runner::{Output, Progress},
    store::{Entry, Outcome, RunId, Write, run_title},
};

impl Core {
    fn find_unfinished(&self, id: RunId) -> Result<Unfinished, CannotContinue> {
        self.desk.unfinished().iter().find(|run| run.id == id).cloned().ok_or(CannotContinue::NotUnfinished(id))
    }

    pub(super) fn note_end_of(&mut self, run: &Progress, outcome: Outcome) {
        let mut unfinished = self.desk.unfinished().to_vec();
        unfinished.retain(|earlier| run.plan.scope.continues.is_none_or(|it| it.run != earlier.id));
        // A cancel can come too late to keep any step from running.
        if run.completed < run.total() {
            let (origin, queue) = (&self.desk.origin, &run.plan.queue);
            unfinished.push(Unfinished {
                id: run.id,
                title: run_title(origin.request.as_deref(), queue.name.as_deref(), &origin.proposed_by).to_owned(),
                completed: run.completed,
                next_step: format!(
                    "{} ({})",
                    run.plan.number(run.completed),
                    describe_step(run.completed, &run.plan).title()
                ),
                begun: run.begun(),
                is_unknown: outcome == Outcome::Unknown,
                outline: Arc::new(run.plan.outline()),
                queue: queue.to_json().to_string().into(),
            });
        } else if !unfinished.is_empty() {
            let outline = run.plan.outline();
            for finished in unfinished.extract_if(.., |earlier| earlier.is_finished_by(&outline)) {
                self.write(Write::Entry(Some(finished.id), Entry::TakenOver { by_run: run.id }));
            }
        }
        self.desk.set_unfinished(unfinished);
        // What a continued plan took to be held is out of date once it has run.
        let scope = &self.desk.plan.scope;
        let scope =
            if outcome == Outcome::Succeeded { Scope::default() } else { Scope { continues: None, ..scope.clone() } };
        if scope != self.desk.plan.scope {
            self.desk.set_scope(scope);
        }
    }

    /// With `skips`, the step at which the run broke off is left out.
    pub(super) fn continue_run(&mut self, id: RunId, skips: bool) -> Result<Option<String>, CannotContinue> {
        let run = self.find_unfinished(id)?;
        // While the run's rows are still in the draft, the operator's edits to them are kept.
        if let Some(last) = self.runner.progress().filter(|last| last.id == id) {
            let scope = run.rest(&last.plan, skips)?;
            if scope.start_in(&self.desk.plan.queue).is_some() {
                self.desk.set_scope(scope);
                return Ok(None);
            }
        }
        let plan = run.replan(&self.desk.plan.target)?;
        let scope = run.rest(&plan, skips)?;
        if plan.target.link == Link::Simulator && !self.has_run {
            let mut earlier = earlier_steps(&run, &plan);
            // After a tool change that broke off, the plan cannot tell which tool is fitted.
            if plan.held_before(run.completed).tool != plan.held_before(run.begun).tool
                && let Some(tool) = &self.tool_left_fitted
            {
                earlier.tool.clone_from(tool);
            }
            self.effects.push(Effect::Runner(Output::Robot(Request::Recall(earlier))));
        }
        let draft = &self.desk.plan.queue;
        let replaces_other = !draft.rows.is_empty() && draft.to_json() != plan.queue.to_json();
        self.desk.load_part(Queue::clone(&plan.queue), scope, format!("the rest of run {id}"));
        Ok(replaces_other
            .then(|| format!("The queue of run {id} has replaced the one that was here. Undo brings that back.")))
    }

    /// "Run from here" in the queue that just broke off continues that run, and is checked from what it left held.
    pub(super) fn as_continuation(&self, scope: Scope) -> Scope {
        let continues = self.runner.progress().and_then(|last| {
            let run = self.find_unfinished(last.id).ok()?;
            let start = scope.start_in(&last.plan.queue).filter(|_| scope.from.is_some() && scope.only.is_none())?;
            let broke_off_at = &last.plan.steps[last.completed];
            Some(run.continuation(&last.plan, start == (broke_off_at.row, broke_off_at.offset)))
        });
        Scope { continues, ..scope }
    }

    pub(super) fn give_up(&mut self, id: RunId, by: String) -> Result<(), CannotContinue> {
        self.find_unfinished(id)?;
        self.write(Write::Entry(Some(id), Entry::GivenUp { by }));
        self.desk.set_unfinished(self.desk.unfinished().iter().filter(|run| run.id != id).cloned().collect());
        if self.desk.plan.scope.continues.is_some_and(|it| it.run == id) {
            self.desk.set_scope(Scope::default());
        }
        if self.runner.progress().is_some_and(|last| last.id == id) {
            self.runner.forget_last_run();
        }
        Ok(())
    }
}

fn earlier_steps(run: &Unfinished, plan: &Plan) -> EarlierSteps {
    let whole = plan.of(plan.queue.clone());
    let completed: Vec<_> = run.completed_in(&whole).collect();
    let last_known = |step: &&PlannedStep| step.preview.end.clone().or(step.preview.path.last().cloned());
    EarlierSteps {
        start_tool: whole.start_tool().to_owned(),
        completed: completed.iter().map(|step| step.task.clone()).collect(),
        tool: plan.held_before(run.completed).tool.to_string(),
        joints: completed.iter().rev().find_map(last_known).map(|joints| joints.to_vec()),
    }
}
