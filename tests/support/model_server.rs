//! A scripted model server on loopback that speaks each provider's format. `model_streams` writes its replies.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use crossbeam_channel::Receiver;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
    Bedrock,
}

pub const WIRES: [Wire; 5] = [Wire::OpenAi, Wire::Anthropic, Wire::Gemini, Wire::Ollama, Wire::Bedrock];

impl Wire {
    /// The path of a request, below `base_url`.
    pub fn path(self) -> &'static str {
        match self {
            Self::OpenAi => "/v1/chat/completions",
            Self::Anthropic => "/v1/messages",
            Self::Gemini => "/v1/models/scripted:streamGenerateContent?alt=sse",
            Self::Ollama => "/v1/api/chat",
            Self::Bedrock => "/v1/model/scripted/converse-stream",
        }
    }
}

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
    /// The provider's own error for an overload, within a stream whose status was 200.
    Overloaded,
    /// A whole stream, byte for byte.
    Raw(String),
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
                let body = serde_json::from_str(&std::io::read_to_string(request.as_reader()).unwrap()).unwrap();
                let headers = request.headers().iter().map(|header| format!("{header}\n")).collect();
                seen.lock().unwrap().push(Request { wire, path: request.url().into(), headers, body });
                let parts = script.next().unwrap_or_else(|| vec![Part::Text("Done.")]);
                thread::spawn(move || _ = super::model_streams::reply(wire, number, parts, &mut request.into_writer()));
            }
        });
        Self { wire, server, requests }
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.server.server_addr())
    }

    pub fn settings(&self) -> String {
        let provider = format!("{:?}", self.wire).to_lowercase();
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

/// Every object within a value, in the order in which it is written.
fn objects(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(objects).collect(),
        Value::Object(fields) => [value].into_iter().chain(fields.values().flat_map(objects)).collect(),
        _ => Vec::new(),
    }
}

impl Request {
    /// The tools that the request lets the model reach, directly or through `use_tool`.
    pub fn tools(&self) -> Vec<String> {
        let body = self.body.to_string();
        let names = |text: &str, label: &str| {
            let list = text.split_once(label).map_or("", |(_, rest)| rest.split('.').next().unwrap());
            Vec::from_iter(list.split(", ").filter(|name| !name.is_empty()).map(str::to_owned))
        };
        let note = body.rsplit("[From cellpilot").next().unwrap();
        let mut tools =
            [self.listed_tools(), names(&body, "whose arguments help gives: "), names(note, "through use_tool: ")]
                .concat();
        tools.retain(|name| name != "use_tool" && !names(note, "Refused for now: ").contains(name));
        tools
    }

    pub fn listed_tools(&self) -> Vec<String> {
        let (list, name) = match self.wire {
            Wire::OpenAi | Wire::Ollama => ("/tools", "/function/name"),
            Wire::Anthropic => ("/tools", "/name"),
            Wire::Gemini => ("/tools/0/functionDeclarations", "/name"),
            Wire::Bedrock => ("/toolConfig/tools", "/toolSpec/name"),
        };
        let tools = self.body.pointer(list).unwrap().as_array().unwrap();
        tools.iter().map(|tool| tool.pointer(name).unwrap().as_str().unwrap().to_owned()).collect()
    }

    pub fn system(&self) -> String {
        match self.wire {
            Wire::OpenAi | Wire::Ollama => self.body["messages"][0]["content"].to_string(),
            Wire::Anthropic | Wire::Bedrock => self.body["system"].to_string(),
            Wire::Gemini => self.body["systemInstruction"].to_string(),
        }
    }

    /// In order. Checks that they answer exactly the calls that were made, and that Bedrock's roles take turns.
    pub fn results(&self) -> Vec<String> {
        let messages = &self.body[if self.wire == Wire::Gemini { "contents" } else { "messages" }];
        if self.wire == Wire::Bedrock {
            let roles = messages.as_array().unwrap().iter().map(|message| &message["role"]);
            assert!(roles.zip(["user", "assistant"].iter().cycle()).all(|(role, due)| role == due), "{messages}");
        }
        // Where a call has its id, and where a result has that id and its text. Ollama's results have no id.
        let [call, answered, text] = match self.wire {
            Wire::OpenAi => ["/id", "/tool_call_id", "/content"],
            Wire::Anthropic => ["/id", "/tool_use_id", "/content"],
            Wire::Gemini => ["/functionCall/name", "/functionResponse/name", "/functionResponse/response/content"],
            Wire::Ollama => ["/function/name", "/role", "/content"],
            Wire::Bedrock => ["/toolUse/toolUseId", "/toolResult/toolUseId", "/toolResult/content/0/text"],
        };
        let is_call = |part: &&Value| call != "/id" || part["type"] == "tool_use" || part["type"] == "function";
        let calls: Vec<_> =
            objects(messages).into_iter().filter(is_call).filter_map(|part| part.pointer(call)).collect();
        let is_result =
            |part: &&Value| part.pointer(answered).is_some_and(|it| self.wire != Wire::Ollama || it == "tool");
        let results: Vec<_> = objects(messages).into_iter().filter(is_result).collect();
        assert_eq!(calls.len(), results.len(), "{messages}");
        assert!(self.wire == Wire::Ollama || results.iter().map(|it| it.pointer(answered).unwrap()).eq(calls));
        results.iter().map(|result| cellpilot::internals::plain(result.pointer(text).unwrap())).collect()
    }
}
