//! Where a station's places are, which one is chosen, and what the ledger and an approval make of that.

use std::sync::Arc;

use cellpilot::internals::*;
use glam::DVec3;
use serde_json::json;

use crate::support::{rig::*, stations::*, *};

fn with_samples(mut target: Target, places: &[&str]) -> Target {
    for place in places {
        Arc::make_mut(&mut target.deck)
            .correct(&Correction::Put { sample: (*place).into(), place: (*place).into() }, &[]);
    }
    target
}

#[test]
fn three_corners_give_every_place_of_a_grid() {
    let target = vial_target(&vials(&[]));
    for (place, x, y) in [("rack A1", 0.3, -0.32), ("RACK b3", 0.33, -0.26), ("rack C8", 0.36, -0.11)] {
        let plan = plan_in(&target, &[json!({"task_type": "pick", "from": place})]);
        let tip = |step: usize| DVec3::from(plan.steps[step].preview.tip.unwrap());
        assert!(
            tip(0).distance(DVec3::new(x, y, 0.12)) < 3e-5 && tip(3).distance(DVec3::new(x, y, 0.06)) < 3e-5,
            "{place}"
        );
    }
}

#[test]
fn a_place_is_checked_wherever_it_is_written() {
    let effects = "effects.takes = 'rack Z9'\nerror_field";
    let sandbox = vials(&[("error_field", effects)]);
    let target = vial_target(&sandbox);
    for step in [
        transfer("rack D1", "balance"),
        transfer("rack A1", "blance"),
        transfer("", "balance"),
        json!({"task_type": "weigh"}),
    ] {
        assert_has(&list(codes(&plan_in(&target, std::slice::from_ref(&step)))), &["unknown-place"]);
    }
    let file = sandbox.path("queues/weigh_and_shake.json").display().to_string();
    assert_has(&sandbox.run(&["check", &file, "--set", "vial=B9"]).expect(2).stderr, &["no such place"]);
    sandbox.edit("poses.yaml", "rack_c1", "rack_c2");
    assert_has(
        &list(&plan_in(&vial_target(&sandbox), &[transfer("rack A1", "waste")]).findings),
        &["no usable pose rack_c1"],
    );
}

#[test]
fn a_station_stands_for_its_first_free_place_and_the_digest_covers_them_all() {
    let (sandbox, tasks) = (vials(&[]), [transfer("rack A1", "shaker"), transfer("", "waste")]);
    let [empty, half, full] = [&[][..], &["shaker 1"], &["shaker 1", "shaker 2"]]
        .map(|it| plan_in(&with_samples(vial_target(&sandbox), it), &tasks));
    assert_eq!((&empty.places[0], &half.places[0]), (&"shaker 1".into(), &"shaker 2".into()));
    assert!(empty.digest.is_some() && empty.digest == half.digest);
    assert_has(&describe_row(0, &empty).detail(), &["shaker 1 to 2, which is now shaker 1"]);
    assert_eq!(codes(&full)[0], "occupied-place");

    sandbox.edit("poses.yaml", "shaker_right: [37.476", "shaker_right: [37.4");
    assert_ne!(plan_in(&vial_target(&sandbox), &tasks).digest, empty.digest);
    sandbox.edit("poses.yaml", "shaker_right: [37.4, 37.554", "shaker_right: [37.4, 137");
    assert_has(&list(&plan_in(&vial_target(&sandbox), &tasks).findings), &["Shaker 2 is out of the arm's reach"]);
}

#[test]
fn the_ledger_follows_each_job_to_the_place_that_was_free() {
    let rig = vial_rig(vials(&[]));
    rig.send(jobs_for(&tour_of(&["balance", "shaker"]), &["A1", "rack b3"]));
    let state = rig.run_jobs();
    assert_eq!(job_states(&state), ["succeeded"; 2]);
    assert_eq!(whereabouts(&state), ["V-A1 at shaker 1", "V-rack b3 at shaker 2"]);
    assert_eq!(*state.cell.ledger.deck.at(&"rack B3".into()), Slot::Empty);
    assert_eq!(codes(&rig.load("", &[transfer("rack B3", "waste")]).plan), ["empty-place"]);
}

#[test]
fn the_demo_runs_its_sheet_on_the_simulator_with_no_finding() {
    let sandbox = vials(&[]);
    let [file, sheet] =
        ["json", "csv"].map(|ending| sandbox.path(&format!("queues/weigh_and_shake.{ending}")).display().to_string());
    assert!(sandbox.codes(&file).is_empty());
    assert_has(&sandbox.run(&["run", &file, "--sheet", &sheet, "--yes"]).expect(0).stderr, &["24 jobs: 24 succeeded"]);
    assert_has(&sandbox.run(&["ledger"]).stdout, &["V-24, at rack C8"]);
}

#[test]
fn a_transfer_on_the_orchestrator_is_its_pick_and_its_place() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[transfer("tag 3", "hotplate"), transfer("", "tag 3")]);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    assert_eq!(rig.steps_sent(), [pick(3), place(30), pick(30), place(3)]);
}

#[test]
fn a_declared_step_takes_the_place_of_a_built_in_one() {
    let target = vial_target(&vials(&[("[steps.weigh]", "[steps.pick]")]));
    let plan = plan_in(&target, &[json!({"task_type": "pick"})]);
    assert_eq!((plan.steps.len(), plan.call(0, None).unwrap().server), (1, "/balance/read".into()));
}
