//! Steps that a cell declares for itself, up to the simulator. `declared_ros` takes them across DDS.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, operator::Operator, rig::*, *};

fn plan_in(sandbox: &Sandbox, tasks: &[Value]) -> Plan {
    Plan::new(Arc::new(queue("", tasks)), example_config(sandbox, 1.0).supervisor.target, Scope::default())
}

#[test]
fn values_are_mapped_into_fields_in_the_messages_units() {
    let sandbox = example(&[]);
    let plan = plan_in(&sandbox, &[gripper(51.2), door("close"), move_arm("home")]);
    let messages: Vec<_> = (0..3).map(|step| plan.call(step, Some(&[0.0; 6])).unwrap().message).collect();
    assert_eq!(messages[0], json!({"command": {"position": 0.8 - 0.0094 * 51.2, "max_effort": 20.0}}));
    assert_eq!(messages[1], json!({"data": false}));
    let point = &messages[2]["trajectory"]["points"][0];
    assert_eq!(point["positions"][4], std::f64::consts::FRAC_PI_2);
    assert_eq!(point["time_from_start"], json!({"sec": 4, "nanosec": 500_000_000}), "90° at a peak of 30°/s");
    assert_eq!(messages[2]["trajectory"]["joint_names"][5], "joint_6");
}

#[test]
fn the_digest_covers_the_mapping_and_not_how_a_value_is_written() {
    let digest = |changes: &[(&str, &str)], task: Value| plan_in(&example(changes), &[task]).digest.unwrap();
    let usual = digest(&[], gripper(40.0));
    assert_eq!(usual, digest(&[], json!({"force": 20, "width": 40, "task_type": "gripper"})));
    for change in [
        ("scale = -0.0094", "scale = -0.009"),
        ("offset = 0.8", "offset = 0.79"),
        ("/gripper_controller/", "/other/"),
        ("stalled = true", "stalled = false"),
    ] {
        assert_ne!(usual, digest(&[change], gripper(40.0)), "{change:?}");
    }
}

#[test]
fn steps_are_checked_against_their_declaration_and_built_in_ones_are_gone() {
    let sandbox = example(&[]);
    let cases = [
        (gripper(86.0), "out-of-range"),
        (with(gripper(40.0), json!({"forse": 5})), "unknown-field"),
        (with(gripper(40.0), json!({"width": "40"})), "wrong-type"),
        (json!({"task_type": "gripper"}), "missing-field"),
        (door("ajar"), "unknown-value"),
        (move_arm("moveit_home"), "unknown-pose"),
        (go("home"), "unknown-type"),
        (
            json!({"task_type": "repeat", "for_each": {"w": [10, 90]}, "tasks": [{"task_type": "gripper", "width": "$w"}]}),
            "out-of-range",
        ),
    ];
    for (task, code) in cases {
        let plan = plan_in(&sandbox, &[task]);
        assert_eq!((codes(&plan), plan.digest), (vec![code], None));
    }
    let schema = step_schema(&example_config(&sandbox, 1.0).supervisor.target.cell);
    let names: Vec<_> =
        schema["anyOf"].as_array().unwrap().iter().map(|it| &it["properties"]["task_type"]["enum"][0]).collect();
    assert_eq!(
        names,
        ["move_arm", "gripper", "door", "wait", "picture", "confirm", "repeat", "call", "phase", "set_up", "clean_up"]
    );
    assert_eq!(
        schema["anyOf"][1]["properties"]["width"],
        json!({"type": "number", "minimum": 0.0, "maximum": 85.0, "description": "In mm."})
    );
}

#[test]
fn a_faulty_declaration_is_named_at_start() {
    let faults = [
        ("scale = -0.0094", "unit = \"rad\"", "mm cannot be converted to rad"),
        ("scale = -0.0094", "scale = 0", "scale must not be 0"),
        ("offset = 0.8", "offset = nan", "cannot be nan"),
        ("unit = \"rad\" }", "unit = \"rad\", scale = -1 }", "only a plain number takes a scale"),
        ("\"travel_time\" }", "\"travel_time\", unit = \"s\", scale = 0.1 }", "only a plain number takes a scale"),
        ("tolerance_degrees = 0.5", "tolerance_degrees = -1", "tolerance_degrees and tolerance_mm must be"),
        ("{ from = \"force\" }", "20", "nor its effects use the parameter force"),
        ("{ from = \"arm_joints\" }", "{ from = \"joints\" }", "joints: it is no parameter"),
        (", close = false", "", "values has nothing for \"close\""),
        (", min = 0, max = 85", "", "width needs a min and a max"),
        ("default = 20", "default = 200", "default that it would refuse"),
        ("{ type = \"pose\" }", "{ type = \"pose\", default = \"\" }", "default that it would refuse"),
        ("{ from = \"pose\", unit = \"rad\" }", "{ from = \"pose\" }", "say its unit"),
        ("min = 1, max = 90", "min = 0, max = 90", "joint_target.speed"),
        ("std_srvs/srv/SetBool", "std_srvs/SetBool", "package/srv/Name"),
        ("success = { success = true }", "", "success must be a table"),
        ("timeout_seconds = 20", "timeout_seconds = nan", "at most a week"),
        ("[steps.door]", "[steps.wait]", "a built-in step has this name"),
        ("orchestrator = false", "", "set orchestrator = false"),
    ];
    for (from, to, cause) in faults {
        assert_has(&example(&[(from, to)]).run(&["tools"]).expect(2).stderr, &[cause]);
    }
    let without_cell = example(&[("cell = \"cell.yaml\"", "")]);
    std::fs::remove_file(without_cell.path("cell.yaml")).unwrap();
    assert_has(&without_cell.run(&["tools"]).expect(2).stderr, &["cell must name a cell file"]);
}

#[test]
fn the_joint_space_line_is_checked_before_approval_and_again_from_the_live_joints() {
    let sandbox = example(&[]);
    let plan = plan_in(&sandbox, &[move_arm("tray"), gripper(30.0), move_arm("oven")]);
    assert_eq!(codes(&plan), ["collision"]);
    assert_has(&plan.findings[0].to_string(), &["Step 3", "On the way", "divider"]);

    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    let run = |tasks: &[Value]| {
        rig.load("", tasks);
        rig.start();
        rig.until_run_ends().1.ending.unwrap()
    };
    assert_eq!(run(&[move_arm("tray")]).outcome, Outcome::Succeeded);
    assert_has(&run(&[move_arm("oven")]).error.unwrap(), &["would touch divider"]);
    assert_eq!(rig.goals().len(), 1);
    assert_eq!(run(&[move_arm("tray"), move_arm("oven")]).outcome, Outcome::Succeeded, "the warning was acknowledged");
}

#[test]
fn the_examples_queue_is_clean_and_runs_on_the_simulator() {
    let (sandbox, file) = (example(&[]), repo("examples/ros2_control_arm/queues/tray_to_oven.json"));
    let checked = sandbox.run(&["check", file.to_str().unwrap(), "--json"]).expect(0).json();
    assert_eq!((&checked["findings"], &checked["goal"]["calls"][0]["message"]), (&json!([]), &json!({"data": true})));
    sandbox.run(&["run", file.to_str().unwrap(), "--yes", "--json"]).assert_outcome("succeeded", 12, 12);
    assert_eq!(sandbox.run(&["history", "1", "--json"]).json()["steps"][0]["reply"], "not modelled");
}

#[test]
fn beside_an_orchestrator_a_declared_step_is_a_goal_of_its_own_even_in_a_batch() {
    let sandbox = example(&[("cell = \"cell.yaml\"", ""), ("orchestrator = false", "dispatch = 'batch'")]);
    sandbox.write_demo_cell(None);
    let file = sandbox.queue_file("epick", &[go("home"), go("rack_scan"), door("open"), door("close"), go("home")]);
    let finished = sandbox.run(&["run", &file, "--yes", "--json"]);
    finished.assert_outcome("succeeded", 5, 5);
    let sent: Vec<_> = json_lines(&finished.stdout).into_iter().filter(|line| line["event"] == "sending").collect();
    let shapes: Vec<_> =
        sent.iter().map(|line| (line["count"].as_u64().unwrap(), line["goal"]["calls"].is_array())).collect();
    assert_eq!(shapes, [(2, false), (1, true), (1, true), (1, false)]);
}

#[test]
fn a_proposal_out_of_range_is_refused_and_a_sound_one_is_worded_with_its_message() {
    let sandbox = example(&[]);
    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    let state = rig.ask("open the door, gripper 400 mm");
    assert_has(&transcript(&state), &["out-of-range", "must be 0 to 85 (mm)"]);
    assert!(rows(&state).is_empty());
    assert_has(&transcript(&rig.ask("gripper 4 cm")), &["I do not understand"]);

    let plan = rig.ask("open the door, set the gripper to 40 mm with 5 N").plan.clone();
    let [door, gripper] = [0, 1].map(|row| describe_row(row, &plan));
    assert_eq!([door.title(), gripper.title()], ["Door open", "Gripper width 40 mm"]);
    assert_has(&door.detail(), &["Stop cannot cancel it", "not modelled", "/door/set_open with data = true"]);
    assert_has(&gripper.detail(), &["force 5 N", "position = 0.424"]);
}

#[test]
fn the_palette_and_the_form_come_from_the_declaration() {
    let sandbox = example(&[]);
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.click("Add step");
    assert!(operator.can_click("Door") && !operator.has_control("Pick sample"));
    operator.click("Gripper");
    operator.types("width", "12.5");
    operator.types("force", "7");
    assert_eq!(rows(&operator.state()), [json!({"task_type": "gripper", "width": 12.5, "force": 7.0})]);
    operator.runs();
    operator.sees("Run succeeded");
}

#[test]
fn a_move_that_cannot_be_checked_or_made_safely_says_so() {
    let moves = [move_arm("above_tray"), move_arm("home")];
    for (file, from, to, expected) in [
        ("cell.yaml", "urdf_file: arm.urdf", "", &["unchecked"][..]),
        ("cell.yaml", "scene.yaml", "absent.yaml", &["unchecked"]),
        ("arm.urdf", "velocity=\"2\"", "velocity=\"0.1\"", &["too-fast"; 2]),
    ] {
        let sandbox = example(&[]);
        sandbox.write(file, std::fs::read_to_string(sandbox.path(file)).unwrap().replacen(from, to, 1));
        let plan = plan_in(&sandbox, &moves);
        assert_eq!(codes(&plan).into_iter().filter(|code| *code != "collision").collect::<Vec<_>>(), expected, "{to}");
    }
}

#[test]
fn every_pose_that_is_sent_is_held_to_the_joint_limits() {
    let via = [(
        "parameters.state =",
        "parameters.via = { type = 'pose' }\nmessage.via = { from = 'via', unit = 'rad' }\nparameters.state =",
    )];
    let sandbox = example(&via);
    sandbox.write("poses.yaml", "far: [900, 0, 60, 0, 90, 0]");
    assert_eq!(codes(&plan_in(&sandbox, &[with(door("open"), json!({"via": "far"}))])), ["joint-limit"]);
}

#[test]
fn a_move_that_would_take_for_ever_fails_without_being_sent() {
    let sandbox = example(&[]);
    sandbox.write("cell.yaml", "robot: {arm_joints: [turn]}");
    let queue = json!({"poses": {"far": [1e25]}, "tasks": [move_arm("far")]});
    let finished = sandbox.run(&["run", &sandbox.write("far.json", queue.to_string()), "--yes", "--json"]);
    finished.assert_outcome("failed", 0, 1);
    assert_has(&finished.stderr, &["more than a week"]);
}

#[test]
fn after_a_service_times_out_nothing_runs_until_it_answers() {
    let sandbox = example(&[("timeout_seconds = 20", "timeout_seconds = 0.01"), ("seconds = 3", "seconds = 600")]);
    let rig = Rig::from(example_config(&sandbox, 1.0), sandbox);
    rig.load("", &[door("open")]);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Unknown);
    assert_has(rig.start().notice.as_ref().unwrap(), &["Nothing can run", "within its timeout"]);
    let settled = rig.send(Command::Settle { tool: "none".into() });
    assert_has(settled.notice.as_ref().unwrap(), &["has not answered"]);
    assert_eq!((settled.cell.ledger.doubts.len(), rig.goals().len()), (1, 1));
}

#[test]
fn a_whole_number_stays_whole_in_another_unit() {
    let sandbox = example(&[
        ("type = \"number\", unit = \"mm\"", "type = \"integer\", unit = \"mm\""),
        ("scale = -0.0094, offset = 0.8", "unit = \"µm\", scale = 2"),
    ]);
    assert_eq!(
        plan_in(&sandbox, &[gripper(3.0)]).call(0, None).unwrap().message["command"]["position"].as_i64(),
        Some(6000)
    );
}

#[test]
fn the_operator_of_a_plain_cell_meets_no_word_of_another_kind_of_cell() {
    let sandbox = example(&[]);
    let file = sandbox.write("queue.json", json!({"tasks": [move_arm("home"), gripper(40.0)]}).to_string());
    let commands: [&[&str]; 11] = [
        &["check", &file, "--json"],
        &["preview", &file, "--json"],
        &["run", &file, "--yes", "--json"],
        &["history", "1", "--json"],
        &["history", "1", "--csv"],
        &["ask", "move_arm home", "--json"],
        &["tools", "--json"],
        &["doctor"],
        &["ledger", "settle"],
        &["ledger", "--json"],
        &["report", "--since", "1h"],
    ];
    let mut seen = Vec::from_iter(commands.map(|command| {
        let output = sandbox.run(command).expect(0);
        (command.join(" "), format!("{}{}", output.stdout, output.stderr))
    }));
    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    let step = move_arm("home").as_object().unwrap().clone();
    let state = rig.send(Command::Edit(Edit::Insert { before: None, steps: vec![step] }));
    assert!(state.plan.digest.is_some());
    seen.push(("a saved draft".into(), state.plan.queue.to_text()));
    for (what, text) in seen {
        for word in [
            "beamline",
            "beambot",
            "start_gripper",
            "detected_",
            "has_detections",
            "1 tool",
            "tool is none",
            "\"tool\":\"none",
        ] {
            assert!(!text.contains(word), "{what} has {word}: {text}");
        }
    }
}
