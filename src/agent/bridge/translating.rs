//! This module reads the steps and edits that a model has written, with their short ids and their shorthands.

use serde_json::{Map, Value, json};

use super::{Agent, calls::wrong_arguments};
use crate::{
    agent::shorthand::Translator,
    queue::{RowId, set_fields},
    steps::RawStep,
    tools::{Proposal, RowEdit, ToolOutput},
};

fn unchanged(fault: String) -> ToolOutput {
    ToolOutput::error(format!("{fault} The queue is unchanged."))
}

impl Agent {
    pub(super) fn short_id(&mut self, row: RowId) -> String {
        format!("r{}", self.shown_rows.insert_full(row).0 + 1)
    }

    /// A translator for steps that go before this row of the draft, or that begin a new queue.
    pub(super) fn translator(&self, before_row: Option<usize>) -> Translator<'_> {
        let plan = &*self.state.plan;
        let tool = match before_row.filter(|_| !plan.queue.rows.is_empty()) {
            Some(row) => Some(plan.held_before(plan.steps.partition_point(|step| step.row < row)).tool.to_string()),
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
            translator.joints = self.state.cell.live_joints().filter(|_| !self.state.is_at_work()).map(Vec::from);
        }
        proposal.tasks = translator.steps(std::mem::take(&mut proposal.tasks)).map_err(unchanged)?;
        if proposal.tasks.is_empty() { Err(unchanged("That tool is fitted already.".into())) } else { Ok(proposal) }
    }

    pub(super) fn read_edits(&self, mut arguments: Map<String, Value>) -> Result<Proposal, ToolOutput> {
        let queue = &self.state.plan.queue;
        if let Some(parsed) = arguments.get("edits").and_then(|it| serde_json::from_str(it.as_str()?).ok()) {
            arguments["edits"] = parsed;
        }
        let edits = arguments.get_mut("edits").and_then(Value::as_array_mut).into_iter().flatten();
        for id in edits.filter_map(|edit| edit.get_mut("id")).filter(|id| !id.is_null()) {
            let number = id.as_str().and_then(|id| id.strip_prefix('r')?.parse::<usize>().ok()?.checked_sub(1));
            let row = number.and_then(|it| self.shown_rows.get_index(it)).filter(|row| queue.position(**row).is_some());
            let row =
                row.ok_or_else(|| unchanged(format!("The queue has no row {id}. get_current_tasks gives the ids.")))?;
            *id = json!(row.to_string());
        }
        let mut proposal = Proposal::parse_edits(arguments).map_err(wrong_arguments)?;
        for edit in &mut proposal.edits {
            let index = edit.row().and_then(|row| queue.position(row)).unwrap_or(queue.rows.len());
            let mut translator = self.translator(Some(index));
            match edit {
                RowEdit::Insert { tasks, .. } => *tasks = translator.steps(std::mem::take(tasks)).map_err(unchanged)?,
                RowEdit::Set { fields, .. } => {
                    let row = queue.rows.get(index).ok_or_else(|| unchanged("The queue has no such row.".into()))?;
                    *fields = translated_fields(&row.raw, fields, translator).map_err(unchanged)?
                }
                RowEdit::Remove { .. } => {}
            }
        }
        Ok(proposal)
    }
}

/// The changes that turn a row into what it is with these fields, once that has been translated.
fn translated_fields(row: &RawStep, fields: &RawStep, mut translator: Translator) -> Result<RawStep, String> {
    let mut edited = row.clone();
    set_fields(&mut edited, Vec::from_iter(fields.clone()));
    let translated = match translator.steps(vec![edited]) {
        Ok(mut steps) if steps.len() == 1 => steps.remove(0),
        Ok(_) => return Err("That makes several steps of one row. Remove it, and insert them.".into()),
        Err(fault) => return Err(fault.replacen("Step 1: ", "", 1)),
    };
    let removed = row.keys().filter(|name| !translated.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = translated.iter().filter(|(name, value)| fields.contains_key(*name) || row.get(*name) != Some(value));
    Ok(removed.chain(changed.map(|(name, value)| (name.clone(), value.clone()))).collect())
}
