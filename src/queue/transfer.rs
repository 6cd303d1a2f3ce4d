//! This file moves steps between queues: through the clipboard, by appending a file, or by export to the
//! site's plain format.

use super::{Edit, Plan, Queue, Row, RowId, Scope, document::QueueError, plan::Expander, protocol::fill};
use crate::{cell::Poses, files, steps::RawStep};
use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error("The new steps have other values for the pose {pose} than this queue uses.")]
    PoseConflict { pose: String },
    #[error("The new steps have another parameter named {name} than this queue has.")]
    ParameterConflict { name: String },
    #[error("A queue with errors or without steps cannot be exported.")]
    Unsound,
    #[error("The site's format has no {kind}. Remove or disable step {number} to export the queue.")]
    NotInSiteFormat { kind: String, number: String },
}

impl Queue {
    /// Reads pasted text, which may be one step, a list of steps, or a whole queue.
    pub fn from_clipboard(text: &str) -> Result<Self, QueueError> {
        if text.len() as u64 > files::MAX_FILE_BYTES {
            return Err(QueueError::TooLarge);
        }
        match files::parse_json(text)? {
            Value::Array(tasks) => Self::parse(&json!({"tasks": tasks}).to_string()),
            step if step.get("task_type").is_some() => Self::parse(&json!({"tasks": [step]}).to_string()),
            _ => Self::parse(text),
        }
    }

    /// The poses that any row names, even a disabled or faulty one, with the values that it would get.
    pub fn named_poses(&self, registry: &Poses) -> Poses {
        fn texts<'a>(value: &'a Value, found: &mut Vec<&'a String>) {
            match value {
                Value::String(text) => found.push(text),
                Value::Array(items) => items.iter().for_each(|item| texts(item, found)),
                Value::Object(fields) => fields.values().for_each(|field| texts(field, found)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        self.rows.iter().flat_map(|row| row.raw.values()).for_each(|field| texts(field, &mut found));
        let values = |name: &String| Some((name.clone(), self.poses.get(name).or(registry.get(name))?.clone()));
        found.into_iter().filter_map(values).collect()
    }
}

impl Plan {
    /// A plan of all of `queue`, in this plan's cell.
    pub fn of(&self, queue: impl Into<Arc<Queue>>) -> Self {
        Self::new(queue.into(), self.target.clone(), Scope::default())
    }

    /// The poses that the rows of `queue` name, and those that its rack steps use.
    pub fn poses_of(&self, queue: &Queue) -> Poses {
        let whole = Scope::default();
        let (cell, mut expander) = (&self.target.cell, Expander::new(&self.target, queue, &whole));
        _ = fill(queue, &queue.values, cell, &self.target.library).rows.iter().try_for_each(|row| expander.row(row));
        let mut poses = queue.named_poses(&cell.poses);
        for name in expander.steps.iter().flat_map(|step| step.task.pose_names()) {
            if let Some(values) = queue.poses.get(name).or(cell.poses.get(name)).filter(|_| !poses.contains_key(name)) {
                poses.insert(name.into(), values.clone());
            }
        }
        poses
    }

    /// The text to copy for these rows. It is a list of steps, or a queue if they use parameters, or poses
    /// that the registry would not give them.
    pub fn clipboard_text(&self, rows: &BTreeSet<RowId>) -> String {
        let mut part = Queue::clone(&self.queue);
        part.rows.retain(|row| rows.contains(&row.id));
        self.text_of(&part)
    }

    /// The text to copy for one step that is not a row of its own, such as a step in a repeat.
    pub fn clipboard_text_of(&self, step: RawStep) -> String {
        let mut part = Queue::clone(&self.queue);
        part.rows = vec![Row::new(step)];
        self.text_of(&part)
    }

    fn text_of(&self, part: &Queue) -> String {
        let (tasks, mut poses) = (part.to_json()["tasks"].take(), self.poses_of(part));
        poses.retain(|name, values| self.target.cell.poses.get(name) != Some(values));
        let mut parameters = part.written_parameters.as_object().cloned().unwrap_or_default();
        let text = tasks.to_string();
        parameters.retain(|name, _| text.contains(&format!("${name}")));
        let untaught: Poses = poses
            .iter()
            .filter(|(name, _)| part.is_untaught(name))
            .map(|(name, it)| (name.clone(), it.clone()))
            .collect();
        let mut copy = match (parameters.is_empty(), poses.is_empty()) {
            (true, true) => tasks,
            (true, false) => json!({"poses": poses, "tasks": tasks}),
            (false, _) => json!({"parameters": parameters, "poses": poses, "tasks": tasks}),
        };
        if !untaught.is_empty() {
            copy[super::document::UNTAUGHT_POSES] = json!(untaught);
        }
        format!("{copy:#}")
    }

    /// The edit that adds `other`'s rows. It fails unless both they and the present rows can keep their pose values.
    pub fn insertion(&self, other: Queue, before: Option<RowId>) -> Result<Edit, TransferError> {
        let own = self.poses_of(&self.queue);
        let mut edits = Vec::new();
        for (name, values) in self.poses_of(&other) {
            if self.queue.poses.get(&name).or(self.target.cell.poses.get(&name)) == Some(&values) {
                continue;
            }
            if own.contains_key(&name) {
                return Err(TransferError::PoseConflict { pose: name });
            }
            let set = if other.is_untaught(&name) { Edit::SetUntaughtPose } else { Edit::SetPose };
            edits.push(set(name, values));
        }
        for (name, parameter) in other.written_parameters.as_object().into_iter().flatten() {
            match self.queue.written_parameters.get(name) {
                None => edits.push(Edit::SetParameter(name.clone(), parameter.clone())),
                Some(own) if own == parameter => {}
                Some(_) => return Err(TransferError::ParameterConflict { name: name.clone() }),
            }
        }
        if self.queue.rows.is_empty() && !other.start_tool.is_empty() {
            edits.push(Edit::SetStartTool(other.start_tool.clone()));
        }
        edits.push(Edit::Insert { before, steps: other.rows.iter().map(|row| row.raw.clone()).collect() });
        Ok(Edit::All(edits))
    }

    /// The whole queue as steps that the cell's server knows, with the poses they use.
    pub fn to_site_format(&self) -> Result<String, TransferError> {
        let whole = self.of(self.queue.clone());
        if whole.digest.is_none() {
            return Err(TransferError::Unsound);
        }
        if let Some(step) = whole.steps.iter().position(|step| !step.task.step.is_orchestrated()) {
            let (number, kind) = (whole.number(step), whole.steps[step].task.kind_name());
            return Err(TransferError::NotInSiteFormat { kind: kind.into(), number });
        }
        if let Some(step) = whole.steps.iter().position(|step| step.on_failure.is_some()) {
            return Err(TransferError::NotInSiteFormat { kind: "on_failure".into(), number: whole.number(step) });
        }
        Ok(format!("{:#}\n", json!(whole.goal_json(0..whole.steps.len()))))
    }
}
