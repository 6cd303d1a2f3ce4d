//! The queue being worked on, with its plan, its approval and its undo history. Every change goes
//! through `replan`, which withdraws the approval, or `check_again`, which keeps it only for an equal plan.

use std::{collections::HashSet, sync::Arc};

use crate::{
    cell::{Cell, Poses},
    queue::{Approved, Consent, Edit, Finding, Plan, Queue, Row, RowId, Scope, Target, Unfinished},
    steps::Severity,
    store::Origin,
    tools::Proposal,
};

const UNDO_DEPTH: usize = 200;
const EDITED: &str = ", edited by the operator";

#[derive(Debug, Clone)]
struct Draft {
    queue: Arc<Queue>,
    origin: Origin,
}

/// What the agent did to the queue in its last turn.
#[derive(Debug)]
pub struct AgentChange {
    turn: u64,
    before: Draft,
    /// New rows, and rows whose poses it gave other values.
    pub marked: HashSet<RowId>,
    pub removed: usize,
    pub start_tool_changed: bool,
}

pub struct Desk {
    pub plan: Arc<Plan>,
    pub origin: Origin,
    pub approval: Option<Approved>,
    pub agent_change: Option<Arc<AgentChange>>,
    pub agent_rewrites: u64,
    /// Every row, pose and choice of the plan is the agent's, and the operator has changed none of it since.
    pub is_agents_alone: bool,
    /// The poses that the agent has written while that has been so. The queue's others may be the operator's.
    agents_poses: HashSet<String>,
    /// The cell as it is now. The plan's own lags behind while it runs.
    target: Target,
    /// Whether the last change was the operator's edit, which another may amend.
    can_amend: bool,
    undo: Vec<Draft>,
    redo: Vec<Draft>,
}

fn by_operator() -> Origin {
    Origin { proposed_by: "the operator".into(), request: None }
}

impl Desk {
    pub fn new(target: Target) -> Self {
        let plan = Arc::new(Plan::new(Arc::default(), target.clone(), Scope::default()));
        Self {
            plan,
            origin: by_operator(),
            approval: None,
            agent_change: None,
            agent_rewrites: 0,
            is_agents_alone: false,
            agents_poses: HashSet::new(),
            target,
            can_amend: false,
            undo: Vec::new(),
            redo: Vec::new(),
        }
    }

    fn draft(&self) -> Draft {
        Draft { queue: self.plan.queue.clone(), origin: self.origin.clone() }
    }

    fn plan_for(&self, queue: Arc<Queue>, scope: Scope) -> Plan {
        Plan::new(queue, self.target.clone(), scope)
    }

    fn replan(&mut self, plan: Plan) {
        self.approval = None;
        self.can_amend = false;
        self.is_agents_alone = false;
        self.plan = Arc::new(plan);
    }

    /// A change takes effect at the next `check_again`.
    pub fn cell_mut(&mut self) -> &mut Cell {
        Arc::make_mut(&mut self.target.cell)
    }

    pub fn set_registry(&mut self, poses: Poses) {
        if !self.target.cell.poses.iter().eq(&poses) {
            self.cell_mut().poses = poses;
        }
    }

    pub fn unfinished(&self) -> &[Unfinished] {
        &self.target.unfinished
    }

    /// It takes effect at the next `check_again`.
    pub fn set_unfinished(&mut self, runs: Vec<Unfinished>) {
        if !(runs.is_empty() && self.target.unfinished.is_empty()) {
            self.target.unfinished = runs.into();
        }
    }

    pub fn is_outdated(&self) -> bool {
        let checked = &self.plan.target;
        !Arc::ptr_eq(&self.target.cell, &checked.cell) || !Arc::ptr_eq(&self.target.unfinished, &checked.unfinished)
    }

    /// Against the cell as it is now. True if that cost the approval.
    pub fn check_again(&mut self) -> bool {
        self.plan = Arc::new(self.plan_for(self.plan.queue.clone(), self.plan.scope.clone()));
        let Some(approval) = self.approval.take() else { return false };
        self.approval = approval.carried_over_to(&self.plan);
        self.approval.is_none()
    }

    fn restore(&mut self, draft: Draft) {
        self.replan(self.plan_for(draft.queue, self.plan.scope.clone()));
        (self.origin, self.agent_change) = (draft.origin, None);
    }

    fn commit(&mut self, plan: Plan, origin: Origin) {
        self.undo.push(self.draft());
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_DEPTH));
        self.redo.clear();
        self.replan(plan);
        (self.origin, self.agent_change) = (origin, None);
    }

    pub fn load(&mut self, queue: Queue, source: String) {
        self.load_part(queue, Scope::default(), source);
    }

    pub fn load_part(&mut self, queue: Queue, scope: Scope, source: String) {
        self.commit(self.plan_for(Arc::new(queue), scope), Origin { proposed_by: source, request: None });
    }

    pub fn edit(&mut self, edit: Edit, fitted_tool: Option<&str>, amends: bool) {
        let (mut queue, mut origin) = (Queue::clone(&self.plan.queue), self.origin.clone());
        if queue.rows.is_empty() {
            origin = by_operator();
            if queue.start_tool.is_empty() {
                queue.start_tool = fitted_tool.unwrap_or_default().to_owned();
            }
        } else if origin != by_operator() && !origin.proposed_by.ends_with(EDITED) {
            origin.proposed_by += EDITED;
        }
        queue.apply(edit);
        let plan = self.plan_for(Arc::new(queue), self.plan.scope.clone());
        if amends && self.can_amend {
            self.replan(plan)
        } else {
            self.commit(plan, origin)
        }
        self.can_amend = true;
    }

    pub fn holds_operators_work(&self) -> bool {
        self.origin == by_operator() || self.origin.proposed_by.ends_with(EDITED)
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some(draft) = self.undo.pop() {
            self.redo.push(self.draft());
            self.restore(draft);
        }
    }

    pub fn redo(&mut self) {
        if let Some(draft) = self.redo.pop() {
            self.undo.push(self.draft());
            self.restore(draft);
        }
    }

    pub fn set_scope(&mut self, scope: Scope) {
        self.replan(self.plan_for(self.plan.queue.clone(), scope));
    }

    pub fn approve(&mut self, consent: Consent) -> Result<(), &'static str> {
        self.approval = Some(Approved::new(self.plan.clone(), consent)?);
        Ok(())
    }

    pub fn reject_agent_change(&mut self) {
        if let Some(change) = self.agent_change.take() {
            let Draft { queue, origin } = change.before.clone();
            self.commit(self.plan_for(queue, Scope::default()), origin);
        }
    }

    /// All or nothing: with errors, the queue stays as it is.
    pub fn propose(
        &mut self,
        proposal: Proposal,
        fitted_tool: Option<&str>,
        turn: u64,
        origin: Origin,
    ) -> Result<(), Vec<Finding>> {
        let old = &self.plan.queue;
        let mut queue = Queue::clone(old);
        let replaces = proposal.replace != Some(false) || old.rows.is_empty();
        let written_poses = proposal.poses.unwrap_or_default();
        if let Some(tool) = proposal.start_gripper.as_deref().or(fitted_tool.filter(|_| replaces)) {
            queue.start_tool = tool.to_owned();
        }
        if replaces {
            queue.replace_rows(proposal.tasks);
            let old_rows = row_ids(old);
            let kept: Vec<_> = queue.rows.iter().filter(|row| old_rows.contains(&row.id)).cloned().collect();
            // A new routine must not inherit an old file's name, or its outdated copies of poses.
            if kept.is_empty() {
                queue.name = None;
                let cell = &self.plan.target.cell;
                queue.poses.retain(|name, _| !cell.poses.contains_key(name) && !cell.planner_states.contains_key(name));
            }
        } else {
            queue.rows.extend(proposal.tasks.into_iter().map(Row::new));
        }
        queue.poses.extend(written_poses.clone());

        let mut plan = self.plan_for(Arc::new(queue), Scope::default());
        if plan.count(Severity::Error) > 0 {
            return Err(plan.findings);
        }
        // Where the operator chose to continue from holds as long as that step does.
        let scope = &self.plan.scope;
        if scope.only.is_none() && scope.from.is_some() && scope.start_in(&plan.queue).is_some() {
            plan = self.plan_for(plan.queue, scope.clone());
        }
        // A row that comes back unchanged may be an edit that the operator has only half typed.
        let old_rows = row_ids(old);
        let keeps_rows = plan.queue.rows.iter().any(|row| old_rows.contains(&row.id));
        if !self.is_agents_alone {
            self.agents_poses.clear();
        }
        self.agents_poses.extend(written_poses.into_keys());
        let uses_others_poses =
            plan.poses.keys().any(|name| plan.queue.poses.contains_key(name) && !self.agents_poses.contains(name));
        let is_agents_alone = (self.is_agents_alone || !keeps_rows) && !uses_others_poses;
        self.commit_for_agent(plan, turn, origin);
        self.is_agents_alone = is_agents_alone;
        Ok(())
    }

    pub fn clear_for_agent(&mut self, turn: u64, origin: Origin) {
        self.commit_for_agent(self.plan_for(Arc::default(), Scope::default()), turn, origin);
    }

    fn commit_for_agent(&mut self, plan: Plan, turn: u64, origin: Origin) {
        let same_turn = self.agent_change.as_ref().filter(|change| change.turn == turn);
        let before = same_turn.map_or_else(|| self.draft(), |change| change.before.clone());
        let (old, new) = (row_ids(&before.queue), row_ids(&plan.queue));
        let registry = &plan.target.cell.poses;
        let has_new_values =
            |name: &String| before.queue.poses.get(name).or(registry.get(name)) != plan.poses.get(name);
        let reposed = plan.steps.iter().filter(|step| step.task.poses.iter().any(|(_, name)| has_new_values(name)));
        let change = AgentChange {
            turn,
            marked: new.difference(&old).copied().chain(reposed.map(|step| plan.queue.rows[step.row].id)).collect(),
            removed: old.difference(&new).count(),
            start_tool_changed: !old.is_empty() && !new.is_empty() && before.queue.start_tool != plan.queue.start_tool,
            before,
        };
        self.agent_rewrites += u64::from(change.removed > 0);
        self.commit(plan, origin);
        self.agent_change =
            (!change.marked.is_empty() || change.removed > 0 || change.start_tool_changed).then(|| Arc::new(change));
    }
}

fn row_ids(queue: &Queue) -> HashSet<RowId> {
    queue.rows.iter().map(|row| row.id).collect()
}
