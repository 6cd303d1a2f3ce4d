//! What a proposal, a paste or a setting may not silently undo.

use cellpilot::internals::*;
use serde_json::json;

use super::turns::{execute, propose, rig};
use crate::support::{model_server::*, rig::*, *};

#[test]
fn a_rejected_change_and_another_file_count_as_edits() {
    let other = Command::Load { queue: queue("epick", &[go("rack_scan")]), source: "a test".into() };
    for command in [Command::RejectAgentChange, other] {
        let proposal = || vec![propose(&[go("dispense")])];
        let (rig, _server) = rig(WIRES[0], "", vec![proposal(), vec![Part::Text("Done.")], proposal()]);
        rig.load("epick", &[go("rack_scan")]);
        assert_eq!(rows(&rig.ask("dispense")), [go("dispense")]);
        rig.send(command);
        assert_eq!(rows(&rig.ask("again")), [go("rack_scan")]);
    }
}

#[test]
fn a_new_chat_has_read_no_edits_and_an_append_cannot_change_the_tool_under_them() {
    let append = call("propose_tasks", json!({"tasks": [go("home")], "replace": false, "start_gripper": "pipettor"}));
    for change in [propose(&[go("home")]), append] {
        let script = vec![vec![call("get_current_tasks", json!({}))], vec![Part::Text("Read.")], vec![change]];
        let (rig, server) = rig(WIRES[0], "", script);
        rig.send(Command::Edit(Edit::Insert {
            before: None,
            steps: vec![go("dispense").as_object().unwrap().clone()],
        }));
        rig.ask("read it");
        rig.send(Command::OpenChat(None));
        assert_eq!(rows(&rig.ask("change it")), [go("dispense")]);
        assert_has(&server.last().results()[0], &["operator has edited"]);
    }
}

#[test]
fn a_queue_too_long_to_read_is_not_replaced() {
    let (rig, server) =
        rig(WIRES[0], "", vec![vec![call("get_current_tasks", json!({}))], vec![propose(&[go("home")])]]);
    rig.load("epick", &vec![go("home"); 301]);
    assert_eq!(rows(&rig.ask("shorten it")).len(), 301);
    assert_has(server.last().results().last().unwrap(), &["too long"]);
}

#[test]
fn the_step_to_continue_from_outlives_a_proposal_or_the_operator_is_told() {
    let script = vec![
        vec![propose(&[go("home"), go("rack_scan"), go("dispense")])],
        vec![Part::Text("Added.")],
        vec![propose(&[go("home")])],
    ];
    let (rig, _server) = rig(WIRES[0], "", script);
    let plan = rig.load("epick", &[go("home"), go("rack_scan")]).plan.clone();
    rig.send(Command::SetScope(plan.scope_from(1).unwrap()));
    let state = rig.ask("add one");
    assert_eq!((state.plan.steps.len(), state.plan.steps[0].row, state.draft.agent_rewrites), (2, 1, 0));
    let state = rig.ask("only home");
    assert_has(state.notice.as_ref().unwrap(), &["all of it would run"]);
    assert_eq!(state.draft.agent_rewrites, 1);
}

#[test]
fn an_approval_starts_the_run_only_if_the_request_was_on_screen() {
    let (rig, _server) = rig(WIRES[0], "", vec![vec![execute()]]);
    rig.send(Command::SetMode(Mode::Run));
    let before_request = consent(&rig.load("epick", &[go("home")]).plan);
    assert!(rig.ask("run it").agent_awaits_approval());
    let state = rig.send(Command::Approve(before_request));
    assert!(state.is_approved() && state.run.is_none());
    rig.send(Command::Run);
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
}

#[test]
fn a_queue_cannot_quietly_redefine_a_planner_state() {
    let mut queue = queue("epick", &[go("moveit_home")]);
    queue.poses.insert("moveit_home".into(), vec![90.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(plan(queue).findings[0].code, "pose-differs");
}

#[test]
fn disabled_rows_keep_their_poses_through_append_and_copy() {
    let mut other = queue("epick", &[with(go("dispense"), json!({"disabled": true}))]);
    other.poses.insert("dispense".into(), vec![1.0; 6]);
    let copied = plan(other.clone()).clipboard_text(&[other.rows[0].id].into());
    assert_eq!(Queue::from_clipboard(&copied).unwrap().poses, other.poses);
    let present = plan(queue("epick", &[with(go("dispense"), json!({"disabled": true}))]));
    assert_has(&present.insertion(other, None).unwrap_err().to_string(), &["other values", "dispense"]);
}

#[test]
fn a_pose_taught_meanwhile_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("poses.yaml", "scan: [2.0]\n");
    let edits = [PoseEdit::Expect("scan".into(), vec![1.0]), PoseEdit::Set("scan".into(), vec![1.5])];
    assert_has(&edit_poses(file.as_ref(), &edits).unwrap_err().to_string(), &["scan has changed"]);
    assert_eq!(std::fs::read_to_string(file).unwrap(), "scan: [2.0]\n");
}

#[test]
fn a_misspelt_restriction_is_an_error() {
    for name in ["execute_qeue", "propose_*", "save_pose", "lab__*"] {
        assert_has(
            &Sandbox::with_settings(&format!("tools.'{name}' = 'off'")).run(&["tools"]).expect(2).stderr,
            &[name],
        );
    }
    let sandbox = Sandbox::with_settings("mcp.nosuch.permission = 'off'");
    let project = Project::open(&sandbox.home(), Some(&sandbox.project())).unwrap();
    assert_has(&project.mcp_servers().unwrap_err().to_string(), &["mcp.nosuch"]);
}
