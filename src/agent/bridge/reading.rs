//! This module holds the tools that read the saved queues and the history. The supervisor does the reading, and this
//! module words its answers for the model.

use serde_json::{Map, Value, json};

use crate::{
    cell::Cell,
    messages::{Answer, Command, HistoryQuery, ProjectQuery, Refusal, SavedQueue},
    text,
    tools::ToolOutput,
};

const MOST_RUNS: u32 = 20;

pub fn search_history(arguments: &Map<String, Value>, cell: &Cell) -> Command {
    let search = arguments.get("text").and_then(Value::as_str).unwrap_or_default().to_owned();
    let run = arguments.get("run").and_then(Value::as_i64);
    Command::ReadHistory(
        run.map_or(HistoryQuery::Runs { search, limit: MOST_RUNS, cell: Some(cell.id.clone()) }, HistoryQuery::Run),
    )
}

pub fn read_saved_queue(name: &str) -> Command {
    Command::ReadProject(ProjectQuery::SavedQueue(name.trim_end_matches(".json").into()))
}

/// Turns the supervisor's answer into a tool's output. `name` is the saved queue that was asked for, if any.
pub fn output(result: Result<Answer, Refusal>, name: Option<&str>) -> ToolOutput {
    match (result, name) {
        (Ok(Answer::Runs(runs)), _) => ToolOutput::new(json!(runs).to_string(), text::count(runs.len(), "run")),
        (Ok(Answer::Run(record)), _) => ToolOutput::new(record.excerpt(), format!("run {}", record.summary.id)),
        (Ok(Answer::Library(saved)), _) => {
            ToolOutput::new(Value::from_iter(saved.iter().map(entry)).to_string(), text::count(saved.len(), "queue"))
        }
        (Ok(Answer::Queue(queue)), Some(name)) => {
            ToolOutput::new(queue.to_json().to_string(), format!("{name}, {}", text::count(queue.rows.len(), "step")))
        }
        (Ok(_), _) => ToolOutput::error(Refusal::UnexpectedAnswer.to_string()),
        (Err(Refusal::File(error)), Some(name)) => ToolOutput::error(format!("{name} cannot be read: {}", error.cause)),
        (Err(Refusal::NoSuchQueue { .. }), Some(name)) => {
            ToolOutput::error(format!("There is no saved queue \"{name}\". list_saved_queues gives the names."))
        }
        (Err(refusal), _) => ToolOutput::error(refusal.to_string()),
    }
}

fn entry(SavedQueue { name, summary, .. }: &SavedQueue) -> Value {
    match summary {
        Ok(it) => with_start_tool(json!({"name": name, "run_name": it.run_name, "rows": it.rows}), &it.start_tool),
        Err(error) => json!({"name": name, "unreadable": error.cause}),
    }
}

/// Adds the tool that a saved queue starts with, if it names one.
pub(super) fn with_start_tool(mut entry: Value, tool: &str) -> Value {
    if !tool.is_empty() {
        entry["start_gripper"] = tool.into();
    }
    entry
}
