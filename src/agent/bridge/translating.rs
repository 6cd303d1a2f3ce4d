//! This module reads the steps and edits that a model has written, with their short ids and their shorthands.

use serde_json::{Map, Value, json};

use super::{Agent, calls::wrong_arguments};
use crate::{
    agent::shorthand::Translator,
    queue::{Plan, Queue, RowId},
    steps::{RawStep, STEP_LISTS},
    tools::{CHANGE_TOOL, Proposal, RowEdit, START_POSE, ToolOutput, read_arguments},
};

fn unchanged(fault: String) -> ToolOutput {
    ToolOutput::error(format!("{fault} The queue is unchanged."))
}

/// The short id of the row that was shown to the model in this position.
pub(super) fn id_at(index: usize) -> String {
    format!("r{}", index + 1)
}

fn changes_tool(step: &RawStep) -> bool {
    let inner = STEP_LISTS.into_iter().filter_map(|list| step.get(list)?.as_array()).flatten();
    step.get("task_type") == Some(&json!(CHANGE_TOOL)) || inner.filter_map(Value::as_object).any(changes_tool)
}

fn tool_before(plan: &Plan, row: usize) -> String {
    plan.held_before(plan.steps.partition_point(|step| step.row < row)).tool.to_string()
}

impl Agent {
    pub(super) fn short_id(&mut self, row: RowId) -> String {
        id_at(self.shown_rows.insert_full(row).0)
    }

    /// A translator for steps that go before this row of the draft, or that begin a new queue.
    pub(super) fn translator(&self, before_row: Option<usize>) -> Translator<'_> {
        let plan = &*self.state.plan;
        let tool = match before_row.filter(|_| !plan.queue.rows.is_empty()) {
            Some(row) => Some(tool_before(plan, row)),
            None => self.state.cell.tool().map(String::from),
        };
        Translator { plan, tool, joints: None, own_poses: plan.queue.poses.keys().cloned().collect() }
    }

    pub(super) fn read_proposal(&self, arguments: Map<String, Value>) -> Result<Proposal, ToolOutput> {
        let (mut proposal, rows) =
            (Proposal::parse(arguments).map_err(wrong_arguments)?, self.state.plan.queue.rows.len());
        let appends = proposal.replace == Some(false) && rows > 0;
        let mut translator = self.translator(appends.then_some(rows));
        translator.own_poses.extend(proposal.poses.iter().flat_map(|poses| poses.keys().cloned()));
        if !appends {
            translator.tool = proposal.start_gripper.clone().or(translator.tool);
            let is_at_rest = !self.state.is_at_work() && self.state.readiness.not_at_rest.is_none();
            translator.joints = self.state.cell.rounded_joints().filter(|_| is_at_rest);
        }
        let start = translator.joints.clone().filter(|_| !self.state.plan.target.cell.has_orchestrator);
        proposal.tasks = translator.steps(std::mem::take(&mut proposal.tasks)).map_err(unchanged)?;
        // A plain arm's line is solved before approval, so the plan must say where it begins.
        if let Some(joints) =
            start.filter(|_| proposal.tasks.first().is_some_and(|it| it.get("task_type") == Some(&json!("shift"))))
        {
            proposal.poses.get_or_insert_default().insert(START_POSE.into(), joints);
            let go = [("task_type", "move"), ("pose", START_POSE)].map(|(name, value)| (name.into(), value.into()));
            proposal.tasks.insert(0, Map::from_iter(go));
        }
        if proposal.tasks.is_empty() { Err(unchanged("That tool is fitted already.".into())) } else { Ok(proposal) }
    }

    pub(super) fn read_edits(&self, arguments: Map<String, Value>) -> Result<Proposal, ToolOutput> {
        let plan = &self.state.plan;
        let mut arguments: Map<String, Value> = read_arguments(arguments, &["edits"]).map_err(wrong_arguments)?;
        let edits = arguments.get_mut("edits").and_then(Value::as_array_mut).into_iter().flatten();
        for id in edits.filter_map(|edit| edit.get_mut("id")).filter(|id| !id.is_null()) {
            let number = id.as_str().and_then(|id| id.strip_prefix('r')?.parse::<usize>().ok()?.checked_sub(1));
            let row =
                number.and_then(|it| self.shown_rows.get_index(it)).filter(|row| plan.queue.position(**row).is_some());
            let row =
                row.ok_or_else(|| unchanged(format!("The queue has no row {id}. get_current_tasks gives the ids.")))?;
            *id = json!(row.to_string());
        }
        let mut proposal = Proposal::parse_edits(arguments).map_err(wrong_arguments)?;
        // Each edit is read in the queue that the edits before it leave.
        let mut edited = Queue::clone(&plan.queue);
        for edit in &mut proposal.edits {
            let index_in = |queue: &Queue| edit.row().and_then(|row| queue.position(row)).unwrap_or(queue.rows.len());
            let (mut translator, index) = (self.translator(Some(index_in(&plan.queue))), index_in(&edited));
            match edit {
                RowEdit::Insert { tasks, .. } => {
                    if !edited.rows.is_empty() && tasks.iter().any(changes_tool) {
                        translator.tool = Some(tool_before(&plan.of(edited.clone()), index));
                    }
                    *tasks = translator.steps(std::mem::take(tasks)).map_err(unchanged)?
                }
                RowEdit::Set { fields, .. } => {
                    let row = edited.rows.get(index).ok_or_else(|| unchanged("The queue has no such row.".into()))?;
                    *fields = translator.fields(&row.raw, fields).map_err(unchanged)?
                }
                RowEdit::Remove { .. } => {}
            }
            edited.apply(edit.clone().into());
        }
        Ok(proposal)
    }
}
