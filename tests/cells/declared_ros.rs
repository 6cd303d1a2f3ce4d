//! The ros2_control example across real DDS.

use serde_json::{Value, json};

use crate::support::{demo_node::*, example::*, platform::Signal, process::Process, *};

fn start(fault: &[&str], changes: &[(&str, &str)], tasks: &[Value]) -> (DemoNode, Sandbox, Process) {
    let (node, sandbox) = (DemoNode::plain_arm(fault), example(changes));
    let process = node.run(&sandbox, &sandbox.queue_file("", tasks));
    (node, sandbox, process)
}

#[test]
fn a_request_is_proposed_approved_and_run_to_its_end() {
    let (node, sandbox) = (DemoNode::plain_arm(&[]), example(&[]));
    let request = "open the door, move to above_tray at 75 deg/s, gripper 30 mm, then run it";
    let mut command = sandbox.command(&["ask", request, "--run", "--ros"]);
    let mut process = Process::at_terminal(on_domain(&mut command, node.domain));
    process.answer("Approve and run?", "y");
    assert_has(&process.finish().expect(0).stdout, &["succeeded", "3 of 3"]);

    let (trajectory, grip) = (&node.events("trajectory")[0], &node.events("grip")[0]);
    assert_eq!(node.events("door")[0]["data"], true);
    assert!((trajectory["targets"]["joint_1"].as_f64().unwrap() - (-50_f64).to_radians()).abs() < 1e-12);
    assert_eq!([&trajectory["seconds"], &grip["position"], &grip["max_effort"]], [1.0, 0.8 - 0.0094 * 30.0, 20.0]);
    let steps = sandbox.run(&["history", "1", "--json"]).json()["steps"].take();
    assert_eq!(steps[1]["goal"]["calls"][0]["message"]["trajectory"]["points"][0]["time_from_start"]["sec"], 1);
    assert_eq!(steps[2]["reply"]["reached_goal"], true);
}

#[test]
fn stop_cancels_a_trajectory_mid_way() {
    let (node, _sandbox, mut process) =
        start(&[], &[], &[with(move_arm("above_tray"), json!({"speed": 1})), door("open")]);
    node.until("trajectory", 1);
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("stopped", 0, 2);
    assert!(node.events("cancelled")[0]["share"].as_f64().unwrap() < 1.0 && node.events("door").is_empty());
}

#[test]
fn stop_waits_for_a_services_reply_and_sends_nothing_after_it() {
    let (node, _sandbox, mut process) = start(&["--fault", "slow-door"], &[], &[door("open"), gripper(10.0)]);
    node.until("door", 1);
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("stopped", 1, 2);
    assert!(node.events("grip").is_empty());
}

#[test]
fn an_aborted_goal_a_false_reply_or_a_timeout_ends_the_run() {
    let impatient = [("timeout_seconds = 10", "timeout_seconds = 2"), ("timeout_seconds = 20", "timeout_seconds = 1")];
    for (fault, task, outcome, cause) in [
        ("abort", move_arm("home"), "failed", "aborted the goal: path tolerance violated"),
        ("error-code", move_arm("home"), "failed", "\"error_code\":-5"),
        ("short", move_arm("above_tray"), "failed", "joint_1 stands 5.00° from above_tray"),
        ("jammed-door", door("open"), "failed", "the door is jammed"),
        ("hang", move_arm("home"), "failed", "within its timeout"),
        ("slow-door", door("open"), "unknown", "within its timeout"),
    ] {
        let changes = if cause.contains("timeout") { &impatient[..] } else { &[] };
        let (node, _sandbox, mut process) = start(&["--fault", fault], changes, &[task, gripper(10.0)]);
        let finished = process.finish();
        finished.assert_outcome(outcome, 0, 2);
        assert_has(&finished.stderr, &[cause]);
        assert_eq!((node.events("grip").len(), node.events("cancelled").len()), (0, usize::from(fault == "hang")));
    }
}

#[test]
fn a_run_needs_only_the_servers_and_the_joints_that_its_steps_use() {
    for (fault, task, cause) in [
        ("no-joints", move_arm("home"), "joints are not live"),
        ("no-door", door("open"), "/door/set_open was not found"),
    ] {
        let (node, sandbox, mut process) = start(&["--fault", fault], &[], &[gripper(10.0), task]);
        assert_has(&process.finish().expect(1).stderr, &[cause, "Nothing was sent"]);
        assert!(node.events("grip").is_empty());
        node.run(&sandbox, &sandbox.queue_file("", &[gripper(10.0)])).finish().assert_outcome("succeeded", 1, 1);
    }
}

#[test]
fn a_server_that_dies_mid_goal_leaves_the_outcome_unknown() {
    let (mut node, _sandbox, mut process) = start(&[], &[], &[with(move_arm("above_tray"), json!({"speed": 1}))]);
    node.until("trajectory", 1);
    node.process.kill();
    let finished = process.finish();
    finished.assert_outcome("unknown", 0, 1);
    assert_has(&finished.stderr, &["follow_joint_trajectory has left"]);
}

#[test]
fn a_declaration_that_does_not_fit_its_ros_type_is_refused_at_start() {
    let domain = new_domain();
    for (from, to, cause) in [
        (
            "command.max_effort",
            "command.max_efort",
            "message.command.max_efort is no field of control_msgs/msg/GripperCommand",
        ),
        ("close = false", "close = 0", "message.data must be true or false, not 0"),
        ("{ from = \"travel_time\" }", "{ from = \"travel_time\", unit = \"s\" }", "time_from_start must be a table"),
        ("velocities = [0, 0, 0, 0, 0, 0]", "velocities = 0", "velocities must be a list"),
        ("error_code = 0", "error_code = 3000000000", "-2147483648 to 2147483647"),
        ("{ stalled = true }", "{ stall = true }", "success.stall is no field"),
        ("error_field = \"message\"", "error_field = \"reason\"", "error_field.reason is no field"),
        ("std_srvs/srv/SetBool", "oven_msgs/srv/Heat", "the package oven_msgs cannot be loaded. Source the workspace"),
    ] {
        let sandbox = example(&[(from, to)]);
        let mut command = sandbox.command(&["run", &sandbox.queue_file("", &[door("open")]), "--ros", "--yes"]);
        assert_has(&Process::start(on_domain(&mut command, domain)).finish().expect(2).stderr, &["[steps.", cause]);
    }
}

#[test]
fn a_second_source_of_a_joint_refuses_moves_and_fails_doctor_but_one_of_other_joints_does_not() {
    let (node, sandbox) = (DemoNode::plain_arm(&[]), example(&[]));
    let moves = sandbox.write("moves.json", queue("", &[with(move_arm("above_tray"), json!({"speed": 90}))]).to_text());
    let _fingers = node.stray_publisher(&["finger_joint"]);
    node.command(&sandbox, &["doctor"]).expect(0);
    node.run(&sandbox, &moves).finish().assert_outcome("succeeded", 1, 1);

    let _stray = node.stray_publisher(&["joint_1", "joint_2", "joint_3", "joint_4", "joint_5", "joint_6"]);
    assert_has(&node.command(&sandbox, &["doctor"]).expect(1).stdout, &["PROBLEM  joints: Two sources"]);
    assert_has(&node.run(&sandbox, &moves).finish().expect(1).stderr, &["Two sources", "Nothing was sent"]);
    assert_eq!(node.events("trajectory").len(), 1);
    node.run(&sandbox, &sandbox.queue_file("", &[door("open")])).finish().assert_outcome("succeeded", 1, 1);
}

#[test]
fn a_move_is_not_done_on_the_word_of_joints_that_were_read_before_it_ended() {
    let fast = |pose| with(move_arm(pose), json!({"speed": 90}));
    let (node, _sandbox, mut process) = start(&["--fault", "joints-stop"], &[], &[fast("above_tray"), fast("home")]);
    let finished = process.finish();
    finished.assert_outcome("failed", 0, 2);
    assert_has(&finished.stderr, &["not seen to arrive", "joints are not live"]);
    assert_eq!(node.events("trajectory").len(), 1);
}
