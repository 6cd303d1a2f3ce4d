//! What is not known about a cell stays stored until a person settles it, and a failing journal stays on screen.

use std::{
    fs,
    io::{Seek, SeekFrom, Write},
};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, model_server::*, operator::Operator, rig::*, *};

fn ledger(sandbox: &Sandbox) -> Value {
    sandbox.run(&["ledger", "--json"]).expect(0).json()
}

fn settle(tool: &str) -> Command {
    Command::Settle { tool: tool.into() }
}

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.home().join("cellpilot.db")).unwrap()
}

#[test]
fn after_a_kill_nothing_runs_until_a_person_settles_the_cell() {
    let sandbox = Sandbox::with_settings("tools.execute_queue = 'allow'");
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[pick(1)]));
    let other = sandbox.queue_file("epick", &[go("home")]);
    for _ in 0..2 {
        let refused = sandbox.run(&["run", &other, "--yes", "--json"]);
        refused.assert_outcome("failed", 0, 1);
        assert_has(
            &refused.stderr,
            &["during step 1 (Pick sample at sample rack (tag 1))", "cellpilot ledger settle --tool NAME"],
        );
    }
    assert_has(&sandbox.run(&["ask", "go home, run", "--run"]).stdout, &["Nothing can run until a person"]);
    assert_has(&sandbox.run(&["doctor"]).expect(1).stdout, &["PROBLEM  ledger"]);
    assert_eq!(sandbox.run(&["history", "--json"]).json().as_array().unwrap().len(), 1);
    assert_eq!(ledger(&sandbox)["tool"], "epick");
    assert_has(&ledger(&sandbox)["doubts"].to_string(), &["unknown outcome", "place of sample 1 is in doubt"]);

    assert_has(&sandbox.run(&["ledger", "settle", "--tool", "claw"]).expect(2).stderr, &["none, epick, pipettor"]);
    assert_has(&sandbox.run(&["ledger", "settle"]).expect(2).stderr, &["--tool"]);
    sandbox.run(&["ledger", "settle", "--tool", "pipettor"]).expect(0);
    assert_eq!([&ledger(&sandbox)["tool"], &ledger(&sandbox)["doubts"]], [&json!("pipettor"), &json!([])]);
    sandbox.run(&["run", &other, "--yes", "--json"]).assert_outcome("succeeded", 1, 1);
}

#[test]
fn a_kill_during_a_tool_change_leaves_the_tool_unknown() {
    let sandbox = Sandbox::new();
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[exchange("dock", "epick")]));
    // Starting the simulator, which reports a tool, must not mend that.
    sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]).expect(1);
    let ledger = ledger(&sandbox);
    assert!(ledger["tool"].is_null(), "{ledger}");
    assert_has(&ledger["doubts"].to_string(), &["unknown outcome", "tool change broke off"]);
}

#[test]
fn a_tool_change_that_fails_is_a_doubt_that_only_settling_ends() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[exchange("dock", "epick")]);
    rig.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Failed);
    rig.send(Command::DismissRun);
    rig.send(Command::GiveUp { run: 1 });

    let rig = rig.restart();
    let plan = rig.load("epick", &[go("home")]).plan.clone();
    rig.send(Command::DeclareTool { tool: "epick".into() });
    rig.send(Command::Approve(Consent { tool_confirmed: true, ..consent(&plan) }));
    assert_has(rig.send(Command::Run).notice.as_ref().unwrap(), &["tool change broke off in run 1"]);
    assert!(rig.goals().is_empty());

    rig.send(settle("epick"));
    rig.send(Command::Run);
    assert_eq!((rig.until_run_ends().0, rig.goals().len()), (Outcome::Succeeded, 1));
    assert!(
        rig.entries()
            .iter()
            .any(|it| matches!(it, Entry::Settled { by, doubts, .. } if by == "tester" && doubts.len() == 1))
    );
}

#[test]
fn another_cell_has_a_ledger_of_its_own_and_needs_no_tool_named() {
    let sandbox = example(&[]);
    sandbox.kill_during_first_step(&sandbox.queue_file("", &[door("open")]));
    let demo_project = Sandbox::new();
    let output = demo_project.command(&["ledger", "--json"]).env("CELLPILOT_HOME", sandbox.home()).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["doubts"], json!([]));
    assert_eq!(ledger(&sandbox)["doubts"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.run(&["ledger", "settle", "--json"]).expect(0).json()["doubts"], json!([]));
}

#[test]
fn the_simulator_settles_nothing_of_the_real_cell() {
    let sandbox = Sandbox::new();
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[pick(1)]));
    database(&sandbox).execute("UPDATE runs SET link = 'ros'", []).unwrap();

    let file = sandbox.queue_file("epick", &[pick(1)]);
    assert_eq!(sandbox.codes(&file), [""; 0]);
    sandbox.run(&["run", &file, "--yes"]).expect(0);
    assert_has(&sandbox.run(&["ledger", "settle", "--tool", "epick"]).expect(0).stderr, &["pass --ros"]);

    let of_real_cell = CellAndLink { cell: "Demo cell".into(), link: "ros".into() };
    let real = History::open(&sandbox.home()).unwrap().recall(&of_real_cell).unwrap();
    assert!(real.last_run_broke_off, "the agent must still ask");
    assert_eq!((real.ledger.doubts.len(), real.unfinished.len()), (1, 1));
}

#[test]
fn the_window_shows_a_doubt_from_an_earlier_start_and_settles_it() {
    let sandbox = Sandbox::new();
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[go("tip_waste")]));
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[go("home")]);
    operator.sees("In doubt");
    operator.click("Approve");
    assert!(!operator.can_click("Run"));
    operator.clicks(&["Settle the doubt…", "epick"]);
    assert!(!operator.can_click("Settle"));
    operator.clicks(&["I have looked: the arm is at rest", "Settle", "Run"]);
    operator.sees("Run succeeded");
}

#[test]
fn allow_runs_only_a_queue_that_the_agent_wrote_whole() {
    let shift = |metres: f64| json!({"task_type": "moveto", "direction": "up", "distance": metres});
    let propose = |tasks: Value, replace: bool| call("propose_tasks", json!({"tasks": tasks, "replace": replace}));
    let (read, execute) = (|| vec![call("get_current_tasks", json!({}))], || call("execute_queue", json!({})));
    let half_typed: fn(&Plan) -> Command = |plan| {
        Command::Edit(Edit::SetFields {
            rows: [plan.queue.rows[0].id].into(),
            fields: vec![("distance".into(), json!(0.015))],
        })
    };
    let chosen: fn(&Plan) -> Command = |plan| Command::SetScope(plan.scope_from(1).unwrap());
    let opened: fn(&Plan) -> Command =
        |_| Command::Load { queue: queue("epick", &[go("home")]), source: "a file".into() };
    for (operator_does, agent_does, runs) in [
        (half_typed, vec![execute()], false),
        (half_typed, vec![propose(json!([go("rack_scan")]), false), execute()], false),
        (half_typed, vec![propose(json!([shift(0.015), go("rack_scan")]), true), execute()], false),
        (chosen, vec![execute()], false),
        (opened, vec![execute()], false),
        (half_typed, vec![propose(json!([go("rack_scan")]), true), execute()], true),
    ] {
        let first = vec![propose(json!([shift(0.1), go("home")]), true)];
        let server = ModelServer::start(Wire::OpenAi, vec![first, vec![Part::Text("Queued.")], read(), agent_does]);
        let rig = Rig::new(Sandbox::with_settings(&format!("tools.execute_queue = 'allow'\n{}", server.settings())));
        rig.send(Command::SetMode(Mode::Run));
        rig.send(operator_does(&rig.ask("queue it").plan));
        let state = rig.ask("now run it");
        assert_eq!((state.agent_awaits_approval(), rig.goals().len()), (!runs, usize::from(runs)));
    }
}

#[test]
fn allow_never_covers_a_pose_that_the_operator_left_in_the_queue() {
    let propose = |pose: &str| call("propose_tasks", json!({"tasks": [go(pose)]}));
    let calls = vec![propose("rack_scan"), propose("mine"), call("execute_queue", json!({}))];
    let server = ModelServer::start(Wire::OpenAi, vec![calls]);
    let rig = Rig::new(Sandbox::with_settings(&format!("tools.execute_queue = 'allow'\n{}", server.settings())));
    let mut queue = queue("epick", &[go("home")]);
    queue.poses.insert("mine".into(), vec![5.0, -90.0, 90.0, -90.0, -90.0, 0.0]);
    rig.send(Command::SetMode(Mode::Run));
    rig.send(Command::Load { queue, source: "a file".into() });
    assert!(rig.ask("run it").agent_awaits_approval() && rig.goals().is_empty());
}

#[test]
fn a_stop_that_came_too_late_still_makes_allow_ask_after_a_restart() {
    let sandbox = Sandbox::with_settings("tools.execute_queue = 'allow'");
    sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]).expect(0);
    let stop = json!({"event": "stop_requested"}).to_string();
    database(&sandbox).execute("INSERT INTO journal (run, at, entry) VALUES (1, '', ?)", [stop]).unwrap();
    assert_has(&sandbox.run(&["ask", "go home, run", "--run"]).stdout, &["did not allow"]);
}

#[test]
fn a_failing_journal_stays_on_screen_until_it_is_mended_and_loses_nothing() {
    let mut operator = Operator::new(&[go("home")]);
    let database = database(&operator.sandbox);
    database
        .execute_batch("CREATE TRIGGER jam BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'jammed'); END")
        .unwrap();
    operator.runs();
    operator.sees("Run failed");
    for command in [Command::DismissNotice, Command::DismissRun, Command::Run, Command::DismissNotice] {
        operator.client.send(command);
        operator.state();
        operator.sees("The journal cannot be written, so nothing more is sent");
    }
    operator.click("Approve");
    assert!(!operator.can_click("Run"));

    database.execute_batch("DROP TRIGGER jam").unwrap();
    eventually("the journal is mended", || operator.state().store_error.is_none().then_some(()));
    let failed = History::open(&operator.sandbox.home()).unwrap().run(1).unwrap().unwrap();
    assert_eq!((failed.summary.outcome.as_str(), failed.steps[0].state), ("failed", StepState::NotRun));
    operator.click("Run");
    operator.sees("Run succeeded");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it writes to /dev/full")]
fn output_that_is_cut_off_is_an_error() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[go("home")]);
    sandbox.run(&["run", &file, "--yes"]).expect(0);
    for arguments in [&["history", "1", "--csv"][..], &["history", "1", "--json"], &["check", &file, "--json"]] {
        let output = sandbox.command(arguments).stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(&String::from_utf8_lossy(&output.stderr), &["cut off", "No space left"]);
    }
}

#[test]
fn doctor_finds_a_damaged_page_that_no_usual_read_touches() {
    let sandbox = Sandbox::new();
    sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]).expect(0);
    sandbox.run(&["doctor"]).expect(0);
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'journal'";
    let page: u32 = database(&sandbox).query_row(root, [], |row| row.get(0)).unwrap();
    let file = fs::OpenOptions::new().write(true).open(sandbox.home().join("cellpilot.db")).unwrap();
    (&file).seek(SeekFrom::Start(u64::from(page - 1) * 4096)).unwrap();
    (&file).write_all(&[0x55; 4096]).unwrap();
    assert_has(&sandbox.run(&["doctor"]).expect(1).stdout, &["PROBLEM  history", "damaged"]);
}
