//! The tools that read the saved queues and the history. They touch the disk, so they run off the engine's loop.

use std::path::Path;

use serde_json::{Value, json};

use super::ToolOutput;
use crate::{
    project::Project,
    store::{History, RunId, StoreError, saved_queues},
    text,
};

const MOST_RUNS: u32 = 20;

#[derive(Debug)]
pub enum Reading {
    Library { name: Option<String> },
    History { search: String, run: Option<RunId> },
}

impl Reading {
    pub fn read(&self, project: &Project) -> ToolOutput {
        match self {
            Self::Library { name } => read_library(&project.queues_folder(), name.as_deref()),
            Self::History { search, run } => {
                read_history(&project.home, search, *run).unwrap_or_else(|error| ToolOutput::error(error.to_string()))
            }
        }
    }
}

fn read_history(home: &Path, search: &str, run: Option<RunId>) -> Result<ToolOutput, StoreError> {
    let history = History::open(home)?;
    let Some(id) = run else {
        let runs = history.runs(search, MOST_RUNS)?;
        return Ok(ToolOutput::new(json!(runs).to_string(), text::count(runs.len(), "run")));
    };
    let found = history.run(id)?.map(|record| ToolOutput::new(record.excerpt(), format!("run {id}")));
    Ok(found.unwrap_or_else(|| ToolOutput::error(format!("There is no run {id}."))))
}

/// With no `name`, lists them. A name is looked up in that list, so it cannot lead out of the folder.
fn read_library(folder: &Path, name: Option<&str>) -> ToolOutput {
    let saved = match saved_queues(folder) {
        Ok(saved) => saved,
        Err(error) => return ToolOutput::error(error.to_string()),
    };
    let Some(name) = name else {
        let entries = saved.iter().map(|saved| match saved.read() {
            Ok(queue) => json!({"name": saved.name, "run_name": queue.name, "start_gripper": queue.start_tool, "rows": queue.rows.len()}),
            Err(error) => json!({"name": saved.name, "unreadable": error.cause}),
        });
        return ToolOutput::new(Value::from_iter(entries).to_string(), text::count(saved.len(), "queue"));
    };
    match saved.iter().find(|saved| saved.name == name.trim_end_matches(".json")).map(|saved| saved.read()) {
        Some(Ok(queue)) => {
            ToolOutput::new(queue.to_json().to_string(), format!("{name}, {}", text::count(queue.rows.len(), "step")))
        }
        Some(Err(error)) => ToolOutput::error(format!("{name} cannot be read: {}", error.cause)),
        None => ToolOutput::error(format!("There is no saved queue \"{name}\". list_saved_queues gives the names.")),
    }
}
