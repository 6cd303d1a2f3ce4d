//! Within a repeat, a command acts on the step that was clicked, and a folded repeat hides nothing that is sent.

use cellpilot::internals::*;
use eframe::egui::Key;
use serde_json::{Value, json};

use crate::support::{operator::Operator, rig::*, *};

fn for_each(lists: Value, tasks: &[Value]) -> Value {
    json!({"task_type": "repeat", "for_each": lists, "tasks": tasks})
}

fn look(tag: Value) -> Value {
    json!({"task_type": "vision_moveto", "tag_id": tag, "detect_only": true})
}

fn three_rounds(body: &[Value]) -> Value {
    for_each(json!({"tag": [1, 2, 3]}), body)
}

fn unfolded() -> Operator {
    let mut operator = Operator::new(&[three_rounds(&[look(json!("$tag")), go("home")])]);
    operator.click("Unfold step 1");
    operator
}

fn numbers(plan: &Plan) -> Vec<String> {
    (0..plan.steps.len()).map(|step| plan.number(step)).collect()
}

#[test]
fn run_only_this_step_and_run_from_here_take_the_step_that_was_clicked() {
    let mut operator = unfolded();
    operator.click("Step 1.1: Look for sample rack (tag 1)");
    operator.right_clicks("Step 1.3: Look for sample rack (tag 2)");
    operator.click("Run from step 1.3");
    assert_eq!(numbers(&operator.state().plan), ["1.3", "1.4", "1.5", "1.6"]);
    operator.right_clicks("Step 1.5: Look for sample rack (tag 3)");
    operator.click("Run only step 1.5");
    operator.sees("Only step 1.5 will run");
    assert_eq!(goal(&operator.state().plan)["tasks"], json!([look(json!(3))]));
    operator.right_clicks("Step 1: Repeat 2 steps for tag 1 to 3");
    operator.click("Run only these steps");
    assert_eq!(operator.state().plan.steps.len(), 6);
}

#[test]
fn delete_takes_one_step_out_of_the_repeat_however_often_it_is_pressed() {
    let mut operator = unfolded();
    operator.click("Step 1.4: Move to home");
    operator.presses(Key::Delete);
    operator.presses(Key::Delete);
    assert_eq!(rows(&operator.state()), [three_rounds(&[look(json!("$tag"))])]);
}

#[test]
fn the_other_edits_stay_inside_the_repeat_or_are_disabled() {
    let mut operator = unfolded();
    operator.right_clicks("Step 1.3: Look for sample rack (tag 2)");
    assert!(!operator.can_click("Cut") && !operator.can_click("Wrap in a repeat"));
    operator.click("Duplicate in every round");
    operator.right_clicks("Step 1.3: Move to home");
    operator.click("Disable in every round");
    let body = [look(json!("$tag")), look(json!("$tag")), with(go("home"), json!({"disabled": true}))];
    assert_eq!(rows(&operator.state()), [three_rounds(&body)]);
    operator.clicks(&["Step 1: Repeat 3 steps for tag 1 to 3", "Enable"]);
    assert_eq!(operator.state().plan.steps.len(), 9);
}

#[test]
fn a_racks_move_cannot_be_deleted_and_running_it_alone_is_warned_of() {
    let tasks = [change_to_pipettor(), vec![json!({"task_type": "pickup_tip", "position": "A1"})]].concat();
    let mut operator = Operator::new(&tasks);
    operator.click("Step 5.5: Move 60 mm forward");
    operator.presses(Key::Delete);
    assert_eq!(rows(&operator.state()), tasks);
    operator.scrolls_to("Run only step 5.5");
    operator.click("Run only step 5.5");
    assert_eq!(codes(&operator.state().plan), ["relative-start", "no-retreat"]);
}

#[test]
fn a_broken_step_keeps_its_row_and_its_number() {
    let tasks = [
        for_each(json!({"tag": [1, "two"]}), &[look(json!("$tag")), go("home")]),
        json!({"task_type": "dance"}),
        go("home"),
    ];
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["preview", &sandbox.queue_file("epick", &tasks)]).expect(1).stdout;
    let numbers: Vec<_> = listed.lines().take(6).map(|line| line.split_whitespace().next().unwrap()).collect();
    assert_eq!(numbers, ["1.1", "1.2", "1.3", "1.4", "2", "3"]);

    let mut operator = Operator::new(&tasks);
    operator.click("Unfold step 1");
    operator.sees("Step 1.3: Move to tag (has errors)");
    operator.sees("Step 1.4: Move to home");
    assert!(!operator.can_click("Approve"));
}

#[test]
fn a_folded_repeat_shows_what_differs_the_poses_and_the_rounds_that_are_dropped() {
    let lists =
        json!({"tag": [1, 2, 3, 4], "pose": ["home", "home", "tip_waste", "home"], "off": [true, false, true, false]});
    let sometimes = json!({"task_type": "moveto", "direction": "up", "distance": 0.0123, "disabled": "$off"});
    let mut operator = Operator::new(&[for_each(lists, &[look(json!("$tag")), go("$pose"), sometimes])]);
    operator.sees("Step 1.1");
    let screen = operator.drawn_texts().join("\n");
    assert_has(
        &screen,
        &[
            "By round: tag 1 to 4",
            "By round: pose home, home, tip_waste, home",
            "its step 3 is left out in rounds 1, 3",
            "12.3 mm up",
        ],
    );
    assert!(!operator.has_control("Step 1.3: Look for sample rack (tag 2)"));
}

#[test]
fn a_folded_repeat_says_when_there_is_more_than_it_can_list() {
    let mut tags = vec![1; 1500];
    tags[1499] = 2;
    let plan = plan(queue("epick", &[for_each(json!({"tag": tags}), &[look(json!("$tag"))])]));
    assert_has(plan.folded(0)[0].differences.as_ref().unwrap(), &["Unfold the repeat"]);
}
