//! The Deck tab, the questions after a failure, and the hand-over report, in the window.

use cellpilot::internals::*;
use eframe::egui::Key;
use serde_json::Value;

use crate::support::{operator::Operator, rig::*, *};

#[test]
fn a_sample_is_placed_named_moved_and_removed_by_clicks() {
    let mut operator = Operator::new(&[]);
    operator.clicks(&["Deck", "hotplate (tag 30): not known"]);
    operator.types("The name of a sample that is here", "Film A");
    operator.clicks(&["Place", "hotplate (tag 30): Film A"]);
    operator.types("Another name", "Film B");
    operator.clicks(&["Rename", "hotplate (tag 30): Film B"]);
    operator.sees("at hotplate (tag 30)");
    operator.types("Where it is, as in tag 7", "oven");
    operator.click("Move");
    operator.sees("no place called oven");
    operator.types("Where it is, as in tag 7", "tag 2");
    operator.clicks(&["Move", "sample rack (tag 2): Film B", "It has left the cell"]);
    operator.sees("sample rack (tag 2): empty");
    operator.sees("this is a belief");
    assert!(operator.state().cell.ledger.samples.is_empty());
}

#[test]
fn a_rack_is_refilled_and_the_deck_shows_the_selected_step() {
    let mut operator = Operator::new(&[pick(1), place(30)]);
    operator.click("Deck");
    operator.scrolls_to("A2 of tip_rack: unused");
    operator.click("A2 of tip_rack: unused");
    operator.sees("95 of 96 unused");
    operator.scrolls_to("Refill the tip rack");
    operator.click("Refill the tip rack");
    operator.sees("96 of 96 unused");

    operator.harness.ctx.memory_mut(|memory| memory.focused().map(|id| memory.surrender_focus(id)));
    operator.presses(Key::ArrowDown);
    operator.sees("gripper: sample 1");
    operator.presses(Key::ArrowDown);
    operator.sees("hotplate (tag 30): sample 1");
    operator.scrolls_to("Now");
    operator.click("Now");
    operator.sees("hotplate (tag 30): not known");
}

/// The place on the hotplate has failed, with sample 7.
fn after_a_failure() -> Operator {
    let back = pick(30);
    let tasks: [Value; 5] = [pick(7), confirm("Go?"), place(30), back, put_back(7)];
    let mut operator = Operator::new(&tasks);
    operator.runs();
    operator.sees("Waiting for you");
    operator.client.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    operator.client.send(Command::Answer { question: (1, 1), yes: true });
    operator.sees("Is sample 7 in the gripper?");
    operator.sees("answer the question");
    assert!(!operator.has_control("Redo step 3 and continue") && !operator.has_control("Skip step 3 and continue"));
    operator
}

#[test]
fn after_a_failure_it_asks_what_can_be_seen_and_offers_only_the_way_on_that_fits() {
    for (answers, offered, other) in [
        (&["Yes"][..], "Redo step 3 and continue", "Skip step 3 and continue"),
        (&["No", "Yes"], "Skip step 3 and continue", "Redo step 3 and continue"),
    ] {
        let mut operator = after_a_failure();
        operator.clicks(answers);
        operator.sees(offered);
        assert!(!operator.has_control(other));
        operator.click(offered);
        operator.runs();
        operator.sees("Run ended with a deviation");
        assert_eq!(operator.state().cell.ledger.samples["sample 7"].whereabouts, Whereabouts::At(Place::Tag(7)));
    }
    let mut operator = after_a_failure();
    operator.clicks(&["No", "No"]);
    operator.sees("not where the rest of the run expects them");
    operator.click("Deck");
    operator.sees("sample 7 is at no known place");
}

#[test]
fn an_overstay_and_a_dead_webhook_stay_on_screen() {
    let sandbox = Sandbox::with_settings("[[notify]]\nurl_env = 'CELLPILOT_NO_SUCH_VARIABLE'");
    let hurried = |setup: &mut Setup| {
        std::sync::Arc::make_mut(&mut setup.target.cell).stations[1].longest_stay_seconds = Some(0.05)
    };
    let mut operator = Operator::at(changed(config(&sandbox, 1000.0), hurried), sandbox, &[]);
    operator.sees("not reaching the webhook in CELLPILOT_NO_SUCH_VARIABLE");
    operator.client.send(put("Film A", "tag 30"));
    operator.sees("Film A has been at the hotplate");
    operator.clicks(&["Show the deck", "hotplate (tag 30): Film A", "It has left the cell"]);
    assert!(!operator.has_control("Show the deck"));
}

#[test]
fn the_history_tab_saves_the_page_and_the_csv() {
    let mut operator = Operator::new(&[pick(1), put_back(1)]);
    operator.runs();
    operator.sees("Run succeeded");
    operator.click("History");
    operator.sees("Run 1 ·");
    operator.clicks(&["Hand-over…", "Make the report"]);
    let path = operator.sandbox.path("night 1.5");
    operator.types("Path", path.to_str().unwrap());
    operator.sees("Saved ");
    for name in ["night 1.5.html", "night 1.5.csv"] {
        assert_has(&std::fs::read_to_string(operator.sandbox.path(name)).unwrap(), &["sample 1", "succeeded"]);
    }
}
