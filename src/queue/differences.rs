//! This file says in words how one version of a queue differs from another.

use indexmap::IndexSet;
use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Queue;
use crate::{
    steps::{RawStep, STEP_LISTS},
    text,
};

/// A step without the steps that it holds.
struct FlatStep {
    /// Where it is written, as in "step 2.1".
    number: String,
    /// The lists that lead to it, such as `then`. A step that moves to another list has changed.
    within: String,
    kind: String,
    fields: RawStep,
}

impl FlatStep {
    fn key(&self) -> String {
        let mut fields = Value::from(self.fields.clone());
        fields.sort_all_objects();
        format!("{} {} {fields}", self.within, self.kind)
    }

    fn in_words(&self, what: &str) -> String {
        let fields = self.fields.iter().map(|(name, value)| format!(", {name} {}", text::in_words(value)));
        format!("Step {} {what}: {}{}.", self.number, self.kind, String::from_iter(fields))
    }
}

fn flatten<'a>(steps: impl Iterator<Item = (&'a str, &'a RawStep)>, around: [&str; 2], flat: &mut Vec<FlatStep>) {
    for ((list, step), nth) in steps.zip(1..) {
        let (number, within) = (format!("{}{nth}", around[0]), format!("{}/{list}", around[1]));
        let lists = STEP_LISTS.into_iter().filter_map(|name| Some((name, step.get(name)?.as_array()?)));
        let mut fields = step.clone();
        lists.clone().for_each(|(name, _)| _ = fields.shift_remove(name));
        let kind = fields.shift_remove("task_type").as_ref().map(text::plain).unwrap_or_default();
        flat.push(FlatStep { number: number.clone(), within: within.clone(), kind, fields });
        let inner = lists.flat_map(|(name, list)| list.iter().filter_map(move |it| Some((name, it.as_object()?))));
        flatten(Vec::from_iter(inner).into_iter(), [&format!("{number}."), &within], flat);
    }
}

/// A clause for each key whose value differs.
fn changed_values(old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<String> {
    let names = IndexSet::<&String>::from_iter(old.keys().chain(new.keys()));
    let change = |name: &String| match (old.get(name), new.get(name)) {
        (old, new) if old == new => None,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            Some(format!("{name}: {}", text::list(changed_values(old, new))))
        }
        (old, new) => {
            let [old, new] = [old, new].map(|value| text::in_words(value.unwrap_or(&Value::Null)));
            Some(format!("{name} from {old} to {new}"))
        }
    };
    names.into_iter().filter_map(change).collect()
}

impl Queue {
    /// A line for each parameter, and for each step as it is written.
    pub fn in_words(&self) -> Vec<String> {
        let parameters = self.written_parameters.as_object().into_iter().flatten();
        let mut lines =
            Vec::from_iter(parameters.map(|(name, it)| format!("Parameter {name}: {}", text::in_words(it))));
        let mut flat = Vec::new();
        flatten(self.rows.iter().map(|row| ("", &row.raw)), ["", ""], &mut flat);
        lines.extend(flat.iter().map(|step| {
            step.in_words(if step.within.ends_with("/else") { "(otherwise)" } else { "" }).replacen(" :", ":", 1)
        }));
        lines
    }

    /// A sentence for each change from this queue to `new`. A step is numbered as it is written.
    pub fn differences_to(&self, new: &Self) -> Vec<String> {
        let [old_keys, new_keys] = [self, new].map(|queue| {
            let mut keys = queue.to_json().as_object().cloned().unwrap_or_default();
            keys.retain(|key, _| ["run_name", "start_gripper", "parameters", "poses"].contains(&key.as_str()));
            keys
        });
        let mut sentences =
            Vec::from_iter(changed_values(&old_keys, &new_keys).iter().map(|change| format!("Changes {change}.")));
        let [old, new] = [self, new].map(|queue| {
            let mut flat = Vec::new();
            flatten(queue.rows.iter().map(|row| ("", &row.raw)), ["", ""], &mut flat);
            flat
        });
        let [old_keys, new_keys] = [&old, &new].map(|steps| Vec::from_iter(steps.iter().map(FlatStep::key)));
        let edits = capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys);
        for (_, removed, added) in edits.iter().map(|it| it.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal) {
            let (removed, added) = (&old[removed], &new[added]);
            let is_edit = |(old, new): (&FlatStep, &FlatStep)| old.kind == new.kind && old.within == new.within;
            if removed.len() == added.len() && removed.iter().zip(added).all(is_edit) {
                sentences.extend(removed.iter().zip(added).map(|(old, new)| {
                    let changes = text::list(changed_values(&old.fields, &new.fields));
                    format!("Step {} ({}) changes {changes}.", new.number, new.kind)
                }));
            } else {
                sentences.extend(removed.iter().map(|step| step.in_words("is removed")));
                sentences.extend(added.iter().map(|step| step.in_words("is new")));
            }
        }
        sentences
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_change_is_named_once_wherever_the_step_is_written() {
        let wait = |seconds: u32| json!({"task_type": "wait", "seconds": seconds});
        let queue = |default: u32, then: Value, otherwise: Value| {
            let parameters = json!({"time": {"type": "number", "default": default}});
            let tasks = json!([wait(9), {"task_type": "if", "then": then, "else": otherwise}]);
            Queue::parse(&json!({"parameters": parameters, "tasks": tasks}).to_string()).unwrap()
        };
        let old = queue(1, json!([wait(1)]), json!([]));
        assert_eq!(old.differences_to(&old), [""; 0]);
        assert_eq!(
            old.differences_to(&queue(2, json!([wait(5)]), json!([]))),
            ["Changes parameters: time: default from 1 to 2.", "Step 2.1 (wait) changes seconds from 1 to 5."]
        );
        assert_eq!(
            old.differences_to(&queue(1, json!([]), json!([wait(1)]))),
            ["Step 2.1 is removed: wait, seconds 1.", "Step 2.1 is new: wait, seconds 1."]
        );
    }
}
