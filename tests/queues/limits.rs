//! No queue, model or MCP server can use up the memory or hold up a command without a word.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{model_server::*, process::Process, rig::*, *};

fn repeat(count: usize, task: Value) -> Value {
    json!({"task_type": "repeat", "count": count, "tasks": [task]})
}

#[test]
fn a_queue_is_limited_by_its_expanded_size_and_not_only_by_its_steps() {
    let long = "x".repeat(10_000);
    let broken = json!({"task_type": "dance", "style": long});
    for task in [confirm(&long), with(go("home"), json!({"extra": long})), broken] {
        let plan = plan(queue("epick", &[repeat(100_000, task)]));
        assert!(codes(&plan).contains(&"too-many-steps") && plan.steps.is_empty());
    }
    let mut named = queue("epick", &[repeat(100_000, go("home"))]);
    named.name = Some(long.clone());
    assert_has(&plan(named).findings[0].message, &["32 MiB"]);
    assert_eq!(plan(queue("epick", &[repeat(1000, confirm(&long))])).findings, []);
}

#[test]
fn a_poses_values_cannot_make_every_row_long() {
    for values in [vec![1e300; 1000], vec![1e300; 6], vec![1e-300; 6]] {
        let mut queue = queue("epick", &[go("far")]);
        queue.poses.insert("far".into(), values);
        assert!(describe_step(0, &plan(queue)).detail().len() < 200);
    }
}

#[test]
fn a_proposal_that_is_too_large_is_refused() {
    let proposal = json!({"tasks": [repeat(100_000, confirm(&"x".repeat(100_000)))]});
    let server = ModelServer::start(Wire::OpenAi, vec![vec![call("propose_tasks", proposal)]]);
    let state = Rig::new(Sandbox::with_settings(&server.settings())).ask("go");
    assert_has(&transcript(&state), &["too-many-steps"]);
    assert!(rows(&state).is_empty());
}

#[test]
fn a_reply_without_end_is_cut_off_and_a_run_goes_on_beside_it() {
    for wire in WIRES {
        for endless in [Endless::Text, Endless::Reasoning, Endless::Arguments, Endless::Calls] {
            let server = ModelServer::start(wire, vec![vec![Part::Endless(endless)]]);
            let rig = Rig::new(Sandbox::with_settings(&server.settings()));
            rig.load("epick", &[repeat(20, go("home"))]);
            rig.start();
            let said = transcript(&rig.ask("talk"));
            let end = &said[said.floor_char_boundary(said.len().saturating_sub(200))..];
            assert_has(end, &["passed the limit", "Nothing in it was acted on"]);
            assert!(said.len() < 3 << 20, "{wire:?} {endless:?}");
            assert_eq!((rig.until_run_ends().0, rig.goals().len()), (Outcome::Succeeded, 20));
        }
    }
}

#[test]
fn ask_names_a_server_that_hangs_at_its_start_and_goes_on_without_it() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![Part::Text("Hello.")]]);
    let sandbox = Sandbox::with_settings(&server.settings());
    sandbox.write(
        ".mcp.json",
        json!({"mcpServers": {"stuck": {"command": PYTHON, "args": ["-c", "import time; time.sleep(600)"]}}})
            .to_string(),
    );
    let mut process = Process::start(&mut sandbox.command(&["ask", "hello"]));
    process.until_it_says("Waiting for the MCP server stuck");
    let finished = process.finish().expect(0);
    assert_has(&finished.stderr, &["stuck has not started yet"]);
    assert_has(&finished.stdout, &["Hello."]);
}
