//! A list that has halted can be finished, from the command line and from the window, and nothing in it is done twice.

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::cli::demo_project;
use crate::support::{operator::Operator, rig::*, served::*, *};

fn samples_run(sandbox: &Sandbox) -> Vec<Value> {
    let runs = sandbox.run(&["history", "--json"]).json();
    runs.as_array().unwrap().iter().rev().map(|run| run["sample"].clone()).collect()
}

/// A sheet of six rows whose third is stopped at a question, since there is no terminal to answer it.
fn halted() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    let parameters = json!({"tag": {"type": "integer", "min": 1, "max": 12}, "sure": {"type": "flag"}});
    let tasks = [pick_tag(), with(confirm("Go on?"), json!({"disabled": "$sure"})), put_back("$tag")];
    let protocol = sandbox.write("p.json", protocol_file(parameters, &tasks));
    let sheet = sandbox.write("six.csv", "sample,tag,sure\nA,1,yes\nB,2,yes\nC,3,no\nD,4,yes\nE,5,yes\nF,6,yes\n");
    let command = ["run", &protocol, "--sheet", &sheet, "--yes", "--json"];
    sandbox.run(&command).assert_outcome("stopped", 5, 13);
    let command = command.map(str::to_owned).into();
    (sandbox, command)
}

#[test]
fn continuing_a_row_goes_on_with_the_sheet_and_running_the_sheet_again_is_refused() {
    let (sandbox, command) = halted();
    let again: Vec<&str> = command.iter().map(String::as_str).collect();
    assert_has(
        &sandbox.run(&again).expect(1).stderr,
        &["broke off at C, with 2 jobs done and 3 waiting", "--continue 3 --project "],
    );
    sandbox.run(&["run", "--continue", "3", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 7, 7);
    assert_eq!(samples_run(&sandbox), ["A", "B", "C", "C", "D", "E", "F"]);
    let jobs = sandbox.run(&["jobs", "--json"]).json()["jobs"].take();
    assert_eq!(Vec::from_iter(jobs.as_array().unwrap().iter().map(|job| &job["outcome"])), ["succeeded"; 6]);
}

#[test]
fn the_waiting_jobs_can_be_run_or_dropped_after_the_broken_one_is_given_up() {
    for (command, runs) in [(&["jobs", "run", "--yes"][..], 6), (&["jobs", "clear"], 3)] {
        let (sandbox, _) = halted();
        sandbox.run(&["ledger", "give-up", "3"]).expect(0);
        sandbox.run(&["ledger", "put", "C", "tag 3"]).expect(0);
        assert_has(&sandbox.run(&["jobs"]).expect(0).stdout, &["stopped", "needs approval  F"]);
        sandbox.run(command).expect(0);
        assert_eq!(samples_run(&sandbox).len(), runs);
        assert!(!sandbox.run(&["jobs"]).stdout.contains("needs approval"));
    }
}

#[test]
fn a_server_continues_a_run_before_its_simulator_has_had_a_goal() {
    let sandbox = Sandbox::with_cell(None);
    sandbox.edit("cell.yaml", "simulator_tool: epick", "");
    let serving = Serving::start(sandbox, |command| command);
    let file = serving.sandbox.queue_file("epick", &[confirm("Go on?"), go("home")]);
    serving.run("anna", &["run", &file, "--yes"]).expect(1);
    serving.run("anna", &["run", "--continue", "1", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
}

/// A window whose list of three jobs has halted at the first.
fn failed_in_window(protocol: &[Value], error: &str) -> Operator {
    let mut operator = Operator::new(&[wait(7.0)]);
    operator.client.send(add_jobs(&tag_protocol(protocol), &[1, 2, 3]));
    let approve = approve_jobs(&operator.state());
    for command in [approve, Command::FailNextStep(Some(error.into())), Command::RunJobs] {
        operator.client.send(command);
    }
    operator.sees("Run failed");
    operator
}

#[test]
fn in_the_window_the_rest_of_a_job_runs_on_into_the_jobs_that_are_still_approved() {
    let mut operator = failed_in_window(&[json!({"task_type": "vision_moveto", "tag_id": "$tag"})], "DETECTION_FAILED");
    operator.clicks(&["Redo step 1 and continue", "Approve"]);
    operator.sees("Then 2 approved jobs will run");
    operator.click("Run, then the jobs");
    eventually("the list ends", || (job_states(&operator.state()) == ["succeeded"; 3]).then_some(()));
    assert_eq!(rows(&operator.state()), [wait(7.0)]);
}

#[test]
fn in_the_window_a_finished_job_gives_way_to_the_jobs_that_need_approval_again() {
    let mut operator = failed_in_window(&[pick_tag(), put_back("$tag")], "EXECUTION_FAILED");
    operator.clicks(&["No", "Yes", "Redo step 1 and continue", "Approve", "Run"]);
    operator.sees("S1 is now finished. The others are still to run");
    operator.sees("Needs your approval");
    assert!(operator.has_control("Run jobs") && !operator.has_control("Approve"));
    assert_eq!(rows(&operator.state()), [wait(7.0)]);
}

#[test]
fn a_pose_that_is_taught_again_is_offered_to_every_waiting_job_at_once() {
    let (sandbox, _) = demo_project("");
    let served = Served::new(sandbox);
    let mut protocol = tag_protocol(&[pick_tag(), put_back("$tag")]);
    let taught = demo_target().cell.poses["rack_scan"].clone();
    protocol.poses.insert("rack_scan".into(), taught.iter().map(|degrees| degrees + 0.5).collect());
    let mut operator = Operator::connected_to(&served.address("anna", Role::Operator));
    for tags in [[1, 2], [3, 4]] {
        operator.client.send(add_jobs(&protocol, &tags));
    }
    operator.sees("Waiting jobs will go to their own copy of rack_scan");
    operator.click("Use the registry's");
    let state = eventually("they are checked", || {
        Some(operator.state()).filter(|it| it.jobs.outdated_poses(&it.plan.target.cell).is_empty())
    });
    assert!(state.jobs.protocols.values().all(|protocol| protocol.queue.poses.is_empty()));
    operator.client.send(approve_jobs(&state));
    operator.client.send(Command::RunJobs);
    served.until("they have run", |state| job_states(state) == ["succeeded"; 4]);
    assert!(served.goals().iter().all(|goal| goal["poses"]["rack_scan"] == json!(taught)));
}
