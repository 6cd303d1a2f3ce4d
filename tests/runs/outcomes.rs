//! Run control, on the simulator.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{rig::*, *};

fn tasks(goals: &[Value]) -> Vec<Value> {
    goals.iter().map(|goal| goal["tasks"].clone()).collect()
}

fn answer(rig: &Rig, yes: bool) {
    let state = rig.until("the run asks", |state| state.live_run().is_some_and(|run| run.question().is_some()));
    let run = state.run.as_ref().unwrap();
    rig.send(Command::Answer { question: (run.id, run.completed), yes });
}

fn advice(error: &str) -> Option<&'static str> {
    demo_target().cell.kind().diagnose(error).advice
}

#[test]
fn each_step_is_a_goal_of_its_own_with_the_tool_tracked() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &change_to_pipettor());
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    let tools: Vec<_> = rig.goals().iter().map(|goal| goal["start_gripper"].clone()).collect();
    assert_eq!(tools, ["epick", "epick", "none", "pipettor"]);
    let state = rig.send(Command::Run);
    assert_eq!(state.cell.tool(), Some("pipettor"));
    assert_eq!(state.cell.joints.as_ref().unwrap().degrees, demo_target().cell.poses["safe_tool_exchange"]);
    assert_has(state.notice.as_ref().unwrap(), &["not approved"]);
}

#[test]
fn undoing_an_edit_does_not_bring_the_approval_back() {
    let rig = Rig::new(Sandbox::new());
    let digest = rig.load("epick", &[go("home")]).plan.digest;
    rig.approve();
    assert!(!rig.send(Command::Edit(Edit::SetStartTool("none".into()))).is_approved());
    let state = rig.send(Command::Undo);
    assert!(state.plan.digest == digest && !state.is_approved());
}

#[test]
fn the_simulators_joints_move_over_time_and_stop_waits_for_its_result() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(config(&sandbox, 1.0), sandbox);
    rig.load("epick", &[go("tip_waste"), go("home")]);
    rig.start();
    rig.until("the arm is under way", |state| (0.01..103.0).contains(&state.cell.joints.as_ref().unwrap().degrees[0]));
    assert!(rig.send(Command::Stop).live_run().is_some_and(|run| run.stopping));
    let (outcome, run) = rig.until_run_ends();
    assert_eq!((outcome, run.completed, rig.goals().len()), (Outcome::Stopped, 1, 1));
}

#[test]
fn the_simulator_fails_where_a_real_cell_would() {
    for (steps, error, completed) in [
        (vec![pick(99)], "DETECTION_FAILED", 0),
        (vec![pick(1), place(31), pick(30)], "NOTHING_GRIPPED", 2),
        (vec![pick(1), place(2)], "EXECUTION_FAILED", 1),
        (vec![json!({"task_type": "moveto", "cartesian_target": [1.2, 0, 0.1]})], "NO_IK_SOLUTION", 0),
    ] {
        let rig = Rig::new(Sandbox::new());
        rig.load("epick", &[steps, vec![go("home")]].concat());
        rig.start();
        let (outcome, run) = rig.until_run_ends();
        assert_eq!((outcome, run.completed, rig.goals().len()), (Outcome::Failed, completed, completed + 1));
        let said = run.ending.unwrap().error.unwrap();
        assert!(said.contains(error) && advice(&said).is_some());
    }
}

#[test]
fn waits_and_questions_run_in_the_app_and_an_edit_of_the_draft_leaves_the_run_alone() {
    for (dispatch, first_goals) in
        [("step", vec![json!([go("home")]), json!([pick(1)])]), ("batch", vec![json!([go("home"), pick(1)])])]
    {
        let rig = Rig::new(Sandbox::with_settings(&format!("dispatch = '{dispatch}'")));
        rig.load(
            "epick",
            &[go("home"), pick(1), wait(5.0), confirm("Go on?"), go("home"), confirm("Again?"), place(30)],
        );
        let id = rig.start().run.as_ref().unwrap().id;
        rig.until("it asks", |state| state.run.as_ref().unwrap().question() == Some("Go on?"));
        assert_eq!(tasks(&rig.goals()), first_goals);
        for command in
            [Command::Undo, Command::Edit(Edit::SetStartTool("none".into())), Command::SetScope(Scope::default())]
        {
            assert!(rig.send(command).run_of_draft().is_none());
        }
        answer(&rig, true);
        rig.until("it asks again", |state| state.run.as_ref().unwrap().question() == Some("Again?"));
        assert!(rig.send(Command::Answer { question: (id, 3), yes: true }).live_run().unwrap().question().is_some());
        answer(&rig, false);
        let (outcome, run) = rig.until_run_ends();
        assert_eq!((outcome, run.completed), (Outcome::Stopped, 5));
        assert_eq!(tasks(&rig.goals()), [first_goals, vec![json!([go("home")])]].concat());
    }
}

#[test]
fn pause_holds_after_the_step_until_resume() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[confirm("Go?"), go("home")]);
    rig.start();
    rig.send(Command::Pause);
    answer(&rig, true);
    assert_eq!(rig.state().live_run().unwrap().activity, Activity::Paused);
    assert!(rig.goals().is_empty());
    rig.send(Command::Resume);
    assert_eq!((rig.until_run_ends().0, rig.goals().len()), (Outcome::Succeeded, 1));
}

#[test]
fn stop_ends_a_wait_at_once() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[wait(600_000.0), go("home")]);
    assert!(matches!(rig.start().live_run().unwrap().activity, Activity::Waiting { .. }));
    assert!(rig.send(Command::Stop).live_run().is_none() && rig.goals().is_empty());
}

#[test]
fn retry_and_skip_are_new_plans_with_the_right_start_tool() {
    let tip = json!({"task_type": "pickup_tip", "position": "A1"});
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[change_to_pipettor(), vec![confirm("Go?"), tip]].concat());
    rig.start();
    rig.until("it asks", |state| state.run.as_ref().unwrap().question().is_some());
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    answer(&rig, true);
    let (outcome, run) = rig.until_run_ends();
    assert_eq!(
        (outcome, run.plan.number(run.completed), run.wrist(&CellState::default())),
        (Outcome::Failed, "6.1".into(), Some("Fitted tool: not known. Holding: nothing.".into()))
    );

    let skip_to_relative = rig.send(Command::SetScope(run.plan.scope_from(run.completed + 2).unwrap()));
    assert_eq!(skip_to_relative.plan.findings[0].code, "relative-start");
    let retry = rig.send(Command::SetScope(run.plan.scope_from(run.completed).unwrap()));
    assert_eq!((retry.plan.start_tool(), retry.plan.steps.len(), retry.is_approved()), ("pipettor", 6, false));
    assert_ne!(retry.plan.digest, run.plan.digest);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    assert_eq!(rig.goals()[4], rig.goals()[5]);
    assert_eq!(rig.state().plan.scope, Scope::default());
}

#[test]
fn a_selection_runs_alone_and_warns_if_it_leaves_out_a_tool_change() {
    let rig = Rig::new(Sandbox::new());
    let state = rig.load("epick", &[vec![pick(1), go("home"), place(30)], change_to_pipettor()].concat());
    let only = |rows: &[usize]| {
        Command::SetScope(Scope {
            only: Some(rows.iter().map(|row| state.plan.queue.rows[*row].id).collect()),
            ..Scope::default()
        })
    };
    assert_eq!(rig.send(only(&[1, 6])).plan.findings[0].code, "skips-tool-change");
    rig.send(only(&[0, 2]));
    rig.start();
    rig.until_run_ends();
    assert_eq!(tasks(&rig.goals()), [json!([pick(1)]), json!([place(30)])]);
}

#[test]
fn a_wrong_tool_refuses_run_until_the_operator_declares_the_change() {
    let rig = Rig::new(Sandbox::new());
    rig.load("pipettor", &[go("home")]);
    assert_has(rig.start().notice.as_ref().unwrap(), &["fitted tool is epick", "expects pipettor"]);
    assert!(rig.goals().is_empty());
    rig.send(Command::DeclareTool { tool: "pipettor".into() });
    rig.send(Command::Run);
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    let entry = json!(rig.entries()[0]);
    let said = ["event", "tool", "reported", "by"].map(|key| entry[key].as_str().unwrap());
    assert_eq!(said, ["tool_declared", "pipettor", "epick", "tester"]);
}

#[test]
fn an_unknown_tool_must_be_confirmed_in_the_approval() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(changed(config(&sandbox, 1000.0), |setup| setup.simulator_tool = None), sandbox);
    let plan = rig.load("pipettor", &[go("home")]).plan.clone();
    assert_has(rig.start().notice.as_ref().unwrap(), &["does not know which tool"]);
    rig.send(Command::Approve(Consent { tool_confirmed: true, ..consent(&plan) }));
    rig.send(Command::Run);
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
}

#[test]
fn every_error_text_of_the_cell_has_advice() {
    let texts = [
        "START_STATE_IN_COLLISION",
        "CONTROL_FAILED",
        "TIMED_OUT",
        "CACHE_KEY_MISMATCH",
        "Unknown gripper",
        "Unknown task type",
    ];
    assert!(
        demo_target()
            .cell
            .kind()
            .simulated_errors()
            .iter()
            .chain(&texts)
            .all(|text| advice(&format!("Step 2: {text} (code 9)")).is_some())
    );
    assert_has(advice("EXECUTION_FAILED: TIMED_OUT").unwrap(), &["may still be moving"]);
}

/// The listener holds up the supervisor's loop, while first the store's news and then Stop line up for it.
#[test]
fn stop_is_taken_before_any_other_input_that_is_waiting() {
    let sandbox = Sandbox::new();
    let ((release, released), (log, received)) = (crossbeam_channel::bounded::<()>(0), crossbeam_channel::unbounded());
    let listener = move |event| {
        if matches!(event, Event::Recorded(Entry::Sending { .. }, _)) {
            _ = released.recv();
        }
    };
    let (_host, client) = start(changed(config(&sandbox, 1000.0), |setup| setup.simulator_log = Some(log)), listener);
    client.send(Command::Load { queue: queue("epick", &[go("home")]), source: "a test".into() });
    client.send(Command::Approve(consent(&eventually("the queue is checked", || client.settled()).plan)));
    client.send(Command::Run);
    let record = || History::open(&sandbox.home()).unwrap().run(1).unwrap();
    eventually("the goal is on disk", || record().filter(|run| run.steps[0].goal.is_some()));
    client.send(Command::Stop);
    drop(release);

    eventually("the run is stopped", || record().filter(|run| run.summary.outcome != "running"));
    client.close();
    assert_eq!(received.try_iter().collect::<Vec<_>>(), [""; 0]);
}
