//! This file gives the JSON schema of each local tool's arguments. Alternatives are separate shapes, so that a model
//! cannot give two of them at once.

use serde_json::{Value, json};

use super::LocalTool;
use crate::{
    cell::{Cell, Direction},
    cell_kinds::step_schema,
};

pub(super) fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

pub(super) fn described(kind: &str, description: &str) -> Value {
    json!({"type": kind, "description": description})
}

/// One of these names. A long list would crowd the prompt, so it becomes plain text.
pub(super) fn one_of<T: Into<Value>>(names: impl IntoIterator<Item = T>) -> Value {
    const MOST_NAMES: usize = 60;
    match Vec::from_iter(names.into_iter().map(Into::into)) {
        names if (1..=MOST_NAMES).contains(&names.len()) => json!({"type": "string", "enum": names}),
        _ => json!({"type": "string"}),
    }
}

pub(super) fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub(super) fn directions() -> Value {
    one_of(Direction::WORDS.map(|word| word.to_string()))
}

impl LocalTool {
    pub(super) fn schema(self, cell: &Cell) -> Value {
        let text = json!({"type": "string"});
        let (properties, required): (Value, &[&str]) = match self {
            Self::ProposeTasks | Self::CheckDraft => (proposal(self == Self::ProposeTasks, cell), &["tasks"]),
            Self::ReadSavedQueue => (json!({"name": text}), &["name"]),
            Self::LoadSkill => (json!({"name": text, "file": text}), &["name"]),
            Self::GetCurrentTasks | Self::GetJobs | Self::ReadSheet => {
                (json!({"from": described("integer", "Where the page begins, counting from 1.")}), &[])
            }
            Self::EditTasks => (json!({"edits": list_of(row_edit())}), &["edits"]),
            Self::ProposeJobs => (jobs(), &["protocol"]),
            Self::ChangeJobs => (json!({"changes": list_of(job_change())}), &["changes"]),
            Self::AskUser => (json!({"question": text, "choices": list_of(text.clone())}), &["question"]),
            Self::SearchHistory => (json!({"text": text, "run": {"type": "integer"}}), &[]),
            Self::AskSubagents => (json!({"questions": list_of(text)}), &["questions"]),
            Self::GetSamples => (json!({"name": text}), &[]),
            Self::Help => (json!({"topic": text}), &["topic"]),
            Self::MapSheet => {
                let roles = "By heading: a parameter's name, sample, note, only_yes or only_no.";
                let mut rows = list_of(json!({"type": "integer"}));
                rows["description"] = "The numbers of the rows to keep, as in read_sheet. Left out, all.".into();
                (json!({"protocol": text, "columns": described("object", roles), "rows": rows}), &["protocol"])
            }
            Self::SaveProtocol => {
                let parameters = r#"By name, such as {"time": {"type": "number", "unit": "s", "min": 1, "max": 600, "default": 60}, "slot": {"type": "place", "station": "rack"}}."#;
                let tasks = described("array", "Steps, as in propose_tasks.");
                let mut properties =
                    json!({"name": text, "parameters": described("object", parameters), "tasks": tasks});
                properties["tasks"]["items"] = json!({"type": "object"});
                (properties, &["name", "parameters", "tasks"])
            }
            Self::ProposePose => {
                let mut joints = list_of(json!({"type": "number"}));
                joints["description"] =
                    "Only values that the operator gave. Left out, where the arm stands now.".into();
                (json!({"name": text, "joints": joints}), &["name"])
            }
            Self::ProposeOffset => {
                let distance = described("string", "With its unit, such as \"2 mm\".");
                let station = one_of(cell.stations.iter().map(|it| it.name.as_str()));
                let properties = json!({"station": station, "direction": directions(), "distance": distance});
                (properties, &["station", "direction", "distance"])
            }
            Self::ProposeSettings => (json!({"toml": text}), &["toml"]),
            _ => (json!({}), &[]),
        };
        object(properties, required)
    }
}

fn row_edit() -> Value {
    let (id, step) = (json!({"type": "string"}), json!({"type": "object"}));
    let before = described("string", "Before this row, or else last.");
    json!({"anyOf": [
        object(json!({"action": one_of(["set"]), "id": id, "fields": step}), &["action", "id", "fields"]),
        object(json!({"action": one_of(["remove"]), "id": id}), &["action", "id"]),
        object(json!({"action": one_of(["insert"]), "id": before, "tasks": list_of(step)}), &["action", "tasks"]),
    ]})
}

fn job_change() -> Value {
    let (jobs, plain) = (list_of(json!({"type": "string"})), ["hold", "release", "run_first", "run_last", "remove"]);
    json!({"anyOf": [
        object(json!({"action": one_of(plain), "jobs": jobs}), &["action", "jobs"]),
        object(json!({"action": one_of(["set"]), "jobs": jobs, "values": {"type": "object"}}), &["action", "jobs", "values"]),
    ]})
}

fn jobs() -> Value {
    let job =
        object(json!({"sample": {"type": "string"}, "values": described("object", "By parameter name.")}), &["values"]);
    json!({
        "protocol": {"type": "string"},
        "jobs": list_of(job),
        "from_sheet": described("boolean", "Use the attached sheet."),
        "values": described("object", "Values that all the jobs share."),
    })
}

fn proposal(can_append: bool, cell: &Cell) -> Value {
    let mut properties = json!({
        "tasks": list_of(step_schema(cell)),
        "poses": {
            "type": "object",
            "description": "Joint values by name, in degrees or for a sliding joint in metres, only for poses that the cell does not have.",
            "additionalProperties": list_of(json!({"type": "number"})),
        },
    });
    if cell.has_tools() {
        properties["start_gripper"] =
            described("string", "The tool that is fitted before the first step. Left out, the one fitted now.");
    }
    if can_append {
        properties["replace"] = described("boolean", "False adds to the end of the queue.");
    }
    properties
}
