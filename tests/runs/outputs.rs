//! What steps return, and the checks of it, on the simulator.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::example_config, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn heavy_enough() -> Value {
    check("mass", "at_least", 9.5)
}

#[test]
fn a_check_tests_the_latest_output_and_nothing_is_sent_after_it_fails() {
    let sandbox = vial_cell(&[WITH_OUTPUTS]);
    let file = sandbox.queue_file("", &[step("weigh"), heavy_enough(), step("weigh"), heavy_enough(), shake(1.0)]);
    let finished = sandbox.run(&["run", &file, "--yes", "--json", "--sim-speed", "1000"]);
    finished.assert_outcome("failed", 3, 5);
    assert_has(&finished.stderr, &["mass 10 g", "CHECK_FAILED: mass is 7.5 g, not 9.5 g or above."]);
    assert_eq!(json_lines(&finished.stdout).pop().unwrap()["outputs"]["mass"], 7.5);
    let record = sandbox.run(&["history", "1", "--json"]).json();
    assert_eq!(
        json!([record["steps"][0]["outputs"][0]["value"], record["outputs"]["mass"], record["steps"][4]["goal"]]),
        json!([10.0, 7.5, null])
    );
    assert_has(&sandbox.run(&["history", "1", "--csv"]).stdout, &[",outputs", r#"""mass"":7.5"#]);
}

#[test]
fn each_job_of_a_sheet_has_its_own_outputs_in_the_result_and_the_report() {
    let sandbox = vials(&[]);
    let file = sandbox.project().join("queues/weigh_and_shake.json").display().to_string();
    let sheet = sandbox.write("two.csv", "sample,vial,time\nV-1,A1,1\nV-2,A2,1\n");
    let flags = ["--yes", "--json", "--sim-speed", "1000", "--simulate", "mass=9.25,11.75"];
    let finished = sandbox.run(&[&["run", &file, "--sheet", &sheet], &flags[..]].concat()).expect(0);
    let jobs = json_lines(&finished.stdout).pop().unwrap()["jobs"].take();
    assert_eq!(json!([jobs[0]["outputs"], jobs[1]["outputs"]]), json!([{"mass": 9.25}, {"mass": 11.75}]));
    let report = sandbox.run(&["report", "--since", "1h", "--csv"]).expect(0).stdout;
    let line_of = |sample: &str| report.lines().find(|line| line.starts_with("run") && line.contains(sample)).unwrap();
    assert_has(&report, &["output mass (g)"]);
    assert_has(line_of("V-1"), &[",9.25"]);
    assert_has(line_of("V-2"), &[",11.75"]);
    assert_has(&sandbox.run(&["run", &file, "--simulate", "mas=1"]).expect(2).stderr, &["no step has an output"]);
}

#[test]
fn a_value_that_cannot_be_tested_halts_whatever_the_rule_says() {
    for (simulated, state, weighings) in [("[7.5]", "skipped", 2), ("[]", "failed", 1), ("['heavy']", "failed", 1)] {
        let rig = vial_rig(vial_cell(&[WITH_OUTPUTS, ("[10.0, 7.5]", simulated)]));
        let tasks =
            [step("weigh"), on_failure(heavy_enough(), 0, "skip_job"), with(shake(1.0), json!({"time": "$tag"}))];
        let file = json!({"parameters": {"tag": {"type": "integer", "min": 1, "max": 2}}, "tasks": tasks});
        let protocol = Queue::parse(&file.to_string()).unwrap();
        rig.add_jobs(&protocol, &[1, 2]);
        assert_eq!((job_states(&rig.run_jobs())[0], rig.goals().len()), (state, weighings), "{simulated}");
    }
}

#[test]
fn equals_takes_a_text_a_number_or_a_flag() {
    for (simulated, wanted, outcome) in [
        ("['ok']", json!("ok"), Outcome::Succeeded),
        ("['ok']", json!("OK"), Outcome::Failed),
        ("[3.0]", json!(3), Outcome::Succeeded),
        ("[true]", json!(true), Outcome::Succeeded),
        ("[false]", json!(true), Outcome::Failed),
    ] {
        let rig = vial_rig(vial_cell(&[WITH_OUTPUTS, ("[10.0, 7.5]", simulated), ("unit = 'g',", "")]));
        rig.load("", &[step("weigh"), check("mass", "equals", wanted)]);
        rig.start();
        assert_eq!(rig.until_run_ends().0, outcome, "{simulated}");
    }
}

#[test]
fn a_continued_run_keeps_its_outputs_through_a_restart() {
    let rig = vial_rig(vial_cell(&[WITH_OUTPUTS]));
    rig.load("", &[step("weigh"), confirm("Go on?"), heavy_enough()]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Stop);
    let (_, run) = rig.until_run_ends();
    rig.host.close();

    let rig = vial_rig(rig.sandbox);
    rig.send(Command::Continue { run: run.id, skips: false });
    rig.start();
    rig.send(rig.until_asked());
    let (outcome, run) = rig.until_run_ends();
    assert_eq!((outcome, run.total(), &run.outputs[0].value), (Outcome::Succeeded, 2, &json!(10.0)));
}

#[test]
fn a_check_that_could_not_have_its_value_is_refused_before_approval() {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    let disabled = with(step("weigh"), json!({"disabled": true}));
    for (tasks, code) in [
        (vec![heavy_enough(), step("weigh")], "unknown-output"),
        (vec![disabled, heavy_enough()], "unknown-output"),
        (vec![step("wiegh"), heavy_enough()], "unknown-type"),
        (vec![step("weigh"), check("mas", "at_least", 1)], "unknown-output"),
        (vec![step("weigh"), on_failure(heavy_enough(), 1, "halt")], "cannot-recover"),
        (vec![step("weigh"), with(heavy_enough(), json!({"at_most": 9}))], "out-of-range"),
    ] {
        assert_eq!(codes(&plan_in(&target, &tasks)), [code], "{tasks:?}");
    }
}

#[test]
fn an_approval_covers_the_field_that_an_output_is_read_from() {
    let digest = |field| {
        let target = vial_target(&vial_cell(&[WITH_OUTPUTS, ("'grams'", field)]));
        plan_in(&target, &[step("weigh"), heavy_enough()]).digest.unwrap()
    };
    assert_ne!(digest("'grams'"), digest("'state'"));
}

#[test]
fn only_a_step_that_is_marked_safe_is_tried_again() {
    let tasks = [on_failure(step("weigh"), 1, "halt")];
    assert!(plan_in(&vial_target(&vial_cell(&[])), &tasks).digest.is_none());
    let rig = vial_rig(vial_cell(&[("error_field", "safe_to_retry = true\nerror_field")]));
    rig.load("", &tasks);
    rig.send(Command::FailNextStep(Some("UNSTABLE".into())));
    rig.start();
    assert_eq!((rig.until_run_ends().0, rig.goals().len()), (Outcome::Succeeded, 2));

    let sandbox = vial_cell(&[("error_field", "safe_to_retry = true\nmoves_arm = true\nerror_field")]);
    assert_has(
        &sandbox.run(&["check", &sandbox.queue_file("", &tasks)]).expect(2).stderr,
        &["cannot be safe_to_retry"],
    );
}

#[test]
fn the_window_shows_an_output_in_its_row() {
    let sandbox = vial_cell(&[WITH_OUTPUTS]);
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.client.send(Command::Load { queue: queue("", &[step("weigh"), heavy_enough()]), source: "a test".into() });
    operator.runs();
    eventually("the mass is drawn", || operator.drawn_texts().iter().any(|it| it.contains("mass 10 g")).then_some(()));
}
