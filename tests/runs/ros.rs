//! Across real DDS, against the rclpy demo cell and its ways of misbehaving.

use std::{thread, time::Duration};

use cellpilot::internals::{Entry, History};
use serde_json::{Value, json};

use crate::support::{demo_node::*, platform::Signal, process::Process, *};

fn start(options: &[&str], settings: &str, tasks: &[Value]) -> (DemoNode, Sandbox, Process) {
    let (node, sandbox) = (DemoNode::start(options), Sandbox::with_settings(settings));
    let process = node.run(&sandbox, &sandbox.queue_file("epick", tasks));
    (node, sandbox, process)
}

fn three_moves() -> Vec<Value> {
    vec![go("home"), go("rack_scan"), go("home")]
}

fn journal(sandbox: &Sandbox) -> Vec<Entry> {
    let record = History::open_alone(&sandbox.home()).unwrap().run(1).unwrap();
    record.into_iter().flat_map(|record| record.journal).map(|line| line.entry).collect()
}

fn result_statuses(sandbox: &Sandbox) -> Vec<String> {
    journal(sandbox)
        .into_iter()
        .filter_map(|entry| if let Entry::Result { status, .. } = entry { Some(status) } else { None })
        .collect()
}

const BATCH: &str = "dispatch = 'batch'";

#[test]
fn a_queue_runs_to_its_end_though_the_tool_topic_lags_and_feedback_floods() {
    let tasks = [vec![pick(3), wait(0.1), place(30)], change_to_pipettor()].concat();
    let (node, sandbox, mut process) = start(&["--tool-delay", "0.5", "--feedback-flood", "200"], "", &tasks);
    process.finish().assert_outcome("succeeded", 7, 7);
    let tools: Vec<_> = node.goals().iter().map(|goal| goal["start_gripper"].clone()).collect();
    assert_eq!(tools, ["epick", "epick", "epick", "epick", "none", "pipettor"]);
    assert_eq!(node.goals()[0], goal(&plan(queue("epick", &[pick(3)]))));
    assert!(node.events("goal").iter().all(|goal| goal["dry_run"] == false));
    assert_eq!(
        sandbox.run(&["history", "1", "--json"]).json()["steps"][0]["detected_position"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn a_tool_that_the_cell_never_confirms_halts_the_queue() {
    let (node, _sandbox, mut process) = start(&["--tool-delay", "60"], "", &change_to_pipettor());
    let finished = process.finish();
    finished.assert_outcome("failed", 2, 4);
    assert_has(&finished.stderr, &["fitted tool is epick", "expects none"]);
    assert_eq!(node.goals().len(), 2);
}

#[test]
fn a_failure_halts_the_queue_with_advice() {
    let (node, _sandbox, mut process) =
        start(&["--fail-at", "2", "--fail-with", "GOAL_IN_COLLISION"], "", &three_moves());
    let finished = process.finish();
    finished.assert_outcome("failed", 1, 3);
    assert_has(&finished.stderr, &["GOAL_IN_COLLISION", "inside an obstacle"]);
    assert_eq!(node.goals().len(), 2);
}

#[test]
fn a_rejected_goal_is_not_sent_again() {
    let (node, _sandbox, mut process) = start(&["--reject-goals"], "", &three_moves());
    process.finish().assert_outcome("failed", 0, 3);
    assert_eq!(node.goals().len(), 1);
}

#[test]
fn an_absent_server_is_named_with_the_domain_and_nothing_falls_back_to_the_simulator() {
    let (sandbox, domain) = (Sandbox::new(), new_domain());
    let mut command =
        sandbox.command(&["run", &sandbox.queue_file("epick", &three_moves()), "--ros", "--yes", "--json"]);
    let finished = Process::start(on_domain(&mut command, domain)).finish();
    finished.assert_outcome("failed", 0, 3);
    assert_has(
        &finished.stderr,
        &["beambot_execution was not found", &format!("ROS_DOMAIN_ID is {domain}"), "middleware"],
    );
    assert_eq!(journal(&sandbox), []);
}

#[test]
fn a_latched_wrong_tool_refuses_yes_but_the_operator_can_declare_the_change() {
    let (node, sandbox, mut process) = start(&["--tool", "pipettor"], "", &three_moves());
    process.finish().assert_outcome("failed", 0, 3);
    assert!(node.goals().is_empty());
    let mut command = sandbox.command(&["run", &sandbox.queue_file("epick", &three_moves()), "--ros", "--json"]);
    let mut process = Process::at_terminal(on_domain(&mut command, node.domain));
    process.answer("changed to epick by hand?", "y");
    process.answer("Approve and run?", "y");
    let finished = process.finish();
    finished.assert_outcome("succeeded", 3, 3);
    assert_has(&finished.stdout, &["tool_declared"]);
}

#[test]
fn whatever_the_server_makes_of_a_cancel_its_result_is_recorded_and_nothing_follows() {
    for (options, completed, status, is_refused) in [
        (&["--cancel", "interrupt"][..], 0, "canceled", false),
        (&["--cancel", "ignore"], 1, "succeeded", false),
        (&["--cancel", "reject"], 1, "succeeded", true),
        (&["--bad-cancel-code"], 1, "succeeded", true),
    ] {
        let (node, sandbox, mut process) = start(&[options, &["--step-seconds", "3"]].concat(), "", &three_moves());
        node.until("step", 1);
        process.signal(Signal::SIGINT);
        process.finish().assert_outcome("stopped", completed, 3);
        assert_eq!((node.goals().len(), node.events("cancel").len()), (1, 1));
        assert_eq!(result_statuses(&sandbox), [status]);
        assert_eq!(journal(&sandbox).contains(&Entry::CancelRefused), is_refused);
    }
}

#[test]
fn a_stop_before_acceptance_is_held_and_sent_on_acceptance() {
    let (node, _sandbox, mut process) =
        start(&["--accept-delay", "2", "--step-seconds", "30", "--cancel", "interrupt"], "", &three_moves());
    node.until("goal", 1);
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("stopped", 0, 3);
    assert_eq!((node.goals().len(), node.events("cancel").len()), (1, 1));
}

#[test]
fn an_acceptance_that_never_comes_cancels_all_and_is_unknown() {
    let (node, _sandbox, mut process) = start(&["--accept-delay", "600"], "", &three_moves());
    node.until("goal", 1);
    process.signal(Signal::SIGINT);
    let finished = process.finish();
    finished.assert_outcome("unknown", 0, 3);
    assert_has(&finished.stderr, &["could still start it"]);
    assert_eq!((node.goals().len(), node.events("cancel").len()), (1, 1));
}

#[test]
fn a_late_acceptance_is_cancelled_and_the_goal_is_never_sent_twice() {
    let (node, _sandbox, mut process) =
        start(&["--accept-delay", "13", "--step-seconds", "600", "--cancel", "interrupt"], "", &three_moves());
    process.finish().assert_outcome("unknown", 0, 3);
    assert_eq!(node.until("result", 1)[0]["status"], "canceled");
    assert_eq!(node.goals().len(), 1);
}

#[test]
fn a_server_that_exits_or_is_killed_mid_goal_leaves_the_outcome_unknown() {
    for options in [&["--exit-after-goal", "0.5"][..], &[]] {
        let (mut node, _sandbox, mut process) =
            start(&[options, &["--step-seconds", "600"]].concat(), "", &three_moves());
        node.until("step", 1);
        if options.is_empty() {
            node.process.kill();
        }
        let finished = process.finish();
        finished.assert_outcome("unknown", 0, 3);
        assert_has(&finished.stderr, &["has left", "may still be moving"]);
    }
}

#[test]
fn a_long_silence_is_no_failure_costs_no_core_and_stale_joints_are_said_to_be() {
    let (_node, _sandbox, mut process) =
        start(&["--step-seconds", "25", "--joints-stop-after", "1"], "", &[go("rack_scan")]);
    process.until_it_says("Joint data has stopped");
    let before = process.cpu_ticks();
    thread::sleep(Duration::from_secs(10));
    assert!(process.cpu_ticks() - before < 200, "a spinning thread would use about 1000");
    let finished = process.finish();
    finished.assert_outcome("succeeded", 1, 1);
    assert_has(&finished.stderr, &["Joint data has stopped", "ROS_DOMAIN_ID", "middleware"]);
}

#[test]
fn best_effort_shuffled_joints_and_the_latched_tool_are_received() {
    let node = DemoNode::start(&[
        "--best-effort",
        "--foreign-joints",
        "--joints-from-start",
        "--joint-rate",
        "500",
        "--step-seconds",
        "0.3",
    ]);
    let model = model_server::ModelServer::start(
        model_server::Wire::OpenAi,
        vec![vec![model_server::call("get_cell", json!({}))]],
    );
    let sandbox = Sandbox::with_settings(&model.settings());
    node.run(&sandbox, &sandbox.queue_file("pipettor", &[go("dispense")])).finish().expect(0);
    Process::start(on_domain(&mut sandbox.command(&["ask", "look", "--ros"]), node.domain)).finish().expect(0);
    let cell: Value = serde_json::from_str(&model.last().results()[0]).unwrap();
    let joints: Vec<f64> =
        cell["joints_deg"].as_array().unwrap().iter().map(|angle| angle.as_f64().unwrap().round()).collect();
    assert_eq!((&joints, &cell["fitted_tool"]), (&demo_target().cell.poses["dispense"], &json!("pipettor")));
}

#[test]
fn two_servers_refuse_the_run() {
    let (first, sandbox) = (DemoNode::start(&[]), Sandbox::new());
    let second = DemoNode::start_on(first.domain, &[]);
    let finished = first.run(&sandbox, &sandbox.queue_file("epick", &three_moves())).finish();
    finished.assert_outcome("failed", 0, 3);
    assert_has(&finished.stderr, &["2 servers", "killed server"]);
    assert!(first.goals().is_empty() && second.goals().is_empty());
}

#[test]
fn another_clients_goal_is_busy_and_stop_can_cancel_it() {
    let (node, sandbox) = (DemoNode::start(&["--step-seconds", "600", "--cancel", "interrupt"]), Sandbox::new());
    let mut other = std::process::Command::new("python3");
    other.arg(repo("ros/demo_cell/other_client.py")).arg(goal(&plan(queue("epick", &[go("home")]))).to_string());
    let mut other = Process::start(on_domain(&mut other, node.domain));
    node.until("step", 1);
    let file = sandbox.queue_file("epick", &three_moves());
    assert_has(&node.run(&sandbox, &file).finish().expect(1).stderr, &["busy"]);
    assert_eq!((node.goals().len(), node.events("cancel").len()), (1, 0));

    let mut process = Process::at_terminal(on_domain(&mut sandbox.command(&["run", &file, "--ros"]), node.domain));
    process.answer("Cancel that goal?", "y");
    assert_eq!(other.finish().stdout.trim(), "canceled");
    process.answer("Approve and run?", "n");
    process.finish().expect(1);
}

#[test]
fn a_result_with_an_undefined_status_is_unknown_and_the_goal_is_cancelled() {
    let (node, _sandbox, mut process) =
        start(&["--bad-status", "--step-seconds", "600", "--cancel", "interrupt"], "", &three_moves());
    process.finish().assert_outcome("unknown", 0, 3);
    assert_eq!(node.until("result", 1)[0]["status"], "canceled");
}

#[test]
fn a_second_ctrl_c_gives_up_waiting_and_is_unknown() {
    let (node, _sandbox, mut process) = start(&["--step-seconds", "600"], "", &three_moves());
    node.until("step", 1);
    process.signal(Signal::SIGINT);
    process.until_it_says("Stopping");
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("unknown", 0, 3);
}

#[test]
fn a_batch_of_fused_moves_runs_past_stop_and_is_reported_as_it_ended() {
    let (node, _sandbox, mut process) = start(&["--step-seconds", "1"], BATCH, &three_moves());
    node.until("step", 1);
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("succeeded", 3, 3);
    assert_eq!(node.goals()[0]["tasks"], json!(three_moves()));
}

#[test]
fn a_batch_pauses_and_resumes_through_the_cells_services() {
    let (node, _sandbox, mut process) = start(&["--step-seconds", "2"], BATCH, &[pick(1), place(30), go("home")]);
    node.until("step", 1);
    process.signal(Signal::SIGTSTP);
    process.until_it_says("Paused.");
    assert_eq!((node.events("paused").len(), node.events("step").len()), (1, 1));
    process.signal(Signal::SIGTSTP);
    node.until("step", 2);
    process.signal(Signal::SIGINT);
    process.finish().assert_outcome("stopped", 2, 3);
    assert_eq!((node.goals().len(), node.events("resume").len()), (1, 1));
}

#[test]
fn a_pause_in_a_batchs_last_group_is_kept_in_the_app_so_it_cannot_hold_the_next_goal() {
    let (node, _sandbox, mut process) =
        start(&["--step-seconds", "2"], BATCH, &[go("home"), wait(0.0), go("rack_scan")]);
    node.until("step", 1);
    process.signal(Signal::SIGTSTP);
    process.until_it_says("Paused.");
    process.signal(Signal::SIGTSTP);
    process.finish().assert_outcome("succeeded", 3, 3);
    assert!(node.events("pause").is_empty());
}

#[test]
fn after_stop_resume_does_not_release_a_held_batch() {
    let (node, _sandbox, mut process) =
        start(&["--step-seconds", "2", "--cancel", "reject"], BATCH, &[pick(1), place(30), pick(2)]);
    node.until("step", 1);
    process.signal(Signal::SIGTSTP);
    process.until_it_says("Paused.");
    process.signal(Signal::SIGINT);
    node.until("cancel", 1);
    process.until_it_says("use the pendant");
    process.signal(Signal::SIGTSTP);
    // Nothing is meant to happen, so there is nothing to wait for but time.
    thread::sleep(Duration::from_secs(1));
    process.signal(Signal::SIGINT);
    let finished = process.finish();
    assert_eq!((node.events("resume").len(), node.events("step").len()), (0, 1));
    finished.assert_outcome("unknown", 0, 3);
    assert_has(&finished.stderr, &["will not release it after Stop"]);
}

#[test]
fn a_batch_that_refuses_its_cancel_is_held_instead() {
    let (node, _sandbox, mut process) =
        start(&["--step-seconds", "2", "--cancel", "reject"], BATCH, &[pick(1), place(30), pick(2)]);
    node.until("step", 1);
    process.signal(Signal::SIGINT);
    process.until_it_says("use the pendant");
    node.until("paused", 1);
    assert_eq!(node.events("step").len(), 1);
}

#[test]
fn a_pause_that_the_cell_does_not_take_is_reported() {
    let (node, _sandbox, mut process) =
        start(&["--step-seconds", "3"], "dispatch = 'batch'\nros.pause_service = 'nobody'", &[pick(1), place(30)]);
    node.until("step", 1);
    process.signal(Signal::SIGTSTP);
    assert_has(&process.finish().stderr, &["refused to pause", "did not answer"]);
}

#[test]
fn a_batchs_error_and_detected_pose_are_recorded_on_their_own_steps() {
    let (_node, sandbox, mut process) =
        start(&["--fail-at", "4"], BATCH, &[go("home"), pick(1), go("home"), place(30), go("home"), pick(2)]);
    let finished = process.finish();
    finished.assert_outcome("failed", 3, 6);
    assert_has(&finished.stderr, &["Holding: perhaps a sample"]);
    let record = History::open(&sandbox.home()).unwrap().run(1).unwrap().unwrap();
    let marks: Vec<_> = record.steps.iter().map(|step| (step.error.is_some(), step.detected_position.len())).collect();
    assert_eq!(marks, [(false, 0), (false, 3), (false, 0), (true, 0), (false, 0), (false, 0)]);
}

#[test]
fn a_confirm_step_keeps_the_cameras_frame_whatever_its_encoding() {
    for encoding in ["rgb8", "bgra8"] {
        let (node, sandbox) =
            (DemoNode::start(&["--camera-rate", "10", "--camera-encoding", encoding]), Sandbox::new());
        node.run(&sandbox, &sandbox.queue_file("epick", &[confirm("Good?")])).finish().assert_outcome("stopped", 0, 1);
        let image = History::open_alone(&sandbox.home()).unwrap().image(1, 1).unwrap();
        assert_eq!((image.width, image.height), (640, 480));
        assert!(image.pixels.iter().step_by(640).filter(|pixel| **pixel == [230, 70, 60, 255]).count() == 472);
    }
}

#[test]
fn the_published_description_stands_in_for_a_missing_urdf_file() {
    let urdf = repo("assets/demo/arm.urdf").display().to_string();
    let (node, sandbox) = (DemoNode::start(&["--description", &urdf]), Sandbox::with_settings("cell = 'cell.yaml'"));
    sandbox.write(
        "cell.yaml",
        json!({"robot": {"arm_joints": demo_target().cell.joints}, "grippers": {"none": {}}}).to_string(),
    );
    let bent = json!({"start_gripper": "none", "poses": {"bent": [0, -90, 175, 0, 0, 0]}, "tasks": [go("bent")]});
    let file = sandbox.write("bent.json", bent.to_string());
    sandbox.run(&["check", &file]).expect(0);
    let finished = node.run(&sandbox, &file).finish();
    assert_has(&finished.stderr, &["joint-limit", "elbow_joint", "The queue has errors"]);
    assert_eq!(node.goals().len(), 0);
}
