//! A write that is acknowledged is on the disk, no reader is given a history that is out of date, and a backup is whole.

use std::fs;

use cellpilot::internals::*;

use crate::support::{rig::*, served::*, *};

const JAM: &str = "CREATE TRIGGER jam BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'jammed'); END";

fn has_run(runs: usize) -> Serving {
    let serving = Serving::start(Sandbox::new(), |command| command);
    let file = serving.sandbox.queue_file("epick", &[go("home")]);
    (0..runs).for_each(|_| _ = serving.run("anna", &["run", &file, "--yes"]).expect(0));
    serving
}

#[test]
fn a_write_that_cannot_be_made_is_refused_and_holds_up_no_other() {
    let mut serving = has_run(2);
    // This makes the database refuse one write for good, as a fault in cellpilot might.
    serving.sandbox.database().execute_batch("CREATE UNIQUE INDEX once ON runs (notes) WHERE notes <> ''").unwrap();
    let anna = Guest::at(&serving.address("anna"));
    let notes = |run| anna.tries(Command::SaveNotes { run, text: "the same".into() });
    assert_eq!((notes(99), notes(1)), (Err(Refusal::NoSuchRun { run: 99 }), Ok(())));
    assert!(matches!(notes(2), Err(Refusal::NotStored { .. })));
    anna.tries(put("S1", "tag 1")).unwrap();
    serving.process.kill();
    serving.process.finish();
    assert_eq!(serving.sandbox.run(&["ledger", "--json"]).json()["samples"][0]["id"], "S1");
}

#[test]
fn while_the_disk_takes_nothing_no_write_is_acknowledged_and_no_answer_is_stale() {
    let serving = has_run(1);
    serving.sandbox.database().execute_batch(JAM).unwrap();
    assert_has(&serving.run("anna", &["ledger", "put", "S1", "tag 1"]).expect(1).stderr, &["not on the disk"]);
    let ledger = serving.run("vera", &["ledger", "--json"]).expect(0);
    assert_eq!(ledger.json()["samples"][0]["id"], "S1");
    for command in [&["history"][..], &["history", "1"], &["report", "--since", "1h"]] {
        assert_has(&serving.run("vera", command).expect(2).stderr, &["out of date"]);
        assert_has(&serving.sandbox.run(command).expect(2).stderr, &["out of date"]);
    }
    assert_has(&serving.sandbox.run(&["ledger"]).expect(2).stderr, &["out of date"]);

    serving.sandbox.database().execute_batch("DROP TRIGGER jam").unwrap();
    let ledger = eventually("it is written", || {
        Some(serving.sandbox.run(&["ledger", "--json"])).filter(|it| it.status == Some(0))
    });
    assert_eq!(ledger.json()["samples"][0]["id"], "S1");
}

#[test]
fn a_backup_of_a_running_server_is_whole_and_replaces_no_file() {
    let (serving, restored) = (has_run(2), Sandbox::new());
    let file = restored.home().join("cellpilot.db").display().to_string();
    serving.sandbox.run(&["backup", &file]).expect(0);
    assert_eq!(restored.run(&["history", "--json"]).json().as_array().unwrap().len(), 2);
    assert_has(&serving.sandbox.run(&["backup", &file]).expect(2).stderr, &["exists already"]);
}

#[test]
fn a_database_is_backed_up_as_it_was_before_it_is_migrated() {
    for format in [2, 3, 6] {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.home()).unwrap();
        fs::copy(repo(&format!("tests/fixtures/released/{format}/cellpilot.db")), sandbox.home().join("cellpilot.db"))
            .unwrap();
        (0..2).for_each(|_| _ = sandbox.run(&["history"]).expect(0));
        let backups: Vec<_> =
            fs::read_dir(sandbox.home().join("backups")).unwrap().map(|it| it.unwrap().path()).collect();
        let [backup] = &backups[..] else { panic!("{backups:?}") };
        let query = "SELECT user_version, (SELECT count(*) > 0 FROM runs) FROM pragma_user_version";
        let found =
            rusqlite::Connection::open(backup).unwrap().query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)));
        assert_eq!(found, Ok((format, true)));
    }
}

#[test]
fn a_port_or_a_data_folder_that_is_in_use_is_worth_another_try() {
    let serving = has_run(0);
    Sandbox::new().run(&["serve", "--listen", serving.url.trim_start_matches("ws://")]).expect(1);
    serving.sandbox.run(&["serve", "--listen", "127.0.0.1:0"]).expect(1);
    Sandbox::new().run(&["serve", "--listen", "127.0.0.1"]).expect(2);
}
