//! Windows on a server, and a window that shares its own cell.

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{operator::Operator, rig::*, served::*, *};

fn served() -> Served {
    let sandbox = Sandbox::new();
    sandbox.write("queues/look.json", tag_protocol(&[pick_tag(), put_back("$tag")]).to_text());
    sandbox.write("queues/look.csv", "sample,tag\nA,1\nB,2");
    sandbox.write("queues/ask.json", queue("epick", &[confirm("All well?"), go("tip_waste")]).to_text());
    Served::new(sandbox)
}

#[test]
fn one_window_runs_while_another_watches_asks_for_control_and_stops() {
    let served = served();
    let [mut anna, mut ben] = ["anna", "ben"].map(|name| Operator::connected_to(&served.address(name, Role::Operator)));
    anna.sees("Nobody is in control");
    anna.click("ask");
    anna.sees("You are in control");
    ben.sees("anna is in control");
    ben.sees("Ask the operator");
    assert!(!ben.can_click("Approve"));
    anna.clicks(&[
        "Approve",
        "Unattended: go on if this window closes or loses its connection",
        "Approve this run",
        "Run",
    ]);
    ben.sees("This run goes on unattended");
    assert!(!ben.can_click("Yes, continue") && !ben.can_click("Pause"));

    ben.click("Ask for control");
    anna.sees("ben asks you for control");
    anna.click("Give control");
    ben.sees("You are in control");
    anna.click("Stop");
    ben.sees("Run stopped");
    ben.click("History");
    ben.sees("Run 1");
    assert!(served.goals().is_empty());
}

#[test]
fn a_lost_connection_disables_all_says_that_stop_cannot_reach_and_mends_itself() {
    let served = served();
    let relay = Relay::to(&served.server.url);
    let mut anna =
        Operator::connected_to(&Address::new(&relay.url, &served.token("anna", Role::Operator), None).unwrap());
    anna.clicks(&["ask", "Approve", "Approve this run"]);
    anna.sees("Approved");
    relay.set_silent(true);
    anna.sees("Stop cannot reach the cell");
    assert!(!anna.can_click("Stop") && !anna.can_click("Run"));
    assert!(!anna.drawn_texts().iter().any(|text| ["Idle", "Simulator ready"].contains(&&**text)));
    relay.set_silent(false);
    anna.sees("Nobody is in control");
    assert!(anna.can_click("Stop") && served.state().run.is_none());
}

#[test]
fn the_servers_library_and_sheets_are_used_without_its_paths() {
    let served = served();
    let mut anna = Operator::connected_to(&served.address("anna", Role::Operator));
    anna.clicks(&["Try look on a sheet of samples", "Add 2 jobs"]);
    anna.sees("B: needs approval");
    anna.clicks(&["ask", "Menu", "File", "Save in the server's library…"]);
    anna.types("Name", "_again");
    anna.click("Save");
    anna.sees("in the server's library");
    assert_eq!(std::fs::read_dir(served.sandbox.path("queues")).unwrap().count(), 4);
    assert!(!anna.drawn_texts().contains(&"Recent files".into()));
}

#[test]
fn a_window_shares_its_cell_gives_a_permit_and_marks_an_outside_agents_rows() {
    let sandbox = Sandbox::with_settings("[serve]\nlisten = '127.0.0.1:0'");
    let protocol = tag_protocol(&[pick_tag(), put_back("$tag")]);
    sandbox.write("queues/look.json", protocol.to_text());
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    assert!(!operator.has_control("Take control"));
    operator.clicks(&["Menu", "Server", "Share this cell…", "Start sharing"]);
    operator.types("Name for a new token", "script");
    operator.clicks(&["Role", "proposer", "Make a token"]);
    operator.sees("only time that it is shown");
    operator.sees("Shared at");
    let texts = operator.drawn_texts();
    let url = texts.iter().find_map(|text| text.strip_prefix("Shared at ")).unwrap();
    let address = Address::new(url, texts.iter().find(|text| text.starts_with("cp_")).unwrap(), None).unwrap();
    let script = Guest::at(&address);

    operator.sees("Also connected: script (proposer)");
    operator.clicks(&["Close", "Take control", "Give a permit…", "Protocol", "look"]);
    operator.sees("Allowed: tag 0 to 29");
    operator.click("Give the permit");
    operator.sees("script may run look (tag 0 to 29) 10 more times");
    assert_eq!(script.fate_of(script.submits(&protocol, 2)), "succeeded");
    operator.sees("9 more times");
    operator.click("End permit 1");
    operator.sees("tester ended it");

    let home = Sandbox::new();
    let agent =
        OutsideAgent::connect(|listener| Client::connect_to(&address, &home.home(), OnLoss::Close, listener)).unwrap();
    let proposed = agent.call("propose_tasks", json!({"tasks": [go("home")]}).as_object().unwrap().clone());
    let proposed = futures::executor::block_on(proposed);
    assert!(!proposed.is_error, "{}", proposed.text);
    operator.sees("The outside agent script wrote 1 step");
    operator.sees("Move to home, from script");
}
