//! A model can invent joint values. A queue marks the poses that a model gave, in its file too, until a person changes
//! them.

use std::sync::Arc;

use serde_json::json;

use super::Queue;

pub const UNTAUGHT_POSES: &str = "untaught_poses";

impl Queue {
    pub(super) fn set_untaught_pose(&mut self, name: String, values: Vec<f64>) {
        let marks = Arc::make_mut(&mut self.layout).entry(UNTAUGHT_POSES).or_insert(json!({}));
        marks.as_object_mut().map(|marks| marks.insert(name.clone(), json!(values)));
        self.poses.insert(name, values);
    }

    /// Whether the queue's own pose of this name still has the values that a model gave it.
    pub fn is_untaught(&self, name: &str) -> bool {
        let marked = self.layout.get(UNTAUGHT_POSES).and_then(|marks| marks.get(name)?.as_array());
        let is_same = |(marked, own): (&Vec<serde_json::Value>, &Vec<f64>)| {
            marked.iter().map(|it| it.as_f64()).eq(own.iter().copied().map(Some))
        };
        marked.zip(self.poses.get(name)).is_some_and(is_same)
    }
}
