//! Deadlines are checked against the estimates before approval, and held to in a run.

use std::time::Duration;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::example_config, rig::*, stations::*, vial_cell::*, *};

fn marked(step: Value) -> Value {
    with(step, json!({"mark": "start"}))
}

fn within(step: Value, seconds: f64) -> Value {
    with(step, json!({"within": {"since": "start", "seconds": seconds}}))
}

fn severities(plan: &Plan) -> Vec<(&str, Severity)> {
    plan.findings.iter().map(|finding| (&*finding.code, finding.severity)).collect()
}

#[test]
fn a_deadline_that_the_estimates_miss_is_an_error_and_a_plain_wait_a_warning() {
    let target = vial_target(&vials_as_shipped());
    let since = |fields: Value| with(with(wait(20.0), json!({"since": "start"})), fields);
    let cases = [
        (within(step("weigh"), 39.0), Some(("deadline", Severity::Error))),
        (within(step("weigh"), 41.0), None),
        (
            within(with(group("phase", &[step("weigh")]), json!({"name": "Late"})), 39.0),
            Some(("deadline", Severity::Error)),
        ),
        (since(json!({"at_most": 39})), Some(("deadline", Severity::Error))),
        (since(json!({"at_most": 41})), None),
        (since(json!({})), Some(("wait-overrun", Severity::Warning))),
        (since(json!({"at_most": 19})), Some(("out-of-range", Severity::Error))),
        (since(json!({"at_mots": 50})), Some(("unknown-field", Severity::Error))),
        (
            with(step("weigh"), json!({"within": {"since": "strat", "seconds": 99}})),
            Some(("unknown-mark", Severity::Error)),
        ),
        (with(step("weigh"), json!({"within": 20})), Some(("wrong-type", Severity::Error))),
    ];
    for (last, finding) in cases {
        let plan = plan_in(&target, &[marked(wait(5.0)), wait(40.0), last.clone()]);
        assert_eq!(severities(&plan), Vec::from_iter(finding), "{last}");
    }
}

#[test]
fn a_deadline_counts_from_the_latest_mark_on_the_slowest_way() {
    let target = vial_target(&vials_as_shipped());
    let codes_for = |otherwise: f64| {
        let branch = if_heavy(&[wait(100.0), marked(wait(1.0))], &[wait(otherwise)]);
        plan_in(&target, &[marked(step("weigh")), branch, within(step("weigh"), 30.0)]).count(Severity::Error)
    };
    assert_eq!([codes_for(29.0), codes_for(31.0)], [0, 1]);
}

#[test]
fn a_stay_longer_than_the_station_allows_is_an_error() {
    let target = vial_target(&vials_as_shipped());
    let plan = |seconds| {
        plan_in(&target, &[transfer("rack A1", "shaker"), shake(300.0), wait(seconds), transfer("", "waste")])
    };
    assert_eq!((codes(&plan(80.0)), codes(&plan(100.0))), (vec![], vec!["deadline"]));
    assert_has(&plan(100.0).findings[0].message, &["the stay at the shaker", "6 min 40 s is allowed"]);
}

#[test]
fn an_approval_covers_a_deadline() {
    let target = vial_target(&vials_as_shipped());
    let digest = |seconds| plan_in(&target, &[marked(wait(1.0)), within(step("weigh"), seconds)]).digest.unwrap();
    assert_ne!(digest(10.0), digest(11.0));
}

#[test]
fn a_step_that_is_too_late_is_not_sent_until_a_person_lets_it_run_late() {
    let sandbox = vials_as_shipped();
    let rig = Rig::from(example_config(&sandbox, 1.0), sandbox);
    rig.load("", &[marked(wait(0.0)), confirm("Go on?"), within(step("weigh"), 0.1)]);
    rig.start();
    let yes = rig.until_asked();
    std::thread::sleep(Duration::from_millis(200));
    rig.send(yes);
    let (outcome, run) = rig.until_run_ends();
    assert_eq!((outcome, run.completed, rig.steps_sent()), (Outcome::Failed, 2, vec![]));
    assert_has(run.ending.unwrap().error.as_ref().unwrap(), &["TOO_LATE", "It was not sent."]);

    rig.host.close();
    assert_has(
        &rig.sandbox.run(&["run", "--continue", "1", "--yes"]).expect(1).stderr,
        &["This step is overdue", "Nothing was sent."],
    );
    let rig = vial_rig(rig.sandbox);
    assert!(rig.send(Command::Continue { run: 1, skips: false }).plan.findings[0].needs_person);
    rig.start();
    assert_eq!((rig.until_run_ends().0, rig.steps_sent()), (Outcome::Succeeded, vec![step("weigh")]));
}

#[test]
fn a_step_at_a_station_needs_the_sample_there_and_is_told_its_place() {
    let target = vial_target(&vials_as_shipped());
    assert_eq!(codes(&plan_in(&target, &[transfer("rack A1", "balance"), shake(5.0)])), ["not-at-station"]);
    let plan = plan_in(&target, &[transfer("rack A1", "shaker 2"), shake(5.0)]);
    let last = plan.steps.len() - 1;
    assert_eq!(
        (plan.call(last, None).unwrap().message, plan.steps[last].seconds),
        (json!({"slot": 1, "seconds": 5.0}), 5.0)
    );
}

#[test]
fn a_batch_ends_with_the_step_that_a_deadline_counts_from() {
    let target = Target { dispatch: Dispatch::Batch, ..demo_target() };

    let plan = plan_in(&target, &[marked(go("home")), go("rack_scan"), go("home"), within(go("rack_scan"), 500.0)]);
    assert_eq!([0, 1].map(|first| plan.goal_from(first)), [0..1, 1..3], "{:?}", plan.findings);
}
