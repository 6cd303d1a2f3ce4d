//! A cell with types of its own across real DDS: constants, text signals, topics, feedback, namespaces and a slow clock.

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{demo_node::*, example::*, platform::Signal, process::Process, served::*, vial_cell::*, *};

#[test]
fn a_service_an_action_and_a_topic_of_types_that_the_build_lacks_are_steps() {
    let (node, sandbox) = (DemoNode::vial_devices(&["--grams", "10.25", "250"]), vial_cell(&[]));
    let is_gentle = json!({"task_type": "wait_until", "signal": "program", "equals": "gentle", "timeout": 60});
    let file = sandbox.queue_file("", &[step("weigh"), step("lamp"), shake(0.2), is_gentle, step("weigh")]);
    let finished = node.run(&sandbox, &file).finish();
    finished.assert_outcome("failed", 4, 5);
    assert_has(&finished.stderr, &["OVERLOAD"]);
    let shaken = &node.events("shake")[0];
    assert_eq!(
        json!([shaken["slot"], shaken["seconds"], shaken["mode"], node.until("lamp", 1)[0]["red"]]),
        json!([1, 0.2, 1, 0.5])
    );
    let steps = sandbox.run(&["history", "1", "--json"]).json()["steps"].take();
    assert_eq!(steps[0]["reply"], json!({"grams": 10.25, "state": 0}));
    assert_eq!(steps[0]["signals"], json!({"shaker": 0.0, "program": "gentle"}));
}

#[test]
fn feedback_a_named_interlock_and_a_depth_frame_reach_a_client() {
    let node = DemoNode::vial_devices(&[]);
    let sandbox = vial_cell(&[("orchestrator = false", "orchestrator = false\nros.image_topic = 'camera/depth'")]);
    let serving = Serving::start(sandbox, |command| node.connect(command));
    let anna = Guest::at(&serving.address("anna"));
    anna.until("the cell is ready", |state| {
        state.cell.link == LinkState::Ready && state.cell.live_reading("shaker").is_some()
    });
    anna.does(Command::WatchCamera(true));
    anna.runs_with_tool("", &[shake(600.0)], false);
    let feedback = |state: &Snapshot| state.run.as_ref()?.feedback.clone();
    assert_has(
        &feedback(&anna.until("feedback comes", |state| feedback(state).is_some())).unwrap(),
        &["phase PHASE_STEADY · seconds left "],
    );
    let state = anna.until("a frame comes", |state| state.cell.shot.is_some());
    assert_eq!(state.cell.camera_trouble, None);

    node.process.signal(Signal::SIGUSR1);
    let state = anna.until("the lid pauses the run", |state| state.live_run().unwrap().why_paused().is_some());
    assert_has(state.live_run().unwrap().why_paused().unwrap(), &["shaker", "LID_OPEN"]);
    anna.does(Command::Stop);
    assert_eq!(feedback(&anna.until("it has stopped", |state| state.live_run().is_none())), None);
}

#[test]
fn a_name_that_is_no_constant_is_refused_with_those_that_are() {
    let domain = new_domain();
    for (from, to, names) in [
        ("LINEAR", "LINAER", "ORBITAL, LINEAR"),
        ("STABLE", "STEADY", "STABLE, UNSTABLE"),
        ("IDLE", "IDEL", "IDLE, SHAKING"),
    ] {
        let sandbox = vial_cell(&[(from, to)]);
        let mut command = sandbox.command(&["run", &sandbox.queue_file("", &[step("weigh")]), "--ros", "--yes"]);
        assert_has(&Process::start(on_domain(&mut command, domain)).finish().expect(2).stderr, &[to, names]);
    }
}

#[test]
fn a_reload_that_does_not_fit_the_types_keeps_the_link_and_one_that_fits_makes_a_new_one() {
    let node = DemoNode::vial_devices(&[]);
    let serving = Serving::start(vial_cell(&[]), |command| node.connect(command));
    let anna = Guest::at(&serving.address("anna"));
    let reload = || anna.client.ask::<std::path::PathBuf>(Command::ChangeProject(ProjectChange::Reload));
    let is_ready =
        |state: &Snapshot| state.readiness.against_any_run.is_none() && state.readiness.against_steps.is_empty();
    anna.until("the cell is ready", is_ready);
    serving.sandbox.edit("cellpilot.toml", "slot = 1", "slot = 300");
    assert_has(&reload().unwrap_err().to_string(), &["[steps.shake]", "0 to 255"]);
    assert!(is_ready(&anna.until("it settles", |_| true)));
    serving.sandbox.edit("cellpilot.toml", "slot = 300", "slot = 3");
    reload().unwrap();
    anna.until("the cell is ready again", is_ready);
    anna.runs_with_tool("", &[shake(0.1)], false);
    assert_eq!(node.until("shake", 1)[0]["slot"], 3);
}

#[test]
fn ros_arguments_give_a_namespace_and_remap_names() {
    let (node, sandbox) = (DemoNode::vial_devices(&["--namespace", "cell_2"]), vial_cell(&[("shaker/run", "mixer")]));
    let file = sandbox.queue_file("", &[step("weigh"), shake(0.1)]);
    let run = |ros_arguments: &[&str]| {
        let mut command = sandbox.command(&["run", &file, "--yes", "--json"]);
        Process::start(node.connect(&mut command).args(ros_arguments)).finish()
    };
    assert_has(&run(&[]).expect(1).stderr, &["was not found"]);
    assert_has(&run(&["--ros-args", "-r", "no rule"]).expect(2).stderr, &["ROS"]);
    // This is the command line that launch_ros makes for a node with a name, a namespace and a remapping.
    run(&["--ros-args", "-r", "__node:=console", "-r", "__ns:=/cell_2", "-r", "mixer:=shaker/run"]).assert_outcome(
        "succeeded",
        2,
        2,
    );
    assert_has(&sandbox.run(&["history", "1", "--json"]).stdout, &["__ns:=/cell_2"]);
}

#[test]
fn a_timeout_goes_by_the_clock_of_a_slow_simulator() {
    let (node, sandbox) = (DemoNode::vial_devices(&["--clock-rate", "0.2"]), vial_cell(&[("= 700", "= 3")]));
    // The first shake takes 5 s of this computer's time.
    let finished = node.run(&sandbox, &sandbox.queue_file("", &[shake(1.0), shake(60.0)])).finish();
    finished.assert_outcome("failed", 1, 2);
    assert_has(&finished.stderr, &["within its timeout"]);
}

#[test]
fn a_trajectory_can_begin_at_the_live_joints_and_never_carries_this_computers_time() {
    let first = "header.stamp = { from = 'now' }\n[[steps.move_arm.message.trajectory.points]]\npositions = { from = 'live_joints' }\n[[steps";
    let (node, sandbox) = (DemoNode::plain_arm(&[]), example(&[("[[steps", first)]));
    let file = sandbox.queue_file("", &[with(move_arm("above_tray"), json!({"speed": 90}))]);
    node.run(&sandbox, &file).finish().assert_outcome("succeeded", 1, 1);
    let trajectory = &node.events("trajectory")[0];
    let degrees =
        trajectory["first"].as_array().unwrap().iter().map(|angle| angle.as_f64().unwrap().to_degrees().round());
    assert_eq!((Vec::from_iter(degrees), &trajectory["stamp"]), (vec![0.0, 0.0, 60.0, 0.0, 90.0, 0.0], &json!(0)));
}
