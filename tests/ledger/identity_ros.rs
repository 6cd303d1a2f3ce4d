//! A real link needs a cell that somebody has named, and that cell's doubts stay with its project.

use std::fs;

use serde_json::json;

use super::identity::with_home_of;
use crate::support::{demo_node::*, process::*, *};

#[test]
fn the_demo_cell_never_stands_in_for_a_real_one() {
    let node = DemoNode::start(&["--tool", "epick"]);
    for sandbox in [Sandbox::new(), Sandbox::with_settings("")] {
        let mut command = sandbox.command(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]);
        let refused =
            Process::start(node.connect(&mut command).env_remove("BEAMBOT_BEAMLINE_CONFIG")).finish().expect(2);
        assert_has(&refused.stderr, &["cellpilot.toml", "no cell file is named"]);
    }
    assert!(node.goals().is_empty());
}

/// Kills a run while the node is taking its sample.
fn cut_short(node: &DemoNode, sandbox: &Sandbox) {
    let mut running = node.run(sandbox, &sandbox.queue_file("epick", &[go("home"), pick(3), place(30)]));
    node.until("goal", node.goals().len() + 2);
    running.kill();
    running.finish();
}

#[test]
fn another_data_folder_finds_the_doubt_and_its_answer_counts_for_the_first() {
    let (node, first, second) =
        (DemoNode::start(&["--tool", "epick", "--step-seconds", "1"]), Sandbox::with_cell(None), Sandbox::new());
    cut_short(&node, &first);
    let other_login =
        |arguments: &[&str]| Process::start(node.connect(&mut with_home_of(&second, &first, arguments))).finish();
    let file = first.queue_file("epick", &[go("tip_waste")]);
    assert_has(&other_login(&["run", &file, "--yes"]).expect(1).stderr, &["Run 1 has an unknown outcome"]);
    assert_eq!(
        other_login(&["ledger", "--json"]).json()["samples"][0]["maybe_at"],
        json!(["gripper", "sample rack (tag 3)", "hotplate (tag 30)"])
    );
    assert_eq!(node.goals().len(), 2);

    other_login(&["ledger", "settle", "--tool", "epick"]).expect(0);
    other_login(&["ledger", "put", "sample 3", "gripper"]).expect(0);
    let ledger = node.command(&first, &["ledger", "--json"]).json();
    assert_eq!((&ledger["doubts"], &ledger["samples"][0]["place"]), (&json!([]), &json!("gripper")));
}

#[test]
fn a_doubt_outlasts_a_damaged_log_and_a_database_that_was_moved_away() {
    let node = DemoNode::start(&["--tool", "epick", "--step-seconds", "1"]);
    let sandbox = Sandbox::with_cell(Some("bench"));
    node.command(&sandbox, &["ledger", "refill", "tip_rack"]).expect(0);
    cut_short(&node, &sandbox);
    let file = |name: &str| sandbox.home().join(name);
    fs::write(file("cellpilot.db-wal"), [7; 4096]).unwrap();
    fs::remove_file(file("cellpilot.db-shm")).unwrap();
    let doubts = node.command(&sandbox, &["ledger", "--json"]).json()["doubts"].to_string();
    assert_has(&doubts, &["Run 1 has an unknown outcome", "lost its latest records"]);

    fs::remove_file(file("cellpilot.db")).unwrap();
    sandbox.write_demo_cell(Some("Bench"));
    node.run(&sandbox, &sandbox.queue_file("epick", &[go("home")])).finish().assert_outcome("failed", 0, 1);
    assert_eq!(node.goals().len(), 2);
}

#[test]
fn only_one_data_folder_at_a_time_runs_a_projects_cell() {
    let (node, first, second) = (DemoNode::start(&["--tool", "epick"]), Sandbox::with_cell(None), Sandbox::new());
    let file = first.queue_file("epick", &[go("home"), wait(600.0)]);
    let _running = node.run(&first, &file);
    node.until("goal", 1);
    let refused = Process::start(node.connect(&mut with_home_of(&second, &first, &["run", &file, "--yes"]))).finish();
    assert_has(&refused.expect(2).stderr, &["another data folder"]);
}

#[test]
fn a_restarted_cell_has_the_tool_that_the_ledger_has() {
    let sandbox = Sandbox::with_cell(None);
    DemoNode::start(&[]).run(&sandbox, &sandbox.queue_file("epick", &[go("home")])).finish().assert_outcome(
        "succeeded",
        1,
        1,
    );
    let restarted = DemoNode::start(&[]);
    let refused = restarted.run(&sandbox, &sandbox.queue_file("pipettor", &[go("home")])).finish();
    assert_has(&refused.expect(1).stderr, &["The fitted tool is epick"]);
    assert!(restarted.goals().is_empty());
    restarted.run(&sandbox, &sandbox.queue_file("epick", &[go("home")])).finish().assert_outcome("succeeded", 1, 1);
}

#[test]
fn a_ledger_from_before_the_project_had_a_mark_is_not_dropped_in_silence() {
    let (node, first, second) = (DemoNode::start(&["--tool", "epick"]), Sandbox::with_cell(None), Sandbox::new());
    node.command(&first, &["ledger", "put", "S1", "hotplate"]).expect(0);
    fs::remove_dir_all(first.path(".cellpilot")).unwrap();
    Process::start(node.connect(&mut with_home_of(&second, &first, &["ledger", "refill", "tip_rack"])))
        .finish()
        .expect(0);
    let ledger = node.command(&first, &["ledger", "--json"]).json();
    assert_has(&ledger["doubts"].to_string(), &["S1 is at hotplate (tag 30)"]);
    assert_eq!((&ledger["needs_settling"], &ledger["samples"][0]["id"]), (&json!(true), &json!("S1")));
}

#[test]
fn a_cell_file_without_a_project_keeps_its_doubt_beside_it() {
    let (node, files) = (DemoNode::start(&["--tool", "epick", "--step-seconds", "1"]), Sandbox::with_cell(None));
    let start = |login: &Sandbox| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_cellpilot"));
        command.args(["run", &files.queue_file("epick", &[go("home"), go("tip_waste")]), "--yes"]);
        command.arg("--cell").arg(files.path("cell.yaml")).env("CELLPILOT_HOME", login.home());
        Process::start(node.connect(command.stdin(std::process::Stdio::null())))
    };
    let (first, second) = (Sandbox::new(), Sandbox::new());
    let mut running = start(&first);
    node.until("goal", 1);
    running.kill();
    running.finish();
    assert_has(&start(&second).finish().expect(1).stderr, &["Run 1 has an unknown outcome"]);
}

#[test]
fn whoever_may_write_to_the_project_may_write_its_mark() {
    use std::os::unix::fs::PermissionsExt;
    let (node, sandbox) = (DemoNode::start(&["--tool", "epick"]), Sandbox::with_cell(None));
    fs::set_permissions(sandbox.project(), fs::Permissions::from_mode(0o777)).unwrap();
    node.command(&sandbox, &["ledger", "refill", "tip_rack"]).expect(0);
    let mode = |path: std::path::PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let mut files = fs::read_dir(sandbox.path(".cellpilot")).unwrap().map(|entry| entry.unwrap().path());
    let lock = files.find(|path| path.extension().is_some_and(|it| it == "lock")).unwrap();
    assert_eq!((mode(sandbox.path(".cellpilot")), mode(lock)), (0o777, 0o666));
}

#[test]
fn a_renamed_cell_keeps_its_unfinished_run_though_a_namesake_has_been_simulated() {
    let node = DemoNode::start(&["--tool", "epick"]);
    let (real, namesake) = (Sandbox::with_cell(Some("bench")), Sandbox::with_cell(Some("bench")));
    let file = real.queue_file("epick", &[confirm("Go on?"), go("home")]);
    node.run(&real, &file).finish().expect(1);
    Process::start(&mut with_home_of(&real, &namesake, &["check", &file])).finish().expect(0);
    real.write_demo_cell(Some("Bench 2"));
    node.command(&real, &["run", "--continue", "1", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
}

#[test]
fn after_a_restore_the_jobs_that_may_have_run_are_held() {
    let (node, sandbox) = (DemoNode::start(&["--tool", "epick"]), Sandbox::with_cell(None));
    let tasks = [with(confirm("Go on?"), json!({"disabled": "$sure"})), go("home")];
    let protocol = sandbox.write("p.json", protocol_file(json!({"sure": {"type": "flag"}}), &tasks));
    let sheet = sandbox.write("two.csv", "sample,sure\nA,no\nB,yes\n");
    node.command(&sandbox, &["run", &protocol, "--sheet", &sheet, "--yes"]).expect(1);
    sandbox.run(&["backup", sandbox.path("backup.db").to_str().unwrap()]).expect(0);
    node.command(&sandbox, &["run", "--continue", "1", "--skip", "--yes"]).expect(0);
    fs::remove_dir_all(sandbox.home()).unwrap();
    fs::create_dir(sandbox.home()).unwrap();
    fs::copy(sandbox.path("backup.db"), sandbox.home().join("cellpilot.db")).unwrap();
    node.command(&sandbox, &["ledger", "settle", "--tool", "epick"]).expect(0);
    node.command(&sandbox, &["jobs", "run", "--yes"]).expect(1);
    assert_eq!(node.goals().len(), 2);
}
