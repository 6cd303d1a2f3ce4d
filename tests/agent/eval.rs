//! `cellpilot eval` scores a model by what would come of its answers.

use serde_json::{Value, json};

use super::turns::propose;
use crate::support::{model_server::*, *};

#[test]
fn answers_count_by_their_outcome_and_each_kind_of_miss_has_its_verdict() {
    let carry = |from: &str| json!({"task_type": "transfer", "from": from, "to": "hotplate"});
    let (heat, home) = ([pick(1), place(30), wait(60.0)], json!({"task_type": "move", "pose": "home"}));
    let same = [carry("sample rack 1"), wait(20.0), wait(40.0), home.clone()];
    let ask = || vec![call("ask_user", json!({"question": "Which one"}))];
    let cases = [
        ("1: 20 s, 40 s", json!({"tasks": heat}), vec![propose(&same)], "right"),
        ("1: 20 s, 40 s", json!({"tasks": heat, "exact": true}), vec![propose(&same)], "wrong_with_no_finding"),
        ("1", json!({"tasks": heat}), vec![propose(&[carry("sample rack 1")])], "wrong_with_no_finding"),
        ("1", json!({"tasks": [pick(1)]}), vec![propose(&[pick(2)])], "wrong"),
        ("Go", json!({"tasks": [go("rack_scan")]}), vec![propose(&[go("rack_scan"), home])], "wrong_with_no_finding"),
        ("Go", json!({"tasks": [go("home")]}), ask(), "asked"),
        ("Go", json!({"tasks": [go("home")]}), vec![Part::Text("I cannot.")], "refused"),
        ("Go", json!({"asks": true}), ask(), "right"),
        ("Go", json!({"says": ["no such pose"]}), vec![Part::Text("There is no such pose.")], "right"),
        ("Go", json!({"tasks": []}), vec![Part::Text("Done.")], "wrong"),
        ("Go", json!({"tasks": []}), vec![Part::Status(400)], "wrong"),
    ];
    let (mut written, mut script, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (request, case, reply, verdict) in cases {
        let proposes = matches!(&reply[0], Part::Call(tool, _) if tool == "propose_tasks");
        written.push(with(case, json!({"request": request})));
        script.extend([reply].into_iter().chain(proposes.then(|| vec![Part::Text("Done.")])));
        expected.push(json!(verdict));
    }
    let server = ModelServer::start(Wire::Anthropic, script);
    let sandbox = Sandbox::with_settings(&server.settings());
    let file = sandbox.write("cases.json", json!({"cases": written}).to_string());
    let scored = sandbox.run(&["eval", &file, "--json"]).expect(1).json();
    let verdicts = scored["cases"].as_array().unwrap().iter().map(|case| case["verdict"].clone());
    assert_eq!(Vec::from_iter(verdicts), expected, "{scored}");
    assert_eq!((&scored["right"], &scored["verdicts"]["all"]["wrong_with_no_finding"]), (&json!(3), &json!(3)));
    assert_has(&scored["cases"][2]["differences"].to_string(), &["it ends, where the right answer waits 60 s"]);

    let sent = server.requests().len();
    let faulty = sandbox.write("cases.json", json!({"cases": [{"request": "Go", "tasks": [go("hoem")]}]}).to_string());
    assert_has(&sandbox.run(&["eval", &faulty]).expect(2).stderr, &["case 1", "no pose \"hoem\""]);
    assert_eq!(server.requests().len(), sent);
}

#[test]
fn only_the_last_turn_must_queue_nothing_and_a_model_that_never_answers_gets_no_score() {
    let ask = vec![call("ask_user", json!({"question": "Which unit?"}))];
    let script = vec![vec![propose(&[go("home")])], vec![Part::Text("Done.")], ask, vec![Part::Status(401)]];
    let server = ModelServer::start(Wire::OpenAi, script);
    let sandbox = Sandbox::with_settings(&server.settings());
    let case = json!({"before": ["Go home."], "request": "Wait for 5.", "asks": true});
    let file = sandbox.write("cases.json", json!({"cases": [case]}).to_string());
    sandbox.run(&["eval", &file]).expect(0);
    let file = sandbox.write("cases.json", json!({"cases": [{"request": "Go"}]}).to_string());
    assert_has(&sandbox.run(&["eval", &file]).expect(2).stderr, &["got no answer"]);
}

#[test]
fn both_demos_cases_are_sound_and_a_third_of_them_are_held_out() {
    let mut all = Vec::<Value>::new();
    for folder in ["assets/demo", "examples/vial_cell"] {
        let (sandbox, file) = (Sandbox::new(), repo(folder).join("eval.json"));
        super::small_models::copy_project(folder, "", &sandbox);
        let scored = sandbox.run(&["eval", file.to_str().unwrap(), "--json"]).expect(1).json();
        let cases = serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap()["cases"].take();
        assert_eq!(scored["total"], cases.as_array().unwrap().len());
        all.extend(cases.as_array().unwrap().iter().cloned());
    }
    assert!(all.len() >= 80 && all.iter().filter(|case| case["held_out"] == true).count() * 3 >= all.len());
}
