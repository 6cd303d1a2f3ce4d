//! `--set` and `--sheet` on the command line.

use serde_json::{Value, json};

use crate::support::{platform::Signal, process::Process, rig::*, *};

/// A project with the demo's protocols, and the path of `anneal`.
pub fn demo_project(settings: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_settings(settings);
    let copy = |name: &str| {
        sandbox.write(&format!("queues/{name}"), std::fs::read(repo("assets/demo/queues").join(name)).unwrap())
    };
    let [protocol, ..] = ["anneal.json", "hotplate.json", "anneal.csv"].map(copy);
    (sandbox, protocol)
}

fn outcomes(result: &Value) -> Value {
    result["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|job| json!([job["outcome"], job["completed"], job["total"]]))
        .collect()
}

#[test]
fn a_row_of_a_sheet_gives_the_plan_that_set_gives() {
    let (sandbox, protocol) = demo_project("");
    let sheet = sandbox.write("night.csv", "Sample;Tag;Owner\nA;3;Ada\nB;4;\n");
    let checked =
        sandbox.run(&["check", &protocol, "--sheet", &sheet, "--set", "anneal=0,5 min", "--json"]).expect(0).json();
    let single = sandbox.run(&["check", &protocol, "--set", "tag=4", "--set", "anneal=30", "--json"]).expect(0).json();
    assert_eq!(checked["jobs"][0]["notes"], json!({"Owner": "Ada"}));
    assert_eq!(
        checked["jobs"][1],
        with(single, json!({"sample": "B", "parameters": {"tag": 4, "anneal": 30.0}, "notes": {}}))
    );
    let previewed =
        sandbox.run(&["preview", &protocol, "--sheet", &sheet, "--note", "Owner", "--json"]).expect(0).json();
    assert_eq!(previewed["jobs"][1]["steps"][2]["seconds"], 90.0);
}

#[test]
fn bad_values_are_named_and_nothing_runs() {
    let (sandbox, protocol) = demo_project("");
    let (good, bad) = (sandbox.write("good.csv", "tag\n1"), sandbox.write("bad.csv", "tag\n1\nseven"));
    for (flags, status, words) in [
        (&["--sheet", &bad][..], 2, "Row 3, column A"),
        (&["--sheet", &good, "--set", "tag=2"], 2, "which --set gives too"),
        (&["--set", "tag"], 2, "NAME=VALUE"),
        (&["--set", "tga=1"], 2, "The queue has tag, anneal"),
        (&["--set", "tag=40"], 2, "must be 1 to 29"),
        (&["--set", "tag=1", "--set", "tag=2"], 2, "twice"),
        (&[], 1, "tag needs a value"),
    ] {
        assert_has(&sandbox.run(&[&["run", &protocol, "--yes"], flags].concat()).expect(status).stderr, &[words]);
    }
    assert_has(&sandbox.run(&["run", &protocol, "--sheet", &good]).expect(1).stderr, &["not approved"]);
    assert_eq!(sandbox.run(&["history", "--json"]).json(), json!([]));
}

#[test]
fn a_sheet_runs_as_jobs_and_the_last_line_has_each_outcome() {
    let (sandbox, protocol) = demo_project("");
    let run = |rows: &str, status| {
        let sheet = sandbox.write("night.csv", format!("sample,tag,anneal,owner\n{rows}"));
        let finished = sandbox.run(&["run", &protocol, "--sheet", &sheet, "--yes", "--json"]).expect(status);
        json_lines(&finished.stdout).pop().unwrap()
    };
    let whole = run("A,1,1,Ada\nB,2,1,", 0);
    assert_eq!(
        (&whole["outcome"], &whole["completed"], &whole["total"]),
        (&json!("succeeded"), &json!(10), &json!(10))
    );
    let skipped = run("C,20,1,\nD,3,1,", 1);
    assert_eq!(
        (&skipped["outcome"], outcomes(&skipped)),
        (&json!("skipped"), json!([["skipped", 0, 5], ["succeeded", 5, 5]]))
    );
    let halted = run("E,20,1,\nF,21,1,\nG,22,1,\nH,4,1,", 1);
    assert_eq!((&halted["outcome"], &outcomes(&halted)[3]), (&json!("stopped"), &json!(["not_run", 0, 5])));

    let record = sandbox.run(&["history", "1", "--json"]).json();
    assert_eq!((&record["name"], &record["notes"]), (&json!("A · Anneal"), &json!("owner: Ada")));
    assert_eq!(record["queue"]["parameter_values"], json!({"tag": 1, "anneal": 1.0}));
}

#[test]
fn ctrl_c_stops_the_list_and_the_window_finds_the_rest_of_it() {
    let rig = Rig::new(Sandbox::new());
    rig.host.close();
    let protocol = tag_protocol(&[wait(600_000.0), pick_tag(), put_back("$tag")]);
    let protocol = rig.sandbox.write("long.json", protocol.to_text());
    let sheet = rig.sandbox.write("night.csv", "tag\n1\n2");
    let mut process =
        Process::start(&mut rig.sandbox.command(&["run", &protocol, "--sheet", &sheet, "--yes", "--json"]));
    eventually("the first job waits", || process.stdout().contains("step_started").then_some(()));
    process.signal(Signal::SIGINT);
    let result = json_lines(&process.finish().expect(1).stdout).pop().unwrap();
    assert_eq!(outcomes(&result), json!([["stopped", 0, 3], ["not_run", 0, 3]]));
    assert_eq!(job_states(&rig.restart().state()), ["stopped", "needs approval"]);
}

#[test]
fn a_sheet_does_not_run_ahead_of_the_jobs_that_wait_in_the_window() {
    let rig = Rig::new(Sandbox::new());
    let protocol = tag_protocol(&[pick_tag(), put_back("$tag")]);
    rig.add_jobs(&protocol, &[5]);
    rig.host.close();
    let (protocol, sheet) = (rig.sandbox.write("p.json", protocol.to_text()), rig.sandbox.write("one.csv", "tag\n1"));
    assert_has(&rig.sandbox.run(&["run", &protocol, "--sheet", &sheet, "--yes"]).expect(1).stderr, &["cellpilot jobs"]);
    assert_eq!(job_states(&rig.restart().state()), ["needs approval"]);
}

#[test]
fn a_sheets_text_stays_within_its_line() {
    let (sandbox, protocol) = demo_project("");
    let sheet = sandbox.write("night.csv", "sample,tag\n\"A\n1 job, 0 steps\u{1b}[2J\",1");
    let listing = sandbox.run(&["check", &protocol, "--sheet", &sheet]).expect(0).stdout;
    assert!(!listing.contains('\u{1b}') && listing.lines().filter(|line| line.starts_with("1 job")).count() == 1);
}

#[test]
fn jobs_whose_values_choose_other_steps_have_those_steps_listed() {
    let (sandbox, _) = demo_project("");
    let step = with(go("tip_waste"), json!({"disabled": "$stays"}));
    let protocol = sandbox.write("p.json", protocol_file(json!({"stays": {"type": "flag"}}), &[wait(1.0), step]));
    let sheet = sandbox.write("night.csv", "sample,stays\nA,yes\nB,no\nC,yes\nD,no");
    let listing = sandbox.run(&["check", &protocol, "--sheet", &sheet]).expect(0).stdout;
    assert_has(&listing, &["The steps of job 1", "The steps of job 2", "Move to tip_waste", "steps as job 2"]);
    assert!(!listing.contains("The steps of job 3"));
}

#[test]
fn ask_leaves_none_of_its_jobs_in_the_list_even_in_run_mode() {
    let (sandbox, _) = demo_project("");
    let asked = sandbox.run(&["ask", "--run", "run anneal for samples 2 to 3"]).expect(0);
    assert_has(&asked.stderr, &["These jobs are not kept"]);
    assert_eq!(sandbox.run(&["jobs", "--json"]).json()["jobs"], serde_json::json!([]));
}
