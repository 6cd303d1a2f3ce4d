//! Kills, doubts and continued runs across real DDS. What counts is what the node received.

use std::{thread, time::Duration};

use cellpilot::internals::{Entry, History};
use serde_json::{Value, json};

use crate::support::{demo_node::*, *};

fn tasks(goals: &[Value]) -> Vec<Value> {
    goals.iter().flat_map(|goal| goal["tasks"].as_array().unwrap().clone()).collect()
}

#[test]
fn a_broken_tool_change_blocks_the_cell_and_a_persons_word_then_outlasts_the_latched_tool() {
    let (node, sandbox) = (DemoNode::start(&["--fail-at", "3"]), Sandbox::new());
    node.run(&sandbox, &sandbox.queue_file("epick", &change_to_pipettor())).finish().assert_outcome("failed", 2, 4);
    let with_tool = |tool| node.run(&sandbox, &sandbox.queue_file(tool, &[go("home")])).finish();
    assert_has(&with_tool("none").expect(1).stderr, &["tool change broke off", "ledger settle --tool NAME --ros"]);

    sandbox.run(&["ledger", "settle", "--tool", "pipettor"]).expect(0);
    assert_has(&with_tool("none").expect(1).stderr, &["tool change broke off"]);
    node.command(&sandbox, &["ledger", "settle", "--tool", "pipettor"]).expect(0);
    assert_has(&with_tool("none").expect(1).stderr, &["fitted tool is pipettor"]);
    assert_eq!(node.goals().len(), 3);

    node.command(&sandbox, &["run", "--continue", "1", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
    assert_eq!(
        (&node.goals()[3]["start_gripper"], tasks(&node.goals()[3..])),
        (&json!("pipettor"), vec![go("safe_tool_exchange")])
    );
}

#[test]
fn an_unanswered_goal_blocks_the_next_start_too() {
    let (node, sandbox) = (DemoNode::start(&["--accept-delay", "600"]), Sandbox::new());
    let file = sandbox.queue_file("epick", &[go("home")]);
    node.run(&sandbox, &file).finish().assert_outcome("unknown", 0, 1);
    assert_has(&node.run(&sandbox, &file).finish().expect(1).stderr, &["could still start the goal"]);
    assert_eq!(node.goals().len(), 1);
}

#[test]
fn a_cell_that_is_still_at_work_cannot_be_settled() {
    let (node, sandbox) = (DemoNode::start(&["--step-seconds", "600"]), Sandbox::new());
    let mut process = node.run(&sandbox, &sandbox.queue_file("epick", &[go("home")]));
    node.until("step", 1);
    process.kill();
    process.finish();
    assert_has(&node.command(&sandbox, &["ledger", "settle", "--tool", "epick"]).expect(1).stderr, &["busy"]);
    assert_eq!(node.command(&sandbox, &["ledger", "--json"]).json()["doubts"].as_array().unwrap().len(), 1);
}

/// CELLPILOT_KILLS sets how many times. Each kill waits seconds for discovery, so many are spread over several cells.
#[test]
fn killed_at_any_moment_the_cell_is_in_doubt_and_the_record_holds_all_that_the_node_received() {
    let kills: u64 = std::env::var("CELLPILOT_KILLS").map_or(3, |kills| kills.parse().unwrap());
    let cells = kills.div_ceil(100).min(8);
    thread::scope(|scope| {
        for cell in 0..cells {
            scope.spawn(move || {
                let node = DemoNode::start(&["--step-seconds", "0", "--joint-rate", "10"]);
                (cell..kills).step_by(cells as usize).for_each(|seed| kill_once(&node, seed));
            });
        }
    });
}

fn kill_once(node: &DemoNode, seed: u64) {
    const STEPS: u64 = 500;
    let look = |step| json!({"task_type": "vision_moveto", "tag_id": seed * STEPS + step});
    let (sandbox, steps) = (Sandbox::new(), (0..STEPS).map(look).collect::<Vec<_>>());
    let file = sandbox.queue_file("epick", &steps);
    let mut process = node.run(&sandbox, &file);
    process.until_it_says("[1/500]");
    thread::sleep(Duration::from_micros(fastrand::Rng::with_seed(seed).u64(..200_000)));
    process.kill();
    assert_eq!(process.finish().status, None);
    // A goal that had just left may still be on its way.
    thread::sleep(Duration::from_millis(200));

    let is_own = |goal: &Value| goal["tasks"][0]["tag_id"].as_u64().unwrap() / STEPS == seed;
    let received: Vec<_> = node.goals().into_iter().filter(is_own).collect();
    let record = History::open_alone(&sandbox.home()).unwrap().run(1).unwrap().unwrap();
    let goal = |entry| if let Entry::Sending { goal, .. } = entry { Some(goal) } else { None };
    let recorded: Vec<_> = record.journal.into_iter().filter_map(|line| goal(line.entry)).collect();
    assert_eq!(tasks(&received), steps[..received.len()], "kill {seed}");
    assert!(recorded.starts_with(&received) && recorded.len() <= received.len() + 1, "kill {seed}");
    assert!(record.summary.outcome == "unknown" && record.summary.completed <= received.len(), "kill {seed}");

    let ledger = node.command(&sandbox, &["ledger", "--json"]).json();
    assert_eq!(
        (ledger["doubts"].as_array().unwrap().len(), &ledger["unfinished"][0]["run"]),
        (1, &json!(1)),
        "kill {seed}"
    );
    if let Some(last) = tasks(&received).pop() {
        let again = node.command(&sandbox, &["check", &sandbox.queue_file("epick", &[last]), "--json"]).json();
        assert_eq!(again["findings"][0]["code"], "repeats-steps", "kill {seed}");
    }
}
