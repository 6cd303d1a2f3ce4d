//! What the robot should be sent for a queue, worked out from the queue's file alone.
//!
//! It uses none of the product's expansion, planning or goal building, so that a fault there cannot hide itself.

use cellpilot::internals::{Poses, Queue, Scope};
use serde_json::{Map, Value, json};

use crate::support::go;

#[derive(Debug, Clone, PartialEq)]
pub struct ExpectedStep {
    /// The row, and the place among that row's steps.
    pub place: (usize, usize),
    pub task: Value,
    pub tool_before: String,
    pub tool_after: String,
    pub poses: Map<String, Value>,
    /// A rack move that must not be the last step of a goal.
    pub needs_next: bool,
    /// Its `on_failure`, or null.
    pub rule: Value,
    /// For an `if`, how many steps each of its branches has.
    pub branches: Option<[usize; 2]>,
}

/// What a queue's steps depend on, besides the queue.
#[derive(Default)]
pub struct Files {
    pub registry: Poses,
    /// Where the library's protocol `visit` goes.
    pub visited: &'static str,
}

impl ExpectedStep {
    pub fn is(&self, task_type: &str) -> bool {
        self.task["task_type"] == task_type
    }

    pub fn stays_in_app(&self) -> bool {
        self.is("wait") || self.is("wait_until") || self.is("confirm") || self.is("if")
    }

    pub fn is_declared(&self) -> bool {
        self.is("move_arm") || self.is("door")
    }

    /// Of a declared move.
    pub fn target(&self) -> Option<Vec<f64>> {
        serde_json::from_value(self.poses.get(self.task.get("pose")?.as_str()?)?.clone()).ok()
    }
}

/// Each with whether it needs the next. The tip is always A1 of the demo's rack.
fn expand(task: &Value, files: &Files) -> Vec<(Value, bool)> {
    let shift = |direction: &str, distance: f64| json!({"task_type": "moveto", "target": "", "planning_type": "cartesian", "direction": direction, "distance": distance});
    match task["task_type"].as_str().unwrap() {
        "repeat" => {
            let round: Vec<_> = task["tasks"].as_array().unwrap().iter().flat_map(|task| expand(task, files)).collect();
            (0..task["count"].as_u64().unwrap()).flat_map(|_| round.clone()).collect()
        }
        "if" => {
            let [then, otherwise] = ["then", "else"].map(|list| {
                Vec::from_iter(task[list].as_array().into_iter().flatten().flat_map(|task| expand(task, files)))
            });
            [vec![(json!({"task_type": "if", "branches": [then.len(), otherwise.len()]}), false)], then, otherwise]
                .concat()
        }
        "call" => vec![(go(files.visited), false)],
        "pickup_tip" => vec![
            (go("tip_rack_scan"), false),
            (json!({"task_type": "vision_moveto", "tag_id": 40}), false),
            (shift("right", 0.025), true),
            (shift("down", 0.03), true),
            (shift("forward", 0.06), true),
            (shift("backward", 0.12), false),
        ],
        _ => vec![(task.clone(), false)],
    }
}

/// It reads only the queue as written, with its value for `tag`, and the part that was chosen.
pub fn expected_steps(queue: &Queue, scope: &Scope, files: &Files) -> Vec<ExpectedStep> {
    let (registry, tag) = (&files.registry, queue.values.get("tag").map(Value::to_string).unwrap_or("0".into()));
    let position = |id| queue.rows.iter().position(|row| row.id == id);
    let start = scope.from.map_or((0, 0), |(row, offset)| (position(row).unwrap_or(usize::MAX), offset));
    let (mut steps, mut tool, mut has_begun) = (Vec::new(), queue.start_tool.clone(), false);
    for (row, written) in queue.rows.iter().enumerate() {
        let is_chosen = scope.only.as_ref().is_none_or(|only| only.contains(&written.id));
        has_begun |= is_chosen;
        let filled = serde_json::from_str(&json!(written.raw).to_string().replace("\"$tag\"", &tag)).unwrap();
        let mut left_out = Vec::new();
        for (offset, (mut task, needs_next)) in expand(&filled, files).into_iter().enumerate() {
            let rule = task.as_object_mut().unwrap().remove("on_failure").unwrap_or_default();
            let tool_before = tool.clone();
            // A tool change that is left out from among the chosen rows does not happen.
            if task["task_type"] == "tool_exchange" && (is_chosen || !has_begun) {
                tool = if task["operation"] == "load" { task["gripper"].as_str().unwrap() } else { "none" }.into();
            }
            let place = (row, offset);
            let branches: Option<[usize; 2]> = serde_json::from_value(task["branches"].clone()).unwrap();
            // A run that begins within `then` never comes to that `else`.
            if let Some([then, otherwise]) = branches.filter(|[then, _]| place < start && start <= (row, offset + then))
            {
                left_out.extend(offset + 1 + then..offset + 1 + then + otherwise);
            }
            let branches = branches.map(|lengths| if scope.is_one_step { [0, 0] } else { lengths });
            if is_chosen && !left_out.contains(&offset) && (place == start || (place > start && !scope.is_one_step)) {
                let names = ["target", "scan_pose", "approach_pose", "pose"].map(|field| task[field].as_str());
                let poses =
                    names.into_iter().flatten().filter_map(|name| Some((name.into(), json!(registry.get(name)?))));
                let (poses, tool_after) = (poses.collect(), tool.clone());
                steps.push(ExpectedStep { place, task, tool_before, tool_after, poses, needs_next, rule, branches });
            }
        }
    }
    steps
}

/// The orchestrator's `full_json`.
pub fn expected_goal(steps: &[ExpectedStep]) -> Value {
    let poses: Map<_, _> = steps.iter().flat_map(|step| step.poses.clone()).collect();
    let tasks: Vec<_> = steps.iter().map(|step| &step.task).collect();
    json!({"start_gripper": steps[0].tool_before, "poses": poses, "tasks": tasks})
}
