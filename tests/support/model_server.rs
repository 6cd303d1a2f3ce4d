//! A scripted model server on loopback that speaks OpenAI's or Anthropic's stream format.

use std::{
    io::Write,
    sync::{Arc, Mutex},
    thread,
};

use crossbeam_channel::Receiver;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    OpenAi,
    Anthropic,
}

pub const WIRES: [Wire; 2] = [Wire::OpenAi, Wire::Anthropic];

/// A reply is a list of these.
pub enum Part {
    Text(&'static str),
    Reasoning(&'static str),
    Call(String, Value),
    /// A call whose arguments end in the middle.
    HalfCall(&'static str, Value),
    /// Stops streaming until the sender speaks or goes.
    Hold(Receiver<()>),
    OutOfTokens,
    HangUp,
    Status(u16),
    /// A 429 that asks for a long wait.
    RetryLater,
    /// From here on, every call has the index 0.
    SameIndex,
    /// Text, reasoning or one call's arguments, for as long as the client listens.
    Endless(Endless),
}

#[derive(Debug, Clone, Copy)]
pub enum Endless {
    Text,
    Reasoning,
    Arguments,
    Calls,
}

pub fn call(tool: &str, arguments: Value) -> Part {
    Part::Call(tool.into(), arguments)
}

pub struct ModelServer {
    wire: Wire,
    server: Arc<tiny_http::Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    wire: Wire,
    pub path: String,
    pub headers: String,
    pub body: Value,
}

impl ModelServer {
    /// Past the end of the script it says "Done."
    pub fn start(wire: Wire, script: Vec<Vec<Part>>) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (listening, seen) = (server.clone(), requests.clone());
        thread::spawn(move || {
            let mut script = script.into_iter();
            for (number, mut request) in listening.incoming_requests().enumerate() {
                let body = serde_json::from_reader(request.as_reader()).unwrap();
                let headers = request.headers().iter().map(|header| format!("{header}\n")).collect();
                seen.lock().unwrap().push(Request { wire, path: request.url().into(), headers, body });
                let parts = script.next().unwrap_or_else(|| vec![Part::Text("Done.")]);
                thread::spawn(move || _ = reply(wire, number, parts, &mut request.into_writer()));
            }
        });
        Self { wire, server, requests }
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.server.server_addr())
    }

    pub fn settings(&self) -> String {
        let provider = if self.wire == Wire::OpenAi { "openai" } else { "anthropic" };
        let url = self.base_url();
        format!(
            "[model]\nprovider = \"{provider}\"\nname = \"scripted\"\nbase_url = \"{url}\"\napi_key_env = \"TEST_KEY\"\n"
        )
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().unwrap()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Request {
    pub fn tools(&self) -> Vec<String> {
        let name = |tool: &Value| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned();
        self.body["tools"].as_array().unwrap().iter().map(name).collect()
    }

    pub fn system(&self) -> String {
        if self.wire == Wire::OpenAi { &self.body["messages"][0]["content"] } else { &self.body["system"] }.to_string()
    }

    fn messages_and_blocks(&self) -> impl Iterator<Item = &Value> {
        self.body["messages"].as_array().unwrap().iter().flat_map(|message| {
            let nested = ["content", "tool_calls"].into_iter().filter_map(|key| message[key].as_array()).flatten();
            nested.chain([message])
        })
    }

    /// In order. Checks that they answer exactly the calls that were made.
    pub fn results(&self) -> Vec<String> {
        let calls = self.messages_and_blocks().filter(|part| part["type"] == "tool_use" || part["type"] == "function");
        let results: Vec<_> =
            self.messages_and_blocks().filter(|part| part["type"] == "tool_result" || part["role"] == "tool").collect();
        let answered = results.iter().map(|result| result.get("tool_use_id").unwrap_or(&result["tool_call_id"]));
        assert_eq!(calls.map(|call| &call["id"]).collect::<Vec<_>>(), answered.collect::<Vec<_>>());
        results.iter().map(|result| result["content"].as_str().unwrap().to_owned()).collect()
    }
}

fn reply(wire: Wire, number: usize, parts: Vec<Part>, out: &mut dyn Write) -> std::io::Result<()> {
    let refusal = match parts[..] {
        [Part::Status(status)] => Some((status, 0)),
        [Part::RetryLater] => Some((429, 3600)),
        _ => None,
    };
    if let Some((status, wait)) = refusal {
        let body = "{\"error\": \"scripted, with secret-key echoed\"}";
        write!(
            out,
            "HTTP/1.1 {status} Scripted\r\nretry-after: {wait}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )?;
        return out.flush();
    }
    write!(
        out,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n"
    )?;
    let mut stream = Stream { wire, out, blocks: 0, calls: 0 };
    stream.anthropic(json!({"type": "message_start", "message": {"usage": {"input_tokens": 1}}}))?;
    let (mut same_index, mut stop) = (false, Some(("stop", "end_turn")));
    for (index, part) in parts.into_iter().enumerate() {
        let id = format!("call_{number}_{index}");
        match part {
            Part::Text(text) => stream.text(text)?,
            Part::Reasoning(text) => stream.reasoning(text)?,
            Part::Call(tool, arguments) => {
                stream.call(&id, &tool, &arguments.to_string(), same_index)?;
                stop = Some(("tool_calls", "tool_use"));
            }
            Part::HalfCall(tool, arguments) => {
                stream.call(&id, tool, arguments.to_string().trim_end_matches('}'), false)?
            }
            Part::Hold(release) => _ = release.recv(),
            Part::Endless(what) => stream.endless(what)?,
            Part::OutOfTokens => stop = Some(("length", "max_tokens")),
            Part::HangUp => stop = None,
            Part::SameIndex => same_index = true,
            Part::Status(_) | Part::RetryLater => unreachable!("a status is a whole reply"),
        }
    }
    if let Some((finish_reason, stop_reason)) = stop {
        stream.openai(json!({"delta": {}, "finish_reason": finish_reason}))?;
        stream.anthropic(
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1}}),
        )?;
        stream.anthropic(json!({"type": "message_stop"}))?;
        stream.send(Wire::OpenAi, "data: [DONE]\n\n")?;
    }
    stream.send(wire, "")
}

struct Stream<'a> {
    wire: Wire,
    out: &'a mut dyn Write,
    blocks: usize,
    calls: usize,
}

impl Stream<'_> {
    fn send(&mut self, only_for: Wire, chunk: &str) -> std::io::Result<()> {
        if self.wire == only_for {
            write!(self.out, "{:x}\r\n{chunk}\r\n", chunk.len())?;
        }
        self.out.flush()
    }

    fn openai(&mut self, choice: Value) -> std::io::Result<()> {
        self.send(Wire::OpenAi, &format!("data: {}\n\n", json!({"choices": [choice]})))
    }

    fn anthropic(&mut self, event: Value) -> std::io::Result<()> {
        self.send(Wire::Anthropic, &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
    }

    fn block(&mut self, start: Value, deltas: impl IntoIterator<Item = Value>) -> std::io::Result<()> {
        let index = self.blocks;
        self.blocks += 1;
        self.anthropic(json!({"type": "content_block_start", "index": index, "content_block": start}))?;
        for delta in deltas {
            self.anthropic(json!({"type": "content_block_delta", "index": index, "delta": delta}))?;
        }
        self.anthropic(json!({"type": "content_block_stop", "index": index}))
    }

    fn endless(&mut self, what: Endless) -> std::io::Result<()> {
        let words = "and so on ".repeat(2000);
        if matches!(what, Endless::Arguments) {
            let call = json!({"index": 0, "id": "endless", "type": "function", "function": {"name": "get_cell", "arguments": ""}});
            self.openai(json!({"delta": {"tool_calls": [call]}}))?;
            let start = json!({"type": "tool_use", "id": "endless", "name": "get_cell", "input": {}});
            self.anthropic(json!({"type": "content_block_start", "index": 0, "content_block": start}))?;
        }
        loop {
            match what {
                Endless::Text => self.text(&words)?,
                Endless::Reasoning => self.reasoning(&words)?,
                Endless::Calls => self.call(&format!("call_{}", self.calls), "get_cell", "{}", false)?,
                Endless::Arguments => {
                    self.openai(json!({"delta": {"tool_calls": [{"index": 0, "function": {"arguments": words}}]}}))?;
                    let delta = json!({"type": "input_json_delta", "partial_json": words});
                    self.anthropic(json!({"type": "content_block_delta", "index": 0, "delta": delta}))?;
                }
            }
        }
    }

    fn text(&mut self, text: &str) -> std::io::Result<()> {
        self.openai(json!({"delta": {"content": text}}))?;
        self.block(json!({"type": "text", "text": ""}), [json!({"type": "text_delta", "text": text})])
    }

    fn reasoning(&mut self, text: &str) -> std::io::Result<()> {
        self.openai(json!({"delta": {"reasoning_content": text}}))?;
        let deltas = [
            json!({"type": "thinking_delta", "thinking": text}),
            json!({"type": "signature_delta", "signature": "signed"}),
        ];
        self.block(json!({"type": "thinking", "thinking": ""}), deltas)
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str, same_index: bool) -> std::io::Result<()> {
        let index = if same_index { 0 } else { self.calls };
        self.calls += 1;
        let (head, tail) = arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
        let first =
            json!({"index": index, "id": id, "type": "function", "function": {"name": tool, "arguments": head}});
        self.openai(json!({"delta": {"tool_calls": [first]}}))?;
        self.openai(json!({"delta": {"tool_calls": [{"index": index, "function": {"arguments": tail}}]}}))?;
        let deltas = [head, tail].map(|half| json!({"type": "input_json_delta", "partial_json": half}));
        self.block(json!({"type": "tool_use", "id": id, "name": tool, "input": {}}), deltas)
    }
}
