//! What earlier versions stored still opens whole. Each folder is named for its database's format version.

use std::{fs, path::PathBuf};

use cellpilot::internals::*;

use crate::support::{operator::Operator, rig::*, *};

fn stored(name: &str) -> PathBuf {
    repo("tests/fixtures/released").join(name)
}

fn data_folder(version: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home()).unwrap();
    for name in ["cellpilot.db", "window.json"] {
        fs::copy(stored(version).join(name), sandbox.home().join(name)).unwrap();
    }
    sandbox
}

#[test]
fn each_database_keeps_its_runs_chat_and_draft_and_takes_a_new_run() {
    for (version, steps, request) in [("2", 3, "Move to home, pick sample 3"), ("3", 4, "Pick sample 3, ask me")] {
        let sandbox = data_folder(version);
        let draft = Store::open(&sandbox.home()).unwrap().draft("/srv/cellpilot/project/cell.yaml".as_ref()).unwrap();
        assert_eq!(Queue::parse(&draft.unwrap()).unwrap().rows.len(), steps);
        let history = History::open(&sandbox.home()).unwrap();
        let run = history.run(1).unwrap().unwrap();
        assert_eq!((run.summary.outcome.as_str(), run.summary.completed), ("succeeded", steps));
        assert!(run.steps.iter().all(|step| step.state == StepState::Done && step.seconds.is_some()));
        let chat = Chat::restore(&history.chat(1).unwrap().unwrap()).unwrap();
        assert!(matches!(&*chat.transcript.items[0], ChatItem::Request(text) if text.starts_with(request)));

        let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[go("home")]);
        operator.runs();
        operator.click("History");
        operator.sees("Run 2 ·");
    }
}

#[test]
fn each_database_opens_with_an_empty_ledger_and_gives_a_report() {
    for version in ["2", "3"] {
        let sandbox = data_folder(version);
        let ledger = sandbox.run(&["ledger", "--json"]).expect(0).json();
        let parts = [&ledger["samples"], &ledger["doubts"], &ledger["racks"]["tip_rack"]["used"]];
        assert_eq!(parts, [&serde_json::json!([]); 3]);
        assert_has(&sandbox.run(&["report", "--since", "2020-01-01"]).expect(0).stdout, &["1 run: 1 succeeded"]);
    }
}

#[test]
fn pictures_and_step_times_are_kept() {
    let sandbox = data_folder("3");
    let history = History::open_alone(&sandbox.home()).unwrap();
    assert_eq!(history.image(1, 2).unwrap().width, 400);
    let queue = fs::read_to_string(stored("3/queue.json")).unwrap();
    let steps = sandbox.run(&["preview", &sandbox.write("queue.json", queue), "--json"]).json()["steps"].take();
    assert_eq!(steps[0]["measured"], true);
}

#[test]
fn a_saved_queue_opens_and_is_written_back_the_same() {
    let text = fs::read_to_string(stored("3/queue.json")).unwrap();
    let plan = plan(Queue::parse(&text).unwrap());
    assert_eq!((plan.steps.len(), plan.findings.len(), plan.queue.to_text()), (4, 0, text));
}

#[test]
fn a_cell_whose_last_run_was_unknown_starts_in_doubt() {
    let sandbox = data_folder("3");
    let database = rusqlite::Connection::open(sandbox.home().join("cellpilot.db")).unwrap();
    database.execute("UPDATE runs SET outcome = 'unknown', error = 'No result came.'", []).unwrap();
    drop(database);
    let doubts = sandbox.run(&["ledger", "--json"]).json()["doubts"].take();
    assert_eq!(doubts, serde_json::json!(["Run 1 has an unknown outcome. No result came."]));
    assert_eq!(data_folder("3").run(&["ledger", "--json"]).json()["doubts"], serde_json::json!([]));
}

#[test]
fn a_database_of_format_6_keeps_its_ledger_its_doubts_its_jobs_and_its_unfinished_run() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home()).unwrap();
    fs::copy(stored("6/cellpilot.db"), sandbox.home().join("cellpilot.db")).unwrap();
    let doubts = sandbox.run(&["ledger", "--json"]).expect(0).json()["doubts"].to_string();
    assert_has(&doubts, &["Run 3 has an unknown outcome", "The place of Film A3 is in doubt"]);
    assert_eq!(History::open(&sandbox.home()).unwrap().chats("/srv/cellpilot/project").unwrap().len(), 1);

    sandbox.write("queues/hotplate.json", fs::read(repo("assets/demo/queues/hotplate.json")).unwrap());
    sandbox.run(&["ledger", "settle", "--tool", "epick"]).expect(0);
    sandbox.run(&["ledger", "put", "Film A3", "gripper"]).expect(0);
    sandbox.run(&["run", "--continue", "3", "--yes", "--json"]).assert_outcome("succeeded", 19, 19);
    assert_eq!(sandbox.run(&["ledger", "--json"]).json()["samples"].as_array().unwrap().len(), 7);
}

/// Gives the sandbox a database of format 6 whose cell had no name, and so went by its file's.
fn with_unnamed_cell_of_format_6(home: &Sandbox) {
    fs::create_dir(home.home()).unwrap();
    fs::copy(stored("6/cellpilot.db"), home.home().join("cellpilot.db")).unwrap();
    home.database().execute_batch("UPDATE runs SET cell = 'cell'; UPDATE ledgers SET cell = 'cell'").unwrap();
}

fn run_in(home: &Sandbox, project: &Sandbox, arguments: &[&str]) -> process::Finished {
    process::Process::start(&mut crate::ledger::identity::with_home_of(home, project, arguments)).finish()
}

#[test]
fn cells_that_shared_a_ledger_each_keep_its_doubts_even_if_a_name_in_their_file_was_ignored() {
    let projects = [None, None, Some("Hood")].map(Sandbox::with_cell);
    with_unnamed_cell_of_format_6(&projects[0]);
    for project in &projects {
        let doubts = run_in(&projects[0], project, &["ledger", "--json"]).json()["doubts"].to_string();
        assert_has(&doubts, &["Run 3 has an unknown outcome", "The place of Film A3 is in doubt"]);
    }
}

#[test]
fn a_named_cell_takes_over_what_was_stored_under_its_files_name_only_if_that_file_was_in_use() {
    for was_in_use in [true, false] {
        let (named, unnamed) = (Sandbox::with_cell(Some("Hood")), Sandbox::with_cell(None));
        with_unnamed_cell_of_format_6(&named);
        if was_in_use {
            named.database().execute("UPDATE drafts SET cell = ?", [named.path("cell.yaml").to_str()]).unwrap();
        }
        run_in(&named, &named, &["ledger", "settle", "--tool", "epick"]).expect(0);
        let ledger = |project| run_in(&named, project, &["ledger", "--json"]).json();
        assert_eq!(ledger(&named)["unfinished"].as_array().unwrap().len(), usize::from(was_in_use));
        if !was_in_use {
            assert_has(&ledger(&unnamed)["doubts"].to_string(), &["Run 3 has an unknown outcome"]);
        }
    }
}
