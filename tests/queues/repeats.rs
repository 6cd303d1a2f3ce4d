//! What `for_each` puts in place of its placeholders.

use cellpilot::internals::*;
use serde_json::{Map, Value, json};

use crate::support::*;

fn for_each(lists: Value, tasks: &[Value]) -> Value {
    json!({"task_type": "repeat", "for_each": lists, "tasks": tasks})
}

fn look(tag: &str) -> Value {
    json!({"task_type": "vision_moveto", "tag_id": tag})
}

fn codes(step: Value) -> Vec<String> {
    plan(queue("epick", &[step])).findings.iter().map(|finding| finding.code.to_string()).collect()
}

#[test]
fn a_name_means_the_nearest_list() {
    let inner = for_each(json!({"tag": [5, "$tag"]}), &[look("$tag")]);
    let plan = plan(queue("epick", &[for_each(json!({"tag": [1, 2]}), &[inner, look("$tag")])]));
    let tags: Vec<Value> = goal(&plan)["tasks"].as_array().unwrap().iter().map(|task| task["tag_id"].clone()).collect();
    assert_eq!((json!(tags), plan.findings.len()), (json!([5, 1, 1, 5, 2, 2]), 0));
}

#[test]
fn a_list_and_a_placeholder_each_need_the_other() {
    assert_eq!(codes(for_each(json!({"tag": [1, 2]}), &[go("home")])), ["unused-list"]);
    let stray = json!({"task_type": "moveto", "cartesian_target": [0.3, 0.1, 0.3], "frame_id": "$frame"});
    assert_eq!(codes(for_each(json!({"tag": [1]}), &[look("$tag"), stray])), ["unknown-list", "unchecked"]);
}

#[test]
fn few_steps_cannot_expand_to_endless_data() {
    let chained: Map<_, _> = (0..12).map(|n| (format!("v{n}"), json!([vec![format!("$v{}", n + 1); 10]]))).collect();
    assert!(codes(for_each(json!(chained), &[look("$v0")])).contains(&"wrong-type".into()));

    let nested = (0..12).rev().fold(look("$v11"), |body, n| {
        let value = if n == 0 { json!(1) } else { json!(vec![format!("$v{}", n - 1); 10]) };
        for_each(json!({format!("v{n}"): [value]}), &[body])
    });
    assert_eq!(codes(nested), ["too-many-steps"]);

    let idle = json!({"task_type": "repeat", "count": 1, "disabled": true, "tasks": vec![go("home"); 300]});
    assert_eq!(codes(for_each(json!({"tag": vec![1; 90_000]}), &[idle])), ["too-many-steps"]);
}

#[test]
fn a_start_within_a_repeat_does_not_outlive_a_change_to_it() {
    let before = plan(queue("epick", &[for_each(json!({"tag": [1, 2, 3]}), &[look("$tag")])]));
    let mut changed = Queue::clone(&before.queue);
    let fields = vec![("for_each".into(), json!({"tag": [0, 1, 2, 3]}))];
    changed.apply(Edit::SetFields { rows: [changed.rows[0].id].into(), fields });
    let after = Plan::new(changed.into(), before.target.clone(), before.scope_from(2).unwrap());
    assert_eq!((&*after.findings[0].code, after.digest), ("scope-gone", None));
}

#[test]
fn a_whole_number_reads_the_same_in_a_message_when_it_is_saved_with_a_point() {
    let repeat = json!({"task_type": "repeat", "for_each": {"tag": [1, 1.0, 1.5]}, "tasks": [confirm("Tag $tag?")]});
    let plan = plan(queue("epick", &[repeat]));
    let messages: Vec<_> = plan.steps.iter().map(|step| step.task.values()["message"].clone()).collect();
    assert_eq!(messages, ["Tag 1?", "Tag 1?", "Tag 1.5?"]);
}
