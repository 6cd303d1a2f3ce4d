//! Each request brings the examples that are like it, filled with its own names and amounts.

use cellpilot::internals::*;
use serde_json::json;

use super::{small_models::project, turns::rig};
use crate::support::{model_server::*, rig::*, *};

fn with_protocols(names: &[&str], settings: &str) -> (Rig, ModelServer) {
    let server = ModelServer::start(Wire::OpenAi, Vec::new());
    let sandbox = Sandbox::with_settings(&format!("queues = 'queues'\n{}\n{settings}", server.settings()));
    let parameters = json!({"tag": {"type": "integer", "min": 1, "max": 12}, "time": {"type": "number", "unit": "s", "min": 1, "max": 600, "default": 1}});
    for name in names {
        sandbox
            .write(&format!("queues/{name}.json"), protocol_file(parameters.clone(), &[pick_tag(), put_back("$tag")]));
    }
    (Rig::new(sandbox), server)
}

/// The examples that the model is sent with this request.
fn examples_sent(rig: &Rig, server: &ModelServer, request: &str) -> String {
    rig.send(Command::OpenChat(None));
    rig.ask(request);
    let sent = server.last().body["messages"][1]["content"].as_str().unwrap().to_owned();
    String::from_iter(sent.lines().filter(|line| line.starts_with("You: ")))
}

#[test]
fn the_examples_that_a_request_brings_are_calls_that_the_demos_accept() {
    let on_first_demo = [
        "rack_scan, 2 min, home, 3 times",
        "4 mm and 2 mm",
        "If 3 and 4 are on the hotplate for 20 s, then the stage, then home",
        "anneal 3 and 4 for 20 s",
        "pipettor",
    ];
    let on_vial_cell =
        ["if you weigh B3 and B4, then home", "shake B3 for 1 min", "home, 4 mm", "weigh_and_shake B3 9 s"];
    for (folder, requests) in [("assets/demo", &on_first_demo[..]), ("examples/vial_cell", &on_vial_cell)] {
        let state = project(folder, Vec::new()).0.state();
        let known = Known { state: &state, rows: Vec::new(), may_read: &|_| true };
        let examples = requests.iter().flat_map(|request| Example::all(request, &known));
        let calls = examples.filter_map(|it| Some((it.tool.filter(|it| it.starts_with("propose_"))?, it.answer)));
        let calls = std::collections::BTreeSet::from_iter(calls.filter(|(_, answer)| !answer.contains("pickup_tip")));
        assert!(calls.len() >= 12, "{folder}: {calls:?}");
        let turn =
            |(tool, it): &(&'static str, String)| [vec![call(tool, it.parse().unwrap())], vec![Part::Text("Done.")]];
        let (rig, _server) = project(folder, calls.iter().flat_map(turn).collect());
        for _ in &calls {
            let state = rig.ask("do it");
            let Some(ChatItem::Call(card)) =
                state.agent.chat.iter().map(|it| &**it).rfind(|it| matches!(it, ChatItem::Call(_)))
            else {
                panic!("no call")
            };
            assert_eq!(card.state, CallState::Done, "{folder}: {} {}", card.arguments, card.result);
        }
    }
}

#[test]
fn an_example_has_no_sample_or_amount_that_the_request_lacks() {
    let state = project("assets/demo", Vec::new()).0.state();
    let known = Known { state: &state, rows: Vec::new(), may_read: &|_| true };
    for request in ["Put a sample on the hotplate", "Nudge it", "Put sample 15 on the stage", "anneal 3 for 25 min"] {
        for Example { answer, .. } in Example::all(request, &known) {
            let is_own = request.contains('3') && !answer.contains("\"protocol\"");
            assert!(
                is_own || !["sample rack", "distance", "seconds", "jobs"].iter().any(|it| answer.contains(it)),
                "{answer}"
            );
        }
    }
}

#[test]
fn a_request_brings_the_examples_that_are_like_it_and_that_the_gate_allows() {
    for (settings, has_it) in [("", true), ("[tools]\npropose_tasks = 'off'", false)] {
        let (rig, server) = rig(Wire::OpenAi, settings, Vec::new());
        rig.ask("Swap to the pipettor");
        let sent = server.last().body["messages"][1].to_string();
        assert_eq!(sent.contains("change_tool"), has_it, "{sent}");
        assert!(!sent.contains("wait_until"), "{sent}");
    }
}

#[test]
fn an_example_has_the_whole_of_an_amount_or_none_of_it() {
    let (rig, server) = rig(Wire::OpenAi, "", Vec::new());
    for (request, amount) in [
        ("Move the tool forward by .5 mm", Some("0.5 mm")),
        ("Move the tool forward by 0,5 mm", Some("0.5 mm")),
        ("Move the tool forward by 1,500 mm", None),
        ("Wait for 1/2 min", Some("0.5 min")),
        ("Wait for 1 1/2 min", None),
        ("Wait for one hundred and twenty seconds", Some("120 seconds")),
        ("Wait for seventeen seconds", Some("17 seconds")),
        ("Wait for a quarter of an hour", Some("15 min")),
        ("Wait for an hour and a half", Some("90 min")),
        ("Wait for two and a half minutes", Some("2.5 minutes")),
        ("Wait for 2 minutes and a half", Some("2.5 minutes")),
        ("Half an hour is how long to wait", Some("30 min")),
        ("Wait for 1:30 min", None),
        ("Wait for 10,20,30 s", None),
        ("Wait for twelve hundred seconds", Some("1200 seconds")),
        ("Wait for two thousand five hundred seconds", None),
        ("Wait for a quarter of a minute", None),
        ("Wait for an hour and a quarter", None),
    ] {
        let sent = examples_sent(&rig, &server, request);
        let is_right = amount
            .map_or(!sent.contains("seconds") && !sent.contains("distance"), |it| sent.contains(&format!(":\"{it}\"")));
        assert!(is_right, "{request}: {sent}");
    }
}

#[test]
fn an_example_never_has_a_name_that_only_resembles_the_one_asked_for() {
    let (rig, server) = with_protocols(&["bake_v1", "bake_v2", "polish_front", "polish_frontal", "rinse_1"], "");
    for (request, protocol) in [
        ("Run bake_v2 for 3", Some("bake_v2")),
        ("Run bake for 3", None),
        ("Run polish frontal for 3", Some("polish_frontal")),
        ("Run polishing fronts for 3", None),
        ("Run rinse_2 for 3", None),
    ] {
        let sent = examples_sent(&rig, &server, request);
        let is_right = protocol.map_or(!sent.contains("propose_jobs"), |it| sent.contains(&format!("\"{it}\"")));
        assert!(is_right, "{request}: {sent}");
    }
}

#[test]
fn an_example_drops_none_of_the_samples_asked_for() {
    let (rig, server) = project("assets/demo", Vec::new());
    assert_has(&examples_sent(&rig, &server, "Run anneal for samples 1 to 9"), &[r#"{"tag":"9"}"#]);
}

#[test]
fn an_example_tells_nothing_that_the_gate_keeps_from_the_model() {
    for (tool, request, told) in [
        ("list_protocols", "Run the protocol anneal with 25 min", "The limit is"),
        ("get_jobs", "Put S-3 on hold", "hold"),
    ] {
        for (setting, is_told) in [(String::new(), true), (format!("[tools]\n{tool} = 'off'"), false)] {
            let (rig, server) = with_protocols(&["anneal"], &setting);
            let protocol = tag_protocol(&[pick_tag(), put_back("$tag")]);
            let jobs = vec![JobDetails { sample: "S-3".into(), ..job_for(3) }];
            rig.send(Command::AddJobs(Box::new(NewJobs { protocol, origin: Origin::default(), jobs })));
            let sent = examples_sent(&rig, &server, request);
            assert_eq!(sent.contains(told), is_told, "{setting}: {sent}");
        }
    }
}
