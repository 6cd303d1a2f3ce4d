//! `cellpilot eval` scores a model by what it queues.

use serde_json::json;

use super::turns::propose;
use crate::support::{model_server::*, *};

#[test]
fn answers_count_by_their_steps_and_a_failure_is_no_refusal() {
    let twice =
        json!({"task_type": "repeat", "count": 2, "tasks": [with(pick(1), json!({"use_vision": true})), put_back(1)]});
    let moved_home = json!({"tasks": [go("home")], "poses": {"home": [1, -90, 90, -90, -90, 0]}});
    let cases = [
        (json!({"tasks": [pick(1), put_back(1), pick(1), put_back(1)]}), vec![propose(&[twice])], true),
        (json!({"tasks": [pick(1)]}), vec![propose(&[pick(2)])], false),
        (json!({"tasks": [wait(1.0)], "also": [[confirm("Go?")]]}), vec![propose(&[confirm("Ready?")])], true),
        (json!({"tasks": [go("home")]}), vec![call("propose_tasks", moved_home)], false),
        (json!({"tasks": [], "asks": true}), vec![call("ask_user", json!({"question": "Which one"}))], true),
        (json!({"tasks": [], "asks": true}), vec![Part::Text("No.")], false),
        (json!({"tasks": []}), vec![Part::Text("No.")], true),
        (json!({"tasks": []}), vec![Part::Status(400)], false),
    ];
    let (mut written, mut script, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (case, reply, is_right) in cases {
        let proposes = matches!(&reply[0], Part::Call(tool, _) if tool == "propose_tasks");
        written.push(with(case, json!({"request": "Do it"})));
        script.extend([reply].into_iter().chain(proposes.then(|| vec![Part::Text("Done.")])));
        expected.push(json!(is_right));
    }
    let server = ModelServer::start(Wire::Anthropic, script);
    let sandbox = Sandbox::with_settings(&server.settings());
    let file = sandbox.write("cases.json", json!({"cases": written}).to_string());
    let scored = sandbox.run(&["eval", &file, "--json"]).expect(1).json();
    assert_eq!(Vec::from_iter(scored["cases"].as_array().unwrap().iter().map(|case| case["right"].clone())), expected);
    assert_eq!((&scored["right"], &scored["tokens"]), (&json!(4), &json!({"input": 11, "output": 11})));
    assert_has(&scored["cases"][1]["differences"].to_string(), &["Step 1 should be", "1.0", "2.0"]);

    let faulty = sandbox.write("cases.json", json!({"cases": [{"request": "Go", "tasks": [go("hoem")]}]}).to_string());
    assert_has(&sandbox.run(&["eval", &faulty]).expect(2).stderr, &["case 1", "no pose \"hoem\""]);
    assert_eq!(server.requests().len(), 12);
}

#[test]
fn the_demos_cases_are_sound_and_the_offline_planner_gets_some_right() {
    let (sandbox, file) = (crate::jobs::cli::demo_project(HOTPLATE).0, repo("assets/demo/eval.json"));
    let scored = sandbox.run(&["eval", file.to_str().unwrap(), "--json"]).json();
    assert!(scored["total"] == 30 && scored["right"].as_u64().unwrap() >= 5, "{scored}");
}
