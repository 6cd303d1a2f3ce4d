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
    let sandbox = vials_as_shipped();
    let [file, sheet] =
        ["json", "csv"].map(|ending| sandbox.path(&format!("queues/weigh_and_shake.{ending}")).display().to_string());
    assert!(sandbox.codes(&file).is_empty());
    assert_has(&sandbox.run(&["run", &file, "--sheet", &sheet, "--yes"]).expect(0).stderr, &["24 jobs: 24 succeeded"]);
    assert_has(&sandbox.run(&["ledger"]).stdout, &["V-23, at rack C7", "V-24, at waste"]);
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

#[test]
fn what_is_known_to_be_in_the_way_is_an_error() {
    let (sandbox, grip) = (vials(&[]), json!({"task_type": "grip"}));
    for (tasks, code) in [
        (vec![transfer("rack A1", "rack A2")], "occupied-place"),
        (vec![move_to("rack_a1"), grip, shift("up", 0.06), transfer("rack A2", "balance")], "already-holding"),
    ] {
        assert_has(&list(codes(&plan_in(&vial_target(&sandbox), &tasks))), &[code]);
    }
    let buried = [transfer("$vial", "waste"), transfer("rack A2", "waste"), transfer("", "balance")];
    let protocol = json!({"parameters": {"vial": {"type": "place", "default": "rack A1"}}, "tasks": buried});
    assert_eq!(sandbox.codes(&sandbox.write("buried.json", protocol.to_string())), ["unknown-place"]);
    sandbox.edit("cell.yaml", "rack_a8, rack_c1", "rack_a8, rack_a8");
    assert_eq!(codes(&plan_in(&vial_target(&sandbox), &[transfer("rack C8", "balance")])), ["untaught-place"]);
}

#[test]
fn a_pose_moves_with_its_station() {
    let target = vial_target(&vials(&[(
        "[steps.weigh]",
        "[[station_moves]]\nstation = 'balance'\nmm = [0, 0, 10]\n[steps.weigh]",
    )]));
    let plan = plan_in(&target, &[move_to("balance"), shift("up", 0.04)]);
    let sent = tool_frame(target.cell.any_arm().unwrap(), &plan.poses["balance"]).translation.z;
    assert!((sent - 0.1).abs() < 2e-5 && (plan.steps[1].preview.tip.unwrap()[2] - 0.14).abs() < 2e-5);
}

#[test]
fn exchanged_corners_get_a_warning_and_one_doubt_gets_one_error() {
    let sandbox = vials(&[]);
    let mut target = with_samples(vial_target(&sandbox), &["rack A1"]);
    Arc::make_mut(&mut target.deck).find_nothing_at(&"rack A1".into(), None, &[]);
    assert_eq!(codes(&plan_in(&target, &[transfer("rack A1", "balance"), transfer("", "shaker")])), ["in-doubt"]);
    sandbox.edit("cell.yaml", "rack_a8, rack_c1", "rack_c1, rack_a8");
    assert_eq!(
        codes(&plan_in(&vial_target(&sandbox), &[transfer("rack A2", "waste"), transfer("rack A3", "waste")])),
        ["odd-grid"]
    );
}

#[test]
fn steps_for_one_place_are_repeated_for_its_whole_station() {
    let target = vial_target(&vials(&[]));
    let steps = [transfer("rack a1", "balance"), transfer("", "rack A1")].map(|step| step.as_object().unwrap().clone());
    let plan = plan_in(&target, &[for_each_place(&steps, &target.cell).unwrap().into()]);
    assert_eq!(
        (plan.steps.len(), describe_step(479, &plan).title(), codes(&plan)),
        (480, "Back out of rack C8".into(), vec![])
    );
}

#[test]
fn a_permit_covers_its_places_and_whichever_is_free_until_a_station_moves() {
    let (sandbox, protocol) = (vials(&[]), tour_of(&["shaker"]));
    sandbox.write("queues/tour.json", protocol.to_text());
    let served = served::Served::on(vial_rig(sandbox), &served::on_any_port());
    let (operator, script) = (served.join("operator", Role::Operator), served.join("script", Role::Proposer));
    let target = served.state().plan.target.clone();
    let bounds = read_bounds("tour", [("vial", "A1, B2")], &target).unwrap();
    let Coverage { digest, example, .. } = Coverage::of("tour", &bounds, &target).unwrap();
    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let terms = PermitTerms { protocol: "tour".into(), client: "script".into(), bounds, runs: 9, until };
    operator.does(Command::GivePermit(Box::new(PermitConsent { terms, digest, findings: example.findings })));
    let fate = |vial: &str| {
        let values = [("vial".to_owned(), json!(vial))].into_iter().collect();
        let submission = Submission { file: protocol.clone().into(), values, sample: vial.into() };
        let job = script.client.ask(Command::Submit(Box::new(submission))).unwrap();
        let fate = script.fate_of(job);
        _ = script.tries(Command::Retract(job));
        fate
    };
    assert_has(&fate("C3"), &["waiting", "outside the permit's bounds"]);
    assert_eq!([fate("A1"), fate("rack B2")], ["succeeded"; 2]);
    assert_eq!(whereabouts(&served.state()), ["A1 at shaker 1", "rack B2 at shaker 2"]);
    assert_eq!(served.state().permits.live.len(), 1);
    let moved = StationMove { station: "shaker".into(), mm: [1.0, 0.0, 0.0], at: String::new(), by: String::new() };
    operator.does(Command::ChangeProject(ProjectChange::Station(Box::new(StationEdit::Move(moved)))));
    assert!(served.state().permits.live.is_empty());
}
