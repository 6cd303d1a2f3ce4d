//! The checker: each fault gives its finding, on its row, and a fix mends it.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::*;

fn findings(plan: &Plan) -> String {
    list(
        plan.findings
            .iter()
            .map(|it| format!("{} {} {}", it.row.unwrap_or(0), json!(it.severity).as_str().unwrap(), it.code)),
    )
}

#[track_caller]
fn check(tool: &str, tasks: &[Value], expected: &str) {
    let plan = plan(queue(tool, tasks));
    assert_eq!(findings(&plan), expected, "{}\n{:#?}", json!(tasks), plan.findings);
    assert_eq!(plan.digest.is_none(), expected.contains("error"));
}

fn step(task_type: &str, fields: Value) -> Value {
    with(json!({"task_type": task_type}), fields)
}

fn pipette(operation: &str) -> Value {
    step("pipettor", json!({"operation": operation, "volume_pct": 0.5}))
}

fn tip(fields: Value) -> Value {
    step("pickup_tip", fields)
}

#[test]
fn faults_of_one_step() {
    let shift = |fields| with(step("moveto", json!({"direction": "up", "distance": 0.01})), fields);
    for (tool, task, expected) in [
        ("epick", json!({}), "error missing-field"),
        ("epick", json!({"task_type": 3}), "error wrong-type"),
        ("epick", step("dance", json!({})), "error unknown-type"),
        ("epick", go("nowhere"), "error unknown-pose"),
        ("epick", go(""), "error empty-move"),
        ("epick", shift(json!({"distance": 0})), "error empty-move"),
        ("epick", shift(json!({"distance": 0, "target": "home"})), "warning falls-through"),
        ("epick", shift(json!({"direction": "", "target": "home"})), "warning falls-through"),
        ("epick", shift(json!({"direction": "north"})), "error unknown-direction"),
        ("epick", shift(json!({"distance": 100})), "error out-of-range"),
        ("epick", shift(json!({"distance": "0.1"})), "error wrong-type"),
        ("epick", shift(json!({"planning_type": "fast"})), "error unknown-value"),
        ("epick", shift(json!({"speed": 1})), "warning unknown-field"),
        ("epick", shift(json!({"disabled": "yes"})), "error wrong-type"),
        ("epick", step("moveto", json!({"cartesian_target": [0.1, 0.2]})), "error wrong-length"),
        ("epick", step("moveto", json!({"cartesian_target": [300, 0, 200]})), "error out-of-range"),
        ("epick", step("end_effector", json!({"end_effector_action": "hande_open"})), "error unknown-state"),
        (
            "epick",
            step("end_effector", json!({"end_effector_action": "vacuum_off", "end_effector_type": "claw"})),
            "error unknown-tool",
        ),
        ("none", step("end_effector", json!({"end_effector_action": "vacuum_on"})), "error wrong-tool"),
        ("epick", pipette("SUCK"), "error wrong-tool"),
        ("pipettor", with(pipette("SUCK"), json!({"volume_pct": 50})), "error out-of-range"),
        ("pipettor", step("pipettor", json!({"operation": "EXPEL"})), "error missing-field"),
        ("pipettor", with(pipette("SET_LED"), json!({"led_color": {"r": 255, "g": 0, "b": 0}})), "error out-of-range"),
        ("pipettor", pick(1), "error wrong-tool"),
        ("epick", with(pick(1), json!({"tag_id": 1.5})), "error wrong-type"),
        ("epick", with(pick(1), json!({"tag_id": null})), "warning blank-field"),
        ("epick", with(pick(1), json!({"tag_id": -1})), "error out-of-range"),
        ("epick", with(pick(1), json!({"settle_time": 11})), "error out-of-range"),
        ("epick", with(pick(1), json!({"offset_distance": 0.01})), "warning not-honoured"),
        ("epick", with(pick(1), json!({"use_vision": false, "approach_pose": "home"})), "error missing-field"),
        (
            "epick",
            step("vision_moveto", json!({"tag_id": 1, "scan_positions": ["home", "away"]})),
            "error unknown-pose",
        ),
        ("epick", step("place_spincoater", json!({"release": false})), "warning not-honoured"),
        ("pipettor", step("pick_spincoater", json!({})), "error wrong-tool"),
        ("epick", tip(json!({"position": "A1"})), "error wrong-tool"),
        ("pipettor", tip(json!({"position": "I1"})), "error well-outside-rack"),
        ("pipettor", tip(json!({"row": 0, "col": 12})), "error well-outside-rack"),
        ("pipettor", tip(json!({"row": 1, "col": 4, "position": "A4"})), "error well-conflict"),
        ("pipettor", tip(json!({"row": 1})), "error missing-field"),
        ("epick", wait(-1.0), "error out-of-range"),
        ("epick", confirm(""), "error missing-field"),
        ("epick", step("repeat", json!({"tasks": [go("home")]})), "error missing-field"),
        ("epick", step("repeat", json!({"count": 3, "tasks": [go("away")]})), "error unknown-pose"),
        (
            "epick",
            step("repeat", json!({"for_each": {"a": [1], "b": [1, 2]}, "tasks": [go("home")]})),
            "error wrong-length",
        ),
    ] {
        check(tool, &[go("home"), task], &format!("2 {expected}"));
    }
}

#[test]
fn harmless_leftovers_raise_nothing() {
    let leftover_target =
        step("moveto", json!({"target": "gone", "direction": "y", "distance": 0.03, "planning_type": ""}));
    check(
        "epick",
        &[
            leftover_target,
            go("moveit_home"),
            with(go("home"), json!({"direction": "", "distance": 0.0, "frame_id": null})),
        ],
        "",
    );
    check(
        "epick",
        &[with(go("nowhere"), json!({"disabled": true})), with(place(30), json!({"comment": "held from before"}))],
        "",
    );
    check(
        "pipettor",
        &[pipette("EXPEL"), with(pipette("EJECT_TIP"), json!({"led_color": {"r": 0, "g": 1, "b": 0}}))],
        "",
    );
}

#[test]
fn the_tool_the_sample_and_the_tip_are_followed_through_the_queue() {
    let after_change = |tasks: &[Value]| [change_to_pipettor(), tasks.to_vec()].concat();
    let (safe, a1) = (go("safe_tool_exchange"), tip(json!({"position": "A1"})));
    check("claw", &[pick(1)], "0 error unknown-tool");
    check("", &[go("home")], "0 error missing-field");
    check("epick", &after_change(&[a1.clone(), pipette("SUCK")]), "");
    check("epick", &after_change(&[pick(1)]), "5 error wrong-tool");
    check("epick", &after_change(&[pipette("SUCK")]), "5 error no-tip");
    check("epick", &after_change(&[a1.clone(), a1]), "6 error already-holding, 6 error used-well");
    check("pipettor", &change_to_pipettor(), "2 error not-fitted");
    check("epick", &[safe.clone(), exchange("load", "pipettor"), safe.clone()], "2 error wrist-full");
    check(
        "epick",
        &[safe.clone(), with(exchange("dock", "epick"), json!({"dock_number": 3})), safe.clone()],
        "2 warning dock-differs",
    );
    check("epick", &[safe.clone(), wait(1.0), exchange("dock", "epick"), go("home")], "3 warning procedure");
    check("epick", &[vec![pick(1)], change_to_pipettor()].concat(), "3 error exchange-while-holding");
    check("epick", &[pick(1), pick(2)], "2 error already-holding");
    check("epick", &[place(30), place(31)], "2 error nothing-held");
    check("epick", &[step("repeat", json!({"count": 2, "tasks": [pick(1)]}))], "1 error already-holding");
}

#[test]
fn a_queues_own_pose_wins_and_is_checked() {
    let with_home = |values: Value| {
        plan(
            Queue::parse(
                &json!({"start_gripper": "epick", "poses": {"home": values, "unused": [1]}, "tasks": [go("home")]})
                    .to_string(),
            )
            .unwrap(),
        )
    };
    assert_eq!(findings(&with_home(json!([0, -90, 90, -90, -90, 0]))), "");
    assert_eq!(findings(&with_home(json!([0, -90]))), "1 error pose-length");
    let differing = with_home(json!([0, -85.8, 90, -90, -90, 0]));
    assert_has(&differing.findings[0].message, &["by 4.2° in joint 2"]);
    assert_eq!(goal(&differing)["poses"], json!({"home": [0.0, -85.8, 90.0, -90.0, -90.0, 0.0]}));
}

#[test]
fn a_fix_mends_its_finding() {
    let safe = go("safe_tool_exchange");
    let dock = || exchange("dock", "epick");
    for (tool, faulty, mended) in [
        ("epik", vec![go("hom")], vec![go("home")]),
        ("epick", vec![step("move_to", json!({"taget": "home"}))], vec![go("home")]),
        ("pipettor", vec![with(pipette("suck"), json!({"volume_pct": 50}))], vec![pipette("SUCK")]),
        (
            "epick",
            vec![step("moveto", json!({"direction": "up", "distance": 51.2}))],
            vec![step("moveto", json!({"direction": "up", "distance": 0.0512}))],
        ),
        (
            "epick",
            vec![with(dock(), json!({"dock_number": 4, "approach_pose": "home"}))],
            vec![safe.clone(), dock(), safe],
        ),
        (
            "pipettor",
            vec![tip(json!({"row": 1, "col": 4, "position": "A4"}))],
            vec![tip(json!({"row": 0, "col": 3, "position": "A4"}))],
        ),
    ] {
        let mut queue = queue(tool, &faulty);
        for _ in 0..6 {
            if let Some((_, edit)) = plan(queue.clone()).findings.into_iter().find_map(|finding| finding.fix) {
                queue.apply(edit);
            }
        }
        assert_eq!(queue.to_json()["tasks"], json!(mended));
        assert_eq!(findings(&plan(queue)), "");
    }
}

#[test]
fn nested_repeats_past_the_limit_are_refused_without_being_expanded() {
    let repeat = |count: u32, task| step("repeat", json!({"count": count, "tasks": [task]}));
    let off = with(go("home"), json!({"disabled": true}));
    check("epick", &[repeat(1000, repeat(100, go("home")))], "");
    check("epick", &[repeat(1000, repeat(100, go("home"))), go("home")], "2 error too-many-steps");
    check("epick", &[(0..20).fold(off, |inner, _| repeat(2_000_000_000, inner))], "1 error too-many-steps");
    let counted_by_name = step(
        "repeat",
        json!({"for_each": {"n": [2_000_000_000]}, "tasks": [with(repeat(1, go("home")), json!({"count": "$n"}))]}),
    );
    check("epick", &[counted_by_name], "1 error too-many-steps");
}

#[test]
fn the_demo_queues_have_no_findings() {
    let library = std::sync::Arc::new(read_library(&[repo("assets/demo/queues")]));
    assert!(library.names().count() >= 5);
    for name in library.names() {
        let mut queue = Queue::clone(library.get(name).unwrap());
        queue.values.extend((name == "anneal").then(|| ("tag".into(), json!(1))));
        let target = Target { library: library.clone(), ..demo_target() };
        assert_eq!(findings(&Plan::new(queue.into(), target, Scope::default())), "", "{name}");
    }
}

#[test]
fn a_misspelt_key_of_the_queue_is_a_warning_and_an_unrelated_one_is_not() {
    let file = json!({"start_gripper": "epick", "tasks": [go("home")], "Poses": {}, "author": "night shift"});
    assert_eq!(findings(&plan(Queue::parse(&file.to_string()).unwrap())), "0 warning unknown-field");
}
