//! After 1,000 goals a new action client takes over. A goal's request number shows which client sent it.

use std::{thread, time::Duration};

use cellpilot::internals::{Command, LinkState, Outcome};
use serde_json::{Value, json};

use crate::support::{demo_node::*, served::*, *};

fn looks(count: usize) -> Vec<Value> {
    let look = |step| json!({"task_type": "vision_moveto", "tag_id": 1, "z_offset": step as f64 / 1e4});
    (1..=count).map(look).collect()
}

/// Puts a wait after the first 1,000 steps, which gives the new client time to find the server.
fn with_time_to_renew(steps: &[Value]) -> Vec<Value> {
    [&steps[..1000], &[wait(12.0)], &steps[1000..]].concat()
}

/// On a busy machine, all of these goals take longer than one wait may last.
fn until_a_thousand_goals(node: &DemoNode) {
    for count in [250, 500, 750, 1000] {
        eventually("more goals", || {
            thread::sleep(Duration::from_millis(500));
            (node.goals().len() >= count).then_some(())
        });
    }
}

fn request_numbers(node: &DemoNode) -> Vec<u64> {
    node.events("goal").iter().map(|goal| goal["request_number"].as_u64().unwrap()).collect()
}

#[test]
fn a_new_client_takes_over_after_a_thousand_goals_and_a_panic_on_its_node_loses_the_link() {
    let (node, sandbox) = (DemoNode::start(&["--step-seconds", "0", "--bad-status", "1050"]), Sandbox::new());
    let looks = looks(1050);
    let mut process = node.run(&sandbox, &sandbox.queue_file("epick", &with_time_to_renew(&looks)));
    until_a_thousand_goals(&node);
    let finished = process.finish();
    assert_eq!(Vec::from_iter(node.goals().iter().map(|goal| goal["tasks"][0].clone())), looks);
    assert_eq!(request_numbers(&node)[999..], Vec::from_iter([1000].into_iter().chain(1..=50)));
    finished.assert_outcome("unknown", 1050, 1051);
    assert_has(&finished.stderr, &["ROS link broke"]);
}

#[test]
fn the_new_client_reaches_a_restarted_server_and_stop_cancels_its_goal() {
    let node = DemoNode::start(&["--tool", "epick", "--step-seconds", "0"]);
    let domain = node.domain;
    let serving = Serving::start(Sandbox::new(), |command| on_domain(command.arg("--ros"), domain));
    let anna = Guest::at(&serving.address("anna"));
    let until_ready =
        || anna.until("the cell is ready", |state| state.cell.link == LinkState::Ready && state.cell.tool().is_some());
    let outcome = || {
        let state = anna.until("the run ends", |state| state.run.is_some() && state.live_run().is_none());
        state.run.as_ref().unwrap().ending.as_ref().unwrap().outcome
    };
    until_ready();
    anna.does(Command::TakeControl);
    anna.runs(&with_time_to_renew(&looks(1001)), false);
    until_a_thousand_goals(&node);
    assert_eq!((outcome(), &request_numbers(&node)[999..]), (Outcome::Succeeded, &[1000, 1][..]));

    drop(node);
    anna.until("the cell has left", |state| state.cell.link != LinkState::Ready);
    let node = DemoNode::start_on(domain, &["--tool", "epick", "--step-seconds", "600", "--cancel", "interrupt"]);
    until_ready();
    anna.runs(&[go("home"), go("rack_scan")], false);
    node.until("step", 1);
    anna.does(Command::Stop);
    assert_eq!((outcome(), request_numbers(&node), node.events("cancel").len()), (Outcome::Stopped, vec![2], 1));
}
