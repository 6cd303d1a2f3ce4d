//! A real site's files, read where they lie. CELLPILOT_SITE names their folder.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::*;

const CELL: &str = "src/beambot/config/cms_beamline.yaml";

fn site(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CELLPILOT_SITE").expect("CELLPILOT_SITE")).join(path)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn site_plan(queue: Queue) -> Plan {
    let cell = Arc::new(Cell::load(&site(CELL), &Settings::default()).unwrap());
    Plan::new(Arc::new(queue), Target { cell, ..demo_target() }, Scope::default())
}

fn queues() -> Vec<PathBuf> {
    let files = ["src/cms/runs", "src/cms/tasks"].iter().flat_map(|folder| fs::read_dir(site(folder)).unwrap());
    files.map(|entry| entry.unwrap().path()).collect()
}

#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn expansions_match_the_sites_own_gui() {
    let expected = read_json(&site("expected/expansions.json"));
    assert_eq!(expected.as_object().unwrap().len(), 5);
    for (name, tasks) in expected.as_object().unwrap() {
        let queue = match name.split(':').collect::<Vec<_>>()[..] {
            [kind, row, col] => queue(
                "pipettor",
                &[json!({"task_type": kind, "row": row.parse::<u32>().unwrap(), "col": col.parse::<u32>().unwrap()})],
            ),
            _ => read_with(&site("src/cms").join(name), Queue::parse).unwrap(),
        };
        assert_eq!(&goal(&site_plan(queue))["tasks"], tasks, "{name}");
    }
}

#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn every_queue_opens_without_errors_and_saves_without_loss() {
    assert_eq!(queues().len(), 13);
    for path in queues() {
        let plan = site_plan(read_with(&path, Queue::parse).unwrap());
        assert_eq!(plan.queue.to_json(), read_json(&path), "{}", path.display());
        let expected: &[&str] = match path.file_stem().unwrap().to_str().unwrap() {
            "after_hotplate_toolchange" => &["dock-differs", "procedure"],
            "sample_to_spincoater" => &["procedure", "dock-differs", "procedure"],
            _ => &[],
        };
        // The site's meshes are not among its files here, so no move can be checked for collisions.
        let (unchecked, others): (Vec<_>, Vec<_>) = codes(&plan).into_iter().partition(|code| *code == "unchecked");
        assert_eq!(others, expected, "{}", path.display());
        assert_eq!(unchecked.is_empty(), plan.poses.is_empty(), "{}", path.display());
        assert!(plan.digest.is_some());
    }
}

#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn every_queue_runs_on_the_simulator() {
    for path in queues() {
        // Some of them end with a sample in the gripper, so each begins with an empty ledger.
        Sandbox::new().run(&["run", path.to_str().unwrap(), "--yes", "--cell", site(CELL).to_str().unwrap()]).expect(0);
    }
}

#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn a_pick_that_is_made_for_the_site_aims_20_mm_from_the_tag() {
    let asked = Sandbox::new().run(&["ask", "pick sample 7", "--json", "--cell", site(CELL).to_str().unwrap()]);
    let expected =
        json!({"task_type": "pick_sample", "tag_id": 7, "scan_pose": "sample_scan_1", "marker_offset_x": 0.02});
    assert_eq!(asked.json()["queue"]["tasks"].as_array().unwrap().last(), Some(&expected));

    // The site's file does not say that tag 30 is the hotplate's, whose place is not 20 mm from it.
    for (tag, is_a_guess) in [(7, false), (30, true)] {
        let put = with(expected.clone(), json!({"task_type": "place_sample", "tag_id": tag}));
        assert_eq!(codes(&site_plan(queue("epick", &[expected.clone(), put]))).contains(&"unknown-tag"), is_a_guess);
    }
}

#[cfg(feature = "ros")]
#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn first_solution_dispense_reaches_the_demo_node_as_24_steps() {
    let (cell, path) = (site(CELL), site("src/cms/runs/first_solution_dispense.json"));
    let node = demo_node::DemoNode::start(&["--cell", cell.to_str().unwrap()]);
    let sandbox = Sandbox::with_settings(&format!("cell = {cell:?}"));
    node.run(&sandbox, path.to_str().unwrap()).finish().assert_outcome("succeeded", 24, 24);
    let goals = node.goals();
    let received: Value = goals.iter().flat_map(|goal| goal["tasks"].as_array().unwrap().clone()).collect();
    assert_eq!(received, read_json(&site("expected/expansions.json"))["runs/first_solution_dispense.json"]);
    let sizes = goals.iter().map(|goal| goal["tasks"].as_array().unwrap().len());
    assert_eq!(sizes.filter(|size| *size > 1).collect::<Vec<_>>(), [5, 6], "each rack's moves are one goal");
    assert_eq!(goals[0]["poses"], json!({"safe_tool_exchange": read_json(&path)["poses"]["safe_tool_exchange"]}));
}

#[test]
#[ignore = "needs CELLPILOT_SITE"]
fn tips_are_where_the_sites_reference_puts_them() {
    let cell = Cell::load(&site(CELL), &Settings::default()).unwrap();
    let mut compared = 0;
    for (tool, poses) in read_json(&site("expected/tip_positions.json")).as_object().unwrap() {
        let arm = cell.arm(tool).unwrap_or_else(|| panic!("{tool}: {:?}", cell.geometry_notices));
        for (pose, expected) in poses.as_object().unwrap() {
            let frames = frames(arm, cell.poses.get(pose).or(cell.planner_states.get(pose)).unwrap());
            let forward = frames[arm.flange].transform_vector3(Direction::Forward.axis());
            for (key, actual) in [("tip", frames[arm.tip.unwrap()].translation), ("forward", forward)] {
                let expected: [f64; 3] = serde_json::from_value(expected[key].clone()).unwrap();
                assert!(actual.distance(expected.into()) < 1e-5, "{tool} {pose} {key}: {actual}, not {expected:?}");
            }
            compared += 1;
        }
    }
    assert!(compared > 20, "{compared}");
}
