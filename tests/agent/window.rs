//! The agent's pane, through the window, with a scripted model server and real MCP processes.

use std::fs;

use cellpilot::internals::*;
use eframe::egui::{Event, Key, PointerButton, accesskit::Toggled};
use egui_kittest::kittest::{NodeT, Queryable};
use serde_json::{Value, json};

use super::{
    mcp::{fixture, sandbox},
    turns::{ALLOW, execute, propose},
};
use crate::support::{model_server::*, operator::Operator, rig::*, *};

fn open(servers: Value, settings: &str, script: Vec<Vec<Part>>, tasks: &[Value]) -> (Operator, ModelServer) {
    let server = ModelServer::start(Wire::OpenAi, script);
    let sandbox = sandbox(servers, &format!("{}{settings}", server.settings()));
    (Operator::at(config(&sandbox, 1000.0), sandbox, tasks), server)
}

impl Operator {
    /// The count in the button's name rises when a server starts, so the button is found by its first word.
    fn toggles_tools(&mut self) {
        self.clicks_at("Tools", PointerButton::Primary, |window| {
            window.query_all_by_label_contains("Tools ").next().map(|node| node.rect())
        });
    }

    fn ticks(&mut self, name: &str) -> Vec<bool> {
        self.sees(name);
        self.state();
        self.harness.step();
        self.harness
            .get_all_by_label(name)
            .filter_map(|node| node.accesskit_node().toggled())
            .map(|it| it == Toggled::True)
            .collect()
    }
}

#[test]
fn choices_in_the_popup_bind_this_chat_return_after_a_restart_and_touch_no_file() {
    let save = || vec![call("lab__save_pose", json!({"name": "home"}))];
    let (mut operator, server) =
        open(json!({"lab": fixture(&[])}), "", vec![save(), vec![Part::Text("Saved.")], save()], &[]);
    let files = |sandbox: &Sandbox| ["cellpilot.toml", ".mcp.json"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let before = files(&operator.sandbox);
    operator.toggles_tools();
    operator.clicks(&["Unfold lab", "read_state", "lab: Allow", "All of Queue"]);
    operator.sees("marks it destructive, so Plan mode blocks it");
    operator.sees("cellpilot.toml and .mcp.json are not changed");
    assert!(operator.can_click("read_state") && !operator.has_control("wipe"));
    operator.toggles_tools();
    operator.types("Request", "save it");
    operator.sees("Saved.");
    let offered = server.last().tools();
    assert!(
        ["lab__read_state", "lab__wipe", "propose_tasks", "get_current_tasks"]
            .iter()
            .all(|tool| !offered.contains(&tool.to_string()))
    );
    operator.client.close();

    let mut operator = Operator::at(config(&operator.sandbox, 1000.0), operator.sandbox, &[]);
    operator.toggles_tools();
    operator.click("Unfold lab");
    assert_eq!((operator.ticks("read_state"), operator.ticks("lab: Allow")), (vec![false], vec![true]));
    operator.sees("save_pose was used in this chat");
    operator.click("lab: back to the project's value");
    operator.toggles_tools();
    operator.types("Request", "again");
    operator.sees("The agent asks to call lab__save_pose");
    operator.sees("\"name\": \"home\"");
    operator.click("Allow once");
    operator.sees("Done.");
    assert_eq!((read_log(&operator.sandbox.path("calls.log")).len(), files(&operator.sandbox)), (2, before));
}

#[test]
fn the_card_and_the_popup_are_in_step_and_commands_complete() {
    let (mut operator, _server) = open(json!({}), "", Vec::new(), &[]);
    operator.click("Request");
    operator.harness.event(Event::Text(":too".into()));
    operator.sees("Show the tools");
    operator.state();
    operator.presses(Key::Tab);
    operator.presses(Key::Enter);
    operator.clicks(&["Unfold Cell and library", "get_cell"]);
    operator.toggles_tools();
    assert_eq!(operator.ticks("get_cell"), [false, false]);
}

#[test]
fn a_failed_server_shows_why_and_restarts_and_one_set_to_off_is_not_started() {
    let late = json!({"command": PYTHON, "args": ["start.py"]});
    let (mut operator, _server) = open(
        json!({"late": late, "idle": fixture(&["--grandchild", "pids"])}),
        "[mcp.idle]\npermission = 'off'",
        Vec::new(),
        &[],
    );
    operator.toggles_tools();
    operator.sees("No such file");
    assert!(operator.harness.query_by_label("Start idle").is_none());
    let server = std::fs::read_to_string(repo("tests/fixtures/mcp_server.py")).unwrap();
    let wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\n";
    operator.sandbox.write("start.py", format!("{wait}{server}"));
    operator.clicks(&["Unfold late", "Start late"]);
    operator.sees("Starting late");
    assert!(!operator.can_click("Starting late"));
    operator.sandbox.write("go", "");
    operator.sees("read_state");
    assert!(!operator.sandbox.path("pids").exists());

    operator.clicks(&["late: Off", "idle: Ask", "Start idle"]);
    eventually("the one stops and the other starts", || {
        operator.state().agent.tools.servers.values().eq(&[ServerStatus::Stopped, ServerStatus::Ready]).then_some(())
    });
}

#[test]
fn think_then_talk() {
    let (_release, hold) = crossbeam_channel::bounded(0);
    let script = vec![vec![Part::Reasoning("Sample 3 is nearest."), Part::Hold(hold)], vec![propose(&[pick(3)])]];
    let (mut operator, _server) = open(json!({}), "", script, &[]);
    operator.types("Request", "/think which sample first?");
    operator.click("Thinking");
    operator.sees("Sample 3 is nearest.");
    operator.sees("Turn 1 of at most 12");
    operator.click("Present it now");
    operator.sees("Thought for");
    operator.sees("Step 1: Pick sample at sample rack (tag 3), from the agent");
}

#[test]
fn asked_why_the_agent_gets_the_journal_and_cannot_retry_by_itself() {
    let (mut operator, server) = open(json!({}), ALLOW, vec![vec![propose(&[pick(1)]), execute()]], &[pick(99)]);
    operator.click("Run mode");
    operator.runs();
    eventually("the run is recorded", || {
        History::open(&operator.sandbox.home()).unwrap().run(1).unwrap()?.summary.ended_at
    });
    operator.click("Ask the agent why");
    operator.sees("The agent asks to run the queue");
    assert_has(
        &server.last().body["messages"].to_string(),
        &["Why did run 1 end at step 1?", "DETECTION_FAILED", "sending"],
    );
    assert!(operator.state().run.is_none());
}

#[test]
fn chats_are_listed_reopened_renamed_and_deleted() {
    let (mut operator, _server) = open(json!({}), "", vec![vec![Part::Text("First answer.")]], &[]);
    operator.types("Request", "first request");
    operator.sees("First answer.");
    operator.clicks(&["Chats", "New chat"]);
    assert!(operator.state().agent.chat.is_empty());
    operator.clicks(&["Chats", "Change first request"]);
    operator.types("Title", "Anneal");
    operator.click("Anneal");
    operator.sees("First answer.");
    operator.clicks(&["Chats", "Change Anneal", "Delete the chat"]);
    operator.sees("Chats are saved here");
    assert!(operator.state().agent.chat.is_empty());
}

#[test]
fn the_settings_window_tests_a_model_and_saves_it_keeping_comments() {
    let server = ModelServer::start(Wire::OpenAi, Vec::new());
    let sandbox = Sandbox::with_settings("# agreed with the beamline\n[tools]\nexecute_queue = 'ask' # for now\n");
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.toggles_tools();
    operator.clicks(&["Settings…", "provider", "openai"]);
    operator.types("model", "local");
    operator.types("base URL", &server.base_url());
    operator.click("Test the connection");
    operator.sees("local answered.");
    operator.clicks(&["Robot: Off", "Save settings"]);
    operator.sees("Saved ");
    let saved = fs::read_to_string(operator.sandbox.path("cellpilot.toml")).unwrap();
    assert_has(&saved, &["# agreed with the beamline", "execute_queue = \"off\" # for now", "name = \"local\""]);
    operator.click("Run mode");
    operator.types("Request", "hello");
    operator.sees("Done.");
    assert!(server.last().body["model"] == "local" && !server.last().tools().contains(&"execute_queue".into()));
}
