//! The window during a run and after a failure, and who is on shift.

use cellpilot::internals::*;
use eframe::egui::{Event, Key, Modifiers};
use egui_kittest::kittest::Queryable;
use serde_json::json;

use crate::support::{operator::Operator, rig::*, *};

#[test]
fn the_window_turns_to_the_run_view_and_back_when_the_run_has_gone_well() {
    let round = json!({"task_type": "repeat", "for_each": {"tag": [3, 4]}, "tasks": [pick_tag(), place(30), wait(600_000.0), confirm("Taken off?")]});
    let mut operator = Operator::new(&[go("home"), confirm("Go?")]);
    operator.runs();
    operator.sees("Waiting for you");
    assert!(!operator.has_control("Request"));
    operator.click("Yes, continue");
    operator.sees("Run succeeded");
    assert!(operator.has_control("Request"));

    operator.client.send(Command::Load { queue: queue("epick", &[round]), source: "a test".into() });
    operator.sees("warning");
    operator.clicks(&["Approve", "Acknowledge and approve", "Run"]);
    for words in ["Sample 3 · 1 of 2", "At the hotplate · ", "Ends about "] {
        operator.sees(words);
    }
    let texts = operator.drawn_texts();
    assert!(
        texts.iter().any(|text| text.starts_with("~19 min") || text.starts_with("~20 min")),
        "the repeat's own time"
    );
    assert!(["hotplate", "sample 3"].iter().all(|label| texts.contains(&label.to_string())), "the 3D view's labels");
}

#[test]
fn the_end_of_the_jobs_stays_on_screen_and_any_panel_can_fill_the_window() {
    let mut operator = Operator::new(&[go("home")]);
    operator.client.send(add_jobs(&tag_protocol(&[pick_tag(), confirm("Go?"), put_back("$tag")]), &[1]));
    operator.clicks(&["Approve 1 job", "Approve these jobs", "Run jobs"]);
    operator.sees("Waiting for you");
    for (layout, own) in
        [("Only the chat", "Request"), ("Only the inspector", "Poses"), ("Only the 3D view, camera or deck", "Deck")]
    {
        operator.clicks(&["Layout", layout]);
        let shown = ["Request", "Poses", "Deck", "Jobs"].into_iter().filter(|control| operator.has_control(control));
        assert_eq!(shown.collect::<Vec<_>>(), [own]);
        assert!(operator.can_click("Yes, continue"));
        operator.client.send(Command::Run);
        operator.sees("A run is in progress");
    }
    operator.clicks(&["Layout", "Run view", "Yes, continue"]);
    operator.sees("The jobs have ended");
    operator.sees("1 job: 1 succeeded.");
}

#[test]
fn after_a_failure_the_main_button_goes_on_and_each_way_is_in_the_palette() {
    let mut operator = Operator::new(&[go("rack_scan"), confirm("Go?"), go("home"), go("rack_scan")]);
    operator.runs();
    operator.sees("Waiting for you");
    operator.client.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    operator.click("Yes, continue");
    operator.sees("Run 1 failed at step 3");
    operator.sees("Approve steps again");
    operator.sees("Skip step 3 and continue");
    operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::R);
    operator.harness.run_steps(3);
    assert!(operator.harness.get_by_label("Redo step 3 and continue").is_focused());

    operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::P);
    operator.sees("Run 1: Give up the rest");
    operator.types("Search", "skip step");
    operator.sees("Only step 4 will run");
    operator.runs();
    operator.sees("Idle");
}

#[test]
fn esc_is_stop_with_nothing_open_but_not_while_it_is_held_down_on_a_dialog() {
    let mut operator = Operator::new(&[wait(600_000.0)]);
    operator.runs();
    operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::P);
    operator.sees("Commands");
    for _ in 0..3 {
        operator.harness.key_down(Key::Escape);
        operator.state();
    }
    operator.harness.key_up(Key::Escape);
    assert!(!operator.has_control("Search") && operator.state().live_run().is_some());
    operator.presses(Key::Escape);
    assert!(operator.state().live_run().is_none());
}

#[test]
fn the_name_of_the_shift_goes_on_approvals_corrections_and_notes() {
    let mut operator = Operator::new(&[go("home")]);
    for (before, name) in [("tester", "Night shift"), ("Night shift", "Day shift")] {
        operator.click(&format!("On shift: {before}"));
        operator.harness.run_steps(3);
        operator.harness.event(Event::Text(name.into()));
        operator.presses(Key::Enter);
    }
    operator.clicks(&["On shift: Day shift", "Night shift"]);
    operator.runs();
    operator.sees("Run succeeded");
    operator.client.send(put("A", "tag 1"));
    operator.client.send(Command::SaveNotes { run: 1, text: "Fine".into() });
    let since = jiff::Timestamp::UNIX_EPOCH;
    let report = HistoryQuery::Report { since, until: jiff::Timestamp::MAX };
    let report: std::sync::Arc<Report> = operator.client.ask(Command::ReadHistory(report)).unwrap();
    let report = json!(report).to_string();
    assert_has(&report, &[r#""approved_by":"Night shift""#, r#""notes_by":"Night shift""#, "Night shift corrected"]);
    assert!(!report.contains("tester"));
}

/// The first of two jobs has failed as it picked its sample, and the window asks where that is.
fn after_a_failed_pick() -> Operator {
    let round = json!({"task_type": "repeat", "count": 2, "tasks": [go("home"), wait(600_000.0)]});
    let mut operator = Operator::new(&[go("home")]);
    operator.client.send(add_jobs(&tag_protocol(&[pick_tag(), round, put_back("$tag")]), &[1, 2]));
    operator.client.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    operator.clicks(&["Approve 2 jobs", "Approve these jobs", "Run jobs"]);
    operator.sees("in the gripper?");
    operator
}

fn shows(operator: &mut Operator, words: &str) -> bool {
    operator.drawn_texts().iter().any(|text| text.contains(words))
}

#[test]
fn while_the_window_asks_what_is_held_it_does_not_also_state_it() {
    let mut operator = after_a_failed_pick();
    operator.sees("Holding: perhaps a sample");

    operator.sees("in the gripper?");
}

#[test]
fn a_job_that_is_redone_from_its_start_is_shown_as_whole_and_counted_in_steps() {
    let mut operator = after_a_failed_pick();
    operator.clicks(&["No", "Yes", "Redo step 1 and continue"]);
    operator.sees("The whole queue will run");
    assert!(!shows(&mut operator, "EXECUTION_FAILED"), "the steps need the room");
    operator.runs();
    operator.sees(" · step 2.2 (3 of 6)");
    assert!(!shows(&mut operator, "1 of 2"), "the strip under it has a box for each step");
}
