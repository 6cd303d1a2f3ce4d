//! The ros2_control example project, and its steps.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::{Sandbox, repo, rig::config};

/// A copy whose gripper takes a force, with each of `changes` made once in its settings.
pub fn example(changes: &[(&str, &str)]) -> Sandbox {
    let read = |name: &str| fs::read_to_string(repo("examples/ros2_control_arm").join(name)).unwrap();
    let force = "parameters.force = { type = 'number', unit = 'N', min = 1, max = 60, default = 20 }\n# A Robotiq";
    let with_force = [("# A Robotiq", force), ("max_effort = 20", "max_effort = { from = \"force\" }")];
    let settings = with_force.iter().chain(changes).fold(read("cellpilot.toml"), |settings, (from, to)| {
        assert!(settings.contains(from), "{from}");
        settings.replacen(from, to, 1)
    });
    let sandbox = Sandbox::with_settings(&settings);
    ["cell.yaml", "poses.yaml", "scene.yaml", "arm.urdf"].iter().for_each(|name| _ = sandbox.write(name, read(name)));
    sandbox
}

pub fn example_config(sandbox: &Sandbox, speed: f64) -> Config {
    let config = config(sandbox, speed);
    let cell = Arc::new(Cell::load(&sandbox.path("cell.yaml"), &config.supervisor.project.settings).unwrap());
    super::rig::changed(config, |setup| setup.target.cell = cell)
}

pub fn move_arm(pose: &str) -> Value {
    json!({"task_type": "move_arm", "pose": pose})
}

pub fn gripper(width: f64) -> Value {
    json!({"task_type": "gripper", "width": width})
}

pub fn door(state: &str) -> Value {
    json!({"task_type": "door", "state": state})
}
