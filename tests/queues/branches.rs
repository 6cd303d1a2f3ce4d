//! Both branches are checked before approval, and so is what follows either.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{stations::*, vial_cell::*, *};

fn weighed(rest: &[Value]) -> Vec<Value> {
    [&[transfer("rack A1", "balance"), step("weigh")], rest].concat()
}

fn messages(plan: &Plan) -> String {
    Vec::from_iter(plan.findings.iter().map(ToString::to_string)).join("\n")
}

#[test]
fn a_finding_names_its_branch() {
    let target = vial_target(&vials(&[]));
    for (branch, words) in [
        (if_heavy(&[wait(1.0)], &[wait(1.0), transfer("", "oven")]), "Step 3: In step 2 of its else branch: "),
        (if_heavy(&[transfer("", "rack A2")], &[]), "Step 3: In its then branch: By the ledger"),
        (
            if_heavy(&[if_heavy(&[wait(1.0)], &[move_to("nowhere")])], &[]),
            "In its then → else branch: There is no pose",
        ),
    ] {
        let plan = plan_in(&target, &weighed(&[branch]));
        assert_has(&messages(&plan), &[words]);
        assert!(plan.digest.is_none());
    }
}

#[test]
fn what_follows_a_fork_must_be_right_after_either_branch() {
    let target = vial_target(&vials(&[]));
    let (to, pick) = (|place| [transfer("", place)], |place| json!({"task_type": "pick", "from": place}));
    let marked = with(wait(1.0), json!({"mark": "hot"}));
    let since = with(wait(5.0), json!({"since": "hot"}));
    for (rest, expected) in [
        (vec![if_heavy(&to("shaker 1"), &to("waste")), transfer("shaker 1", "rack A1")], &["empty-place"][..]),
        (vec![if_heavy(&to("waste"), &to("shaker 1")), transfer("shaker 1", "rack A1")], &["empty-place"]),
        (vec![if_heavy(&to("shaker 1"), &[]), transfer("rack A2", "balance")], &["occupied-place"]),
        (vec![if_heavy(&[], &to("shaker 1")), transfer("rack A2", "shaker 1")], &["occupied-place"]),
        (vec![if_heavy(&to("shaker 1"), &[]), transfer("rack A2", "shaker")], &[]),
        (vec![if_heavy(&to("shaker 1"), &to("shaker 1")), transfer("shaker 1", "rack A1")], &[]),
        (vec![if_heavy(&[pick("balance")], &[])], &["branches-differ"]),
        (vec![if_heavy(&[pick("balance")], &[pick("rack A2")])], &["branches-differ"]),
        (vec![if_heavy(&[move_to("home")], &[]), shift("up", 0.01)], &["unknown-start"]),
        (vec![if_heavy(std::slice::from_ref(&marked), &[]), since.clone()], &["unknown-mark"]),
        (vec![if_heavy(std::slice::from_ref(&marked), std::slice::from_ref(&marked)), since.clone()], &[]),
        (vec![with(if_heavy(&[wait(1.0)], &[wait(2.0)]), json!({"mark": "hot"})), since], &[]),
        (vec![with(if_heavy(&[wait(1.0)], &[]), json!({"at_mots": 11}))], &["unknown-field"]),
        (vec![json!({"task_type": "if", "value": "mass", "equals": "10,5", "then": [wait(1.0)]})], &["wrong-type"]),
    ] {
        let plan = plan_in(&target, &weighed(&rest));
        assert_eq!(codes(&plan), expected, "{}\n{}", json!(rest), messages(&plan));
    }
}

#[test]
fn a_value_must_be_measured_on_every_way_to_its_test() {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    let after = |then: &[Value], otherwise: &[Value]| {
        plan_in(&target, &[if_at_least("shaker", 1.0, then, otherwise), check("mass", "at_least", 1)])
    };
    assert_has(&messages(&after(&[step("weigh")], &[])), &["On one of the ways here"]);
    assert_eq!(codes(&after(&[wait(1.0)], &[step("weigh")])), ["unknown-output"]);
    assert!(after(&[step("weigh")], &[step("weigh")]).digest.is_some());
}

#[test]
fn branches_must_end_with_the_same_tool() {
    let look = json!({"task_type": "vision_moveto", "tag_id": 1, "detect_only": true});
    let plan = plan(queue("epick", &[look, if_at_least("detected_x", 0.0, &change_to_pipettor(), &[])]));
    assert_has(&messages(&plan), &["One branch ends with pipettor fitted, and the other with epick"]);
}

#[test]
fn the_move_after_a_fork_is_checked_from_where_each_branch_ends() {
    let target = vial_target(&vials(&[]));
    let ending_at = |one, other| {
        plan_in(
            &target,
            &[move_to("home"), step("weigh"), if_heavy(&[move_to(one)], &[move_to(other)]), move_to("home")],
        )
    };
    let is_refused = |plan: Plan| plan.findings_of(Some(3)).iter().any(|it| it.code == "inside-station");
    assert_eq!(
        [("home", "home"), ("balance", "home"), ("home", "balance")].map(|(a, b)| is_refused(ending_at(a, b))),
        [false, true, true]
    );
}

#[test]
fn an_approval_covers_the_bound_and_which_step_is_in_which_branch() {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    let [one, two] = [1.0, 2.0].map(shake);
    let digests = [
        vec![if_heavy(&[one.clone(), two.clone()], &[])],
        vec![if_heavy(&[], &[one.clone(), two.clone()])],
        vec![if_heavy(std::slice::from_ref(&one), std::slice::from_ref(&two))],
        vec![if_heavy(std::slice::from_ref(&one), &[]), two.clone()],
        vec![if_at_least("mass", 9.6, &[one, two], &[])],
    ]
    .map(|rest| plan_in(&target, &[vec![step("weigh")], rest].concat()).digest.unwrap().to_string());
    assert_eq!(std::collections::HashSet::from(digests).len(), 5);
}

#[test]
fn hundreds_of_forks_are_checked_and_too_many_are_refused() {
    let target = vial_target(&vials(&[]));
    let sort =
        [transfer("$vial", "balance"), step("weigh"), if_heavy(&[transfer("", "$vial")], &[transfer("", "waste")])];
    let vials = Vec::from_iter((0..24).map(|index| target.cell.stations[0].place_name(index)));
    let rack = plan_in(&target, &[json!({"task_type": "repeat", "for_each": {"vial": vials}, "tasks": sort})]);
    assert_eq!(messages(&rack), "");

    let many = |count| json!({"task_type": "repeat", "count": count, "tasks": [if_heavy(&[shake(1.0)], &[wait(3.0)])]});
    let plan = plan_in(&target, &[step("weigh"), many(500)]);
    assert_eq!(
        (plan.digest.is_some(), plan.seconds(1..plan.steps.len())),
        (true, 500.0 * plan.steps[2].seconds.max(3.0))
    );
    assert_eq!(codes(&plan_in(&target, &[step("weigh"), many(5001)])), ["too-many-steps"]);
}

#[test]
fn a_bin_must_have_room_for_every_job_that_could_use_it() {
    let sandbox = vials(&[]);
    sandbox.edit("cell.yaml", "capacity: 100", "capacity: 2");
    let (target, file) = (vial_target(&sandbox), sandbox.path("queues/weigh_and_shake.json"));
    let protocol = Queue::parse(&std::fs::read_to_string(file).unwrap()).unwrap();
    let errors = |places: &[&str]| {
        let Command::AddJobs(new) = jobs_for(&protocol, places) else { unreachable!() };
        Vec::from_iter(target.job_plans(&protocol, &new.jobs).map(|plan| codes(&plan).first().map(ToString::to_string)))
    };
    assert_eq!(errors(&["A1", "A2", "A3"]), [None, None, Some("occupied-place".into())]);
    assert_eq!(errors(&["A1", "A1"]), [None, Some("empty-place".into())]);
}

#[test]
fn a_part_that_begins_within_a_branch_has_only_that_branch_and_needs_a_person() {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    let whole = plan_in(&target, &[step("weigh"), if_heavy(&[shake(1.0), shake(2.0)], &[shake(3.0)]), shake(4.0)]);
    let part = Plan::new(Arc::clone(&whole.queue), target, whole.scope_from(3).unwrap());
    assert_eq!(Vec::from_iter((0..part.steps.len()).map(|step| part.number(step))), ["2.3", "3"]);
    assert_eq!((codes(&part), part.findings[0].needs_person), (vec!["skips-test"], true));
}

#[test]
fn a_repeat_that_ends_early_needs_its_most_rounds_and_a_sound_test() {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    for (fields, code) in [
        (json!({"until": {"value": "mass", "at_least": 1}}), "missing-field"),
        (json!({"count": 3, "until": {"value": "mass"}}), "missing-field"),
        (json!({"count": 3, "until": {"value": "mass", "at_least": 1, "atmost": 2}}), "unknown-field"),
        (json!({"count": 3, "until": {"value": "mas", "at_least": 1}}), "unknown-output"),
    ] {
        assert_eq!(codes(&plan_in(&target, &[with(group("repeat", &[step("weigh")]), fields)])), [code]);
    }
}
