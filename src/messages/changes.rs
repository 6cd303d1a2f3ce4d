//! This module describes how one snapshot differs from the last, so that large parts are sent only when they change.
//!
//! A plan is sent as what it is made from: its queue, its scope and its target. A client in another process makes the
//! plan again, so the digest that it approves belongs to the plan that it showed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AgentState, CellState, DraftState, JobId, JobList, Progress, Snapshot};
use crate::{
    cell::Cell,
    project::{Dispatch, Settings},
    queue::{Library, Link, Plan, Queue, Scope, Target, Unfinished},
    sheet::Sheet,
    tools::{Choices, Mode},
};

/// The fields of `Snapshot`, as they are sent. A field that is optional only here is None when it is unchanged.
#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    plan: Option<PlanSource>,
    draft: DraftState,
    job: Option<JobId>,
    jobs: Option<Arc<JobList>>,
    has_sheet: bool,
    sheet: Option<Arc<Sheet>>,
    run: Option<Progress<()>>,
    /// This is None if the client has the run's plan already, as that of the same run or of the draft.
    run_plan: Option<PlanSource>,
    /// The cell's state, which includes the camera frame only if that frame is new.
    cell: CellState,
    mode: Mode,
    settings: Option<Arc<Settings>>,
    choices: Option<Arc<Choices>>,
    agent: Option<Arc<AgentState>>,
    is_catching_up: bool,
    commands_handled: u64,
    notice: Option<String>,
    store_error: Option<String>,
    history_revision: u64,
}

/// What a plan is made from. A part that is None is taken from a plan that the client already has.
#[derive(Debug, Serialize, Deserialize)]
struct PlanSource {
    queue: Option<Arc<Queue>>,
    scope: Scope,
    cell: Option<Arc<Cell>>,
    link: Link,
    dispatch: Dispatch,
    unfinished: Option<Arc<[Unfinished]>>,
    library: Option<Arc<Library>>,
    /// The finished plan, which spares a client in the same process from making it again.
    #[serde(skip)]
    made: Option<Arc<Plan>>,
}

fn if_changed<T: ?Sized>(old: Option<&Arc<T>>, new: &Arc<T>) -> Option<Arc<T>> {
    old.is_none_or(|old| !Arc::ptr_eq(old, new)).then(|| new.clone())
}

impl Changes {
    /// Works out what to send to a client. `old` is the snapshot that the client has, if it has one.
    pub fn between(old: Option<&Snapshot>, new: &Snapshot) -> Self {
        let old_plan = old.map(|old| &old.plan);
        let run_plan = new.run.as_ref().and_then(|run| if_changed(Some(known_plan(run, old, &new.plan)), &run.plan));
        let mut cell = new.cell.clone();
        let old_image = old.and_then(|old| Some(&old.cell.shot.as_ref()?.image));
        cell.shot.take_if(|shot| if_changed(old_image, &shot.image).is_none());
        Self {
            plan: if_changed(old_plan, &new.plan).map(|plan| PlanSource::of(plan, old_plan)),
            draft: new.draft.clone(),
            job: new.job,
            jobs: if_changed(old.map(|old| &old.jobs), &new.jobs),
            has_sheet: new.sheet.is_some(),
            sheet: new.sheet.as_ref().and_then(|sheet| if_changed(old.and_then(|old| old.sheet.as_ref()), sheet)),
            run: new.run.clone().map(|run| run.with_plan(())),
            run_plan: run_plan.map(|plan| PlanSource::of(plan, Some(&new.plan))),
            cell,
            mode: new.mode,
            settings: if_changed(old.map(|old| &old.settings), &new.settings),
            choices: if_changed(old.map(|old| &old.choices), &new.choices),
            agent: if_changed(old.map(|old| &old.agent), &new.agent),
            is_catching_up: new.is_catching_up,
            commands_handled: new.commands_handled,
            notice: new.notice.clone(),
            store_error: new.store_error.clone(),
            history_revision: new.history_revision,
        }
    }

    /// Builds the new snapshot. Returns None if a part was left out and there is no `old` snapshot to take it from.
    pub fn apply_to(self, old: Option<&Snapshot>) -> Option<Snapshot> {
        let plan = match self.plan {
            Some(source) => source.into_plan(old.map(|old| &old.plan))?,
            None => old?.plan.clone(),
        };
        let run_plan = self.run_plan.and_then(|source| source.into_plan(Some(&plan)));
        let run = self.run.map(|run| {
            let plan = run_plan.unwrap_or_else(|| known_plan(&run, old, &plan).clone());
            run.with_plan(plan)
        });
        let shot = self.cell.shot.clone().or_else(|| old?.cell.shot.clone());
        Some(Snapshot {
            plan,
            draft: self.draft,
            job: self.job,
            jobs: self.jobs.or_else(|| Some(old?.jobs.clone()))?,
            sheet: self.sheet.or_else(|| old?.sheet.clone()).filter(|_| self.has_sheet),
            run,
            cell: CellState { shot, ..self.cell },
            mode: self.mode,
            settings: self.settings.or_else(|| Some(old?.settings.clone()))?,
            choices: self.choices.or_else(|| Some(old?.choices.clone()))?,
            agent: self.agent.or_else(|| Some(old?.agent.clone()))?,
            is_catching_up: self.is_catching_up,
            commands_handled: self.commands_handled,
            notice: self.notice,
            store_error: self.store_error,
            history_revision: self.history_revision,
        })
    }
}

/// Returns the plan that a client assumes for a run when it is not sent one.
fn known_plan<'a, P>(run: &Progress<P>, old: Option<&'a Snapshot>, draft: &'a Arc<Plan>) -> &'a Arc<Plan> {
    old.and_then(|old| old.run.as_ref()).filter(|old| old.id == run.id).map_or(draft, |old| &old.plan)
}

impl PlanSource {
    fn of(plan: Arc<Plan>, known: Option<&Arc<Plan>>) -> Self {
        Self {
            queue: if_changed(known.map(|known| &known.queue), &plan.queue),
            scope: plan.scope.clone(),
            cell: if_changed(known.map(|known| &known.target.cell), &plan.target.cell),
            link: plan.target.link.clone(),
            dispatch: plan.target.dispatch,
            unfinished: if_changed(known.map(|known| &known.target.unfinished), &plan.target.unfinished),
            library: if_changed(known.map(|known| &known.target.library), &plan.target.library),
            made: Some(plan),
        }
    }

    fn into_plan(self, known: Option<&Arc<Plan>>) -> Option<Arc<Plan>> {
        if self.made.is_some() {
            return self.made;
        }
        let target = Target {
            cell: self.cell.or_else(|| Some(known?.target.cell.clone()))?,
            link: self.link,
            dispatch: self.dispatch,
            unfinished: self.unfinished.or_else(|| Some(known?.target.unfinished.clone()))?,
            library: self.library.or_else(|| Some(known?.target.library.clone()))?,
        };
        Some(Arc::new(Plan::new(self.queue.or_else(|| Some(known?.queue.clone()))?, target, self.scope)))
    }
}
