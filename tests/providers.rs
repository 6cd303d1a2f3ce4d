//! One round of calling a tool in the wire formats of Gemini, Ollama and Bedrock.

use std::thread;

use serde_json::{Value, json};

use crate::support::{rig::*, *};

/// Returns the second request's path and body, which carry the tool's result.
fn exchange(provider: &str, replies: [Vec<u8>; 2]) -> (String, String) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let settings =
        format!("[model]\nprovider = '{provider}'\nname = 'scripted'\nbase_url = 'http://{}'", server.server_addr());
    let serving = thread::spawn(move || {
        let [_, second] = replies.map(|reply| {
            let mut request = server.recv().unwrap();
            let seen = (request.url().to_owned(), std::io::read_to_string(request.as_reader()).unwrap());
            request.respond(tiny_http::Response::from_data(reply)).unwrap();
            seen
        });
        second
    });
    let state = Rig::new(Sandbox::with_settings(&settings)).ask("go home");
    assert_eq!(rows(&state), [go("home")], "{}", transcript(&state));
    assert!(transcript(&state).ends_with("Queued.\n"), "{}", transcript(&state));
    serving.join().unwrap()
}

fn arguments() -> Value {
    json!({"tasks": [go("home")]})
}

#[test]
fn gemini() {
    let reply = |part| {
        format!(
            "data: {}\n\n",
            json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
        )
        .into()
    };
    let (path, body) = exchange(
        "gemini",
        [json!({"functionCall": {"name": "propose_tasks", "args": arguments()}}), json!({"text": "Queued."})]
            .map(reply),
    );
    assert_has(
        &format!("{path} {body}"),
        &["/models/scripted:streamGenerateContent", "functionResponse", "parametersJsonSchema"],
    );
}

#[test]
fn ollama() {
    let reply = |message| {
        format!("{}\n{}\n", json!({"message": message, "done": false}), json!({"done": true, "done_reason": "stop"}))
            .into()
    };
    let call = json!({"tool_calls": [{"function": {"name": "propose_tasks", "arguments": arguments()}}]});
    let (path, body) = exchange("ollama", [call, json!({"content": "Queued."})].map(reply));
    assert_has(&format!("{path} {body}"), &["/api/chat", "\"role\":\"tool\""]);
}

/// A frame of AWS's binary event stream.
fn frame((event, payload): (&str, Value)) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let (headers, payload) =
        ([(":event-type", event), (":message-type", "event")].map(header).concat(), payload.to_string());
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let prelude = checked(
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes()).concat(),
    );
    checked([prelude, headers, payload.into()].concat())
}

#[test]
fn bedrock() {
    let reply = |events: Vec<(&'static str, Value)>, reason| {
        let end = [
            ("contentBlockStop", json!({"contentBlockIndex": 0})),
            ("messageStop", json!({"stopReason": reason})),
            ("metadata", json!({"usage": {"inputTokens": 1, "outputTokens": 1}})),
        ];
        [("messageStart", json!({"role": "assistant"}))].into_iter().chain(events).chain(end).flat_map(frame).collect()
    };
    let delta = |delta| ("contentBlockDelta", json!({"contentBlockIndex": 0, "delta": delta}));
    let start = (
        "contentBlockStart",
        json!({"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "one", "name": "propose_tasks"}}}),
    );
    let call = reply(vec![start, delta(json!({"toolUse": {"input": arguments().to_string()}}))], "tool_use");
    let (path, body) = exchange("bedrock", [call, reply(vec![delta(json!({"text": "Queued."}))], "end_turn")]);
    assert_has(&format!("{path} {body}"), &["/model/scripted/converse-stream", "toolResult"]);
}
