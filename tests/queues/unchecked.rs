//! What could not be checked is a finding, and a continuous joint is checked along the way that it really takes.

use serde_json::{Value, json};

use crate::support::{example::*, *};

const BOX: &str = r#"<collision><origin xyz="0.3 0 0"/><geometry><box size="0.4 0.05 0.05"/></geometry></collision>"#;

/// One joint that swings a 0.5 m rod, and a post at the given x.
fn rod(joint: &str, shape: &str, post_x: f64, changes: &[(&str, &str)]) -> Sandbox {
    let sandbox = example(&[&[("velocities = [0, 0, 0, 0, 0, 0]", "")], changes].concat());
    sandbox.write("cell.yaml", "scene_file: scene.yaml\nrobot: {arm_joints: [swing], urdf_file: arm.urdf}");
    sandbox.write(
        "arm.urdf",
        format!(
            r#"<robot name="rod"><link name="base_link"/><link name="rod">{shape}</link>
            <joint name="swing" type="{joint}"><parent link="base_link"/><child link="rod"/><axis xyz="0 0 1"/>
            <limit lower="-7" upper="7" effort="1" velocity="9"/></joint></robot>"#
        ),
    );
    let post = json!({"name": "post", "type": "sphere", "radius": 0.03, "pose": {"x": post_x}});
    sandbox.write("scene.yaml", json!({"obstacles": [post]}).to_string());
    sandbox
}

fn swing(sandbox: &Sandbox, from: f64, to: f64) -> String {
    let queue = json!({"poses": {"from": [from], "to": [to]}, "tasks": [move_arm("from"), move_arm("to")]});
    sandbox.write("queue.json", queue.to_string())
}

fn seconds(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.run(&["preview", file, "--json"]).json()["steps"][1]["seconds"].take()
}

#[test]
fn a_link_whose_shape_cannot_be_read_is_a_finding_of_the_move() {
    let absent = r#"<collision><geometry><mesh filename="package://absent/rod.stl"/></geometry></collision>"#;
    let only_drawn = BOX.replace("collision", "visual");
    for (shape, code, words) in [
        (BOX, "collision", "rod touches post"),
        (absent, "unchecked", "rod (the package absent was not found)"),
        (&only_drawn, "unchecked", "rod (they have no collision shapes)"),
        ("", "unchecked", "has no collision shapes"),
    ] {
        let sandbox = rod("revolute", shape, 0.3, &[]);
        let findings = sandbox.findings(&swing(&sandbox, -60.0, 60.0));
        assert!(matches!(&findings[..], [(own, message)] if own == code && message.contains(words)), "{findings:?}");
        assert_eq!(sandbox.codes(&sandbox.queue_file("", &[door("open")])), [""; 0], "it does not move the arm");
    }
}

#[test]
fn a_scene_or_description_that_cannot_be_read_is_a_finding_fails_doctor_and_makes_allow_ask() {
    for (broken, from, to) in [
        ("scene.yaml", "}", ""),
        ("scene.yaml", " z: ", " Z: "),
        ("scene.yaml", "pose:", "position:"),
        ("arm_with_epick.urdf", "</robot>", ""),
    ] {
        let sandbox = Sandbox::with_settings("cell = 'cell.yaml'\ntools.execute_queue = 'allow'");
        for name in
            ["cell.yaml", "poses.yaml", "scene.yaml", "arm.urdf", "arm_with_epick.urdf", "arm_with_pipettor.urdf"]
        {
            let text = std::fs::read_to_string(repo("assets/demo").join(name)).unwrap();
            sandbox.write(name, if name == broken { text.replacen(from, to, 1) } else { text });
        }
        let findings = sandbox.findings(&sandbox.queue_file("epick", &[wait(1.0), go("home"), go("rack_scan")]));
        assert!(
            matches!(&findings[..], [(code, message)] if code == "unchecked" && message.contains(broken)),
            "{findings:?}"
        );
        assert_has(&sandbox.run(&["doctor"]).expect(1).stdout, &["PROBLEM  geometry", broken]);
        assert_has(&sandbox.run(&["ask", "go home, run", "--run"]).stdout, &["did not allow"]);
        assert_eq!(sandbox.run(&["history", "--json"]).json(), json!([]));
    }
}

#[test]
fn a_cartesian_move_in_a_frame_that_the_description_lacks_is_a_finding() {
    let sandbox = Sandbox::new();
    let task = json!({"task_type": "moveto", "cartesian_target": [0.3, 0, 0.3], "frame_id": "table"});
    assert_has(&sandbox.findings(&sandbox.queue_file("epick", &[go("home"), task]))[0].1, &["not checked", "table"]);
}

#[test]
fn a_continuous_joint_is_worded_timed_and_checked_along_the_shorter_way() {
    let clear = rod("continuous", BOX, 0.3, &[]);
    let file = swing(&clear, 170.0, -170.0);
    assert_has(
        &clear.run(&["check", &file]).stdout,
        &["swing turns +20.0°", "swing turns the shorter way", "0 warnings"],
    );
    assert_eq!(seconds(&clear, &file), 1.0);

    let in_the_way = rod("continuous", BOX, -0.3, &[]);
    assert_eq!(in_the_way.codes(&swing(&in_the_way, 150.0, -150.0)), ["collision"]);
    let with_limits = rod("revolute", BOX, -0.3, &[]);
    let file = swing(&with_limits, 150.0, -150.0);
    assert_eq!((with_limits.codes(&file).len(), seconds(&with_limits, &file)), (0, json!(15.0)));
}

#[test]
fn where_the_way_is_not_known_both_are_checked_and_the_longer_is_timed() {
    let other_controller = [("control_msgs/action/FollowJointTrajectory", "my_msgs/action/Move")];
    for post_x in [0.3, -0.3] {
        let sandbox = rod("continuous", BOX, post_x, &other_controller);
        let file = swing(&sandbox, 150.0, -150.0);
        assert_eq!(sandbox.codes(&file), ["unknown-way", "collision"]);
        assert_eq!(seconds(&sandbox, &file), 15.0);

        let half_turn = rod("continuous", BOX, post_x, &[]);
        assert_eq!(half_turn.codes(&swing(&half_turn, 90.0, -90.0)), ["unknown-way", "collision"]);
    }
    let undescribed = rod("continuous", BOX, 2.0, &[]);
    undescribed.write("cell.yaml", "robot: {arm_joints: [swing]}");
    assert_eq!(undescribed.codes(&swing(&undescribed, 179.9, -179.9)), ["unchecked", "unknown-way"]);

    let told = rod("continuous", BOX, 2.0, &[("straight = true", "straight = true, shorter_way = false")]);
    let file = swing(&told, 170.0, -170.0);
    assert_has(&told.run(&["check", &file]).stdout, &["swing turns -340.0°", "0 warnings"]);
    told.run(&["run", &file, "--yes"]).expect(0);
}
