//! What each provider needs beyond the tests that all of them share, and servers that only resemble OpenAI's.

use serde_json::{Value, json};

use super::turns::{propose, rig};
use crate::support::{model_server::*, process::Process, rig::*, *};

/// A stream in OpenAI's format whose chunks have these pieces of calls.
fn pieces(pieces: &[Value]) -> Vec<Part> {
    let chunk = |choice: Value| format!("data: {}\n\n", json!({"choices": [choice]}));
    let calls: String = pieces.iter().map(|piece| chunk(json!({"delta": {"tool_calls": [piece]}}))).collect();
    vec![Part::Raw(calls + &chunk(json!({"delta": {}, "finish_reason": "tool_calls"})) + "data: [DONE]\n\n")]
}

#[test]
fn every_provider_gets_all_the_results_of_parallel_calls() {
    for wire in WIRES {
        let (rig, server) = rig(wire, "", vec![vec![propose(&[go("home")]), call("get_cell", json!({}))]]);
        rig.ask("two things");
        let results = server.last().results();
        assert!(results[0].contains("\"rows\":1") && results[1].contains("hotplate_scan"), "{wire:?}: {results:?}");
    }
}

#[test]
fn calls_are_read_however_a_server_numbers_them_or_writes_their_arguments() {
    let [first, second] = [go("home"), wait(1.0)].map(|step| json!({"tasks": [step], "replace": false}));
    let function = |arguments: Value| json!({"function": {"name": "propose_tasks", "arguments": arguments}});
    let as_objects = [&first, &second].map(|it| function(it.clone()));
    let as_texts = [&first, &second].map(|it| function(it.to_string().into()));
    let labels = [
        [json!({"index": 0, "id": "a"}), json!({"index": 1, "id": "b"})],
        [json!({"index": 1, "id": "a"}), json!({"index": 2, "id": "b"})],
        [json!({"id": "a"}), json!({"id": "b"})],
        [json!({"index": 0}), json!({"index": 0, "id": ""})],
    ];
    for calls in [as_objects, as_texts] {
        for labels in &labels {
            let stream = pieces(&[0, 1].map(|it| with(calls[it].clone(), labels[it].clone())));
            let (rig, server) = rig(Wire::OpenAi, "", vec![stream]);
            assert_eq!(rows(&rig.ask("two things")), [go("home"), wait(1.0)], "{labels:?}");
            assert_eq!(server.last().results().len(), 2);
        }
    }
}

#[test]
fn geminis_thought_signature_goes_back_on_its_call_behind_an_openai_address() {
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let call = |index: usize| json!({"index": index, "id": format!("c{index}"), "function": {"name": "get_cell", "arguments": "{}"}});
    let (rig, server) =
        rig(Wire::OpenAi, "", vec![pieces(&[with(call(0), json!({"extra_content": signed})), call(1)])]);
    rig.ask("look");
    let (request, calls) = (server.last(), &server.last().body["messages"][2]["tool_calls"]);
    assert_eq!((&calls[0]["extra_content"], &calls[1]["extra_content"]), (&signed, &Value::Null));
    assert_eq!((request.results().len(), request.system()), (2, server.requests()[0].system()));
}

#[test]
fn an_overload_within_a_stream_is_tried_again_and_none_of_its_calls_is_made() {
    for wire in WIRES {
        let overloaded = vec![Part::Text("Half"), propose(&[go("home")]), Part::Overloaded];
        let (rig, _server) = rig(wire, "", vec![overloaded, vec![Part::Text("Whole")]]);
        let state = rig.ask("hello");
        assert_has(
            &transcript(&state),
            &["Half\nThe model's server answered that it is busy. Trying again", "\nWhole\n"],
        );
        assert!(rows(&state).is_empty());
    }
    let invalid = json!({"error": {"type": "invalid_request_error", "message": "The prompt is too long."}});
    let (rig, server) = rig(Wire::OpenAi, "", vec![vec![Part::Raw(format!("data: {invalid}\n\n"))]]);
    assert_has(&transcript(&rig.ask("hello")), &["The prompt is too long."]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn anthropic_is_asked_to_cache_the_prompt_and_the_chat() {
    let (rig, server) = rig(Wire::Anthropic, "", vec![vec![call("get_cell", json!({}))]]);
    rig.ask("look");
    let body = server.last().body;
    for block in [&body["system"][0], &body["messages"][2]["content"][0]] {
        assert_eq!(block["cache_control"]["type"], "ephemeral");
    }
    assert_eq!(body.to_string().matches("cache_control").count(), 2, "it allows only four");
}

#[test]
fn bedrock_signs_with_an_aws_profile_and_lets_claude_write_at_length() {
    let server = ModelServer::start(Wire::Bedrock, Vec::new());
    let ask = |more: &str| {
        let settings = server
            .settings()
            .replace("api_key_env = \"TEST_KEY\"", more)
            .replace("scripted", "us.anthropic.claude-opus-5");
        let sandbox = Sandbox::with_settings(&settings);
        let file = sandbox.write("credentials", "[lab]\naws_access_key_id = AKIDLAB\naws_secret_access_key = secret\n");
        let mut command = sandbox.command(&["ask", "hello"]);
        command.env("AWS_SHARED_CREDENTIALS_FILE", file).env("AWS_REGION", "us-east-2");
        Process::start(&mut command).finish()
    };
    ask("aws_profile = 'lab'").expect(0);
    assert_has(&server.last().headers, &["AWS4-HMAC-SHA256 Credential=AKIDLAB/", "/us-east-2/bedrock/aws4_request"]);
    assert_eq!(server.last().body["inferenceConfig"]["maxTokens"], 32_000);

    ask("max_tokens = 9000").expect(0);
    assert!(!server.last().headers.contains("AWS4"), "credentials go to another server only if the settings name them");
    assert_eq!(server.last().body["inferenceConfig"]["maxTokens"], 9000);
    assert_has(&ask("aws_profile = 'other'").expect(1).stderr, &["profile 'other'", "Sign in to AWS"]);
}

#[test]
fn no_schema_of_a_tool_is_just_true_which_llama_cpp_refuses() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![Part::Text("Hello.")]]);
    Rig::new(Sandbox::with_settings(&server.settings())).ask("hello");
    let schema = server.last().body["tools"].to_string();
    assert!(schema.contains("propose_tasks") && !schema.contains("\"items\":true"));
}

#[test]
fn no_tool_is_offered_with_alternatives_at_the_top_of_its_schema() {
    let server = ModelServer::start(Wire::Anthropic, Vec::new());
    let rig = Rig::new(super::mcp::sandbox(json!({"lab": super::mcp::fixture(&["--odd-tools"])}), &server.settings()));
    rig.until("the server starts", |state| !state.agent.tools.is_starting());
    rig.ask("hello");
    let tools = server.last().body["tools"].take();
    let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "lab__by_id_or_name").unwrap();
    let schema = &tool["input_schema"];
    assert!(schema.get("oneOf").is_none());
    assert_eq!(schema["properties"], json!({"id": {"type": "integer"}, "name": {"type": "string"}}));
    assert_has(schema["description"].as_str().unwrap(), &[r#""required":["name"]"#]);
}

#[test]
fn the_models_schema_has_every_key_that_a_step_can_have() {
    let schema = cellpilot::internals::step_schema(&demo_target().cell);
    let kinds = schema["anyOf"].as_array().unwrap().iter().map(|kind| &kind["properties"]);
    assert!(kinds.clone().all(|kind| ["mark", "comment", "disabled"].iter().all(|key| kind[key].is_object())));
    let recovering =
        Vec::from_iter(kinds.filter(|kind| kind["on_failure"].is_object()).map(|kind| &kind["task_type"]["enum"][0]));
    for (kind, can_recover) in
        [("pick_sample", true), ("moveto", true), ("pickup_tip", true), ("tool_exchange", false), ("wait", false)]
    {
        assert_eq!(recovering.contains(&&json!(kind)), can_recover, "{kind}");
    }
}
