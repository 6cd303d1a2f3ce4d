//! Drafting a project without ROS, and reading the settings again without a restart.

use std::{fs, path::PathBuf};

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{example::*, rig::*, *};

const LAMP: &str = "[steps.lamp]\ndescription = 'Light it.'\ntopic = '/lamp'\ntype = 'std_msgs/msg/Empty'\n";

fn change(rig: &Rig, change: ProjectChange) -> Result<PathBuf, String> {
    rig.client.ask(Command::ChangeProject(change)).map_err(|refusal| refusal.to_string())
}

fn rig(speed: f64) -> Rig {
    let sandbox = example(&[]);
    Rig::from(example_config(&sandbox, speed), sandbox)
}

#[test]
fn a_project_that_is_drafted_without_ros_opens() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", &sandbox.project().display().to_string()]).expect(0);
    sandbox.run(&["run", &sandbox.queue_file("", &[wait(0.1)]), "--yes"]).expect(0);
}

#[test]
fn an_added_step_runs_without_a_restart_and_the_file_keeps_its_comments() {
    let rig = rig(1000.0);
    let before = fs::read_to_string(rig.sandbox.path("cellpilot.toml")).unwrap();
    assert!(rig.load("", &[json!({"task_type": "lamp"})]).plan.digest.is_none());
    assert_has(
        &change(&rig, ProjectChange::AddToSettings(LAMP.replace("lamp]", "door]"))).unwrap_err(),
        &["duplicate"],
    );
    let file = change(&rig, ProjectChange::AddToSettings(LAMP.into())).unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), format!("{before}\n{LAMP}"));
    rig.until("the simulator is back", |state| state.cell.link == LinkState::Ready);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
}

#[test]
fn a_reload_withdraws_the_approval_and_is_refused_during_a_run_or_for_a_faulty_file() {
    let rig = rig(1.0);
    rig.load("", &[door("open"), wait(600.0)]);
    rig.approve();
    rig.sandbox.edit("cellpilot.toml", "/door/set_open", "/hatch/set_open");
    change(&rig, ProjectChange::Reload).unwrap();
    rig.until("the simulator is back", |state| state.cell.link == LinkState::Ready);
    assert!(rig.send(Command::Run).run.is_none());

    rig.sandbox.edit("cellpilot.toml", "timeout_seconds = 20", "timeout_seconds = 'soon'");
    assert_has(&change(&rig, ProjectChange::Reload).unwrap_err(), &["cellpilot.toml", "line"]);
    rig.sandbox.edit("cellpilot.toml", "'soon'", "20");
    rig.start();
    assert_has(&eventually("the goal is sent", || rig.goals().pop()).to_string(), &["/hatch/set_open"]);
    change(&rig, ProjectChange::Reload).unwrap_err();
    assert!(rig.state().live_run().is_some());
}

#[test]
fn a_reload_withdraws_the_approval_of_jobs_whose_steps_have_not_changed() {
    let rig = rig(1000.0);
    rig.add_jobs(&Queue::parse(r#"{"parameters": {"tag": {"type": "integer", "min": 0, "max": 9}}, "tasks": [{"task_type": "wait", "seconds": "$tag"}]}"#).unwrap(), &[1]);
    assert!(rig.approve_jobs().jobs.jobs[0].is_approved);
    change(&rig, ProjectChange::Reload).unwrap();
    assert!(!rig.state().jobs.jobs[0].is_approved);
}

#[test]
fn a_topic_may_not_move_the_arm() {
    let trajectory = LAMP.replace("std_msgs/msg/Empty", "trajectory_msgs/msg/JointTrajectory");
    assert_has(&Settings::parse(&trajectory).unwrap_err().to_string(), &["may not move the robot"]);
}

#[test]
fn a_row_tells_fields_of_one_name_apart_and_a_fixed_trajectory_needs_a_person() {
    let fixed = "[steps.lamp]\ndescription = 'Go.'\naction = '/go'\ntype = 'control_msgs/action/FollowJointTrajectory'\nsuccess = {}\ntimeout_seconds = 1\n";
    let rig = rig(1000.0);
    change(
        &rig,
        ProjectChange::AddToSettings(format!("{fixed}message = {{ force.x = 1, torque.x = 2, frame.id = 3 }}")),
    )
    .unwrap();
    let plan = rig.load("", &[json!({"task_type": "lamp"})]).plan.clone();
    assert_has(&describe_step(0, &plan).detail(), &["force.x = 1, torque.x = 2, id = 3"]);
    assert!(plan.findings.iter().any(|finding| finding.code == "unchecked" && finding.needs_person));
}

#[test]
fn a_parameter_may_be_used_by_the_effects_alone_and_a_trajectory_may_have_no_fixed_start() {
    let effects = "parameters.slot = { type = 'integer', min = 1, max = 4 }\neffects.takes = 'tag $slot'\n";
    assert!(Settings::parse(&format!("{LAMP}{effects}")).is_ok());
    let stamped = "message = { joint_names = [], points = [], header.stamp.sec = 5 }";
    assert_has(&Settings::parse(&format!("{LAMP}{stamped}")).unwrap_err().to_string(), &["header.stamp"]);
}
