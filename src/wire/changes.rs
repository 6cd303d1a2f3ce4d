//! This file describes how one snapshot differs from the last, so that large parts are sent only when they change.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::{
    pieces::{Piece, assemble, if_changed, pieces},
    plans::{Geometries, Known, PlanSource},
};
use crate::{
    cell::Cell,
    chat::ChatItem,
    image::Image,
    messages::{
        Age, AgentState, Alerts, CellState, Control, DraftState, Entry, Job, JobId, JobList, JobProtocol, Ledger,
        Permits, Progress, Readiness, Shot, Snapshot, StepProgress,
    },
    project::{Instructions, Settings},
    queue::RunId,
    sheet::Sheet,
    tools::{Choices, Mode, Registry},
};

/// The fields of `Snapshot`, as they are sent. A field that is optional only here is None when it is unchanged.
#[serde_as]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    /// What has been added to the journal along with these changes.
    pub recorded: Vec<Entry>,
    /// The run of each of those entries. It is left out while there are no `other_runs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recorded_runs: Vec<Option<RunId>>,
    pub is_only_camera: bool,
    plan: Option<PlanSource>,
    draft: DraftState,
    /// The draft's `agent_change` is left out, because it is as it was.
    keeps_agent_change: bool,
    job: Option<JobId>,
    jobs: Option<JobChanges>,
    has_sheet: bool,
    sheet: Option<Arc<Sheet>>,
    run: Option<RunChanges>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_runs: Vec<RunChanges>,
    /// The cell's state, without its ledger and its picture.
    cell: CellState,
    ledger: Option<Ledger>,
    readiness: Option<Readiness>,
    #[serde_as(as = "Option<Age>")]
    picture_taken: Option<Instant>,
    alerts: Option<Arc<Alerts>>,
    control: Option<Arc<Control>>,
    permits: Option<Arc<Permits>>,
    mode: Mode,
    settings: Option<Arc<Settings>>,
    choices: Option<Arc<Choices>>,
    agent: Option<AgentChanges>,
    is_catching_up: bool,
    commands_handled: u64,
    notice: Option<String>,
    store_error: Option<String>,
    history_revision: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct RunChanges {
    without_steps: Progress<()>,
    /// This is sent once for each run.
    plan: Option<PlanSource>,
    total: usize,
    /// The steps whose progress has changed, each with its index.
    steps: Vec<(usize, StepProgress)>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct JobChanges {
    jobs: Vec<Piece<Job>>,
    new_protocols: BTreeMap<JobId, Arc<JobProtocol>>,
    runs_on: bool,
    halt: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct AgentChanges {
    /// The agent's state, without the four parts below.
    rest: AgentState,
    chat: Option<Vec<Piece<Arc<ChatItem>>>>,
    thoughts: Option<Vec<Piece<Arc<ChatItem>>>>,
    tools: Option<Arc<Registry>>,
    instructions: Option<Arc<Instructions>>,
}

fn known_plans(old: Option<&Snapshot>) -> Known<'_> {
    Known { draft: old.map(|old| &old.plan), run: old.and_then(|old| Some(&old.run.as_ref()?.plan)) }
}

fn known_run(old: Option<&Snapshot>, id: RunId) -> Option<&Progress> {
    old?.runs().find(|run| run.id == id)
}

impl Changes {
    /// `old` is the snapshot that the client has, if it has one.
    pub fn between(old: Option<&Snapshot>, new: &Snapshot, geometry_id: &mut impl FnMut(&Cell) -> String) -> Self {
        let known = known_plans(old);
        let mut draft = new.draft.clone();
        let old_change = old.and_then(|old| old.draft.agent_change.as_ref());
        let keeps_agent_change =
            draft.agent_change.take_if(|change| if_changed(old_change, change).is_none()).is_some();
        let (old_jobs, old_agent) = (old.map(|old| &old.jobs), old.map(|old| &old.agent));
        let mut runs = new.runs().map(|run| {
            RunChanges::between(known_run(old, run.id), run, Known { draft: Some(&new.plan), ..known }, geometry_id)
        });
        let (run, other_runs) = (runs.next(), runs.collect());
        Self {
            recorded: Vec::new(),
            recorded_runs: Vec::new(),
            is_only_camera: false,
            plan: if_changed(known.draft, &new.plan).map(|plan| PlanSource::of(&plan, known, geometry_id)),
            draft,
            keeps_agent_change,
            job: new.job,
            jobs: if_changed(old_jobs, &new.jobs).map(|jobs| JobChanges::between(old_jobs, &jobs)),
            has_sheet: new.sheet.is_some(),
            sheet: new.sheet.as_ref().and_then(|sheet| if_changed(old.and_then(|old| old.sheet.as_ref()), sheet)),
            run,
            other_runs,
            cell: CellState { ledger: Ledger::default(), shot: None, ..new.cell.clone() },
            ledger: old.is_none_or(|old| old.cell.ledger != new.cell.ledger).then(|| new.cell.ledger.clone()),
            readiness: old.is_none_or(|old| old.readiness != new.readiness).then(|| new.readiness.clone()),
            picture_taken: new.cell.shot.as_ref().map(|shot| shot.at),
            alerts: if_changed(old.map(|old| &old.alerts), &new.alerts),
            control: if_changed(old.map(|old| &old.control), &new.control),
            permits: if_changed(old.map(|old| &old.permits), &new.permits),
            mode: new.mode,
            settings: if_changed(old.map(|old| &old.settings), &new.settings),
            choices: if_changed(old.map(|old| &old.choices), &new.choices),
            agent: if_changed(old_agent, &new.agent).map(|agent| AgentChanges::between(old_agent, &agent)),
            is_catching_up: new.is_catching_up,
            commands_handled: new.commands_handled,
            notice: new.notice.clone(),
            store_error: new.store_error.clone(),
            history_revision: new.history_revision,
        }
    }

    /// Builds the new snapshot. Returns None if the changes do not fit what the client has.
    pub fn apply_to(
        self,
        old: Option<&Snapshot>,
        geometries: &Geometries,
        picture: Option<&Arc<Image>>,
    ) -> Option<Snapshot> {
        let known = known_plans(old);
        let plan = self.plan.map_or_else(|| known.draft.cloned(), |source| source.into_plan(known, geometries))?;
        let apply = |run: RunChanges| {
            let old = known_run(old, run.without_steps.id);
            run.apply_to(old, Known { draft: Some(&plan), ..known }, geometries)
        };
        let mut runs = self.run.into_iter().chain(self.other_runs).map(apply).collect::<Option<Vec<_>>>()?.into_iter();
        let mut draft = self.draft;
        if self.keeps_agent_change {
            draft.agent_change.clone_from(&old?.draft.agent_change);
        }
        let (old_jobs, old_agent) = (old.map(|old| &old.jobs), old.map(|old| &old.agent));
        let shot = picture.cloned().zip(self.picture_taken).map(|(image, at)| Shot { image, at, stamp: None });
        Some(Snapshot {
            plan,
            draft,
            job: self.job,
            jobs: self.jobs.map_or_else(|| old_jobs.cloned(), |jobs| jobs.apply_to(old_jobs))?,
            sheet: self.sheet.or_else(|| old?.sheet.clone()).filter(|_| self.has_sheet),
            run: runs.next(),
            other_runs: runs.collect(),
            cell: CellState { shot, ledger: self.ledger.or_else(|| Some(old?.cell.ledger.clone()))?, ..self.cell },
            readiness: self.readiness.or_else(|| Some(old?.readiness.clone())).unwrap_or_else(Readiness::not_sent),
            alerts: self.alerts.or_else(|| Some(old?.alerts.clone()))?,
            control: self.control.or_else(|| Some(old?.control.clone()))?,
            permits: self.permits.or_else(|| Some(old?.permits.clone()))?,
            mode: self.mode,
            settings: self.settings.or_else(|| Some(old?.settings.clone()))?,
            choices: self.choices.or_else(|| Some(old?.choices.clone()))?,
            agent: self.agent.map_or_else(|| old_agent.cloned(), |agent| agent.apply_to(old_agent))?,
            is_catching_up: self.is_catching_up,
            commands_handled: self.commands_handled,
            notice: self.notice,
            store_error: self.store_error,
            history_revision: self.history_revision,
        })
    }
}

impl RunChanges {
    fn between(
        old: Option<&Progress>,
        new: &Progress,
        known: Known,
        geometry_id: &mut impl FnMut(&Cell) -> String,
    ) -> Self {
        let was = |index: usize| old.map(|old| old.steps[index]).unwrap_or_default();
        let steps = if_changed(old.map(|old| &old.steps), &new.steps).unwrap_or_default();
        Self {
            without_steps: Progress { steps: Arc::default(), ..new.clone() }.with_plan(()),
            plan: old.is_none().then(|| PlanSource::of(&new.plan, known, geometry_id)),
            total: new.total(),
            steps: steps.iter().copied().enumerate().filter(|(index, step)| was(*index) != *step).collect(),
        }
    }

    fn apply_to(self, old: Option<&Progress>, known: Known, geometries: &Geometries) -> Option<Progress> {
        let (plan, mut steps) = match self.plan {
            Some(source) => {
                let plan = source.into_plan(known, geometries)?;
                let steps = vec![StepProgress::default(); plan.steps.len()];
                (plan, Arc::new(steps))
            }
            None => (old?.plan.clone(), old?.steps.clone()),
        };
        for (index, step) in self.steps {
            *Arc::make_mut(&mut steps).get_mut(index)? = step;
        }
        // Another release could expand the queue to other steps, and would then show the wrong one as running.
        (plan.steps.len() == self.total).then(|| Progress { steps, ..self.without_steps }.with_plan(plan))
    }
}

impl JobChanges {
    fn between(old: Option<&Arc<JobList>>, new: &JobList) -> Self {
        let key = |job: &Job| {
            let parts = (
                Arc::as_ptr(&job.details),
                job.check.as_ref().map(Arc::as_ptr),
                job.submitted.as_ref().map(Arc::as_ptr),
            );
            (job.id, job.is_held, job.is_approved, job.is_alone, job.has_older_protocol, job.attempt, job.rest, parts)
        };
        let new_protocols = new.protocols.iter().filter(|(id, protocol)| {
            old.and_then(|old| old.protocols.get(id)).is_none_or(|known| !Arc::ptr_eq(known, protocol))
        });
        Self {
            jobs: pieces(&jobs_of(old), &Vec::from(new.jobs.clone()), key),
            new_protocols: new_protocols.map(|(id, protocol)| (*id, protocol.clone())).collect(),
            runs_on: new.runs_on,
            halt: new.halt.clone(),
        }
    }

    fn apply_to(self, old: Option<&Arc<JobList>>) -> Option<Arc<JobList>> {
        let jobs = assemble(&jobs_of(old), self.jobs)?;
        let protocol = |id: JobId| Some((id, self.new_protocols.get(&id).or_else(|| old?.protocols.get(&id))?.clone()));
        let protocols = jobs.iter().map(|job| protocol(job.protocol)).collect::<Option<_>>()?;
        Some(Arc::new(JobList { jobs: jobs.into(), protocols, runs_on: self.runs_on, halt: self.halt }))
    }
}

fn jobs_of(list: Option<&Arc<JobList>>) -> Vec<Job> {
    list.map(|list| list.jobs.clone().into()).unwrap_or_default()
}

type Items = Arc<Vec<Arc<ChatItem>>>;

impl AgentChanges {
    fn between(old: Option<&Arc<AgentState>>, new: &AgentState) -> Self {
        let items = |old: Option<&Items>, new: &Items| {
            if_changed(old, new).map(|new| pieces(old.map_or(&[], |old| old), &new, Arc::as_ptr))
        };
        let (chat, thoughts, tools, instructions) = Default::default();
        Self {
            rest: AgentState { chat, thoughts, tools, instructions, ..new.clone() },
            chat: items(old.map(|old| &old.chat), &new.chat),
            thoughts: items(old.map(|old| &old.thoughts), &new.thoughts),
            tools: if_changed(old.map(|old| &old.tools), &new.tools),
            instructions: if_changed(old.map(|old| &old.instructions), &new.instructions),
        }
    }

    fn apply_to(self, old: Option<&Arc<AgentState>>) -> Option<Arc<AgentState>> {
        let items = |old: Option<&Items>, pieces: Option<_>| {
            pieces.map_or_else(|| old.cloned(), |pieces| assemble(old.map_or(&[], |old| old), pieces).map(Arc::new))
        };
        Some(Arc::new(AgentState {
            chat: items(old.map(|old| &old.chat), self.chat)?,
            thoughts: items(old.map(|old| &old.thoughts), self.thoughts)?,
            tools: self.tools.or_else(|| Some(old?.tools.clone()))?,
            instructions: self.instructions.or_else(|| Some(old?.instructions.clone()))?,
            ..self.rest
        }))
    }
}
