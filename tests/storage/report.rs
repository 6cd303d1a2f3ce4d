//! The hand-over report, and what a run's record says of how it went.

use std::collections::HashMap;

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{rig::*, *};

const ODD_NAME: &str = "=1+1 <script>alert(1)</script>";

/// A night with a picture, a skip, a failure, a correction and two jobs that are left.
fn night() -> Rig {
    let rig = Rig::new(Sandbox::with_settings(&format!("{HOTPLATE}simulated = {{ start = 22, per_second = 0 }}")));
    let parameters = json!({"tag": {"type": "integer", "min": 1, "max": 29}, "anneal": {"type": "number", "unit": "s", "min": 0, "max": 9, "default": 2}});
    let tasks = [
        on_failure(pick_tag(), 0, "skip_job"),
        confirm("Held?"),
        with(wait(0.0), json!({"seconds": "$anneal"})),
        put_back("$tag"),
    ];
    let protocol = Queue::parse(&protocol_file(parameters, &tasks)).unwrap();
    let Command::AddJobs(mut new) = add_jobs(&protocol, &[1, 2, 3, 4, 5]) else { unreachable!() };
    new.jobs[1].sample = ODD_NAME.into();
    new.jobs[1].notes = vec![("material".into(), "PMMA, 5 µm".into())];
    rig.send(Command::AddJobs(new));
    rig.send(Command::Capture);
    rig.until("the camera has a picture", |state| state.cell.shot.is_some());
    rig.approve_jobs();
    rig.send(Command::FailNextStep(Some("DETECTION_FAILED".into())));
    rig.send(Command::RunJobs);
    rig.send(rig.until_asked());
    rig.until("the third job begins", |state| state.live_run().is_some_and(|run| run.id == 3));
    let yes = rig.until_asked();
    rig.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    rig.send(yes);
    rig.until_at_rest();
    rig.send(put("Spare", "tag 31"));
    rig.send(Command::SaveNotes { run: 3, text: "The cup was worn.".into() });
    rig.host.close();
    rig
}

fn rows(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_page_has_the_whole_night_loads_nothing_and_keeps_text_as_text() {
    let page = night().sandbox.run(&["report", "--since", "1h"]).expect(0).stdout;
    assert_has(
        &page,
        &[
            "SIMULATOR",
            "3 runs: 1 skipped, 1 succeeded, 1 failed. 2 jobs",
            "=1+1 &lt;script&gt;alert(1)&lt;/script&gt;",
            "tag 2, anneal 2 s",
            "hotplate 22 °C",
            "material: PMMA, 5 µm",
            "The cup was worn.",
            "skipped, as approved, at step 1",
            "It failed at step 4",
            "tester corrected the ledger: Spare is at tag 31.",
            "The place of S3 is in doubt",
            "Run 3 (S3) is unfinished",
            "<b>S5</b>",
            "The list halted. S3 failed. Next in line: S4, S5.",
        ],
    );
    let sources: Vec<_> = page.split(" src=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    // Two questions and two failures have each kept a frame.
    assert_eq!(sources.len(), 4);
    assert!(sources.iter().all(|source| source.starts_with("data:image/png;base64,iVBORw0KGgo")));
    assert!(!page.contains("<script") && !page.contains("://"));
}

#[test]
fn the_csv_has_a_row_for_each_sample_and_no_formula() {
    let rig = night();
    let rows = rows(&rig.sandbox.run(&["report", "--since", "1h", "--csv"]).expect(0).stdout);
    let column =
        |kind: &str, name: &str| Vec::from_iter(rows.iter().filter(|it| it["kind"] == kind).map(|it| &*it[name]));
    assert_eq!(column("run", "sample"), ["S1", &format!("'{ODD_NAME}"), "S3"]);
    assert_eq!(column("run", "outcome"), ["skipped", "succeeded", "failed"]);
    assert_eq!(column("run", "parameter anneal (s)"), ["2"; 3]);
    assert_eq!(column("run", "signal hotplate highest (°C)")[1..], ["22"; 2]);
    assert_eq!((column("run", "pictures"), column("run", "place")[1]), (vec!["1", "1", "2"], "at sample rack (tag 2)"));
    assert_eq!((column("job", "sample"), column("job", "parameter tag")), (vec!["S4", "S5"], vec!["4", "5"]));
    assert_eq!(column("event", "events").len(), 2);
    assert!(rows.iter().flat_map(HashMap::values).all(|cell| !cell.starts_with('=')));

    let runs =
        |span: &[&str]| rig.sandbox.run(&[&["report", "--json"], span].concat()).json()["cells"][0]["runs"].take();
    assert_eq!(runs(&["--since", "2h", "--until", "1h"]), json!([]));
    let ended = runs(&["--since", "1h"])[2]["ended_at"].take();
    assert_eq!(runs(&["--since", ended.as_str().unwrap()]).as_array().unwrap().len(), 1);
}

#[test]
fn times_are_read_as_people_write_them() {
    let now: jiff::ZonedDateTime = "2026-03-02T06:30-05:00[-05:00]".parse().unwrap();
    let read =
        |text| read_span(text, None, &now).map(|(since, _)| since.to_string()).map_err(|error| error.to_string());
    for (text, utc) in [
        ("18:00", "2026-03-01T23:00:00Z"),
        ("6:00", "2026-03-02T11:00:00Z"),
        ("06:00:30", "2026-03-02T11:00:30Z"),
        (" 12h ", "2026-03-01T23:30:00Z"),
        ("2 days ago", "2026-02-28T11:30:00Z"),
        ("yesterday", "2026-03-01T05:00:00Z"),
        ("2026-03-01", "2026-03-01T05:00:00Z"),
        ("2026-03-01 18:00", "2026-03-01T23:00:00Z"),
        ("2026-03-01T18:00:00+01:00", "2026-03-01T17:00:00Z"),
    ] {
        assert_eq!(read(text).as_deref(), Ok(utc), "{text}");
    }
    for text in ["", "12", "25:00", "01/03/2026", "2026-02-30", "9999999 years"] {
        assert_has(&read(text).unwrap_err(), &["is not a time"]);
    }
    assert_has(&read("2026-03-03").unwrap_err(), &["after its end"]);
    assert_has(&Sandbox::new().run(&["report", "--since", "today"]).expect(0).stdout, &["Nothing ran"]);
}

#[test]
fn history_is_searched_by_sample_even_one_that_was_never_picked_or_has_a_new_name() {
    let sandbox = night().sandbox;
    sandbox.run(&["ledger", "rename", "S3", "Film C"]).expect(0);
    for (search, run) in [("s1", 1), ("<script>", 2), ("S3", 3), ("film c", 3)] {
        let runs = sandbox.run(&["history", "--search", search, "--json"]).json();
        assert_eq!(Vec::from_iter(runs.as_array().unwrap().iter().map(|it| &it["id"])), [run], "{search}");
    }
}

#[test]
fn a_record_names_the_run_it_continues_and_each_skip_pause_answer_and_stop() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("home"), confirm("First?"), confirm("Second?"), go("tip_waste"), confirm("Third?")]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Answer { question: (1, 1), yes: false });
    rig.send(Command::Continue { run: 1, skips: true });
    rig.start();
    for command in [rig.until_asked(), Command::Resume] {
        rig.send(Command::Pause);
        rig.send(command);
    }
    rig.until_asked();
    rig.send(Command::Stop);
    rig.host.close();

    let record = rig.sandbox.run(&["history", "2", "--json"]).json();
    assert_eq!((&record["continues"], &record["steps"][0]["number"]), (&json!(1), &json!("3")));
    let shown = rig.sandbox.run(&["history", "2"]).stdout;
    assert_has(&shown, &["Continues  run 1", "skips step 2 (", "question at step 3 (", "answered yes by tester"]);
    assert_has(
        &shown,
        &["pause was requested by tester", "resumed by tester", "Stop was requested by tester", "stopped at step 5"],
    );
    assert_has(&rig.sandbox.run(&["history", "1"]).stdout, &["answered no by tester", "Run 2 took over"]);
}

#[test]
fn an_overstay_that_raised_no_alert_and_a_skip_by_hand_are_in_the_report() {
    let sandbox = Sandbox::new();
    let hurried = |setup: &mut Setup| {
        std::sync::Arc::make_mut(&mut setup.target.cell).stations[1].longest_stay_seconds = Some(1.0)
    };
    let rig = Rig::from(changed(config(&sandbox, 1000.0), hurried), sandbox);
    rig.load("epick", &[pick(1), confirm("Go?"), place(30)]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Stop);
    rig.send(Command::Continue { run: 1, skips: true });
    rig.start();
    rig.until_at_rest();
    rig.host.close();
    let is_overstay = |row: &HashMap<String, String>| row["kind"] == "doubt" && row["events"].contains("longest stay");
    let report = || rows(&rig.sandbox.run(&["report", "--since", "1h", "--csv"]).stdout);
    let rows = eventually("the stay is over", || Some(report()).filter(|rows| rows.iter().any(is_overstay)));
    assert_eq!(rows[1]["place"], "at hotplate (tag 30)");
    let page = rig.sandbox.run(&["report", "--since", "1h"]).stdout;
    assert_has(page.split("Each run").next().unwrap(), &["and skips step 2"]);
}
