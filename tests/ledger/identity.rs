//! A cell keeps its ledger whatever it is called and wherever it lies, and shares it with no other.

use std::fs;

use serde_json::Value;

use crate::support::{process::*, *};

fn in_doubt(name: Option<&str>) -> Sandbox {
    let sandbox = Sandbox::with_cell(name);
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[go("tip_waste")]));
    sandbox
}

/// Runs a command on `project`, with the data folder of `home`.
pub fn with_home_of(home: &Sandbox, project: &Sandbox, arguments: &[&str]) -> std::process::Command {
    let mut command = project.command(arguments);
    command.env("CELLPILOT_HOME", home.home());
    command
}

fn needs_settling(home: &Sandbox, project: &Sandbox) -> Value {
    Process::start(&mut with_home_of(home, project, &["ledger", "--json"])).finish().expect(0).json()["needs_settling"]
        .take()
}

#[test]
fn a_renamed_cell_keeps_its_doubt_and_its_runs_keep_the_name_that_it_had() {
    let sandbox = in_doubt(Some("bench"));
    sandbox.write_demo_cell(Some("Bench"));
    let file = sandbox.queue_file("epick", &[go("home")]);
    assert_has(&sandbox.run(&["run", &file, "--yes"]).expect(1).stderr, &["unknown outcome", "Nothing was sent"]);
    assert_eq!(sandbox.run(&["history", "--json"]).json()[0]["cell"], "bench");
    assert_eq!(sandbox.run(&["report", "--since", "1h", "--json"]).json()["cells"][0]["cell"], "Bench");
}

#[test]
fn two_projects_without_a_name_have_a_ledger_each() {
    let (first, second) = (in_doubt(None), Sandbox::with_cell(None));
    assert_eq!(needs_settling(&first, &second), false);
    Process::start(&mut with_home_of(&first, &second, &["ledger", "settle", "--tool", "epick"])).finish().expect(0);
    assert_eq!(needs_settling(&first, &first), true);
}

#[test]
fn a_moved_project_and_a_second_checkout_of_a_named_cell_keep_the_doubt() {
    let (named, checkout) = (in_doubt(Some("bench")), Sandbox::with_cell(Some("bench")));
    assert_eq!(needs_settling(&named, &checkout), true);

    let (unnamed, moved) = (in_doubt(None), Sandbox::new());
    fs::remove_dir(moved.project()).unwrap();
    fs::rename(unnamed.project(), moved.project()).unwrap();
    assert_eq!(needs_settling(&unnamed, &moved), true);
}

#[test]
fn nothing_is_checked_or_run_against_a_ledger_that_cannot_be_read() {
    for content in ["", "no database"] {
        let sandbox = in_doubt(None);
        sandbox.run(&["ledger"]).expect(0);
        fs::write(sandbox.home().join("cellpilot.db"), content).unwrap();
        let file = sandbox.queue_file("epick", &[go("home")]);
        for command in
            [&["check", &file][..], &["preview", &file], &["run", &file, "--yes"], &["ledger"], &["ask", "go home"]]
        {
            assert_has(&sandbox.run(command).expect(2).stderr, &["cellpilot.db", "damaged"]);
        }
        assert_eq!(fs::read_to_string(sandbox.home().join("cellpilot.db")).unwrap(), content);
    }
}

#[test]
fn a_project_with_settings_uses_its_own_cell_file() {
    let sandbox = Sandbox::with_settings("");
    sandbox.write_demo_cell(Some("bench"));
    assert_eq!(sandbox.run(&["ledger", "--json"]).json()["cell"], "bench");
}

#[test]
fn every_result_names_its_link() {
    let (sandbox, protocol) = crate::jobs::cli::demo_project("");
    let (file, sheet) = (sandbox.queue_file("epick", &[go("home")]), sandbox.write("one.csv", "tag,anneal\n1,0\n"));
    for input in [&[&*file][..], &[&protocol, "--sheet", &sheet]] {
        for command in [&["check"][..], &["preview"], &["run", "--yes"], &["run"]] {
            let printed = sandbox.run(&[command, input, &["--json"]].concat());
            assert_eq!(json_lines(&printed.stdout).pop().unwrap()["link"], "simulator", "{command:?} {input:?}");
        }
    }
    assert_eq!(sandbox.run(&["ask", "go home", "--json"]).json()["link"], "simulator");
    assert_has(&sandbox.run(&["run", &file, "--yes"]).stderr, &["completed on the simulator"]);
}
