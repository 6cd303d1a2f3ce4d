//! The joints and the signals of a run: their recording, their replay and their export.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::{
    serving::python::python,
    support::{operator::Operator, rig::*, *},
};

fn steps() -> [Value; 5] {
    [go("rack_scan"), wait_until(60.0, 100.0), json!({"task_type": "picture"}), confirm("Go?"), go("home")]
}

fn with_hotplate() -> Sandbox {
    Sandbox::with_settings(&std::fs::read_to_string(repo("assets/demo/cellpilot.toml")).unwrap())
}

/// Its first run has failed at its last step. It is slow enough for the arm to be recorded at each pose.
fn after_a_failure() -> Rig {
    let sandbox = with_hotplate();
    let rig = Rig::from(config(&sandbox, 3.0), sandbox);
    rig.load("epick", &steps());
    rig.start();
    let yes = rig.until_asked();
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    rig.send(yes);
    assert_eq!(rig.until_run_ends().0, Outcome::Failed);
    rig
}

#[test]
fn a_run_keeps_its_joints_and_signals_across_a_restart_and_nothing_is_kept_between_runs() {
    let rig = after_a_failure().restart();
    let read = |run| rig.client.ask::<Arc<Recording>>(Command::ReadHistory(HistoryQuery::Recording(run))).unwrap();
    let (recording, cell) = (read(1), rig.state().plan.target.cell.clone());
    let joints = Vec::from_iter(recording.joints.0.iter().filter_map(|(_, joints)| joints.clone()));
    assert!(joints[0] == cell.poses["home"] && joints.contains(&cell.poses["rack_scan"]));
    let temperatures = Vec::from_iter(recording.signals["hotplate"].0.iter().filter_map(|(_, value)| value.as_f64()));
    assert!(temperatures[0] == 22.0 && temperatures.is_sorted() && *temperatures.last().unwrap() >= 60.0);
    assert_eq!(*read(2), Recording::default());
    let unowned = "SELECT count(*) FROM recordings WHERE id NOT IN (SELECT recording FROM recorded_runs WHERE run = 1)";
    assert_eq!(rig.sandbox.database().query_row(unowned, [], |row| row.get::<_, i64>(0)).unwrap(), 0);
}

#[test]
fn one_cursor_drives_the_steps_the_signals_and_the_picture() {
    let sandbox = with_hotplate();
    let mut operator = Operator::at(config(&sandbox, 3.0), sandbox, &steps());
    operator.runs();
    operator.sees("Waiting for you");
    operator.client.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    operator.clicks(&["Yes, continue", "Replay"]);
    for words in ["5  Move to home: failed", "Camera picture", "Hotplate: 60", "Grey: the arm at", "Plot of hotplate"] {
        operator.sees(words);
    }
    operator.click("1  Move to rack_scan: done");
    for words in ["1  Move to rack_scan: running", "5  Move to home: not run", "No picture had been", "Hotplate: 22 °C"]
    {
        operator.sees(words);
    }
}

#[test]
#[ignore = "needs the mcap package; run ros/test.sh"]
fn the_mcap_package_reads_an_exported_run_back() {
    let rig = after_a_failure();
    let (sandbox, file) = (&rig.sandbox, rig.sandbox.path("run.mcap"));
    rig.client.ask::<Arc<Recording>>(Command::ReadHistory(HistoryQuery::Recording(1))).unwrap();
    sandbox.run(&["history", "1", "--mcap", file.to_str().unwrap()]).expect(0);
    let output = python().arg(repo("tests/fixtures/read_mcap.py")).arg(&file).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = json_lines(&String::from_utf8_lossy(&output.stdout));
    let last = |topic: &str| lines.iter().rfind(|line| line["topic"] == topic).unwrap();

    let (joints, cell) = (last("/joint_states"), rig.state().plan.target.cell.clone());
    assert_eq!(
        (&joints["type"], &joints["message"]["name"]),
        (&json!("sensor_msgs/msg/JointState"), &json!(cell.joints))
    );
    let at_rack = json!(Vec::from_iter(cell.poses["rack_scan"].iter().map(|it| it.to_radians())));
    assert!(lines.iter().any(|line| line["message"]["position"] == at_rack));
    assert_eq!(joints["message"]["header"]["stamp"]["sec"], joints["at"].as_u64().unwrap() / 1_000_000_000);
    assert!(last("/signals/hotplate")["message"]["data"].as_f64().unwrap() >= 60.0);
    assert_eq!(last("/picture/compressed")["message"]["data"], json!(b"\x89PNG"));
    assert_eq!(last("/rosout")["message"]["level"], 40);
    assert_has(&last("/rosout").to_string(), &["It failed at step 5", "PLANNING_FAILED"]);

    let absent = sandbox.path("absent.mcap");
    sandbox.run(&["history", "9", "--mcap", absent.to_str().unwrap()]).expect(2);
    assert!(!absent.exists());
}
