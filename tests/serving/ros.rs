//! A server on the demo cell across DDS, with Bluesky and two windows as its clients.

use cellpilot::internals::*;

use super::python::python;
use crate::{
    jobs::cli::demo_project,
    support::{demo_node::*, operator::Operator, platform::Signal, process::Process, served::*, *},
};

fn serve(node: &DemoNode) -> Serving {
    Serving::start(demo_project("").0, |command| on_domain(command.arg("--ros"), node.domain))
}

#[test]
#[ignore = "needs the Python package; run ros/test.sh"]
fn a_bluesky_plan_moves_ten_samples_under_a_permit_and_a_watching_window_stops_it() {
    let node = DemoNode::start(&["--tool", "epick", "--joints-from-start"]);
    let serving = serve(&node);
    Guest::at(&serving.address("vera")).until("the cell is found", |state| state.cell.tool().is_some());
    let bounds = ["--bound", "tag=1..29", "--bound", "anneal=0..1"];
    let give =
        [&["permit", "add", "anneal", "--client", "bluesky", "--runs", "29", "--for", "1h", "--yes"][..], &bounds];
    serving.run("anna", &give.concat()).expect(0);
    let [mut anna, mut vera] = ["anna", "vera"].map(|name| Operator::connected_to(&serving.address(name)));
    anna.click("Take control");

    let mut plan = python();
    plan.arg(repo("python/examples/anneal_and_count.py")).args([&serving.url, "29"]);
    let mut plan = Process::start(plan.env("CELLPILOT_TOKEN", serving.token("bluesky")));
    anna.sees("S2: succeeded");
    drop(anna);
    let mut anna = Operator::connected_to(&serving.address("anna"));
    anna.sees("bluesky may run anneal");
    eventually("ten samples are measured", || (plan.stdout().lines().count() >= 10).then_some(()));
    vera.click("Stop");
    anna.sees("The permit of bluesky for anneal has ended. Stop was pressed.");

    // If Stop came between two jobs, the next one waits for an approval that never comes.
    let state = Guest::at(&serving.address("vera")).until("it rests", |state| !state.is_at_work());
    let measured: Vec<usize> = plan.stdout().lines().filter_map(|line| line.parse().ok()).collect();
    assert!(measured.iter().copied().eq(1..=measured.len()) && measured.len() < 29);
    let is_at_rack = |task: &serde_json::Value| task["task_type"] == "pick_sample" && task["scan_pose"] == "rack_scan";
    let picked: Vec<_> = node.goals().into_iter().map(|goal| goal["tasks"][0].clone()).filter(is_at_rack).collect();
    assert!(picked.iter().map(|task| task["tag_id"].as_u64().unwrap()).eq(1..=picked.len() as u64));
    assert!((10..=state.run.as_ref().unwrap().id as usize).contains(&picked.len()));
    if state.run_is_unfinished() {
        assert_has(&plan.finish().expect(1).stderr, &["JobFailed", "stopped"]);
    }
}

#[test]
fn sigterm_cancels_the_goal_and_waits_for_its_result() {
    let node = DemoNode::start(&["--tool", "epick", "--step-seconds", "60", "--cancel", "interrupt"]);
    let mut serving = serve(&node);
    let file = serving.sandbox.queue_file("epick", &[go("tip_waste"), go("home")]);
    serving.run("anna", &["run", &file, "--yes", "--unattended"]).expect(0);
    node.until("goal", 1);
    serving.process.signal(Signal::SIGTERM);
    serving.process.finish().expect(0);
    assert_eq!((node.events("cancel").len(), node.goals().len()), (1, 1));
    assert_eq!(serving.sandbox.run(&["history", "--json"]).json()[0]["outcome"], "stopped");
}

#[test]
fn an_undefined_status_stays_in_doubt_when_another_server_takes_over() {
    let node = DemoNode::start(&["--tool", "epick", "--bad-status", "--step-seconds", "600", "--cancel", "interrupt"]);
    let serving = serve(&node);
    let file = serving.sandbox.queue_file("epick", &[go("home")]);
    serving.run("anna", &["run", &file, "--yes", "--json"]).assert_outcome("unknown", 0, 1);
    let domain = node.domain;
    drop(node);

    let node = DemoNode::start_on(domain, &["--tool", "pipettor"]);
    let anna = Guest::at(&serving.address("anna"));
    anna.until("the new node is heard", |state| {
        state.cell.link == LinkState::Ready && state.cell.tool() == Some("pipettor")
    });
    let file = serving.sandbox.queue_file("pipettor", &[go("home")]);
    assert_has(&serving.run("anna", &["run", &file, "--yes"]).expect(1).stderr, &["Run 1 has an unknown outcome"]);
    assert!(node.goals().is_empty());
}

#[test]
fn a_latched_interlock_counts_while_its_publisher_lives_and_compressed_frames_are_shown() {
    let settings = "ros.image_topic = '/camera/compressed'
        [signals.door_shut]
        topic = '/door/shut'
        type = 'std_msgs/msg/Bool'
        stale_seconds = 2
        latched = true
        interlock.equals = true";
    let (node, sandbox) = (DemoNode::start(&["--tool", "epick"]), Sandbox::with_settings(settings));
    let door = node.beside("door_and_camera.py", &[repo("assets/icon.png").to_str().unwrap()]);
    // The wait is longer than the signal's lifetime, and the door's one message is older still.
    let file = sandbox.queue_file("epick", &[wait(3.0), go("home"), confirm("Good?")]);
    node.run(&sandbox, &file).finish().assert_outcome("stopped", 2, 3);
    let picture = Image::from_file(&std::fs::read(repo("assets/icon.png")).unwrap()).unwrap();
    assert_eq!(History::open_alone(&sandbox.home()).unwrap().image(1, 3).unwrap().width, picture.width);

    drop(door);
    assert_has(&node.run(&sandbox, &file).finish().expect(1).stderr, &["door_shut", "no live reading"]);
    assert_eq!(node.goals().len(), 1);
}

#[test]
fn frames_are_received_only_while_somebody_watches() {
    let node = DemoNode::start(&["--tool", "epick", "--camera-rate", "10"]);
    let serving = serve(&node);
    let vera = Guest::at(&serving.address("vera"));
    let age = |state: &Snapshot| state.cell.shot.as_ref().map(|shot| shot.at.elapsed().as_secs_f64());
    vera.until("the frames stop coming", |state| age(state) > Some(3.0));
    vera.does(Command::WatchCamera(true));
    vera.until("they come again", |state| age(state) < Some(2.0));
}
