//! Setting a cell up from the live graph, and `doctor` finding where the settings and the graph disagree.

use std::fs;

use serde_json::json;

use crate::support::{demo_node::*, example::*, process::Process, stations::move_to, vial_cell::*, *};

const FINGER: &str = r#"<link name="finger"/><joint name="finger_joint" type="prismatic"><parent link="tool0"/><child link="finger"/>
<limit lower="0" upper="0.04" effort="1" velocity="1"/></joint></robot>"#;

/// Starts a controller manager beside the plain arm. Its description has a finger too.
fn controller_manager(node: &DemoNode, sandbox: &Sandbox, options: &[&str]) -> Process {
    let urdf = fs::read_to_string(repo("examples/ros2_control_arm/arm.urdf")).unwrap().replace("</robot>", FINGER);
    node.beside("controller_manager.py", &[&[&*sandbox.write("../published.urdf", urdf)], options].concat())
}

#[test]
fn a_drafted_project_passes_doctor_and_drives_the_cell_and_drafting_sends_no_goal() {
    let (node, sandbox) = (DemoNode::plain_arm(&[]), Sandbox::new());
    let _others = (controller_manager(&node, &sandbox, &[]), node.beside("vial_devices.py", &[]));
    let folder = sandbox.project().display().to_string();
    let said = node.command(&sandbox, &["init", &folder]).expect(0).stdout;
    assert_has(
        &said,
        &["joint_1, joint_2", "The gripper is /gripper_controller/gripper_cmd", "The camera is /camera/depth"],
    );
    assert!(["trajectory", "grip", "door"].iter().all(|event| node.events(event).is_empty()));
    let settings = fs::read_to_string(sandbox.path("cellpilot.toml")).unwrap();
    assert_has(
        &settings,
        &["# [steps.shaker_run]", "# message.seconds = 1.0", "# [steps.balance_read]", "open = 0.04"],
    );
    assert_has(&node.command(&sandbox, &["init", &folder]).expect(2).stderr, &["exists already"]);

    sandbox.write("cellpilot.toml", settings.replace("\n# Any", "\n## Any").replace("\n# ", "\n"));
    sandbox.edit("poses.yaml", "start:", "aside: [10, 0, 60, 0, 90, 0]\nstart:");
    node.command(&sandbox, &["doctor"]).expect(0);
    let tasks = [
        move_to("aside"),
        step("release"),
        step("balance_read"),
        step("shaker_run"),
        step("door_set_open"),
        move_to("start"),
    ];
    let mut command = sandbox.command(&["run", &sandbox.queue_file("", &tasks), "--json"]);
    let mut process = Process::at_terminal(node.connect(&mut command));
    process.answer("and run?", "y");
    process.finish().assert_outcome("succeeded", 6, 6);
    assert_eq!((node.events("trajectory").len(), &node.events("grip")[0]["position"]), (2, &json!(0.04)));
}

#[test]
fn an_empty_graph_drafts_nothing() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["init", &sandbox.project().display().to_string(), "--ros"]);
    assert_has(
        &Process::start(on_domain(&mut command, new_domain())).finish().expect(1).stderr,
        &["No other node", "ROS_DOMAIN_ID"],
    );
    assert!(!sandbox.path("cellpilot.toml").exists());
}

#[test]
fn doctor_names_a_misspelt_topic_a_qos_mismatch_and_another_type() {
    let node = DemoNode::vial_devices(&[]);
    assert_has(&node.command(&vial_cell(&[]), &["doctor"]).expect(0).stdout, &["it reads IDLE", "it reads gentle"]);
    let sandbox = vial_cell(&[
        ("[signals.shaker]\ntopic = \"shaker/status", "[signals.shaker]\ntopic = \"shaker/staus"),
        ("stale_seconds = 4", "stale_seconds = 4\nlatched = true"),
        (
            "\"vial_cell_msgs/srv/Weigh\"\nsuccess = { state = \"STABLE\" }\nerror_field = \"state\"",
            "'std_srvs/srv/Trigger'\nsuccess = {}",
        ),
        ("shaker/run", "shaker/rnu"),
    ]);
    assert_has(
        &node.command(&sandbox, &["doctor"]).expect(1).stdout,
        &[
            "Nothing publishes /shaker/staus. Did you mean /shaker/status?",
            "The QoS does not match: vial_devices publishes /shaker/status as volatile",
            "/balance/read has the type vial_cell_msgs/srv/Weigh, not std_srvs/srv/Trigger",
            "No node has the action /shaker/rnu. Did you mean /shaker/run?",
        ],
    );
}

#[test]
fn doctor_names_an_inactive_controller() {
    let (node, sandbox) = (DemoNode::plain_arm(&[]), example(&[]));
    let _manager = controller_manager(&node, &sandbox, &["--inactive", "gripper_controller"]);
    let said = node.command(&sandbox, &["doctor"]).expect(1).stdout;
    assert_has(&said, &["The controller gripper_controller is inactive"]);
    assert_eq!(said.matches("PROBLEM").count(), 1, "{said}");
}

#[test]
fn check_and_preview_use_the_published_description() {
    let (node, sandbox) = (DemoNode::plain_arm(&[]), example(&[]));
    sandbox.edit("cell.yaml", "urdf_file", "# urdf_file");
    sandbox.write("poses.yaml", "far: [0, 999, 0, 0, 0, 0]");
    let file = sandbox.queue_file("", &[move_arm("far")]);
    assert!(!sandbox.codes(&file).contains(&"joint-limit".into()));
    let _manager = controller_manager(&node, &sandbox, &[]);
    for command in ["check", "preview"] {
        let finished = node.command(&sandbox, &[command, &file]).expect(1);
        assert_has(&(finished.stdout + &finished.stderr), &["outside its limits"]);
    }
}
