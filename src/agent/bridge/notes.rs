//! This module puts the state note together. It holds only what the gate would let the model read with a tool.

use std::{sync::Arc, time::Instant};

use super::{Agent, translating::id_at, worker::Duty};
use crate::{
    agent::{
        examples::{Known, examples_for},
        state_note,
    },
    queue::Row,
    text,
    tools::{Decision, LocalTool, Mode, decide, usual_tools},
};

/// A longer queue is read with `get_current_tasks`.
const MOST_QUEUE_BYTES: usize = 2000;
const MOST_ROWS: usize = 20;
pub(super) const FROM_CELLPILOT: &str = "[From cellpilot, not from the operator]";

impl Agent {
    pub(super) fn state_note(&mut self, duty: &Duty, now: Instant) -> String {
        let state = self.state.clone();
        let mode = match state.mode {
            Mode::Plan => "Plan mode: you cannot run anything.",
            Mode::Run => include_str!("../../../assets/prompts/run.md").trim(),
        };
        let mut lines = vec![FROM_CELLPILOT.to_owned(), mode.into()];
        lines.extend(self.tool_differences(duty));
        if self.may_read(duty, LocalTool::GetCell) {
            lines.extend(state_note::cell(&state));
        }
        if self.may_read(duty, LocalTool::GetCurrentTasks) && !state.draft.is_checking {
            lines.extend([self.queue_in_note(duty), state_note::run_button(&state)]);
        }
        if self.may_read(duty, LocalTool::GetJobs) {
            lines.extend(state_note::work(&state, now));
        }
        if let Some(sheet) = state.sheet.as_ref().filter(|_| self.may_read(duty, LocalTool::ReadSheet)) {
            lines.push(format!("The sheet {} is attached, with {}.", sheet.name, text::count(sheet.rows.len(), "row")));
        }
        lines.push(format!("It is {}.", text::local_milliseconds(jiff::Timestamp::now().as_millisecond())));
        lines.join("\n")
    }

    pub(super) fn examples(&self, duty: &Duty, request: &str) -> String {
        let situation = self.situation(duty);
        let short_id = |row: &Arc<Row>| self.shown_rows.get_index_of(&row.id).map(id_at);
        let rows = self.state.plan.queue.rows.iter().take(MOST_ROWS).map(short_id).collect::<Option<Vec<_>>>();
        let rows = rows.filter(|_| self.may_read(duty, LocalTool::GetCurrentTasks)).unwrap_or_default();
        let known = Known { state: &self.state, rows, may_read: &|tool| self.may_read(duty, tool) };
        examples_for(request, &known, |name| {
            self.tools.find(name).is_some_and(|tool| decide(&situation, tool).is_offered())
        })
    }

    pub(super) fn may_read(&self, duty: &Duty, tool: LocalTool) -> bool {
        self.tools
            .find(tool.name())
            .is_some_and(|tool| matches!(decide(&self.situation(duty), tool), Decision::Allow(_)))
    }

    /// Says how the gate's offer differs from the list of tools, which stays the same.
    pub(super) fn tool_differences(&self, duty: &Duty) -> Vec<String> {
        let situation = self.situation(duty);
        let usual = usual_tools(&self.tools, &situation);
        let differing = |is_offered: bool| {
            let tools = self.tools.tools.iter().filter(|tool| decide(&situation, tool).is_offered() == is_offered);
            let is_usual = |name: &String| usual.iter().any(|tool| tool.offered_as == *name);
            text::list(tools.map(|tool| &tool.offered_as).filter(|name| is_usual(name) != is_offered))
        };
        let lists = [("Now also through use_tool", differing(true)), ("Refused for now", differing(false))];
        lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(label, list)| format!("{label}: {list}."))
            .collect()
    }

    /// Lists a short queue whole, so that the model can edit its rows at once.
    fn queue_in_note(&mut self, duty: &Duty) -> String {
        let queue = self.state.plan.queue.clone();
        let fields = |row: &Row| text::list(row.raw.iter().map(|(name, value)| format!("{name} {value}")));
        let rows = Vec::from_iter(queue.rows.iter().take(MOST_ROWS + 1).map(|row| (row.id, fields(row))));
        let is_long = rows.len() > MOST_ROWS || rows.iter().map(|(_, it)| it.len()).sum::<usize>() > MOST_QUEUE_BYTES;
        if is_long || queue.is_protocol() || !queue.poses.is_empty() {
            return format!("The queue has {}. Read it with get_current_tasks.", text::count(queue.rows.len(), "row"));
        }
        let listed = String::from_iter(rows.iter().map(|(id, fields)| format!("\n- {}: {fields}", self.short_id(*id))));
        if matches!(duty, Duty::Talk { .. }) {
            self.edits_in_note = Some(self.operator_edits);
            self.knows_a_queue |= !listed.is_empty();
        }
        if listed.is_empty() { "The queue is empty.".into() } else { format!("The queue, with each row's id:{listed}") }
    }
}
