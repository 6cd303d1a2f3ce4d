//! Robot descriptions, kinematics, and what the preview finds.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{rig::*, *};

fn relative(direction: &str, distance: f64) -> Value {
    json!({"task_type": "moveto", "planning_type": "cartesian", "direction": direction, "distance": distance})
}

#[test]
fn a_solution_puts_the_tip_where_it_was_asked() {
    let (cell, mut random) = (demo_target().cell, fastrand::Rng::with_seed(1));
    let arm = cell.arm("pipettor").unwrap();
    let tip = arm.tip.unwrap();
    for seed in cell.poses.values().cycle().take(200) {
        let nearby: Vec<f64> = seed.iter().map(|angle| angle + random.f64() * 20.0 - 10.0).collect();
        let target = frames(arm, &nearby)[tip];
        let solved = solve(arm, tip, target, seed).unwrap_or_else(|| panic!("{nearby:?}"));
        assert!(frames(arm, &solved)[tip].abs_diff_eq(target, 1e-6));
    }
}

#[test]
fn a_relative_move_goes_its_distance_and_is_unknown_after_the_camera_decides() {
    let look = json!({"task_type": "vision_moveto", "tag_id": 1});
    let plan = plan(queue("epick", &[go("rack_scan"), relative("forward", 0.02), look, relative("forward", 0.02)]));
    let tips: Vec<_> = plan.steps.iter().map(|step| step.preview.tip).collect();
    let squares: f64 = tips[0].unwrap().iter().zip(tips[1].unwrap()).map(|(from, to)| (from - to).powi(2)).sum();
    assert!((squares.sqrt() - 0.02).abs() < 1e-6);
    assert_eq!((tips[2], tips[3], codes(&plan).len()), (None, None, 0));
}

#[test]
fn limits_collisions_and_reach_are_found() {
    let mut beyond = queue("epick", &[go("far")]);
    beyond.poses.insert("far".into(), vec![900.0, -90.0, 90.0, -90.0, -90.0, 0.0]);
    let beyond = plan(beyond);
    assert_eq!((codes(&beyond), beyond.digest), (vec!["joint-limit"], None));

    let down = plan(queue("epick", &[go("rack_scan"), relative("forward", 0.3)]));
    assert_eq!(codes(&down)[0], "collision");
    assert_has(&down.findings[0].message, &["On the way", "sample_rack"]);

    let far = json!({"task_type": "moveto", "cartesian_target": [3.0, 0.0, 0.3]});
    assert_eq!(codes(&plan(queue("epick", &[go("home"), far]))), ["unreachable"]);
}

#[test]
fn no_pose_of_the_demo_cell_touches_anything() {
    let cell = demo_target().cell;
    assert_eq!(cell.geometry_notices, [""; 0]);
    let visits: Vec<_> = cell.poses.keys().map(|pose| go(pose)).collect();
    cell.tools.keys().for_each(|tool| assert_eq!(plan(queue(tool, &visits)).findings, [], "{tool}"));
}

#[test]
fn the_command_prints_what_is_known_of_each_step() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[go("home"), pick(1), confirm("Go on?")]);
    let output = sandbox.command(&["preview", &file, "--json"]).output().unwrap();
    let steps = serde_json::from_slice::<Value>(&output.stdout).unwrap()["steps"].take();
    assert!(output.status.success() && steps[0]["tip"][2].as_f64().unwrap() > 0.0);
    assert_eq!(steps[0]["joints_deg"], json!(demo_target().cell.poses["home"]));
    assert!(steps[1]["joints_deg"].is_null() && steps[1]["seconds"].is_number() && steps[2]["seconds"].is_null());
}

#[test]
fn the_simulator_carries_a_sample_from_its_place_to_another() {
    let (rig, cell) = (Rig::new(Sandbox::new()), demo_target().cell);
    let world = |tasks: &[Value]| {
        rig.load("epick", tasks);
        rig.start();
        assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
        let world = rig.state().cell.simulated.clone().unwrap();
        (world.carries_sample, [3, 30].map(|tag| world.samples.contains(&cell.sample_place(tag).unwrap())))
    };
    assert_eq!(world(&[go("home")]), (false, [true, false]));
    assert_eq!(world(&[pick(3)]), (true, [false, false]));
    assert_eq!(world(&[place(30)]), (false, [false, true]));
}

#[test]
fn a_measured_time_replaces_the_estimate_for_the_same_step_after_the_same_step() {
    let sandbox = Sandbox::new();
    let measured = |tasks: &[Value]| {
        let steps = sandbox.run(&["preview", &sandbox.queue_file("epick", tasks), "--json"]).json()["steps"].take();
        steps
            .as_array()
            .unwrap()
            .iter()
            .map(|step| (step["measured"] == true, step["seconds"].clone()))
            .collect::<Vec<_>>()
    };
    let tasks = [go("home"), wait(0.0), relative("up", 0.001)];
    sandbox.run(&["run", &sandbox.queue_file("epick", &tasks), "--yes"]).expect(0);
    assert!(measured(&tasks).iter().all(|(is_measured, _)| !is_measured), "a scaled clock measures nothing");

    let rig = Rig::from(config(&sandbox, 1.0), Sandbox::new());
    rig.load("epick", &tasks);
    rig.start();
    let run = rig.until_run_ends().1;
    assert_eq!(Some(rig.state().plan.steps[2].seconds), run.steps[2].seconds);
    drop(rig);
    assert_eq!(History::open(&sandbox.home()).unwrap().step_times(&demo_target()).unwrap().len(), 2);
    assert_eq!(measured(&tasks)[2], (true, json!(run.steps[2].seconds)));
    assert!(!measured(&[go("rack_scan"), relative("up", 0.001)])[1].0);
}
