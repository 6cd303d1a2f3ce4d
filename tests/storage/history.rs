//! The store: what a run leaves behind, and what survives a crash or a bad disk.

use std::fs;

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{process::Process, rig::*, *};

fn record(sandbox: &Sandbox, id: RunId) -> RunRecord {
    History::open(&sandbox.home()).unwrap().run(id).unwrap().unwrap()
}

#[test]
fn a_run_is_recorded_with_its_request_approval_goals_and_notes() {
    let rig = Rig::new(Sandbox::new());
    let request = "pick sample 3, place it at tag 4, go home";
    let digest = rig.ask(request).plan.digest.unwrap();
    rig.start();
    rig.until_run_ends();
    let notes = "=1+1, \"µ\"'); DROP TABLE runs; --\n100%";
    rig.send(Command::SaveNotes { run: 1, text: notes.into() });
    rig.client.close();

    let record = record(&rig.sandbox, 1);
    let run = &record.summary;
    assert_eq!((run.request.as_deref(), run.proposed_by.as_str()), (Some(request), "the agent (offline planner)"));
    assert_eq!((run.approved_by.as_str(), &run.digest, run.notes.as_str()), ("tester", &digest.to_string(), notes));
    assert_eq!((run.outcome.as_str(), run.completed, run.total), ("failed", 1, 3));
    assert_eq!(
        record.steps.iter().map(|step| step.state).collect::<Vec<_>>(),
        [StepState::Done, StepState::Failed, StepState::NotRun]
    );
    assert_eq!(record.steps.iter().filter_map(|step| step.goal.clone()).collect::<Vec<_>>(), rig.goals());
    assert!(record.steps[0].seconds.is_some() && record.steps[1].error.is_some());
    assert_eq!(plan(Queue::parse(&record.queue.to_string()).unwrap()).digest, Some(digest));

    let found = |search| History::open(&rig.sandbox.home()).unwrap().runs_of(None, search, 10).unwrap().len();
    assert_eq!(
        ["SAMPLE 3", "Move to home", "100%", "'); drop", "failed", "1%1", "succeeded"].map(found),
        [1, 1, 1, 1, 1, 0, 0]
    );

    let csv = rig.sandbox.run(&["history", "1", "--csv"]).expect(0).stdout;
    let lines: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!((lines.len(), &lines[1]["notes"], lines[1]["state"].as_str()), (3, &format!("'{notes}"), "failed"));
    assert_eq!(rig.sandbox.run(&["history", "1", "--json"]).json()["steps"][0]["goal"], rig.goals()[0]);
}

#[test]
fn the_journal_cannot_be_rewritten() {
    let sandbox = Sandbox::new();
    sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]).expect(0);
    let database = rusqlite::Connection::open(sandbox.home().join("cellpilot.db")).unwrap();
    for change in ["UPDATE journal SET at = ''", "DELETE FROM journal"] {
        assert_has(&database.execute(change, []).unwrap_err().to_string(), &["append-only"]);
    }
}

#[test]
fn the_draft_returns_without_its_approval() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[pick(1), go("not yet a pose")]);
    let second = rig.state().plan.queue.rows[1].id;
    rig.send(Command::Edit(Edit::SetFields { rows: [second].into(), fields: vec![("target".into(), json!("home"))] }));
    rig.approve();
    rig.client.close();
    let state = Rig::new(rig.sandbox).state();
    assert_eq!((rows(&state), state.is_approved()), (vec![pick(1), go("home")], false));
}

#[test]
fn a_live_run_shuts_out_a_second_instance_and_a_killed_one_is_unknown() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[go("home"), wait(600_000.0), go("home")]);
    let mut first = Process::start(&mut sandbox.command(&["run", &file, "--yes"]));
    let listed = || sandbox.run(&["history", "--json"]).expect(0).json()[0].clone();
    first.until_it_says("[2/3]");
    eventually("the wait is recorded", || (listed()["completed"] == 1).then_some(()));
    assert_has(&sandbox.run(&["run", &file, "--yes"]).expect(2).stderr, &["another cellpilot"]);
    assert_eq!(listed()["outcome"], "running");

    first.kill();
    first.finish();
    assert_eq!(listed()["outcome"], "unknown");
    assert_eq!(record(&sandbox, 1).steps[1].state, StepState::Unknown);
    let rig = Rig::new(sandbox);
    assert_has(&rig.state().cell.ledger.doubts[0], &["during step 2 (Wait 600000 s)"]);
    assert!(rig.state().run.is_none() && rig.goals().is_empty());
}

#[test]
fn a_damaged_or_newer_database_is_named_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    let (file, path) = (sandbox.queue_file("epick", &[go("home")]), sandbox.home().join("cellpilot.db"));
    sandbox.run(&["run", &file, "--yes"]).expect(0);
    let good = fs::read(&path).unwrap();
    let (mut scribbled, mut newer) = (good.clone(), good.clone());
    scribbled[4096..].fill(0x55);
    newer[63] = 99;
    for (content, expected) in [
        (&b"not a database, but long enough to be read as one".repeat(9), "damaged"),
        (&scribbled, "damaged"),
        (&good[..5000].to_vec(), "damaged"),
        (&newer, "newer"),
    ] {
        fs::write(&path, content).unwrap();
        for command in [&["run", &file, "--yes"][..], &["history"]] {
            assert_has(&sandbox.run(command).expect(2).stderr, &["cellpilot.db", expected]);
        }
        assert!(fs::read(&path).unwrap() == *content);
    }
}

#[test]
#[cfg_attr(windows, ignore = "it fills the disk with ulimit")]
fn when_the_disk_takes_no_more_nothing_more_is_sent() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &vec![go("home"); 500]);
    // A limit on file size makes writes fail as a full disk does. Output goes through pipes, which have none.
    let mut limited = std::process::Command::new("bash");
    let cellpilot = sandbox.command(&["run", &file, "--yes", "--json"]);
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 400; exec \"$@\"", "bash"])
        .arg(cellpilot.get_program())
        .args(cellpilot.get_args());
    let output = limited.env("CELLPILOT_HOME", sandbox.home()).env_remove("BEAMBOT_BEAMLINE_CONFIG").output().unwrap();
    let events = json_lines(std::str::from_utf8(&output.stdout).unwrap());
    let last = events.last().unwrap();
    assert_eq!(last["outcome"], "failed");
    assert_has(std::str::from_utf8(&output.stderr).unwrap(), &["the history is incomplete"]);
    assert_has(last["error"].as_str().unwrap(), &["journal could not be written", "cellpilot.db", "full"]);

    sandbox.run(&["history"]).expect(0);
    let sent = events.iter().filter(|event| event["event"] == "accepted").count();
    assert!((1..500).contains(&sent));
    assert_eq!(record(&sandbox, 1).steps.iter().filter(|step| step.goal.is_some()).count(), sent);
}
