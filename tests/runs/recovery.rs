//! `on_failure`: recovery that the operator approved in advance.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{rig::*, *};

/// The demo's rack ends at tag 12, so the simulator never detects these.
const MISSING: [u32; 3] = [20, 21, 22];

fn skipping() -> Queue {
    tag_protocol(&[go("home"), on_failure(pick_tag(), 2, "skip_job"), put_back("$tag")])
}

#[test]
fn the_rule_is_in_the_row_and_the_digest_and_never_in_the_goal() {
    let plans =
        [pick(1), on_failure(pick(1), 1, "halt"), on_failure(pick(1), 2, "halt"), on_failure(pick(1), 2, "skip_job")];
    let plans = plans.map(|step| plan(queue("epick", &[step])));
    let digests: std::collections::HashSet<_> = plans.iter().map(|plan| plan.digest.unwrap().to_string()).collect();
    assert_eq!(digests.len(), plans.len());
    assert!(plans.iter().all(|plan| goal(plan)["tasks"] == json!([pick(1)]) && plan.findings.is_empty()));
    assert_has(
        &describe_row(0, &plans[3]).detail(),
        &["on DETECTION_FAILED: try 2 more times, then skip to the next job"],
    );
}

#[test]
fn a_folded_repeat_shows_rules_that_differ_by_round() {
    let step = with(go("home"), json!({"on_failure": {"retries": "$n"}}));
    let plan = plan(queue("epick", &[json!({"task_type": "repeat", "for_each": {"n": [2, 9]}, "tasks": [step]})]));
    assert_has(plan.folded(0)[0].differences.as_ref().unwrap(), &["try 9 more times"]);
}

#[test]
fn a_rule_that_could_act_on_a_cell_in_doubt_is_an_error() {
    let rule = |step: Value, rule: Value| with(step, json!({"on_failure": rule}));
    let grip = json!({"task_type": "end_effector", "end_effector_action": "vacuum_on"});
    for (tasks, code) in [
        (vec![rule(pick(1), json!({"errors": ["EXECUTION_FAILED"]}))], "cannot-recover"),
        (vec![rule(pick(1), json!({"errors": ["DETECTION_FAILED", "TIMEOUT"]}))], "cannot-recover"),
        (vec![rule(pick(1), json!({"errors": ["PLANNING_FAILED"]}))], "cannot-recover"),
        (vec![on_failure(grip, 1, "halt")], "cannot-recover"),
        (vec![on_failure(exchange("dock", "epick"), 1, "halt")], "cannot-recover"),
        (vec![on_failure(json!({"task_type": "repeat", "count": 2, "tasks": [pick(1)]}), 1, "halt")], "cannot-recover"),
        (vec![on_failure(pick(1), 11, "halt")], "out-of-range"),
        (vec![on_failure(pick(1), 1, "skip")], "wrong-type"),
        (vec![rule(pick(1), json!({"retry": 1}))], "wrong-type"),
        (vec![pick(1), on_failure(place(30), 0, "skip_job")], "cannot-skip"),
        (vec![on_failure(go("home"), 0, "skip_job"), place(30)], "cannot-skip"),
    ] {
        let plan = plan(queue("epick", &tasks));
        assert_eq!((codes(&plan), plan.digest), (vec![code], None), "{tasks:?}");
    }
    let leaves = [pick(1), place(30), on_failure(pick(30), 0, "skip_job"), put_back(1)];
    assert_eq!(codes(&plan(queue("epick", &leaves))), ["skip-leaves-sample"]);
}

#[test]
fn a_job_is_retried_and_skipped_as_approved_and_the_list_goes_on() {
    for dispatch in ["step", "batch"] {
        let rig = Rig::new(Sandbox::with_settings(&format!("dispatch = '{dispatch}'")));
        rig.add_jobs(&skipping(), &[MISSING[0], 2]);
        let state = rig.run_jobs();
        assert_eq!(job_states(&state), ["skipped", "succeeded"]);
        let (home, missing) = (go("home"), pick(MISSING[0]));
        assert_eq!(
            rig.steps_sent(),
            [&home, &missing, &missing, &missing, &home, &pick(2), &put_back(2)].map(Value::clone)
        );

        let rig = rig.restart();
        let record = History::open(&rig.sandbox.home()).unwrap().run(1).unwrap().unwrap();
        assert_eq!((record.summary.outcome.as_str(), record.steps[1].retries), ("skipped", 2));
        assert!(state.plan.target.unfinished.is_empty() && rig.state().plan.target.unfinished.is_empty());
    }
}

#[test]
fn three_skips_in_a_row_halt_the_list() {
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&skipping(), &[&MISSING[..2], &[1], &MISSING, &[2]].concat());
    let state = rig.run_jobs();
    assert_eq!(job_states(&state), ["skipped", "skipped", "succeeded", "skipped", "skipped", "skipped", "approved"]);
    assert_has(state.jobs.halt.as_ref().unwrap(), &["3 jobs in a row"]);
}

#[test]
fn only_a_harmless_error_is_retried() {
    for (error, goals, outcome) in [
        ("DETECTION_FAILED: detector 'marker' found nothing (tag 1, timeout 10.0s)", 2, "succeeded"),
        ("EXECUTION_FAILED", 1, "failed"),
        ("DETECTION_FAILED, and then TIMEOUT", 1, "failed"),
        ("VACUUM_LOST", 1, "failed"),
    ] {
        let rig = Rig::new(Sandbox::new());
        rig.add_jobs(&tag_protocol(&[on_failure(pick_tag(), 2, "skip_job")]), &[1]);
        rig.send(Command::FailNextStep(Some(error.into())));
        assert_eq!((job_states(&rig.run_jobs()), rig.goals().len()), (vec![outcome], goals), "{error}");
    }
}

#[test]
fn a_run_that_is_not_in_the_list_retries_and_then_halts() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[on_failure(pick(MISSING[0]), 1, "skip_job")]);
    rig.start();
    assert_eq!((rig.until_run_ends().0, rig.goals().len()), (Outcome::Failed, 2));
    assert_eq!(rig.state().plan.target.unfinished.len(), 1);
}

#[test]
fn a_job_that_starts_with_a_relative_move_does_not_follow_a_skip_unasked() {
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&skipping(), &[MISSING[0]]);
    let up = json!({"task_type": "moveto", "direction": "up", "distance": 0.01});
    rig.add_jobs(&tag_protocol(&[up, pick_tag()]), &[1]);
    let state = rig.run_jobs();
    assert_eq!(job_states(&state), ["skipped", "needs approval"]);
    assert_eq!(state.jobs.jobs[1].check.as_ref().unwrap().findings[0].code, "relative-start");
}

#[test]
fn a_rack_steps_rule_covers_only_its_look_at_the_tag() {
    let tip = on_failure(json!({"task_type": "pickup_tip", "position": "A1"}), 2, "skip_job");
    let plan = plan(queue("pipettor", &[tip]));
    let with_rule =
        Vec::from_iter(plan.steps.iter().filter(|it| it.on_failure.is_some()).map(|it| it.task.kind_name()));
    assert_eq!((with_rule, codes(&plan)), (vec!["vision_moveto"], vec![]));
}
