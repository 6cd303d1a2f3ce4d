//! A `.mcp.json` that was written for another client, and servers that answer in other ways than plain text.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::{
    agent::mcp::{fixture, sandbox},
    support::{model_server::*, process::Process, rig::*, *},
};

#[test]
fn only_braced_variables_are_filled_in_and_an_unset_one_is_named() {
    let filled = |text: &str| {
        let server = ServerConfig { args: vec![text.into()], ..ServerConfig::default() };
        let value =
            |name: &str| [("SET", "a"), ("EMPTY", "")].into_iter().find(|it| it.0 == name).map(|it| it.1.into());
        server.with_variables(value).map(|server| server.args[0].clone())
    };
    assert_eq!(filled("${SET}/${SET:-b}/${EMPTY:-b}/${EMPTY}/${DISPLAY:-:1}"), Ok("a/a/b//:1".into()));
    let for_a_shell = "$SET $(git rev-parse --show-toplevel) ${A:-$B} ${#A} ${1}";
    assert_eq!(filled(for_a_shell), Ok(for_a_shell.into()));
    assert_eq!(filled("${TOKEN}"), Err(vec!["TOKEN".into()]));
}

#[test]
fn each_server_starts_as_its_entry_says_whatever_is_wrong_with_the_others() {
    let lab = json!({"type": "stdio", "command": format!("${{LAB_PYTHON:-{PYTHON}}}"), "args": ["${SCRIPT}"], "cwd": "tools"});
    let servers = json!({
        "lab": lab,
        "retired": with(fixture(&["--grandchild", "pids"]), json!({"disabled": true})),
        "stock": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
        "keyed": with(fixture(&[]), json!({"env": {"TOKEN": "${NO_SUCH_TOKEN}"}})),
        "secret": {"command": "${SCRIPT}.missing"},
        "lost": with(fixture(&[]), json!({"cwd": "gone"})),
    });
    let sandbox = sandbox(servers, "[mcp.retired]\npermission = 'allow'");
    sandbox.write("tools/server.py", std::fs::read(repo("tests/fixtures/mcp_server.py")).unwrap());
    let said = Process::start(sandbox.command(&["doctor"]).env("SCRIPT", "server.py")).finish().expect(1).stdout;
    assert_has(
        &said,
        &["ok       mcp lab", "lacks the transport \"sse\"", "needs NO_SUCH_TOKEN", "gone, is no folder"],
    );
    assert!(said.contains("${SCRIPT}.missing") && !said.contains("server.py.missing"), "a variable may hold a key");
    assert!(!said.contains("retired") && !sandbox.path("pids").exists());
}

#[test]
fn resources_and_data_reach_the_model_and_a_bad_tool_loses_only_itself() {
    let note = json!({"type": "resource", "resource": {"uri": "lab://notes", "text": "Vial 3 is empty."}});
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let results = [
        (json!({"content": [note]}), "[lab://notes]\nVial 3 is empty."),
        (json!({"content": text("Weighed."), "structuredContent": {"grams": 1.25}}), "Weighed.\n{\"grams\":1.25}"),
        (json!({"content": text("{\"grams\": 2}"), "structuredContent": {"grams": 2}}), "{\"grams\": 2}"),
        (json!({"content": text("dry"), "structuredContent": {"result": "dry"}}), "dry"),
    ];
    let calls = results.iter().map(|(result, _)| call("lab__answer_with", result.clone()));
    let server = ModelServer::start(Wire::OpenAi, vec![calls.collect()]);
    let rig = Rig::new(sandbox(json!({"lab": fixture(&["--broken-tools", "--page-size", "4"])}), &server.settings()));
    let state = rig.until("the server starts", |state| !state.agent.tools.is_starting());
    assert_eq!(state.agent.tools.servers["lab"], ServerStatus::Ready);
    rig.ask("weigh it");
    assert_eq!(server.last().results(), results.map(|(_, expected): (Value, _)| expected));
    let offered = server.last().tools();
    assert!(offered.contains(&"lab__read_state".into()) && !offered.iter().any(|tool| tool.contains("schema")));
}
