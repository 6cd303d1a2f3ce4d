//! A manual control is one step through the usual checks, journal and ledger, which leaves the draft and the jobs alone.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, operator::Operator, rig::*, served::*, *};

fn manual(state: &Snapshot, step: &Value) -> ManualStep {
    let step = step.as_object().unwrap().clone();
    let plan = state.plan.target.manual_plan(&step, state.cell.tool().unwrap(), state.cell.live_joints()).unwrap();
    ManualStep { step, digest: plan.digest.unwrap(), findings: plan.findings, from: None }
}

fn run(seen: ManualStep) -> Command {
    Command::RunManual(Box::new(seen))
}

fn back(metres: f64) -> Value {
    json!({"task_type": "moveto", "planning_type": "cartesian", "direction": "backward", "distance": metres})
}

#[test]
fn it_is_journalled_and_followed_by_the_ledger_and_leaves_the_draft_and_the_jobs_as_they_were() {
    let rig = Rig::new(Sandbox::new());
    let before = rig.load("epick", &[go("rack_scan")]);
    rig.add_jobs(&tag_protocol(&[go("home"), pick_tag(), put_back("$tag")]), &[2]);
    rig.approve_jobs();
    // A sample in the gripper is a new finding for the job, which withdraws its approval as any other would.
    for (step, job) in [(back(0.01), "approved"), (pick(1), "has errors"), (put_back(1), "needs approval")] {
        rig.send(run(manual(&rig.state(), &step)));
        assert_eq!(rig.until_run_ends().0, Outcome::Succeeded, "{step}");
        assert_eq!(job_states(&rig.state()), [job]);
    }
    let state = rig.state();
    assert_eq!((rig.steps_sent().len(), rows(&state)), (3, rows(&before)));
    assert_eq!(state.cell.ledger.samples["sample 1"].whereabouts, Whereabouts::At(Place::Tag(1)));
    assert!(state.alerts.latest.is_empty() && state.run_of_draft().is_none());
    let record = History::open_alone(&rig.sandbox.home()).unwrap().run(1).unwrap().unwrap();
    assert_eq!(record.summary.title(), "Manual: Move 10 mm backward");
}

#[test]
fn only_the_step_and_the_warnings_that_were_seen_are_run_and_never_during_a_run() {
    let rig = Rig::new(Sandbox::new());
    let state = rig.state();
    let other = ManualStep { step: back(0.02).as_object().unwrap().clone(), ..manual(&state, &back(0.01)) };
    let warned = manual(&state, &back(0.99));
    assert!(!warned.findings.is_empty());
    let repeat = json!({"task_type": "repeat", "count": 2, "tasks": [back(0.01)]}).as_object().unwrap().clone();
    for (seen, why) in [
        (other.clone(), "changed just as you pressed Run"),
        (ManualStep { findings: Vec::new(), ..warned }, "changed just as you pressed Run"),
        (ManualStep { step: repeat, ..other }, "must be one step"),
    ] {
        assert_has(rig.send(run(seen)).notice.as_ref().unwrap(), &[why]);
    }
    rig.load("epick", &[confirm("Go?")]);
    rig.start();
    assert_eq!(rig.send(run(manual(&state, &back(0.01)))).notice, Some(Refusal::Running.to_string()));
    assert!(rig.goals().is_empty());
    assert!([Role::Viewer, Role::Proposer].iter().all(|role| !may_send(*role, &run(manual(&state, &back(0.01))))));
}

#[test]
fn an_unfinished_run_can_still_be_continued_and_a_failed_control_is_never_one() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("rack_scan"), confirm("Go?"), go("home")]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Stop);
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    rig.send(run(manual(&rig.state(), &go("home"))));
    assert_eq!(rig.until_run_ends().0, Outcome::Failed);
    rig.send(run(manual(&rig.state(), &go("home"))));
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);

    let rig = rig.restart();
    assert_eq!(rig.state().plan.target.unfinished.iter().map(|run| run.id).collect::<Vec<_>>(), [1]);
    assert_eq!(rig.send(Command::Continue { run: 1, skips: true }).plan.steps.len(), 1);
}

#[test]
fn it_ends_the_permits_since_a_person_is_at_the_cell() {
    let sandbox = Sandbox::new();
    sandbox.write("queues/tour.json", tag_protocol(&[pick_tag(), put_back("$tag")]).to_text());
    let served = Served::new(sandbox);
    let anna = served.join("anna", Role::Operator);
    let state = anna.does(Command::GivePermit(Box::new(permit("tour", "script", 2, 600, &served.state().plan.target))));
    assert_eq!(state.permits.live.len(), 1);
    assert!(anna.does(run(manual(&state, &back(0.001)))).permits.live.is_empty());
    assert_eq!(anna.tries(Command::SetName("ben".into())), Err(Refusal::NameIsTheTokens));
}

#[test]
fn the_window_shows_a_control_before_it_runs_and_repeats_it_with_one_click() {
    let sandbox =
        Sandbox::with_settings("controls = [{ title = 'Park', step = { task_type = 'moveto', target = 'home' } }]");
    let mut operator =
        Operator::at(Config { through_json: true, ..config(&sandbox, 1000.0) }, sandbox, &[go("rack_scan")]);
    operator.click("Manual");
    assert!(!operator.can_click("Run this step"));
    operator.clicks(&["Jog by 5 mm", "Left"]);
    operator.sees("Move 5 mm left");
    assert!(operator.state().run.is_none());
    for (control, title) in
        [("Left", "Move 5 mm left"), ("Release", "Set tool to vacuum_off"), ("Park", "Move to home")]
    {
        operator.clicks(&[control, "Run this step"]);
        operator.sees("Done");
        assert_eq!(describe_step(0, &operator.state().run.as_ref().unwrap().plan).title(), title);
    }
    operator.click("Run this step");
    assert_eq!(operator.state().run.as_ref().unwrap().id, 4);
    operator.sees("Step 1: Move to rack_scan");
    assert!(!operator.has_control("Jobs"));
}

#[test]
fn a_cell_of_declared_steps_goes_to_a_pose_by_its_own_step_and_has_no_jog() {
    let sandbox = example(&[]);
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.clicks(&["Manual", "Go to a pose", "above_tray", "Run this step"]);
    operator.sees("Done");
    assert!(!operator.has_control("Left") && !operator.has_control("Grip"));
    operator.click("Save this place as a pose…");
    operator.types("Pose name", "here");
    operator.click("Save the pose");
    let poses = || Some(operator.state().plan.target.cell.poses.clone()).filter(|poses| poses.contains_key("here"));
    let poses = eventually("the pose is saved", poses);
    assert_eq!(poses["here"], poses["above_tray"]);
}

#[test]
fn after_a_manual_move_the_rest_of_a_run_is_warned_of_and_the_ledger_does_not_guess() {
    let rig = Rig::new(Sandbox::new());
    let [to_tag, release] = [
        json!({"task_type": "vision_moveto", "tag_id": 30}),
        json!({"task_type": "end_effector", "end_effector_action": "vacuum_off"}),
    ];
    rig.load("epick", &[pick(1), go("hotplate_scan"), to_tag, confirm("Go?"), release]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Stop);
    rig.send(Command::Edit(Edit::SetName("Edited".into())));
    rig.send(run(manual(&rig.state(), &go("home"))));
    rig.until_run_ends();
    assert_eq!(rig.send(Command::Continue { run: 1, skips: true }).plan.queue.name.as_deref(), Some("Edited"));

    let rig = rig.restart();
    let plan = rig.send(Command::Continue { run: 1, skips: true }).plan.clone();
    assert_has(&list(&plan.findings), &["moved by hand since run 1"]);
    rig.start();
    rig.until_run_ends();
    assert_ne!(rig.state().cell.ledger.samples["sample 1"].whereabouts, Whereabouts::At(Place::Tag(30)));
}

#[test]
fn a_job_that_begins_with_a_relative_move_loses_its_approval_to_a_manual_move() {
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&tag_protocol(&[back(0.01), pick_tag(), put_back("$tag")]), &[1]);
    assert_eq!(job_states(&rig.approve_jobs()), ["approved"]);
    rig.send(run(manual(&rig.state(), &go("rack_scan"))));
    rig.until_run_ends();
    assert_eq!(job_states(&rig.state()), ["needs approval"]);
}
