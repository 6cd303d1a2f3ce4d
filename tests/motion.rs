//! Robot descriptions, kinematics, and what the preview finds.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::*;

fn relative(direction: &str, distance: f64) -> Value {
    json!({"task_type": "moveto", "planning_type": "cartesian", "direction": direction, "distance": distance})
}

fn codes(plan: &Plan) -> Vec<&str> {
    plan.findings.iter().map(|finding| finding.code).collect()
}

/// The demo cell, with one change to the description of the bare arm.
fn cell_with(from: &str, to: &str) -> Cell {
    let sandbox = Sandbox::new();
    for name in ["cell.yaml", "poses.yaml", "scene.yaml", "arm_with_epick.urdf", "arm_with_pipettor.urdf", "arm.urdf"] {
        let text = std::fs::read_to_string(repo("assets/demo").join(name)).unwrap();
        sandbox.write(name, if name == "arm.urdf" { text.replacen(from, to, 1) } else { text });
    }
    Cell::load(&sandbox.path("cell.yaml"), &Settings::default()).unwrap()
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
fn a_faulty_description_is_named_and_the_cell_still_loads() {
    let finger = |name: &str, leader: &str| {
        format!(
            "<link name='{name}'/><joint name='{name}' type='continuous'><parent link='flange'/><child link='{name}'/>\
             <mimic joint='{leader}'/></joint>"
        )
    };
    let mesh = "<link name='cup'><collision><geometry><mesh filename='package://gone/cup.stl'/></geometry></collision></link>\
                <joint name='cup' type='fixed'><parent link='flange'/><child link='cup'/></joint>";
    let faults = [
        (finger("a", "b") + &finger("b", "a"), "cycle", false),
        (finger("a", "nobody"), "nobody", false),
        ("<link".into(), "arm.urdf", false),
        (mesh.into(), "gone", true),
    ];
    for (addition, cause, is_usable) in faults {
        let cell = cell_with("</robot>", &format!("{addition}</robot>"));
        assert_has(&cell.geometry_notices.join("\n"), &[cause]);
        assert_eq!((cell.arm("none").is_some(), cell.arm("epick").is_some()), (is_usable, true), "{cause}");
    }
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
