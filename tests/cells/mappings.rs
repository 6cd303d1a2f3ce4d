//! Lists, orientations and stamps in a declared step's message, and checking a message against its type.

use std::{fs, path::PathBuf, sync::Arc};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, rig::*, *};

fn example_plan(name: &str, tasks: &[Value]) -> Plan {
    let config = Config::load(&Sandbox::new().home(), Some(&repo("examples").join(name)), None, false).unwrap();
    Plan::new(Arc::new(queue("none", tasks)), config.supervisor.target, Scope::default())
}

#[test]
fn every_example_runs_its_queues_on_the_simulator() {
    for project in fs::read_dir(repo("examples")).unwrap().map(|it| it.unwrap().path()) {
        let files = fs::read_dir(project.join("queues")).unwrap().map(|it| it.unwrap().path());
        for file in files.filter(|file| file.extension().unwrap() == "json") {
            let sandbox = Sandbox::new();
            let config = Config::load(&sandbox.home(), Some(&project), None, false).unwrap();
            let rig = Rig::from(
                changed(config, |setup| (setup.simulator_speed, setup.keeps_journal) = (1000.0, true)),
                sandbox,
            );
            let queue = Queue::parse(&fs::read_to_string(&file).unwrap()).unwrap();
            assert_eq!(rig.send(Command::Load { queue, source: "a test".into() }).plan.findings, [], "{file:?}");
            rig.start();
            assert_eq!(rig.until_run_ends().0, Outcome::Succeeded, "{file:?}: {:?}", rig.entries().last());
        }
    }
}

#[test]
fn a_heading_becomes_a_quaternion_and_the_stamp_is_taken_as_the_goal_is_sent() {
    let step = json!({"task_type": "navigate", "x": 1.5, "y": -2, "heading": 90});
    let plan = example_plan("nav2_base", std::slice::from_ref(&step));
    assert_eq!(plan.digest, example_plan("nav2_base", &[step]).digest);
    assert_has(&describe_step(0, &plan).detail(), &["stamp as it is sent"]);
    let sending = Sending { joints: None, now: Some(jiff::Timestamp::new(12, 34).unwrap()) };
    let call = plan.steps[0].task.step.as_call().unwrap().call(&plan.target.cell, &plan.poses, sending).unwrap();
    let (pose, half) = (&call.message["pose"], (0.5_f64.sqrt() * 1e12).round() / 1e12);
    assert_eq!(pose["header"]["stamp"], json!({"sec": 12, "nanosec": 34}));
    assert_eq!(pose["pose"]["orientation"], json!({"x": 0.0, "y": 0.0, "z": half, "w": half}));
}

#[test]
fn each_joint_gets_a_constraint_and_each_pose_a_point_with_its_time() {
    let follow = |poses: &[&str]| json!({"task_type": "follow", "poses": poses, "speed": 30});
    let plan =
        example_plan("moveit_arm", &[json!({"task_type": "move_to", "pose": "home"}), follow(&["above_tray", "home"])]);
    let (cell, home) = (&plan.target.cell, &plan.poses["home"]);
    let constraints = &plan.call(0, None).unwrap().message["request"]["goal_constraints"][0]["joint_constraints"];
    for (joint, name) in cell.joints.iter().enumerate() {
        assert_eq!(constraints[joint]["joint_name"], *name);
        assert!((constraints[joint]["position"].as_f64().unwrap() - home[joint].to_radians()).abs() < 1e-12);
    }
    let points = plan.call(1, Some(home)).unwrap().message["trajectory"]["points"].take();
    let seconds =
        |point: usize| ["sec", "nanosec"].map(|part| points[point]["time_from_start"][part].as_f64().unwrap());
    let leg = 1.5 * widest_move(home, &plan.poses["above_tray"], &cell.sliding) / 30.0;
    assert!(
        [0, 1]
            .iter()
            .all(|&point| (seconds(point)[0] + seconds(point)[1] / 1e9 - leg * (point + 1) as f64).abs() < 0.003)
    );
    assert_eq!(
        (describe_step(1, &plan).object.as_str(), plan.steps[1].preview.path.len()),
        ("above_tray, then home", 2)
    );
    assert_eq!(codes(&example_plan("moveit_arm", &[follow(&[])])), ["missing-field"]);
}

#[test]
fn a_list_or_an_orientation_that_cannot_be_made_is_named_when_the_settings_are_read() {
    let faults = [
        ("{ from = 'force', each = { from = 'force' } }", "only arm_joints or a list of poses takes each"),
        ("{ from = 'roll_pitch_yaw', of = [0, { from = 'force' }] }", "N cannot be converted to rad"),
        ("{ from = 'roll_pitch_yaw', of = [0, 0, { from = 'force', offset = 90 }] }", "ROLL, PITCH, YAW"),
        ("[{ from = 'force' }, { from = 'roll_pitch_yaw', of = [0, 0] }]", "ROLL, PITCH, YAW"),
    ];
    for (mapping, cause) in faults {
        let sandbox = example(&[("{ from = \"force\" }", mapping)]);
        assert_has(&sandbox.run(&["tools"]).expect(2).stderr, &["[steps.gripper]", cause]);
    }
}

#[test]
fn a_message_is_checked_against_the_idl_files_that_every_ros_2_has() {
    let share = Sandbox::new();
    share.write("lab/msg/Spot.idl", "module lab { module msg { struct Spot { float x; }; }; };");
    share.write(
        "lab/srv/Go.idl",
        r#"// generated
        #include "lab/msg/Spot.idl"
        module lab { module srv {
          typedef lab::msg::Spot lab__msg__Spot;
          typedef lab__msg__Spot lab__msg__Spot__2[2];
          module Go_Request_Constants { const uint8 SLOW = 1; };
          struct Go_Request {
            @verbatim (language="comment", text=
              "A trap; int8 fake; } (http://a)" "\n" "\"")
            @default (value=3)
            uint8 mode;
            lab__msg__Spot__2 ends;
            sequence<string<3>, 2> names;
            sequence<lab::msg::Spot> via;
          };
          struct Go_Response { boolean ok; };
        }; };"#,
    );
    let check = |message: &str| {
        let step = "description = ''\nservice = '/go'\ntype = 'lab/srv/Go'\nsuccess.ok = true\ntimeout_seconds = 1";
        let settings = Settings::parse(&format!("[steps.go]\n{step}\nmessage = {message}")).unwrap();
        let shares = |name: &str| -> Vec<PathBuf> { vec![share.path(name)] };
        Interface::checked(&settings.steps["go"], &[], &shares).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(check("{ mode = 255, ends = [{ x = 1 }, {}], names = ['abc'], via = [{ x = 0.5 }] }"), Ok(()));
    let faults = [
        ("{ fake = 1 }", "which has mode, ends, names, via"),
        ("{ mode = 256 }", "0 to 255"),
        ("{ ends = [{}] }", "a list of 2"),
        ("{ names = ['a', 'b', 'c'] }", "at most 2"),
        ("{ names = ['abcd'] }", "text that fits"),
        ("{ via = [{ y = 1 }] }", "message.via.y is no field of lab/msg/Spot"),
    ];
    faults.into_iter().for_each(|(message, cause)| assert_has(&check(message).unwrap_err(), &[cause]));
}
