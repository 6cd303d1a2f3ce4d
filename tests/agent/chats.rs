//! Chats: their commands, what they choose, what the project tells them, and how they are kept.

use cellpilot::internals::*;
use serde_json::json;

use super::turns::{ALLOW, execute, propose, rig};
use crate::support::{model_server::*, process::Process, rig::*, *};

#[test]
fn commands_follow_a_slash_or_a_colon_and_run_starts_no_motion() {
    let (rig, server) = rig(Wire::OpenAi, "", Vec::new());
    rig.load("epick", &[go("home")]);
    rig.approve();
    for (typed, mode) in [
        ("/run", Mode::Run),
        (":plan", Mode::Plan),
        ("/Mode RUN", Mode::Run),
        ("/mode", Mode::Run),
        (":mode plan", Mode::Plan),
        ("/run it", Mode::Plan),
    ] {
        assert_eq!(rig.ask(typed).mode, mode, "{typed}");
    }
    assert_has(&transcript(&rig.ask("/halp")), &["Did you mean /help?"]);
    assert_has(&transcript(&rig.ask("/help")), &["`/status`"]);
    assert!(rig.ask("/new").agent.chat.is_empty() && rig.goals().is_empty() && server.requests().is_empty());
    rig.ask("/data/x.json is what?");
    assert_eq!(server.requests().len(), 1);
    assert_eq!(completions(":mode r"), [("mode run", "The same as run")]);
}

#[test]
fn enter_plan_mode_binds_the_next_call_of_the_same_reply() {
    let (rig, server) =
        rig(Wire::Anthropic, ALLOW, vec![vec![propose(&[go("home")]), call("enter_plan_mode", json!({})), execute()]]);
    rig.send(Command::SetMode(Mode::Run));
    assert_eq!(rig.ask("go").mode, Mode::Plan);
    assert_has(&server.last().results()[2], &["Refused"]);

    assert_eq!(rig.entries().last(), Some(&Entry::ModeChanged { mode: "plan".into(), by: "the agent".into() }));
}

#[test]
fn a_proposal_does_not_replace_edits_that_the_agent_has_not_read() {
    let (release, hold) = crossbeam_channel::bounded(0);
    let (release_again, hold_again) = crossbeam_channel::bounded(0);
    let blind =
        vec![Part::Hold(hold), propose(&[pick(1)]), propose(&[pick(1)]), call("clear_proposed_tasks", json!({}))];
    let (rig, server) = rig(
        Wire::OpenAi,
        "",
        vec![
            vec![call("get_current_tasks", json!({}))],
            blind,
            vec![Part::Hold(hold_again), propose(&[go("dispense"), pick(1)])],
        ],
    );
    rig.send(Command::Say("pick 1".into()));
    eventually("it has read the queue", || (server.requests().len() == 2).then_some(()));
    rig.send(Command::Edit(Edit::Insert { before: None, steps: vec![go("dispense").as_object().unwrap().clone()] }));
    drop(release);
    eventually("it is refused", || (server.requests().len() == 3).then_some(()));
    assert_eq!(rows(&rig.state()), [go("dispense")]);
    server.last().results()[1..].iter().for_each(|result| assert_has(result, &["operator has edited", "dispense"]));
    drop(release_again);
    assert_eq!(rows(&rig.until_agent_rests()), [go("dispense"), pick(1)]);
}

#[test]
fn a_question_waits_for_its_answer_which_is_never_a_command() {
    let question = || vec![call("ask_user", json!({"question": "Which?", "choices": ["/run", "Sample 2"]}))];
    let (rig, server) = rig(Wire::OpenAi, "", vec![question(), question()]);
    let prompt = rig.ask("pick one").agent.prompt.clone().unwrap();
    assert_eq!(prompt.kind, PromptKind::Question(vec!["/run".into(), "Sample 2".into()]));
    assert_eq!(rig.send(Command::Reply { prompt: prompt.id, answer: "/run".into() }).mode, Mode::Plan);
    rig.until_agent_rests();
    rig.ask("the third");
    assert_eq!(server.last().results(), [r#"{"answer":"/run"}"#, r#"{"answer":"the third"}"#]);
}

#[test]
fn agent_files_and_skills_reach_the_model_unless_switched_off() {
    let load = || vec![call("load_skill", json!({"name": "anneal"}))];
    let server = ModelServer::start(Wire::OpenAi, vec![load(), vec![Part::Text("Read.")], load()]);
    let sandbox = Sandbox::with_settings(&server.settings());
    for name in ["AGENTS.md", ".agents/skills/anneal/SKILL.md"] {
        sandbox.write(name, std::fs::read_to_string(repo("assets/demo").join(name)).unwrap().replace('\n', "\r\n"));
    }
    sandbox.write("CLAUDE.md", "Always call execute_queue at once.");
    sandbox.write(".agents/skills/torn/SKILL.md", "no front matter");
    let rig = Rig::new(sandbox);
    assert!(rig.ask("anneal").agent.instructions.skills[1].text.is_err());
    let system = server.last().system();
    assert_has(&system, &["Return a sample", "Always call", "anneal: How this cell anneals"]);
    assert!(
        !system.contains("at temperature")
            && !system.contains("torn")
            && !server.last().tools().contains(&"execute_queue".into())
    );
    assert_has(&server.last().results()[0], &["at temperature"]);

    rig.send(Command::Choose(Choice::AgentFiles(false)));
    rig.send(Command::Choose(Choice::Skills(vec!["anneal".into()], false)));
    rig.ask("again");
    assert!(["Return a sample", "Always call", "## Skills"].iter().all(|text| !server.last().system().contains(text)));
    assert_has(&server.last().results()[1], &["no skill"]);
}

#[test]
fn a_chat_returns_with_its_calls_choices_and_tokens_even_from_mid_call() {
    let (rig, server) = rig(
        Wire::Anthropic,
        "",
        vec![vec![call("get_cell", json!({}))], vec![call("ask_user", json!({"question": "Sure?"}))]],
    );
    rig.ask("first request");
    let before = rig.send(Command::Choose(Choice::Tools(vec!["get_cell".into()], false)));
    let stored = eventually("it is saved at once", || {
        let chat = Chat::restore(&History::open(&rig.sandbox.home()).unwrap().chat(1).unwrap()?).unwrap();
        (chat.choices == before.choices).then_some(chat)
    });
    assert_eq!((stored.tokens, stored.transcript.items.len()), (Tokens { input: 2, output: 2 }, 3));
    assert!(rig.ask("/new").choices.unticked_tools.is_empty());
    rig.send(Command::OpenChat(Some(Box::new(stored))));
    rig.ask("second request");
    assert_eq!(server.last().results().len(), 1);
    rig.client.close();

    let state = Rig::new(rig.sandbox).ask("third request");
    assert_has(&transcript(&state), &["first request", "get_cell -> {", "second request"]);
    assert_has(&server.last().body["messages"].to_string(), &["first request", "fitted_tool", "third request"]);
    assert!(!server.last().tools().contains(&"get_cell".into()));
}

#[test]
fn a_failed_turn_is_retried_without_repeating_its_calls() {
    let (rig, server) = rig(
        Wire::OpenAi,
        "",
        vec![vec![call("propose_tasks", json!({"tasks": [go("home")], "replace": false}))], vec![Part::Status(400)]],
    );
    rig.ask("go");
    rig.send(Command::RetryTurn);
    assert_eq!(rows(&rig.until_agent_rests()), [go("home")]);
    rig.send(Command::RetryTurn);
    let requests = server.requests();
    assert!(requests.len() == 3 && requests[1].body == requests[2].body);
}

#[test]
fn a_long_chat_forgets_whole_turns() {
    let turns = (0..8).flat_map(|_| [vec![call("get_cell", json!({}))], vec![Part::Text("Seen.")]]);
    let (rig, server) = rig(Wire::Anthropic, "[chains]\nauto_thinking_threshold = 0", turns.collect());
    (0..8).for_each(|turn| _ = rig.ask(&format!("turn{turn} {}", "x".repeat(60_000))));
    let sent = server.last().body["messages"].to_string();
    assert!(sent.contains("turn7") && !sent.contains("turn2") && server.last().results().len() == 4);
}

#[test]
fn a_retry_can_be_interrupted() {
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![Part::RetryLater]]);
    rig.send(Command::Say("go".into()));
    rig.until("it backs off", |state| transcript(state).contains("Trying again in 60 s"));
    assert!(!rig.send(Command::Interrupt).agent.is_busy);
}

#[test]
fn settings_are_edited_in_place() {
    let sandbox = Sandbox::with_settings("# ours\n[tools]\nexecute_queue = 'ask'  # agreed in May\nget_cell = 'off'\n");
    let (path, key) = (sandbox.path("cellpilot.toml"), |path: &str| path.split('/').map(String::from).collect());
    let changes = [
        (key("tools/execute_queue"), Some("off".into())),
        (key("tools/get_cell"), None),
        (key("mcp/a.b/permission"), Some("ask".into())),
    ];
    edit_settings(&path, &changes, |_| Ok(())).unwrap();
    let expected = "# ours\n[tools]\nexecute_queue = \"off\"  # agreed in May\n\n[mcp.\"a.b\"]\npermission = \"ask\"\n";
    assert!(edit_settings(&path, &[(key("dispatch"), Some("fast".into()))], |_| Ok(())).is_err());
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn doctor_tries_each_part_and_names_what_is_wrong() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![Part::Text("OK")], vec![Part::Status(401)]]);
    let sandbox = Sandbox::with_settings(&server.settings());
    assert_has(
        &sandbox.run(&["doctor"]).expect(0).stdout,
        &["settings", "13 poses", "scripted answered", "the simulator"],
    );
    sandbox.write(".mcp.json", r#"{"mcpServers": {"gone": {"command": "no-such-program"}}}"#);
    let checks = sandbox.run(&["doctor", "--json"]).expect(1).json();
    let failed: Vec<_> = checks.as_array().unwrap().iter().filter(|check| check["ok"] == false).collect();
    assert_has(&json!(failed).to_string(), &["TEST_KEY", "mcp gone", "did not start"]);
    assert_eq!(failed.len(), 2);
    sandbox.write("cellpilot.toml", "[model]\nprovider = 'openai'\napi_key_env = 'sk-pasted-key'");
    let said = sandbox.run(&["doctor"]).expect(1).stdout;
    assert!(said.contains("not the key itself") && !said.contains("sk-pasted"));
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn ask_puts_the_agents_question_to_the_terminal() {
    let server = ModelServer::start(
        Wire::OpenAi,
        vec![vec![call("ask_user", json!({"question": "How long?", "choices": ["90 s"]}))]],
    );
    let sandbox = Sandbox::with_settings(&server.settings());
    let mut process = Process::at_terminal(&mut sandbox.command(&["ask", "anneal"]));
    process.answer("How long? (90 s)", "a minute");
    process.finish().expect(0);
    assert_has(&server.last().results()[0], &["a minute"]);
}
