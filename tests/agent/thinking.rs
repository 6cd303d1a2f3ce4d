//! The thinking chain and its sub-agents, against a scripted model server.

use cellpilot::internals::*;
use serde_json::json;

use super::turns::{ALLOW, execute, propose, rig};
use crate::support::{model_server::*, rig::*, *};

fn thoughts(state: &Snapshot) -> String {
    let agent = AgentState { chat: state.agent.thoughts.clone(), ..AgentState::default() };
    transcript(&Snapshot { agent: agent.into(), ..state.clone() })
}

#[test]
fn only_the_conclusion_enters_the_conversation_and_thinking_changes_nothing() {
    for wire in WIRES {
        let forbidden = [propose(&[pick(9)]), execute(), call("enter_plan_mode", json!({}))];
        let inspecting = [
            Part::Reasoning("musing"),
            Part::Text("scribble"),
            call("check_draft", json!({"tasks": [go("hom")]})),
            call("search_history", json!({})),
        ];
        let script = vec![
            inspecting.into_iter().chain(forbidden).collect(),
            vec![Part::Text("Go home first.")],
            vec![propose(&[go("home")])],
        ];
        let (rig, server) = rig(wire, ALLOW, script);
        rig.send(Command::SetMode(Mode::Run));
        let state = rig.ask("Think about the order");
        let requests = server.requests();
        let tools = requests[0].tools();
        assert!(
            tools.contains(&"check_draft".into())
                && !tools.iter().any(|it| it.contains("propose") || it.contains("execute"))
        );
        assert_has(&requests[0].body.to_string(), &["You are now thinking"]);
        for (result, expected) in
            requests[1].results().iter().zip(["Did you mean home?", "[]", "Refused", "Refused", "Refused"])
        {
            assert_has(result, &[expected]);
        }
        let talked = requests[2].body.to_string();
        assert!(talked.contains("Go home first.") && !talked.contains("scribble") && !talked.contains("musing"));
        assert_has(&thoughts(&state), &["musing", "scribble", "check_draft"]);
        assert!(!transcript(&state).contains("scribble"));
        assert_eq!((rows(&state), state.mode), (vec![go("home")], Mode::Run));
        assert!(!rig.entries().iter().any(|entry| matches!(entry, Entry::Thought { .. } | Entry::Sending { .. })));
    }
}

#[test]
fn signed_reasoning_goes_back_to_anthropic_and_is_stored_only_if_the_project_says_so() {
    for is_journalled in [false, true] {
        let settings = format!("[chains]\njournal_thoughts = {is_journalled}");
        let (rig, server) =
            rig(Wire::Anthropic, &settings, vec![vec![Part::Reasoning("musing"), call("get_cell", json!({}))]]);
        assert_has(&thoughts(&rig.ask("hello")), &["musing"]);
        assert_eq!(
            server.last().body["messages"][1]["content"][0],
            json!({"type": "thinking", "thinking": "musing", "signature": "signed"})
        );
        rig.client.close();
        assert_eq!(rig.entries().contains(&Entry::Thought { text: "musing".into() }), is_journalled);
        assert!(!History::open(&rig.sandbox.home()).unwrap().chat(1).unwrap().unwrap().state.contains("musing"));
    }
}

#[test]
fn sub_agents_run_in_parallel_can_only_read_and_report_back() {
    let (release, hold) = crossbeam_channel::bounded(0);
    let meddling = || {
        vec![
            Part::Hold(hold.clone()),
            propose(&[pick(1)]),
            call("enter_plan_mode", json!({})),
            call("ask_subagents", json!({"questions": ["more"]})),
        ]
    };
    let (rig, server) = rig(
        Wire::OpenAi,
        "",
        vec![vec![call("ask_subagents", json!({"questions": ["first?", "second?"]}))], meddling(), meddling()],
    );
    rig.send(Command::SetMode(Mode::Run));
    rig.send(Command::Say("/think a private request".into()));
    eventually("both are asked before either has answered", || (server.requests().len() == 3).then_some(()));
    assert_has(
        &transcript(&rig.send(Command::Say("/status".into()))),
        &["a private request", "waiting for 2 sub-agents"],
    );
    drop(release);
    let state = rig.until_agent_rests();
    let requests = server.requests();
    assert!(
        !requests[1].body.to_string().contains("a private request")
            && !requests[1].tools().contains(&"ask_subagents".into())
    );
    assert!(
        requests[3..5].iter().flat_map(|request| request.results()).filter(|result| result.contains("Refused")).count()
            == 6
    );
    assert_eq!(
        requests[5].results(),
        [json!([{"question": "first?", "answer": "Done."}, {"question": "second?", "answer": "Done."}]).to_string()]
    );
    assert!(rows(&state).is_empty() && state.mode == Mode::Run);
}

#[test]
fn it_surfaces_with_its_notes_when_told_to_or_out_of_turns_or_time() {
    for (settings, command, why) in [
        ("", Some("/talk"), "operator asked"),
        ("max_thinking_turns = 1", None, "out of turns"),
        ("thinking_timeout_seconds = 5", None, "time was up"),
    ] {
        let (_release, hold) = crossbeam_channel::bounded(0);
        let mut script = vec![vec![Part::Text("half an idea"), call("get_cell", json!({}))]];
        script.extend((why != "out of turns").then(|| vec![Part::Hold(hold)]));
        let (rig, server) = rig(Wire::OpenAi, &format!("[chains]\ndefault_mode = 'thinking'\n{settings}"), script);
        rig.send(Command::Say("hello".into()));
        eventually("its second request", || (server.requests().len() > 1).then_some(()));
        command.into_iter().for_each(|command| _ = rig.send(Command::Say(command.into())));
        assert_has(&transcript(&rig.until_agent_rests()), &["Done."]);
        assert_has(&server.last().body["messages"].to_string(), &[why, "half an idea", "get_cell: epick fitted"]);
    }
}

#[test]
fn the_operator_edits_and_runs_meanwhile_and_slash_stop_is_not_the_robots() {
    let (_release, hold) = crossbeam_channel::bounded(0);
    let (rig, server) = rig(Wire::OpenAi, "", vec![vec![Part::Hold(hold)]]);
    rig.send(Command::Say(":think".into()));
    rig.send(Command::Say("hello".into()));
    eventually("it thinks", || server.requests().pop());
    rig.load("epick", &[confirm("Go?")]);
    assert!(rig.start().agent.thinking.is_some());
    let state = rig.send(Command::Say("/stop".into()));
    assert!(!state.agent.is_busy && state.live_run().is_some() && server.requests().len() == 1);
    assert_has(&transcript(&state), &["discarded", "robot is still running"]);
}

#[test]
fn a_long_turn_moves_to_thinking() {
    let (rig, server) = rig(
        Wire::OpenAi,
        "[chains]\nauto_thinking_threshold = 2",
        (0..2).map(|_| vec![call("get_cell", json!({}))]).collect(),
    );
    rig.ask("hello");
    let is_thinking: Vec<_> =
        server.requests().iter().map(|request| request.body.to_string().contains("You are now thinking")).collect();
    assert_eq!((is_thinking, server.last().results().len()), (vec![false, false, true, false], 2));
}

#[test]
fn it_starts_by_itself_only_when_asked_or_evidently_needed() {
    for request in [
        "Think about this",
        "can you think it through?",
        "What is the best order for these?",
        "Diagnose run 4",
        &"word ".repeat(81),
    ] {
        assert!(wants_thinking(request), "{request}");
    }
    for request in ["move to home", "I think sample 3 is done; put it back"] {
        assert!(!wants_thinking(request), "{request}");
    }
}

#[test]
fn the_history_that_is_searched_is_this_cells_and_no_argument_is_ignored() {
    let search = |arguments| call("search_history", arguments);
    let searches = [json!({}), json!({"run": 1}), json!({"sample": "S1"}), json!({"run": "2"})].map(search);
    let server =
        ModelServer::start(Wire::OpenAi, vec![searches.into_iter().chain([call("get_cell", json!({}))]).collect()]);
    let (sandbox, other) = (Sandbox::with_settings(&server.settings()), Sandbox::with_cell(Some("other")));
    let mut on_other = crate::ledger::identity::with_home_of(
        &sandbox,
        &other,
        &["run", &other.queue_file("epick", &[go("home")]), "--yes"],
    );
    process::Process::start(&mut on_other).finish().expect(0);
    let rig = Rig::new(sandbox);
    rig.load("epick", &[confirm("Go?"), go("home")]);
    rig.start();
    rig.send(Command::Stop);
    let rig = rig.restart();
    rig.ask("Think about the history");
    let results = server.requests()[1].results();
    let [runs, cell] = [0, 4].map(|index| serde_json::from_str::<serde_json::Value>(&results[index]).unwrap());
    assert_eq!(Vec::from_iter(runs.as_array().unwrap().iter().map(|run| &run["id"])), [2]);
    for (result, words) in
        results[1..].iter().zip(["on another cell", "no argument sample", "run must be a whole number"])
    {
        assert_has(result, &[words]);
    }
    assert_eq!(cell["unfinished_runs"][0]["run"], 2);
}
