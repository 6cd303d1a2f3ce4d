//! The straight lines that cellpilot solves, and what keeps one from being approved or sent.

use cellpilot::internals::*;
use glam::DVec3;
use serde_json::json;

use crate::support::{example::example_config, rig::Rig, stations::*, *};

#[test]
fn a_line_stays_straight_and_within_the_speeds_between_its_points_too() {
    let target = vial_target(&vials(&[("speed = 60 ", "speed = 20 ")]));
    let (arm, mut random) = (target.cell.any_arm().unwrap(), fastrand::Rng::with_seed(1));
    let mut solved = 0;
    for _ in 0..120 {
        let (pose, direction) =
            (random.choice(target.cell.poses.keys()).unwrap(), random.choice(Direction::WORDS).unwrap());
        let metres = 10_f64.powf(-4.0 + 3.3 * random.f64());
        let plan = plan_in(&target, &[move_to(pose), shift(&direction.to_string(), metres)]);
        let Some(call) = plan.digest.and_then(|_| plan.call(1, None)) else { continue };
        let start = tool_frame(arm, &target.cell.poses[pose]).translation;
        let end = tool_frame(arm, &call.path.last().unwrap().joints).translation;
        assert!(end.distance(start + direction.in_base() * metres) < 2e-5, "{pose} {direction} {metres}");
        for [from, to] in call.path.array_windows() {
            // This is the cubic with which ros2_control's controller joins two points.
            let span = to.seconds - from.seconds;
            let joints_at = |t: f64| {
                let of = |j: usize| {
                    from.joints[j]
                        + (to.joints[j] - from.joints[j]) * t * t * (3.0 - 2.0 * t)
                        + (from.speeds[j] * (1.0 - t) - to.speeds[j] * t) * t * (1.0 - t) * span
                };
                Vec::from_iter((0..6).map(of))
            };
            for t in [0.1, 0.3, 0.5, 0.7, 0.9] {
                let (joints, later) = (joints_at(t), joints_at(t + 0.01));
                let [at, next] = [&joints, &later].map(|it| tool_frame(arm, it).translation);
                assert!((at - start).reject_from(direction.in_base()).length() < 5e-4);
                assert!(
                    at.distance(next) / (span * 0.01) <= 0.1
                        && widest_move(&joints, &later, &[]) / (span * 0.01) <= 20.0,
                    "{pose} {direction} {metres}"
                );
            }
        }
        solved += 1;
    }
    assert!(solved > 100);
}

#[test]
fn a_line_that_leaves_the_reach_meets_a_singularity_or_has_no_known_start_is_an_error() {
    let sandbox = vials(&[]);
    sandbox.edit("poses.yaml", "home:", "straight_wrist: [0, 20, 70, 0, 0, 0]\nhome:");
    let target = vial_target(&sandbox);
    for (tasks, words) in [
        (vec![move_to("home"), shift("forward", 0.5)], "The line forward 500 mm"),
        (vec![move_to("straight_wrist"), shift("left", 0.01)], "singularity"),
        (vec![move_to("home"), shift("backward", 0.45)], "The line backward 450 mm"),
        (vec![shift("up", 0.01)], "Put a move before it"),
    ] {
        let plan = plan_in(&target, &tasks);
        assert!(plan.digest.is_none(), "{words}");
        assert_has(&list(&plan.findings), &[words]);
    }
}

#[test]
fn a_move_that_would_swing_the_tool_out_of_a_station_is_an_error_or_else_not_sent() {
    let rig = vial_rig(vials(&[]));
    assert_eq!(codes(&rig.load("", &[move_to("balance"), move_to("home")]).plan), ["inside-station"]);
    rig.load("", &[move_to("balance")]);
    rig.start();
    rig.until_run_ends();
    assert_eq!(rig.load("", &[move_to("home")]).plan.findings, []);
    assert_has(rig.start().notice.as_ref().unwrap(), &["The tool stands in the balance"]);
    assert_eq!(rig.goals().len(), 1);
}

#[test]
fn a_line_after_an_align_step_cannot_be_continued_alone() {
    let plan = plan_in(
        &vial_target(&vials(&[])),
        &[move_to("home"), json!({"task_type": "align", "message": "Centre it."}), shift("down", 0.02)],
    );
    let from = |step| Plan::new(plan.queue.clone(), plan.target.clone(), plan.scope_from(step).unwrap());
    assert!(from(1).digest.is_some() && codes(&from(2)).contains(&"unknown-start"));
}

#[test]
fn a_line_that_was_stopped_goes_on_from_there_and_not_from_elsewhere() {
    let sandbox = vials(&[]);
    let rig = Rig::from(example_config(&sandbox, 2.0), sandbox);
    rig.load("", &[move_to("home"), shift("up", 0.15)]);
    rig.start();
    rig.until("it is on its way", |state| tool_at(state).z > 0.23);
    rig.send(Command::Stop);
    let (outcome, run) = rig.until_run_ends();
    let stopped_at = tool_at(&rig.state());
    assert!(outcome == Outcome::Stopped && stopped_at.z < 0.37);

    let line = run.plan.steps[1].task.step.as_arm_move().unwrap();
    let refusal = line.way_from(&run.plan.target.cell, &run.plan.target.cell.poses["balance"]).unwrap_err();
    assert_has(&refusal.to_string(), &["from the line that was approved"]);
    rig.send(Command::Continue { run: run.id, skips: false });
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    assert!(tool_at(&rig.state()).distance(DVec3::new(0.3, 0.0, 0.37)) < 1e-4);
}

fn jog(rig: &Rig, direction: Direction, metres: f64) -> Result<(), Refusal> {
    let Command::Answer { question, .. } = rig.until_asked() else { unreachable!() };
    rig.client.ask(Command::Jog { question, jog: Jog { direction, metres } })
}

#[test]
fn an_align_step_allows_jogs_within_its_limit_and_the_next_line_starts_from_there() {
    let rig = vial_rig(vials(&[]));
    let align = json!({"task_type": "align", "message": "Centre it.", "limit": 0.003});
    rig.load("", &[move_to("home"), align, shift("down", 0.02), confirm("Done?")]);
    rig.start();
    jog(&rig, Direction::Left, 0.002).unwrap();
    jog(&rig, Direction::Up, 0.0001).unwrap();
    for metres in [0.002, -0.001, f64::NAN] {
        assert_has(&jog(&rig, Direction::Left, metres).unwrap_err().to_string(), &["within 3 mm"]);
    }
    assert_eq!(rig.state().alerts.latest.len(), 1);
    rig.send(rig.until_asked());
    rig.until("the next question", |state| state.live_run().is_some_and(|run| run.completed == 3));
    assert_has(&jog(&rig, Direction::Left, 0.001).unwrap_err().to_string(), &["allows no jog"]);
    assert!(tool_at(&rig.state()).distance(DVec3::new(0.3, 0.002, 0.2001)) < 2e-5);
    assert_eq!(rig.goals().len(), 4);
}

#[test]
fn stop_during_a_jog_of_the_orchestrator_does_not_complete_the_align_step() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(rig::config(&sandbox, 2.0), sandbox);
    rig.load("epick", &[json!({"task_type": "align", "message": "Centre it."}), go("home")]);
    rig.start();
    jog(&rig, Direction::Y, 0.004).unwrap();
    eventually("the jog is sent", || rig.steps_sent().pop());
    rig.send(Command::Stop);
    let (outcome, run) = rig.until_run_ends();
    assert_eq!((outcome, run.completed, run.steps[0].state), (Outcome::Stopped, 0, StepState::Stopped));
    assert_eq!(
        rig.steps_sent(),
        [json!({"task_type": "moveto", "planning_type": "cartesian", "direction": "right", "distance": 0.004})]
    );
}
