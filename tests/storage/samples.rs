//! Each sample's record, and the deviations that keep a sample from being green.

use std::time::Duration;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::example_config, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn samples(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run(&["samples", "--json"]).expect(0).json().as_array().unwrap().clone()
}

fn verdicts(sandbox: &Sandbox) -> Vec<String> {
    samples(sandbox).iter().map(|it| format!("{} {}", plain(&it["id"]), plain(&it["verdict"]))).collect()
}

fn anneal() -> Queue {
    tag_protocol(&[pick_tag(), place(30), wait(40.0), confirm("Done?"), pick(30), put_back("$tag")])
}

/// Its hotplate allows a wait that is long enough for a slow computer to act in.
fn patient_rig() -> Rig {
    let sandbox = Sandbox::new();
    let patient =
        |setup: &mut Setup| std::sync::Arc::make_mut(&mut setup.target.cell).stations[1].longest_stay_seconds = None;
    Rig::from(changed(config(&sandbox, 1000.0), patient), sandbox)
}

fn longer_than_is_tolerated() {
    std::thread::sleep(Duration::from_millis(5500));
}

#[test]
fn a_night_names_exactly_the_samples_that_did_not_get_what_was_approved() {
    let rig = Rig::new(Sandbox::new());
    let ids = rig.add_jobs(&anneal(), &[1, 2, 3, 4, 5]);
    rig.send(Command::EditJobs(JobEdit::RemoveBecause { jobs: vec![ids[4]], why: "It is <cracked>.".into() }));
    rig.send(Command::EditJobs(JobEdit::Change(ids[3], JobDetails { sample: "S4".into(), ..job_for(6) })));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    let asked_in = |run| {
        rig.until("the job asks", |state| state.live_run().is_some_and(|it| it.id == run && it.question().is_some()));
        rig.until_asked()
    };
    rig.send(asked_in(1));
    let yes = asked_in(2);
    longer_than_is_tolerated();
    rig.send(yes);
    let yes = asked_in(3);
    rig.send(Command::FailNextStep(Some("DETECTION_FAILED".into())));
    rig.send(yes);
    rig.until_at_rest();
    eventually("the failure is stored", || {
        (verdicts(&rig.sandbox)[2..] == ["S3 failed", "S4 not_run", "S5 not_run"]).then_some(())
    });
    rig.send(Command::Continue { run: 3, skips: false });
    rig.start();
    rig.until_at_rest();
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.send(asked_in(5));
    assert_eq!(rig.until_at_rest().jobs.tally(), "4 jobs: 2 succeeded, 2 deviated.");
    let rig = rig.restart();
    assert_eq!(rig.state().jobs.tally(), "4 jobs: 2 succeeded, 2 deviated.");

    let (sandbox, all) = (&rig.sandbox, samples(&rig.sandbox));
    assert_eq!(verdicts(sandbox), ["S1 done", "S2 deviated", "S3 deviated", "S4 done", "S5 not_run"]);
    assert_has(&all[1]["deviations"].to_string(), &["Step 3 (Wait 40 s) lasted", "against 40 s planned"]);
    assert_eq!(
        (&all[1]["stays"][0]["place"], &all[1]["place"]),
        (&json!("hotplate (tag 30)"), &json!("sample rack (tag 2)"))
    );
    assert!(all[1]["stays"][0]["seconds"].as_f64().unwrap() > 5.0 && all[1]["stays"][0]["planned_seconds"].is_number());
    assert_eq!(all[2]["runs"], json!([3, 4]));
    assert_has(&all[2]["deviations"].to_string(), &["was done again, after run 3 broke off"]);
    assert_has(&all[3]["events"].to_string(), &["tester changed tag from 4 to 6."]);
    let page = sandbox.run(&["report", "--since", "1h"]).stdout;
    let first_screen = page.split("All samples").next().unwrap();
    assert_eq!(Vec::from_iter((1..=5).filter(|it| first_screen.contains(&format!("<b>S{it}</b>")))), [2, 3, 5]);
    assert_has(
        first_screen,
        &["5 samples: 2 done, 2 deviated, 1 not run.", "tester removed the job: It is &lt;cracked&gt;."],
    );
    assert_has(&sandbox.run(&["samples", "--csv"]).stdout, &["parameter tag,stay hotplate (s)", ",deviated,"]);
    assert_has(&sandbox.run(&["history"]).stdout, &["deviated"]);
}

#[test]
fn a_stay_that_a_break_has_lengthened_is_a_deviation_and_so_is_a_correction() {
    let rig = patient_rig();
    rig.add_jobs(&tag_protocol(&[pick_tag(), place(30), wait(4000.0), pick(30), put_back("$tag")]), &[1]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until("it anneals", |state| state.live_run().is_some_and(|run| run.completed == 2));
    rig.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    rig.until_at_rest();
    rig.send(put("S1", "tag 30"));
    longer_than_is_tolerated();
    rig.send(Command::Continue { run: 1, skips: false });
    rig.start();
    let (outcome, run) = rig.until_run_ends();
    assert_eq!(run.title_of(outcome), "Run ended with a deviation");
    assert_has(
        &run.deviations.join(" "),
        &["tester corrected the ledger: S1 is at tag 30.", "S1 stayed", "at hotplate (tag 30), against about"],
    );
    rig.host.close();
    assert_eq!(samples(&rig.sandbox)[0]["deviations"], json!(run.deviations));
}

#[test]
fn a_wait_that_passes_its_at_most_is_a_deviation_and_one_within_it_is_not() {
    let rig = Rig::new(Sandbox::new());
    for (at_most, count) in [(0.1, 1), (100.0, 0)] {
        rig.load("epick", &[with(wait(0.0), json!({"at_most": at_most})), confirm("Go on?"), go("home")]);
        rig.start();
        let yes = rig.until_asked();
        std::thread::sleep(Duration::from_millis(200));
        rig.send(yes);
        assert_eq!(rig.until_run_ends().1.deviations.len(), count);
    }
}

#[test]
fn a_name_that_is_used_again_is_another_sample_and_each_has_its_own_output() {
    let sandbox = vials_as_shipped();
    let weigh = |vial: &str| [transfer(vial, "balance"), step("weigh"), transfer("", vial)];
    let file = sandbox.queue_file("none", &[weigh("rack A1"), weigh("rack A2")].concat());
    sandbox.run(&["run", &file, "--yes", "--simulate", "mass=1,2"]).expect(0);
    sandbox.run(&["ledger", "restock", "rack"]).expect(0);
    sandbox.run(&["run", &file, "--yes", "--simulate", "mass=3,4"]).expect(0);
    let told = samples(&sandbox)
        .iter()
        .map(|it| format!("{} {} {}", plain(&it["verdict"]), it["outputs"]["mass"].as_f64().unwrap(), it["runs"]))
        .collect::<Vec<_>>();
    assert_eq!(told, ["done 1 [1]", "done 2 [1]", "done 3 [2]", "done 4 [2]"]);
    assert_has(&sandbox.run(&["samples", "--since", "soon"]).expect(2).stderr, &["is not a time"]);
}

#[test]
fn a_history_of_format_6_gives_records_with_their_deviations() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.home()).unwrap();
    std::fs::copy(repo("tests/fixtures/released/6/cellpilot.db"), sandbox.home().join("cellpilot.db")).unwrap();
    // One wait of the second run is made to have lasted far too long.
    let lengthen = "DROP TRIGGER journal_keeps_entries;
        UPDATE journal SET entry = json_set(entry, '$.seconds', 1160.0) WHERE run = 2 AND entry ->> 'event' = 'waited'";
    sandbox.database().execute_batch(lengthen).unwrap();
    assert_eq!(verdicts(&sandbox)[..3], ["Film A1 done", "Film A2 deviated", "Film A3 failed"]);
    assert_has(&samples(&sandbox)[1]["deviations"].to_string(), &["lasted 1160 s, against"]);
}

#[test]
fn the_window_asks_why_a_job_is_removed_can_undo_that_and_tells_a_samples_story() {
    let sandbox = vials_as_shipped();
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    let tasks = [transfer("$vial", "balance"), step("weigh"), transfer("", "$vial")];
    let protocol = json!({"parameters": {"vial": {"type": "place", "station": "rack"}}, "tasks": tasks});
    operator.client.send(jobs_for(&Queue::parse(&protocol.to_string()).unwrap(), &["A1", "A2", "A3"]));
    operator.clicks(&["Actions on V-A2", "Remove…", "Remove", "Undo the removal"]);
    operator.sees("V-A2: needs approval");
    operator.clicks(&["Actions on V-A3", "Remove…", "Remove", "Approve 2 jobs", "Approve these jobs", "Run jobs"]);
    operator.sees("The jobs have ended");
    operator.click("Samples");
    operator.sees("3 samples: 2 done, 1 not run.");
    operator.click("V-A3: not run");
    operator.sees("removed the job, and gave no reason.");
}

#[test]
fn a_step_knows_its_phase_and_the_time_that_is_left_of_it() {
    let anneal = with(group("phase", &[wait(5.0), wait(7.0)]), json!({"name": "Anneal"}));
    let plan = plan(queue("epick", &[wait(1.0), anneal, wait(100.0)]));
    assert_eq!([0, 1, 2, 3].map(|step| plan.phase_of(step)), [None, Some("Anneal"), Some("Anneal"), None]);
    assert_eq!(plan.seconds_left_in_phase(1, 2), 7.0);
}

#[test]
fn a_reference_keeps_its_own_mass_and_a_tare_is_nobodys() {
    let sandbox = vials_as_shipped();
    let weigh = |vial: &str| vec![transfer(vial, "balance"), step("weigh"), transfer("balance", vial)];
    let sheet = sandbox.write("one.csv", "sample,vial\nX1,A1\n");
    let tasks = [weigh("$vial"), weigh("rack C8")].concat();
    let protocol = json!({"parameters": {"vial": {"type": "place", "station": "rack"}}, "tasks": tasks});
    let file = sandbox.write("reference.json", protocol.to_string());
    sandbox.run(&["run", &file, "--sheet", &sheet, "--yes", "--simulate", "mass=10,99"]).expect(0);
    let file = sandbox.queue_file("none", &[step("weigh"), transfer("rack B1", "waste"), transfer("rack B2", "waste")]);
    sandbox.run(&["run", &file, "--yes"]).expect(0);
    let masses = Vec::from_iter(samples(&sandbox).iter().map(|it| it["outputs"]["mass"].as_f64()));
    assert_eq!(masses, [Some(10.0), Some(99.0), None, None]);
}

#[test]
fn an_overstay_counts_while_cellpilot_is_closed_and_a_new_name_keeps_it() {
    let sandbox = vials_as_shipped();
    sandbox.edit("cell.yaml", "longest_stay_seconds: 400", "longest_stay_seconds: 1");
    let run = |task: Value| sandbox.run(&["run", &sandbox.queue_file("none", &[task]), "--yes"]).expect(0);
    run(transfer("rack A1", "shaker"));
    eventually("the stay is too long", || (verdicts(&sandbox) == ["sample from rack A1 deviated"]).then_some(()));
    run(wait(1.0));
    sandbox.run(&["ledger", "put", "sample from rack A1", "waste"]).expect(0);
    sandbox.run(&["ledger", "rename", "sample from rack A1", "Z1"]).expect(0);
    assert_eq!(verdicts(&sandbox), ["Z1 deviated"]);
}

#[test]
fn a_pause_after_a_wait_has_ended_still_lengthens_the_stay() {
    let rig = patient_rig();
    rig.load("epick", &[pick(1), place(30), wait(1.0), go("home"), wait(4000.0), go("rack_scan"), pick(30)]);
    rig.start();
    rig.until("it waits", |state| state.live_run().is_some_and(|run| run.completed == 4));
    rig.send(Command::Pause);
    rig.until("it is paused", |state| state.live_run().is_some_and(|run| run.activity == Activity::Paused));
    longer_than_is_tolerated();
    rig.send(Command::Resume);
    assert_has(&rig.until_run_ends().1.deviations.join(" "), &["sample 1 stayed", "at hotplate (tag 30)"]);
}
