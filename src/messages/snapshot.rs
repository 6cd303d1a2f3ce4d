//! A snapshot is the supervisor's state, as a client holds it.

use std::{collections::HashSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentState, Alerts, CellState, Control, JobId, JobList, Origin, Outcome, Permits, Progress, PromptKind, Readiness,
};
use crate::{
    project::{Chain, Settings},
    queue::{Finding, Plan, RowId, Unfinished},
    sheet::Sheet,
    tools::{Caller, Choices, Mode, Situation},
};

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The draft as it was last checked.
    pub plan: Arc<Plan>,
    pub draft: DraftState,
    /// The draft's job, while the draft is approved and waits for Run.
    pub job: Option<JobId>,
    pub jobs: Arc<JobList>,
    /// The sheet that the operator has attached for the agent to read.
    pub sheet: Option<Arc<Sheet>>,
    /// The live run, or the last one until it is dismissed.
    pub run: Option<Progress>,
    /// The runs of jobs that overlap with it. `run` is live while any of these is.
    pub other_runs: Vec<Progress>,
    pub cell: CellState,
    pub readiness: Readiness,
    pub alerts: Arc<Alerts>,
    pub control: Arc<Control>,
    pub permits: Arc<Permits>,
    pub mode: Mode,
    pub settings: Arc<Settings>,
    /// What the operator has chosen for the open chat.
    pub choices: Arc<Choices>,
    pub agent: Arc<AgentState>,
    /// Whether a check or the agent has yet to catch up with the commands that were answered.
    pub is_catching_up: bool,
    /// How many of the operator's commands this snapshot reflects.
    pub commands_handled: u64,
    /// Why the operator's last command was refused, or what else went wrong.
    pub notice: Option<String>,
    /// Why the journal cannot be written, for as long as it cannot.
    pub store_error: Option<String>,
    /// This rises when the stored runs or chats change.
    pub history_revision: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DraftState {
    /// This rises with every change to the queue, or to the part of it that is chosen to run.
    pub revision: u64,
    pub origin: Origin,

    /// While this is true, the snapshot's plan is from before the latest change.
    pub is_checking: bool,
    pub can_undo: bool,
    pub can_redo: bool,
    pub agent_change: Option<Arc<AgentChange>>,
    /// How often the agent has removed rows.
    pub agent_rewrites: u64,
    /// How often the operator has edited the queue, and how often they have opened another queue.
    pub operator_edits: u64,
    pub loads: u64,
    pub holds_operators_work: bool,
}

/// What the agent did to the queue in its last turn.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentChange {
    /// The outside agent's name, or None for cellpilot's own.
    pub by: Option<Arc<str>>,
    /// The new rows, and the rows whose poses it gave other values.
    pub marked: HashSet<RowId>,
    pub removed: usize,
    pub start_tool_changed: bool,
}

impl Snapshot {
    pub fn is_approved(&self) -> bool {
        self.job.is_some()
    }

    /// The findings that an approver must be shown: all but the notes that a person has acknowledged before.
    pub fn to_acknowledge<'a>(&'a self, findings: &'a [Finding]) -> impl Iterator<Item = &'a Finding> + Clone {
        findings.iter().filter(|it| !it.is_note || !self.cell.ledger.acknowledged_notes.contains(&it.message))
    }

    pub fn live_run(&self) -> Option<&Progress> {
        self.run.as_ref().filter(|run| run.ending.is_none())
    }

    pub fn runs(&self) -> impl Iterator<Item = &Progress> {
        self.run.iter().chain(&self.other_runs)
    }

    /// The live runs, in the order in which they began.
    pub fn live_runs(&self) -> Vec<&Progress> {
        let mut live = Vec::from_iter(self.runs().filter(|run| run.ending.is_none()));
        live.sort_by_key(|run| run.id);
        live
    }

    /// The unfinished runs whose rests have not been put back in the list.
    pub fn undecided_runs(&self) -> impl DoubleEndedIterator<Item = &Unfinished> {
        self.plan.target.unfinished.iter().filter(|run| !self.jobs.is_in_line_again(run.id))
    }

    /// Whether a run is live, or the list is between two jobs.
    pub fn is_at_work(&self) -> bool {
        self.live_run().is_some() || self.jobs.runs_on
    }

    /// Whether the last run has ended with steps that can still be continued.
    pub fn run_is_unfinished(&self) -> bool {
        let is_left = |run: &Progress| run.ending.as_ref().is_some_and(|it| it.outcome != Outcome::Skipped);
        self.run.as_ref().is_some_and(|run| is_left(run) && !run.is_manual() && run.completed < run.total())
    }

    /// The live or last run, if it is one of the draft. While it is live, the draft must be just what was approved.
    pub fn run_of_draft(&self) -> Option<&Progress> {
        // A pose or a called protocol can change while the run lasts, and the rows then show other values than it
        // sends.
        let is_unedited = |run: &Progress| {
            Arc::ptr_eq(&run.plan.queue, &self.plan.queue)
                && run.plan.digest == self.plan.digest
                && run.plan.scope == self.plan.scope
        };
        // Once a run has ended, rows that ask for the next well point to other wells than the run used. The run is then
        // no longer shown beside them.
        let has_same_wells = |run: &Progress| run.ending.is_some() && run.plan.wells == self.plan.wells;
        self.run.as_ref().filter(|run| !run.is_of_list && !run.is_manual() && (has_same_wells(run) || is_unedited(run)))
    }

    pub fn queue_prompt(&self) -> Option<u64> {
        self.agent.prompt.as_ref().filter(|prompt| prompt.kind == PromptKind::Queue).map(|prompt| prompt.id)
    }

    pub fn agent_awaits_approval(&self) -> bool {
        self.queue_prompt().is_some()
    }

    /// What the gate sees when the main agent calls a tool in this chain.
    pub fn situation(&self, chain: Chain) -> Situation<'_> {
        Situation { mode: self.mode, chain, caller: Caller::Main, settings: &self.settings, choices: &self.choices }
    }
}
