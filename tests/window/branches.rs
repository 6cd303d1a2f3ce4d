//! Branches in the window: the form, dragging, the preview and a run.

use cellpilot::internals::*;
use eframe::egui::{self, Key};
use egui_kittest::kittest::Queryable;
use serde_json::{Value, json};

use crate::support::{example::example_config, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn operator_with(tasks: &[Value]) -> Operator {
    let sandbox = vials(&[]);
    let operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    operator.client.send(Command::Load { queue: queue("", tasks), source: "a test".into() });
    operator
}

/// Drops a line this far below the top of another.
fn drag(operator: &mut Operator, from: &str, to: &str, below: f32) {
    operator.sees(from);
    let harness = &mut operator.harness;
    let (from, to) = (harness.get_by_label(from).rect().center(), harness.get_by_label(to).rect().center_top());
    harness.hover_at(from);
    harness.drag_at(from);
    harness.hover_at(from + egui::vec2(0.0, 12.0));
    harness.hover_at(to + egui::vec2(0.0, below));
    harness.drop_at(to + egui::vec2(0.0, below));
}

#[test]
fn steps_are_dragged_into_a_branch_between_branches_and_out_again() {
    let [one, two, three] = [1.0, 2.0, 3.0].map(wait);
    let mut operator =
        operator_with(&[step("weigh"), if_heavy(std::slice::from_ref(&one), &[]), two.clone(), three.clone()]);
    drag(&mut operator, "Step 3: Wait 2 s", "Step 2.2: Wait 1 s", 3.0);
    assert_eq!(rows(&operator.state())[1..], [if_heavy(&[two.clone(), one.clone()], &[]), three.clone()]);
    // The heading of the empty branch is just above the next row.
    drag(&mut operator, "Step 2.2: Wait 2 s", "Step 3: Wait 3 s", -6.0);
    assert_eq!(rows(&operator.state())[1], if_heavy(std::slice::from_ref(&one), std::slice::from_ref(&two)));
    drag(&mut operator, "Step 2.2: Wait 1 s", "Step 3: Wait 3 s", 5.0);
    assert_eq!(rows(&operator.state())[1..], [if_heavy(&[], &[two]), one, three]);
}

#[test]
fn a_branch_is_filled_in_by_form_and_a_transfer_in_it_is_one_line() {
    let mut operator =
        operator_with(&[transfer("rack A1", "balance"), step("weigh"), if_heavy(&[transfer("", "waste")], &[])]);
    operator.clicks(&["Step 3: If mass is 9.5 g or above", "Add a step to “otherwise”"]);
    operator.types("Search the list", "pict");

    assert_eq!(rows(&operator.state())[2]["else"], json!([step("picture")]));
    operator.click("Step 3.2: Transfer the sample to waste");
    operator.presses(Key::Delete);
    assert_eq!(rows(&operator.state())[2], if_heavy(&[], &[step("picture")]));
}

#[test]
fn a_repeat_is_given_its_early_end_by_form() {
    let mut operator = operator_with(&[with(group("repeat", &[step("weigh")]), json!({"count": 3}))]);
    operator.clicks(&["Step 1: Repeat 1 step 3 times", "end early: Yes"]);
    operator.types("at least", "9.5");
    assert_eq!(rows(&operator.state())[0]["until"], json!({"value": "mass", "at_least": 9.5}));
    operator.sees("End the repeat if mass is 9.5 g or above");
}

#[test]
fn the_preview_plays_the_chosen_branch_and_a_rehearsal_greys_the_other() {
    let mut operator = operator_with(&[step("weigh"), if_heavy(&[wait(600.0)], &[wait(60.0)])]);
    let is_drawn = |operator: &mut Operator, words: &str| {
        eventually(words, || operator.drawn_texts().iter().any(|it| it.contains(words)).then_some(()))
    };
    operator.click("Step 2: If mass is 9.5 g or above");
    is_drawn(&mut operator, "place in step 2.2");
    operator.click("Preview “Otherwise”");
    is_drawn(&mut operator, "place in step 2.3");

    operator.click("Rehearse with values");
    operator.types("mass", "7.25");
    operator.presses(Key::Escape);
    operator.runs();
    operator.sees("Step 2.2: Wait 600 s, not taken");
    is_drawn(&mut operator, "mass 7.25 g");
    operator.sees("3 of 3 steps completed");
}
