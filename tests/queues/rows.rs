//! Rows that read at a glance, and building a queue with few clicks.

use cellpilot::internals::*;
use eframe::egui::{Event, Key, Modifiers};
use serde_json::json;

use crate::support::{operator::Operator, rig::*, *};

#[test]
fn rounds_have_headings_lengths_have_units_and_comments_show_within_a_repeat() {
    let lift = json!({"task_type": "moveto", "direction": "up", "distance": "$lift", "comment": "Gently"});
    let lists = json!({"tag": [3, 4], "lift": [0.01, 0.02]});
    let mut operator = Operator::new(&[
        json!({"task_type": "repeat", "for_each": lists, "tasks": [pick_tag(), lift, put_back("$tag")]}),
    ]);
    operator.sees("for tag 3, 4 with lift 10 mm, 20 mm");
    operator.click("Unfold step 1");
    let texts = operator.drawn_texts();
    let count = |text: &str| texts.iter().filter(|it| *it == text).count();
    assert_eq!([count("Sample 3"), count("Sample 4"), count("Note: Gently")], [1, 1, 2]);

    operator.presses(Key::ArrowDown);
    for _ in 0..5 {
        operator.presses(Key::ArrowDown);
    }
    operator.sees("Step 1.5: ");
    assert!(operator.drawn_texts().iter().any(|text| text.starts_with("Step 1.5: the cell picks the planner")));
}

#[test]
fn angles_are_a_click_away_unless_the_queue_has_its_own_and_no_row_has_json() {
    let mut own = queue(
        "epick",
        &[go("home"), with(go("mine"), json!({"constraints": {"joints": [{"name": "a"}]}, "extra": ["1"]}))],
    );
    own.poses.insert("mine".into(), vec![1.0, -90.0, 90.0, -90.0, -90.0, 0.0]);
    let mut operator = Operator::new(&[]);
    operator.client.send(Command::Load { queue: own, source: "a test".into() });
    operator.sees("Move to mine");
    let texts = operator.drawn_texts().join("\n");
    assert_has(&texts, &["the queue's own 1°, -90°", "constraints (joints ((name a)))", "extra (“1”)"]);
    assert!(!texts.contains("0°, -90°, 90°, -90°, -90°, 0°") && !texts.contains(['{', '[']));
    operator.click("Step 1: Move to home");
    operator.sees("0°, -90°, 90°, -90°, -90°, 0°");
}

#[test]
fn the_header_marks_an_unsaved_queue_and_opening_another_asks_first() {
    let mut operator = Operator::new(&[go("home")]);
    operator.sees("queue");
    let twice = json!({"task_type": "repeat", "count": 2, "tasks": [go("home"), go("rack_scan")]});
    operator.sandbox.write("queues/twice.json", queue("epick", &[twice]).to_text());
    operator.sees("twice");
    assert_has(&operator.drawn_texts().join("\n"), &["4 steps with epick"]);
    assert!(!operator.drawn_texts().contains(&"unsaved".into()));

    operator.client.send(Command::Edit(Edit::SetName("Changed".into())));
    operator.sees("unsaved");
    operator.clicks(&["twice", "Cancel"]);
    assert_eq!(rows(&operator.state()), [go("home")]);
    operator.clicks(&["twice", "Replace the queue"]);
    operator.sees("Step 1: Repeat");
    assert!(!operator.drawn_texts().contains(&"unsaved".into()));
}

#[test]
fn a_pose_menu_is_searched_by_typing() {
    let mut operator = Operator::new(&[go("home")]);
    operator.clicks(&["Step 1: Move to home", "pose"]);
    operator.harness.run_steps(3);
    operator.harness.event(Event::Text("hot sc".into()));
    operator.presses(Key::Enter);
    operator.sees("Step 1: Move to hotplate_scan");
}

#[test]
fn a_procedure_of_20_steps_for_six_samples_takes_under_33_clicks() {
    let visit =
        |station: &str| [format!("Place sample at {station}"), "Wait 30 s".into(), format!("Pick sample at {station}")];
    let (rack, stations) = ("sample rack (tag 1)", ["hotplate (tag 30)", "measuring stage (tag 31)"]);
    let middle = stations.iter().cycle().take(5).flat_map(|station| visit(station));
    let steps = ["Move to home".into(), format!("Pick sample at {rack}")].into_iter().chain(middle);
    let steps =
        steps.chain([format!("Place sample at {rack}"), "Set tool to vacuum_off".into(), "Move to home".into()]);

    let (mut operator, mut clicks) = (Operator::new(&[]), 0);
    let mut click = |operator: &mut Operator, name: &str| {
        operator.click(name);
        clicks += 1;
    };
    click(&mut operator, "Add step");
    for step in steps {
        operator.harness.event(Event::Text(if step.contains("vacuum") { "vacuum".into() } else { step.clone() }));
        click(&mut operator, &step);
    }
    click(&mut operator, "Close");
    operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
    click(&mut operator, "Repeat for several samples");
    click(&mut operator, "values");
    operator.harness.event(Event::Text("-6".into()));
    operator.sees("Repeat 20 steps for tag 1 to 6");
    assert_eq!((operator.state().plan.steps.len(), codes(&operator.state().plan), clicks), (120, Vec::new(), 24));
}
