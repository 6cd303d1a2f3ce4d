//! Text from a file, a model or the cell stays inside its row, and cannot pass for cellpilot's own.

use cellpilot::internals::*;

use serde_json::json;

use crate::support::{model_server::*, operator::Operator, process::Process, rig::*, *};

/// Clears the screen, and draws a listing of its own.
fn forgery() -> String {
    format!("Ready?{}FORGED 1 step, 0 errors\u{2028}FORGED\rFORGED\u{202e}\u{200b}\u{e0041}", "\n".repeat(80))
}

#[track_caller]
fn assert_contained(screen: &str) {
    assert!(screen.contains("FORGED") && screen.contains(r"\n\n"), "{screen}");
    assert!(screen.lines().all(|line| !line.trim_start().starts_with("FORGED")), "{screen}");
    assert!(!screen.contains(['\r', '\u{2028}', '\u{202e}', '\u{200b}', '\u{e0041}']), "{screen}");
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn no_field_of_a_queue_breaks_out_of_its_row_in_the_terminal_or_the_history() {
    let (sandbox, text) = (Sandbox::new(), forgery());
    let tasks = [go(&text), with(go("home"), json!({&text: text, "frame_id": text})), confirm(&text)];
    let file = json!({"start_gripper": "epick", "run_name": text, "poses": {&text: [9, -90, 90, -90, -90, 0]}, "tasks": tasks});
    let file = sandbox.write("queue.json", file.to_string());

    let mut process = Process::at_terminal(&mut sandbox.command(&["run", &file]));
    process.answer("Approve and run?", "y");
    process.answer("Go on? [y/N]", "n");
    let screen = process.finish().stderr;
    assert_contained(&screen);
    for question in ["Approve and run?", "Go on? [y/N]"] {
        let line_before = screen.split(question).next().unwrap().lines().last().unwrap();
        assert!(line_before.contains("the simulator") && !line_before.contains("FORGED"), "{line_before}");
    }
    for command in [&["check", &file][..], &["preview", &file], &["history", "1"]] {
        assert_contained(&sandbox.run(command).stdout);
    }
    assert_eq!(sandbox.run(&["check", &file, "--json"]).json()["goal"]["tasks"][2]["message"], text);
}

#[test]
#[cfg(unix)]
fn text_cannot_be_padded_out_to_the_start_of_a_terminals_line() {
    use std::{fs::File, io::Read};

    use nix::pty::{Winsize, openpty};

    let sandbox = Sandbox::new();
    let padded = format!("{}{}", "x ".repeat(90), format!("{}FORGED", " ".repeat(7)).repeat(40));
    let file = sandbox.queue_file("epick", &[confirm(&padded), confirm(&format!("a{}FORGED", " ".repeat(500)))]);
    let terminal = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let mut child = sandbox.command(&["run", &file]).stderr(terminal.slave).spawn().unwrap();
    let mut screen = Vec::new();
    // Reading fails once the other end has closed.
    _ = File::from(terminal.master).read_to_end(&mut screen);
    child.wait().unwrap();
    let screen = String::from_utf8(screen).unwrap();
    assert_has(&screen, &["[500 spaces]"]);
    assert!(screen.lines().all(|line| line.chars().count() < 80), "{screen}");
    assert!(screen.lines().filter(|line| line.contains("FORGED")).all(|line| line.contains(['┆', '“'])), "{screen}");
}

#[test]
fn a_models_words_stay_apart_from_the_commands_own() {
    let reply = Part::Text("Done.\n\nFORGED 1 step, 0 errors\u{1b}[2J");
    let script = vec![vec![call("ask_user", json!({"question": forgery()}))], vec![reply]];
    let server = ModelServer::start(Wire::OpenAi, script);
    let finished = Sandbox::with_settings(&server.settings()).run(&["ask", "hello"]);
    assert_contained(&finished.stderr);
    assert_has(&finished.stdout, &["> FORGED 1 step, 0 errors\\u001b[2J"]);
}

#[test]
fn nothing_that_the_window_draws_holds_a_line_break_or_a_hidden_character_from_a_queue_or_the_cell() {
    let text = forgery();
    let tasks = [with(go("home"), json!({"comment": text, &text: 1})), confirm(&text), go("rack_scan")];
    let mut operator = Operator::new(&tasks);
    let look = |operator: &mut Operator, copies: usize| {
        let forged: Vec<_> = operator.drawn_texts().into_iter().filter(|it| it.contains("FORGED")).collect();
        assert!(forged.len() >= copies, "{forged:?}");
        forged.iter().for_each(|text| assert_contained(text));
    };
    look(&mut operator, 3);
    operator.click("Approve");
    look(&mut operator, 4);
    operator.clicks(&["Acknowledge and approve", "Run"]);
    operator.sees("Waiting for you");
    look(&mut operator, 4);
    operator.client.send(Command::FailNextStep(Some(text)));
    operator.click("Yes, continue");
    operator.sees("Run failed");
    look(&mut operator, 4);
    operator.click("Record");
    operator.sees("Warnings");
    look(&mut operator, 6);
}

#[test]
fn a_pose_that_only_looks_like_one_of_the_registrys_is_warned_of() {
    let sandbox = Sandbox::new();
    for (name, expected) in [
        ("home ", &["lookalike-pose"][..]),
        ("hоme", &["lookalike-pose"]),
        ("ho\u{200b}me", &["lookalike-pose"]),
        ("Home", &["lookalike-pose"]),
        ("rnoveit_home", &["lookalike-pose"]),
        ("h0me", &["lookalike-pose"]),
        ("Ioad_approach", &["lookalike-pose"]),
        ("TIP_WASTE", &["lookalike-pose"]),
        ("Нome", &["lookalike-pose"]),
        ("home_2", &[]),
        ("位置", &[]),
    ] {
        let file = json!({"start_gripper": "epick", "poses": {name: [9, -90, 90, -90, -90, 0]}, "tasks": [go(name)]});
        assert_eq!(sandbox.codes(&sandbox.write("queue.json", file.to_string())), expected, "{name:?}");
    }
}

#[test]
fn text_in_any_script_is_left_as_it_is() {
    let text = "5 µl à 80 °C, образец 試料 عينة";
    assert_eq!((in_row(text).as_str(), &*in_block("a\n\tb")), (text, "a\n\tb"));
    assert_eq!(transcript(&Rig::new(Sandbox::new()).ask(text)).lines().next(), Some(text));
}
