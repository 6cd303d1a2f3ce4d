//! The cell of the sequences: the demo's tools and racks, with the ros2_control example's declared steps beside them.

use std::{
    fs,
    sync::{Arc, LazyLock},
};

use cellpilot::internals::*;

use crate::support::*;

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let example = fs::read_to_string(repo("examples/ros2_control_arm/cellpilot.toml")).unwrap();
    Settings::parse(&(example.replace("orchestrator = false", "").replace(", straight = true", "") + HOTPLATE + DOOR))
        .unwrap()
});

const DOOR: &str =
    "[signals.door]\ntopic = '/door'\ntype = 'std_msgs/msg/Bool'\nstale_seconds = 1\ninterlock.equals = true\n";

pub fn door_reads(value: f64, stale_since: Option<std::time::Instant>) -> RobotEvent {
    RobotEvent::Signal("door".into(), SignalReading { value: Some(value), text: None, stale_since })
}

/// It has no geometry, since checking for collisions would take most of the time.
pub static CELL: LazyLock<Arc<Cell>> = LazyLock::new(|| {
    let (folder, demo) = (Sandbox::new(), |name: &str| fs::read_to_string(repo("assets/demo").join(name)).unwrap());
    let cell = demo("cell.yaml").replace("scene_file", "no_scene").replace("urdf_file", "no_urdf");
    folder.write("poses.yaml", demo("poses.yaml"));
    Arc::new(Cell::load(folder.write("cell.yaml", cell).as_ref(), &SETTINGS).unwrap())
});

pub static TOOLS: LazyLock<Registry> = LazyLock::new(|| Registry::new(["arm".into()], &CELL));

pub fn settings(execute_queue: Option<Permission>) -> Settings {
    let mut settings = Settings::default();
    settings.tools.extend(execute_queue.map(|permission| ("execute_queue".into(), permission)));
    settings
}

pub fn server_tools() -> McpEvent {
    let tool = |name: &str| ListedTool {
        name: name.into(),
        schema: serde_json::json!({"type": "object"}),
        read_only: true,
        ..ListedTool::default()
    };
    McpEvent::Listed { reported_name: "ros-mcp-server".into(), tools: vec![tool("get_topics"), tool("publish_once")] }
}

pub fn tour() -> Queue {
    let look = serde_json::json!({"task_type": "vision_moveto", "tag_id": "$tag"});
    tag_protocol(&[look, serde_json::json!({"task_type": "call", "protocol": "visit"})])
}

/// A library of three protocols: `visit` goes to `pose`, `look` looks at a tag, and `tour` does both.
pub fn library(pose: &str) -> Library {
    let look = tag_protocol(&[serde_json::json!({"task_type": "vision_moveto", "tag_id": "$tag"})]);
    [("visit", queue("", &[go(pose)])), ("look", look), ("tour", tour())]
        .into_iter()
        .map(|(name, queue)| (name.into(), Ok(queue.to_text())))
        .collect()
}
