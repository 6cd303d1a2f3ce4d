//! `cellpilot serve` as a process, and every command against it from another computer.

use cellpilot::internals::*;
use serde_json::json;

use crate::{
    jobs::cli::demo_project,
    support::{platform::Signal, process::Process, served::*, *},
};

fn serving() -> Serving {
    Serving::start(demo_project("").0, |command| command)
}

/// Starts a run that lasts until it is stopped.
fn begin_long_run(serving: &Serving, flags: &[&str]) -> Process {
    let file = serving.sandbox.queue_file("epick", &[vec![wait(80_000.0); 4], vec![go("home")]].concat());
    let process = serving.begins("anna", &[&["run", &file, "--yes", "--json"], flags].concat());
    Guest::at(&serving.address("vera")).until("it runs", |state| state.live_run().is_some());
    process
}

#[test]
fn tokens_are_made_listed_and_revoked_at_the_servers_own_computer() {
    let serving = serving();
    let token = |arguments: &[&str]| serving.sandbox.run(&[&["token"], arguments].concat());
    assert_has(&token(&["add", "Anna", "--role", "viewer"]).expect(2).stderr, &["a token named anna already"]);
    assert_has(&token(&["add", "the agent", "--role", "viewer"]).expect(2).stderr, &["letters, digits"]);
    assert_has(&token(&["revoke", "nobody"]).expect(2).stderr, &["no token named nobody"]);
    token(&["revoke", "ben"]).expect(0);
    let listed = token(&["list", "--json"]).expect(0).json();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[1]["name"], &listed[1]["role"]),
        (3, &json!("bluesky"), &json!("proposer"))
    );
    assert_has(&serving.run("ben", &["history"]).expect(2).stderr, &["missing, wrong or revoked"]);
    assert_has(&serving.run("anna", &["token", "list"]).expect(2).stderr, &["server's own computer"]);
    assert_has(&serving.run("anna", &["ledger", "--ros"]).expect(2).stderr, &["the server chooses the cell"]);
    assert_has(&serving.sandbox.run(&["stop"]).expect(2).stderr, &["--connect URL"]);
}

#[test]
fn the_commands_say_of_a_server_what_they_say_at_it() {
    let serving = serving();
    let (protocol, sheet) =
        (serving.sandbox.path("queues/anneal.json"), serving.sandbox.write("two.csv", "sample,tag\nA,1\nB,2"));
    let protocol = protocol.to_str().unwrap();
    let same = |arguments: &[&str]| {
        assert_eq!(
            serving.run("vera", arguments).expect(0).stdout,
            serving.sandbox.run(arguments).stdout,
            "{arguments:?}"
        )
    };
    same(&["check", protocol, "--sheet", &sheet, "--json"]);
    same(&["preview", protocol, "--set", "tag=1", "--json"]);
    same(&["tools"]);

    let ran = serving.run("anna", &["run", protocol, "--sheet", &sheet, "--yes", "--json"]).expect(0);
    assert_eq!(json_lines(&ran.stdout).pop().unwrap()["jobs"][1]["run"], 2);
    let failing = serving.sandbox.queue_file("epick", &[go("home"), pick(29), go("tip_waste")]);
    let failed = serving.run("ben", &["run", &failing, "--yes", "--json"]);
    failed.assert_outcome("failed", 1, 3);
    assert_has(&failed.stderr, &["DETECTION_FAILED", &format!("--continue 3 --connect {}", serving.url)]);
    serving.run("anna", &["run", "--continue", "3", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
    assert_has(&serving.run("anna", &["ledger", "put", "C", "tag 9"]).expect(0).stdout, &["Sample: C"]);
    assert_has(&serving.run("vera", &["ledger", "remove", "C"]).expect(1).stderr, &["may not do that"]);
    for arguments in
        [&["history"][..], &["history", "3", "--json"], &["ledger", "--json"], &["report", "--since", "1h", "--csv"]]
    {
        same(arguments);
    }

    let ask = |request| serving.run("anna", &["ask", request, "--json"]).expect(0).json();
    let (first, second) = (ask("Move to home, then wait 1 s"), ask("Move to tip_waste"));
    assert!(!second["reply"].as_str().unwrap().contains(first["reply"].as_str().unwrap()), "{second}");
    assert_eq!(second["queue"]["tasks"].as_array().unwrap().last().unwrap()["target"], "tip_waste");
    assert_has(&serving.run("vera", &["doctor"]).expect(0).stdout, &["knows this token as vera (viewer)"]);
}

#[test]
fn an_unattended_run_outlives_its_command_and_only_stop_stops_it() {
    let serving = serving();
    begin_long_run(&serving, &["--unattended"]).finish().expect(0);
    let file = serving.sandbox.queue_file("epick", &[go("home")]);
    let refused = serving.run("ben", &["run", &file, "--yes", "--take-control"]).expect(1);
    assert_has(&refused.stderr, &["A run is in progress.", "Nothing was sent."]);
    let mut waiting = serving.begins("bluesky", &["run", &file, "--json"]);
    waiting.until_it_says("has no permit");
    waiting.signal(Signal::SIGINT);
    waiting.finish().assert_outcome("stopped", 0, 0);

    let state = Guest::at(&serving.address("vera")).client.snapshot();
    assert!(state.live_run().is_some_and(|run| !run.stopping && !run.pausing));
    let stopped = serving.run("vera", &["stop", "--json"]).expect(0).json();
    assert_eq!(stopped, json!({"link": "simulator", "at_rest": true, "why": null, "run": 1, "outcome": "stopped"}));
}

#[test]
fn a_command_takes_control_from_another_operator_only_when_told_to() {
    let serving = serving();
    let (ben, file) = (Guest::at(&serving.address("ben")), serving.sandbox.queue_file("epick", &[go("home")]));
    ben.does(Command::TakeControl);
    assert_has(&serving.run("anna", &["run", &file, "--yes"]).expect(1).stderr, &["ben is in control"]);
    assert!(ben.client.snapshot().plan.queue.rows.is_empty());
    serving.run("anna", &["run", &file, "--yes", "--take-control", "--json"]).assert_outcome("succeeded", 1, 1);
}

#[test]
fn a_proposer_runs_a_sheet_under_a_permit_and_a_restart_ends_the_permit() {
    let mut serving = serving();
    let give = ["permit", "add", "anneal", "--client", "bluesky", "--bound", "tag=1..3", "--runs", "9", "--for", "2h"];
    assert_has(
        &serving.run("anna", &give).expect(1).stderr,
        &["Pick sample at sample rack (tag 1)", "Allowed: tag 1 to 3", "No permit was given"],
    );
    assert_has(
        &serving.run("anna", &[&give[..], &["--yes"]].concat()).expect(0).stdout,
        &["bluesky may run anneal", "9 more times"],
    );
    let (protocol, sheet) =
        (serving.sandbox.path("queues/anneal.json"), serving.sandbox.write("two.csv", "sample,tag\nA,1\nB,2"));
    serving.run("bluesky", &["run", protocol.to_str().unwrap(), "--sheet", &sheet]).expect(0);
    assert_eq!(serving.run("vera", &["permit", "list", "--json"]).json()[0]["runs_left"], 7);

    let vera = Guest::at(&serving.address("vera"));
    serving.process.kill();
    serving.process.finish();
    eventually("the loss is noticed", || vera.client.loss());
    serving.process = Process::start(&mut serving.sandbox.command(&["serve", "--listen", &serving.url[5..]]));
    assert!(vera.until("it reconnects", |_| true).permits.live.is_empty());
}

#[test]
fn sigterm_is_stop_and_the_clients_are_told_how_the_run_ended() {
    let mut serving = serving();
    let mut run = begin_long_run(&serving, &[]);
    serving.process.signal(Signal::SIGTERM);
    serving.process.finish().expect(0);
    run.finish().assert_outcome("stopped", 0, 5);
    assert_has(&serving.sandbox.run(&["history", "1"]).stdout, &["stopped", "a signal to the server"]);
}

#[test]
fn a_command_that_loses_its_server_says_that_it_does_not_know() {
    let mut serving = serving();
    let mut run = begin_long_run(&serving, &[]);
    run.until_it_says("[1/5]");
    serving.process.kill();
    let ended = run.finish();
    ended.assert_outcome("unknown", 0, 5);
    assert_has(&ended.stderr, &["Stop cannot reach the cell", "may still be going on"]);
    assert_has(&serving.run("vera", &["stop"]).expect(2).stderr, &["Use the pendant"]);
}

#[test]
fn ctrl_c_between_two_submitted_jobs_submits_no_more() {
    let serving = serving();
    let file = serving
        .sandbox
        .write("queues/short.json", tag_protocol(&[with(wait(0.0), json!({"seconds": "$tag"}))]).to_text());
    let sheet = serving.sandbox.write("many.csv", format!("tag\n{}", "1\n".repeat(500)));
    let (anna, give) =
        (Guest::at(&serving.address("anna")), |target: &Target| permit("short", "bluesky", 500, 600, target));
    anna.until("the protocol is read", |state| state.plan.target.library.get("short").is_ok());
    for round in 1..=6 {
        let state = anna.does(Command::Stop);
        anna.does(Command::GivePermit(Box::new(give(&state.plan.target))));
        let mut run = serving.begins("bluesky", &["run", &file, "--sheet", &sheet, "--json"]);
        anna.until("some jobs have run", |state| state.permits.live[0].runs_left < 500 - round);
        run.signal(Signal::SIGINT);
        let ended = json_lines(&run.finish().expect(1).stdout).pop().unwrap();
        assert_eq!((&ended["outcome"], &ended["jobs"][499]["outcome"]), (&json!("stopped"), &json!("not_run")));
    }
}
