//! Arms with sliding joints, arms that can touch themselves, and moves at a tag whose place is known.

use std::{fs, sync::Arc, time::Instant};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, rig::*, *};

fn joint(name: &str, kind: &str, parent: &str, at: &str, axis: &str, limit: &str) -> String {
    format!(
        "<link name='{name}'><collision><origin xyz='0.2 0 0'/><geometry><box size='0.4 0.04 0.04'/></geometry></collision></link>\
         <joint name='{name}' type='{kind}'><parent link='{parent}'/><child link='{name}'/><origin xyz='{at}'/>\
         <axis xyz='{axis}'/><limit {limit}/></joint>"
    )
}

/// The example's steps on another arm. `robot` is more for that table of the cell file.
fn project(joints: &str, names: &str, poses: &str, robot: &str, changes: &[(&str, &str)]) -> Sandbox {
    let sandbox = example(&[&[("velocities = [0, 0, 0, 0, 0, 0]", "")], changes].concat());
    sandbox.write("arm.urdf", format!("<robot name='a'><link name='base_link'/>{joints}</robot>"));
    sandbox.write(
        "cell.yaml",
        format!("poses_file: poses.yaml\nscene_file: scene.yaml\nrobot: {{arm_joints: [{names}], {robot}}}"),
    );
    sandbox.write("poses.yaml", poses);
    sandbox.write("scene.yaml", "obstacles: [{name: post, type: box, size: [0.02, 0.02, 1], pose: {x: 0.5, y: 0.7}}]");
    sandbox
}

fn on_rail(robot: &str, changes: &[(&str, &str)]) -> Sandbox {
    let rail = joint("rail", "prismatic", "base_link", "0 0 0", "0 1 0", "lower='0' upper='1' velocity='0.5'");
    let wrist = joint("wrist", "revolute", "rail", "0.4 0 0", "0 0 1", "lower='-3' upper='3' velocity='3'");
    project(
        &(rail + &wrist),
        "rail, wrist",
        "near: [0.1, 0]\nfar: [0.3, 30]\nend: [0.9, 0]\npast: [1.2, 0]",
        robot,
        changes,
    )
}

fn plan_of(sandbox: &Sandbox, tasks: &[Value]) -> Plan {
    let target = example_config(sandbox, 1.0).supervisor.target;
    Plan::new(Arc::new(queue("none", tasks)), target, Scope::default())
}

fn messages(plan: &Plan) -> String {
    list(&plan.findings)
}

#[test]
fn a_sliding_joint_is_a_length_in_the_row_the_message_the_time_and_the_checks() {
    let sandbox = on_rail("urdf_file: arm.urdf", &[]);
    let plan = plan_of(&sandbox, &[move_arm("near"), move_arm("far")]);
    assert_eq!(messages(&plan), "");
    assert_has(&describe_step(1, &plan).detail(), &["300 mm, 30°", "rail at up to 100.0 mm/s", "within 0.5° and 1 mm"]);
    let point = &plan.call(1, Some(&[0.1, 0.0])).unwrap().message["trajectory"]["points"][0];
    assert_eq!(point["positions"], json!([0.3, 30_f64.to_radians()]));
    assert_eq!((&point["time_from_start"], plan.steps[1].seconds), (&json!({"sec": 3, "nanosec": 0}), 3.0));
    assert_eq!(plan.steps[1].preview.tip.unwrap(), [0.4, 0.3, 0.0]);

    assert_has(
        &messages(&plan_of(&sandbox, &[move_arm("past")])),
        &["rail is at 1200 mm, outside its limits of 0.0 mm to 1000.0 mm"],
    );
    assert_has(
        &messages(&plan_of(&sandbox, &[move_arm("near"), move_arm("end")])),
        &["On the way, wrist touches post"],
    );
    let (step, cell) = (plan.steps[1].task.step.as_call().unwrap(), &plan.target.cell);
    assert_eq!([0.3005, 0.302].map(|rail| step.miss(cell, &plan.poses, &[rail, 30.0]).is_some()), [false, true]);

    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    rig.load("none", &[move_arm("far")]);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
}

#[test]
fn a_slide_has_a_speed_of_its_own_and_is_never_sent_in_a_unit_that_was_guessed() {
    let own = "parameters.feed = { type = 'number', unit = 'mm/s', min = 1, max = 900, default = 50 }\njoint_target = { slide_speed = 'feed',";
    let sandbox = on_rail("urdf_file: arm.urdf", &[("joint_target = {", own)]);
    let plan = plan_of(&sandbox, &[move_arm("near"), move_arm("far"), with(move_arm("near"), json!({"feed": 600}))]);
    assert_eq!(plan.steps[1].seconds, 6.0);
    assert_has(&messages(&plan), &["above the 500 mm/s"]);

    let undescribed = on_rail("sliding_joints: [rail]", &[]);
    assert_has(&messages(&plan_of(&undescribed, &[move_arm("far")])), &["cannot be timed", "slide_speed"]);
    let unlisted = on_rail("", &[]);
    let mut target = example_config(&unlisted, 1.0).supervisor.target;
    Arc::make_mut(&mut target.cell).load_geometry(Some(&fs::read_to_string(unlisted.path("arm.urdf")).unwrap()));
    let plan = Plan::new(Arc::new(queue("none", &[move_arm("near")])), target, Scope::default());
    assert_has(&messages(&plan), &["rail slides. List it under robot.sliding_joints"]);
}

#[test]
fn a_slides_readings_stay_metres_and_do_not_wrap() {
    let (names, start) = (["rail".to_owned()], Instant::now());
    let mut feed = JointFeed::new(&names, &[true]);
    feed.read(&names, &[0.25], start);
    assert_eq!(feed.news(start).unwrap().degrees, [0.25]);
    [3.85, 0.25, 3.85].into_iter().for_each(|metres| feed.read(&names, &[metres], start));
    assert_eq!(feed.news(start).unwrap().disputed.as_deref(), Some("rail"));
}

#[test]
fn the_arm_is_checked_against_itself_but_for_pairs_that_are_disabled_or_touch_at_rest() {
    let turning = |name, parent, at| joint(name, "revolute", parent, at, "0 0 1", "lower='-3' upper='3' velocity='3'");
    let found = |hand_at, robot: &str| {
        let joints = turning("upper", "base_link", "0 0 0")
            + &turning("fore", "upper", "0.4 0 0")
            + &turning("hand", "fore", hand_at);
        let sandbox = project(&joints, "upper, fore, hand", "open: [0, 90, 0]\nfolded: [0, 150, 150]", robot, &[]);
        sandbox.write(
            "arm.srdf",
            "<robot><group name='a'/><disable_collisions link1='hand' link2='upper' reason='Never'/></robot>",
        );
        messages(&plan_of(&sandbox, &[move_arm("open"), move_arm("folded")]))
    };
    assert_has(&found("0.4 0 0", "urdf_file: arm.urdf"), &["At folded, hand touches upper."]);
    assert_eq!(found("0.4 0 0", "urdf_file: arm.urdf, srdf_file: arm.srdf"), "");
    assert_eq!(found("-0.1 0 0", "urdf_file: arm.urdf"), "");
}

#[test]
fn moves_at_a_known_tag_are_checked_though_the_camera_decides_their_place() {
    let with_obstacle = |near: [f64; 3], places: &str, tool: &str, tasks: &[Value]| {
        let (sandbox, demo) =
            (Sandbox::new(), |name: &str| fs::read_to_string(repo("assets/demo").join(name)).unwrap());
        for name in ["poses.yaml", "arm.urdf", "arm_with_epick.urdf", "arm_with_pipettor.urdf"] {
            sandbox.write(name, demo(name));
        }
        let [x, y, z] = near;
        sandbox.write(
            "scene.yaml",
            format!("obstacles: [{{name: lid, type: sphere, radius: 0.01, pose: {{x: {x}, y: {y}, z: {z}}}}}]"),
        );
        let cell =
            Cell::load(sandbox.write("cell.yaml", demo("cell.yaml") + places).as_ref(), &Settings::default()).unwrap();
        Plan::new(Arc::new(queue(tool, tasks)), Target { cell: cell.into(), ..demo_target() }, Scope::default())
    };
    let over_hotplate = |height| messages(&with_obstacle([0.512, 0.370, height], "", "epick", &[pick(1), place(30)]));
    assert_has(&over_hotplate(0.13), &["At the tag", "touches lid"]);
    assert_eq!(over_hotplate(0.06), "", "the tool may touch the station itself");

    let [x, y, z] = plan(queue("pipettor", &[go("tip_rack_scan")])).steps[0].preview.tip.unwrap();
    let (tip, far_away) = (|well: &str| [json!({"task_type": "pickup_tip", "position": well})], [5.0; 3]);
    let at = |z: f64| format!("  tag_places: [{{tag: 40, at: [{x}, {y}, {z}]}}]");
    let clear = with_obstacle(far_away, &at(z - 0.05), "pipettor", &tip("H12"));
    assert!(clear.findings.is_empty() && clear.steps[2..].iter().all(|step| step.preview.end.is_none()));
    assert_has(&messages(&with_obstacle(far_away, &at(z + 3.0), "pipettor", &tip("A1"))), &["If the tag is where"]);
    let press = [&[go("tip_rack_scan")][..], &[json!({"task_type": "vision_moveto", "tag_id": 40})]].concat();
    let down = json!({"task_type": "moveto", "direction": "forward", "distance": 0.1, "planning_type": "cartesian"});
    let pressed = with_obstacle([x, y, z - 0.12], &at(z - 0.05), "pipettor", &[press, vec![down]].concat());
    assert_has(&messages(&pressed), &["On the way from the tag", "touches lid"]);
}

#[test]
fn what_a_description_leaves_unknown_about_a_joint_is_a_finding() {
    let cases = [
        ("</robot>", "", "not known whether a pose holds angles or lengths"),
        ("prismatic", "Prismatic", "must be revolute, continuous or prismatic"),
        ("<axis xyz='0 0 1'/>", "<axis xyz='0 0 1'/><mimic joint='rail'/>", "and no mimic"),
        ("upper='1'", "upper='1m'", "no usable limits for rail"),
        ("revolute", "prismatic", "The speed in deg/s changes nothing"),
    ];
    for (from, to, finding) in cases {
        let sandbox = on_rail("urdf_file: arm.urdf", &[]);
        sandbox.write("arm.urdf", fs::read_to_string(sandbox.path("arm.urdf")).unwrap().replace(from, to));
        assert_has(&messages(&plan_of(&sandbox, &[move_arm("near")])), &[finding]);
    }
}

#[test]
fn a_list_of_poses_tells_how_far_a_continuous_joint_turns_on_every_leg() {
    let wrist = joint("wrist", "continuous", "base_link", "0 0 0", "0 0 1", "velocity='3'");
    let sandbox = project(&wrist, "wrist", "a: [170]\nb: [175]\nc: [-170]", "urdf_file: arm.urdf", &[]);
    sandbox.write("cellpilot.toml", fs::read(repo("examples/moveit_arm/cellpilot.toml")).unwrap());
    let follow = |poses: &[&str]| json!({"task_type": "follow", "poses": poses});
    let plan = plan_of(&sandbox, &[follow(&["a"]), follow(&["b", "c"])]);
    assert_has(&describe_step(1, &plan).detail(), &["wrist turns +5.0° · wrist turns -345.0°"]);
}
