//! The tools that read the saved queues. They touch the disk, so they run off the engine's loop.

use std::path::Path;

use serde_json::{Value, json};

use super::ToolOutput;
use crate::{store::saved_queues, text};

/// With no `name`, lists them. A name is looked up in that list, so it cannot lead out of the folder.
pub fn read_library(folder: &Path, name: Option<&str>) -> ToolOutput {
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
