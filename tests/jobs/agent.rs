//! The agent's tools for protocols, sheets, jobs and single rows.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::cli::demo_project;
use crate::{
    agent::turns::{ALLOW, execute, propose, rig},
    support::{model_server::*, rig::*, *},
};

fn with_model(settings: &str, script: Vec<Vec<Part>>) -> (Rig, ModelServer) {
    let server = ModelServer::start(Wire::OpenAi, script);
    (Rig::new(demo_project(&format!("{settings}\n{}", server.settings())).0), server)
}

fn results(server: &ModelServer) -> Vec<Value> {
    server.last().results().iter().map(|result| serde_json::from_str(result).unwrap()).collect()
}

#[test]
fn the_agent_reads_protocols_and_the_attached_sheet_and_its_jobs_wait_for_approval() {
    let from_sheet = call("propose_jobs", json!({"protocol": "anneal", "from_sheet": true, "values": {"anneal": 2}}));
    let reads = |tool| call(tool, json!({}));
    let script = vec![vec![reads("list_protocols"), reads("read_sheet"), from_sheet, reads("get_jobs"), execute()]];
    let (rig, server) = with_model(ALLOW, script);
    rig.send(Command::SetMode(Mode::Run));
    rig.send(Command::AttachSheet(Some(Arc::new(Sheet::parse("sample,tag\nA,1\nB,2").unwrap()))));
    let state = rig.ask("anneal the sheet");
    let results = results(&server);
    assert_eq!(results[0][0]["parameters"]["tag"]["max"], 29);
    assert_eq!(results[1]["rows"][2], json!({"row": 3, "cells": ["B", "2"]}));
    assert_eq!(results[3]["jobs"][1]["values"], json!({"tag": 2, "anneal": 2.0}));
    assert_eq!(job_states(&state), ["needs approval"; 2]);
    assert!(state.run.is_none() && rig.goals().is_empty());
}

#[test]
fn the_agent_cannot_answer_for_a_column_that_the_operator_has_not_mapped() {
    let from_sheet = call("propose_jobs", json!({"protocol": "anneal", "from_sheet": true, "values": {"anneal": 2}}));
    let (rig, server) = with_model("", vec![vec![from_sheet]]);
    rig.send(Command::AttachSheet(Some(Arc::new(Sheet::parse("tag,Time (min)\n1,5").unwrap()))));
    assert!(rig.ask("anneal the sheet").jobs.jobs.is_empty());
    assert_has(&server.last().results()[0], &["Time (min)", "map_sheet"]);
}

#[test]
fn one_faulty_job_or_a_gate_that_says_no_adds_none() {
    let jobs = |last: u32| json!({"protocol": "anneal", "jobs": [{"values": {"tag": 1}}, {"values": {"tag": last}}]});
    for (settings, arguments, words) in [
        ("", jobs(40), "Job 2: tag is 40"),
        ("", json!({"protocol": "aneal", "from_sheet": true}), "Did you mean anneal?"),
        ("", json!({"protocol": "anneal", "from_sheet": true}), "attached no sheet"),
        ("[tools]\npropose_jobs = 'off'", jobs(2), "Refused"),
    ] {
        let (rig, server) = with_model(settings, vec![vec![call("propose_jobs", arguments)]]);
        assert!(rig.ask("go").jobs.jobs.is_empty());
        assert_has(&server.last().results()[0], &[words]);
    }
}

#[test]
fn the_agents_role_cannot_approve_run_or_change_jobs() {
    let consent = JobsConsent {
        jobs: Vec::new(),
        confirmed_tool: None,
        is_yes_flag: false,
        is_unattended: false,
        one_at_a_time: false,
    };
    let commands = [Command::ApproveJobs(consent), Command::RunJobs, Command::EditJobs(JobEdit::Hold(JobId(1), false))];
    for command in commands.into_iter().chain([add_jobs(&Queue::default(), &[]), Command::AttachSheet(None)]) {
        assert!(!may_send(Role::Proposer, &command) && !may_send(Role::Viewer, &command), "{command:?}");
    }
}

#[test]
fn allow_does_not_move_the_arm_in_front_of_approved_jobs() {
    let (rig, _server) = rig(Wire::OpenAi, ALLOW, vec![vec![propose(&[go("home")]), execute()]]);
    rig.send(Command::SetMode(Mode::Run));
    rig.add_jobs(&tag_protocol(&[pick_tag()]), &[1]);
    rig.approve_jobs();
    assert!(rig.ask("go home").agent_awaits_approval() && rig.goals().is_empty());
}

#[test]
fn the_agent_reads_a_long_queue_in_pages_and_edits_rows_by_id() {
    let long = queue("epick", &vec![go("home"); 400]);
    // The model is shown the rows from the 301st on, and they get their ids in that order.
    let id = |row: usize| format!("r{}", row - 299);
    let edits = json!({"edits": [
        {"action": "set", "id": id(350), "fields": {"target": "tip_waste"}},
        {"action": "remove", "id": id(300)}, {"action": "insert", "id": id(399), "tasks": [wait(1.0)]},
    ]});
    let gone = json!({"edits": [{"action": "remove", "id": id(301)}, {"action": "remove", "id": id(300)}]});
    let read = call("get_current_tasks", json!({"from": 301}));
    let script = vec![vec![read], vec![call("edit_tasks", edits), call("edit_tasks", gone)]];
    let (rig, server) = rig(Wire::OpenAi, "", script);
    rig.send(Command::Load { queue: long.clone(), source: "a test".into() });
    let state = rig.ask("change row 351");
    let (rows, results) = (rows(&state), results(&server));
    assert_eq!((&results[0]["ids"][50], &results[0]["next_page_from"]), (&json!(id(350)), &Value::Null));
    assert_eq!((rows.len(), &rows[349], &rows[398]), (400, &go("tip_waste"), &wait(1.0)));
    assert_has(results[2]["error"].as_str().unwrap(), &["no row \"r1\""]);
    assert_eq!(state.draft.agent_change.as_ref().unwrap().marked.len(), 2);
}

#[test]
fn the_offline_planner_runs_a_protocol_for_samples_or_for_the_sheet() {
    let (sandbox, _) = demo_project("");
    let ask = |arguments: &[&str]| sandbox.run(&[&["ask", "--json"], arguments].concat()).expect(0).json();
    let tags = |result: &Value| {
        Value::from_iter(result["jobs"].as_array().unwrap().iter().map(|job| job["parameters"]["tag"].clone()))
    };
    assert_eq!(tags(&ask(&["Run anneal for samples 1 to 6"])), json!([1, 2, 3, 4, 5, 6]));
    assert_eq!(
        tags(&ask(&["run the Anneal protocol on the sheet.", "--sheet", &sandbox.write("a.csv", "tag\n9")])),
        json!([9])
    );
    for (request, words) in [
        ("run bake for samples 1 to 2", "The library has: anneal, hotplate"),
        ("run hotplate for samples 1 to 2", "cannot tell which parameter"),
        ("run anneal for samples 28 to 30", "Job 3: tag is 30"),
    ] {
        let result = ask(&[request]);
        assert_eq!(tags(&result), json!([]));
        assert_has(result["reply"].as_str().unwrap(), &[words]);
    }
}
