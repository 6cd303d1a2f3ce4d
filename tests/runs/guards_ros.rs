//! Interlocks, the speed scaling and Stop tell the truth across DDS, also when a process is killed or frozen.

use std::{thread, time::Duration};

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{demo_node::*, platform::Signal, process::Process, served::*, *};

const DOOR: &str = "signals.door = { topic = '/door/shut', type = 'std_msgs/msg/Bool', stale_seconds = 600, latched = true, interlock.equals = true }";
const AIR: &str = "signals.air = { topic = '/air/pressure', type = 'std_msgs/msg/Float64', stale_seconds = 30, interlock.at_least = 4 }";
const SPEED: &str = "signals.speed = { topic = '/speed_scaling', type = 'std_msgs/msg/Float64', unit = '%', stale_seconds = 30, scales_speed = true }";

fn serve(node: &DemoNode, settings: &str) -> (Serving, Guest) {
    let serving = Serving::start(Sandbox::with_settings(settings), |command| node.connect(command));
    let anna = Guest::at(&serving.address("anna"));
    anna.until("the cell is ready", |state| {
        state.cell.link == LinkState::Ready
            && state.plan.target.cell.signals.keys().all(|name| state.cell.live_signal(name).is_some())
    });
    (serving, anna)
}

#[test]
fn a_latched_value_stops_counting_long_before_ros_forgets_its_killed_publisher() {
    let picture = repo("assets/icon.png");
    // The first answers calls. The second has no services, and never spins.
    for (program, arguments) in [("safety_signals.py", &[][..]), ("door_and_camera.py", &[picture.to_str().unwrap()])] {
        let node = DemoNode::start(&["--tool", "epick"]);
        let mut door = node.beside(program, arguments);
        let (_serving, anna) = serve(&node, DOOR);
        anna.runs(&[wait(4.0), go("home"), wait(600.0)], false);
        assert_eq!(
            anna.until("the goal is done", |state| state.run.as_ref().unwrap().completed == 2).cell.live_signal("door"),
            Some(1.0)
        );
        anna.does(Command::Stop);
        anna.runs(&[wait(8.0), go("tip_waste")], false);
        door.kill();
        let state = anna
            .until("it pauses or ends", |state| state.live_run().is_none_or(|run| run.activity == Activity::Paused));
        assert_has(state.live_run().unwrap().why_paused().unwrap(), &["door has no live reading"]);
        assert_eq!(node.goals().len(), 1);
    }
}

#[test]
fn a_latched_value_counts_again_when_its_frozen_publisher_thaws() {
    let node = DemoNode::start(&["--tool", "epick"]);
    let door = node.beside("safety_signals.py", &[]);
    let (_serving, anna) = serve(&node, DOOR);
    for (signal, reading) in [(Signal::SIGSTOP, None), (Signal::SIGCONT, Some(1.0))] {
        door.signal(signal);
        anna.until("the reading follows", |state| state.cell.live_signal("door") == reading);
    }
}

#[test]
fn an_interlock_that_opens_for_a_refill_does_not_stop_the_run() {
    let (node, sandbox) = (DemoNode::start(&["--tool", "pipettor"]), Sandbox::with_cell(None));
    let signals = node.beside("safety_signals.py", &[]);
    sandbox.write("cellpilot.toml", format!("cell = 'cell.yaml'\n{AIR}"));
    sandbox.edit("cell.yaml", "rows: 8\n      cols: 12", "rows: 1\n      cols: 1");
    let tip = json!({"task_type": "pickup_tip", "position": "next"});
    let file =
        sandbox.queue_file("pipettor", &[tip.clone(), json!({"task_type": "pipettor", "operation": "EJECT_TIP"}), tip]);
    let mut running = Process::at_terminal(node.connect(&mut sandbox.command(&["run", &file, "--yes"])));
    running.until_it_says("the robot goes on. [y/N]");
    signals.signal(Signal::SIGUSR1);
    running.until_it_says("That question no longer applies");
}

#[test]
fn every_short_dip_of_a_numeric_interlock_pauses_the_run() {
    let node = DemoNode::start(&["--tool", "epick"]);
    let source = node.beside("safety_signals.py", &[]);
    let (_serving, anna) = serve(&node, AIR);
    anna.runs(&[wait(600.0)], false);
    for dip in 1..=20 {
        source.signal(Signal::SIGUSR1);
        anna.until("the dip is noticed", |state| {
            state.live_run().unwrap().pause.number == dip && state.cell.live_signal("air") > Some(4.0)
        });
    }
}

#[test]
fn an_emergency_stop_holds_the_run_and_the_first_ctrl_z_only_says_why() {
    let (node, sandbox) = (DemoNode::start(&["--tool", "epick", "--step-seconds", "3"]), Sandbox::with_settings(SPEED));
    let source = node.beside("safety_signals.py", &[]);
    let mut running = node.run(&sandbox, &sandbox.queue_file("epick", &[go("home"), go("tip_waste")]));
    node.until("goal", 1);
    source.signal(Signal::SIGUSR2);
    running.until_it_says("The robot is held");
    source.signal(Signal::SIGUSR2);
    running.until_it_says("Paused.");
    running.signal(Signal::SIGTSTP);
    running.until_it_says("Ctrl-Z again resumes it");
    assert_eq!(node.goals().len(), 1);
    running.signal(Signal::SIGTSTP);
    running.finish().assert_outcome("succeeded", 2, 2);
}

#[test]
fn stop_says_that_the_arm_is_at_rest_only_if_the_cell_does() {
    let at_rest = |serving: &Serving| {
        let stopped = serving.run("vera", &["stop", "--json"]);
        assert_eq!(stopped.status == Some(0), stopped.json()["at_rest"] == true);
        stopped.json()["at_rest"].take()
    };
    let domain = new_domain();
    let serving = Serving::start(Sandbox::new(), |command| on_domain(command.arg("--ros"), domain));
    assert_eq!(at_rest(&serving), false);
    let node = DemoNode::start_on(domain, &["--tool", "epick", "--fail-at", "1", "--fail-with", "TIMEOUT"]);
    let anna = Guest::at(&serving.address("anna"));
    anna.until("the cell is ready", |state| state.cell.link == LinkState::Ready);
    assert_eq!(at_rest(&serving), true);
    anna.runs(&[json!({"task_type": "vision_moveto", "tag_id": 1})], false);
    anna.until("it fails", |state| state.live_run().is_none());
    assert_eq!((at_rest(&serving), node.goals().len()), (json!(false), 1));
}

/// Freezes a process for longer than DDS waits for a sign of it.
fn freeze(process: &Process) {
    process.signal(Signal::SIGSTOP);
    thread::sleep(Duration::from_secs(26));
    process.signal(Signal::SIGCONT);
}

#[test]
fn a_goal_whose_result_is_lost_in_a_freeze_ends_and_can_be_settled() {
    for freezes_cellpilot in [true, false] {
        let node = DemoNode::start(&["--tool", "epick", "--step-seconds", "24"]);
        let (serving, anna) = serve(&node, "");
        anna.runs(&[go("tip_waste")], true);
        anna.until("it moves", |state| state.live_run().unwrap().activity == Activity::Moving);
        freeze(if freezes_cellpilot { &serving.process } else { &node.process });
        let ben = Guest::at(&serving.address("ben"));
        ben.until("the run ends", |state| state.live_run().is_none() && state.readiness.not_free.is_none());
        ben.does(Command::TakeControl);
        ben.does(Command::Settle { tool: "epick".into() });
    }
}

#[test]
fn a_pause_in_the_last_step_of_a_continued_row_keeps_the_next_row_from_starting() {
    let (node, sandbox) = (DemoNode::start(&["--tool", "epick", "--step-seconds", "5"]), Sandbox::with_cell(None));
    let tasks = [with(confirm("Go on?"), json!({"disabled": "$sure"})), go("home")];
    let protocol = sandbox.write("p.json", protocol_file(json!({"sure": {"type": "flag"}}), &tasks));
    let sheet = sandbox.write("two.csv", "sample,sure\nA,no\nB,yes\n");
    node.command(&sandbox, &["run", &protocol, "--sheet", &sheet, "--yes"]).expect(1);
    let mut running =
        Process::start(node.connect(&mut sandbox.command(&["run", "--continue", "1", "--skip", "--yes"])));
    node.until("goal", 1);
    running.signal(Signal::SIGTSTP);
    assert_has(&running.finish().expect(1).stderr, &["the jobs were not started", "cellpilot jobs run"]);
    assert_eq!(node.goals().len(), 1);
}
