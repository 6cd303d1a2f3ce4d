//! A row says what the cell's server really does with each field, and a value that it ignores is a finding.

use cellpilot::internals::{describe_step, step_schema};
use serde_json::{Value, json};

use crate::support::*;

fn step(task_type: &str, fields: Value) -> Value {
    with(json!({"task_type": task_type}), fields)
}

fn review(sandbox: &Sandbox, tool: &str, tasks: &[Value]) -> String {
    sandbox.run(&["check", &sandbox.queue_file(tool, tasks)]).stdout.split("Goal:").next().unwrap().to_owned()
}

fn relative(planner: &str) -> Value {
    step("moveto", json!({"direction": "forward", "distance": 0.3, "planning_type": planner}))
}

#[test]
fn each_value_that_the_server_ignores_is_a_finding_and_is_not_shown_as_if_it_counted() {
    let sandbox = Sandbox::new();
    let at_tag = |kind, fields| step(kind, with(json!({"tag_id": 0}), fields));
    let (look, task) = (|fields| at_tag("vision_moveto", fields), |fields| at_tag("vision_task", fields));
    let fixed = json!({"use_vision": false, "approach_pose": "home", "target_pose": "home"});
    for (tool, task, ignored) in [
        ("epick", with(pick(1), json!({"detection_type": "sample_roi"})), "detection_type"),
        ("epick", with(place(30), json!({"detection_type": "sample_roi"})), "detection_type"),
        ("epick", look(json!({"detection_type": "marker", "detector": "sample_roi"})), "detection_type"),
        ("epick", task(json!({"detection_type": "sample_roi", "detector": "marker"})), "detection_type"),
        ("epick", look(json!({"offset_direction": "up", "offset_distance": -0.017})), "offset_distance"),
        ("epick", look(json!({"offset_direction": "up", "offset_distance": 0})), "offset_direction"),
        ("epick", look(json!({"offset_distance": 0.017})), "offset_distance"),
        ("epick", look(json!({"marker_dictionary": "aruco5x5_100"})), "marker_dictionary"),
        ("epick", look(json!({"sample_index": 17})), "sample_index"),
        ("epick", look(json!({"strategy": "center"})), "strategy"),
        ("epick", look(json!({"edge_inset_mm": 17})), "edge_inset_mm"),
        ("epick", look(json!({"detector": "sample_roi", "scan_positions": ["home"]})), "scan_positions"),
        ("epick", step("place_spincoater", json!({"forward_distance": -0.017})), "forward_distance"),
        ("epick", step("pick_spincoater", json!({"release": true})), "release"),
        ("epick", task(json!({"forward_distance": 0.017})), "forward_distance"),
        ("epick", task(json!({"pre_open": true})), "pre_open"),
        ("epick", task(json!({"goal_computer": "j6_snap", "target_pose": "home", "z_offset": 0.017})), "z_offset"),
        ("epick", task(json!({"detector": "spincoater_pocket", "tag_id": 17})), "tag_id"),
        ("epick", with(pick(1), json!({"target_pose": "tip_waste"})), "target_pose"),
        ("epick", with(step("pick_sample", fixed), json!({"z_offset": 0.017})), "z_offset"),
        ("epick", with(go("home"), json!({"frame_id": "flange"})), "frame_id"),
        ("epick", with(go("home"), json!({"cartesian_target": [0.4, 0, 0.4, 180, 0, 0]})), "target"),
        ("epick", with(relative("pilz"), json!({"cartesian_target": [0.017, 0, 0.4]})), "cartesian_target"),
        ("pipettor", step("pipettor", json!({"operation": "EJECT_TIP", "volume_pct": 0.17})), "volume_pct"),
        ("pipettor", step("pickup_vial", json!({"position": "A1", "volume_pct": 0.17})), "volume_pct"),
        ("epick", step("vision_scan", json!({"scan_positions": ["home"]})), "No later step uses what this scan sees"),
    ] {
        let findings = sandbox.findings(&sandbox.queue_file(tool, std::slice::from_ref(&task)));
        let is_found =
            matches!(&findings[..], [(code, message)] if code == "not-honoured" && message.contains(ignored));
        assert!(is_found, "{task}: {findings:?}");
        let review = review(&sandbox, tool, &[task]);
        let (_, rows) = review.split("warning[").next().unwrap().split_once('\n').unwrap();
        assert!(!rows.contains("17 mm") && !rows.contains("17%") && !rows.contains("tag 17"), "{rows}");
    }
}

#[test]
fn a_value_that_counts_or_that_asks_for_what_happens_anyway_is_no_finding() {
    let sandbox = Sandbox::new();
    let by_outline = json!({"detector": "sample_roi", "strategy": "center", "edge_inset_mm": 2});
    let tasks = [
        with(pick(1), by_outline),
        with(place(30), json!({"detection_type": "marker", "offset_distance": 0, "z_offset": 0})),
        step("vision_task", json!({"tag_id": 1, "detection_type": "sample_roi", "strategy": "center"})),
        with(go("home"), json!({"planning_type": "auto", "frame_id": "base_link"})),
    ];
    assert_eq!(sandbox.findings(&sandbox.queue_file("epick", &tasks)), []);
    assert_has(&review(&sandbox, "epick", &tasks), &["detector sample_roi", "edge inset 2 mm"]);
}

#[test]
fn the_detector_is_offered_in_place_of_the_detection_type() {
    let mut queue = queue("epick", &[with(pick(1), json!({"detection_type": "sample_roi"}))]);
    queue.apply(plan(queue.clone()).findings[0].fix.clone().unwrap().1);
    assert_eq!(queue.to_json()["tasks"], json!([with(pick(1), json!({"detector": "sample_roi"}))]));

    let schema = step_schema(&demo_target().cell);
    let is_pick = |kind: &&Value| kind["properties"]["task_type"]["enum"][0] == "pick_sample";
    let fields = &schema["anyOf"].as_array().unwrap().iter().find(is_pick).unwrap()["properties"];
    assert!(fields["detector"].is_object() && fields["detection_type"].is_null() && fields["sample_index"].is_null());
    assert_has(fields["z_offset"]["description"].as_str().unwrap(), &["height in base_link", "0 or left out"]);
}

#[test]
fn a_title_names_no_tag_that_the_detector_does_not_go_by() {
    for kind in ["pick_sample", "place_sample", "vision_moveto", "vision_task"] {
        let title = |detector: &str| {
            let task = json!({"task_type": kind, "tag_id": 1, "detector": detector});
            describe_step(0, &plan(queue("epick", &[task]))).title()
        };
        assert!(title("marker").contains("tag 1") && !title("spincoater_sample").contains("tag"), "{kind}");
    }
}

#[test]
fn z_offset_is_a_height_and_zero_is_the_tools_default() {
    let sandbox = Sandbox::new();
    for (fields, expected) in [
        (json!({"z_offset": 0.005}), "5 mm higher in base_link"),
        (json!({"z_offset": -0.005}), "5 mm lower in base_link"),
        (json!({"z_offset": 0}), "2 mm lower in base_link, the tool's default"),
        (json!({}), "2 mm lower in base_link, the tool's default"),
    ] {
        assert_has(&review(&sandbox, "epick", &[with(pick(1), fields)]), &[expected]);
    }
}

#[test]
fn a_vision_pick_or_place_without_a_scan_pose_is_warned_of() {
    let sandbox = Sandbox::new();
    let tasks = [step("pick_sample", json!({"tag_id": 1})), step("place_sample", json!({"tag_id": 30}))];
    let findings = sandbox.findings(&sandbox.queue_file("epick", &tasks));
    assert_eq!([&findings[0].0, &findings[1].0], ["no-scan-pose"; 2]);
    assert_has(&findings[0].1, &["does not open the tool first", "does not retreat"]);
}

#[test]
fn a_relative_move_is_drawn_and_checked_as_a_line_only_where_it_must_be_one() {
    let sandbox = Sandbox::new();
    for (planner, words, is_straight) in [
        ("pilz", "Pilz straight line", true),
        ("cartesian", "which may stop up to 10% short", true),
        ("pilz_ptp", "along a curve", false),
        ("joint", "may be a curve", false),
        ("", "may be a curve", false),
    ] {
        let tasks = [go("rack_scan"), relative(planner)];
        let review = review(&sandbox, "epick", &tasks);
        assert_has(&review, &[words, if is_straight { "On the way" } else { "At the target" }]);
        assert_eq!(plan(queue("epick", &tasks)).steps[1].preview.is_straight, is_straight);
    }
}

#[test]
fn poses_that_look_like_radians_and_angles_past_a_turn_are_findings() {
    let sandbox = Sandbox::with_settings("cell = 'cell.yaml'");
    sandbox.write("cell.yaml", "robot: {arm_joints: [a, b]}\ngrippers: {none: }\nposes_file: poses.yaml");
    let file = sandbox.queue_file("none", &[go("one")]);
    for (poses, expected) in [
        ("one: [0, -1.57]\ntwo: [6.28, 0]", &["radians"][..]),
        ("one: [0, -1.57]\ntwo: [6.3, 0]", &[]),
        ("one: [0, -1.57]", &[]),
        ("one: [0, 0]\ntwo: [0, 0]", &[]),
    ] {
        sandbox.write("poses.yaml", poses);
        assert_eq!(sandbox.codes(&file), expected, "{poses}");
        assert_eq!(sandbox.run(&["doctor"]).stdout.contains("radians"), !expected.is_empty());
    }
    let turned = step("moveto", json!({"cartesian_target": [0.3, 0, 0.3, 180, 0, 1800]}));
    assert_eq!(sandbox.codes(&sandbox.queue_file("none", &[turned])), ["out-of-range"]);
}

#[test]
fn a_racks_moves_reach_the_robot_as_one_goal_and_the_row_says_so() {
    let tasks = [
        step("pickup_tip", json!({"position": "B2"})),
        step("pickup_vial", json!({"position": "A1", "pipettor_operation": "SUCK"})),
    ];
    let expected = ["steps 1.3 to 1.6 are one goal: Stop holds only after them", "before or after the pipetting"];
    assert_has(&review(&Sandbox::new(), "pipettor", &tasks), &expected);

    let rig = rig::Rig::new(Sandbox::new());
    let state = rig.load("epick", &[change_to_pipettor(), tasks.to_vec()].concat());
    assert_has(&cellpilot::internals::describe_row(4, &state.plan).detail(), &["Stop holds only after them"]);
    rig.start();
    rig.until_run_ends();
    let sizes: Vec<_> = rig.goals()[4..].iter().map(|goal| goal["tasks"].as_array().unwrap().len()).collect();
    assert_eq!(sizes, [1, 1, 4, 1, 1, 5]);
}
