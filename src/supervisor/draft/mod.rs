//! The draft is the queue that is being edited, with its undo history and the plan from its last check.
//!
//! An edit takes effect at once, and is then checked on the worker thread. Until the check's result has come, the plan
//! is that of an earlier revision, and nothing may be approved or run.

mod proposal;

pub use proposal::ProposedIn;

use crate::{
    cell::{Cell, Poses},
    deck::Deck,
    messages::{AgentChange, DraftState, Origin},
    project::Dispatch,
    queue::{Edit, Library, Plan, Queue, Scope, Target, Unfinished},
};
use std::{collections::HashSet, sync::Arc};

const UNDO_DEPTH: usize = 200;
const EDITED: &str = ", edited by the operator";

/// What Undo goes back to.
#[derive(Debug, Clone)]
struct Version {
    queue: Arc<Queue>,
    origin: Origin,
}

/// What the agent did in its last turn, and the version before it that Reject goes back to.
#[derive(Debug, Clone)]
struct AgentTurn {
    id: u64,
    before: Version,
    change: Arc<AgentChange>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum CheckState {
    Needed,
    Begun,
    Done,
}

#[derive(Debug, Clone)]
pub struct Draft {
    present: Version,
    scope: Scope,
    /// The cell as it is now. The plan's own copy lags behind until the next check.
    target: Target,
    plan: Arc<Plan>,
    check: CheckState,
    revision: u64,

    undo: Vec<Version>,
    redo: Vec<Version>,
    /// Whether the last change was an edit by the operator, which the next edit may amend.
    can_amend: bool,
    operator_edits: u64,
    loads: u64,
    /// What the draft was before the rest of a run took its place.
    before_rest: Option<Version>,
    agent_turn: Option<AgentTurn>,
    agent_rewrites: u64,
    /// Whether the agent wrote every row, pose and choice of the plan, and the operator has changed none of them since.
    is_agents_alone: bool,
    /// The poses that the agent has written while `is_agents_alone` held. Other poses may be the operator's.
    agents_poses: HashSet<String>,
}

fn by_operator() -> Origin {
    Origin { proposed_by: "the operator".into(), request: None }
}

impl Draft {
    pub fn new(target: Target) -> Self {
        let plan = Arc::new(Plan::new(Arc::default(), target.clone(), Scope::default()));
        Self {
            present: Version { queue: plan.queue.clone(), origin: by_operator() },
            scope: Scope::default(),
            target,
            plan,
            check: CheckState::Done,
            revision: 0,

            undo: Vec::new(),
            redo: Vec::new(),
            can_amend: false,
            operator_edits: 0,
            loads: 0,
            before_rest: None,
            agent_turn: None,
            agent_rewrites: 0,
            is_agents_alone: false,
            agents_poses: HashSet::new(),
        }
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.present.queue
    }

    pub fn origin(&self) -> &Origin {
        &self.present.origin
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn is_agents_alone(&self) -> bool {
        self.is_agents_alone
    }

    pub fn state(&self) -> DraftState {
        let origin = self.origin();
        DraftState {
            revision: self.revision,

            origin: origin.clone(),
            is_checking: !self.is_checked(),
            can_undo: !self.undo.is_empty(),
            can_redo: !self.redo.is_empty(),
            agent_change: self.agent_turn.as_ref().map(|turn| turn.change.clone()),
            agent_rewrites: self.agent_rewrites,
            operator_edits: self.operator_edits,
            loads: self.loads,
            holds_operators_work: *origin == by_operator() || origin.proposed_by.ends_with(EDITED),
        }
    }

    /// Whether the plan is that of the queue, the scope and the cell as they are now.
    pub fn is_checked(&self) -> bool {
        self.check == CheckState::Done
    }

    /// Returns the check to run, if one is needed and has not begun.
    pub fn next_check(&mut self) -> Option<impl FnOnce() -> Arc<Plan> + use<>> {
        if self.check != CheckState::Needed {
            return None;
        }
        self.check = CheckState::Begun;
        let (queue, target, scope) = (self.queue().clone(), self.target.clone(), self.scope.clone());
        Some(move || Arc::new(Plan::new(queue, target, scope)))
    }

    /// Takes the result of the latest check, unless something has changed since that began.
    pub fn take_plan(&mut self, plan: Arc<Plan>) {
        if self.check == CheckState::Begun {
            self.plan = plan;
            self.check = CheckState::Done;
        }
    }

    pub fn cell_mut(&mut self) -> &mut Cell {
        self.check = CheckState::Needed;
        Arc::make_mut(&mut self.target.cell)
    }

    pub fn use_cell(&mut self, cell: Cell, dispatch: Dispatch) {
        (self.target.cell, self.target.dispatch) = (Arc::new(cell), dispatch);
        self.check = CheckState::Needed;
    }

    pub fn set_registry(&mut self, poses: Poses) {
        if !self.target.cell.poses.iter().eq(&poses) {
            self.cell_mut().poses = poses;
        }
    }

    pub fn set_library(&mut self, library: Library) {
        if *self.target.library != library {
            self.target.library = Arc::new(library);
            self.check = CheckState::Needed;
        }
    }

    pub fn set_deck(&mut self, deck: &Arc<Deck>) {
        if self.target.deck != *deck {
            self.check = CheckState::Needed;
        }
        self.target.deck = deck.clone();
    }

    pub fn set_unfinished(&mut self, runs: Vec<Unfinished>) {
        let facts = |run: &Unfinished| (run.id, run.arm_was_moved);
        if !runs.iter().map(facts).eq(self.target.unfinished.iter().map(facts)) {
            self.target.unfinished = runs.into();
            self.check = CheckState::Needed;
        }
    }

    /// Every change to the queue or the scope passes through here.
    fn revise(&mut self) {
        self.revision += 1;
        self.check = CheckState::Needed;
        self.can_amend = false;
        self.is_agents_alone = false;
    }

    /// Makes `version` the present one, and returns the one that was.
    fn switch_to(&mut self, version: Version) -> Version {
        self.revise();
        self.agent_turn = None;
        std::mem::replace(&mut self.present, version)
    }

    fn commit(&mut self, version: Version) {
        let before = self.switch_to(version);
        self.undo.push(before);
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_DEPTH));
        self.redo.clear();
    }

    pub fn load(&mut self, queue: Queue, scope: Scope, source: String) {
        self.commit(Version { queue: Arc::new(queue), origin: Origin { proposed_by: source, request: None } });
        self.scope = scope;
        self.loads += 1;
        self.before_rest = None;
    }

    /// Loads the queue of an unfinished run. `replaces_other` is false if the draft is empty, or holds that queue
    /// already.
    pub fn load_rest(&mut self, queue: Queue, scope: Scope, source: String, replaces_other: bool) {
        let before = if replaces_other { Some(self.present.clone()) } else { self.before_rest.take() };
        self.load(queue, scope, source);
        self.before_rest = before;
    }

    /// Goes back to what the draft was before it held `rest`, unless it has been changed since.
    pub fn put_away_rest(&mut self, rest: &Arc<Queue>) {
        if Arc::ptr_eq(rest, self.queue()) {
            let before = self.before_rest.take();
            self.commit(before.unwrap_or_else(|| Version { queue: Arc::default(), origin: by_operator() }));
            self.scope = Scope::default();
            self.loads += 1;
        }
    }

    /// Restores the draft from the last start. That may hold the operator's edits, so this counts as an edit.
    pub fn restore_saved(&mut self, queue: Queue) {
        self.load(queue, Scope::default(), "a restored draft".into());
        self.count_as_edit();
    }

    /// Counts an edit by the operator. The agent must then read the queue again before it may replace it.
    pub fn count_as_edit(&mut self) {
        self.operator_edits += 1;
    }

    pub fn edit(&mut self, edit: Edit, fitted_tool: Option<&str>, amends: bool) {
        let (mut queue, mut origin) = (Queue::clone(self.queue()), self.origin().clone());
        if queue.rows.is_empty() {
            origin = by_operator();
            if queue.start_tool.is_empty() && self.target.cell.has_tools() {
                queue.start_tool = fitted_tool.unwrap_or_default().to_owned();
            }
        } else if origin != by_operator() && !origin.proposed_by.ends_with(EDITED) {
            origin.proposed_by += EDITED;
        }
        queue.apply(edit);
        let version = Version { queue: Arc::new(queue), origin };
        if amends && self.can_amend {
            self.switch_to(version);
        } else {
            self.commit(version);
        }
        self.can_amend = true;
        self.count_as_edit();
    }

    pub fn undo(&mut self) {
        if let Some(version) = self.undo.pop() {
            let undone = self.switch_to(version);
            self.redo.push(undone);
            self.count_as_edit();
        }
    }

    pub fn redo(&mut self) {
        if let Some(version) = self.redo.pop() {
            let before = self.switch_to(version);
            self.undo.push(before);
            self.count_as_edit();
        }
    }

    pub fn set_scope(&mut self, scope: Scope) {
        self.revise();
        self.scope = scope;
    }

    pub fn reject_agent_change(&mut self) {
        if let Some(turn) = self.agent_turn.take() {
            self.commit(turn.before);
            self.scope = Scope::default();
            self.count_as_edit();
        }
    }

    pub fn forget_agent_change(&mut self) {
        self.agent_turn = None;
    }
}
