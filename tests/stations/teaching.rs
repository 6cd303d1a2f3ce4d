//! Adding, teaching, trying and moving a station, with the window alone.

use std::fs;

use cellpilot::internals::*;
use glam::DVec3;

use crate::support::{example::example_config, operator::Operator, stations::*, *};

fn run_chosen(operator: &mut Operator) -> DVec3 {
    let before = operator.state().run.as_ref().map(|run| run.id);
    operator.click("Run this step");
    let has_ended = |state: &std::sync::Arc<Snapshot>| {
        state.run.as_ref().is_some_and(|run| Some(run.id) != before && run.ending.is_some())
    };
    tool_at(&eventually("the step ends", || Some(operator.state()).filter(has_ended)))
}

fn save_as(operator: &mut Operator, place: &str, pose: &str) {
    operator.clicks(&[&format!("Save as {place}…"), "Save the pose"]);
    eventually(pose, || operator.state().plan.target.cell.poses.contains_key(pose).then_some(()));
}

#[test]
fn a_grid_is_added_taught_tried_and_moved_in_the_window() {
    let sandbox = vials(&[("[arm]", "# A note.\n[arm]")]);
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.clicks(&["Manual", "Add a station…", "A grid"]);
    operator.types("Name", "rack");
    operator.sees("Another station or place has its name.");
    for (field, text) in [("Name", "tray"), ("Rows", "2"), ("Columns", "3"), ("Approach", "3 cm")] {
        operator.types(field, text);
    }
    operator.click("Save the station");
    save_as(&mut operator, "tray A1", "tray_a1");
    operator.clicks(&["Jog by 50 mm", "Left"]);
    run_chosen(&mut operator);
    operator.clicks(&["Jog by 0.1 mm", "Left"]);
    run_chosen(&mut operator);
    assert!((run_chosen(&mut operator).y - 0.0502).abs() < 1e-5);
    save_as(&mut operator, "tray A3", "tray_a3");
    operator.clicks(&["Jog by 50 mm", "Right"]);
    run_chosen(&mut operator);
    operator.click("Forward");
    run_chosen(&mut operator);
    save_as(&mut operator, "tray B1", "tray_b1");

    operator.clicks(&["Try a place", "tray B2"]);
    let tried = run_chosen(&mut operator);
    assert!(tried.distance(DVec3::new(0.35, 0.0253, 0.225)) < 5e-5, "{tried}");
    operator.click("It has moved…");
    operator.types("Left by", "-2");
    operator.click("Move the station");
    operator.sees("Offset: right 2 mm");
    assert!(run_chosen(&mut operator).distance(tried - DVec3::Y * 0.002) < 2e-5);
    let settings = fs::read_to_string(operator.sandbox.path("cellpilot.toml")).unwrap();
    assert_has(&settings, &["# A note.", "[[stations]]", "[[station_moves]]", "by = \"tester\""]);

    operator.clicks(&["Edit…", "Remove…", "Remove the station"]);
    eventually("it is removed", || operator.state().plan.target.cell.station_named("tray").is_none().then_some(()));
}

#[test]
fn moving_a_station_withdraws_the_approvals_that_go_there_and_lasts() {
    let rig = vial_rig(vials(&[]));
    rig.send(jobs_for(&tour_of(&["waste"]), &["A1"]));
    rig.send(jobs_for(&tour_of(&["shaker"]), &["A2"]));
    rig.approve_jobs();
    rig.load("", &[transfer("rack A3", "shaker 2")]);
    assert!(rig.approve().is_approved());
    let move_by = |station: &str, mm| {
        let edit = StationEdit::Move(StationMove { station: station.into(), mm, at: String::new(), by: String::new() });
        rig.client.ask::<()>(Command::ChangeProject(ProjectChange::Station(Box::new(edit))))
    };
    assert!(move_by("oven", [1.0; 3]).is_err() && move_by("shaker", [200.0; 3]).is_err());
    move_by("shaker", [0.1, 0.0, 0.0]).unwrap();
    move_by("shaker", [0.2, 0.0, 0.0]).unwrap();
    let state = rig.state();
    assert_eq!(Vec::from_iter(state.jobs.jobs.iter().map(|job| job.is_approved)), [true, false]);
    assert!(!state.is_approved());
    assert_eq!(vial_target(&rig.sandbox).cell.station_named("shaker").unwrap().offset_mm, Some([0.3, 0.0, 0.0]));
}

#[test]
fn a_place_that_is_taught_again_after_a_move_is_where_the_arm_stood() {
    let target = vial_target(&vials(&[(
        "[steps.weigh]",
        "[[station_moves]]\nstation = 'balance'\nmm = [3, 0, -1]\n[steps.weigh]",
    )]));
    let (mut cell, home) = (Cell::clone(&target.cell), &target.cell.poses["home"]);
    let pose = pose_to_teach(&cell, cell.station_named("balance").unwrap(), home).unwrap();
    cell.poses.insert("balance".into(), pose);
    let taught = TaughtStation::of(&cell, cell.station_named("balance").unwrap()).unwrap().positions()[0];
    assert!(taught.distance(DVec3::new(0.3, 0.0, 0.22)) < 2e-5);
}

#[test]
fn the_deck_shows_a_grid_and_an_align_step_offers_jogs() {
    let sandbox = vials(&[]);
    let tasks = [transfer("rack B3", "shaker"), serde_json::json!({"task_type": "align", "message": "Centre it."})];
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.client.send(Command::Load { queue: queue("", &tasks), source: "a test".into() });
    operator.runs();
    // The question slides in, and a click on a moving button would be lost.
    operator.sees("Each click moves the tool");
    operator.harness.run_steps(30);
    operator.clicks(&["Jog by 5 mm", "Up"]);

    operator.sees("So far: up 5 mm");
    assert!(!operator.can_click("Up"));
    operator.clicks(&["Yes, continue", "Deck"]);
    operator.sees("rack B3: empty");
    operator.sees("shaker 1: sample from rack B3");
}
