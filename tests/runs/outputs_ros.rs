//! Outputs and checks across real DDS.

use serde_json::json;

use crate::support::{demo_node::*, process::Process, vial_cell::*, *};

#[test]
fn outputs_come_from_the_reply_and_checks_know_constants_and_signals() {
    let node = DemoNode::vial_devices(&["--grams", "250", "10.25"]);
    let sandbox = vial_cell(&[WITH_OUTPUTS, ("error_field", "safe_to_retry = true\nerror_field")]);
    let tasks = [
        on_failure(step("weigh"), 1, "halt"),
        check("state", "equals", "STABLE"),
        check("shaker", "equals", "IDLE"),
        check("mass", "at_most", 10),
        shake(0.1),
    ];
    let finished = node.run(&sandbox, &sandbox.queue_file("", &tasks)).finish();
    finished.assert_outcome("failed", 3, 5);
    assert_has(&finished.stderr, &["OVERLOAD", "mass is 10.25 g, not 10 g or below"]);
    assert_eq!(json_lines(&finished.stdout).pop().unwrap()["outputs"], json!({"mass": 10.25, "state": "STABLE"}));
    assert_eq!((node.events("weigh").len(), node.events("shake").len()), (2, 0));
}

#[test]
fn a_check_of_a_signal_that_nobody_publishes_halts() {
    let node = DemoNode::vial_devices(&[]);
    let silent = "[signals.heat]\ntopic = 'heat'\ntype = 'std_msgs/msg/Float64'\nstale_seconds = 1\n[signals.program]";
    let sandbox = vial_cell(&[("[signals.program]", silent)]);
    let finished = node.run(&sandbox, &sandbox.queue_file("", &[check("heat", "at_most", 50), shake(0.1)])).finish();
    finished.assert_outcome("failed", 0, 2);
    assert_has(&finished.stderr, &["no value of heat"]);
}

#[test]
fn an_output_of_a_field_that_the_reply_lacks_is_refused_at_the_start() {
    let sandbox = vial_cell(&[WITH_OUTPUTS, ("'grams'", "'gram'")]);
    let mut command = sandbox.command(&["run", &sandbox.queue_file("", &[step("weigh")]), "--ros", "--yes"]);
    assert_has(&Process::start(on_domain(&mut command, new_domain())).finish().expect(2).stderr, &["gram", "grams"]);
}

#[test]
fn a_picture_comes_from_a_camera_that_streams_or_one_that_must_be_asked() {
    for options in [&["--tool", "epick"][..], &["--tool", "epick", "--camera-rate", "10"]] {
        let (node, sandbox) = (DemoNode::start(options), Sandbox::new());
        node.run(&sandbox, &sandbox.queue_file("epick", &[go("home"), step("picture")])).finish().assert_outcome(
            "succeeded",
            2,
            2,
        );
        assert_eq!(cellpilot::internals::History::open(&sandbox.home()).unwrap().image(1, 2).unwrap().width, 640);
    }
}
