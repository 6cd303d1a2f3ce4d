//! Approving, running and recovering, through the window.

use cellpilot::internals::*;
use eframe::egui::{self, Key, ViewportCommand, ViewportEvent, ViewportId};
use egui_kittest::kittest::Queryable;
use serde_json::{Value, json};

use crate::support::{model_server::*, operator::Operator, rig::*, *};

#[test]
fn request_proposal_approve_run() {
    let mut operator = Operator::new(&[]);
    for words in ["SIMULATOR", "AGENT: PLAN", "not a language model", "not an emergency stop", "Example: Move to home"]
    {
        operator.sees(words);
    }
    operator.types("Request", "move to home, pick sample 3, place it at tag 30");
    operator.sees("Step 2: Pick sample at sample rack (tag 3), from the agent");
    operator.click("Details of propose_tasks");
    operator.sees("\"task_type\": \"pick_sample\"");
    assert!(!operator.can_click("Run"));
    operator.runs();
    operator.sees("Run succeeded");
    operator.sees("Step 3: Place sample at hotplate (tag 30), done");
    assert!(!operator.can_click("Run"));
}

#[test]
fn the_agents_change_can_be_rejected() {
    let mut operator = Operator::new(&[go("home")]);
    operator.types("Request", "pick sample 1");
    operator.click("Reject");
    assert_eq!(rows(&operator.state()), [go("home")]);
}

#[test]
fn in_run_mode_the_agent_waits_for_approve_and_run() {
    let mut operator = Operator::new(&[]);
    operator.click("Run mode");
    operator.types("Request", "go home, then run");
    operator.sees("The agent asks to run the queue");
    assert!(operator.state().run.is_none());
    operator.click("Approve and run");
    operator.sees("Run succeeded");
}

#[test]
fn warnings_and_an_unknown_tool_are_acknowledged_in_a_dialog() {
    let sandbox = Sandbox::new();
    let mut operator = Operator::at(
        changed(config(&sandbox, 1000.0), |setup| setup.simulator_tool = None),
        sandbox,
        &[with(go("home"), json!({"speed": 1}))],
    );
    operator.click("Approve");
    operator.sees("Step 1: ");
    assert!(!operator.can_click("Acknowledge and approve"));
    operator.click("I have looked: the fitted tool is epick");
    operator.click("Acknowledge and approve");
    operator.click("Run");
    operator.sees("Run succeeded");
}

#[test]
fn stop_works_over_a_dialog_or_a_menu_by_click_and_by_key() {
    for opener in ["Tools 23", "Menu", "Chats"] {
        for by_key in [false, true] {
            let mut operator = Operator::new(&[wait(600_000.0)]);
            operator.runs();
            operator.sees(" left");
            operator.clicks(&["All panels", opener]);
            if opener == "Chats" {
                operator.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::P);
                operator.sees("Commands");
            }
            if by_key {
                operator.presses(Key::Escape);
                assert!(operator.state().live_run().is_some_and(|run| !run.stopping), "Esc only closes {opener}");
                operator.click(opener);
                assert!(operator.drawn_texts().contains(&"Shift+Esc".into()));
                operator.harness.key_press_modifiers(egui::Modifiers::SHIFT, Key::Escape);
            } else {
                operator.click("Stop")
            }
            assert_eq!(operator.state().run.as_ref().unwrap().ending.as_ref().unwrap().outcome, Outcome::Stopped);
        }
    }
}

#[test]
fn a_rehearsed_failure_is_explained_and_retried_with_a_new_approval() {
    let mut operator = Operator::new(&[pick(1), confirm("Go on?"), place(30)]);
    operator.runs();
    operator.sees("Go on?");
    operator.click("Rehearse a failure");
    operator.click("DETECTION_FAILED");
    operator.click("Yes, continue");
    for words in [
        "Run failed",
        "2 of 3 steps completed",
        "did not find the tag",
        "Fitted tool: epick. Holding: the sample from tag 1",
    ] {
        operator.sees(words);
    }
    operator.click("Redo step 3 and continue");
    operator.sees("Only step 3 will run");
    assert!(!operator.can_click("Run"));
    operator.runs();
    operator.sees("1 of 1 step completed");
}

#[test]
fn a_wrong_tool_blocks_run_until_it_is_declared() {
    let sandbox = Sandbox::new();
    let mut operator = Operator::at(
        changed(config(&sandbox, 1000.0), |setup| setup.simulator_tool = Some("none".into())),
        sandbox,
        &[go("home")],
    );
    operator.click("Approve");
    operator.sees("The fitted tool is none");
    assert!(!operator.can_click("Run"));
    for name in ["Tool changed by hand…", "epick", "Declare", "Run"] {
        operator.click(name);
    }
    operator.sees("Run succeeded");
}

#[test]
fn quitting_mid_run_asks_then_stops_then_closes() {
    let mut operator = Operator::new(&[wait(600_000.0)]);
    operator.runs();
    operator.sees(" left");
    operator.harness.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
    operator.harness.step();
    assert!(
        operator.window_commands().contains(&ViewportCommand::CancelClose) && operator.state().live_run().is_some()
    );
    operator.click("Stop and quit");
    operator.harness.step();
    assert!(operator.state().live_run().is_none() && operator.window_commands().contains(&ViewportCommand::Close));
}

#[test]
fn a_run_goes_on_without_frames_and_its_end_calls_for_attention() {
    let mut operator = Operator::new(&[wait(500.0), pick(1), place(30)]);
    operator.runs();
    eventually("the run ends", || operator.client.snapshot().run.as_ref()?.ending.clone());
    operator.harness.step();
    assert!(
        operator.window_commands().iter().any(|command| matches!(command, ViewportCommand::RequestUserAttention(_)))
    );
}

#[test]
fn a_past_run_can_be_found_annotated_exported_and_loaded() {
    let mut operator = Operator::new(&[pick(1), place(30)]);
    operator.runs();
    operator.sees("Run succeeded");
    operator.client.send(Command::Load { queue: Queue::default(), source: "a test".into() });
    operator.click("History");
    operator.types("Search runs and samples", "tag 31");
    operator.sees("No run matches");
    operator.types("Search runs and samples", "tag 30");
    let entry = format!("Run 1 · the file {}", operator.sandbox.path("queue.json").display());
    operator.click(&entry);
    operator.sees("2 Place sample at hotplate (tag 30): done");
    operator.types("Notes", "cracked");
    operator.click("Export JSON…");
    operator.click("Save");
    operator.sees("Saved ");
    assert_eq!(
        read_with(&operator.sandbox.path("run-1.json"), parse_json::<Value>).unwrap()["notes"],
        json!("cracked\n")
    );
    operator.click(&entry);
    operator.click("Load into the queue");
    operator.sees("Step 2: Place sample at hotplate (tag 30)");
}

#[test]
fn a_queue_is_saved_and_a_bad_file_leaves_it_untouched() {
    let mut operator = Operator::new(&[pick(1)]);
    operator.sees("Step 1");
    operator.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::S);
    operator.sees("Saved ");
    assert_eq!(
        read_with(&operator.sandbox.path("queue.json"), Queue::parse).unwrap().to_json()["tasks"],
        json!([pick(1)])
    );
    operator.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::O);
    operator.types("Path", &operator.sandbox.write("bad.json", "{\"tasks\": [,"));
    operator.sees("bad.json: expected value at line 1");
    assert_eq!(rows(&operator.state()), [pick(1)]);
}

#[test]
fn approve_run_and_stop_stay_on_a_small_screen() {
    let mut operator = Operator::new(&vec![go("home"); 50]);
    for scale in [1.0, 1.5, 2.0] {
        let screen = egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1280.0, 720.0) / scale);
        operator.harness.set_size(screen.size());
        assert!(operator.can_click("Approve"));
        for name in ["Approve", "Run", "Stop"] {
            assert!(screen.contains_rect(operator.harness.get_by_label(name).rect()), "{name} at scale {scale}");
        }
    }
}

#[test]
fn starting_over_after_a_stop_asks_first() {
    let mut operator = Operator::new(&[go("home"), confirm("Go on?")]);
    operator.runs();
    operator.clicks(&["No, end the run", "Approve steps again"]);
    operator.sees("This repeats step 1 (Move to home) which run 1 completed");
    assert!(!operator.state().is_approved());
    let done = operator.state().plan.queue.rows[0].id;
    operator.client.send(Command::Edit(Edit::Remove([done].into())));
    assert_eq!(operator.state().plan.findings, []);
}

#[test]
fn a_link_or_an_image_in_a_reply_is_not_opened() {
    let reply = Part::Text("![shot](http://127.0.0.1:9/a.png) and [a link](http://127.0.0.1:9/b)");
    let server = ModelServer::start(Wire::OpenAi, vec![vec![reply]]);
    let sandbox = Sandbox::with_settings(&server.settings());
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.client.send(Command::Say("Show me".into()));
    operator.sees("a link");
    assert_eq!(operator.harness.output().platform_output.commands, []);
    assert!(
        operator.harness.ctx.loaders().bytes.lock().iter().all(|loader| loader.id().contains("DefaultBytesLoader"))
    );
}

#[test]
fn units_and_european_scripts_need_no_system_font() {
    let mut operator = Operator::new(&[]);
    operator.state();
    let font = egui::FontId::proportional(14.0);
    assert!(operator.harness.ctx.fonts_mut(|fonts| fonts.has_glyphs(&font, "µ°×·…“”Åéßłőșάλφαобразец")));
}

#[test]
fn a_repeat_that_is_continued_still_shows_a_whole_round() {
    let repeat =
        serde_json::json!({"task_type": "repeat", "count": 9, "tasks": [go("home"), go("rack_scan"), wait(1.0)]});
    let mut operator = Operator::new(&[repeat]);
    let scope = operator.state().plan.scope_from(24).unwrap();
    operator.client.send(Command::SetScope(scope));
    operator.sees("Step 1.27");
}
