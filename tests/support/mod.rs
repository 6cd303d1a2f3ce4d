//! What the tests share: the demo cell, steps, and scratch folders to run cellpilot in.

#[cfg(feature = "ros")]
pub mod demo_node;
pub mod example;
pub mod lockstep;
pub mod model_server;
mod model_streams;
pub mod nights;
pub mod operator;
pub mod platform;
pub mod pointer;
pub mod process;
pub mod rig;
pub mod served;
pub mod stations;
pub mod truth;
pub mod vial_cell;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    thread,
    time::{Duration, Instant},
};

use cellpilot::internals::{Cell, Dispatch, Link, Plan, Queue, Scope, Settings, Target};
use serde_json::{Value, json};

pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Only a hang takes this long. Nothing here measures speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        thread::sleep(Duration::from_millis(3));
    }
}

pub fn repo(path: &str) -> PathBuf {
    // A build made on Linux for Windows knows the folder without its drive.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

pub fn demo_target() -> Target {
    static CELL: LazyLock<Arc<Cell>> =
        LazyLock::new(|| Arc::new(Cell::load(&repo("assets/demo/cell.yaml"), &Settings::default()).unwrap()));
    Target {
        cell: CELL.clone(),
        link: Link::Simulator,
        dispatch: Dispatch::Step,
        unfinished: [].into(),
        library: Arc::default(),
        deck: Arc::default(),
    }
}

pub fn queue(tool: &str, tasks: &[Value]) -> Queue {
    Queue::parse(&json!({"start_gripper": tool, "tasks": tasks}).to_string()).unwrap()
}

/// The file of a protocol that starts with the vacuum tool.
pub fn protocol_file(parameters: Value, tasks: &[Value]) -> String {
    json!({"start_gripper": "epick", "parameters": parameters, "tasks": tasks}).to_string()
}

/// A protocol whose one parameter is `tag`.
pub fn tag_protocol(tasks: &[Value]) -> Queue {
    Queue::parse(&protocol_file(json!({"tag": {"type": "integer", "min": 0, "max": 29}}), tasks)).unwrap()
}

pub fn pick_tag() -> Value {
    with(pick(0), json!({"tag_id": "$tag"}))
}

pub fn put_back(tag: impl Into<Value>) -> Value {
    json!({"task_type": "place_sample", "tag_id": tag.into(), "scan_pose": "rack_scan"})
}

pub fn on_failure(step: Value, retries: u32, then: &str) -> Value {
    with(step, json!({"on_failure": {"retries": retries, "then": then}}))
}

pub const HOTPLATE: &str = "[signals.hotplate]\ntopic = '/hotplate/temperature'\ntype = 'std_msgs/msg/Float64'\nunit = '°C'\nstale_seconds = 2\n";

pub fn wait_until(at_least: f64, timeout: f64) -> Value {
    json!({"task_type": "wait_until", "signal": "hotplate", "at_least": at_least, "timeout": timeout})
}

pub fn plan(queue: Queue) -> Plan {
    Plan::new(Arc::new(queue), demo_target(), Scope::default())
}

pub fn goal(plan: &Plan) -> Value {
    json!(plan.goal_json(0..plan.steps.len()))
}

pub fn go(pose: &str) -> Value {
    json!({"task_type": "moveto", "target": pose})
}

pub fn pick(tag: u32) -> Value {
    json!({"task_type": "pick_sample", "tag_id": tag, "scan_pose": scan_pose(tag)})
}

pub fn place(tag: u32) -> Value {
    json!({"task_type": "place_sample", "tag_id": tag, "scan_pose": scan_pose(tag)})
}

fn scan_pose(tag: u32) -> &'static str {
    match tag {
        30 => "hotplate_scan",
        31 => "stage_scan",
        _ => "rack_scan",
    }
}

pub fn wait(seconds: f64) -> Value {
    json!({"task_type": "wait", "seconds": seconds})
}

pub fn confirm(message: &str) -> Value {
    json!({"task_type": "confirm", "message": message})
}

pub fn exchange(operation: &str, tool: &str) -> Value {
    let (dock, approach) = (if tool == "epick" { 1 } else { 2 }, format!("{operation}_approach"));
    json!({"task_type": "tool_exchange", "operation": operation, "gripper": tool, "dock_number": dock, "approach_pose": approach})
}

pub fn change_to_pipettor() -> Vec<Value> {
    vec![go("safe_tool_exchange"), exchange("dock", "epick"), exchange("load", "pipettor"), go("safe_tool_exchange")]
}

/// `base` with `fields` set.
pub fn with(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

pub fn json_lines(text: &str) -> Vec<Value> {
    let complete = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    complete.map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

pub fn read_log(path: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(path).unwrap_or_default())
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// A data folder and a project folder of their own.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.project()).unwrap();
        sandbox
    }

    pub fn with_settings(settings: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("cellpilot.toml", settings);
        sandbox
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Copies the demo cell into the project under this name. Without one, the cell goes by its file's.
    pub fn write_demo_cell(&self, name: Option<&str>) {
        let read = |file: &str| fs::read_to_string(repo("assets/demo").join(file)).unwrap();
        for file in ["poses.yaml", "scene.yaml", "arm.urdf", "arm_with_epick.urdf", "arm_with_pipettor.urdf"] {
            self.write(file, read(file));
        }
        let line = name.map(|name| format!("name: {name}")).unwrap_or_default();
        self.write("cell.yaml", read("cell.yaml").replace("name: \"Demo cell\"", &line));
    }

    /// A project of its own demo cell.
    pub fn with_cell(name: Option<&str>) -> Self {
        let sandbox = Self::with_settings("cell = 'cell.yaml'");
        sandbox.write_demo_cell(name);
        sandbox
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(from), "{from}");
        self.write(name, text.replace(from, to));
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home().join("cellpilot.db")).unwrap()
    }

    pub fn queue_file(&self, tool: &str, tasks: &[Value]) -> String {
        self.write("queue.json", queue(tool, tasks).to_text())
    }
}

pub fn codes(plan: &Plan) -> Vec<&str> {
    plan.findings.iter().map(|finding| &*finding.code).collect()
}
