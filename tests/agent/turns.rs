//! The agent bridge against a scripted model server, in each provider's format.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{model_server::*, rig::*, *};

pub fn rig(wire: Wire, settings: &str, script: Vec<Vec<Part>>) -> (Rig, ModelServer) {
    let server = ModelServer::start(wire, script);
    (Rig::new(Sandbox::with_settings(&format!("{}{settings}", server.settings()))), server)
}

pub fn propose(tasks: &[Value]) -> Part {
    call("propose_tasks", json!({"tasks": tasks}))
}

pub fn execute() -> Part {
    call("execute_queue", json!({}))
}

pub const ALLOW: &str = "[tools]\nexecute_queue = \"allow\"\n";

#[test]
fn plan_mode_does_not_offer_execute_queue_and_a_forced_call_sends_no_goal() {
    for wire in WIRES {
        let (rig, server) = rig(wire, ALLOW, vec![vec![execute()]]);
        rig.load("epick", &[go("home")]);
        rig.approve();
        let state = rig.ask("run it");
        assert!(
            server.last().tools().contains(&"get_cell".into())
                && !server.last().body.to_string().contains("through use_tool")
        );
        assert_has(&server.last().body.to_string(), &["Plan mode: you cannot", "hotplate_scan", "a simulator"]);
        assert_has(&server.last().results()[0], &["Refused", "Plan mode"]);
        assert!(state.run.is_none() && state.is_approved() && rig.goals().is_empty());
    }
}

#[test]
fn run_mode_waits_for_approval_then_runs_and_returns_the_outcome() {
    for wire in WIRES {
        let (rig, server) = rig(wire, "", vec![vec![Part::Text("On it."), propose(&[pick(3), place(30)]), execute()]]);
        rig.send(Command::SetMode(Mode::Run));
        let asked = rig.ask("move sample 3").agent.prompt.clone().unwrap();
        assert!(
            rig.send(Command::AllowTool { prompt: asked.id, allow: true }).agent.prompt.is_some(),
            "a plain yes is no approval"
        );
        assert!(rig.goals().is_empty());

        rig.approve();
        let state = rig.until_agent_rests();
        assert_eq!(rig.goals().iter().map(|goal| &goal["tasks"][0]["tag_id"]).collect::<Vec<_>>(), [3, 30]);
        let request = server.last();
        let outcome: Value = serde_json::from_str(&request.results()[1]).unwrap();
        assert_eq!(
            outcome,
            json!({"outcome": "succeeded", "link": "simulator", "completed": 2, "total": 2, "outputs": [], "error": null, "advice": null})
        );
        assert_has(&request.body.to_string(), &["Run mode: execute_queue"]);
        assert!(wire == Wire::Ollama || request.headers.contains("secret-key"));
        assert_eq!(request.path, wire.path());
        assert_has(&transcript(&state), &["On it.", "Done."]);
    }
}

#[test]
fn an_edit_after_approval_blocks_run() {
    for wire in WIRES {
        let append = call("propose_tasks", json!({"tasks": [go("rack_scan")], "replace": false}));
        let (rig, _server) = rig(wire, "", vec![vec![append, execute()]]);
        rig.send(Command::SetMode(Mode::Run));
        let approved = consent(&rig.load("epick", &[go("home")]).plan);
        assert!(rig.approve().is_approved());
        let state = rig.ask("and the rack");
        assert!(state.agent_awaits_approval() && !state.is_approved());
        assert_has(rig.send(Command::Approve(approved)).notice.as_ref().unwrap(), &["changed"]);
        assert_has(rig.send(Command::Run).notice.as_ref().unwrap(), &["not approved"]);
        assert!(rig.goals().is_empty());
    }
}

#[test]
fn switching_to_plan_mid_reply_blocks_its_execute_queue() {
    for wire in WIRES {
        let (release, hold) = crossbeam_channel::bounded(0);
        let (rig, server) = rig(wire, ALLOW, vec![vec![Part::Text("Starting"), Part::Hold(hold), execute()]]);
        rig.send(Command::SetMode(Mode::Run));
        rig.load("epick", &[go("home")]);
        rig.approve();
        rig.send(Command::Say("run it".into()));
        rig.until("the reply streams in before it is complete", |state| transcript(state).contains("Starting"));
        rig.send(Command::SetMode(Mode::Plan));
        drop(release);
        rig.until_agent_rests();
        let requests = server.requests();
        assert!(requests[0].tools().contains(&"execute_queue".into()));
        assert_has(&requests[1].results()[0], &["Refused"]);
        assert!(rig.goals().is_empty());
    }
}

#[test]
fn switching_to_plan_drops_a_waiting_execute_queue() {
    let (rig, server) = rig(Wire::OpenAi, "", vec![vec![propose(&[go("home")]), execute()]]);
    rig.send(Command::SetMode(Mode::Run));
    assert!(rig.ask("go home").agent_awaits_approval());
    assert!(rig.send(Command::SetMode(Mode::Plan)).agent.prompt.is_none());
    rig.until_agent_rests();
    assert!(rig.approve().run.is_none());
    assert_has(&server.last().results()[1], &["Refused"]);
}

#[test]
fn an_approved_queue_runs_at_once_and_only_once() {
    let (rig, _server) = rig(Wire::Anthropic, "", vec![vec![execute(), execute()]]);
    rig.send(Command::SetMode(Mode::Run));
    rig.load("epick", &[go("home")]);
    rig.approve();
    assert!(rig.ask("run it twice").agent_awaits_approval());
    assert_eq!(rig.goals().len(), 1);
}

#[test]
fn allow_runs_a_clean_queue_unasked_but_asks_about_warnings_and_after_a_failure() {
    let odd = with(pick(1), json!({"scan_pose": "stage_scan"}));
    for (tasks, goals) in [([vec![go("home")], vec![odd]], 1), ([vec![pick(30)], vec![go("home")]], 1)] {
        let script = tasks.iter().map(|tasks| vec![propose(tasks), execute()]).collect();
        let (rig, _server) = rig(Wire::OpenAi, ALLOW, script);
        rig.send(Command::SetMode(Mode::Run));
        assert!(rig.ask("go").agent_awaits_approval());
        assert_eq!(rig.goals().len(), goals);
    }
}

#[test]
fn a_bad_proposal_changes_nothing_and_goes_back_with_findings() {
    for wire in WIRES {
        let (rig, server) = rig(
            wire,
            "",
            vec![vec![propose(&[go("home"), go("rack_scna")])], vec![call("get_current_tasks", json!({}))]],
        );
        rig.load("epick", &[pick(1)]);
        rig.approve();
        let state = rig.ask("scan");
        let results = server.last().results();
        assert_has(&results[0], &["\"step\":2", "unknown-pose", "Did you mean rack_scan?"]);
        assert_has(&results[1], &["pick_sample", "\"approved\":true", "\"rack_scan\":[-42.0"]);
        assert_eq!(rows(&state), [pick(1)]);
    }
}

#[test]
fn tasks_given_as_text_make_the_same_queue() {
    let (rig, _server) =
        rig(Wire::OpenAi, "", vec![vec![call("propose_tasks", json!({"tasks": json!([go("home")]).to_string()}))]]);
    assert_eq!(rows(&rig.ask("home")), [go("home")]);
}

#[test]
fn a_reply_that_is_cut_off_runs_none_of_its_calls() {
    for wire in WIRES {
        for end in [Part::OutOfTokens, Part::HangUp] {
            let half = Part::HalfCall("propose_tasks", json!({"tasks": [go("home")]}));
            let (rig, server) = rig(wire, "", vec![vec![call("clear_proposed_tasks", json!({})), half, end]]);
            rig.load("epick", &[pick(1)]);
            let state = rig.ask("home");
            assert_eq!(rows(&state), [pick(1)]);
            assert!(matches!(**state.agent.chat.last().unwrap(), ChatItem::Error(_)), "{}", transcript(&state));
            rig.ask("again");
            assert!(server.last().results().is_empty());
        }
    }
}

#[test]
fn parallel_calls_that_share_an_index_run_one_by_one() {
    let append = call("propose_tasks", json!({"tasks": [pick(2)], "replace": false}));
    let (rig, server) = rig(Wire::OpenAi, "", vec![vec![Part::SameIndex, propose(&[go("home")]), append]]);
    assert_eq!(rows(&rig.ask("two things")), [go("home"), pick(2)]);
    assert_eq!(server.last().results().len(), 2);
}

#[test]
fn stop_ends_the_turn_and_every_call_still_gets_a_result() {
    for wire in WIRES {
        let (rig, server) =
            rig(wire, ALLOW, vec![vec![propose(&[confirm("Go?"), go("home")]), execute(), propose(&[pick(1)])]]);
        rig.send(Command::SetMode(Mode::Run));
        rig.send(Command::Say("go".into()));
        rig.until("the run starts", |state| state.live_run().is_some());
        let state = rig.send(Command::Stop);
        assert!(!state.agent.is_busy && state.live_run().is_none());
        assert_eq!(rows(&state).len(), 2);
        rig.ask("what happened?");
        assert_eq!(server.last().results().len(), 3);
    }
}

#[test]
fn the_agent_can_change_the_draft_during_a_run_but_not_the_run() {
    let script = vec![vec![call("get_current_tasks", json!({}))], vec![propose(&[pick(1)])]];
    let (rig, _server) = rig(Wire::OpenAi, "", script);
    rig.load("epick", &[confirm("Go?"), go("home")]);
    let run = rig.start().run.as_ref().unwrap().id;
    assert_eq!(rows(&rig.ask("change it")), [pick(1)]);
    rig.send(Command::Answer { question: (run, 0), yes: true });
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    assert_eq!(rig.steps_sent(), [go("home")]);
}

#[test]
fn only_real_changes_are_marked_and_reject_restores_the_queue() {
    let moved = json!({"tasks": [go("home"), pick(2), place(30)], "poses": {"hotplate_scan": [1, 2, 3, 4, 5, 6]}});
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![call("propose_tasks", moved)]]);
    rig.load("epick", &[go("home"), pick(1), place(30)]);
    let state = rig.ask("sample 2 instead");
    let change = state.draft.agent_change.as_ref().unwrap();
    assert_eq!(
        state.plan.queue.rows.iter().map(|row| change.marked.contains(&row.id)).collect::<Vec<_>>(),
        [false, true, true]
    );
    let state = rig.send(Command::RejectAgentChange);
    assert_eq!(rows(&state), [go("home"), pick(1), place(30)]);
    assert!(state.plan.queue.poses.is_empty());
}

#[test]
fn a_busy_server_is_retried_a_few_times_and_a_refused_key_is_named() {
    for wire in WIRES {
        let statuses = [429, 529, 200, 401, 500, 500, 500, 500];
        let script =
            statuses.map(|status| vec![if status == 200 { Part::Text("Hello") } else { Part::Status(status) }]);
        let (rig, server) = rig(wire, "", script.into());
        assert_has(&transcript(&rig.ask("one")), &["answered 429. Trying again", "answered 529", "Hello"]);
        assert_has(&transcript(&rig.ask("two")), &["Check TEST_KEY"]);
        let said = transcript(&rig.ask("three"));
        assert_has(&said, &["The model failed", "[key] echoed"]);
        assert!(!said.contains("secret-key"));
        assert_eq!(server.requests().len(), statuses.len());
    }
}

#[test]
fn a_turn_cannot_call_tools_for_ever() {
    let (rig, server) = rig(
        Wire::OpenAi,
        "[chains]\nauto_thinking_threshold = 0",
        (0..40).map(|_| vec![call("get_cell", json!({}))]).collect(),
    );
    assert_has(&transcript(&rig.ask("loop")), &["stopped after 25 rounds"]);
    assert_eq!(server.requests().len(), 25);
}

#[test]
fn without_settings_a_key_in_the_environment_chooses_the_provider() {
    let chosen =
        |variable: &str, key: &str| Model::choose(None, |name| (name == variable).then(|| key.to_owned())).unwrap();
    assert!(chosen("ANTHROPIC_API_KEY", "k").name().starts_with("claude"));
    assert!(chosen("OPENAI_API_KEY", "k").name().starts_with("gpt"));
    assert!(chosen("OPENAI_API_KEY", " ").is_offline() && chosen("OTHER", "k").is_offline());
}

#[test]
fn the_agent_can_list_and_read_saved_queues_and_nothing_else() {
    let read = |name| call("read_saved_queue", json!({"name": name}));
    let server = ModelServer::start(
        Wire::OpenAi,
        vec![vec![call("list_saved_queues", json!({})), read("runs/anneal"), read("../secret"), read("torn")]],
    );
    let sandbox = Sandbox::with_settings(&format!("queues = 'saved'\n{}", server.settings()));
    for name in ["saved/runs/anneal.json", "secret.json"] {
        sandbox.write(name, queue("epick", &[pick(7)]).to_text());
    }
    sandbox.write("saved/torn.json", "{");
    Rig::new(sandbox).ask("what is there?");
    let results = server.last().results();
    for (result, expected) in
        results.iter().zip(["\"name\":\"runs/anneal\"", "\"tag_id\":7", "no saved queue", "line 1"])
    {
        assert_has(result, &[expected]);
    }
    assert_eq!(results.len(), 4);
}
