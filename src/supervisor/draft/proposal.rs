//! This module applies the agent's proposal to the draft, and keeps track of which parts are the agent's own work.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{AgentTurn, Draft, Version};
use crate::{
    cell::Cell,
    cell_kinds::step_kind,
    messages::{AgentChange, Origin, Refusal},
    queue::{Edit, Plan, Queue, Row, RowId, Scope},
    steps::Severity,
    tools::{Proposal, RowEdit},
};

/// The agent's turn in which a proposal was made.
pub struct ProposedIn {
    pub id: u64,
    pub origin: Origin,
    /// The outside agent's name, or None for cellpilot's own.
    pub outsider: Option<Arc<str>>,
}

impl Draft {
    /// Replaces the draft with the copy that took in a proposal. The cell is kept, since it may have changed meanwhile.
    pub fn replace_with(&mut self, proposed: Self) {
        let (target, check) = (self.target.clone(), self.check);
        *self = Self { target, check, ..proposed };
    }

    /// Takes in a proposal, or empties the queue if None. This checks the queue, so it must run on the worker thread.
    pub fn propose(
        &mut self,
        proposal: Option<Proposal>,
        fitted_tool: Option<&str>,
        turn: ProposedIn,
    ) -> Result<(), Refusal> {
        let Some(proposal) = proposal else {
            self.commit_for_agent(Plan::new(Arc::default(), self.target.clone(), Scope::default()), turn);
            return Ok(());
        };
        if let Some(row) =
            proposal.edits.iter().filter_map(RowEdit::row).find(|row| self.queue().position(*row).is_none())
        {
            return Err(Refusal::NoSuchRow { row });
        }
        let written_poses: Vec<String> = proposal.poses.iter().flat_map(|poses| poses.keys().cloned()).collect();
        let mut queue = self.queue_with(proposal, fitted_tool);
        if let Some(name) = &turn.outsider {
            let old: HashSet<_> = self.queue().rows.iter().map(Arc::as_ptr).collect();
            let written = queue.rows.iter_mut().filter(|row| !old.contains(&Arc::as_ptr(row)));
            written.for_each(|row| *row = row.written_by(name.clone()));
        }
        let mut plan = Plan::new(Arc::new(queue), self.target.clone(), Scope::default());
        if plan.count(Severity::Error) > 0 {
            return Err(Refusal::FaultyProposal { findings: plan.findings });
        }
        // The step that the operator chose to start from stays chosen for as long as it is in the queue.
        if self.scope.only.is_none() && self.scope.from.is_some() && self.scope.start_in(&plan.queue).is_some() {
            plan = Plan::new(plan.queue, self.target.clone(), self.scope.clone());
        }
        // A row that the agent returns unchanged is not its own work. It may be an edit that the operator has only half
        // typed.
        let keeps_rows = keeps_rows_of(self.queue(), &plan.queue);
        if !self.is_agents_alone {
            self.agents_poses.clear();
        }
        self.agents_poses.extend(written_poses);
        let uses_others_poses =
            plan.poses.keys().any(|name| plan.queue.poses.contains_key(name) && !self.agents_poses.contains(name));
        let is_agents_alone = (self.is_agents_alone || !keeps_rows) && !uses_others_poses && turn.outsider.is_none();
        self.commit_for_agent(plan, turn);
        self.is_agents_alone = is_agents_alone;
        Ok(())
    }

    fn queue_with(&self, proposal: Proposal, fitted_tool: Option<&str>) -> Queue {
        let mut queue = Queue::clone(self.queue());
        let replaces = proposal.replace != Some(false) || queue.rows.is_empty();
        if let Some(tool) =
            proposal.start_gripper.as_deref().or(fitted_tool.filter(|_| replaces && self.target.cell.has_tools()))
        {
            queue.start_tool = tool.to_owned();
        }
        if replaces {
            queue.replace_rows(proposal.tasks);
            // A new routine must not inherit an old file's name, or its outdated copies of poses.
            if !keeps_rows_of(self.queue(), &queue) {
                let cell = &self.target.cell;
                queue.name = None;
                queue.written_parameters = Arc::default();
                queue.values.clear();
                queue.poses.shift_remove(crate::tools::START_POSE);
                queue.poses.retain(|name, _| !cell.poses.contains_key(name) && !cell.planner_states.contains_key(name));
            }
        } else {
            queue.rows.extend(Row::all(proposal.tasks));
        }
        for edit in proposal.edits {
            queue.apply(with_implied(edit, &queue, &self.target.cell).into());
        }
        let old = row_ids(self.queue());
        let cell = &self.target.cell;
        for row in queue.rows.iter_mut().filter(|row| !old.contains(&row.id)) {
            if let Some(step) = cell.kind().complete_proposed(cell, &row.raw) {
                *row = Row::new(step);
            }
        }
        for (name, values) in proposal.poses.unwrap_or_default() {
            let set = if self.is_taught(&values) { Edit::SetPose } else { Edit::SetUntaughtPose };
            queue.apply(set(name, values));
        }
        queue
    }

    /// Whether a person has given these joint values: in the registry, the draft or a saved queue.
    fn is_taught(&self, values: &[f64]) -> bool {
        let (cell, library) = (&self.target.cell, &self.target.library);
        let has_them =
            |queue: &Arc<Queue>| queue.poses.iter().any(|(name, own)| own == values && !queue.is_untaught(name));
        cell.poses.values().chain(cell.planner_states.values()).any(|own| own == values)
            || has_them(self.queue())
            || library.names().filter_map(|name| library.get(name).ok()).any(has_them)
    }

    fn commit_for_agent(&mut self, plan: Plan, ProposedIn { id, origin, outsider }: ProposedIn) {
        let same_turn = self.agent_turn.as_ref().filter(|earlier| earlier.id == id && earlier.change.by == outsider);
        let before = same_turn.map_or(&self.present, |earlier| &earlier.before).clone();
        let change = agent_change(&before.queue, &plan, outsider);
        if change.by.is_some() {
            self.count_as_edit();
        }
        self.agent_rewrites += u64::from(change.removed > 0);
        self.commit(Version { queue: plan.queue.clone(), origin });
        self.scope = plan.scope.clone();
        self.plan = Arc::new(plan);
        if !change.marked.is_empty() || change.removed > 0 || change.start_tool_changed {
            self.agent_turn = Some(AgentTurn { id, before, change: Arc::new(change) });
        }
    }
}

/// A new tag brings its scan pose and its offset, as it does in the form. What the agent has set itself stays.
fn with_implied(mut edit: RowEdit, queue: &Queue, cell: &Cell) -> RowEdit {
    if let RowEdit::Set { id, fields } = &mut edit
        && let Some(row) = queue.position(*id).map(|index| &queue.rows[index])
        && let Some(kind) = row.raw.get("task_type").and_then(|name| step_kind(name.as_str()?, cell))
    {
        let implied: Vec<_> =
            fields.iter().flat_map(|(name, value)| kind.implied(cell, &row.raw, name, value)).collect();
        implied.into_iter().for_each(|(name, value)| _ = fields.entry(name).or_insert(value));
    }
    edit
}

fn agent_change(before: &Queue, plan: &Plan, by: Option<Arc<str>>) -> AgentChange {
    let (old, new) = (row_ids(before), row_ids(&plan.queue));
    let registry = &plan.target.cell.poses;
    let has_new_values = |name: &str| before.poses.get(name).or(registry.get(name)) != plan.poses.get(name);
    let reposed = plan.steps.iter().filter(|step| step.task.pose_names().any(has_new_values));
    let was: HashMap<_, _> = before.rows.iter().map(|row| (row.id, row)).collect();
    let is_new = |row: &&Arc<Row>| was.get(&row.id).is_none_or(|was| !Arc::ptr_eq(was, row) && was.raw != row.raw);
    AgentChange {
        by,
        marked: plan
            .queue
            .rows
            .iter()
            .filter(is_new)
            .map(|row| row.id)
            .chain(reposed.map(|step| plan.queue.rows[step.row].id))
            .collect(),
        removed: old.difference(&new).count(),
        start_tool_changed: !old.is_empty() && !new.is_empty() && before.start_tool != plan.queue.start_tool,
    }
}

fn keeps_rows_of(old: &Queue, new: &Queue) -> bool {
    let old = row_ids(old);
    new.rows.iter().any(|row| old.contains(&row.id))
}

fn row_ids(queue: &Queue) -> HashSet<RowId> {
    queue.rows.iter().map(|row| row.id).collect()
}
