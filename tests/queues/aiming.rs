//! A step aims at the sample, and not at the tag beside it. Whatever aims elsewhere, or by a guess, has a finding.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::{
    agent::turns::propose,
    support::{example::example_config, model_server::*, operator::Operator, rig::*, *},
};

const TARGETS: &str = "vision_targets:
  sample: {mode: offset, marker_id: 0, scan_pose: rack_scan, marker_offset: {x: 0.020, y: 0.0, z: 0.0}, z_offset: 0.0}
  stage: {mode: offset, marker_id: 31, scan_pose: stage_scan, marker_offset: {y: -0.03}, z_offset: 0.01}
";

/// The demo cell, with its samples beside their tags as at the real site.
fn offset_cell(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_settings(&format!("cell = 'cell.yaml'\n{settings}"));
    sandbox.write_demo_cell(None);
    sandbox.edit("cell.yaml", "vision_targets:\n", TARGETS);
    sandbox
}

fn aimed(step: Value) -> Value {
    with(step, json!({"marker_offset_x": 0.02}))
}

fn at_stage() -> Value {
    json!({"task_type": "place_sample", "tag_id": 31, "scan_pose": "stage_scan", "marker_offset_y": -0.03, "z_offset": 0.01})
}

fn look(tag: u32) -> Value {
    json!({"task_type": "vision_moveto", "tag_id": tag})
}

fn grip(state: &str) -> Value {
    json!({"task_type": "end_effector", "end_effector_action": state})
}

#[test]
fn the_offline_planner_and_the_model_get_the_offset_of_each_vision_target() {
    let asked =
        offset_cell("").run(&["ask", "pick sample 3, place it at tag 31, pick it up, place it at tag 30", "--json"]);
    let tasks = asked.expect(0).json()["queue"]["tasks"].take();
    assert_eq!([&tasks[0], &tasks[1], &tasks[3]], [&aimed(pick(3)), &at_stage(), &place(30)]);

    let repeat = |step| json!({"task_type": "repeat", "for_each": {"tag": [4]}, "tasks": [step]});
    let own = with(put_back(4), json!({"marker_offset_x": 0.017}));
    let server = ModelServer::start(
        Wire::OpenAi,
        vec![vec![call("help", json!({"topic": "pick_sample"})), propose(&[repeat(pick_tag()), own.clone()])]],
    );
    let sandbox = offset_cell(&server.settings());
    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    assert_eq!(rows(&rig.ask("fetch it")), [repeat(aimed(pick_tag())), own]);
    assert_has(&server.last().results()[0], &["any sample's", "marker_offset_x", "-0.03"]);
}

#[test]
fn the_palette_and_the_form_keep_a_step_aimed_at_its_sample() {
    let sandbox = offset_cell("");
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.click("Add step");
    operator.types("Search", "place sample sample rack");
    operator.click("Close");
    assert_eq!(rows(&operator.state()), [aimed(put_back(1))]);
    operator.click("Step 1: Place sample at sample rack (tag 1)");
    for (tag, expected) in [("31", at_stage()), ("30", place(30)), ("2", aimed(put_back(2)))] {
        operator.types("tag", tag);
        assert_eq!(rows(&operator.state()), [expected]);
    }
}

#[test]
fn a_step_that_aims_beside_the_sample_or_by_a_guess_has_a_finding() {
    let sandbox = offset_cell("");
    let without = |mut step: Value, field: &str| {
        step.as_object_mut().unwrap().remove(field);
        step
    };
    for (tasks, expected) in [
        (vec![pick(3)], &["no-offset"][..]),
        (vec![go("rack_scan"), look(3), grip("vacuum_on")], &["no-offset"]),
        (
            vec![
                go("rack_scan"),
                look(3),
                json!({"task_type": "moveto", "direction": "forward", "distance": 0.003}),
                grip("vacuum_on"),
            ],
            &["no-offset"],
        ),
        (vec![with(pick(3), json!({"marker_offset_z": 0.002}))], &["no-offset"]),
        (vec![with(pick(3), json!({"marker_offset_x": -0.02}))], &["no-offset"]),
        (vec![with(pick(3), json!({"marker_offset_x": 0.017}))], &[]),
        (vec![with(pick(3), json!({"scan_pose": "home"}))], &["no-offset", "other-scan-pose"]),
        (vec![aimed(pick(31))], &["no-offset"]),
        (vec![aimed(pick(3)), place(30)], &[]),
        (vec![with(pick(3), json!({"marker_offset_x": 0}))], &[]),
        (vec![go("rack_scan"), look(3)], &[]),
        (vec![without(aimed(pick(3)), "tag_id")], &["blank-field"]),
        (vec![aimed(pick(40))], &["rack-marker"]),
        (vec![aimed(pick(77))], &["unknown-tag"]),
        (vec![put_back(30)], &["other-scan-pose"]),
    ] {
        assert_eq!(sandbox.codes(&sandbox.queue_file("epick", &tasks)), expected, "{tasks:?}");
    }
    for step in [pick(3), aimed(pick(40)), without(aimed(pick(3)), "tag_id")] {
        assert_has(
            &sandbox.run(&["run", &sandbox.queue_file("epick", &[step]), "--yes"]).expect(1).stderr,
            &["--yes cannot"],
        );
    }
    sandbox.edit("cell.yaml", "x: 0.020", "x: 20 mm");
    assert_has(&sandbox.run(&["ledger"]).expect(2).stderr, &["vision_targets.sample.marker_offset.x"]);
}

#[test]
fn the_ledger_follows_a_sample_to_the_right_of_the_hotplates_tag() {
    let sandbox = Sandbox::new();
    let beside = |tag| with(look(tag), json!({"offset_direction": "right", "offset_distance": 0.0512}));
    let file = sandbox.queue_file("epick", &[pick(3), go("hotplate_scan"), beside(30), grip("vacuum_off")]);
    assert_has(&sandbox.run(&["run", &file, "--yes"]).expect(0).stderr, &["0 warnings"]);
    assert_eq!(sandbox.run(&["ledger", "--json"]).json()["samples"][0]["place"], "hotplate (tag 30)");
    // In the rack, that far from one tag is another sample.
    assert_eq!(sandbox.codes(&sandbox.queue_file("epick", &[beside(4), grip("vacuum_on")])), ["not-followed"]);
}

#[test]
fn joint_values_that_a_model_made_up_need_a_person_until_they_are_taught() {
    let home = demo_target().cell.poses["home"].clone();
    let poses = json!({"guess": [9, -90, 90, -90, -90, 0], "rest": home});
    let proposal = call("propose_tasks", json!({"tasks": [go("rest"), go("guess")], "poses": poses}));
    let (rig, _server) = crate::agent::turns::rig(Wire::OpenAi, "", vec![vec![proposal]]);
    let state = rig.ask("go somewhere");
    let [finding] = &state.plan.findings[..] else { panic!("{:?}", state.plan.findings) };
    assert_eq!((finding.row, &*finding.code, finding.needs_person), (Some(2), "untaught-pose", true));
    assert_eq!(codes(&plan(Queue::parse(&state.plan.queue.to_text()).unwrap())), ["untaught-pose"]);
    let copied = Queue::parse(&state.plan.clipboard_text(&[state.plan.queue.rows[1].id].into())).unwrap();
    let mut other = queue("epick", &[go("home")]);
    other.apply(plan(other.clone()).insertion(copied, None).unwrap());
    assert_eq!(codes(&plan(other)), ["untaught-pose"]);
    let taught = Edit::SetPose("guess".into(), vec![10.0, -90.0, 90.0, -90.0, -90.0, 0.0]);
    assert!(rig.send(Command::Edit(taught)).plan.findings.is_empty());
}

#[test]
fn a_tag_that_the_agent_changes_brings_its_own_offset() {
    let sandbox = offset_cell("");
    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    let state = rig.load("epick", &[aimed(put_back(3))]);
    let edits =
        json!({"edits": [{"action": "set", "id": state.plan.queue.rows[0].id.to_string(), "fields": {"tag_id": 31}}]});
    let proposal = Proposal::parse_edits(edits.as_object().unwrap().clone()).ok();
    let agent = rig.host.connect(Role::Proposer, "agent", Box::new(|_| {})).unwrap();
    let origin = Origin { proposed_by: "agent".into(), request: None };
    agent.ask::<()>(Command::Propose { proposal, revision: state.draft.revision, turn: 1, origin }).unwrap();
    rig.until("the row has changed", |state| rows(state) == [at_stage()]);
}
