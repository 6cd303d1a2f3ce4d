//! The vial cell of the examples, and its steps.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::{Sandbox, example::example_config, repo, rig::Rig};

/// The change to the settings with which a signal tells whether the gripper holds something.
pub const BY_SIGNAL: (&str, &str) = (
    "holding = \"stalled\"",
    "holding = { signal = 'held', equals = true }\n[signals.held]\ntopic = '/gripper_controller/holding'\ntype = 'std_msgs/msg/Bool'\nstale_seconds = 5",
);

/// A copy in which `shake` needs no vial and no job overlaps, with each of `changes` made in its settings.
pub fn vials(changes: &[(&str, &str)]) -> Sandbox {
    let sandbox = vials_as_shipped();
    let plain = [
        ("station = \"shaker\"", ""),
        ("slot = { from = \"place_index\" }, ", ""),
        ("\nseconds = { from = \"time\" }", "\nseconds = 10"),
    ];
    plain.iter().chain(changes).for_each(|(from, to)| sandbox.edit("cellpilot.toml", from, to));
    sandbox
}

pub fn vials_as_shipped() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in [
        "cellpilot.toml",
        "cell.yaml",
        "poses.yaml",
        "scene.yaml",
        "arm.urdf",
        "queues/weigh_and_shake.json",
        "queues/weigh_and_shake.csv",
    ] {
        sandbox.write(name, fs::read(repo("examples/vial_cell").join(name)).unwrap());
    }
    sandbox
}

pub fn vial_target(sandbox: &Sandbox) -> Target {
    example_config(sandbox, 1.0).supervisor.target
}

pub fn plan_in(target: &Target, tasks: &[Value]) -> Plan {
    Plan::new(Arc::new(super::queue("", tasks)), target.clone(), Scope::default())
}

pub fn vial_rig(sandbox: Sandbox) -> Rig {
    Rig::from(example_config(&sandbox, 1000.0), sandbox)
}

pub fn transfer(from: &str, to: &str) -> Value {
    let mut step = json!({"task_type": "transfer", "to": to});
    if !from.is_empty() {
        step["from"] = from.into();
    }
    step
}

pub fn move_to(pose: &str) -> Value {
    json!({"task_type": "move", "pose": pose})
}

pub fn shift(direction: &str, metres: f64) -> Value {
    json!({"task_type": "shift", "direction": direction, "distance": metres})
}

/// A protocol that takes the vial of its one parameter to each of these stations, and skips a job that finds none.
pub fn tour_of(stations: &[&str]) -> Queue {
    let first = super::on_failure(transfer("$vial", stations[0]), 0, "skip_job");
    let tasks = Vec::from_iter([first].into_iter().chain(stations[1..].iter().map(|to| transfer("", to))));
    Queue::parse(&json!({"parameters": {"vial": {"type": "place", "station": "rack"}}, "tasks": tasks}).to_string())
        .unwrap()
}

/// Adds a job for each of these places. The sample of `A1` is named `V-A1`.
pub fn jobs_for(protocol: &Queue, places: &[&str]) -> Command {
    let job = |place: &&str| JobDetails {
        sample: format!("V-{place}"),
        values: [("vial".to_owned(), json!(place))].into_iter().collect(),
        ..JobDetails::default()
    };
    Command::AddJobs(Box::new(NewJobs {
        protocol: protocol.clone(),
        origin: Origin::default(),
        jobs: places.iter().map(job).collect(),
    }))
}

/// Where the ledger has each sample, in words.
pub fn whereabouts(state: &Snapshot) -> Vec<String> {
    state
        .cell
        .ledger
        .samples
        .iter()
        .map(|(name, sample)| format!("{name} {}", sample.whereabouts.in_words(&[])))
        .collect()
}

pub fn tool_at(state: &Snapshot) -> glam::DVec3 {
    tool_frame(state.plan.target.cell.any_arm().unwrap(), state.cell.live_joints().unwrap()).translation
}
