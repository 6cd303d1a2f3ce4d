//! Stations across DDS, against nodes that keep their own truth of where each sample is.

use std::ops::Range;

use cellpilot::internals::History;
use serde_json::{Value, json};

use crate::support::{
    demo_node::*,
    process::{Finished, Process},
    stations::*,
    *,
};

fn truth(node: &DemoNode) -> Value {
    node.events("vials").pop().unwrap()["vials"].clone()
}

fn run(node: &DemoNode, sandbox: &Sandbox, tool: &str, tasks: &[Value]) -> Finished {
    node.run(sandbox, &sandbox.queue_file(tool, tasks)).finish()
}

fn ledger(node: &DemoNode, sandbox: &Sandbox) -> String {
    node.command(sandbox, &["ledger"]).stdout
}

#[test]
fn a_rack_that_has_moved_is_served_and_a_missing_vial_is_tried_again_and_skipped() {
    let node = DemoNode::vial_arm(&["--speed", "8", "--missing", "rack B3", "--rack-shift", "4", "--parallel"]);
    let sandbox = vials(&[("[steps.weigh]", "[[station_moves]]\nstation = 'rack'\nmm = [4, 0, 0]\n[steps.weigh]")]);
    let file = sandbox.write(
        "tour.json",
        tour_of(&["balance", "waste"]).to_json().to_string().replace("\"retries\":0", "\"retries\":2"),
    );
    let sheet = sandbox.write("tour.csv", "sample,vial\nV1,A1\nV2,B3\nV3,C8\nV4,B5\n");
    let said = node.command(&sandbox, &["run", &file, "--sheet", &sheet, "--yes"]).stderr;
    assert_has(&said, &["3 succeeded", "1 skipped", "Retry 2", "closed on nothing at rack B3"]);
    let moved = truth(&node).as_object().unwrap().clone().into_iter().filter(|(vial, place)| place != vial);
    assert_eq!(Value::from_iter(moved), json!({"rack A1": "waste", "rack B5": "waste", "rack C8": "waste"}));
    assert_has(&ledger(&node, &sandbox), &["V1, at waste", "V3, at waste", "V4, at waste"]);
    assert!(
        !said.contains("Retry 3")
            && node.until("among vials", 20).iter().all(|at| at["aside"].as_f64().unwrap() < 5e-4)
    );
}

#[test]
fn a_dropped_vial_halts_the_run_and_is_never_recorded_at_its_destination() {
    for changes in [&[][..], &[BY_SIGNAL]] {
        let (node, sandbox) = (DemoNode::vial_arm(&["--speed", "3", "--drop", "1"]), vials(changes));
        let finished = run(&node, &sandbox, "", &[transfer("rack A1", "balance")]).expect(1);
        assert_has(&finished.stdout, &["SAMPLE_LOST"]);
        assert_eq!(truth(&node)["rack A1"], "floor");
        assert_has(&ledger(&node, &sandbox), &["sample from rack A1, perhaps in the gripper"]);
        assert_eq!(node.events("grip").last().unwrap()["position"], 0.0);
    }
}

#[test]
fn a_drafted_project_has_the_arm_and_the_gripper() {
    let (node, sandbox) = (DemoNode::vial_arm(&["--speed", "8"]), Sandbox::new());
    node.command(&sandbox, &["init", &sandbox.project().display().to_string()]).expect(0);
    let file = sandbox.queue_file("", &[move_to("start"), shift("down", 0.05), json!({"task_type": "grip"})]);
    let mut process = Process::at_terminal(node.connect(&mut sandbox.command(&["run", &file, "--json"])));
    process.answer("and run?", "y");
    process.finish().assert_outcome("succeeded", 3, 3);
    assert_eq!(
        (&node.events("trajectory")[1]["points"], &node.events("grip")[0]["position"]),
        (&json!(11), &json!(0.0))
    );
}

#[test]
fn the_vacuum_cups_sensor_is_heeded_if_it_is_published() {
    let tasks = [transfer("tag 3", "hotplate")];
    for settings in ["", "dispatch = 'batch'"] {
        let (node, sandbox) = (
            DemoNode::start(&["--tool", "epick", "--grip-sensor", "--empty-tag", "3"]),
            Sandbox::with_settings(settings),
        );
        assert_has(&run(&node, &sandbox, "epick", &tasks).expect(1).stdout, &["NOTHING_GRIPPED"]);
        assert_eq!(node.events("step").len(), 1);
        assert!(!ledger(&node, &sandbox).contains("hotplate"));
        run(&node, &sandbox, "epick", &[transfer("tag 4", "hotplate")]).assert_outcome("succeeded", 2, 2);
    }
    let node = DemoNode::start(&["--tool", "epick", "--empty-tag", "3"]);
    run(&node, &Sandbox::new(), "epick", &tasks).assert_outcome("succeeded", 2, 2);
}

#[test]
fn a_sample_that_falls_off_the_cup_halts_the_run() {
    let (node, sandbox) = (
        DemoNode::start(&["--tool", "epick", "--grip-sensor", "--drop-at", "2", "--step-seconds", "1"]),
        Sandbox::new(),
    );
    let finished = run(&node, &sandbox, "epick", &[pick(3), go("home"), place(30)]);
    finished.assert_outcome("failed", 2, 3);
    assert_has(&(finished.stdout + &ledger(&node, &sandbox)), &["SAMPLE_LOST", "sample 3, perhaps in the gripper"]);
}

#[test]
fn the_vial_cell_weighs_a_rack_in_one_pass_and_sorts_out_what_is_out_of_range() {
    let masses = Vec::from_iter((0..23).map(|nth| if nth % 5 == 3 { 7.0 } else { 10.0 } + f64::from(nth) / 64.0));
    let node = DemoNode::vial_arm(&["--speed", "40", "--missing", "rack B3"]);
    let grams = Vec::from_iter(masses.iter().map(f64::to_string));
    let options = ["--grams"].into_iter().chain(grams.iter().map(String::as_str));
    let _devices = node.beside("vial_devices.py", &Vec::from_iter(options));
    let sandbox = vials(&[]);
    let places = Vec::from_iter((0..24).map(|nth| format!("{}{}", ["A", "B", "C"][nth / 8], nth % 8 + 1)));
    let rows = String::from_iter(places.iter().map(|place| format!("V-{place},{place},1\n")));
    let (file, sheet) =
        (sandbox.path("queues/weigh_and_shake.json"), sandbox.write("rack.csv", format!("sample,vial,time\n{rows}")));
    let mut running = Process::start(node.connect(&mut sandbox.command(&[
        "run",
        file.to_str().unwrap(),
        "--sheet",
        &sheet,
        "--yes",
    ])));
    // Each wait has a limit of its own, which the whole rack would overrun.
    (1..=23).for_each(|count| _ = node.until("grip", count * 6));
    assert_has(&running.finish().stderr, &["23 succeeded, 1 skipped"]);

    let (truth, ledger) = (truth(&node), ledger(&node, &sandbox));
    let report = sandbox.run(&["report", "--since", "1h", "--csv"]).expect(0).stdout;
    for (place, mass) in places.iter().filter(|place| *place != "B3").zip(masses) {
        let end = if mass < 9.5 { "waste".into() } else { format!("rack {place}") };
        assert_eq!(truth[format!("rack {place}")], end);
        assert_has(&ledger, &[&format!("V-{place}, at {end}")]);
        let line = report.lines().find(|line| line.starts_with("run") && line.contains(&format!("V-{place}"))).unwrap();
        assert!(line.split(',').any(|cell| cell.parse() == Ok(mass)), "{line}");
    }
}

#[test]
fn the_vial_cell_keeps_both_shaker_places_busy_and_survives_a_kill() {
    let node = DemoNode::vial_arm(&["--speed", "40"]);
    let (sandbox, log) = (vials_as_shipped(), "devices.jsonl");

    let _devices = node.beside("vial_devices.py", &["--log", sandbox.path(log).to_str().unwrap()]);
    let places = Vec::from_iter((0..24).map(|nth| format!("{}{}", ["A", "B", "C"][nth / 8], nth % 8 + 1)));
    // The two vials in the middle take longer, so that both are being shaken at the kill.
    let seconds = |place: &str| if ["B3", "B4"].contains(&place) { 15 } else { 4 };
    let rows = String::from_iter(places.iter().map(|place| format!("V-{place},{place},{}\n", seconds(place))));
    let (file, sheet) =
        (sandbox.path("queues/weigh_and_shake.json"), sandbox.write("rack.csv", format!("sample,vial,time\n{rows}")));
    let shakes = || {
        let events = json_lines(&std::fs::read_to_string(sandbox.path(log)).unwrap_or_default());
        Vec::from_iter(events.into_iter().filter(|event| event["event"] == "shake"))
    };
    let start = |arguments: &[&str]| Process::start(node.connect(&mut sandbox.command(arguments)));
    let mut running = start(&["run", file.to_str().unwrap(), "--sheet", &sheet, "--yes"]);
    (1..=12).for_each(|count| eventually("the next shake", || (shakes().len() >= count).then_some(())));
    running.kill();

    let state = node.command(&sandbox, &["ledger", "--json"]).json();
    assert_eq!(state["doubts"].as_array().unwrap().len(), 2, "{state}");
    // The shaker finishes what it was sent. Until then it counts as busy with another client's goal.
    eventually("the cell is settled", || {
        (node.command(&sandbox, &["ledger", "settle"]).status == Some(0)).then_some(())
    });
    assert_has(&node.command(&sandbox, &["jobs"]).stderr, &["run --continue 11,12"]);
    let mut running = start(&["run", "--continue", "11,12", "--skip=11,12", "--yes"]);
    (13..=24).for_each(|count| eventually("the next shake", || (shakes().len() >= count).then_some(())));
    assert_has(&running.finish().expect(0).stderr, &["V-B3 is still at shaker", "14 jobs: 12 succeeded, 2 deviated"]);

    let (truth, ledger, shakes) = (truth(&node), ledger(&node, &sandbox), shakes());
    for place in &places {
        assert_eq!(truth[format!("rack {place}")], format!("rack {place}"));
        assert_has(&ledger, &[&format!("V-{place}, at rack {place}")]);
    }
    assert!(shakes.len() == 24 && shakes.iter().any(|shake| shake["occupied"] == 2), "{shakes:?}");
    // On a busy computer a shake may be over before the arm brings the next vial, so the places are counted instead.
    let history = History::open(&sandbox.home()).unwrap().samples(jiff::Timestamp::UNIX_EPOCH).unwrap();
    let stays = history.iter().flat_map(|vial| &vial.stays).filter(|stay| stay.station == "shaker").map(|stay| {
        let since = stay.since.parse::<jiff::Timestamp>().unwrap().as_duration().as_secs_f64();
        since..since + stay.seconds
    });
    let stays = Vec::from_iter(stays);
    let is_shared = |own: &&Range<f64>| stays.iter().any(|it| it != *own && it.start < own.end && own.start < it.end);
    assert!(stays.len() == 24 && stays.iter().filter(is_shared).count() >= 18, "{stays:?}");
}
