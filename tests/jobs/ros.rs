//! Jobs and signals across DDS, against the rclpy demo cell.

use serde_json::{Value, json};

use super::cli::demo_project;
use crate::support::{demo_node::DemoNode, *};

#[test]
fn a_workbook_of_24_samples_runs_with_one_skipped_and_the_node_gets_exactly_the_approved_goals() {
    let (node, (sandbox, protocol)) = (DemoNode::start(&["--missing-tag", "7"]), demo_project(""));
    let sheet = repo("tests/fixtures/sheets/night.xlsx");
    let finished = node.command(&sandbox, &["run", &protocol, "--sheet", sheet.to_str().unwrap(), "--yes", "--json"]);
    let result = json_lines(&finished.expect(1).stdout).pop().unwrap();
    assert_eq!((&result["outcome"], &result["completed"]), (&json!("skipped"), &json!(23 * 5)));

    let from_hotplate = pick(30);
    let job = |tag| {
        if tag == 7 { vec![pick(7); 3] } else { vec![pick(tag), place(30), from_hotplate.clone(), put_back(tag)] }
    };
    let expected: Vec<Value> = (1..=24).flat_map(job).map(|step| json!([step])).collect();
    assert_eq!(Vec::from_iter(node.goals().iter().map(|goal| goal["tasks"].clone())), expected);
}

#[test]
fn a_job_follows_a_tool_change_that_the_cell_reports_late() {
    let (node, sandbox) = (DemoNode::start(&["--tool-delay", "0.3", "--tool-gap", "0"]), Sandbox::new());
    let tasks = [exchange("dock", "epick"), json!({"task_type": "wait", "seconds": "$tag"}), exchange("load", "epick")];
    let (protocol, sheet) =
        (sandbox.write("swap.json", tag_protocol(&tasks).to_text()), sandbox.write("two.csv", "tag\n0\n0"));
    node.command(&sandbox, &["run", &protocol, "--sheet", &sheet, "--yes"]).expect(0);
    assert_eq!(node.goals().len(), 4);
}

#[test]
fn a_wait_ends_on_the_published_value_and_never_on_a_stale_one() {
    let sandbox = Sandbox::with_settings(HOTPLATE);
    let node = DemoNode::start(&["--hotplate-rate", "20"]);
    node.run(&sandbox, &sandbox.queue_file("epick", &[wait_until(80.0, 60.0), go("home")])).finish().expect(0);
    let record = sandbox.run(&["history", "1", "--json"]).json();
    assert!(record["steps"][0]["signals"]["hotplate"].as_f64().unwrap() >= 80.0);

    let node = DemoNode::start(&["--hotplate-rate", "1000", "--hotplate-stops-after", "4"]);
    let file = sandbox.queue_file("epick", &[wait(7.0), wait_until(80.0, 1.0), go("home")]);
    assert_has(&node.run(&sandbox, &file).finish().expect(1).stderr, &["no live reading of hotplate"]);
    assert!(node.goals().is_empty());
}

#[test]
fn a_signal_that_its_type_lacks_is_refused_at_the_start() {
    let node = DemoNode::start(&[]);
    for (settings, words) in [
        (
            format!("{HOTPLATE}field = 'celsius'"),
            "celsius is no number, flag or text in std_msgs/msg/Float64, which has data",
        ),
        (HOTPLATE.replace("std_msgs/msg/Float64", "oven_msgs/msg/Heat"), "the package oven_msgs cannot be loaded"),
    ] {
        let sandbox = Sandbox::with_settings(&settings);
        let file = sandbox.queue_file("epick", &[go("home")]);
        assert_has(&node.run(&sandbox, &file).finish().expect(2).stderr, &["[signals.hotplate]", words]);
    }
}
