//! From a queue's file to its goal, its digest and its wording.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn saving_loses_nothing() {
    let text = r#"{"site_note":{"µ":[1,null]},"tasks":[{"zzz":1,"task_type":"moveto","distance":0.30000000000000004},{"task_type":"new"}],"start_gripper":"epick","poses":{}}"#;
    assert_eq!(Queue::parse(text).unwrap().to_json().to_string(), text);
}

/// A long file is read on several cores, by another path than a short one.
#[test]
fn a_long_file_keeps_its_order_and_names_the_line_of_a_fault() {
    let steps: Vec<_> = (0..10_000).map(|tag| pick(tag).to_string()).collect();
    let file =
        |steps: &[String]| format!(r#"{{"z":{{"µ":1}},"tasks":[{}],"start_gripper":"epick"}}"#, steps.join(",\n"));
    let queue = Queue::parse(&file(&steps)).unwrap();
    assert_eq!(queue.to_json().to_string(), file(&steps).replace('\n', ""));
    assert!(queue.rows.is_sorted_by(|one, next| one.id < next.id));
    let faults = [
        ("7", &["tasks[9000]", "line 9001"][..]),
        (r#"{"tag_id": 1, "tag\u005fid": 2}"#, &["duplicate key \"tag_id\"", "line 9001"]),
    ];
    for (step, words) in faults {
        let mut steps = steps.clone();
        steps[9000] = step.into();
        assert_has(&Queue::parse(&file(&steps)).unwrap_err().to_string(), words);
    }
}

#[test]
fn a_goal_holds_the_poses_it_uses_and_nothing_meant_for_the_operator() {
    let tasks = [json!({"task_type": "pick_spincoater", "comment": "gently", "extra": [1]}), go("moveit_home")];
    let expected = json!({
        "start_gripper": "epick",
        "poses": {"spincoater_place": [-72.0, -72.0, 96.0, -114.0, -90.0, -72.0], "spincoater_scan": [-72.0, -80.0, 82.0, -92.0, -90.0, -72.0]},
        "tasks": [{"task_type": "pick_spincoater", "extra": [1]}, go("moveit_home")],
    });
    assert_eq!(goal(&plan(queue("epick", &tasks))), expected);
}

#[test]
fn a_rack_macro_expands_to_moves_with_the_pipetting_before_the_retreat() {
    let plan =
        plan(queue("pipettor", &[json!({"task_type": "pickup_vial", "position": "b3", "pipettor_operation": "SUCK"})]));
    let titles: Vec<_> = (0..plan.steps.len()).map(|step| describe_step(step, &plan).title()).collect();
    let expected = "Move to vial_rack_scan, Find and move to tag 41, Move 85 mm right, Move 45 mm down, Move 55 mm forward, Draw up 50% of the stroke, Move 55 mm backward";
    assert_eq!(list(titles), expected);
}

#[test]
fn a_repeat_expands_with_its_values() {
    let body = [
        with(pick(0), json!({"tag_id": "$tag"})),
        confirm("Is $tag ($tags) dry?"),
        with(place(30), json!({"tag_id": "$to"})),
    ];
    let inner = json!({"task_type": "repeat", "for_each": {"tag": [1, 2], "to": [30, 31]}, "tasks": body});
    let round = [
        pick(1),
        confirm("Is 1 ($tags) dry?"),
        place(30),
        pick(2),
        confirm("Is 2 ($tags) dry?"),
        with(place(30), json!({"tag_id": 31})),
    ];
    let plan = plan(queue("epick", &[json!({"task_type": "repeat", "count": 2, "tasks": [inner]})]));
    assert_eq!(goal(&plan)["tasks"], json!([round.clone(), round].concat()));
}

#[test]
fn the_digest_covers_what_is_sent_and_where_and_nothing_else() {
    let base = json!({"task_type": "vision_moveto", "tag_id": 3, "timeout": 10.0, "scan_positions": ["home"]});
    let digest = |tool: &str, task: &Value, change: &dyn Fn(&mut Target)| {
        let mut target = demo_target();
        change(&mut target);
        Plan::new(Arc::new(queue(tool, std::slice::from_ref(task))), target, Scope::default())
            .digest
            .unwrap()
            .to_string()
    };
    let respelt =
        json!({"scan_positions": ["home"], "timeout": 10, "tag_id": 3.0, "task_type": "vision_moveto", "comment": "x"});
    assert_eq!(digest("epick", &base, &|_| {}), digest("epick", &respelt, &|_| {}));
    let digests = [
        digest("epick", &base, &|_| {}),
        digest("none", &base, &|_| {}),
        digest("epick", &with(base.clone(), json!({"tag_id": 4})), &|_| {}),
        digest("epick", &with(base.clone(), json!({"unknown": 4})), &|_| {}),
        digest("epick", &base, &|target| {
            target.link = Link::Ros { domain: "0".into(), action: "a".into(), arguments: Vec::new() }
        }),
        digest("epick", &base, &|target| {
            target.link = Link::Ros { domain: "1".into(), action: "a".into(), arguments: Vec::new() }
        }),
        digest("epick", &base, &|target| target.dispatch = Dispatch::Batch),
        digest("epick", &base, &|target| Arc::make_mut(&mut target.cell).name = "other".into()),
        digest("epick", &base, &|target| Arc::make_mut(&mut target.cell).poses["home"][0] = 1e-9),
    ];
    assert_eq!(digests.iter().collect::<std::collections::HashSet<_>>().len(), digests.len());
}

#[test]
fn rows_say_what_the_cell_will_do() {
    for (task, expected) in [
        (
            json!({"task_type": "moveto", "target": "home", "direction": "y", "distance": 0.0512}),
            "Move 51.2 mm right | the cell picks the planner, so it may be a curve · flange frame",
        ),
        (
            json!({"task_type": "moveto", "direction": "up", "distance": -0.01, "planning_type": "cartesian"}),
            "Move 10 mm down | straight line, which may stop up to 10% short · flange frame",
        ),
        (
            json!({"task_type": "moveto", "cartesian_target": [0.3, 0, 0.25], "planning_type": "pilz"}),
            "Move tip to x 300 mm, y 0 mm, z 250 mm | Pilz straight line · roll 180°, pitch 0°, yaw as it is, in base_link",
        ),
        (
            json!({"task_type": "place_sample", "tag_id": 30, "z_offset": -0.001, "lid": true}),
            "Place sample at hotplate (tag 30) | looks from where the arm is, and does not retreat · 1 mm lower in base_link · lid true",
        ),
    ] {
        let plan = plan(queue("epick", &[task]));
        let wording = describe_row(0, &plan);
        assert_eq!(format!("{} | {}", wording.title(), wording.detail()), expected);
    }
}

fn two_values(field: &Field) -> Option<[Value; 2]> {
    Some(match &field.kind {
        FieldKind::Text | FieldKind::ToolState => [json!("one"), json!("two")],
        FieldKind::Flag => [json!(true), json!(false)],
        FieldKind::Choice(choices) => [json!(choices[0]), json!(choices[1])],
        FieldKind::Integer { .. } => [json!(1), json!(2)],
        FieldKind::Number { .. } if field.name == "limit" => [json!(0.01), json!(0.0100001)],
        FieldKind::Number { .. } => [json!(0.25), json!(0.2500001)],
        FieldKind::Pose => [json!("home"), json!("rack_scan")],
        FieldKind::Place => [json!("hotplate"), json!("tag 3")],
        FieldKind::Poses => [json!(["home"]), json!(["rack_scan"])],
        FieldKind::Tool => [json!("epick"), json!("pipettor")],
        FieldKind::Cartesian => [json!([0, 0, 1, 0, 0, 5]), json!([0, 0, 1, 0, 0, 6])],
        FieldKind::Colour => [json!({"r": 0, "g": 0, "b": 0}), json!({"r": 0, "g": 0, "b": 1})],
        FieldKind::Object => [json!({"a": 1}), json!({"a": 2})],
        FieldKind::Protocol | FieldKind::Output | FieldKind::Signal | FieldKind::EarlierStep => {
            [json!("one"), json!("two")]
        }
        FieldKind::Arguments | FieldKind::Well { .. } | FieldKind::Values | FieldKind::Steps | FieldKind::Test => {
            return None;
        }
    })
}

#[test]
fn changing_any_field_that_is_sent_changes_the_row_or_is_a_finding() {
    let mut compared = 0;
    for kind in step_kinds(&demo_target().cell).iter().filter(|kind| {
        !["repeat", "if", "phase", "set_up", "clean_up", "call", "pickup_tip", "pickup_vial"]
            .contains(&kind.name.as_str())
    }) {
        let required = kind
            .fields
            .iter()
            .filter(|field| field.required)
            .map(|field| (field.name.clone(), two_values(field).unwrap()[0].clone()));
        let base = with(json!({"task_type": kind.name}), Value::Object(required.collect()));
        for field in &kind.fields {
            let makes_it_count = match (kind.name.as_str(), field.name.as_str()) {
                ("moveto", "direction" | "distance") => json!({"direction": "up", "distance": 0.1}),
                ("moveto", "frame_id") => json!({"cartesian_target": [0, 0, 1]}),
                ("moveto", "cartesian_target") => json!({}),
                ("moveto", _) => json!({"target": "home"}),
                ("transfer", "to") => json!({"from": "tag 4"}),
                ("check", "value") => json!({"at_most": 1}),
                ("pipettor", "led_color") => json!({"operation": "SET_LED"}),
                ("pipettor", _) => json!({"volume_pct": 0.5}),
                ("pick_sample" | "place_sample", name) => {
                    json!({"approach_pose": "home", "target_pose": "home", "use_vision": !["approach_pose", "target_pose"].contains(&name)})
                }
                _ => json!({}),
            };
            let [one, two] = two_values(field).unwrap().map(|value| {
                let plan = plan(queue(
                    "epick",
                    &[with(with(base.clone(), makes_it_count.clone()), json!({&field.name: value}))],
                ));
                assert!(!plan.steps[0].is_broken(), "{:?}", plan.findings);
                let says_ignored = |it: &Finding| it.code == "not-honoured" && it.message.contains(&field.name);
                (describe_row(0, &plan), plan.findings.iter().any(says_ignored))
            });
            assert!(one.0 != two.0 || one.1 || two.1, "{}.{} is neither shown nor a finding", kind.name, field.name);
            compared += 1;
        }
    }
    assert!(compared > 90);
}

#[test]
fn a_blank_that_the_cell_would_misread_is_not_sent() {
    let blanks = with(pick(1), json!({"use_vision": "", "z_offset": null, "extra": ""}));
    let usual = json!({"task_type": "moveto", "direction": "up", "distance": 0.1, "planning_type": "", "target": ""});
    let tasks = [blanks, with(usual.clone(), json!({"frame_id": ""}))];
    assert_eq!(goal(&plan(queue("epick", &tasks)))["tasks"], json!([pick(1), usual]));
}
